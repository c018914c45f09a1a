// Loops and recurrent layers, with counts that are not known when a library is built.
#include "tests/onnx/models.h"

#define ROUND "input i; input go; "
#define DOUBLING "Loop<body={" ROUND "input a; b = Add(a, a); output go; output b}>"
#define DOUBLING_BELOW_TEN                                                                         \
  "const ten i32[]{10}; Loop<body={" ROUND "input a; b = Add(a, a); c = Less(b, ten); output c\n"  \
  "output b"
#define LENGTH_OF_X "const zero i64[]{0}; shape = Shape(x); n = Gather(shape, zero)\n"
#define RUNNING_SUM "body={input s; input x; t = Add(s, x); output t; output s}"
#define RELU "hidden_size=1, activations=['Relu', 'Relu']"

static void expect_as_built(const char *const *texts, int count) {
  for (int i = 0; i < count; i++) {
    Fixture fixture = model_of(texts[i]);
    expect_outcome(&fixture, run_as_built(&fixture, "--verify-each"), texts[i]);
    expect_results(&fixture, "--target=interp", texts[i]);
  }
}

void loops_run_at_run_time(void) {
  static const char *const texts[] = {
      DOUBLING "(i64[]{3}, _, f32[N=2]{1 2}) -> f32[2]{8 16}",
      DOUBLING "(i64[1]{-1}, _, f16[N=2]{1 2}) -> f16[2]{1 2}",
      DOUBLING "(i64[]{3}, bool[1]{false}, i32[]{1}) -> i32[]{1}",
      DOUBLING_BELOW_TEN "}>(_, _, i32[]{3}) -> i32[]{12}",
      DOUBLING_BELOW_TEN "}>(i64[]{2}, bool[]{true}, i32[]{1}) -> i32[]{4}",
      "const n i64[]{99}; " DOUBLING_BELOW_TEN "; output a}>(n, _, i32[]{2}) -> i32[]{16}, "
      "i32[3]{2 4 8}",
      "input x i32[N=3,M=2]{1 2 3 4 5 6}; " LENGTH_OF_X "Loop<body={" ROUND
      "row = Gather(x, i); const one i32[1]{1}; y = Add(row, one); output go; output y}>(n, _) -> "
      "i32[3,2]{2 3 4 5 6 7}",
      "input x i32[N=3]; " LENGTH_OF_X "Loop<body={" ROUND "input a\n"
      "b = Loop<body={input j; input on; input c; d = Add(c, j); output on; output d}>(i, _, a)\n"
      "output go; output b; output b}>(n, _, i64[]{10}) -> i64[]{11}, i64[3]{10 10 11}",
      "Scan<num_scan_inputs=1, " RUNNING_SUM ">(i32[]{1}, i32[L=3]{2 3 4}) -> i32[]{10}, "
      "i32[3]{1 3 6}",
      "Scan<num_scan_inputs=1, " RUNNING_SUM
      ">(i32[2]{1 2}, i32[L=0,2]) -> i32[2]{1 2}, i32[0,2]{}",
      "Scan<num_scan_inputs=1, " RUNNING_SUM
      ">(i32[N=2]{1 2}, i32[0,N=2]) -> i32[2]{1 2}, i32[0,2]{}",
      "const n i64[]{-2}; Loop<body={" ROUND "input a; output go; output a; output a}>(n, _, "
      "i8[N=2]{1 2}) -> i8[2]{1 2}, i8[0,2]{}",
      "LSTM<hidden_size=1>(f32[0,B=2,1], f32[1,4,1], f32[1,4,1]) -> f32[0,1,2,1]{}, f32[1,2,1]{0 "
      "0}",
      "input x i32[N=3]{4 0 5}; at = NonZero(x); list = Transpose(at)\n"
      "Scan<num_scan_inputs=1, " RUNNING_SUM ">(i64[1]{1}, list) -> i64[1]{3}, i64[2,1]{1 1}",
      "opset 8; Scan<num_scan_inputs=1, directions=[1], " RUNNING_SUM
      ">(_, i32[B=2]{0 10}, i32[B=2,L=2]{1 2 3 4}) -> i32[2]{3 17}, i32[2,2]{0 2 10 14}",
  };
  expect_as_built(texts, COUNT_OF(texts));
}

