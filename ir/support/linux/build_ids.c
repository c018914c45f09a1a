// A build ID is the linker's hash of all that it wrote. It is read from memory, so it stays right
// when the file is replaced under a running process.
#define _GNU_SOURCE
#include <link.h>
#include <string.h>

#include "ir/support/system.h"

typedef struct BuildIdSearch {
  Text *out;
  bool has_kiln, lacks_id;
} BuildIdSearch;

static size_t padded(size_t size, const Elf64_Phdr *segment) {
  size_t alignment = segment->p_align == 8 ? 8 : 4;
  return (size + alignment - 1) & ~(alignment - 1);
}

static bool add_id_in_notes(const char *notes, const Elf64_Phdr *segment, Text *out) {
  for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= segment->p_memsz;) {
    Elf64_Nhdr note;
    memcpy(&note, notes + at, sizeof note);
    size_t value_at = padded(at + sizeof note + note.n_namesz, segment);
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
        strcmp(notes + at + sizeof note, ELF_NOTE_GNU) == 0) {
      text_append(out, notes + value_at, note.n_descsz);
      return true;
    }
    at = padded(value_at + note.n_descsz, segment);
  }
  return false;
}

static bool add_id(const struct dl_phdr_info *file, Text *out) {
  for (const Elf64_Phdr *segment = file->dlpi_phdr; segment < file->dlpi_phdr + file->dlpi_phnum;
       segment++)
    if (segment->p_type == PT_NOTE &&
        add_id_in_notes((const char *)(file->dlpi_addr + segment->p_vaddr), segment, out))
      return true;
  return false;
}

static bool holds_this_code(const struct dl_phdr_info *file) {
  uintptr_t address = (uintptr_t)holds_this_code - file->dlpi_addr;
  for (const Elf64_Phdr *segment = file->dlpi_phdr; segment < file->dlpi_phdr + file->dlpi_phnum;
       segment++)
    if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
      return true;
  return false;
}

static int visit_file(struct dl_phdr_info *file, size_t size, void *state) {
  (void)size;
  BuildIdSearch *search = state;
  const char *slash = strrchr(file->dlpi_name, '/');
  bool is_kiln = holds_this_code(file);
  bool is_llvm = slash && strncmp(slash, "/libLLVM", strlen("/libLLVM")) == 0;
  search->has_kiln |= is_kiln;
  if (is_kiln || is_llvm)
    search->lacks_id |= !add_id(file, search->out);
  return 0;
}

bool system_build_ids(Text *out) {
  BuildIdSearch search = {.out = out};
  dl_iterate_phdr(visit_file, &search);
  return search.has_kiln && !search.lacks_id;
}
