// Each mistake in a description gets one message, at the place that `$` marks, which names its
// cause.
#include <string.h>

#include "frontends/description.h"
#include "tests/support/harness.h"

typedef struct Mistake {
  const char *text, *message;
} Mistake;

#define OP "ops:\n  f:\n"
#define INPUT OP "    inputs:\n      x: f32[N]\n"
#define COPY "    outputs: [y]\n    body: y = x\n"

static const char body_head[] = OP "    inputs:\n      x: f32[M, N]\n      w: f32[K]\n"
                                   "      ids: i64[M]\n      b: f32[N]?\n"
                                   "    attrs:\n      flag: bool\n      k: i64\n"
                                   "    inouts:\n      h: i32[M]\n"
                                   "    outputs:\n      y: f32[M, N]\n    body: |\n      ";

static Diagnostics read_text(const char *text, size_t length) {
  Diagnostics diagnostics = {.arena = test_arena()};
  bool is_valid = read_description("f.yaml", text, length, &diagnostics, &(Functions){0});
  EXPECT_INT(is_valid, diagnostics.error_count == 0);
  return diagnostics;
}

static const char *messages_for(const char *text, size_t length) {
  Diagnostics diagnostics = read_text(text, length);
  Text messages = {.arena = test_arena()};
  diagnostics_print(&diagnostics, &messages);
  return text_string(&messages);
}

static void check_file(const char *marked, const char *message) {
  const char *mark = strchr(marked, '$');
  REQUIRE(mark);
  int line = 1;
  int column = 1;
  for (const char *at = marked; at < mark; at++) {
    line += *at == '\n';
    column = *at == '\n' ? 1 : column + ((*at & 0xc0) != 0x80);
  }
  const char *text = arena_format(test_arena(), "%.*s%s", (int)(mark - marked), marked, mark + 1);
  const char *said = messages_for(text, strlen(text));
  const char *start = arena_format(test_arena(), "f.yaml:%d:%d: error: ", line, column);
  const char *cause = strstr(said, message);
  EXPECT_THAT(strstr(said, start) == said && cause && cause < strchr(said, '\n') &&
                  !strstr(cause, ": error: "),
              "wanted %s...%s, got\n%s", start, message, said);
}

static void check_files(const Mistake *mistakes, int count) {
  for (int i = 0; i < count; i++)
    check_file(mistakes[i].text, mistakes[i].message);
}

static void check_bodies(const Mistake *mistakes, int count) {
  for (int i = 0; i < count; i++) {
    Text text = {.arena = test_arena()};
    text_put(&text, body_head);
    for (const char *at = mistakes[i].text; *at; at++)
      text_format(&text, "%c%s", *at, *at == '\n' ? "      " : "");
    check_file(text_string(&text), mistakes[i].message);
  }
}

static void bad_yaml(void) {
  static const Mistake mistakes[] = {
      {"$", "there are no ops"},
      {"$- a", "starts with 'ops:'"},
      {OP "    inputs: {x: f32$[M, N]}\n", "needs quotes"},
      {OP "$\tinputs:\n", "not tabs"},
      {INPUT "      $x: f64[N]\n", "duplicate key 'x', first given on line 4"},
      {OP "    doc: caf$\xff\n", "UTF-8"},
      {OP "    doc: $\"a\\0\"\n", "NUL"},
      {OP "    body: y$: f32[N]\n", "quote a value"},
      {"ops: &a\n  f: $*a\n", "must come after its anchor"},
      {INPUT "    specialize:\n      - $!flag\n", "write 'not'"},
      {INPUT COPY "$---\nops:\n", "one YAML document"},
      {OP "    <<: $3\n", "merges a mapping"},
  };
  check_files(mistakes, COUNT_OF(mistakes));
}

