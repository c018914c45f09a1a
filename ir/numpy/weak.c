// Weakness is read off the expressions, so it passes through every function that moves or reduces
// elements. With `ms: i64[N]` and `y: f64[N]`, the value of `y = ms / 1000` is first
//
//     t = div(cast(f32, ms[i]), f32(1000))
//
// and the store gives that stage a twin in f64, which leaves the first one dead:
//
//     t.1 = div(cast(f64, ms[i]), f64(1000))
//
// A bitcast to a value's own type fixes that type. These marks go when the function is complete.
#include "ir/numpy/weak.h"

#include "ir/tensor/conditions.h"
#include "ir/tensor/repeat.h"
#include "ir/tensor/rewrite.h"

// A constant has none of these. A bool has those of what it compares.
typedef enum Traits {
  WEAK_FLOAT = 1,
  WEAK_PRODUCT = 2,
  DIVIDES = 4, // the product is shifted or floored, which only integers can do
  FIXED = 8,
  FROM_LOOP = 16,
} Traits;

enum { WEAK = WEAK_FLOAT | WEAK_PRODUCT };

typedef struct Twin {
  Tensor *tensor;
  int place; // of its stage, which a trial may have taken back
} Twin;

struct WeakValues {
  Map traits; // of expressions and tensors
  Map twins[TYPE_COUNT];
};

static bool is_narrow(DType type) {
  return type_is_integer(type) && type_bytes(type) <= 2;
}

static bool is_made_of_counter(const Expr *expr) {
  const Index *index = expr_as_index(expr);
  return index && !index->axes.count && index_innermost_counter(index);
}

static Traits traits_of(WeakValues *weak, const Expr *expr);

static Traits joined_traits(WeakValues *weak, const Expr *const *operands, int count) {
  Traits traits = 0;
  for (int i = 0; i < count; i++)
    traits |= traits_of(weak, operands[i]);
  return traits & FIXED ? traits & ~WEAK_FLOAT : traits;
}

static Traits prim_traits(WeakValues *weak, const Expr *expr) {
  const Expr *const *operands = expr->operands;
  switch (expr->prim) {
  case PRIM_CAST:
    if (is_narrow(expr->type) && operands[0]->type == TYPE_BOOL)
      return FIXED | (traits_of(weak, operands[0]) & ~WEAK_FLOAT);
    if (expr->type != TYPE_F32 || type_is_short_float(operands[0]->type) ||
        operands[0]->type == TYPE_F32)
      return FIXED;
    return WEAK_FLOAT | (is_made_of_counter(operands[0]) ? FROM_LOOP : 0);
  case PRIM_SELECT:
    return joined_traits(weak, operands + 1, 2) | (traits_of(weak, operands[0]) & DIVIDES);
  case PRIM_MUL:
    return joined_traits(weak, operands, 2) | (is_narrow(expr->type) ? WEAK_PRODUCT : 0);
  case PRIM_FLOORDIV:
  case PRIM_MOD:
  case PRIM_SHR: {
    Traits traits = joined_traits(weak, operands, 2);
    return traits & WEAK_PRODUCT ? traits | DIVIDES : traits;
  }
  case PRIM_NOT:
  case PRIM_AND:
  case PRIM_OR:
  case PRIM_XOR:
    if (expr->type != TYPE_BOOL)
      return FIXED;
    return (traits_of(weak, operands[0]) | traits_of(weak, operands[expr->count - 1])) & ~FIXED;
  case PRIM_BITCAST:
  case PRIM_SHL:
  case PRIM_CHECK:
  case PRIM_REQUIRE:
    return FIXED;
  default:
    return joined_traits(weak, operands, expr->count);
  }
}

static Traits traits_of(WeakValues *weak, const Expr *expr) {
  if (!weak || !(expr->type == TYPE_F32 || expr->type == TYPE_BOOL || is_narrow(expr->type)) ||
      expr->kind == EXPR_ATTR)
    return FIXED;
  const Traits *known = map_get(&weak->traits, expr->tensor ? (const void *)expr->tensor : expr);
  if (known || expr->kind != EXPR_PRIM)
    return known ? *known : expr->kind == EXPR_LOAD ? FIXED : 0;
  Traits traits = prim_traits(weak, expr);
  return *MAP_RECORD(&weak->traits, expr, Traits) = traits;
}

