// kiln has already vectorised and unrolled, so LLVM only cleans up, selects instructions and
// allocates registers. Each call has a context of its own, so calls may run side by side.
#include "codegen/compile.h"

#include <assert.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

#include "codegen/embedded.h"
#include "codegen/llvm/consts.h"
#include "codegen/llvm/debug.h"
#include "codegen/llvm/emitter.h"
#include "codegen/llvm/stubs.h"
#include "codegen/merge.h"
#include "codegen/nvptx/nvptx.h"
#include "runtime/cuda.h"

// Without `no-verify-fixpoint`, instcombine aborts on some valid IR.
#define CLEAN_UP                                                                                   \
  "function(simplifycfg,sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"       \
  "loop-mssa(licm),adce,simplifycfg)"

// A launch becomes a direct call only once it is inlined, and then there is more to inline.
#define PLAIN_CLEAN_UP                                                                             \
  "always-inline," CLEAN_UP ",always-inline,globalopt," CLEAN_UP                                   \
  ",cgscc(inline),function(loop(indvars,loop-deletion))," CLEAN_UP ",globaldce"

// On a GPU, what is moved out of a loop costs registers, and so threads. Only its loads and stores
// have vectors, and LLVM would take some vectors of bytes apart through local memory.
#define GPU_CLEAN_UP                                                                               \
  "function(simplifycfg,sroa,scalarizer,early-cse<memssa>,instcombine<no-verify-fixpoint>,"        \
  "simplifycfg,adce)"

static void record_error(LLVMDiagnosticInfoRef info, void *diagnostics) {
  if (LLVMGetDiagInfoSeverity(info) != LLVMDSError)
    return;
  char *message = LLVMGetDiagInfoDescription(info);
  report(diagnostics, SEVERITY_ERROR, NOWHERE, "LLVM: %s", message);
  LLVMDisposeMessage(message);
}

// One LLVM module on its way to code.
typedef struct LlvmJob {
  Emitter emitter;
  LLVMTargetMachineRef machine;
  Diagnostics *diagnostics;
  int errors_before;
} LlvmJob;

// The job takes over the machine.
static LlvmJob job_start(const Backend *backend, LLVMTargetMachineRef machine,
                         Diagnostics *diagnostics) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMContextSetDiagnosticHandler(context, record_error, diagnostics);
  LLVMModuleRef module = LLVMModuleCreateWithNameInContext("kiln", context);
  char *triple = LLVMGetTargetMachineTriple(machine);
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
  LLVMSetTarget(module, triple);
  LLVMSetModuleDataLayout(module, layout);
  LLVMDisposeTargetData(layout);
  LLVMDisposeMessage(triple);
  Emitter emitter = {.arena = arena_create(),
                     .backend = backend,
                     .context = context,
                     .module = module,
                     .builder = LLVMCreateBuilderInContext(context),
                     .allocas = LLVMCreateBuilderInContext(context)};
  emitter.gpu_kernels = NEW(emitter.arena, Map);
  emitter.gpu_kernels->arena = emitter.arena;
  return (LlvmJob){emitter, machine, diagnostics, diagnostics->error_count};
}

static LlvmJob cpu_job_start(const Triple *triple, LLVMCodeGenOptLevel level,
                             Diagnostics *diagnostics) {
  LlvmJob job =
      job_start(backend_of(triple->architecture), cpu_machine_create(triple, level), diagnostics);
  job.emitter.format = triple->system->format;
  return job;
}

static bool verify(LLVMModuleRef module, Diagnostics *diagnostics) {
  char *message = NULL;
  bool broken = LLVMVerifyModule(module, LLVMReturnStatusAction, &message);
  if (broken)
    report(diagnostics, SEVERITY_ERROR, NOWHERE, "kiln made invalid LLVM IR: %s", message);
  LLVMDisposeMessage(message);
  return !broken;
}

