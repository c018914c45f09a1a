// The layout of a variant's workspace: its slots, then a scratch area for each worker.
#include "ir/schedule/slots.h"
#include "passes/guards/logic.h"
#include "passes/loop/entry.h"

// The parts of a condition that cannot be tested may all hold.
static Instr *may_run(Entry *entry, const Kernel *kernel) {
  InstrBuilder *builder = &entry->lowering.builder;
  Instr *runs = build_int(builder, TYPE_BOOL, true);
  const Expr *condition = expr_both(kernel->when, kernel->only_if);
  Exprs parts = condition ? parts_of(condition, PRIM_AND) : (Exprs){0};
  FOR_EACH (part, parts)
    if (!part->has_loads && can_test(entry, part))
      runs = build_binary(builder, PRIM_AND, runs, lower_at_entry(&entry->lowering, part));
  return runs;
}

// Memory that serves several needs in turn. Equal layers have equal needs, which count once.
typedef struct Room {
  Instr *size;
  Map needs;
} Room;

static Room empty_room(Entry *entry) {
  return (Room){size_constant(entry, 0), {.arena = entry->lowering.ir->arena}};
}

// The bytes count, and can overflow, only if one of the kernels runs.
static void make_room(Entry *entry, Room *room, const Index *bytes, Kernels kernels) {
  Lowering *lowering = &entry->lowering;
  InstrBuilder *builder = &lowering->builder;
  Instr *overflowed = take_overflow(entry);
  Instr *is_needed = build_int(builder, TYPE_BOOL, false);
  FOR_EACH (kernel, kernels)
    is_needed = build_binary(builder, PRIM_OR, is_needed, may_run(entry, kernel));
  watch_overflow(entry);
  Instr *needed =
      build_select(builder, is_needed, lower_index(lowering, bytes), size_constant(entry, 0));
  Instr *wraps = build_binary(builder, PRIM_AND, lowering->overflowed, is_needed);
  lowering->overflowed =
      map_add(&room->needs, wraps) ? build_binary(builder, PRIM_OR, overflowed, wraps) : overflowed;
  if (map_add(&room->needs, needed))
    room->size = build_binary(builder, PRIM_MAX, room->size, needed);
}

WorkspaceLayout lay_out_workspace(Entry *entry, const Schedule *schedule, Tasks tasks) {
  Lowering *lowering = &entry->lowering;
  InstrBuilder *builder = &lowering->builder;
  WorkspaceLayout layout = {.offsets = {.arena = lowering->ir->arena},
                            .size = size_constant(entry, 0)};
  watch_overflow(entry);
  Slots slots = schedule_slots(lowering->ir->arena, schedule);
  FOR_EACH (slot, slots) {
    Room room = empty_room(entry);
    FOR_EACH (tenant, slot) {
      make_room(entry, &room, index_plus(tenant->bytes, WORKSPACE_ALIGNMENT - 1), tenant->kernels);
      map_put(&layout.offsets, tenant->buffer, layout.size);
    }
    layout.size = build_exact(
        lowering, PRIM_ADD, layout.size,
        build_binary(builder, PRIM_AND, room.size, size_constant(entry, -WORKSPACE_ALIGNMENT)));
  }
  Room scratch = empty_room(entry);
  FOR_EACH (task, tasks) {
    Kernels alone = {&schedule->kernels.items[task_at], 1, 0};
    const Facts *facts = rounds_facts(alone.items[0]->rounds, NULL);
    if (!index_is(task.scratch_size, 0))
      make_room(entry, &scratch, index_largest_in_any_round(facts, task.scratch_size), alone);
  }
  layout.scratch_size = scratch.size;
  layout.scratch_offset = layout.size;
  if (!instr_is(layout.scratch_size, 0)) {
    Instr *workers = entry_call(entry, "workers", SCALAR(TYPE_I64), &entry->context, 1);
    layout.size = build_exact(lowering, PRIM_ADD, layout.size,
                              build_exact(lowering, PRIM_MUL, workers, layout.scratch_size));
  }
  build_exact(lowering, PRIM_ADD, layout.size, size_constant(entry, WORKSPACE_ALIGNMENT));
  layout.overflowed = take_overflow(entry);
  return layout;
}