static void bad_schema(void) {
  static const Mistake mistakes[] = {
      {"modules: []\nkiln: $2\n", "version 2, and this kiln reads up to 1; use a newer kiln"},
      {"kiln: $1.0\n", "write 'kiln: 1'"},
      {"$softmax:\n", "the keys here are kiln, ops"},
      {OP "    $imputs:\n", "did you mean 'inputs'?"},
      {"ops:\n  $my-op:\n", "cannot be a name"},
      {OP "    attrs: {$k:i32}\n", "space after the colon"},
      {"ops:\n  $f:\n    body: y = 1\n", "writes nothing"},
      {"ops:\n  $f:\n    outputs: [y]\n", "no statements"},
      {OP "    outputs:\n      - $y: f32[N]\n", "only names"},
      {OP "    inputs: $[x]\n", "a name and its type"},
      {INPUT "    outputs:\n      y: f32[N]\n      $extra: f32[N]\n    body: y = x",
       "'extra' is never assigned"},
      {INPUT "    outputs: [$x]\n    body: x = 1", "declared twice"},
      {INPUT "      z: $float[N]\n" COPY, "unknown type 'float'"},
      {INPUT "      z: $f32\n" COPY, "needs its axes"},
      {INPUT "      z: f32[N $/ 2]\n" COPY, "// divides integers"},
      {INPUT "      $z: f32[-1]\n" COPY, "is negative"},
      {INPUT "      z: f32[N] = $0\n" COPY, "only attrs have defaults"},
      {INPUT "    inouts:\n      $z: f32[N]?\n" COPY, "only inputs can be optional"},
      {INPUT "    attrs:\n      k: $i32[N]\n" COPY, "an attr is one number"},
      {INPUT "    attrs:\n      k: u8 = $256\n" COPY, "256 does not fit in u8"},
      {INPUT "    attrs:\n      k: i64 = $N\n" COPY, "must be a constant"},
      {INPUT "    generic: {T: [$0.5]}\n" COPY, "types or integers"},
      {INPUT "    generic: {$T: [f32, float32]}\n" COPY, "each value of a generic once"},
      {INPUT "    generic: {$T: []}\n" COPY, "needs values"},
      {INPUT "    require: [aligned$(x, 64)]\n" COPY, "put quotes around"},
      {INPUT "    require: N $= 4\n" COPY, "compare with '=='"},
      {INPUT "    require: [N > 4, $N < 4]\n" COPY, "N < 4, which never holds"},
      {INPUT "    specialize: $x[0] > 0\n" COPY, "cannot read tensors"},
      {INPUT "    specialize: aligned(x, $48)\n" COPY, "power of two"},
  };
  check_files(mistakes, COUNT_OF(mistakes));
}

#define LIST_OF_TWO INPUT "      xs: f32[N] * 2\n    outputs: [y]\n    body: y = "
#define BOUNDED INPUT "    outputs:\n      y: f32[K <= N]\n"

static void bad_signatures(void) {
  static const Mistake mistakes[] = {
      {INPUT "      z: f32[..., $..., N]\n" COPY, "only once"},
      {INPUT "    outputs: [y]\n    body: |\n      t: f32[$..., N]\n", "if the signature has it"},
      {INPUT "      z: f32[N] * $C\n" COPY, "generic: {C: [2, 3]}"},
      {INPUT "      z: f32[N] * $0\n" COPY, "from 1 to 1000"},
      {INPUT "      $z: f32[N] * 2?\n" COPY, "cannot be optional"},
      {INPUT "    attrs:\n      $k: i64 * 2\n" COPY, "an attr is one number"},
      {INPUT "    outputs:\n      y: f32[N] * 2\n    body: $y = x", "is a list"},
      {INPUT "    outputs:\n      y: f32[N] * 2\n    body: $y = [x]", "is 2, not 1"},
      {LIST_OF_TWO "$mean(xs)", "needs an axis"},
      {LIST_OF_TWO "sum(xs[k] for k in range($N))", "known at compile time"},
      {LIST_OF_TWO "sum(t for t in xs if N $> 2)", "decided at compile time"},
      {INPUT "      z: f32[N] $strides(2, 1)\n" COPY, "as many strides"},
      {INPUT "      z: f32[N] strides($step)\n" COPY, "under 'attrs'"},
      {INPUT "      $z: f32[N] strides(-1)\n" COPY, "is negative"},
      {INPUT "    in_place: {$x: y}\n" COPY, "no output 'x'"},
      {INPUT "    in_place: {y: x, $z: x}\n    outputs: [y, z]\n    body: y = x", "cannot both"},
      {INPUT "    consts: {c: $none.npy}\n" COPY, "no file 'none.npy'"},
      {INPUT "      z: f32[K $<= N]\n" COPY, "an axis of an output"},
      {BOUNDED "      z: f32[N, $K + 1]\n    body: y = x", "the data decides 'K'"},
      {BOUNDED "    body: $K = 1; y = x", "cut the value"},
      {BOUNDED "    body: $y = nonzero(x)", "nonzero(x)[0]"},
      {BOUNDED "    body: y = x[x > 0] $+ x[x > 1]", "do not broadcast"},
      {BOUNDED "    body: y = $x[x[1:] > 0]", "does not match"},
      {BOUNDED "      z: f32[N, $K] strides(N, 1)\n    body: y = x", "remove the strides"},
      {BOUNDED "      z: f32[K]\n    body: y = x[x > 0]; $z = x[x < 0]", "share the length"},
      {INPUT "    outputs: [$y]\n    body: y = x[x > 0]", "f32[K <= N]"},
      {INPUT "    outputs: {y: 'f32[N]'}\n    body: $y = x[x > 0]", "declare it with a bound"},
      {INPUT "    generic: {T: [f32, $4]}\n" COPY, "all of one kind"},
      {INPUT "    generic: {T: [$float]}\n" COPY, "unknown type 'float'"},
      {INPUT "      z: f32[$x.shape[0]]\n" COPY, "'x' is a tensor"},
      {INPUT "      z: (f32 $if True else i32)[N]\n" COPY, "starts with a type's name"},
  };
  check_files(mistakes, COUNT_OF(mistakes));
}

