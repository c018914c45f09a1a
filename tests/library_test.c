// Tests of generated libraries, by C and C++ programs that link them as a user's would.
#include <string.h>

#include "tests/support/process.h"

#define CODE(...) #__VA_ARGS__

static const char description[] = "ops:\n"
                                  "  add:\n"
                                  "    inputs:\n"
                                  "      a: f32[M, N]\n"
                                  "      b: f32[N]\n"
                                  "    outputs:\n"
                                  "      y: f32[M, N]\n"
                                  "    require: [N != 13]\n"
                                  "    body: y = a + b\n"
                                  "  pick:\n"
                                  "    inputs:\n"
                                  "      table: f32[V]\n"
                                  "      ids: i64[N]\n"
                                  "    outputs:\n"
                                  "      y: f32[N]\n"
                                  "    body: y[i] = table[ids[i]]\n"
                                  "  center:\n"
                                  "    inputs:\n"
                                  "      x: f32[M, N]\n"
                                  "    outputs:\n"
                                  "      y: f32[M, N]\n"
                                  "      total: f32[]\n"
                                  "    body: |\n"
                                  "      y = x - mean(x, axis=0) - mean(x, axis=1, keepdims=True)\n"
                                  "      total = sum(y * y)\n"
                                  "  running:\n"
                                  "    inputs:\n"
                                  "      x: f32[M, N]\n"
                                  "    outputs: [y, width]\n"
                                  "    body: y = cumsum(x, axis=1); width = f32(N)\n";

static const char prelude[] =
    "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include \"k.h\"\n"
    "#define CHECK(c) ((c) ? (void)0 : (fprintf(stderr, \"failed: %s\\n\", #c), exit(1)))\n";

static void write_program(const char *code) {
  write_file("main.c", arena_format(test_arena(), "%s%s\n", prelude, code));
}

#define BUILD(...)                                                                                 \
  (write_file("k.yaml", description),                                                              \
   REQUIRE_SUCCESS(KILN("build", "k.yaml", "-o", "out", __VA_ARGS__)))

static void link_program(const char *code) {
  write_program(code);
  REQUIRE_SUCCESS(COMPILE_C("-Iout", "main.c", "out/libk.a", "-o", "main"));
}

// Prints the status of a sum that fills whole vectors and a tail, once it has checked the result.
static const char adding_program[] = CODE(int main(void) {
  static float a[3 * 37], b[37], y[3 * 37];
  for (int i = 0; i < 3 * 37; i++)
    a[i] = b[i % 37] = (float)i;
  int32_t status = k_add(NULL, a, b, y, 3, 37);
  for (int i = 0; i < 3 * 37; i++)
    CHECK(y[i] == (status == KILN_OK ? a[i] + b[i % 37] : 0));
  puts(kiln_status_message(status));
  return 0;
});

static void expect_it_adds(Outcome linking) {
  if (EXPECT_SUCCESS(linking))
    EXPECT_STRING(RUN("env", "LD_LIBRARY_PATH=out", "./main").out, "success\n");
}

static void machine_code_of_every_kind_links_and_runs(void) {
  BUILD("--target=x86-64-v3,x86-64", "--emit=static,shared", "--emit=obj,asm");
  EXPECT_STRING(list_folder("out"), "k.h k.manifest.json k.o k.s kiln_runtime.o libk.a libk.so ");
  write_program(adding_program);
  REQUIRE_SUCCESS(COMPILE_C("-Iout", "-c", "main.c"));
  expect_it_adds(COMPILE_C("main.o", "out/libk.a", "-o", "main"));
  expect_it_adds(COMPILE_C("main.o", "out/libk.so", "-o", "main"));
  expect_it_adds(COMPILE_C("main.o", "out/k.o", "out/kiln_runtime.o", "-o", "main"));
  expect_it_adds(COMPILE_C("main.o", "out/k.s", "out/kiln_runtime.o", "-o", "main"));
}

static void llvm_ir_links_and_runs(void) {
  const char *version = strstr(KILN("--version").out, "LLVM ");
  REQUIRE(version);
  const char *llc = arena_format(test_arena(), "llc-%.2s", version + strlen("LLVM "));
  if (!has_program(llc)) {
    skip_test("the llc of kiln's LLVM is not installed");
    return;
  }
  BUILD("--target=x86-64-v3,x86-64", "--emit=ll,bc");
  write_program(adding_program);
  static const char *const modules[] = {"out/k.ll", "out/k.bc"};
  for (int i = 0; i < COUNT_OF(modules); i++) {
    REQUIRE_SUCCESS(RUN(llc, "-filetype=obj", "-relocation-model=pic", modules[i], "-o", "k.o"));
    expect_it_adds(COMPILE_C("-Iout", "main.c", "k.o", "out/kiln_runtime.o", "-o", "main"));
  }
}

