// Scopes, and the names of parameters, tensors, axes and targets.
#include "ir/text/parser.h"

Position parser_mark(TextParser *parser) {
  return parser->ir->position = lexer_position(&parser->lexer);
}

void parser_limit_depth(TextParser *parser, int depth) {
  enum { DEEPEST = 100 };
  if (depth > DEEPEST)
    fail(parser->ir->diagnostics, parser_mark(parser), "loops may nest only %d deep", DEEPEST);
}

void parser_open_scope(TextParser *parser) {
  NameScope scope = {{.arena = parser->ir->arena}, parser->scope};
  parser->scope = arena_copy(parser->ir->arena, &scope, sizeof scope);
}

void parser_close_scope(TextParser *parser) {
  parser->scope = parser->scope->outer;
}

void parser_define(TextParser *parser, const char *name, Position position, Meaning meaning) {
  if (map_get_named(&parser->scope->meanings, name))
    fail(parser->ir->diagnostics, position, "'%s' is defined twice; rename one of them", name);
  map_put_named(&parser->scope->meanings, name,
                arena_copy(parser->ir->arena, &meaning, sizeof meaning));
}

const Meaning *parser_find(const TextParser *parser, const char *name) {
  const Meaning *meaning = NULL;
  for (const NameScope *scope = parser->scope; scope && !meaning; scope = scope->outer)
    meaning = map_get_named(&scope->meanings, name);
  return meaning;
}

// Only the parameter of a loop's body hides another here.
const Param *parse_param_name(TextParser *parser) {
  Position position = parser_mark(parser);
  const char *name = lexer_name(&parser->lexer, "a parameter's name");
  for (const NameScope *scope = parser->scope; scope; scope = scope->outer) {
    const Meaning *meaning = map_get_named(&scope->meanings, name);
    if (meaning && meaning->param)
      return meaning->param;
  }
  fail(parser->ir->diagnostics, position, "there is no parameter '%s'", name);
}

Tensor *parse_tensor_name(TextParser *parser) {
  Position position = parser_mark(parser);
  const char *name = lexer_name(&parser->lexer, "a tensor's name");
  const Meaning *meaning = parser_find(parser, name);
  Tensor *tensor = meaning ? meaning->tensor : NULL;
  if (!tensor && meaning && meaning->param)
    tensor = meaning->param->tensor;
  if (!tensor)
    fail(parser->ir->diagnostics, position, "there is no tensor '%s' here", name);
  return tensor;
}

const Var *parse_axis_name(TextParser *parser) {
  Position position = parser_mark(parser);
  const char *name = lexer_name(&parser->lexer, "an axis");
  const Meaning *meaning = parser_find(parser, name);
  if (!meaning || !meaning->var || !meaning->var->is_axis)
    fail(parser->ir->diagnostics, position, "there is no axis '%s' here", name);
  return meaning->var;
}

Target parse_target(TextParser *parser) {
  Position position = parser_mark(parser);
  Suggestion suggestion = {.word = lexer_label(&parser->lexer, "a target")};
  Target target;
  if (target_from_name(suggestion.word, &target))
    return target;
  target_suggest(&suggestion);
  fail(parser->ir->diagnostics, position, "unknown target '%s'%s", suggestion.word,
       suggestion_text(&suggestion, parser->ir->arena));
}
