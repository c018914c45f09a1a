// Reductions and scatters. Both join terms into elements, and a term's share of its element's
// adjoint may depend on the other terms: on how many tie with it, or on their product.
#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"
#include "passes/tensor/grad/backward.h"
#include "passes/tensor/grad/invert.h"
#include "passes/tensor/math/formula.h"

static bool adds_to_state(const Expr *update) {
  if (!expr_is_prim(update, PRIM_ADD) && !expr_is_prim(update, PRIM_SUB))
    return update->kind == EXPR_STATE;
  Real a = update->operands[0];
  Real b = update->operands[1];
  if (!b->has_state)
    return adds_to_state(a);
  return update->prim == PRIM_ADD && !a->has_state && adds_to_state(b);
}

bool update_as_fold(const Expr *update, Fold *fold) {
  *fold = (Fold){.join = PRIM_ADD};
  if (expr_is_prim(update, PRIM_SELECT) && !update->operands[0]->has_state &&
      update->operands[2]->kind == EXPR_STATE) {
    fold->filter = update->operands[0];
    update = update->operands[1];
  }
  int state_at = update->count == 2 && update->operands[1]->kind == EXPR_STATE;
  bool is_simple = update->count == 2 && update->operands[state_at]->kind == EXPR_STATE &&
                   !update->operands[1 - state_at]->has_state;
  if (is_simple && (update->prim == PRIM_ADD || update->prim == PRIM_MUL ||
                    update->prim == PRIM_MIN || update->prim == PRIM_MAX)) {
    fold->join = update->prim;
    fold->term = update->operands[1 - state_at];
  } else if (is_simple && update->prim == PRIM_DIV && !state_at) {
    fold->join = PRIM_MUL;
    fold->term = divide(1, update->operands[1]);
  } else if (adds_to_state(update)) {
    fold->term =
        expr_replace(update, expr_state(update->ir, update->type, 0), number_like(update, 0));
  }
  return fold->term != NULL;
}

// The terms at the points of a stage, or those that are the elements of a scatter's base.
typedef struct FoldTerms {
  Axes domain;
  Element element; // that each goes to
  Real term, filter;
} FoldTerms;

typedef struct FoldDifferentiator {
  Backward *backward;
  const Stage *stage;
  Prim join;
  FoldTerms own, base;
} FoldDifferentiator;

typedef Real FoldMeasure(const FoldDifferentiator *folder, const FoldTerms *terms);

// Whether a term is the extreme. If that is NaN, they all are.
static Real reaches_extreme(const FoldDifferentiator *folder, const FoldTerms *terms) {
  Real extreme = element_load(folder->stage->fields[0].tensor, &terms->element);
  return expr_unary(PRIM_NOT, folder->join == PRIM_MAX ? less(terms->term, extreme)
                                                       : less(extreme, terms->term));
}

static Real one_if_extreme(const FoldDifferentiator *folder, const FoldTerms *terms) {
  return choose(reaches_extreme(folder, terms), number_like(terms->term, 1), 0);
}

static Real one_if_zero(const FoldDifferentiator *folder, const FoldTerms *terms) {
  (void)folder;
  return choose(equal(terms->term, 0), number_like(terms->term, 1), 0);
}

static Real one_for_zero(const FoldDifferentiator *folder, const FoldTerms *terms) {
  (void)folder;
  return choose(equal(terms->term, 0), 1, terms->term);
}

// For each element, a measure of each of its terms, joined.
static Tensor *tally(const FoldDifferentiator *folder, const char *name, Prim join,
                     FoldMeasure *measure) {
  Backward *backward = folder->backward;
  const Stage *stage = folder->stage;
  Real own = measure(folder, &folder->own);
  if (!stage->base)
    return append_reduce(backward, name, stage->axes, stage->reduced, join, own, folder->own.filter)
        ->tensor;
  Real base = append_map(backward, name, folder->base.domain, measure(folder, &folder->base));
  Element target = folder->own.element;
  target.guard = folder->own.filter;
  return append_scatter(backward, name, base->tensor, stage->axes, &target,
                        expr_binary(join, expr_state(backward->ir, own->type, 0), own));
}

// `count` is of the ties or of the zeros, and `product` is of the terms that are not zero.
typedef struct Tallies {
  Tensor *count, *product;
} Tallies;

static Tallies count_terms(const FoldDifferentiator *folder) {
  Tallies tallies = {0};
  if (folder->join == PRIM_MUL) {
    tallies.count = tally(folder, "zeros", PRIM_ADD, one_if_zero);
    tallies.product = tally(folder, "product", PRIM_MUL, one_for_zero);
  } else if (folder->join != PRIM_ADD) {
    tallies.count = tally(folder, "ties", PRIM_ADD, one_if_extreme);
  }
  return tallies;
}

// The adjoint of a term, given that of its element.
static Adjoint share_of(const FoldDifferentiator *folder, const FoldTerms *terms, Tallies tallies,
                        Adjoint adjoint) {
  Real count = tallies.count ? element_load(tallies.count, &terms->element) : NULL;
  if (tallies.product) {
    Real others =
        divide(element_load(tallies.product, &terms->element), one_for_zero(folder, terms));
    adjoint = adjoint_with(
        adjoint, mul(adjoint.value, choose(equal(count, one_if_zero(folder, terms)), others, 0)));
  } else if (count) {
    adjoint = adjoint_if_read(adjoint_with(adjoint, divide(adjoint.value, count)),
                              reaches_extreme(folder, terms));
  } else if (adjoint.is_cleared && !adjoint.is_branch &&
             is_contraction(terms->term, folder->stage->reduced)) {
    adjoint.live = NULL;
  }
  return adjoint_if_chosen(adjoint, terms->filter);
}

