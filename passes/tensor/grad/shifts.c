// A softmax subtracts a maximum only to keep its exponentials small. Its adjoint is exactly zero,
// and finding that out at run time would take a count of ties. So this follows a change of the
// maximum through the stages, and proves that it cancels before it reaches an output.
#include <math.h>

#include "ir/tensor/rewrite.h"
#include "passes/tensor/grad/backward.h"
#include "passes/tensor/shift.h"

// The stages after a maximum within which its effect must end.
enum { HORIZON = 128 };

typedef enum EffectKind { EFFECT_NONE, EFFECT_SHIFT, EFFECT_SCALE, EFFECT_OTHER } EffectKind;

// A shift adds `times * amount` to a value, and a scale multiplies it by e to that power. In
// `amount`, a load of the maximum stands for the change of that element.
typedef struct Effect {
  EffectKind kind;
  int times;
  const Expr *amount;
} Effect;

static const Effect other = {.kind = EFFECT_OTHER};

static Effect effect_on(const Map *effects, const void *key) {
  const Effect *effect = key ? map_get(effects, key) : NULL;
  return effect ? *effect : (Effect){0};
}

static void record(Map *effects, const void *key, Effect effect) {
  if (effect.kind != EFFECT_NONE)
    map_put(effects, key, arena_copy(effects->arena, &effect, sizeof effect));
}

static Effect common(Effect a, Effect b) {
  return a.kind == b.kind && a.times == b.times && a.amount == b.amount ? a : other;
}

// For a sum or difference of shifted values, and a product or quotient of scaled ones.
static Effect combine(EffectKind kind, Effect a, Effect b, int sign) {
  if ((a.kind && a.kind != kind) || (b.kind && b.kind != kind) ||
      (a.kind && b.kind && a.amount != b.amount))
    return other;
  int times = a.times + sign * b.times;
  if (times < -HORIZON || times > HORIZON)
    return other;
  return times ? (Effect){kind, times, a.kind ? a.amount : b.amount} : (Effect){0};
}

static bool is_unmoved_by(const Expr *node, Effect effect) {
  return effect.kind == EFFECT_SCALE ? expr_is_number(node, 0) : expr_is_number(node, -INFINITY);
}

static Effect effect_on_select(const Map *effects, const Expr *node) {
  Effect a = effect_on(effects, node->operands[1]);
  Effect b = effect_on(effects, node->operands[2]);
  if (is_unmoved_by(node->operands[2], a))
    return a;
  // A sum of exponentials is 0 only if all of them are, and those have no gradient.
  if (b.kind == EFFECT_SCALE && guarded_divisor(node))
    return b;
  return is_unmoved_by(node->operands[1], b) ? b : common(a, b);
}

static Effect effect_on_product(const Expr *node, Effect a, Effect b) {
  int shifted = node->prim == PRIM_MUL && !a.kind;
  Effect effect = shifted ? b : a;
  if (effect.kind != EFFECT_SHIFT || (a.kind && b.kind))
    return combine(EFFECT_SCALE, a, b, node->prim == PRIM_MUL ? 1 : -1);
  effect.amount =
      expr_binary(node->prim, expr_as_type(node->type, effect.amount), node->operands[1 - shifted]);
  return effect;
}

// Some operand is affected.
static Effect effect_on_prim(const Map *effects, const Expr *node) {
  Effect a = effect_on(effects, node->operands[0]);
  Effect b = effect_on(effects, node->operands[1]);
  switch (node->prim) {
  case PRIM_CAST:
    return a;
  case PRIM_NEG:
    return a.kind == EFFECT_SCALE ? a : combine(EFFECT_SHIFT, b, a, -1);
  case PRIM_ADD:
  case PRIM_SUB:
    return a.kind == EFFECT_SCALE ? common(a, b)
                                  : combine(EFFECT_SHIFT, a, b, node->prim == PRIM_ADD ? 1 : -1);
  case PRIM_MUL:
  case PRIM_DIV:
    return effect_on_product(node, a, b);
  case PRIM_EXP:
    return a.kind == EFFECT_SHIFT ? (Effect){EFFECT_SCALE, a.times, a.amount} : other;
  case PRIM_LOG:
    return a.kind == EFFECT_SCALE ? (Effect){EFFECT_SHIFT, a.times, a.amount} : other;
  case PRIM_SELECT:
    return effect_on_select(effects, node);
  default:
    return other;
  }
}

