// A check that is made on a path holds only there, so it gives no fact.
#include "ir/numpy/builder.h"

#include "ir/numpy/late_checks.h"
#include "ir/numpy/lengths.h"
#include "ir/numpy/weak.h"
#include "ir/tensor/bounds.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"
#include "kiln/runtime.h"

void builder_fail(const Builder *builder, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *message = arena_vformat(builder->ir->arena, format, arguments);
  va_end(arguments);
  fail(builder->ir->diagnostics, builder->ir->position, "%s", message);
}

bool builder_is_for_gradient(const Builder *builder) {
  return builder->function->gradients.count > 0;
}

Path builder_assume(Builder *builder, const Expr *condition) {
  Path outer = builder->path;
  builder->path.here = expr_both(outer.here, condition);
  if (condition->axes.count || condition->has_state)
    return outer;
  builder->path.uniform = expr_both(outer.uniform, condition);
  if (is_known_on_entry(condition))
    builder->path.on_entry = expr_both(outer.on_entry, condition);
  return outer;
}

void builder_enter(Builder *builder, const Var *axis) {
  builder->path.around = axes_union(builder->ir->arena, builder->path.around, axes_of(axis));
}

bool builder_knows(const Builder *builder, const Expr *condition) {
  return decide(facts_assume(NULL, builder->path.here, true), condition) == ALWAYS;
}

static void limit_checks(const Builder *builder) {
  if (builder->function->checks.count > MAX_CHECKS)
    builder_fail(builder,
                 "this op needs more than %d checks on entry; state what they follow from under "
                 "'require', or split the op",
                 MAX_CHECKS);
}

const Expr *builder_require(Builder *builder, const Expr *condition, const char *reason, ...) {
  Verdict verdict = decide(NULL, condition);
  if (verdict == ALWAYS)
    return NULL;
  va_list arguments;
  va_start(arguments, reason);
  const char *text = arena_vformat(builder->ir->arena, reason, arguments);
  va_end(arguments);
  if (condition->axes.count || condition->has_state)
    builder_fail(builder, "this needs that %s, but that changes with an index; use index notation",
                 text);
  const Expr *when = builder->path.on_entry;
  if (verdict == NEVER && !when)
    builder_fail(builder, "this needs that %s, which never holds", text);
  if (builder->equates_sizes && (builder->path.uniform || !is_known_on_entry(condition)))
    builder_rely_on(builder, condition);
  if (when && decide(facts_assume(NULL, when, true), condition) == ALWAYS)
    return when;
  if (!is_known_on_entry(condition) || builder->path.uniform != when) {
    add_late_check(builder, condition);
    return condition;
  }
  if (when)
    condition = expr_binary(PRIM_OR, expr_unary(PRIM_NOT, when), condition);
  function_require(builder->function, condition, KILN_FAILED_CHECK, text);
  limit_checks(builder);
  return when;
}

void builder_rely_on(Builder *builder, const Expr *condition) {
  if (!includes_condition(builder->path.relied_on, condition))
    builder->path.relied_on = expr_both(builder->path.relied_on, condition);
}

Checkpoint builder_checkpoint(const Builder *builder) {
  return (Checkpoint){builder->function->checks.count, builder->ir->facts};
}

void builder_forget_checks(Builder *builder, Checkpoint since) {
  builder->function->checks.count = since.check_count;
  builder->ir->facts = since.facts;
}

Milestone builder_milestone(const Builder *builder) {
  const Function *function = builder->function;
  return (Milestone){builder_checkpoint(builder), builder->path, function->stages.count,
                     function->lengths ? function->lengths->all.count : 0, builder->loop_count};
}

void builder_return_to(Builder *builder, Milestone milestone) {
  builder_forget_checks(builder, milestone.checkpoint);
  builder->path = milestone.path;
  builder->loop_count = milestone.loop_count;
  builder->function->stages.count = milestone.stage_count;
  if (builder->function->lengths)
    builder->function->lengths->all.count = milestone.length_count;
}

const Index *builder_extent(Builder *builder, const Index *size) {
  const Index *zero = index_constant(builder->ir, 0);
  if (prove_nonnegative(NULL, size))
    return size;
  bool is_conditional =
      builder_require(builder, condition_at_most(zero, size), "%s >= 0", index_text(size));
  return is_conditional ? index_max(size, zero) : size;
}

void builder_append(Builder *builder, Stage *stage, Trust trust) {
  if (builder->path.relied_on && !stage->repeat)
    guard_unproved_accesses(stage, builder->path.relied_on);
  if (trust == UNTRUSTED)
    stage_secure(builder->function, stage);
  limit_checks(builder);
  PUSH(builder->ir->arena, builder->function->stages, stage);
  weak_note_stage(builder->function, stage);
}