// A recurrence or a store feeds back or replaces elements of one type, so that type is fixed.
void weak_note_stage(Function *function, const Stage *stage) {
  const Field *field = &stage->fields[0];
  bool is_fold = stage->field_count == 1 && field->merge && field->tensor->type != TYPE_BOOL;
  if (!function->weak || !(stage->kind == STAGE_MAP || is_fold || stage->is_injective))
    return;
  Traits traits = traits_of(function->weak, field->value);
  *MAP_RECORD(&function->weak->traits, field->tensor, Traits) = traits;
}

bool weak_admits(Function *function, const Expr *expr) {
  return function->weak && (!type_is_float(expr->type) || expr->kind == EXPR_CONSTANT ||
                            !(traits_of(function->weak, expr) & FIXED));
}

bool weak_is_float(Function *function, const Expr *expr) {
  return expr->type == TYPE_F32 && traits_of(function->weak, expr) & WEAK_FLOAT;
}

void weak_note_python_float(Function *function, const Tensor *tensor) {
  if (function->weak)
    *MAP_RECORD(&function->weak->traits, tensor, Traits) = WEAK_FLOAT | FROM_LOOP;
}

bool weak_is_python_float(Function *function, const Expr *expr) {
  return weak_is_float(function, expr) && traits_of(function->weak, expr) & FROM_LOOP;
}

const Expr *weak_constant(const Expr *constant) {
  return expr_cast(TYPE_F32, constant);
}

const Expr *weak_fix(Function *function, const Expr *expr) {
  if (!(traits_of(function->weak, expr) & WEAK))
    return expr;
  return expr->type == TYPE_BOOL ? expr_cast(TYPE_BOOL, expr) : expr_bitcast(expr->type, expr);
}

typedef struct Widener {
  Function *function;
  Traits kind;
  DType type;
  Map done;
  Tensors waiting; // for a twin
} Widener;

// Without one as yet, the tensor is put among the waiting, and this gives NULL.
static Tensor *twin_of(Widener *widener, Tensor *tensor) {
  const Twin *twin = map_get(&widener->function->weak->twins[widener->type], tensor);
  Stages stages = widener->function->stages;
  if (twin && twin->place < stages.count && stages.items[twin->place] == twin->tensor->stage)
    return twin->tensor;
  PUSH(tensor->ir->arena, widener->waiting, tensor);
  return NULL;
}

static const Expr *widen(Widener *widener, const Expr *expr);

static const Expr *widen_node(Widener *widener, const Expr *expr, DType type) {
  if (expr->kind == EXPR_STATE || expr->kind == EXPR_OTHER)
    return (expr->kind == EXPR_STATE ? expr_state : expr_other)(expr->ir, type, 0);
  if (expr->kind == EXPR_LOAD) {
    Tensor *twin = twin_of(widener, expr->tensor);
    return twin ? expr_load(twin, expr->indices, load_guard(expr)) : expr_as_type(type, expr);
  }
  if (expr->prim == PRIM_CAST) {
    const Expr *operand = expr->operands[0];
    return expr_as_type(type, operand->type == TYPE_BOOL ? widen(widener, operand) : operand);
  }
  if (prim_is_comparison(expr->prim) && !type_holds(widener->type, expr->operands[0]->type))
    return expr;
  const Expr *operands[MAX_OPERANDS] = {0};
  for (int i = 0; i < expr->count; i++)
    operands[i] = widen(widener, expr->operands[i]);
  expr->ir->position = expr->position;
  return expr_prim(expr->prim, type, operands);
}

static const Expr *widen(Widener *widener, const Expr *expr) {
  DType type = expr->type == TYPE_BOOL ? TYPE_BOOL : widener->type;
  if (expr->kind == EXPR_CONSTANT)
    return expr_constant(expr->ir, scalar_cast(expr->constant, type));
  if (!expr->has_state && !(traits_of(widener->function->weak, expr) & widener->kind))
    return expr_as_type(type, expr);
  if (!map_get(&widener->done, expr))
    map_put(&widener->done, expr, widen_node(widener, expr, type));
  return map_get(&widener->done, expr);
}

// What was widened before may lack twins that have been made since.
static const Expr *widen_anew(Widener *widener, const Expr *expr) {
  widener->done = (Map){.arena = expr->ir->arena};
  return widen(widener, expr);
}

