// Opens a plugin, and checks that it suits this kiln.
#include "driver/plugins/open.h"

#include <dlfcn.h>

#include "ir/support/system.h"

enum { LARGEST_PLUGIN = 1 << 30 };

void plugin_check(const kiln_plugin *plugin, const char *path, Diagnostics *diagnostics) {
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

const kiln_plugin *plugin_open(const char *path, MemoryFile *file, Diagnostics *diagnostics) {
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
