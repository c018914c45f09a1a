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

// A GPU's planners follow from its teams and its memory, and take no directives about loops.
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

// The lowest level with all the instructions for dot products that the function might use.
static int useful_level(const Function *function, int most) {
  int level = LEVEL_AVX512;
  Stages all = stages_and_bodies(function->ir->arena, function->stages);
  FOR_EACH (stage, all) {
    const Expr *factors[2];
    if (!summed_factors(stage, factors) || stage->axes.count < 2)
      continue;
    if (most >= LEVEL_BF16 &&
        (function->numerics.amp == AMP_BF16 ||
         (is_widened(factors[0], TYPE_BF16) && is_widened(factors[1], TYPE_BF16))))
      return LEVEL_BF16;
    level = factors[0]->type == TYPE_I32 ? LEVEL_VNNI : level;
  }
  return level;
}

// A target is left out if the next would give the same code.
static bool adds_nothing(const Unit *unit, int position) {
  const Target *target = &unit->targets.items[position];
  return !target->is_gpu && target->level > LEVEL_AVX512 && position + 1 < unit->targets.count &&
         strcmp(target[1].tuning, target->tuning) == 0 &&
         target[1].level >= useful_level(unit->function, target->level);
}

bool specialize(Unit *unit) {
  const Function *function = unit->function;
  FOR_EACH (target, unit->targets)
    for (int i = 0; i <= function->guards.count && !adds_nothing(unit, target_at); i++)
      PUSH(function->ir->arena, unit->variants, make_variant(function, i, target));
  return true;
}
