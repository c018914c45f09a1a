// Hopper's tensor copies (TMA) and mbarriers. A copy's destination is poison until every warp has
// had its turn, so reading it without waiting gives NaNs. Starting one over a factor that a wgmma
// still reads is a fault.
#include <string.h>

#include "tests/cuda/ptx/access.h"

enum { ROW_BYTES = 128, PIECE_BYTES = 16, SWIZZLE_BYTES = 1024, MOST_COUNT = (1 << 20) - 1 };

static Mbarrier *find_mbarrier(Machine *machine, uint32_t address) {
  for (int i = 0; i < machine->mbarriers.count; i++)
    if (machine->mbarriers.items[i].address == address)
      return &machine->mbarriers.items[i];
  return NULL;
}

static uint32_t address_in(const Instruction *instruction, const Warp *warp, uint32_t lane,
                           int source) {
  return (uint32_t)(source_of(instruction, warp, source)[lane] +
                    instruction->displacements[source > 0].offset);
}

static Mbarrier *mbarrier_in(const Instruction *instruction, const Warp *warp, uint32_t lane,
                             int source) {
  Mbarrier *mbarrier = find_mbarrier(warp->machine, address_in(instruction, warp, lane, source));
  if (!mbarrier)
    ptx_fault(warp, lane, "no mbarrier has been initialized there");
  return mbarrier;
}

// A phase ends when it waits for no arrival and no byte, and the next one starts at once.
static void note_signal(Machine *machine, Mbarrier *mbarrier) {
  machine->signals++;
  if (!mbarrier->pending && !mbarrier->bytes)
    *mbarrier =
        (Mbarrier){mbarrier->address, mbarrier->count, mbarrier->phase + 1, mbarrier->count, 0};
}

static void initialize(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  FOR_LANES (lane, lanes) {
    uint32_t address = address_in(instruction, warp, lane, 0);
    uint32_t count = (uint32_t)source_of(instruction, warp, 1)[lane];
    access_bytes(warp, lane, SPACE_SHARED, address, sizeof(uint64_t));
    if (address % sizeof(uint64_t) || !count || count > MOST_COUNT ||
        find_mbarrier(warp->machine, address))
      ptx_fault(warp, lane, "the mbarrier is misaligned or in use, or its count is out of range");
    PUSH(warp->machine->arena, warp->machine->mbarriers, (Mbarrier){address, count, 0, count, 0});
  }
}

static void arrive(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  FOR_LANES (lane, lanes) {
    Mbarrier *mbarrier = mbarrier_in(instruction, warp, lane, 0);
    mbarrier->bytes +=
        instruction->operand_count > 2 ? (uint32_t)source_of(instruction, warp, 1)[lane] : 0;
    if (--mbarrier->pending < 0 || mbarrier->bytes > MOST_COUNT)
      ptx_fault(warp, lane, "the phase has too many arrivals or bytes");
    note_signal(warp->machine, mbarrier);
  }
}

// The parity names the current phase, which has not ended, or the one before it.
static void try_wait(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  FOR_LANES (lane, lanes) {
    bool has_ended =
        (mbarrier_in(instruction, warp, lane, 0)->phase ^ source_of(instruction, warp, 1)[lane]) &
        1;
    result_of(instruction, warp, 0)[lane] = has_ended;
    warp->is_spinning |= !has_ended;
  }
}

static void check_no_product_reads(const Warp *issuer, uint32_t lane, BoxCopy copy) {
  const Machine *machine = issuer->machine;
  for (const Warp *warp = machine->warps; warp < machine->warps + machine->warp_count; warp++)
    FOR_EACH (factor, warp->factors)
      if ((factor.descriptor & low_bits(14)) * PIECE_BYTES - copy.address < copy.size)
        ptx_fault(issuer, lane, "race: a wgmma of warp %u still reads the destination",
                  warp->index);
}

