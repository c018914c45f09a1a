// Libraries for other architectures and systems. They run under QEMU and Wine where those can, and
// are otherwise linked against just what their system is known to have.
#include <string.h>

#include "codegen/host.h"
#include "ir/npy.h"
#include "ir/targets/families.h"
#include "tests/support/machines.h"
#include "tests/support/process.h"

#define SHELL(...) RUN("sh", "-c", FORMAT(__VA_ARGS__))
#define BUILD(triple, ...) KILN("build", "portable.yaml", "-o.", "--triple", triple, __VA_ARGS__)
#define PROGRAM source_path("tests/programs/portable.c")

static void write_description(void) {
  write_file("portable.yaml", file_text(source_path("tests/programs/portable.yaml")));
  Array steps = array_create(test_arena(), TYPE_F32, 1, (int64_t[]){4});
  memcpy(steps.data, (float[]){1, 2, 3, 4}, array_bytes(&steps));
  Text file = {.arena = test_arena()};
  npy_write(&steps, &file);
  write_bytes("steps.npy", file.data, file.length);
}

static bool has_programs(const char *first, const char *second) {
  if (!has_program(first) || !has_program(second))
    skip_test(FORMAT("%s or %s is not installed", first, second));
  return has_program(first) && has_program(second);
}

static Outcome link_and_run(const Machine *machine, const char *program, const char *rest) {
  REQUIRE_SUCCESS(
      SHELL("%s '%s' %s" MACHINE_LINKING, machine_compiler(test_arena(), machine), program, rest));
  return SHELL("%s " MACHINE_PROGRAM, machine->runner);
}

static void expect_portable(const Machine *machine, Outcome outcome) {
  EXPECT_SUCCESS(outcome);
  EXPECT_STRING(outcome.out, FORMAT("%d", machine->level ? machine->level : host_target().level));
}

static void one_library_runs_on_each_cpu(void) {
  write_description();
  for (int i = 0; machine_at(i); i++) {
    const Machine *machine = machine_at(i);
    if (!can_use_machine(machine))
      continue;
    REQUIRE_SUCCESS(BUILD(machine->triple, "--emit=static"));
    EXPECT_CONTAINS(file_text("portable.manifest.json"), machine->triple);
    expect_portable(machine, link_and_run(machine, PROGRAM, "libportable.a"));
  }
}

static void the_examples_agree_with_plain_c(void) {
  for (int i = 0; machine_at(i); i++) {
    const Machine *machine = machine_at(i);
    if (!can_use_machine(machine))
      continue;
    const char *target =
        machine->level ? target_of_level(ARCH_AARCH64, machine->level).name : "native";
    REQUIRE_SUCCESS(KILN("build", source_path("examples/transformer.yaml"),
                         source_path("examples/quantized.yaml"),
                         source_path("tests/programs/caches.yaml"), "-o.", "--name=all", "--triple",
                         machine->triple, "--target", target));
    EXPECT_SUCCESS(link_and_run(machine, source_path("tests/programs/examples.c"), "liball.a"));
  }
}

static void check_every_kind(const Machine *machine, const char *shared, const char *weights) {
  REQUIRE_SUCCESS(BUILD(machine->triple, "--emit=shared,obj,asm", "-g", "--weights", weights));
  EXPECT_SUCCESS(link_and_run(machine, PROGRAM, FORMAT("-DSHARED %s", shared)));
  expect_portable(machine, link_and_run(machine, PROGRAM, "portable.o kiln_runtime.o"));
  const char *loader = file_exists("portable.weights.o") ? "portable.weights.o" : "";
  expect_portable(machine,
                  link_and_run(machine, PROGRAM, FORMAT("portable.s kiln_runtime.o %s", loader)));
}

static void every_kind_runs(void) {
  write_description();
  const char *const names[] = {"max", "wine"}, *const shared[] = {"libportable.so",
                                                                  "portable.dll.a"};
  for (int i = 0; i < COUNT_OF(names); i++)
    if (can_use_machine(machine_named(names[i]))) {
      check_every_kind(machine_named(names[i]), shared[i], "embedded");
      check_every_kind(machine_named(names[i]), shared[i], "file");
    }
}

