// The dynamic loader takes a file's segments on trust, and gives back what it loaded before under
// the same path. Both are checked here: the first would crash, and the second would cache the old
// plugin's code under the new one's contents.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "ir/architecture.h"
#include "ir/support/system.h"

typedef struct ElfSegments {
  const Elf64_Phdr *items;
  int count;
} ElfSegments;

static bool lies_in(const MemoryFile *file, uint64_t offset, uint64_t size) {
  return offset <= file->size && size <= file->size - offset;
}

static ElfSegments read_segments(const MemoryFile *file, Diagnostics *diagnostics) {
  const Elf64_Ehdr *header = file->data;
  if (file->size < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
      header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_type != ET_DYN ||
      header->e_machine != (HOST_ARCHITECTURE == ARCH_AARCH64 ? EM_AARCH64 : EM_X86_64))
    fail(diagnostics, NOWHERE,
         "the plugin '%s' is not a shared library for this machine; compile it with -shared -fPIC",
         file->name);
  size_t size = header->e_phnum * sizeof(Elf64_Phdr);
  bool is_whole = lies_in(file, header->e_phoff, size);
  ElfSegments segments = {0};
  if (is_whole)
    segments = (ElfSegments){
        arena_copy(diagnostics->arena, (const char *)file->data + header->e_phoff, size),
        header->e_phnum};
  FOR_EACH (segment, segments)
    is_whole &= lies_in(file, segment.p_offset, segment.p_filesz);
  if (!is_whole)
    fail(diagnostics, NOWHERE, "the plugin '%s' is cut short; build it again", file->name);
  return segments;
}

typedef struct Likeness {
  const MemoryFile *file;
  ElfSegments segments;
  uintptr_t base; // of the loaded library
  bool holds;
} Likeness;

// The segments that are written to differ from the file by now, but the others have a build id.
static int compare_library(struct dl_phdr_info *library, size_t size, void *state) {
  (void)size;
  Likeness *likeness = state;
  ElfSegments segments = likeness->segments;
  if (library->dlpi_addr != likeness->base)
    return 0;
  likeness->holds =
      library->dlpi_phnum == segments.count &&
      memcmp(library->dlpi_phdr, segments.items, segments.count * sizeof *segments.items) == 0;
  FOR_EACH (segment, segments)
    if (likeness->holds && segment.p_type == PT_LOAD && !(segment.p_flags & PF_W))
      likeness->holds =
          memcmp((const void *)(likeness->base + segment.p_vaddr),
                 (const char *)likeness->file->data + segment.p_offset, segment.p_filesz) == 0;
  return 1;
}

static bool was_loaded_from(void *handle, const MemoryFile *file, ElfSegments segments) {
  struct link_map *map = NULL;
  if (dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map) != 0)
    return false;
  Likeness likeness = {file, segments, map->l_addr, false};
  dl_iterate_phdr(compare_library, &likeness);
  return likeness.holds;
}

static void close_library(void *handle) {
  dlclose(handle);
}

void *system_open_plugin(const MemoryFile *file, Diagnostics *diagnostics) {
  ElfSegments segments = read_segments(file, diagnostics);
  // A bare name would be looked for among the system's libraries.
  const char *path =
      arena_format(diagnostics->arena, "%s%s", strchr(file->name, '/') ? "" : "./", file->name);
  void *earlier = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
  void *handle = earlier ? earlier : dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    fail(diagnostics, NOWHERE, "cannot load the plugin '%s': %s", file->name, dlerror());
  arena_defer(diagnostics->arena, close_library, handle);
  if (earlier && !was_loaded_from(handle, file, segments))
    fail(diagnostics, NOWHERE,
         "this process still has another version of the plugin '%s' loaded; destroy the JITs that "
         "use it, or give the new one another name",
         file->name);
  return handle;
}
