// Moves, and the instructions on integers, bits and predicates.
#include "tests/cuda/ptx/machine.h"

// What the ISA leaves to the machine is made to stand out.
#define UNSPECIFIED UINT64_C(0xbad0bad0bad0bad0)

static uint64_t high_product(const Type *type, uint64_t a, uint64_t b) {
  if (type->bits < 64)
    return extend(type, a) * extend(type, b) >> type->bits;
  uint64_t high = (uint64_t)(__extension__(unsigned __int128) a * b >> 64);
  return high - (a & sign_bit(type) ? b : 0) - (b & sign_bit(type) ? a : 0);
}

static uint64_t quotient(const Type *type, uint64_t a, uint64_t b) {
  a = extend(type, a);
  b = extend(type, b);
  if (b == 0)
    return UNSPECIFIED;
  if (type->kind != KIND_SIGNED)
    return a / b;
  return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t shifted_right(const Type *type, uint64_t value, uint32_t count) {
  uint64_t fill = value & sign_bit(type) ? UINT64_MAX : 0;
  return count >= 64 ? fill : ((extend(type, value) ^ fill) >> count) ^ fill;
}

static uint64_t field_of(const Type *type, uint64_t value, int start, int length) {
  if (length == 0)
    return 0;
  Type field = {.kind = type->kind, .bits = (uint8_t)(length < 64 ? length : 64)};
  return extend(&field, shifted_right(type, value, start));
}

static uint64_t with_field(uint64_t field, uint64_t value, int start, int length) {
  if (start >= 64)
    return value;
  uint64_t mask = low_bits(length) << start;
  return (value & ~mask) | (field << start & mask);
}

static uint64_t joined(uint64_t low, uint64_t high) {
  return (uint32_t)low | high << 32;
}

static uint64_t permuted(uint64_t bytes, uint64_t selectors) {
  uint64_t result = 0;
  for (int i = 0; i < 4; i++, selectors >>= 4) {
    uint64_t byte = bytes >> 8 * (selectors & 7) & 0xff;
    result |= (selectors & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
  return result;
}

static uint64_t looked_up(uint64_t a, uint64_t b, uint64_t c, uint64_t table) {
  uint64_t result = 0;
  for (int row = 0; row < 8; row++)
    if (table >> row & 1)
      result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return result;
}

static uint64_t reversed(uint64_t value, int bits) {
  uint64_t result = 0;
  for (int i = 0; i < bits; i++)
    result = result << 1 | (value >> i & 1);
  return result;
}

static int significant_bits(uint64_t value) {
  return value ? 64 - __builtin_clzll(value) : 0;
}

static uint32_t clamped(uint64_t count) {
  return (uint32_t)count < 32 ? (uint32_t)count : 32;
}

static int outcome(const Type *type, uint64_t a, uint64_t b) {
  return EQUAL << is_less(type, b, a) >> is_less(type, a, b);
}

LANEWISE(move, a)
LANEWISE(pack_two, with_field(b, a, type->bits / 2, 64))
LANEWISE(pack_four,
         with_field(d, with_field(c, with_field(b, a, type->bits / 4, 64), type->bits / 2, 64),
                    type->bits / 4 * 3, 64))
LANEWISE(choose, b ^ ((a ^ b) & -(c & 1)))
LANEWISE(compare, (outcome(type, a, b) & instruction->modifiers.comparison) != 0)
LANEWISE(add, a + b)
LANEWISE(subtract, a - b)
LANEWISE(negate, -a)
LANEWISE(absolute, (a & sign_bit(type)) ? -a : a)
LANEWISE(minimum, is_less(type, a, b) ? a : b)
LANEWISE(maximum, is_less(type, a, b) ? b : a)
LANEWISE(multiply, (a * b))
LANEWISE(multiply_high, high_product(type, a, b))
LANEWISE(multiply_wide, extend(type, a) * extend(type, b))
LANEWISE(multiply_add, (a * b) + c)
LANEWISE(multiply_high_add, high_product(type, a, b) + c)
LANEWISE(multiply_wide_add, extend(type, a) * extend(type, b) + c)
LANEWISE(divide, quotient(type, a, b))
LANEWISE(modulo, extend(type, b) ? a - quotient(type, a, b) * b : UNSPECIFIED)
LANEWISE(bit_and, (a & b))
LANEWISE(bit_or, a | b)
LANEWISE(bit_xor, a ^ b)
LANEWISE(bit_not, ~a)
LANEWISE(bit_table, looked_up(a, b, c, d))
LANEWISE(shift_left, (uint32_t)b < 64 ? a << (uint32_t)b : 0)
LANEWISE(shift_right, shifted_right(type, a, (uint32_t)b))
LANEWISE(funnel_left_wrap, joined(a, b) << (c & 31) >> 32)
LANEWISE(funnel_left_clamp, joined(a, b) << clamped(c) >> 32)
LANEWISE(funnel_right_wrap, joined(a, b) >> (c & 31))
LANEWISE(funnel_right_clamp, joined(a, b) >> clamped(c))
LANEWISE(extract_field, field_of(type, a, b & 0xff, c & 0xff))
LANEWISE(insert_field, with_field(a, b, c & 0xff, d & 0xff))
LANEWISE(permute, permuted(joined(a, b), c))
LANEWISE(count_ones, __builtin_popcountll(extend(type, a)))
LANEWISE(count_leading_zeros, type->bits - significant_bits(extend(type, a)))
LANEWISE(reverse_bits, reversed(a, type->bits))

static void unpack(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  int bits = instruction->type->bits / instruction->result_count;
  FOR_LANES (lane, lanes) {
    uint64_t whole = source_of(instruction, warp, 0)[lane];
    for (int i = 0; i < instruction->result_count; i++)
      result_of(instruction, warp, i)[lane] = whole >> i * bits;
  }
}

#define SIGNED "s16|s32|s64"
#define NARROW "s16|s32|u16|u32"
#define PAIRS "s16x2|u16x2"

const Form integer_forms[] = {
    {"mov pred|f32|f64|" BITS "|" INTEGERS, "1=1", .compute = move},
    {"mov " BITS, "1=2", .compute = pack_two},
    {"mov b32|b64", "1=4", .compute = pack_four},
    {"mov " BITS, "2=1", .execute = unpack},
    {"mov b32|b64", "4=1", .execute = unpack},
    {"selp f32|f64|" BITS "|" INTEGERS, "1=111", .compute = choose},
    {"setp eq|ne " BITS, "1=11", .compute = compare},
    {"setp eq|ne|lt|le|gt|ge " INTEGERS, "1=11", .compute = compare},
    {"setp lo|ls|hi|hs u16|u32|u64", "1=11", .compute = compare},
    {"add " INTEGERS, "1=11", .compute = add},
    // For 16 bits these three are left out: on a GPU they do not wrap.
    {"sub s32|s64|u32|u64", "1=11", .compute = subtract},
    {"neg s32|s64", "1=1", .compute = negate},
    {"abs s32|s64", "1=1", .compute = absolute},
    {"min " INTEGERS, "1=11", .compute = minimum},
    {"max " INTEGERS, "1=11", .compute = maximum},
    {"add " PAIRS, "1=11", .compute = add, .target = 90, .version = 80},
    {"min " PAIRS, "1=11", .compute = minimum, .target = 90, .version = 80},
    {"max " PAIRS, "1=11", .compute = maximum, .target = 90, .version = 80},
    {"mul lo " INTEGERS, "1=11", .compute = multiply},
    {"mul hi " INTEGERS, "1=11", .compute = multiply_high},
    {"mul wide " NARROW, "1=11", .compute = multiply_wide},
    {"mad lo " INTEGERS, "1=111", .compute = multiply_add},
    {"mad hi " INTEGERS, "1=111", .compute = multiply_high_add},
    {"mad wide " NARROW, "1=111", .compute = multiply_wide_add},
    {"div " INTEGERS, "1=11", .compute = divide},
    {"rem " INTEGERS, "1=11", .compute = modulo},
    {"and pred|" BITS, "1=11", .compute = bit_and},
    {"or pred|" BITS, "1=11", .compute = bit_or},
    {"xor pred|" BITS, "1=11", .compute = bit_xor},
    {"not pred|" BITS, "1=1", .compute = bit_not},
    {"lop3 b32", "1=1111", .compute = bit_table},
    {"shl " BITS, "1=11", .compute = shift_left},
    {"shr " BITS "|" INTEGERS, "1=11", .compute = shift_right},
    {"shf l wrap b32", "1=111", .compute = funnel_left_wrap},
    {"shf l clamp b32", "1=111", .compute = funnel_left_clamp},
    {"shf r wrap b32", "1=111", .compute = funnel_right_wrap},
    {"shf r clamp b32", "1=111", .compute = funnel_right_clamp},
    {"bfe s32|s64|u32|u64", "1=111", .compute = extract_field},
    {"bfi b32|b64", "1=1111", .compute = insert_field},
    {"prmt b32", "1=111", .compute = permute},
    {"popc b32|b64", "1=1", .compute = count_ones},
    {"clz b32|b64", "1=1", .compute = count_leading_zeros},
    {"brev b32|b64", "1=1", .compute = reverse_bits},
    {0},
};
