// Each stage is run point by point into a tensor of its own. Values live in one array, by node id.
#include "ir/tensor/interpret.h"

#include <stdlib.h>
#include <string.h>

#include "ir/tensor/consts.h"
#include "ir/tensor/repeat.h"
#include "ir/text/text.h"
#include "kiln/runtime.h"

typedef struct TensorMemory {
  char *data;
  int64_t shape[MAX_RANK];
  int64_t bytes;          // of its elements
  const int64_t *strides; // NULL if it is dense
} TensorMemory;

typedef struct InterpreterInquiry {
  Failure failure;
  int64_t effort; // what is left, in expressions to evaluate
} InterpreterInquiry;

typedef struct Machine {
  const Function *function;
  const Argument *arguments;
  Arena *arena;
  uint64_t *values; // of expressions and variables
  Map storage;      // of a parameter's value on entry, or of a stage's tensor
  Scalar state[MAX_FIELDS];
  long double sums[MAX_FIELDS];
  bool overflowed, bad_index, failed_check;
  InterpreterInquiry *inquiry; // NULL unless it looks for a failure
} Machine;

// An inquiry that has no effort left ends as a bad index does, but notes nothing.
static void spend(Machine *machine, int64_t effort) {
  if (machine->inquiry && (machine->inquiry->effort -= effort) < 0)
    machine->bad_index = true;
}

static int note_failure(const Machine *machine, int status, Position position, const char *reason) {
  InterpreterInquiry *inquiry = machine->inquiry;
  if (inquiry && inquiry->effort >= 0 && inquiry->failure.status == KILN_OK)
    inquiry->failure = (Failure){status, position, .reason = reason};
  return status;
}

static int64_t leaf_value(void *state, const Atom *leaf) {
  const Machine *machine = state;
  return (int64_t)machine->values[leaf->var ? leaf->var->id : leaf->value->id];
}

static int64_t evaluate_index(Machine *machine, const Index *index) {
  return index_evaluate(index, leaf_value, machine, &machine->overflowed);
}

static Scalar value_of(const Machine *machine, const Expr *expr) {
  return (Scalar){expr->type, machine->values[expr->id]};
}

static TensorMemory *storage_of(const Machine *machine, const Tensor *tensor) {
  return map_get(&machine->storage, tensor->stage ? (const void *)tensor : tensor->param);
}

// NULL, with the failure noted, if a subscript is out of range. Valid IR checks first, so this only
// keeps hand-written IR from doing harm.
static char *element(Machine *machine, const Tensor *tensor, const Index *const *subscripts) {
  const TensorMemory *storage = storage_of(machine, tensor);
  int64_t offset = 0;
  for (int i = 0; i < tensor->rank; i++) {
    int64_t subscript = evaluate_index(machine, subscripts[i]);
    machine->bad_index |= subscript < 0 || subscript >= storage->shape[i];
    if (machine->bad_index)
      return NULL;
    offset = storage->strides ? offset + subscript * storage->strides[i]
                              : offset * storage->shape[i] + subscript;
  }
  machine->bad_index |= !storage->data;
  return machine->bad_index ? NULL : storage->data + offset * type_bytes(tensor->type);
}

static Scalar attr_value(const Machine *machine, const Param *attr) {
  int at = 0;
  while (machine->function->params.items[at] != attr)
    at++;
  return machine->arguments[at].scalar;
}

static uint64_t evaluate(Machine *machine, const Expr *expr) {
  Scalar operands[MAX_OPERANDS] = {0};
  for (int i = 0; i < expr->count; i++)
    operands[i] = value_of(machine, expr->operands[i]);
  switch (expr->kind) {
  case EXPR_CONSTANT:
    return expr->constant.bits;
  case EXPR_INDEX:
    return (uint64_t)evaluate_index(machine, expr->indices[0]);
  case EXPR_ATTR:
    return attr_value(machine, expr->attr).bits;
  case EXPR_LOAD: {
    const char *address =
        !expr->count || operands[0].bits ? element(machine, expr->tensor, expr->indices) : NULL;
    return address ? scalar_load(expr->type, address).bits : 0;
  }
  case EXPR_STATE:
  case EXPR_OTHER:
    return machine->state[expr->field].bits;
  case EXPR_PRIM:
    break;
  }
  bool fails = prim_is_check(expr->prim) && operands[1].bits && !operands[0].bits;
  *(expr->prim == PRIM_CHECK ? &machine->bad_index : &machine->failed_check) |= fails;
  return prim_evaluate(expr->prim, expr->type, operands).bits;
}

