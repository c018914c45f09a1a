// Make and Ninja read the same syntax but share only a few escapes, so a path with any other
// special character is refused. Each input is also a target, so that Make survives its removal.
#include "driver/cli/depfile.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

#include "driver/cli/output.h"

// To Make, `~a` is a home folder and `a(b)` a member of an archive.
static bool can_be_written(const char *path, const char *at) {
  if (*at == '~' || *at == ')')
    return *at == '~' ? at > path : at[1] != '\0';
  if (*at == ' ' || *at == ':')
    return at[1] != '\0';
  return isalnum((unsigned char)*at) || (unsigned char)*at >= 0x80 || strchr("/._-+,@!{}(#$", *at);
}

static void put_path(const char *path, Diagnostics *diagnostics, Text *out) {
  for (const char *at = path; *at; at++) {
    if (!can_be_written(path, at))
      fail(
          diagnostics, NOWHERE,
          "a depfile cannot name '%s', because Make or Ninja would misread its '%c'; rename it, or "
          "leave out --depfile",
          path, *at);
    text_put(out, *at == '$' ? "$" : strchr(" #:", *at) ? "\\" : "");
    text_append(out, at, 1);
  }
}

// What is not a plain file, such as /dev/stdout, is written through.
static void save(const char *path, Text text, Diagnostics *diagnostics) {
  struct stat status;
  if (is_standard_output(path) || (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)))
    write_output(path, &text, diagnostics);
  else
    file_write(diagnostics, path, text);
}

void depfile_write(const char *path, const char *folder, MemoryFiles outputs,
                   const Pipeline *pipeline) {
  Diagnostics *diagnostics = pipeline->diagnostics;
  Text text = {.arena = diagnostics->arena};
  const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
  FOR_EACH (output, outputs) {
    put_path(arena_format(text.arena, "%s%s%s", folder, slash, output.name), diagnostics, &text);
    text_put(&text, output_at + 1 < outputs.count ? " " : ":");
  }
  Names inputs = {0};
  ShelfPaths shelved = shelf_paths(pipeline->shelf);
  FOR_EACH (input, shelved)
    PUSH(text.arena, inputs, input);
  FOR_EACH (plugin, pipeline->plugins.files)
    PUSH(text.arena, inputs, plugin.name);
  FOR_EACH (input, inputs) {
    text_put(&text, " \\\n  ");
    put_path(input, diagnostics, &text);
  }
  text_put(&text, "\n");
  FOR_EACH (input, inputs) {
    put_path(input, diagnostics, &text);
    text_put(&text, ":\n");
  }
  save(path, text, diagnostics);
}
