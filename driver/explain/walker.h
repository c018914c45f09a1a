// What the two halves of the tally share: tally.c walks the loop IR, and counting.c says what each
// instruction that it meets counts as.
#ifndef KILN_DRIVER_EXPLAIN_WALKER_H
#define KILN_DRIVER_EXPLAIN_WALKER_H

#include "driver/explain/tally.h"

typedef enum Memory { MEMORY_OF_BUFFER, MEMORY_OF_SCRATCH, MEMORY_OF_STACK } Memory;

typedef struct Abstract {
  bool is_data, is_open; // it depends on a load; on that or on a size that was not given
  bool varies;           // between the threads of a warp; else only the first has its bits
  bool is_free;          // LLVM leaves no instruction of it
  Memory memory;         // of a pointer
  const char *buffer;
  uint64_t bits[WARP_THREADS];
} Abstract;

// How a block is reached.
typedef struct WalkedPath {
  double weight;
  int samples;
  uint32_t active;
} WalkedPath;

typedef struct Walker {
  const Unit *unit;
  const Target *target;
  Arena *arena;
  Map frames;
  Tally *tallies, *tally;
  Abstract *values; // of the current routine, by id
  bool in_warp;
  int64_t block, blocks, first_thread;
  uint64_t dice;
} Walker;

static inline Abstract *operand(const Walker *walker, const Instr *instr, int place) {
  return &walker->values[instr->operands.items[place]->id];
}

static inline int64_t in_thread(const Abstract *value, int thread) {
  return (int64_t)value->bits[value->varies ? thread : 0];
}

// One load or store.
typedef struct Transfer {
  const Instr *instr;
  bool is_store;
  const Abstract *pointer;
  const Instr *offset, *active; // either may be NULL
  Type type;
} Transfer;

void count_as(Walker *walker, WalkedPath path, Counted counted, double amount);
void count_matrix(Walker *walker, WalkedPath path, const Instr *instr, int amount);
void count_prim(Walker *walker, WalkedPath path, const Instr *instr);
void count_transfer(Walker *walker, WalkedPath path, Transfer transfer);
Transfer transfer_of(const Walker *walker, const Instr *instr);
void count_store(Walker *walker, WalkedPath path, const Instr *store);
void count_shuffle(Walker *walker, WalkedPath path, const Instr *instr);

// Sets `is_free` in a routine's frame, for the instructions of a block and those inside it.
void find_free(Arena *arena, Abstract *frame, const Block *block);

#endif