static void places_inside_scalars(void) {
  static const Mistake mistakes[] = {
      {INPUT "    outputs: [y]\n    body: &b  # note\n      |2-\n\n      # \xc3\xa9\n      y = (x "
             "+\n         $z)",
       "'z'"},
      {INPUT "    outputs: [y]\n    body: >\n      y = x\n      + x\n\n      y = $z", "'z'"},
      {INPUT "    outputs: [y]\n    body: \"t = \\x78\\n\\\n      y\\u0020= \\\"\\u00e9\\\" + $z\"",
       "'z'"},
      {INPUT "    outputs: [y]\n    body: 'y = pad(x, 1, ''\xc3\xa9'', $z)'", "'z'"},
      {INPUT "    outputs: [y]\n    body:\n      - t = x\n      - y = t\n        + $z", "'z'"},
      {"ops:\r\n  f:\r\n    outputs: [y]\r\n    body: |\r\n      t = 1\r\n      y = $z\r\n", "'z'"},
  };
  check_files(mistakes, COUNT_OF(mistakes));
}

static void bad_syntax(void) {
  static const Mistake mistakes[] = {
      {"y = x +$", "expected a value"},
      {"y = $(x + 1", "'(' is not closed"},
      {"y = (x + 1\n$z = 2", "the '(' on line 16"},
      {"y = x $x", "expected an operator"},
      {"y = $2x", "'2x' is not a number"},
      {"y = $99999999999999999999", "too large"},
      {"y = x $\xc3\x97 2", "printable ASCII"},
      {"y = flag $&& flag", "'and'"},
      {"y = flag $? x : x", "a if c else b"},
      {"y = x if flag$", "expected 'else'"},
      {"y = x\n  $+ 1", "indentation"},
      {"if flag:\n$y = x", "an indented statement"},
      {"y = x\n$break", "outside a loop"},
      {"y = x\nfor i in range(M): $y = concatenate([y, x])", "cannot change its size"},
      {"o = w\nfor i in range(M): $o = o[1:]", "keep it at its largest"},
      {"o = None\nfor i in range(M): $o = w if o is None else o + w", "take the first round out"},
      {"o = None\nfor i in range(M): $o = w\ny = x if o is None else x",
       "take the first round out"},
      {"o = []\nfor i in range(M): $o.append(w)", "the length of the list 'o'"},
      {"y = x.$append(x)", "only a list has append"},
      {"for i in range(K): pass\nz[$i] = w[i] * 2", "'i' is the counter of the loop on line 16"},
      {"for i in range(M): pass\nh[$i] = 0", "the counter of the loop"},
      {"for i in range(M): pass\nif ids[$i] > 0: h[0] += 1", "the counter of the loop"},
      {"for i in range(M):\n  if ids[i]: break\nh[i] = i32(ids[$i])", "the counter of the loop"},
      {"for i in range(M):\n  if ids[i]: break\ny[$i, j] = 0", "the counter of the loop"},
      {"y = copy(x)\nfor row in y: $row /= sum(row)", "'row' is a copy"},
      {"y = copy(x)\nfor row in y[1:]: $y[1] = row", "while the loop runs over it"},
      {"y = copy(x)\ny[$ids][0] = 1", "one pair of brackets"},
      {"for a, c in $x: pass", "first axis is a constant"},
      {"for a in $zip(): pass", "the call is zip("},
      {"for a in $k: pass", "not i64[]"},
      {"y = x\n$while True: y += 1", "never ends"},
      {"for i in range(M): z = x[:i]\ny = $z", "only inside a loop"},
      {"y = x\nfor i in range(M): y += 1\n$else: y = x", "has no 'else'"},
      {"$return x", "assign to the outputs"},
      {"x.$T = x", "can be assigned to"},
      {"x + 1$", "expected '='"},
      {"$exp(x)", "updates nothing"},
      {"y = x[1:2 $3]", "expected ',' or ']'"},
      {"y = $010", "does not start with 0"},
      {"y = $1__0", "is not a number"},
      {"y = $1_.5", "is not a number"},
      {"y = $0x0x1", "is not a number"},
      {"y = einsum($'i\\j', x)", "no escapes"},
      {"y = stack([x for j in range(2)$, x])", "nothing follows a 'for'"},
      {"y = $x[]", "takes 2 subscripts, not 0"},
      {"$y[] = 1", "takes 2 subscripts, not 0"},
      {"y = sum(j for j in x.$range(3))", "range belongs after"},
  };
  check_bodies(mistakes, COUNT_OF(mistakes));
}

