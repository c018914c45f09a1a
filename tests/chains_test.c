// Contractions that share rows: what they store, as `explain` tells it, and their results through
// the standard ops and gradients, which the random programs do not use.
#include <string.h>

#include "tests/support/process.h"

#define HEADS "inputs: {q: 'f32[H, L, D]', k: 'f32[H, S, D]', v: 'f32[H, S, D]'}"
#define LAYERS "inputs: {x: 'f32[L, D]', a: 'f32[D, S]', b: 'f32[S, D]'}, outputs: [y]"
#define SHIFTED "s = q @ k.mT\\ns = s - max(s, axis=-1, keepdims=True)\\n"

typedef struct Form {
  const char *name, *function, *signature, *body;
  bool keeps_rows;
} Form;

static const Form attentions[] = {
    {"an epsilon", "f", HEADS ", outputs: [y]",
     SHIFTED "y = exp(s) @ v / (sum(exp(s), axis=-1, keepdims=True) + 1e-6)", false},
    {"exp2", "f", HEADS ", outputs: [y]",
     SHIFTED "e = exp2(s * 0.18)\\ny = e / sum(e, axis=-1, keepdims=True) @ v", false},
    {"a cast", "f", HEADS ", outputs: {y: 'bf16[H, L, D]'}",
     "y = bf16(softmax(q @ k.mT, axis=-1)) @ bf16(abs(v))", true},
    {"a logsumexp", "f", HEADS ", outputs: [y, l]",
     "s = q @ k.mT\\ny = softmax(s, axis=-1) @ v\\nl = logsumexp(s)", false},
    {"a sigmoid", "f", HEADS ", outputs: [y]", "y = sigmoid(q @ k.mT) @ v", false},
    {"dropout", "f", HEADS ", outputs: [y]",
     "y = dropout(softmax(q @ k.mT, axis=-1), p=0.25, seed=7) @ v", false},
    {"a reshape", "f", HEADS ", outputs: [y], require: [H % 2 == 0]",
     "p = softmax(reshape(q @ k.mT, (H // 2, 2, L, S)), axis=-1)\\ny = reshape(p, (H, L, S)) @ v",
     false},
    {"a gradient", "f_grad", HEADS ", outputs: [y], grad: [q, k, v]",
     "y = scaled_dot_product_attention(q, k, v, is_causal=True)", true},
};

static void write_op(const char *signature, const char *body) {
  write_file("k.yaml", FORMAT("include: [std]\nops: {f: {%s, body: \"%s\"}}\n", signature, body));
}

// The sum of the `= 1,024 bytes` in the lines about the workspace, which is that of one thread.
static int64_t workspace_in(Outcome outcome) {
  const char *line = EXPECT_SUCCESS(outcome) ? strstr(outcome.out, "\n    workspace ") : NULL;
  int64_t total = 0;
  for (; line && (!total || strspn(line + 1, " ") > 4); line = strchr(line + 1, '\n')) {
    int64_t bytes = 0;
    for (const char *at = strchr(line, '=') + 2; *at != ' '; at++)
      bytes = *at == ',' ? bytes : 10 * bytes + *at - '0';
    total += bytes;
  }
  EXPECT(total > 0);
  return total;
}

#define WORKSPACE(...) workspace_in(KILN("explain", "k.yaml", "--target=x86-64-v3", __VA_ARGS__))

// It may grow with the keys only if it keeps whole rows.
static void expect_no_scores(const Form *form, const char *math, bool keeps_rows) {
  enum { SCORES = 4 * 8 * 2048 * 1024 };
  write_op(form->signature, form->body);
  int64_t bytes = WORKSPACE("--op", form->function, math, "H=8", "L=2048", "S=1024", "D=64");
  int64_t longer = WORKSPACE("--op", form->function, math, "H=8", "L=2048", "S=4096", "D=64");
  EXPECT_THAT(bytes < SCORES / 32 && (longer > bytes) == keeps_rows,
              "with %s the workspace has %lld bytes, and %lld for more keys", form->name,
              (long long)bytes, (long long)longer);
}

static void attention_stores_no_scores(void) {
  for (const Form *form = attentions; form < attentions + COUNT_OF(attentions); form++)
    expect_no_scores(form, "--math=default", form->keeps_rows);
  expect_no_scores(&attentions[0], "--math=fast", false);
  expect_no_scores(&attentions[0], "--math=strict", true);
}

static void layers_are_one_kernel_if_rows_are_many_and_narrow(void) {
  write_op(LAYERS, "y = gelu(x @ a) @ b + x");
  EXPECT(WORKSPACE("L=4096", "D=64", "S=3072") < 4 * 4096 * 3072 / 32);
  EXPECT(WORKSPACE("L=32", "D=64", "S=3072") >= 4 * 32 * 3072);
  EXPECT(WORKSPACE("L=4096", "D=768", "S=3072") >= 4 * 4096 * 3072);
}

static void make_inputs(const char *shapes) {
  write_file(
      "inputs.yaml",
      FORMAT("include: [std]\nops:\n  f:\n    outputs: [a, b, c]\n    body: |\n"
             "      a, b, c = %s\n"
             "      a, b, c = rand(shape=a, seed=1), rand(shape=b, seed=2), rand(shape=c, seed=3)\n"
             "      a, b, c = 2 * a - 1, 2 * b - 1, 2 * c - 1\n",
             shapes));
  EXPECT_SUCCESS(KILN("run", "inputs.yaml", "--target=interp", "-o", "."));
}

static void attention_agrees_with_the_interpreter(void) {
  make_inputs("(2, 70, 10), (2, 150, 10), (2, 150, 10)");
  for (const Form *form = attentions; form < attentions + COUNT_OF(attentions); form++) {
    write_op(form->signature, form->body);
    EXPECT_SUCCESS(KILN("run", "k.yaml", "--op", form->function, "--verify", "-o", "out", "q=a.npy",
                        "k=b.npy", "v=c.npy", strcmp(form->function, "f") ? "d_y=a.npy" : NULL));
  }
}

static void const_weights_are_packed_at_compile_time(void) {
  make_inputs("(1030, 10), (10, 37), (37, 13)");
  write_op("inputs: {x: 'f32[1030, 10]'}, consts: {b: b.npy, c: c.npy}, outputs: [y]",
           "y = relu(x @ b) @ c");
  Outcome dump = KILN("opt", "k.yaml", "--target=x86-64-v3", "--stop-after=pack-consts");
  REQUIRE_SUCCESS(dump);
  EXPECT_CONTAINS(dump.out, "f32[3, 10, 16] from ");
  EXPECT_CONTAINS(dump.out, "f32[1, 37, 16] from ");
  EXPECT(!strstr(dump.out, "temporary"));
  EXPECT_SUCCESS(KILN("run", "k.yaml", "--verify", "-o", "out", "x=a.npy"));
}

TEST_MAIN(TEST(attention_stores_no_scores), TEST(layers_are_one_kernel_if_rows_are_many_and_narrow),
          TEST(attention_agrees_with_the_interpreter),
          TEST(const_weights_are_packed_at_compile_time))
