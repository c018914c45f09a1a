// A function's signature: its parameters, consts, checks and guards.
#include "ir/tensor/signature.h"

#include <string.h>

#include "ir/tensor/conditions.h"
#include "ir/tensor/consts.h"
#include "ir/tensor/print.h"
#include "ir/tensor/verify.h"
#include "ir/text/parser.h"
#include "kiln/runtime.h"

// A line of parameters. A tensor's line is read twice, because the symbols in its type come later.
typedef struct SignatureLine {
  ParamKind kind;
  const char *name;
  Position position;
  IrLexer rest;
  Params params; // several for a list
} SignatureLine;

typedef LIST(SignatureLine) SignatureLines;

static void define_symbol_of_pointer(TextParser *parser, const Param *param, const Var *symbol) {
  parser_define(parser, symbol->name, param->position,
                (Meaning){.var = symbol, .is_of_pointer = true});
}

static Param *add_param(TextParser *parser, SignatureLine *line, const char *name, DType type) {
  parser->ir->position = line->position;
  Param *param = param_create(parser->ir, line->kind, name, type);
  parser_define(parser, name, line->position, (Meaning){.param = param, .var = param->symbol});
  if (param->address)
    define_symbol_of_pointer(parser, param, param->address);
  PUSH(parser->ir->arena, line->params, param);
  return param;
}

// The count after a `*` that is in no bracket, or 0 if there is none.
static int find_item_count(IrLexer lexer) {
  for (int depth = 0; *lexer.at && !strchr("\n#", *lexer.at); lexer.at++) {
    depth += (*lexer.at == '[' || *lexer.at == '(') - (*lexer.at == ']' || *lexer.at == ')');
    if (!depth && lexer_accept(&lexer, "*"))
      return (int)lexer_number(&lexer, MAX_LIST_ITEMS);
  }
  return 0;
}

static void declare_tensors(TextParser *parser, SignatureLine *line, DType type) {
  IrLexer *lexer = &parser->lexer;
  int count = find_item_count(*lexer);
  if (!count)
    add_param(parser, line, line->name, type);
  for (int i = 0; i < count; i++) {
    Param *item = add_param(parser, line, list_item_name(parser->ir->arena, line->name, i), type);
    item->list = line->name;
    item->item = i;
    item->item_count = count;
  }
  lexer->at += strcspn(lexer->at, "\n");
}

static void parse_default(IrLexer *lexer, Param *number) {
  number->has_default = lexer_accept(lexer, "=");
  if (number->has_default)
    number->default_value = lexer_scalar(lexer, number->type);
}

static SignatureLine declare_line(TextParser *parser, ParamKind kind) {
  IrLexer *lexer = &parser->lexer;
  SignatureLine line = {kind, .position = parser_mark(parser)};
  line.name = lexer_identifier(lexer, "a parameter's name");
  line.rest = *lexer;
  if (kind == PARAM_DIMENSION) {
    Param *dimension = add_param(parser, &line, line.name, TYPE_I64);
    dimension->is_ellipsis = lexer_accept(lexer, "ellipsis");
    parse_default(lexer, dimension);
    return line;
  }
  lexer_expect(lexer, ":");
  DType type = lexer_type(lexer);
  if (kind != PARAM_ATTR) {
    declare_tensors(parser, &line, type);
    return line;
  }
  parse_default(lexer, add_param(parser, &line, line.name, type));
  return line;
}

static const Index *const *parse_strides(TextParser *parser, int rank) {
  const Index **strides = NEW_ARRAY(parser->ir->arena, const Index *, rank);
  for (int i = 0; i < rank; i++) {
    lexer_expect(&parser->lexer, i ? "," : "(");
    strides[i] = parse_size(parser);
  }
  lexer_expect(&parser->lexer, ")");
  return strides;
}

static Params parse_related(TextParser *parser, SignatureLines lines, ParamKind kind, int count) {
  Position position = parser_mark(parser);
  const char *name = lexer_identifier(&parser->lexer, "a parameter's name");
  FOR_EACH (line, lines)
    if (line.kind == kind && line.params.count == count && strcmp(line.name, name) == 0)
      return line.params;
  fail(parser->ir->diagnostics, position, "there is no %s '%s' of %d tensor%s",
       param_kind_name(kind), name, count, count == 1 ? "" : "s");
}