// Links main.c with the two archives as C, and as C++ if there is a compiler for that.
static void expect_both_languages_run(const char *archive, const char *other_archive) {
  REQUIRE_SUCCESS(COMPILE_C("-Iout", "main.c", archive, other_archive, "-o", "main"));
  EXPECT_SUCCESS(RUN("./main"));
  if (!has_program("c++")) {
    skip_test("there is no C++ compiler");
    return;
  }
  if (skip_if_sanitizing_threads("the C++ compiler does not link the sanitizer"))
    return;
  REQUIRE_SUCCESS(RUN("c++", "-std=c++20", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-Iout",
                      "-xc++", "main.c", "-xnone", archive, other_archive, "-lpthread", "-o",
                      "cxx"));
  EXPECT_SUCCESS(RUN("./cxx"));
}

static void two_libraries_link_into_one_program(void) {
  BUILD("--target=x86-64");
  BUILD("--target=native", "--name=K");
  write_program("#include \"K.h\"\n#include \"k.h\"\n" CODE(int main(void) {
    float a[] = {1, 2}, b[] = {10, 20}, y[2], z[2];
    CHECK(k_add(NULL, a, b, y, 1, 2) == KILN_OK);
    CHECK(K_add(NULL, y, b, z, 1, 2) == KILN_OK);
    CHECK(z[0] == 21 && z[1] == 42);
    return 0;
  }));
  expect_both_languages_run("out/libk.a", "out/libK.a");
}

static void hostile_names_and_text_are_inert(void) {
  write_file("odd.yaml",
             "ops:\n"
             "  f:\n"
             "    doc: \"*/ #error a\\n/* b *\\\\\\n/ #error c ?\?/\\n*?\?/\\r/ \\u202e d \\\\\"\n"
             "    inputs:\n"
             "      float: f32[I]\n"
             "      float_: f32[I]\n"
             "      ctx: f32[EOF]\n"
             "      int64_t: f32[new]\n"
             "      kiln_context: f32[__LINE__]\n"
             "    attrs:\n"
             "      errno: f32 = 1\n"
             "      KILN_OK: bool = True\n"
             "    outputs:\n"
             "      template: f32[I]\n"
             "    body: template = (float - float_) * errno\n");
  REQUIRE_SUCCESS(KILN("build", "odd.yaml", "-o", "out", "--target=x86-64"));
  BUILD("--target=x86-64");
  write_program(
      "#include <complex.h>\n#include <errno.h>\n#include \"odd.h\"\n" CODE(int main(void) {
        float a = 5, b = 3, y = 0;
        CHECK(odd_f(NULL, &a, &b, NULL, NULL, NULL, &y, 1, 0, 0, 0, 4, true) == KILN_OK);
        CHECK(y == 8);
        return 0;
      }));
  Text header = read_file("out/odd.h");
  EXPECT_CONTAINS(text_string(&header), "const float *float_2, const float *float_,");
  expect_both_languages_run("out/libodd.a", "out/libk.a");
}

static void a_shared_library_stands_alone(void) {
  if (skip_if_sanitizing_threads("it needs the sanitizer"))
    return;
  BUILD("--emit=shared");
  EXPECT_STRING(RUN("env", "LC_ALL=C", "nm", "-Dj", "--defined-only", "out/libk.so").out,
                "k_add\nk_add_dlpack\nk_add_workspace\nk_center\nk_center_dlpack\n"
                "k_center_workspace\nk_manifest\nk_pick\nk_pick_dlpack\nk_pick_workspace\n"
                "k_running\nk_running_dlpack\nk_running_workspace\n");
  const char *imports = RUN("nm", "-D", "--undefined-only", "out/libk.so").out;
  EXPECT_CONTAINS(imports, " U pthread_create@GLIBC_");
  for (const char *at = imports; (at = strstr(at, " U ")); at++)
    EXPECT_CONTAINS(arena_string(test_arena(), at, strcspn(at, "\n")), "@GLIBC_");
  const char *dynamic = RUN("readelf", "-d", "out/libk.so").out;
  EXPECT_CONTAINS(dynamic, "[libk.so]");
  for (const char *at = dynamic; (at = strstr(at, "(NEEDED)")); at++) {
    const char *name = strchr(at, '[');
    EXPECT_CONTAINS("[libc [libm [libpthread [ld-linux-x86-64",
                    arena_string(test_arena(), name, strcspn(name, ".")));
  }
}

