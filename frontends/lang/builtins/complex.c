// Built-in functions that take a complex number apart.
#include "ir/numpy/complex.h"

#include "frontends/lang/builtins.h"
#include "ir/numpy/elementwise.h"

static Object call_part(const BuiltinCall *call) {
  return call_result(call,
                     value_part(call->builder, value_argument(call, 0), call->builtin->variant));
}

static Object call_conjugate(const BuiltinCall *call) {
  return call_result(call, value_conjugate(call->builder, value_argument(call, 0)));
}

static Object call_angle(const BuiltinCall *call) {
  Value real = value_part(call->builder, value_argument(call, 0), PART_REAL);
  Value imaginary = value_part(call->builder, value_argument(call, 0), PART_IMAGINARY);
  return call_result(call, value_binary(call->builder, OP_ARCTAN2, imaginary, real));
}

const Builtin complex_builtins[] = {
    {"real", call_part, 1, {"val"}, PART_REAL, 0},
    {"imag", call_part, 1, {"val"}, PART_IMAGINARY, 0},
    {"conj", call_conjugate, 1, {"x"}, 0, 0},
    {"conjugate", call_conjugate, 1, {"x"}, 0, 0},
    {"angle", call_angle, 1, {"z"}, 0, 0},
    {0},
};
