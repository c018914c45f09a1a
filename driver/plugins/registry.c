// Starts plugins, takes what they add, and finds their passes a place among kiln's own.
#include <assert.h>
#include <dlfcn.h>
#include <string.h>

#include "driver/plugins/host.h"
#include "ir/support/files.h"
#include "ir/support/system.h"
#include "kiln/plugin.h"

// Opens a plugin, and checks that it suits this kiln.
enum { LARGEST_PLUGIN = 1 << 30 };

// Fails unless this kiln can start it.
static void plugin_check(const kiln_plugin *plugin, const char *path, Diagnostics *diagnostics) {
  if (plugin->abi != KILN_PLUGIN_ABI)
    fail(diagnostics, NOWHERE,
         "the plugin '%s' has the ABI version %u, and this kiln has %d; compile it against this "
         "kiln's plugin.h",
         path, plugin->abi, KILN_PLUGIN_ABI);
  if (plugin->host_size > sizeof(kiln_host))
    fail(diagnostics, NOWHERE,
         "the plugin '%s' was compiled for a newer kiln, and may call functions that this one "
         "lacks; upgrade kiln, or compile it against this kiln's plugin.h",
         path);
  if (!plugin->start)
    fail(diagnostics, NOWHERE, "the plugin '%s' has no function to start it; give KILN_PLUGIN one",
         path);
}

// Reads the file into `file`, and loads it until the arena of the diagnostics is destroyed. Fails
// unless it is a plugin that this kiln can run, and the code that was loaded is that of the file.
static const kiln_plugin *plugin_open(const char *path, MemoryFile *file,
                                      Diagnostics *diagnostics) {
  Text bytes = file_read(diagnostics, NOWHERE, path, LARGEST_PLUGIN);
  *file = (MemoryFile){path, bytes.data, .size = bytes.length};
  const kiln_plugin *plugin = dlsym(system_open_plugin(file, diagnostics), "kiln_plugin_entry");
  if (!plugin)
    fail(diagnostics, NOWHERE,
         "'%s' is not a plugin for kiln: it lacks kiln_plugin_entry; define that with KILN_PLUGIN",
         path);
  plugin_check(plugin, path, diagnostics);
  return plugin;
}

// A dump's number has two digits.
enum { MOST_PASSES = 32, LONGEST_NAME = 40 };

// Plugins know only the name, so the passes around a point are free to change.
struct Point {
  const char *name;
  const char *before; // the first pass of this name
  UnitLevel level;
};

static const Point points[] = {
    {"read", "dead-code", LEVEL_FUNCTION},      {"simplified", "prune-checks", LEVEL_FUNCTION},
    {"specialized", "fma", LEVEL_VARIANTS},     {"fused", "choose", LEVEL_SCHEDULE},
    {"planned", "pack-consts", LEVEL_SCHEDULE}, {"lowered", "sweep", LEVEL_LOOPS},
};

struct kiln_registry {
  Diagnostics *diagnostics;
  Plugins plugins;
  const char *path; // of the plugin that is starting
  Names names;      // of the passes so far
};

PRINTF_LIKE(2, 3) static void refuse(const kiln_registry *registry, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report(registry->diagnostics, SEVERITY_ERROR, NOWHERE, "the plugin '%s' %s", registry->path,
         arena_vformat(registry->diagnostics->arena, format, arguments));
  va_end(arguments);
}

// Returns what follows the word, or NULL if there is none.
static const char *skip_word(const char *at) {
  return *at >= 'a' && *at <= 'z' ? at + strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789-") : NULL;
}

// It goes into the names of files, and into the text of the IR. None of kiln's own has a dot.
static bool is_pass_name(const char *name) {
  const char *dot = skip_word(name);
  const char *end = dot && *dot == '.' ? skip_word(dot + 1) : NULL;
  return end && !*end && end - name <= LONGEST_NAME;
}

Names plugins_points(Arena *arena) {
  Names names = {0};
  for (int i = 0; i < COUNT_OF(points); i++)
    PUSH(arena, names, points[i].name);
  return names;
}

static const Point *find_point(const kiln_registry *registry, const char *pass, const char *name) {
  Arena *arena = registry->diagnostics->arena;
  for (const Point *point = points; point < points + COUNT_OF(points); point++)
    if (strcmp(point->name, name) == 0)
      return point;
  refuse(registry, "adds the pass '%s' at the unknown point '%s'%s", pass, name,
         names_advice(arena, plugins_points(arena), name));
  return NULL;
}

