// A unit's module: its kernels, its variants, and the exported functions that choose among those.
#include "passes/loop/lower.h"

#include <assert.h>

#include "kiln/runtime.h"
#include "passes/loop/alike.h"
#include "passes/loop/entry.h"

// Where the guard cannot be tested, the answer is yes.
static Instr *guard_may_hold(Entry *entry, const Guard *guard) {
  if (guard && can_test(entry, guard->condition))
    return lower_at_entry(&entry->lowering, guard->condition);
  return build_int(&entry->lowering.builder, TYPE_BOOL, true);
}

// What has been made of a variant.
typedef struct Lowered {
  const Variant *variant;
  Tasks tasks;
  Routine *routine;
} Lowered;

typedef LIST(Lowered) Choices;

// Calls the first variant whose guard holds. A condition that guards share is computed once.
static void call_first_match(Entry *entry, Choices choices) {
  InstrBuilder *builder = &entry->lowering.builder;
  Instrs arguments = entry->arguments;
  FOR_EACH (choice, choices) {
    Instr *branch = begin_if(builder, guard_may_hold(entry, choice.variant->guard));
    build_return(builder, entry_call(entry, choice.routine->name, SCALAR(TYPE_I32), arguments.items,
                                     arguments.count));
    end_if(builder, branch, NULL);
  }
}

// Returns the most workspace that any variant which might be chosen needs.
static void return_largest_workspace(Entry *entry, Choices choices) {
  InstrBuilder *builder = &entry->lowering.builder;
  Instr *zero = size_constant(entry, 0);
  Instr *most = zero;
  FOR_EACH (choice, choices) {
    WorkspaceLayout layout = lay_out_workspace(entry, choice.variant->schedule, choice.tasks);
    Instr *possible = guard_may_hold(entry, choice.variant->guard);
    entry_exit_if(entry, build_binary(builder, PRIM_AND, possible, layout.overflowed),
                  KILN_BAD_SIZE);
    most =
        build_binary(builder, PRIM_MAX, most, build_select(builder, possible, layout.size, zero));
  }
  Instr *padded = build_binary(builder, PRIM_ADD, most, size_constant(entry, WORKSPACE_ALIGNMENT));
  build_return(builder, build_select(builder, build_cast(builder, TYPE_BOOL, most), padded, zero));
}

static Instr *machine_level(Entry *entry, const Target *most_demanding) {
  InstrBuilder *builder = &entry->lowering.builder;
  if (!most_demanding->is_gpu)
    return most_demanding->level > 1 ? entry_call(entry, "cpu_level", SCALAR(TYPE_I32), NULL, 0)
                                     : build_int(builder, TYPE_I32, 1);
  Instr *level = entry_call(entry, "cuda_begin", SCALAR(TYPE_I32), &entry->context, 1);
  Instr *branch =
      begin_if(builder, build_binary(builder, PRIM_LT, level, build_int(builder, TYPE_I32, 0)));
  build_return(builder, build_unary(builder, PRIM_NEG, level));
  end_if(builder, branch, NULL);
  return level;
}

// Goes on with the variants of the first target that the machine can run.
static void choose_target(Entry *entry, Choices all, void (*go_on)(Entry *, Choices)) {
  InstrBuilder *builder = &entry->lowering.builder;
  const Target *best = &all.items[0].variant->target;
  Instr *level = machine_level(entry, best);
  for (int first = 0, end = 0; first < all.count; first = end) {
    const Target *target = &all.items[first].variant->target;
    while (end < all.count && all.items[end].variant->target.level == target->level)
      end++;
    Instr *needed = build_int(builder, TYPE_I32, target->level);
    Instr *branch = begin_if(
        builder, build_binary(builder, target->is_exact ? PRIM_EQ : PRIM_LE, needed, level));
    go_on(entry, (Choices){all.items + first, end - first, 0});
    end_if(builder, branch, NULL);
  }
  build_return(builder, build_int(builder, builder->routine->result.element,
                                  entry_failure(entry, best->is_gpu ? KILN_UNSUPPORTED_GPU
                                                                    : KILN_UNSUPPORTED_CPU)));
}

// The workspace query of a GPU function answers for every GPU, so that it needs no driver.
static Routine *lower_export(Entry entry, Choices all, void (*go_on)(Entry *, Choices)) {
  assert(all.items);
  InstrBuilder *builder = &entry.lowering.builder;
  check_arguments(&entry);
  if (!entry.has_tensors && all.items[0].variant->target.is_gpu)
    go_on(&entry, all);
  else
    choose_target(&entry, all, go_on);
  builder->routine->is_exported = true;
  return builder->routine;
}

// The kernels of a loop that is one routine each get its task, with their own size of scratch.
static void add_serial_loop(Lowered *lowered, const Rounds *rounds, const char *name) {
  const Variant *variant = lowered->variant;
  Kernels all = variant->schedule->kernels;
  Kernels own = {all.items + lowered->tasks.count, 0, 0};
  while (lowered->tasks.count + own.count < all.count &&
         rounds_contain(rounds, own.items[own.count]->rounds))
    own.count++;
  Task task = lower_serial_loop(own, rounds, name, &variant->target);
  FOR_EACH (kernel, own) {
    task.scratch_size = kernel->scratch_size;
    PUSH(variant->body->ir->arena, lowered->tasks, task);
  }
}

static Lowered lower_with_kernels(Module *module, const Variant *variant, const char *name) {
  Arena *arena = variant->body->ir->arena;
  Kernels kernels = variant->schedule->kernels;
  Lowered lowered = {.variant = variant};
  Map originals = {.arena = arena};
  for (int at = 0; at < kernels.count; at = lowered.tasks.count) {
    const char *own = arena_format(arena, "%s.kernel%d%s", name, at,
                                   origins_suffix(variant->body->ir, kernels.items[at]->origins));
    const Rounds *serial = find_serial_loop(kernels, at, &variant->target);
    variant->body->ir->facts =
        rounds_facts(serial ? serial->outer : kernels.items[at]->rounds, variant->facts);
    if (serial)
      add_serial_loop(&lowered, serial, own);
    else
      PUSH(arena, lowered.tasks,
           lower_kernel_once(&originals, kernels.items[at], own, &variant->target));
    if (lowered.tasks.items && LAST(lowered.tasks).routine->name == own)
      PUSH(arena, module->routines, LAST(lowered.tasks).routine);
  }
  variant->body->ir->facts = variant->facts;
  lowered.routine = lower_variant(variant, name, lowered.tasks);
  PUSH(arena, module->routines, lowered.routine);
  return lowered;
}

bool lower(Unit *unit) {
  const Function *function = unit->function;
  Ir *ir = function->ir;
  const Facts *facts = ir->facts;
  Module *module = NEW(ir->arena, Module);
  Choices all = {0};
  FOR_EACH (variant, unit->variants) {
    ir->facts = variant->facts;
    PUSH(ir->arena, all,
         lower_with_kernels(module, variant,
                            arena_format(ir->arena, "%s.variant%d", unit->symbol, variant_at)));
  }
  ir->facts = NULL; // the checks that establish them are still to be made
  const char *query = arena_format(ir->arena, "%s_workspace", unit->symbol);
  PUSH(ir->arena, module->routines,
       lower_export(entry_create(function, unit->symbol, true), all, call_first_match));
  PUSH(ir->arena, module->routines,
       lower_export(entry_create(function, query, false), all, return_largest_workspace));
  ir->facts = facts;
  unit->module = module;
  return true;
}
