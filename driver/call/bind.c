// The candidates are one op's functions, so their parameters have the same names. They are narrowed
// by the generics that are given, then by each array's type, then by shapes and numbers.
#include "driver/call/bind.h"

#include <inttypes.h>
#include <string.h>

#include "driver/call/layouts.h"
#include "driver/call/solve.h"
#include "ir/npy.h"
#include "ir/tensor/print.h"
#include "ir/tensor/signature.h"

// Enough for any `aligned` guard that is worth having.
enum { TENSOR_ALIGNMENT = 256 };

typedef struct Binder {
  Diagnostics *diagnostics;
  Arena *arena;
  Functions candidates;
  Map values, arrays; // by name
  Names blanks;
} Binder;

static const Param *find_param(const Function *function, const char *name) {
  FOR_EACH (param, function->params)
    if (strcmp(param->name, name) == 0 || strcmp(param_argument_name(param), name) == 0)
      return param;
  return NULL;
}

static const char *find_generic(const Function *function, const char *name) {
  FOR_EACH (generic, function->generics)
    if (strcmp(generic.name, name) == 0)
      return generic.value;
  return NULL;
}

static void check_names(const Binder *binder, Bindings bindings) {
  const Function *function = binder->candidates.items[0];
  Names known = {0};
  FOR_EACH (param, function->params)
    if (param->kind != PARAM_OUTPUT && param_is_argument(param))
      PUSH(binder->arena, known, param_argument_name(param));
  FOR_EACH (generic, function->generics)
    PUSH(binder->arena, known, generic.name);
  FOR_EACH (binding, bindings) {
    const Param *param = find_param(function, binding.name);
    if (param && param->kind == PARAM_OUTPUT)
      fail(binder->diagnostics, param->position, "'%s' is an output, which takes no value",
           binding.name);
    if (!names_contain(known, binding.name))
      fail(binder->diagnostics, function->position, "%s has no parameter '%s'%s", function->op,
           binding.name, names_advice(binder->arena, known, binding.name));
  }
  FOR_EACH (param, function->params)
    if (param->tensor && param->kind != PARAM_OUTPUT && !param->present &&
        param_is_argument(param) && !map_get_named(&binder->values, param_argument_name(param)) &&
        !names_contain(binder->blanks, param->name))
      report(binder->diagnostics, SEVERITY_ERROR, param->position,
             "%s needs the %s '%s'; give it as %s=FILE.npy%s", function->op,
             param_kind_name(param->kind), param_argument_name(param), param_argument_name(param),
             param->list ? ",FILE.npy,..." : "");
  if (binder->diagnostics->error_count)
    give_up(binder->diagnostics);
}

bool binding_suits_generics(ArgumentBinding binding, const Function *function) {
  DType type;
  const char *wanted = type_from_name(binding.value, &type) ? type_name(type) : binding.value;
  const char *value = find_generic(function, binding.name);
  return !value || strcmp(value, wanted) == 0;
}

static void narrow_by_generic(Binder *binder, ArgumentBinding binding) {
  Functions fitting = {0};
  Names values = {0};
  FOR_EACH (function, binder->candidates) {
    names_add(binder->arena, &values, find_generic(function, binding.name));
    if (binding_suits_generics(binding, function))
      PUSH(binder->arena, fitting, function);
  }
  if (!fitting.count)
    fail(binder->diagnostics, binder->candidates.items[0]->position,
         "the generic %s cannot be '%s'; expected %s", binding.name, binding.value,
         names_text(binder->arena, values, "or"));
  binder->candidates = fitting;
}

// Gives each item of a list the value between two commas.
static void narrow_by_items(Binder *binder, ArgumentBinding binding) {
  Arena *arena = binder->arena;
  int count = 0;
  for (const char *at = binding.value; at; at = *at ? at + 1 : NULL) {
    size_t length = strcspn(at, ",");
    map_put_named(&binder->values, list_item_name(arena, binding.name, count++),
                  arena_string(arena, at, length));
    at += length;
  }
  Functions fitting = {0};
  Names counts = {0};
  FOR_EACH (function, binder->candidates) {
    int wanted = find_param(function, binding.name)->item_count;
    names_add(arena, &counts, arena_format(arena, "%d", wanted));
    if (wanted == count)
      PUSH(arena, fitting, function);
  }
  if (!fitting.count)
    fail(binder->diagnostics, find_param(binder->candidates.items[0], binding.name)->position,
         "the length of the list '%s' is %s, not %d; put commas between its files", binding.name,
         names_text(arena, counts, "or"), count);
  binder->candidates = fitting;
}