static void pass_to_terms(const FoldDifferentiator *folder, const FoldTerms *terms,
                          Tallies tallies) {
  Adjoint whole =
      element_adjoint(folder->backward, folder->stage->fields[0].tensor, &terms->element);
  transpose_expr(folder->backward, terms->term, share_of(folder, terms, tallies, whole),
                 terms->domain);
}

static FoldDifferentiator folder_of_reduction(Backward *backward, const Stage *stage) {
  Fold fold;
  if (stage->field_count > 1 || !update_as_fold(stage->fields[0].value, &fold))
    fail(backward->ir->diagnostics, stage->position,
         "this reduction has no gradient; write it with sum, prod, max or min");
  FoldTerms terms = {stage_domain(stage), element_at(stage->axes), fold.term, fold.filter};
  return (FoldDifferentiator){backward, stage, fold.join, .own = terms};
}

Flows reduction_flows(Backward *backward, const Stage *stage, Adjoint adjoint) {
  FoldDifferentiator folder = folder_of_reduction(backward, stage);
  return propagate(folder.own.term, share_of(&folder, &folder.own, count_terms(&folder), adjoint),
                   &backward->active);
}

void differentiate_reduction(Backward *backward, const Stage *stage) {
  FoldDifferentiator folder = folder_of_reduction(backward, stage);
  pass_to_terms(&folder, &folder.own, count_terms(&folder));
}

static bool writes_once(const Stage *scatter) {
  Inverse inverse;
  return scatter->is_injective || (invert_access(scatter->base, scatter->subscripts, scatter->axes,
                                                 tensor_axes(scatter->base), &inverse) &&
                                   !inverse.window.count);
}

// That no later point stores to the same element, which is found by storing their positions.
static Real is_last_store(Backward *backward, const Stage *stage, const Element *target) {
  Ir *ir = backward->ir;
  Axes axes = stage->axes;
  for (int i = 0; i < stage->base->rank; i++)
    if (index_as_var(stage->subscripts[i]))
      axes = axes_without(axes, stage->subscripts[i]->axes);
  const Index *position = index_constant(ir, 0);
  FOR_EACH (axis, axes) {
    if (axis_is_ragged(axis))
      fail(ir->diagnostics, stage->position,
           "a store over a varying range that may write an element twice has no gradient; "
           "accumulate with '+=' instead");
    position = index_add(index_times_size(position, axis_extent(axis)), axis->index);
  }
  Real none = append_map(backward, "last", tensor_axes(stage->base), expr_int(ir, TYPE_I64, -1));
  Tensor *last =
      append_scatter(backward, "last", none->tensor, stage->axes, target, expr_index(position));
  return equal(element_load(last, target), expr_index(position));
}

static void differentiate_overwrite(Backward *backward, const Stage *stage, const Element *target) {
  const Field *field = &stage->fields[0];
  bool is_once = writes_once(stage);
  if (field->value->has_state && !is_once)
    fail(backward->ir->diagnostics, stage->position,
         "this store may update an element twice, so it has a gradient only if it adds, "
         "multiplies, or takes a maximum or a minimum");
  Adjoint adjoint = element_adjoint(backward, field->tensor, target);
  // Taken out before its place is cleared, which then needs no copy of the whole.
  if (backward->is_in_loop && axes_are_plain(stage->axes) && stage->axes.count <= MAX_RANK)
    adjoint = adjoint_of_sparse(append_map(backward, "stored", stage->axes, adjoint.value));
  if (map_get(&backward->active, stage->base)) {
    Tensor *whole = cotangent_of(backward, field->tensor)->adjoint.value->tensor;
    Cotangent *base = cotangent_of(backward, stage->base);
    Tensor *rest = append_scatter(backward, base->name, whole, stage->axes, target,
                                  expr_int(backward->ir, whole->type, 0));
    cotangent_add(backward, base, adjoint_of_sparse(tensor_at(rest, base->axes)));
  }
  adjoint = adjoint_if_chosen(adjoint, stage->condition);
  if (!is_once)
    adjoint = adjoint_if_read(adjoint, is_last_store(backward, stage, target));
  Real value = expr_replace(field->value, expr_state(backward->ir, field->value->type, 0),
                            element_load(stage->base, target));
  transpose_expr(backward, value, adjoint, stage->axes);
}

void differentiate_scatter(Backward *backward, const Stage *stage) {
  if (stage_self_loads(stage).count) {
    differentiate_recurrent_scatter(backward, stage);
    return;
  }
  Element target = {.guard = stage->condition};
  for (int i = 0; i < stage->base->rank; i++)
    target.subscripts[i] = stage->subscripts[i];
  Fold fold;
  if (!update_as_fold(stage->fields[0].value, &fold) ||
      (fold.join != PRIM_ADD && writes_once(stage))) {
    differentiate_overwrite(backward, stage, &target);
    return;
  }
  Axes elements = tensor_axes(stage->base);
  FoldTerms own = {stage->axes, target, fold.term, expr_both(stage->condition, fold.filter)};
  FoldTerms base = {elements, element_at(elements), .term = tensor_at(stage->base, elements)};
  FoldDifferentiator folder = {backward, stage, fold.join, own, base};
  Tallies tallies = count_terms(&folder);
  pass_to_terms(&folder, &folder.base, tallies);
  pass_to_terms(&folder, &folder.own, tallies);
}
