// A whole file: its header, then a function at the level that the header names.
#include <limits.h>
#include <string.h>

#include "ir/text/parser.h"
#include "ir/text/text.h"
#include "ir/text/upgrade.h"

bool text_is_ir(const Source *source) {
  const char *at = source->text;
  while (*(at += strspn(at, " \t\r\n")) == '#')
    at += strcspn(at, "\n");
  return strncmp(at, TEXT_HEADING, strlen(TEXT_HEADING)) == 0 && at[strlen(TEXT_HEADING)] != ':';
}

static int parse_version(TextParser *parser) {
  lexer_expect_line(&parser->lexer, 0, TEXT_HEADING);
  Position position = parser_mark(parser);
  int version = (int)lexer_number(&parser->lexer, INT_MAX);
  if (version > TEXT_VERSION)
    fail(parser->ir->diagnostics, position,
         "this IR has version %d, and this kiln reads up to %d; use a newer kiln", version,
         TEXT_VERSION);
  if (!version)
    fail(parser->ir->diagnostics, position, "versions of the IR start at 1");
  return version;
}

static UnitLevel parse_level(IrLexer *lexer) {
  const char *names[LEVEL_LOOPS + 1];
  for (int level = 0; level < COUNT_OF(names); level++)
    names[level] = level_name((UnitLevel)level);
  if (!lexer_accept_line(lexer, 0, "level"))
    return LEVEL_FUNCTION;
  return (UnitLevel)lexer_choice(lexer, names, COUNT_OF(names),
                                 "function, variants, schedule or loops");
}

static void parse_targets(TextParser *parser, Unit *unit) {
  while (!lexer_at_line_end(&parser->lexer)) {
    Target target = parse_target(parser);
    if (unit->targets.count && target.is_gpu != unit_is_gpu(unit))
      fail(parser->ir->diagnostics, parser->ir->position,
           "a dump holds a function for CPUs or one for GPUs; list only one kind of target");
    if (unit->targets.count && target.architecture != LAST(unit->targets).architecture)
      fail(parser->ir->diagnostics, parser->ir->position, "list targets of only one architecture");
    if (unit->targets.count && target.level >= LAST(unit->targets).level)
      fail(parser->ir->diagnostics, parser->ir->position,
           "list one target for each level, with the most demanding first");
    PUSH(parser->ir->arena, unit->targets, target);
  }
}

static void parse_header(TextParser *parser, Unit *unit) {
  IrLexer *lexer = &parser->lexer;
  if (lexer_accept_line(lexer, 0, "symbol"))
    unit->symbol = lexer_identifier(lexer, "a symbol");
  if (lexer_accept_line(lexer, 0, "targets"))
    parse_targets(parser, unit);
  if (lexer_accept_line(lexer, 0, "passes"))
    while (!lexer_at_line_end(lexer))
      PUSH(parser->ir->arena, unit->passes, lexer_label(lexer, "a pass"));
}

static Guard *parse_guard_number(TextParser *parser, const Function *function) {
  if (!function->guards.count)
    fail(parser->ir->diagnostics, parser_mark(parser), "the function has no guards");
  return &function->guards.items[lexer_number(&parser->lexer, function->guards.count - 1)];
}

static void parse_variant_heading(TextParser *parser, const Unit *unit, Variant *variant) {
  Diagnostics *diagnostics = parser->ir->diagnostics;
  variant->target = parse_target(parser);
  bool is_listed = false;
  FOR_EACH (target, unit->targets)
    is_listed |= strcmp(target.name, variant->target.name) == 0;
  if (!is_listed)
    fail(diagnostics, parser->ir->position, "add '%s' to the line of targets",
         variant->target.name);
  if (unit->variants.count && variant->target.level > LAST(unit->variants)->target.level)
    fail(diagnostics, parser->ir->position, "put the variants of more demanding targets first");
  if (lexer_accept(&parser->lexer, "guard"))
    variant->guard = parse_guard_number(parser, unit->function);
}

static void parse_variant_body(TextParser *parser, int depth, Function *body) {
  while (lexer_accept_line(&parser->lexer, depth, "argument")) {
    Position position = parser_mark(parser);
    const Tensor *tensor = parse_argument(parser);
    if (tensor->rank != tensor->param->tensor->rank)
      fail(parser->ir->diagnostics, position, "'%s' has rank %d in the signature", tensor->name,
           tensor->param->tensor->rank);
  }
  parse_stages(parser, depth, &body->stages);
}