// `K` for the first axis, or a list such as `-, K` for the axes up to the last that has one.
static void parse_lengths(TextParser *parser, SignatureLines lines, Param *output) {
  int axis = 0;
  do {
    if (!lexer_accept(&parser->lexer, "-"))
      param_set_length(output, axis, parse_related(parser, lines, PARAM_OUTPUT, 1).items[0]);
  } while (++axis < param_public_rank(output) && lexer_accept(&parser->lexer, ","));
  if (output->strides && param_has_inner_lengths(output))
    fail(parser->ir->diagnostics, output->position,
         "a view may have a length only on its first axis");
}

static void parse_relations(TextParser *parser, SignatureLines lines, Params outputs) {
  Param *first = outputs.items[0];
  if (!first->list && param_public_rank(first) && lexer_accept(&parser->lexer, "length"))
    parse_lengths(parser, lines, first);
  if (!lexer_accept(&parser->lexer, "in_place"))
    return;
  Params inputs = parse_related(parser, lines, PARAM_INPUT, outputs.count);
  FOR_EACH (input, inputs) {
    if (input->in_place)
      fail(parser->ir->diagnostics, first->position, "'%s' already shares its place with '%s'",
           input->name, input->in_place->name);
    input->in_place = outputs.items[input_at];
    outputs.items[input_at]->in_place = input;
  }
}

static void parse_tensor_line(TextParser *parser, SignatureLines lines, SignatureLine line) {
  IrLexer *lexer = &parser->lexer;
  *lexer = line.rest;
  const Tensor *type = parse_tensor_type(parser, line.name);
  bool is_complex = lexer_accept(lexer, "complex");
  if (is_complex && (type->type != type_part(type_complex(type->type)) || !type->rank ||
                     !index_is(type->shape[type->rank - 1], 2)))
    fail(parser->ir->diagnostics, line.position,
         "a complex argument is f32 or f64, with a last axis of 2");
  int rank = type->rank - is_complex;
  const Index *const *strides =
      rank && lexer_accept(lexer, "strides") ? parse_strides(parser, rank) : NULL;
  FOR_EACH (param, line.params) {
    param_set_public_shape(param, is_complex ? type_complex(type->type) : type->type, type->shape,
                           rank);
    param_set_public_strides(param, strides);
  }
  Param *first = line.params.items[0];
  if (first->list) {
    lexer_expect(lexer, "*");
    lexer_number(lexer, MAX_LIST_ITEMS);
  }
  if (line.kind != PARAM_INOUT && lexer_accept(lexer, "?"))
    FOR_EACH (param, line.params) {
      param_make_optional(param);
      define_symbol_of_pointer(parser, param, param->present);
    }
  if (line.kind == PARAM_OUTPUT)
    parse_relations(parser, lines, line.params);
  if (!lexer_at_line_end(lexer))
    lexer_expected(lexer, "the end of the line");
}

static bool accept_param_line(IrLexer *lexer, int depth, ParamKind *kind) {
  for (*kind = 0; *kind <= PARAM_ATTR; ++*kind)
    if (lexer_accept_line(lexer, depth, param_kind_name(*kind)))
      return true;
  return false;
}

static void parse_params(TextParser *parser, int depth, Function *function) {
  SignatureLines lines = {0};
  for (ParamKind kind; accept_param_line(&parser->lexer, depth, &kind);)
    PUSH(parser->ir->arena, lines, declare_line(parser, kind));
  IrLexer after = parser->lexer;
  FOR_EACH (line, lines) {
    if (param_is_tensor(line.params.items[0]))
      parse_tensor_line(parser, lines, line);
    FOR_EACH (param, line.params)
      PUSH(parser->ir->arena, function->params, param);
  }
  parser->lexer = after;
  FOR_EACH (param, function->params)
    if (param->is_length && (param->type != TYPE_I64 || param->tensor->rank || param->list))
      fail(parser->ir->diagnostics, param->position, "'%s' is a length, so it must be an i64[]",
           param->name);
}

