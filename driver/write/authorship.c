// Text is known by how it starts, so a file that only speaks of kiln is someone else's. Compiled
// code is known by the manifest in it, and by what kiln's way of packing it leaves.
#define _GNU_SOURCE
#include "driver/write/authorship.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "codegen/archive.h"
#include "codegen/c_names.h"
#include "codegen/interface/manifest.h"
#include "codegen/triple.h"
#include "codegen/weights_file.h"
#include "ir/support/files.h"
#include "ir/support/system.h"

enum { PIECE_BYTES = 64 * 1024 };

#define PTX_START "////GeneratedbyLLVMNVPTXBack-End//"

// A shell pattern for the start of a text without its white space and stars, in two parts. The
// library's name goes between them.
typedef struct Mark {
  const char *before, *after; // `after` is NULL if there is no name
} Mark;

static const Mark marks[] = {
    {.before = "/Thelibrary", .after = ",generatedbykiln*"},
    {.before = "\"\"\"Thelibrary", .after = ",generatedbykiln*"},
    {.before = "{\"version\":[0-9],\"library\":\"", .after = "\",\"targets\":*"},
    {.before = "?(.arch*)?(.text)?(.def@feat.00;*).file\"kiln\"*"},
    {.before = "?(.arch*)?(.section__TEXT,__text,regular,pure_instructions).build_versionmacos*_",
     .after = "_*"},
    {.before = ";ModuleID='kiln'*"},
    {.before = PTX_START "*.entry", .after = "_*_cuda_*"},
    {.before = PTX_START "*.address_size64"}, // without kernels
    {.before = "kiln-ir[0-9]*"},
    {.before = "kiln-weights[0-9]*"},
    {.before = "---[0-9][0-9]-*.kir+++[0-9][0-9]-*"},
    {.before = "digraphkiln{*"},
    {.before = "<!DOCTYPEhtml>*-kilnexplain</title>*"},
    {.before = "{\"version\":[0-9],\"threads\":+([0-9]),\"functions\":*"},
};

// The kinds of file that people write or keep, among those that kiln reads, writes or stands
// beside.
static const char source_names[] =
    "@(*.@(yaml|yml|json|info|onnx|kir|tuning|shapes|h|hh|hpp|cuh|c|cc|cpp|cxx|cu|py|pyi|ipynb|rs|"
    "go|"
    "sh|s|ll|ptx|diff|html|dot|cmake|mk|ninja|bzl|bazel|toml)|makefile|cmakelists.txt)";

static bool has_source_name(const char *path) {
  return system_name_matches(source_names, path_name(path), FNM_CASEFOLD);
}

// Returns how many bytes there were.
static size_t read_piece(const char *path, size_t offset, char *piece, Diagnostics *diagnostics) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  ssize_t count = file < 0 ? -1 : pread(file, piece, PIECE_BYTES, (off_t)offset);
  int error = errno;
  if (file >= 0)
    close(file);
  if (count < 0)
    fail(diagnostics, NOWHERE, "cannot read '%s' to see whether kiln wrote it: %s", path,
         strerror(error));
  return (size_t)count;
}

// A library may have gigabytes of consts, so it is never in memory as a whole.
bool file_contains(const char *path, const char *part, Diagnostics *diagnostics) {
  char piece[PIECE_BYTES];
  size_t length = strlen(part), count = PIECE_BYTES;
  for (size_t offset = 0; count == PIECE_BYTES; offset += PIECE_BYTES - length) {
    count = read_piece(path, offset, piece, diagnostics);
    if (memmem(piece, count, part, length))
      return true;
  }
  return false;
}

static bool has_mark(Arena *arena, char *start, size_t count, const char *library) {
  // Bytes beyond ASCII go too, and with them a byte order mark.
  size_t length = 0;
  for (size_t i = 0; i < count; i++)
    if (start[i] > ' ' && start[i] < 0x7f && start[i] != '*')
      start[length++] = start[i];
  start[length] = '\0';
  for (const Mark *mark = marks; mark < marks + COUNT_OF(marks); mark++) {
    const char *pattern = mark->after ? arena_format(arena, "%s%s%s", mark->before,
                                                     library ? library : "*", mark->after)
                                      : mark->before;
    if (system_name_matches(pattern, start, 0))
      return true;
  }
  return false;
}

// ELF, archives, bitcode with and without Apple's wrapper, Mach-O, COFF, and two linkers' DLLs.
static bool is_compiled(const char *start) {
  static const char *const magics[] = {
      "\177ELF",          "!<arch>\n", "BC\xc0\xde", "\xde\xc0\x17\x0b",
      "\xcf\xfa\xed\xfe", "\x64\x86",  "MZ\x90",     "MZx"};
  for (int i = 0; i < COUNT_OF(magics); i++)
    if (strncmp(start, magics[i], strlen(magics[i])) == 0)
      return true;
  return false;
}

// What a user packs from kiln's objects has neither the archive's member nor the soname.
static bool was_compiled_by_kiln(const char *path, const char *library, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  const char *name = path_name(path);
  if (is_stem_of_runtime(path_stem(arena, name)))
    return true;
  if (!library)
    return false;
  if (path_has_extension(path_stem(arena, name), WEIGHTS_EXTENSION))
    return file_contains(path, arena_format(arena, "%s" LOAD_WEIGHTS_SUFFIX, library), diagnostics);
  const char *query = arena_format(arena, "%s" MANIFEST_SUFFIX, library);
  if (path_has_extension(path_stem(arena, name), ".dll")) // its imports
    return file_contains(path, query, diagnostics);
  if (path_has_extension(name, ".a") || path_has_extension(name, ".lib"))
    return file_contains(path, arena_format(arena, "%s.o/", query), diagnostics) ||
           file_contains(path, arena_format(arena, "%s" WHOLE_MEMBER_SUFFIX, library), diagnostics);
  bool is_shared = path_has_extension(name, ".so") || path_has_extension(name, ".dylib") ||
                   path_has_extension(name, ".dll");
  if (is_shared && !file_contains(path, name, diagnostics))
    return false;
  return file_contains(path, query, diagnostics) &&
         (path_has_extension(name, ".bc") || file_contains(path, MANIFEST_KEY, diagnostics));
}

Authorship authorship_of(const char *path, const char *library, Diagnostics *diagnostics) {
  struct stat status;
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
    return AUTHOR_UNKNOWN;
  char start[PIECE_BYTES + 1];
  size_t count = read_piece(path, 0, start, diagnostics);
  start[count] = '\0';
  if (is_compiled(start))
    return was_compiled_by_kiln(path, library, diagnostics) ? AUTHOR_KILN : AUTHOR_OTHER;
  if (has_mark(diagnostics->arena, start, count, library))
    return AUTHOR_KILN;
  char target[PATH_MAX];
  return has_source_name(path) || (realpath(path, target) && has_source_name(target))
             ? AUTHOR_OTHER
             : AUTHOR_UNKNOWN;
}