static void evaluate_all(Machine *machine, Exprs nodes) {
  spend(machine, nodes.count + 1);
  FOR_EACH (node, nodes)
    machine->values[node->id] = evaluate(machine, node);
}

static ExprWalk start_walk(const Machine *machine) {
  return (ExprWalk){.seen = {.arena = machine->arena}};
}

static Scalar evaluate_whole(Machine *machine, const Expr *expr) {
  ExprWalk walk = start_walk(machine);
  walk_expr(&walk, expr);
  evaluate_all(machine, walk.order);
  return value_of(machine, expr);
}

// A stage's loops, outermost first, and what is evaluated on entering each and at each point.
typedef struct InterpreterRun {
  const Stage *stage;
  Axes loops;
  int first_reduced;
  Exprs *ranges;
  Exprs place, values;
  Scalar initial[MAX_FIELDS];
  const Index *subscripts[MAX_RANK];
  double *sums; // of an f32 scatter that updates its elements: what each is before it is rounded
  struct Keyed *keys; // of a sort: room for one row
} InterpreterRun;

static long double number_of(const Machine *machine, const Expr *expr) {
  return scalar_to_double(value_of(machine, expr));
}

// What an update adds to its field's state at this point, if that is all it does.
static bool find_addend(const Machine *machine, const Expr *update, int field,
                        long double *addend) {
  const Expr *const *operands = update->operands;
  if (expr_is_prim(update, PRIM_SELECT) && !operands[0]->has_state)
    return find_addend(machine, operands[value_of(machine, operands[0]).bits ? 1 : 2], field,
                       addend);
  int at = accumulating_operand(update);
  if (at < 0)
    return update->kind == EXPR_STATE && update->field == field;
  if (update->prim == PRIM_FMA)
    *addend += number_of(machine, operands[0]) * number_of(machine, operands[1]);
  else
    *addend += number_of(machine, operands[1 - at]) * (update->prim == PRIM_SUB ? -1 : 1);
  return find_addend(machine, operands[at], field, addend);
}

static void update_state(Machine *machine, const InterpreterRun *run) {
  const Stage *stage = run->stage;
  for (int i = 0; i < stage->field_count; i++) {
    const Expr *update = stage->fields[i].value;
    long double addend = -0.0L;
    bool may_sum = stage->kind == STAGE_REDUCE || stage->fields[i].merge || run->sums;
    if (may_sum && type_is_float(update->type) && find_addend(machine, update, i, &addend)) {
      machine->sums[i] += addend;
      machine->state[i] = scalar_from_double(update->type, (double)machine->sums[i]);
    } else {
      machine->state[i] = value_of(machine, update);
      machine->sums[i] = scalar_to_double(machine->state[i]);
    }
  }
}

static void store_state(Machine *machine, const InterpreterRun *run) {
  for (int i = 0; i < run->stage->field_count; i++) {
    char *address = element(machine, run->stage->fields[i].tensor, run->subscripts);
    if (address)
      scalar_store(machine->state[i], address);
  }
}

static void run_point(Machine *machine, const InterpreterRun *run) {
  const Stage *stage = run->stage;
  double *sum = NULL;
  if (stage->base) {
    evaluate_all(machine, run->place);
    if (stage->condition && !value_of(machine, stage->condition).bits)
      return;
    const char *address = element(machine, stage->fields[0].tensor, run->subscripts);
    if (address)
      machine->state[0] = scalar_load(stage->base->type, address);
    if (address && run->sums) {
      const char *first = storage_of(machine, stage->fields[0].tensor)->data;
      sum = &run->sums[(address - first) / type_bytes(TYPE_F32)];
      machine->sums[0] = *sum;
    }
  }
  evaluate_all(machine, run->values);
  update_state(machine, run);
  if (sum)
    *sum = (double)machine->sums[0];
  if (stage->kind != STAGE_REDUCE)
    store_state(machine, run);
}

