// Passes on the text of the IR: those of --pass, and those of a plugin in a request.
#include <string.h>

#include "kiln/plugin.h"
#include "tests/api/requests.h"
#include "tests/support/checkpoints.h"

static const char *const points[] = {"read",  "simplified", "specialized",
                                     "fused", "planned",    "lowered"};

// A const that passes derive another from, a guard, a loop and a reduction.
static const char ops[] =
    "ops:\n  f:\n    inputs: {x: 'f32[M, 32]'}\n    consts: {w: w.npy}\n    outputs: [y]\n"
    "    specialize: [M == 1]\n    body: |\n      for k in range(M):\n"
    "        x = x / 2\n      y = x @ (w * 2) + 7\n";

static void write_sources(void) {
  write_file("k.yaml", ops);
  save_npy("w.npy", noise(TYPE_F32, 32, 32, 1, 1));
  save_npy("x.npy", noise(TYPE_F32, 9, 32, 1, 2));
}

#define RUN_OP(...) KILN("run", "k.yaml", "x=x.npy", "-oout", __VA_ARGS__)

static double last_result(void) {
  Array y = load_npy("out/y.npy");
  return ((const float *)y.data)[array_count(&y) - 1];
}

static void a_command_changes_the_result_at_each_point(void) {
  write_sources();
  REQUIRE_SUCCESS(RUN_OP("--verify"));
  double plain = last_result();
  for (int i = 0; i < COUNT_OF(points); i++) {
    const char *pass = FORMAT("--pass=%s=sed -E 's/(f32\\(|i64\\(|constant )7/\\19/'", points[i]);
    EXPECT_SUCCESS(RUN_OP(pass));
    EXPECT_NEAR(last_result(), plain + 2, 1e-5);
    EXPECT_SUCCESS(RUN_OP("--verify", FORMAT("--pass=%s=cat; echo '# read again'", points[i])));
  }
  EXPECT_CONTAINS(RUN_OP("--verify", "--pass=read=true", "--pass=read=sed 's/(7/(8/'").err,
                  "after the pass 'command.read-2'");
}

static void a_pass_may_add_stages_and_consts(void) {
  write_file("k.yaml", "ops: {f: {inputs: {x: 'f32[]'}, outputs: [y], body: y = x}}");
  write_file(
      "new.kir",
      "kiln-ir 2\nsymbol run_f\ntargets x86-64\nfunction f\n  input x: f32[]\n  output y: f32[]\n"
      "  const c: f32[2]\n    0000803f00000040\n"
      "  map t: f32[]\n    t = mul(x[], c[1])\n  map y: f32[] into y\n    y = add(t[], c[0])\n");
  REQUIRE_SUCCESS(
      KILN("run", "k.yaml", "x=5", "-oout", "--target=x86-64", "--pass=read=cat new.kir"));
  EXPECT_NEAR(last_result(), 11, 0);
}

static void mistakes_are_diagnostics(void) {
  static const char *const cases[][2] = {
      {"--pass=read=echo no >&2; exit 3", "the command 'echo no >&2; exit 3' exits with 3:\nno\n"},
      {"--pass=read=sed s/div/divide/", "(f after 'command.read'):"},
      {"--pass=fused=echo nonsense", "note: the pass 'command.fused' wrote that"},
      {"--pass=read=sed s/run_f/run_g/", "a pass cannot change the symbol"},
      {"--pass=read=sed 's/dimension M/&\\n  dimension N/'", "a pass cannot change the signature"},
      {"--pass=read=sed 's/const w: f32.32/&0/'", "'w' needs 40960 bytes"},
      {"--pass=planed=cat", "did you mean 'planned'"},
      {"--pass=planned", "takes POINT=COMMAND"}};
  write_sources();
  for (int i = 0; i < COUNT_OF(cases); i++)
    EXPECT_CONTAINS(RUN_OP(cases[i][0]).err, cases[i][1]);
  EXPECT(!file_exists("out"));
}

static void negate(const kiln_host *kiln, kiln_translation *translation, const char *text,
                   size_t length, void *user) {
  const char *at = strstr(text, "abs(");
  if (!at) {
    kiln->reject(translation, 2, 1, user);
    return;
  }
  kiln->write(translation, text, (size_t)(at - text));
  kiln->write(translation, "neg", 3);
  kiln->write(translation, at + 3, length - (size_t)(at + 3 - text));
}

static void start(const kiln_host *kiln, kiln_registry *registry) {
  kiln->add_text_pass(registry, "test.negate", "Negate", "planned", negate,
                      (void *)"it has no abs");
}

static void a_request_brings_plugins_of_its_own(void) {
  write_file("k.yaml", "ops: {f: {inputs: {x: 'f32[]'}, outputs: [y], body: y = abs(x)},\n"
                       "      g: {inputs: {x: 'f32[]'}, outputs: [y], body: y = x}}");
  const kiln_plugin *plugin = &(kiln_plugin){KILN_PLUGIN_ABI, sizeof(kiln_host), start};
  const char *words[] = {"k.yaml", "--op=g"};
  kiln_request request = {sizeof request, words, 1, .plugins = &plugin, .plugin_count = 1};
  kiln_jit *jit = NULL;
  REQUIRE(kiln_jit_create(&request, &jit, NULL) == KILN_OK);
  float y = 0;
  EXPECT_INT(CALL(kiln_jit_find(jit, "f"), {&(float){2}}, {&y}), KILN_OK);
  EXPECT(y == -2);
  kiln_jit_destroy(jit);

  request.word_count = 2;
  kiln_outputs *outputs = NULL;
  kiln_diagnostics *diagnostics = NULL;
  EXPECT_INT(kiln_explain(&request, &outputs, &diagnostics), KILN_FAILED);
  EXPECT_CONTAINS(kiln_diagnostics_text(diagnostics),
                  "(g before 'test.negate'):2:1: error: it has no abs\nlevel schedule\n");
  kiln_diagnostics_destroy(diagnostics);
  request.plugin_count = 0;
  REQUIRE(kiln_explain(&request, &outputs, NULL) == KILN_OK);
  EXPECT_STRING(kiln_outputs_find(outputs, "explanation")->bytes,
                KILN("explain", "k.yaml", "--op=g").out);
  kiln_outputs_destroy(outputs);
}

TEST_MAIN(TEST(a_command_changes_the_result_at_each_point), TEST(a_pass_may_add_stages_and_consts),
          TEST(mistakes_are_diagnostics), TEST(a_request_brings_plugins_of_its_own))
