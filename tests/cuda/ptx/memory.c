// Loads, stores, atomics and asynchronous copies.
#include <inttypes.h>

#include "tests/cuda/ptx/access.h"
#include "tests/cuda/ptx/formats.h"

static inline uint64_t read_bytes(const uint8_t *bytes, int size) {
  uint64_t value = 0;
  memcpy(&value, bytes, size);
  return value;
}

static inline void write_bytes(uint8_t *bytes, uint64_t value, int size) {
  memcpy(bytes, &value, size);
}

// Calls a function with a size as its last argument, as a constant so that its copies are quick.
#define WITH_SIZE(size, function, ...)                                                             \
  ((size) == 4   ? function(__VA_ARGS__, 4)                                                        \
   : (size) == 2 ? function(__VA_ARGS__, 2)                                                        \
   : (size) == 8 ? function(__VA_ARGS__, 8)                                                        \
                 : function(__VA_ARGS__, 1))

static void locate(Access *access, const Instruction *instruction, Warp *warp, uint32_t lanes,
                   Intent intent) {
  access->space = instruction->modifiers.space;
  access->intent = intent;
  access->width = type_bytes(instruction->type) * vector_length(instruction);
  access->lanes = lanes;
  access_aim(access, instruction, warp, 0);
  access_locate(access, warp);
}

static inline void load_element(const Access *access, uint64_t *restrict result, uint64_t sign,
                                int element, int size) {
  FOR_LANES (lane, access->lanes)
    result[lane] = (read_bytes(access->bytes[lane] + element * size, size) ^ sign) - sign;
}

static void load(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  Access access;
  locate(&access, instruction, warp, lanes,
         instruction->modifiers.non_coherent ? INTENT_READ_NON_COHERENT : INTENT_READ);
  const Type *type = instruction->type;
  for (int i = 0; i < instruction->result_count; i++)
    WITH_SIZE(type_bytes(type), load_element, &access, result_of(instruction, warp, i),
              sign_bit(type), i);
}

static inline void store_element(const Access *access, const uint64_t *values, uint32_t order,
                                 int element, int size) {
  for (uint32_t turn = 0; turn < LANES; turn++)
    if (has_lane(access->lanes, turn ^ order))
      write_bytes(access->bytes[turn ^ order] + element * size, values[turn ^ order], size);
}

static void store(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  Access access;
  locate(&access, instruction, warp, lanes, INTENT_WRITE);
  for (int i = 0; i < vector_length(instruction); i++)
    WITH_SIZE(type_bytes(instruction->type), store_element, &access,
              source_of(instruction, warp, 1 + i), warp->machine->lane_order, i);
}

static uint64_t combine_integers(const Instruction *instruction, uint64_t old, uint64_t value) {
  const Type *type = instruction->type;
  switch (instruction->modifiers.combiner) {
  case COMBINE_ADD:
    return old + value;
  case COMBINE_MIN:
    return is_less(type, value, old) ? value : old;
  case COMBINE_MAX:
    return is_less(type, old, value) ? value : old;
  case COMBINE_AND:
    return old & value;
  case COMBINE_OR:
    return old | value;
  case COMBINE_XOR:
    return old ^ value;
  case COMBINE_INCREMENT:
    return is_less(type, old, value) ? old + 1 : 0;
  default:
    return value;
  }
}

static uint64_t add_floats(const Type *type, uint64_t a, uint64_t b, bool flushes) {
  if (flushes)
    return format_flush(type,
                        add_floats(type, format_flush(type, a), format_flush(type, b), false));
  return format_round(type, format_read(type, a) + format_read(type, b), ROUND_NEAREST);
}

static uint64_t updated(const Instruction *instruction, const Warp *warp, uint32_t lane,
                        uint64_t old, bool is_global) {
  const Type *type = instruction->type;
  uint64_t value = source_of(instruction, warp, 1)[lane];
  if (instruction->modifiers.combiner == COMBINE_COMPARE_AND_SWAP)
    return old == extend(type, value) ? source_of(instruction, warp, 2)[lane] : old;
  if (type->kind != KIND_FLOAT)
    return combine_integers(instruction, old, value);
  uint64_t sum = add_floats(type, old, value, is_global && type->bits == 32);
  return type->is_pair ? sum | add_floats(type, old >> 16, value >> 16, false) << 16 : sum;
}

static void atomic(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  Access access;
  locate(&access, instruction, warp, lanes, INTENT_ATOMIC);
  int size = type_bytes(instruction->type);
  for (uint32_t turn = 0; turn < LANES; turn++) {
    uint32_t lane = turn ^ warp->machine->lane_order;
    if (!has_lane(lanes, lane))
      continue;
    bool is_global = (uintptr_t)access.bytes[lane] == access.addresses[lane];
    uint64_t old = read_bytes(access.bytes[lane], size);
    write_bytes(access.bytes[lane], updated(instruction, warp, lane, old, is_global), size);
    if (instruction->result_count)
      result_of(instruction, warp, 0)[lane] = old;
    warp->machine->counts->atomics++;
  }
}

// Accesses happen in order here, so a fence has nothing to do.
static void fence(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  (void)instruction, (void)warp, (void)lanes;
}

