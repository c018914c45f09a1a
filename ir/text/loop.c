// The loop IR. Instructions are kept as they are written, without the builder's folding and
// sharing.
#include "ir/loop/loop.h"

#include <string.h>

#include "ir/text/parser.h"

// Private memory is on the stack, of threads that may have little.
enum { LARGEST_PRIVATE = 1 << 16 };
enum { LARGEST_ALIGNMENT = 64 };

typedef struct RoutineParser {
  TextParser *parser;
  IrLexer *lexer;
  Routine *routine;
  Map values; // by name
} RoutineParser;

// Reads `ptr`, `f32` or `f32x8`.
static Type parse_type(RoutineParser *state) {
  Position position = parser_mark(state->parser);
  if (lexer_accept(state->lexer, "ptr"))
    return POINTER;
  const char *word = lexer_identifier(state->lexer, "a type");
  size_t length = strcspn(word, "x");
  Scalar lanes = {TYPE_U32, 1};
  DType element;
  if (!type_from_name(arena_string(state->values.arena, word, length), &element) ||
      (word[length] && !scalar_parse(TYPE_U32, word + length + 1, &lanes)) || lanes.bits < 1 ||
      lanes.bits > MAX_JOINED_LANES)
    fail(state->lexer->diagnostics, position,
         "unknown type '%s'; expected ptr, or one such as f32 or f32x8", word);
  return VECTOR(element, (int)lanes.bits);
}

static Instr *create(RoutineParser *state, Block *block) {
  Instr instr = {
      .id = state->routine->id_count++, .block = block, .position = parser_mark(state->parser)};
  return arena_copy(state->values.arena, &instr, sizeof instr);
}

// Reads `%0: f32`.
static void define(RoutineParser *state, Instr *instr) {
  const char *name = lexer_value_name(state->lexer);
  if (map_get_named(&state->values, name))
    fail(state->lexer->diagnostics, instr->position, "%s is defined twice; rename one of them",
         name);
  map_put_named(&state->values, name, instr);
  lexer_expect(state->lexer, ":");
  instr->type = parse_type(state);
}

static Instr *parse_operand(RoutineParser *state) {
  Position position = parser_mark(state->parser);
  const char *name = lexer_value_name(state->lexer);
  Instr *operand = map_get_named(&state->values, name);
  if (!operand)
    fail(state->lexer->diagnostics, position, "%s is not defined before this in its routine", name);
  return operand;
}

static bool is_written(Opcode opcode) {
  return opcode != OP_PARAMETER && opcode != OP_PRIM;
}

static void parse_opcode(RoutineParser *state, Instr *instr) {
  Position position = parser_mark(state->parser);
  Suggestion suggestion = {.word = lexer_name(state->lexer, "an instruction")};
  for (instr->opcode = 0; instr->opcode < OP_COUNT; instr->opcode++)
    if (is_written(instr->opcode) && strcmp(suggestion.word, opcode_name(instr->opcode)) == 0)
      return;
  instr->opcode = OP_PRIM;
  if (prim_from_name(suggestion.word, &instr->prim))
    return;
  for (Opcode opcode = 0; opcode < OP_COUNT; opcode++)
    if (is_written(opcode))
      suggestion_offer(&suggestion, opcode_name(opcode));
  for (Prim prim = 0; prim < PRIM_COUNT; prim++)
    suggestion_offer(&suggestion, prim_info(prim)->name);
  fail(state->lexer->diagnostics, position, "unknown instruction '%s'%s", suggestion.word,
       suggestion_text(&suggestion, state->values.arena));
}

// What stands between the opcode and the operands.
static void parse_detail(RoutineParser *state, Instr *instr) {
  static const char *const overflowing[] = {[PRIM_ADD] = "add", [PRIM_MUL] = "mul"};
  static const char *const atomic[] = {[PRIM_ADD] = "add", [PRIM_MAX] = "max"};
  IrLexer *lexer = state->lexer;
  if (instr->opcode == OP_ATOMIC)
    instr->prim = (Prim)lexer_choice(lexer, atomic, COUNT_OF(atomic), "add or max");
  if (instr->opcode == OP_OVERFLOWS)
    instr->prim = (Prim)lexer_choice(lexer, overflowing, COUNT_OF(overflowing), "add or mul");
  if (opcode_has_number(instr->opcode))
    instr->number = lexer_number(lexer, instr->opcode == OP_DATA ? INT32_MAX : LARGEST_PRIVATE);
  if (instr->opcode == OP_CONSTANT)
    instr->number = lexer_scalar(lexer, instr->type.element).bits;
  if (instr->opcode == OP_CALL || instr->opcode == OP_LAUNCH)
    instr->callee = lexer_name(lexer, "a routine's name");
  instr->is_rare =
      (instr->opcode == OP_IF || instr->opcode == OP_LOOP) && lexer_accept(lexer, "rarely");
}

