// Makes a function's checks on data before it updates any inout, so that a call that fails leaves
// them as they were. For `w[ids[i]] -= g[i]`:
//
//     reduce valid: bool[] across i     all of check(ids[i] is in range)
//     scatter w over i                  as before, but only if valid[]
//
// An inout that is written whole chooses between its new value and its old one. On a CPU the first
// stage ends the call, and the others read it only to be ordered after it. A GPU runs them all.
//
// A check may need what a scatter has left in an inout. If its subscript is from an input, that
// inout is updated in a copy. Any other such check stays where it is, or a gather at the end of a
// model would have all its caches copied.
//
// A loop that may fail comes first as a whole, works on copies, and carries a flag of its own.
#include "ir/tensor/conditions.h"
#include "ir/tensor/repeat.h"
#include "passes/tensor/tensor.h"

typedef struct Validator {
  Ir *ir;
  Map updates; // the scatters that work in an inout
  Map late;    // those, and the stages that depend on them
  Stages validations;
  Tensors flags; // of loops
} Validator;

static const Param *inout_of(const Stage *stage) {
  const Param *param = stage->fields[0].tensor->param;
  return param && param->kind == PARAM_INOUT ? param : NULL;
}

// The last of the scatters that lead from an inout's old value to this new one; else NULL.
static Stage *last_update(Stage *result) {
  const Tensor *last = result->base ? result->fields[0].tensor : copied_tensor(result);
  const Tensor *first = last;
  while (first && first->stage)
    first = first->stage->base;
  return first && first->param == inout_of(result) ? last->stage : NULL;
}

static bool tests_an_input(const Expr *check) {
  Exprs nodes = expr_nodes(check->operands[0]);
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD && !node->tensor->stage &&
        node->tensor->param->kind == PARAM_INPUT && type_is_integer(node->type))
      return true;
  return false;
}

static Exprs checks_of(const Stage *stage) {
  Exprs nodes = stage_nodes(stage);
  Exprs checks = {0};
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_PRIM && prim_is_check(node->prim))
      PUSH(node->ir->arena, checks, node);
  return checks;
}

static bool loop_may_fail(const Stage *loop) {
  Stages all = loop->repeat
                   ? stages_and_bodies(stage_context(loop)->arena, (Stages){(Stage **)&loop, 1, 0})
                   : (Stages){0};
  FOR_EACH (stage, all)
    if (stage->repeat ? stage->repeat->checks.count : checks_of(stage).count)
      return true;
  return false;
}

// The stages that must run before the subscripts from inputs can be checked.
static Map find_prerequisites(const Function *function) {
  Map needed = {.arena = function->ir->arena};
  FOR_EACH (stage, function->stages) {
    if (loop_may_fail(stage))
      map_add(&needed, stage);
    Exprs checks = checks_of(stage);
    FOR_EACH (check, checks) {
      Exprs nodes = tests_an_input(check) ? expr_nodes(check) : (Exprs){0};
      FOR_EACH (node, nodes)
        if (node->kind == EXPR_LOAD && node->tensor->stage && node->tensor->stage != stage)
          map_add(&needed, node->tensor->stage);
    }
  }
  add_dependencies(function, &needed);
  return needed;
}

static Map find_updates(const Function *function) {
  Map needed = find_prerequisites(function);
  Map updates = {.arena = needed.arena};
  FOR_EACH (stage, function->stages) {
    const Stage *last = inout_of(stage) ? last_update(stage) : NULL;
    bool is_copied = false;
    for (const Stage *update = last; update && last != stage; update = update->base->stage)
      is_copied |= map_get(&needed, update) != NULL;
    for (const Stage *update = last; update && !is_copied; update = update->base->stage)
      map_add(&updates, update);
  }
  return updates;
}

static bool can_come_first(const Validator *validator, Exprs nodes) {
  FOR_EACH (node, nodes) {
    const Stage *source = node->kind == EXPR_LOAD ? node->tensor->stage : NULL;
    if (node->has_state || (source && map_get(&validator->late, source)))
      return false;
  }
  return true;
}

