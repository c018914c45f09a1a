// Where a cache is, and how large it may grow.
#ifndef KILN_DRIVER_CACHE_SETTINGS_H
#define KILN_DRIVER_CACHE_SETTINGS_H

#include <stdint.h>

#include "ir/support/diagnostics.h"

typedef struct Size {
  int64_t bytes, entries;
} Size;

typedef struct Disk {
  const char *folder; // NULL for none
  Size limit;
  bool is_default; // the user has not named the folder
} Disk;

typedef struct ServerSettings {
  const char *url;                                   // NULL for none
  const char *token;                                 // may be NULL
  const char *authorities_file, *authorities_folder; // for https; NULL for libcurl's own
  bool is_read_only;
  int64_t timeout_ms; // for each request
} ServerSettings;

typedef struct CacheSettings {
  Disk disk;
  ServerSettings server;
} CacheSettings;

// From KILN_CACHE_DIR and the other variables. One that makes no sense costs a warning.
CacheSettings cache_settings_from_environment(Diagnostics *diagnostics);

#endif