static const Expr *widen_initial(Widener *widener, const Field *field) {
  Scalar initial = field->initial->constant;
  if (expr_is_prim(field->merge, PRIM_MAX) && initial.bits == scalar_lowest(initial.type).bits)
    return expr_constant(field->merge->ir, scalar_lowest(widener->type));
  if (expr_is_prim(field->merge, PRIM_MIN) && initial.bits == scalar_highest(initial.type).bits)
    return expr_constant(field->merge->ir, scalar_highest(widener->type));
  return widen(widener, field->initial);
}

// Makes the twin of the last tensor that waits, unless its own inputs must then wait too.
static void add_twin(Widener *widener) {
  Function *function = widener->function;
  Tensor *tensor = widener->waiting.items[--widener->waiting.count];
  if (twin_of(widener, tensor))
    return;
  int waiting = widener->waiting.count;
  Stage *stage = arena_copy(function->ir->arena, tensor->stage, sizeof(Stage));
  Field field = stage->fields[0];
  const Expr *value = widen_anew(widener, field.value);
  stage->base = stage->base ? twin_of(widener, stage->base) : NULL;
  if (widener->waiting.count > waiting)
    return;
  widener->waiting.count--;
  stage->field_count = 0;
  Tensor *twin = stage_add_field(stage, tensor->name, value,
                                 field.merge ? widen_initial(widener, &field) : NULL,
                                 field.merge ? widen(widener, field.merge) : NULL);
  *MAP_RECORD(&function->weak->twins[widener->type], tensor, Twin) =
      (Twin){twin, function->stages.count};
  PUSH(function->ir->arena, function->stages, stage);
  weak_note_stage(function, stage);
}

// What a product is computed in on its way to `type`, which may lack its sign or its digits.
static DType type_for_product(DType narrow, Traits traits, DType type) {
  if (type_is_float(type))
    return traits & DIVIDES ? TYPE_I64 : type_bytes(narrow) > 1 ? TYPE_F64 : type;
  return type_holds(type, narrow) ? type : TYPE_I64;
}

const Expr *weak_widen(Function *function, const Expr *expr, DType type) {
  Traits traits = traits_of(function->weak, expr);
  bool is_wider = expr->type != TYPE_BOOL && type_bytes(type) > type_bytes(expr->type);
  Traits kind = expr->type != TYPE_F32 ? WEAK_PRODUCT : type == TYPE_F64 ? WEAK_FLOAT : 0;
  if (!is_wider || !(traits & kind) || expr->has_state)
    return expr;
  Ir *ir = function->ir;
  Position position = ir->position;
  DType held = kind == WEAK_PRODUCT ? type_for_product(expr->type, traits, type) : type;
  Widener widener = {function, kind, .type = held};
  const Expr *wide = widen_anew(&widener, expr);
  if (widener.waiting.count) {
    // A chain of stages may be too long to follow by recursion.
    while (widener.waiting.count)
      add_twin(&widener);
    wide = widen_anew(&widener, expr);
  }
  ir->position = position;
  // Integers have no -0.
  if (kind == WEAK_PRODUCT && type_is_float(wide->type))
    return expr_binary(PRIM_ADD, wide, expr_float(ir, wide->type, 0));
  return wide;
}

void weak_values_begin(Function *function) {
  Map empty = {.arena = function->ir->arena};
  function->weak = NEW(empty.arena, WeakValues);
  function->weak->traits = empty;
  for (int type = 0; type < TYPE_COUNT; type++)
    function->weak->twins[type] = empty;
}

static const Expr *drop_mark(Rewriter *rewriter, const Expr *expr) {
  const Expr *operand = expr->operands[0];
  if (expr_is_prim(expr, PRIM_CAST) && expr->type == TYPE_F32 && operand->kind == EXPR_CONSTANT)
    return expr_constant(rewriter->ir, scalar_cast(operand->constant, TYPE_F32));
  Prim mark = expr->type == TYPE_BOOL ? PRIM_CAST : PRIM_BITCAST;
  return expr_is_prim(expr, mark) && operand->type == expr->type ? operand : expr;
}

static bool drop_marks(Function *function, void *state) {
  rewrite_stages(function, drop_mark, NULL);
  Rewriter rewriter = rewriter_create(function->ir, drop_mark, NULL);
  FOR_EACH (check, function->checks)
    function->checks.items[check_at].condition = rewrite_expr(&rewriter, check.condition);
  FOR_EACH (guard, function->guards)
    function->guards.items[guard_at].condition = rewrite_expr(&rewriter, guard.condition);
  return visit_bodies(function, drop_marks, state);
}

void weak_values_end(Function *function) {
  function->weak = NULL;
  drop_marks(function, NULL);
}
