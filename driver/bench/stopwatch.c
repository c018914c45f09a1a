// Equal kernels share a routine, and loops and branches decide which launch comes next. So only the
// code around a launch knows which one it is, and tells the probe.
#include "driver/bench/stopwatch.h"

#include "codegen/device.h"
#include "driver/timings.h"

enum { START = -1 };

// A call without a stopwatch pays a few cycles for each probe, and reads no clock.
void stopwatch_probe(const kiln_context *context, int64_t place) {
  Stopwatch *stopwatch = context ? context->user : NULL;
  if (stopwatch && stopwatch->is_on_gpu)
    device_wait();
  if (stopwatch && place == START) {
    stopwatch->start = timings_now();
  } else if (stopwatch) {
    stopwatch->laps[place].seconds += timings_now() - stopwatch->start;
    stopwatch->laps[place].launches++;
  }
}

static Instr *append(Arena *arena, Routine *routine, Block *block, Instr fields) {
  fields.id = routine->id_count++;
  fields.block = block;
  PUSH(arena, block->instrs, arena_copy(arena, &fields, sizeof fields));
  return LAST(block->instrs);
}

static void append_probe(Arena *arena, Routine *routine, Block *block, int place) {
  Instr call = {.opcode = OP_CALL, .callee = "probe"};
  PUSH(arena, call.operands, routine->parameters.items[0]);
  PUSH(arena, call.operands,
       append(arena, routine, block,
              (Instr){.opcode = OP_CONSTANT, .type = SCALAR(TYPE_I64), .number = (uint64_t)place}));
  append(arena, routine, block, call);
}

void stopwatch_attach(const Unit *unit, const Variant *variant, KernelLaunches launches) {
  Arena *arena = unit->function->ir->arena;
  Routine *routine = variant_routine(unit, variant);
  FOR_EACH (launch, launches) {
    Block *block = launch.instr->block;
    Instrs old = block->instrs;
    block->instrs = (Instrs){0};
    FOR_EACH (instr, old) {
      if (instr == launch.instr)
        append_probe(arena, routine, block, START);
      PUSH(arena, block->instrs, instr);
      if (instr == launch.instr)
        append_probe(arena, routine, block, launch_at);
    }
  }
}
