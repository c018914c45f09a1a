// The loop IR: routines of structured loops and branches over SSA values, with explicit lanes and
// masks. Nothing is carried round a loop but memory; small private arrays serve as variables, and
// become registers.
#ifndef KILN_IR_LOOP_LOOP_H
#define KILN_IR_LOOP_LOOP_H

#include "ir/prims.h"
#include "ir/tensor/print.h"
#include "ir/unit.h"

// One lane is a scalar, and none is no value. A pointer has one lane of u8.
typedef struct Type {
  DType element;
  int lanes;
  bool is_pointer;
} Type;

#define NO_VALUE ((Type){0})
#define POINTER ((Type){TYPE_U8, 1, true})
#define SCALAR(element) ((Type){element, 1, false})
#define VECTOR(element, lanes) ((Type){element, lanes, false})

// Only a join may have more than MAX_LANES, for a shuffle to pick from.
enum { MAX_LANES = 64, MAX_JOINED_LANES = 256 };

// X(ID, name, whether it only computes a value)
#define OPCODES(X)                                                                                 \
  X(PARAMETER, "parameter", false)                                                                 \
  X(CONSTANT, "constant", true) /* in every lane */                                                \
  X(LANE, "lane", true)         /* each lane's number */                                           \
  X(PRIM, "prim", true)                                                                            \
  X(OVERFLOWS, "overflows", true) /* whether the i64 `prim`, add or mul, of the operands wraps */  \
  X(BROADCAST, "broadcast", true)                                                                  \
  X(JOIN, "join", true)       /* the lanes of all operands, which have one type */                 \
  X(SHUFFLE, "shuffle", true) /* the `picks` from the lanes of one or two operands */              \
  X(ANY, "any", true)                                                                              \
  X(ADDRESS, "address", true) /* a pointer as an i64 */                                            \
  X(ADVANCE, "advance", true) /* pointer, bytes */                                                 \
  X(DATA, "data", true) /* a pointer to the RuntimeConst for the function's const `number` */      \
  X(PRIVATE, "private", false) /* a pointer to `number` bytes of the routine's own */              \
  /* pointer, offset in elements, [active]. A vector of offsets gathers. `active` is a mask, or */ \
  /* the count of leading lanes, at least 1; other lanes are not touched, and load as 0. */        \
  X(LOAD, "load", false)                                                                           \
  X(STORE, "store", false)       /* pointer, offset, value, [active] */                            \
  X(PREFETCH, "prefetch", false) /* pointer, to a cache line that is wanted soon */                \
  X(NON_TEMPORAL_STORE, "non_temporal_store", false) /* pointer aligned to 16 bytes, vector */     \
  X(FENCE, "fence", false) /* shows those to other threads, or shared memory to wgmma */           \
  X(LOOP, "for", false) /* begin, end, [step]; its value is the counter, seen only in its body */  \
  X(BREAK, "break", false) /* condition: leaves the loop that it stands directly in */             \
  X(IF, "if", false)       /* condition; its value is the result of the block that ran */          \
  X(RETURN, "return", false)                                                                       \
  X(CALL, "call", false) /* of `callee`: a routine, or else a function of the runtime */           \
  /* context, count, work, scratch, scratch size, arguments... Calls the routine `callee` as */    \
  /* (begin, end, scratch, arguments...) over the items [0, count) on the context's threads. */    \
  /* For a GPU's kernel: context, blocks, arguments... `number` is the kernel's in the schedule.   \
   */                                                                                              \
  X(LAUNCH, "launch", false)                                                                       \
  GPU_OPCODES(X)

// Those that only a GPU's kernel may use. A lane mask is a u32 with a bit for each thread of the
// warp that takes part.
#define GPU_OPCODES(X)                                                                             \
  X(THREAD, "thread", false) /* its number in the block */                                         \
  X(BLOCK, "block", true)                                                                          \
  X(BLOCKS, "blocks", true)                                                                        \
  X(HIGH_PRODUCT, "high_product", true)  /* the upper half of the product of two u64 */            \
  X(SHARED, "shared", true)              /* a pointer to the block's shared memory */              \
  X(BARRIER, "barrier", false)           /* [lane mask]; without, for the whole block */           \
  X(WARP_SHUFFLE, "warp_shuffle", false) /* value, thread of the warp, lane mask: its value */     \
  X(ATOMIC, "atomic", false) /* pointer, value: applies `prim`, add or integer max, in memory */   \
  /* shared pointer, pointer, condition. Starts to copy `number` bytes, or zeros if false. */      \
  X(COPY, "copy", false)                                                                           \
  X(COMMIT, "commit", false) /* makes a group of the copies since the last */                      \
  X(AWAIT, "await", false)   /* until all but the last `number` groups have arrived */             \
  /* shared pointer. Each thread of the warp names a row of four matrices of 8 rows of 16 bytes,   \
   */                                                                                              \
  /* and gets 4 bytes of each. Those of halves are transposed if `number` is 1. */                 \
  X(FRAGMENTS, "fragments", false)                                                                 \
  /* a, b, c: a thread's part of the warp's product of 16 and 8 rows of 32 bytes, plus c */        \
  X(MMA, "mma", false)                                                                             \
  /* See WgmmaOperand. Starts to add a product with `number` columns to the sums, and waits for */ \
  /* the one before it. */                                                                         \
  X(WGMMA, "wgmma", false)                                                                         \
  X(WGMMA_WAIT, "wgmma_wait", false) /* sums: waits for the last such product */                   \
  /* See TensorMapOperand. A pointer to the description of a tensor of halves for TMA. */          \
  X(TENSOR_MAP, "tensor_map", false)                                                               \
  /* shared pointer, tensor map, mbarrier, an i32 for each dimension. Starts to copy the box at */ \
  /* that corner into a swizzled panel, with zeros past the tensor's ends. */                      \
  X(TENSOR_COPY, "tensor_copy", false)                                                             \
  X(MBARRIER_INIT, "mbarrier_init", false)     /* shared pointer: `number` arrivals end a phase */ \
  X(MBARRIER_ARRIVE, "mbarrier_arrive", false) /* the same; and expects `number` more bytes */     \
  X(MBARRIER_WAIT, "mbarrier_wait", false) /* the same, u32: until the phase of that parity ends   \
                                            */

