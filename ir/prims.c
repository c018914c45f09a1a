// The table of primitives, and their typing rules.
#include "ir/prims.h"

#include <assert.h>
#include <string.h>

static const PrimInfo infos[] = {
#define BASIC(id, ...) [PRIM_##id] = {__VA_ARGS__, false},
#define MATH(id, ...) [PRIM_##id] = {__VA_ARGS__, true},
    BASIC_PRIMS(BASIC) MATH_PRIMS(MATH)
#undef BASIC
#undef MATH
};

const PrimInfo *prim_info(Prim prim) {
  assert(prim < PRIM_COUNT);
  return &infos[prim];
}

bool prim_from_name(const char *name, Prim *prim) {
  for (Prim each = 0; each < PRIM_COUNT; each++)
    if (strcmp(name, infos[each].name) == 0) {
      *prim = each;
      return true;
    }
  return false;
}

bool prim_is_check(Prim prim) {
  return prim == PRIM_CHECK || prim == PRIM_REQUIRE;
}

bool prim_is_comparison(Prim prim) {
  return prim == PRIM_EQ || prim == PRIM_NE || prim == PRIM_LT || prim == PRIM_LE;
}

DType prim_result_type(Prim prim, DType operand) {
  assert(prim != PRIM_CAST && prim != PRIM_BITCAST);
  return prim_is_comparison(prim) ? TYPE_BOOL : operand;
}

static bool takes(Takes allowed, DType type) {
  switch (allowed) {
  case TAKES_ANY:
    return true;
  case TAKES_NUMBERS:
    return type != TYPE_BOOL && !type_is_short_float(type);
  case TAKES_FLOATS:
    return type == TYPE_F32 || type == TYPE_F64;
  case TAKES_INTEGERS:
    return type_is_integer(type);
  case TAKES_BITS:
    return !type_is_float(type);
  case TAKES_ORDERED:
    return !type_is_short_float(type);
  case TAKES_BOOLS:
    return type == TYPE_BOOL;
  case TAKES_WORDS:
    return type == TYPE_F32 || type == TYPE_I32;
  case TAKES_32_BITS:
    return type == TYPE_I32 || type == TYPE_U32;
  case TAKES_I32:
    return type == TYPE_I32;
  }
  return false;
}

bool prim_is_well_typed(Prim prim, DType result, const DType operands[]) {
  const PrimInfo *info = prim_info(prim);
  DType common = operands[info->arity - 1];
  if (prim == PRIM_CAST)
    return true;
  if (prim == PRIM_BITCAST)
    return type_bytes(result) == type_bytes(common) && result != TYPE_BOOL && common != TYPE_BOOL;
  for (int i = 0; i < info->arity; i++)
    if (operands[i] != (prim == PRIM_SELECT && i == 0 ? TYPE_BOOL : common))
      return false;
  return takes(info->takes, common) && result == prim_result_type(prim, common);
}

bool cast_is_legal(DType from, DType to) {
  if ((type_is_float(from) && type_bytes(from) == 1) || (type_is_float(to) && type_bytes(to) == 1))
    return false;
  return type_is_short_float(from) ? to == TYPE_F32 : !type_is_short_float(to) || from == TYPE_F32;
}
