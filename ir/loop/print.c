// The text form of the loop IR. Values are numbered in the order they are printed.
#include <inttypes.h>

#include "ir/loop/loop.h"

typedef struct RoutinePrinter {
  Printer *printer;
  Arena *arena;
  int *numbers; // by id
  int count;
} RoutinePrinter;

static const char *type_text(Arena *arena, Type type) {
  if (type.is_pointer || type.lanes == 1)
    return type.is_pointer ? "ptr" : type_name(type.element);
  return arena_format(arena, "%sx%d", type_name(type.element), type.lanes);
}

static void define(RoutinePrinter *state, const Instr *instr, Text *line) {
  state->numbers[instr->id] = state->count++;
  text_format(line, "%%%d: %s", state->numbers[instr->id], type_text(state->arena, instr->type));
}

static void print_block(RoutinePrinter *state, const Block *block);

static void print_instr(RoutinePrinter *state, const Instr *instr) {
  Text line = {.arena = state->arena};
  if (instr->type.lanes) {
    define(state, instr, &line);
    text_put(&line, " = ");
  }
  text_put(&line, instr_name(instr));
  if (instr->opcode == OP_OVERFLOWS || instr->opcode == OP_ATOMIC)
    text_format(&line, " %s", prim_info(instr->prim)->name);
  if (opcode_has_number(instr->opcode))
    text_format(&line, " %" PRIu64, instr->number);
  if (instr->opcode == OP_CONSTANT) {
    text_put(&line, " ");
    scalar_print((Scalar){instr->type.element, instr->number}, &line);
  }
  if (instr->callee || instr->is_rare)
    text_format(&line, " %s", instr->is_rare ? "rarely" : instr->callee);
  FOR_EACH (operand, instr->operands)
    text_format(&line, "%s %%%d", operand_at ? "," : "", state->numbers[operand->id]);
  if (instr->alignment)
    text_format(&line, " aligned %d", instr->alignment);
  for (int i = 0; instr->picks && i < instr->type.lanes; i++)
    text_format(&line, "%s%d%s", i ? " " : " [", instr->picks[i],
                i + 1 == instr->type.lanes ? "]" : "");
  printer_line(state->printer, "%s", text_string(&line));
  if (instr->blocks[0])
    print_block(state, instr->blocks[0]);
  if (instr->blocks[1]) {
    printer_line(state->printer, "else");
    print_block(state, instr->blocks[1]);
  }
}

static void print_block(RoutinePrinter *state, const Block *block) {
  state->printer->depth++;
  FOR_EACH (instr, block->instrs)
    print_instr(state, instr);
  if (block->result)
    printer_line(state->printer, "yield %%%d", state->numbers[block->result->id]);
  state->printer->depth--;
}

static void print_routine(Printer *printer, const Routine *routine) {
  Arena *arena = printer->out->arena;
  RoutinePrinter state = {printer, arena, NEW_ARRAY(arena, int, routine->id_count), 0};
  Text line = {.arena = arena};
  text_format(&line, "%s %s(", routine->is_exported ? "export" : "routine", routine->name);
  FOR_EACH (parameter, routine->parameters) {
    text_put(&line, parameter_at ? ", " : "");
    define(&state, parameter, &line);
  }
  text_format(&line, "): %s", type_text(arena, routine->result));
  if (routine->target)
    text_format(&line, " target %s", routine->target->name);
  if (routine_is_gpu(routine))
    text_format(&line, " threads %d shared %d", routine->threads, routine->shared_bytes);
  printer_line(printer, "%s", text_string(&line));
  print_block(&state, routine->body);
}

void print_module(Printer *printer, const Module *module) {
  FOR_EACH (routine, module->routines)
    print_routine(printer, routine);
}
