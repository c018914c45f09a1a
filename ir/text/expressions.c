// Indices and scalar expressions. Divisions and extremes are kept as they are written, since what
// simplifying makes of them depends on what was known when they were first built.
#include "ir/schedule/schedule.h"
#include "ir/tensor/conditions.h"
#include "ir/text/parser.h"

// Parsing recurses as deep as brackets nest, and passes as deep as an expression is high.
enum { DEEPEST_NESTING = 1000, GREATEST_HEIGHT = 8000 };

static void enter(TextParser *parser) {
  if (++parser->nesting > DEEPEST_NESTING)
    fail(parser->ir->diagnostics, parser_mark(parser),
         "brackets may nest only %d deep; give a part a name such as %%0", DEEPEST_NESTING);
}

static const Index *parse_value(TextParser *parser, Position position) {
  if (parser->wants_size)
    fail(parser->ir->diagnostics, position, "a size cannot depend on a value");
  const Expr *value = parse_expr(parser);
  if (value->type != TYPE_I64)
    fail(parser->ir->diagnostics, position, "a value in an index must be i64, not %s; cast it",
         type_name(value->type));
  DType range = lexer_accept(&parser->lexer, ":") ? lexer_type(&parser->lexer) : TYPE_I64;
  if (type_is_float(range))
    fail(parser->ir->diagnostics, position, "a value's range must be that of an integer type");
  lexer_expect(&parser->lexer, "}");
  return index_value(parser->ir, value, value->axes, type_range(range));
}

static const Index *parse_variable(TextParser *parser, Position position) {
  const char *name = lexer_name(&parser->lexer, "an index");
  const Meaning *meaning = parser_find(parser, name);
  if (!meaning || !meaning->var)
    fail(parser->ir->diagnostics, position, "there is no axis or symbol '%s' here", name);
  if (parser->wants_size && (meaning->var->is_axis || meaning->is_of_pointer))
    fail(parser->ir->diagnostics, position,
         "a size may use only dimensions and attrs, and '%s' is neither", name);
  return meaning->var->index;
}

static bool accept_call(IrLexer *lexer, const char *name) {
  IrLexer ahead = *lexer;
  bool is_call = lexer_accept(&ahead, name) && lexer_accept(&ahead, "(");
  *lexer = is_call ? ahead : *lexer;
  return is_call;
}

static const Index *parse_extreme(TextParser *parser, AtomKind kind) {
  const Index *a = parse_index(parser);
  lexer_expect(&parser->lexer, ",");
  const Index *b = parse_index(parser);
  lexer_expect(&parser->lexer, ")");
  return index_verbatim(kind, a, b);
}

static const Index *parse_factor(TextParser *parser) {
  IrLexer *lexer = &parser->lexer;
  Position position = parser_mark(parser);
  if (lexer_sees_digit(lexer))
    return index_constant(parser->ir, (int64_t)lexer_number(lexer, INT64_MAX));
  if (lexer_accept(lexer, "{"))
    return parse_value(parser, position);
  if (accept_call(lexer, "min"))
    return parse_extreme(parser, ATOM_MIN);
  if (accept_call(lexer, "max"))
    return parse_extreme(parser, ATOM_MAX);
  if (!lexer_accept(lexer, "("))
    return parse_variable(parser, position);
  const Index *index = parse_index(parser);
  lexer_expect(lexer, ")");
  return index;
}

// A sign belongs to the first factor, as in Python. So does the one number that has no opposite.
static const Index *parse_term(TextParser *parser, bool negated) {
  IrLexer *lexer = &parser->lexer;
  const Index *term = negated && lexer_accept(lexer, "9223372036854775808")
                          ? index_constant(parser->ir, INT64_MIN)
                          : index_times(parse_factor(parser), negated ? -1 : 1);
  while (lexer_accept(lexer, "*"))
    term = index_mul(term, parse_factor(parser));
  return term;
}

// A division needs brackets around it, or around each operand that is more than a term.
static const Index *parse_division(TextParser *parser, const Index *dividend, AtomKind kind) {
  Position position = parser_mark(parser);
  const Index *divisor = parse_factor(parser);
  if (divisor->range.high < 1)
    fail(parser->ir->diagnostics, position, "a divisor must be positive");
  return index_verbatim(kind, dividend, divisor);
}

