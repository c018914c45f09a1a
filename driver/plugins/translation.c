// Runs a plugin's frontend. Its text has a name of its own, since messages quote and count the
// lines of that text, but lies in the file's folder, so that includes are found.
#include <string.h>

#include "driver/plugins/host.h"

enum { LARGEST_TRANSLATION = 1 << 30 };

void translation_reject(kiln_translation *translation, int32_t line, int32_t column,
                        const char *message) {
  Position position = {translation->file, 0, 0};
  if (column < 1 || (size_t)column > translation->file->length + 1)
    column = 1;
  if (line > 0)
    position = (Position){translation->file, line, column};
  report(translation->diagnostics, SEVERITY_ERROR, position, "%s",
         message ? message : "the plugin rejects this");
  translation->is_rejected = true;
}

void translation_write(kiln_translation *translation, const char *text, size_t length) {
  if (translation->is_rejected)
    return;
  if (length && !text)
    translation_reject(translation, 0, 0, "the plugin writes from NULL");
  else if (length > LARGEST_TRANSLATION - translation->text.length)
    translation_reject(translation, 0, 0, "the plugin writes more than 1 GiB");
  else
    text_append(&translation->text, text, length);
}

// That with the longest extension, so ".model.json" comes before ".json".
static const PluginFrontend *find_frontend(const Plugins *plugins, const char *path) {
  for (const char *dot = strchr(path, '.'); dot; dot = strchr(dot + 1, '.'))
    FOR_EACH (frontend, plugins->frontends)
      if (strcmp(frontend->extension, dot) == 0)
        return frontend;
  return NULL;
}

Source plugins_translate(const Plugins *plugins, Source file, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  const PluginFrontend *frontend = find_frontend(plugins, file.path);
  if (!frontend)
    return file;
  Source *quoted = arena_copy(arena, &file, sizeof file);
  if (memchr(file.text, '\0', file.length))
    quoted->text = NULL;
  kiln_translation translation = {diagnostics, quoted, .text = {.arena = arena}};
  frontend->run(&plugin_host, &translation, file.path, file.text, file.length, frontend->user);
  if (translation.is_rejected)
    give_up(diagnostics);
  return (Source){arena_format(arena, "%s (translated)", file.path), text_string(&translation.text),
                  .length = translation.text.length};
}
