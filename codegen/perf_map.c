// /tmp/perf-PID.map has a line `ADDRESS SIZE NAME` for each function, with the numbers in hex.
// Other JITs in the process may write to it too, so each object is appended in one write.
#define _GNU_SOURCE
#include "codegen/perf_map.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "codegen/elf.h"
#include "ir/support/system.h"

bool perf_map_is_wanted(void) {
  const char *setting = secure_getenv("KILN_PERF_MAP");
  return setting && strcmp(setting, "1") == 0;
}

// Anyone can foresee the path and put something there first: a link to a file of ours, a pipe, or a
// file of their own from which to read our addresses.
static bool is_private_file(int file) {
  struct stat status;
  return fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1 &&
         status.st_uid == geteuid();
}

// Gives the reason for a failure, or NULL.
static const char *append(const char *path, Text lines) {
  const char *foreign = "something other than a plain file of this user's is there";
  int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                  S_IRUSR | S_IWUSR);
  if (file < 0)
    return errno == ELOOP || errno == ENXIO ? foreign : strerror(errno);
  const char *problem = !is_private_file(file) ? foreign
                        : write(file, lines.data, lines.length) != (ssize_t)lines.length
                            ? "it could not all be written"
                            : NULL;
  close(file);
  return problem;
}

static Elf64_Sym find_symbol(const ElfObject *elf, const char *name) {
  FOR_EACH (symbol, elf->symbols)
    if (strcmp(elf->symbol_names + symbol.st_name, name) == 0)
      return symbol;
  return (Elf64_Sym){0};
}

// Kernels are local symbols, which the JIT cannot look up, but they share the landmark's section.
CodeRange perf_map_add(Text object, const char *landmark, uintptr_t address,
                       Diagnostics *diagnostics) {
  Text lines = {.arena = arena_create()};
  ElfObject elf = elf_read(lines.arena, object.data, object.length);
  Elf64_Sym known = find_symbol(&elf, landmark);
  CodeRange range = {address - known.st_value, 0};
  range.end = range.begin + elf.sections.items[known.st_shndx].sh_size;
  FOR_EACH (symbol, elf.symbols)
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx == known.st_shndx)
      text_format(&lines, "%" PRIx64 " %" PRIx64 " %s\n", range.begin + symbol.st_value,
                  symbol.st_size, elf.symbol_names + symbol.st_name);
  const char *path = arena_format(lines.arena, "/tmp/perf-%ld.map", (long)getpid());
  const char *problem = append(path, lines);
  if (problem)
    report(diagnostics, SEVERITY_WARNING, NOWHERE, "cannot name the code for perf in '%s': %s",
           path, problem);
  arena_destroy(lines.arena);
  return range;
}

void perf_map_retire(CodeRange range) {
  uintptr_t begin = range.begin & -(uintptr_t)sysconf(_SC_PAGESIZE);
  void *place = (void *)begin; // NOLINT(performance-no-int-to-ptr)
  if (range.end)
    system_reserve_addresses(place, range.end - begin);
}
