// Most facts reach the passes through the prover. Those that fix a symbol, or a factor of it, are
// also substituted, so that sizes become constants and divisions exact.
#include <string.h>

#include "ir/tensor/conditions.h"
#include "ir/tensor/repeat.h"
#include "passes/guards/guards.h"
#include "passes/guards/logic.h"

// The body of the variant's own guard, or of one that it implies, or else the function's.
static Function choose_body(const Function *function, int number, const Facts **facts) {
  Guard own = number < function->guards.count ? function->guards.items[number] : (Guard){0};
  if (own.stages.count)
    return guard_body(function, &own, facts);
  *facts = facts_assume(*facts, own.condition, true);
  FOR_EACH (other, function->guards)
    if (other.stages.count && decide(*facts, other.condition) == ALWAYS)
      return guard_body(function, &other, facts);
  return *function;
}

// A GPU's planners follow from its thread blocks and its memory, and take no directives about
// loops.
static bool gpu_obeys(Directive directive, Ir *ir) {
  const DirectiveInfo *info = directive_info(directive.kind);
  if (!info->steers_loops && directive.kind != DIRECTIVE_COMPUTE_AT)
    return directive.kind != DIRECTIVE_BLOCK;
  if (directive.device == DEVICE_GPU)
    fail(ir->diagnostics, directive.position,
         "on a GPU kiln chooses the loops itself, so '%s' cannot hold there", info->name);
  report(ir->diagnostics, SEVERITY_WARNING, directive.position,
         "on a GPU kiln chooses the loops itself, and leaves this '%s' out; put it under 'cpu:'",
         info->name);
  return false;
}

static void select_directives(const Function *body, const Target *target) {
  Stages stages = stages_and_bodies(body->ir->arena, body->stages);
  FOR_EACH (stage, stages) {
    Directives all = stage->directives;
    stage->directives = (Directives){0};
    FOR_EACH (directive, all) {
      if (!devices_meet(directive.device, target->is_gpu ? DEVICE_GPU : DEVICE_CPU) ||
          (target->is_gpu && !gpu_obeys(directive, body->ir)))
        continue;
      directive.device = DEVICE_ANY;
      stage_add_directive(stage, directive);
    }
  }
}

// The number after the last guard's is the general variant's.
static Variant *make_variant(const Function *function, int number, Target target) {
  Ir *ir = function->ir;
  const Facts *outer = ir->facts;
  const Facts *facts = outer;
  Function body = choose_body(function, number, &facts);
  const Guard *guard = number < function->guards.count ? &function->guards.items[number] : NULL;
  Rewriter known = substitute_known(function, &facts);
  ir->facts = facts;
  Variant variant = {
      .guard = guard, .target = target, .facts = facts, .body = rewrite_copy(&known, &body)};
  select_directives(variant.body, &target);
  ir->facts = outer;
  return arena_copy(ir->arena, &variant, sizeof variant);
}

static bool is_widened(const Expr *factor, DType type) {
  return expr_is_prim(factor, PRIM_CAST) && factor->operands[0]->type == type;
}

static bool might_use(const Function *function, const Stage *stage, const MatrixUnit *unit) {
  const Expr *factors[2];
  if (!summed_factors(stage, factors) || stage->axes.count < 2)
    return false;
  DType part = unit->factors.items[0].left;
  if (!type_is_float(part))
    return factors[0]->type == unit->sum;
  return function->numerics.amp == AMP_BF16 ||
         (is_widened(factors[0], part) && is_widened(factors[1], part));
}

static bool rounds_to_bf16(const Stage *stage) {
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes)
    if (expr_is_prim(node, PRIM_CAST) && node->type == TYPE_BF16)
      return true;
  return false;
}

// Whether the function might use what a target has beyond a lesser one of the same plain level.
static bool gains_by(const Function *function, const Target *target, const Target *lesser) {
  Stages all = stages_and_bodies(function->ir->arena, function->stages);
  FOR_EACH (stage, all) {
    FOR_EACH (unit, target->units)
      if (unit->level > lesser->level && might_use(function, stage, unit))
        return true;
    if (target->has_bf16_casts && !lesser->has_bf16_casts && rounds_to_bf16(stage))
      return true;
  }
  return false;
}

// A target is left out if the next would give the same code.
static bool adds_nothing(const Unit *unit, int position) {
  const Target *target = &unit->targets.items[position];
  return !target->is_gpu && position + 1 < unit->targets.count &&
         target[1].plain_level == target->plain_level &&
         strcmp(target[1].tuning, target->tuning) == 0 &&
         !gains_by(unit->function, target, target + 1);
}

bool specialize(Unit *unit) {
  const Function *function = unit->function;
  FOR_EACH (target, unit->targets)
    for (int i = 0; i <= function->guards.count && !adds_nothing(unit, target_at); i++)
      PUSH(function->ir->arena, unit->variants, make_variant(function, i, target));
  return true;
}
