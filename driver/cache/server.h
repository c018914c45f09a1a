// A cache that a thread block shares: sealed entries at URL/ac/KEY, by plain GET and PUT. After its
// first failure, or once it has proved slow, the server is left alone, except that one which
// refuses a PUT is still read.
#ifndef KILN_DRIVER_CACHE_SERVER_H
#define KILN_DRIVER_CACHE_SERVER_H

#include "driver/cache/entry.h"
#include "driver/cache/settings.h"

typedef struct Server Server;

// Copies the settings. libcurl is not loaded before the first request.
Server *server_open(ServerSettings settings);

// Warns of its first failure, if it has had one and has not yet done so.
void server_warn(Server *server, Diagnostics *diagnostics);

// Does that, and frees the server.
void server_close(Server *server, Diagnostics *diagnostics);

// Fills an empty text with what the server sends, which may be damaged.
bool server_get(Server *server, CacheKey key, Text *entry);

void server_put(Server *server, CacheKey key, Text entry);

#endif
