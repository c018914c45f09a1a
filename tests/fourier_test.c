// Holds compiled Fourier transforms to their definition, summed in long double.
#include <complex.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "ir/npy.h"
#include "tests/random/dice.h"
#include "tests/support/process.h"

enum { ROWS = 3, MOST_BINS = 24 }; // a long transform is checked at only some of its bins

typedef long double complex Number;

typedef struct Trial {
  const char *function;
  DType type; // of the floats
  int64_t length;
  bool is_open;
} Trial;

static bool is_from_half(Trial trial) {
  return strcmp(trial.function, "irfft") == 0;
}

static Array floats_of(const Array *array) {
  return type_is_complex(array->type) ? array_as_floats(*array) : *array;
}

static Number element_of(const Array *array, int64_t row, int64_t at) {
  Array floats = floats_of(array);
  int64_t position = row * array->shape[1] + at;
  if (!type_is_complex(array->type))
    return scalar_to_double(array_get(&floats, position));
  return scalar_to_double(array_get(&floats, 2 * position)) +
         I * scalar_to_double(array_get(&floats, 2 * position + 1));
}

static Array random_input(Trial trial) {
  int64_t shape[] = {ROWS, is_from_half(trial) ? trial.length / 2 + 1 : trial.length};
  DType type = *trial.function == 'r' ? trial.type : type_complex(trial.type);
  Array array = array_create(test_arena(), type, 2, shape);
  Array floats = floats_of(&array);
  Dice dice = dice_create((uint64_t)trial.length);
  for (int64_t i = 0; i < array_count(&floats); i++)
    array_set(&floats, i, scalar_from_double(trial.type, roll_between(&dice, -999, 999) / 999.0));
  return array;
}

static Number by_definition(Trial trial, const Array *x, int64_t row, int64_t bin) {
  bool is_inverse = *trial.function == 'i';
  long double step = (is_inverse ? 4 : -4) * acosl(0) / (long double)trial.length;
  Number sum = 0;
  for (int64_t i = 0; i < trial.length; i++) {
    Number term =
        i < x->shape[1] ? element_of(x, row, i) : conjl(element_of(x, row, trial.length - i));
    sum += term * cexpl(I * step * (long double)(i * bin % trial.length));
  }
  sum /= is_inverse ? (long double)trial.length : 1;
  return is_from_half(trial) ? creall(sum) : sum;
}

static Array transform(Trial trial, const Array *x) {
  Text bytes = {.arena = test_arena()};
  npy_write(x, &bytes);
  write_bytes("x.npy", bytes.data, bytes.length);
  const char *length = trial.is_open ? "n" : FORMAT("%d", (int)trial.length);
  write_file("f.yaml", FORMAT("ops:\n  f:\n    inputs: {x: '%s[B, %s%s]'}\n    attrs: {n: i64}\n"
                              "    outputs: [y]\n    body: y = np.fft.%s(x, %s)\n",
                              type_name(x->type), length, is_from_half(trial) ? " // 2 + 1" : "",
                              trial.function, length));
  REQUIRE_SUCCESS(KILN("run", "f.yaml", "x=x.npy", FORMAT("n=%d", (int)trial.length), "-o", "out"));
  return npy_read(test_diagnostics(), "out/y.npy");
}

static void expect_accurate(Trial trial) {
  Array x = random_input(trial);
  Array y = transform(trial, &x);
  REQUIRE(y.shape[1] == (*trial.function == 'r' ? trial.length / 2 + 1 : trial.length));
  long double errors = 0;
  long double squares = 0;
  for (int64_t i = 0; i < MOST_BINS; i++) {
    int64_t bin = i * (y.shape[1] - 1) / (MOST_BINS - 1);
    Number wanted = by_definition(trial, &x, i % ROWS, bin);
    errors += powl(cabsl(element_of(&y, i % ROWS, bin) - wanted), 2);
    squares += powl(cabsl(wanted), 2);
  }
  double error =
      (double)sqrtl(errors / squares) / (trial.type == TYPE_F32 ? FLT_EPSILON : DBL_EPSILON);
  EXPECT_THAT(error < 4, "%s of %d %s is off by %g epsilons", trial.function, (int)trial.length,
              type_name(trial.type), error);
}

static const char *const functions[] = {"fft", "ifft", "rfft", "irfft"};

// Each radix, a prime that is one and one that is too large, and halves of each kind.
static void fixed_lengths_are_accurate(void) {
  static const int64_t lengths[] = {1, 2, 15, 34, 90, 143, 400, 512, 567, 1009, 4096};
  for (int i = 0; i < COUNT_OF(lengths); i++)
    for (int j = i % 2; j < COUNT_OF(functions); j += 2)
      expect_accurate((Trial){functions[j], i % 3 ? TYPE_F32 : TYPE_F64, lengths[i], false});
}

// Each side of the length at which the loop takes its first pass, and many passes.
static void open_lengths_are_accurate(void) {
  static const int64_t lengths[] = {1, 2, 128, 129, 4099};
  for (int i = 0; i < COUNT_OF(lengths); i++)
    for (int j = i % 2; j < COUNT_OF(functions); j += 2)
      expect_accurate((Trial){functions[j], j % 3 ? TYPE_F32 : TYPE_F64, lengths[i], true});
}

// Nothing but the input and the output is in memory, and each butterfly is unrolled, in vectors.
static void a_row_stays_in_one_kernel(void) {
  write_file("f.yaml", "ops:\n  f:\n    inputs: {x: 'f32[B, 512]', w: 'f32[512]'}\n"
                       "    outputs: [y]\n    grad: [x]\n    body: y = abs(rfft(x * w))\n");
  Outcome outcome = KILN("explain", "f.yaml", "--target", "x86-64-v3");
  REQUIRE_SUCCESS(outcome);
  EXPECT_CONTAINS(outcome.out, "tile k:16,j:1x8");
  EXPECT(!strstr(outcome.out, "kernel 1"));
}

TEST_MAIN(TEST(fixed_lengths_are_accurate), TEST(open_lengths_are_accurate),
          TEST(a_row_stays_in_one_kernel))