static void optimize(LLVMModuleRef module, LLVMTargetMachineRef machine, const char *passes,
                     Diagnostics *diagnostics) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(module, passes, machine, options);
  if (error) {
    char *message = LLVMGetErrorMessage(error);
    report(diagnostics, SEVERITY_ERROR, NOWHERE, "LLVM: %s", message);
    LLVMDisposeErrorMessage(message);
  }
  LLVMDisposePassBuilderOptions(options);
}

static void write_module(LLVMModuleRef module, LLVMTargetMachineRef machine, CodeFormat format,
                         Diagnostics *diagnostics, Text *out) {
  char *text = NULL;
  LLVMMemoryBufferRef bytes = NULL;
  if (format == CODE_RAW_LLVM || format == CODE_LLVM)
    text_put(out, (text = LLVMPrintModuleToString(module)) ? text : "");
  else if (format == CODE_BITCODE)
    bytes = LLVMWriteBitcodeToMemoryBuffer(module);
  else if (LLVMTargetMachineEmitToMemoryBuffer(
               machine, module, format == CODE_OBJECT ? LLVMObjectFile : LLVMAssemblyFile, &text,
               &bytes))
    report(diagnostics, SEVERITY_ERROR, NOWHERE, "LLVM: %s", text);
  // LLVM makes its last copy of the code with `malloc`, and says nothing if that fails.
  if (!text && !bytes)
    report(diagnostics, SEVERITY_ERROR, NOWHERE, "LLVM: out of memory");
  if (bytes) {
    text_append(out, LLVMGetBufferStart(bytes), LLVMGetBufferSize(bytes));
    LLVMDisposeMemoryBuffer(bytes);
  }
  LLVMDisposeMessage(text);
}

// Writes the code, frees the job, and says whether there was no error. `passes` may be NULL.
static bool job_finish(LlvmJob *job, const char *passes, CodeFormat format, Text *out) {
  Emitter *emitter = &job->emitter;
  debug_finish(emitter);
  LLVMDisposeBuilder(emitter->builder);
  LLVMDisposeBuilder(emitter->allocas);
  if (verify(emitter->module, job->diagnostics)) {
    if (passes && format != CODE_RAW_LLVM)
      optimize(emitter->module, job->machine, passes, job->diagnostics);
    write_module(emitter->module, job->machine, format, job->diagnostics, out);
  }
  LLVMDisposeModule(emitter->module);
  LLVMContextDispose(emitter->context);
  LLVMDisposeTargetMachine(job->machine);
  arena_destroy(emitter->arena);
  return job->diagnostics->error_count == job->errors_before;
}

static bool gpu_job_finish(LlvmJob *job, CodeFormat format, Text *out) {
  if (format != CODE_ASSEMBLY)
    return job_finish(job, GPU_CLEAN_UP, format, out);
  Text ptx = {.arena = arena_create()};
  bool succeeded = job_finish(job, GPU_CLEAN_UP, format, &ptx);
  widen_shorts(text_string(&ptx), out);
  arena_destroy(ptx.arena);
  return succeeded;
}

bool compile_gpu_kernels(Units units, const Target *target, CodeOptions options,
                         Diagnostics *diagnostics, Text *out) {
  int most = 0;
  FOR_EACH (unit, units)
    FOR_EACH (routine, unit->module->routines)
      if (routine_is_gpu(routine) && routine->parameters.count > most)
        most = routine->parameters.count;
  LlvmJob job = job_start(&nvptx_backend, nvptx_machine_create(target, most), diagnostics);
  FOR_EACH (unit, units)
    FOR_EACH (routine, unit->module->routines)
      if (routine_is_gpu(routine) && routine->target->level == target->level)
        emit_gpu_kernel(&job.emitter, routine);
  return gpu_job_finish(&job, options.format, out);
}

// In a partition's code a routine is known by its position, and the task follows the last.
static const char *placeholder(Arena *arena, int position) {
  return arena_format(arena, "kiln_routine_%d", position);
}

static void set_placeholder(const Emitter *emitter, LLVMValueRef function, int position) {
  const char *name = placeholder(emitter->arena, position);
  LLVMSetValueName2(function, name, strlen(name));
}

