// An abstract interpreter that follows sizes, counters and addresses, and takes all data to be 0.
// It weights what it meets as in Knuth's estimate of a search tree: a loop of 1000 rounds that is
// left 4 samples runs one round from each quarter, and each counts 250 times. So tails, borders and
// triangles weigh in as often as they occur, and a loop with no more rounds than samples is exact.
//
// Where data decides a branch, each side counts half, and a rare one not at all. On a GPU a whole
// warp is followed at once, with a mask of the threads that are active.
#include "driver/explain/tally.h"

#include <math.h>

#include "driver/explain/launches.h"
#include "driver/explain/walker.h"
#include "ir/tensor/signature.h"

enum { SOME_ADDRESS = 1 << 20, GUESSED_ROUNDS = 16 };

const char *counted_name(Counted counted) {
  static const char *const names[] = {
      [COUNT_VECTOR] = "vector",   [COUNT_SCALAR] = "scalar", [COUNT_INDEX] = "index",
      [COUNT_SHUFFLE] = "shuffle", [COUNT_LOAD] = "load",     [COUNT_STORE] = "store",
      [COUNT_MATRIX] = "matrix",   [COUNT_SYNC] = "sync",     [COUNT_READ] = "read",
      [COUNT_WRITTEN] = "written", [COUNT_LOCAL] = "local"};
  return names[counted];
}

static void set_uniform(Abstract *value, int64_t bits) {
  value->is_data = value->is_open = value->varies = false;
  value->bits[0] = (uint64_t)bits;
}

static void set_pointer(Abstract *value, Memory memory, const char *buffer) {
  set_uniform(value, SOME_ADDRESS);
  value->memory = memory;
  value->buffer = buffer;
}

static uint64_t evaluate_in_thread(const Walker *walker, const Instr *instr, int thread) {
  Scalar operands[MAX_OPERANDS] = {0};
  FOR_EACH (given, instr->operands)
    operands[given_at] =
        (Scalar){given->type.element, (uint64_t)in_thread(&walker->values[given->id], thread)};
  switch (instr->opcode) {
  case OP_PRIM:
    return prim_evaluate(instr->prim, instr->type.element, operands).bits;
  case OP_HIGH_PRODUCT:
    return (uint64_t)(__extension__(unsigned __int128) operands[0].bits * operands[1].bits >> 64);
  case OP_ADDRESS:
  case OP_ADVANCE:
    return operands[0].bits + operands[1].bits;
  default:
    return 0;
  }
}

// Vectors and floats get no bits, since no address or count of rounds is made of them.
static void derive(Walker *walker, const Instr *instr) {
  Abstract *value = &walker->values[instr->id];
  bool has_bits = instr->type.lanes == 1 && !type_is_float(instr->type.element) &&
                  instr->operands.count <= MAX_OPERANDS;
  set_uniform(value, 0);
  FOR_EACH (given, instr->operands) {
    const Abstract *source = &walker->values[given->id];
    value->is_data |= source->is_data;
    value->is_open |= source->is_open;
    value->varies |= has_bits && source->varies;
  }
  value->is_open |= !has_bits;
  if (instr->opcode == OP_ADVANCE) {
    value->memory = operand(walker, instr, 0)->memory;
    value->buffer = operand(walker, instr, 0)->buffer;
  }
  for (int thread = 0; has_bits && thread < (value->varies ? WARP_THREADS : 1); thread++)
    value->bits[thread] = evaluate_in_thread(walker, instr, thread);
}

// An i64 variable is taken for a counter. The pointers in memory are those of a list's items, of a
// const, and of the workspace.
static void walk_load(Walker *walker, WalkedPath path, const Instr *load) {
  Abstract *value = &walker->values[load->id];
  const Abstract *from = operand(walker, load, 0);
  if (load->type.is_pointer) {
    set_pointer(value, MEMORY_OF_BUFFER,
                from->memory == MEMORY_OF_STACK ? UNNAMED_BUFFER : from->buffer);
    return;
  }
  if (!value->is_free)
    count_transfer(walker, path, transfer_of(walker, load));
  set_uniform(value, 0);
  value->is_open = true;
  value->is_data = from->memory != MEMORY_OF_STACK || !type_equal(load->type, SCALAR(TYPE_I64));
}