static const uint8_t *parse_picks(RoutineParser *state, int lanes) {
  uint8_t *picks = NEW_ARRAY(state->values.arena, uint8_t, MAX_JOINED_LANES);
  lexer_expect(state->lexer, "[");
  for (int i = 0; i < lanes; i++)
    picks[i] = (uint8_t)lexer_number(state->lexer, MAX_JOINED_LANES - 1);
  lexer_expect(state->lexer, "]");
  return picks;
}

static Block *create_block(RoutineParser *state, Block *parent) {
  Block block = {.parent = parent, .depth = parent ? parent->depth + 1 : 0};
  return arena_copy(state->values.arena, &block, sizeof block);
}

static void parse_block(RoutineParser *state, int depth, Block *block);

static Instr *parse_instr(RoutineParser *state, int depth, Block *block) {
  IrLexer *lexer = state->lexer;
  Instr *instr = create(state, block);
  if (lexer_sees(lexer, "%")) {
    define(state, instr);
    lexer_expect(lexer, "=");
  }
  parse_opcode(state, instr);
  parse_detail(state, instr);
  for (bool more = lexer_sees(lexer, "%"); more; more = lexer_accept(lexer, ","))
    PUSH(state->values.arena, instr->operands, parse_operand(state));
  if ((instr->opcode == OP_LOAD || instr->opcode == OP_STORE) && lexer_accept(lexer, "aligned"))
    instr->alignment = (int)lexer_number(lexer, LARGEST_ALIGNMENT);
  if (instr->opcode == OP_SHUFFLE)
    instr->picks = parse_picks(state, instr->type.lanes);
  if (instr->opcode != OP_LOOP && instr->opcode != OP_IF)
    return instr;
  instr->blocks[0] = create_block(state, block);
  instr->blocks[0]->is_loop = instr->opcode == OP_LOOP;
  parse_block(state, depth + 1, instr->blocks[0]);
  if (instr->opcode == OP_IF && lexer_accept_line(lexer, depth, "else")) {
    instr->blocks[1] = create_block(state, block);
    parse_block(state, depth + 1, instr->blocks[1]);
  }
  return instr;
}

static void parse_block(RoutineParser *state, int depth, Block *block) {
  while (!block->result && lexer_next_line(state->lexer, depth))
    if (block->parent && !block->is_loop && lexer_accept(state->lexer, "yield"))
      block->result = parse_operand(state);
    else
      PUSH(state->values.arena, block->instrs, parse_instr(state, depth, block));
  lexer_end_block(state->lexer, depth, "the end of the block after its yield");
}

static Routine *parse_routine(TextParser *parser, int depth) {
  static const char *const kinds[] = {[false] = "routine", [true] = "export"};
  Arena *arena = parser->ir->arena;
  IrLexer *lexer = &parser->lexer;
  Routine *routine = NEW(arena, Routine);
  RoutineParser state = {parser, lexer, routine, {.arena = arena}};
  routine->position = parser_mark(parser);
  routine->is_exported = lexer_choice(lexer, kinds, COUNT_OF(kinds), "routine or export");
  routine->name = lexer_name(lexer, "a routine's name");
  routine->body = create_block(&state, NULL);
  lexer_expect(lexer, "(");
  for (bool more = !lexer_sees(lexer, ")"); more; more = lexer_accept(lexer, ",")) {
    PUSH(arena, routine->parameters, create(&state, routine->body));
    define(&state, LAST(routine->parameters));
  }
  lexer_expect(lexer, ")");
  lexer_expect(lexer, ":");
  routine->result = parse_type(&state);
  if (lexer_accept(lexer, "target")) {
    Target target = parse_target(parser);
    routine->target = arena_copy(arena, &target, sizeof target);
  }
  if (routine_is_gpu(routine)) {
    lexer_expect(lexer, "threads");
    routine->threads = (int)lexer_number(lexer, LARGEST_BLOCK);
    lexer_expect(lexer, "shared");
    routine->shared_bytes = (int)lexer_number(lexer, routine->target->shared_bytes);
  }
  parse_block(&state, depth + 1, routine->body);
  return routine;
}

Module *parse_module(TextParser *parser, int depth) {
  Module *module = NEW(parser->ir->arena, Module);
  while (lexer_next_line(&parser->lexer, depth))
    PUSH(parser->ir->arena, module->routines, parse_routine(parser, depth));
  return module;
}
