// Finds the form of an opcode, and reads its types and modifiers.
#include <string.h>

#include "tests/cuda/ptx/program.h"

static const Type types[] = {
    {"pred", KIND_BITS, 1, 0, false},     {"b8", KIND_BITS, 8, 0, false},
    {"b16", KIND_BITS, 16, 0, false},     {"b32", KIND_BITS, 32, 0, false},
    {"b64", KIND_BITS, 64, 0, false},     {"u8", KIND_UNSIGNED, 8, 0, false},
    {"u16", KIND_UNSIGNED, 16, 0, false}, {"u32", KIND_UNSIGNED, 32, 0, false},
    {"u64", KIND_UNSIGNED, 64, 0, false}, {"s8", KIND_SIGNED, 8, 0, false},
    {"s16", KIND_SIGNED, 16, 0, false},   {"s32", KIND_SIGNED, 32, 0, false},
    {"s64", KIND_SIGNED, 64, 0, false},   {"u16x2", KIND_UNSIGNED, 16, 0, true},
    {"s16x2", KIND_SIGNED, 16, 0, true},  {"f16", KIND_FLOAT, 16, 10, false},
    {"bf16", KIND_FLOAT, 16, 7, false},   {"f16x2", KIND_FLOAT, 16, 10, true},
    {"bf16x2", KIND_FLOAT, 16, 7, true},  {"f32", KIND_FLOAT, 32, 23, false},
    {"f64", KIND_FLOAT, 64, 52, false},   {"tf32", KIND_FLOAT, 32, 23, false},
    {"e4m3", KIND_FLOAT, 8, 3, false},    {"e5m2", KIND_FLOAT, 8, 2, false},
};

// The words that mean something to more than one form. The others only choose the form.
static const struct {
  const char *name;
  Modifiers sets;
} modifiers[] = {
    {"global", {.space = SPACE_GLOBAL}},
    {"const", {.space = SPACE_GLOBAL}},
    {"shared", {.space = SPACE_SHARED}},
    {"shared::cta", {.space = SPACE_SHARED, .version = 78}},
    {"L2::64B", {.version = 74}},
    {"L2::128B", {.version = 74}},
    {"L2::256B", {.version = 74}},
    {"local", {.space = SPACE_LOCAL}},
    {"param", {.space = SPACE_PARAM}},
    {"rz", {.rounding = ROUND_ZERO}},
    {"rm", {.rounding = ROUND_DOWN}},
    {"rp", {.rounding = ROUND_UP}},
    {"rni", {.to_integer = true}},
    {"rzi", {.rounding = ROUND_ZERO, .to_integer = true}},
    {"rmi", {.rounding = ROUND_DOWN, .to_integer = true}},
    {"rpi", {.rounding = ROUND_UP, .to_integer = true}},
    {"min", {.combiner = COMBINE_MIN}},
    {"max", {.combiner = COMBINE_MAX}},
    {"and", {.combiner = COMBINE_AND}},
    {"or", {.combiner = COMBINE_OR}},
    {"xor", {.combiner = COMBINE_XOR}},
    {"inc", {.combiner = COMBINE_INCREMENT}},
    {"exch", {.combiner = COMBINE_EXCHANGE}},
    {"cas", {.combiner = COMBINE_COMPARE_AND_SWAP}},
    {"eq", {.comparison = EQUAL}},
    {"ne", {.comparison = LESS | GREATER}},
    {"lt", {.comparison = LESS}},
    {"le", {.comparison = LESS | EQUAL}},
    {"gt", {.comparison = GREATER}},
    {"ge", {.comparison = GREATER | EQUAL}},
    {"lo", {.comparison = LESS}},
    {"ls", {.comparison = LESS | EQUAL}},
    {"hi", {.comparison = GREATER}},
    {"hs", {.comparison = GREATER | EQUAL}},
    {"equ", {.comparison = UNORDERED | EQUAL}},
    {"neu", {.comparison = UNORDERED | LESS | GREATER}},
    {"ltu", {.comparison = UNORDERED | LESS}},
    {"leu", {.comparison = UNORDERED | LESS | EQUAL}},
    {"gtu", {.comparison = UNORDERED | GREATER}},
    {"geu", {.comparison = UNORDERED | GREATER | EQUAL}},
    {"num", {.comparison = LESS | EQUAL | GREATER}},
    {"nan", {.comparison = UNORDERED}},
    {"v2", {.vector = 2}},
    {"v4", {.vector = 4}},
    {"x2", {.vector = 2}},
    {"x4", {.vector = 4}},
    {"ftz", {.flushes = true}},
    {"sat", {.saturates = true}},
    {"NaN", {.keeps_nan = true}},
    {"nc", {.non_coherent = true}},
    {"trans", {.transposes = true}},
};

