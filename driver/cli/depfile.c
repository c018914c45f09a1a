// Make and Ninja read the same syntax but share only a few escapes, so a path with any other
// special character is refused. Each input is also a target, so that Make survives its removal.
//
// CMake reads any path, and passes on those in its build folder as relative ones. So for CMake an
// awkward input is named by a link beside the depfile, which both tools follow.
#include "driver/cli/depfile.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "codegen/digest.h"
#include "driver/cli/output.h"

// To Make, `~a` is a home folder and `a(b)` a member of an archive.
static bool can_be_written(const char *path, const char *at) {
  if (*at == '~' || *at == ')')
    return *at == '~' ? at > path : at[1] != '\0';
  if (*at == ' ' || *at == ':')
    return at[1] != '\0';
  return isalnum((unsigned char)*at) || (unsigned char)*at >= 0x80 || strchr("/._-+,@!{}(#$", *at);
}

// NULL if it has none.
static const char *awkward_character(const char *path) {
  for (const char *at = path; *at; at++)
    if (!can_be_written(path, at))
      return at;
  return NULL;
}

static void put_path(Depfile depfile, const char *path, Diagnostics *diagnostics, Text *out) {
  const char *awkward = depfile.is_for_cmake ? NULL : awkward_character(path);
  if (awkward)
    fail(diagnostics, NOWHERE,
         "a depfile cannot name '%s', because Make or Ninja would misread its '%c'; rename it, or "
         "leave out --depfile",
         path, *awkward);
  for (const char *at = path; *at; at++) {
    text_put(out, *at == '$' ? "$" : strchr(depfile.is_for_cmake ? " #" : " #:", *at) ? "\\" : "");
    text_append(out, at, 1);
  }
}

// The link's name follows from where it leads, so one that is there already is right.
static const char *link_to(Depfile depfile, const char *input, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  char here[PATH_MAX];
  if (*input != '/' && getcwd(here, sizeof here))
    input = path_in(arena, here, input);
  const char *folder = arena_format(arena, "%s.inputs", depfile.path);
  folder_make(diagnostics, folder);
  const char *link = path_in(arena, folder, digest_of(arena, input, strlen(input)));
  if (symlink(input, link) != 0 && errno != EEXIST)
    fail(diagnostics, NOWHERE, "cannot make the link '%s' to '%s': %s", link, input,
         strerror(errno));
  return link;
}

static Text rule_of(Depfile depfile, const Outputs *outputs, const Pipeline *pipeline) {
  Diagnostics *diagnostics = pipeline->diagnostics;
  Text text = {.arena = diagnostics->arena};
  for (int i = 0; i < outputs->count; i++) {
    put_path(depfile, path_in(text.arena, outputs->folder, outputs->files[i].name), diagnostics,
             &text);
    text_put(&text, i + 1 < outputs->count ? " " : ":");
  }
  Names inputs = loader_dependencies(&pipeline->loader);
  FOR_EACH (input, inputs) {
    if (depfile.is_for_cmake && (awkward_character(input) || strpbrk(input, ":#$")))
      inputs.items[input_at] = link_to(depfile, input, diagnostics);
    text_put(&text, " \\\n  ");
    put_path(depfile, inputs.items[input_at], diagnostics, &text);
  }
  text_put(&text, "\n");
  // CMake adds these rules itself, and its release 3.20 cannot read them.
  if (depfile.is_for_cmake)
    return text;
  FOR_EACH (input, inputs) {
    put_path(depfile, input, diagnostics, &text);
    text_put(&text, ":\n");
  }
  return text;
}

// What is not a plain file, such as /dev/stdout or a link, is written through.
void depfile_add(Depfile depfile, Outputs *outputs, const Pipeline *pipeline) {
  check_output_path(depfile.path, pipeline);
  Text rule = rule_of(depfile, outputs, pipeline);
  struct stat status;
  if (is_standard_output(depfile.path) ||
      (lstat(depfile.path, &status) == 0 && !S_ISREG(status.st_mode)))
    write_output(depfile.path, &rule, pipeline->diagnostics);
  else
    outputs->depfile = (FileChange){depfile.path, .data = rule.data, .size = rule.length};
}
