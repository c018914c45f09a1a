// libcurl is opened for the first request, so kiln neither needs it to build nor pays for it to
// start. The few declarations here are part of its stable ABI.
#include "driver/cache/http.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>

#include "driver/timings.h"
#include "ir/support/system.h"

enum {
  CURL_GLOBAL_DEFAULT = 3,
  CURLOPT_POSTFIELDSIZE = 60,
  CURLOPT_NOSIGNAL = 99,
  CURLOPT_TIMEOUT_MS = 155,
  CURLOPT_WRITEDATA = 10001,
  CURLOPT_URL = 10002,
  CURLOPT_POSTFIELDS = 10015,
  CURLOPT_USERAGENT = 10018,
  CURLOPT_HTTPHEADER = 10023,
  CURLOPT_CUSTOMREQUEST = 10036,
  CURLOPT_CAINFO = 10065,
  CURLOPT_CAPATH = 10097,
  CURLOPT_WRITEFUNCTION = 20011,
  CURLINFO_RESPONSE_CODE = 0x200002,
};

typedef struct Handle Handle;

typedef struct HttpHeader {
  const char *line;
  const struct HttpHeader *next;
} HttpHeader;

typedef struct Curl {
  int (*global_init)(long flags);
  void (*global_cleanup)(void);
  Handle *(*easy_init)(void);
  void (*easy_reset)(Handle *handle);
  int (*easy_setopt)(Handle *handle, int option, ...);
  int (*easy_perform)(Handle *handle);
  int (*easy_getinfo)(Handle *handle, int what, ...);
  void (*easy_cleanup)(Handle *handle);
  const char *(*easy_strerror)(int code);
} Curl;

struct Http {
  Arena *arena;
  const HttpHeader *authorization;                   // may be NULL
  const char *authorities_file, *authorities_folder; // so may these
  long timeout_ms;
  size_t largest_reply;
  pthread_mutex_t lock; // for the arena, and all below
  bool tried_loading;
  void *library;
  Curl curl;
  LIST(Handle *) idle;
};

static const char *copy_unless_null(Arena *arena, const char *text) {
  return text ? arena_format(arena, "%s", text) : NULL;
}

Http *http_create(ServerSettings settings, size_t largest_reply) {
  Arena *arena = arena_create();
  Http *http = NEW(arena, Http);
  *http = (Http){.arena = arena,
                 .authorities_file = copy_unless_null(arena, settings.authorities_file),
                 .authorities_folder = copy_unless_null(arena, settings.authorities_folder),
                 .timeout_ms = settings.timeout_ms < INT32_MAX ? settings.timeout_ms : INT32_MAX,
                 .largest_reply = largest_reply};
  if (settings.token) {
    HttpHeader header = {.line = arena_format(arena, "Authorization: Bearer %s", settings.token)};
    http->authorization = arena_copy(arena, &header, sizeof header);
  }
  pthread_mutex_init(&http->lock, NULL);
  return http;
}

void http_destroy(Http *http) {
  FOR_EACH (handle, http->idle)
    http->curl.easy_cleanup(handle);
  if (http->library) {
    http->curl.global_cleanup();
    dlclose(http->library);
  }
  pthread_mutex_destroy(&http->lock);
  arena_destroy(http->arena);
}

static bool find_function(void *library, const char *name, void *function) {
  void *address = dlsym(library, name);
  memcpy(function, (const void *)&address, sizeof address);
  return address != NULL;
}

static bool start_curl(void *library, Curl *curl) {
#define FIND(name) find_function(library, "curl_" #name, (void *)&curl->name)
  return FIND(global_init) && FIND(global_cleanup) && FIND(easy_init) && FIND(easy_reset) &&
         FIND(easy_setopt) && FIND(easy_perform) && FIND(easy_getinfo) && FIND(easy_cleanup) &&
         FIND(easy_strerror) && curl->global_init(CURL_GLOBAL_DEFAULT) == 0;
#undef FIND
}

