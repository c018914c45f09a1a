// Tests of the embedded runtime object, in libraries that programs link and load.
#define _GNU_SOURCE
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/archive.h"
#include "codegen/embedded.h"
#include "codegen/link.h"
#include "runtime/runtime.h"
#include "tests/support/process.h"

#define INCLUDES "-I", source_path(""), "-I", source_path("include")

// Leaves NAME.o, libNAME.a and runtime.o in the test's folder, and returns the two objects.
static const MemoryFile *make_library(const char *name) {
  Arena *arena = test_arena();
  const char *path = arena_format(arena, "%s.o", name);
  REQUIRE_SUCCESS(COMPILE_C(INCLUDES, arena_format(arena, "-DKERNEL=%s", name), "-fPIC", "-c",
                            source_path("tests/programs/kernel.c"), "-o", path));
  Text kernel = read_file(path);
  MemoryFile objects[] = {{path, kernel.data, .size = kernel.length}, *host_triple()->runtime};
  MemoryFile file = archive_of(arena, FORMAT_ELF, "lib.a", objects, COUNT_OF(objects));
  Text archive = memory_file_text(arena, &file);
  write_bytes(arena_format(arena, "lib%s.a", name), archive.data, archive.length);
  write_bytes("runtime.o", host_triple()->runtime->data, host_triple()->runtime->size);
  return arena_copy(arena, objects, sizeof objects);
}

static void make_shared_library(void) {
  MemoryFile library_file =
      link_shared(test_diagnostics(), host_triple(), "kernel", make_library("kernel"), 2).file;
  Text library = memory_file_text(test_arena(), &library_file);
  write_bytes("libkernel.so", library.data, library.length);
}

#define LINK_HOST(...)                                                                             \
  REQUIRE_SUCCESS(COMPILE_C(INCLUDES, source_path("tests/programs/host.c"), __VA_ARGS__, "-ldl",   \
                            "-o", "host"))

static void make_host(void) {
  make_library("first");
  make_library("second");
  LINK_HOST("libfirst.a", "libsecond.a");
}

static const char *output_of(Outcome outcome) {
  EXPECT_SUCCESS(outcome);
  return outcome.out;
}

static void the_header_is_the_public_one(void) {
  EXPECT_STRING(embedded_runtime_header.data,
                read_file(source_path("include/kiln/runtime.h")).data);
  EXPECT_INT(embedded_runtime_header.size, strlen(embedded_runtime_header.data));
}

static void the_object_needs_only_libc_and_shows_nothing(void) {
  if (skip_if_sanitizing_threads("it needs the sanitizer"))
    return;
  make_shared_library();
  EXPECT_SUCCESS(RUN(c_compiler(), "-shared", "-nodefaultlibs", "-Wl,-z,defs,-z,text",
                     "-Wl,--fatal-warnings", "runtime.o", "-lc", "-lpthread", "-o", "runtime.so"));
  EXPECT_LACKS(output_of(RUN("nm", "--dynamic", "libkernel.so")), RUNTIME_PREFIX);
  EXPECT_LACKS(output_of(RUN("nm", "--extern-only", "runtime.o")), " T ");
  EXPECT_LACKS(output_of(RUN("strings", "--all", "runtime.o")), source_path(""));
}

static void libraries_share_one_lazy_pool(void) {
  make_host();
  EXPECT_STRING(output_of(RUN("./host", "share")), "1 3 4\n");
  LINK_HOST("first.o", "runtime.o", "second.o", "runtime.o");
  EXPECT_STRING(output_of(RUN("./host", "share")), "1 3 4\n");
}

static void the_pool_survives_fork_and_exit(void) {
  make_host();
  for (int i = 0; i < 10; i++)
    EXPECT_SUCCESS(RUN("./host", "exit"));
  if (!skip_if_sanitizing_threads("the sanitizer allows no new threads after such a fork"))
    EXPECT_STRING(output_of(RUN("./host", "fork")), "10\n");
}

static void calls_work_when_no_thread_can_start(void) {
  make_host();
  EXPECT_STRING(output_of(RUN("./host", "no-threads")), "1\n");
}

static void dlclose_leaves_nothing(void) {
  make_host();
  make_shared_library();
  EXPECT_STRING(output_of(RUN("./host", "unload")), "0 0 MiB\n");
}

static const char *workers_with(const char *setting, const char *scenario) {
  setting = arena_format(test_arena(), "KILN_NUM_THREADS=%s", setting);
  return output_of(RUN("env", setting, "./host", scenario));
}

