// The parameters and exits of the routines that take a function's arguments.
#include "passes/loop/entry.h"
#include "ir/tensor/signature.h"

Instr *size_constant(Entry *entry, int64_t value) {
  return build_int(&entry->lowering.builder, TYPE_I64, value);
}

static void bind_param(Entry *entry, const Param *param, Instr *value) {
  InstrBuilder *builder = &entry->lowering.builder;
  Map *bound = &entry->lowering.bound;
  map_put(bound, param, value);
  if (param->symbol)
    map_put(bound, param->symbol, build_cast(builder, TYPE_I64, value));
  if (!param->address)
    return;
  Instr *address = build_address(builder, value);
  map_put(bound, param->address, address);
  if (param->present)
    map_put(bound, param->present,
            build_cast(builder, TYPE_I64, build_cast(builder, TYPE_BOOL, address)));
}

// The items of a NULL list are NULL.
static Instr *load_item(Entry *entry, Instr *list, int item) {
  InstrBuilder *builder = &entry->lowering.builder;
  Instr *address = build_address(builder, list);
  Instr *branch = begin_if(builder, build_cast(builder, TYPE_BOOL, address));
  begin_else(builder, branch,
             build_load(builder, POINTER, list, size_constant(entry, item), NULL, true));
  return end_if(builder, branch, list);
}

Instr *entry_value(Entry *entry, const void *object) {
  if (entry->lowering.kernel)
    return bound_value(&entry->lowering, object, POINTER);
  Instr *list = map_get(&entry->lists, object);
  return list ? load_item(entry, list, ((const Param *)object)->item)
              : map_get(&entry->lowering.bound, object);
}

Entry entry_create(const Function *function, const char *name, bool has_tensors) {
  function->ir->position = function->position;
  Entry entry = {
      lowering_create(function->ir, name, NULL, SCALAR(has_tensors ? TYPE_I32 : TYPE_I64)),
      function, .has_tensors = has_tensors, .lists = {.arena = function->ir->arena}};
  InstrBuilder *builder = &entry.lowering.builder;
  entry.context = build_parameter(builder, POINTER);
  PUSH(function->ir->arena, entry.arguments, entry.context);
  Instr *passed = NULL;
  FOR_EACH (param, function->params) {
    if (!has_tensors && param_is_tensor(param))
      continue;
    if (param_is_argument(param)) {
      passed = build_parameter(builder, param_is_tensor(param) ? POINTER : SCALAR(param->type));
      PUSH(function->ir->arena, entry.arguments, passed);
    }
    if (param->list)
      map_put(&entry.lists, param, passed);
    bind_param(&entry, param, param->list ? entry_value(&entry, param) : passed);
  }
  enter_point(&entry.lowering, 0);
  return entry;
}

int entry_failure(const Entry *entry, int status) {
  return entry->has_tensors ? status : -status;
}

void entry_exit_if(Entry *entry, Instr *failed, int status) {
  build_exit_if(&entry->lowering.builder, failed, entry_failure(entry, status));
}

void watch_overflow(Entry *entry) {
  entry->lowering.overflowed = build_int(&entry->lowering.builder, TYPE_BOOL, false);
}

Instr *take_overflow(Entry *entry) {
  Instr *overflowed = entry->lowering.overflowed;
  entry->lowering.overflowed = NULL;
  return overflowed;
}

bool can_test(const Entry *entry, const Expr *condition) {
  Exprs nodes = expr_nodes(condition);
  FOR_EACH (node, nodes)
    for (int i = 0; i < node->index_count; i++)
      if (!binds_every_symbol(&entry->lowering, node->indices[i]))
        return false;
  return true;
}

Instr *entry_call(Entry *entry, const char *callee, Type result, Instr *const *arguments,
                  int count) {
  return build(&entry->lowering.builder,
               (Instr){.opcode = OP_CALL, .type = result, .callee = callee}, arguments, count);
}
