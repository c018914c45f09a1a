// The instructions of loads and stores. `vector_access` names them, for the lowering too.
#include <math.h>

#include "ir/schedule/vector_access.h"
#include "ir/tensor/butterflies.h"
#include "passes/schedule/cost/tally.h"
#include "passes/schedule/profile.h"

enum { GUARDED_LANE = 6 }; // instructions, with a branch, that LLVM makes for each
enum { PAGE_BYTES = 4096 };
enum { FAR = 1 << 20 }; // stands for a stride that is not a constant

// The change of an offset along an axis, without making an index of it.
typedef struct Stride {
  bool is_even;
  int64_t elements;
} Stride;

static Stride stride_of_index(const Index *index, const Var *axis) {
  Stride stride = {true, 0};
  for (int at = 0; axis && index_uses(index, axis) && at < index->count; at++) {
    Term term = index->items[at];
    int uses = 0;
    for (int i = 0; i < term.degree; i++)
      if (axes_contain(term.factors[i]->axes, axis))
        stride.is_even &= term.factors[i]->var && !uses++;
    if (uses || !stride.is_even)
      stride.elements += term.degree > 1 ? FAR : term.coefficient;
  }
  return stride;
}

// The dimension of a local that lies innermost, as `allocate` has it; -1 if it is in row-major
// order.
static int innermost_dimension(const PortTally *tally, const Stage *stage) {
  const Compute *producer = nest_find(tally->model->root, stage);
  const Nest *lanes = producer && producer->parent->role == ROLE_LANES ? producer->parent : NULL;
  bool is_across_rows = false;
  for (const Nest *loop = lanes; loop; loop = loop->parent)
    is_across_rows |= loop->axis == lanes->axis && loop->role == ROLE_PARALLEL;
  if (!is_across_rows && butterfly_axis(stage))
    return -1;
  int dimension = lanes ? axes_find(stage->axes, lanes->axis) : -1;
  return dimension < 0 ? stage->axes.count - 1 : dimension;
}

// NULL for a local whose dimensions are in an order of their own.
static const Index *flat_position(const PortTally *tally, CostReference reference) {
  const Tensor *tensor = reference.tensor;
  if (!tensor_is_local(tensor))
    return reference.subscripts[0];
  return innermost_dimension(tally, tensor->stage) < 0
             ? index_flatten(tensor->ir, reference.subscripts, tensor->shape, tensor->rank)
             : NULL;
}

static Stride stride_of(const PortTally *tally, CostReference reference, const Var *axis) {
  const Index *position = flat_position(tally, reference);
  if (position)
    return stride_of_index(position, axis);
  int innermost = innermost_dimension(tally, reference.tensor->stage);
  Stride stride = {true, 0};
  for (int i = 0; i < reference.rank; i++) {
    Stride own = stride_of_index(reference.subscripts[i], axis);
    stride.is_even &= own.is_even;
    stride.elements += i == innermost || !own.elements ? own.elements : FAR;
  }
  return stride;
}

// The copies of the innermost unrolled loop that touch neighbouring elements; 1 if there is none.
static int neighbouring_copies(const PortTally *tally, CostReference reference, const Expr *guard) {
  for (const CostLoop *loop = tally->block->loop; loop->outer; loop = loop->outer) {
    if (loop->nest->role != ROLE_UNROLLED || loop->nest->axis == tally->lane)
      continue;
    Stride stride = stride_of(tally, reference, loop->nest->axis);
    if (stride.is_even && stride.elements == 1)
      return guard && axes_contain(guard->axes, loop->nest->axis) ? 1 : (int)round(loop->trips);
  }
  return 1;
}

static AccessShape shape_of(const PortTally *tally, CostReference reference, const Expr *guard) {
  Stride stride = stride_of(tally, reference, tally->lane);
  const Param *param = reference.tensor->param;
  bool is_strided = !stride.is_even || (stride.elements != 0 && stride.elements != 1);
  return (AccessShape){reference.tensor->type,
                       tally->lanes,
                       stride.is_even,
                       stride.elements,
                       is_strided ? neighbouring_copies(tally, reference, guard) : 1,
                       .is_store = reference.is_store,
                       .is_partial = tally->is_partial,
                       .has_gaps = param && param->strides,
                       .may_change = tensor_is_local(reference.tensor),
                       .widest = tally->model->target->vector_bytes / tally->lanes,
                       .can_interleave = tally->model->target->has_interleaving};
}

static bool has_masks(const PortTally *tally, AccessShape shape) {
  const Target *target = tally->model->target;
  return target->has_lane_masks || (target->has_masked_loads && type_bytes(shape.type) >= 4);
}