// The axes at each point of which the stage makes a check. Adds to `walk` what their ranges read.
static Axes axes_around(const Stage *stage, const Expr *check, ExprWalk *walk) {
  Axes domain = stage_domain(stage);
  FOR_EACH (axis, domain) {
    ExprWalk range = expr_walk(check->ir);
    walk_index(&range, axis->begin);
    walk_index(&range, axis->end);
    if (walk_has(&range, check))
      return (Axes){domain.items, axis_at, 0};
    FOR_EACH (node, range.order)
      walk_expr(walk, node);
  }
  return domain;
}

static void add_validation(Validator *validator, Axes axes, const Expr *check) {
  Ir *ir = validator->ir;
  const Expr *holds = expr_is_number(check->operands[1], 1)
                          ? check
                          : expr_binary(PRIM_OR, check, expr_unary(PRIM_NOT, check->operands[1]));
  Stage *last = validator->validations.count ? LAST(validator->validations) : NULL;
  if (last && axes_same(last->reduced, axes)) {
    last->fields[0].value = expr_both(last->fields[0].value, holds);
    return;
  }
  Stage *stage = stage_create(ir, axes.count ? STAGE_REDUCE : STAGE_MAP, (Axes){0}, axes);
  const Expr *state = expr_state(ir, TYPE_BOOL, 0);
  if (axes.count)
    stage_add_field(stage, "valid", expr_both(state, holds), expr_bool(ir, true),
                    expr_both(state, expr_other(ir, TYPE_BOOL, 0)));
  else
    stage_add_field(stage, "valid", holds, NULL, NULL);
  PUSH(ir->arena, validator->validations, stage);
}

// Along an axis that it does not use, a check is made once, if that axis has points.
static void hoist_check(Validator *validator, const Stage *stage, const Expr *check) {
  ExprWalk walk = expr_walk(validator->ir);
  Axes axes = axes_around(stage, check, &walk);
  walk_expr(&walk, check);
  if (!can_come_first(validator, walk.order))
    return;
  Axes unused = axes_are_ragged(axes) ? (Axes){0} : axes_without(axes, check->axes);
  const Expr *has_points = NULL;
  FOR_EACH (axis, unused)
    if (!prove_less(NULL, axis->begin, axis->end))
      has_points = expr_both(has_points, condition_less(axis->begin, axis->end));
  validator->ir->position = stage->position;
  add_validation(validator, axes_without(axes, unused), expr_guard(check, has_points));
}

static void hoist_checks(Validator *validator, const Stage *stage) {
  bool is_late = map_get(&validator->updates, stage);
  Tensors inputs = stage_inputs(stage);
  FOR_EACH (input, inputs)
    is_late |= input->stage && map_get(&validator->late, input->stage);
  // A scatter's loads of its own tensor cannot move either.
  map_add(&validator->late, stage);
  Exprs checks = checks_of(stage);
  FOR_EACH (check, checks)
    hoist_check(validator, stage, check);
  map_put(&validator->late, stage, is_late ? stage : NULL);
}

static Tensor *old_value(const Function *function, const Tensor *result) {
  FOR_EACH (stage, function->stages) {
    Tensors inputs = stage_inputs(stage);
    FOR_EACH (input, inputs)
      if (!input->stage && input->param == result->param)
        return input;
  }
  Tensor *old = arena_copy(function->ir->arena, result, sizeof *result);
  old->stage = NULL;
  return old;
}

static void update_only_if(const Validator *validator, Function *function, const Expr *valid) {
  FOR_EACH (stage, function->stages) {
    Field *field = &stage->fields[0];
    if (map_get(&validator->updates, stage))
      stage->condition = expr_both(valid, stage->condition);
    else if (inout_of(stage) && stage->kind == STAGE_MAP &&
             !map_get(&validator->updates, last_update(stage)))
      field->value = expr_select(valid, field->value,
                                 tensor_at(old_value(function, field->tensor), stage->axes));
  }
}

