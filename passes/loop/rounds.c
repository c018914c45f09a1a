// The loops and branches around kernels, which the host runs. A count
// from sizes is known there. A number from data is read from its buffer, for which a GPU must wait.
#include "ir/tensor/conditions.h"
#include "passes/guards/logic.h"
#include "passes/loop/entry.h"

enum { MANY_INSTRUCTIONS = 2000 };

typedef struct OpenLoop {
  const Rounds *rounds;
  const Facts *facts; // around it
  Instr *loop, *is_odd;
  Instrs pointers; // of the swapped buffers before it
} OpenLoop;

static Instr *read_number(Entry *entry, const Tensor *buffer) {
  InstrBuilder *builder = &entry->lowering.builder;
  Instr *pointer = entry_value(entry, buffer->param ? (const void *)buffer->param : buffer);
  if (entry->is_gpu) {
    Instr *slot = build_private(builder, sizeof(int64_t));
    Instr *arguments[] = {entry->context, pointer, size_constant(entry, type_bytes(buffer->type)),
                          slot};
    entry_return_failure(
        entry, entry_call(entry, "cuda_read", SCALAR(TYPE_I32), arguments, COUNT_OF(arguments)));
    pointer = slot;
  }
  return build_read(builder, pointer, SCALAR(buffer->type));
}

// A later part is read only if the earlier ones hold, since else it may not have been computed.
static Instr *lower_on_host(Entry *entry, const Expr *condition) {
  InstrBuilder *builder = &entry->lowering.builder;
  if (!condition->has_loads)
    return lower_at_entry(&entry->lowering, condition);
  if (condition->kind == EXPR_LOAD)
    return read_number(entry, condition->tensor);
  Instr *first = lower_on_host(entry, condition->operands[0]);
  if (condition->prim == PRIM_NOT)
    return build_unary(builder, PRIM_NOT, first);
  Instr *branch = begin_if(builder, first);
  begin_else(builder, branch, lower_on_host(entry, condition->operands[1]));
  return end_if(builder, branch, first);
}

// Starts the loop itself. Its limit is read only if it runs.
static Instr *begin_counting(Entry *entry, const Rounds *rounds) {
  InstrBuilder *builder = &entry->lowering.builder;
  Instr *zero = size_constant(entry, 0);
  Instr *count = lower_at_entry(&entry->lowering, rounds->count);
  Instr *branch = rounds->only_if ? begin_if(builder, lower_on_host(entry, rounds->only_if)) : NULL;
  Instr *limit = rounds->limit ? read_number(entry, rounds->limit) : count;
  if (branch) {
    begin_else(builder, branch, limit);
    limit = end_if(builder, branch, size_constant(entry, -1));
  }
  limit = limit == count ? count : build_binary(builder, PRIM_MIN, count, limit);
  if (!rounds->is_once)
    return begin_loop(builder, zero, limit);
  Instr *end = build_binary(builder, PRIM_ADD, limit, size_constant(entry, 1));
  return begin_loop(builder, build_binary(builder, PRIM_MAX, limit, zero),
                    build_binary(builder, PRIM_MIN, end, count));
}

static void make_checks(Entry *entry, Checks checks) {
  InstrBuilder *builder = &entry->lowering.builder;
  FOR_EACH (check, checks) {
    entry->lowering.ir->position = check.position;
    watch_overflow(entry);
    Instr *failed =
        build_unary(builder, PRIM_NOT, lower_at_entry(&entry->lowering, check.condition));
    failed = build_binary(builder, PRIM_OR, failed, take_overflow(entry));
    entry_return_failure(entry,
                         build_select(builder, failed, build_int(builder, TYPE_I32, check.status),
                                      build_int(builder, TYPE_I32, 0)));
  }
}

static Instr *choose_pointer(InstrBuilder *builder, Instr *condition, Instr *a, Instr *b) {
  Instr *branch = begin_if(builder, condition);
  begin_else(builder, branch, a);
  return end_if(builder, branch, b);
}

static void swap_if(Entry *entry, Instr *is_odd, Swap swap) {
  InstrBuilder *builder = &entry->lowering.builder;
  Instr *first = entry_value(entry, swap.buffer);
  Instr *second = entry_value(entry, swap.spare);
  map_put(&entry->lowering.bound, swap.buffer, choose_pointer(builder, is_odd, second, first));
  map_put(&entry->lowering.bound, swap.spare, choose_pointer(builder, is_odd, first, second));
}