static bool compile_gpu_kernel(const Routine *kernel, Diagnostics *diagnostics, Text *out) {
  if (kernel->parameters.count > MOST_KERNEL_WORDS) {
    report(diagnostics, SEVERITY_ERROR, kernel->position,
           "one GPU kernel may use %d tensors and numbers, and this needs %d; split the op",
           MOST_KERNEL_WORDS, kernel->parameters.count);
    return false;
  }
  LlvmJob job = job_start(
      &nvptx_backend, nvptx_machine_create(kernel->target, kernel->parameters.count), diagnostics);
  Routine nameless = *kernel;
  nameless.name = placeholder(job.emitter.arena, 0);
  emit_gpu_kernel(&job.emitter, &nameless);
  return gpu_job_finish(&job, CODE_ASSEMBLY, out);
}

// The kernel's code is compiled now if it is in no partition.
static void embed_gpu_kernel(const LlvmJob *host, const Routine *kernel,
                             const Partition *partition) {
  Arena *arena = host->emitter.arena;
  Text nameless = partition ? partition->code : (Text){.arena = arena};
  if (!partition)
    compile_gpu_kernel(kernel, host->diagnostics, &nameless);
  const char *old = placeholder(arena, 0), *name = gpu_kernel_name(arena, kernel);
  const char *rest = text_string(&nameless);
  Text ptx = {.arena = arena};
  for (const char *at; (at = strstr(rest, old)); rest = at + strlen(old)) {
    text_append(&ptx, rest, (size_t)(at - rest));
    text_put(&ptx, name);
  }
  text_put(&ptx, rest);
  emit_gpu_kernel_record(&host->emitter, kernel, name, text_string(&ptx));
}

bool compile_partition(const Partition *partition, CodeOptions options, Diagnostics *diagnostics,
                       Text *out) {
  const Routine *kernel = partition_kernel(partition);
  if (routine_is_gpu(kernel))
    return compile_gpu_kernel(kernel, diagnostics, out);
  LlvmJob job = cpu_job_start(options.triple, LLVMCodeGenLevelDefault, diagnostics);
  Emitter *emitter = &job.emitter;
  if (options.debug_info)
    debug_start(emitter, kernel->position);
  FOR_EACH (routine, partition->module.routines)
    emit_routine(emitter, routine);
  LLVMValueRef task = emit_task(emitter, kernel->name);
  LLVMSetLinkage(task, LLVMExternalLinkage);
  set_placeholder(emitter, task, partition->module.routines.count);
  FOR_EACH (routine, partition->module.routines)
    set_placeholder(emitter, LLVMGetNamedFunction(emitter->module, routine->name), routine_at);
  return job_finish(&job, CLEAN_UP, CODE_OBJECT, out);
}

void merge_partitions(Text rest, const Partitions *partitions, Text *out) {
  Arena *arena = arena_create();
  LIST(MergeInput) inputs = {0};
  PUSH(arena, inputs, (MergeInput){rest, .exports = true});
  FOR_EACH (partition, *partitions) {
    const Routine *kernel = partition_kernel(&partition);
    MergeInput input = {partition.code, .names = {.arena = arena}};
    FOR_EACH (routine, partition.module.routines)
      map_put_named(&input.names, placeholder(arena, routine_at), routine->name);
    map_put_named(&input.names, placeholder(arena, partition.module.routines.count),
                  arena_format(arena, "%s" TASK_SUFFIX, kernel->name));
    if (!routine_is_gpu(kernel))
      PUSH(arena, inputs, input);
  }
  if (inputs.count > 1)
    merge_objects(inputs.items, inputs.count, out);
  else
    text_append(out, rest.data, rest.length);
  arena_destroy(arena);
}