static void bad_names_and_calls(void) {
  static const Mistake mistakes[] = {
      {"t = x\ny = $sqrtt(t)", "did you mean 'sqrt'?"},
      {"y = sort(x, kind=$'bogo')",
       "kind must be 'stable', 'quicksort', 'mergesort' or 'heapsort'"},
      {"y = sort(x $* 1j)", "complex numbers have no order for sort"},
      {"y = $topk(ones(3), 4)[0]", "this needs that 4 <= 3 for topk, which never holds"},
      {"y = $searchsorted(ones((2, 2)), x)", "searchsorted looks in a tensor of one axis"},
      {"y = unique(x, $x)", "return_index must be True or False"},
      {"y = np.$diff(x)", "write x[1:] - x[:-1]"},
      {"y = np.linalg.$norm(x)", "write sqrt(sum(x * x))"},
      {"y = x * $weight", "unknown name 'weight'"},
      {"y = x * $flga", "did you mean 'flag'?"},
      {"y = $y + x", "no value yet"},
      {"y = $exp", "call it"},
      {"y = x.$shpe", "did you mean 'shape'?"},
      {"sum = x\ny = $sum(x)", "np.sum"},
      {"y = $x(0, 0)", "square brackets"},
      {"y = sum(x, $dim=0)", "sum(a, axis=..., dtype=..., *, keepdims=...)"},
      {"y = sum(x, 0, $axis=0)", "given twice"},
      {"y = $exp(x, x)", "too many arguments"},
      {"y = $where(x > 0, x)", "'y' is missing"},
      {"y = $max(x, x * x)", "maximum"},
      {"y = $max(x, 0.0)", "maximum"},
      {"y = max(x, initial=$N)", "initial must be a literal"},
      {"y = concatenate($x, 0)", "a list of tensors"},
      {"y = x * $[1, 2]", "stack"},
      {"$a, c = 1, 2, 3", "2 names here for 3 values"},
      {"y = x.shape[$2]", "no item 2"},
      {"y = x + $b", "'b' is optional"},
      {"y = x + $b if b is None else x", "'b' is optional"},
      {"y = x if x $== None else x", "is None"},
      {"if flag: t = x\ny = $t", "only one side"},
      {"if flag: $y = x", "only one side"},
      {"if flag: $b = w[:N]\ny = x", "may be absent"},
      {"y = $aligned(x, 4)", "under 'require'"},
      {"y = $nan_to_num(x, 5)", "without a name; the call is nan_to_num(x, *, nan=..."},
      {"y = $sum(x, 0, f32, True)", "without a name"},
      {"y = $linspace(0, 1, 5, False)", "without a name"},
      {"y = zeros($newshape=3)", "no argument 'newshape'"},
      {"y = x.$where(x > 0, 1)", "no method"},
      {"y = sum(x, keepdims=$0.5)", "True or False"},
      {"y = mean(x, dtype=$i32)", "works in floats"},
      {"y = argmax(x, $(0, 1))", "one axis"},
      {"y = stack([x, x], axis=$None)", "an axis must be an integer"},
      {"y = take(w, w $> 0)", "take needs integers"},
      {"y = arange(0.5, 3, dtype=$i32)", "gives floats"},
      {"y = np.$max(k, 2)", "no axis 2"},
      {"y = np.$e", "kiln has no np.e"},
  };
  check_bodies(mistakes, COUNT_OF(mistakes));
}

