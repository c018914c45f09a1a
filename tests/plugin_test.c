// Plugins, compiled against just the public header, in the program and in libkiln.
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/api/requests.h"

static void compile_plugin(const char *source, const char *output, const char *flag) {
  REQUIRE_SUCCESS(COMPILE_C("-shared", "-fPIC", "-fvisibility=hidden", "-Wl,--no-undefined", "-I",
                            source_path("include"), flag, source, "-o", output));
}

static void compile_test_plugin(int replacement) {
  compile_plugin(source_path("tests/programs/plugin.c"), "p.so",
                 arena_format(test_arena(), "-DREPLACEMENT=%d", replacement));
}

static void compile_example(const char *name) {
  compile_plugin(source_path(arena_format(test_arena(), "examples/embedding/%s.c", name)),
                 arena_format(test_arena(), "%s.so", name), "-DNDEBUG");
}

static const char sevens[] = "ops: {f: {inputs: {x: 'i32[]'}, outputs: [y], body: y = x * 7}}";

#define BUILD(...) KILN("build", "-oout", "--target=x86-64", __VA_ARGS__)

static void the_example_pass_rewrites_sigmoids(void) {
  compile_example("hard_sigmoid");
  kiln_jit *jit = jit_of("ops: {f: {inputs: {x: 'f64[N]'}, outputs: [y], body: y = sigmoid(x)}}",
                         WORDS("--plugin=hard_sigmoid.so"));
  double y[3] = {-1, -1, -1};
  EXPECT_INT(CALL(kiln_jit_at(jit, 0), {(double[]){-4, 1.5, 4}}, {y}, {.integer = 3}), KILN_OK);
  EXPECT(y[0] == 0 && y[1] == 0.75 && y[2] == 1);
}

static void the_example_frontend_reads_polynomials(void) {
  compile_example("polynomials");
  const char *curves = source_path("examples/embedding/curves.poly");
  kiln_jit *jit = jit_of(sevens, WORDS("--plugin=polynomials.so", curves));
  float y = 0;
  EXPECT_INT(CALL(kiln_jit_find(jit, "legendre3"), {&(float){2}}, {&y}, {.integer = 1}), KILN_OK);
  EXPECT(y == 17);
  EXPECT_SUCCESS(BUILD(curves, "--plugin", "polynomials.so"));
  EXPECT_CONTAINS(file_text("out/curves.h"), "curves_smoothstep(");
  write_file("bad.poly", "fine 1\nbad 1 two\n");
  Outcome outcome = KILN("check", "bad.poly", "--plugin=polynomials.so");
  EXPECT_STATUS(outcome, 1);
  EXPECT_STRING(outcome.err, "bad.poly:2:7: error: expected a number\nbad 1 two\n      ^\n");
}

static void the_manuals_pass_works(void) {
  const char *code = strstr(file_text(source_path("docs/plugins.md")), "```c\n") + strlen("```c\n");
  write_bytes("p.c", code, (size_t)(strstr(code, "```") - code));
  compile_plugin("p.c", "p.so", "-Wno-unused-parameter");
  write_file("k.yaml", "ops: {f: {inputs: {x: 'f32[N]'}, outputs: [y], body: y = x * 2}}");
  EXPECT_CONTAINS(KILN("opt", "k.yaml", "--plugin=p.so", "--passes=acme.doubling").out,
                  "add(%0, %0)");
}

static void a_frontend_gives_descriptions_or_ir(void) {
  compile_test_plugin(7);
  write_file("src/f.yaml", sevens);
  write_file("src/a.wrapped.yaml",
             "!include: f.yaml\nops: {g: {inputs: {x: 'i32[]'}, outputs: [y], body: y = f(x)}}");
  EXPECT_SUCCESS(
      KILN("run", "src/a.wrapped.yaml", "x=2", "-oout", "--target=interp", "--plugin=p.so"));
  const char *dump = arena_format(test_arena(), "!%s", KILN("opt", "src/f.yaml").out);
  write_file("b.wrapped.yaml", dump);
  EXPECT_STRING(KILN("opt", "b.wrapped.yaml", "--plugin=p.so").out, dump + 1);
  write_bytes("c.wrapped.yaml", "\0ops: 1", 7);
  EXPECT_CONTAINS(BUILD("c.wrapped.yaml", "--plugin=p.so").err,
                  "c.wrapped.yaml (translated):1:6: error: ");
  write_file("d.wrapped.yaml", "");
  EXPECT_STRING(BUILD("d.wrapped.yaml", "--plugin=p.so").err,
                "d.wrapped.yaml: error: d.wrapped.yaml\n");
}

