// Index arithmetic. Scalars are computed in 64 bits. Wherever they are proved to fit, 32 bits serve
// for vectors, which halves their registers, and for a GPU's divisions, which are then a third as
// long.
#include <assert.h>

#include "ir/tensor/conditions.h"
#include "passes/loop/lowering.h"

// A longer sum of sizes, such as the start of a late part of a concatenation, is an argument of its
// kernel. The caller then adds each size once, and the kernels of the parts are the same.
enum { MOST_TERMS = 8 };

static Instr *lower_as(Lowering *lowering, const Index *index, DType type);

Instr *build_exact(Lowering *lowering, Prim prim, Instr *a, Instr *b) {
  InstrBuilder *builder = &lowering->builder;
  Instr *result = build_binary(builder, prim, a, b);
  if (lowering->overflowed && result != a && result != b) {
    Instr *wraps = BUILD(
        builder, ((Instr){.opcode = OP_OVERFLOWS, .prim = prim, .type = SCALAR(TYPE_BOOL)}), a, b);
    lowering->overflowed = build_binary(builder, PRIM_OR, lowering->overflowed, wraps);
  }
  return result;
}

// A GPU has no divider. The product with a reciprocal is the quotient, or one less.
Instr *divide_by_index(Lowering *lowering, Prim prim, Instr *number, const Index *divisor) {
  InstrBuilder *builder = &lowering->builder;
  DType type = number->type.element;
  if (lowering->thread_block.size && type == TYPE_U64 && number->type.lanes > 1 &&
      !divisor->axes.count && !index_as_constant(divisor, &(int64_t){0})) {
    Instr *results[MAX_LANES];
    for (int i = 0; i < number->type.lanes; i++)
      results[i] = divide_by_index(lowering, prim, build_slice(builder, number, i, 1), divisor);
    return build_join(builder, results, number->type.lanes);
  }
  Instr *by = build_cast(builder, type,
                         lower_as(lowering, divisor, type_integer(CLASS_SIGNED, type_bytes(type))));
  bool is_slow = lowering->thread_block.size && type_equal(number->type, SCALAR(TYPE_U64)) &&
                 by->opcode != OP_CONSTANT;
  Instr *reciprocal = is_slow ? reciprocal_from_caller(lowering, divisor) : NULL;
  if (!reciprocal)
    return build_binary(builder, prim, number, by);
  Instr *quotient = BUILD(builder, ((Instr){.opcode = OP_HIGH_PRODUCT, .type = number->type}),
                          number, reciprocal);
  Instr *rest =
      build_binary(builder, PRIM_SUB, number, build_binary(builder, PRIM_MUL, quotient, by));
  Instr *is_short = build_binary(builder, PRIM_LE, by, rest);
  return prim == PRIM_MOD
             ? build_select(builder, is_short, build_binary(builder, PRIM_SUB, rest, by), rest)
             : build_binary(builder, PRIM_ADD, quotient, build_cast(builder, type, is_short));
}

static Instr *lower_division(Lowering *lowering, const Atom *atom, DType type) {
  InstrBuilder *builder = &lowering->builder;
  Prim prim = atom->kind == ATOM_DIV ? PRIM_FLOORDIV : PRIM_MOD;
  Instr *left = lower_as(lowering, atom->left, type);
  if (atom->left->range.low < 0)
    return build_binary(builder, prim, left, lower_as(lowering, atom->right, type));
  left = build_cast(builder, type_integer(CLASS_UNSIGNED, type_bytes(type)), left);
  return build_cast(builder, type, divide_by_index(lowering, prim, left, atom->right));
}

bool fits_32_bits(const Index *index) {
  return prove_at_most(NULL, index_constant(index->ir, INT32_MIN), index) &&
         prove_at_most(NULL, index, index_constant(index->ir, INT32_MAX));
}

