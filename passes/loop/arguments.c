// The checks that an exported function makes before it writes anything.
#include "kiln/runtime.h"
#include "passes/loop/entry.h"

static Instr *is_empty(Entry *entry, const Tensor *tensor) {
  InstrBuilder *builder = &entry->lowering.builder;
  Instr *empty = build_int(builder, TYPE_BOOL, false);
  for (int i = 0; i < tensor->rank; i++) {
    Instr *extent = lower_index(&entry->lowering, tensor->shape[i]);
    empty = build_binary(builder, PRIM_OR, empty,
                         build_binary(builder, PRIM_EQ, extent, size_constant(entry, 0)));
  }
  return empty;
}

// Counts the bytes from a view's first element to its last, for the overflow that it may note.
static void count_span(Entry *entry, const Param *view) {
  Lowering *lowering = &entry->lowering;
  Instr *span = size_constant(entry, 1);
  for (int i = 0; i < view->tensor->rank; i++) {
    Instr *steps = lower_index(lowering, index_plus(view->tensor->shape[i], -1));
    span = build_exact(
        lowering, PRIM_ADD, span,
        build_exact(lowering, PRIM_MUL, steps, lower_index(lowering, view->strides[i])));
  }
  build_exact(lowering, PRIM_MUL, span, size_constant(entry, type_bytes(view->type)));
}

static Instr *is_too_large(Entry *entry, const Param *param) {
  const Tensor *tensor = param->tensor;
  Lowering *lowering = &entry->lowering;
  InstrBuilder *builder = &lowering->builder;
  watch_overflow(entry);
  Instr *empty = is_empty(entry, tensor);
  Instr *bad_axis = take_overflow(entry);
  watch_overflow(entry);
  Instr *bytes = size_constant(entry, type_bytes(tensor->type));
  for (int i = 0; i < tensor->rank; i++)
    bytes = build_exact(lowering, PRIM_MUL, lower_index(lowering, tensor->shape[i]), bytes);
  if (param->strides)
    count_span(entry, param);
  Instr *bad_size =
      build_binary(builder, PRIM_AND, take_overflow(entry), build_unary(builder, PRIM_NOT, empty));
  return build_binary(builder, PRIM_OR, bad_axis, bad_size);
}

// Tensors of one shape have one instruction that says whether they are too large.
static void check_sizes(Entry *entry) {
  Map tested = {.arena = entry->lowering.ir->arena};
  FOR_EACH (param, entry->function->params) {
    Instr *failed = param->tensor ? is_too_large(entry, param) : NULL;
    if (failed && map_add(&tested, failed))
      entry_exit_if(entry, failed, KILN_BAD_SIZE);
  }
}

// In the interpreter's order, so that both give the same status.
void check_arguments(Entry *entry) {
  Lowering *lowering = &entry->lowering;
  InstrBuilder *builder = &lowering->builder;
  const Function *function = entry->function;
  Instr *limit = build_int(builder, TYPE_U64, MAX_DIMENSION);
  FOR_EACH (param, function->params)
    if (param->kind == PARAM_DIMENSION)
      entry_exit_if(entry,
                    build_binary(builder, PRIM_LT, limit,
                                 build_cast(builder, TYPE_U64, map_get(&lowering->bound, param))),
                    KILN_BAD_SIZE);
  FOR_EACH (check, function->checks) {
    if (!can_test(entry, check.condition))
      continue;
    function->ir->position = check.position;
    watch_overflow(entry);
    Instr *failed = build_unary(builder, PRIM_NOT, lower_at_entry(lowering, check.condition));
    entry_exit_if(entry, build_binary(builder, PRIM_OR, failed, take_overflow(entry)),
                  check.status);
  }
  function->ir->position = function->position;
  check_sizes(entry);
  Instr *nothing_to_write = build_int(builder, TYPE_BOOL, true);
  FOR_EACH (param, function->params) {
    Instr *empty = param->tensor ? is_empty(entry, param->tensor) : NULL;
    if (empty && entry->has_tensors && !param->present) {
      Instr *exists =
          build_cast(builder, TYPE_BOOL, build_address(builder, entry_value(entry, param)));
      entry_exit_if(entry,
                    build_unary(builder, PRIM_NOT, build_binary(builder, PRIM_OR, exists, empty)),
                    KILN_NULL_TENSOR);
    }
    if (empty && param_is_written(param))
      nothing_to_write = build_binary(builder, PRIM_AND, nothing_to_write, empty);
  }
  entry_exit_if(entry, nothing_to_write, KILN_OK);
}