static void parse_hexadecimal(IrLexer *lexer, Text *bytes) {
  size_t length = strspn(lexer->at, "0123456789abcdef") / 2 * 2;
  for (const char *end = lexer->at + length; lexer->at < end; lexer->at += 2) {
    unsigned byte = 0;
    for (int i = 0; i < 2; i++)
      byte = 16 * byte + (unsigned)(lexer->at[i] - (lexer->at[i] <= '9' ? '0' : 'a' - 10));
    text_append(bytes, &(uint8_t){(uint8_t)byte}, 1);
  }
  lexer->at += strspn(lexer->at, " \t\r");
  if (!lexer_at_line_end(lexer))
    lexer_expected(lexer, "pairs of the digits 0 to 9 and a to f");
}

static Tensor *parse_stored_const(TextParser *parser, int depth, Function *function, Array data,
                                  const char *name) {
  Ir *ir = parser->ir;
  Position position = ir->position;
  Text bytes = {.arena = ir->arena};
  while (lexer_next_line(&parser->lexer, depth))
    parse_hexadecimal(&parser->lexer, &bytes);
  const Array *known = parser->data && !bytes.length ? map_get_named(parser->data, name) : NULL;
  if (known && known->type == data.type && known->rank == data.rank &&
      memcmp(known->shape, data.shape, (size_t)data.rank * sizeof *data.shape) == 0)
    return function_const(function, name, known);
  if (bytes.length != array_bytes(&data))
    fail(ir->diagnostics, position, "'%s' needs %zu bytes, but %zu follow", name,
         array_bytes(&data), bytes.length);
  data.data = (void *)text_string(&bytes);
  ir->position = position;
  return function_const(function, name, arena_copy(ir->arena, &data, sizeof data));
}

// It sees no name from around it.
static Function *parse_formula(TextParser *parser, int depth) {
  Ir *ir = parser->ir;
  parser_limit_depth(parser, depth);
  Function *formula = function_create(ir, "formula", ir->position);
  NameScope *outer = parser->scope;
  const Facts *facts = ir->facts;
  parser->scope = NULL;
  ir->facts = NULL;
  parser_open_scope(parser);
  parse_signature(parser, depth, formula);
  parser_open_scope(parser);
  parse_stages(parser, depth, &formula->stages);
  if (!function_verify(formula))
    give_up(ir->diagnostics);
  parser->scope = outer;
  ir->facts = facts;
  return formula;
}

static bool formula_fits(const Function *formula, Params sources, const Tensor *result) {
  bool fits = formula->params.count == sources.count + 1 && !formula->consts.count &&
              !formula->checks.count && !formula->guards.count;
  FOR_EACH (param, formula->params) {
    bool is_input = param_at < sources.count;
    const Tensor *other = is_input ? sources.items[param_at]->tensor : result;
    fits = fits && param->kind == (is_input ? PARAM_INPUT : PARAM_OUTPUT) && !param->strides &&
           !param->present && !param->list && !param->lengths && !param->in_place &&
           param->type == other->type && tensor_size(param->tensor) == tensor_size(other);
  }
  return fits;
}

static Tensor *parse_derived_const(TextParser *parser, int depth, Function *function,
                                   const Tensor *type) {
  IrLexer *lexer = &parser->lexer;
  Ir *ir = parser->ir;
  Position position = ir->position;
  Interval range = type_is_integer(type->type) ? type_range(type->type) : (Interval){0};
  if (lexer_accept(lexer, "within")) {
    range.low = (int64_t)lexer_scalar(lexer, TYPE_I64).bits;
    lexer_expect(lexer, ",");
    range.high = (int64_t)lexer_scalar(lexer, TYPE_I64).bits;
  }
  lexer_expect(lexer, "from");
  Params sources = {0};
  for (bool more = !lexer_at_line_end(lexer); more; more = lexer_accept(lexer, ",")) {
    PUSH(ir->arena, sources, (Param *)parse_param_name(parser));
    if (LAST(sources)->kind != PARAM_CONST)
      fail(ir->diagnostics, position, "'%s' is no const, so none can come from it",
           LAST(sources)->name);
  }
  Function *formula = parse_formula(parser, depth);
  if (!formula_fits(formula, sources, type))
    fail(ir->diagnostics, position,
         "the formula of '%s' must have only an input like each source, and an output like itself",
         type->name);
  ir->position = position;
  return function_const_of_formula(function, type->name, formula, sources, range);
}

