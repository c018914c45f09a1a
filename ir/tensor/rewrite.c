// The one traversal that rebuilds tensor IR. New nodes take the position of the node they replace.
#include "ir/tensor/rewrite.h"

#include "ir/tensor/conditions.h"
#include "ir/tensor/repeat.h"

Rewriter rewriter_create(Ir *ir, Rule *rule, void *state) {
  Map empty = {.arena = ir->scratch};
  return (Rewriter){.ir = ir,
                    .rule = rule,
                    .state = state,
                    .vars = empty,
                    .tensors = empty,
                    .params = empty,
                    .done = empty};
}

static const Index *rewrite_leaf(void *state, const Atom *leaf) {
  Rewriter *rewriter = state;
  if (leaf->var)
    return map_get(&rewriter->vars, leaf->var);
  const Expr *value = rewrite_expr(rewriter, leaf->value);
  if (value == leaf->value)
    return NULL;
  const Index *exact = expr_as_index(value);
  return exact && index_fits(exact) ? exact : expr_as_opaque(value);
}

const Index *rewrite_index(Rewriter *rewriter, const Index *index) {
  if (!rewriter->vars.count && !index->has_values)
    return index;
  const Index *result = map_get(&rewriter->done, index);
  if (!result) {
    result = index_rewrite(index, rewrite_leaf, rewriter);
    map_put(&rewriter->done, index, result);
  }
  return result;
}

static Tensor *rewrite_tensor(Rewriter *rewriter, Tensor *tensor) {
  Tensor *replacement = tensor ? map_get(&rewriter->tensors, tensor) : NULL;
  return replacement ? replacement : tensor;
}

const Expr *rewrite_expr(Rewriter *rewriter, const Expr *expr) {
  const Expr *result = expr ? map_get(&rewriter->done, expr) : NULL;
  if (result || !expr)
    return result;
  const Expr *operands[MAX_OPERANDS] = {0};
  const Index *indices[MAX_RANK];
  for (int i = 0; i < expr->count; i++)
    operands[i] = rewrite_expr(rewriter, expr->operands[i]);
  Position outer = rewriter->ir->position;
  if (expr->position.source)
    rewriter->ir->position = expr->position;
  for (int i = 0; i < expr->index_count; i++)
    indices[i] = rewrite_index(rewriter, expr->indices[i]);
  result = expr->kind == EXPR_LOAD
               ? expr_load(rewrite_tensor(rewriter, expr->tensor), indices, operands[0])
               : expr_rebuild(expr, operands, indices);
  if (rewriter->rule)
    result = rewriter->rule(rewriter, result);
  rewriter->ir->position = outer;
  map_put(&rewriter->done, expr, result);
  return result;
}

typedef struct VarMention {
  const Map *vars;
  bool is_found;
} VarMention;

static void note_mention(void *state, const Atom *leaf) {
  VarMention *mention = state;
  mention->is_found |= !leaf->var || map_get(mention->vars, leaf->var);
}

// Rebuilding a bound may simplify it under newer facts. An axis in which nothing is replaced must
// not become another for that, since loops and other stages still name the old one.
static const Index *rewrite_bound(Rewriter *rewriter, const Index *bound) {
  VarMention mention = {.vars = &rewriter->vars};
  index_visit(bound, note_mention, &mention);
  return mention.is_found ? rewrite_index(rewriter, bound) : bound;
}

const Var *rewrite_axis(Rewriter *rewriter, const Var *axis) {
  const Index *replacement = map_get(&rewriter->vars, axis);
  if (replacement)
    return index_as_var(replacement);
  const Index *begin = rewrite_bound(rewriter, axis->begin);
  const Index *end = rewrite_bound(rewriter, axis->end);
  if (begin == axis->begin && end == axis->end)
    return axis;
  const Var *fresh = axis_between(axis->name, begin, end);
  map_put(&rewriter->vars, axis, fresh->index);
  return fresh;
}

static bool rewrite_axes(Rewriter *rewriter, Axes *axes) {
  Axes fresh = {0};
  bool changed = false;
  FOR_EACH (axis, *axes) {
    const Var *replacement = rewrite_axis(rewriter, axis);
    changed |= replacement != axis;
    if (replacement && replacement->is_axis && !axes_contain(fresh, replacement))
      PUSH(rewriter->ir->arena, fresh, replacement);
  }
  *axes = fresh;
  return changed;
}

