// Holds the shapes and strides of DLTensors to a function's. Each axis is an equation, and one with
// a single unknown is solved by bisection. Whatever was found, every axis is then checked.
#include "codegen/runtime/binding.h"

enum { MOST_AXES = 16, LARGEST_BITS = 48 };

// A tensor with the axes of each `...` joined into one.
typedef struct View {
  const DLTensor *tensor;
  const RuntimeParameter *parameter;
  const int64_t *leading; // the extents that `...` stands for
  int leading_count;
  int64_t shape[MOST_AXES], strides[MOST_AXES];
  bool is_empty, is_scattered; // the latter if some `...` has no one stride
} View;

// Joins `count` axes from `first` on, given the elements of those after them. Says whether their
// extents are sizes.
static bool join_axes(View *view, int axis, int first, int count, int64_t *inner) {
  const DLTensor *tensor = view->tensor;
  int64_t *extent = &view->shape[axis];
  *extent = 1;
  for (int i = first + count - 1; i >= first; i--) {
    uint64_t stride = (uint64_t)(tensor->strides ? tensor->strides[i] : *inner);
    if (*extent == 1)
      view->strides[axis] = (int64_t)stride;
    else if (tensor->shape[i] > 1)
      view->is_scattered |= stride != (uint64_t)view->strides[axis] * (uint64_t)*extent;
    if (tensor->shape[i] < 0 || __builtin_mul_overflow(*extent, tensor->shape[i], extent))
      return false;
    *inner = (int64_t)((uint64_t)*inner * (uint64_t)tensor->shape[i]);
  }
  view->is_empty |= *extent == 0;
  return true;
}

// Says whether the tensor has the right rank, and the same `...` as the view's previous tensors.
static bool look_at(View *view, const RuntimeParameter *parameter, const DLTensor *tensor) {
  view->tensor = tensor;
  view->parameter = parameter;
  view->is_empty = view->is_scattered = false;
  if (tensor->ndim < 0 || (tensor->ndim && !tensor->shape))
    return false;
  int ellipses = 0;
  for (int axis = 0; axis < parameter->rank; axis++)
    ellipses += parameter->ellipses >> axis & 1;
  int unnamed = tensor->ndim - (parameter->rank - ellipses);
  if (ellipses && view->leading_count < 0)
    view->leading_count = unnamed / ellipses;
  if (unnamed < 0 || unnamed != ellipses * view->leading_count)
    return false;
  int64_t inner = 1;
  for (int axis = parameter->rank - 1, first = tensor->ndim; axis >= 0; axis--) {
    bool is_ellipsis = parameter->ellipses >> axis & 1;
    int count = is_ellipsis ? view->leading_count : 1;
    first -= count;
    if (!join_axes(view, axis, first, count, &inner))
      return false;
    for (int i = 0; is_ellipsis && i < count; i++) {
      view->leading = view->leading ? view->leading : &tensor->shape[first];
      if (view->leading[i] != tensor->shape[first + i])
        return false;
    }
  }
  return true;
}

typedef bool Visitor(Binding *binding, const View *view);

// Stops at the first tensor that does not fit or is not accepted, and says whether there was none.
static bool accepts_all(Binding *binding, Visitor *accepts) {
  View view;
  view.leading = NULL;
  view.leading_count = -1;
  const DLTensor *const *next = binding->tensors;
  for (int i = 0; i < binding->function->parameter_count; i++)
    for (int item = 0; item < tensors_in(&binding->parameters[i]); item++, next++)
      if (*next && !(look_at(&view, &binding->parameters[i], *next) && accepts(binding, &view)))
        return false;
  return true;
}

static const RuntimeTerm *term_of(const Binding *binding, RuntimeOffset terms, int axis) {
  return record_at(binding->op, ((const RuntimeOffset *)record_at(binding->op, terms))[axis]);
}

enum { NO_UNKNOWN = -1, SEVERAL_UNKNOWNS = -2 };

static int find_unknown(const Binding *binding, const RuntimeTerm *term, int found) {
  if (term->kind > RUNTIME_PARAMETER)
    return find_unknown(binding, record_at(binding->op, term->right),
                        find_unknown(binding, record_at(binding->op, term->left), found));
  if (term->kind == RUNTIME_CONSTANT || binding->slots[term->right].is_known)
    return found;
  return found == NO_UNKNOWN || found == term->right ? (int)term->right : SEVERAL_UNKNOWNS;
}

// Says whether there is a value: nothing overflows, and each divisor is positive.
static bool evaluate(const Binding *binding, const RuntimeTerm *term, int64_t *value) {
  int64_t left = 0;
  int64_t right = 0;
  if (term->kind <= RUNTIME_PARAMETER) {
    *value = term->kind == RUNTIME_CONSTANT ? term->right : binding->slots[term->right].value;
    return true;
  }
  if (!evaluate(binding, record_at(binding->op, term->left), &left) ||
      !evaluate(binding, record_at(binding->op, term->right), &right))
    return false;
  if (term->kind == RUNTIME_ADD)
    return !__builtin_add_overflow(left, right, value);
  if (term->kind == RUNTIME_MUL)
    return !__builtin_mul_overflow(left, right, value);
  if (term->kind == RUNTIME_MIN || term->kind == RUNTIME_MAX) {
    *value = (left < right) == (term->kind == RUNTIME_MIN) ? left : right;
    return true;
  }
  if (right <= 0)
    return false;
  bool is_below = left % right < 0;
  *value = term->kind == RUNTIME_DIV ? left / right - is_below : left % right + is_below * right;
  return true;
}

