// A variable that is empty counts as unset. Messages never quote the token, nor the URL, which may
// have a password.
#include "driver/cache/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define SERVER_VARIABLE "KILN_SHARED_CACHE"

// That folder, with the usual limits and no server.
static CacheSettings cache_settings_for_folder(const char *folder) {
  return (CacheSettings){.disk = {folder, .limit = {.bytes = 1 << 30, .entries = 50000}},
                         .server = {.timeout_ms = 2000}};
}

static const char *variable(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

// The XDG specification says to ignore relative paths.
static const char *choose_folder(Arena *arena) {
  const char *own = variable("KILN_CACHE_DIR");
  const char *caches = variable("XDG_CACHE_HOME");
  const char *home = variable("HOME");
  if (own)
    return own;
  if (caches && *caches == '/')
    return arena_format(arena, "%s/kiln", caches);
  return home && *home == '/' ? arena_format(arena, "%s/.cache/kiln", home) : NULL;
}

// The first of `units` stands for 1024, the second for its square, and so on.
static void read_amount(Diagnostics *diagnostics, const char *name, const char *units,
                        const char *example, int64_t *amount) {
  const char *text = variable(name);
  if (!text)
    return;
  char *end = NULL;
  int64_t number = strtoll(text, &end, 10);
  const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
  int shift = unit ? 10 * (int)(unit + 1 - units) : 0;
  if (number > 0 && number < INT64_MAX >> 1 >> shift && !end[unit != NULL])
    *amount = number << shift;
  else
    report(diagnostics, SEVERITY_WARNING, NOWHERE,
           "%s is ignored, because '%s' is not a positive whole number such as %s", name, text,
           example);
}

static bool is_one_word(const char *text) {
  while (*text > ' ' && *text < 0x7f)
    text++;
  return !*text;
}

static const char *find_problem(ServerSettings server) {
  if (strncmp(server.url, "http://", 7) != 0 && strncmp(server.url, "https://", 8) != 0)
    return "it must start with http:// or https://";
  if (!is_one_word(server.url) || strpbrk(server.url, "?#"))
    return "it may have only a host and a path, with % escapes for spaces and the like";
  if (server.token && !is_one_word(server.token))
    return SERVER_VARIABLE "_TOKEN may have only printable ASCII, without spaces";
  return NULL;
}

// The program curl reads these variables, in this order, but libcurl does not.
static void read_authorities(ServerSettings *server) {
  const char *bundle = variable("CURL_CA_BUNDLE");
  server->authorities_file = bundle ? bundle : variable("SSL_CERT_FILE");
  server->authorities_folder = bundle ? NULL : variable("SSL_CERT_DIR");
}

static void read_server(Diagnostics *diagnostics, ServerSettings *server) {
  server->url = variable(SERVER_VARIABLE);
  if (!server->url)
    return;
  const char *read_only = variable(SERVER_VARIABLE "_READ_ONLY");
  server->is_read_only = read_only && strcmp(read_only, "0") != 0;
  server->token = variable(SERVER_VARIABLE "_TOKEN");
  read_amount(diagnostics, SERVER_VARIABLE "_TIMEOUT_MS", "", "500", &server->timeout_ms);
  read_authorities(server);
  const char *problem = find_problem(*server);
  if (!problem)
    return;
  report(diagnostics, SEVERITY_WARNING, NOWHERE, SERVER_VARIABLE " is ignored: %s", problem);
  server->url = NULL;
}

CacheSettings cache_settings_from_environment(Diagnostics *diagnostics) {
  CacheSettings settings = cache_settings_for_folder(choose_folder(diagnostics->arena));
  settings.disk.is_default = !variable("KILN_CACHE_DIR");
  Size *limit = &settings.disk.limit;
  read_amount(diagnostics, "KILN_CACHE_MAX_SIZE", "KMGT", "500M or 2G", &limit->bytes);
  read_amount(diagnostics, "KILN_CACHE_MAX_ENTRIES", "", "10000", &limit->entries);
  read_server(diagnostics, &settings.server);
  return settings;
}