Directives rewrite_directives(Rewriter *rewriter, Directives directives) {
  Directives fresh = {0};
  FOR_EACH (directive, directives) {
    bool is_about_one = directive.axes.count && directive_info(directive.kind)->most_axes == 1;
    rewrite_axes(rewriter, &directive.axes);
    if (directive.axes.count || !is_about_one)
      PUSH(rewriter->ir->arena, fresh, directive);
  }
  return fresh;
}

static bool rewrite_in_place(Rewriter *rewriter, const Expr **expr) {
  const Expr *old = *expr;
  *expr = rewrite_expr(rewriter, old);
  return *expr != old;
}

static bool rewrite_operand(Rewriter *rewriter, Tensor **operand) {
  const Tensor *old = *operand;
  *operand = rewrite_tensor(rewriter, *operand);
  return *operand != old;
}

bool rewrite_stage(Rewriter *rewriter, Stage *stage) {
  rewriter->ir->position = stage->position;
  bool changed = rewrite_axes(rewriter, &stage->axes);
  changed |= rewrite_axes(rewriter, &stage->reduced);
  stage->directives = rewrite_directives(rewriter, stage->directives);
  changed |= rewrite_in_place(rewriter, &stage->condition);
  changed |= rewrite_in_place(rewriter, &stage->only_if);
  changed |= rewrite_operand(rewriter, &stage->base);
  for (int i = 0; stage->repeat && i < stage->repeat->links.count; i++)
    changed |= rewrite_operand(rewriter, &stage->repeat->links.items[i].given);
  for (int i = 0; stage->kind == STAGE_SCATTER && i < stage->fields[0].tensor->rank; i++) {
    const Index *old = stage->subscripts[i];
    stage->subscripts[i] = rewrite_index(rewriter, old);
    changed |= stage->subscripts[i] != old;
  }
  for (int i = 0; i < stage->field_count; i++) {
    changed |= rewrite_in_place(rewriter, &stage->fields[i].value);
    changed |= rewrite_in_place(rewriter, &stage->fields[i].initial);
    changed |= rewrite_in_place(rewriter, &stage->fields[i].merge);
  }
  return changed;
}

bool rewrite_stages(Function *function, Rule *rule, void *state) {
  bool changed = false;
  FOR_EACH (stage, function->stages) {
    Rewriter rewriter = rewriter_create(function->ir, rule, state);
    changed |= rewrite_stage(&rewriter, stage);
  }
  return changed;
}

static Tensor *copy_tensor(Rewriter *rewriter, const Tensor *tensor, Stage *stage) {
  Tensor *copy = arena_copy(rewriter->ir->arena, tensor, sizeof *tensor);
  copy->stage = stage;
  if (tensor->param && map_get(&rewriter->params, tensor->param))
    copy->param = map_get(&rewriter->params, tensor->param);
  for (int i = 0; i < tensor->rank; i++)
    copy->shape[i] = rewrite_index(rewriter, tensor->shape[i]);
  map_put(&rewriter->tensors, tensor, copy);
  return copy;
}

const Facts *rewrite_facts(Rewriter *rewriter, const Facts *facts) {
  return facts ? facts_add(rewrite_facts(rewriter, facts->next),
                           rewrite_index(rewriter, facts->nonnegative))
               : NULL;
}

// What a body's facts make of an expression does not hold outside it.
static Rewriter inner_rewriter(const Rewriter *outer) {
  Rewriter inner = *outer;
  inner.done = (Map){.arena = outer->ir->arena};
  return inner;
}

static void copy_links(Rewriter *rewriter, Stage *loop, const Repeat *old) {
  Repeat *repeat = loop->repeat;
  FOR_EACH (link, old->links) {
    Param *param = arena_copy(rewriter->ir->arena, link.param, sizeof(Param));
    map_put(&rewriter->params, link.param, param);
    param->tensor = copy_tensor(rewriter, link.param->tensor, NULL);
    link.result = link.result ? copy_tensor(rewriter, link.result, loop) : NULL;
    PUSH(rewriter->ir->arena, repeat->links, (Link){param, link.given, link.result});
    repeat->limit = link.param == old->limit ? param : repeat->limit;
    repeat->stop = link.param == old->stop ? param : repeat->stop;
  }
}

