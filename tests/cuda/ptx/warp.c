// The instructions that lanes run together: control, barriers, shuffles and votes.
#include "tests/cuda/ptx/access.h"

static void trap(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  (void)instruction;
  ptx_fault(warp, first_lane(lanes), "the kernel trapped");
}

static void synchronise(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  while (lanes) {
    uint32_t group = members_of(instruction, warp, first_lane(lanes)) & lanes;
    hazards_order_lanes(warp, group);
    lanes &= ~group;
  }
}

typedef enum Shuffle { SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_BUTTERFLY, SHUFFLE_INDEX } Shuffle;

// The lane to read, or -1 if it is beyond the limit that `control` sets.
static int shuffle_source(Shuffle mode, int lane, int operand, uint64_t control) {
  int segment_mask = control >> 8 & 31, first = lane & segment_mask;
  int limit = first | ((int)(control & 31) & ~segment_mask);
  if (mode == SHUFFLE_UP)
    return lane - operand >= limit ? lane - operand : -1;
  int source = mode == SHUFFLE_DOWN        ? lane + operand
               : mode == SHUFFLE_BUTTERFLY ? lane ^ operand
                                           : first | (operand & ~segment_mask);
  return source <= limit ? source : -1;
}

static void shuffle(const Instruction *instruction, Warp *warp, uint32_t lanes, Shuffle mode) {
  Lanes results[2] = {{0}};
  const uint64_t *operands = source_of(instruction, warp, 1);
  const uint64_t *controls = source_of(instruction, warp, 2);
  FOR_LANES (lane, lanes) {
    int wanted = shuffle_source(mode, (int)lane, operands[lane] & 31, controls[lane]);
    uint32_t source = wanted < 0 ? lane : (uint32_t)wanted;
    if (!has_lane(members_of(instruction, warp, lane) & lanes, source))
      ptx_fault(warp, lane, "reads lane %u, which has exited or is not in the mask 0x%08x", source,
                members_of(instruction, warp, lane));
    results[0][lane] = source_of(instruction, warp, 0)[source];
    results[1][lane] = wanted >= 0;
  }
  for (int i = 0; i < instruction->result_count; i++)
    write_lanes(result_of(instruction, warp, i), results[i], lanes);
  warp->machine->counts->shuffles++;
}

static void shuffle_up(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  shuffle(instruction, warp, lanes, SHUFFLE_UP);
}

static void shuffle_down(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  shuffle(instruction, warp, lanes, SHUFFLE_DOWN);
}

static void shuffle_butterfly(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  shuffle(instruction, warp, lanes, SHUFFLE_BUTTERFLY);
}

static void shuffle_index(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  shuffle(instruction, warp, lanes, SHUFFLE_INDEX);
}

static uint32_t ballot_of(const Instruction *instruction, const Warp *warp, uint32_t lanes) {
  uint32_t ballot = 0;
  FOR_LANES (lane, lanes)
    ballot |= (uint32_t)(source_of(instruction, warp, 0)[lane] & 1) << lane;
  return ballot;
}

static void vote_ballot(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  uint32_t ballot = ballot_of(instruction, warp, lanes);
  FOR_LANES (lane, lanes)
    result_of(instruction, warp, 0)[lane] = ballot & members_of(instruction, warp, lane);
}

static void vote_any(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  uint32_t ballot = ballot_of(instruction, warp, lanes);
  FOR_LANES (lane, lanes)
    result_of(instruction, warp, 0)[lane] = (ballot & members_of(instruction, warp, lane)) != 0;
}

static void vote_all(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  uint32_t against = lanes & ~ballot_of(instruction, warp, lanes);
  FOR_LANES (lane, lanes)
    result_of(instruction, warp, 0)[lane] = (against & members_of(instruction, warp, lane)) == 0;
}

#define SHUFFLE_FORMS(mode, function)                                                              \
  {"shfl sync " mode " b32", "1=1111", .execute = function, .flow = FLOW_MEMBERS}, {               \
    "shfl sync " mode " b32", "p=1111", .execute = function, .flow = FLOW_MEMBERS                  \
  }

const Form warp_forms[] = {
    {"bra uni?", "=", .flow = FLOW_BRANCH},
    {"ret|exit", "=", .flow = FLOW_EXIT},
    {"trap", "=", .execute = trap},
    {"bar sync", "=1", .flow = FLOW_BLOCK},
    {"barrier sync aligned?", "=1", .flow = FLOW_BLOCK},
    {"bar warp sync", "=1", .execute = synchronise, .flow = FLOW_MEMBERS},
    SHUFFLE_FORMS("up", shuffle_up),
    SHUFFLE_FORMS("down", shuffle_down),
    SHUFFLE_FORMS("bfly", shuffle_butterfly),
    SHUFFLE_FORMS("idx", shuffle_index),
    {"vote sync ballot b32", "1=11", .execute = vote_ballot, .flow = FLOW_MEMBERS},
    {"vote sync any pred", "1=11", .execute = vote_any, .flow = FLOW_MEMBERS},
    {"vote sync all pred", "1=11", .execute = vote_all, .flow = FLOW_MEMBERS},
    {0},
};