static void gpu_functions_look_for_a_driver(void) {
  write_file("k.yaml", "ops: {f: {inputs: {x: 'f32[N]'}, outputs: [y], body: y = x + 1}}");
  write_file(
      "main.c",
      "#include \"k.h\"\n"
      "int main(void) { float x = 0, y; return k_f_cuda(0, &x, &y, 1) != KILN_NO_DRIVER; }\n");
  const char *const names[] = {"max", "wine"};
  for (int i = 0; i < COUNT_OF(names); i++) {
    const Machine *machine = machine_named(names[i]);
    if (!can_use_machine(machine))
      continue;
    REQUIRE_SUCCESS(KILN("build", "k.yaml", "-o.", "--triple", machine->triple, "--target=sm_87"));
    EXPECT_SUCCESS(link_and_run(machine, "main.c", "libk.a"));
  }
}

// MinGW's import libraries stand in for those of Microsoft's SDK.
#define MSVC_CC                                                                                    \
  "clang-19 --target=x86_64-pc-windows-msvc -fuse-ld=lld-link-19 -nostdlib start.obj "             \
  "-Wl,/libpath:/usr/x86_64-w64-mingw32/lib,libkernel32.a,libucrtbase.a,stack.lib,math.lib"

static void msvc_libraries_link_and_run(void) {
  const Machine *wine = machine_named("wine");
  if (!can_use_machine(wine) || !has_programs("clang-19", "lld-link-19"))
    return;
  write_description();
  write_file("start.c", "int _fltused;\nint _DllMainCRTStartup(void) { return 1; }\n");
  write_file("main.cpp", "#define near\n#define small char\n#include \"portable.h\"\n"
                         "static float x[1 << 18], y[1 << 18];\n"
                         "extern \"C\" void exit(int);\n"
                         "extern \"C\" void mainCRTStartup() {\n"
                         "  exit(portable_shift(0, x, y, 1 << 16) || y[(1 << 18) - 1] != 4);\n}\n");
  write_file("stack.def", "LIBRARY ntdll.dll\nEXPORTS __chkstk\n");
  write_file("math.def", "LIBRARY ucrtbase.dll\nEXPORTS fmodf\n");
  REQUIRE_SUCCESS(
      SHELL("for x in stack math; do lld-link-19 /def:$x.def /out:$x.lib /machine:x64; done"));
  REQUIRE_SUCCESS(SHELL("clang-19 --target=x86_64-pc-windows-msvc -c start.c -o start.obj"));
  REQUIRE_SUCCESS(RUN("env", FORMAT("CC=%s", MSVC_CC), kiln_program(), "build", "portable.yaml",
                      "-o.", "--triple=x86_64-windows-msvc", "--emit=static,shared",
                      "--weights=file"));
  REQUIRE_SUCCESS(
      SHELL("clang-19 --driver-mode=cl /c /W4 /WX /Zl /GS- /clang:-ffreestanding main.cpp"));
  const char *const libraries[] = {"portable.lib", "portable.dll.lib"};
  for (int i = 0; i < COUNT_OF(libraries); i++) {
    REQUIRE_SUCCESS(SHELL(
        MSVC_CC ",/subsystem:console,/entry:mainCRTStartup main.obj -Wl,%s -o " MACHINE_PROGRAM,
        libraries[i]));
    EXPECT_SUCCESS(SHELL("%s " MACHINE_PROGRAM, wine->runner));
  }
}

// These are all in Android's libc from API level 24 on, and in macOS 11's libSystem.
#define POSIX_SYMBOLS                                                                              \
  "close dladdr fmodf free getenv lseek memcmp memcpy memset mmap munmap open posix_memalign "     \
  "pthread_atfork pthread_create pthread_join pthread_sigmask realpath sched_yield strcmp "        \
  "strrchr "
#define ANDROID_SYMBOLS                                                                            \
  POSIX_SYMBOLS "access calloc closedir get_nprocs getauxval getpid madvise malloc opendir prctl " \
                "read readdir realloc sched_getaffinity sched_getcpu sched_setaffinity strchr "    \
                "strlen strsep strstr syscall "
#define MACOS_SYMBOLS                                                                              \
  POSIX_SYMBOLS "__bzero __cxa_atexit bzero pthread_cond_broadcast pthread_cond_init "             \
                "pthread_cond_wait pthread_mutex_init pthread_mutex_lock pthread_mutex_unlock "    \
                "pthread_setname_np sysconf sysctlbyname "

static const char *each_word(const char *words, const char *format) {
  Text text = {.arena = test_arena()};
  for (size_t length = 0; *words; words += length + 1) {
    length = strcspn(words, " ");
    text_format(&text, format, arena_string(test_arena(), words, length));
  }
  return text_string(&text);
}

