// Comparison of a result with the interpreter's.
#include "ir/tensor/agree.h"

#include <assert.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>

// `of_value` covers the last rounding and the error of functions, and `of_typical` the error of
// sums. Halves are computed as f32, so only their last rounding is coarser, and the weights of a
// GPU's attention. `least` is the step between subnormals.
typedef struct Tolerance {
  double of_value, of_typical, least, largest;
} Tolerance;

static const Tolerance tolerances[TYPE_COUNT] = {
    [TYPE_F16] = {0x1p-10, 1e-4, 0x1p-24, 0x1p16}, [TYPE_BF16] = {0x1p-7, 2e-4, 0x1p-133, 0x1p128},
    [TYPE_F8E4M3] = {0x1p-3, 2e-5, 0x1p-9, 480},   [TYPE_F8E5M2] = {0x1p-2, 2e-5, 0x1p-16, 0x1p16},
    [TYPE_F32] = {2e-5, 2e-5, 0x1p-149, 0x1p128},  [TYPE_F64] = {1e-12, 1e-12, 0x1p-1074, DBL_MAX},
};

// The mean magnitude of the finite elements.
static double typical_magnitude(const Array *array) {
  int64_t count = array_count(array), finite = 0;
  long double total = 0;
  for (int64_t position = 0; position < count; position++) {
    double value = scalar_to_double(array_get(array, position));
    if (isfinite(value)) {
      total += fabs(value);
      finite++;
    }
  }
  return finite ? (double)(total / finite) : 0;
}

static bool is_close(double got, double wanted, const Tolerance *tolerance, double typical) {
  got = fmax(fmin(got, tolerance->largest), -tolerance->largest);
  wanted = fmax(fmin(wanted, tolerance->largest), -tolerance->largest);
  return fabs(got - wanted) <=
         tolerance->of_value * fabs(wanted) + tolerance->of_typical * typical + tolerance->least;
}

static bool scalars_agree(Scalar got, Scalar wanted, Agreement agreement, double typical) {
  if (got.bits == wanted.bits || !type_is_float(got.type))
    return got.bits == wanted.bits;
  double a = scalar_to_double(got), b = scalar_to_double(wanted);
  if (isnan(a) || isnan(b))
    return isnan(a) && isnan(b);
  return agreement == AGREE_CLOSELY && is_close(a, b, &tolerances[got.type], typical);
}

bool arrays_agree(const Array *got, const Array *wanted, Agreement agreement, Difference *first) {
  int64_t count = array_count(wanted);
  assert(got->type == wanted->type && array_count(got) == count);
  bool has_tolerance = agreement == AGREE_CLOSELY && type_is_float(wanted->type);
  double typical = has_tolerance ? typical_magnitude(wanted) : 0;
  for (int64_t position = 0; position < count; position++) {
    Difference here = {position, array_get(got, position), array_get(wanted, position)};
    if (!scalars_agree(here.got, here.wanted, agreement, typical)) {
      *first = here;
      return false;
    }
  }
  return true;
}

void difference_print(const Difference *difference, const Array *array, Text *out) {
  int64_t stride = array_count(array);
  text_format(out, "at [");
  for (int axis = 0; axis < array->rank; axis++) {
    stride /= array->shape[axis];
    text_format(out, "%s%" PRId64, axis ? ", " : "",
                difference->position / stride % array->shape[axis]);
  }
  text_format(out, "]: got ");
  scalar_print(difference->got, out);
  text_format(out, ", wanted ");
  scalar_print(difference->wanted, out);
}
