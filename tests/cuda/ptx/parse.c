// Reads a module: its directives, its variables, and the instructions of its entries.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "ir/support/map.h"
#include "tests/cuda/ptx/program.h"
#include "tests/cuda/ptx/reader.h"

// No variable has an address below this, so a null pointer faults in every space.
enum { FIRST_ADDRESS = 1024 };

// A variable, a register, or `count` registers whose names end in a number.
typedef struct Symbol {
  const char *name;
  int count, bits;
  int *slots; // plus 1, or 0 before the first use; NULL for a variable
  uint64_t address;
  int dynamic_alignment; // of dynamic shared memory, which is placed in each entry
} Symbol;

typedef struct Branch {
  int position;
  const char *label;
} Branch;

typedef struct Parser {
  Reader reader;
  Arena *arena, *scratch;
  PtxModule *module;
  LIST(PtxEntry) entries;
  LIST(Symbol) symbols; // the innermost last
  Map decoded;          // an Instruction for each opcode and shape
  PtxProgram outside;   // what is declared outside the entries
  Ranges *tables;

  PtxProgram *program;
  Map labels, presets;
  LIST(Branch) branches;
} Parser;

static const struct {
  const char *name;
  Slot slot;
} special_registers[] = {
    {"%tid.x", {ORIGIN_THREAD, 0}},      {"%ntid.x", {ORIGIN_THREAD_COUNT, 0}},
    {"%ctaid.x", {ORIGIN_BLOCK, 0}},     {"%nctaid.x", {ORIGIN_BLOCK_COUNT, 0}},
    {"%laneid", {ORIGIN_LANE, 0}},       {"WARP_SZ", {ORIGIN_CONSTANT, LANES}},
    {"%tid.y", {ORIGIN_CONSTANT, 0}},    {"%tid.z", {ORIGIN_CONSTANT, 0}},
    {"%ntid.y", {ORIGIN_CONSTANT, 1}},   {"%ntid.z", {ORIGIN_CONSTANT, 1}},
    {"%ctaid.y", {ORIGIN_CONSTANT, 0}},  {"%ctaid.z", {ORIGIN_CONSTANT, 0}},
    {"%nctaid.y", {ORIGIN_CONSTANT, 1}}, {"%nctaid.z", {ORIGIN_CONSTANT, 1}},
};

static const int *boxed(Parser *parser, int value) {
  return arena_copy(parser->scratch, &value, sizeof value);
}

// Declarations

typedef struct Variable {
  const char *name;
  const Type *type;
  int alignment, bytes;
} Variable;

static const Type *parse_type(Reader *reader) {
  const char *token = reader_take(reader);
  const Type *type = *token == '.' ? ptx_find_type(token + 1) : NULL;
  if (!type)
    reader_fail(reader, "unknown type '%s'", token);
  return type;
}

static Variable parse_variable(Reader *reader) {
  Variable variable = {.alignment = reader_accept(reader, ".align") ? reader_count(reader) : 0};
  variable.type = parse_type(reader);
  variable.bytes = type_bytes(variable.type);
  if (!variable.alignment)
    variable.alignment = variable.bytes;
  if (reader_accept(reader, ".ptr")) {
    reader_accept(reader, ".global");
    if (reader_accept(reader, ".align"))
      reader_count(reader);
  }
  variable.name = reader_take(reader);
  if (reader_accept(reader, "[")) {
    int64_t bytes = reader_at_number(reader) ? (int64_t)variable.bytes * reader_count(reader) : 0;
    variable.bytes = bytes <= INT32_MAX ? (int)bytes : -1;
    reader_expect(reader, "]");
  }
  if (!variable.alignment || variable.bytes < 0)
    reader_fail(reader, "'%s' cannot be in memory", variable.name);
  return variable;
}

static uint64_t align_up(uint64_t address, int alignment) {
  return (address + alignment - 1) / alignment * alignment;
}

// The first variable of a space is aligned no better than it asks to be.
static uint64_t place(Extent *extent, int alignment, int bytes) {
  if (!extent->start)
    extent->start = extent->end = align_up(FIRST_ADDRESS, alignment) + alignment;
  uint64_t address = align_up(extent->end, alignment);
  extent->end = address + bytes;
  return address;
}