const Index *parse_index(TextParser *parser) {
  IrLexer *lexer = &parser->lexer;
  enter(parser);
  const Index *index = parse_term(parser, lexer_accept(lexer, "-"));
  if (lexer_accept(lexer, "//"))
    index = parse_division(parser, index, ATOM_DIV);
  else if (lexer_accept(lexer, "%"))
    index = parse_division(parser, index, ATOM_MOD);
  else
    for (bool negated; (negated = lexer_accept(lexer, "-")) || lexer_accept(lexer, "+");)
      index = index_add(index, parse_term(parser, negated));
  if (lexer_sees(lexer, "//") || lexer_sees(lexer, "%"))
    fail(parser->ir->diagnostics, parser_mark(parser),
         "put brackets around a division and around its dividend, as in ((i + 1) // 2)");
  parser->nesting--;
  return index;
}

const Index *parse_size(TextParser *parser) {
  parser->wants_size = true;
  const Index *size = parse_index(parser);
  parser->wants_size = false;
  return size;
}

void parse_subscripts(TextParser *parser, const Tensor *tensor, const Index **subscripts) {
  IrLexer *lexer = &parser->lexer;
  lexer_expect(lexer, "[");
  int count = 0;
  while (count < tensor->rank && !lexer_sees(lexer, "]") && (!count || lexer_accept(lexer, ",")))
    subscripts[count++] = parse_index(parser);
  if (count < tensor->rank || lexer_sees(lexer, ","))
    fail(parser->ir->diagnostics, parser_mark(parser), "'%s' takes %d subscript%s", tensor->name,
         tensor->rank, tensor->rank == 1 ? "" : "s");
}

static Tensor *parse_words(TextParser *parser, Position position) {
  lexer_expect(&parser->lexer, "words");
  lexer_expect(&parser->lexer, "(");
  Tensor *buffer = parse_tensor_name(parser);
  lexer_expect(&parser->lexer, ")");
  if (buffer->stage || buffer->rank != 1 || type_bytes(buffer->type) > 2)
    fail(parser->ir->diagnostics, position,
         "only a kernel's buffer of 8 or 16 bits can be read as words");
  return buffer_as_words(buffer);
}

static const Expr *parse_load(TextParser *parser, Position position, bool of_words) {
  Tensor *tensor = of_words ? parse_words(parser, position) : parse_tensor_name(parser);
  const Index *subscripts[MAX_RANK];
  parse_subscripts(parser, tensor, subscripts);
  const Expr *guard = lexer_accept(&parser->lexer, "if") ? parse_condition(parser) : NULL;
  lexer_expect(&parser->lexer, "]");
  parser->ir->position = position;
  return expr_load(tensor, subscripts, guard);
}

static const Expr *parse_prim(TextParser *parser, Prim prim, Position position) {
  IrLexer *lexer = &parser->lexer;
  const PrimInfo *info = prim_info(prim);
  bool is_cast = prim == PRIM_CAST || prim == PRIM_BITCAST;
  DType type = is_cast ? lexer_type(lexer) : TYPE_BOOL;
  const Expr *operands[MAX_OPERANDS] = {0};
  DType types[MAX_OPERANDS] = {0};
  for (int i = 0; i < info->arity; i++) {
    if (i || is_cast)
      lexer_expect(lexer, ",");
    operands[i] = parse_expr(parser);
    types[i] = operands[i]->type;
  }
  type = is_cast ? type : prim_result_type(prim, types[info->arity - 1]);
  parser->ir->position = position;
  if (prim_is_well_typed(prim, type, types))
    return expr_prim(prim, type, operands);
  Text given = {.arena = parser->ir->arena};
  for (int i = 0; i < info->arity; i++)
    text_format(&given, "%s%s", i ? ", " : "", type_name(types[i]));
  fail(parser->ir->diagnostics, position, "'%s' cannot make %s from (%s)", info->name,
       type_name(type), text_string(&given));
}

static const Expr *parse_index_operand(TextParser *parser) {
  Position position = parser->ir->position;
  const Index *index = parse_index(parser);
  parser->ir->position = position;
  return expr_index(index);
}

static const Expr *parse_attr(TextParser *parser) {
  const Param *param = parse_param_name(parser);
  if (param->kind != PARAM_ATTR || !type_is_float(param->type))
    fail(parser->ir->diagnostics, parser->ir->position,
         "'%s' is not a float attr; read a dimension or an integer attr with index()", param->name);
  return expr_attr(parser->ir, param);
}

