// Lists of axes, used as small sets.
#include <string.h>

#include "ir/index/index.h"

int axes_find(Axes axes, const Var *axis) {
  for (int i = 0; i < axes.count; i++)
    if (axes.items[i] == axis)
      return i;
  return -1;
}

bool axis_is_called(const Var *axis, const char *name) {
  size_t length = strlen(name);
  return strncmp(axis->name, name, length) == 0 &&
         (!axis->name[length] || axis->name[length] == '.');
}

bool axes_contain(Axes axes, const Var *axis) {
  return axes_find(axes, axis) >= 0;
}

bool axes_meet(Axes a, Axes b) {
  FOR_EACH (axis, a)
    if (axes_contain(b, axis))
      return true;
  return false;
}

static bool axes_include(Axes whole, Axes part) {
  FOR_EACH (axis, part)
    if (!axes_contain(whole, axis))
      return false;
  return true;
}

Axes axes_union(Arena *arena, Axes a, Axes b) {
  Axes all = {0};
  if (axes_include(a, b))
    all = a;
  else if (axes_include(b, a))
    all = b;
  else
    for (int i = 0, j = 0; i < a.count || j < b.count;) {
      bool from_a = j == b.count || (i < a.count && a.items[i]->id <= b.items[j]->id);
      const Var *next = from_a ? a.items[i++] : b.items[j++];
      if (!all.count || LAST(all) != next)
        PUSH(arena, all, next);
    }
  all.capacity = all.count; // the items may be shared, so a push must copy them
  return all;
}

static Axes axes_where(Axes axes, Axes others, bool wanted) {
  Axes kept = {0};
  FOR_EACH (axis, axes)
    if (axes_contain(others, axis) == wanted)
      PUSH(axis->index->ir->arena, kept, axis);
  return kept;
}

Axes axes_among(Axes axes, Axes others) {
  return axes_where(axes, others, true);
}

Axes axes_without(Axes axes, Axes others) {
  return axes_where(axes, others, false);
}

bool axes_same(Axes a, Axes b) {
  return axes_include(a, b) && axes_include(b, a);
}

Axes axes_of(const Var *axis) {
  Axes axes = {0};
  if (axis)
    PUSH(axis->index->ir->arena, axes, axis);
  return axes;
}

Axes axes_joined(Axes first, Axes second) {
  first.capacity = 0; // the items may be shared, so a push must copy them
  FOR_EACH (axis, second)
    PUSH(axis->index->ir->arena, first, axis);
  return first;
}

bool axes_are_ragged(Axes axes) {
  FOR_EACH (axis, axes)
    if (axis_is_ragged(axis))
      return true;
  return false;
}

bool axes_are_plain(Axes axes) {
  FOR_EACH (axis, axes)
    if (!axis_is_plain(axis))
      return false;
  return true;
}

void axes_as_subscripts(Axes axes, const Index **subscripts) {
  FOR_EACH (axis, axes)
    subscripts[axis_at] = axis->index;
}
