// The matrix instructions of one warp.
#include "tests/cuda/ptx/access.h"
#include "tests/cuda/ptx/formats.h"

enum { ROWS = 16, COLUMNS = 8, MOST_TERMS = 32, SUMS = 4 };

// A matrix has 8 rows of 8 halves, and 8 lanes give the rows' addresses. Each group of 4 lanes
// receives a row, or a column if it is transposed, two halves to a lane.
static void load_matrices(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  int count = vector_length(instruction);
  Access access = {.space = instruction->modifiers.space,
                   .intent = INTENT_READ_ROWS,
                   .width = 16,
                   .lanes = (uint32_t)low_bits(8 * count)};
  access_aim(&access, instruction, warp, 0);
  if (access.space == SPACE_GENERIC)
    FOR_LANES (lane, access.lanes)
      access.addresses[lane] -= access_window(SPACE_SHARED);
  access.space = SPACE_SHARED;
  access_locate(&access, warp);
  for (int matrix = 0; matrix < count; matrix++) {
    uint16_t halves[8][8];
    for (int row = 0; row < 8; row++)
      memcpy(halves[row], access.bytes[8 * matrix + row], sizeof halves[row]);
    uint64_t *result = result_of(instruction, warp, matrix);
    FOR_LANES (lane, lanes) {
      uint32_t group = lane / 4, at = lane % 4 * 2;
      if (instruction->modifiers.transposes)
        result[lane] = halves[at][group] | (uint64_t)halves[at + 1][group] << 16;
      else
        result[lane] = halves[group][at] | (uint64_t)halves[group][at + 1] << 16;
    }
  }
}

// e4m3 has no infinity, and one NaN of each sign.
static double read_e4m3(uint64_t bits) {
  int exponent = bits >> 3 & 15, fraction = bits & 7;
  double size = (bits & 127) == 127 ? NAN
                : exponent          ? ldexp(8 + fraction, exponent - 10)
                                    : ldexp(fraction, -9);
  return bits & 128 ? -size : size;
}

static double read_factor(const Type *type, uint64_t bits) {
  if (type->kind != KIND_FLOAT)
    return (double)(int64_t)extend(type, bits);
  return type->bits == 32           ? as_f32(bits & ~low_bits(13))
         : type->fraction_bits == 3 ? read_e4m3(bits)
                                    : format_read(type, bits);
}

// The third type of the opcode.
static const Type *type_of_b(const Instruction *instruction) {
  char name[8] = {0};
  const char *end = strrchr(instruction->opcode, '.'), *start = end;
  while (start[-1] != '.')
    start--;
  memcpy(name, start, (size_t)(end - start));
  return ptx_find_type(name);
}

// D (16 by 8) = A (16 by depth) times B (depth by 8) plus C. With g = lane / 4, t = lane % 4, and n
// elements in a register, the ISA's "Matrix Fragments" for m16n8k8, m16n8k16 and m16n8k32 put these
// in a lane's registers:
//
//   register r of A: row g + 8 * (r % 2), n columns from n * (t + 4 * (r / 2))
//   register r of B: n rows from n * (t + 4 * r), column g
//   register r of C and D: row g + 8 * (r / 2), column 2t + r % 2
//
// The ISA leaves the order and rounding of a float sum open. Here it is made in doubles. An integer
// sum wraps.
static void multiply_matrices(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  int b_count = (instruction->operand_count - 2 * SUMS) / 3, a_count = 2 * b_count;
  const Type *left = instruction->source_type, *right = type_of_b(instruction);
  int n = 32 / left->bits;
  double a[ROWS][MOST_TERMS] = {{0}}, b[MOST_TERMS][COLUMNS] = {{0}};
  FOR_LANES (lane, lanes)
    for (unsigned bit = 0; bit < 32; bit += (unsigned)left->bits) {
      int i = (int)bit / left->bits, g = (int)lane / 4, t = (int)lane % 4;
      for (int r = 0; r < a_count; r++)
        a[g + 8 * (r % 2)][n * (t + 4 * (r / 2)) + i] =
            read_factor(left, source_of(instruction, warp, r)[lane] >> bit);
      for (int r = 0; r < b_count; r++)
        b[n * (t + 4 * r) + i][g] =
            read_factor(right, source_of(instruction, warp, a_count + r)[lane] >> bit);
    }
  bool is_float = instruction->type->kind == KIND_FLOAT;
  Lanes results[SUMS] = {{0}};
  for (int r = 0; r < SUMS; r++)
    FOR_LANES (lane, lanes) {
      uint64_t c = source_of(instruction, warp, a_count + b_count + r)[lane];
      double sum = is_float ? as_f32(c) : 0;
      for (int k = 0; k < 4 * n * b_count; k++)
        sum += a[lane / 4 + 8 * (r / 2)][k] * b[k][lane % 4 * 2 + r % 2];
      results[r][lane] = is_float ? f32_bits((float)sum) : c + (uint64_t)(int64_t)sum;
    }
  for (int r = 0; r < SUMS; r++)
    write_lanes(result_of(instruction, warp, r), results[r], lanes);
  warp->machine->counts->matrix_products++;
}

#define MATRIX_FORM(size, sum, type, shape, ...)                                                   \
  {"mma sync aligned " size " row col " sum " " type " " type " " sum, shape,                      \
   .execute = multiply_matrices, .flow = FLOW_WARP, __VA_ARGS__}

const Form matrix_forms[] = {
    {"ldmatrix sync aligned m8n8 x1|x2|x4 trans? shared|shared::cta? b16", "v=m",
     .execute = load_matrices, .flow = FLOW_WARP, .target = 75, .version = 65},
    MATRIX_FORM("m16n8k8", "f32", "f16", "4=214", .target = 75, .version = 65),
    MATRIX_FORM("m16n8k8", "f32", "bf16", "4=214", .target = 80),
    MATRIX_FORM("m16n8k8", "f32", "tf32", "4=424", .target = 80),
    MATRIX_FORM("m16n8k16", "f32", "f16", "4=424", .target = 80),
    MATRIX_FORM("m16n8k16", "f32", "bf16", "4=424", .target = 80),
    MATRIX_FORM("m16n8k32", "s32", "s8|u8", "4=424", .target = 80),
    MATRIX_FORM("m16n8k32", "f32", "e4m3|e5m2", "4=424", .target = 89, .version = 84),
    {0},
};
