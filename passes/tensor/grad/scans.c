// The adjoint of a scan is a scan the other way, which carries the adjoint of the forward state.
#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"
#include "passes/tensor/grad/backward.h"

typedef struct ScanReverser {
  Backward *backward;
  const Stage *stage;
  const Field *field;
  const Var *time;
  const Index *mirrored; // the same distance from the other end
  const Expr *state;     // of the reverse scan
} ScanReverser;

// The stage's own point, but at another time.
static Element element_when(const ScanReverser *reverser, const Index *time, const Expr *guard) {
  Element element = element_at(reverser->stage->axes);
  element.subscripts[axes_find(reverser->stage->axes, reverser->time)] = time;
  element.guard = guard;
  return element;
}

// The state of a scan before its step at `time`.
static const Expr *state_before(const ScanReverser *reverser, const Field *field,
                                const Index *time) {
  Element before =
      element_when(reverser, index_plus(time, -1), condition_less(reverser->time->begin, time));
  return expr_select(before.guard, element_load(field->tensor, &before), field->initial);
}

// `update` is in terms of the forward time.
static const Field *append_reverse_scan(const ScanReverser *reverser, const Expr *update,
                                        const Expr *merge) {
  Backward *backward = reverser->backward;
  Stage *scan =
      stage_create(backward->ir, STAGE_SCAN, reverser->stage->axes, reverser->stage->reduced);
  stage_add_field(scan, cotangent_of(backward, reverser->field->tensor)->name,
                  expr_substitute(update, axes_of(reverser->time), &reverser->mirrored),
                  expr_int(backward->ir, update->type, 0), merge);
  append_stage(backward, scan);
  return scan->fields;
}

static Adjoint adjoint_from_readers(const ScanReverser *reverser) {
  Element here = element_at(reverser->stage->axes);
  return element_adjoint(reverser->backward, reverser->field->tensor, &here);
}

static Adjoint as_total(Adjoint from_readers, const Expr *total) {
  return from_readers.live ? adjoint_of_sparse(total) : (Adjoint){.value = total};
}

static void differentiate_running_sum(const ScanReverser *reverser, const Expr *term) {
  Adjoint own = adjoint_from_readers(reverser);
  const Expr *state = reverser->state;
  const Field *sums =
      append_reverse_scan(reverser, expr_binary(PRIM_ADD, state, own.value),
                          expr_binary(PRIM_ADD, state, expr_other(state->ir, state->type, 0)));
  Element there = element_when(reverser, reverser->mirrored, NULL);
  transpose_expr(reverser->backward, term, as_total(own, element_load(sums->tensor, &there)),
                 reverser->stage->axes);
}

// The flows out of one step, given what the next step passes back to it.
static Flows step_back(const ScanReverser *reverser, const Expr *later) {
  const Field *field = reverser->field;
  Adjoint own = adjoint_from_readers(reverser);
  const Expr *update = expr_replace(field->value, expr_state(later->ir, field->tensor->type, 0),
                                    state_before(reverser, field, reverser->time->index));
  return propagate(update, as_total(own, expr_binary(PRIM_ADD, own.value, later)),
                   &reverser->backward->active);
}

static void differentiate_steps(const ScanReverser *reverser) {
  const Tensor *self = reverser->field->tensor;
  const Expr *passed = expr_int(self->ir, reverser->state->type, 0);
  Flows flows = step_back(reverser, reverser->state);
  FOR_EACH (flow, flows)
    if (flow.load->tensor == self)
      passed = adjoint_settle(flow.adjoint);
  const Field *carries = append_reverse_scan(reverser, passed, NULL);
  flows = step_back(reverser, state_before(reverser, carries, reverser->mirrored));
  FOR_EACH (flow, flows)
    if (flow.load->tensor != self)
      transpose_load(reverser->backward, flow.load, flow.adjoint, reverser->stage->axes);
}

void differentiate_scan(Backward *backward, const Stage *stage) {
  if (stage->field_count > 1)
    fail(backward->ir->diagnostics, stage->position,
         "a scan with several results has no gradient; compute each by itself");
  const Field *field = &stage->fields[0];
  const Var *time = stage->reduced.items[0];
  ScanReverser reverser = {backward,
                           stage,
                           field,
                           time,
                           index_sub(index_plus(time->end, -1), time->index),
                           expr_state(backward->ir, adjoint_type(field->tensor->type), 0)};
  Fold fold;
  if (update_as_fold(field->value, &fold) && fold.join == PRIM_ADD && !fold.filter)
    differentiate_running_sum(&reverser, fold.term);
  else
    differentiate_steps(&reverser);
}
