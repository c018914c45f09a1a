// Includes, mistakes in calls, their limits, and the standard library's entry for C.
#include <string.h>

#include "frontends/description.h"
#include "frontends/lang/calls.h"
#include "tests/support/process.h"

#define UNARY "    inputs: {x: 'f32[N]'}\n    outputs: [y]\n    body: "

static const char *messages_for(const char *path, Functions *functions) {
  Diagnostics *diagnostics = NEW(test_arena(), Diagnostics);
  diagnostics->arena = test_arena();
  Text file = read_file(path);
  bool is_valid = read_description(path, text_string(&file), file.length, diagnostics, functions);
  EXPECT_INT(is_valid, !diagnostics->error_count);
  Text messages = {.arena = test_arena()};
  diagnostics_print(diagnostics, &messages);
  return text_string(&messages);
}

// There must be just one error.
static const char *error_in(const char *text) {
  write_file("f.yaml", text);
  const char *said = messages_for("f.yaml", &(Functions){0});
  const char *error = strstr(said, ": error: ");
  EXPECT_THAT(error && !strstr(error + 1, ": error: "), "wanted one error, got\n%s", said);
  return said;
}

static void includes_are_relative_and_not_exported(void) {
  write_file("layers/base.yaml", "ops:\n  base:\n" UNARY "y = x + 1\n  unused:\n" UNARY "y = (\n");
  write_file("layers/twice.yaml", "include: base.yaml\nops:\n  twice:\n" UNARY "y = base(base(x))");
  write_file("model/net.yaml", "include: [../layers/twice.yaml, ../layers/./base.yaml]\n"
                               "ops:\n  net:\n" UNARY "y = twice(base(x))");
  Functions functions = {0};
  EXPECT_STRING(messages_for("model/net.yaml", &functions), "");
  EXPECT_INT(functions.count, 1);
  EXPECT_CONTAINS(error_in("include: layers/twice.yaml\nops:\n  f:\n" UNARY "y = base(x)"),
                  "unknown function 'base'");
}

static void helpers_get_no_function(void) {
  static const char helper[] = "ops:\n  twice:\n    helper: %s\n    inputs: {x: f32}\n"
                               "    outputs: [y]\n    body: y = x + x\n%s";
  static const char caller[] = "  net:\n" UNARY "y = twice(x)";
  write_file("net.yaml", arena_format(test_arena(), helper, "true", caller));
  Functions functions = {0};
  EXPECT_STRING(messages_for("net.yaml", &functions), "");
  EXPECT_INT(functions.count, 1);
  EXPECT_STRING(functions.items[0]->op, "net");
  EXPECT_CONTAINS(error_in(arena_format(test_arena(), helper, "maybe", "")),
                  "f.yaml:3:13: error: 'helper' is true or false");
  EXPECT_CONTAINS(error_in(arena_format(test_arena(), helper, "true", "    grad: [x]")),
                  "put 'grad' in the op that calls it");
  write_file("helpers.yaml", arena_format(test_arena(), helper, "true", ""));
  Outcome build = KILN("build", "helpers.yaml", "-o", "out");
  EXPECT_STATUS(build, 1);
  EXPECT_CONTAINS(build.err, "every op in 'helpers.yaml' is a helper");
}

static void bad_includes_are_refused(void) {
  write_file("a.yaml", "include: f.yaml\nops:\n  g:\n" UNARY "y = x");
  write_file("b.yaml", "ops:\n  g:\n" UNARY "y = x");
  write_file("c.yaml", "ops:\n  g:\n" UNARY "y = x");
  static const char *const mistakes[][2] = {
      {"a.yaml", "a.yaml:1:10: error: 'f.yaml' comes to include itself"},
      {"d.yaml", "f.yaml:1:10: error: there is no file 'd.yaml'"},
      {".", "there is no file '.'"},
      {"[[b.yaml]]", "expected the path of a file"},
      {"[b.yaml, c.yaml]", "both 'b.yaml' and 'c.yaml' have an op 'g'"},
      {"0.yaml", "at most 256 files, 16 deep"},
  };
  for (int i = 0; i < 17; i++)
    write_file(arena_format(test_arena(), "%d.yaml", i),
               arena_format(test_arena(), "include: %d.yaml\nops: {g: }", i + 1));
  for (int i = 0; i < COUNT_OF(mistakes); i++)
    EXPECT_CONTAINS(
        error_in(arena_format(test_arena(), "include: %s\nops:\n  f:\n" UNARY "y = g(x)",
                              mistakes[i][0])),
        mistakes[i][1]);
}

