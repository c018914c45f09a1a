// ORC only links here: it is given the same kind of object that goes into a library. The code calls
// kiln's own copy of the runtime, and libc and libm.
#include "codegen/jit.h"

#include <assert.h>
#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <string.h>

#include "codegen/backend.h"
#include "codegen/c_names.h"
#include "codegen/perf_map.h"
#include "ir/support/memory.h"
#include "ir/support/system.h"
#include "ir/tensor/signature.h"
#include "runtime/cuda.h"
#include "runtime/sort.h"

struct Jit {
  Arena *arena;
  LLVMOrcLLJITRef engine;
  Map entries; // from a unit to its JitEntries
  Text errors;
  CodeRange named; // for perf; else empty
};

static void record_error(void *state, LLVMErrorRef error) {
  Jit *jit = state;
  char *message = LLVMGetErrorMessage(error);
  text_format(&jit->errors, "%s%s", jit->errors.length ? "; " : "", message);
  LLVMDisposeErrorMessage(message);
}

static bool succeeded(Jit *jit, LLVMErrorRef error) {
  if (error)
    record_error(jit, error);
  return !error;
}

// By name, since a program that has loaded libkiln need not have libm among its global symbols.
static bool search_library(Jit *jit, const char *name) {
  LLVMOrcDefinitionGeneratorRef library = NULL;
  if (!succeeded(jit, LLVMOrcCreateDynamicLibrarySearchGeneratorForPath(
                          &library, name, LLVMOrcLLJITGetGlobalPrefix(jit->engine), NULL, NULL)))
    return false;
  LLVMOrcJITDylibAddGenerator(LLVMOrcLLJITGetMainJITDylib(jit->engine), library);
  return true;
}

static bool start_engine(Jit *jit) {
  if (!succeeded(jit, LLVMOrcCreateLLJIT(&jit->engine, NULL)))
    return false;
  LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(jit->engine),
                                          record_error, jit);
  return search_library(jit, system_c_libraries[0]) && search_library(jit, system_c_libraries[1]);
}

static LLVMOrcCSymbolMapPair symbol_at(const Jit *jit, const char *name, uintptr_t address) {
  LLVMJITSymbolFlags flags = {.GenericFlags = LLVMJITSymbolGenericFlagsExported |
                                              LLVMJITSymbolGenericFlagsCallable};
  return (LLVMOrcCSymbolMapPair){LLVMOrcLLJITMangleAndIntern(jit->engine, name), {address, flags}};
}

static bool define(Jit *jit, LLVMOrcCSymbolMapPair *symbols, int count) {
  LLVMOrcMaterializationUnitRef unit = LLVMOrcAbsoluteSymbols(symbols, (size_t)count);
  if (succeeded(jit, LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(jit->engine), unit)))
    return true;
  LLVMOrcDisposeMaterializationUnit(unit);
  return false;
}

static bool define_runtime(Jit *jit, JitProbe *probe) {
#define BIND(name) symbol_at(jit, RUNTIME_PREFIX #name, (uintptr_t)RUNTIME_SYMBOL(name))
  LLVMOrcCSymbolMapPair symbols[] = {BIND(cpu_level),
                                     BIND(workers),
                                     BIND(launch),
                                     symbol_at(jit, RUNTIME_PREFIX "probe", (uintptr_t)probe),
                                     BIND(acquire),
                                     BIND(release),
                                     BIND(sort),
                                     BIND(load_weights),

                                     BIND(cuda_begin),
                                     BIND(cuda_launch),
                                     BIND(cuda_acquire),
                                     BIND(cuda_release),
                                     BIND(cuda_read),
                                     BIND(cuda_constant),
                                     BIND(cuda_launch_with_maps)};
#undef BIND
  return define(jit, symbols, COUNT_OF(symbols));
}

static bool define_consts(Jit *jit, JitConsts consts) {
  LIST(LLVMOrcCSymbolMapPair) symbols = {0};
  FOR_EACH (constant, consts)
    PUSH(jit->arena, symbols, symbol_at(jit, constant.placeholder, (uintptr_t)constant.record));
  return !symbols.count || define(jit, symbols.items, symbols.count);
}