// The source is read at once. The destination is poison until the thread waits for the copy.
static void start_copy(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  uint32_t size = (uint32_t)source_of(instruction, warp, 2)[first_lane(lanes)];
  if (size != 16 && ((size != 4 && size != 8) || strstr(instruction->opcode, ".cg.")))
    ptx_fault(warp, first_lane(lanes), "cannot copy %u bytes", size);
  Access to = {.space = SPACE_SHARED, .intent = INTENT_WRITE, .width = size, .lanes = lanes};
  Access from = {.space = SPACE_GLOBAL, .intent = INTENT_READ, .width = size, .lanes = lanes};
  access_aim(&to, instruction, warp, 0);
  access_aim(&from, instruction, warp, 1);
  access_locate(&to, warp);
  const uint64_t *source_sizes = source_of(instruction, warp, instruction->operand_count - 1);
  FOR_LANES (lane, lanes) {
    Copy copy = {lane, warp->committed_groups[lane], (uint32_t)to.addresses[lane], size, {0}};
    uint32_t source_size = (uint32_t)source_sizes[lane];
    if (source_size > size)
      ptx_fault(warp, lane, "cannot read %u bytes for a copy of %u", source_size, size);
    if (source_size)
      memcpy(copy.data, access_bytes(warp, lane, SPACE_GLOBAL, from.addresses[lane], source_size),
             source_size);
    else
      from.lanes &= ~(1U << lane);
    memset(to.bytes[lane], POISON, size);
    PUSH(warp->machine->arena, warp->copies, copy);
  }
  if (from.lanes)
    traffic_count_global(warp->machine->counts, &from, from.lanes);
}

static void commit_copies(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  (void)instruction;
  FOR_LANES (lane, lanes)
    warp->committed_groups[lane]++;
}

static void land_copies(Warp *warp, uint32_t lanes, uint32_t groups_left) {
  Access access = {.space = SPACE_SHARED, .intent = INTENT_WRITE};
  int kept = 0;
  FOR_EACH (copy, warp->copies) {
    if (!has_lane(lanes, copy.lane) ||
        warp->committed_groups[copy.lane] - copy.group <= groups_left) {
      warp->copies.items[kept++] = copy;
      continue;
    }
    access.width = copy.size;
    access.addresses[copy.lane] = copy.address;
    hazards_check_shared(warp, &access, 1U << copy.lane);
    memcpy(access_bytes(warp, copy.lane, SPACE_SHARED, copy.address, copy.size), copy.data,
           copy.size);
  }
  warp->copies.count = kept;
}

static void wait_for_groups(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  land_copies(warp, lanes, (uint32_t)source_of(instruction, warp, 0)[first_lane(lanes)]);
}

static void wait_for_all(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  commit_copies(instruction, warp, lanes);
  land_copies(warp, lanes, 0);
}

static void move_window(const Instruction *instruction, Warp *warp, uint32_t lanes,
                        uint64_t distance) {
  FOR_LANES (lane, lanes)
    result_of(instruction, warp, 0)[lane] = source_of(instruction, warp, 0)[lane] + distance;
}

static void to_generic(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  move_window(instruction, warp, lanes, access_window(instruction->modifiers.space));
}

static void from_generic(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  move_window(instruction, warp, lanes, -access_window(instruction->modifiers.space));
}

#define DATA " v2|v4? b8|s8|u8|f32|f64|" BITS "|" INTEGERS
#define SCOPE "cta|gpu|sys"
#define SHARED "shared|shared::cta"
#define COMMON " global|" SHARED "?"
#define ATOM "atom relaxed|acquire|release|acq_rel? " SCOPE "?" COMMON " "
#define RED "red relaxed|release? " SCOPE "?" COMMON " "
#define COPY "cp async ca|cg " SHARED " global L2::64B|L2::128B|L2::256B?"

// An atomic, and the reduction that does the same and has no result.
#define ATOMIC_FORMS(operation, ...)                                                               \
  {ATOM operation, "1=m1", .execute = atomic, __VA_ARGS__}, {                                      \
    RED operation, "=m1", .execute = atomic, __VA_ARGS__                                           \
  }

const Form memory_forms[] = {
    {"ld weak? global|const|local|param|" SHARED "? ca|cg|cs|lu|cv?" DATA, "v=m", .execute = load},
    {"ld global ca|cg|cs? nc" DATA, "v=m", .execute = load},
    {"ld volatile" COMMON DATA, "v=m", .execute = load},
    {"ld relaxed|acquire " SCOPE COMMON DATA, "v=m", .execute = load},
    {"st weak? global|local|" SHARED "? wb|cg|cs|wt?" DATA, "=mv", .execute = store},
    {"st volatile" COMMON DATA, "=mv", .execute = store},
    {"st relaxed|release " SCOPE COMMON DATA, "=mv", .execute = store},
    ATOMIC_FORMS("add s32|u32|u64|f32|f64", .target = 60),
    ATOMIC_FORMS("add noftz f16|f16x2", .target = 70),
    ATOMIC_FORMS("add noftz bf16|bf16x2", .target = 90, .version = 78),
    ATOMIC_FORMS("min|max s32|s64|u32|u64", .target = 32),
    ATOMIC_FORMS("and|or|xor b32|b64", .target = 32),
    ATOMIC_FORMS("inc u32", .target = 20),
    {ATOM "exch b32|b64", "1=m1", .execute = atomic},
    {ATOM "cas " BITS, "1=m11", .execute = atomic},
    {"membar cta|gl|sys", "=", .execute = fence},
    {"fence sc|acq_rel? " SCOPE, "=", .execute = fence},
    {"fence proxy async shared::cta?", "=", .execute = fence, .target = 90, .version = 80},
    {COPY, "=mm1", .execute = start_copy, .target = 80},
    {COPY, "=mm11", .execute = start_copy, .target = 80},
    {"cp async commit_group", "=", .execute = commit_copies, .target = 80},
    {"cp async wait_group", "=1", .execute = wait_for_groups, .target = 80},
    {"cp async wait_all", "=", .execute = wait_for_all, .target = 80},
    {"cvta global|const|local|param|" SHARED " u64", "1=1", .execute = to_generic},
    {"cvta to global|const|local|" SHARED " u64", "1=1", .execute = from_generic},
    {0},
};