static void narrow_by_type(Binder *binder, const char *name, const Array *array) {
  Functions fitting = {0};
  Names expected = {0};
  FOR_EACH (function, binder->candidates) {
    const Param *param = find_param(function, name);
    names_add(binder->arena, &expected, tensor_type_text(param_public_tensor(param)));
    if (param_public_type(param) == array->type)
      PUSH(binder->arena, fitting, function);
  }
  const Function *first = binder->candidates.items[0];
  if (!fitting.count)
    fail(binder->diagnostics, find_param(first, name)->position,
         "'%s' is %s, but %s takes %s; save the array in that type", name,
         array_type_text(binder->arena, array),
         binder->candidates.count == 1 ? function_name(first) : first->op,
         names_text(binder->arena, expected, "or"));
  binder->candidates = fitting;
}

// A tensor of rank 0 may be given as a number instead of a file.
static bool is_file(const Param *param, const char *value) {
  Scalar number;
  return param->tensor && (param->tensor->rank || !(scalar_parse(TYPE_F64, value, &number) ||
                                                    scalar_parse(TYPE_BOOL, value, &number)));
}

typedef struct ArrayLoading {
  Diagnostics *diagnostics;
  const char *path;
  Array array;
} ArrayLoading;

static void load_array(void *state) {
  ArrayLoading *loading = state;
  loading->array = npy_read(loading->diagnostics, loading->path);
}

static const Array *read_array(const Binder *binder, const Param *param, const char *path) {
  ArrayLoading loading = {binder->diagnostics, path, {0}};
  if (diagnostics_try(binder->diagnostics, load_array, &loading)) {
    loading.array.type = npy_type_as(loading.array.type, param->type);
    return arena_copy(binder->arena, &loading.array, sizeof loading.array);
  }
  report(binder->diagnostics, SEVERITY_NOTE, param->position, "'%s' was given for '%s'", path,
         param->name);
  give_up(binder->diagnostics);
}

static void read_arrays(Binder *binder) {
  const Function *first = binder->candidates.items[0];
  FOR_EACH (param, first->params) {
    const char *value = map_get_named(&binder->values, param->name);
    if (!value || !is_file(param, value))
      continue;
    const Array *array = read_array(binder, param, value);
    narrow_by_type(binder, param->name, array);
    if (type_is_complex(array->type)) {
      Array floats = array_as_floats(*array);
      array = arena_copy(binder->arena, &floats, sizeof floats);
    }
    map_put_named(&binder->arrays, param->name, array);
  }
}

// An attempt to bind one candidate, with messages that are shown only if no other fits.
typedef struct BindingTrial {
  const Binder *binder;
  Call call;
  Diagnostics diagnostics;
} BindingTrial;

Scalar bind_number(const Param *param, const char *text, Diagnostics *diagnostics) {
  Scalar number;
  bool parsed = scalar_parse(param->type, text, &number);
  if (param->kind == PARAM_DIMENSION && (!parsed || number.bits > MAX_DIMENSION))
    fail(diagnostics, param->position,
         "the dimension %s must be an integer from 0 to %" PRId64 ", not '%s'", param->name,
         MAX_DIMENSION, text);
  if (!parsed)
    fail(diagnostics, param->position, "'%s' has type %s, which cannot hold '%s'", param->name,
         type_name(param->type), text);
  return number;
}

static void bind_param(BindingTrial *trial, const Param *param, int position) {
  const Binder *binder = trial->binder;
  Call *call = &trial->call;
  const char *value = map_get_named(&binder->values, param->name);
  call->arrays[position] = map_get_named(&binder->arrays, param->name);
  if (param->tensor && value && !call->arrays[position]) {
    Array *single = NEW(binder->arena, Array);
    *single = array_create(binder->arena, param->type, 0, NULL);
    array_set(single, 0, bind_number(param, value, &trial->diagnostics));
    call->arrays[position] = single;
  } else if (!param->tensor && (value || (param->has_default && !param->is_seed))) {
    call->arguments[position].scalar =
        value ? bind_number(param, value, &trial->diagnostics) : param->default_value;
    call->origins[position] = value ? "given" : "its default";
  }
}