typedef struct Keyed {
  int64_t key, position;
} Keyed;

static int compare_keyed(const void *first, const void *second) {
  const Keyed *a = first;
  const Keyed *b = second;
  if (a->key != b->key)
    return a->key < b->key ? -1 : 1;
  return (a->position > b->position) - (a->position < b->position);
}

static void sort_row(Machine *machine, const InterpreterRun *run) {
  const Var *along = run->stage->reduced.items[0];
  const Var *place = LAST(run->stage->axes);
  int64_t count = evaluate_index(machine, along->end);
  for (int64_t at = 0; at < count; at++) {
    machine->values[along->id] = (uint64_t)at;
    evaluate_all(machine, run->values);
    run->keys[at] = (Keyed){(int64_t)value_of(machine, run->stage->fields[0].value).bits, at};
  }
  qsort(run->keys, (size_t)count, sizeof(Keyed), compare_keyed);
  for (int64_t at = 0; at < count && at < evaluate_index(machine, place->end); at++) {
    machine->values[place->id] = (uint64_t)at;
    machine->state[0] = scalar_from_int(TYPE_I64, run->keys[at].position);
    store_state(machine, run);
  }
}

static void run_loops(Machine *machine, const InterpreterRun *run, int depth) {
  for (int i = 0; depth == run->first_reduced && i < run->stage->field_count; i++) {
    machine->state[i] = run->initial[i];
    machine->sums[i] = scalar_to_double(run->initial[i]);
  }
  if (run->keys && depth == run->first_reduced - 1) {
    sort_row(machine, run);
  } else if (depth == run->loops.count) {
    run_point(machine, run);
  } else {
    const Var *axis = run->loops.items[depth];
    evaluate_all(machine, run->ranges[depth]);
    int64_t end = evaluate_index(machine, axis->end);
    for (int64_t at = evaluate_index(machine, axis->begin); at < end && !machine->bad_index; at++) {
      machine->values[axis->id] = (uint64_t)at;
      run_loops(machine, run, depth + 1);
    }
  }
  if (depth == run->first_reduced && run->stage->kind == STAGE_REDUCE)
    store_state(machine, run);
}

static InterpreterRun prepare(Machine *machine, const Stage *stage) {
  InterpreterRun run = {.stage = stage};
  FOR_EACH (axis, stage->axes) {
    if (!axes_contain(stage->reduced, axis))
      PUSH(machine->arena, run.loops, axis);
    if (stage->kind != STAGE_SCATTER)
      run.subscripts[axis_at] = axis->index;
  }
  run.first_reduced = run.loops.count;
  FOR_EACH (axis, stage->reduced)
    PUSH(machine->arena, run.loops, axis);
  run.ranges = NEW_ARRAY(machine->arena, Exprs, run.loops.count);
  FOR_EACH (axis, run.loops) {
    ExprWalk range = start_walk(machine);
    walk_index(&range, axis->begin);
    walk_index(&range, axis->end);
    run.ranges[axis_at] = range.order;
  }
  ExprWalk walk = start_walk(machine);
  walk_expr(&walk, stage->condition);
  for (int i = 0; stage->kind == STAGE_SCATTER && i < stage->fields[0].tensor->rank; i++)
    walk_index(&walk, run.subscripts[i] = stage->subscripts[i]);
  run.place = walk.order;
  walk.order = (Exprs){0};
  for (int i = 0; i < stage->field_count; i++) {
    walk_expr(&walk, stage->fields[i].value);
    if (stage->fields[i].initial)
      run.initial[i] = evaluate_whole(machine, stage->fields[i].initial);
  }
  run.values = walk.order;
  return run;
}