static uint64_t declare(Parser *parser, Space space, Variable variable) {
  uint64_t address = place(&parser->program->extents[space], variable.alignment, variable.bytes);
  PUSH(parser->scratch, parser->symbols, (Symbol){.name = variable.name, .address = address});
  return address;
}

static void parse_static(Parser *parser, Space space) {
  declare(parser, space, parse_variable(&parser->reader));
  reader_expect(&parser->reader, ";");
}

static void parse_dynamic_shared(Parser *parser) {
  reader_expect(&parser->reader, ".shared");
  Variable variable = parse_variable(&parser->reader);
  PUSH(parser->scratch, parser->symbols,
       (Symbol){.name = variable.name, .dynamic_alignment = variable.alignment});
  reader_expect(&parser->reader, ";");
}

static void parse_table(Parser *parser) {
  Reader *reader = &parser->reader;
  Variable variable = parse_variable(reader);
  void *room = arena_alloc(parser->arena, (size_t)variable.bytes + variable.alignment);
  uintptr_t address = align_up((uintptr_t)room, variable.alignment);
  if (reader_accept(reader, "=")) {
    bool is_list = reader_accept(reader, "{");
    int width = type_bytes(variable.type), offset = 0;
    do {
      uint64_t value = reader_number(reader);
      if (offset + width > variable.bytes)
        reader_fail(reader, "too many values for '%s'", variable.name);
      memcpy((char *)address + offset, &value, width);
      offset += width;
    } while (is_list && reader_accept(reader, ","));
    if (is_list)
      reader_expect(reader, "}");
  }
  reader_expect(reader, ";");
  PUSH(parser->arena, *parser->tables, (PtxRange){address, variable.bytes, false});
  PUSH(parser->scratch, parser->symbols, (Symbol){.name = variable.name, .address = address});
}

static void parse_registers(Parser *parser) {
  Reader *reader = &parser->reader;
  const Type *type = parse_type(reader);
  do {
    Symbol symbol = {.name = reader_take(reader), .bits = 8 * type_bytes(type)};
    if (reader_accept(reader, "<")) {
      symbol.count = reader_count(reader);
      reader_expect(reader, ">");
    }
    symbol.slots = NEW_ARRAY(parser->scratch, int, symbol.count + 1);
    PUSH(parser->scratch, parser->symbols, symbol);
  } while (reader_accept(reader, ","));
  reader_expect(reader, ";");
}

// Operands

typedef struct Operand {
  int slot, bits;
} Operand;

static int add_slot(Parser *parser, Slot slot) {
  PUSH(parser->arena, parser->program->slots, slot);
  return parser->program->slots.count - 1;
}

static Operand preset(Parser *parser, Slot slot) {
  const char *key =
      arena_format(parser->scratch, "%d %llx", slot.origin, (unsigned long long)slot.constant);
  const int *known = map_get_named(&parser->presets, key);
  if (!known)
    map_put_named(&parser->presets, key, known = boxed(parser, add_slot(parser, slot)));
  return (Operand){*known, 64};
}

// Which of a symbol's registers a name means, or -1.
static int position_in(const Symbol *symbol, const char *name) {
  size_t length = strlen(symbol->name);
  if (strncmp(symbol->name, name, length) != 0)
    return -1;
  if (!symbol->count || !isdigit((unsigned char)name[length]))
    return symbol->count || name[length] ? -1 : 0;
  char *end = NULL;
  long position = strtol(name + length, &end, 10);
  return *end || position >= symbol->count ? -1 : (int)position;
}

static Operand use_symbol(Parser *parser, const Symbol *symbol, int position) {
  if (symbol->slots) {
    if (!symbol->slots[position])
      symbol->slots[position] = add_slot(parser, (Slot){ORIGIN_REGISTER, 0}) + 1;
    return (Operand){symbol->slots[position] - 1, symbol->bits};
  }
  uint64_t address = symbol->address;
  if (symbol->dynamic_alignment)
    address = place(&parser->program->extents[SPACE_SHARED], symbol->dynamic_alignment, 0);
  return preset(parser, (Slot){ORIGIN_CONSTANT, address});
}

