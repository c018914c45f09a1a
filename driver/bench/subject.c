// An inout drifts as it is updated over and over, perhaps into subnormals or out of range, so it
// gets its first contents back every few calls, while the clock is stopped.
#include "driver/bench/subject.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "codegen/host.h"
#include "driver/call/execute.h"
#include "driver/tuning/key.h"
#include "ir/tensor/signature.h"

enum { CALLS_BETWEEN_RESTORES = 64, MOST_CALLS = 1 << 24 };

static bool is_read_tensor(const Param *param) {
  return param->tensor && param->kind != PARAM_OUTPUT;
}

static Names names_of(Arena *arena, const Function *function, Names names) {
  FOR_EACH (param, function->params)
    if (param->kind != PARAM_OUTPUT)
      names_add(arena, &names, param_argument_name(param));
  FOR_EACH (generic, function->generics)
    names_add(arena, &names, generic.name);
  return names;
}

static void check_names(Units units, Bindings bindings, Diagnostics *diagnostics) {
  Names known = {0};
  FOR_EACH (unit, units)
    known = names_of(diagnostics->arena, unit->function, known);
  FOR_EACH (binding, bindings)
    if (!names_contain(known, binding.name))
      fail(diagnostics, NOWHERE, "'%s' is not an input, a dimension, an attr or a generic%s",
           binding.name, known.count ? names_advice(diagnostics->arena, known, binding.name) : "");
}

typedef struct SubjectBinder {
  Functions candidates;
  Bindings bindings;
  Diagnostics diagnostics;
  Call call;
  Fillings fillings;
} SubjectBinder;

static const char *value_of(Bindings bindings, const Param *param) {
  FOR_EACH (binding, bindings)
    if (strcmp(binding.name, param_argument_name(param)) == 0)
      return binding.value;
  return NULL;
}

static void add_filling(SubjectBinder *binder, const Param *param, int position) {
  const char *value = value_of(binder->bindings, param);
  Filling filling;
  if (!value)
    filling = filling_for(&binder->call, position);
  else if (!filling_parse(value, &filling))
    return;
  else if (!(filling.low < filling.high) || !isfinite(filling.high - filling.low))
    fail(&binder->diagnostics, param->position,
         "the range '%s' of '%s' must be finite and rise, as 0..10 does", value, param->name);
  filling.position = position;
  PUSH(binder->diagnostics.arena, binder->fillings, filling);
}

static void bind_candidates(void *state) {
  SubjectBinder *binder = state;
  Arena *arena = binder->diagnostics.arena;
  const Function *first = binder->candidates.items[0];
  Names own = names_of(arena, first, (Names){0});
  Bindings plain = {0};
  FOR_EACH (binding, binder->bindings) {
    const Param *param = function_argument(first, binding.name);
    bool is_range = param && is_read_tensor(param) && filling_parse(binding.value, &(Filling){0});
    if (!is_range && names_contain(own, binding.name))
      PUSH(arena, plain, binding);
  }
  Names blanks = {0};
  FOR_EACH (param, first->params)
    if (is_read_tensor(param) && (!param->present || value_of(binder->bindings, param)))
      PUSH(arena, blanks, param->name);
  binder->call = bind_call(binder->candidates, plain, blanks, &binder->diagnostics);
  const Check *check = find_failed_check(binder->call.function, binder->call.arguments);
  if (check)
    fail_call(&binder->call, check->status, &binder->diagnostics);
  FOR_EACH (param, binder->call.function->params)
    if (is_read_tensor(param) && binder->call.arrays[param_at])
      add_filling(binder, param, param_at);
}

static void release_subject(void *subject) {
  subject_release(subject);
}

static Subject *create_subject(const Pipeline *pipeline, const Unit *unit,
                               const SubjectBinder *binder) {
  Function *function = unit->function;
  Arena *arena = binder->diagnostics.arena;
  Subject *subject = NEW(pipeline->diagnostics->arena, Subject);
  *subject = (Subject){.pipeline = pipeline,
                       .unit = unit,
                       .name = function_name(function),
                       .key = tuning_key(function),
                       .arena = arena,
                       .call = binder->call,
                       .fillings = binder->fillings,
                       .consts = weight_store_create(arena),
                       .words = NEW_ARRAY(arena, uint64_t, 2 * function->params.count),
                       .saved = NEW_ARRAY(arena, void *, function->params.count),
                       .calls_between_restores = INT_MAX};
  jit_pack(function, subject->call.arguments, subject->words);
  arena_defer(pipeline->diagnostics->arena, release_subject, subject);
  return subject;
}