// Adds storage without data; NULL if its size is negative or overflows.
static TensorMemory *add_storage(Machine *machine, const void *key, const Tensor *tensor) {
  TensorMemory *storage = NEW(machine->arena, TensorMemory);
  storage->bytes = type_bytes(tensor->type);
  machine->overflowed = false;
  bool is_empty = false;
  bool is_huge = false;
  for (int i = 0; i < tensor->rank; i++) {
    storage->shape[i] = evaluate_index(machine, tensor->shape[i]);
    if (machine->overflowed || storage->shape[i] < 0)
      return NULL;
    is_empty |= storage->shape[i] == 0;
    is_huge |= __builtin_mul_overflow(storage->bytes, storage->shape[i], &storage->bytes);
  }
  map_put(&machine->storage, key, storage);
  return is_huge && !is_empty ? NULL : storage;
}

// Copies all of `tensor`. At most one side is a view.
static void copy_elements(const Tensor *tensor, const TensorMemory *to, const TensorMemory *from) {
  Array dense = {tensor->type, tensor->rank, .data = to->strides ? from->data : to->data};
  memcpy(dense.shape, (to->strides ? to : from)->shape, sizeof dense.shape);
  if (!to->bytes || !to->data || !from->data)
    return;
  if (to->strides)
    array_scatter(&dense, to->data, to->strides);
  else if (from->strides)
    array_gather(&dense, from->data, from->strides);
  else
    memcpy(to->data, from->data, (size_t)to->bytes);
}

// An empty axis may lie inside a huge one.
static bool has_points(Machine *machine, const Stage *stage) {
  FOR_EACH (axis, stage->axes)
    if (!axis_is_ragged(axis) &&
        evaluate_index(machine, axis->begin) >= evaluate_index(machine, axis->end))
      return false;
  return true;
}

static bool start_sums(Machine *machine, InterpreterRun *run) {
  const TensorMemory *storage = storage_of(machine, run->stage->fields[0].tensor);
  int64_t count = storage->bytes / type_bytes(TYPE_F32);
  run->sums = calloc((size_t)count + 1, sizeof(double));
  arena_defer(machine->arena, free, run->sums);
  for (int64_t i = 0; run->sums && i < count; i++)
    run->sums[i] =
        scalar_to_double(scalar_load(TYPE_F32, storage->data + i * type_bytes(TYPE_F32)));
  return run->sums != NULL;
}

static int allocate_results(Machine *machine, const Stage *stage) {
  Tensors results = stage_results(stage);
  FOR_EACH (result, results) {
    TensorMemory *storage = add_storage(machine, result, result);
    if (!storage)
      return KILN_BAD_SIZE;
    spend(machine, 100 + storage->bytes / 64);
    storage->data = calloc(1, (size_t)storage->bytes + 1);
    if (!storage->data)
      return KILN_OUT_OF_MEMORY;
    arena_defer(machine->arena, free, storage->data);
    const Tensor *base = tensor_base(result);
    if (base)
      copy_elements(base, storage, storage_of(machine, base));
  }
  return KILN_OK;
}

static const Check *first_failed_check(Machine *machine, Checks checks) {
  FOR_EACH (check, checks) {
    machine->overflowed = false;
    if (!evaluate_whole(machine, check.condition).bits || machine->overflowed)
      return &checks.items[check_at];
  }
  return NULL;
}

static int run_stages(Machine *machine, Stages stages);

// A round has a machine of its own, so that its tensors are freed when it ends.
static int run_round(const Machine *outer, const Repeat *repeat) {
  Machine machine = {outer->function, outer->arguments, arena_create(), .values = outer->values,
                     .inquiry = outer->inquiry};
  machine.storage.arena = machine.arena;
  FOR_EACH (link, repeat->links)
    map_put(&machine.storage, link.param,
            storage_of(outer, link.result ? link.result : link.given));
  const Check *failed = first_failed_check(&machine, repeat->checks);
  int status = failed ? note_failure(outer, failed->status, failed->position, failed->reason)
                      : run_stages(&machine, repeat->stages);
  arena_destroy(machine.arena);
  return status;
}

static int64_t linked_number(const Machine *machine, const Repeat *repeat, const Param *param) {
  const Link *link = repeat_find(repeat, param);
  const TensorMemory *storage = storage_of(machine, link->result ? link->result : link->given);
  return (int64_t)scalar_load(param->type, storage->data).bits;
}