// Sums and products may wrap on the way to a result that fits; the other operations may not.
static Instr *lower_atom(Lowering *lowering, const Atom *atom, DType type) {
  InstrBuilder *builder = &lowering->builder;
  // What is the same for all of a GPU's threads is divided once, before they start. On a CPU the
  // sizes are, so that the levels of a pyramid share a routine however their sizes come about.
  bool is_leaf = atom->kind == ATOM_VAR || atom->kind == ATOM_VALUE;
  bool is_argument = !is_leaf && (lowering->thread_block.size || map_get(&lowering->sizes, atom));
  const Index *whole = is_argument ? index_of_term(lowering->ir, (Term){1, 1, &atom}) : NULL;
  Instr *given = whole ? value_from_caller(lowering, whole) : NULL;
  if (given)
    return build_cast(builder, type, given);
  bool divides = atom->kind == ATOM_DIV || atom->kind == ATOM_MOD;
  if (!is_leaf && (type == TYPE_I32 || (lowering->thread_block.size && divides))) {
    DType own = fits_32_bits(atom->left) && fits_32_bits(atom->right) ? TYPE_I32 : TYPE_I64;
    if (own != type)
      return build_cast(builder, type, lower_atom(lowering, atom, own));
  }
  switch (atom->kind) {
  case ATOM_VAR:
    if (atom->var == lowering->lanes.lane)
      return build_lane(builder, type, lowering->lanes.count);
    assert(!atom->var->is_axis);
    return build_cast(builder, type, bound_value(lowering, atom->var, SCALAR(TYPE_I64)));
  case ATOM_VALUE:
    return build_cast(builder, type, lower_expr(lowering, atom->value));
  case ATOM_DIV:
  case ATOM_MOD:
    return lower_division(lowering, atom, type);
  case ATOM_MIN:
  case ATOM_MAX:
    break;
  }
  Instr *left = lower_as(lowering, atom->left, type);
  return build_binary(builder, atom->kind == ATOM_MIN ? PRIM_MIN : PRIM_MAX, left,
                      lower_as(lowering, atom->right, type));
}

// Goes from the oldest atoms to the newest, so that the outer loops' part can be hoisted, and adds
// the constant last, so that neighbouring accesses share the rest.
static Instr *lower_as(Lowering *lowering, const Index *index, DType type) {
  InstrBuilder *builder = &lowering->builder;
  if (index_uses(index, lowering->lanes.lane) && 8 * type_bytes(type) > lowering->vector_index_bits)
    lowering->vector_index_bits = 8 * type_bytes(type);
  Instr *overflowed = lowering->overflowed;
  bool may_wrap = overflowed && !index_fits(index);
  Instr *sum = build_int(builder, type, 0);
  Instr *constant = sum;
  const Index *known =
      lowering->kernel && index->count > MOST_TERMS ? part_for_caller(lowering, index) : NULL;
  if (known && known->count > MOST_TERMS) {
    sum = build_cast(builder, type, value_from_caller(lowering, known));
    index = index_sub(index, known);
  }
  FOR_EACH_REVERSED (term, *index) {
    Instr *product = build_int(builder, type, term.coefficient);
    for (int i = term.degree - 1; i >= 0; i--) {
      Instr *factor = lower_atom(lowering, term.factors[i], type);
      product = may_wrap ? build_exact(lowering, PRIM_MUL, factor, product)
                         : build_binary(builder, PRIM_MUL, factor, product);
    }
    if (!term.degree)
      constant = product;
    else
      sum = may_wrap ? build_exact(lowering, PRIM_ADD, sum, product)
                     : build_binary(builder, PRIM_ADD, sum, product);
  }
  return may_wrap ? build_exact(lowering, PRIM_ADD, sum, constant)
                  : build_binary(builder, PRIM_ADD, sum, constant);
}

Instr *lower_low_bits(Lowering *lowering, const Index *index) {
  return lower_as(lowering, index, TYPE_I32);
}

