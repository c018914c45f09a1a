// Open sizes that are not the usual ones: a 1 that broadcasts, and a bound that changes its sign.
#include "tests/onnx/models.h"

#define SLICE_OF_LAST_FOUR                                                                         \
  "const four i64[1]{4}; const end i64[1]{9223372036854775807}\n"                                  \
  "size = Shape(x); start = Sub(size, four); Slice(x, start, end) -> "

void open_sizes_of_one_broadcast(void) {
  static const char *const texts[] = {
      "Add(f32[N=2]{1 2}, f32[?=2]{3 4}) -> f32[2]{4 6}",
      "Add(f32[N=2]{1 2}, f32[M=1]{3}) -> f32[2]{4 5}",
      "Sub(i32[A=1,B=2]{1 2}, i32[C=2,D=1]{10 20}) -> i32[2,2]{-9 -8 -19 -18}",
      "Mul(f32[N=1]{2}, f32[M=0]) -> f32[0]{}",
      "Less(f32[3]{1 2 3}, f32[M=1]{2}) -> bool[3]{true false false}",
      "Where(bool[A=1]{true}, i8[B=1]{5}, i8[C=2]{1 2}) -> i8[2]{5 5}",
      "input x f32[N=1]{1}; input m f32[M=2]{2 3}; a = Add(x, m); b = Mul(a, x); c = Max(m, b, x)\n"
      "ReduceSum(c) -> f32[1]{7}",
      "input x i32[N=2]{1 2}; shape = Shape(f32[M=1]); Expand(x, shape) -> i32[2]{1 2}",
      "input x i32[N=1]{7}; shape = Shape(f32[M=2]); Expand(x, shape) -> i32[2]{7 7}",
      "MatMul(f32[A=1,1,2]{1 2}, f32[B=2,2,1]{1 1 10 0}) -> f32[2,1,1]{3 10}",
      "Gemm(f32[2,1]{1 2}, f32[1,1]{3}, f32[N=1,1]{10}) -> f32[2,1]{13 16}",
      "Einsum<equation='...j, ...j'>(f32[A=2,J=1]{1 2}, f32[B=1,K=2]{3 4}) -> f32[2]{7 14}",
      "PRelu(f32[N=2]{-1 -2}, f32[M=1]{3}) -> f32[2]{-3 -6}",
      "Attention(f32[2,1,1,1]{0 0}, f32[2,1,S=2,1], f32[2,1,S=2,1]{1 2 3 4},"
      "  bool[B=1,1,1,T=1]{true}) -> f32[2,1,1,1]{1 3}",
      "a = Add(f32[N=1]{1}, f32[M=3]{1 2 3}); Compress(a, bool[M=3]{true false true}) -> "
      "f32[2]{2 4}",
      "input x i32[N=3]{1 2 3}; " SLICE_OF_LAST_FOUR "i32[1]{3}",
      "input x i32[N=5]{1 2 3 4 5}; " SLICE_OF_LAST_FOUR "i32[4]{2 3 4 5}",
      "MatMulInteger(u8[2,1]{3 4}, u8[1,2]{5 6}, u8[A=1]{1}, u8[B=1]{4}) -> i32[2,2]{2 4 3 6}",
      "ConvInteger(u8[1,1,1]{3}, u8[2,1,1]{5 6}, _, u8[B=1]{4}) -> i32[1,2,1]{3 6}",
      "ReduceMin<keepdims=0>(i8[N=0]) -> i8[]{127}",
      "Softmax(f32[2,N=0]) -> f32[2,0]{}",
      "ReduceMax<keepdims=0>(f32[N=0]) -> f32[]{-inf}",
  };
  for (int i = 0; i < COUNT_OF(texts); i++) {
    Fixture fixture = model_of(texts[i]);
    expect_outcome(&fixture, run_as_built(&fixture, "--verify-each"), texts[i]);
    expect_results(&fixture, "--target=interp", texts[i]);
  }
}

void sizes_that_do_not_broadcast_fail_the_call(void) {
  Fixture fixture = model_of("y = Add(f32[N=2], f32[M=3]); output y");
  EXPECT_CONTAINS(run_as_built(&fixture, NULL).err, "or one of them is 1, in the Add that gives");
  EXPECT_CONTAINS(run_model(&fixture, NULL).err, "shapes [2] and [3] do not broadcast");
  fixture = model_of("y = PRelu(f32[N=1], f32[M=3]); output y");
  EXPECT_CONTAINS(run_as_built(&fixture, NULL).err, "M is N or 1, in the PRelu that gives 'y'");
}