static void walk_block(Walker *walker, WalkedPath path, const Block *block);

// The path of each of the samples that are taken of so many rounds.
static WalkedPath sampled_path(WalkedPath path, int64_t rounds, int *samples) {
  *samples = rounds < path.samples ? (int)rounds : path.samples;
  return *samples ? (WalkedPath){path.weight * (double)rounds / *samples, path.samples / *samples,
                                 path.active}
                  : path;
}

static int64_t draw_round(Walker *walker, int64_t rounds, int sample, int samples) {
  walker->dice = hash_mix(walker->dice, 1);
  double place = (sample + (double)(walker->dice >> 11) * 0x1p-53) / samples;
  return samples == rounds ? sample : (int64_t)fmin(place * (double)rounds, (double)rounds - 1);
}

static bool may_break(const Block *body) {
  FOR_EACH (instr, body->instrs)
    if (instr->opcode == OP_BREAK)
      return true;
  return false;
}

static int64_t count_rounds(const Walker *walker, const Instr *loop, int thread, int64_t *step) {
  *step = loop->operands.count > 2 ? in_thread(operand(walker, loop, 2), thread) : 1;
  int64_t length = (int64_t)((uint64_t)in_thread(operand(walker, loop, 1), thread) -
                             (uint64_t)in_thread(operand(walker, loop, 0), thread));
  return length > 0 && *step > 0 ? (length - 1) / *step + 1 : 0;
}

static void walk_loop(Walker *walker, WalkedPath path, const Instr *loop) {
  Abstract *counter = &walker->values[loop->id];
  derive(walker, loop);
  counter->is_data = false;
  bool is_guessed = counter->is_open || may_break(loop->blocks[0]);
  walker->tally->is_guessed |= is_guessed;
  int threads = counter->varies ? WARP_THREADS : 1;
  int64_t own[WARP_THREADS] = {0}, rounds = 0, step = 1;
  for (int thread = 0; thread < threads; thread++) {
    own[thread] = is_guessed ? 1 : count_rounds(walker, loop, thread, &step);
    if (own[thread] > rounds && (threads == 1 || path.active >> thread & 1))
      rounds = own[thread];
  }
  int samples = 0;
  WalkedPath each = sampled_path(path, rounds, &samples);
  each.weight *= is_guessed ? GUESSED_ROUNDS : 1;
  for (int sample = 0; sample < samples; sample++) {
    int64_t round = draw_round(walker, rounds, sample, samples);
    each.active = path.active;
    for (int thread = 0; thread < threads; thread++) {
      counter->bits[thread] =
          (uint64_t)in_thread(operand(walker, loop, 0), thread) + (uint64_t)(round * step);
      each.active &= ~((uint32_t)(round >= own[thread]) << thread);
    }
    count_as(walker, each, COUNT_INDEX, 1);
    walk_block(walker, each, loop->blocks[0]);
  }
}

static void walk_branch(Walker *walker, WalkedPath path, const Instr *branch) {
  const Abstract *condition = operand(walker, branch, 0);
  Abstract *value = &walker->values[branch->id];
  uint32_t holds = 0;
  for (int thread = 0; thread < WARP_THREADS; thread++)
    holds |= (uint32_t)(in_thread(condition, thread) != 0) << thread;
  WalkedPath sides[2] = {path, path};
  if (!condition->is_open) {
    sides[0].active &= holds;
    sides[1].active &= ~holds;
  } else if (branch->is_rare) {
    sides[0].active = 0;
  } else {
    sides[0].weight = sides[1].weight = path.weight / 2;
  }
  count_as(walker, path, COUNT_INDEX, 1);
  for (int i = 1; i >= 0; i--) {
    const Block *block = sides[i].active ? branch->blocks[i] : NULL;
    if (block)
      walk_block(walker, sides[i], block);
    if (block && block->result)
      *value = walker->values[block->result->id];
  }
  if (sides[0].active && sides[1].active && !branch->type.is_pointer)
    value->is_open = true;
}