static void tally_contiguous(PortTally *tally, AccessShape shape, double count, bool is_local) {
  bool is_masked = (shape.is_partial && !is_local) || shape.is_guarded;
  const Target *target = tally->model->target;
  double *accesses = shape.is_store ? &tally->stores : &tally->loads;
  *accesses += count * (is_local ? 1 : target->costs->unaligned);
  if (is_masked && !shape.is_guarded && tally->known_rest && !target->has_lane_masks) {
    // It goes in pieces whose sizes are powers of two.
    *accesses += count * (__builtin_popcount((unsigned)tally->known_rest) - 1);
    tally->shuffles += count * (__builtin_popcount((unsigned)tally->known_rest) - 1);
  } else if (is_masked && !has_masks(tally, shape))
    tally->stalls += count * shape.lanes;
  else if (is_masked)
    tally->stalls += count * (shape.is_store ? target->costs->masked_store : 0.5);
}

static void tally_vectors(PortTally *tally, AccessShape shape, double count, bool is_local) {
  double *accesses = shape.is_store ? &tally->stores : &tally->loads;
  VectorAccess access = vector_access(shape);
  double parts = fabs((double)shape.stride);
  switch (access.kind) {
  case VECTOR_BROADCAST:
    *accesses += count;
    tally->shuffles += type_bytes(shape.type) < 4 && shape.lanes > 1 ? count : 0;
    break;
  case VECTOR_CONTIGUOUS:
    tally_contiguous(tally, shape, count, is_local);
    break;
  case VECTOR_INTERLEAVED:
    *accesses += count;
    tally->shuffles += count;
    break;
  case VECTOR_SHUFFLED:
    *accesses += access.unroll_factor > 1 ? count : count * parts;
    tally->shuffles += count * parts * (shape.lanes * type_bytes(shape.type) > 16 ? 1.5 : 1);
    break;
  case VECTOR_SPREAD:
    parts = (parts > WORD_BYTES ? 2 : 1) * fmax((double)WORD_BYTES / shape.widest, 1);
    *accesses += count * parts * 2 / access.unroll_factor;
    tally->shuffles += count * (parts + (shape.widest < WORD_BYTES ? parts / 2 : 0));
    break;
  case VECTOR_TRANSPOSED:
    if (shape.unroll_factor % access.unroll_factor) { // the last copies share in smaller groups
      AccessShape rest = shape;
      rest.unroll_factor %= access.unroll_factor;
      tally_vectors(tally, rest, count * rest.unroll_factor / shape.unroll_factor, is_local);
      count -= count * rest.unroll_factor / shape.unroll_factor;
    }
    parts = (double)shape.lanes / access.unroll_factor;
    *accesses += count * parts;
    tally->shuffles +=
        count * (log2(access.unroll_factor) + (parts - 1) * tally->model->target->costs->transpose);
    tally->stalls +=
        shape.is_even ? 0 : count * parts * tally->model->target->costs->gathered_lane / 2;
    tally->scalars += count * parts * (shape.stride < FAR ? 0 : shape.is_partial ? 3 : 0.5);
    tally->registers += (access.unroll_factor - 1) * tally->vectors;
    // Lanes that lie whole pages apart contend for one set of the first cache.
    if (shape.is_even && shape.stride < FAR &&
        shape.stride * type_bytes(shape.type) % PAGE_BYTES == 0)
      tally->stalls += count * parts;
    break;
  case VECTOR_PIXELS:
    tally->stalls += count * shape.lanes * tally->model->target->costs->gathered_lane *
                     (access.unroll_factor == 3 ? 1.5 : 1) / access.unroll_factor;
    tally->arithmetic += count;
    break;
  case VECTOR_GATHERED:
    tally->stalls += count * shape.lanes * tally->model->target->costs->gathered_lane *
                     (shape.is_store || (shape.is_guarded && !has_masks(tally, shape)) ? 2 : 1);
    break;
  }
}