static const char *dump_of(const char *text) {
  Fixture fixture = model_of(text);
  save_model(&fixture);
  Outcome outcome = KILN("opt", "model.onnx");
  EXPECT_SUCCESS(outcome);
  return outcome.out;
}

void the_usual_sizes_have_a_body_of_their_own(void) {
  const char *dump = dump_of("input x f32[N=1]; input m f32[M=1]; y = Add(x, m); output y");
  EXPECT_CONTAINS(dump, "guard \"the usual sizes\" eq(index(M), index(N))");
  EXPECT_CONTAINS(dump, "add(x[i], m[i])");
  write_file("model.kir", dump);
  EXPECT_STRING(KILN("opt", "model.kir").out, dump);
  REQUIRE_SUCCESS(KILN("build", "model.onnx", "-o", "out", "--name", "nn", "--target",
                       "x86-64,sm_80", "--no-cache", "-g"));
  write_file("main.c",
             "#include <stdio.h>\n"
             "#include \"out/nn.h\"\n"
             "int main(void) {\n"
             "  float x[] = {1, 2, 3}, m[] = {10, 20, 30}, y[3];\n"
             "  for (int i = 0; i < 4; i++) {\n"
             "    int status = nn_model(NULL, x, m, y, i == 1 ? 1 : 3, i == 2 ? 1 : 3 - i / 3);\n"
             "    printf(\"%g \", status ? -1 : y[2]);\n"
             "  }\n"
             "}\n");
  REQUIRE_SUCCESS(COMPILE_C("main.c", "out/libnn.a", "-ldl", "-o", "main"));
  EXPECT_STRING(RUN("./main").out, "33 31 13 -1 ");
}

void sizes_that_cannot_differ_need_one_body(void) {
  static const char *const texts[] = {
      "y = Add(f32[N=2], f32[N=2]); output y",
      // The positions of a text encoder: min(N, 8) is 1 only if N is.
      ("input x f32[N=2]; const table f32[8]; const zero i64[1]{0}; size = Shape(x)\n"
       "positions = Slice(table, zero, size); y = Add(x, positions); output y"),
      "input a f32[N=2]; input b f32[M=2]; sum = Add(a, b); y = MatMul(a, b); output y",
  };
  for (int i = 0; i < COUNT_OF(texts); i++)
    EXPECT_LACKS(dump_of(texts[i]), "guard");
}

void run_binds_sizes_that_a_library_would_refuse(void) {
  Fixture fixture = model_of("input x i32[N=0]; const last i64[1]{-1}; const end i64[1]{9}\n"
                             "Slice(x, last, end) -> i32[0]{}");
  expect_results(&fixture, NULL, "the last of no elements");
}

void scales_keep_sizes_open(void) {
  EXPECT_CONTAINS(dump_of("const s f32[1]{0.6}; y = Resize(f32[N=5], _, s); output y"),
                  "output y: f32[((3 * N) // 5)]");
  // In f32, 90 * 1.3 is below 117.
  Fixture fixture = model_of("const s f32[1]{1.3}; y = Resize(f32[N=90], _, s); output y");
  EXPECT_CONTAINS(refusal_of(&fixture), "its size for the scale 1.3 must be known");
  REQUIRE_SUCCESS(run_model(&fixture, NULL));
  EXPECT_INT(saved_result("y").shape[0], 116);
}

void placeholders_tie_no_axes_together(void) {
  EXPECT_CONTAINS(dump_of("input x f32['-1'=1,'-1'=2,None=1,None=2]; y = Neg(x); output y"),
                  "input x: f32[x_0, x_1, x_2, x_3]");
}

void a_stale_shape_is_a_warning(void) {
  Fixture fixture = model_of("Neg(f32[2]{1 2}) -> f32[?=1,3]");
  Outcome outcome = run_model(&fixture, NULL);
  REQUIRE_SUCCESS(outcome);
  EXPECT_CONTAINS(outcome.err,
                  "warning: the output 'y0' is f32[2], though the model declares the shape [?, 3]");
  EXPECT_INT(saved_result("y0").shape[0], 2);
}
