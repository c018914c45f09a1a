// One row for each triple, and the rules by which its files are named and linked.
#include "codegen/triple.h"

#include <fnmatch.h>
#include <string.h>

#include "codegen/embedded.h"

#define ELF_FLAGS "-shared -static-libgcc -Wl,-z,defs,-z,noexecstack,--as-needed"

static const OperatingSystem linux_gnu = {FORMAT_ELF,
                                          {"lib%s.a", "lib%s.so", NULL, "%s.o"},
                                          ELF_FLAGS,
                                          "-soname=%s",
                                          .libraries = "-lm -lpthread -ldl"};

// Newer devices have pages of 16 KiB.
static const OperatingSystem android = {FORMAT_ELF,
                                        {"lib%s.a", "lib%s.so", NULL, "%s.o"},
                                        ELF_FLAGS ",-z,max-page-size=16384",
                                        "-soname=%s",
                                        .libraries = "-lm -ldl"};

static const OperatingSystem mingw = {
    FORMAT_COFF,
    {"lib%s.a", "%s.dll", "%s.dll.a", "%s.o"},
    "-shared -static-libgcc -Wl,--no-insert-timestamp,--disable-auto-image-base",
    .exports_flag = "%s",
    .imports_flag = "--out-implib=%s"};

static const OperatingSystem msvc = {FORMAT_COFF,
                                     {"%s.lib", "%s.dll", "%s.dll.lib", "%s.obj"},
                                     "-shared -Wl,/brepro",
                                     .exports_flag = "/def:%s",
                                     .imports_flag = "/implib:%s"};

static const OperatingSystem macos = {FORMAT_MACH_O,
                                      {"lib%s.a", "lib%s.dylib", NULL, "%s.o"},
                                      "-dynamiclib -Xlinker -install_name",
                                      .name_flag = "@rpath/%s"};

#define RUNTIMES(name) &embedded_runtime_##name, &embedded_cuda_runtime_##name

static const Triple triples[] = {
    {"x86_64-linux-gnu", "x86_64-unknown-linux-gnu", ARCH_X86_64, &linux_gnu,
     "x86_64-linux-gnu-gcc", RUNTIMES(x86_64_linux)},
    {"aarch64-linux-gnu", "aarch64-unknown-linux-gnu", ARCH_AARCH64, &linux_gnu,
     "aarch64-linux-gnu-gcc", RUNTIMES(aarch64_linux)},
    {"x86_64-linux-android", "x86_64-unknown-linux-android24", ARCH_X86_64, &android,
     "x86_64-linux-android24-clang", .runtime = &embedded_runtime_x86_64_linux},
    {"aarch64-linux-android", "aarch64-unknown-linux-android24", ARCH_AARCH64, &android,
     "aarch64-linux-android24-clang", .runtime = &embedded_runtime_aarch64_linux},
    {"x86_64-windows-gnu", "x86_64-w64-windows-gnu", ARCH_X86_64, &mingw, "x86_64-w64-mingw32-gcc",
     RUNTIMES(x86_64_mingw)},
    {"x86_64-windows-msvc", "x86_64-pc-windows-msvc", ARCH_X86_64, &msvc,
     "clang --target=x86_64-pc-windows-msvc -fuse-ld=lld", RUNTIMES(x86_64_msvc)},
    {"arm64-apple-macos", "arm64-apple-macosx11.0.0", ARCH_AARCH64, &macos,
     "clang --target=arm64-apple-macos11 -fuse-ld=lld", .runtime = &embedded_runtime_aarch64_macos},
    {"x86_64-apple-macos", "x86_64-apple-macosx11.0.0", ARCH_X86_64, &macos,
     "clang --target=x86_64-apple-macos11 -fuse-ld=lld", .runtime = &embedded_runtime_x86_64_macos},
};

const Triple *triple_at(int position) {
  return position < COUNT_OF(triples) ? &triples[position] : NULL;
}

static const Triple *triple_of(Architecture architecture, const OperatingSystem *system) {
  for (const Triple *triple = triples; triple < triples + COUNT_OF(triples); triple++)
    if (triple->architecture == architecture && triple->system == system)
      return triple;
  return NULL;
}

const Triple *triple_named(const char *name) {
  static const struct {
    const char *pattern;
    Architecture architecture;
  } starts[] = {{"x86_64-*", ARCH_X86_64},
                {"amd64-*", ARCH_X86_64},
                {"aarch64-*", ARCH_AARCH64},
                {"arm64-*", ARCH_AARCH64}};
  static const struct {
    const char *pattern;
    const OperatingSystem *system;
  } ends[] = {
      {"*-linux", &linux_gnu},        {"*-linux-gnu", &linux_gnu}, {"*-linux-musl", &linux_gnu},
      {"*-linux-android*", &android}, {"*-windows-gnu", &mingw},   {"*-mingw32", &mingw},
      {"*-windows-msvc*", &msvc},     {"*-apple-macos*", &macos},  {"*-apple-darwin*", &macos}};
  for (int i = 0; i < COUNT_OF(starts); i++)
    for (int j = 0; j < COUNT_OF(ends); j++)
      if (fnmatch(starts[i].pattern, name, 0) == 0 && fnmatch(ends[j].pattern, name, 0) == 0)
        return triple_of(starts[i].architecture, ends[j].system);
  return NULL;
}

const Triple *host_triple(void) {
  return triple_of(HOST_ARCHITECTURE, &linux_gnu);
}

const Triple *triple_for_targets(Targets targets) {
  FOR_EACH (target, targets)
    if (!target.is_gpu && target.architecture != HOST_ARCHITECTURE)
      return triple_of(target.architecture, &linux_gnu);
  return host_triple();
}

bool is_stem_of_runtime(const char *stem) {
  return strcmp(stem, "kiln_runtime") == 0 || strcmp(stem, "kiln_cuda_runtime") == 0;
}
