// Calls a few functions of the library made from nn.yaml, and checks them against plain loops.
//
//   kiln build examples/nn.yaml -o out
//   cc -I out examples/demo.c out/libnn.a -lm -lpthread -o demo && ./demo
#include <math.h>
#include <stdio.h>

#include "nn.h"

enum { ROWS = 64, COLUMNS = 1000, FEATURES = 24 };

static float x[ROWS * COLUMNS], y[ROWS * COLUMNS];
static double expected[ROWS][COLUMNS];

static void fill(float *values, int count, uint32_t seed) {
  for (int i = 0; i < count; i++) {
    seed = seed * 1664525 + 1013904223;
    values[i] = (float)(seed >> 8) / (1 << 23) - 1;
  }
}

// Prints the largest error relative to the largest value, and says whether it is small.
static bool compare(const char *name, int32_t status, const float *actual, int columns) {
  if (status != KILN_OK) {
    printf("%-10s failed: %s\n", name, kiln_status_message(status));
    return false;
  }
  double error = 0, scale = 0;
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < columns; j++) {
      double difference = fabs(actual[i * columns + j] - expected[i][j]);
      error = isnan(difference) ? INFINITY : fmax(error, difference);
      scale = fmax(scale, fabs(expected[i][j]));
    }
  bool agrees = error <= 1e-4 * scale;
  printf("%-10s %d x %-5d relative error %.1e  %s\n", name, ROWS, columns, error / scale,
         agrees ? "ok" : "WRONG");
  return agrees;
}

static bool try_softmax(void) {
  for (int i = 0; i < ROWS; i++) {
    double total = 0;
    for (int j = 0; j < COLUMNS; j++)
      total += expected[i][j] = exp((double)x[i * COLUMNS + j]);
    for (int j = 0; j < COLUMNS; j++)
      expected[i][j] /= total;
  }
  return compare("softmax", nn_softmax(NULL, x, y, ROWS, COLUMNS), y, COLUMNS);
}

static bool try_rms_norm(void) {
  static float weight[COLUMNS];
  fill(weight, COLUMNS, 2);
  for (int i = 0; i < ROWS; i++) {
    double squares = 0;
    for (int j = 0; j < COLUMNS; j++)
      squares += (double)x[i * COLUMNS + j] * x[i * COLUMNS + j];
    for (int j = 0; j < COLUMNS; j++)
      expected[i][j] = x[i * COLUMNS + j] / sqrt(squares / COLUMNS + 1e-6) * weight[j];
  }
  // The bias is optional, so it may be NULL.
  int32_t status = nn_rms_norm_f32(NULL, x, weight, NULL, y, ROWS, COLUMNS, 1e-6f);
  return compare("rms_norm", status, y, COLUMNS);
}

static bool try_linear(void) {
  static float weight[COLUMNS * FEATURES], bias[FEATURES], features[ROWS * FEATURES];
  fill(weight, COLUMNS * FEATURES, 3);
  fill(bias, FEATURES, 4);
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < FEATURES; j++) {
      expected[i][j] = bias[j];
      for (int k = 0; k < COLUMNS; k++)
        expected[i][j] += (double)x[i * COLUMNS + k] * weight[k * FEATURES + j];
    }
  int32_t status = nn_linear(NULL, x, weight, bias, features, ROWS, COLUMNS, FEATURES);
  return compare("linear", status, features, FEATURES);
}

// A kernel never reads outside its tensors; it returns a status instead.
static bool try_bad_token(void) {
  const int64_t tokens[] = {3, ROWS};
  int32_t status = nn_embedding(NULL, x, tokens, y, ROWS, COLUMNS, 2);
  printf("%-10s token %d of %d: %s\n", "embedding", ROWS, ROWS, kiln_status_message(status));
  return status == KILN_BAD_INDEX;
}

int main(void) {
  fill(x, ROWS * COLUMNS, 1);
  bool all_right = try_softmax();
  all_right &= try_rms_norm();
  all_right &= try_linear();
  all_right &= try_bad_token();
  return all_right ? 0 : 1;
}