static void passes_see_the_ir_at_each_point(void) {
  compile_test_plugin(7);
  write_file("k.yaml", "ops:\n  told:\n    generic: {T: [f32]}\n    inputs: {x: 'T[N]'}\n"
                       "    attrs: {s: f32, k: i64}\n    outputs: [y]\n    specialize: [k == 3]\n"
                       "    body: y = sum(x * 1.5) * s + k\n");
  const char *told = BUILD("k.yaml", "--plugin=p.so").err;
  EXPECT_CONTAINS(told, "k.yaml:2:3: warning: read: any target; map mul(load(x), f32(1.5)); reduce "
                        "add(state(), load(map));");
  EXPECT_CONTAINS(told, "simplified: any target; reduce add(state(), mul(load(x), f32(1.5))); map "
                        "add(mul(load(reduce), attr(s)), cast(index())) [test.tell-2]");
  EXPECT_CONTAINS(told, "specialized: x86-64; reduce add(state(), mul(load(x), f32(1.5))); map "
                        "add(mul(load(reduce), attr(s)), f32(3)) [test.tell-3]");
  EXPECT_STRING(BUILD("k.yaml", "--plugin=p.so").err, told);
}

static void a_pass_is_like_any_other(void) {
  compile_test_plugin(100);
  write_file("k.yaml", sevens);
  const char *listing = KILN("build", "--list-passes", "--plugin=p.so", "--plugin=./p.so").out;
  EXPECT(strstr(listing, "  01 test.tell-1 ") && strstr(listing, "Replace each 7 (from p.so)\n"));
  const char *number = arena_string(test_arena(), strstr(listing, " test.sevens ") - 2, 2);

  Outcome outcome = BUILD("k.yaml", "--plugin=p.so", "--time-passes", "--dump-ir=dumps",
                          "--dump-pass=test.tell-3,test.sevens", "--dump-changed");
  EXPECT_CONTAINS(outcome.err, "sevens");
  const char *dump = arena_format(test_arena(), "dumps/k_f/%s-test.sevens.kir", number);
  EXPECT_CONTAINS(file_text(dump), "i64(100)");
  EXPECT_LACKS(list_folder("dumps/k_f"), "tell-3");
  EXPECT_SUCCESS(BUILD(dump));
  EXPECT_CONTAINS(KILN("opt", "k.yaml", "--plugin=p.so", "--passes=specialize,test.sevens").out,
                  "i64(100)");

  outcome = KILN("run", "k.yaml", "x=2", "-oout", "--verify", "--plugin=p.so");
  EXPECT_STATUS(outcome, 1);
  EXPECT_CONTAINS(outcome.err, arena_format(test_arena(), "the pass 'test.sevens' (%s in", number));
  EXPECT_SUCCESS(KILN("run", "k.yaml", "x=2", "-oout", "--verify", "--plugin=p.so",
                      "--disable-pass=test.sevens"));
}

static void the_cache_follows_a_plugins_contents(void) {
  write_file("k.yaml", sevens);
  for (int replacement = 1001; replacement <= 1003; replacement += 2) {
    compile_test_plugin(replacement);
    EXPECT_SUCCESS(BUILD("k.yaml", "--plugin=p.so", "--emit=ll", "--depfile=k.d"));
    EXPECT_CONTAINS(file_text("k.d"), "\np.so:\n");
    EXPECT_CONTAINS(file_text("out/k.ll"), arena_format(test_arena(), ", %d", replacement));
  }
}