// One row of the box, whose first element has these coordinates. What lies outside is zero.
static void read_row(const Warp *warp, uint32_t lane, const PtxTensorMap *map,
                     const int64_t *corner, uint8_t *row) {
  uint64_t address = map->address;
  for (int i = 1; i < PTX_MAP_RANK; i++) {
    if ((uint64_t)corner[i] >= map->extents[i])
      return;
    address += (uint64_t)corner[i] * map->strides[i];
  }
  int64_t first = corner[0] < 0 ? 0 : corner[0], end = corner[0] + map->box[0];
  end = end < (int64_t)map->extents[0] ? end : (int64_t)map->extents[0];
  if (first >= end)
    return;
  size_t size = 2 * (size_t)(end - first);
  address += 2 * (uint64_t)first;
  memcpy(row + 2 * (first - corner[0]), access_bytes(warp, lane, SPACE_GLOBAL, address, size),
         size);
  warp->machine->counts->loads.bytes += size;
  warp->machine->counts->loads.bytes_by_width[4] += size;
  warp->machine->counts->loads.sectors += (address + size + 31) / 32 - address / 32;
}

static void start_box(const Instruction *instruction, Warp *warp, uint32_t lane) {
  Machine *machine = warp->machine;
  PtxTensorMap map;
  uint64_t place = source_of(instruction, warp, 1)[lane] - access_window(SPACE_PARAM);
  memcpy(&map, access_bytes(warp, lane, SPACE_PARAM, place, sizeof map), sizeof map);
  BoxCopy copy = {address_in(instruction, warp, lane, 0), ROW_BYTES * map.box[1],
                  mbarrier_in(instruction, warp, lane, 2 + PTX_MAP_RANK)->address};
  int64_t corner[PTX_MAP_RANK];
  for (int i = 0; i < PTX_MAP_RANK; i++)
    corner[i] = (int32_t)source_of(instruction, warp, 2 + i)[lane];
  if (place % 64 || copy.address % SWIZZLE_BYTES || corner[0] % 8 || map.box[2] != 1 ||
      map.box[3] != 1)
    ptx_fault(warp, lane,
              "the map, the corner or the destination is misaligned, or the box is not flat");
  check_no_product_reads(warp, lane, copy);
  memset(access_bytes(warp, lane, SPACE_SHARED, copy.address, copy.size), POISON, copy.size);
  if (!machine->arriving)
    machine->arriving = arena_alloc(machine->arena, machine->extents[SPACE_SHARED].end);
  for (size_t line = 0; line < map.box[1]; line++, corner[1]++) {
    uint8_t row[ROW_BYTES] = {0};
    read_row(warp, lane, &map, corner, row);
    for (size_t at = 0; at < ROW_BYTES; at += PIECE_BYTES)
      memcpy(machine->arriving + copy.address + line * ROW_BYTES + (at ^ line % 8 * PIECE_BYTES),
             row + at, PIECE_BYTES);
  }
  machine->counts->loads.requests++;
  machine->signals++;
  PUSH(machine->arena, machine->boxes, copy);
}

static void start_boxes(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  FOR_LANES (lane, lanes)
    start_box(instruction, warp, lane);
}

void ptx_land_boxes(Machine *machine) {
  FOR_EACH (copy, machine->boxes) {
    memcpy(access_bytes(machine->warps, 0, SPACE_SHARED, copy.address, copy.size),
           machine->arriving + copy.address, copy.size);
    Mbarrier *mbarrier = find_mbarrier(machine, copy.mbarrier);
    mbarrier->bytes -= copy.size;
    note_signal(machine, mbarrier);
  }
  machine->boxes.count = 0;
}

#define TMA_FORM(spelling, shape, function)                                                        \
  {spelling, shape, .execute = function, .target = 90, .version = 80}

const Form tma_forms[] = {
    TMA_FORM("mbarrier init shared|shared::cta b64", "=m1", initialize),
    TMA_FORM("mbarrier arrive shared|shared::cta b64", "1=m", arrive),
    TMA_FORM("mbarrier arrive expect_tx shared|shared::cta b64", "1=m1", arrive),
    TMA_FORM("mbarrier try_wait parity shared|shared::cta b64", "1=m1", try_wait),
    TMA_FORM("cp async bulk tensor 4d shared::cluster global tile? mbarrier::complete_tx::bytes",
             "=mtm", start_boxes),
    {0},
};
