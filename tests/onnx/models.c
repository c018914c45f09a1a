// Expected floats are written with five digits.
#include "tests/onnx/models.h"

#include <math.h>
#include <string.h>

#include "ir/npy.h"
#include "ir/support/files.h"

Fixture model_of(const char *text) {
  return fixture_read(test_arena(), text, AS_WRITTEN);
}

void save_model(const Fixture *fixture) {
  Text bytes = fixture_bytes(test_arena(), fixture);
  write_bytes("model.onnx", bytes.data, bytes.length);
}

void save_array(const char *path, const Array *array) {
  Text bytes = {.arena = test_arena()};
  npy_write(array, &bytes);
  write_bytes(path, bytes.data, bytes.length);
}

static bool draws_numbers(const GraphProto *graph) {
  for (size_t i = 0; i < graph->n_node; i++) {
    const char *name = graph->node[i]->op_type;
    if (strstr(name, "Random") || strcmp(name, "Bernoulli") == 0 ||
        strcmp(name, "Multinomial") == 0)
      return true;
  }
  return false;
}

static Outcome run_file(const char *path, const Fixture *fixture, const char *option) {
  Arena *arena = test_arena();
  const char *const start[] = {kiln_program(), "run", path, "-o", "out", "--no-cache"};
  LIST(const char *) words = {0};
  for (int i = 0; i < COUNT_OF(start); i++)
    PUSH(arena, words, start[i]);
  FOR_EACH (input, fixture->inputs) {
    save_array(arena_format(arena, "%d.npy", input_at), &input.array);
    PUSH(arena, words, arena_format(arena, "%s=%d.npy", input.name, input_at));
  }
  if (draws_numbers(fixture->model->graph))
    PUSH(arena, words, "seed=1");
  PUSH(arena, words, option);
  PUSH(arena, words, NULL);
  RUN("rm", "-r", "-f", "out");
  return run_program(words.items);
}

Outcome run_model(const Fixture *fixture, const char *option) {
  save_model(fixture);
  return run_file("model.onnx", fixture, option);
}

Outcome run_as_built(const Fixture *fixture, const char *option) {
  save_model(fixture);
  EXPECT_SUCCESS(KILN("opt", "model.onnx", "-o", "model.kir"));
  return run_file("model.kir", fixture, option);
}

static bool is_near(Scalar got, Scalar wanted) {
  double a = scalar_to_double(got);
  double b = scalar_to_double(wanted);
  return got.bits == wanted.bits ||
         (type_is_float(got.type) && fabs(a - b) <= 1e-5 + 1e-4 * fabs(b));
}

static void expect_array(const Array *got, const Array *wanted, const char *title) {
  Array as_wanted = *got; // a .npy file does not tell the floats of 8 bits apart
  as_wanted.type = wanted->type;
  got = got->type == TYPE_F8E4M3 && wanted->type == TYPE_F8E5M2 ? &as_wanted : got;
  if (!EXPECT_THAT(got->type == wanted->type && got->rank == wanted->rank &&
                       memcmp(got->shape, wanted->shape, (size_t)got->rank * sizeof(int64_t)) == 0,
                   "the type and shape of a result of %s", title))
    return;
  for (int64_t i = 0; i < array_count(got); i++)
    if (!EXPECT_THAT(is_near(array_get(got, i), array_get(wanted, i)), "element %d, %g, of %s",
                     (int)i, scalar_to_double(array_get(got, i)), title))
      return;
}

Array saved_result(const char *name) {
  const char *path = arena_format(test_arena(), "out/%s.npy", name);
  return npy_parse(test_diagnostics(), path, read_file(path));
}

void expect_outcome(const Fixture *fixture, Outcome outcome, const char *title) {
  if (!EXPECT_THAT(outcome.status == 0, "%s runs, but: %s", title, outcome.err))
    return;
  FOR_EACH (output, fixture->outputs) {
    Array got = saved_result(output.name);
    expect_array(&got, &output.array, title);
  }
}

void expect_results(const Fixture *fixture, const char *option, const char *title) {
  expect_outcome(fixture, run_model(fixture, option), title);
}

const char *refusal_of(const Fixture *fixture) {
  save_model(fixture);
  Outcome outcome = KILN("check", "model.onnx");
  EXPECT_STATUS(outcome, 1);
  return outcome.err;
}
