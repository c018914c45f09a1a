// Tensors with the most axes that kiln takes, all of open sizes, on a CPU and on an emulated GPU.
#include "ir/npy.h"
#include "tests/support/process.h"

static const int64_t extents[MAX_RANK] = {3, 2, 1, 2, 1, 1, 2, 1, 2, 1, 1, 3, 1, 2, 2, 5};

// The first `count` items, with their numbers between `before` and `after`, and `between` them.
static const char *listed(int count, const char *before, const char *after, const char *between) {
  Text text = {.arena = test_arena()};
  for (int i = 0; i < count; i++)
    text_format(&text, "%s%s%d%s", i ? between : "", before, i, after);
  return text_string(&text);
}

// Each element of x.npy is its position.
static void write_input(void) {
  Array x = array_create(test_arena(), TYPE_F32, MAX_RANK, extents);
  for (int64_t i = 0; i < array_count(&x); i++)
    array_set(&x, i, scalar_from_int(TYPE_F32, i));
  Text bytes = {.arena = test_arena()};
  npy_write(&x, &bytes);
  write_bytes("x.npy", bytes.data, bytes.length);
}

// Each axis is a dimension with `offset` after it. The results are held to the interpreter's.
static bool runs(const char *target, const char *offset, const char *body, bool is_gradient) {
  write_file("k.yaml",
             FORMAT("ops:\n  f:\n    inputs: {x: 'f32[%s]'}\n    outputs: [y]\n%s    body: %s\n",
                    listed(MAX_RANK, "D", offset, ", "), is_gradient ? "    grad: [x]\n" : "",
                    body));
  const char *driver = "LD_LIBRARY_PATH=" STAND_IN_FOLDER;
  return EXPECT_SUCCESS(RUN("env", driver, kiln_program(), "run", "k.yaml", "x=x.npy", "-o", ".",
                            "--verify", "--target", target, is_gradient ? "--op=f_grad" : "--op=f",
                            is_gradient ? "d_y=y.npy" : NULL));
}

static void expect_transposed(void) {
  Array y = npy_parse(test_diagnostics(), "y.npy", read_file("y.npy"));
  int wrong = 0;
  for (int64_t i = 0; i < array_count(&y); i++) {
    int64_t source = 0;
    for (int64_t axis = 0, rest = i; axis < MAX_RANK; rest /= extents[axis++])
      source = source * extents[axis] + rest % extents[axis];
    wrong += scalar_to_double(array_get(&y, i)) != (double)source;
  }
  EXPECT_INT(array_count(&y), 2880);
  EXPECT_INT(wrong, 0);
}

static void transposes_are_right(void) {
  write_input();
  static const char *const targets[] = {"x86-64", "sm_80"};
  for (int i = 0; i < COUNT_OF(targets); i++) {
    if (runs(targets[i], "", "y = transpose(x)", false))
      expect_transposed();
    if (runs(targets[i], " + 1", "y = reshape(transpose(x), -1)", false))
      expect_transposed();
  }
}

static void other_ops_and_their_gradients_agree_with_the_interpreter(void) {
  write_input();
  static const char *const bodies[] = {
      "y = sum(x, axis=(0, 2, 4, 6, 8, 10, 12, 14))",
      "y = cumsum(transpose(x), axis=4)",
      "y = einsum('abcdefghijklmnop,abcdefghijklmnop->omkigeca', x, x)",
      "y = take(transpose(x), arange(2) - 1, axis=4)",
  };
  for (int i = 0; i < COUNT_OF(bodies); i++)
    if (runs("x86-64", "", bodies[i], false))
      runs("x86-64", "", bodies[i], true);
  runs("x86-64", "", "y = argmax(transpose(x))", false);
}

// The planners add axes of their own: a chunk of the terms, and the points of a row.
static void gpu_kernels_leave_room_for_more_axes(void) {
  const char *batch = listed(MAX_RANK - 2, "D", "", ", "), *all = listed(MAX_RANK, "k", "", ", ");
  const char *window = FORMAT("x[%s + m]", all), *terms = "for m in range(K)";
  write_file("k.yaml",
             FORMAT("ops:\n  product:\n    inputs: {a: 'f32[%s, M, K]', b: 'f32[%s, K, N]'}\n"
                    "    outputs: [y]\n    body: y = a @ b\n"
                    "  windows:\n    inputs: {x: 'f32[%s, M, N + K]', w: 'f32[%s, M, N]'}\n"
                    "    outputs: [y]\n    body: |\n      t[%s] = max(w[%s] * %s %s)\n      y[%s] "
                    "= sum(exp(%s - t[%s]) %s)\n",
                    listed(MAX_RANK - 2, "D", " + 1", ", "),
                    listed(MAX_RANK - 2, "D", " + 1", ", "), batch, batch, all, all, window, terms,
                    all, window, all, terms));
  EXPECT_SUCCESS(KILN("build", "k.yaml", "-o", ".", "--target=sm_80", "--emit=ptx"));
}

static void a_long_product_of_sizes_equals_its_written_form(void) {
  write_file("k.yaml", FORMAT("ops:\n  f:\n    inputs: {x: 'f32[%s]'}\n    outputs: {y: 'f32[%s]', "
                              "z: 'f32[%s, D5 + 1]'}\n"
                              "    body: y = reshape(x, -1); z = reshape(x, (-1, D5 + 1))\n",
                              listed(6, "D", " + 1", ", "), listed(6, "(D", " + 1)", " * "),
                              listed(5, "(D", " + 1)", " * ")));
  EXPECT_SUCCESS(KILN("check", "k.yaml"));
}

TEST_MAIN(TEST(transposes_are_right),
          TEST(other_ops_and_their_gradients_agree_with_the_interpreter),
          TEST(gpu_kernels_leave_room_for_more_axes),
          TEST(a_long_product_of_sizes_equals_its_written_form))
