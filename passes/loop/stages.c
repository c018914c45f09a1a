// What a stage does at one point of its loops.
#include "ir/tensor/butterflies.h"
#include "passes/loop/lowering.h"

static void store_value(Lowering *lowering, const Compute *leaf, Instr *guard) {
  const Stage *stage = leaf->stage;
  const Expr *value = stage->fields[0].value;
  Place place = {storage_of(lowering, stage->fields[0].tensor), stage->subscripts, 1,
                 stage->condition ? stage->axes : (Axes){0}};
  if (leaf->access == ACCESS_ATOMIC) {
    const Expr *update = atomic_update(stage);
    Instr *operand = lower_expr(lowering, update->operands[1]);
    BUILD(&lowering->builder, ((Instr){.opcode = OP_ATOMIC, .prim = update->prim}),
          place_address(lowering, place), operand);
    return;
  }

  if (value->has_state)
    lowering->point->state[0] = read_place(lowering, place, guard);
  // Stores may be put off only if no two of them can meet.
  if (leaf->access == ACCESS_NON_TEMPORAL && !guard)
    stream_place(lowering, place, lower_expr(lowering, value));
  else if (!stage->condition && !stage->reduced.count && !value->has_state)
    write_place_soon(lowering, stage, place, lower_expr(lowering, value));
  else
    write_place(lowering, place, lower_expr(lowering, value), guard);
}

static void lower_store(Lowering *lowering, const Compute *leaf) {
  InstrBuilder *builder = &lowering->builder;
  Instr *guard = leaf->stage->condition ? lower_expr(lowering, leaf->stage->condition) : NULL;
  Instr *branch =
      guard && guard->type.lanes == 1 && !instr_is(guard, true) ? begin_if(builder, guard) : NULL;
  store_value(lowering, leaf, guard && guard->type.lanes > 1 ? guard : NULL);
  if (branch)
    end_if(builder, branch, NULL);
}

// A load that is needed only later, or zero where its guard fails, need not pass through registers.
static bool start_copy(Lowering *lowering, Place place, const Expr *value) {
  const Expr *guard = NULL;
  for (; expr_is_prim(value, PRIM_SELECT) && expr_is_number(value->operands[2], 0);
       value = value->operands[1])
    guard = expr_both(guard, value->operands[0]);
  if (!lowering->thread_block.slot || !lowering->builder.routine->target->has_async_copies ||
      value->kind != EXPR_LOAD || tensor_is_local(value->tensor))
    return false;
  guard = guard == load_guard(value) ? guard : expr_both(guard, load_guard(value));
  return copy_place(lowering, place,
                    (Place){storage_of(lowering, value->tensor), value->indices, .rank = 1},
                    lower_expr(lowering, guard ? guard : expr_bool(lowering->ir, true)));
}

static void lower_prefetch(Lowering *lowering, const Expr *load) {
  prefetch_place(lowering, (Place){storage_of(lowering, load->tensor), load->indices, .rank = 1},
                 load_guard(load) ? lower_expr(lowering, load_guard(load)) : NULL);
}

// Whether a stage in the same lanes reads it, for which its store cannot wait.
static bool is_read_at_once(const Compute *leaf) {
  FOR_EACH (sibling, leaf->parent->body) {
    Tensors inputs = sibling.compute ? stage_inputs(sibling.compute->stage) : (Tensors){0};
    FOR_EACH (input, inputs)
      if (input->stage == leaf->stage)
        return true;
  }
  return false;
}

static void lower_map(Lowering *lowering, const Compute *leaf) {
  const Field *field = &leaf->stage->fields[0];
  Place place = place_of_result(lowering, leaf->stage, storage_of(lowering, field->tensor));
  if (place.storage->is_row_major && !is_read_at_once(leaf))
    write_place_soon(lowering, leaf->stage, place, lower_expr(lowering, field->value));
  else if (leaf->local.space != MEMORY_SHARED || !start_copy(lowering, place, field->value))
    write_place(lowering, place, lower_expr(lowering, field->value), NULL);
}

// Each local is one row here, since it lives where the sort stands.
static void lower_sort(Lowering *lowering, const Stage *sort) {
  enum { ROOM_FOR_TABLES = 4096, KEY_BYTES = 8 }; // as the runtime asks
  InstrBuilder *builder = &lowering->builder;
  const Tensor *keys = sort->fields[0].value->tensor;
  const Index *count = sort->reduced.items[0]->end;
  const Index *room = index_times(index_plus(index_times(count, 2), ROOM_FOR_TABLES), KEY_BYTES);
  BUILD(builder, ((Instr){.opcode = OP_CALL, .callee = "sort"}),
        storage_of(lowering, keys)->pointer, build_int(builder, TYPE_I64, type_bytes(keys->type)),
        lower_index(lowering, count), storage_of(lowering, sort->fields[0].tensor)->pointer,
        lower_index(lowering, LAST(sort->axes)->end), reserve_bytes(lowering, room));
}

void lower_stage(Lowering *lowering, const Compute *leaf) {
  const Stage *stage = leaf->stage;
  Instr *leader = NULL;
  if (lowering->thread_block.size && (stage_is_store(stage) || leaf->local.space == MEMORY_SHARED))
    leader = begin_leader(lowering, (lowering->thread_block.size - 1) &
                                        ~nest_thread_bits(leaf->parent, NULL, stage->axes));
  if (stage_is_store(stage))
    lower_store(lowering, leaf);
  else if (leaf->access == ACCESS_PREFETCH)
    lower_prefetch(lowering, stage->fields[0].value);
  else if (stage->kind == STAGE_SORT)
    lower_sort(lowering, stage);
  else if (stage->kind == STAGE_MAP)
    lower_map(lowering, leaf);
  else
    level_update(lowering, leaf);
  if (leader)
    end_if(&lowering->builder, leader, NULL);
}
