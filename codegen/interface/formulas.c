// The workspace's formula is read off the query's own instructions, so the two cannot drift apart.
#include "codegen/interface/formulas.h"

#include <inttypes.h>
#include <string.h>

#include "codegen/c_names.h"
#include "ir/loop/loop.h"

// A longer one becomes a part, or what the instructions share could be repeated without bound.
enum { LONGEST_OPERAND = 60 };

// How tightly a formula binds, as in Python.
typedef enum FormulaBinding {
  CHOICE,
  EITHER,
  BOTH,
  NEGATION,
  COMPARISON,
  SUM,
  PRODUCT,
  ATOM
} FormulaBinding;

// Functions pass a NULL one on.
typedef struct SizeFormula {
  const char *text;
  FormulaBinding binding;
  bool is_constant;
  int64_t value;
  Prim junction; // min, max, and or or, if it has operands
  LIST(const struct SizeFormula *) operands;
} SizeFormula;

static const SizeFormula *formula(Arena *arena, const char *text, FormulaBinding binding) {
  return arena_copy(arena, &(SizeFormula){.text = text, .binding = binding}, sizeof(SizeFormula));
}

static const SizeFormula *constant(Arena *arena, int64_t value) {
  SizeFormula number = {arena_format(arena, "%" PRId64, value), ATOM, true, .value = value};
  return arena_copy(arena, &number, sizeof number);
}

static bool is(const SizeFormula *formula, int64_t value) {
  return formula && formula->is_constant && formula->value == value;
}

static const char *operand(Arena *arena, const SizeFormula *formula, int least) {
  return (int)formula->binding >= least ? formula->text
                                        : arena_format(arena, "(%s)", formula->text);
}

// Whether `whole` is `part`, or the opposite junction with it, as `a and b` is in `a or a and b`.
static bool absorbs(Prim prim, const SizeFormula *part, const SizeFormula *whole) {
  static const Prim opposites[PRIM_COUNT] = {
      [PRIM_MIN] = PRIM_MAX, [PRIM_MAX] = PRIM_MIN, [PRIM_AND] = PRIM_OR, [PRIM_OR] = PRIM_AND};
  FOR_EACH (inner, whole->operands)
    if (whole->junction == opposites[prim] && strcmp(inner->text, part->text) == 0)
      return true;
  return strcmp(whole->text, part->text) == 0;
}

static void add_operands(Arena *arena, SizeFormula *all, const SizeFormula *more) {
  if (more->junction == all->junction) {
    FOR_EACH (inner, more->operands)
      add_operands(arena, all, inner);
    return;
  }
  FOR_EACH (known, all->operands)
    if (absorbs(all->junction, known, more))
      return;
  if (all->junction != PRIM_OR || !is(more, 0))
    PUSH(arena, all->operands, more);
}

// Nested ones become one, without the operands that add nothing.
static const SizeFormula *junction(Arena *arena, Prim prim, const SizeFormula *a,
                                   const SizeFormula *b) {
  if (!a || !b)
    return NULL;
  SizeFormula all = {.binding = prim == PRIM_OR    ? EITHER
                                : prim == PRIM_AND ? BOTH
                                                   : ATOM,
                     .junction = prim};
  add_operands(arena, &all, a);
  add_operands(arena, &all, b);
  if (all.operands.count < 2)
    return all.operands.count ? all.operands.items[0] : a;
  const char *name = prim_info(prim)->name;
  bool is_call = all.binding == ATOM;
  Text text = {.arena = arena};
  FOR_EACH (part, all.operands)
    if (is_call)
      text_format(&text, "%s%s%s", part_at ? "" : name, part_at ? ", " : "(", part->text);
    else
      text_format(&text, "%s%s", part_at ? arena_format(arena, " %s ", name) : "",
                  operand(arena, part, (int)all.binding));
  text_put(&text, is_call ? ")" : "");
  all.text = text_string(&text);
  return arena_copy(arena, &all, sizeof all);
}