// `so_far` is the flag that a loop carries, while its body is looked into.
static bool only_checks(const Expr *value, const Param *so_far) {
  if (value->kind == EXPR_PRIM)
    return value->prim == PRIM_AND
               ? only_checks(value->operands[0], so_far) && only_checks(value->operands[1], so_far)
               : prim_is_check(value->prim) ||
                     (value->prim == PRIM_OR && prim_is_check(value->operands[0]->prim));
  const Stage *stage = value->kind == EXPR_LOAD ? value->tensor->stage : NULL;
  if (!stage)
    return value->kind == EXPR_STATE || (so_far && value->tensor == so_far->tensor);
  if (!stage->repeat)
    return !stage->axes.count && only_checks(stage->fields[0].value, so_far);
  FOR_EACH (link, stage->repeat->links)
    if (link.result == value->tensor && !link.result->rank)
      return only_checks(expr_load(repeat_next(stage->repeat, link.param), NULL, NULL), link.param);
  return false;
}

bool is_validation(const Expr *condition) {
  return only_checks(condition, NULL);
}

static Tensor *flag_of_loop(Function *function, Stage *loop);

// Appends the validations. Gives the condition that they all passed, or NULL if there are none.
static const Expr *validate(Validator *validator, Function *function) {
  Stages all = function->stages;
  function->stages = (Stages){0};
  FOR_EACH (stage, all) {
    hoist_checks(validator, stage);
    if (loop_may_fail(stage) && !map_get(&validator->late, stage))
      PUSH(validator->ir->arena, validator->flags, flag_of_loop(function, stage));
    PUSH(validator->ir->arena, function->stages, stage);
  }
  FOR_EACH (validation, validator->validations) {
    PUSH(validator->ir->arena, function->stages, validation);
    PUSH(validator->ir->arena, validator->flags, validation->fields[0].tensor);
  }
  const Expr *valid = NULL;
  FOR_EACH (flag, validator->flags)
    valid = expr_both(valid, expr_load(flag, NULL, NULL));
  return valid;
}

static Tensor *append_flag(Function *function, const Expr *value) {
  PUSH(function->ir->arena, function->stages,
       stage_create(function->ir, STAGE_MAP, (Axes){0}, (Axes){0}));
  return stage_add_field(LAST(function->stages), "valid", value, NULL, NULL);
}

static Tensor *flag_of_loop(Function *function, Stage *loop) {
  Ir *ir = function->ir;
  const Facts *outer = ir->facts;
  ir->position = loop->position;
  Tensor *at_first = append_flag(function, expr_bool(ir, true));
  Param *so_far = repeat_param(PARAM_INOUT, "valid", at_first);
  Function body = repeat_body(function, loop->repeat, &ir->facts);
  Validator inner = {ir, {.arena = ir->arena}, .late = {.arena = ir->arena}};
  const Expr *valid = validate(&inner, &body);
  if (valid)
    append_flag(&body, expr_both(expr_load(so_far->tensor, NULL, NULL), valid))->param = so_far;
  loop->repeat->stages = body.stages;
  ir->facts = outer;
  return repeat_link(loop, so_far, at_first);
}

bool validate_before_updates(Function *function) {
  Ir *ir = function->ir;
  bool has_inouts = false;
  FOR_EACH (stage, function->stages)
    has_inouts |= inout_of(stage) != NULL;
  if (!has_inouts || function->repeat)
    return false;
  Validator validator = {ir, find_updates(function), .late = {.arena = ir->arena}};
  const Expr *valid = validate(&validator, function);
  if (!valid)
    return false;
  update_only_if(&validator, function, valid);
  Map first = {.arena = ir->arena};
  FOR_EACH (flag, validator.flags)
    map_add(&first, flag->stage);
  put_stages_first(function, &first);
  share_stages(function);
  return true;
}
