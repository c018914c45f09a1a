// The passes and frontends that shared libraries add, through kiln/plugin.h.
#ifndef KILN_DRIVER_PLUGINS_PLUGINS_H
#define KILN_DRIVER_PLUGINS_PLUGINS_H

#include "driver/names.h"
#include "ir/support/files.h"
#include "passes/passes.h"

// A zeroed one has no plugins. Once they are loaded nothing in it changes, so threads may share it.
typedef struct Plugins {
  LIST(MemoryFile) files; // each named by its path
  LIST(const struct PluginPass *) passes;
  LIST(const struct PluginFrontend *) frontends;
} Plugins;

// A shell command that the text of the IR is piped through.
typedef struct Filter {
  const char *point, *command;
} Filter;

typedef LIST(const struct kiln_plugin *) LinkedPlugins;

typedef struct PluginSources {
  Names paths;
  LinkedPlugins linked; // into the caller of libkiln
  LIST(Filter) filters;
} PluginSources;

Names plugins_points(Arena *arena);

// They stay loaded as long as the arena of the diagnostics lives. Fails if one cannot be used.
Plugins plugins_load(PluginSources sources, Diagnostics *diagnostics);

// The default passes, with those of the plugins at their points.
Passes plugins_passes(const Plugins *plugins, Arena *arena);

// What the frontend for this file makes of it, or the file itself if there is no such frontend.
Source plugins_translate(const Plugins *plugins, Source file, Diagnostics *diagnostics);

#endif