static void android_libraries_link(void) {
  if (!has_programs("clang-19", "ld.lld-19"))
    return;
  write_description();
  write_file("bionic.c", each_word(ANDROID_SYMBOLS, "void %s(void) {}\n"));
  const char *const triples[] = {"aarch64-linux-android", "x86_64-linux-android"};
  for (int i = 0; i < COUNT_OF(triples); i++) {
    const char *compiler =
        FORMAT("clang-19 --target=%s24 -fuse-ld=lld-19 -nostdlib -L.", triples[i]);
    REQUIRE_SUCCESS(
        SHELL("%s -w -fno-builtin -shared bionic.c -o libm.so && cp libm.so libdl.so", compiler));
    EXPECT_SUCCESS(RUN("env", FORMAT("CC=%s", compiler), kiln_program(), "build", "portable.yaml",
                       "-o.", "--triple", triples[i], "--emit=shared", "--weights=file"));
  }
}

static void macos_libraries_link(void) {
  if (!has_programs("clang-19", "ld64.lld-19"))
    return;
  write_description();
  write_file("libSystem.tbd", FORMAT("--- !tapi-tbd\ntbd-version: 4\ntargets: [x86_64-macos, "
                                     "arm64-macos]\ninstall-name: /usr/lib/libSystem.B.dylib\n"
                                     "exports:\n  - targets: [x86_64-macos, arm64-macos]\n    "
                                     "symbols: [%s dyld_stub_binder]\n...\n",
                                     each_word(MACOS_SYMBOLS, "_%s, ")));
  write_file("main.c",
             "#include \"portable.h\"\nint main(void) { return portable_shift(0, 0, 0, 0); }\n");
  const char *const triples[] = {"arm64-apple-macos", "x86_64-apple-macos"};
  const char *const places[] = {"--weights=embedded", "--weights=file"};
  for (int i = 0; i < 4; i++) {
    const char *compiler =
        FORMAT("clang-19 --target=%s11 -fuse-ld=lld -L. -Wl,-fatal_warnings", triples[i / 2]);
    REQUIRE_SUCCESS(RUN("env", FORMAT("CC=%s", compiler), kiln_program(), "build", "portable.yaml",
                        "-o.", "--triple", triples[i / 2], "--emit=static,shared,obj,asm,ll,bc",
                        places[i % 2]));
    EXPECT_SUCCESS(SHELL("for code in libportable.a libportable.dylib 'portable.s kiln_runtime.o'; "
                         "do %s -ffreestanding main.c $code || exit; done",
                         compiler));
  }
}

static void a_build_replaces_that_for_another_triple(void) {
  write_description();
  for (int i = 0; triple_at(i); i++) {
    for (int again = 0; again < 2; again++)
      EXPECT_SUCCESS(BUILD(triple_at(i)->name, "--emit=static,obj,asm,ll,bc", "--target",
                           target_of_level(triple_at(i)->architecture, 1).name));
    EXPECT_INT(file_exists("portable.lib") + file_exists("libportable.a"), 1);
  }
}

static void llvm_knows_every_cpu(void) {
  write_file("k.yaml", "ops: {f: {inputs: {x: 'f32[]'}, outputs: [y], body: y = -x}}\n");
  const CpuFamily *const families[] = {&x86_family, &aarch64_family};
  for (int i = 0; i < COUNT_OF(families); i++)
    for (const Processor *cpu = families[i]->processors; cpu->name; cpu++) {
      Outcome outcome = KILN("build", "k.yaml", "-o", cpu->name, "--target", cpu->name);
      EXPECT_SUCCESS(outcome);
      EXPECT_STRING(outcome.err, "");
    }
}

static void mismatches_are_refused(void) {
  write_description();
  EXPECT_CONTAINS(BUILD("riscv64-linux-gnu", "-g").err,
                  "unknown triple 'riscv64-linux-gnu'; expected x86_64-linux-gnu");
  EXPECT_CONTAINS(BUILD("aarch64-linux-gnu", "--target=znver3").err,
                  "'znver3' is no CPU of aarch64-linux-gnu");
  EXPECT_CONTAINS(BUILD("arm64-apple-macos", "--target=sm_80").err, "has no CUDA driver");
  EXPECT_CONTAINS(KILN("build", "portable.yaml", "-o.", "--target=x86-64-v3,aarch64").err,
                  "different architectures");
  const char *foreign =
      target_of_level(host_triple()->architecture == ARCH_X86_64 ? ARCH_AARCH64 : ARCH_X86_64, 1)
          .name;
  EXPECT_CONTAINS(
      KILN("run", "portable.yaml", "--op=rest", "x=steps.npy", "-oresults", "--target", foreign)
          .err,
      "cannot run code for");
  EXPECT_CONTAINS(KILN("bench", "portable.yaml", "--op=rest", "N=4", "--target", foreign).err,
                  "cannot run code for");
}

