// What the statuses of HTTP, and the time that replies take, mean to a cache.
#include "driver/cache/server.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "driver/cache/http.h"

// A larger entry would seldom arrive in time.
enum { LARGEST_SHARED_ENTRY = 16 << 20 };

// A reply is on time if it takes this share of the timeout, and its bytes at this rate.
enum { TIMELY_REPLIES_PER_TIMEOUT = 20, TIMELY_BYTES_PER_SECOND = 4 << 20 };

enum {
  OK = 200,
  REDIRECT = 300,
  BAD_REQUEST = 400,
  UNAUTHORIZED = 401,
  FORBIDDEN = 403,
  NOT_FOUND = 404
};

struct Server {
  Arena *arena;
  const char *url; // without a final slash
  Http *http;
  atomic_bool reads, writes;
  double timeout; // in seconds
  bool has_credentials;
  atomic_bool was_forbidden, was_admitted;
  pthread_mutex_t lock;        // for the arena, and all below
  double delay, counted_until; // how late the replies have been, and when the latest came
  const char *warning;
  bool has_warned;
};

Server *server_open(ServerSettings settings) {
  Arena *arena = arena_create();
  Server *server = NEW(arena, Server);
  size_t length = strlen(settings.url);
  server->arena = arena;
  server->url = arena_string(arena, settings.url, length - (settings.url[length - 1] == '/'));
  server->http = http_create(settings, LARGEST_SHARED_ENTRY);
  server->timeout = (double)settings.timeout_ms / 1000;
  server->has_credentials = settings.token || strchr(settings.url, '@');
  server->reads = true;
  server->writes = !settings.is_read_only;
  pthread_mutex_init(&server->lock, NULL);
  return server;
}

void server_warn(Server *server, Diagnostics *diagnostics) {
  pthread_mutex_lock(&server->lock);
  if (server->warning && !server->has_warned)
    report(diagnostics, SEVERITY_WARNING, NOWHERE, "%s", server->warning);
  server->has_warned = server->warning != NULL;
  pthread_mutex_unlock(&server->lock);
}

// Without the user and password that may come before it, or a path that may be a secret too.
static const char *host_name(const Server *server) {
  const char *at_sign = strrchr(server->url, '@');
  const char *slash = strchr(server->url, '/');
  const char *host = at_sign ? at_sign + 1 : slash ? slash + strspn(slash, "/") : server->url;
  return arena_string(server->arena, host, strcspn(host, "/"));
}

static const char *advise(long status, bool is_put) {
  if (status >= REDIRECT && status < BAD_REQUEST)
    return "; kiln follows no redirect, so give the final address in KILN_SHARED_CACHE";
  if (status == UNAUTHORIZED || status == FORBIDDEN)
    return is_put ? "; check KILN_SHARED_CACHE_TOKEN, or set KILN_SHARED_CACHE_READ_ONLY=1"
                  : "; check KILN_SHARED_CACHE_TOKEN";
  return is_put ? "; if it is only for reading, set KILN_SHARED_CACHE_READ_ONLY=1" : "";
}

static void give_up_on(Server *server, HttpReply reply, bool is_put) {
  bool still_reads = is_put && !reply.failure;
  server->writes = false;
  if (!still_reads)
    server->reads = false;
  pthread_mutex_lock(&server->lock);
  if (!server->warning) {
    const char *reason = reply.failure ? reply.failure
                                       : arena_format(server->arena, "HTTP status %ld%s",
                                                      reply.status, advise(reply.status, is_put));
    server->warning =
        arena_format(server->arena, "%s the shared cache at %s: %s",
                     still_reads ? "not adding to" : "going on without", host_name(server), reason);
  }
  pthread_mutex_unlock(&server->lock);
}

// Replies that are each within the timeout could still hold a build up for minutes, so their delays
// are added up, and early ones pay them off. Time that several threads wait together counts once.
static void note_delay(Server *server, HttpReply reply, size_t bytes) {
  double due = reply.started + server->timeout / TIMELY_REPLIES_PER_TIMEOUT +
               (double)bytes / TIMELY_BYTES_PER_SECOND;
  pthread_mutex_lock(&server->lock);
  double late = reply.ended > due ? fmax(reply.ended - fmax(due, server->counted_until), 0)
                                  : reply.ended - due;
  server->delay = fmax(server->delay + late, 0);
  if (late > 0)
    server->counted_until = reply.ended;
  bool is_slow = server->delay > server->timeout;
  pthread_mutex_unlock(&server->lock);
  if (is_slow)
    give_up_on(server,
               (HttpReply){.failure = "it is too slow; to wait for it, raise "
                                      "KILN_SHARED_CACHE_TIMEOUT_MS"},
               false);
}

static const char *entry_url(Arena *arena, const Server *server, CacheKey key) {
  return arena_format(arena, "%s/ac/%s", server->url, key_text(arena, key));
}

// S3 and its like answer 403 for a missing key to whoever may not list the keys.
bool server_get(Server *server, CacheKey key, Text *entry) {
  if (!server->reads)
    return false;
  HttpReply reply = http_get(server->http, entry_url(entry->arena, server, key), entry);
  if (reply.failure ||
      (reply.status != OK && reply.status != NOT_FOUND && reply.status != FORBIDDEN))
    give_up_on(server, reply, false);
  else if (reply.status == FORBIDDEN)
    server->was_forbidden = true;
  else
    server->was_admitted = true;
  note_delay(server, reply, entry->length);
  return !reply.failure && reply.status == OK;
}

void server_put(Server *server, CacheKey key, Text entry) {
  if (!server->writes || entry.length > LARGEST_SHARED_ENTRY)
    return;
  HttpReply reply = http_put(server->http, entry_url(entry.arena, server, key), entry);
  if (reply.failure || reply.status < OK || reply.status >= REDIRECT)
    give_up_on(server, reply, true);
  else
    server->was_admitted = true;
  note_delay(server, reply, entry.length);
}

// Credentials that are refused show at the first upload. Without uploads, they look like misses.
void server_close(Server *server, Diagnostics *diagnostics) {
  if (!server->warning && server->has_credentials && server->was_forbidden && !server->was_admitted)
    server->warning =
        arena_format(server->arena,
                     "the shared cache at %s answered every request with HTTP status "
                     "403; unless it just lacks the entries, check KILN_SHARED_CACHE_TOKEN",
                     host_name(server));
  server_warn(server, diagnostics);
  http_destroy(server->http);
  pthread_mutex_destroy(&server->lock);
  arena_destroy(server->arena);
}