static OpenLoop begin_rounds(Entry *entry, const Rounds *rounds) {
  Lowering *lowering = &entry->lowering;
  InstrBuilder *builder = &lowering->builder;
  Instr *zero = size_constant(entry, 0);
  lowering->ir->position = rounds->position;
  OpenLoop open = {rounds, lowering->ir->facts,
                   .is_odd = rounds->is_odd ? build_variable(builder, zero) : NULL};
  open.loop = begin_counting(entry, rounds);
  map_put(&lowering->bound, rounds->counter, open.loop);
  map_add(&lowering->counters, rounds->counter);
  if (rounds->stop)
    build_break_if(builder, read_number(entry, rounds->stop));
  make_checks(entry, rounds->checks);
  lowering->ir->facts = facts_joined(open.facts, rounds->facts);
  Instr *is_odd = build_binary(builder, PRIM_AND, open.loop, size_constant(entry, 1));
  FOR_EACH (swap, rounds->swaps) {
    PUSH(lowering->ir->arena, open.pointers, entry_value(entry, swap.buffer));
    PUSH(lowering->ir->arena, open.pointers, entry_value(entry, swap.spare));
    swap_if(entry, build_cast(builder, TYPE_BOOL, is_odd), swap);
  }
  if (open.is_odd)
    build_assignment(builder, open.is_odd,
                     build_binary(builder, PRIM_XOR, is_odd, size_constant(entry, 1)));
  return open;
}

static void end_rounds(Entry *entry, OpenLoop open) {
  Lowering *lowering = &entry->lowering;
  end_loop(&lowering->builder, open.loop);
  lowering->ir->facts = open.facts;
  FOR_EACH (pointer, open.pointers) {
    Swap swap = open.rounds->swaps.items[pointer_at / 2];
    map_put(&lowering->bound, pointer_at % 2 ? swap.spare : swap.buffer, pointer);
  }
  if (!open.is_odd)
    return;
  map_put(&lowering->bound, open.rounds->is_odd,
          build_read(&lowering->builder, open.is_odd, SCALAR(TYPE_I64)));
  map_add(&lowering->counters, open.rounds->is_odd);
}

// A GPU's kernel reads its flags itself, so that the host need not wait for them.
static const Expr *host_condition(const Entry *entry, const Kernel *kernel) {
  const Expr *runs = kernel->when;
  Exprs parts = kernel->only_if ? parts_of(kernel->only_if, PRIM_AND) : (Exprs){0};
  FOR_EACH (part, parts)
    if (!entry->is_gpu || !part->has_loads)
      runs = expr_both(runs, part);
  return runs;
}

static void run_from(Entry *entry, Kernels kernels, const Rounds *around, const Runner *runner,
                     int *at) {
  InstrBuilder *builder = &entry->lowering.builder;
  while (*at < kernels.count && rounds_contain(around, kernels.items[*at]->rounds)) {
    Kernel *kernel = kernels.items[*at];
    const Rounds *inner = rounds_towards(around, kernel->rounds);
    if (inner && runner->tasks.count && runner->tasks.items[*at].rounds == inner) {
      runner->run(entry, kernel, *at, runner->state);
      while (*at < kernels.count && rounds_contain(inner, kernels.items[*at]->rounds))
        ++*at;
    } else if (inner) {
      OpenLoop open = begin_rounds(entry, inner);
      run_from(entry, kernels, inner, runner, at);
      end_rounds(entry, open);
    } else {
      const Expr *runs = host_condition(entry, kernel);
      Instr *branch = runs ? begin_if(builder, lower_on_host(entry, runs)) : NULL;
      // What equal layers compute for their launches is worth sharing, although some are skipped.
      if (branch && !entry->lowering.kernel)
        builder->block->lets_out = builder->routine->id_count > MANY_INSTRUCTIONS;
      runner->run(entry, kernel, (*at)++, runner->state);
      if (branch)
        end_if(builder, branch, NULL);
    }
  }
}

void run_kernels(Entry *entry, Kernels kernels, const Rounds *around, const Runner *runner) {
  run_from(entry, kernels, around, runner, &(int){0});
}