static bool equals(const Binding *binding, const RuntimeTerm *term, int64_t wanted) {
  int64_t value = 0;
  return evaluate(binding, term, &value) && value == wanted;
}

static bool is_known_as(const Binding *binding, const RuntimeTerm *term, int64_t wanted) {
  return find_unknown(binding, term, NO_UNKNOWN) == NO_UNKNOWN && equals(binding, term, wanted);
}

// The least value of the slot at which a term that only rises, or only falls, has reached `wanted`.
static int64_t bisect(const Binding *binding, const RuntimeTerm *term, Slot *slot, int64_t wanted) {
  int64_t value = 0;
  bool must_rise = !evaluate(binding, term, &value) || value < wanted;
  int64_t low = 0;
  for (int64_t high = INT64_C(1) << LARGEST_BITS; low < high;) {
    slot->value = low + (high - low) / 2;
    if (evaluate(binding, term, &value) && (must_rise ? value < wanted : value > wanted))
      low = slot->value + 1;
    else
      high = slot->value;
  }
  return low;
}

// If the term has one unknown, gives that its only solution or, unless `is_exact`, the least value
// that reaches `wanted`.
static void solve(Binding *binding, const RuntimeTerm *term, int64_t wanted, bool is_exact) {
  int unknown = find_unknown(binding, term, NO_UNKNOWN);
  if (unknown < 0)
    return;
  Slot *slot = &binding->slots[unknown];
  int64_t root = term->kind == RUNTIME_PARAMETER ? wanted : bisect(binding, term, slot, wanted);
  slot->value = (int64_t)((uint64_t)root + 1);
  bool has_second = equals(binding, term, wanted);
  slot->value = root;
  if (!holds_integer(&binding->parameters[unknown], root) ||
      (is_exact && (has_second || !equals(binding, term, wanted))))
    *slot = (Slot){0};
  else
    slot->is_known = true;
}

static bool stride_matters(const View *view, int axis) {
  return !view->is_empty && view->shape[axis] > 1;
}

static bool learn_from_shape(Binding *binding, const View *view) {
  for (int i = 0; i < view->parameter->rank; i++)
    solve(binding, term_of(binding, view->parameter->shape, i), view->shape[i], true);
  return true;
}

static bool learn_from_strides(Binding *binding, const View *view) {
  for (int i = 0; view->parameter->strides && i < view->parameter->rank; i++)
    if (stride_matters(view, i))
      solve(binding, term_of(binding, view->parameter->strides, i), view->strides[i], true);
  return true;
}

// A stride that is never taken could be anything. It is made to clear the other axes, as checks
// such as `ld >= N` expect.
static bool choose_idle_strides(Binding *binding, const View *view) {
  for (int i = 0; view->parameter->strides && i < view->parameter->rank; i++) {
    uint64_t others = 1;
    for (int j = 0; j < view->parameter->rank; j++)
      others *= j != i && view->shape[j] ? (uint64_t)view->shape[j] : 1;
    if (!stride_matters(view, i))
      solve(binding, term_of(binding, view->parameter->strides, i), (int64_t)others, false);
  }
  return true;
}

static bool has_its_shape(Binding *binding, const View *view) {
  for (int i = 0; i < view->parameter->rank; i++)
    if (!is_known_as(binding, term_of(binding, view->parameter->shape, i), view->shape[i]))
      return false;
  return true;
}

static bool has_its_strides(Binding *binding, const View *view) {
  RuntimeOffset strides = view->parameter->strides;
  uint64_t dense = 1;
  for (int i = view->parameter->rank - 1; i >= 0; dense *= (uint64_t)view->shape[i--])
    if (stride_matters(view, i) &&
        !(strides ? is_known_as(binding, term_of(binding, strides, i), view->strides[i])
                  : view->strides[i] == (int64_t)dense))
      return false;
  uintptr_t address = (uintptr_t)view->tensor->data + view->tensor->byte_offset;
  return view->is_empty || (!view->is_scattered && address % (view->parameter->bits / 8U) == 0);
}

static int count_unknowns(const Binding *binding) {
  int count = 0;
  for (int i = 0; i < binding->function->parameter_count; i++)
    count += !binding->slots[i].is_known;
  return count;
}

// Shapes are trusted before strides, so each way is tried only when those before it are spent.
RUNTIME_LINKAGE int32_t DLPACK_SYMBOL(infer_numbers)(Binding *binding) {
  static Visitor *const ways[] = {learn_from_shape, learn_from_strides, choose_idle_strides, NULL};
  int unknowns = count_unknowns(binding);
  for (Visitor *const *way = ways; unknowns && *way;) {
    if (!accepts_all(binding, *way))
      return KILN_BAD_SHAPE;
    int left = count_unknowns(binding);
    way = left < unknowns ? ways : way + 1;
    unknowns = left;
  }
  return KILN_OK;
}

RUNTIME_LINKAGE int32_t DLPACK_SYMBOL(check_shapes)(Binding *binding) {
  return accepts_all(binding, has_its_shape) ? KILN_OK : KILN_BAD_SHAPE;
}

RUNTIME_LINKAGE int32_t DLPACK_SYMBOL(check_strides)(Binding *binding) {
  return accepts_all(binding, has_its_strides) ? KILN_OK : KILN_BAD_STRIDES;
}
