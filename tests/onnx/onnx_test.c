// Tests of ONNX models, which are built here from text and given to the real program.
#include <string.h>

#include "frontends/onnx/operators.h"
#include "tests/onnx/models.h"

static FixtureTexts operator_cases(void) {
  return fixtures_split(test_arena(), read_file(source_path("tests/onnx/operators.txt")).data);
}

static void operators_give_their_results(void) {
  FixtureTexts texts = operator_cases();
  FOR_EACH (text, texts) {
    Fixture fixture = fixture_read(test_arena(), text, WITH_CONSTANTS);
    expect_results(&fixture, "--verify-each", text);
  }
}

static void operators_take_symbolic_sizes(void) {
  FixtureTexts texts = operator_cases();
  FOR_EACH (text, texts) {
    Fixture fixture = fixture_read(test_arena(), text, WITH_SYMBOLS);
    expect_results(&fixture, "--target=interp", text);
  }
}

static bool has_case(FixtureTexts texts, const Operator *row) {
  bool is_last = !row[1].name || strcmp(row[1].name, row->name) != 0;
  FOR_EACH (text, texts) {
    const ModelProto *model = strstr(text, row->name) ? model_of(text).model : NULL;
    int64_t opset = model ? model->opset_import[0]->version : 0;
    for (size_t i = 0; model && i < model->graph->n_node; i++) {
      const NodeProto *node = model->graph->node[i];
      const char *name =
          node->domain ? FORMAT("%s.%s", node->domain, node->op_type) : node->op_type;
      if (strcmp(name, row->name) == 0 && opset >= row->since && (is_last || opset < row[1].since))
        return true;
    }
  }
  return false;
}

static void each_row_has_a_case(void) {
  FixtureTexts texts = operator_cases();
  for (const Operator *const *table = operator_tables; *table; table++)
    for (const Operator *row = *table; row->name; row++)
      EXPECT_THAT(has_case(texts, row), "operators.txt has %s in opset %d", row->name, row->since);
}

static void the_manual_lists_the_operators(void) {
  Arena *arena = test_arena();
  const char *manual = read_file(source_path("docs/onnx.md")).data;
  EXPECT_CONTAINS(manual, arena_format(arena, "opsets 7 to %d", NEWEST_OPSET));
  const char *at = strstr(manual, "| Family | Operators |");
  const char *theirs = strstr(manual, "| com.microsoft");
  REQUIRE(at && theirs && strstr(at, "\n\n"));
  Map listed = {.arena = arena};
  for (const char *end = strstr(at, "\n\n"); (at = strchr(at, '`')) && at < end; at++)
    for (size_t length = 0; *at != '`' || !length; at += 1 + length) {
      length = strcspn(at + 1, " `");
      map_put_named(&listed,
                    FORMAT("%s%.*s", at > theirs ? "com.microsoft." : "", (int)length, at + 1),
                    manual);
    }
  Map known = {.arena = arena};
  for (const Operator *const *table = operator_tables; *table; table++)
    for (const Operator *row = *table; row->name; row++) {
      EXPECT_THAT(map_get_named(&listed, row->name), "docs/onnx.md lists %s", row->name);
      map_put_named(&known, row->name, row);
    }
  EXPECT_INT(listed.count, known.count);
}

static const char *signature_of(const char *text, const char *option) {
  Fixture fixture = model_of(text);
  save_model(&fixture);
  Outcome outcome = KILN("opt", "model.onnx", option);
  EXPECT_SUCCESS(outcome);
  return outcome.out;
}