static void copy_repeat(Rewriter *rewriter, Stage *loop) {
  Ir *ir = rewriter->ir;
  const Repeat *old = loop->repeat;
  Repeat *repeat = loop->repeat = NEW(ir->arena, Repeat);
  repeat->counter = counter_create(old->counter->name, rewrite_index(rewriter, old->counter->end));
  map_put(&rewriter->vars, old->counter, repeat->counter->index);
  copy_links(rewriter, loop, old);
  FOR_EACH (check, old->checks) {
    check.condition = rewrite_expr(rewriter, check.condition);
    PUSH(ir->arena, repeat->checks, check);
  }
  repeat->facts = rewrite_facts(rewriter, old->facts);
  const Facts *outer = ir->facts;
  ir->facts = facts_joined(outer, repeat->facts);
  Rewriter inner = inner_rewriter(rewriter);
  repeat->stages = rewrite_copies(&inner, old->stages);
  inner.done = rewriter->done;
  *rewriter = inner;
  ir->facts = outer;
}

Stages rewrite_copies(Rewriter *rewriter, Stages stages) {
  Arena *arena = rewriter->ir->arena;
  Stages copies = {0};
  FOR_EACH (old, stages) {
    Tensors inputs = stage_inputs(old);
    FOR_EACH (input, inputs)
      if (!input->stage && !map_get(&rewriter->tensors, input))
        copy_tensor(rewriter, input, NULL);
    Stage *stage = arena_copy(arena, old, sizeof *old);
    for (int i = 0; i < stage->field_count; i++)
      stage->fields[i].tensor = copy_tensor(rewriter, old->fields[i].tensor, stage);
    if (stage->repeat)
      copy_repeat(rewriter, stage);
    rewrite_stage(rewriter, stage);
    PUSH(arena, copies, stage);
  }
  return copies;
}

Function *rewrite_copy(Rewriter *rewriter, const Function *function) {
  Function *copy = arena_copy(function->ir->arena, function, sizeof *function);
  copy->checks.capacity = copy->guards.capacity = 0;
  copy->stages = rewrite_copies(rewriter, function->stages);
  return copy;
}

const Expr *expr_substitute(const Expr *expr, Axes axes, const Index *const *indices) {
  Rewriter rewriter = rewriter_create(expr->ir, NULL, NULL);
  FOR_EACH (axis, axes)
    if (indices[axis_at] != axis->index)
      map_put(&rewriter.vars, axis, indices[axis_at]);
  return rewriter.vars.count ? rewrite_expr(&rewriter, expr) : expr;
}

const Expr *load_inlined(const Expr *load) {
  const Stage *stage = load->tensor->stage;
  return expr_guard(expr_substitute(stage->fields[0].value, stage->axes, load->indices),
                    load_guard(load));
}

const Expr *expr_replace(const Expr *expr, const Expr *old, const Expr *replacement) {
  Rewriter rewriter = rewriter_create(expr->ir, NULL, NULL);
  map_put(&rewriter.done, old, replacement);
  return rewrite_expr(&rewriter, expr);
}

const Expr *guard_rule(Rewriter *rewriter, const Expr *expr) {
  const Expr *condition = rewriter->state;
  if (expr->kind == EXPR_LOAD)
    return expr_load(expr->tensor, expr->indices, expr_both(condition, load_guard(expr)));
  if (expr->kind == EXPR_PRIM && prim_is_check(expr->prim))
    return expr_binary(expr->prim, expr->operands[0], expr_both(condition, expr->operands[1]));
  return expr;
}

const Expr *expr_guard(const Expr *expr, const Expr *condition) {
  if (!condition)
    return expr;
  Rewriter rewriter = rewriter_create(expr->ir, guard_rule, (void *)condition);
  return rewrite_expr(&rewriter, expr);
}

const Index *index_guard(const Index *index, const Expr *condition) {
  Rewriter rewriter = rewriter_create(index->ir, guard_rule, (void *)condition);
  return rewrite_index(&rewriter, index);
}
