// What the bindings of a library need to know of its signatures.
#include "codegen/interface/ops.h"

Ops ops_of(Arena *arena, Units units) {
  Map by_name = {.arena = arena};
  Ops ops = {0};
  FOR_EACH (unit, units) {
    OpUnits *op = map_get_named(&by_name, unit->function->op);
    if (!op) {
      op = NEW(arena, OpUnits);
      op->name = unit->function->op;
      map_put_named(&by_name, op->name, op);
      PUSH(arena, ops, op);
    }
    PUSH(arena, op->units, unit);
  }
  return ops;
}

bool units_have_gpu(Units units) {
  FOR_EACH (unit, units)
    if (unit_is_gpu(unit))
      return true;
  return false;
}

bool generic_as_integer(Generic generic, int64_t *value) {
  Scalar scalar = {0};
  bool is_integer = scalar_parse(TYPE_I64, generic.value, &scalar);
  *value = (int64_t)scalar.bits;
  return is_integer;
}

bool axis_is_ellipsis(const Function *function, const Param *param, int axis) {
  FOR_EACH (dimension, function->params)
    if (dimension->is_ellipsis && dimension->symbol->index == param->tensor->shape[axis])
      return !param->lengths || !param->lengths[axis];
  return false;
}
