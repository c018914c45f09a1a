// Runs one warp. Each lane has its own position in the code, and those at the same one run as one.
#include "tests/cuda/ptx/machine.h"

static void compute_pair(const Instruction *instruction, Warp *warp, uint32_t lanes,
                         const uint64_t *const *sources) {
  Lanes low, high, shifted[MAX_SOURCES];
  for (int i = 0; i < MAX_SOURCES; i++)
    for (int lane = 0; lane < LANES; lane++)
      shifted[i][lane] = sources[i][lane] >> 16;
  instruction->form->compute(instruction, low, sources);
  instruction->form->compute(instruction, high,
                             (const uint64_t *[]){shifted[0], shifted[1], shifted[2], shifted[3]});
  if (instruction->result_count == 2)
    write_lanes(result_of(instruction, warp, 1), high, lanes);
  else
    for (int lane = 0; lane < LANES; lane++)
      low[lane] = (low[lane] & 0xffff) | high[lane] << 16;
  write_lanes(result_of(instruction, warp, 0), low, lanes);
}

static void compute(const Instruction *instruction, Warp *warp, uint32_t lanes) {
  const uint64_t *sources[MAX_SOURCES];
  for (int i = 0; i < MAX_SOURCES; i++)
    sources[i] = source_of(instruction, warp, i);
  if (instruction->source_type->is_pair) {
    compute_pair(instruction, warp, lanes, sources);
    return;
  }
  Lanes result;
  instruction->form->compute(instruction, result, sources);
  write_lanes(result_of(instruction, warp, 0), result, lanes);
}

static uint32_t guarded_lanes(const Instruction *instruction, const Warp *warp, uint32_t active) {
  if (instruction->guard == NO_GUARD)
    return active;
  const uint64_t *guard = warp->slots[instruction->guard];
  uint32_t lanes = 0;
  for (int lane = 0; lane < LANES; lane++)
    lanes |= (uint32_t)(guard[lane] & 1) << lane;
  return active & (instruction->guard_is_negated ? ~lanes : lanes);
}

static void move_lanes(Warp *warp, uint32_t lanes, int position, int rank) {
  FOR_LANES (lane, lanes) {
    warp->positions[lane] = position;
    warp->ranks[lane] = rank;
  }
}

static uint32_t lanes_at(const Warp *warp, int position) {
  uint32_t lanes = 0;
  for (int lane = 0; lane < LANES; lane++)
    lanes |= (uint32_t)(warp->positions[lane] == position) << lane;
  return lanes;
}

// Runs lanes until they part, wait or exit, or until they may have caught up with others.
static void run_together(Warp *warp, int position, uint32_t active) {
  Machine *machine = warp->machine;
  const Instruction *code = machine->program->instructions.items;
  bool are_all = active == (warp->live & ~warp->waiting);
  int active_count = __builtin_popcount(active);
  for (;;) {
    const Instruction *instruction = machine->instruction = &code[position];
    const Form *form = instruction->form;
    uint32_t lanes = guarded_lanes(instruction, warp, active);
    machine->counts->warp_instructions++;
    machine->counts->thread_instructions += active_count;
    if (!lanes || form->flow == FLOW_NEXT) {
      if (lanes)
        (form->compute ? compute : form->execute)(instruction, warp, lanes);
      if ((code[++position].starts_block && !are_all) || warp->is_spinning) {
        move_lanes(warp, active, position, instruction->next_rank);
        return;
      }
    } else if (form->flow == FLOW_BRANCH && lanes == active && are_all) {
      position = instruction->destination;
    } else {
      move_lanes(warp, active & ~lanes, position + 1, instruction->next_rank);
      if (form->flow == FLOW_BRANCH) {
        move_lanes(warp, lanes, instruction->destination, instruction->destination_rank);
      } else if (form->flow == FLOW_EXIT) {
        warp->live &= ~lanes;
      } else {
        move_lanes(warp, lanes, position, instruction->next_rank);
        warp->waiting |= lanes;
      }
      return;
    }
  }
}

// Of the lanes that wait at an instruction with a member mask, those whose members have all come.
static uint32_t complete_groups(const Instruction *instruction, const Warp *warp, uint32_t here) {
  uint32_t complete = 0;
  for (uint32_t rest = here; rest;) {
    uint32_t lane = first_lane(rest), members = members_of(instruction, warp, lane);
    if (!has_lane(members, lane))
      ptx_fault(warp, lane, "the member mask 0x%08x leaves out this lane", members);
    uint32_t agreed = 0;
    FOR_LANES (member, members & here)
      agreed |= (uint32_t)(members_of(instruction, warp, member) == members) << member;
    if (agreed == (members & warp->live))
      complete |= agreed;
    rest &= ~agreed;
  }
  return complete;
}

// When no lane can run, runs what lanes have gathered for. Says whether there was any such thing.
static bool release_lanes(Warp *warp) {
  Machine *machine = warp->machine;
  const Instruction *code = machine->program->instructions.items;
  uint32_t before = warp->waiting, stuck = 0;
  for (uint32_t rest = before; rest;) {
    int position = warp->positions[first_lane(rest)];
    const Instruction *instruction = machine->instruction = &code[position];
    uint32_t here = lanes_at(warp, position) & rest;
    rest &= ~here;
    if (instruction->form->flow == FLOW_BLOCK)
      continue;
    uint32_t going = here == ALL_LANES ? here : 0;
    if (instruction->form->flow == FLOW_MEMBERS)
      going = complete_groups(instruction, warp, here);
    if (going)
      instruction->form->execute(instruction, warp, going);
    move_lanes(warp, going, position + 1, instruction->next_rank);
    warp->waiting &= ~going;
    stuck |= here & ~going;
  }
  if (warp->waiting == before && stuck) {
    machine->instruction = &code[warp->positions[first_lane(stuck)]];
    ptx_fault(warp, first_lane(stuck), "deadlock: not all of the lanes that it waits for come");
  }
  return warp->waiting != before;
}

void ptx_run_warp(Warp *warp) {
  warp->is_spinning = false;
  do {
    for (uint32_t ready; (ready = warp->live & ~warp->waiting);) {
      uint32_t first = first_lane(ready);
      FOR_LANES (lane, ready)
        if (warp->ranks[lane] < warp->ranks[first])
          first = lane;
      int position = warp->positions[first];
      run_together(warp, position, lanes_at(warp, position) & ready);
      if (warp->is_spinning)
        return;
    }
  } while (release_lanes(warp));
}
