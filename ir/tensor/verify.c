// The invariants of the tensor IR that its constructors cannot assert.
#include "ir/tensor/verify.h"

#include "ir/tensor/conditions.h"
#include "ir/tensor/repeat.h"

typedef struct TensorVerifier {
  const Function *function;
  bool is_variant, is_kernel;
  // In a planned kernel a range may be one chunk of a dimension, chosen by a loop around the stage.
  bool is_planned;
  Map defined; // tensors, and the parameters that have a result
} TensorVerifier;

static void expect(const TensorVerifier *verifier, const Stage *stage, bool holds,
                   const char *what) {
  if (!holds)
    report(verifier->function->ir->diagnostics, SEVERITY_ERROR, stage->position,
           "invalid IR in stage '%s' of '%s': %s", stage_name(stage), verifier->function->op, what);
}

static bool axes_within(Axes used, Axes domain, int count) {
  FOR_EACH (axis, used)
    if (axes_find(domain, axis) < 0 || axes_find(domain, axis) >= count)
      return false;
  return true;
}

// Then anything can be proved, as in a variant whose guard never holds.
static bool facts_conflict(Ir *ir) {
  for (const Facts *fact = ir->facts; fact; fact = fact->next)
    if (prove_less(NULL, fact->nonnegative, index_constant(ir, 0)))
      return true;
  return false;
}

// A variant's sizes are rewritten with its facts, after which the prover may no longer see that two
// are equal. There it is enough that they are not proved to differ.
static bool same_size(const TensorVerifier *verifier, const Index *a, const Index *b) {
  if (prove_equal(NULL, a, b))
    return true;
  bool differ = prove_less(NULL, a, b) || prove_less(NULL, b, a);
  return verifier->is_variant && (!differ || facts_conflict(a->ir));
}

static bool same_shape(const TensorVerifier *verifier, const Tensor *a, const Tensor *b) {
  for (int i = 0; a->rank == b->rank && i < a->rank; i++)
    if (!same_size(verifier, a->shape[i], b->shape[i]))
      return false;
  return a->rank == b->rank;
}

static void note_state(void *found, const Atom *leaf) {
  *(bool *)found |= leaf->value && leaf->value->has_state;
}

static bool has_state(const Index *index) {
  bool found = false;
  index_visit(index, note_state, &found);
  return found;
}

static bool uses_other(const Expr *expr) {
  Exprs nodes = expr->has_state ? expr_nodes(expr) : (Exprs){0};
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_OTHER)
      return true;
  return false;
}

static bool is_store(const TensorVerifier *verifier, const Stage *stage) {
  return verifier->is_kernel && stage->kind == STAGE_SCATTER;
}

static void verify_sort(const TensorVerifier *verifier, const Stage *stage, Axes domain) {
  Field field = stage->fields[0];
  expect(
      verifier, stage,
      stage->axes.count && stage->reduced.count == 1 && axes_are_plain(domain) &&
          !axes_contain(field.value->axes, LAST(stage->axes)),
      "a sort needs plain axes: one across its keys, and last one for its places, which the keys "
      "do not use");
  expect(verifier, stage,
         field.tensor->type == TYPE_I64 && !field.value->has_state &&
             (field.value->type == TYPE_I32 || field.value->type == TYPE_I64),
         "a sort has i32 or i64 keys without state, and gives i64");
}

static void verify_axes(const TensorVerifier *verifier, const Stage *stage, Axes domain) {
  FOR_EACH (axis, domain) {
    expect(verifier, stage, axes_find(domain, axis) == axis_at, "an axis is listed twice");
    expect(verifier, stage,
           verifier->is_planned || (axes_within(axis->begin->axes, domain, axis_at) &&
                                    axes_within(axis->end->axes, domain, axis_at)),
           "a range uses an axis that does not come before it");
    expect(verifier, stage, !has_state(axis->begin) && !has_state(axis->end), "a range uses state");
  }
  if (stage->kind == STAGE_SCAN)
    expect(verifier, stage, stage->reduced.count == 1 && axes_meet(stage->reduced, stage->axes),
           "a scan runs along one of its axes");
  else if (stage->kind == STAGE_SORT)
    verify_sort(verifier, stage, domain);
  else if (is_store(verifier, stage))
    expect(verifier, stage, axes_within(stage->reduced, stage->axes, stage->axes.count),
           "a store can be ordered only along its own axes");
  else if (stage->kind != STAGE_REDUCE)
    expect(verifier, stage, !stage->reduced.count && stage->field_count == 1,
           "only reductions and scans have reduced axes or several results");
}

