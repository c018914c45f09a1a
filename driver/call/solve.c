// Asks the runtime, which binds the tensors of DLPack entries, and puts its findings into words.
#include "driver/call/solve.h"

#include <inttypes.h>
#include <string.h>

#include "codegen/interface/dlpack.h"
#include "driver/names.h"
#include "ir/tensor/print.h"
#include "ir/tensor/signature.h"
#include "runtime/query.h"

typedef LIST(int) Positions; // among the function's parameters

typedef struct SolverInquiry {
  Call *call;
  Diagnostics *diagnostics;
  const RuntimeOp *records;
  LIST(const DLTensor *) tensors;
  Positions of_tensors, of_slots;
  RuntimeQuery query;
} SolverInquiry;

static const DLTensor *tensor_of(Arena *arena, const Param *param, const Array *array) {
  if (!array)
    return NULL;
  DLTensor tensor = {.ndim = array_for_caller(param, *array).rank,
                     .shape = (int64_t *)array->shape};
  return arena_copy(arena, &tensor, sizeof tensor);
}

static SolverInquiry inquiry_create(Call *call, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  Function *function = call->function;
  Unit *unit = unit_create(function, function->op, (Targets){0});
  Text records = dlpack_records(arena, (Units){.items = &unit, .count = 1});
  QuerySlot *slots = NEW_ARRAY(arena, QuerySlot, function->params.count + function->generics.count);
  SolverInquiry inquiry = {call, diagnostics, arena_copy(arena, records.data, records.length),
                           .query.slots = slots};
  FOR_EACH (param, function->params) {
    if (param->tensor) {
      PUSH(arena, inquiry.tensors, tensor_of(arena, param, call->arrays[param_at]));
      PUSH(arena, inquiry.of_tensors, param_at);
    }
    if (!param_is_argument(param))
      continue;
    if (call->origins[param_at])
      slots[inquiry.of_slots.count] =
          (QuerySlot){(int64_t)call->arguments[param_at].scalar.bits, .is_known = true};
    PUSH(arena, inquiry.of_slots, param_at);
  }
  return inquiry;
}

static MisfitKind ask(SolverInquiry *inquiry, Question question) {
  inquiry->query.question = question;
  return DLPACK_SYMBOL(answer)(&inquiry->query, inquiry->tensors.items, inquiry->records);
}

static const Param *param_of_tensor(const SolverInquiry *inquiry, int tensor) {
  return inquiry->call->function->params.items[inquiry->of_tensors.items[tensor]];
}

static void take_numbers(const SolverInquiry *inquiry) {
  Call *call = inquiry->call;
  FOR_EACH (position, inquiry->of_slots) {
    QuerySlot slot = inquiry->query.slots[position_at];
    if (!slot.is_known || call->origins[position])
      continue;
    call->arguments[position].scalar =
        scalar_from_int(call->function->params.items[position]->type, slot.value);
    call->origins[position] = arena_format(inquiry->diagnostics->arena, "axis %d of '%s'",
                                           slot.axis, param_of_tensor(inquiry, slot.tensor)->name);
  }
}

static Array axes_at(const int64_t *extents, int count) {
  Array axes = {.rank = count};
  for (int i = 0; i < count; i++)
    axes.shape[i] = extents[i];
  return axes;
}

static const char *axes_text(Arena *arena, Array axes) {
  return strchr(array_type_text(arena, &axes), '[');
}

_Noreturn static void reject(const Call *call, int position, const char *detail,
                             Diagnostics *diagnostics) {
  const Param *param = call->function->params.items[position];
  Array array = array_for_caller(param, *call->arrays[position]);
  fail(diagnostics, param->position, "'%s' is %s, but %s takes %s%s", param->name,
       array_type_text(diagnostics->arena, &array), function_name(call->function),
       tensor_type_text(param_public_tensor(param)), detail);
}

static bool has_ellipsis(const Function *function, const Param *param) {
  for (int i = 0; i < param->tensor->rank; i++)
    if (axis_is_ellipsis(function, param, i))
      return true;
  return false;
}