static void bad_types_and_shapes(void) {
  static const Mistake mistakes[] = {
      {"t = x * 2\ny = t $+ w", "N is not K"},
      {"$y = sum(x, axis=1)", "its value has [M]"},
      {"y = x - $sum(x, axis=2, keepdims=True)", "no axis 2"},
      {"y = sum(x, axis=$k)", "compile time"},
      {"y = sum(x, axis=(0, $-2))", "listed twice"},
      {"y = x\n$h = h / 2", "'h' is i32"},
      {"h[i] $= ids[i]", "cannot hold every i64"},
      {"h = h $+ 2 ** 31", "2147483648 does not fit in i32"},
      {"y = ids $+ u64(ids)", "no type holds both"},
      {"y = x > 0 $& x < 1", "parentheses"},
      {"y = flag $- flag", "does not take bools"},
      {"y = ids $** -1", "negative powers"},
      {"y = $bitcast(x, i64)", "one width"},
      {"y = x $@ x", "N is not M"},
      {"y = x if x $> 0 else 0", "where(c, a, b)"},
      {"y = x $if flag else None", "cannot choose None"},
      {"y = $reshape(x, (M * N + 1,))", "never holds"},
      {"y = $reshape(x, (-1, -1))", "only one size"},
      {"y = roll(x, $ids[0])", "known on entry"},
      {"y = $transpose(x, 0)", "all 2 axes"},
      {"y = $concatenate([x, x.T])", "other axes must match"},
      {"y = $broadcast_to(w, (M, N))", "does not broadcast"},
      {"y = pad(x, $(1, 2, 3))", "a pair for each"},
      {"y = pad(x, 1, $'replicate')", "'constant'"},
      {"y = $x[0, 0, 0]", "too many"},
      {"y = $broadcast_to(x[:1], (M, N))", "does not broadcast"},
      {"y = $x[::0]", "step cannot be 0"},
      {"y = $x[-K:]", "write M - K"},
      {"t: f32[K]\n$t = x", "declared with the shape [K]"},
      {"y = $~(2 ** 63)", "too large"},
  };
  check_bodies(mistakes, COUNT_OF(mistakes));
}

static void bad_index_notation(void) {
  static const Mistake mistakes[] = {
      {"y[i, j] = $x[i, j + 1]", "out of bounds"},
      {"$y[i - 1, j] = x[i, j]", "out of bounds"},
      {"y[i, j] = $x[ids[ids[i]], j + 1]", "x[{...}, j + 1] is out of bounds"},
      {"y = $zeros(3)[3]", "out of bounds"},
      {"y[i, j] = $x[i]", "each axis needs a single subscript"},
      {"$y[i] = 0", "takes 2 subscripts"},
      {"y[i, j] = x[i, j] $* w", "cannot meet a whole tensor"},
      {"y[i, j] = $x", "give it subscripts"},
      {"y[i, j] = x[i $/ 2, j]", "must be an integer"},
      {"y[i, $w] = 0", "another name"},
      {"y[i, j] = w[$r]", "only on the right"},
      {"t[$i] = w[i + 1]", "stand alone"},
      {"$t[i + 1] = w[i]", "declare it first"},
      {"h[i] = $h[M - 1 - i]", "old = h"},
      {"if $h[ids[i]] > 0: h[ids[i]] = 0", "write an element twice"},
      {"if h[i] > 0: $h[i] = 0; y[i, 0] = 1", "changes what the condition reads"},
      {"if h[i] > 0: $y = x", "only stores"},
      {"y[i, j] = $sum(x[i, j])", "single element"},
      {"y = sum(r for r in $w)", "range(stop)"},
      {"y = sum(r for r in range($0.5))", "must be an integer"},
      {"y = exp(r for r in range($N))", "inside a reduction"},
      {"y = sum($sum(w[r + 1] for s in range(2)) for r in range(ids[0]))", "needs a bound on 'r'"},
  };
  check_bodies(mistakes, COUNT_OF(mistakes));
}

static void each_op_is_reported(void) {
  const char text[] = INPUT "    outputs: [y]\n    body: y = a + b\n"
                            "  g:\n    generic: {T: [i32, f32]}\n    inputs:\n      x: T[N]\n"
                            "    outputs: [y]\n    body: y = ~x\n";
  Diagnostics diagnostics = read_text(text, sizeof text - 1);
  REQUIRE(diagnostics.list.count == 3);
  EXPECT_CONTAINS(diagnostics.list.items[0].message, "unknown name 'a'");
  EXPECT_CONTAINS(diagnostics.list.items[1].message, "not f32");
  EXPECT_STRING(diagnostics.list.items[2].message, "in 'g' with T = f32");
}