// Each is the end of a model with `x`, `shape` and `n`, and what its output's type is.
static void sizes_stay_symbols(void) {
  static const char *const cases[][2] = {
      {"a = Slice(shape, zero, one); const b i64[2]{-1 2}; c = Concat<axis=0>(a, b)\n"
       "y = Reshape(x, c)",
       "f32[N, 2 * M, 2]"},
      {"a = ReduceProd(shape); y = Reshape(x, a)", "f32[4 * M * N]"},
      {"const b i64[2]{-1 3}; const m i64[]{-1}; a = Concat<axis=0>(b, n); e = Equal(a, m)\n"
       "c = Where(e, one, a); y = Expand(one, c)",
       "i64[1, 3, N]"},
      {"const h f32[]{0.5}; a = Cast<to=1>(n); b = Mul(a, h); c = Floor(b); d = Cast<to=7>(c)\n"
       "y = ConstantOfShape(d)",
       "f32[(N // 2)]"},
      {"const two i32[]{2}; a = Cast<to=6>(n); b = Div(a, two); c = Cast<to=7>(b)\n"
       "y = ConstantOfShape(c)",
       "f32[(N // 2)]"},
      {"a = CumSum(shape, zero); y = ConstantOfShape(a)", "f32[N, M + N, M + N + 4]"},
      {"a = ScatterElements(shape, one, n); y = ConstantOfShape(a)", "f32[N, N, 4]"},
      {"const s f32[3]{2 1 0.5}; y = Resize(x, _, s)", "f32[2 * N, M, 2]"},
      {"const a i64[1]{-1}; const b i64[1]{9223372036854775807}; y = Slice(x, a, b)",
       "f32[1, M, 4]"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    const char *text =
        arena_format(test_arena(),
                     "input x f32[N=2,M=3,4]; const zero i64[1]{0}; const one i64[1]{1}\n"
                     "shape = Shape(x); n = Gather(shape, zero); %s; output y",
                     cases[i][0]);
    EXPECT_CONTAINS(signature_of(text, NULL),
                    arena_format(test_arena(), "output y: %s\n", cases[i][1]));
  }
}

static void attention_stores_no_scores(void) {
  Fixture fixture = model_of("Attention<is_causal=1>(f32[1,2,L=3,64], f32[1,2,S=3,64], "
                             "f32[1,2,S=3,64], bool[L=3,S=3]) -> f32[1,2,3,64]");
  save_model(&fixture);
  REQUIRE_SUCCESS(KILN("build", "model.onnx", "-o", "out", "--target=x86-64-v3", "--no-cache",
                       "--dump-ir=ir", "--dump-pass=online", "--dump-changed"));
  EXPECT_CONTAINS(list_folder("ir/model_model"), "online");
}

static void kernels_have_the_names_of_nodes(void) {
  Fixture fixture = model_of("input x f32[1,8,32,32]; const w f32[8,8,3,3]; c = Conv(x, w)\n"
                             "r = Relu(c); y = Conv(r, w); output y f32[1,8,28,28]");
  char stem[] = "/stem/0 \033", act[] = "act";
  fixture.model->graph->node[0]->name = stem;
  fixture.model->graph->node[1]->name = act;
  save_model(&fixture);
  const char *text = KILN("explain", "model.onnx").out;
  EXPECT_CONTAINS(text, "nodes         /stem/0   and act\n");
  EXPECT_CONTAINS(text, "store temporary r as f32");
  EXPECT_CONTAINS(text, "  (node y)\n");
  EXPECT_LACKS(text, "line 0");
  EXPECT_CONTAINS(KILN("bench", "model.onnx", "--seconds=1e-3").out, "  /stem/0   and act");
  for (int i = 0; i < 2; i++) { // the second must not come from the cache
    act[0] = "Ab"[i];
    save_model(&fixture);
    REQUIRE_SUCCESS(KILN("build", "model.onnx", "-oout", "--target=x86-64", "--emit=ll"));
    EXPECT_CONTAINS(file_text("out/model.ll"), FORMAT(".kernel0.stem_0.%s(", act));
  }
}

static void inputs_that_decide_shapes_are_bound(void) {
  static const char text[] =
      "input x f32[N=4]{1 2 3 4}; input shape i64[K=2]{-1 2}; input axis i64[]{1}\n"
      "y = Reshape(x, shape); output y f32[2,2]{1 2 3 4}\n"
      "z = CumSum(x, axis); Squeeze(x) -> f32[4]";
  Fixture fixture = model_of(text);
  const char *refusal = refusal_of(&fixture);
  EXPECT_CONTAINS(refusal, "depends on the dimension 'K'; give that with --const K=SIZE");
  EXPECT_CONTAINS(refusal, "depends on the input 'axis'; give that with --const axis=FILE.npy");
  EXPECT_CONTAINS(refusal, "--const N=SIZE");
  save_array("shape.npy", &fixture.inputs.items[1].array);
  EXPECT_SUCCESS(KILN("build", "model.onnx", "-o", "out", "--target=x86-64", "--no-cache",
                      "--depfile=d", "--const", "shape=shape.npy", "--const", "axis=0", "--const",
                      "N=4"));
  EXPECT_CONTAINS(read_file("out/model.h").data, "const float *x, float *y, float *y1);");
  EXPECT_CONTAINS(read_file("d").data, "shape.npy");
  EXPECT_CONTAINS(KILN("check", "model.onnx", "--const", "x=shape.npy").err,
                  "'shape.npy' has another type than the input 'x'");
  EXPECT_CONTAINS(KILN("check", "model.onnx", "--const", "K=3", "--const", "shape=shape.npy").err,
                  "the dimension K cannot be both");
  EXPECT_STATUS(KILN("check", "model.onnx", "--const", "N"), 2);
  fixture = model_of("input first f32[]; Neg(first) -> f32[]");
  save_model(&fixture);
  EXPECT_CONTAINS(KILN("check", "model.onnx", "--const", "frist=1").err, "did you mean 'first'?");
  fixture = model_of("input c bool[1,K=1]; Not(c) -> bool[1,1]");
  save_model(&fixture);
  EXPECT_SUCCESS(KILN("run", "model.onnx", "-o", "out", "--no-cache", "--const", "c=1"));
  Array result = saved_result("y0");
  EXPECT(result.rank == 2 && array_count(&result) == 1 && !array_get(&result, 0).bits);
}

static void an_initializer_is_an_inputs_default(void) {
  static const char text[] = "input w f32[2]{5 6}; const w f32[2]{1 2}; Neg(w) -> f32[2]{-5 -6}";
  Fixture fixture = model_of(text);
  expect_results(&fixture, NULL, "a replaced initializer");
  EXPECT_LACKS(signature_of(text, NULL), "input w");
}

static void any_name_will_do(void) {
  Fixture fixture =
      model_of("input 'a.b' f32['batch size'=2]{1 2}; input a_b f32[]{10}\n"
               "input int f32[]{100}; '0' = Sum('a.b', a_b, int); '../x*/' = Neg(a_b)\n"
               "output '0' f32[2]{111 112}; output a_b f32[]{10}; output '../x*/'");
  expect_results(&fixture, NULL, "odd names");
  EXPECT_STRING(list_folder("out"), "0.npy a_b.npy x.npy ");
  EXPECT_SUCCESS(
      KILN("run", "model.onnx", "-o", "out", "--no-cache", "a_b_2=0.npy", "a_b=1", "int=2"));
  EXPECT_CONTAINS(KILN("run", "model.onnx", "-o", "out", "a_b_2=0.npy", "a.b=0.npy").err,
                  "given twice");
  EXPECT_SUCCESS(KILN("bench", "model.onnx", "--seconds=0.001", "a.b=0..1", "batch size=4"));
  EXPECT_SUCCESS(KILN("opt", "model.onnx", "-o", "model.kir"));
  EXPECT_SUCCESS(KILN("check", "model.kir"));
}

static void a_model_is_a_library(void) {
  Fixture fixture = model_of("input 'in.1' f32[batch=1,2]; const w f32[2,2]{1 2 3 4}\n"
                             "a = MatMul('in.1', w); const low f32[]{7}; b = Greater(a, low)\n"
                             "c = Flatten<axis=0>(b); d = Squeeze(c, axes); const axes i64[1]{0}\n"
                             "large = Compress(a, d); output a; output large");
  save_model(&fixture);
  REQUIRE_SUCCESS(KILN("build", "model.onnx", "-o", "out", "--name", "nn", "--target",
                       "x86-64,sm_80", "--no-cache", "-g"));
  write_file("main.c", "#include <stdio.h>\n"
                       "#include \"out/nn.h\"\n"
                       "int main(void) {\n"
                       "  float x[] = {1, 1, 2, 2}, a[4], large[4];\n"
                       "  int64_t count;\n"
                       "  int status = nn_model(NULL, x, a, large, 2, &count);\n"
                       "  printf(\"%d %g %d %g\", status, a[1], (int)count, large[0]);\n"
                       "}\n");
  REQUIRE_SUCCESS(COMPILE_C("main.c", "out/libnn.a", "-ldl", "-o", "main"));
  EXPECT_STRING(RUN("./main").out, "0 6 2 8");
}

static void all_that_is_unknown_is_named_at_once(void) {
  Fixture fixture = model_of("opset 13; function F {input x; y = Mystery(x); output y}\n"
                             "a = StringConcat(f32[2]); b = StringConcat(a); c = local.F(b)\n"
                             "d = com.example.Fused(c); e = Mish(d); f = Softmax<axes=0>(e)\n"
                             "If<then_branch={g = Shape<end=1>(f); output g}>(bool[]) -> i64[1]");
  EXPECT_STRING(
      refusal_of(&fixture),
      "model.onnx: error: kiln does not have the operator 'StringConcat'; take it out "
      "of the model, or write it with others\n"
      "model.onnx: error: kiln does not have the operator 'Fused' of the domain "
      "'com.example'; export the model with ONNX's own operators\n"
      "model.onnx: error: kiln has the operator 'Mish' from opset 18 on, not in opset 13; "
      "convert the model with onnx.version_converter\n"
      "model.onnx: error: the operator 'Softmax' has no attribute 'axes' in opset 13; did "
      "you mean 'axis'?\n"
      "model.onnx: error: the operator 'Shape' has no attribute 'end' in opset 13\n"
      "model.onnx: error: kiln does not have the operator 'Mystery'; take it out of the "
      "model, or write it with others\n");
}

static void inconsistent_models_are_refused(void) {
  static const char *const cases[][2] = {
      {"opset 99; Neg(f32[2]) -> f32[2]", "opset 99 may have changed what operators mean"},
      {"y = Neg(f32[2])", "this model has no outputs"},
      {"Neg(x) -> f32[2]", "the Neg that gives 'y0': 'x' is no input, initializer or output"},
      {"y = Neg(f32[2]); y = Abs(y); output y", "'y' is defined twice"},
      {"Neg(f32[2]) -> f64[2]", "is f32[2], but the model declares another type"},
      {"a = Neg(b); b = Neg(a); output b", "the nodes form a cycle: the Neg that gives 'b' reads"},
      {"Neg(f32[2]) -> f32[2], f32[2]", "it has 2 outputs, but kiln can give it only 1"},
      {"Neg(f32[2], f32[2]) -> f32[2]", "it has 2 inputs, but takes at most 1"},
      {"Add(f32[2], _) -> f32[2]", "its input 'B' is missing"},
      {"Add(f32[2], f64[2]) -> f32[2]", "its input 'B' is f64, but one before it is f32"},
      {"Add(f32[2], f32[3]) -> f32[2]", "shapes [2] and [3] do not broadcast"},
      {"Sqrt(i32[2]) -> i32[2]", "its input 'X' must be floats, not i32[2]"},
      {"Concat(f32[2]) -> f32[2]", "its attribute 'axis' is missing"},
      {"Elu<alpha=1>(f32[2]) -> f32[2]", "its attribute 'alpha' must have the type 'float'"},
      {"Gelu<approximate='fast'>(f32[2]) -> f32[2]", "cannot be 'fast'; expected none|tanh"},
      {"Transpose<perm=[0,0]>(f32[2,2]) -> f32[2,2]", "'perm' lists axis 0 twice"},
      {"Conv(f32[1,2,3], f32[1,3,1]) -> f32[1,1,3]", "'X' has the channels that 'W' is for"},
      {"const t bool[]{true}; const r f32[]{1}; Dropout(f32[2], r, t) -> f32[2]",
       "'ratio' must be from 0 to below 1"},
      {"RandomNormalLike(i32[2]) -> i32[2]", "its result must be floats, not i32"},
      {"Pack<radix=3, group_size=40>(u8[2]) -> u8[8]", "a group must fit in 63 bits"},
      {"function F {input x; y = local.F(x); output y}; local.F(f32[2]) -> f32[2]",
       "does a function call itself?"},
      {"Loop<body={input i; input c; input a; output c; output a}>(_, _, f32[]) -> f32[]",
       "it never ends"},
      {"s = SequenceEmpty(); t = Loop<body={input i; input c; input a; output c; output a}>(_, _, "
       "s)\n"
       "SequenceLength(t) -> i64[]",
       "this model has too many nodes"},
      {"input x f32[2]; a = SequenceConstruct(x); output a", "the output 'a' is not a tensor"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    Fixture fixture = model_of(cases[i][0]);
    EXPECT_CONTAINS(refusal_of(&fixture), cases[i][1]);
  }
}

static void bad_indices_fail_the_call(void) {
  static const char *const texts[] = {
      "Gather(f32[2], i64[1]{2}) -> f32[1]",
      "GatherND(f32[2], i64[1]{-3}) -> f32[]",
      "ScatterElements(f32[2], i64[1]{2}, f32[1]) -> f32[2]",
      "GroupedMatMul(f32[1,1], f32[2,1,1], i64[1,1]{-1}) -> f32[1,1,1]",
      "NegativeLogLikelihoodLoss(f32[1,2], i64[1]{-1}) -> f32[]",
  };
  for (int i = 0; i < COUNT_OF(texts); i++) {
    Fixture fixture = model_of(texts[i]);
    EXPECT_CONTAINS(run_model(&fixture, NULL).err, "out of range");
  }
}

static void a_dump_lists_its_twiddles_once(void) {
  Fixture fixture = fixture_read(
      test_arena(), "opset 17; input x f32[1,L=4,1]\ny = DFT<onesided=1>(x); output y", AS_WRITTEN);
  Text model = fixture_bytes(test_arena(), &fixture);
  write_bytes("m.onnx", model.data, model.length);
  REQUIRE_SUCCESS(KILN("opt", "m.onnx", "-o", "m.kir"));
  EXPECT_SUCCESS(KILN("opt", "m.kir"));
}

TEST_MAIN(TEST(a_dump_lists_its_twiddles_once), TEST(operators_give_their_results),
          TEST(operators_take_symbolic_sizes), TEST(each_row_has_a_case),
          TEST(the_manual_lists_the_operators), TEST(sizes_stay_symbols),
          TEST(attention_stores_no_scores), TEST(kernels_have_the_names_of_nodes),
          TEST(open_sizes_of_one_broadcast), TEST(sizes_that_do_not_broadcast_fail_the_call),
          TEST(the_usual_sizes_have_a_body_of_their_own),
          TEST(sizes_that_cannot_differ_need_one_body),
          TEST(run_binds_sizes_that_a_library_would_refuse), TEST(scales_keep_sizes_open),
          TEST(placeholders_tie_no_axes_together), TEST(a_stale_shape_is_a_warning),
          TEST(sizes_come_from_inputs), TEST(sizes_from_inputs_are_checked),
          TEST(all_bindings_are_named_at_once), TEST(loops_run_at_run_time),
          TEST(recurrent_layers_take_any_length), TEST(loops_whose_rounds_differ_are_written_out),
          TEST(scan_outputs_without_a_bound_have_the_capacity),
          TEST(constant_weights_are_packed_outside_the_steps),
          TEST(a_concatenation_extends_its_cache), TEST(grouped_queries_extend_their_caches),
          TEST(grouped_queries_read_the_cache_where_it_is),
          TEST(random_numbers_have_their_distributions), TEST(the_seed_is_an_argument),
          TEST(inputs_that_decide_shapes_are_bound), TEST(an_initializer_is_an_inputs_default),
          TEST(any_name_will_do), TEST(a_model_is_a_library),
          TEST(all_that_is_unknown_is_named_at_once), TEST(inconsistent_models_are_refused),
          TEST(bad_indices_fail_the_call), TEST(stored_tensors_take_every_form),
          TEST(damaged_tensors_are_refused), TEST(external_data_stays_in_the_folder),
          TEST(external_data_may_be_linked_with_the_model), TEST(truncated_files_are_refused),
          TEST(deep_nesting_is_refused), TEST(functions_have_defaults_and_overloads))