static const SizeFormula *binary(Arena *arena, Prim prim, const SizeFormula *a,
                                 const SizeFormula *b) {
  static const struct {
    const char *sign;
    FormulaBinding binding;
    bool is_associative;
  } operators[PRIM_COUNT] = {
      [PRIM_EQ] = {"==", COMPARISON, false},   [PRIM_NE] = {"!=", COMPARISON, false},
      [PRIM_LT] = {"<", COMPARISON, false},    [PRIM_LE] = {"<=", COMPARISON, false},
      [PRIM_ADD] = {"+", SUM, true},           [PRIM_SUB] = {"-", SUM, false},
      [PRIM_MUL] = {"*", PRODUCT, false},      [PRIM_MOD] = {"%", PRODUCT, false},
      [PRIM_FLOORDIV] = {"//", PRODUCT, false}};
  if (prim == PRIM_MIN || prim == PRIM_MAX || prim == PRIM_AND || prim == PRIM_OR)
    return junction(arena, prim, a, b);
  if (!a || !b || !operators[prim].sign)
    return NULL;
  if (prim == PRIM_MUL && (is(a, 1) || is(b, 1)))
    return is(a, 1) ? b : a;
  if (prim == PRIM_ADD && (is(a, 0) || is(b, 0)))
    return is(a, 0) ? b : a;
  if (prim == PRIM_ADD && b->is_constant && b->value < 0 && b->value > INT64_MIN)
    return binary(arena, PRIM_SUB, a, constant(arena, -b->value));
  FormulaBinding binding = operators[prim].binding;
  const char *left = operand(arena, a, (int)binding + (binding == COMPARISON));
  const char *right = operand(arena, b, (int)binding + !operators[prim].is_associative);
  return formula(arena, arena_format(arena, "%s %s %s", left, operators[prim].sign, right),
                 binding);
}

static const SizeFormula *choice(Arena *arena, const SizeFormula *condition, const SizeFormula *yes,
                                 const SizeFormula *no) {
  if (condition && condition->is_constant)
    return condition->value ? yes : no;
  if (yes && no && strcmp(yes->text, no->text) == 0)
    return yes;
  if (!condition || !yes || !no)
    return NULL;
  return formula(arena,
                 arena_format(arena, "%s if %s else %s", operand(arena, yes, EITHER),
                              operand(arena, condition, EITHER), no->text),
                 CHOICE);
}

static const SizeFormula *of_index(Arena *arena, const Index *index) {
  int64_t value = 0;
  if (index_as_constant(index, &value))
    return constant(arena, value);
  SizeFormula whole = {.text = index_text(index), .binding = index_as_atom(index) ? ATOM : SUM};
  return arena_copy(arena, &whole, sizeof whole);
}

const char *bytes_formula(Arena *arena, const Param *param) {
  const SizeFormula *zero = constant(arena, 0);
  const SizeFormula *is_empty = zero;
  const SizeFormula *span = constant(arena, 1);
  const SizeFormula *bytes = constant(arena, type_bytes(param->type));
  for (int i = 0; i < param->tensor->rank; i++) {
    const Index *axis = param->tensor->shape[i];
    if (!param->strides) {
      bytes = binary(arena, PRIM_MUL, bytes, of_index(arena, axis));
      continue;
    }
    is_empty =
        binary(arena, PRIM_OR, is_empty, binary(arena, PRIM_EQ, of_index(arena, axis), zero));
    span = binary(arena, PRIM_ADD, span,
                  binary(arena, PRIM_MUL, of_index(arena, index_plus(axis, -1)),
                         of_index(arena, param->strides[i])));
  }
  bytes = choice(arena, is_empty, zero, binary(arena, PRIM_MUL, bytes, span));
  return bytes->text;
}

typedef struct FormulaReader {
  Arena *arena;
  int level;
  Map formulas; // of the instructions so far
  FormulaParts parts;
} FormulaReader;