// Says why none of an op's functions fits.
static void report_misfit(Functions functions, Bindings bindings, Diagnostics *diagnostics) {
  SubjectBinder binder = {functions, bindings, .diagnostics = {.arena = diagnostics->arena}};
  diagnostics_try(&binder.diagnostics, bind_candidates, &binder);
  report_all(diagnostics, &binder.diagnostics);
}

Subjects subjects_create(const Pipeline *pipeline, Units units, Bindings bindings) {
  Diagnostics *diagnostics = pipeline->diagnostics;
  check_names(units, bindings, diagnostics);
  Subjects subjects = {0};
  Functions of_op = {0};
  bool any_fits = false;
  FOR_EACH (unit, units) {
    SubjectBinder binder = {
        {&unit->function, 1, 0}, bindings, .diagnostics = {.arena = arena_create()}};
    bool fits = diagnostics_try(&binder.diagnostics, bind_candidates, &binder);
    if (fits)
      PUSH(diagnostics->arena, subjects, create_subject(pipeline, unit, &binder));
    else
      arena_destroy(binder.diagnostics.arena);
    any_fits |= fits;
    PUSH(diagnostics->arena, of_op, unit->function);
    if (unit_at + 1 < units.count &&
        strcmp(units.items[unit_at + 1]->function->op, unit->function->op) == 0)
      continue;
    if (!any_fits)
      report_misfit(of_op, bindings, diagnostics);
    of_op = (Functions){0};
    any_fits = false;
  }
  if (diagnostics->error_count)
    give_up(diagnostics);
  return subjects;
}

static void require_success(const Subject *subject, int status) {
  if (status != KILN_OK && subject->mirror)
    fail_if_device_failed(subject->unit, status, 0);
  if (status != KILN_OK)
    fail_call(&subject->call, status, subject->pipeline->diagnostics);
}

// A GPU's call is over, and has told of any fault, only when its stream is.
static int finished(const Subject *subject, int status) {
  int reported = subject->mirror ? device_wait() : KILN_OK;
  return status == KILN_OK ? reported : status;
}

static void move_to_device(Subject *subject) {
  const Call *call = &subject->call;
  int status = mirror_create(subject->arena, call->function, call->arguments,
                             argument_bytes(call, subject->arena), NULL, &subject->mirror);
  require_success(subject, status);
  jit_pack(call->function, mirror_arguments(subject->mirror), subject->words);
}

static void restore_inouts(Subject *subject) {
  const Call *call = &subject->call;
  for (int i = 0; i < call->function->params.count; i++)
    if (subject->saved[i])
      memcpy(call->arrays[i]->data, subject->saved[i], array_bytes(call->arrays[i]));
  if (subject->mirror)
    require_success(subject, finished(subject, mirror_upload(subject->mirror, true)));
  subject->calls_to_restore = subject->calls_between_restores;
}

static void save_inouts(Subject *subject) {
  const Call *call = &subject->call;
  FOR_EACH (param, call->function->params) {
    const Array *array = call->arrays[param_at];
    if (param->kind != PARAM_INOUT || !array)
      continue;
    if (!subject->saved[param_at])
      subject->saved[param_at] = arena_alloc(subject->arena, array_bytes(array));
    memcpy(subject->saved[param_at], array->data, array_bytes(array));
    subject->calls_between_restores = CALLS_BETWEEN_RESTORES;
  }
}

int subject_call_afresh(Subject *subject, JitEntries entries) {
  const Call *call = &subject->call;
  restore_inouts(subject);
  FOR_EACH (param, call->function->params)
    if (param->kind == PARAM_OUTPUT)
      memset(call->arrays[param_at]->data, 0, array_bytes(call->arrays[param_at]));
  subject->calls_to_restore--;
  if (!subject->mirror)
    return entries.call(NULL, subject->words);
  require_success(subject, mirror_upload(subject->mirror, false));
  int status = entries.call(NULL, subject->words);
  int copied = mirror_download(subject->mirror);
  return status == KILN_OK ? copied : status;
}

