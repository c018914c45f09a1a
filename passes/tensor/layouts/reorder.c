// A tensor keeps its identity when its dimensions are reordered, so one rule rewrites every load.
#include "passes/tensor/layouts/reorder.h"

#include "ir/remarks.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/consts.h"
#include "ir/tensor/rewrite.h"
#include "ir/tensor/signature.h"
#include "passes/schedule/contraction.h"

enum { WIDEST_HALO = 64 };

// How far loads reach outside a tensor, and what they find there.
typedef struct Halo {
  int64_t before[MAX_RANK], after[MAX_RANK];
  const Expr *fill;
} Halo;

// Whether it is `select(the load is in bounds, the load, a constant)`.
static bool is_padded_load(const Expr *node, const Tensor *source) {
  if (!expr_is_prim(node, PRIM_SELECT) || node->has_checks || node->operands[1]->tensor != source ||
      node->operands[2]->kind != EXPR_CONSTANT)
    return false;
  const Index *const *subscripts = node->operands[1]->indices;
  const Facts *inside = NULL;
  for (int i = 0; i < source->rank; i++) {
    if (subscripts[i]->has_values)
      return false;
    inside =
        facts_add_at_most(facts_add(inside, subscripts[i]), subscripts[i], source->shape[i], 1);
  }
  const Expr *guard = load_guard(node->operands[1]);
  return decide(inside, node->operands[0]) == ALWAYS &&
         (!guard || decide(inside, guard) == ALWAYS) &&
         prove_in_bounds(facts_assume(NULL, node->operands[0], true), source, subscripts);
}

// Widens the halo to hold a padded load, if one of a modest width can.
static bool widen_halo(Halo *halo, const Expr *padded) {
  const Expr *load = padded->operands[1];
  Halo wider = *halo;
  wider.fill = padded->operands[2];
  for (int i = 0; i < load->index_count; i++) {
    const Index *at = load->indices[i];
    while (!prove_nonnegative(NULL, index_plus(at, wider.before[i])))
      if (++wider.before[i] > WIDEST_HALO)
        return false;
    while (!prove_less(NULL, at, index_plus(load->tensor->shape[i], wider.after[i])))
      if (++wider.after[i] > WIDEST_HALO)
        return false;
  }
  if (halo->fill && halo->fill != wider.fill)
    return false;
  *halo = wider;
  return true;
}

static Stage *padded_copy(Tensor *source, const Halo *halo) {
  Ir *ir = source->ir;
  Stage *copy = stage_create(ir, STAGE_MAP, (Axes){0}, (Axes){0});
  Axes names = tensor_axes(source);
  const Index *subscripts[MAX_RANK];
  const Expr *inside = NULL;
  FOR_EACH (name, names) {
    const Index *end = index_plus(name->end, halo->before[name_at]);
    const Var *axis = axis_create(name->name, index_plus(end, halo->after[name_at]));
    PUSH(ir->arena, copy->axes, axis);
    subscripts[name_at] = index_plus(axis->index, -halo->before[name_at]);
    if (halo->before[name_at])
      inside = expr_both(inside,
                         condition_at_most(index_constant(ir, halo->before[name_at]), axis->index));
    if (halo->after[name_at])
      inside = expr_both(inside, condition_less(axis->index, end));
  }
  const Expr *value = expr_load(source, subscripts, inside);
  stage_add_field(copy, source->name, inside ? expr_select(inside, value, halo->fill) : value, NULL,
                  NULL);
  return copy;
}

static const Expr *load_in_copy(const Stage *copy, const Halo *halo, const Expr *load,
                                const Expr *guard) {
  const Index *subscripts[MAX_RANK];
  for (int i = 0; i < load->index_count; i++)
    subscripts[i] = index_plus(load->indices[i], halo->before[i]);
  return expr_load(copy->fields[0].tensor, subscripts, guard);
}

typedef struct Redirection {
  const Tensor *source;
  const Stage *copy;
  const Halo *halo;
} Redirection;

static const Expr *redirect_load(Rewriter *rewriter, const Expr *load) {
  const Redirection *to = rewriter->state;
  return load->tensor == to->source ? load_in_copy(to->copy, to->halo, load, load_guard(load))
                                    : load;
}

Stage *read_through_copy(Stage *reader, Tensor *source, bool only_to_pad) {
  Ir *ir = source->ir;
  Halo halo = {0};
  Exprs padded = {0};
  Exprs nodes = stage_nodes(reader);
  FOR_EACH (node, nodes)
    if (is_padded_load(node, source) && widen_halo(&halo, node))
      PUSH(ir->arena, padded, node);
  if (only_to_pad && !padded.count)
    return NULL;
  ir->position = reader->position;
  Stage *copy = padded_copy(source, &halo);
  copy->only_if = reader->only_if;
  Redirection to = {source, copy, &halo};
  Rewriter rewriter = rewriter_create(ir, only_to_pad ? NULL : redirect_load, &to);
  if (reader->only_if)
    map_put(&rewriter.done, reader->only_if, reader->only_if);
  FOR_EACH (node, padded)
    map_put(&rewriter.done, node, load_in_copy(copy, &halo, node->operands[1], NULL));
  rewrite_stage(&rewriter, reader);
  return copy;
}

