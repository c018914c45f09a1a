// Construction and interning of expressions.
#include "ir/tensor/expr.h"

#include <assert.h>
#include <math.h>

#include "ir/tensor/function.h"

static bool same_expr(const void *first, const void *second) {
  const Expr *a = first;
  const Expr *b = second;
  if (a->kind != b->kind || a->type != b->type || a->prim != b->prim || a->attr != b->attr ||
      a->constant.bits != b->constant.bits || a->field != b->field || a->tensor != b->tensor)
    return false;
  for (int i = 0; i < MAX_OPERANDS; i++)
    if (a->operands[i] != b->operands[i])
      return false;
  for (int i = 0; i < a->index_count; i++)
    if (a->indices[i] != b->indices[i])
      return false;
  return true;
}

static uint64_t digest_expr(const Expr *expr) {
  uint64_t hash =
      hash_mix(hash_mix(expr->kind, expr->type * 256U + expr->prim), expr->constant.bits);
  hash = hash_mix(hash, (uint64_t)expr->field);
  for (int i = 0; i < expr->count; i++)
    hash = hash_mix(hash, (uint64_t)expr->operands[i]->id);
  for (int i = 0; i < expr->index_count; i++)
    hash = hash_mix(hash, (uint64_t)expr->indices[i]->id);
  return hash;
}

static void inherit(Expr *expr, const Expr *part) {
  expr->axes = axes_union(expr->ir->arena, expr->axes, part->axes);
  expr->has_loads |= part->has_loads;
  expr->has_checks |= part->has_checks;
  expr->has_state |= part->has_state;
}

static void inherit_from_leaf(void *expr, const Atom *leaf) {
  if (leaf->value)
    inherit(expr, leaf->value);
}

static const Expr *intern(Ir *ir, const Expr *key) {
  uint64_t digest = digest_expr(key);
  uint64_t hash = hash_pointer(hash_pointer(digest, key->attr), key->tensor);
  const Expr *found = map_find(&ir->exprs, key, hash, same_expr);
  if (found)
    return found;
  Expr *expr = arena_copy(ir->arena, key, sizeof *key);
  expr->ir = ir;
  expr->id = ir_next_id(ir, digest);
  expr->position = ir->position;
  expr->axes = (Axes){0};
  expr->has_loads = key->kind == EXPR_LOAD;
  expr->has_checks = key->kind == EXPR_PRIM && prim_is_check(key->prim);
  expr->has_state = key->kind == EXPR_STATE || key->kind == EXPR_OTHER;
  if (key->index_count)
    expr->indices = (const Index *const *)arena_copy(ir->arena, (const void *)key->indices,
                                                     (size_t)key->index_count * sizeof(Index *));
  for (int i = 0; i < expr->count; i++)
    inherit(expr, expr->operands[i]);
  for (int i = 0; i < expr->index_count; i++) {
    expr->axes = axes_union(ir->arena, expr->axes, expr->indices[i]->axes);
    if (expr->indices[i]->has_values)
      index_visit(expr->indices[i], inherit_from_leaf, expr);
  }
  map_insert(&ir->exprs, expr, hash, same_expr, expr);
  return expr;
}

const Expr *expr_constant(Ir *ir, Scalar value) {
  return intern(ir, &(Expr){.kind = EXPR_CONSTANT, .type = value.type, .constant = value});
}

const Expr *expr_int(Ir *ir, DType type, int64_t value) {
  return expr_constant(ir, scalar_from_int(type, value));
}

const Expr *expr_float(Ir *ir, DType type, double value) {
  return expr_constant(ir, scalar_from_double(type, value));
}

const Expr *expr_bool(Ir *ir, bool value) {
  return expr_int(ir, TYPE_BOOL, value);
}

const Expr *expr_index(const Index *index) {
  int64_t constant = 0;
  if (index_as_constant(index, &constant))
    return expr_int(index->ir, TYPE_I64, constant);
  const Atom *atom = index_as_atom(index);
  if (atom && atom->value)
    return atom->value;
  return intern(index->ir,
                &(Expr){.kind = EXPR_INDEX, .type = TYPE_I64, .index_count = 1, .indices = &index});
}

const Expr *expr_attr(Ir *ir, const Param *attr) {
  if (!type_is_float(attr->type))
    return expr_as_type(attr->type, expr_index(attr->symbol->index));
  return intern(ir, &(Expr){.kind = EXPR_ATTR, .type = attr->type, .attr = attr});
}

const Expr *expr_load(Tensor *tensor, const Index *const *subscripts, const Expr *guard) {
  assert(!guard || guard->type == TYPE_BOOL);
  return intern(tensor->ir, &(Expr){.kind = EXPR_LOAD,
                                    .type = tensor->type,
                                    .count = guard != NULL,
                                    .operands = {guard},
                                    .tensor = tensor,
                                    .index_count = tensor->rank,
                                    .indices = subscripts});
}

