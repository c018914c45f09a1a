// Calls through a function's table. One that finds its kernel allocates nothing, unless the
// function has very many arguments.
#include "driver/api/function.h"

#include <inttypes.h>
#include <stdlib.h>

#include "codegen/interface/dlpack.h"
#include "codegen/interface/manifest.h"
#include "ir/tensor/signature.h"
#include "runtime/cuda.h"
#include "runtime/records.h"

static kiln_parameter describe(const Param *param) {
  static const int32_t kinds[] = {[PARAM_INPUT] = KILN_PARAMETER_INPUT,
                                  [PARAM_INOUT] = KILN_PARAMETER_INOUT,
                                  [PARAM_OUTPUT] = KILN_PARAMETER_OUTPUT,
                                  [PARAM_DIMENSION] = KILN_PARAMETER_DIMENSION,
                                  [PARAM_ATTR] = KILN_PARAMETER_ATTR};
  return (kiln_parameter){.name = param_argument_name(param),
                          .type = type_name(param_public_type(param)),
                          .kind = kinds[param->kind],
                          .count = param->list ? param->item_count : 0,
                          .is_optional = param->present != NULL};
}

// The function has no address, but the GPU's query does.
static const RuntimeOp *records_of(Arena *arena, const Unit *unit) {
  Text records = dlpack_records(arena, (Units){.items = (Unit **)&unit, .count = 1});
  int32_t (*const addresses[])(const kiln_context *) = {NULL, RUNTIME_SYMBOL(cuda_device)};
  text_append(&records, (const void *)addresses, sizeof addresses);
  return arena_copy(arena, records.data, records.length);
}

kiln_function *function_export(Arena *arena, Recipe recipe, int relax_after) {
  kiln_function *function = NEW(arena, kiln_function);
  function->name = recipe.name;
  function->signature = manifest_signature(arena, recipe.unit);
  function->records = records_of(arena, recipe.unit);
  function->table = table_create(arena, recipe, relax_after);
  FOR_EACH (param, recipe.unit->function->params)
    if (param_is_argument(param)) {
      PUSH(arena, function->params, param);
      PUSH(arena, function->parameters, describe(param));
    }
  return function;
}

const char *kiln_function_name(const kiln_function *function) {
  return function ? function->name : NULL;
}

const char *kiln_function_signature(const kiln_function *function) {
  return function ? function->signature : NULL;
}

const kiln_parameter *kiln_function_parameter(const kiln_function *function, size_t position) {
  return function && position < (size_t)function->parameters.count
             ? &function->parameters.items[position]
             : NULL;
}

// The arguments of a packed entry.
typedef struct PackedWords {
  uint64_t *items;
  uint64_t few[64];
} PackedWords;

// The words must be released whatever the status.
static int32_t pack(const kiln_function *function, const kiln_argument *arguments, size_t count,
                    PackedWords *words, kiln_diagnostics **diagnostics) {
  words->items = words->few;
  if (diagnostics)
    *diagnostics = NULL;
  if (!function)
    return misuse(diagnostics, "the function is NULL");
  if (count != (size_t)function->params.count || !arguments)
    return misuse(diagnostics, "%s takes %d arguments, not %zu", function->name,
                  function->params.count, arguments ? count : 0);
  if (count > COUNT_OF(words->few) && !(words->items = calloc(count, sizeof *words->items)))
    return KILN_OUT_OF_MEMORY;
  FOR_EACH (param, function->params) {
    kiln_argument argument = arguments[param_at];
    uint64_t word = (uint64_t)argument.integer; // which a pointer fills too
    if (param->kind == PARAM_ATTR && !param->symbol)
      word = scalar_from_double(param->type, argument.real).bits;
    else if (param->kind == PARAM_ATTR &&
             scalar_from_int(param->type, argument.integer).bits != word)
      return misuse(diagnostics, "the attr '%s' of %s has type %s, which cannot hold %" PRId64,
                    param->name, function->name, type_name(param->type), argument.integer);
    words->items[param_at] = word;
  }
  return KILN_OK;
}