static int run_rounds(Machine *machine, const Stage *loop) {
  const Repeat *repeat = loop->repeat;
  int64_t count = (int64_t)evaluate_whole(machine, loop->fields[0].value).bits;
  int64_t limit = repeat->limit ? linked_number(machine, repeat, repeat->limit) : count;
  int64_t first = repeat_is_once(repeat) && limit > 0 ? limit : 0;
  count = limit < count ? limit + repeat_is_once(repeat) : count;
  int status = KILN_OK;
  for (int64_t round = first; status == KILN_OK && round < count; round++) {
    if (repeat->stop && linked_number(machine, repeat, repeat->stop))
      break;
    machine->values[repeat->counter->id] = (uint64_t)round;
    spend(machine, 100);
    status = machine->bad_index ? KILN_BAD_INDEX : run_round(machine, repeat);
    Failure *failure = machine->inquiry ? &machine->inquiry->failure : NULL;
    if (failure && failure->status != KILN_OK && !failure->loop && !repeat_is_once(repeat)) {
      failure->loop = loop;
      failure->round = round;
    }
  }
  return status;
}

static bool start_sort(Machine *machine, InterpreterRun *run) {
  int64_t count = evaluate_index(machine, run->stage->reduced.items[0]->end);
  run->keys = count < 0 ? NULL : calloc((size_t)count + 1, sizeof(Keyed));
  arena_defer(machine->arena, free, run->keys);
  return run->keys != NULL;
}

static int run_stage(Machine *machine, const Stage *stage) {
  int status = allocate_results(machine, stage);
  if (status != KILN_OK || (stage->only_if && !evaluate_whole(machine, stage->only_if).bits))
    return status;
  if (stage->repeat)
    return run_rounds(machine, stage);
  InterpreterRun run = prepare(machine, stage);
  if (stage->base && stage->base->type == TYPE_F32 && stage->fields[0].value->has_state &&
      !start_sums(machine, &run))
    return KILN_OUT_OF_MEMORY;
  if (stage->kind == STAGE_SORT && has_points(machine, stage) && !start_sort(machine, &run))
    return KILN_OUT_OF_MEMORY;
  if (has_points(machine, stage))
    run_loops(machine, &run, 0);
  status = machine->bad_index      ? KILN_BAD_INDEX
           : machine->failed_check ? KILN_FAILED_CHECK
                                   : KILN_OK;
  return note_failure(machine, status, stage->position, NULL);
}

static Machine machine_create(const Function *function, const Argument *arguments) {
  Machine machine = {.function = function, .arguments = arguments, .arena = arena_create()};
  machine.values = NEW_ARRAY(machine.arena, uint64_t, function->ir->next_id);
  machine.storage.arena = machine.arena;
  FOR_EACH (param, function->params) {
    if (param->symbol)
      machine.values[param->symbol->id] = arguments[param_at].scalar.bits;
    if (param->address)
      machine.values[param->address->id] = (uintptr_t)arguments[param_at].data;
    if (param->present)
      machine.values[param->present->id] = arguments[param_at].data != NULL;
  }
  return machine;
}

// Says whether the bytes from the view's first element to its last can be counted.
static bool add_strides(Machine *machine, const Param *view, TensorMemory *storage) {
  int64_t *strides = NEW_ARRAY(machine->arena, int64_t, view->tensor->rank);
  int64_t span = 1;
  for (int i = 0; i < view->tensor->rank; i++) {
    int64_t reach = 0;
    strides[i] = evaluate_index(machine, view->strides[i]);
    machine->overflowed |= __builtin_mul_overflow(storage->shape[i] - 1, strides[i], &reach);
    machine->overflowed |= __builtin_add_overflow(span, reach, &span);
  }
  storage->strides = strides;
  machine->overflowed |= __builtin_mul_overflow(span, type_bytes(view->type), &span);
  return !storage->bytes || !machine->overflowed;
}

