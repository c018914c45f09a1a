// The table of element types, and conversions between their values.
#include "ir/types.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const TypeInfo infos[] = {
#define X(id, ...) [TYPE_##id] = {__VA_ARGS__},
    DTYPES(X)
#undef X
        [TYPE_COMPLEX64] = {"complex64", "complex64", "float", CLASS_COMPLEX, 8, 24, 8},
    [TYPE_COMPLEX128] = {"complex128", "complex128", "double", CLASS_COMPLEX, 16, 53, 11},
};

const TypeInfo *type_info(DType type) {
  assert(type < TYPE_COUNT_WITH_COMPLEX);
  return &infos[type];
}

const char *type_name(DType type) {
  return type_info(type)->name;
}

int type_bytes(DType type) {
  return type_info(type)->bytes;
}

bool type_is_float(DType type) {
  return type_info(type)->type_class == CLASS_FLOAT;
}

bool type_is_integer(DType type) {
  return type_is_signed(type) || type_info(type)->type_class == CLASS_UNSIGNED;
}

bool type_is_signed(DType type) {
  return type_info(type)->type_class == CLASS_SIGNED;
}

bool type_is_short_float(DType type) {
  return type_is_float(type) && type_bytes(type) < 4;
}

bool type_is_complex(DType type) {
  return type_info(type)->type_class == CLASS_COMPLEX;
}

DType type_part(DType type) {
  return type == TYPE_COMPLEX64 ? TYPE_F32 : type == TYPE_COMPLEX128 ? TYPE_F64 : type;
}

DType type_complex(DType type) {
  return type_part(type) == TYPE_F64 ? TYPE_COMPLEX128 : TYPE_COMPLEX64;
}

static bool find_type(const char *name, DType end, DType *type) {
  for (DType each = 0; each < end; each++)
    if (strcmp(name, infos[each].name) == 0 || strcmp(name, infos[each].numpy_name) == 0) {
      *type = each;
      return true;
    }
  return false;
}

bool type_from_name(const char *name, DType *type) {
  return find_type(name, TYPE_COUNT, type);
}

bool any_type_from_name(const char *name, DType *type) {
  return find_type(name, TYPE_COUNT_WITH_COMPLEX, type);
}

DType type_integer(TypeClass type_class, int bytes) {
  DType type = 0;
  while (type_info(type)->type_class != type_class || type_bytes(type) != bytes)
    type++;
  return type;
}

bool type_holds(DType wide, DType narrow) {
  if (type_is_complex(wide) || type_is_complex(narrow))
    return type_is_complex(wide) && type_holds(type_part(wide), type_part(narrow));
  if (type_is_signed(narrow) && !type_is_signed(wide) && !type_is_float(wide))
    return false;
  return infos[wide].precision >= infos[narrow].precision &&
         infos[wide].exponent_bits >= infos[narrow].exponent_bits;
}

Scalar scalar_from_bits(DType type, uint64_t bits) {
  if (type == TYPE_BOOL)
    return (Scalar){type, (bits & 0xff) != 0};
  uint64_t sign = UINT64_C(1) << (8 * type_bytes(type) - 1);
  bits &= sign | (sign - 1);
  return (Scalar){type, type_is_signed(type) ? (bits ^ sign) - sign : bits};
}

Scalar scalar_from_int(DType type, int64_t value) {
  return scalar_cast((Scalar){TYPE_I64, (uint64_t)value}, type);
}

Scalar scalar_from_double(DType type, double value) {
  return scalar_cast(scalar_load(TYPE_F64, &value), type);
}

// The stored bits of infinity.
static uint64_t exponent_mask(const TypeInfo *info) {
  return ((UINT64_C(1) << info->exponent_bits) - 1) << (info->precision - 1);
}

// f8e4m3 has no infinity, and only all ones for NaN, which is also what too large a number becomes.
static uint64_t overflow_bits(const TypeInfo *info) {
  return info == &infos[TYPE_F8E4M3] ? INT8_MAX : exponent_mask(info);
}

static uint64_t sign_mask(const TypeInfo *info) {
  return UINT64_C(1) << (8 * info->bytes - 1);
}

Scalar scalar_highest(DType type) {
  const TypeInfo *info = type_info(type);
  return (Scalar){type, type_is_float(type) ? overflow_bits(info) - (type == TYPE_F8E4M3)
                                            : UINT64_MAX >> (64 - info->precision)};
}

Scalar scalar_lowest(DType type) {
  uint64_t highest = scalar_highest(type).bits;
  if (type_is_float(type))
    return (Scalar){type, highest | sign_mask(type_info(type))};
  return (Scalar){type, type_is_signed(type) ? ~highest : 0};
}

static int least_exponent(const TypeInfo *info) {
  return 2 - (1 << (info->exponent_bits - 1));
}

static double half_to_double(Scalar value) {
  const TypeInfo *info = type_info(value.type);
  int fraction_bits = info->precision - 1;
  uint64_t magnitude = value.bits & ~sign_mask(info);
  int field = (int)(magnitude >> fraction_bits);
  int steps = field ? field - 1 : 0;
  double result = ldexp((double)(magnitude - ((uint64_t)steps << fraction_bits)),
                        least_exponent(info) + steps - fraction_bits);
  if (magnitude >= overflow_bits(info))
    result = magnitude == exponent_mask(info) ? INFINITY : NAN;
  return value.bits & sign_mask(info) ? -result : result;
}