static bool has_finite_results(const Call *call) {
  FOR_EACH (param, call->function->params) {
    const Array *array = call->arrays[param_at];
    bool is_float_result = array && param_is_written(param) && type_is_float(param->type);
    for (int64_t i = is_float_result ? array_count(array) : 0; i-- > 0;)
      if (!isfinite(scalar_to_double(array_get(array, i))))
        return false;
  }
  return true;
}

static bool blames_data(int status) {
  return status == KILN_BAD_INDEX || status == KILN_FAILED_CHECK;
}

// An inout that moves a subscript may last for only so many calls.
static void limit_drift(Subject *subject, JitEntries entries) {
  bool has_integers = false;
  FOR_EACH (param, subject->call.function->params)
    has_integers |= param->kind == PARAM_INOUT && type_is_integer(param->type);
  for (int calls = 1; has_integers && calls < subject->calls_between_restores; calls++)
    if (finished(subject, entries.call(NULL, subject->words)) != KILN_OK)
      subject->calls_between_restores = calls;
  restore_inouts(subject);
}

void subject_prepare(Subject *subject, JitEntries entries) {
  const Call *call = &subject->call;
  Diagnostics *diagnostics = subject->pipeline->diagnostics;
  int status = KILN_OK;
  if (unit_is_gpu(subject->unit) && !subject->mirror)
    move_to_device(subject);
  do {
    restore_inouts(subject);
    fillings_fill(call, subject->fillings);
    save_inouts(subject);
    status = subject_call_afresh(subject, entries);
  } while (status == KILN_OK
               ? !has_finite_results(call) && fillings_make_positive(call, subject->fillings)
               : blames_data(status) && fillings_narrow(call, subject->fillings));
  if (blames_data(status) && subject->fillings.count)
    fail(diagnostics, call->function->position,
         "%s failed on made-up data: %s; give tensors as NAME=FILE.npy, or their ranges as "
         "NAME=LOW..HIGH",
         subject->name, kiln_status_message(status));
  require_success(subject, status);
  limit_drift(subject, entries);
}

double subject_time(Subject *subject, JitEntries entries, const kiln_context *context, int calls) {
  double seconds = 0;
  for (int left = calls; left > 0;) {
    if (!subject->calls_to_restore)
      restore_inouts(subject);
    int count = left < subject->calls_to_restore ? left : subject->calls_to_restore;
    int status = KILN_OK;
    double start = timings_now();
    for (int i = 0; i < count && status == KILN_OK; i++)
      status = entries.call(context, subject->words);
    status = finished(subject, status);
    seconds += timings_now() - start;
    require_success(subject, status);
    subject->calls_to_restore -= count;
    left -= count;
  }
  return seconds / calls;
}

int subject_calls_for(Subject *subject, JitEntries entries, double seconds) {
  for (int calls = 1;; calls *= 2) {
    double each = subject_time(subject, entries, NULL, calls);
    if (each * calls >= seconds || calls >= MOST_CALLS)
      return (int)fmin(ceil(seconds / each), calls);
  }
}

const char *subject_machine_text(const Subject *subject) {
  Arena *arena = subject->pipeline->diagnostics->arena;
  int threads = host_core_count();
  return unit_is_gpu(subject->unit)
             ? arena_format(arena, "an sm_%d GPU", device_level())
             : arena_format(arena, "%d thread%s", threads, threads > 1 ? "s" : "");
}

const char *subject_sizes_text(const Subject *subject) {
  Text text = {.arena = subject->pipeline->diagnostics->arena};
  FOR_EACH (param, subject->call.function->params) {
    if (!param->symbol)
      continue;
    text_format(&text, "%s%s=", text.length ? " " : "", param->name);
    scalar_print(subject->call.arguments[param_at].scalar, &text);
  }
  return text_string(&text);
}

void subject_release(Subject *subject) {
  if (subject->arena)
    arena_destroy(subject->arena);
  subject->arena = NULL;
}