static int derive(Machine *machine, const Derivation *derivation, TensorMemory *result) {
  Arena *arena = machine->arena;
  Argument *arguments = NEW_ARRAY(arena, Argument, derivation->sources.count + 1);
  FOR_EACH (source, derivation->sources)
    arguments[source_at].data = storage_of(machine, source->tensor)->data;
  result->data = arguments[derivation->sources.count].data =
      arena_try_alloc(arena, (size_t)result->bytes);
  Diagnostics *diagnostics = NEW(arena, Diagnostics);
  diagnostics->arena = arena;
  return result->data
             ? interpret(formula_parse(derivation->formula, diagnostics)->function, arguments)
             : KILN_OUT_OF_MEMORY;
}

static int enter(Machine *machine) {
  FOR_EACH (constant, machine->function->consts) {
    TensorMemory *storage = add_storage(machine, constant, constant->tensor);
    storage->data = constant->data ? constant->data->data : NULL;
    int status = constant->data ? KILN_OK : derive(machine, constant->derivation, storage);
    if (status != KILN_OK)
      return status;
  }
  FOR_EACH (param, machine->function->params)
    if (param->kind == PARAM_DIMENSION && machine->values[param->symbol->id] > MAX_DIMENSION)
      return KILN_BAD_SIZE;
  const Check *failed = first_failed_check(machine, machine->function->checks);
  if (failed)
    return failed->status;
  int status = KILN_OK;
  FOR_EACH (param, machine->function->params) {
    if (!param->tensor)
      continue;
    TensorMemory *storage = add_storage(machine, param, param->tensor);
    if (!storage || (param->strides && !add_strides(machine, param, storage)))
      return KILN_BAD_SIZE;
    storage->data = machine->arguments[param_at].data;
    if (!storage->data && storage->bytes && !param->present)
      status = KILN_NULL_TENSOR;
  }
  return status;
}

static bool has_elements_to_write(const Machine *machine) {
  FOR_EACH (param, machine->function->params)
    if (param_is_written(param) && storage_of(machine, param->tensor)->bytes)
      return true;
  return false;
}

// Copies a stage's tensor to the argument that it is the result of, if any.
static int deliver(const Machine *machine, const Tensor *tensor) {
  const TensorMemory *argument = tensor->param ? map_get(&machine->storage, tensor->param) : NULL;
  if (!argument || (!argument->data && tensor->param->present))
    return KILN_OK;
  const TensorMemory *result = storage_of(machine, tensor);
  if (argument->bytes != result->bytes)
    return KILN_BAD_SIZE; // only IR that was written by hand can be so wrong
  copy_elements(tensor, argument, result);
  return KILN_OK;
}

static int run_stages(Machine *machine, Stages stages) {
  int status = KILN_OK;
  for (int i = 0; status == KILN_OK && i < stages.count; i++)
    status = run_stage(machine, stages.items[i]);
  FOR_EACH (stage, stages) {
    Tensors results = stage_results(stage);
    for (int i = 0; status == KILN_OK && i < results.count; i++)
      status = deliver(machine, results.items[i]);
  }
  return status;
}

int interpret(const Function *function, const Argument *arguments) {
  Machine machine = machine_create(function, arguments);
  int status = enter(&machine);
  if (status == KILN_OK && has_elements_to_write(&machine))
    status = run_stages(&machine, function->stages);
  arena_destroy(machine.arena);
  return status;
}

const Check *find_failed_check(const Function *function, const Argument *arguments) {
  Machine machine = machine_create(function, arguments);
  const Check *failed = first_failed_check(&machine, function->checks);
  arena_destroy(machine.arena);
  return failed;
}

Failure find_failure(const Function *function, const Argument *arguments) {
  InterpreterInquiry inquiry = {.effort = 50000000};
  Machine machine = machine_create(function, arguments);
  int status = enter(&machine);
  machine.inquiry = &inquiry;
  for (int i = 0; status == KILN_OK && i < function->stages.count; i++)
    status = run_stage(&machine, function->stages.items[i]);
  arena_destroy(machine.arena);
  return inquiry.failure;
}

bool interpret_index(const Function *function, const Argument *arguments, const Index *index,
                     int64_t *value) {
  Machine machine = machine_create(function, arguments);
  *value = evaluate_index(&machine, index);
  arena_destroy(machine.arena);
  return !machine.overflowed;
}
