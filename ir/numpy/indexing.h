// NumPy's subscripts, for reading and for writing.
#ifndef KILN_IR_NUMPY_INDEXING_H
#define KILN_IR_NUMPY_INDEXING_H

#include "ir/numpy/value.h"

typedef enum SelectorKind { SELECT_SLICE, SELECT_AT, SELECT_NEW_AXIS, SELECT_REST } SelectorKind;

// One item between the brackets. A zeroed one is `:`.
typedef struct Selector {
  SelectorKind kind;
  Value at;                         // an integer, a tensor of them, or a mask
  const Value *start, *stop, *step; // NULL where they are left out
  bool clips; // bounds that change from round to round of a loop do, and may count from the end
} Selector;

// Some elements of a tensor: one for each point of `axes`.
typedef struct View {
  Axes axes;
  const Index *subscripts[MAX_RANK];
  const Expr *guard; // without which the subscripts may be out of bounds; NULL is true
  Trust trust;
} View;

// An integer element as a subscript. A negative literal or tensor element counts from the end,
// and so does a counter's formula that is seen to be negative in some round.
const Index *element_as_subscript(const Builder *builder, Value element, const Index *extent);

View view_select(Builder *builder, const Shape *shape, const Selector *selectors, int count);

// Whether it is proved that no two points are one element of a tensor of this rank.
bool view_is_injective(const View *view, int rank);

// For a store of one number through a lone mask: all elements, guarded by the mask. Else false.
bool view_of_mask(Builder *builder, const Shape *shape, const Selector *selectors, int count,
                  View *view);

Value value_select(Builder *builder, Value value, const Selector *selectors, int count);

// Applies one selector to one axis.
Value value_select_along(Builder *builder, Value value, Selector selector, int axis);
Value value_take_along_axis(Builder *builder, Value value, Value positions, int axis);

// `base` with `element` stored through the view, in order, where its guard holds. The element has
// the base's stored type, and `expr_state` in it is what it replaces.
Value value_scatter(Builder *builder, Value base, const View *view, const Expr *element);

#endif
