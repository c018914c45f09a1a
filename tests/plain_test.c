// `kiln build --plain`: functions without the runtime.
#include <stdlib.h>
#include <string.h>

#include "codegen/host.h"
#include "tests/support/checkpoints.h"
#include "tests/support/process.h"

#define CODE(...) #__VA_ARGS__

// Several kernels with a temporary, a const, a loop and a check.
static const char ops[] =
    "ops:\n  f:\n    inputs: {x: 'f32[M, 3]', ids: 'i64[M]'}\n    consts: {t: t.npy}\n"
    "    outputs: [y]\n    body: |\n      z = x @ x.T @ x\n      for k in range(M):\n"
    "        z = z / 2 + sum(z, axis=0) / 100\n      y = z + t[ids][:, None]\n";

static const char caller[] = "#include <stdio.h>\n#include \"ops.h\"\n" CODE(int main(void) {
  static char room[1 << 20];
  float x[] = {1, 2, 3, 4, 5, 6}, y[6] = {0};
  int64_t ids[] = {2, 0};
  kiln_context context = {.size = sizeof context, .threads = 1, .workspace = room + 1};
  printf("%d ", ops_f(NULL, x, ids, y, 2));
  printf("%a %a %d ", y[0], y[5], ops_f(&context, x, ids, y, 2));
  context.workspace_size = (size_t)ops_f_workspace(&context, 2);
  printf("%d %d ", ops_f(&context, y + 6, ids, y, 0), ops_f(&context, x, ids, y, 2));
  ids[1] = 3;
  printf("%d %d", ops_f(NULL, x, ids, y, 2), ops_f(NULL, x, ids, y, -1));
});

static void write_sources(void) {
  write_file("ops.yaml", ops);
  save_npy("t.npy", noise(TYPE_F32, 3, 0, 1, 1));
}

static const char *output_with(const char *code) {
  REQUIRE_SUCCESS(COMPILE_C("-Iout", "main.c", code, "-o", "main"));
  return RUN("./main").out;
}

static void they_do_what_the_others_do(void) {
  write_sources();
  write_file("main.c", caller);
  REQUIRE_SUCCESS(KILN("build", "ops.yaml", "-oout", "--target=x86-64"));
  const char *wanted = output_with("out/libops.a");
  EXPECT_CONTAINS(wanted, " 5 0 0 4 1");
  for (int again = 0; again < 2; again++)
    REQUIRE_SUCCESS(KILN("build", "ops.yaml", "-oout", "--plain", "--emit=static,obj,ll"));
  EXPECT_STRING(list_folder("out"), "libops.a ops.h ops.ll ops.manifest.json ops.o ");
  EXPECT_STRING(output_with("out/libops.a"), wanted);
  EXPECT_STRING(output_with("out/ops.o"), wanted);
  EXPECT_LACKS(RUN("nm", "--undefined-only", "out/ops.o").out, "kiln");
  EXPECT_LACKS(file_text("out/ops.h"), "ops_f_dlpack");
  EXPECT_LACKS(file_text("out/ops.manifest.json"), "ops_f_dlpack");
}

static void a_small_product_is_inlined_by_clang(void) {
  long major = strtol(host_llvm_version(test_arena()), NULL, 10);
  const char *clang = FORMAT("clang-%ld", major);
  if (!has_program(clang) || !has_program(FORMAT("ld.lld-%ld", major))) {
    skip_test("the clang and lld of kiln's LLVM are not installed");
    return;
  }
  write_file("small.yaml",
             "ops: {f: {inputs: {a: 'f32[4, 4]', b: 'f32[4, 4]'}, outputs: [c], body: c = a @ b}}");
  write_file("user.c", "#include \"small.h\"\n" CODE(void cube(const float *a, float *c) {
               float b[16];
               small_f(0, a, a, b);
               small_f(0, a, b, c);
             }));
  REQUIRE_SUCCESS(
      KILN("build", "small.yaml", "-oout", "--plain", "--target=x86-64-v3", "--emit=bc"));
  write_file("exports", "{ global: cube; local: *; };");
  REQUIRE_SUCCESS(RUN(clang, "-O2", "-march=x86-64-v3", "-flto", FORMAT("-fuse-ld=lld-%ld", major),
                      "-shared", "-nostdlib", "-Wl,--version-script=exports", "-Iout", "user.c",
                      "out/small.bc", "-ouser.so"));
  const char *code = RUN("objdump", "-d", "user.so").out;
  EXPECT_CONTAINS(code, "vfmadd");
  EXPECT_LACKS(code, "small_f");
  EXPECT_LACKS(code, "call");
}

static void what_needs_the_runtime_is_refused(void) {
  write_sources();
  static const char *const options[] = {"--target=x86-64,x86-64-v3", "--target=sm_80",
                                        "--emit=python", "--weights=file"};
  for (int i = 0; i < COUNT_OF(options); i++) {
    Outcome outcome = KILN("build", "ops.yaml", "-oout", "--plain", options[i]);
    EXPECT_STATUS(outcome, 2);
    EXPECT_CONTAINS(outcome.err, "--plain");
  }
  write_file("sorts.yaml",
             "ops:\n  f:\n    inputs: {x: 'f32[N]'}\n    outputs: [y]\n    body: y = sort(x)\n");
  EXPECT_CONTAINS(KILN("build", "sorts.yaml", "-oout", "--plain").err,
                  "sorts.yaml:5:15: error: sorting needs");
}

TEST_MAIN(TEST(they_do_what_the_others_do), TEST(a_small_product_is_inlined_by_clang),
          TEST(what_needs_the_runtime_is_refused))
