// A loop whose kernels are all too small for a second thread becomes one routine, which is launched
// once. So a round costs no launch, and the small tensors that it carries stay in registers.
#include "ir/tensor/conditions.h"
#include "kiln/runtime.h"
#include "passes/loop/entry.h"

enum {
  MOST_SERIAL_WORK = 16000, // cycles; the runtime wakes no thread for less
  MOST_IN_REGISTERS = 16,   // elements of a buffer
  MOST_KERNELS = 64,
};

static bool is_serial(const Kernel *kernel) {
  const Facts *facts = rounds_facts(kernel->rounds, NULL);
  return index_largest_in_any_round(facts, kernel->work)->range.high < MOST_SERIAL_WORK ||
         index_largest_in_any_round(facts, count_kernel_items(kernel))->range.high <= 1;
}

const Rounds *find_serial_loop(Kernels kernels, int first, const Target *target) {
  const Rounds *found = NULL;
  int end = first;
  for (const Rounds *rounds = kernels.items[first]->rounds; rounds && !target->is_gpu;
       rounds = rounds->outer) {
    if (first && rounds_contain(rounds, kernels.items[first - 1]->rounds))
      break;
    for (; end < kernels.count && rounds_contain(rounds, kernels.items[end]->rounds); end++)
      if (!is_serial(kernels.items[end]) || end - first == MOST_KERNELS)
        return found;
    found = rounds->is_odd ? found : rounds; // the host would have to learn that
  }
  return found;
}

static void copy_buffer(InstrBuilder *builder, const Tensor *buffer, Instr *to, Instr *from) {
  for (int64_t i = 0; i < buffer->shape[0]->range.high; i++) {
    Instr *at = build_int(builder, TYPE_I64, i);
    build_store(builder, to, at, build_load(builder, SCALAR(buffer->type), from, at, NULL, false),
                NULL);
  }
}

// A small temporary that the loop writes, and its place in the workspace.
typedef struct ResidentLoop {
  const Tensor *buffer;
  Instr *home, *copy;
} ResidentLoop;

typedef LIST(ResidentLoop) Residents;

static Residents move_to_registers(Lowering *lowering) {
  InstrBuilder *builder = &lowering->builder;
  Residents residents = {0};
  Map seen = {.arena = lowering->ir->arena};
  FOR_EACH (stage, lowering->stages) {
    const Tensor *buffer = stage->fields[0].tensor;
    int64_t size = 0;
    if (!stage_is_store(stage) || buffer->param || !index_as_constant(buffer->shape[0], &size) ||
        size > MOST_IN_REGISTERS || !map_add(&seen, buffer))
      continue;
    ResidentLoop resident = {buffer, bound_value(lowering, buffer, POINTER),
                             build_private(builder, size * type_bytes(buffer->type))};
    copy_buffer(builder, buffer, resident.copy, resident.home);
    map_put(&lowering->bound, buffer, resident.copy);
    PUSH(seen.arena, residents, resident);
  }
  return residents;
}

static void lower_in_place(Entry *entry, Kernel *kernel, int number, const void *state) {
  (void)number;
  (void)state;
  lower_kernel_inline(&entry->lowering, kernel);
}

Task lower_serial_loop(Kernels kernels, const Rounds *rounds, const char *name,
                       const Target *target) {
  Ir *ir = rounds->count->ir;
  ir->position = rounds->position;
  Entry entry = {lowering_create(ir, name, target, SCALAR(TYPE_I32)),
                 .lists = {.arena = ir->arena}};
  Lowering *lowering = &entry.lowering;
  InstrBuilder *builder = &lowering->builder;
  lowering->kernel = kernels.items[0];
  FOR_EACH (kernel, kernels)
    FOR_EACH (stage, kernel->stages)
      PUSH(ir->arena, lowering->stages, stage);
  build_parameter(builder, SCALAR(TYPE_I64));
  build_parameter(builder, SCALAR(TYPE_I64));
  lowering->scratch = build_parameter(builder, POINTER);
  lowering->is_large = build_int(builder, TYPE_BOOL, false);
  Residents residents = move_to_registers(lowering);
  run_kernels(&entry, kernels, rounds->outer, &(Runner){.run = lower_in_place});
  FOR_EACH (resident, residents)
    copy_buffer(builder, resident.buffer, resident.home, resident.copy);
  build_return(builder, build_int(builder, TYPE_I32, KILN_OK));
  return (Task){builder->routine, index_constant(ir, 1), .captured = lowering->captured.items,
                .rounds = rounds};
}