static void mistakes_name_their_cause(void) {
  static const char head[] =
      "include: [std]\nops:\n"
      "  g:\n    inputs: {a: 'f32[K]', b: 'f32[K]'}\n    attrs: {count: i32 = 1}\n"
      "    outputs: [y]\n    require: [count > 0]\n    body: y[i] = a[i] + b[i]\n"
      "  swap:\n    inouts: {a: 'f32[K]', b: 'f32[K]'}\n    body: a, b = b, a\n"
      "  make:\n    generic: {S: [1, 2]}\n    outputs: {y: 'f32[L]'}\n    body: y[i] = S\n"
      "  f:\n    inputs: {x: 'f32[N]', w: 'f32[M]', o: 'f32[N]?'}\n    outputs: [y]\n    body: ";
  static const char *const mistakes[][2] = {
      {"y = g(x)", "'g' needs 'b'"},
      {"y = g(x, x, 2)", "takes 2 tensors; other arguments are named, as in 'count=...'"},
      {"y = g(x, x, cuont=2)", "did you mean 'count'"},
      {"y = g(x, x, a=x)", "'a' is given twice"},
      {"y = g(a=x, x)", "comes after a named one"},
      {"y = g(x, None)", "takes a tensor for 'b', not None"},
      {"y = g(x, o)", "'o' is optional"},
      {"y = g(x, w)", "takes the shape [N] for 'b' here, not [M]"},
      {"y = g(x, x[None])", "takes 1 axis for 'b', but this is f32[1, N]"},
      {"y = g(x, f64(x))", "takes f32 for 'b', not f64"},
      {"y = g(x, x, count=x)", "takes one number for 'count'"},
      {"y = g(x, x, count=0.5)", "'count' is i32"},
      {"y = g(x, x, count=0)", "count > 0 for g, which never holds"},
      {"y = g(x, x, count=i32(x[0]))", "cannot come from tensors"},
      {"y = make(S=1)", "'L' of 'make' does not follow"},
      {"y = make(L=N)", "'make' needs 'S'"},
      {"y = make(L=N, S=3)", "must be one of the values"},
      {"y = relu(i32(x))", "'relu' has no i32"},
      {"y = sofmax(x)", "did you mean 'softmax'"},
      {"y = _reduce(x)", "unknown function"},
      {"y = x.relu()", "called by its name alone"},
      {"y[i] = softmax(x[i])", "reduces a single element"},
      {"y = x; swap(y, x)", "'x' is an input"},
      {"y = x; swap(y, y)", "updated twice"},
      {"y = x; swap(y, x + 1)", "must be a name"},
      {"y = x; z = x; y = [swap(y, z)]", "must stand alone"},
      {"g(x, x)", "updates nothing"},
      {"y = f(x, w)", "'f' comes to call itself (f -> f)"},
      {"y = linear(x, x[None], IN=N)", "has no argument 'IN'"},
      {"y = conv2d(x[None, None, None], ones((1, 1, 1, 1)), stride=None)", "stride is not None"},
      {"x[0] = 1", "'x' is an input"},
      {"y[i] = x[i] + y[N - 1 - i]", "may not be computed yet"},
      {"y[i] = x[i] + y[i - 1]", "out of bounds"},
      {"y[i] = x[i] + var(y[k] for k in range(i))", "in one sum"},
      {"y[i] = x[i] + sum(f64(y[k]) for k in range(i)) > 0", "declare 'y' with that type"},
      {"y[i] += x[i] + (y[i - 1] if i else 0)", "assigns with '='"},
      {"y = einsum('i,i', x, w)", "'i' stands for both N and M"},
      {"y = einsum('i,i', x)", "terms for 2 operands"},
      {"y = einsum('ij', x)", "does not fit f32[N]"},
      {"y = einsum('i->ii', x)", "only once"},
      {"y = einsum('...->', x)", "needs '...' too"},
      {"y = einsum('i1', x)", "is letters"},
  };
  for (int i = 0; i < COUNT_OF(mistakes); i++)
    EXPECT_CONTAINS(error_in(arena_format(test_arena(), "%s%s", head, mistakes[i][0])),
                    mistakes[i][1]);
  write_file("called.yaml",
             "ops:\n  twice:\n    inputs: {x: f32}\n    outputs: [x]\n    body: x = 1\n"
             "  maybe:\n    inouts: {x: 'f32?'}\n    body: x = 1\n"
             "  powers:\n    inputs: {x: f32}\n    outputs: [y]\n    body: y = sum(x * k for k in "
             "range(3))");
  EXPECT_CONTAINS(error_in("include: called.yaml\nops:\n  f:\n" UNARY "y = twice(x)"),
                  "'x' is declared twice");
  EXPECT_CONTAINS(error_in("include: called.yaml\nops:\n  f:\n" UNARY "y = x; maybe(y)"),
                  "only inputs can be optional");
  EXPECT_CONTAINS(error_in("include: called.yaml\nops:\n  f:\n" UNARY
                           "y = x; y[i64(x[i])] = powers(y[i64(x[i])])"),
                  "cannot depend on the element being written");
  EXPECT_CONTAINS(error_in("ops:\n  f:\n" UNARY "y = softmax(x)"), "add 'include: [std]'");
}