static void bad_calls_return_a_status_and_write_nothing(void) {
  BUILD("--target=native");
  link_program(CODE(int main(void) {
    float a[13] = {1, 2, 3}, y[13], before[13];
    memset(y, 0x5a, sizeof y);
    memcpy(before, y, sizeof y);
    int64_t huge = INT64_C(1) << 40;
    CHECK(k_add(NULL, a, a, y, -1, 2) == KILN_BAD_SIZE);
    CHECK(k_add(NULL, a, a, y, 0, -2) == KILN_BAD_SIZE);
    CHECK(k_add(NULL, a, a, y, -1, -2) == KILN_BAD_SIZE);
    CHECK(k_add(NULL, a, a, y, huge, huge) == KILN_BAD_SIZE);
    CHECK(k_add(NULL, a, a, y, huge, 1 << 22) == KILN_BAD_SIZE);
    CHECK(k_add(NULL, a, a, y, 1, INT64_MAX) == KILN_BAD_SIZE);
    CHECK(k_add(NULL, a, a, y, 1, 13) == KILN_FAILED_CHECK);
    CHECK(k_add(NULL, NULL, a, y, 1, 2) == KILN_NULL_TENSOR);
    CHECK(k_add(NULL, a, NULL, y, 1, 2) == KILN_NULL_TENSOR);
    CHECK(k_add(NULL, a, a, NULL, 1, 2) == KILN_NULL_TENSOR);
    CHECK(k_add(NULL, NULL, NULL, NULL, 0, 2) == KILN_NULL_TENSOR);
    CHECK(k_center(NULL, a, y, NULL, 2, 2) == KILN_NULL_TENSOR);
    CHECK(k_add(NULL, NULL, a, NULL, 0, 2) == KILN_OK);
    CHECK(k_add(NULL, NULL, NULL, NULL, huge, 0) == KILN_OK);
    CHECK(memcmp(y, before, sizeof y) == 0);
    CHECK(k_running(NULL, NULL, NULL, y, huge << 8, 0) == KILN_OK && y[0] == 0);
    CHECK(k_add_workspace(NULL, -1, 2) == -KILN_BAD_SIZE);
    CHECK(k_add_workspace(NULL, 1, 2) >= 0);

    int64_t ids[] = {2, -3, 3, -4, INT64_MIN, INT64_MAX};
    CHECK(k_pick(NULL, a, ids, y, 3, 2) == KILN_OK && y[0] == 3 && y[1] == 1);
    for (int i = 2; i < 6; i++)
      CHECK(k_pick(NULL, a, ids + i, y, 3, 1) == KILN_BAD_INDEX);
    CHECK(k_pick(NULL, NULL, ids, y, 0, 1) == KILN_BAD_INDEX);
    return 0;
  }));
  EXPECT_SUCCESS(RUN("./main"));
}

// `center` is large enough to share among threads, and needs scratch memory.
static const char centering[] = CODE(
    enum {M = 701, N = 1003}; static float x[M * N], y[M * N + 1];

    static int32_t center(const kiln_context *context) {
      for (uint32_t i = 0, seed = 1; i < M * N; i++, seed = seed * 1664525 + 1013904223)
        x[i] = (float)(seed >> 8) / 1000;
      memset(y, 0, sizeof y);
      return k_center(context, x, y, &y[M * N], M, N);
    }

    static unsigned long long digest(void) {
      unsigned long long hash = 0;
      for (size_t i = 0; i < sizeof y; i++)
        hash = hash * 31 + ((const unsigned char *)y)[i];
      return hash;
    });

static void link_centering_program(const char *code) {
  BUILD("--target=native");
  link_program(arena_format(test_arena(), "%s %s", centering, code));
}