static const Expr *parse_field(TextParser *parser, const Expr *(*make)(Ir *, DType, int)) {
  DType type = lexer_type(&parser->lexer);
  lexer_expect(&parser->lexer, ",");
  return make(parser->ir, type, (int)lexer_number(&parser->lexer, MAX_FIELDS - 1));
}

// All of a call but its closing bracket.
static const Expr *parse_call(TextParser *parser, Position position) {
  IrLexer *lexer = &parser->lexer;
  if (accept_call(lexer, "index"))
    return parse_index_operand(parser);
  if (accept_call(lexer, "attr"))
    return parse_attr(parser);
  if (accept_call(lexer, "state"))
    return parse_field(parser, expr_state);
  if (accept_call(lexer, "other"))
    return parse_field(parser, expr_other);
  Suggestion suggestion = {.word = lexer_name(lexer, "an expression")};
  lexer_expect(lexer, "(");
  DType type;
  Prim prim;
  if (type_from_name(suggestion.word, &type))
    return expr_constant(parser->ir, lexer_scalar(lexer, type));
  if (prim_from_name(suggestion.word, &prim))
    return parse_prim(parser, prim, position);
  for (prim = 0; prim < PRIM_COUNT; prim++)
    suggestion_offer(&suggestion, prim_info(prim)->name);
  fail(parser->ir->diagnostics, position, "unknown primitive '%s'%s", suggestion.word,
       suggestion_text(&suggestion, parser->ir->arena));
}

typedef struct IndexMeasure {
  const Map *heights;
  intptr_t height;
} IndexMeasure;

static void measure_part(IndexMeasure *measure, const Expr *part) {
  intptr_t above = (intptr_t)map_get(measure->heights, part) + 1;
  measure->height = above > measure->height ? above : measure->height;
}

// A value in an index costs the passes several calls.
static void measure_leaf(void *state, const Atom *leaf) {
  enum { LEVELS_FOR_A_VALUE = 16 };
  IndexMeasure *measure = state;
  IndexMeasure inner = {measure->heights, 0};
  if (leaf->value)
    measure_part(&inner, leaf->value);
  inner.height += leaf->value ? LEVELS_FOR_A_VALUE : 0;
  measure->height = inner.height > measure->height ? inner.height : measure->height;
}

static void limit_height(TextParser *parser, const Expr *expr, Position position) {
  IndexMeasure measure = {&parser->heights, 1};
  for (int i = 0; i < expr->count; i++)
    measure_part(&measure, expr->operands[i]);
  for (int i = 0; i < expr->index_count; i++)
    index_visit(expr->indices[i], measure_leaf, &measure);
  if (measure.height > GREATEST_HEIGHT)
    fail(parser->ir->diagnostics, position,
         "this ends too long a chain of operations; divide it between stages");
  map_put(&parser->heights, expr, (const void *)measure.height);
}

static const Expr *parse_bound_value(TextParser *parser, Position position) {
  const char *name = lexer_value_name(&parser->lexer);
  const Expr *value = map_get_named(&parser->values, name);
  if (!value)
    fail(parser->ir->diagnostics, position, "%s is not defined before this in its stage", name);
  return value;
}

const Expr *parse_expr(TextParser *parser) {
  Position position = parser_mark(parser);
  if (lexer_sees(&parser->lexer, "%"))
    return parse_bound_value(parser, position);
  enter(parser);
  IrLexer ahead = parser->lexer;
  lexer_name(&ahead, "an expression");
  bool of_words = lexer_sees(&parser->lexer, "words") && lexer_sees(&ahead, "(");
  bool is_load = of_words || lexer_sees(&ahead, "[");
  const Expr *expr =
      is_load ? parse_load(parser, position, of_words) : parse_call(parser, position);
  if (!is_load)
    lexer_expect(&parser->lexer, ")");
  limit_height(parser, expr, position);
  parser->nesting--;
  return expr;
}

const Expr *parse_condition(TextParser *parser) {
  Position position = parser_mark(parser);
  const Expr *condition = parse_expr(parser);
  if (condition->type != TYPE_BOOL)
    fail(parser->ir->diagnostics, position, "a condition must be bool, not %s",
         type_name(condition->type));
  return condition;
}

const Expr *parse_entry_condition(TextParser *parser) {
  Position position = parser_mark(parser);
  const Expr *condition = parse_condition(parser);
  if (condition->has_loads || condition->has_state || condition->has_checks ||
      condition->axes.count)
    fail(parser->ir->diagnostics, position,
         "this is tested before any stage runs, so it may use only symbols and attrs");
  return condition;
}