static void parse_const(TextParser *parser, int depth, Function *function) {
  Ir *ir = parser->ir;
  Position position = parser_mark(parser);
  const char *name = lexer_identifier(&parser->lexer, "a const's name");
  const Tensor *type = parse_tensor_type(parser, name);
  Array data = {.type = type->type, .rank = type->rank};
  for (int i = 0; i < type->rank; i++)
    if (!index_as_constant(type->shape[i], &data.shape[i]))
      fail(ir->diagnostics, position, "the sizes of a const are numbers");
  if (!array_shape_fits(data.type, data.rank, data.shape) || array_bytes(&data) > MAX_CONST_BYTES)
    fail(ir->diagnostics, position, "a const has from 0 to %zu bytes", MAX_CONST_BYTES);
  ir->position = position;
  bool is_tied = lexer_accept(&parser->lexer, "tied");
  const Tensor *tensor = lexer_at_line_end(&parser->lexer)
                             ? parse_stored_const(parser, depth, function, data, name)
                             : parse_derived_const(parser, depth, function, type);
  LAST(function->consts)->is_tied = is_tied && tensor->rank == 2 && !tensor->param->derivation;
  parser_define(parser, name, position, (Meaning){.param = tensor->param});
}

static Check parse_check(TextParser *parser) {
  Check check = {.position = parser_mark(parser)};
  const char *names[KILN_BAD_INDEX + 1];
  for (int status = 0; status < COUNT_OF(names); status++)
    names[status] = check_kind_name(status);
  check.status = lexer_choice(&parser->lexer, names, COUNT_OF(names), "size, require or bounds");
  check.reason = lexer_string(&parser->lexer);
  check.condition = parse_entry_condition(parser);
  return check;
}

void parse_checks(TextParser *parser, int depth, Checks *checks) {
  while (lexer_accept_line(&parser->lexer, depth, "check"))
    PUSH(parser->ir->arena, *checks, parse_check(parser));
}

// Each is taken on trust, and as it stands: what follows from it has a line of its own.
const Facts *parse_facts(TextParser *parser, int depth, const Facts *facts) {
  Ir *ir = parser->ir;
  while (lexer_accept_line(&parser->lexer, depth, "fact")) {
    Position position = parser_mark(parser);
    Facts fact = {parse_index(parser), facts};
    lexer_expect(&parser->lexer, ">=");
    lexer_expect(&parser->lexer, "0");
    if (!fact.nonnegative->count || fact.nonnegative->range.low >= 0)
      fail(ir->diagnostics, position, "this holds anyway; remove the line");
    facts = arena_copy(ir->arena, &fact, sizeof fact);
  }
  return facts;
}

void parse_signature(TextParser *parser, int depth, Function *function) {
  IrLexer *lexer = &parser->lexer;
  Arena *arena = parser->ir->arena;
  if (lexer_accept_line(lexer, depth, "doc"))
    function->doc = lexer_string(lexer);
  while (lexer_accept_line(lexer, depth, "generic")) {
    Generic generic = {.name = lexer_identifier(lexer, "a generic's name")};
    lexer_expect(lexer, "=");
    generic.value = lexer_label(lexer, "a type or an integer");
    PUSH(arena, function->generics, generic);
  }
  if (lexer_accept_line(lexer, depth, "math"))
    function->numerics.math =
        (MathMode)lexer_choice(lexer, math_mode_names, MATH_MODE_COUNT, "strict, default or fast");
  if (lexer_accept_line(lexer, depth, "amp"))
    function->numerics.amp = (Amp)lexer_choice(lexer, amp_names, AMP_COUNT, "none, f16 or bf16");
  parse_params(parser, depth, function);
  while (lexer_accept_line(lexer, depth, "const"))
    parse_const(parser, depth + 1, function);
  parse_checks(parser, depth, &function->checks);
  while (lexer_accept_line(lexer, depth, "guard")) {
    Guard guard = {.position = parser_mark(parser)};
    guard.text = lexer_string(lexer);
    guard.condition = parse_entry_condition(parser);
    PUSH(arena, function->guards, guard);
  }
}