static Operand parse_value(Parser *parser) {
  Reader *reader = &parser->reader;
  if (reader_at_number(reader))
    return preset(parser, (Slot){ORIGIN_CONSTANT, reader_number(reader)});
  if (reader_accept(reader, "_"))
    return (Operand){add_slot(parser, (Slot){ORIGIN_REGISTER, 0}), 64};
  const char *name = reader_take(reader);
  FOR_EACH_REVERSED (symbol, parser->symbols) {
    int position = position_in(&symbol, name);
    if (position >= 0)
      return use_symbol(parser, &symbol, position);
  }
  for (int i = 0; i < COUNT_OF(special_registers); i++)
    if (strcmp(special_registers[i].name, name) == 0)
      return preset(parser, special_registers[i].slot);
  reader_fail(reader, "unknown name '%s'", name);
}

static Operand add_value(Parser *parser, Instruction *instruction) {
  if (instruction->operand_count == MAX_OPERANDS)
    reader_fail(&parser->reader, "too many operands");
  Operand operand = parse_value(parser);
  instruction->operands[instruction->operand_count++] = operand.slot;
  return operand;
}

// Returns its character in the instruction's shape.
static char parse_operand(Parser *parser, Instruction *instruction) {
  Reader *reader = &parser->reader;
  if (reader_accept(reader, "[")) {
    int bits = add_value(parser, instruction).bits;
    if (reader_accept(reader, ",")) {
      char coordinates = parse_operand(parser, instruction);
      reader_expect(reader, "]");
      return coordinates == '4' ? 't' : '?';
    }
    Displacement *displacement = &instruction->displacements[!!instruction->displacements[0].mask];
    displacement->mask = low_bits(bits);
    displacement->offset = reader_accept(reader, "+") ? (int64_t)reader_number(reader) : 0;
    reader_expect(reader, "]");
    return 'm';
  }
  if (reader_accept(reader, "{")) {
    int count = 0;
    do {
      add_value(parser, instruction);
      count++;
    } while (reader_accept(reader, ","));
    reader_expect(reader, "}");
    return count > 9 ? 'w' : (char)('0' + count);
  }
  add_value(parser, instruction);
  if (!reader_accept(reader, "|"))
    return '1';
  add_value(parser, instruction);
  return 'p';
}

// Instructions

static const Instruction *decode(Parser *parser, const char *opcode, const char *shape) {
  Reader *reader = &parser->reader;
  const char *key = arena_format(parser->scratch, "%s %s", opcode, shape);
  Instruction *decoded = map_get_named(&parser->decoded, key);
  if (decoded)
    return decoded;
  decoded = NEW(parser->scratch, Instruction);
  decoded->opcode = arena_string(parser->arena, opcode, strlen(opcode));
  const char *problem = ptx_decode(parser->scratch, decoded, shape);
  if (problem)
    reader_fail(reader, "%s", problem);
  const Form *form = decoded->form;
  if (form->target > parser->module->target)
    reader_fail(reader, "'%s' needs .target sm_%d", opcode, form->target);
  if (form->is_exact && (form->target != parser->module->target || !parser->module->is_exact))
    reader_fail(reader, "'%s' needs .target sm_%da", opcode, form->target);
  int version =
      form->version > decoded->modifiers.version ? form->version : decoded->modifiers.version;
  if (version > parser->module->version)
    reader_fail(reader, "'%s' needs .version %d.%d", opcode, version / 10, version % 10);
  map_put_named(&parser->decoded, key, decoded);
  return decoded;
}

static void add_instruction(Parser *parser, Instruction instruction, const char *opcode,
                            const char *shape) {
  const Instruction *decoded = decode(parser, opcode, shape);
  int *operands = NEW_ARRAY(parser->arena, int, instruction.operand_count + MAX_SOURCES);
  for (int i = 0; i < instruction.operand_count; i++)
    operands[i] = instruction.operands[i];
  instruction.operands = operands;
  instruction.form = decoded->form;
  instruction.opcode = decoded->opcode;
  instruction.type = decoded->type;
  instruction.source_type = decoded->source_type;
  instruction.modifiers = decoded->modifiers;
  instruction.result_count = decoded->result_count;
  instruction.line = parser->reader.last_line;
  for (int i = 0; i < instruction.result_count; i++)
    if (parser->program->slots.items[instruction.operands[i]].origin != ORIGIN_REGISTER)
      reader_fail(&parser->reader, "the result of '%s' is not a register", opcode);
  PUSH(parser->scratch, parser->program->instructions, instruction);
}