static void try_candidate(void *state) {
  BindingTrial *trial = state;
  const Function *function = trial->call.function;
  FOR_EACH (param, function->params)
    bind_param(trial, param, param_at);
  call_solve_shapes(&trial->call, &trial->diagnostics);
  FOR_EACH (param, function->params)
    if (param->kind == PARAM_ATTR && !trial->call.origins[param_at])
      fail(&trial->diagnostics, param->position, "the attr '%s' %s; give it as %s=VALUE",
           param->name, param->is_seed ? "decides the random numbers" : "has no default",
           param->name);
}

_Noreturn static void fail_ambiguous(const Binder *binder, Functions fitting) {
  const Function *first = fitting.items[0];
  Names choices = {0};
  FOR_EACH (generic, first->generics) {
    choices = (Names){0};
    FOR_EACH (function, fitting)
      names_add(
          binder->arena, &choices,
          arena_format(binder->arena, "%s=%s", generic.name, find_generic(function, generic.name)));
    if (choices.count > 1)
      break;
  }
  fail(binder->diagnostics, first->position, "the arrays fit several functions of %s; give %s",
       first->op, names_text(binder->arena, choices, "or"));
}

static Call choose_call(const Binder *binder) {
  Functions fitting = {0};
  Call chosen = {0};
  LIST(Diagnostic) refusals = {0};
  FOR_EACH (function, binder->candidates) {
    BindingTrial trial = {binder, call_create(function), {.arena = binder->arena}};
    if (diagnostics_try(&trial.diagnostics, try_candidate, &trial)) {
      PUSH(binder->arena, fitting, function);
      chosen = trial.call;
    } else {
      PUSH(binder->arena, refusals, trial.diagnostics.list.items[0]);
    }
  }
  if (fitting.count > 1)
    fail_ambiguous(binder, fitting);
  if (fitting.count)
    return chosen;
  Names said = {0};
  FOR_EACH (refusal, refusals) {
    if (!names_contain(said, refusal.message))
      report(binder->diagnostics, refusal_at ? SEVERITY_NOTE : SEVERITY_ERROR, refusal.position,
             "%s", refusal.message);
    names_add(binder->arena, &said, refusal.message);
  }
  give_up(binder->diagnostics);
}

static Array blank_shape(const Call *call, const Param *blank, Diagnostics *diagnostics) {
  Array array;
  bool fits =
      call_shape_of(call, blank, &array) && array_shape_fits(array.type, array.rank, array.shape);
  if (fits && array_bytes(&array) <= largest_tensor())
    return array;
  const Check *check = find_failed_check(call->function, call->arguments);
  if (check)
    fail_call(call, check->status, diagnostics);
  fail(diagnostics, blank->position, "the %s '%s' does not fit in memory: it is %s%s",
       param_kind_name(blank->kind), blank->name, tensor_type_text(param_public_tensor(blank)),
       call_numbers_text(call, blank));
}

static const Array *aligned_copy(Arena *arena, Array array) {
  void *data = arena_alloc_aligned(arena, array_bytes(&array), TENSOR_ALIGNMENT);
  if (array.data)
    memcpy(data, array.data, array_bytes(&array));
  array.data = data;
  return arena_copy(arena, &array, sizeof array);
}

// Inputs come before outputs, so checks on their presence are right by the time one is needed.
static void place_tensors(Call *call, Names blanks, Diagnostics *diagnostics) {
  FOR_EACH (param, call->function->params) {
    const Array *given = call->arrays[param_at];
    if (!given && param->kind != PARAM_OUTPUT && !names_contain(blanks, param->name))
      continue;
    Array array = given ? *given : blank_shape(call, param, diagnostics);
    if (param->strides)
      array = call_lay_out(call, param, &array, diagnostics);
    call->arrays[param_at] = aligned_copy(diagnostics->arena, array);
    call->arguments[param_at].data = call->arrays[param_at]->data;
  }
}

Call bind_call(Functions candidates, Bindings bindings, Names blanks, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  Binder binder = {diagnostics, arena, candidates, {.arena = arena}, {.arena = arena}, blanks};
  FOR_EACH (binding, bindings)
    map_put_named(&binder.values, binding.name, binding.value);
  check_names(&binder, bindings);
  FOR_EACH (binding, bindings)
    if (find_generic(candidates.items[0], binding.name))
      narrow_by_generic(&binder, binding);
  FOR_EACH (binding, bindings) {
    const Param *param = find_param(candidates.items[0], binding.name);
    if (param && param->list)
      narrow_by_items(&binder, binding);
  }
  read_arrays(&binder);
  Call call = choose_call(&binder);
  place_tensors(&call, blanks, diagnostics);
  return call;
}
