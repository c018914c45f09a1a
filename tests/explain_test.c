// Tests of `kiln explain` in each of its formats, and of variants' keys.
#include <stdlib.h>
#include <string.h>

#include "tests/support/process.h"

#define EXPLAIN(...) output_of(HERE, KILN("explain", "k.yaml", "--target=x86-64-v3", __VA_ARGS__))

static const char *output_of(Place place, Outcome outcome) {
  expect_status(place, outcome, 0);
  return outcome.out;
}

static void put_indented(Text *text, const char *lines, int indent) {
  while (*lines) {
    int length = (int)strcspn(lines, "\n");
    text_format(text, "%*s%.*s\n", indent, "", length, lines);
    lines += length + (lines[length] == '\n');
  }
}

// The op `f`, whose body starts on line 4.
static void write_op(const char *body, const char *keys) {
  Text text = {.arena = test_arena()};
  text_put(&text, "ops:\n  f:\n    body: |\n");
  put_indented(&text, body, 6);
  put_indented(&text, keys, 4);
  write_file("k.yaml", text_string(&text));
}

static int count(const char *text, const char *part) {
  int found = 0;
  for (; (text = strstr(text, part)); text++)
    found++;
  return found;
}

#define MATRIX "inputs: {x: 'f32[M, N]'}\n"