// Routines do not recurse, so one frame serves all the calls of each.
static Abstract *frame_of(Walker *walker, const Routine *routine) {
  Abstract *frame = map_get(&walker->frames, routine);
  if (!frame) {
    frame = NEW_ARRAY(walker->frames.arena, Abstract, routine->id_count);
    map_put(&walker->frames, routine, frame);
    find_free(walker->frames.arena, frame, routine->body);
  }
  return frame;
}

// Gives the routine's last parameters the instruction's last operands.
static Abstract *pass_arguments(Walker *walker, const Instr *instr, const Routine *routine,
                                int skipped) {
  Abstract *frame = frame_of(walker, routine);
  for (int i = skipped; i < routine->parameters.count; i++)
    frame[routine->parameters.items[i]->id] =
        *operand(walker, instr, instr->operands.count - routine->parameters.count + i);
  return frame;
}

static void walk_warps(Walker *kernel, WalkedPath path, const Routine *routine) {
  int warps = (routine->threads + WARP_THREADS - 1) / WARP_THREADS;
  int samples = 0;
  WalkedPath each = sampled_path(path, kernel->blocks * warps, &samples);
  kernel->in_warp = true;
  for (int sample = 0; sample < samples; sample++) {
    int64_t warp = draw_round(kernel, kernel->blocks * warps, sample, samples);
    kernel->block = warp / warps;
    kernel->first_thread = warp % warps * WARP_THREADS;
    walk_block(kernel, each, routine->body);
  }
  kernel->in_warp = false;
}

// One thread of a CPU takes all the items.
static void walk_launch(Walker *walker, WalkedPath path, const Instr *launch) {
  const Routine *routine = module_find(walker->unit->module, launch->callee);
  const Abstract *items = operand(walker, launch, 1);
  bool is_gpu = routine_is_gpu(routine);
  Abstract *host_values = walker->values;
  Tally *host_tally = walker->tally;
  set_uniform(&host_values[launch->id], 0);
  walker->values = pass_arguments(walker, launch, routine, is_gpu ? 0 : TASK_PARAMETERS);
  walker->tally = &walker->tallies[launch->number];
  walker->tally->launches += path.weight;
  walker->tally->is_guessed |= items->is_open;
  if (is_gpu) {
    walker->blocks = items->is_open ? 1 : (int64_t)fmin((double)in_thread(items, 0), 0x1p48);
    walk_warps(walker, path, routine);
  } else {
    set_uniform(&walker->values[routine->parameters.items[0]->id], 0);
    walker->values[routine->parameters.items[1]->id] = *items;
    set_pointer(&walker->values[routine->parameters.items[2]->id], MEMORY_OF_SCRATCH, "scratch");
    walk_block(walker, path, routine->body);
  }
  walker->values = host_values;
  walker->tally = host_tally;
}

// The runtime succeeds in all that it is asked.
static void walk_call(Walker *walker, WalkedPath path, const Instr *call) {
  const Routine *routine = module_find(walker->unit->module, call->callee);
  Abstract *values = walker->values;
  if (!routine) {
    set_uniform(&values[call->id], 0);
    walker->tally->function = call->callee;
    return;
  }
  derive(walker, call);
  values[call->id].is_open = true;
  walker->values = pass_arguments(walker, call, routine, 0);
  walk_block(walker, path, routine->body);
  walker->values = values;
}

