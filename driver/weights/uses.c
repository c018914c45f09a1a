// In a record, each list follows its length.
#include "driver/weights/uses.h"

#include "ir/loop/loop.h"
#include "ir/tensor/consts.h"

static ConstOrigin origin_of(const Map *places, const Params *consts,
                             const Derivation *derivation) {
  ConstOrigin origin = {.formula = derivation->formula};
  FOR_EACH (source, derivation->sources)
    PUSH(places->arena, origin.sources, (int)((Param **)map_get(places, source) - consts->items));
  return origin;
}

ConstUses const_uses_of(const Unit *unit) {
  const Params *consts = &unit->function->consts;
  Arena *arena = unit->function->ir->arena;
  Map places = {.arena = arena};
  Map read = {.arena = arena};
  ConstUses uses = {0};
  FOR_EACH (constant, *consts) {
    map_put(&places, constant, (void *)&consts->items[constant_at]);
    PUSH(arena, uses.origins,
         constant->derivation ? origin_of(&places, consts, constant->derivation)
                              : (ConstOrigin){0});
  }
  FOR_EACH (routine, unit->module->routines)
    FOR_EACH (instr, routine->body->instrs)
      if (instr->opcode == OP_DATA && map_add(&read, consts->items[instr->number]))
        PUSH(arena, uses.read, (int)instr->number);
  return uses;
}

static void write_numbers(ConstNumbers numbers, Text *record) {
  record_add_number(record, numbers.count);
  FOR_EACH (number, numbers)
    record_add_number(record, number);
}

void const_uses_write(const ConstUses *uses, Text *record) {
  record_add_number(record, uses->origins.count);
  FOR_EACH (origin, uses->origins) {
    record_add_string(record, origin.formula);
    write_numbers(origin.sources, record);
  }
  write_numbers(uses->read, record);
}

static ConstNumbers read_numbers(RecordReader *reader, int end) {
  ConstNumbers numbers = {0};
  for (int64_t left = record_take_number(reader); left > 0 && !reader->is_broken; left--) {
    int64_t number = record_take_number(reader);
    reader->is_broken |= number < 0 || number >= end;
    PUSH(reader->rest.arena, numbers, (int)number);
  }
  return numbers;
}

ConstUses const_uses_read(RecordReader *reader, const Function *function) {
  ConstUses uses = {0};
  for (int64_t left = record_take_number(reader); left > 0 && !reader->is_broken; left--) {
    int number = uses.origins.count;
    Text formula = record_take(reader);
    bool is_stored = number < function->consts.count && function->consts.items[number]->data;
    reader->is_broken |= is_stored != !formula.length;
    PUSH(reader->rest.arena, uses.origins,
         (ConstOrigin){is_stored ? NULL : formula.data, read_numbers(reader, number)});
  }
  uses.read = read_numbers(reader, uses.origins.count);
  return uses;
}