_Noreturn static void explain_misfit(const SolverInquiry *inquiry) {
  const Call *call = inquiry->call;
  Diagnostics *diagnostics = inquiry->diagnostics;
  Arena *arena = diagnostics->arena;
  Misfit misfit = inquiry->query.findings.misfit;
  int position = inquiry->of_tensors.items[misfit.tensor];
  const Param *param = call->function->params.items[position];
  Array given = array_for_caller(param, *call->arrays[position]);
  int rank = param_public_rank(param);
  if (misfit.kind == MISFIT_LEADING)
    fail(diagnostics, param->position, "'...' stands for %s in '%s', but for %s in '%s'",
         axes_text(arena, axes_at(given.shape + misfit.axis, given.rank - rank + 1)), param->name,
         axes_text(arena, call->leading), call->leader->name);
  if (misfit.kind == MISFIT_RANK && has_ellipsis(call->function, param))
    fail(diagnostics, param->position, "'%s' is %s, but %s takes at least %d ax%cs", param->name,
         array_type_text(arena, &given), function_name(call->function), rank - 1,
         rank == 2 ? 'i' : 'e');
  const char *detail = misfit.kind == MISFIT_RANK ? arena_format(arena, ", which has rank %d", rank)
                                                  : call_numbers_text(call, param);
  if (misfit.kind == MISFIT_UNSOLVABLE) {
    int axis = misfit.axis;
    for (int i = 0; i < misfit.axis; i++)
      axis += axis_is_ellipsis(call->function, param, i) ? call->leading.rank - 1 : 0;
    detail = arena_format(arena, "%s, and no %s makes %s equal %" PRId64, detail,
                          call->function->params.items[inquiry->of_slots.items[misfit.other]]->name,
                          index_text(param->tensor->shape[misfit.axis]), given.shape[axis]);
  }
  reject(call, position, detail, diagnostics);
}

// Whether a dimension shapes any tensor but an optional input that was left out.
static bool is_needed(const Call *call, const Param *dimension) {
  FOR_EACH (param, call->function->params)
    if (param->tensor && (call->arrays[param_at] || !param->present || param_is_written(param)) &&
        indices_mention(param->tensor->shape, param->tensor->rank, dimension))
      return true;
  return false;
}

static void settle_dimensions(Call *call, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  const Param *open = NULL;
  Names others = {0};
  FOR_EACH (param, call->function->params) {
    if (param->kind != PARAM_DIMENSION || call->origins[param_at])
      continue;
    if (!is_needed(call, param)) {
      call->arguments[param_at].scalar = scalar_from_int(param->type, 0);
      call->origins[param_at] = "unused";
    } else if (open) {
      PUSH(arena, others, param->name);
    } else {
      open = param;
    }
  }
  if (open)
    fail(diagnostics, open->position, "no array decides the dimension %s; give it as %s=VALUE%s",
         open->name, open->name,
         others.count ? arena_format(arena, " (also open: %s)", names_text(arena, others, "and"))
                      : "");
}

static void join_leading_axes(Call *call, Arena *arena) {
  FOR_EACH (param, call->function->params) {
    Array joined;
    if (!call->arrays[param_at] || !has_ellipsis(call->function, param) ||
        !call_shape_of(call, param, &joined))
      continue;
    joined.data = call->arrays[param_at]->data;
    call->arrays[param_at] = arena_copy(arena, &joined, sizeof joined);
  }
}

void call_solve_shapes(Call *call, Diagnostics *diagnostics) {
  SolverInquiry inquiry = inquiry_create(call, diagnostics);
  MisfitKind kind = ask(&inquiry, ASK_NUMBERS_DENSE);
  take_numbers(&inquiry);
  kind = kind ? kind : ask(&inquiry, ASK_FIT_DENSE);
  Leading leading = inquiry.query.findings.leading;
  if (leading.count >= 0) {
    call->leader = param_of_tensor(&inquiry, leading.tensor);
    call->leading = axes_at(leading.extents, leading.count);
  }
  if (kind && kind != MISFIT_UNDECIDED)
    explain_misfit(&inquiry);
  settle_dimensions(call, diagnostics);
  join_leading_axes(call, diagnostics->arena);
}