static void parse_label_or_instruction(Parser *parser) {
  Reader *reader = &parser->reader;
  int position = parser->program->instructions.count;
  int operands[MAX_OPERANDS];
  Instruction instruction = {.guard = NO_GUARD, .operands = operands};
  if (reader_accept(reader, "@")) {
    instruction.guard_is_negated = reader_accept(reader, "!");
    instruction.guard = parse_value(parser).slot;
  }
  const char *name = reader_take(reader);
  if (reader_accept(reader, ":")) {
    if (map_get_named(&parser->labels, name))
      reader_fail(reader, "the label '%s' is defined twice", name);
    map_put_named(&parser->labels, name, boxed(parser, position));
    return;
  }
  char shape[MAX_OPERANDS + 1] = "";
  if (strcmp(name, "bra") == 0 || strcmp(name, "bra.uni") == 0)
    PUSH(parser->scratch, parser->branches, (Branch){position, reader_take(reader)});
  else if (*name == '.')
    reader_fail(reader, "unknown directive '%s'", name);
  else if (*reader->token != ';')
    for (int i = 0; i == 0 || reader_accept(reader, ","); i++)
      shape[i] = parse_operand(parser, &instruction);
  add_instruction(parser, instruction, name, shape);
  reader_expect(reader, ";");
}

static void parse_scope(Parser *parser) {
  Reader *reader = &parser->reader;
  int outer_symbols = parser->symbols.count;
  while (!reader_accept(reader, "}")) {
    if (reader_accept(reader, "{"))
      parse_scope(parser);
    else if (reader_accept(reader, ".reg"))
      parse_registers(parser);
    else if (reader_accept(reader, ".local"))
      parse_static(parser, SPACE_LOCAL);
    else if (reader_accept(reader, ".shared"))
      parse_static(parser, SPACE_SHARED);
    else if (reader_accept(reader, ".loc") || reader_accept(reader, ".pragma"))
      reader_skip_line(reader);
    else if (!reader_accept(reader, ";"))
      parse_label_or_instruction(parser);
  }
  parser->symbols.count = outer_symbols;
}

// Entries

static void parse_parameters(Parser *parser, PtxEntry *entry) {
  Reader *reader = &parser->reader;
  LIST(int) sizes = {0};
  reader_expect(reader, "(");
  while (!reader_accept(reader, ")")) {
    if (sizes.count)
      reader_expect(reader, ",");
    reader_expect(reader, ".param");
    Variable variable = parse_variable(reader);
    uint64_t address = declare(parser, SPACE_PARAM, variable);
    PUSH(parser->arena, parser->program->parameter_offsets, (int)(address - FIRST_ADDRESS));
    PUSH(parser->arena, sizes, variable.bytes);
  }
  entry->parameter_count = sizes.count;
  entry->parameter_bytes = sizes.items;
}

static int parse_thread_count(Reader *reader) {
  int count = reader_count(reader);
  while (reader_accept(reader, ","))
    if (reader_count(reader) != 1)
      reader_fail(reader, "blocks have one dimension");
  return count;
}

static void parse_launch_bounds(Reader *reader, PtxEntry *entry) {
  while (!reader_accept(reader, "{")) {
    if (reader_accept(reader, ".maxntid"))
      entry->max_threads = parse_thread_count(reader);
    else if (reader_accept(reader, ".reqntid"))
      entry->required_threads = parse_thread_count(reader);
    else if (reader_accept(reader, ".minnctapersm") || reader_accept(reader, ".maxnreg"))
      reader_count(reader);
    else
      reader_fail(reader, "unknown directive '%s'", reader_take(reader));
  }
  if (entry->max_threads && entry->required_threads)
    reader_fail(reader, "an entry cannot have both .maxntid and .reqntid");
}

static void finish_program(Parser *parser) {
  PtxProgram *program = parser->program;
  add_instruction(parser, (Instruction){.guard = NO_GUARD}, "exit", "");
  program->instructions.items = arena_copy(parser->arena, program->instructions.items,
                                           program->instructions.count * sizeof(Instruction));
  FOR_EACH (branch, parser->branches) {
    const int *destination = map_get_named(&parser->labels, branch.label);
    if (!destination)
      reader_fail(&parser->reader, "unknown label '%s'", branch.label);
    program->instructions.items[branch.position].destination = *destination;
  }
  ptx_rank_blocks(parser->scratch, program);
  ptx_share_slots(parser->scratch, program);
}