static void gives_the_reason_for_each_decision(void) {
  static const struct {
    const char *body, *keys, *remark;
  } cases[] = {
      {"t = x + 1\ny = t * 2", MATRIX "outputs: [y]", "t: each element is used once  (line 4)"},
      {"e = exp(x)\ny = e / sum(e, axis=1, keepdims=True)", MATRIX "outputs: [y]",
       "not inlined   e: cheaper to keep than to compute for each use  (line 4)"},
      {"s = sum(x, axis=1)\nc = sum(x * s[:, None], axis=0)", MATRIX "outputs: [c]",
       "fused         c: with s of line 4, as a reduction across its rows  (line 5)"},
      {"s = sum(x, axis=0)\ny = x - s", MATRIX "outputs: [y]",
       "y: apart from s of line 4, as it reads a reduction across rows"},
      {"y = exp(x)\nz = cumsum(y, axis=0)", MATRIX "outputs: [y, z]",
       "z: apart from y of line 4, as that would leave only columns"},
      {"y = exp(x)\nz = cumsum(y)", "inputs: {x: 'f32[N]'}\noutputs: [y, z]",
       "z: apart from y of line 4, as that would leave too few independent rows"},
      {"y = exp(v)\nz = x + y", "inputs: {x: 'f32[M, N]', v: 'f32[N]'}\noutputs: [y, z]",
       "z: apart from y of line 4, as they share no data as large as this stage"},
      {"y = -x\nz = -v", "inputs: {x: 'f32[M]', v: 'f32[N]'}\noutputs: [y, z]",
       "z: it shares no data with an earlier kernel"},
      {"y = exp(x)\nz = y + y @ y", "inputs: {x: 'f32[N, N]'}\noutputs: [y, z]",
       "z: apart from y of line 4, as that would make a cycle"},
      {"y = exp(x)\nz = y @ y.T", MATRIX "outputs: [y, z]", "z: a contraction starts a kernel"},
      {"p = x @ x.T\ny = sum(p, axis=1)", MATRIX "outputs: [y]",
       "y: apart from p of line 4, as only elementwise work can follow a contraction"},
      {"a = x.T.reshape(14, 6, 10).T.reshape(35, 24).T.reshape(4, 210).T.reshape(10, 84)\n"
       "y = a.T.reshape(6, 10, 14).T.reshape(14, 6, 10).T.reshape(35, 24).T.reshape(4, 210)",
       "inputs: {x: 'f32[6, 10, 14]'}\noutputs: [y]", "its subscripts are too long"},
      {"h[k[i]] += 1", "inputs: {k: 'i32[N]'}\noutputs: {h: 'i32[8]'}", "h: a scatter"},
      {"t = exp(x)\ny = t[k]", "inputs: {x: 'f32[256]', k: 'u8[N]'}\noutputs: [y]",
       "t: cheaper to keep than to compute for each use"},
      {"t = exp(x)\ny = t[k]", "inputs: {x: 'f32[V]', k: 'u8[N]'}\noutputs: [y]",
       "t: it is computed only where the data looks it up"},
      {"t = exp(x)\ny = t[1:]", "inputs: {x: 'f32[9]'}\noutputs: [y]",
       "t: no element is used twice"},
      {"h = exp(x)\nfor t in range(N):\n  h = h @ h\ny = h",
       "inputs: {x: 'f32[N, N]'}\noutputs: [y]", "h: a loop carries it from round to round"},
      {"x = x[::-1]", "inouts: {x: 'f32[N]'}",
       "copied        x: its new value goes to a temporary"},
      {"y = f32(f64(x))", MATRIX "outputs: [y]", "cast removed  f32 to f64: the next cast gives"},
      {"y = f32(f16(x))", MATRIX "outputs: [y]", "f32 to f16: rounds  (line 4)"},
      {"y = f32(f16(x))", MATRIX "outputs: [y]", "f16 to f32: widens for arithmetic"},
      {"y = i8(x)", MATRIX "outputs: [y]", "cast kept     f32 to i8: truncates and saturates"},
      {"y = u8(k)", "inputs: {k: 'i32[N]'}\noutputs: [y]", "cast kept     i32 to u8: wraps"},
      {"y[i] = x[k[i]]", "inputs: {x: 'f32[V]', k: 'i64[N]'}\noutputs: {y: 'f32[N]'}",
       "check kept    x: each read is tested"},
      {"h[k[i]] += 1", "inputs: {k: 'i32[N]'}\noutputs: {h: 'i32[8]'}", "h: each store is tested"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    write_op(cases[i].body, cases[i].keys);
    EXPECT_CONTAINS(EXPLAIN("--op=f"), cases[i].remark);
  }
}

static void is_silent_about_what_did_not_happen(void) {
  write_op("t = f64(x)\ny = f32(t)", MATRIX "outputs: [y]");
  const char *text = EXPLAIN("--op=f");
  static const char *const absent[] = {"cast kept", "check kept", "not inlined", "fused",
                                       "these sizes"};
  for (int i = 0; i < COUNT_OF(absent); i++)
    EXPECT_LACKS(text, absent[i]);
  EXPECT_CONTAINS(EXPLAIN("--disable-pass=simplify,inline,recompute"), "fused");
  write_op("y = argmax(x)", "inputs: {x: 'f32[99]'}\noutputs: [y]");
  EXPECT_LACKS(EXPLAIN("--op=f"), "wraps");
  write_op("y = -x", MATRIX "outputs: [y]");
  EXPECT_LACKS(EXPLAIN("--op=f"), "inlined");
  write_op("h[k[i]] += 1", "inputs: {k: 'u8[N]'}\noutputs: {h: 'i32[256]'}");
  EXPECT_LACKS(EXPLAIN("--op=f"), "check kept");
}

static void counts_bytes_and_operations(void) {
  write_op("y = a @ b", "inputs: {a: 'f32[M, K]', b: 'f32[K, N]'}\noutputs: [y]");
  const char *text = EXPLAIN("M=100", "K=20", "N=30");
  EXPECT_CONTAINS(text, "bytes in      4 * K * M + 4 * K * N = 10,400\n");
  EXPECT_CONTAINS(text, "writes        4 * M * N = 12,000 bytes of y\n");
  EXPECT_CONTAINS(text, "operations    2 * K * M * N = 120,000\n");
  EXPECT_CONTAINS(text, "bytes of scratch for each thread\n");
  EXPECT_CONTAINS(EXPLAIN("M=100"), "operations    2 * K * M * N\n");
  EXPECT_CONTAINS(EXPLAIN("M=281474976710656", "K=281474976710656", "N=1"),
                  "operations    2 * K * M * N\n");

  write_op("y = sum(x, axis=0)", MATRIX "outputs: [y]");
  text = EXPLAIN("M=1000", "N=10");
  EXPECT_CONTAINS(text, "operations    M * N = 10,000\n");
  EXPECT_CONTAINS(text, "bytes of temporary y\n");

  write_op("y[b, d] = x[k[b], d]",
           "inputs: {x: 'f32[V, D]', k: 'i64[B]'}\noutputs: {y: 'f32[B, D]'}");
  text = EXPLAIN("V=1000", "D=10", "B=2");
  EXPECT_CONTAINS(text, " = 96 bytes of k and x\n");
  EXPECT_CONTAINS(text, "workspace     none\n");

  write_op("y[i] = sum(x[i, k] for k in range(i))",
           "inputs: {x: 'f32[N, N]'}\noutputs: {y: 'f32[N]'}");
  EXPECT_CONTAINS(EXPLAIN("N=5"), "operations    N * mean_length_k\n");
}

static void tells_what_runs_for_the_sizes(void) {
  write_op("y = sum(x, axis=1)", "generic: {T: [f32, f64]}\ninputs: {x: 'T[M, N]'}\n"
                                 "outputs: [y]\nrequire: [M > 1]\nspecialize: [N % 64 == 0]");
  const char *text = EXPLAIN("N=128", "T=float64");
  EXPECT_CONTAINS(text, "f_f64  (k.yaml:2)\n");
  EXPECT_LACKS(text, "f_f32");
  EXPECT_CONTAINS(text, "checks        M > 1  (line 8)\n");
  EXPECT_CONTAINS(text, "variant 0, for x86-64-v3, when N % 64 == 0: runs for these sizes");
  EXPECT_CONTAINS(text, "variant 1, for x86-64-v3: not for these sizes");
  text = EXPLAIN("N=3");
  EXPECT_CONTAINS(text, "when N % 64 == 0: not for these sizes");
  EXPECT_CONTAINS(text, "variant 1, for x86-64-v3: runs for these sizes");
  EXPECT_CONTAINS(text, " and N >= 16: not for these sizes");
  EXPECT_CONTAINS(text, "kernel 1, when N < 16: runs for these sizes");
  EXPECT_LACKS(EXPLAIN("M=2"), "these sizes");
  text = EXPLAIN("M=1", "N=64");
  EXPECT_CONTAINS(text, "M > 1, which fails for these sizes");
  EXPECT_LACKS(text, "runs for");
}

static void names_the_values_of_each_kernel(void) {
  write_op("shifted = (x -\n  1)\ntotal = sum(exp(shifted), axis=0)\ny = x / total",
           MATRIX "outputs: [y]");
  const char *text = EXPLAIN("--op=f");
  EXPECT_CONTAINS(text, "values        shifted and total\n");
  EXPECT_CONTAINS(text, "values        y\n");
  EXPECT_CONTAINS(text, "store y as f32");
}

static void no_two_axes_or_temporaries_share_a_name(void) {
  write_op("y = repeat(repeat(x, 2, axis=0), 2, axis=1)", MATRIX "outputs: [y]");
  const char *text = EXPLAIN("--op=f");
  EXPECT_INT(count(text, " i in 0.."), count(text, " i.1 in 0.."));
  EXPECT_LACKS(text, "i,i,");
  write_op("y = (x @ x) @ (x.T @ x)", "inputs: {x: 'f32[64, 64]'}\noutputs: [y]");
  EXPECT_CONTAINS(EXPLAIN("--op=f"), "temporary matmul and temporary matmul.1\n");
}

// Each of these is slow whatever the plan.
static void points_out_what_is_slow(void) {
  static const struct {
    const char *body, *keys, *target, *finding;
  } cases[] = {
      {"y = x[k]", "inputs: {x: 'f32[256]', k: 'u8[8000]'}", "x86-64-v3",
       "gather        x is loaded with an address for each lane, about 8,000 elements  (line 4)"},
      {"y = x[k]", "inputs: {x: 'f32[256]', k: 'u8[N]'}", "x86-64-v3",
       "lane, in some of the loops"},
      {"y = exp(x[::9])", "inputs: {x: 'f32[72000]'}", "x86-64-v3",
       "stride        x is loaded lane by lane, about 8,000 elements"},
      {"y = exp(x[::9])", "inputs: {x: 'f32[72000]'}", "sm_80", "uncoalesced   x is loaded by"},
      {"y[t] = x[t] + (sqrt(y[t - 1]) if t > 0 else 0)", "inputs: {x: 'f32[N]'}", "x86-64-v3",
       "scalar        most of its work"},
      {"y = x\nfor t in range(1000):\n  y = exp(y * w[t])",
       "inputs: {x: 'f32[5]', w: 'f32[1000, 5]'}", "x86-64-v3", "idle lanes    about 38%"},
      {"y = a @ a", "inputs: {a: 'f16[512, 512]'}", "sm_80",
       "mma m16n8k16, which adds products of f16 to f32"},
      {"y = i32(a) @ i32(b)", "inputs: {a: 'u8[256, 256]', b: 'i8[256, 256]'}", "x86-64-v4-vnni",
       "vpdpbusd, which adds 4 products of u8 and i8 to each i32"},
      {"y = x * x", "inputs: {x: 'f64[4000]'}", "x86-64-v3", "instructions  about 1,000 vector"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    write_op(cases[i].body, FORMAT("%s\noutputs: [y]", cases[i].keys));
    EXPECT_CONTAINS(KILN("explain", "k.yaml", "--target", cases[i].target).out, cases[i].finding);
  }
  static const char *const absent[] = {"gather", "stride", "scalar", "idle", "uncoalesced"};
  for (int i = 0; i < COUNT_OF(absent); i++)
    EXPECT_LACKS(KILN("explain", "k.yaml", "--target=x86-64-v3,sm_80").out, absent[i]);
}

static void leaves_out_the_conditions_that_always_hold(void) {
  write_op("y = a @ b", "inputs: {a: 'f32[M, 288]', b: 'f32[288, 32]'}\noutputs: [y]");
  const char *text = KILN("explain", "k.yaml", "--target=sm_80").out;
  EXPECT_CONTAINS(text, "8 < M");
  EXPECT_LACKS(text, "8 < 32");
  EXPECT_LACKS(text, "288 > ");
}

static void tells_what_was_chosen_and_what_came_second(void) {
  write_op("y = a @ a", "inputs: {a: 'f32[300, 300]'}\noutputs: [y]");
  const char *text = EXPLAIN("--op=f");
  EXPECT_CONTAINS(text, "choices       group 0 plan=tiles lanes=");
  EXPECT_CONTAINS(text, "000 cycles\n      second        ");
  const char *other = strstr(text, "other plan    plan=");
  REQUIRE(other);
  EXPECT(strtod(strstr(other, ", at ") + strlen(", at "), NULL) > 1);
  EXPECT_CONTAINS(EXPLAIN("--format=html"), "<th>second</th>");
  write_op("y = sum(x)", "inputs: {x: 'f32[N]'}\noutputs: [y]");
  EXPECT_CONTAINS(EXPLAIN("--op=f"), "cycles, at the middling sizes");
  EXPECT_CONTAINS(EXPLAIN("--op=f"), "part of the plan of kernel 0");
}

static void the_manifest_has_the_same_keys(void) {
  write_op("y[i] = x[k[i]]", "generic: {T: [f32]}\ninputs: {x: 'T[V]', k: 'i32[N]'}\n"
                             "outputs: {y: 'T[N]'}\nspecialize: [V <= 1000]");
  REQUIRE_SUCCESS(KILN("build", "k.yaml", "-oout", "--target=x86-64-v3"));
  const char *text = EXPLAIN("--op=f");
  static const char *const starts[] = {
      "op=f T=f32 facts=(V <= 1000) target=x86-64-v3 index=32 schedule=(threads(i) tile(i:",
      "op=f T=f32 facts=() target=x86-64-v3 index=64 schedule=(threads(i) tile(i:"};
  for (int i = 0; i < COUNT_OF(starts); i++) {
    const char *key = strstr(text, starts[i]);
    REQUIRE(key);
    EXPECT_CONTAINS(file_text("out/k.manifest.json"),
                    arena_format(test_arena(), "\"key\": \"%.*s\"", (int)strcspn(key, "\n"), key));
  }
  write_op("y = x + 1", MATRIX "outputs: [y]");
  EXPECT_CONTAINS(EXPLAIN("--op=f"), "x8))\n");
  EXPECT_CONTAINS(KILN("explain", "k.yaml", "--target=x86-64-v4").out, "x16))\n");
}

static void refuses_bad_requests(void) {
  static const struct {
    const char *word;
    int status;
    const char *message;
  } cases[] = {
      {"--format=htm", 2, "unknown format 'htm' for --format; did you mean 'html'?"},
      {"other.yaml", 2, "expected NAME=VALUE after the description"},
      {"--op=g", 1, "'k.yaml' has no op 'g'"},
      {"n=3", 1, "'n' is not a dimension, an integer attr or a generic; did you mean 'N'?"},
      {"N=-1", 1, "the dimension N must be an integer from 0 to"},
      {"T=i8", 1, "no function has these generics; expected T=f32 or T=f64"},
      {"-omissing/page.html", 1, "cannot write 'missing/page.html'"},
  };
  write_op("y = -x", "generic: {T: [f32, f64]}\ninputs: {x: 'T[N]'}\noutputs: [y]");
  for (int i = 0; i < COUNT_OF(cases); i++) {
    Outcome outcome = KILN("explain", "k.yaml", cases[i].word);
    EXPECT_STATUS(outcome, cases[i].status);
    EXPECT_CONTAINS(outcome.err, cases[i].message);
    EXPECT_STRING(outcome.out, "");
  }
}

static void draws_kernels_as_clusters(void) {
  write_op("y = exp(x)\nz = y @ y.T", MATRIX "outputs: [z]");
  const char *graph = EXPLAIN("--format=dot");
  EXPECT_INT(count(graph, "subgraph cluster_"), 5); // the function, its variant and three kernels
  EXPECT_CONTAINS(graph, "label=\"temporary y\\nf32[M * N]\\n\"");
  EXPECT_INT(count(graph, "not fused: a contraction"), 1);
  if (!has_program("dot")) {
    skip_test("Graphviz is not installed");
    return;
  }
  EXPLAIN("--format=dot", "-ok.dot");
  Outcome drawing = RUN("dot", "-Tplain", "k.dot");
  EXPECT_SUCCESS(drawing);
  EXPECT_INT(count(drawing.out, "\nedge "), count(graph, " -> "));
  EXPECT_INT(count(drawing.out, "\nnode "), count(graph, " [shape="));
}

static void the_page_links_everything_to_the_source(void) {
  write_op("t = x + 1\ny = sqrt(t)", MATRIX "outputs: [y]");
  EXPECT_STRING(EXPLAIN("--format=html", "-o", "page.html"), "");
  const char *page = file_text("page.html");
  EXPECT_CONTAINS(page, "<li data-line=\"5\">      y = sqrt(t)</li>");
  EXPECT_CONTAINS(page, "<tr data-line=\"4\"><th>inlined</th>");
  EXPECT_CONTAINS(page, "<div data-line=\"5\">\tvsqrtps");
  EXPECT_CONTAINS(page, "<div data-line=\"4\">\tvaddps");
  EXPECT_CONTAINS(page, "<summary>00 frontend <ins>");
  EXPECT_CONTAINS(page, "<del>-  map t: f32[M, N]");
  EXPECT_CONTAINS(page, " unroll <small>no change</small>");
  static const char *const absent[] = {"\t.loc", "\t.cfi", " src=", " href=", "url(", "@import"};
  for (int i = 0; i < COUNT_OF(absent); i++)
    EXPECT_LACKS(page, absent[i]);
}

static void the_users_text_stays_text(void) {
  const char *path = "a\"<b>&amp;\\N.yaml";
  write_op("y = -x  # </li></script><script>x()</script>",
           "doc: \"<i>\\\"q\\\" &lt; \\\\N \\e[2J\\n]; }\\\\\"\n" MATRIX "outputs: [y]\n"
           "require: [M <N]\nspecialize: [M <2]");
  write_file(path, file_text("k.yaml"));
  const char *page = output_of(HERE, KILN("explain", path, "--format=html"));
  EXPECT_INT(count(page, "<script"), 1);
  EXPECT_INT(count(page, "</script"), 1);
  EXPECT_CONTAINS(page, "<title>a&quot;&lt;b&gt;&amp;amp;\\N.yaml");
  EXPECT_CONTAINS(page, "# &lt;/li&gt;&lt;/script&gt;");
  EXPECT_CONTAINS(page, "<p>&lt;i&gt;&quot;q&quot; &amp;lt; \\N  [2J\n]; }\\</p>");
  static const char *const absent[] = {"<b>", "<i>", "<N", "<2", "\033"};
  for (int i = 0; i < COUNT_OF(absent); i++)
    EXPECT_LACKS(page, absent[i]);
  EXPECT_LACKS(EXPLAIN("--format=text"), "\033");

  EXPECT_CONTAINS(EXPLAIN("--format=dot"), "<i>\\\"q\\\" &amp;lt; \\\\N  [2J\\l]; }\\\\\\l\";");
  if (!has_program("dot")) {
    skip_test("Graphviz is not installed");
    return;
  }
  EXPLAIN("--format=dot", "-ok.dot");
  Outcome drawing = RUN("dot", "-Tsvg", "k.dot");
  EXPECT_SUCCESS(drawing);
  EXPECT_CONTAINS(drawing.out, ">&lt;i&gt;&quot;q&quot; &amp;lt; \\N ");
  EXPECT_CONTAINS(drawing.out, ">]; }\\</text>");
}

static void explains_the_examples_in_every_format(void) {
  static const char *const files[] = {"examples/nn.yaml", "examples/image.yaml"};
  static const char *const formats[] = {"text", "dot", "html"};
  for (int i = 0; i < COUNT_OF(files); i++)
    for (int j = 0; j < COUNT_OF(formats); j++) {
      Outcome outcome = KILN("explain", source_path(files[i]), "--format", formats[j]);
      EXPECT_CONTAINS(output_of(HERE, outcome), "kernel 0");
      EXPECT_STRING(outcome.err, "");
    }
}

TEST_MAIN(TEST(gives_the_reason_for_each_decision), TEST(is_silent_about_what_did_not_happen),
          TEST(counts_bytes_and_operations), TEST(tells_what_runs_for_the_sizes),
          TEST(names_the_values_of_each_kernel), TEST(no_two_axes_or_temporaries_share_a_name),
          TEST(points_out_what_is_slow), TEST(tells_what_was_chosen_and_what_came_second),
          TEST(leaves_out_the_conditions_that_always_hold), TEST(the_manifest_has_the_same_keys),
          TEST(refuses_bad_requests), TEST(draws_kernels_as_clusters),
          TEST(the_page_links_everything_to_the_source), TEST(the_users_text_stays_text),
          TEST(explains_the_examples_in_every_format))
