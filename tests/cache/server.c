// The shared cache, against an nginx that each test starts on a loopback socket of its own.
#include <arpa/inet.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/cache/scene.h"

#define TOKEN "s3cret-token"

static const char with_token[] = "KILN_SHARED_CACHE_TOKEN=" TOKEN;

static const char configuration[] =
    "daemon off; master_process off; pid nginx.pid; events {}\n"
    "http {\n"
    "  log_format brief '$request_method $status $uri [$http_authorization]';\n"
    "  access_log access.log brief;\n"
    "  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;\n"
    "  uwsgi_temp_path temp; scgi_temp_path temp;\n"
    "  limit_req_zone all zone=slow:1m rate=2r/s;\n"
    "  server {\n"
    "    include listen.conf;\n"
    "    root store; dav_methods PUT; create_full_put_path on;\n"
    "    location /guarded/ { if ($http_authorization != 'Bearer " TOKEN "') { return 401; } }\n"
    "    location /public/ {\n"
    "      if ($request_method != PUT) { break; }\n"
    "      if ($http_authorization != 'Bearer " TOKEN "') { return 401; }\n"
    "    }\n"
    "    location /frozen/ { alias store/open/; dav_methods off; }\n"
    "    location /bucket/ { error_page 404 =403 /denied; }\n"
    "    location /denied { return 403; }\n"
    "    location /slow/ { limit_req zone=slow burst=100; }\n"
    "    location /moved/ { return 307 /elsewhere; }\n"
    "  }\n"
    "}\n";

typedef struct Endpoint {
  int socket, port;
  pid_t server; // 0 if there is none
} Endpoint;

static void close_endpoint(void *state) {
  const Endpoint *endpoint = state;
  if (endpoint->server) {
    kill(endpoint->server, SIGKILL);
    waitpid(endpoint->server, NULL, 0);
  }
  close(endpoint->socket);
}