static void the_environment_and_the_mask_set_the_workers(void) {
  make_host();
  EXPECT_STRING(workers_with("5", "one-core"), "5\n");
  EXPECT_STRING(workers_with("1", "workers"), "1\n");
  EXPECT_STRING(workers_with("99999999999999999999999", "workers"), "256\n");
  static const char *const ignored[] = {"", "0", "-3", "many", "4x"};
  for (int i = 0; i < COUNT_OF(ignored); i++)
    EXPECT_STRING(workers_with(ignored[i], "one-core"), "1\n");
}

static void pinning_one_thread_keeps_the_cores_and_pinning_all_does_not(void) {
  make_host();
  const char *all = workers_with("", "cores");
  EXPECT_STRING(workers_with("", "pinned"), all);
  const char *core = FORMAT("%d", sched_getcpu());
  EXPECT_STRING(
      output_of(RUN("env", "KILN_NUM_THREADS=", "taskset", "-c", core, "./host", "pinned")),
      "1\n1\n");
  if (COMPILE_C(INCLUDES, source_path("tests/programs/host.c"), "libfirst.a", "libsecond.a", "-ldl",
                "-Wl,--no-as-needed", "-lgomp", "-o", "host")
          .status) {
    skip_test("GCC's OpenMP is not installed");
    return;
  }
  EXPECT_STRING(output_of(RUN("env", "KILN_NUM_THREADS=", "OMP_PROC_BIND=true", "./host", "cores")),
                all);
  EXPECT_STRING(output_of(RUN("env", "KILN_NUM_THREADS=", "OMP_PROC_BIND=true", "taskset", "-c",
                              core, "./host", "cores")),
                "1\n1\n");
}

static void a_call_needs_little_stack(void) {
  enum { DOCUMENTED_BYTES = 16 << 10 };
  if (skip_if_sanitizing_threads("the sanitizer needs more"))
    return;
  write_file(
      "k.yaml",
      "include: [std]\nops:\n"
      "  product: {inputs: {a: 'f32[M, K]', b: 'f32[K, N]'}, outputs: [y], body: y = a @ b}\n"
      "  attend:\n    inputs: {q: 'f32[L, E]', k: 'f32[S, E]'}\n    outputs: [y]\n"
      "    body: y = scaled_dot_product_attention(q, k, k)\n");
  REQUIRE_SUCCESS(KILN("build", "k.yaml", "-o", ".", "--target=native"));
  REQUIRE_SUCCESS(
      COMPILE_C(INCLUDES, source_path("tests/programs/stack.c"), "libk.a", "-o", "stack"));
  long used = strtol(output_of(RUN("./stack")), NULL, 10);
  EXPECT_THAT(used > 0 && used <= DOCUMENTED_BYTES, "a call used %ld bytes", used);
}

static void the_level_agrees_with_the_c_compiler(void) {
  bool has_v2 = __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt");
  bool has_v3 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
  bool has_v4 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  bool has_vnni = has_v4 && __builtin_cpu_supports("avx512vnni");
  bool has_bf16 = has_vnni && __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd");
  EXPECT_INT(RUNTIME_SYMBOL(cpu_level)(), 1 + has_v2 + has_v3 + has_v4 + has_vnni + has_bf16);
}

static void one_missing_feature_lowers_the_level(void) {
  static const struct {
    const char *cpu, *level;
  } cases[] = {{"qemu64", "1\n"},          {"Nehalem", "2\n"},        {"Haswell", "3\n"},
               {"Nehalem,-popcnt", "1\n"}, {"Nehalem,-cx16", "1\n"},  {"Haswell,-lahf-lm", "1\n"},
               {"Haswell,-avx2", "2\n"},   {"Haswell,-fma", "2\n"},   {"Haswell,-f16c", "2\n"},
               {"Haswell,-bmi2", "2\n"},   {"Haswell,-movbe", "2\n"}, {"Haswell,-abm", "2\n"},
               {"Haswell,-xsave", "2\n"}};
  if (!can_emulate_cpus())
    return;
  make_host();
  for (int i = 0; i < COUNT_OF(cases); i++) {
    const char *level = output_of(RUN("qemu-x86_64", "-cpu", cases[i].cpu, "./host", "level"));
    EXPECT_THAT(strcmp(level, cases[i].level) == 0, "%s has level %s", cases[i].cpu, level);
  }
}

TEST_MAIN(TEST(the_header_is_the_public_one), TEST(the_object_needs_only_libc_and_shows_nothing),
          TEST(libraries_share_one_lazy_pool), TEST(the_pool_survives_fork_and_exit),
          TEST(calls_work_when_no_thread_can_start), TEST(dlclose_leaves_nothing),
          TEST(the_environment_and_the_mask_set_the_workers),
          TEST(pinning_one_thread_keeps_the_cores_and_pinning_all_does_not),
          TEST(a_call_needs_little_stack), TEST(the_level_agrees_with_the_c_compiler),
          TEST(one_missing_feature_lowers_the_level))