Instr *lower_offsets(Lowering *lowering, const Index *index) {
  bool is_vector = index_uses(index, lowering->lanes.lane);
  return lower_as(lowering, index, is_vector && fits_32_bits(index) ? TYPE_I32 : TYPE_I64);
}

Instr *lower_index(Lowering *lowering, const Index *index) {
  return build_cast(&lowering->builder, TYPE_I64, lower_offsets(lowering, index));
}

// Moves all but the lanes' own part to the right, as a scalar, where it can be clamped to 32 bits
// without changing the outcome.
Instr *lower_lane_comparison(Lowering *lowering, const Expr *resolved) {
  const Var *lane = lowering->lanes.lane;
  Comparison comparison;
  if (!axes_contain(resolved->axes, lane) || !expr_as_comparison(resolved, &comparison) ||
      comparison.within || !index_fits(comparison.left) || !index_fits(comparison.right))
    return NULL;
  const Index *difference = index_sub(comparison.left, comparison.right);
  const Index *stride = index_stride(difference, lane);
  const Index *own = stride ? index_mul(stride, lane->index) : NULL;
  if (!own || !fits_32_bits(index_times(own, 2)))
    return NULL;
  const Index *limit = index_sub(own, difference);
  limit = index_max(limit, index_constant(lowering->ir, own->range.low - 1));
  limit = index_min(limit, index_constant(lowering->ir, own->range.high + 1));
  InstrBuilder *builder = &lowering->builder;
  Instr *right = build_cast(builder, TYPE_I32, lower_as(lowering, limit, TYPE_I64));
  return build_binary(builder, comparison.prim, lower_as(lowering, own, TYPE_I32), right);
}

Instr *lower_length_comparison(Lowering *lowering, const Expr *comparison) {
  const Var *lane = lowering->lanes.lane;
  int side = comparison->operands[1]->kind == EXPR_INDEX;
  const Expr *position = comparison->operands[side];
  const Expr *length = comparison->operands[1 - side];
  if (!lane || position->kind != EXPR_INDEX || varies(lowering, length))
    return NULL;
  const Index *first = index_sub(resolve(lowering, position->indices[0]), lane->index);
  if (index_uses(first, lane) || !index_fits(first))
    return NULL;
  InstrBuilder *builder = &lowering->builder;
  Instr *limit = build_binary(builder, PRIM_MAX, lower_expr(lowering, length),
                              lower_index(lowering, index_plus(first, -1)));
  limit =
      build_binary(builder, PRIM_MIN, limit, lower_index(lowering, index_plus(first, MAX_LANES)));
  Instr *sides[2];
  sides[side] = build_lane(builder, TYPE_I32, lowering->lanes.count);
  sides[1 - side] = build_cast(
      builder, TYPE_I32, build_binary(builder, PRIM_SUB, limit, lower_index(lowering, first)));
  return build_binary(builder, comparison->prim, sides[0], sides[1]);
}

Instr *lower_range_test(Lowering *lowering, const Expr *test) {
  const Var *lane = lowering->lanes.lane;
  Comparison range;
  if (!lane || test->has_loads || !expr_as_comparison(test, &range) || !range.within)
    return NULL;
  const Index *position = resolve(lowering, range.left);
  const Index *extent = resolve(lowering, range.right);
  if (!index_stride(position, lane) || !index_fits(position) || index_uses(extent, lane))
    return NULL;
  InstrBuilder *builder = &lowering->builder;
  Instr *holds = build_int(builder, TYPE_BOOL, true);
  const Index *ends[] = {lane->begin, index_plus(lane->end, -1)};
  for (int i = 0; i < COUNT_OF(ends); i++) {
    Instr *end = lower_index(lowering, index_substitute(position, lane, ends[i]));
    holds =
        build_binary(builder, PRIM_AND, holds,
                     build_binary(builder, PRIM_LT, build_cast(builder, TYPE_U64, end),
                                  build_cast(builder, TYPE_U64, lower_index(lowering, extent))));
  }
  return holds;
}