void recurrent_layers_take_any_length(void) {
  static const char *const texts[] = {
      "RNN<" RELU ", direction='bidirectional'>(f32[L=3,B=2,1]{1 1 2 2 3 3}, f32[2,1,1]{1 1},\n"
      "f32[2,1,1]{2 2}, _, i32[B=2]{3 2}) -> f32[3,2,2,1]{1 1 17 5 4 4 8 2 11 0 3 0}, "
      "f32[2,2,1]{11 4 17 5}",
      "RNN<" RELU
      ", layout=1>(f32[1,L=2,1]{1 2}, f32[1,1,1]{1}, f32[1,1,1]{2}, f32[1,2]{1 -2}, _,\n"
      "f32[1,1,1]{3}) -> f32[1,2,1,1]{6 13}, f32[1,1,1]{13}",
      "GRU<hidden_size=1>(f32[L=0,1,1], f32[1,3,1], f32[1,3,1], _, _, f32[1,1,1]{3}) -> "
      "f32[0,1,1,1]{}, f32[1,1,1]{3}",
      // Gates of one half, over more steps than could be written out.
      "const size i64[3]{20000 1 1}; x = ConstantOfShape<value=f32[1]{1}>(size)\n"
      "y h c = LSTM<hidden_size=1>(x, f32[1,4,1]{0 0 0 1}, f32[1,4,1]{0 0 0 0})\n"
      "output h f32[1,1,1]{0.32101}; output c f32[1,1,1]{0.76159}",
      "LinearAttention<q_num_heads=1, kv_num_heads=1, update_rule='linear'>(f32[1,L=2,1]{1 2},\n"
      "f32[1,L=2,1]{1 2}, f32[1,L=2,1]{3 4}) -> f32[1,2,1]{3 22}, f32[1,1,1,1]{11}",
  };
  expect_as_built(texts, COUNT_OF(texts));
}

void scan_outputs_without_a_bound_have_the_capacity(void) {
  static const char *const texts[] = {
      "Loop<body={" ROUND "output go; output i}>(i64[]{3}, _) -> i64[3]{0 1 2}",
      "Loop<body={" ROUND "output go; output i}>(i64[]{-3}, _) -> i64[0]{}",
      DOUBLING_BELOW_TEN "; output a}>(_, _, i32[]{2}) -> i32[]{16}, i32[3]{2 4 8}",
  };
  expect_as_built(texts, COUNT_OF(texts));
  Fixture fixture = model_of(texts[2]);
  expect_results(&fixture, "capacity=3", "just enough room");
  EXPECT_CONTAINS(run_model(&fixture, "capacity=2").err, "capacity");
  fixture = model_of("y = Loop<body={" ROUND "output go; output i}>(i64[]{2000}, _)\n"
                     "ReduceMax(y) -> i64[1]{1999}");
  expect_results(&fixture, NULL, "a count that run binds");
  fixture = model_of("const most i64[]{4}; n = Min(i64[]{2}, most)\n"
                     "Loop<body={" ROUND "output go; output i}>(n, _) -> i64[2]{0 1}");
  expect_outcome(&fixture, run_as_built(&fixture, NULL), "a count that shows its bound");
  EXPECT_LACKS(KILN("opt", "model.onnx").out, "capacity");
}

#define GROWING                                                                                    \
  "Loop<body={" ROUND "input a; b = Concat<axis=0>(a, a); output go; output b}>(n, _, i32[1]{7})"

void loops_whose_rounds_differ_are_written_out(void) {
  static const char *const texts[] = {
      "const n i64[]{2}; " GROWING " -> i32[4]{7 7 7 7}",
      "const n i64[]{2}; none = SequenceEmpty()\n"
      "all = Loop<body={" ROUND "input a; b = SequenceInsert(a, i); output go; output b}>(n, _, "
      "none)\nConcatFromSequence<axis=0, new_axis=1>(all) -> i64[2]{0 1}",
      "const n i64[]{1}; const one i64[1]{1}; axes = " DOUBLING "(n, _, one)\n"
      "Unsqueeze(i32[1,2]{3 4}, axes) -> i32[1,2,1]{3 4}",
      "const n i64[]{2}; const zero i64[1]{0}; const one i64[1]{1}; input x i32[2,2]{1 2 3 4}\n"
      "last y = Loop<body={" ROUND "input a; b = Add(a, one); c = ReduceSum<keepdims=0>(x, a)\n"
      "output go; output b; output c}>(n, _, zero); output y i32[2,2]{4 6 3 7}",
  };
  expect_as_built(texts, COUNT_OF(texts));
  Fixture fixture = model_of("input n i64[]{1}; " GROWING " -> i32[2]{7 7}");
  expect_results(&fixture, NULL, "a count that run binds");
  EXPECT_CONTAINS(refusal_of(&fixture), "a round turns i32[1] into i32[2], so the number of its "
                                        "rounds must be known at compile time");
  fixture = model_of("Loop<body={" ROUND "b = Sqrt(i); output go; output b}>(i64[], _) -> i64[1]");
  EXPECT_CONTAINS(refusal_of(&fixture), "the Sqrt that gives 'b': its input 'X' must be floats");
}

void constant_weights_are_packed_outside_the_steps(void) {
  Fixture fixture = model_of("const w f32[2,64,8]; const r f32[2,64,16]; input x f32[L=1,32,8]\n"
                             "y = LSTM<direction='bidirectional'>(x, w, r); output y");
  save_model(&fixture);
  Outcome outcome = KILN("opt", "model.onnx", "--target=x86-64-v3", "--stop-after=pack-consts");
  EXPECT_CONTAINS(outcome.out, "f32[4, 16, 16] from r");
  EXPECT_LACKS(outcome.out, "map packed");
}