const Expr *expr_state(Ir *ir, DType type, int field) {
  return intern(ir, &(Expr){.kind = EXPR_STATE, .type = type, .field = field});
}

const Expr *expr_other(Ir *ir, DType type, int field) {
  return intern(ir, &(Expr){.kind = EXPR_OTHER, .type = type, .field = field});
}

const Expr *expr_prim(Prim prim, DType type, const Expr *const *operands) {
  Expr key = {.kind = EXPR_PRIM, .type = type, .prim = prim, .count = prim_info(prim)->arity};
  DType types[MAX_OPERANDS] = {0};
  for (int i = 0; i < key.count; i++) {
    key.operands[i] = operands[i];
    types[i] = operands[i]->type;
  }
  assert(prim_is_well_typed(prim, type, types));
  return intern(operands[0]->ir, &key);
}

const Expr *expr_unary(Prim prim, const Expr *a) {
  return expr_ternary(prim, a, a, a);
}

const Expr *expr_binary(Prim prim, const Expr *a, const Expr *b) {
  return expr_ternary(prim, a, b, b);
}

const Expr *expr_ternary(Prim prim, const Expr *a, const Expr *b, const Expr *c) {
  return expr_prim(prim, prim_result_type(prim, c->type), (const Expr *[]){a, b, c});
}

const Expr *expr_select(const Expr *condition, const Expr *a, const Expr *b) {
  return expr_ternary(PRIM_SELECT, condition, a, b);
}

const Expr *expr_cast(DType type, const Expr *a) {
  return expr_prim(PRIM_CAST, type, (const Expr *[MAX_OPERANDS]){a});
}

const Expr *expr_bitcast(DType type, const Expr *a) {
  return expr_prim(PRIM_BITCAST, type, (const Expr *[MAX_OPERANDS]){a});
}

const Expr *expr_as_type(DType type, const Expr *a) {
  return a->type == type ? a : expr_cast(type, a);
}

const Expr *expr_both(const Expr *a, const Expr *b) {
  if (!a || !b || a == b)
    return a ? a : b;
  return expr_binary(PRIM_AND, a, b);
}

const Expr *expr_rebuild(const Expr *expr, const Expr *const *operands,
                         const Index *const *indices) {
  if (expr->kind == EXPR_INDEX)
    return expr_index(indices[0]);
  if (expr->kind == EXPR_LOAD)
    return expr_load(expr->tensor, indices, expr->count ? operands[0] : NULL);
  return expr->kind == EXPR_PRIM ? expr_prim(expr->prim, expr->type, operands) : expr;
}

bool expr_is_prim(const Expr *expr, Prim prim) {
  return expr->kind == EXPR_PRIM && expr->prim == prim;
}

bool expr_is_number(const Expr *expr, double value) {
  if (expr->kind != EXPR_CONSTANT)
    return false;
  double own = scalar_to_double(expr->constant);
  return own == value && !signbit(own) == !signbit(value);
}

const Expr *load_guard(const Expr *load) {
  assert(load->kind == EXPR_LOAD);
  return load->operands[0];
}

ExprWalk expr_walk(Ir *ir) {
  return (ExprWalk){.seen = {.arena = ir->scratch}};
}

static void walk_leaf(void *walk, const Atom *leaf) {
  walk_expr(walk, leaf->value);
}

void walk_index(ExprWalk *walk, const Index *index) {
  if (index->has_values)
    index_visit(index, walk_leaf, walk);
}

// Most walks are short, and then their list is quicker to search than a map is to fill.
bool walk_has(ExprWalk *walk, const Expr *expr) {
  enum { MOST_SEARCHED = 48 };
  if (walk->order.count <= MOST_SEARCHED) {
    FOR_EACH_REVERSED (listed, walk->order)
      if (listed == expr)
        return true;
    return false;
  }
  while ((int)walk->seen.count < walk->order.count)
    map_add(&walk->seen, walk->order.items[walk->seen.count]);
  return map_get(&walk->seen, expr);
}

void walk_expr(ExprWalk *walk, const Expr *expr) {
  if (!expr || walk_has(walk, expr))
    return;
  for (int i = 0; i < expr->count; i++)
    walk_expr(walk, expr->operands[i]);
  for (int i = 0; i < expr->index_count; i++)
    walk_index(walk, expr->indices[i]);
  PUSH(walk->seen.arena, walk->order, expr);
}

Exprs expr_nodes(const Expr *expr) {
  ExprWalk walk = expr_walk(expr->ir);
  walk_expr(&walk, expr);
  return walk.order;
}