static void release(const PackedWords *words) {
  if (words->items != words->few)
    free(words->items);
}

typedef struct Supplying {
  ShapeTable *table;
  const uint64_t *words;
  Diagnostics diagnostics;
  JitKernel **kernel;
  int32_t status;
} Supplying;

static void supply(void *state) {
  Supplying *supplying = state;
  supplying->status =
      table_supply(supplying->table, supplying->words, &supplying->diagnostics, supplying->kernel);
}

// Compiles the kernel if there is none.
static int32_t find_kernel(kiln_function *function, const uint64_t *words, JitKernel **kernel,
                           kiln_diagnostics **diagnostics) {
  if ((*kernel = table_find(function->table, words)))
    return KILN_OK;
  Supplying supplying = {function->table, words, {.arena = arena_create()}, .kernel = kernel};
  int32_t status = run_apart(&supplying.diagnostics, supply, &supplying);
  export_diagnostics(&supplying.diagnostics, diagnostics);
  arena_destroy(supplying.diagnostics.arena);
  return status == KILN_OK ? supplying.status : status;
}

typedef struct Callee {
  kiln_function *function;
  kiln_diagnostics **diagnostics;
} Callee;

static int32_t call_with_words(const void *state, int32_t position, const kiln_context *context,
                               const uint64_t *words) {
  (void)position;
  const Callee *callee = state;
  JitKernel *kernel = NULL;
  int32_t status = find_kernel(callee->function, words, &kernel, callee->diagnostics);
  if (status != KILN_OK)
    return status;
  atomic_fetch_add_explicit(&kernel->calls, 1, memory_order_relaxed);
  return kernel->entries.call(context, words);
}

int32_t kiln_function_call(kiln_function *function, const kiln_context *context,
                           const kiln_argument *arguments, size_t count,
                           kiln_diagnostics **diagnostics) {
  PackedWords words;
  int32_t status = pack(function, arguments, count, &words, diagnostics);
  if (status == KILN_OK)
    status = call_with_words(&(Callee){function, diagnostics}, 0, context, words.items);
  release(&words);
  return status;
}

int32_t kiln_function_call_dlpack(kiln_function *function, const kiln_context *context,
                                  kiln_tensors tensors, size_t tensor_count,
                                  const kiln_number *numbers, size_t number_count,
                                  kiln_diagnostics **diagnostics) {
  if (diagnostics)
    *diagnostics = NULL;
  if (!function)
    return misuse(diagnostics, "the function is NULL");
  return DLPACK_SYMBOL(dlpack_with)(context, tensors, tensor_count, numbers, number_count,
                                    function->records, call_with_words,
                                    &(Callee){function, diagnostics});
}

// The query takes only the numbers.
static int32_t ask_workspace(const kiln_function *function, const JitKernel *kernel,
                             const kiln_context *context, uint64_t *words, size_t *size) {
  int count = 0;
  FOR_EACH (param, function->params)
    if (!param_is_tensor(param))
      words[count++] = words[param_at];
  int64_t answer = kernel->entries.workspace(context, words);
  *size = answer < 0 ? 0 : (size_t)answer;
  return answer < 0 ? (int32_t)-answer : KILN_OK;
}

int32_t kiln_function_prepare(kiln_function *function, const kiln_context *context,
                              const kiln_argument *arguments, size_t count, size_t *workspace_size,
                              kiln_diagnostics **diagnostics) {
  PackedWords words;
  JitKernel *kernel = NULL;
  int32_t status = pack(function, arguments, count, &words, diagnostics);
  if (status == KILN_OK)
    status = find_kernel(function, words.items, &kernel, diagnostics);
  if (status == KILN_OK && workspace_size)
    status = ask_workspace(function, kernel, context, words.items, workspace_size);
  release(&words);
  return status;
}

int32_t kiln_function_probe(const kiln_function *function, const kiln_argument *arguments,
                            size_t count) {
  PackedWords words;
  int32_t status = pack(function, arguments, count, &words, NULL);
  if (status == KILN_OK && !table_find(function->table, words.items))
    status = KILN_NOT_COMPILED;
  release(&words);
  return status;
}