typedef enum Opcode {
#define X(id, ...) OP_##id,
  OPCODES(X)
#undef X
      OP_COUNT
} Opcode;

// The sums are private: two rows of `number / 4` f32. The factors are swizzled panels in shared
// memory, whose rows run along the terms unless the constant bool says that they are transposed.
// The last operand is a constant of the factors' type.
typedef enum WgmmaOperand {
  WGMMA_SUMS,
  WGMMA_LEFT,
  WGMMA_RIGHT,
  WGMMA_LEFT_TRANSPOSED,
  WGMMA_RIGHT_TRANSPOSED,
  WGMMA_TYPE,
  WGMMA_OPERANDS
} WgmmaOperand;

// A pointer, then i64s that count elements. Each is a parameter or a constant, since the host makes
// the map. The first dimension is contiguous. A box has one panel of it, and some rows of the
// second.
enum { MAP_RANK = 4 };
typedef enum TensorMapOperand {
  MAP_BUFFER = 0,
  MAP_OFFSET = 1,
  MAP_BOX_ROWS = 2,
  MAP_EXTENTS = 3,
  MAP_STRIDES = MAP_EXTENTS + MAP_RANK, // from the second dimension on
  MAP_OPERANDS = MAP_STRIDES + MAP_RANK - 1
} TensorMapOperand;

enum { STREAM_ALIGNMENT = 16, SWIZZLE_BYTES = 1024 };
enum { LAUNCH_OPERANDS = 5, TASK_PARAMETERS = 3, GPU_LAUNCH_OPERANDS = 2 };

typedef struct Instr Instr;
typedef LIST(Instr *) Instrs;

typedef struct Block {
  Instrs instrs;
  Instr *result;
  struct Block *parent;
  int depth;
  bool is_loop;
  bool is_open, lets_out; // for the builder: it is being filled, and what can stand outside it does
  bool has_round, has_exit; // it is a loop that runs at least once; it may return
} Block;

// A new field has to go into `routine_key` and the manifest's hash too.
struct Instr {
  int id; // unique in its routine
  Opcode opcode;
  Type type;
  Instrs operands;
  Prim prim;
  uint64_t number;      // a constant's bits, or a size
  const uint8_t *picks; // one for each lane of the result
  const char *callee;
  int alignment;    // of a load or store, in bytes, if it is more than the element's
  bool is_rare;     // of a branch, its first block seldom runs; of a loop, it has few rounds
  Block *blocks[2]; // of a loop or branch
  Block *block;     // where it stands
  Position position;
};

// The pointers that a routine is given never reach the same written memory. A GPU's kernel is run
// by each thread of each block, and a status that any of them returns is kept for the caller.
typedef struct Routine {
  const char *name;
  bool is_exported;
  const Target *target;      // NULL for code that every CPU of the architecture can run
  int threads, shared_bytes; // in each block of a GPU's kernel
  Type result;
  Instrs parameters;
  Block *body;
  int id_count;
  Position position;
} Routine;

struct Module {
  LIST(Routine *) routines; // each after those that it calls
};

const char *opcode_name(Opcode opcode);
const char *instr_name(const Instr *instr); // its primitive's, or else its opcode's
bool opcode_is_pure(Opcode opcode);
bool opcode_has_number(Opcode opcode); // other than a constant's bits
bool routine_is_kernel(const Routine *routine);
bool routine_is_gpu(const Routine *routine);
Instrs routine_tensor_maps(Arena *arena, const Routine *routine);
bool type_equal(Type a, Type b);
bool can_stream(Type type);
const Routine *module_find(const Module *module, const char *name);

void print_module(Printer *printer, const Module *module);

// The same string for two routines that do the same. It leaves out the routine's name, and has the
// positions in place of the names of any among `callees`, which may be NULL.
const char *routine_key(Arena *arena, const Routine *routine, const Module *callees);

// Also checks that the module exports the function under this symbol.
bool module_verify(const Module *module, const Function *function, const char *symbol);

#endif
