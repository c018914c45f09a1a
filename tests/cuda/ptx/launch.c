// Runs the blocks of a grid, and the warps of a block from barrier to barrier.
#include <string.h>

#include "tests/cuda/ptx/access.h"

enum { MAX_THREADS = 1024 };

void ptx_fault(const Warp *warp, uint32_t lane, const char *format, ...) {
  Machine *machine = warp->machine;
  va_list arguments;
  va_start(arguments, format);
  const char *message = arena_vformat(machine->arena, format, arguments);
  va_end(arguments);
  machine->fault = arena_format(machine->arena, "PTX line %d, %s, block %u, thread %u: %s",
                                machine->instruction->line, machine->instruction->opcode,
                                machine->block, thread_of(warp, lane), message);
  longjmp(machine->on_fault, 1);
}

static uint32_t next_random(Machine *machine) {
  machine->random = machine->random * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)(machine->random >> 32);
}

// Turn `i` goes to `(first + i * step) % count`.
typedef struct Turns {
  uint64_t first, step, count;
} Turns;

static bool are_coprime(uint64_t a, uint64_t b) {
  return b ? are_coprime(b, a % b) : a == 1;
}

static Turns choose_turns(Machine *machine, uint32_t count) {
  if (machine->launch.order == PTX_FORWARD || count < 2)
    return (Turns){0, 1, count};
  if (machine->launch.order == PTX_REVERSE)
    return (Turns){count - 1, count - 1, count};
  Turns turns = {next_random(machine) % count, 0, count};
  do
    turns.step = next_random(machine) % count;
  while (!are_coprime(count, turns.step));
  return turns;
}

static uint32_t whose_turn(Turns turns, uint32_t turn) {
  return (uint32_t)((turns.first + turn * turns.step) % turns.count);
}

static void preset_slot(const Warp *warp, Slot slot, uint64_t *values) {
  const Machine *machine = warp->machine;
  const uint64_t in_first_lane[] = {[ORIGIN_REGISTER] = UINT64_MAX,
                                    [ORIGIN_CONSTANT] = slot.constant,
                                    [ORIGIN_THREAD] = thread_of(warp, 0),
                                    [ORIGIN_THREAD_COUNT] = machine->launch.threads,
                                    [ORIGIN_BLOCK] = machine->block,
                                    [ORIGIN_BLOCK_COUNT] = machine->launch.blocks,
                                    [ORIGIN_LANE] = 0};
  uint64_t step = slot.origin == ORIGIN_THREAD || slot.origin == ORIGIN_LANE;
  uint64_t value = in_first_lane[slot.origin];
  for (int lane = 0; lane < LANES; lane++, value += step)
    values[lane] = value;
}

static void start_warp(Warp *warp, bool is_first_block) {
  Machine *machine = warp->machine;
  warp->live = (uint32_t)low_bits(machine->launch.threads - thread_of(warp, 0));
  warp->copies.count = 0;
  memset(warp->positions, 0, sizeof warp->positions);
  FOR_EACH (slot, machine->program->slots)
    if (is_first_block || slot.origin == ORIGIN_REGISTER || slot.origin == ORIGIN_BLOCK)
      preset_slot(warp, slot, warp->slots[slot_at]);
}

static size_t space_bytes(const Machine *machine, Space space) {
  size_t bytes = machine->extents[space].end - machine->extents[space].start;
  return space == SPACE_LOCAL ? bytes * machine->launch.threads : bytes;
}

// Lets the warps past the barrier that they wait at, unless all have exited. Threads that have
// exited count as arrived.
static bool pass_barrier(Machine *machine) {
  const Instruction *code = machine->program->instructions.items, *barrier = NULL;
  for (Warp *warp = machine->warps; warp < machine->warps + machine->warp_count; warp++) {
    FOR_LANES (lane, warp->live) {
      machine->instruction = &code[warp->positions[lane]++];
      if (barrier && barrier != machine->instruction)
        ptx_fault(warp, lane, "deadlock: other threads wait at the barrier on line %d",
                  barrier->line);
      barrier = machine->instruction;
      warp->ranks[lane] = barrier->next_rank;
    }
    machine->counts->barriers += warp->live != 0;
    warp->waiting = 0;
  }
  hazards_order_block(machine->hazards);
  return barrier;
}

