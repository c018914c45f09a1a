// What stands behind the handles and the table of kiln/plugin.h. A plugin's frames may lie between
// the table's functions and the nearest `diagnostics_try`, so they report and never `fail`.
#ifndef KILN_DRIVER_PLUGINS_HOST_H
#define KILN_DRIVER_PLUGINS_HOST_H

#include "driver/plugins/plugins.h"
#include "kiln/plugin.h"

typedef struct Point Point;

typedef struct PluginPass {
  Pass pass; // first, so that the runner's pointer leads back here
  const Point *point;
  const char *plugin; // its path
  kiln_pass *run;     // it has one of these
  kiln_text_pass *run_on_text;
  void *user;
} PluginPass;

typedef struct PluginFrontend {
  const char *extension;
  const char *plugin;
  kiln_frontend *run;
  void *user;
} PluginFrontend;

struct kiln_translation {
  Diagnostics *diagnostics;
  const Source *file;
  Text text;
  bool is_rejected;
};

extern const kiln_host plugin_host;

// The `on_body` of each PluginPass. It fails if the plugin made an error or left the IR broken.
bool plugin_pass_run(const Pass *pass, Function *function, const Variant *variant);

// The same for the `on_whole` of one that takes text.
bool text_pass_run(const Pass *pass, Unit *unit);

// Pipes the text through the shell command that `user` is.
kiln_text_pass filter_through_command;

// The table's functions for registries.
void registry_add_pass(kiln_registry *registry, const char *name, const char *summary,
                       const char *point, kiln_pass *run, void *user);
void registry_add_text_pass(kiln_registry *registry, const char *name, const char *summary,
                            const char *point, kiln_text_pass *run, void *user);
void registry_add_frontend(kiln_registry *registry, const char *extension, kiln_frontend *run,
                           void *user);

// And for translations.
void translation_write(kiln_translation *translation, const char *text, size_t length);
void translation_reject(kiln_translation *translation, int32_t line, int32_t column,
                        const char *message);

#endif
