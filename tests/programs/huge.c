// Calls the ops of huge.yaml on a matrix of the given size, and checks every element.
#include <stdio.h>
#include <stdlib.h>

#include "kiln/runtime.h"

enum { PICKS = 37, BLOCK = 256 };

typedef int32_t Map(const kiln_context *, const uint8_t *x, uint8_t *y, int64_t rows,
                    int64_t columns);
Map huge_add_row, huge_transpose;
int32_t huge_survey(const kiln_context *context, const uint8_t *x, const int64_t *ids,
                    int64_t *total, int64_t *top, uint8_t *picked, int64_t length, int64_t picks);

static void check(bool holds, const char *what) {
  if (!holds) {
    fprintf(stderr, "wrong: %s\n", what);
    exit(1);
  }
}

static void check_maps(const uint8_t *x, int64_t rows, int64_t columns) {
  uint8_t *y = malloc((size_t)(rows * columns));
  check(y && huge_add_row(NULL, x, y, rows, columns) == KILN_OK, "add_row's status");
  for (int64_t i = 0; i < rows; i++)
    for (int64_t j = 0; j < columns; j++)
      check(y[i * columns + j] == (uint8_t)(x[i * columns + j] + i), "add_row");
  check(huge_transpose(NULL, x, y, rows, columns) == KILN_OK, "transpose's status");
  for (int64_t first = 0; first < columns; first += BLOCK)
    for (int64_t i = 0; i < rows; i++)
      for (int64_t j = first; j < first + BLOCK && j < columns; j++)
        check(y[j * rows + i] == x[i * columns + j], "transpose");
  free(y);
}

static void check_survey(const uint8_t *x, int64_t length, int64_t sum) {
  int64_t ids[PICKS];
  uint8_t picked[PICKS];
  for (int i = 0; i < PICKS; i++)
    ids[i] = i % 2 ? -i : length - 1 - i * (length / PICKS);
  int64_t total = 0;
  int64_t top = 0;
  check(huge_survey(NULL, x, ids, &total, &top, picked, length, PICKS) == KILN_OK,
        "survey's status");
  check(total == sum, "sum");
  check(top == length - 5, "argmax");
  for (int i = 0; i < PICKS; i++)
    check(picked[i] == x[ids[i] < 0 ? ids[i] + length : ids[i]], "gather");
}

int main(int count, char **words) {
  check(count == 3, "the arguments, which are ROWS and COLUMNS");
  int64_t rows = strtoll(words[1], NULL, 10);
  int64_t columns = strtoll(words[2], NULL, 10);
  int64_t length = rows * columns;
  uint8_t *x = calloc((size_t)length, 1);
  check(x != NULL, "not enough memory");
  // The period is odd, so an offset that wraps at a power of two finds another value.
  int64_t sum = 0;
  for (int64_t i = 0; i < length; i++) {
    x[i] = (uint8_t)(i == length - 5 ? 255 : i % 251);
    sum += x[i];
  }
  check_survey(x, length, sum);
  check_maps(x, rows, columns);
  free(x);
  return 0;
}