static const Form *const families[] = {integer_forms, float_forms,  conversion_forms, memory_forms,
                                       warp_forms,    matrix_forms, group_forms,      tma_forms};

const Type *ptx_find_type(const char *name) {
  for (int i = 0; i < COUNT_OF(types); i++)
    if (strcmp(types[i].name, name) == 0)
      return &types[i];
  return NULL;
}

static void add_modifier(Modifiers *to, const Modifiers *from) {
  to->space |= from->space;
  to->rounding |= from->rounding;
  to->combiner |= from->combiner;
  to->comparison |= from->comparison;
  to->vector |= from->vector;
  to->version = from->version > to->version ? from->version : to->version;
  to->flushes |= from->flushes;
  to->saturates |= from->saturates;
  to->keeps_nan |= from->keeps_nan;
  to->to_integer |= from->to_integer;
  to->non_coherent |= from->non_coherent;
  to->transposes |= from->transposes;
}

static void read_words(Arena *arena, Instruction *instruction) {
  int type_count = 0;
  for (const char *dot = strchr(instruction->opcode, '.'); dot; dot = strchr(dot + 1, '.')) {
    const char *word = arena_string(arena, dot + 1, strcspn(dot + 1, "."));
    const Type *type = ptx_find_type(word);
    if (type && ++type_count <= 2) {
      instruction->source_type = type;
      if (type_count == 1)
        instruction->type = type;
    }
    for (int i = 0; i < COUNT_OF(modifiers); i++)
      if (strcmp(modifiers[i].name, word) == 0)
        add_modifier(&instruction->modifiers, &modifiers[i].sets);
  }
}

static bool is_among(const char *choices, const char *word, size_t length) {
  for (;; choices++) {
    size_t choice_length = strcspn(choices, "|? ");
    if (choice_length == length && memcmp(choices, word, length) == 0)
      return true;
    choices += choice_length;
    if (*choices != '|')
      return false;
  }
}

static bool is_spelled(const char *opcode, const char *spelling) {
  while (*spelling) {
    size_t length = strcspn(opcode, "."), choices_length = strcspn(spelling, " ");
    if (is_among(spelling, opcode, length))
      opcode += length + (opcode[length] == '.');
    else if (spelling[choices_length - 1] != '?')
      return false;
    spelling += choices_length + (spelling[choices_length] == ' ');
  }
  return !*opcode;
}

// Also counts the results.
static bool has_shape(Instruction *instruction, const char *shape, const char *wanted) {
  int count = 0;
  for (; *wanted; wanted++) {
    if (*wanted == '=') {
      instruction->result_count = count;
      continue;
    }
    if (*shape != (*wanted == 'v' ? '0' + vector_length(instruction) : *wanted))
      return false;
    count += *shape == 'p' ? 2 : *shape == 'w' ? 0 : *shape - '0';
    shape++;
  }
  return !*shape;
}

static bool has_f32(const Instruction *instruction) {
  return instruction->type->fraction_bits == 23 || instruction->source_type->fraction_bits == 23;
}

// What spellings are too coarse to rule out.
static bool is_allowed(const Instruction *instruction) {
  const Type *type = instruction->type;
  if (!type)
    return true;
  bool is_all_f16 = type->fraction_bits == 10 && instruction->source_type == type;
  if (instruction->modifiers.flushes && !has_f32(instruction) && !is_all_f16)
    return false;
  return type_bytes(type) * vector_length(instruction) <= MAX_ACCESS_BYTES;
}

const char *ptx_decode(Arena *arena, Instruction *instruction, const char *shape) {
  read_words(arena, instruction);
  const char *problem = "unknown instruction";
  for (int i = 0; i < COUNT_OF(families); i++)
    for (const Form *form = families[i]; form->spelling; form++) {
      if (!is_spelled(instruction->opcode, form->spelling) || !is_allowed(instruction))
        continue;
      if (has_shape(instruction, shape, form->shape)) {
        instruction->form = form;
        return NULL;
      }
      problem = "wrong operands for";
    }
  return arena_format(arena, "%s '%s'", problem, instruction->opcode);
}