static void arm_code_uses_its_own_instructions(void) {
  static const struct {
    const char *target, *inputs, *body, *instruction;
  } cases[] = {
      {"aarch64", "a: 'f32[64, 64]', b: 'f32[64, 64]'", "a @ b", "fmla.*s\\[0]"},
      {"aarch64", "a: 'i8[64, 64]', b: 'i8[64, 64]'", "i32(a) @ i32(b)", "smull"},
      {"aarch64-dotprod", "a: 'u8[64, 64]', b: 'i8[64, 64]'", "i32(a) @ i32(b)", "sdot.*4b\\[0]"},
      {"aarch64-i8mm", "a: 'u8[64, 64]', b: 'i8[64, 64]'", "i32(a) @ i32(b)", "sudot.*4b\\[0]"},
      {"aarch64-bf16", "a: 'bf16[64, 64]', b: 'bf16[64, 64]'", "a @ b", "bfdot"},
      {"aarch64-bf16", "a: 'f32[N]'", "bf16(a)", "bfcvtn"},
      {"aarch64", "a: 'f16[N]'", "f32(a)", "fcvtl"},
      {"aarch64", "a: 'u8[N, 3]'", "f32(a).T", "ld3"},
      {"aarch64", "a: 'f32[3, N]'", "a.T", "st3"}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    write_file("k.yaml", FORMAT("ops: {f: {inputs: {%s}, outputs: [y], body: 'y = %s'}}",
                                cases[i].inputs, cases[i].body));
    REQUIRE_SUCCESS(KILN("build", "k.yaml", "-o.", "--emit=asm", "--target", cases[i].target));
    EXPECT_SUCCESS(RUN("grep", "-q", cases[i].instruction, "k.s"));
  }
}

static void cmake_follows_its_toolchain(void) {
  write_description();
  write_file(
      "CMakeLists.txt",
      FORMAT(
          "cmake_minimum_required(VERSION 3.20)\nproject(app C)\nadd_executable(kiln::kiln "
          "IMPORTED)\n"
          "set_target_properties(kiln::kiln PROPERTIES IMPORTED_LOCATION \"%s\")\ninclude(\"%s\")\n"
          "kiln_add_library(portable ${TYPE} SOURCES portable.yaml)\nadd_executable(app \"%s\")\n"
          "target_include_directories(app PRIVATE \"%s\" \"%s\")\ntarget_compile_definitions(app "
          "PRIVATE ${TYPE})\n"
          "set_target_properties(app PROPERTIES OUTPUT_NAME main SUFFIX "
          ".exe)\ntarget_link_libraries(app portable)\n",
          kiln_program(), source_path("cmake/AddLibrary.cmake"), PROGRAM, source_path("."),
          source_path("include")));
  for (int i = 0; i < 4; i++) {
    const Machine *machine = machine_named(i / 2 ? "wine" : "max");
    if (!can_use_machine(machine))
      continue;
    REQUIRE_SUCCESS(SHELL("cmake -GNinja -Bout%d -DCMAKE_SYSTEM_NAME=%s -DCMAKE_C_COMPILER=%s "
                          "-DTYPE=%s && cmake --build out%d",
                          i, i / 2 ? "Windows" : "Linux", triple_named(machine->triple)->compiler,
                          i % 2 ? "SHARED" : "", i));
    EXPECT_SUCCESS(SHELL("cd out%d/portable.kiln && %s ../main.exe", i, machine->runner));
  }
}

TEST_MAIN(TEST(one_library_runs_on_each_cpu), TEST(the_examples_agree_with_plain_c),
          TEST(every_kind_runs), TEST(gpu_functions_look_for_a_driver),
          TEST(msvc_libraries_link_and_run), TEST(android_libraries_link),
          TEST(macos_libraries_link), TEST(a_build_replaces_that_for_another_triple),
          TEST(llvm_knows_every_cpu), TEST(mismatches_are_refused),
          TEST(arm_code_uses_its_own_instructions), TEST(cmake_follows_its_toolchain))
