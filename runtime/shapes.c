// Holds the shapes and strides of DLTensors to a function's. Each axis is an equation, and one with
// a single unknown is solved by bisection. Whatever was found, every axis is then checked.
#include "runtime/binding.h"

enum { LARGEST_BITS = 48 };

// A tensor with the axes of each `...` joined into one.
typedef struct ShapeView {
  const DLTensor *tensor;
  const RuntimeParameter *parameter;
  int32_t position; // among the call's tensors
  int64_t shape[MOST_AXES], strides[MOST_AXES];
  bool is_empty, is_scattered; // the latter if some `...` has no one stride
} ShapeView;

// Joins `count` axes from `first` on, given the elements of those after them. Says whether their
// extents are sizes.
static bool join_axes(ShapeView *view, int axis, int first, int count, int64_t *inner) {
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

static bool refuse(ShapeBinding *binding, const ShapeView *view, MisfitKind kind, int axis,
                   int other) {
  binding->findings.misfit = (Misfit){kind, view->position, axis, other};
  return false;
}

// The first tensor that has `...` says what it stands for.
static bool has_same_leading(ShapeBinding *binding, const ShapeView *view, int first, int count) {
  Leading *leading = &binding->findings.leading;
  const int64_t *extents = count ? &view->tensor->shape[first] : NULL;
  if (leading->count < 0)
    *leading = (Leading){extents, count, view->position};
  bool is_same = leading->count == count;
  for (int i = 0; is_same && i < count; i++)
    is_same = leading->extents[i] == extents[i];
  return is_same || refuse(binding, view, MISFIT_LEADING, first, leading->tensor);
}

static bool look_at(ShapeBinding *binding, ShapeView *view) {
  const DLTensor *tensor = view->tensor;
  const RuntimeParameter *parameter = view->parameter;
  view->is_empty = view->is_scattered = false;
  int ellipses = 0;
  for (int axis = 0; axis < parameter->rank; axis++)
    ellipses += parameter->ellipses >> axis & 1;
  int unnamed = tensor->ndim - (parameter->rank - ellipses);
  if (unnamed < 0 || (ellipses ? unnamed % ellipses : unnamed) || (tensor->ndim && !tensor->shape))
    return refuse(binding, view, MISFIT_RANK, 0, 0);
  int64_t inner = 1;
  for (int axis = parameter->rank - 1, first = tensor->ndim; axis >= 0; axis--) {
    bool is_ellipsis = ellipses && parameter->ellipses >> axis & 1;
    int count = is_ellipsis ? unnamed / ellipses : 1;
    first -= count;
    if (!join_axes(view, axis, first, count, &inner))
      return refuse(binding, view, MISFIT_EXTENT, axis, 0);
    if (is_ellipsis && !has_same_leading(binding, view, first, count))
      return false;
  }
  return true;
}

typedef bool Visitor(ShapeBinding *binding, const ShapeView *view);

// Stops at the first tensor that does not fit or is not accepted, and says whether there was none.
static bool accepts_all(ShapeBinding *binding, Visitor *accepts) {
  ShapeView view;
  view.position = 0;
  binding->findings.leading.count = -1;
  for (int i = 0; i < binding->function->parameter_count; i++)
    for (int item = 0; item < tensors_in(&binding->parameters[i]); item++, view.position++) {
      view.tensor = binding->tensors[view.position];
      view.parameter = &binding->parameters[i];
      if (view.tensor && !(look_at(binding, &view) && accepts(binding, &view)))
        return false;
    }
  return true;
}

static const RuntimeTerm *term_of(const ShapeBinding *binding, RuntimeOffset terms, int axis) {
  return record_at(binding->op, ((const RuntimeOffset *)record_at(binding->op, terms))[axis]);
}

enum { NO_UNKNOWN = -1, SEVERAL_UNKNOWNS = -2 };

static int find_unknown(const ShapeBinding *binding, const RuntimeTerm *term, int found) {
  if (term->kind > RUNTIME_PARAMETER)
    return find_unknown(binding, record_at(binding->op, term->right),
                        find_unknown(binding, record_at(binding->op, term->left), found));
  if (term->kind == RUNTIME_CONSTANT || binding->slots[term->right].is_known)
    return found;
  return found == NO_UNKNOWN || found == term->right ? (int)term->right : SEVERAL_UNKNOWNS;
}

// Says whether there is a value: nothing overflows, and each divisor is positive.
static bool evaluate(const ShapeBinding *binding, const RuntimeTerm *term, int64_t *value) {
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

static bool equals(const ShapeBinding *binding, const RuntimeTerm *term, int64_t wanted) {
  int64_t value = 0;
  return evaluate(binding, term, &value) && value == wanted;
}

static bool is_known_as(const ShapeBinding *binding, const RuntimeTerm *term, int64_t wanted) {
  return find_unknown(binding, term, NO_UNKNOWN) == NO_UNKNOWN && equals(binding, term, wanted);
}

// The least value of the slot at which a term that only rises, or only falls, has reached `wanted`.
static int64_t bisect(const ShapeBinding *binding, const RuntimeTerm *term, QuerySlot *slot,
                      int64_t wanted) {
  int64_t value = 0;
  bool must_rise = !evaluate(binding, term, &value) || value < wanted;
  int64_t low = 0;
  for (int64_t high = equals(binding, term, wanted) ? 0 : INT64_C(1) << LARGEST_BITS; low < high;) {
    slot->value = low + (high - low) / 2;
    if (evaluate(binding, term, &value) && (must_rise ? value < wanted : value > wanted))
      low = slot->value + 1;
    else
      high = slot->value;
  }
  return low;
}

typedef enum Solutions { NO_SOLUTION, ONE_SOLUTION, MANY_SOLUTIONS } Solutions;

// Leaves the term's one unknown at the least value that reaches `wanted`.
static Solutions solve(const ShapeBinding *binding, const RuntimeTerm *term, int unknown,
                       int64_t wanted) {
  QuerySlot *slot = &binding->slots[unknown];
  slot->value = 0;
  int64_t root = term->kind == RUNTIME_PARAMETER ? wanted : bisect(binding, term, slot, wanted);
  slot->value = (int64_t)((uint64_t)root + 1);
  bool has_second = equals(binding, term, wanted);
  slot->value = root;
  if (!holds_integer(&binding->parameters[unknown], root) || !equals(binding, term, wanted))
    return NO_SOLUTION;
  return has_second ? MANY_SOLUTIONS : ONE_SOLUTION;
}

// If the term has one unknown, gives that its only solution or, if there is no view to be true to,
// the least value that reaches `wanted`.
static void learn(ShapeBinding *binding, const RuntimeTerm *term, int64_t wanted,
                  const ShapeView *view, int axis) {
  int unknown = find_unknown(binding, term, NO_UNKNOWN);
  if (unknown < 0)
    return;
  QuerySlot *slot = &binding->slots[unknown];
  bool is_only = solve(binding, term, unknown, wanted) == ONE_SOLUTION;
  if (view ? is_only : holds_integer(&binding->parameters[unknown], slot->value))
    *slot = (QuerySlot){slot->value, true, (int16_t)axis, view ? view->position : 0};
  else
    *slot = (QuerySlot){0};
}

static bool stride_matters(const ShapeView *view, int axis) {
  return !view->is_empty && view->shape[axis] > 1;
}

static bool learn_from_shape(ShapeBinding *binding, const ShapeView *view) {
  for (int i = 0; i < view->parameter->rank; i++)
    learn(binding, term_of(binding, view->parameter->shape, i), view->shape[i], view, i);
  return true;
}

static bool learn_from_strides(ShapeBinding *binding, const ShapeView *view) {
  for (int i = 0; view->parameter->strides && i < view->parameter->rank; i++)
    if (stride_matters(view, i))
      learn(binding, term_of(binding, view->parameter->strides, i), view->strides[i], view, i);
  return true;
}

// A stride that is never taken could be anything. It is made to clear the other axes, as checks
// such as `ld >= N` expect.
static bool choose_idle_strides(ShapeBinding *binding, const ShapeView *view) {
  for (int i = 0; view->parameter->strides && i < view->parameter->rank; i++) {
    uint64_t others = 1;
    for (int j = 0; j < view->parameter->rank; j++)
      others *= j != i && view->shape[j] ? (uint64_t)view->shape[j] : 1;
    if (!stride_matters(view, i))
      learn(binding, term_of(binding, view->parameter->strides, i), (int64_t)others, NULL, i);
  }
  return true;
}

static bool may_have_its_shape(ShapeBinding *binding, const ShapeView *view) {
  for (int i = 0; i < view->parameter->rank; i++) {
    const RuntimeTerm *term = term_of(binding, view->parameter->shape, i);
    int unknown = find_unknown(binding, term, NO_UNKNOWN);
    if (unknown == NO_UNKNOWN && !equals(binding, term, view->shape[i]))
      return refuse(binding, view, MISFIT_EXTENT, i, 0);
    if (unknown >= 0 && solve(binding, term, unknown, view->shape[i]) == NO_SOLUTION)
      return refuse(binding, view, MISFIT_UNSOLVABLE, i, unknown);
  }
  return true;
}

static bool has_known_shape(ShapeBinding *binding, const ShapeView *view) {
  for (int i = 0; i < view->parameter->rank; i++)
    if (find_unknown(binding, term_of(binding, view->parameter->shape, i), NO_UNKNOWN) !=
        NO_UNKNOWN)
      return refuse(binding, view, MISFIT_UNDECIDED, i, 0);
  return true;
}

static bool has_its_strides(ShapeBinding *binding, const ShapeView *view) {
  RuntimeOffset strides = view->parameter->strides;
  uint64_t dense = 1;
  for (int i = view->parameter->rank - 1; i >= 0; dense *= (uint64_t)view->shape[i--])
    if (stride_matters(view, i) &&
        !(strides ? is_known_as(binding, term_of(binding, strides, i), view->strides[i])
                  : view->strides[i] == (int64_t)dense))
      return refuse(binding, view, MISFIT_STRIDES, i, 0);
  uintptr_t address = (uintptr_t)view->tensor->data + view->tensor->byte_offset;
  return view->is_empty || (!view->is_scattered && address % (view->parameter->bits / 8U) == 0) ||
         refuse(binding, view, MISFIT_STRIDES, 0, 0);
}

static int count_unknowns(const ShapeBinding *binding) {
  int count = 0;
  for (int i = 0; i < binding->function->parameter_count; i++)
    count += !binding->slots[i].is_known;
  return count;
}

// Shapes are trusted before strides, so each way is tried only when those before it are spent.
RUNTIME_LINKAGE int32_t DLPACK_SYMBOL(infer_numbers)(ShapeBinding *binding) {
  static Visitor *const ways[] = {learn_from_shape, learn_from_strides, choose_idle_strides, NULL};
  int unknowns = count_unknowns(binding);
  for (Visitor *const *way = ways;
       unknowns && *way && (way == ways || !binding->ignores_strides);) {
    if (!accepts_all(binding, *way))
      return KILN_BAD_SHAPE;
    int left = count_unknowns(binding);
    way = left < unknowns ? ways : way + 1;
    unknowns = left;
  }
  return KILN_OK;
}

RUNTIME_LINKAGE int32_t DLPACK_SYMBOL(check_shapes)(ShapeBinding *binding) {
  return accepts_all(binding, may_have_its_shape) &&
                 (count_unknowns(binding) == 0 || accepts_all(binding, has_known_shape))
             ? KILN_OK
             : KILN_BAD_SHAPE;
}

RUNTIME_LINKAGE int32_t DLPACK_SYMBOL(check_strides)(ShapeBinding *binding) {
  return accepts_all(binding, has_its_strides) ? KILN_OK : KILN_BAD_STRIDES;
}

static MisfitKind measure(const ShapeBinding *binding, RuntimeOffset terms, int axis,
                          int64_t *value) {
  const RuntimeTerm *term = term_of(binding, terms, axis);
  if (find_unknown(binding, term, NO_UNKNOWN) != NO_UNKNOWN)
    return MISFIT_UNDECIDED;
  return evaluate(binding, term, value) && *value >= 0 ? MISFIT_NONE : MISFIT_EXTENT;
}

// From the last axis to the first, a stride that is still open clears all that are known.
static void choose_strides(ShapeBinding *binding, const RuntimeParameter *parameter,
                           const int64_t *shape) {
  for (int i = parameter->rank - 1; i >= 0; i--) {
    int64_t most = 1;
    for (int j = 0; j < parameter->rank; j++) {
      int64_t reach = 0;
      if (measure(binding, parameter->strides, j, &reach) == MISFIT_NONE &&
          !__builtin_mul_overflow(reach, shape[j], &reach) && reach > most)
        most = reach;
    }
    learn(binding, term_of(binding, parameter->strides, i), most, NULL, i);
  }
}

// The misfit's `other` is 1 if it is about a stride. Dense strides are left out.
static Misfit lay_out(ShapeBinding *binding, RuntimeQuery *query) {
  const RuntimeParameter *parameter = &binding->parameters[query->parameter];
  MisfitKind kind = MISFIT_NONE;
  for (int i = 0; i < parameter->rank; i++)
    if ((kind = measure(binding, parameter->shape, i, &query->shape[i])))
      return (Misfit){kind, .axis = i};
  if (parameter->strides)
    choose_strides(binding, parameter, query->shape);
  for (int i = 0; parameter->strides && i < parameter->rank; i++)
    if ((kind = measure(binding, parameter->strides, i, &query->strides[i])))
      return (Misfit){kind, .axis = i, .other = 1};
  return (Misfit){0};
}

RUNTIME_LINKAGE MisfitKind DLPACK_SYMBOL(answer)(RuntimeQuery *query,
                                                 const DLTensor *const *tensors,
                                                 const RuntimeOp *op) {
  const RuntimeFunction *function =
      (const RuntimeFunction *)record_at(op, op->functions) + query->function;
  Question question = query->question;
  ShapeBinding binding = {op,
                          tensors,
                          .tensor_count = (size_t)function->tensor_count,
                          .function = function,
                          .parameters = record_at(op, function->parameters),
                          .slots = query->slots,
                          .ignores_strides =
                              question == ASK_NUMBERS_DENSE || question == ASK_FIT_DENSE,
                          .findings.leading.count = -1};
  if (question == ASK_NUMBERS || question == ASK_NUMBERS_DENSE)
    DLPACK_SYMBOL(infer_numbers)(&binding);
  else if (question == ASK_LAYOUT)
    binding.findings.misfit = lay_out(&binding, query);
  else if (question == ASK_OVERLAP)
    DLPACK_SYMBOL(check_overlaps)(&binding, query->addresses);
  else if (DLPACK_SYMBOL(check_shapes)(&binding) == KILN_OK && question == ASK_FIT)
    DLPACK_SYMBOL(check_strides)(&binding);
  query->findings = binding.findings;
  return binding.findings.misfit.kind;
}
