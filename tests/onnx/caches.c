// With --kv-in-place, a model's past and present are one inout that has room to spare.

#include "tests/onnx/models.h"

static void expect_elements(const char *name, const char *wanted) {
  Array result = saved_result(name);
  Text text = {.arena = test_arena()};
  for (int64_t i = 0; i < array_count(&result); i++)
    text_format(&text, "%s%g", i ? " " : "", scalar_to_double(array_get(&result, i)));
  EXPECT_STRING(text_string(&text), wanted);
}

static Outcome run_in_place(const char *text, const char *more) {
  Fixture fixture = model_of(text);
  save_model(&fixture);
  FOR_EACH (input, fixture.inputs)
    save_array(FORMAT("%s.npy", input.name), &input.array);
  return KILN("run", "model.onnx", "--kv-in-place", "-oout", "--no-cache", "--verify", "q=q.npy",
              "k=k.npy", "past=past.npy", more);
}

void a_concatenation_extends_its_cache(void) {
  static const char text[] = "input q f32[2,1]{1 10}; input k f32[S=1,2]{5 6}\n"
                             "input past f32[P=4,2]{1 2 3 4 -1 -1 -2 -2}\n"
                             "present = Concat<axis=0>(past, k); y = MatMul(present, q)\n"
                             "output y; output present";
  REQUIRE_SUCCESS(run_in_place(text, "P=2"));
  expect_elements("y", "21 43 65");
  expect_elements("past", "1 2 3 4 5 6 -2 -2");
  EXPECT_CONTAINS(run_in_place(text, "P=4").err, "the cache has room for the new keys and values");
  REQUIRE_SUCCESS(KILN("build", "model.onnx", "--kv-in-place", "-oout", "--target=x86-64"));
  EXPECT_CONTAINS(file_text("out/model.h"), "float *past");
  EXPECT_LACKS(file_text("out/model.h"), "float *present");
  Fixture plain = model_of("Neg(f32[2]) -> f32[2]");
  save_model(&plain);
  EXPECT_CONTAINS(KILN("check", "model.onnx", "--kv-in-place").err, "this model has none");
}

// All keys are alike, so a result is the mean of the values so far. The rest of the cache is NaN.
void grouped_queries_extend_their_caches(void) {
  Fixture fixture = model_of(
      "input q f32[1,1,2]{3 -4}; input k f32[1,1,1]{1}; input v f32[1,1,1]{8}\n"
      "input keys f32[1,1,C=4,1]{1 1 nan nan}; input values f32[1,1,C=4,1]{1 3 nan nan}\n"
      "input last i32[1]{2}; input total i32[]{3}\n"
      "y a b = com.microsoft.GroupQueryAttention<num_heads=2, kv_num_heads=1>(q, k, v, keys, "
      "values, last, total); output y; output a; output b");
  REQUIRE_SUCCESS(run_model(&fixture, "--kv-in-place"));
  expect_elements("y", "4 4");
  expect_elements("values", "1 3 8 nan");
  fixture.inputs.items[5].array = model_of("input last i32[1]{4}").inputs.items[0].array;
  EXPECT_STATUS(run_model(&fixture, "--kv-in-place"), 1);
}

void grouped_queries_read_the_cache_where_it_is(void) {
  Fixture fixture = model_of(
      "input q f32[1,6,S=1,64]; input k f32[1,2,S=1,64]; input past f32[1,2,P=1,64]\n"
      "const two i64[1]{2}; const groups i64[5]{1 1 3 1 1}; const heads i64[4]{1 6 -1 64}\n"
      "const scale f32[]{0.35}; present = Concat<axis=2>(past, k); u = Unsqueeze(present, two)\n"
      "e = Expand(u, groups); r = Reshape(e, heads); t = Transpose<perm=[0,1,3,2]>(r)\n"
      "scaled = Mul(t, scale); y = MatMul(q, scaled); output y; output present");
  save_model(&fixture);
  Outcome dump = KILN("opt", "model.onnx", "--target=x86-64-v3", "--stop-after=plan");
  EXPECT_SUCCESS(dump);
  EXPECT_LACKS(dump.out, "temporary");
}
