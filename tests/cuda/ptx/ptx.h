// An emulator for PTX text. Device memory is host memory. A launch stops at the first thing that a
// GPU would punish or hide, and counts what would decide its speed there.
//
// It is kinder than a GPU in these ways. Blocks run one after another, so races on global memory
// show only as results that change with the order. Approximate instructions and the sums of mma are
// as exact as they can be. Nothing is fused, though ptxas may fuse a mul and an add that lack .rn.
#ifndef KILN_TESTS_CUDA_PTX_PTX_H
#define KILN_TESTS_CUDA_PTX_PTX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "ir/support/arena.h"

typedef struct PtxProgram PtxProgram;

typedef struct PtxEntry {
  const char *name;
  int parameter_count;
  const int *parameter_bytes;
  int max_threads;      // from .maxntid, or 0
  int required_threads; // from .reqntid, or 0
  int static_shared_bytes, local_bytes;
  const PtxProgram *program;
} PtxEntry;

typedef struct PtxModule {
  const char *error; // why the text was refused, with its line; NULL if it was not
  int version;       // 70 for .version 7.0
  int target;        // 80 for .target sm_80
  bool is_exact;     // as sm_90a is, which no later GPU runs
  int entry_count;
  const PtxEntry *entries;
} PtxModule;

// Never NULL. The module lives in the arena, does not refer to `text`, and never changes.
const PtxModule *ptx_parse(Arena *arena, const char *text);

// NULL if there is none.
const PtxEntry *ptx_find_entry(const PtxModule *module, const char *name);

typedef struct PtxRange {
  uintptr_t start;
  size_t size;
  bool writable;
} PtxRange;

// Gives the range of global memory that holds an address, or one of size 0.
typedef PtxRange PtxFindRange(void *memory, uintptr_t address);

// What the 128 opaque bytes of a tensor map hold here: halves, swizzled in rows of 128 bytes.
enum { PTX_MAP_RANK = 4 };
typedef struct PtxTensorMap {
  uint64_t address, extents[PTX_MAP_RANK], strides[PTX_MAP_RANK]; // the strides count bytes
  uint32_t box[PTX_MAP_RANK];
} PtxTensorMap;

// The order in which blocks and warps take their turns, and the lanes of a store or an atomic.
typedef enum PtxOrder { PTX_FORWARD, PTX_REVERSE, PTX_SHUFFLED } PtxOrder;

// Grids and blocks have one dimension.
typedef struct PtxLaunch {
  uint32_t blocks, threads;
  uint32_t dynamic_shared_bytes;
  void *const *parameters; // a pointer to the value of each
  PtxFindRange *find_range;
  void *memory;
  PtxOrder order;
  uint64_t seed;       // for PTX_SHUFFLED
  uint32_t max_blocks; // unless 0, a larger grid is cut down to this, and %nctaid says so
} PtxLaunch;

// A request is one instruction of one warp. Perfectly coalesced, `bytes` is 32 times `sectors`.
typedef struct PtxTraffic {
  uint64_t requests;
  uint64_t bytes;             // that a request's lanes asked for, counting an address once
  uint64_t sectors;           // of 32 bytes, that it touched
  uint64_t bytes_by_width[5]; // `bytes`, split by what each lane accessed: 1, 2, 4, 8 or 16 bytes
} PtxTraffic;

typedef struct PtxCounts {
  uint64_t warp_instructions, thread_instructions;
  PtxTraffic loads, stores; // of global memory; cp.async is a load
  uint64_t shared_requests;
  uint64_t shared_wavefronts;       // the passes through the banks that they took
  uint64_t shared_ideal_wavefronts; // and would have taken with no conflicts
  uint64_t local_requests;
  uint64_t barriers, shuffles, matrix_products; // each for a warp
  uint64_t atomics;                             // for a thread
} PtxCounts;

// Runs a kernel to its end, and adds to `counts`. Returns NULL, or the first fault as a message in
// the arena. Launches with different arenas may run side by side.
const char *ptx_launch(Arena *arena, const PtxEntry *entry, const PtxLaunch *launch,
                       PtxCounts *counts);

#endif