static bool can_add_pass(const kiln_registry *registry, const char *name) {
  if (!is_pass_name(name))
    refuse(registry,
           "cannot name a pass '%s'; write OWNER.PASS, as in 'acme.tidy', with at most %d of a-z, "
           "0-9 and '-', and a letter first in both parts",
           name, LONGEST_NAME);
  else if (names_contain(registry->names, name))
    refuse(registry, "adds a pass named '%s', which is taken; rename it", name);
  else if (registry->plugins.passes.count == MOST_PASSES)
    refuse(registry, "cannot add the pass '%s', since plugins may add only %d; join some", name,
           MOST_PASSES);
  else
    return true;
  return false;
}

static void add_pass(kiln_registry *registry, const char *name, const char *summary,
                     const char *point, PluginPass added) {
  Arena *arena = registry->diagnostics->arena;
  if (!name || !summary || !point || !(added.run || added.run_on_text)) {
    refuse(registry, "adds a pass that lacks a name, a summary, a point or a function");
    return;
  }
  added.point = find_point(registry, name, point);
  if (!added.point || !can_add_pass(registry, name))
    return;
  if (added.run && added.point->level > LEVEL_VARIANTS) {
    refuse(registry, "adds the pass '%s' at '%s', where only a pass on text can run", name, point);
    return;
  }
  added.plugin = registry->path;
  added.pass = (Pass){arena_string(arena, name, strlen(name)),
                      arena_format(arena, "%s (from %s)", summary, registry->path),
                      .level = added.point->level, .on_body = added.run ? plugin_pass_run : NULL,
                      .on_whole = added.run ? NULL : text_pass_run};
  PUSH(arena, registry->names, added.pass.name);
  PUSH(arena, registry->plugins.passes, arena_copy(arena, &added, sizeof added));
}

void registry_add_pass(kiln_registry *registry, const char *name, const char *summary,
                       const char *point, kiln_pass *run, void *user) {
  add_pass(registry, name, summary, point, (PluginPass){.run = run, .user = user});
}

void registry_add_text_pass(kiln_registry *registry, const char *name, const char *summary,
                            const char *point, kiln_text_pass *run, void *user) {
  add_pass(registry, name, summary, point, (PluginPass){.run_on_text = run, .user = user});
}

void registry_add_frontend(kiln_registry *registry, const char *extension, kiln_frontend *run,
                           void *user) {
  Arena *arena = registry->diagnostics->arena;
  if (!run || !extension || *extension != '.' || !extension[1] || strchr(extension, '/')) {
    refuse(registry, "adds a frontend that lacks a function, or an extension such as '.model'");
    return;
  }
  FOR_EACH (earlier, registry->plugins.frontends)
    if (strcmp(earlier->extension, extension) == 0)
      refuse(registry, "adds a frontend for '%s', and so does '%s'; leave one of them out",
             extension, earlier->plugin);
  PluginFrontend added = {arena_string(arena, extension, strlen(extension)), registry->path, run,
                          user};
  PUSH(arena, registry->plugins.frontends, arena_copy(arena, &added, sizeof added));
}

static void add_filter(kiln_registry *registry, Filter filter) {
  Arena *arena = registry->diagnostics->arena;
  const char *name = arena_format(arena, "command.%s", filter.point);
  for (int number = 2; names_contain(registry->names, name); number++)
    name = arena_format(arena, "command.%s-%d", filter.point, number);
  registry->path = "--pass";
  registry_add_text_pass(registry, name, filter.command, filter.point, filter_through_command,
                         (void *)filter.command);
}

Plugins plugins_load(PluginSources sources, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  kiln_registry registry = {.diagnostics = diagnostics};
  Map started = {.arena = arena};
  FOR_EACH (path, sources.paths) {
    MemoryFile file;
    const kiln_plugin *plugin = plugin_open(path, &file, diagnostics);
    if (!map_add(&started, plugin))
      continue;
    PUSH(arena, registry.plugins.files, file);
    registry.path = path;
    plugin->start(&plugin_host, &registry);
  }
  FOR_EACH (plugin, sources.linked) {
    registry.path = "the request";
    plugin_check(plugin, registry.path, diagnostics);
    plugin->start(&plugin_host, &registry);
  }
  FOR_EACH (filter, sources.filters)
    add_filter(&registry, filter);
  if (diagnostics->error_count)
    give_up(diagnostics);
  return registry.plugins;
}

Passes plugins_passes(const Plugins *plugins, Arena *arena) {
  Passes own = default_pipeline();
  LIST(const Pass *) all = {0};
  Map placed = {.arena = arena};
  FOR_EACH (pass, own) {
    FOR_EACH (added, plugins->passes)
      if (strcmp(added->point->before, pass->name) == 0 && map_add(&placed, added))
        PUSH(arena, all, &added->pass);
    PUSH(arena, all, pass);
  }
  assert(all.count == own.count + plugins->passes.count);
  return (Passes){all.items, all.count};
}
