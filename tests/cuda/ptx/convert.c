// The cvt instruction. Integer results are extended, since the register may be wider than the type.
#include "tests/cuda/ptx/formats.h"

static uint64_t largest(const Type *type) {
  return low_bits(type->bits - (type->kind == KIND_SIGNED));
}

static uint64_t smallest(const Type *type) {
  return -sign_bit(type);
}

static bool is_negative(const Type *type, uint64_t value) {
  return value & sign_bit(type);
}

static uint64_t clamp_integer(const Type *to, const Type *from, uint64_t value) {
  value = extend(from, value);
  if (is_negative(from, value))
    return (int64_t)value < (int64_t)smallest(to) ? smallest(to) : value;
  return value > largest(to) ? largest(to) : value;
}

static uint64_t integer_to_float(const Instruction *instruction, uint64_t value) {
  const Type *from = instruction->source_type;
  value = extend(from, value);
  bool negative = is_negative(from, value);
  return format_round_exact(instruction->type, negative, negative ? -value : value, 0,
                            instruction->modifiers.rounding);
}

// Here .ftz applies to f32 alone.
static uint64_t flushed(const Instruction *instruction, const Type *type, uint64_t bits) {
  return instruction->modifiers.flushes && type->bits == 32 ? format_flush(type, bits) : bits;
}

static double read_float(const Instruction *instruction, uint64_t bits) {
  static double (*const to_integer[])(double) = {
      [ROUND_NEAREST] = rint, [ROUND_ZERO] = trunc, [ROUND_DOWN] = floor, [ROUND_UP] = ceil};
  const Type *from = instruction->source_type;
  double value = format_read(from, flushed(instruction, from, bits));
  const Modifiers *modifiers = &instruction->modifiers;
  return modifiers->to_integer ? to_integer[modifiers->rounding](value) : value;
}

static uint64_t float_to_integer(const Instruction *instruction, uint64_t bits) {
  const Type *to = instruction->type;
  double value = read_float(instruction, bits);
  if (isnan(value)) {
    bool gives_zero = instruction->source_type->bits < 64 && to->bits < 64;
    return gives_zero ? 0 : extend(to, top_bit(to));
  }
  if (value < 0)
    return value <= (double)(int64_t)smallest(to) ? smallest(to) : (uint64_t)(int64_t)value;
  return value >= (double)largest(to) ? largest(to) : (uint64_t)value;
}

static uint64_t float_to_float(const Instruction *instruction, uint64_t bits) {
  double value = read_float(instruction, bits);
  if (instruction->modifiers.saturates)
    value = saturated(value);
  const Type *to = instruction->type;
  return flushed(instruction, to, format_round(to, value, instruction->modifiers.rounding));
}

LANEWISE(resize, extend(type, extend(instruction->source_type, a)))
LANEWISE(clamp, clamp_integer(type, instruction->source_type, a))
LANEWISE(from_integer, integer_to_float(instruction, a))
LANEWISE(to_integer, float_to_integer(instruction, a))
LANEWISE(reformat, float_to_float(instruction, a))
LANEWISE(reformat_two, float_to_float(instruction, a) << 16 | float_to_float(instruction, b))

// Ties go away from zero.
LANEWISE(to_tf32, isnan(as_f32(a)) ? INT32_MAX & ~low_bits(13) : (a + 0x1000) & ~low_bits(13))

#define WHOLE "s8|u8|" INTEGERS
#define FLOATS "f16|f32|f64"
#define ROUNDINGS "rn|rz|rm|rp"
#define TO_WHOLE "rni|rzi|rmi|rpi"

const Form conversion_forms[] = {
    {"cvt " WHOLE " " WHOLE, "1=1", .compute = resize},
    {"cvt sat " WHOLE " " WHOLE, "1=1", .compute = clamp},
    {"cvt " ROUNDINGS " ftz? " FLOATS " " WHOLE, "1=1", .compute = from_integer},
    {"cvt " TO_WHOLE " ftz? sat? " WHOLE " " FLOATS, "1=1", .compute = to_integer},
    {"cvt " TO_WHOLE "? sat? f16 f16", "1=1", .compute = reformat},
    {"cvt " TO_WHOLE "? ftz? sat? f32 f32", "1=1", .compute = reformat},
    {"cvt " TO_WHOLE "? sat? f64 f64", "1=1", .compute = reformat},
    {"cvt ftz? sat? f32|f64 f16|f32", "1=1", .compute = reformat},
    {"cvt " ROUNDINGS " ftz? sat? f16 f32", "1=1", .compute = reformat},
    {"cvt " ROUNDINGS " ftz? sat? f16|f32 f64", "1=1", .compute = reformat},
    {"cvt rn|rz bf16 f32", "1=1", .compute = reformat, .target = 80},
    {"cvt rn|rz f16x2|bf16x2 f32", "1=11", .compute = reformat_two, .target = 80},
    {"cvt rna tf32 f32", "1=1", .compute = to_tf32, .target = 80},
    {"cvt f32 bf16", "1=1", .compute = reformat, .target = 80, .version = 71},
    {"cvt ftz? f32|f64 bf16", "1=1", .compute = reformat, .target = 90, .version = 78},
    {"cvt " ROUNDINGS " bf16 " FLOATS, "1=1", .compute = reformat, .target = 90, .version = 78},
    {"cvt " ROUNDINGS " f16 bf16", "1=1", .compute = reformat, .target = 90, .version = 78},
    {"cvt " TO_WHOLE " bf16 bf16", "1=1", .compute = reformat, .target = 90, .version = 78},
    {"cvt " ROUNDINGS " bf16 " WHOLE, "1=1", .compute = from_integer, .target = 90, .version = 78},
    {"cvt " TO_WHOLE " " WHOLE " bf16", "1=1", .compute = to_integer, .target = 90, .version = 78},
    {0},
};