static void errors_point_at_both_places(void) {
  const char *said =
      error_in("ops:\n  f:\n" UNARY "y = g(x)\n  g:\n" UNARY "y = z\n  h:\n" UNARY "y = g(x)");
  EXPECT_CONTAINS(said, "f.yaml:9:15: error: unknown name 'z'");
  EXPECT_CONTAINS(said, "f.yaml:5:15: note: in this call of 'g'");
  said = error_in("include: [std]\nops:\n  f:\n" UNARY "y = softmax(x, axis=1)");
  EXPECT_CONTAINS(said, "f.yaml:6:15: error: in 'softmax': there is no axis 1");
  EXPECT_CONTAINS(said, "\nstd/activations.yaml:");
  EXPECT_CONTAINS(error_in("ops:\n  f:\n" UNARY "y = g(x)\n  g:\n" UNARY "y = f(x)"),
                  "(f -> g -> f)");
}

// Each op after the first calls the one before it, as `body` says.
static const char *chain_of(int length, const char *body) {
  Text text = {.arena = test_arena()};
  text_put(&text, "ops:\n  g0:\n" UNARY "y = x + 1\n");
  for (int i = 1; i <= length; i++) {
    text_format(&text, "  g%d:\n" UNARY, i);
    for (const char *at = body; *at; at++)
      *at == '@' ? text_format(&text, "g%d", i - 1) : text_append(&text, at, 1);
  }
  return text_string(&text);
}

static void calls_have_limits(void) {
  write_file("deep.yaml", chain_of(MAX_CALL_DEPTH, "y = @(x)\n"));
  EXPECT_STRING(messages_for("deep.yaml", &(Functions){0}), "");
  EXPECT_CONTAINS(error_in(chain_of(MAX_CALL_DEPTH + 1, "y = @(x)\n")), "at most 32 deep");
  EXPECT_CONTAINS(error_in(chain_of(20, "y = ----------------------@(x)\n")), "inside 256 levels");
  EXPECT_CONTAINS(error_in(chain_of(30, "y = @(@(x))\n")), "calls come to more than");
}

TEST_MAIN(TEST(includes_are_relative_and_not_exported), TEST(helpers_get_no_function),
          TEST(bad_includes_are_refused), TEST(mistakes_name_their_cause),
          TEST(errors_point_at_both_places), TEST(calls_have_limits))