static bool add_object(Jit *jit, const Text *object) {
  LLVMMemoryBufferRef buffer =
      LLVMCreateMemoryBufferWithMemoryRangeCopy(object->data, object->length, "kernels");
  if (!buffer)
    out_of_memory();
  return succeeded(jit, LLVMOrcLLJITAddObjectFile(
                            jit->engine, LLVMOrcLLJITGetMainJITDylib(jit->engine), buffer));
}

static bool find_packed(Jit *jit, const Unit *unit, const char *suffix, void *pointer) {
  const char *symbol = arena_format(jit->arena, "%s%s" PACKED_SUFFIX, unit->symbol, suffix);
  LLVMOrcExecutorAddress address = 0;
  bool found = succeeded(jit, LLVMOrcLLJITLookup(jit->engine, &address, symbol));
  memcpy(pointer, &address, sizeof address);
  return found;
}

static bool find_entries(Jit *jit, Units units) {
  FOR_EACH (unit, units) {
    JitEntries *entries = NEW(jit->arena, JitEntries);
    if (!find_packed(jit, unit, "", (void *)&entries->call) ||
        !find_packed(jit, unit, WORKSPACE_SUFFIX, (void *)&entries->workspace))
      return false;
    map_put(&jit->entries, unit, entries);
  }
  return true;
}

static void name_for_perf(Jit *jit, const Unit *unit, Text object, Diagnostics *diagnostics) {
  if (perf_map_is_wanted())
    jit->named = perf_map_add(object, arena_format(jit->arena, "%s" PACKED_SUFFIX, unit->symbol),
                              (uintptr_t)jit_entries(jit, unit).call, diagnostics);
}

Jit *jit_link(Units units, Text object, JitImports imports, Diagnostics *diagnostics) {
  Arena *arena = arena_create();
  Jit *jit = NEW(arena, Jit);
  *jit = (Jit){.arena = arena, .entries = {.arena = arena}, .errors = {.arena = arena}};
  backend_start(backend_of(HOST_ARCHITECTURE));
  if (start_engine(jit) && define_runtime(jit, imports.probe) &&
      define_consts(jit, imports.consts) && add_object(jit, &object) && find_entries(jit, units)) {
    name_for_perf(jit, units.items[0], object, diagnostics);
    return jit;
  }
  if (jit->errors.length)
    report(diagnostics, SEVERITY_ERROR, NOWHERE, "cannot load the compiled code: %s",
           text_string(&jit->errors));
  jit_destroy(jit);
  return NULL;
}

JitEntries jit_entries(const Jit *jit, const Unit *unit) {
  const JitEntries *entries = map_get(&jit->entries, unit);
  assert(entries);
  return *entries;
}

void jit_pack(const Function *function, const Argument *arguments, uint64_t *words) {
  // One for each parameter; a list's argument points into them.
  uint64_t *values = words + function->params.count;
  int passed = 0;
  FOR_EACH (param, function->params) {
    Argument argument = arguments[param_at];
    values[param_at] = param_is_tensor(param) ? (uintptr_t)argument.data : argument.scalar.bits;
    if (param_is_argument(param))
      words[passed++] = param->list ? (uintptr_t)&values[param_at] : values[param_at];
  }
}

int jit_call(const Jit *jit, const Unit *unit, const Argument *arguments,
             const kiln_context *context) {
  uint64_t few_words[64];
  int count = unit->function->params.count;
  Arena *arena = 2 * count > COUNT_OF(few_words) ? arena_create() : NULL;
  uint64_t *words = arena ? NEW_ARRAY(arena, uint64_t, 2 * count) : few_words;
  jit_pack(unit->function, arguments, words);
  int status = jit_entries(jit, unit).call(context, words);
  if (arena)
    arena_destroy(arena);
  return status;
}

void jit_destroy(Jit *jit) {
  if (jit->engine)
    LLVMConsumeError(LLVMOrcDisposeLLJIT(jit->engine));
  perf_map_retire(jit->named);
  arena_destroy(jit->arena);
}
