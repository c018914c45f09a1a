// Hopper's wgmma, with both factors in shared memory under the swizzle of 128 bytes. Each warp
// makes its own 16 rows at once. It reads the factors again when it waits for the product, so that
// a write to them in between shows as a race.
#include <stdlib.h>

#include "tests/cuda/ptx/access.h"
#include "tests/cuda/ptx/formats.h"

enum { TERMS = 16, WARP_ROWS = 16, GROUP_WARPS = 4, MOST_COLUMNS = 256 };
enum { PIECE = 8, PIECE_BYTES = 16, ROW_BYTES = 128 };

// The operands after the sums.
enum {
  LEFT,
  RIGHT,
  SCALE_SUMS,
  SCALE_LEFT,
  SCALE_RIGHT,
  LEFT_TRANSPOSED,
  RIGHT_TRANSPOSED,
  OTHERS
};

static uint64_t field_at(uint64_t descriptor, int bit) {
  return (descriptor >> bit & low_bits(14)) * PIECE_BYTES;
}

// Of the 8 halves from `across` in a row of the factor as it lies.
static uint64_t piece_address(Factor factor, int row, int across) {
  uint64_t address = field_at(factor.descriptor, 0) + row % 8 * ROW_BYTES +
                     row / 8 * field_at(factor.descriptor, 32) + across % 64 * 2 +
                     across / 64 * field_at(factor.descriptor, 16);
  return address ^ (address >> 3 & (ROW_BYTES - PIECE_BYTES));
}

// Sets `halves[line][term]`. Each lane takes a piece.
static void read_factor(Warp *warp, Factor factor, uint16_t halves[][TERMS]) {
  for (int first = 0; first < factor.count; first += WARP_ROWS) {
    Access access = {.space = SPACE_SHARED,
                     .intent = INTENT_READ_ROWS,
                     .width = PIECE_BYTES,
                     .lanes = ALL_LANES};
    for (int lane = 0; lane < LANES; lane++) {
      int row = lane % 16, across = lane / 16 * PIECE, line = factor.first + first;
      access.addresses[lane] = factor.is_transposed ? piece_address(factor, row, line + across)
                                                    : piece_address(factor, line + row, across);
    }
    access_locate(&access, warp);
    for (int lane = 0; lane < LANES && halves; lane++)
      for (int i = 0; i < PIECE; i++) {
        int row = lane % 16, across = lane / 16 * PIECE + i;
        memcpy(factor.is_transposed ? &halves[first + across][row] : &halves[first + row][across],
               access.bytes[lane] + 2 * i, 2);
      }
  }
}

static void start_reading(const Instruction *instruction, Warp *warp, Factor factor,
                          float values[][TERMS]) {
  if (factor.descriptor >> 46 != 1 << 16)
    ptx_fault(warp, 0, "only the swizzle of 128 bytes, without a base offset, is modelled");
  uint16_t halves[MOST_COLUMNS][TERMS];
  read_factor(warp, factor, halves);
  for (int line = 0; line < factor.count; line++)
    for (int term = 0; term < TERMS; term++)
      values[line][term] = (float)format_read(instruction->source_type, halves[line][term]);
  factor.group = warp->committed_products;
  PUSH(warp->machine->arena, warp->factors, factor);
}

// Sum r of a lane is of the row lane / 4 + 8 * (r / 2 % 2), and the column 8 * (r / 4) +
// 2 * (lane % 4) + r % 2.
static void start_product(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  int sums = instruction->operand_count - OTHERS;
  uint64_t given[OTHERS];
  for (int i = 0; i < OTHERS; i++)
    given[i] = source_of(instruction, warp, sums + i)[0];
  if (strtol(strstr(instruction->opcode, "m64n") + 4, NULL, 10) != 2 * sums ||
      (warp->index | (GROUP_WARPS - 1)) >= warp->machine->warp_count)
    ptx_fault(warp, 0, "the sums do not fit the shape, or the warps make no whole groups");
  if (given[SCALE_SUMS] != 1 || given[SCALE_LEFT] != 1 || given[SCALE_RIGHT] != 1)
    ptx_fault(warp, 0, "only scales of 1 are modelled");
  float left[WARP_ROWS][TERMS], right[MOST_COLUMNS][TERMS];
  int first_row = (int)(warp->index % GROUP_WARPS * WARP_ROWS);
  start_reading(instruction, warp,
                (Factor){given[LEFT], first_row, WARP_ROWS, given[LEFT_TRANSPOSED], 0}, left);
  start_reading(instruction, warp, (Factor){given[RIGHT], 0, 2 * sums, given[RIGHT_TRANSPOSED], 0},
                right);
  for (int r = 0; r < sums; r++)
    FOR_LANES (lane, lanes) {
      uint64_t *slot = &warp->slots[instruction->operands[r]][lane];
      double sum = as_f32(*slot);
      for (int term = 0; term < TERMS; term++)
        sum += (double)left[lane / 4 + 8 * (r / 2 % 2)][term] *
               right[8 * (r / 4) + lane % 4 * 2 + r % 2][term];
      *slot = f32_bits((float)sum);
    }
  warp->machine->counts->matrix_products++;
}

// The sums are up to date at all times here.
static void fence_sums(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  (void)instruction, (void)warp, (void)lanes;
}

static void commit_products(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  (void)instruction, (void)lanes;
  warp->committed_products++;
}

static void wait_for_products(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  uint64_t groups_left = source_of(instruction, warp, 0)[first_lane(lanes)];
  int kept = 0;
  FOR_EACH (factor, warp->factors)
    if (warp->committed_products - factor.group <= groups_left)
      warp->factors.items[kept++] = factor;
    else
      read_factor(warp, factor, NULL);
  warp->factors.count = kept;
}

#define GROUP_FORM(spelling, shape, function)                                                      \
  {"wgmma " spelling, shape,         .execute = function, .flow = FLOW_WARP,                       \
   .target = 90,      .version = 80, .is_exact = true}
#define PRODUCT "mma_async sync aligned m64n64k16|m64n128k16|m64n192k16|m64n256k16 f32 "

const Form group_forms[] = {
    GROUP_FORM(PRODUCT "f16 f16", "=w1111111", start_product),
    GROUP_FORM(PRODUCT "bf16 bf16", "=w1111111", start_product),
    GROUP_FORM("fence sync aligned", "=", fence_sums),
    GROUP_FORM("commit_group sync aligned", "=", commit_products),
    GROUP_FORM("wait_group sync aligned", "=1", wait_for_products),
    {0},
};