static void verify_node(const TensorVerifier *verifier, const Stage *stage, const Expr *node,
                        Axes domain) {
  expect(verifier, stage, axes_within(node->axes, domain, domain.count),
         "it uses another stage's axis");
  if (node->kind == EXPR_STATE || node->kind == EXPR_OTHER)
    expect(verifier, stage,
           stage->kind != STAGE_MAP && node->field < stage->field_count &&
               node->type == stage->fields[node->field].tensor->type,
           "it uses state that it does not have");
  if (verifier->is_kernel && node->kind == EXPR_LOAD)
    expect(verifier, stage, node->tensor->stage || node->tensor->rank == 1,
           "it reads an argument that is not declared as a flat buffer");
}

static void verify_store(const TensorVerifier *verifier, const Stage *stage, const Tensor *buffer) {
  expect(verifier, stage,
         !buffer->stage && buffer->rank == 1 && (!buffer->param || param_is_written(buffer->param)),
         "a store needs a flat buffer: a temporary, an output or an inout");
}

static void verify_delivery(TensorVerifier *verifier, const Stage *stage, const Tensor *tensor) {
  const Repeat *around = verifier->function->repeat;
  if (tensor->param)
    expect(verifier, stage,
           param_is_written(tensor->param) && map_add(&verifier->defined, tensor->param) &&
               (!around || repeat_find(around, tensor->param)) &&
               tensor->type == tensor->param->type &&
               same_shape(verifier, tensor, tensor->param->tensor),
           "it cannot be its argument's result");
}

// One block of an axis, such as a local can have room for.
static bool is_short_block(const Var *axis) {
  return !axis_is_from_data(axis) && longest_extent(axis)->range.high <= LARGEST_DIRECTIVE_SIZE;
}

static void verify_field(TensorVerifier *verifier, const Stage *stage, Field field) {
  const Tensor *tensor = field.tensor;
  expect(verifier, stage, field.value->type == tensor->type || stage->kind == STAGE_SORT,
         "a value has not its tensor's type");
  expect(verifier, stage, !uses_other(field.value), "only a merge has another state");
  if (is_store(verifier, stage)) {
    verify_store(verifier, stage, tensor);
    return;
  }
  expect(verifier, stage, tensor->stage == stage && map_add(&verifier->defined, tensor),
         "a tensor is defined twice");
  if (stage->kind == STAGE_REDUCE || stage->kind == STAGE_SCAN)
    expect(verifier, stage,
           field.initial && field.initial->type == tensor->type && !field.initial->axes.count &&
               !field.initial->has_loads && !field.initial->has_state &&
               (field.merge ? field.merge->type == tensor->type && !field.merge->axes.count &&
                                  !field.merge->has_loads
                            : stage->kind == STAGE_SCAN || verifier->is_planned),
           "a state needs an initial value and a merge of its type, which read no tensor or axis");
  if (stage->kind == STAGE_SCATTER) {
    expect(verifier, stage,
           stage->base && stage->base->type == tensor->type &&
               same_shape(verifier, stage->base, tensor),
           "a scatter needs a base of its type and shape");
  } else {
    expect(verifier, stage, stage->axes.count == tensor->rank,
           "it has not one axis for each dimension");
    FOR_EACH (axis, stage->axes)
      expect(verifier, stage,
             axis_at >= tensor->rank || (verifier->is_planned && !index_is(axis->begin, 0)) ||
                 (verifier->is_kernel && axis_is_ragged(axis) &&
                  (verifier->is_planned || is_short_block(axis))) ||
                 (index_is(axis->begin, 0) && !axis->end->axes.count && !axis->end->has_values &&
                  same_size(verifier, axis->end, tensor->shape[axis_at])),
             "an axis does not run over its dimension");
  }
  verify_delivery(verifier, stage, tensor);
}

static bool is_number_of(const Param *param, ParamKind kind, DType type) {
  return !param ||
         (param->kind == kind && param->type == type && !param->tensor->rank && !param->present);
}

