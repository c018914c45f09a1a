// Sizes that a model reads from its inputs, in a function that cannot bind those.
#include "tests/onnx/models.h"

#define X "input x i32[N=2,3]{1 2 3 4 5 6}; "
#define UNEQUAL "input x i32[N=2]{1 2}; input z i32[M=3]; "
#define TWO "const zero i64[]{0}; const one i64[]{1}; "
#define WINDOW(start)                                                                              \
  "input x i32[4]{1 2 3 4}; input s i64[1]{" start "}; const two i64[1]{2}; e = Add(s, two)\n"
#define MERGED(flag)                                                                               \
  X "input past i32[N=2,P=1]{7 8}\n"                                                               \
    "If<then_branch={a = Concat<axis=1>(past, x); output a}, else_branch={output "                 \
    "x}>(bool[1]{" flag "}) -> "
#define JOINED(flag)                                                                               \
  X "input z i32[M=1,1]{7}\n"                                                                      \
    "y = If<then_branch={a = Concat<axis=1>(z, x); output a}, else_branch={output "                \
    "x}>(bool[]{" flag "}); output y"

void sizes_come_from_inputs(void) {
  static const char *const texts[] = {
      TWO "n = ReduceSum<keepdims=0>(i64[N=2]{1 2}); Range(zero, n, one) -> i64[3]{0 1 2}",
      "Range(i32[]{5}, i32[]{-2}, i32[]{-3}) -> i32[3]{5 2 -1}",
      "Range(f32[]{1}, f32[]{2.1}, f32[]{0.5}) -> f32[3]{1 1.5 2}",
      "ConstantOfShape<value=i8[1]{7}>(i64[2]{2 1}) -> i8[2,1]{7 7}",
      "Expand(i8[1]{3}, i64[2]{1 2}) -> i8[1,2]{3 3}",
      "Expand(i8[2,1]{3 4}, i64[3]{1 1 2}) -> i8[1,2,2]{3 3 4 4}",
      "Expand(i8[M=1,N=2]{3 4}, i64[2]{2 1}) -> i8[2,2]{3 4 3 4}",
      "TopK(i8[N=3]{3 5 4}, i64[1]{2}) -> i8[2]{5 4}, i64[2]{1 2}",
      "Tile(i8[2]{3 4}, i64[1]{2}) -> i8[4]{3 4 3 4}",
      "Pad(i8[2]{3 4}, i64[2]{1 2}) -> i8[5]{0 3 4 0 0}",
      "Pad<mode='edge'>(i8[2]{3 4}, i64[2]{1 2}) -> i8[5]{3 3 4 4 4}",
      "Pad(i8[3]{3 4 5}, i64[2]{-1 1}) -> i8[3]{4 5 0}",
      "Split(i8[3]{3 4 5}, i64[2]{1 2}) -> i8[1]{3}, i8[2]{4 5}",
      "Reshape(i8[2,3]{1 2 3 4 5 6}, i64[3]{0 1 -1}) -> i8[2,1,3]{1 2 3 4 5 6}",
      X "Reshape(x, i64[2]{3 2}) -> i32[3,2]{1 2 3 4 5 6}",
      X "const axes i64[1]{1}; Slice(x, i64[1]{-2}, i64[1]{99}, axes) -> i32[2,2]{2 3 5 6}",
      X "const axes i64[1]{1}; const back i64[1]{-2}\n"
        "Slice(x, i64[1]{9}, i64[1]{-9}, axes, back) -> i32[2,2]{3 1 6 4}",
      WINDOW("1") "Slice(x, s, e) -> i32[2]{2 3}",
      WINDOW("3") "Slice(x, s, e) -> i32[1]{4}",
      "NonZero(i8[2,2]{0 1 1 1}) -> i64[2,3]{0 1 1 1 0 1}",
      MERGED("true") "i32[2,4]{7 1 2 3 8 4 5 6}",
      MERGED("false") "i32[2,3]{1 2 3 4 5 6}",
      UNEQUAL "If<then_branch={a = Add(x, z); output a}, else_branch={output x}>(bool[]{false}) -> "
              "i32[2]{1 2}",
      X "const picks i64[2]{1 0}\n"
        "If<then_branch={s = Shape(x); t = Gather(s, picks); a = Reshape(x, t); output a}, "
        "else_branch={output x}>(bool[]{true}) -> i32[3,2]{1 2 3 4 5 6}",
      X "input z i32[M=0]; n = Size(x); m = Size(z); const axes i64[1]{0}\n"
        "If<then_branch={q = Div(n, m); s = Unsqueeze(q, axes); a = ConstantOfShape(s); output a}, "
        "else_branch={const b f32[1]{9}; output b}>(bool[]{false}) -> f32[1]{9}",
      JOINED("false") " i32[2,3]{1 2 3 4 5 6}",
      UNEQUAL "n = Size(x); m = Size(z); c = Equal(n, m)\n"
              "If<then_branch={a = Add(x, z); output a}, else_branch={output x}>(c) -> i32[2]{1 2}",
  };
  for (int i = 0; i < COUNT_OF(texts); i++) {
    Fixture fixture = model_of(texts[i]);
    expect_outcome(&fixture, run_as_built(&fixture, "--verify"), texts[i]);
  }
}

void sizes_from_inputs_are_checked(void) {
  Fixture fixture = model_of(JOINED("true"));
  EXPECT_CONTAINS(run_as_built(&fixture, NULL).err, "a check on the sizes or attrs failed");
  fixture = model_of(X "y = Reshape(x, i64[2]{4 2}); output y");
  EXPECT_CONTAINS(run_as_built(&fixture, NULL).err, "a check on the sizes or attrs failed");
  fixture = model_of(TWO "n = ReduceSum<keepdims=0>(i64[N=2]{1000 25}); y = Range(zero, n, one)\n"
                         "output y");
  EXPECT_CONTAINS(run_model(&fixture, NULL).err, "above 1024, raise that with capacity=SIZE");
  REQUIRE_SUCCESS(run_model(&fixture, "capacity=1025"));
  EXPECT_INT(saved_result("y").shape[0], 1025);
  EXPECT_CONTAINS(KILN("opt", "model.onnx", "--const", "capacity=7").out, "i64[7] length y_length");
}

void all_bindings_are_named_at_once(void) {
  Fixture fixture = model_of("input x f32[2,2,2]; input first i64[1]; input second i64[1]\n"
                             "a = ReduceSum(x, first); y = ReduceSum(a, second); output y");
  EXPECT_CONTAINS(refusal_of(&fixture), "--const first=FILE.npy --const second=FILE.npy");
}
