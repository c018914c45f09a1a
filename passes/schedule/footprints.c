// Interval arithmetic that keeps a lower bound and a spread in place of two bounds. No operation
// here stretches distances by more than a fixed factor, so the spread stays free of the rows, and
// can size a local. For y in a block of 32 from 32 * c, `(y + 1) // 2` has the footprint 16 * c and
// 16 more.
#include "passes/schedule/footprints.h"

#include "ir/index/prove.h"

enum { SHORT_PERIOD = 64, FARTHEST_APART = 4096 };

static Footprint footprint_of(const FootprintFrame *frame, const Index *index);

static Footprint point_at(const Index *index) {
  return (Footprint){index, index_constant(index->ir, 0)};
}

// A bound without rows on `a - b`, or NULL.
static const Index *largest_difference(const Index *a, const Index *b) {
  const Index *difference = index_sub(a, b);
  if (index_is_fixed(difference))
    return difference;
  int64_t least = 0;
  int64_t most = FARTHEST_APART + 1;
  while (least < most) {
    int64_t middle = (least + most) / 2;
    bool holds = prove_at_most(NULL, difference, index_constant(a->ir, middle));
    most = holds ? middle : most;
    least = holds ? least : middle + 1;
  }
  return most <= FARTHEST_APART ? index_constant(a->ir, most) : NULL;
}

// From the lowest of one to the highest of the other.
static Footprint stretched(Footprint first, Footprint last) {
  const Index *gap = first.low && last.low ? largest_difference(last.low, first.low) : NULL;
  return gap ? (Footprint){first.low, index_add(gap, last.spread)} : (Footprint){0};
}

static Footprint footprint_of_axis(const FootprintFrame *frame, const Var *axis) {
  const Index *longest = map_get(&frame->blocks, axis);
  if (longest)
    return (Footprint){axis->begin, index_plus(longest, -1)};
  return stretched(footprint_of(frame, axis->begin),
                   footprint_of(frame, index_plus(axis->end, -1)));
}

static Footprint footprint_of_atom(const FootprintFrame *frame, const Atom *atom) {
  if (atom->var)
    return footprint_of_axis(frame, atom->var);
  if (atom->value)
    return (Footprint){0};
  Footprint left = footprint_of(frame, atom->left);
  Footprint right = footprint_of(frame, atom->right);
  if (!left.low || !right.low)
    return (Footprint){0};
  if (atom->kind == ATOM_MIN || atom->kind == ATOM_MAX)
    return (Footprint){(atom->kind == ATOM_MIN ? index_min : index_max)(left.low, right.low),
                       index_max(left.spread, right.spread)};
  const Index *divisor = atom->right;
  Ir *ir = divisor->ir;
  // The footprint is computed even where the subscript is not, so the divisor must be safe there.
  if (!index_is_fixed(divisor) || !prove_less(NULL, index_constant(ir, 0), divisor))
    return (Footprint){0};
  if (atom->kind == ATOM_DIV)
    return (Footprint){index_div(left.low, divisor), index_ceil_div(left.spread, divisor)};
  return divisor->range.high <= SHORT_PERIOD
             ? (Footprint){index_constant(ir, 0), index_plus(divisor, -1)}
             : (Footprint){0};
}

static bool stands_still(const FootprintFrame *frame, const Atom *atom, Ir *ir) {
  const Index *index = index_of_term(ir, (Term){1, 1, &atom});
  return !index->has_values && !axes_without(index->axes, frame->rows).count;
}

// A term may have one factor that moves, times a size.
static Footprint footprint_of_term(const FootprintFrame *frame, Term term, Ir *ir) {
  const Index *weight = index_constant(ir, term.coefficient);
  const Atom *moving = NULL;
  for (int i = 0; i < term.degree; i++)
    if (stands_still(frame, term.factors[i], ir))
      weight = index_mul(weight, index_of_term(ir, (Term){1, 1, &term.factors[i]}));
    else if (moving)
      return (Footprint){0};
    else
      moving = term.factors[i];
  if (!moving)
    return point_at(weight);
  Footprint own = index_is_fixed(weight) ? footprint_of_atom(frame, moving) : (Footprint){0};
  if (!own.low)
    return own;
  const Index *zero = index_constant(ir, 0);
  const Index *down = index_mul(index_min(weight, zero), own.spread);
  return (Footprint){index_add(index_mul(weight, own.low), down),
                     index_sub(index_mul(index_max(weight, zero), own.spread), down)};
}

static Footprint footprint_of(const FootprintFrame *frame, const Index *index) {
  Footprint sum = point_at(index_constant(index->ir, 0));
  FOR_EACH (term, *index) {
    Footprint own = footprint_of_term(frame, term, index->ir);
    if (!own.low)
      return own;
    sum = (Footprint){index_add(sum.low, own.low), index_add(sum.spread, own.spread)};
  }
  return sum;
}

// Takes off the clamps to the tensor's edges. A window that is pushed inside the tensor covers
// them, and without them the subscripts of a stencil differ by constants.
static const Index *unclamped(const Index *subscript, const Index *extent) {
  const Atom *atom = index_as_atom(subscript);
  for (int side = 0; atom && side < 2; side++) {
    const Index *edge = side ? atom->left : atom->right;
    if ((atom->kind == ATOM_MAX && index_is(edge, 0)) ||
        (atom->kind == ATOM_MIN && index_is_fixed(edge) &&
         prove_equal(NULL, index_plus(edge, 1), extent)))
      return unclamped(side ? atom->right : atom->left, extent);
  }
  return subscript;
}

Footprint find_footprint(const FootprintFrame *frame, Subscripts subscripts, const Index *extent) {
  LIST(Footprint) parts = {0};
  FOR_EACH (subscript, subscripts) {
    PUSH(extent->ir->arena, parts, footprint_of(frame, unclamped(subscript, extent)));
    if (!LAST(parts).low)
      return (Footprint){0};
  }
  Footprint all = parts.count ? parts.items[0] : point_at(index_constant(extent->ir, 0));
  FOR_EACH (first, parts) {
    all.low = index_min(all.low, first.low);
    FOR_EACH (last, parts) {
      const Index *spread = stretched(first, last).spread;
      if (!spread)
        return (Footprint){0};
      all.spread = index_max(all.spread, spread);
    }
  }
  return all;
}