static void verify_loop(TensorVerifier *verifier, const Stage *stage) {
  const Repeat *repeat = stage->repeat;
  const Expr *count = stage->fields[0].value;
  expect(verifier, stage, count->type == TYPE_I64 && is_known_on_entry(count),
         "its count is no i64, or reads a tensor");
  expect(verifier, stage,
         is_number_of(repeat->limit, PARAM_INPUT, TYPE_I64) &&
             is_number_of(repeat->stop, PARAM_INOUT, TYPE_BOOL),
         "its limit must be an i64[] input, and its stop a bool[] inout");
  FOR_EACH (link, repeat->links) {
    expect(verifier, stage,
           link.given->type == link.param->type &&
               same_shape(verifier, link.given, link.param->tensor),
           "a parameter is given a tensor of another type or shape");
    if (!link.result)
      continue;
    expect(verifier, stage, link.given->stage || !link.given->param->present,
           "it carries an optional input");
    expect(verifier, stage, !link.result->param || !link.result->param->present,
           "it carries an optional output");
    map_add(&verifier->defined, link.result);
    verify_delivery(verifier, stage, link.result);
  }
}

static bool has_value(const TensorVerifier *verifier, const Tensor *tensor) {
  const Repeat *around = verifier->function->repeat;
  if (tensor->stage)
    return map_get(&verifier->defined, tensor);
  if (verifier->is_kernel || !tensor->param)
    return verifier->is_kernel;
  return around ? repeat_find(around, tensor->param) != NULL
                : tensor->param->kind != PARAM_OUTPUT || tensor->param->lengths;
}

static void verify_stage(TensorVerifier *verifier, const Stage *stage) {
  Axes domain = stage_domain(stage);
  verify_axes(verifier, stage, domain);
  const char *problem = verifier->is_planned ? NULL : directives_problem(stage);
  expect(verifier, stage, !problem, problem);
  for (int i = 0; verifier->is_planned && i < domain.count; i++)
    FOR_EACH (chunk, domain.items[i]->begin->axes)
      if (!axes_contain(domain, chunk))
        PUSH(verifier->defined.arena, domain, chunk);
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes)
    verify_node(verifier, stage, node, domain);
  for (int i = 0; stage->kind == STAGE_SCATTER && i < stage->fields[0].tensor->rank; i++) {
    expect(verifier, stage, axes_within(stage->subscripts[i]->axes, domain, domain.count),
           "it uses another stage's axis");
    expect(verifier, stage, !has_state(stage->subscripts[i]),
           "a subscript of its store uses state");
  }
  expect(verifier, stage,
         !stage->condition || (stage->condition->type == TYPE_BOOL && !stage->condition->has_state),
         "its condition is no bool, or uses state");
  Tensors inputs = stage_inputs(stage);
  FOR_EACH (input, inputs)
    expect(verifier, stage, has_value(verifier, input), "it reads a tensor that has no value yet");
  FOR_EACH (input, inputs)
    expect(verifier, stage, !input->stage || !input->param || !input->param->present,
           "it reads an optional output");
  if (stage->repeat)
    verify_loop(verifier, stage);
  for (int i = 0; !stage->repeat && i < stage->field_count; i++)
    verify_field(verifier, stage, stage->fields[i]);
}

static bool body_is_broken(Function *body, void *state) {
  (void)state;
  return !variant_body_verify(body);
}

static bool verify(const Function *function, bool is_variant) {
  Diagnostics *diagnostics = function->ir->diagnostics;
  int errors_before = diagnostics->error_count;
  TensorVerifier verifier = {function, is_variant, .defined = {.arena = function->ir->arena}};
  FOR_EACH (stage, function->stages)
    verify_stage(&verifier, stage);
  visit_bodies(function, body_is_broken, NULL);
  FOR_EACH (param, function->params)
    if (param->kind == PARAM_OUTPUT && !map_get(&verifier.defined, param))
      report(diagnostics, SEVERITY_ERROR, param->position,
             "invalid IR in '%s': no stage computes '%s'", function->op, param->name);
  return diagnostics->error_count == errors_before;
}

bool function_verify(const Function *function) {
  return verify(function, false);
}

bool variant_body_verify(const Function *body) {
  return verify(body, true);
}

bool kernel_stages_verify(Stages stages, const Function *body, bool is_planned) {
  Diagnostics *diagnostics = body->ir->diagnostics;
  int errors_before = diagnostics->error_count;
  TensorVerifier verifier = {body, true, true, is_planned, {.arena = body->ir->arena}};
  FOR_EACH (stage, stages)
    verify_stage(&verifier, stage);
  return diagnostics->error_count == errors_before;
}