// It refuses connections until someone listens. NULL if kiln could not use it.
static Endpoint *open_endpoint(void) {
  if (!dlopen("libcurl.so.4", RTLD_LAZY)) {
    skip_test("libcurl is not installed");
    return NULL;
  }
  setenv("no_proxy", "*", true);
  Endpoint *endpoint = NEW(test_arena(), Endpoint);
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  endpoint->socket = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  REQUIRE(endpoint->socket >= 0);
  arena_defer(test_arena(), close_endpoint, endpoint);
  REQUIRE(setsockopt(endpoint->socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
  REQUIRE(bind(endpoint->socket, (struct sockaddr *)&address, size) == 0);
  REQUIRE(getsockname(endpoint->socket, (struct sockaddr *)&address, &size) == 0);
  endpoint->port = ntohs(address.sin_port);
  return endpoint;
}

// The endpoint keeps the port from being given to anyone else. nginx writes its ID once it listens.
static const Endpoint *start_nginx_with(const char *settings) {
  const char *program = has_program("nginx") ? "nginx" : "/usr/sbin/nginx";
  if (RUN(program, "-v").status) {
    skip_test("nginx is not installed");
    return NULL;
  }
  Endpoint *endpoint = open_endpoint();
  if (!endpoint)
    return NULL;
  write_file("nginx.conf", configuration);
  write_file("listen.conf", FORMAT("listen 127.0.0.1:%d %s;\n", endpoint->port, settings));
  setenv("KILN_SHARED_CACHE_TIMEOUT_MS", "60000", true);
  pid_t child = fork();
  REQUIRE(child >= 0);
  if (!child) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    execlp(program, program, "-p", ".", "-c", "nginx.conf", "-e", "error.log", (char *)NULL);
    _exit(EXIT_FAILURE);
  }
  while (!file_exists("nginx.pid")) {
    REQUIRE(waitpid(child, NULL, WNOHANG) == 0);
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
  }
  endpoint->server = child;
  return endpoint;
}

static const Endpoint *start_nginx(void) {
  return start_nginx_with("");
}

static const char *server_at(const Endpoint *endpoint, const char *path) {
  return arena_format(test_arena(), "KILN_SHARED_CACHE=http://127.0.0.1:%d/%s", endpoint->port,
                      path);
}

static const char *warning(const Endpoint *endpoint, const char *start, const char *reason) {
  return arena_format(test_arena(), "kiln: warning: %s the shared cache at 127.0.0.1:%d: %s\n",
                      start, endpoint->port, reason);
}

static void lose_local_cache(void) {
  RUN("rm", "-rf", "cache");
}

void shares_entries_through_nginx(void) {
  const Endpoint *nginx = start_nginx();
  if (!nginx)
    return;
  set_scene(numbered_ops(0, 3));
  EXPECT_RIGHT(BUILD_WITH(server_at(nginx, "open"), "KILN_SHARED_CACHE_READ_ONLY=1"), "");
  EXPECT(!file_exists("store"));
  lose_local_cache();
  EXPECT_RIGHT(BUILD_WITH(server_at(nginx, "open")), "");
  EXPECT_TALLY(0, 0, 3);
  EXPECT_INT(entries_in("store/open/ac").count, 3);
  lose_local_cache();
  EXPECT_RIGHT(RUN("env", server_at(nginx, "open/"), kiln_program(), "build", "k.yaml", "-oout",
                   "--target=x86-64", "-j3"),
               "");
  EXPECT_TALLY(0, 3, 0);
  EXPECT_RIGHT(BUILD_WITH(server_at(nginx, "moved")), "");
  EXPECT_TALLY(3, 0, 0);

  Outcome homeless =
      RUN("env", "-i", server_at(nginx, "open"), "KILN_SHARED_CACHE_TIMEOUT_MS=60000",
          kiln_program(), "build", "k.yaml", "-oout", "--target=x86-64", "--time-passes");
  EXPECT_SUCCESS(homeless);
  EXPECT_LACKS(homeless.err, "llvm");

  set_scene(arena_format(test_arena(), "%s%s", numbered_ops(3, 2),
                         numbered_ops(0, 3) + strlen("ops:\n")));
  lose_local_cache();
  EXPECT_RIGHT(BUILD_WITH(server_at(nginx, "frozen")),
               warning(nginx, "not adding to",
                       "HTTP status 405; if it is only for reading, set "
                       "KILN_SHARED_CACHE_READ_ONLY=1"));
  EXPECT_TALLY(0, 3, 2);
}

void sends_the_token_and_nothing_after_a_redirect(void) {
  const Endpoint *nginx = start_nginx();
  if (!nginx)
    return;
  set_scene(numbered_ops(0, 2));
  EXPECT_RIGHT(BUILD_WITH(server_at(nginx, "moved"), with_token),
               warning(nginx, "going on without",
                       "HTTP status 307; kiln follows no redirect, so give the final address in "
                       "KILN_SHARED_CACHE"));
  lose_local_cache();
  EXPECT_RIGHT(
      BUILD_WITH(server_at(nginx, "guarded"), "KILN_SHARED_CACHE_TOKEN=wrong"),
      warning(nginx, "going on without", "HTTP status 401; check KILN_SHARED_CACHE_TOKEN"));
  lose_local_cache();
  EXPECT_RIGHT(BUILD_WITH(server_at(nginx, "guarded"), "KILN_SHARED_CACHE_TOKEN=a\r\nB:c"),
               "kiln: warning: KILN_SHARED_CACHE is ignored: KILN_SHARED_CACHE_TOKEN may have only "
               "printable ASCII, without spaces\n");
  lose_local_cache();
  EXPECT_RIGHT(BUILD_WITH(server_at(nginx, "guarded"), with_token), "");
  EXPECT_INT(entries_in("store/guarded/ac").count, 2);
  lose_local_cache();
  EXPECT_CONTAINS(BUILD_WITH(server_at(nginx, "public")).err, "not adding to");
  lose_local_cache();
  EXPECT_RIGHT(BUILD_WITH(server_at(nginx, "public"), with_token), "");
  lose_local_cache();
  EXPECT_RIGHT(BUILD_WITH(server_at(nginx, "public")), "");
  EXPECT_TALLY(0, 2, 0);
  const char *log = read_file("access.log").data;
  EXPECT_CONTAINS(log, "GET 307 /moved/ac/");
  EXPECT_LACKS(log, "PUT 307");
  EXPECT_LACKS(log, "/elsewhere");
}

void replaces_what_is_damaged_on_the_server(void) {
  const Endpoint *nginx = start_nginx();
  if (!nginx)
    return;
  set_scene(numbered_ops(0, 3));
  EXPECT_RIGHT(BUILD_WITH(server_at(nginx, "open")), "");
  Names entries = entries_in("store/open/ac");
  REQUIRE(entries.count == 3);
  Text other = read_file(entries.items[2]);
  write_file(entries.items[0], "<html>Please sign in</html>");
  write_bytes(entries.items[1], other.data, other.length);
  for (int damaged = 2; damaged >= 0; damaged -= 2) {
    lose_local_cache();
    EXPECT_RIGHT(BUILD_WITH(server_at(nginx, "open")), "");
    EXPECT_TALLY(0, 3 - damaged, damaged);
  }
}

// It first refuses connections, and then takes them but never answers.
void a_dead_server_costs_one_warning(void) {
  const Endpoint *endpoint = open_endpoint();
  if (!endpoint)
    return;
  set_scene(numbered_ops(0, 4));
  const char *server = arena_format(
      test_arena(), "KILN_SHARED_CACHE=http://user:password@127.0.0.1:%d/path", endpoint->port);
  const char *start = warning(endpoint, "going on without", "");
  for (int is_silent = 0; is_silent < 2; is_silent++) {
    REQUIRE(!is_silent || listen(endpoint->socket, 64) == 0);
    lose_local_cache();
    Outcome outcome = BUILD_WITH(server, "KILN_SHARED_CACHE_TIMEOUT_MS=300");
    EXPECT_RIGHT(outcome, outcome.err);
    EXPECT(strncmp(outcome.err, start, strlen(start) - 1) == 0);
    EXPECT_INT(strcspn(outcome.err, "\n") + 1, strlen(outcome.err));
    EXPECT_INT(entries_in("cache").count, 4);
  }
  int connections = 0;
  for (int peer; (peer = accept(endpoint->socket, NULL, NULL)) >= 0; close(peer))
    connections++;
  EXPECT(connections <= 1);
}

// Each reply takes up to half a second, which is well within the timeout.
void a_slow_server_costs_one_warning(void) {
  const Endpoint *nginx = start_nginx();
  if (!nginx)
    return;
  enum { OPS = 20 };
  set_scene(numbered_ops(0, OPS));
  EXPECT_RIGHT(BUILD_WITH(server_at(nginx, "slow"), "KILN_SHARED_CACHE_TIMEOUT_MS=1000"),
               warning(nginx, "going on without",
                       "it is too slow; to wait for it, raise KILN_SHARED_CACHE_TIMEOUT_MS"));
  EXPECT(entries_in("store/slow/ac").count < OPS);
}

void takes_403_for_a_miss(void) {
  const Endpoint *nginx = start_nginx();
  if (!nginx)
    return;
  static const char read_only[] = "KILN_SHARED_CACHE_READ_ONLY=1";
  set_scene(numbered_ops(0, 2));
  EXPECT_RIGHT(BUILD_WITH(server_at(nginx, "bucket"), read_only), "");
  lose_local_cache();
  EXPECT_RIGHT(BUILD_WITH(server_at(nginx, "bucket"), with_token), "");
  set_scene(FORMAT("%s%s", numbered_ops(2, 1), numbered_ops(0, 2) + strlen("ops:\n")));
  lose_local_cache();
  EXPECT_RIGHT(BUILD_WITH(server_at(nginx, "bucket"), with_token, read_only), "");
  EXPECT_TALLY(0, 2, 1);
  lose_local_cache();
  EXPECT_CONTAINS(BUILD_WITH(server_at(nginx, "denied"), with_token).err,
                  "HTTP status 403; check KILN_SHARED_CACHE_TOKEN");
  lose_local_cache();
  EXPECT_CONTAINS(BUILD_WITH(server_at(nginx, "denied"), with_token, read_only).err,
                  "answered every request with HTTP status 403");
}

void trusts_the_authority_that_the_environment_names(void) {
  if (!has_program("openssl")) {
    skip_test("openssl is not installed");
    return;
  }
  write_file("trusted/none", "");
  REQUIRE_SUCCESS(RUN("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                      "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "key.pem", "-out",
                      "trusted/own.pem", "-subj", "/CN=127.0.0.1", "-addext",
                      "subjectAltName=IP:127.0.0.1"));
  REQUIRE_SUCCESS(RUN("openssl", "rehash", "trusted"));
  const Endpoint *nginx =
      start_nginx_with("ssl; ssl_certificate trusted/own.pem; ssl_certificate_key key.pem");
  if (!nginx)
    return;
  set_scene(numbered_ops(0, 1));
  const char *server = FORMAT("KILN_SHARED_CACHE=https://127.0.0.1:%d/open", nginx->port);
#define ONLY(...) BUILD_WITH("-i", "KILN_SHARED_CACHE_TIMEOUT_MS=60000", __VA_ARGS__)
  EXPECT_CONTAINS(ONLY(server).err, "going on without");
  EXPECT(!file_exists("store"));
  EXPECT_RIGHT(ONLY(server, "SSL_CERT_FILE=trusted/own.pem"), "");
  EXPECT_INT(entries_in("store/open/ac").count, 1);
  EXPECT_RIGHT(ONLY(server, "CURL_CA_BUNDLE=trusted/own.pem", "SSL_CERT_FILE=none"), "");
  EXPECT_RIGHT(ONLY(server, "SSL_CERT_DIR=trusted"), "");
}