// A long double holds every value of every type, so this is the only rounding.
static Scalar round_to_half(long double value, DType type) {
  const TypeInfo *info = type_info(type);
  int fraction_bits = info->precision - 1;
  uint64_t sign = signbit(value) ? sign_mask(info) : 0;
  uint64_t infinity = overflow_bits(info);
  if (!isfinite(value))
    return (Scalar){type, sign | infinity | (uint64_t)(isnan(value) != 0) << (fraction_bits - 1)};
  int exponent = value == 0 ? least_exponent(info) : ilogbl(value);
  exponent = exponent < least_exponent(info) ? least_exponent(info) : exponent;
  uint64_t magnitude = (uint64_t)rintl(ldexpl(fabsl(value), fraction_bits - exponent)) +
                       ((uint64_t)(exponent - least_exponent(info)) << fraction_bits);
  return (Scalar){type, sign | (magnitude < infinity ? magnitude : infinity)};
}

double scalar_to_double(Scalar value) {
  union {
    uint64_t bits;
    float f32;
    double f64;
  } view = {value.bits};
  if (value.type == TYPE_F32)
    return view.f32;
  if (value.type == TYPE_F64)
    return view.f64;
  if (type_is_short_float(value.type))
    return half_to_double(value);
  return type_is_signed(value.type) ? (double)(int64_t)value.bits : (double)value.bits;
}

static long double exact_value(Scalar value) {
  if (type_is_float(value.type))
    return scalar_to_double(value);
  return type_is_signed(value.type) ? (long double)(int64_t)value.bits : (long double)value.bits;
}

static Scalar saturate(long double value, DType type) {
  if (isnan(value))
    return (Scalar){type, 0};
  if (value <= exact_value(scalar_lowest(type)))
    return scalar_lowest(type);
  if (value >= exact_value(scalar_highest(type)))
    return scalar_highest(type);
  return (Scalar){type, value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value};
}

Scalar scalar_cast(Scalar value, DType type) {
  if (value.type == type)
    return value;
  if (type_is_integer(type) && !type_is_float(value.type))
    return scalar_from_bits(type, value.bits);
  long double exact = exact_value(value);
  if (type == TYPE_BOOL)
    return (Scalar){type, exact != 0};
  if (type == TYPE_F32)
    return scalar_load(type, &(float){(float)exact});
  if (type == TYPE_F64)
    return scalar_load(type, &(double){(double)exact});
  return type_is_short_float(type) ? round_to_half(exact, type) : saturate(exact, type);
}

Scalar scalar_load(DType type, const void *address) {
  uint64_t bits = 0;
  memcpy(&bits, address, (size_t)type_bytes(type));
  return scalar_from_bits(type, bits);
}

void scalar_store(Scalar value, void *address) {
  memcpy(address, &value.bits, (size_t)type_bytes(value.type));
}

static void print_float(Scalar value, Text *out) {
  double number = scalar_to_double(value);
  if (isnan(number)) {
    bool usual = value.bits == scalar_from_double(value.type, NAN).bits;
    text_format(out, usual ? "nan" : "nan_%" PRIx64, value.bits);
    return;
  }
  char digits[32];
  Scalar back = {0};
  int precision = fabs(number) >= 1 && fabs(number) < 1e7 ? (int)log10(fabs(number)) + 1 : 1;
  do
    snprintf(digits, sizeof digits, "%.*g", precision, number);
  while (precision++ < 17 && (!scalar_parse(value.type, digits, &back) || back.bits != value.bits));
  text_format(out, "%s%s", digits, strpbrk(digits, ".en") ? "" : ".0");
}

void scalar_print(Scalar value, Text *out) {
  if (value.type == TYPE_BOOL)
    text_put(out, value.bits ? "true" : "false");
  else if (type_is_float(value.type))
    print_float(value, out);
  else if (type_is_signed(value.type))
    text_format(out, "%" PRId64, (int64_t)value.bits);
  else
    text_format(out, "%" PRIu64, value.bits);
}

static bool parse_bool(const char *text, Scalar *value) {
  static const char *const spellings[] = {"false", "true", "False", "True", "0", "1"};
  for (int i = 0; i < COUNT_OF(spellings); i++)
    if (strcmp(text, spellings[i]) == 0) {
      *value = (Scalar){TYPE_BOOL, (uint64_t)i % 2};
      return true;
    }
  return false;
}

bool scalar_parse(DType type, const char *text, Scalar *value) {
  if (type == TYPE_BOOL)
    return parse_bool(text, value);
  char *end = NULL;
  if (type_is_float(type)) {
    bool has_payload = strncmp(text, "nan_", 4) == 0;
    *value = has_payload ? scalar_from_bits(type, strtoull(text + 4, &end, 16))
                         : scalar_from_double(type, strtod(text, &end));
    return end != text && !*end && (!has_payload || isnan(scalar_to_double(*value)));
  }
  errno = 0;
  Scalar wide = *text == '-' ? (Scalar){TYPE_I64, (uint64_t)strtoll(text, &end, 10)}
                             : (Scalar){TYPE_U64, strtoull(text, &end, 10)};
  *value = scalar_cast(wide, type);
  return end != text && !*end && !errno && exact_value(*value) == exact_value(wide);
}
