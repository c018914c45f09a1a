// A kernel, decoded. Every operand is a slot with a value for each lane of a warp, constants and
// special registers too. The bits of a value above its type's are arbitrary: readers drop them.
#ifndef KILN_TESTS_CUDA_PTX_PROGRAM_H
#define KILN_TESTS_CUDA_PTX_PROGRAM_H

#include "ir/support/list.h"
#include "tests/cuda/ptx/ptx.h"

enum { LANES = 32, MAX_OPERANDS = 135, MAX_SOURCES = 4, MAX_ACCESS_BYTES = 16, NO_GUARD = -1 };

typedef uint64_t Lanes[LANES];
typedef struct Instruction Instruction;
typedef struct Warp Warp;

typedef enum TypeKind { KIND_BITS, KIND_UNSIGNED, KIND_SIGNED, KIND_FLOAT } TypeKind;

typedef struct Type {
  const char *name;
  TypeKind kind;
  uint8_t bits;
  int fraction_bits;
  bool is_pair; // two values of `bits` each
} Type;

typedef enum Space {
  SPACE_GENERIC,
  SPACE_GLOBAL,
  SPACE_SHARED,
  SPACE_LOCAL,
  SPACE_PARAM,
  SPACE_COUNT
} Space;

typedef enum Rounding { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP } Rounding;

// What an atomic does to two values.
typedef enum Combiner {
  COMBINE_ADD,
  COMBINE_MIN,
  COMBINE_MAX,
  COMBINE_AND,
  COMBINE_OR,
  COMBINE_XOR,
  COMBINE_INCREMENT,
  COMBINE_EXCHANGE,
  COMBINE_COMPARE_AND_SWAP
} Combiner;

// A comparison is the set of outcomes for which it holds.
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

typedef struct Modifiers {
  Space space;
  Rounding rounding;
  Combiner combiner;
  int comparison;
  int version; // the first that has them all
  int vector;  // from .v2 or .x2; 0 for a scalar
  bool flushes, saturates, keeps_nan, to_integer, non_coherent, transposes;
} Modifiers;

// Who goes on after an instruction, and when.
typedef enum Flow {
  FLOW_NEXT,
  FLOW_BRANCH,
  FLOW_EXIT,
  FLOW_MEMBERS, // waits for the lanes that its last operand names
  FLOW_WARP,    // waits for all 32 lanes
  FLOW_BLOCK    // waits for the block
} Flow;

// A pure function of each lane. It may compute lanes that are not active.
typedef void Compute(const Instruction *instruction, uint64_t *restrict result,
                     const uint64_t *const *sources);
typedef void Execute(const Instruction *instruction, Warp *warp, uint32_t lanes);

// A family of instructions. `spelling` lists the words of the opcode, with `|` between choices and
// `?` after those that may be left out. `shape` has a character for each operand, and `=` after the
// results: a digit is so many values, `v` as many as the opcode says, `w` over nine, `m` an
// address, `t` a tensor map with four coordinates, `p` is `a|b`.
typedef struct Form {
  const char *spelling, *shape;
  Compute *compute;
  Execute *execute;
  Flow flow;
  int target, version; // the first that have it
  bool is_exact;       // only the target with an `a` has it
} Form;

typedef struct Displacement {
  int64_t offset;
  uint64_t mask; // of the bits of the base register
} Displacement;

struct Instruction {
  const Form *form;
  const Type *type, *source_type; // the first and the second in the opcode; the same if only one
  Modifiers modifiers;
  int guard;
  bool guard_is_negated, starts_block;
  int result_count, operand_count;
  int *operands;                   // the results, then the sources, then MAX_SOURCES of slot 0
  Displacement displacements[2];   // addresses are the first sources
  int destination;                 // of a branch
  int next_rank, destination_rank; // of the lanes that leave it; the lowest run first
  int line;
  const char *opcode;
};

typedef enum Origin {
  ORIGIN_REGISTER,
  ORIGIN_CONSTANT,
  ORIGIN_THREAD,
  ORIGIN_THREAD_COUNT,
  ORIGIN_BLOCK,
  ORIGIN_BLOCK_COUNT,
  ORIGIN_LANE
} Origin;

typedef struct Slot {
  Origin origin;
  uint64_t constant;
} Slot;

// The addresses that the variables of a space take.
typedef struct Extent {
  uint64_t start, end;
} Extent;

typedef LIST(PtxRange) Ranges;

struct PtxProgram {
  LIST(Instruction) instructions; // the last is an exit
  LIST(Slot) slots;               // those that need a value at the start
  int slot_count;                 // with the temporaries after them
  LIST(int) parameter_offsets;
  Extent extents[SPACE_COUNT]; // dynamic shared memory follows the static
  const Ranges *tables;        // the module's constant data
};

// Each ends with an empty form.
extern const Form integer_forms[], float_forms[], conversion_forms[], memory_forms[], warp_forms[],
    matrix_forms[], group_forms[], tma_forms[];

#define INTEGERS "s16|s32|s64|u16|u32|u64"
#define BITS "b16|b32|b64"

// NULL if there is none.
const Type *ptx_find_type(const char *name);

// Sets the form, the types and the modifiers from `opcode`. Returns NULL, or why it cannot.
const char *ptx_decode(Arena *arena, Instruction *instruction, const char *shape);

// Marks the basic blocks and ranks them, so that diverged lanes meet again as they do on a GPU.
void ptx_rank_blocks(Arena *scratch, PtxProgram *program);

// Lets registers that live within one basic block share slots, which keeps a warp in the cache.
void ptx_share_slots(Arena *scratch, PtxProgram *program);

static inline int vector_length(const Instruction *instruction) {
  return instruction->modifiers.vector ? instruction->modifiers.vector : 1;
}

static inline int type_bytes(const Type *type) {
  return type->bits / 8 * (type->is_pair ? 2 : 1);
}

static inline uint64_t low_bits(uint32_t count) {
  return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static inline uint64_t top_bit(const Type *type) {
  return low_bits(type->bits) ^ low_bits(type->bits) >> 1;
}

static inline uint64_t sign_bit(const Type *type) {
  return type->kind == KIND_SIGNED ? top_bit(type) : 0;
}

// To 64 bits, by the type's sign.
static inline uint64_t extend(const Type *type, uint64_t value) {
  return ((value & low_bits(type->bits)) ^ sign_bit(type)) - sign_bit(type);
}

static inline bool is_less(const Type *type, uint64_t a, uint64_t b) {
  uint64_t mask = low_bits(type->bits);
  return ((a & mask) ^ sign_bit(type)) < ((b & mask) ^ sign_bit(type));
}

// Defines a Compute from an expression of `instruction`, `type` and the sources `a` to `d`.
#define LANEWISE(name, ...)                                                                        \
  static void name(const Instruction *instruction, uint64_t *restrict result,                      \
                   const uint64_t *const *sources) {                                               \
    const Type *type = instruction->type;                                                          \
    for (int lane = 0; lane < LANES; lane++) {                                                     \
      uint64_t a = sources[0][lane], b = sources[1][lane];                                         \
      uint64_t c = sources[2][lane], d = sources[3][lane];                                         \
      (void)type, (void)a, (void)b, (void)c, (void)d;                                              \
      result[lane] = (__VA_ARGS__);                                                                \
    }                                                                                              \
  }

#endif
