// Cotangents, and the stages that the backward sweep is made of.
#include "passes/tensor/grad/backward.h"

#include "ir/tensor/rewrite.h"

// A larger condition gives way to a test for zero, which keeps the sweep linear.
enum { LARGEST_CONDITION = 32 };

Cotangent *cotangent_of(Backward *backward, const Tensor *tensor) {
  Arena *arena = backward->ir->arena;
  Cotangent *cotangent = map_get(&backward->cotangents, tensor);
  if (!cotangent) {
    cotangent = NEW(arena, Cotangent);
    *cotangent =
        (Cotangent){arena_format(arena, "d_%s", tensor->name), .axes = tensor_axes(tensor)};
    map_put(&backward->cotangents, tensor, cotangent);
  }
  return cotangent;
}

static bool is_whole_tensor(const Expr *value, Axes axes) {
  if (value->kind != EXPR_LOAD || value->index_count != axes.count || load_guard(value))
    return false;
  FOR_EACH (axis, axes)
    if (value->indices[axis_at] != axis->index || value->tensor->shape[axis_at] != axis->end)
      return false;
  return true;
}

void cotangent_add(Backward *backward, Cotangent *cotangent, Adjoint adjoint) {
  Adjoint sum = adjoint_add(cotangent->adjoint, adjoint);
  sum.value = adjoint_settle(sum);
  if (!is_whole_tensor(sum.value, cotangent->axes))
    sum.value = append_map(backward, cotangent->name, cotangent->axes, sum.value);
  if (sum.live && expr_nodes(sum.live).count > LARGEST_CONDITION)
    sum.live = adjoint_of_sparse(sum.value).live;
  sum.is_cleared = true;
  cotangent->adjoint = sum;
}

Element element_at(Axes axes) {
  Element element = {0};
  axes_as_subscripts(axes, element.subscripts);
  return element;
}

const Expr *element_load(Tensor *tensor, const Element *element) {
  return expr_load(tensor, element->subscripts, element->guard);
}

Adjoint element_adjoint(Backward *backward, const Tensor *tensor, const Element *element) {
  const Cotangent *cotangent = cotangent_of(backward, tensor);
  Adjoint adjoint = cotangent->adjoint;
  const Expr **parts[] = {&adjoint.value, &adjoint.live};
  for (int i = 0; i < COUNT_OF(parts) && *parts[i]; i++)
    *parts[i] =
        confine(expr_substitute(*parts[i], cotangent->axes, element->subscripts), element->guard);
  return adjoint;
}

void append_stage(Backward *backward, Stage *stage) {
  Rewriter renamer = rewriter_create(backward->ir, NULL, NULL);
  Axes domain = stage_domain(stage);
  FOR_EACH (axis, domain) {
    const Index *begin = rewrite_index(&renamer, axis->begin);
    map_put(&renamer.vars, axis,
            axis_between(axis->name, begin, rewrite_index(&renamer, axis->end))->index);
  }
  rewrite_stage(&renamer, stage);
  PUSH(backward->ir->arena, backward->function->stages, stage);
}

static Tensor *append(Backward *backward, Stage *stage, const char *name, Field field) {
  Tensor *tensor = stage_add_field(stage, name, field.value, field.initial, field.merge);
  append_stage(backward, stage);
  return tensor;
}

const Expr *append_map(Backward *backward, const char *name, Axes axes, const Expr *value) {
  Stage *stage = stage_create(backward->ir, STAGE_MAP, axes, (Axes){0});
  return tensor_at(append(backward, stage, name, (Field){.value = value}), axes);
}

const Expr *append_reduce(Backward *backward, const char *name, Axes axes, Axes reduced, Prim join,
                          const Expr *term, const Expr *filter) {
  Ir *ir = backward->ir;
  const Expr *state = expr_state(ir, term->type, 0);
  Field field = {.value = expr_binary(join, state, term)};
  field.value = filter ? expr_select(filter, field.value, state) : field.value;
  field.initial = expr_int(ir, term->type, join == PRIM_MUL);
  field.merge = expr_binary(join, state, expr_other(ir, term->type, 0));
  Stage *stage = stage_create(ir, STAGE_REDUCE, axes, reduced);
  return tensor_at(append(backward, stage, name, field), axes);
}

Tensor *append_scatter(Backward *backward, const char *name, Tensor *base, Axes axes,
                       const Element *target, const Expr *value) {
  Stage *stage = stage_create(backward->ir, STAGE_SCATTER, axes, (Axes){0});
  stage->base = base;
  stage->condition = target->guard;
  for (int i = 0; i < base->rank; i++)
    stage->subscripts[i] = target->subscripts[i];
  return append(backward, stage, name, (Field){.value = value});
}

static bool is_safe_anywhere(const Expr *load) {
  for (int i = 0; i < load->index_count; i++)
    if (!prove_within(NULL, load->indices[i], load->tensor->shape[i]))
      return false;
  return load->tensor->stage || !load->tensor->param->present;
}

static const Expr *confine_node(Rewriter *rewriter, const Expr *node) {
  return node->kind == EXPR_LOAD && is_safe_anywhere(node) ? node : guard_rule(rewriter, node);
}

const Expr *confine(const Expr *expr, const Expr *condition) {
  if (!expr || !condition)
    return expr;
  Rewriter rewriter = rewriter_create(expr->ir, confine_node, (void *)condition);
  return rewrite_expr(&rewriter, expr);
}