// Says whether a warp spins on an mbarrier, and so needs another turn.
static bool take_turns(Machine *machine) {
  uint64_t signals = machine->signals;
  const Warp *spinning = NULL;
  machine->lane_order = whose_turn(choose_turns(machine, LANES), 0);
  Turns turns = choose_turns(machine, machine->warp_count);
  for (uint32_t turn = 0; turn < machine->warp_count; turn++) {
    Warp *warp = &machine->warps[whose_turn(turns, turn)];
    ptx_run_warp(warp);
    spinning = warp->is_spinning ? warp : spinning;
  }
  ptx_land_boxes(machine);
  if (spinning && signals == machine->signals)
    ptx_fault(spinning, 0, "deadlock: the phase of an mbarrier never ends");
  return spinning;
}

static void run_block(Machine *machine, bool is_first) {
  memset(machine->memory[SPACE_SHARED], POISON, space_bytes(machine, SPACE_SHARED));
  memset(machine->memory[SPACE_LOCAL], POISON, space_bytes(machine, SPACE_LOCAL));
  for (uint32_t i = 0; i < machine->warp_count; i++)
    start_warp(&machine->warps[i], is_first);
  machine->mbarriers.count = 0;
  while (take_turns(machine) || pass_barrier(machine))
    continue;
}

static void run_grid(Machine *machine) {
  if (setjmp(machine->on_fault))
    return;
  Turns turns = choose_turns(machine, machine->launch.blocks);
  for (uint32_t turn = 0; turn < machine->launch.blocks; turn++) {
    machine->block = whose_turn(turns, turn);
    run_block(machine, turn == 0);
  }
}

static void build_machine(Machine *machine, const PtxEntry *entry) {
  const PtxProgram *program = machine->program;
  memcpy(machine->extents, program->extents, sizeof machine->extents);
  machine->extents[SPACE_SHARED].end += machine->launch.dynamic_shared_bytes;
  for (Space space = SPACE_SHARED; space < SPACE_COUNT; space++)
    machine->memory[space] = arena_alloc(machine->arena, space_bytes(machine, space));
  FOR_EACH (offset, program->parameter_offsets)
    memcpy(machine->memory[SPACE_PARAM] + offset, machine->launch.parameters[offset_at],
           entry->parameter_bytes[offset_at]);
  FOR_EACH (table, *program->tables)
    PUSH(machine->arena, machine->ranges, table);
  machine->warp_count = (machine->launch.threads + LANES - 1) / LANES;
  machine->warps = NEW_ARRAY(machine->arena, Warp, machine->warp_count);
  for (uint32_t i = 0; i < machine->warp_count; i++)
    machine->warps[i] = (Warp){.machine = machine,
                               .index = i,
                               .slots = NEW_ARRAY(machine->arena, Lanes, program->slot_count)};
  machine->hazards = hazards_create(machine);
}

static bool allows_threads(const PtxEntry *entry, uint32_t threads) {
  if (threads == 0 || threads > MAX_THREADS)
    return false;
  if (entry->required_threads)
    return (int)threads == entry->required_threads;
  return !entry->max_threads || (int)threads <= entry->max_threads;
}

const char *ptx_launch(Arena *arena, const PtxEntry *entry, const PtxLaunch *launch,
                       PtxCounts *counts) {
  if (launch->blocks == 0 || launch->blocks > INT32_MAX || !allows_threads(entry, launch->threads))
    return arena_format(arena, "%s: cannot run as %u blocks of %u threads", entry->name,
                        launch->blocks, launch->threads);
  Machine machine = {.arena = arena_create(),
                     .program = entry->program,
                     .launch = *launch,
                     .counts = counts,
                     .random = launch->seed};
  if (launch->max_blocks && launch->max_blocks < launch->blocks)
    machine.launch.blocks = launch->max_blocks;
  build_machine(&machine, entry);
  run_grid(&machine);
  const char *fault =
      machine.fault ? arena_format(arena, "%s: %s", entry->name, machine.fault) : NULL;
  arena_destroy(machine.arena);
  return fault;
}
