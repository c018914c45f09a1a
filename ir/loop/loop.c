// The table of opcodes, and small questions about the loop IR.
#include "ir/loop/loop.h"

#include <string.h>

static const struct {
  const char *name;
  bool is_pure;
} opcodes[] = {
#define X(id, ...) [OP_##id] = {__VA_ARGS__},
    OPCODES(X)
#undef X
};

const char *opcode_name(Opcode opcode) {
  return opcodes[opcode].name;
}

const char *instr_name(const Instr *instr) {
  return instr->opcode == OP_PRIM ? prim_info(instr->prim)->name : opcode_name(instr->opcode);
}

bool opcode_is_pure(Opcode opcode) {
  return opcodes[opcode].is_pure;
}

bool opcode_has_number(Opcode opcode) {
  return opcode == OP_PRIVATE || opcode == OP_DATA || opcode == OP_COPY || opcode == OP_AWAIT ||
         opcode == OP_FRAGMENTS || opcode == OP_WGMMA || opcode == OP_WGMMA_WAIT ||
         opcode == OP_MBARRIER_INIT || opcode == OP_MBARRIER_ARRIVE;
}

bool routine_is_kernel(const Routine *routine) {
  return routine->target && !routine->is_exported;
}

bool routine_is_gpu(const Routine *routine) {
  return routine->target && routine->target->is_gpu;
}

Instrs routine_tensor_maps(Arena *arena, const Routine *routine) {
  Instrs maps = {0};
  FOR_EACH (instr, routine->body->instrs)
    if (instr->opcode == OP_TENSOR_MAP)
      PUSH(arena, maps, instr);
  return maps;
}

bool type_equal(Type a, Type b) {
  return a.element == b.element && a.lanes == b.lanes && a.is_pointer == b.is_pointer;
}

bool can_stream(Type type) {
  return type.lanes && type.element != TYPE_BOOL &&
         type.lanes * type_bytes(type.element) % STREAM_ALIGNMENT == 0;
}

const Routine *module_find(const Module *module, const char *name) {
  FOR_EACH (routine, module->routines)
    if (strcmp(routine->name, name) == 0)
      return routine;
  return NULL;
}