// The plugin's own file stays the same, and a library that it links changes.
static void the_cache_never_stands_in_for_a_plugins_pass(void) {
  write_file("k.yaml", sevens);
  write_file("number.h", "int number(void);\n");
  for (int number = 1001; number <= 1003; number += 2) {
    write_file("number.c", FORMAT("int number(void) { return %d; }\n", number));
    REQUIRE_SUCCESS(COMPILE_C("-shared", "-fPIC", "number.c", "-o", "number.so"));
    if (!file_exists("p.so"))
      REQUIRE_SUCCESS(COMPILE_C("-shared", "-fPIC", "-I", source_path("include"), "-include",
                                "number.h", "-DREPLACEMENT=number()",
                                source_path("tests/programs/plugin.c"), "./number.so", "-op.so"));
    EXPECT_SUCCESS(BUILD("k.yaml", "--plugin=p.so", "--emit=ll"));
    EXPECT_CONTAINS(file_text("out/k.ll"), FORMAT(", %d", number));
  }
}

static void a_process_never_takes_an_old_plugin_for_a_new_one(void) {
  compile_test_plugin(1001);
  const char *const *words = WORDS("k.yaml", "--plugin=p.so", "--target=x86-64", "--emit=ll");
  kiln_request request = request_of(FILES("k.yaml", sevens), WORDS("k.yaml", "--plugin=p.so"));
  kiln_jit *jit = NULL;
  REQUIRE(kiln_jit_create(&request, &jit, NULL) == KILN_OK);
  EXPECT_INT(build_words(FILES("k.yaml", sevens), words).status, KILN_OK);
  compile_test_plugin(1003);
  EXPECT_CONTAINS(build_words(FILES("k.yaml", sevens), words).messages, "another version");
  int32_t y = 0;
  EXPECT(CALL(kiln_jit_at(jit, 0), {&(int32_t){1}}, {&y}) == KILN_OK && y == 1001);
  kiln_jit_destroy(jit);
  EXPECT_CONTAINS(output_text(build_words(FILES("k.yaml", sevens), words), "k.ll"), ", 1003");
}

static void mistakes_in_a_pass_are_diagnostics(void) {
  static const char *const cases[][2] = {
      {"mixed",
       "k.yaml:5:15: error: the pass 'test.err' of the plugin 'p.so' asks for 'add' of f32 and "
       "i32 to give i32, which it cannot"},
      {"integer_sqrt", "asks for 'sqrt' of i32"},
      {"wide_bitcast", "asks for 'bitcast' of f32 to give f64"},
      {"untyped_cast", "asks for a cast without a type"},
      {"misspelt", "unknown primitive 'sqtr'; did you mean 'sqrt'?"},
      {"few", "gives 'fma' 2 operands, and it takes 3"},
      {"no_type", "unknown type 'f8'"},
      {"real_integer", "a real constant of type i32"},
      {"large", "256 as u8"},
      {"no_operand", "asks for operand 5 of 0"},
      {"no_stage", "asks for stage 99 of"},
      {"retyped", "replaces a value of type f32 by one of type i32"},
      {"nothing", "gives NULL for an expression"},
      {"nested", "starts a rewrite inside a rule"},
      {"stray", "the pass 'test.err' of the plugin 'p.so' left the IR of stray broken"},
      {"disliked", "k.yaml:5:15: error: this chip has no exp [test.err]"}};
  compile_test_plugin(7);
  for (int i = 0; i < COUNT_OF(cases); i++) {
    const char *description = arena_format(
        test_arena(),
        "ops:\n  %s:\n    inputs: {x: 'f32[N]'}\n    outputs: [y]\n    body: y = exp(x) * x\n",
        cases[i][0]);
    Built built = build_words(FILES("k.yaml", description), WORDS("k.yaml", "--plugin=p.so"));
    EXPECT_INT(built.status, KILN_FAILED);
    EXPECT_CONTAINS(built.messages, cases[i][1]);
  }
}

static void a_jit_reports_a_failed_pass(void) {
  compile_test_plugin(7);
  kiln_jit *jit = jit_of("ops: {disliked: {inputs: {x: 'f32[N]'}, outputs: [y], body: y = exp(x)}}",
                         WORDS("--plugin=p.so"));
  kiln_diagnostics *diagnostics = NULL;
  kiln_argument arguments[] = {{NULL}, {NULL}, {.integer = 0}};
  EXPECT_INT(kiln_function_call(kiln_jit_at(jit, 0), NULL, arguments, 3, &diagnostics),
             KILN_FAILED);
  EXPECT(!kiln_diagnostics_at(diagnostics, 1));
  EXPECT_CONTAINS(take_text(&diagnostics), "this chip has no exp");
  EXPECT_INT(kiln_function_probe(kiln_jit_at(jit, 0), arguments, 3), KILN_NOT_COMPILED);
}