// It stays in memory, because a thread of its own may still be looking up a name.
static void *load_curl(Curl *curl) {
  static const char *const names[] = {"libcurl.so.4", "libcurl-gnutls.so.4"};
  for (int i = 0; i < COUNT_OF(names); i++) {
    void *library = dlopen(names[i], RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (library && start_curl(library, curl))
      return library;
    if (library)
      dlclose(library);
  }
  return NULL;
}

static Handle *take_handle(Http *http) {
  pthread_mutex_lock(&http->lock);
  if (!http->tried_loading)
    http->library = load_curl(&http->curl);
  http->tried_loading = true;
  Handle *handle = http->idle.count ? http->idle.items[--http->idle.count]
                   : http->library  ? http->curl.easy_init()
                                    : NULL;
  pthread_mutex_unlock(&http->lock);
  return handle;
}

static void return_handle(Http *http, Handle *handle) {
  http->curl.easy_reset(handle);
  pthread_mutex_lock(&http->lock);
  PUSH(http->arena, http->idle, handle);
  pthread_mutex_unlock(&http->lock);
}

typedef struct Download {
  Text *body;
  size_t largest;
} Download;

static size_t receive(const char *bytes, size_t size, size_t count, void *state) {
  const Download *download = state;
  if (size * count > download->largest - download->body->length)
    return 0;
  text_append(download->body, bytes, size * count);
  return size * count;
}

// A TLS library that writes to a closed connection raises SIGPIPE, which would end the process.
static int perform(const Curl *curl, Handle *handle) {
  sigset_t broken_pipe, before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  int code = curl->easy_perform(handle);
  if (!sigismember(&before, SIGPIPE))
    system_discard_signal(&broken_pipe);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return code;
}

static HttpReply request(Http *http, const char *url, const Text *upload, Text *body) {
  Handle *handle = take_handle(http);
  if (!handle)
    return (HttpReply){.failure = "libcurl.so.4 cannot be loaded; install libcurl"};
  const Curl *curl = &http->curl;
  Download download = {body, http->largest_reply};
  HttpHeader no_waiting = {"Expect:", http->authorization};
  HttpHeader type = {"Content-Type: application/octet-stream", &no_waiting};
  curl->easy_setopt(handle, CURLOPT_URL, url);
  curl->easy_setopt(handle, CURLOPT_USERAGENT, "kiln/" KILN_VERSION);
  curl->easy_setopt(handle, CURLOPT_HTTPHEADER, upload ? &type : http->authorization);
  curl->easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl->easy_setopt(handle, CURLOPT_TIMEOUT_MS, http->timeout_ms);
  curl->easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
  curl->easy_setopt(handle, CURLOPT_WRITEDATA, &download);
  if (http->authorities_file)
    curl->easy_setopt(handle, CURLOPT_CAINFO, http->authorities_file);
  if (http->authorities_folder)
    curl->easy_setopt(handle, CURLOPT_CAPATH, http->authorities_folder);
  if (upload) {
    curl->easy_setopt(handle, CURLOPT_CUSTOMREQUEST, "PUT");
    curl->easy_setopt(handle, CURLOPT_POSTFIELDSIZE, (long)upload->length);
    curl->easy_setopt(handle, CURLOPT_POSTFIELDS, upload->data);
  }
  double started = timings_now();
  int code = perform(curl, handle);
  HttpReply reply = {.failure = code ? curl->easy_strerror(code) : NULL,
                     .started = started,
                     .ended = timings_now()};
  curl->easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &reply.status);
  return_handle(http, handle);
  return reply;
}

HttpReply http_get(Http *http, const char *url, Text *body) {
  return request(http, url, NULL, body);
}

HttpReply http_put(Http *http, const char *url, Text body) {
  return request(http, url, &body, &(Text){.arena = body.arena});
}