static Effect effect_on_node(const Map *effects, const Expr *node) {
  if (node->kind == EXPR_LOAD) {
    Effect effect = effect_on(effects, node->tensor);
    if (effect.kind)
      effect.amount = expr_substitute(effect.amount, node->tensor->stage->axes, node->indices);
    return effect;
  }
  if (expr_is_prim(node, PRIM_EQ) &&
      is_unmoved_by(node->operands[1], effect_on(effects, node->operands[0])))
    return (Effect){0};
  for (int i = 0; i < node->count; i++)
    if (map_get(effects, node->operands[i]))
      return type_is_float(node->type) ? effect_on_prim(effects, node) : other;
  return (Effect){0};
}

static Effect effect_on_stage(Map *effects, const Stage *stage) {
  Fold fold = {.term = stage->fields[0].value};
  bool is_sum = stage->kind == STAGE_REDUCE && stage->field_count == 1 &&
                update_as_fold(stage->fields[0].value, &fold) && fold.join == PRIM_ADD;
  bool is_affected = false;
  Tensors operands = stage_operands(stage);
  FOR_EACH (operand, operands)
    is_affected |= effect_on(effects, operand).kind != EFFECT_NONE;
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes) {
    Effect effect = node->has_state ? (Effect){0} : effect_on_node(effects, node);
    if (effect.kind == EFFECT_OTHER)
      return other;
    record(effects, node, effect);
    is_affected |= effect.kind != EFFECT_NONE;
  }
  Effect effect = effect_on(effects, fold.term);
  if (!is_affected || stage->kind == STAGE_MAP)
    return effect;
  bool scales_sum =
      is_sum && effect.kind == EFFECT_SCALE && !axes_meet(effect.amount->axes, stage->reduced);
  return scales_sum ? effect : other;
}

// `last_readers` has the place in `stages` of each tensor's last reader.
static bool cancels(Stages stages, int first, const Map *last_readers) {
  Map effects = {.arena = last_readers->arena};
  Stage **end = stages.items + first;
  for (Stage **at = end; at <= end; at++) {
    Tensor *tensor = (*at)->fields[0].tensor;
    Effect effect = at == stages.items + first
                        ? (Effect){EFFECT_SHIFT, 1, tensor_at(tensor, (*at)->axes)}
                        : effect_on_stage(&effects, *at);
    if (effect.kind == EFFECT_NONE)
      continue;
    Stage **reader = (Stage **)map_get(last_readers, tensor);
    if (effect.kind == EFFECT_OTHER || tensor->param || reader > stages.items + first + HORIZON)
      return false;
    record(&effects, tensor, effect);
    end = reader > end ? reader : end;
  }
  return true;
}

Map find_idle_shifts(const Function *function) {
  Map idle = {.arena = function->ir->arena};
  Map last_readers = idle;
  FOR_EACH (stage, function->stages) {
    Tensors inputs = stage_inputs(stage);
    FOR_EACH (input, inputs)
      map_put(&last_readers, input, (const void *)&function->stages.items[stage_at]);
  }
  FOR_EACH (stage, function->stages) {
    const Field *field = &stage->fields[0];
    Fold fold;
    if (stage->kind == STAGE_REDUCE && stage->field_count == 1 &&
        type_is_float(field->tensor->type) && update_as_fold(field->value, &fold) &&
        (fold.join == PRIM_MAX || fold.join == PRIM_MIN) &&
        cancels(function->stages, stage_at, &last_readers))
      map_add(&idle, field->tensor);
  }
  return idle;
}
