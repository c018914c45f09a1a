// GET and PUT, for any number of threads, over connections that are kept open. Redirects are not
// followed, so a token goes only where it was meant to.
#ifndef KILN_DRIVER_CACHE_HTTP_H
#define KILN_DRIVER_CACHE_HTTP_H

#include <stdint.h>

#include "driver/cache/settings.h"

typedef struct Http Http;

typedef struct HttpReply {
  const char *failure; // why there is no whole reply, or NULL
  long status;
  double started, ended; // as `timings_now` gives them
} HttpReply;

// Copies what it needs of the settings.
Http *http_create(ServerSettings settings, size_t largest_reply);
void http_destroy(Http *http);

HttpReply http_get(Http *http, const char *url, Text *body);
HttpReply http_put(Http *http, const char *url, Text body);

#endif