// Whether all that is left of each unit is long entries, which LLVM need not optimize, and what
// leads to them. Then it can allocate registers the quick way too.
static bool is_all_unhurried(Units units, const Partitions *partitions) {
  FOR_EACH (unit, units) {
    bool has_long_entry = false;
    FOR_EACH (routine, unit->module->routines) {
      if (routine->target && !routine_is_gpu(routine) && !map_get(&partitions->homes, routine))
        return false;
      has_long_entry |= is_long_entry(routine);
    }
    if (!has_long_entry)
      return false;
  }
  return units.count > 0;
}

// The module starts as the runtime's stand-ins, which its routines then find by their names.
static void start_plain_module(LlvmJob *job, const Target *target) {
  Emitter *emitter = &job->emitter;
  LLVMMemoryBufferRef text = LLVMCreateMemoryBufferWithMemoryRange(
      embedded_plain_runtime.data, embedded_plain_runtime.size, "kiln", true);
  LLVMModuleRef module = NULL;
  char *problem = NULL;
  LLVMParseIRInContext(emitter->context, text, &module, &problem);
  assert(module);
  LLVMSetTarget(module, LLVMGetTarget(emitter->module));
  LLVMSetDataLayout(module, LLVMGetDataLayoutStr(emitter->module));
  LLVMDisposeModule(emitter->module);
  emitter->module = module;
  emitter->plain_target = target;
}

// After version 19, LLVM marks the epilogues of code for Windows. GNU as does not know those marks,
// and the unwind tables do not need them.
static const char *without_epilogue_marks(const Text *assembly) {
  static const char start[] = "\t.seh_startepilogue\n", end[] = "\t.seh_endepilogue\n";
  Text kept = {.arena = assembly->arena};
  size_t length = 0;
  for (const char *line = text_string(assembly); *line; line += length) {
    length = strcspn(line, "\n");
    length += line[length] != '\0';
    if (strncmp(line, start, strlen(start)) != 0 && strncmp(line, end, strlen(end)) != 0)
      text_append(&kept, line, length);
  }
  return text_string(&kept);
}

bool compile_units(Units units, CodeOptions options, Diagnostics *diagnostics, Text *out) {
  if (!options.triple)
    options.triple = triple_for_targets(units.items[0]->targets);
  return compile_rest_of_units(units, &(Partitions){0}, options, diagnostics, out);
}

bool compile_rest_of_units(Units units, const Partitions *partitions, CodeOptions options,
                           Diagnostics *diagnostics, Text *out) {
  bool is_unhurried = !options.is_plain && is_all_unhurried(units, partitions);
  LlvmJob job = cpu_job_start(
      options.triple, is_unhurried ? LLVMCodeGenLevelNone : LLVMCodeGenLevelDefault, diagnostics);
  if (options.is_plain && units.count)
    start_plain_module(&job, units.items[0]->targets.items);
  job.emitter.is_for_jit = options.is_for_jit;
  if (options.debug_info && units.count)
    debug_start(&job.emitter, units.items[0]->function->position);
  FOR_EACH (unit, units) {
    job.emitter.unit = unit_at;
    FOR_EACH (routine, unit->module->routines) {
      const Partition *home = map_get(&partitions->homes, routine);
      if (routine_is_gpu(routine))
        embed_gpu_kernel(&job, routine, home);
      else if (!home)
        emit_routine(&job.emitter, routine);
    }
    if (!options.is_plain)
      emit_packed_entry(&job.emitter, unit);
  }
  if (options.linking)
    link_consts(&job.emitter, options.linking);
  FOR_EACH (stub, options.stubs)
    emit_stub(&job.emitter, &stub);
  const char *directives = job.emitter.backend->assembly_directives;
  if (options.format == CODE_ASSEMBLY && directives)
    text_put(out, directives);
  const char *passes = options.is_plain ? PLAIN_CLEAN_UP : is_unhurried ? NULL : CLEAN_UP;
  if (options.format != CODE_ASSEMBLY)
    return job_finish(&job, passes, options.format, out);
  Text assembly = {.arena = arena_create()};
  bool succeeded = job_finish(&job, passes, options.format, &assembly);
  debug_join_paths(without_epilogue_marks(&assembly), out);
  arena_destroy(assembly.arena);
  return succeeded;
}