static void walk_gpu_instr(Walker *walker, WalkedPath path, const Instr *instr) {
  Abstract *value = &walker->values[instr->id];
  derive(walker, instr);
  switch (instr->opcode) {
  case OP_THREAD:
    value->varies = true;
    for (int thread = 0; thread < WARP_THREADS; thread++)
      value->bits[thread] = (uint64_t)(walker->first_thread + thread);
    break;
  case OP_BLOCK:
  case OP_BLOCKS:
    set_uniform(value, instr->opcode == OP_BLOCK ? walker->block : walker->blocks);
    break;
  case OP_SHARED:
    set_pointer(value, MEMORY_OF_SCRATCH, "shared memory");
    break;
  case OP_ATOMIC:
    count_as(walker, path, COUNT_SYNC, 1);
    count_transfer(
        walker, path,
        (Transfer){instr, true, operand(walker, instr, 0), .type = LAST(instr->operands)->type});
    break;
  case OP_MBARRIER_ARRIVE:
    count_as(walker, path, COUNT_READ, (double)instr->number);
    break;
  case OP_TENSOR_COPY:
    count_as(walker, path, COUNT_LOAD, 1);
    break;
  case OP_BARRIER:
  case OP_MBARRIER_WAIT:
    count_as(walker, path, COUNT_SYNC, 1);
    break;
  case OP_WARP_SHUFFLE:
    count_as(walker, path, COUNT_SHUFFLE, 1);
    value->is_open = true;
    break;
  case OP_COPY:
    count_transfer(walker, path,
                   (Transfer){instr, false, operand(walker, instr, 1),
                              .type = VECTOR(TYPE_U8, (int)instr->number)});
    break;
  case OP_FRAGMENTS:
    count_transfer(walker, path,
                   (Transfer){instr, false, operand(walker, instr, 0), .type = instr->type});
    value->is_data = true;
    break;
  case OP_MMA:
  case OP_WGMMA:
    count_matrix(walker, path, instr, 1);
    break;
  default:
    break;
  }
}

static void walk_instr(Walker *walker, WalkedPath path, const Instr *instr) {
  Abstract *value = &walker->values[instr->id];
  switch (instr->opcode) {
  case OP_CONSTANT:
    set_uniform(value, (int64_t)scalar_from_bits(instr->type.element, instr->number).bits);
    break;
  case OP_PRIM:
    derive(walker, instr);
    count_prim(walker, path, instr);
    break;
  case OP_BROADCAST:
  case OP_JOIN:
  case OP_SHUFFLE:
    derive(walker, instr);
    count_shuffle(walker, path, instr);
    break;
  case OP_DATA:
    set_pointer(value, MEMORY_OF_BUFFER, walker->unit->function->consts.items[instr->number]->name);
    break;
  case OP_PRIVATE:
    set_pointer(value, MEMORY_OF_STACK, "the stack");
    break;
  case OP_NON_TEMPORAL_STORE:
    count_transfer(
        walker, path,
        (Transfer){instr, true, operand(walker, instr, 0), .type = LAST(instr->operands)->type});
    break;
  default:
    walk_gpu_instr(walker, path, instr);
  }
}

static void walk_block(Walker *walker, WalkedPath path, const Block *block) {
  static void (*const walkers[OP_COUNT])(Walker *, WalkedPath, const Instr *) = {
      [OP_LOAD] = walk_load, [OP_STORE] = count_store, [OP_LOOP] = walk_loop,
      [OP_IF] = walk_branch, [OP_CALL] = walk_call,    [OP_LAUNCH] = walk_launch};
  FOR_EACH (instr, block->instrs)
    (walkers[instr->opcode] ? walkers[instr->opcode] : walk_instr)(walker, path, instr);
}

// After the context come the function's arguments. Every tensor is present, and well aligned.
static void bind_arguments(Walker *walker, const Routine *routine, GivenSizes sizes) {
  Instr *const *parameter = routine->parameters.items + 1;
  FOR_EACH (param, walker->unit->function->params) {
    if (!param_is_argument(param))
      continue;
    Abstract *value = &walker->values[(*parameter++)->id];
    int64_t size = 0;
    bool is_given = param->symbol && sizes_evaluate(sizes, param->symbol->index, &size);
    set_uniform(value, size);
    value->is_open = !is_given;
    if (param_is_tensor(param))
      set_pointer(value, MEMORY_OF_BUFFER, param_argument_name(param));
  }
}

const Tally *tally_variant(const Unit *unit, const Variant *variant, GivenSizes sizes,
                           int samples) {
  Arena *arena = unit->function->ir->arena;
  Walker walker = {unit,
                   &variant->target,
                   arena,
                   {.arena = arena_create()},
                   NEW_ARRAY(arena, Tally, variant->schedule->kernels.count),
                   .tally = NEW(arena, Tally)};
  const Routine *routine = variant_routine(unit, variant);
  walker.values = frame_of(&walker, routine);
  bind_arguments(&walker, routine, sizes);
  walk_block(&walker, (WalkedPath){1, samples, UINT32_MAX}, routine->body);
  arena_destroy(walker.frames.arena);
  return walker.tallies;
}