static const SizeFormula *shorten(FormulaReader *reader, const SizeFormula *whole) {
  if (!whole || strlen(whole->text) <= LONGEST_OPERAND)
    return whole;
  PUSH(reader->arena, reader->parts, whole->text);
  return formula(reader->arena, arena_format(reader->arena, "part(%d)", reader->parts.count - 1),
                 ATOM);
}

// Shifts and masks by a constant are arithmetic on a power of two.
static const SizeFormula *of_bits(Arena *arena, Prim prim, const SizeFormula *a,
                                  const SizeFormula *b) {
  if (prim == PRIM_AND && a->is_constant && !b->is_constant)
    return of_bits(arena, prim, b, a);
  if (!b->is_constant)
    return NULL;
  uint64_t bits = (uint64_t)b->value;
  uint64_t power = b->value < 0 ? -bits : bits + 1;
  if (prim != PRIM_AND)
    power = bits < 63 ? UINT64_C(1) << bits : 0;
  if (!power || power & (power - 1) || power > INT64_MAX)
    return NULL;
  const SizeFormula *step = constant(arena, (int64_t)power);
  if (prim != PRIM_AND)
    return binary(arena, prim == PRIM_SHL ? PRIM_MUL : PRIM_FLOORDIV, a, step);
  if (b->value >= 0)
    return binary(arena, PRIM_MOD, a, step);
  return binary(arena, PRIM_MUL, binary(arena, PRIM_FLOORDIV, a, step), step);
}

// What is compared as unsigned may have been negative.
static const SizeFormula *of_operation(Arena *arena, const Instr *instr, const SizeFormula *a,
                                       const SizeFormula *b) {
  DType from = instr->operands.items[0]->type.element, to = instr->type.element;
  const SizeFormula *zero = constant(arena, 0);
  switch (instr->prim) {
  case PRIM_CAST:
    return to == TYPE_BOOL ? binary(arena, PRIM_NE, a, zero) : a;
  case PRIM_NOT:
    return to == TYPE_BOOL
               ? formula(arena, arena_format(arena, "not %s", operand(arena, a, SUM)), NEGATION)
               : NULL;
  case PRIM_NEG:
    return binary(arena, PRIM_SUB, zero, a);
  case PRIM_ABS:
    return binary(arena, PRIM_MAX, a, binary(arena, PRIM_SUB, zero, a));
  case PRIM_AND:
  case PRIM_SHL:
  case PRIM_SHR:
    return to == TYPE_BOOL ? binary(arena, instr->prim, a, b) : of_bits(arena, instr->prim, a, b);
  case PRIM_OR:
    return to == TYPE_BOOL ? binary(arena, PRIM_OR, a, b) : NULL;
  default:
    break;
  }
  const SizeFormula *result = binary(arena, instr->prim, a, b);
  bool is_unsigned = from == TYPE_U64 && (instr->prim == PRIM_LT || instr->prim == PRIM_LE);
  return is_unsigned ? binary(arena, PRIM_AND, binary(arena, PRIM_LE, zero, a), result) : result;
}

// Guards compute in their attrs' own types. What has 64 bits is taken not to wrap.
static const SizeFormula *wrapped(Arena *arena, const Instr *instr, const SizeFormula *exact) {
  DType type = instr->type.element;
  if (!type_is_integer(type) || type_bytes(type) == 8 || instr->prim == PRIM_MIN ||
      instr->prim == PRIM_MAX)
    return exact;
  int64_t lowest = (int64_t)scalar_lowest(type).bits;
  const SizeFormula *raised = binary(arena, PRIM_ADD, exact, constant(arena, -lowest));
  const SizeFormula *count = constant(arena, INT64_C(1) << 8 * type_bytes(type));
  return binary(arena, PRIM_ADD, binary(arena, PRIM_MOD, raised, count), constant(arena, lowest));
}

