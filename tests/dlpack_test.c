// The DLPack entries and the query for the manifest, from programs that link a generated library.
#include <string.h>

#include "ir/npy.h"
#include "tests/support/process.h"

#define CODE(...) #__VA_ARGS__
#define BUILD(...) REQUIRE_SUCCESS(KILN("build", "k.yaml", "-o", "out", __VA_ARGS__))

static const char stand_in[] = STAND_IN_FOLDER "/libcuda.so.1";
static const char stand_in_path[] = "LD_LIBRARY_PATH=" STAND_IN_FOLDER ":out";

static void write_description(void) {
  Text ops = read_file(source_path("tests/programs/bindings.yaml"));
  write_file("k.yaml", text_string(&ops));
  Text file = {.arena = test_arena()};
  npy_write(&(Array){TYPE_F32, 1, {4}, .data = (float[]){0, 1, 2, 3}}, &file);
  write_bytes("table.npy", file.data, file.length);
}

static void expect_calls_work(const char *devices, const char *code, const char *runtime) {
  REQUIRE_SUCCESS(COMPILE_C("-I", source_path("."), "-I", source_path("include"),
                            source_path("tests/programs/dlpack.c"), code, runtime, stand_in, "-ldl",
                            "-o", "main"));
  EXPECT_SUCCESS(RUN("env", stand_in_path, "KILN_STAND_IN_LEVELS=80,80", "./main", devices));
}

static void entries_check_and_call(void) {
  write_description();
  BUILD("--target=x86-64,sm_80", "--emit=static,shared");
  expect_calls_work("gpu", "out/libk.a", "-lm");
  expect_calls_work("gpu", "out/libk.so", "-lm");
  BUILD("--target=x86-64", "--emit=obj");
  expect_calls_work("cpu", "out/k.o", "out/kiln_runtime.o");
}

static const char small_op[] = "ops: {f: {inputs: {x: 'f32[N]'}, outputs: [y], body: y = -x},\n"
                               "      g: {inputs: {x: 'i32[N]'}, outputs: [y], body: y = -x}}\n";

static void the_header_works_beside_dlpack_h(void) {
  write_file("k.yaml", small_op);
  BUILD("--target=x86-64");
  static const char *const orders[] = {"#include <dlpack/dlpack.h>\n#include \"k.h\"\n",
                                       "#include \"k.h\"\n#include <dlpack/dlpack.h>\n"};
  static const char code[] = CODE(int main(void) {
    float x = 1, y = 0;
    int64_t size = 1;
    DLTensor in = {&x, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &size, NULL, 0}, out = in;
    out.data = &y;
    const DLTensor *tensors[] = {&in, &out};
    return k_f_dlpack(NULL, tensors, 2, NULL, 0) != KILN_OK || y != -1;
  });
  for (int i = 0; i < COUNT_OF(orders); i++) {
    write_file("main.c", arena_format(test_arena(), "%s%s\n", orders[i], code));
    REQUIRE_SUCCESS(COMPILE_C("-Iout", "main.c", "out/libk.a", "-o", "main"));
    EXPECT_SUCCESS(RUN("./main"));
    if (has_program("c++"))
      EXPECT_SUCCESS(RUN("c++", "-Wall", "-Werror", "-Iout", "-fsyntax-only", "-xc++", "main.c"));
  }
  const char *symbols = RUN("nm", "main").out;
  EXPECT_CONTAINS(symbols, "k_f_dlpack");
  EXPECT_LACKS(symbols, "k_g");
  EXPECT_LACKS(symbols, "k_manifest");
}

static void a_library_of_any_kind_gives_its_manifest(void) {
  write_file("k.yaml", small_op);
  BUILD("--target=x86-64", "--emit=static,shared,asm");
  write_file("main.c", "#include <stdio.h>\n#include \"k.h\"\n" CODE(
                           int main(void) { return fputs(k_manifest(), stdout) < 0; }));
  Text manifest = read_file("out/k.manifest.json");
  static const char *const ways[][2] = {
      {"out/libk.a", "-lm"}, {"out/libk.so", "-lm"}, {"out/k.s", "out/kiln_runtime.o"}};
  for (int i = 0; i < COUNT_OF(ways); i++) {
    REQUIRE_SUCCESS(COMPILE_C("-Iout", "main.c", ways[i][0], ways[i][1], "-o", "main"));
    EXPECT_STRING(RUN("env", "LD_LIBRARY_PATH=out", "./main").out, text_string(&manifest));
  }
}

static const char *refusal_of(const char *text) {
  write_file("k.yaml", text);
  Outcome outcome = KILN("build", "k.yaml", "-o", "out", "--name=k", "--target=x86-64");
  EXPECT_STATUS(outcome, 1);
  return outcome.err;
}

static void ops_cannot_take_their_symbols(void) {
  EXPECT_CONTAINS(refusal_of("ops: {manifest: {outputs: [y], body: y = zeros(1)}}"),
                  "the library defines 'k_manifest' itself");
  EXPECT_CONTAINS(refusal_of("ops: {f: &f {outputs: [y], body: y = zeros(1)},\n"
                             "      f_dlpack: *f}"),
                  "the symbol 'k_f_dlpack' of op 'f' is already taken");
}

TEST_MAIN(TEST(entries_check_and_call), TEST(the_header_works_beside_dlpack_h),
          TEST(a_library_of_any_kind_gives_its_manifest), TEST(ops_cannot_take_their_symbols))
