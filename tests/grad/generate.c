// A body is a chain of statements that each make an f64[M, N] of earlier ones. They are patterns,
// in which `$` and a letter stand for a random part.
#include "tests/grad/generate.h"

#include "tests/random/dice.h"
#include "tests/support/harness.h"

// $t is the new tensor, $a an earlier one, $e a formula of those, $r a reduction, $n and $k small
// numbers, $u an assignment, $p a load at random subscripts, and $q one that may use `r`.
static const char *const statements[] = {
    "$t = $e",
    "$t = where($a > 0.$k, $e, $e)",
    "$t = tanh($r($e, axis=0) * $a)",
    "$t = $a * sin($r($e, axis=1, keepdims=True))",
    "$t = $a * tanh(sum($e))",
    "$t = tanh($a @ w) @ w.T",
    "$t = sin(cumsum($a, axis=1)) + cumprod(sin($a), axis=0)",
    "$t = flip($a, axis=0) * reshape(transpose($a), (M, N))",
    "$t = pad($a, (($n, $n), ($n, $n)))[:M, :N] + concatenate([$a, $a], axis=1)[:, ::2]",
    "$t = tile($a, (2, 1))[1::2] * repeat($a, $k, axis=1)[:, :N]",
    "e = $a\ne = exp(e - max(e, axis=1, keepdims=True))\n$t = e / sum(e, axis=1, keepdims=True)",
    "$t = $a if bias is None else $a * bias",
    "$t: f64[M, N]\n$t[i, j] = $p + $p * $a[i, j]",
    "$t: f64[M, N]\n$t[i, j] = $p * sin($p)",
    "$t: f64[M, N]\n$t[i, j] = tanh(sum($q * $q for r in range($k + 1)))",
    "$t: f64[M, N]\n$t[i, j] = sin($r($q + 0.01 * r for r in range(-$n, $k)))",
    "$t: f64[M, N]\n$t[i, j] = tanh(sum($q for r in range(i - $n, minimum(i + $k, M))))",
    "$t: f64[M, N]\n$t[i, j] = tanh(sum($q for r in range(j + 1) if (r + i) % 3 != $n))",
    "$t: f64[M, N]\n$t[i, j] = tanh(sum($q for r in range(at[i], at[i + 1])))",
    "$t[i, j] = sin($a[i, j] + ($t[i - $k, j] if i >= 3 else s) * ($t[i, j - 1] if j > 0 else 1))",
    "$t[i, j] = $a[i, j] + sin($a[i, j] * ($t[i + 1, j] if i < M - 1 else v[j]))",
    "$t = $a\n$t[ids[k], j] $u sin(z[ids[k], j] + w[j, k])",
    "$t = $a\n$t[$n::$k, $n:] $u sin(s)",
    "e = $a\n$t = $a\nif e[i, j] > 0: $t[i // $k, j] $u e[i, j] * v[j]",
    "e = $a\nfor r in range(N + $n): e = sin(e[::-1] * tanh($a) + r)\n$t = e",
    "e, f = $a, v\nfor r in range(M):\n  f = tanh(f @ w @ w.T + e[r])\n  e[r] $u f\n$t = e",
    "e = $a\nfor r in range(1, M): e[r] = sin(e[r - 1] * sum(e[:r] * z[:r], axis=0))\n$t = e",
    "e = $a\nfor r in range(N):\n  if ids[0] + $n < r: break\n  e = sin(e + e[:, r:r + 1])\n$t = e",
    "e = $a\nfor r in range(min(at[1], 3)):\n  for c in range(r + $n): e = cos(e * s + c)\n$t = e",
    "e = $a\nif s > 0.$k:\n  for r in range(M): e[ids[0]] $u sin(z[r])\n$t = e",
    "$t[i, j] = sin($a[i, j] + (sum($t[i - 1, r] * v[r] for r in range(N)) if i > 0 else s))",
    "$t = tanh($a @ w) @ w.T if s > 0.$k else cumsum(sin($a), axis=0)",
};

typedef struct Writer {
  Dice dice;
  Text out;
  int made;
} Writer;

static void expand(Writer *writer, const char *pattern);

// `i` and `j` are the statement's indices.
static const char *random_subscript(Writer *writer, const char *own, const char *other,
                                    bool has_window) {
  Arena *arena = writer->out.arena;
  Dice *dice = &writer->dice;
  int stride = PICK(dice, ((const int[]){1, 1, 1, 1, 2, 3, -1, -2, 0}));
  const char *sum = arena_format(arena, "%d * %s + %d", stride, own, roll_between(dice, -1, 3));
  if (has_window && !one_in(dice, 3))
    sum = arena_format(arena, "%s + %d * r", sum, PICK(dice, ((const int[]){1, 1, 2, -1, 4})));
  if (one_in(dice, 5))
    sum = arena_format(arena, "%s + %s * %s", sum, PICK_TEXT(dice, "1", "-1", "2", "N"), other);
  const char *wrap = PICK_TEXT(dice, "// 2", "% 3", "% N", "// N", "// 2 % 2");
  return one_in(dice, 4) ? arena_format(arena, "(%s) %s", sum, wrap) : sum;
}

static void write_load(Writer *writer, bool has_window) {
  bool swaps = one_in(&writer->dice, 4);
  const char *row = random_subscript(writer, swaps ? "j" : "i", swaps ? "i" : "j", has_window);
  const char *column = random_subscript(writer, swaps ? "i" : "j", swaps ? "j" : "i", has_window);
  expand(writer, "($a");
  text_format(&writer->out, "[%s, %s] if 0 <= %s < M and 0 <= %s < N else 0.5)", row, column, row,
              column);
}

static void write_part(Writer *writer, char letter) {
  Dice *dice = &writer->dice;
  int earlier = writer->made - (one_in(dice, 2) ? 1 : roll_between(dice, 1, writer->made + 2));
  if (letter == 'a' && earlier < 0)
    text_put(&writer->out, PICK_TEXT(dice, "x", "z"));
  else if (letter == 'a' || letter == 't')
    text_format(&writer->out, "t%d", letter == 'a' ? earlier : writer->made);
  else if (letter == 'n' || letter == 'k')
    text_format(&writer->out, "%d", roll(dice, 3) + (letter == 'k'));
  else if (letter == 'p' || letter == 'q')
    write_load(writer, letter == 'q');
  else if (letter == 'r')
    text_put(&writer->out, PICK_TEXT(dice, "sum", "prod", "max", "min", "mean", "var"));
  else if (letter == 'u')
    text_put(&writer->out, PICK_TEXT(dice, "=", "+=", "-=", "*="));
  else
    expand(writer, PICK_TEXT(dice, "$a", "$a * $a", "sin($e) - $a", "$a / (2 + cos($a))", "$a * v",
                             "maximum($a, 0.3 * z + 0.1)", "sigmoid($e + s)", "abs($a + 0.21)"));
}

static void expand(Writer *writer, const char *pattern) {
  for (const char *at = pattern; *at; at++)
    if (*at == '$')
      write_part(writer, *++at);
    else
      text_append(&writer->out, at, 1);
}

const char *generate_body(uint64_t seed) {
  Writer writer = {dice_create(seed), .out = {.arena = test_arena()}};
  int count = roll_between(&writer.dice, 1, 4);
  for (; writer.made < count; writer.made++) {
    expand(&writer, PICK(&writer.dice, statements));
    text_put(&writer.out, "\n");
  }
  text_format(&writer.out, "y = t%d", count - 1);
  return text_string(&writer.out);
}