// `before`, `count` times `opening`, `middle`, then as many times `closing`.
typedef struct Excess {
  const char *before, *opening, *middle, *closing;
  int count;
  const char *message;
} Excess;

static void limits_are_refused(void) {
  static const Excess excesses[] = {
      {"", "[", "", "]", 100000, "more than 32 levels"},
      {"", "#", "", "", 5 << 20, "at most 4 MiB"},
      {NULL, "(", "y = x", ")", 100000, "more than 256 levels"},
      {NULL, "-", "x", "", 100000, "more than 256 levels"},
      {NULL, "x + ", "x", "", 100000, "more than 256 levels"},
      {NULL, "k < ", "k", "", 100000, "more than 256 levels"},
      {NULL, "k ** ", "k", "", 100, "more than 256 levels"},
      {NULL, "x if flag else ", "x", "", 100000, "more than 256 levels"},
      {NULL, "", "x", ".T", 100000, "more than 256 levels"},
      {NULL, "", "if flag: y = x", "\n      elif flag: y = x", 10000, "more than 256 levels"},
      {NULL, "", "t = 1, 2", "; t = t + t", 100, "at most 4096 items"},
      {NULL, "", "t = w", "; t = t[None]", 100, "at most 16 axes"},
      {NULL, "", "t = 2", "; t = t * t", 100, "too large"},
      {NULL, "", "t = w", "; t = concatenate([t[1::3], t[2::5]])", 100, "past 256 terms"},
      {NULL, "", "n = 0", "; n = n + 1; t = w[n]", 2000, "more than 1000 checks"},
      {NULL, "", "y = x", "\n      for i in range(M): pass", 10001, "only 10000 loops"},
  };
  for (const Excess *excess = excesses; excess < excesses + COUNT_OF(excesses); excess++) {
    Text text = {.arena = test_arena()};
    text_put(&text, excess->before ? excess->before : body_head);
    for (int i = 0; i <= 2 * excess->count; i++)
      text_put(&text, i < excess->count    ? excess->opening
                      : i == excess->count ? excess->middle
                                           : excess->closing);
    EXPECT_CONTAINS(messages_for(text.data, text.length), excess->message);
  }
  Text nest = {.arena = test_arena()};
  text_put(&nest, body_head);
  for (int depth = 1; depth <= 11; depth++)
    text_format(&nest, "for i%d in range(M):\n      %*s", depth, depth, "");
  text_put(&nest, "y = x");
  EXPECT_CONTAINS(messages_for(nest.data, nest.length), "nest only 10 deep");
}

static void aliases_cannot_multiply_a_file(void) {
  Text text = {.arena = test_arena()};
  text_put(&text, "a0: &a0 x\n");
  for (int i = 1; i < 100; i++)
    text_format(&text, "a%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
  EXPECT_CONTAINS(messages_for(text.data, text.length), "larger than 16 MiB");
}

// Whatever is cut from a description, the rest is read or refused with a place.
static void every_cut_is_survived(void) {
  const char *text =
      arena_format(test_arena(), "%s%s", body_head,
                   "p, q = split(pad(x, ((1, 0), (k, 2)))[::-1, 1:], [2], axis=-1)\n"
                   "      if ids[i] >= 0: h[ids[i]] += i32(max(w[r] for r in range(i)))\n"
                   "      y = x.T.mT * (b if b is not None and flag else 1e-3)\n");
  int length = (int)strlen(text);
  EXPECT_STRING(messages_for(text, (size_t)length), "");
  for (int at = 0; at < length; at++) {
    const char *rest = arena_format(test_arena(), "%.*s%s", at, text, text + at + 1);
    Diagnostics outcomes[] = {read_text(text, (size_t)at), read_text(rest, (size_t)length - 1)};
    for (int i = 0; i < COUNT_OF(outcomes); i++)
      EXPECT(!outcomes[i].error_count || outcomes[i].list.items[0].position.line > 0);
  }
}

TEST_MAIN(TEST(bad_yaml), TEST(bad_schema), TEST(bad_signatures), TEST(places_inside_scalars),
          TEST(bad_syntax), TEST(bad_names_and_calls), TEST(bad_types_and_shapes),
          TEST(bad_index_notation), TEST(each_op_is_reported), TEST(limits_are_refused),
          TEST(aliases_cannot_multiply_a_file), TEST(every_cut_is_survived))
