// A formula is the body of an op without a signature, in a file that includes `std`.
#include "frontends/formula.h"

#include <string.h>

#include "frontends/lang/expressions.h"
#include "frontends/lang/parser.h"
#include "frontends/lang/statements.h"

Scope formula_scope(Catalog *catalog, const Builder *builder) {
  Arena *arena = catalog->diagnostics->arena;
  if (!catalog->formula) {
    OpFile file = {catalog, "", .ops_by_name = {.arena = arena}, .includes_standard = true};
    Op op = {"", .file = arena_copy(arena, &file, sizeof file)};
    catalog->formula = arena_copy(arena, &op, sizeof op);
  }
  // Formulas are small, and the importer bounds their number.
  catalog->expansion = 0;
  catalog->iterations = 0;
  return scope_create(catalog->formula, *builder);
}

static Snippet snippet_at(const Ir *ir, const char *text, size_t length) {
  Spot *spots = NEW_ARRAY(ir->arena, Spot, length + 1);
  for (size_t i = 0; i <= length; i++)
    spots[i] = (Spot){ir->position.line, ir->position.column};
  return (Snippet){ir->position.source, arena_string(ir->arena, text, length), (int)length,
                   .spots = spots};
}

bool formula_names_op(const char *text) {
  return *text == '_' && !strchr(text, '(');
}

static Object call_by_names(Scope *scope, const char *name) {
  static const char renewed[] = "new_";
  const OpSyntax *op = op_syntax(find_op(scope->op, &(Token){.text = name}));
  Text call = {.arena = scope->ir->arena};
  text_format(&call, "%s(", name);
  FOR_EACH (param, op->params)
    if (scope_find(scope, param.name))
      text_format(&call, "%s=%s, ", param.name, param.name);
  text_put(&call, ")");
  Object result = formula_evaluate(scope, text_string(&call));
  FOR_EACH (output, op->outputs)
    scope_define(scope,
                 output.name +
                     (strncmp(output.name, renewed, strlen(renewed)) == 0 ? strlen(renewed) : 0),
                 op->outputs.count > 1 ? result.tuple.items[output_at] : result);
  return result;
}

Object formula_evaluate(Scope *scope, const char *text) {
  if (formula_names_op(text))
    return call_by_names(scope, text);
  Ir *ir = scope->ir;
  const char *last_break = strrchr(text, '\n');
  if (last_break) {
    Snippet statements = snippet_at(ir, text, (size_t)(last_break - text));
    StatementBlock block = {0};
    parse_body(ir->diagnostics, &statements, &block);
    elaborate_block(scope, block);
    text = last_break + 1;
  }
  Snippet result = snippet_at(ir, text, strlen(text));
  return evaluate(scope, parse_expression(ir->diagnostics, &result));
}
