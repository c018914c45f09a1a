// For x[B] + m[C], the usual body does nothing here, and the addition checks that C == B. The
// general body checks that C == B or that one is 1, and has
//
//   y[i] = x[i * (B > 1)] + m[i * (C > 1)]    for i < max(B, C) * min(B, C, 1)
//
// Such a joint size remembers its members, so that it does not grow when it meets one of them
// again, as it does in each layer of a network.
#include "frontends/onnx/broadcast.h"

#include "ir/numpy/movement.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"

static Sizes members_of(Site *site, const Index *size) {
  const Sizes *known = map_get(&site->importer->joint_sizes, size);
  Sizes members = known ? *known : (Sizes){0};
  if (!known)
    PUSH(site->ir->arena, members, size);
  return members;
}

static bool has_member(Sizes members, const Index *size) {
  FOR_EACH (member, members)
    if (prove_equal(NULL, member, size))
      return true;
  return false;
}

static bool is_part_of(Site *site, const Index *part, const Index *whole) {
  Sizes own = members_of(site, part);
  FOR_EACH (member, own)
    if (!has_member(members_of(site, whole), member))
      return false;
  return true;
}

// The order of the members is that of their ids, so that one set gives one size.
static const Index *joint_size(Site *site, const Index *a, const Index *b) {
  Sizes members = members_of(site, a);
  Sizes others = members_of(site, b);
  members.items = arena_copy(site->ir->arena, (const void *)members.items,
                             (size_t)members.count * sizeof(Index *));
  members.capacity = members.count;
  FOR_EACH (other, others) {
    if (has_member(members, other))
      continue;
    PUSH(site->ir->arena, members, other);
    for (int i = members.count - 1; i && members.items[i - 1]->id > other->id; i--) {
      members.items[i] = members.items[i - 1];
      members.items[i - 1] = other;
    }
  }
  const Index *largest = members.items[0];
  const Index *none_is_empty = index_constant(site->ir, 1);
  FOR_EACH (member, members) {
    largest = index_max(largest, member);
    none_is_empty = index_min(member, none_is_empty);
  }
  const Index *size = index_mul(largest, none_is_empty);
  *MAP_RECORD(&site->importer->joint_sizes, size, Sizes) = members;
  return size;
}

static const Expr *is_one(const Index *size) {
  return condition_equal(size, index_constant(size->ir, 1));
}

// What follows if a size is 1. Where min(N, 512) is, so is N.
static const Facts *assume_one(const Facts *facts, const Index *size) {
  const Atom *atom = index_as_atom(size);
  facts = facts_assume(facts, is_one(size), true);
  if (!atom || (atom->kind != ATOM_MIN && atom->kind != ATOM_MAX))
    return facts;
  if (decide(NULL, is_one(atom->left)) == NEVER)
    return assume_one(facts, atom->right);
  return decide(NULL, is_one(atom->right)) == NEVER ? assume_one(facts, atom->left) : facts;
}

// Whether an open size may be 1 where the other is not. Sizes from the data never stretch.
static bool may_stretch(Site *site, const Index *size, const Index *other) {
  if (size == other || index_is(size, 1) || index_has_length(size) || index_has_length(other) ||
      is_part_of(site, other, size))
    return false;
  const Facts *facts = site_no_empty_dimensions(site);
  return decide(facts, is_one(size)) != NEVER &&
         decide(assume_one(facts, size), is_one(other)) != ALWAYS;
}

static bool takes_as_equal(Site *site, const Index *a, const Index *b) {
  const Expr *is_equal = condition_equal(a, b);
  if (decide(NULL, is_equal) == NEVER || !importer_assumes(site->importer))
    return false;
  if (site->builder->path.uniform)
    site_assume(site, is_equal,
                arena_format(site->ir->arena, "%s == %s", index_text(a), index_text(b)));
  return true;
}

const Index *broadcast_size(Site *site, const Index *a, const Index *b) {
  if (index_is(a, 1) || index_is(b, 1))
    return index_is(a, 1) ? b : a;
  if (!may_stretch(site, a, b))
    return a;
  if (!may_stretch(site, b, a))
    return b;
  if (takes_as_equal(site, a, b))
    return a;
  const Expr *either = expr_binary(PRIM_OR, is_one(a), is_one(b));
  builder_require(site->builder, expr_binary(PRIM_OR, condition_equal(a, b), either),
                  "%s == %s or one of them is 1", index_text(a), index_text(b));
  return joint_size(site, a, b);
}

Shape broadcast_shape(Site *site, Shape a, Shape b) {
  if (a.count < b.count)
    return broadcast_shape(site, b, a);
  FOR_EACH (size, b) {
    const Index **joint = &a.items[a.count - b.count + size_at];
    *joint = broadcast_size(site, *joint, size);
  }
  return a;
}

Value stretch_open_sizes(Site *site, Value value, const Shape *shape, int kept) {
  Shape own = value_shape(value);
  Shape stretched = own;
  AxisSet changed = 0;
  for (int i = own.count - kept - 1, j = shape->count - 1; i >= 0 && j >= 0; i--, j--) {
    const Index *size = own.items[i];
    const Index *wanted = shape->items[j];
    if (!may_stretch(site, size, wanted) || takes_as_equal(site, size, wanted))
      continue;
    if (!is_part_of(site, size, wanted))
      builder_require(site->builder,
                      expr_binary(PRIM_OR, condition_equal(size, wanted), is_one(size)),
                      "%s is %s or 1", index_text(size), index_text(wanted));
    stretched.items[i] = wanted;
    changed |= 1U << i;
  }
  if (!changed)
    return value;
  Axes axes = shape_axes(site->ir, &stretched);
  const Index *subscripts[MAX_RANK];
  FOR_EACH (axis, axes) {
    const Index *last = index_max(index_plus(own.items[axis_at], -1), index_constant(site->ir, 0));
    const Index *stride = index_min(last, index_constant(site->ir, 1));
    subscripts[axis_at] =
        axis_set_has(changed, axis_at) ? index_mul(axis->index, stride) : axis->index;
  }
  return value_map(site->builder, "broadcast", axes, value_load(value, subscripts, NULL), TRUSTED);
}

void site_stretch(Site *site, const char *name, const Shape *shape) {
  site_let(site, name, stretch_open_sizes(site, site_value(site, name), shape, 0));
  check_stretches(site->builder, site_value(site, name), shape);
}

static Shape batch_of(Site *site, const char *name) {
  Shape shape = site_shape(site, name);
  shape.count = shape.count > 2 ? shape.count - 2 : 0;
  return shape;
}

void site_broadcast_batches(Site *site, const char *first, const char *second) {
  Shape batch = broadcast_shape(site, batch_of(site, first), batch_of(site, second));
  site_let(site, first, stretch_open_sizes(site, site_value(site, first), &batch, 2));
  site_let(site, second, stretch_open_sizes(site, site_value(site, second), &batch, 2));
}