static int extent_bytes(Extent extent) {
  return (int)(extent.end - extent.start);
}

static void parse_entry(Parser *parser) {
  PtxProgram *program = arena_copy(parser->arena, &parser->outside, sizeof *program);
  program->extents[SPACE_PARAM] = (Extent){FIRST_ADDRESS, FIRST_ADDRESS};
  parser->program = program;
  parser->labels = parser->presets = (Map){.arena = parser->scratch};
  parser->branches.count = 0;
  int outer_symbols = parser->symbols.count;

  const char *name = reader_take(&parser->reader);
  PtxEntry entry = {.name = arena_string(parser->arena, name, strlen(name)), .program = program};
  parse_parameters(parser, &entry);
  parse_launch_bounds(&parser->reader, &entry);
  parse_scope(parser);
  finish_program(parser);
  entry.static_shared_bytes = extent_bytes(program->extents[SPACE_SHARED]);
  entry.local_bytes = extent_bytes(program->extents[SPACE_LOCAL]);
  PUSH(parser->arena, parser->entries, entry);

  parser->symbols.count = outer_symbols;
  parser->program = &parser->outside;
}

// Modules

static void parse_header(Reader *reader, PtxModule *module) {
  reader_expect(reader, ".version");
  const char *version = reader_take(reader);
  if (strlen(version) != 3 || version[1] != '.')
    reader_fail(reader, "unknown version '%s'", version);
  module->version = (version[0] - '0') * 10 + version[2] - '0';
  reader_expect(reader, ".target");
  const char *target = reader_take(reader);
  if (strncmp(target, "sm_", 3) != 0)
    reader_fail(reader, "unknown target '%s'", target);
  module->target = (int)strtol(target + 3, NULL, 10);
  module->is_exact = target[strlen(target) - 1] == 'a';
  if (reader_accept(reader, ","))
    reader_expect(reader, "debug");
  reader_expect(reader, ".address_size");
  reader_expect(reader, "64");
}

static void parse_file(Reader *reader) {
  reader_count(reader);
  if (*reader_take(reader) != '"' || !strchr(".,", *reader->token))
    reader_fail(reader, "expected one string after .file");
  reader_skip_line(reader);
}

static void parse_declaration(Parser *parser) {
  Reader *reader = &parser->reader;
  if (reader_accept(reader, ".entry"))
    parse_entry(parser);
  else if (reader_accept(reader, ".extern"))
    parse_dynamic_shared(parser);
  else if (reader_accept(reader, ".shared"))
    parse_static(parser, SPACE_SHARED);
  else if (reader_accept(reader, ".global") || reader_accept(reader, ".const"))
    parse_table(parser);
  else if (reader_accept(reader, ".file"))
    parse_file(reader);
  else if (reader_accept(reader, ".section"))
    while (*reader_take(reader) != '}')
      continue;
  else if (!reader_accept(reader, ".visible") && !reader_accept(reader, ".weak"))
    reader_fail(reader, "unknown directive '%s'", reader_take(reader));
}

static void parse_module(Parser *parser) {
  if (setjmp(parser->reader.on_error)) {
    parser->module->error = arena_format(parser->arena, "%s", parser->reader.error);
    return;
  }
  reader_start(&parser->reader);
  parse_header(&parser->reader, parser->module);
  while (*parser->reader.token)
    parse_declaration(parser);
  parser->module->entries = parser->entries.items;
  parser->module->entry_count = parser->entries.count;
}

const PtxModule *ptx_parse(Arena *arena, const char *text) {
  Arena *scratch = arena_create();
  Parser parser = {.reader = {.arena = scratch, .rest = text},
                   .arena = arena,
                   .scratch = scratch,
                   .module = NEW(arena, PtxModule),
                   .decoded = {.arena = scratch},
                   .tables = NEW(arena, Ranges)};
  parser.outside.tables = parser.tables;
  parser.program = &parser.outside;
  parse_module(&parser);
  arena_destroy(scratch);
  return parser.module;
}

const PtxEntry *ptx_find_entry(const PtxModule *module, const char *name) {
  for (int i = 0; i < module->entry_count; i++)
    if (strcmp(module->entries[i].name, name) == 0)
      return &module->entries[i];
  return NULL;
}