static Variant *parse_variant(TextParser *parser, int depth, const Unit *unit, UnitLevel level) {
  Ir *ir = parser->ir;
  const Facts *outer = ir->facts;
  Variant *variant = NEW(ir->arena, Variant);
  parse_variant_heading(parser, unit, variant);
  variant->body = arena_copy(ir->arena, unit->function, sizeof(Function));
  variant->body->checks.capacity = variant->body->guards.capacity = 0;
  parser_open_scope(parser);
  parser->ir->facts = parse_facts(parser, depth, parser->ir->facts);
  variant->facts = ir->facts;
  if (level == LEVEL_VARIANTS)
    parse_variant_body(parser, depth, variant->body);
  if (level == LEVEL_SCHEDULE)
    variant->schedule = parse_schedule(parser, depth);
  lexer_end_block(&parser->lexer, depth, "a fact");
  parser_close_scope(parser);
  ir->facts = outer;
  return variant;
}

static void parse_guard_body(TextParser *parser, int depth, const Function *function) {
  const Facts *outer = parser->ir->facts;
  lexer_expect(&parser->lexer, "guard");
  Guard *guard = parse_guard_number(parser, function);
  Function body = *function;
  parser_open_scope(parser);
  parser->ir->facts = parse_facts(parser, depth, parser->ir->facts);
  parse_variant_body(parser, depth, &body);
  parser_close_scope(parser);
  guard->stages = body.stages;
  guard->facts = parser->ir->facts;
  parser->ir->facts = outer;
}

static void parse_body(TextParser *parser, Unit *unit, UnitLevel level) {
  IrLexer *lexer = &parser->lexer;
  if (level == LEVEL_FUNCTION) {
    while (lexer_accept_line(lexer, 1, "body"))
      parse_guard_body(parser, 2, unit->function);
    parser_open_scope(parser);
    parse_stages(parser, 1, &unit->function->stages);
    return;
  }
  lexer_expect_line(lexer, 1, "variant");
  do
    PUSH(parser->ir->arena, unit->variants, parse_variant(parser, 2, unit, level));
  while (lexer_accept_line(lexer, 1, "variant"));
  if (level == LEVEL_LOOPS)
    unit->module = parse_module(parser, 1);
  lexer_end_block(lexer, 1, "'variant'");
}

Unit *unit_parse_in(Ir *ir, const Source *source, const Map *data) {
  Diagnostics *diagnostics = ir->diagnostics;
  ir->facts = NULL;
  TextParser parser = {lexer_create(source, source->text, source->length, diagnostics), ir,
                       .values = {.arena = ir->arena}, .heights = {.arena = ir->arena},
                       .data = data};
  Unit *unit = NEW(ir->arena, Unit);
  if (parse_version(&parser) == 1) {
    Text text = upgrade_version_1(ir->arena, source);
    parser.lexer = lexer_create(source, text_string(&text), text.length, diagnostics);
    parse_version(&parser);
  }
  UnitLevel level = parse_level(&parser.lexer);
  parse_header(&parser, unit);
  lexer_expect_line(&parser.lexer, 0, "function");
  Position position = parser_mark(&parser);
  unit->function = function_create(ir, lexer_identifier(&parser.lexer, "an op's name"), position);
  parser_open_scope(&parser);
  parse_signature(&parser, 1, unit->function);
  unit->symbol = unit->symbol ? unit->symbol : function_name(unit->function);
  ir->facts = parse_facts(&parser, 1, NULL);
  parse_body(&parser, unit, level);
  lexer_end_block(&parser.lexer, 0, "the end of the file, which holds one function");
  if (!unit_verify(unit))
    give_up(diagnostics);
  return unit;
}

Unit *unit_parse(const Source *source, Diagnostics *diagnostics) {
  return unit_parse_in(ir_create(diagnostics), source, NULL);
}

Unit *formula_parse(const char *formula, Diagnostics *diagnostics) {
  Source source = {"<formula>", formula, .length = strlen(formula)};
  return unit_parse(arena_copy(diagnostics->arena, &source, sizeof source), diagnostics);
}