static const Expr *reordered_load(const Expr *load, Tensor *tensor, const Layout *layout) {
  const Index *subscripts[MAX_RANK];
  for (int i = 0; i < load->index_count; i++)
    subscripts[i] = load->indices[layout->order[i]];
  return expr_load(tensor, subscripts, load_guard(load));
}

typedef struct Replacement {
  const Tensor *old;
  Tensor *tensor;
  Layout layout;
} Replacement;

static const Expr *replace_const(Rewriter *rewriter, const Expr *load) {
  const Replacement *with = rewriter->state;
  return load->tensor == with->old ? reordered_load(load, with->tensor, &with->layout) : load;
}

void read_reordered_const(Function *owner, Stage *reader, Tensor *source, Layout layout) {
  Axes axes = tensor_axes(source);
  Stage *copy = stage_create(owner->ir, STAGE_MAP, (Axes){0}, (Axes){0});
  for (int i = 0; i < axes.count; i++)
    PUSH(owner->ir->arena, copy->axes, axes.items[layout.order[i]]);
  Tensor *reordered = stage_add_field(copy, source->name, tensor_at(source, axes), NULL, NULL);
  Stages formula = {&copy, 1, 0};
  Replacement with = {
      source, function_derive_const(owner, formula, reordered, const_range(source->param)), layout};
  Rewriter rewriter = rewriter_create(owner->ir, replace_const, &with);
  rewrite_stage(&rewriter, reader);
}

static const Layout *layout_of(const Map *layouts, const Expr *node) {
  return node->kind == EXPR_LOAD && node->tensor->stage ? map_get(layouts, node->tensor->stage)
                                                        : NULL;
}

static const Expr *reorder_load(Rewriter *rewriter, const Expr *load) {
  const Layout *layout = layout_of(rewriter->state, load);
  return layout ? reordered_load(load, load->tensor, layout) : load;
}

static void reorder_results(Stage *stage, const Layout *layout) {
  Axes axes = stage->axes;
  stage->axes = (Axes){0};
  for (int i = 0; i < axes.count; i++)
    PUSH(stage_context(stage)->arena, stage->axes, axes.items[layout->order[i]]);
  for (int field = 0; field < stage->field_count; field++) {
    Tensor *tensor = stage->fields[field].tensor;
    Tensor old = *tensor;
    for (int i = 0; i < axes.count; i++)
      tensor->shape[i] = old.shape[layout->order[i]];
  }
}

// A reduction over several axes may take its terms in any order, so it follows its operand's.
static void reorder_terms(Stage *stage, const Expr *load) {
  Axes order = {0};
  for (int i = 0; i < load->index_count; i++)
    order =
        axes_joined(order, axes_without(axes_among(stage->reduced, load->indices[i]->axes), order));
  stage->reduced = axes_joined(axes_without(stage->reduced, order), order);
}

// The loads in such a range may be safe only inside the axes before it.
static bool any_from_data(Axes axes) {
  FOR_EACH (axis, axes)
    if (axis_is_from_data(axis))
      return true;
  return false;
}

void reorder_tensors(Function *function, const Map *layouts) {
  FOR_EACH (stage, function->stages) {
    Rewriter rewriter = rewriter_create(function->ir, reorder_load, (void *)layouts);
    if (map_get(layouts, stage))
      reorder_results(stage, map_get(layouts, stage));
    if (!rewrite_stage(&rewriter, stage) || stage->kind != STAGE_REDUCE ||
        !has_box_of_terms(stage) || any_from_data(stage->reduced))
      continue;
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes)
      if (layout_of(layouts, node))
        reorder_terms(stage, node);
  }
}

// Why the stage's results must lie as they are, or NULL.
static const char *objection_to_reordering(const Function *function, const Stage *stage) {
  if (stage->kind != STAGE_MAP && stage->kind != STAGE_REDUCE)
    return "only a map or a reduction can be stored in any order";
  for (int i = 0; i < stage->field_count; i++)
    if (stage->fields[i].tensor->param)
      return "it is an argument, which lies as it is declared";
  FOR_EACH (other, function->stages) {
    Tensors operands = stage_operands(other);
    FOR_EACH (operand, operands)
      if (operand->stage == stage)
        return "a store or a loop takes it whole, as it lies";
  }
  return NULL;
}

bool obey_layout_directives(Function *function) {
  Ir *ir = function->ir;
  Map layouts = {.arena = ir->arena};
  FOR_EACH (stage, function->stages) {
    const Directive *directive = stage_directive(stage, DIRECTIVE_LAYOUT);
    if (!directive)
      continue;
    Axes order = axes_joined(axes_without(stage->axes, directive->axes), directive->axes);
    Layout layout;
    bool moves = false;
    FOR_EACH (axis, order)
      moves |= (layout.order[axis_at] = axes_find(stage->axes, axis)) != axis_at;
    if (!moves)
      continue;
    const char *objection = objection_to_reordering(function, stage);
    if (objection)
      fail(ir->diagnostics, directive->position, "'%s' cannot have this layout: %s",
           stage_name(stage), objection);
    REMARK_ON_STAGE(stage, REMARK_LAYOUT, "as the schedule asks");
    map_put(&layouts, stage, arena_copy(ir->arena, &layout, sizeof layout));
  }
  if (layouts.count)
    reorder_tensors(function, &layouts);
  return layouts.count > 0;
}
