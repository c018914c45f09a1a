// Finds a written tensor that shares a byte with another.
//
// Sorting by address leaves the pairs whose extents cross. Such views may still interleave, as
// x[:, :4] and x[:, 4:] do. Counting the first's elements up from its start, and the second's down
// from its end, they meet if some sum of both's strides, each taken at most as often as its axis
// allows, covers the distance. That is a bounded linear Diophantine equation, as in NumPy's
// `shares_memory`. A search from the longest stride down solves it in a few steps for slices.

#include "runtime/binding.h"

// A longer search counts as an overlap. No memory holds a longer tensor.
enum { MOST_TRIES = 100000, LONGEST_BITS = 56 };

typedef struct Extent {
  int64_t begin, end;
  const DLTensor *tensor;
  int32_t parameter, item, position; // the last is among the call's tensors
  int32_t width;                     // of an element
} Extent;

typedef struct StrideStep {
  int64_t bytes, most; // a stride, and how often it can be taken
} StrideStep;

typedef struct OverlapSearch {
  StrideStep *steps; // from the longest down, and no two of one length
  int count, tries;
  int64_t slack; // how far a sum may fall short, since elements have a width
} OverlapSearch;

static int64_t common_divisor(int64_t a, int64_t b) {
  while (b) {
    int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

static int64_t reach_from(const OverlapSearch *search, int first) {
  int64_t reach = search->slack;
  for (int i = first; i < search->count; i++)
    reach += search->steps[i].bytes * search->steps[i].most;
  return reach;
}

static bool can_cover(OverlapSearch *search, int first, int64_t distance) {
  if (first == search->count)
    return distance <= search->slack;
  // The longer steps add up to a multiple of their divisor, and the others must make up the rest.
  int64_t divisor = 0;
  for (int i = first; i < search->count; i++) {
    divisor = common_divisor(divisor, search->steps[i].bytes);
    if (divisor && distance % divisor > reach_from(search, i + 1))
      return false;
  }
  StrideStep step = search->steps[first];
  int64_t others = reach_from(search, first + 1);
  for (int64_t times = distance / step.bytes < step.most ? distance / step.bytes : step.most;
       times >= 0 && distance - times * step.bytes <= others; times--)
    if (++search->tries > MOST_TRIES || can_cover(search, first + 1, distance - times * step.bytes))
      return true;
  return false;
}

static void add_step(OverlapSearch *search, StrideStep step) {
  if (step.bytes <= 0 || step.most <= 0)
    return;
  for (int i = 0; i < search->count; i++)
    if (search->steps[i].bytes == step.bytes) {
      search->steps[i].most += step.most;
      return;
    }
  int at = search->count++;
  for (; at && search->steps[at - 1].bytes < step.bytes; at--)
    search->steps[at] = search->steps[at - 1];
  search->steps[at] = step;
}

static void add_steps(OverlapSearch *search, const Extent *extent) {
  const DLTensor *tensor = extent->tensor;
  int64_t width = extent->width;
  search->slack += width - 1;
  int64_t dense = 1;
  for (int i = tensor->ndim - 1; i >= 0; dense *= tensor->strides ? 1 : tensor->shape[i], i--)
    if (tensor->shape[i] > 1)
      add_step(search, (StrideStep){width * (tensor->strides ? tensor->strides[i] : dense),
                                    tensor->shape[i] - 1});
}

// An axis of length 1 gives no step, and `...` may stand for any number of those.
static size_t count_steps(const DLTensor *tensor) {
  size_t count = 0;
  for (int i = 0; i < tensor->ndim; i++)
    count += tensor->shape[i] > 1;
  return count;
}

// Not inlined, so that each pair gives its stack back.
__attribute__((noinline)) static bool share_a_byte(const Extent *first, const Extent *second) {
  size_t room = 1 + count_steps(first->tensor) + count_steps(second->tensor);
  OverlapSearch search = {.steps = __builtin_alloca(room * sizeof(StrideStep))};
  add_steps(&search, first);
  add_steps(&search, second);
  return can_cover(&search, 0, second->end - 1 - first->begin);
}

// A tensor has none if it is empty, or if the function will refuse its strides or sizes.
static bool find_extent(const DLTensor *tensor, uintptr_t address, Extent *extent) {
  const uint64_t longest = UINT64_C(1) << LONGEST_BITS;
  if (!tensor || !address)
    return false;
  uint64_t elements = 1;
  for (int i = tensor->ndim - 1; i >= 0; i--) {
    uint64_t stride = tensor->strides ? (uint64_t)tensor->strides[i] : elements;
    uint64_t reach = 0;
    if (!tensor->shape[i] || __builtin_mul_overflow(tensor->shape[i] - 1, stride, &reach) ||
        reach > longest || (elements += reach) > longest)
      return false;
  }
  extent->tensor = tensor;
  extent->begin = (int64_t)(address % (16 * longest));
  extent->end = extent->begin + (int64_t)elements * extent->width;
  return true;
}

// Shell's sort, since qsort may allocate.
static void sort_by_address(Extent *extents, size_t count) {
  for (size_t gap = count; gap > 1;) {
    gap = gap / 3 + 1;
    for (size_t i = gap; i < count; i++) {
      Extent moved = extents[i];
      size_t at = i;
      for (; at >= gap && extents[at - gap].begin > moved.begin; at -= gap)
        extents[at] = extents[at - gap];
      extents[at] = moved;
    }
  }
}

static bool may_share(const ShapeBinding *binding, const Extent *a, const Extent *b) {
  const RuntimeParameter *first = &binding->parameters[a->parameter];
  const RuntimeParameter *second = &binding->parameters[b->parameter];
  bool are_paired = first->in_place == b->parameter + 1 || second->in_place == a->parameter + 1;
  return (!first->is_written && !second->is_written) ||
         (are_paired && a->item == b->item && a->begin == b->begin);
}

RUNTIME_LINKAGE int32_t DLPACK_SYMBOL(check_overlaps)(ShapeBinding *binding,
                                                      const uintptr_t *addresses) {
  Extent *extents = __builtin_alloca((binding->tensor_count + 1) * sizeof *extents);
  size_t count = 0;
  for (int i = 0, next = 0; i < binding->function->parameter_count; i++)
    for (int item = 0; item < tensors_in(&binding->parameters[i]); item++, next++) {
      extents[count] = (Extent){.parameter = i, item, next, binding->parameters[i].bits / 8};
      count += find_extent(binding->tensors[next], addresses[next], &extents[count]);
    }
  sort_by_address(extents, count);
  for (size_t i = 0; i < count; i++)
    for (size_t j = i + 1; j < count && extents[j].begin < extents[i].end; j++)
      if (!may_share(binding, &extents[i], &extents[j]) && share_a_byte(&extents[i], &extents[j])) {
        binding->findings.misfit =
            (Misfit){MISFIT_OVERLAP, extents[i].position, .other = extents[j].position};
        return KILN_OVERLAP;
      }
  return KILN_OK;
}