// Its operands have been read.
static const SizeFormula *of_prim(const FormulaReader *reader, const Instr *instr) {
  const SizeFormula *operands[MAX_OPERANDS] = {0};
  Scalar values[MAX_OPERANDS] = {0};
  bool is_constant = true;
  FOR_EACH (source, instr->operands) {
    const SizeFormula *known = operands[source_at] = map_get(&reader->formulas, source);
    is_constant &= known->is_constant;
    values[source_at] = (Scalar){source->type.element, (uint64_t)known->value};
  }
  if (instr->prim == PRIM_SELECT)
    return choice(reader->arena, operands[0], operands[1], operands[2]);
  if (is_constant)
    return constant(reader->arena,
                    (int64_t)prim_evaluate(instr->prim, instr->type.element, values).bits);
  return wrapped(reader->arena, instr,
                 of_operation(reader->arena, instr, operands[0], operands[1]));
}

// Reads an instruction only when it is needed, since most of a query is checks.
static const SizeFormula *of_instr(FormulaReader *reader, const Instr *instr) {
  if (map_get(&reader->formulas, instr) || type_is_float(instr->type.element))
    return map_get(&reader->formulas, instr);
  Arena *arena = reader->arena;
  const SizeFormula *result = NULL;
  if (instr->opcode == OP_CONSTANT)
    result = constant(arena, (int64_t)instr->number);
  if (instr->opcode == OP_CALL && strcmp(instr->callee, "workers") == 0)
    result = formula(arena, "threads()", ATOM);
  if (instr->opcode == OP_CALL && strcmp(instr->callee, "cpu_level") == 0)
    result = constant(arena, reader->level);
  if (instr->opcode == OP_PRIM) {
    FOR_EACH (source, instr->operands)
      if (!of_instr(reader, source))
        return NULL;
    result = of_prim(reader, instr);
  }
  if (instr->opcode == OP_IF && of_instr(reader, instr->operands.items[0]) &&
      of_instr(reader, instr->blocks[0]->result))
    result = choice(arena, of_instr(reader, instr->operands.items[0]),
                    of_instr(reader, instr->blocks[0]->result),
                    of_instr(reader, instr->blocks[1]->result));
  if ((result = shorten(reader, result)))
    map_put(&reader->formulas, instr, result);
  return result;
}

// What a branch returns, unless it does not, or returns minus a status.
static const Instr *answer_in(const Instr *instr) {
  if (instr->opcode != OP_IF || !instr->blocks[0]->instrs.count)
    return NULL;
  const Instr *last = LAST(instr->blocks[0]->instrs);
  const Instr *value = last->opcode == OP_RETURN ? last->operands.items[0] : NULL;
  return value && value->opcode == OP_CONSTANT && (int64_t)value->number < 0 ? NULL : value;
}

// What a block returns, from one of its instructions on.
static const SizeFormula *of_block(FormulaReader *reader, const Block *block, int first) {
  for (int i = first; i < block->instrs.count; i++) {
    const Instr *instr = block->instrs.items[i];
    if (instr->opcode == OP_RETURN)
      return of_instr(reader, instr->operands.items[0]);
    const SizeFormula *condition =
        answer_in(instr) ? of_instr(reader, instr->operands.items[0]) : NULL;
    if (!answer_in(instr) || is(condition, 0))
      continue;
    const SizeFormula *answer = of_block(reader, instr->blocks[0], 0);
    return is(condition, 1)
               ? answer
               : choice(reader->arena, condition, answer, of_block(reader, block, i + 1));
  }
  return NULL;
}

FormulaParts workspace_formula(Arena *arena, const Unit *unit, const Target *target) {
  const Routine *query =
      module_find(unit->module, arena_format(arena, "%s" WORKSPACE_SUFFIX, unit->symbol));
  FormulaReader reader = {arena, target->level, .formulas = {.arena = arena}};
  int position = 1; // after the context
  FOR_EACH (param, unit->function->params) {
    if (!param_is_tensor(param) && !type_is_float(param->type))
      map_put(&reader.formulas, query->parameters.items[position],
              formula(arena, param->name, ATOM));
    position += !param_is_tensor(param);
  }
  const SizeFormula *answer = of_block(&reader, query->body, 0);
  if (!answer)
    return (FormulaParts){0};
  PUSH(arena, reader.parts, answer->text);
  return reader.parts;
}
