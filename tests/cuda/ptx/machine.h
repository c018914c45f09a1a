// The state of a launch. One block runs at a time, and one warp of it until that has to wait.
#ifndef KILN_TESTS_CUDA_PTX_MACHINE_H
#define KILN_TESTS_CUDA_PTX_MACHINE_H

#include <setjmp.h>

#include "tests/cuda/ptx/program.h"

// Memory that nothing has written is full of this: a NaN in every float type, and -1.
enum { POISON = 0xff };

#define ALL_LANES UINT32_MAX

#define FOR_LANES(lane, lanes)                                                                     \
  for (uint32_t lane##_rest = (lanes), lane;                                                       \
       lane##_rest && (lane = (uint32_t)__builtin_ctz(lane##_rest), true);                         \
       lane##_rest &= lane##_rest - 1)

typedef struct Machine Machine;
typedef struct Hazards Hazards;

// One lane's cp.async, on its way to shared memory.
typedef struct Copy {
  uint32_t lane, group;
  uint32_t address, size;
  uint8_t data[MAX_ACCESS_BYTES];
} Copy;

// What a wgmma reads of one factor: 16 terms of some rows or columns.
typedef struct Factor {
  uint64_t descriptor;
  int first, count;
  bool is_transposed;
  uint32_t group;
} Factor;

typedef struct Mbarrier {
  uint32_t address, count, phase;
  int64_t pending, bytes; // arrivals and bytes that the phase still waits for
} Mbarrier;

// A TMA copy on its way.
typedef struct BoxCopy {
  uint32_t address, size, mbarrier;
} BoxCopy;

struct Warp {
  Machine *machine;
  uint32_t index;
  Lanes *slots;
  uint32_t live;    // the lanes that have not exited
  uint32_t waiting; // for other lanes, at the instruction that they stand on
  int positions[LANES], ranks[LANES];
  LIST(Copy) copies;
  uint32_t committed_groups[LANES];
  LIST(Factor) factors; // of the products that are under way
  uint32_t committed_products;
  bool is_spinning; // on an mbarrier, so that the others get a turn
};

struct Machine {
  Arena *arena; // lasts as long as the launch
  const PtxProgram *program;
  PtxLaunch launch;
  PtxCounts *counts;
  Extent extents[SPACE_COUNT];
  uint8_t *memory[SPACE_COUNT]; // local memory has a piece for each thread
  Ranges ranges;                // of global memory, as far as they have been needed
  Hazards *hazards;
  Warp *warps;
  uint32_t warp_count;
  LIST(Mbarrier) mbarriers;
  LIST(BoxCopy) boxes;
  uint8_t *arriving; // their bytes, at their addresses in shared memory
  uint64_t signals;  // counts what has happened to mbarriers
  uint32_t block;
  uint32_t lane_order; // the lane that stores first; the others follow by exclusive or
  uint64_t random;
  const Instruction *instruction; // the one that is running
  const char *fault;
  jmp_buf on_fault;
};

// Ends the launch.
PRINTF_LIKE(3, 4)
_Noreturn void ptx_fault(const Warp *warp, uint32_t lane, const char *format, ...);

// Returns when all of its lanes have exited, or wait at one barrier of the block, or it spins.
void ptx_run_warp(Warp *warp);

// Completes the TMA copies that have been started.
void ptx_land_boxes(Machine *machine);

static inline uint64_t *result_of(const Instruction *instruction, const Warp *warp, int position) {
  return warp->slots[instruction->operands[position]];
}

static inline const uint64_t *source_of(const Instruction *instruction, const Warp *warp,
                                        int position) {
  return warp->slots[instruction->operands[instruction->result_count + position]];
}

// The member mask of an instruction that has one.
static inline uint32_t members_of(const Instruction *instruction, const Warp *warp, uint32_t lane) {
  return (uint32_t)warp->slots[instruction->operands[instruction->operand_count - 1]][lane];
}

static inline uint32_t thread_of(const Warp *warp, uint32_t lane) {
  return warp->index * LANES + lane;
}

static inline bool has_lane(uint32_t lanes, uint32_t lane) {
  return lanes >> lane & 1;
}

static inline uint32_t first_lane(uint32_t lanes) {
  return (uint32_t)__builtin_ctz(lanes);
}

static inline void write_lanes(uint64_t *restrict slot, const uint64_t *restrict values,
                               uint32_t lanes) {
  if (lanes == ALL_LANES)
    __builtin_memcpy(slot, values, sizeof(Lanes));
  else
    FOR_LANES (lane, lanes)
      slot[lane] = values[lane];
}

#endif