static void mistakes_at_the_start_are_diagnostics(void) {
  static const char *const cases[][2] = {
      {"MISTAKE=@simplifed", "unknown point 'simplifed'; did you mean 'simplified'?"},
      {"MISTAKE=tidy", "cannot name a pass 'tidy'; write OWNER.PASS"},
      {"MISTAKE=a.", "cannot name a pass 'a.'"},
      {"MISTAKE=a.b/c", "cannot name a pass 'a.b/c'"},
      {"MISTAKE=test.err", "a pass named 'test.err', which is taken"},
      {"MISTAKE=", "lacks a name, a summary, a point or a function"},
      {"MISTAKE=*a.b", "an extension such as '.model'"},
      {"MISTAKE=*.wrapped.yaml", "and so does 'p.so'"}};
  compile_test_plugin(7);
  write_file("k.yaml", sevens);
  for (int i = 0; i < COUNT_OF(cases); i++) {
    Outcome outcome = RUN("env", cases[i][0], kiln_program(), "check", "k.yaml", "--plugin=p.so");
    EXPECT_STATUS(outcome, 1);
    EXPECT_CONTAINS(outcome.err, cases[i][1]);
  }
}

static void expect_refusal(const char *plugin, const char *message) {
  Outcome outcome = BUILD("k.yaml", "--plugin", plugin);
  EXPECT_STATUS(outcome, 1);
  EXPECT_CONTAINS(outcome.err, message);
  EXPECT(!file_exists("out"));
}

static void refuses_what_is_no_plugin_for_this_kiln(void) {
  static const char *const cases[][2] = {
      {"-DENTRY=kiln_plugin_entry = {2, 8, 0}", "has the ABI version 2, and this kiln has 1"},
      {"-DENTRY=kiln_plugin_entry = {1, sizeof(kiln_host) + 8, 0}", "compiled for a newer kiln"},
      {"-DENTRY=kiln_plugin_entry = {1, sizeof(kiln_host), 0}", "has no function to start it"},
      {"-DENTRY=other = {1, 8, 0}", "'p.so' is not a plugin for kiln"}};
  write_file("k.yaml", sevens);
  write_file("p.c", "#include <kiln/plugin.h>\nconst kiln_plugin ENTRY;\n");
  for (int i = 0; i < COUNT_OF(cases); i++) {
    compile_plugin("p.c", "p.so", cases[i][0]);
    expect_refusal("p.so", cases[i][1]);
  }
  REQUIRE(truncate("p.so", 1000) == 0);
  expect_refusal("p.so", "the plugin 'p.so' is cut short");
  expect_refusal("p.c", "is not a shared library");
  expect_refusal("libm.so.6", "cannot read 'libm.so.6'");
  write_file("p.c", "void missing(void);\nvoid (*use)(void) = missing;\n");
  REQUIRE_SUCCESS(COMPILE_C("-shared", "-fPIC", "p.c", "-o", "p.so"));
  expect_refusal("p.so", "undefined symbol: missing");
}

TEST_MAIN(TEST(the_example_pass_rewrites_sigmoids), TEST(the_example_frontend_reads_polynomials),
          TEST(the_manuals_pass_works), TEST(a_frontend_gives_descriptions_or_ir),
          TEST(passes_see_the_ir_at_each_point), TEST(a_pass_is_like_any_other),
          TEST(the_cache_follows_a_plugins_contents),
          TEST(the_cache_never_stands_in_for_a_plugins_pass),
          TEST(a_process_never_takes_an_old_plugin_for_a_new_one),
          TEST(mistakes_in_a_pass_are_diagnostics), TEST(a_jit_reports_a_failed_pass),
          TEST(mistakes_at_the_start_are_diagnostics),
          TEST(refuses_what_is_no_plugin_for_this_kiln))
