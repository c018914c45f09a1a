// Brings a plugin's file into the process.
#ifndef KILN_DRIVER_PLUGINS_OPEN_H
#define KILN_DRIVER_PLUGINS_OPEN_H

#include "ir/support/files.h"
#include "kiln/plugin.h"

// Reads the file into `file`, and loads it until the arena of the diagnostics is destroyed. Fails
// unless it is a plugin that this kiln can run, and the code that was loaded is that of the file.
const kiln_plugin *plugin_open(const char *path, MemoryFile *file, Diagnostics *diagnostics);

// Fails unless this kiln can start it.
void plugin_check(const kiln_plugin *plugin, const char *path, Diagnostics *diagnostics);

#endif