static void callers_can_supply_the_workspace(void) {
  link_centering_program(CODE(int main(void) {
    CHECK(center(NULL) == KILN_OK);
    unsigned long long expected = digest();
    kiln_context context = {.size = sizeof context, .threads = 3};
    int64_t size = k_center_workspace(&context, M, N);
    CHECK(size > 0);
    char *memory = malloc((size_t)size + 128);
    for (int offset = 1; offset < 64; offset += 31) {
      memset(memory, -1, (size_t)size + 128);
      context.workspace = memory + offset;
      context.workspace_size = (size_t)size;
      CHECK(center(&context) == KILN_OK && digest() == expected);
      int64_t used = 0;
      for (int64_t i = 0; i < size + 128; i++) {
        CHECK(memory[i] == -1 || (i >= offset && i < offset + size));
        used += memory[i] != -1;
      }
      CHECK(used > 0);
    }
    context.workspace_size = (size_t)size - 1;
    CHECK(center(&context) == KILN_SMALL_WORKSPACE && digest() == 0);
    free(memory);
    return 0;
  }));
  EXPECT_SUCCESS(RUN("./main"));
}

static void callers_can_supply_the_threads(void) {
  link_centering_program(CODE(
      static void backwards(void *calls, int32_t count, void (*task)(void *, int32_t),
                            void *argument) {
        CHECK(count >= 1 && count <= 5);
        ++*(int *)calls;
        while (count--)
          task(argument, count);
      }

      int main(void) {
        CHECK(center(NULL) == KILN_OK);
        unsigned long long expected = digest();
        int calls = 0;
        kiln_context context = {
            .size = sizeof context, .threads = 5, .parallel_for = backwards, .user = &calls};
        CHECK(center(&context) == KILN_OK && digest() == expected);
        CHECK(calls > 0);
        return 0;
      }));
  EXPECT_SUCCESS(RUN("./main"));
}

static void results_do_not_depend_on_the_thread_count(void) {
  link_centering_program(CODE(int main(void) {
    CHECK(center(NULL) == KILN_OK && y[M * N] > 0);
    printf("%llx\n", digest());
    return 0;
  }));
  Outcome alone = RUN("env", "KILN_NUM_THREADS=1", "./main");
  EXPECT_SUCCESS(alone);
  static const char *const settings[] = {"KILN_NUM_THREADS=2", "KILN_NUM_THREADS=3",
                                         "KILN_NUM_THREADS=16"};
  for (int i = 0; i < COUNT_OF(settings); i++)
    EXPECT_STRING(RUN("env", settings[i], "./main").out, alone.out);
}

static const char *output_on(const char *cpu) {
  Outcome outcome =
      RUN("qemu-x86_64", "-cpu", arena_format(test_arena(), "%s,check=off", cpu), "./main");
  EXPECT_SUCCESS(outcome);
  return outcome.out;
}

static void a_library_runs_only_code_that_the_cpu_has(void) {
  if (!can_emulate_cpus())
    return;
  BUILD("--emit=static");
  link_program(adding_program);
  EXPECT_STRING(output_on("qemu64"), "success\n");
  EXPECT_STRING(output_on("Nehalem"), "success\n");
  EXPECT_STRING(output_on("Haswell"), "success\n");
  BUILD("--target=x86-64-v3");
  link_program(adding_program);
  EXPECT_STRING(output_on("Nehalem"), "the library has no code for this CPU\n");
  EXPECT_STRING(output_on("Haswell"), "success\n");
}

static void the_examples_build_and_the_demo_agrees(void) {
  EXPECT_SUCCESS(KILN("build", source_path("examples/image.yaml"), "-oout", "--target=native"));
  REQUIRE_SUCCESS(KILN("build", source_path("examples/nn.yaml"), "-oout", "--target=native"));
  REQUIRE_SUCCESS(COMPILE_C("-Iout", source_path("examples/demo.c"), "out/libnn.a", "-o", "demo"));
  EXPECT_SUCCESS(RUN("./demo"));
}

TEST_MAIN(TEST(machine_code_of_every_kind_links_and_runs), TEST(llvm_ir_links_and_runs),
          TEST(two_libraries_link_into_one_program), TEST(hostile_names_and_text_are_inert),
          TEST(a_shared_library_stands_alone), TEST(bad_calls_return_a_status_and_write_nothing),
          TEST(callers_can_supply_the_workspace), TEST(callers_can_supply_the_threads),
          TEST(results_do_not_depend_on_the_thread_count),
          TEST(a_library_runs_only_code_that_the_cpu_has),
          TEST(the_examples_build_and_the_demo_agrees))
