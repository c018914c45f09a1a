// A routine's key is its text in binary, which is many times quicker to write.
#include "ir/loop/loop.h"

typedef struct RoutineKeyWriter {
  Text key;
  const Module *callees;
  int *numbers; // by id
  int count;
} RoutineKeyWriter;

static void add_numbers(RoutineKeyWriter *writer, const uint64_t *numbers, int count) {
  for (int i = 0; i < count; i++)
    text_put_varint(&writer->key, numbers[i]);
}

static void add_string(RoutineKeyWriter *writer, const char *string) {
  text_put(&writer->key, string ? string : "");
  text_put(&writer->key, "\n");
}

static void add_callee(RoutineKeyWriter *writer, const char *callee) {
  const Routine *found = writer->callees ? module_find(writer->callees, callee) : NULL;
  add_string(writer, found ? NULL : callee);
  for (int i = 0; found && i < writer->callees->routines.count; i++)
    if (writer->callees->routines.items[i] == found)
      text_put_varint(&writer->key, (uint64_t)i);
}

static void add_block(RoutineKeyWriter *writer, const Block *block);

static void add_instr(RoutineKeyWriter *writer, const Instr *instr) {
  writer->numbers[instr->id] = writer->count++;
  uint64_t fields[] = {instr->opcode,
                       instr->type.element,
                       (uint64_t)instr->type.lanes,
                       instr->type.is_pointer,
                       instr->prim,
                       instr->number,
                       (uint64_t)instr->alignment,
                       instr->is_rare,
                       (uint64_t)instr->operands.count,
                       (instr->blocks[0] != NULL) + (instr->blocks[1] != NULL)};
  add_numbers(writer, fields, COUNT_OF(fields));
  FOR_EACH (operand, instr->operands)
    text_put_varint(&writer->key, (uint64_t)writer->numbers[operand->id]);
  for (int i = 0; instr->picks && i < instr->type.lanes; i++)
    text_put_varint(&writer->key, instr->picks[i]);
  if (instr->callee)
    add_callee(writer, instr->callee);
  for (int i = 0; i < 2 && instr->blocks[i]; i++)
    add_block(writer, instr->blocks[i]);
}

static void add_block(RoutineKeyWriter *writer, const Block *block) {
  text_put_varint(&writer->key, (uint64_t)block->instrs.count);
  FOR_EACH (instr, block->instrs)
    add_instr(writer, instr);
  text_put_varint(&writer->key,
                  block->result ? (uint64_t)writer->numbers[block->result->id] + 1 : 0);
}

const char *routine_key(Arena *arena, const Routine *routine, const Module *callees) {
  RoutineKeyWriter writer = {
      {.arena = arena}, callees, NEW_ARRAY(arena, int, routine->id_count), 0};
  Target target = routine->target ? *routine->target : (Target){0};
  add_string(&writer, target.name);
  add_string(&writer, target.isa);
  add_string(&writer, target.features);
  add_string(&writer, target.tuning);
  uint64_t fields[] = {(uint64_t)target.level,          routine->is_exported,
                       routine->result.element,         (uint64_t)routine->threads,
                       (uint64_t)routine->shared_bytes, (uint64_t)routine->parameters.count};
  add_numbers(&writer, fields, COUNT_OF(fields));
  FOR_EACH (parameter, routine->parameters)
    add_instr(&writer, parameter);
  add_block(&writer, routine->body);
  return text_string(&writer.key);
}