static void tally_access(PortTally *tally, CostReference reference, double count,
                         const Expr *guard) {
  PUSH(tally->model->arena, tally->block->references, reference);
  const Index *position = flat_position(tally, reference);
  for (int i = 0; i < (position ? 1 : reference.rank); i++)
    tally_index(tally, position ? position : reference.subscripts[i]);
  for (const CostLoop *loop = tally->block->loop; loop->outer; loop = loop->outer)
    if (loop->nest->tail == TAIL_CLAMP && !tensor_is_local(reference.tensor) &&
        index_uses(reference.subscripts[0], loop->nest->axis))
      tally->pointers += loop->trips;
  AccessShape shape = shape_of(tally, reference, guard);
  guard = guard && prim_is_check(guard->prim) && expr_is_number(guard->operands[1], 1)
              ? NULL
              : guard; // it holds, or the call ends
  bool is_local = tensor_is_local(reference.tensor);
  double masked = !guard || !varies_in_lanes(tally, guard->axes) ? 0
                  : guard->has_loads || reference.is_store       ? 1
                                                                 : tally->border_share;
  tally->scalars += tally->lane ? 0 : count; // each point has its own address
  if (guard && !(tally->has_known_places && guard->axes.count == 1 && masked > 0)) {
    tally->scalars += tally->model->target->costs->guard * count / tally->vectors;
    tally->has_branches |= !guard->has_loads;
  }
  tally_vectors(tally, shape, count * (1 - masked), is_local);
  shape.is_guarded = true;
  if (masked <= 0)
    return;
  tally_vectors(tally, shape, count * masked, is_local);
  tally->code += count * (has_masks(tally, shape) ? GUARDED_LANE : GUARDED_LANE * shape.lanes);
}

// The copies of a stencil or a window come upon the same elements, which are loaded once.
static double share_of_new_loads(PortTally *tally, const Expr *load, Exprs nodes) {
  double share = 1;
  CostReference reference = {load->tensor, load->indices, .rank = load->index_count};
  if (vector_access(shape_of(tally, reference, load_guard(load))).kind >= VECTOR_TRANSPOSED)
    return share;
  const Index *offset = load->index_count ? load->indices[0] : NULL;
  for (const CostLoop *loop = tally->block->loop; loop->outer; loop = loop->outer) {
    const Var *axis = loop->nest->axis;
    if (loop->nest->role != ROLE_UNROLLED || !axes_contain(load->axes, axis) || loop->trips < 2)
      continue;
    bool is_shared = next_point_loads_it(load, nodes, axis);
    share /= is_shared ? loop->trips : 1;
    tally->registers += is_shared ? tally->vectors : 0;
    for (const CostLoop *outer = loop->outer; outer->outer; outer = outer->outer)
      if (outer->nest->role == ROLE_UNROLLED && outer->trips > 1 &&
          !tensor_is_local(load->tensor) && index_uses(offset, outer->nest->axis) &&
          index_stride(offset, axis) &&
          index_stride(offset, axis) == index_stride(offset, outer->nest->axis)) {
        // LLVM keeps each element in a register from its first use to its last.
        share *= (loop->trips + outer->trips - 1) / (loop->trips * outer->trips);
        tally->registers +=
            (loop->trips - 1) * (varies_in_lanes(tally, load->axes) ? tally->vectors : 1);
      }
  }
  return load_guard(load) ? (1 + share) / 2 : share; // the guards of two copies may differ
}

static bool is_in_block(const PortTally *tally, const Stage *stage) {
  FOR_EACH (own, tally->block->stages)
    if (own->fields[0].tensor->stage == stage && stage)
      return true;
  return false;
}

double tally_load(PortTally *tally, const Expr *load, Exprs nodes) {
  double share = share_of_new_loads(tally, load, nodes);
  if (!is_in_block(tally, load->tensor->stage))
    tally_access(tally, (CostReference){load->tensor, load->indices, .rank = load->index_count},
                 count_evaluations(tally, load->axes) * share, load_guard(load));
  return share;
}

// A local that its own block reads is taken to stay in a register.
void tally_result(PortTally *tally, const Stage *stage, Exprs nodes) {
  const Tensor *tensor = stage->fields[0].tensor;
  double count = count_evaluations(tally, stage->axes);
  if (stage_is_store(stage)) {
    if (stage->fields[0].value->has_state)
      tally_access(tally, (CostReference){tensor, stage->subscripts, .rank = 1}, count,
                   stage->condition);
    tally_access(tally, (CostReference){tensor, stage->subscripts, 1, true}, count,
                 stage->condition);
    return;
  }
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD && node->tensor->stage == tensor->stage)
      return;
  const Index **subscripts = NEW_ARRAY(tally->model->arena, const Index *, stage->axes.count);
  axes_as_subscripts(stage->axes, subscripts);
  CostReference reference = {tensor, subscripts, stage->axes.count, true};
  if (stage->kind == STAGE_REDUCE)
    PUSH(tally->model->arena, tally->block->references, reference);
  else
    tally_access(tally, reference, count, NULL);
}
