// Tests of the comparator of results.
#include <float.h>
#include <math.h>

#include "ir/tensor/agree.h"
#include "tests/support/harness.h"

// Two rows of two elements, all `rest` but the last.
static Array ending_in(DType type, double rest, double last) {
  Array array = array_create(test_arena(), type, 2, (int64_t[]){2, 2});
  for (int i = 0; i < 4; i++)
    array_set(&array, i, scalar_from_double(type, i < 3 ? rest : last));
  return array;
}

static void judges_each_kind_of_value(void) {
  static const struct {
    DType type;
    bool closely, exactly;
    double rest, got, wanted;
  } cases[] = {
      {TYPE_I32, false, false, 1e9, 1e9 + 1, 1e9},
      {TYPE_BOOL, true, true, 0, 1, 1},
      {TYPE_F32, true, true, 1, NAN, -NAN},
      {TYPE_F32, false, false, 1, NAN, 1},
      {TYPE_F32, false, false, 1, INFINITY, NAN},
      {TYPE_F32, true, false, 1, -0.0, 0.0},
      {TYPE_F32, true, false, 1, 1.000001, 1},
      {TYPE_F32, false, false, 1, 1.001, 1},
      {TYPE_F64, false, false, 1, 1.000001, 1},
      {TYPE_F32, true, false, 1000, 0.001, 0},
      {TYPE_F32, false, false, INFINITY, 0.001, 0},
      {TYPE_F32, true, false, 1, INFINITY, FLT_MAX},
      {TYPE_F32, false, false, 1, INFINITY, 1e38},
      {TYPE_F64, false, false, 1, -INFINITY, INFINITY},
      {TYPE_BF16, true, false, 1, 1 + 0x1p-7, 1},
      {TYPE_F16, false, false, 1, 1 + 0x1p-7, 1},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    Array got = ending_in(cases[i].type, cases[i].rest, cases[i].got);
    Array wanted = ending_in(cases[i].type, cases[i].rest, cases[i].wanted);
    Difference first;
    EXPECT_THAT(arrays_agree(&got, &wanted, AGREE_CLOSELY, &first) == cases[i].closely &&
                    arrays_agree(&got, &wanted, AGREE_EXACTLY, &first) == cases[i].exactly,
                "case %d", i);
  }
}

static void reports_the_first_difference(void) {
  Array got = ending_in(TYPE_F32, 1, 2);
  Array wanted = ending_in(TYPE_F32, 1, 3);
  array_set(&got, 2, scalar_from_double(TYPE_F32, 1.5));
  array_set(&wanted, 2, scalar_from_double(TYPE_F32, 1.25));
  Difference first;
  REQUIRE(!arrays_agree(&got, &wanted, AGREE_CLOSELY, &first));
  Text text = {.arena = test_arena()};
  difference_print(&first, &wanted, &text);
  EXPECT_STRING(text_string(&text), "at [1, 0]: got 1.5, wanted 1.25");
}

TEST_MAIN(TEST(judges_each_kind_of_value), TEST(reports_the_first_difference))
