// Recursive descent, with Python's precedence.
#include "frontends/lang/parser.h"

#include <string.h>

// An integer power becomes a long chain of products, so it counts as this many levels.
enum { DEPTH_OF_POWER = 8 };

typedef enum Level {
  LEVEL_NONE,
  LEVEL_OR,
  LEVEL_AND,
  LEVEL_NOT,
  LEVEL_COMPARISON,
  LEVEL_BIT_OR,
  LEVEL_BIT_XOR,
  LEVEL_BIT_AND,
  LEVEL_SHIFT,
  LEVEL_SUM,
  LEVEL_PRODUCT,
  LEVEL_SIGN,
  LEVEL_POWER,
} Level;

static const Level infix_levels[TOKEN_FALSE + 1] = {
    [TOKEN_OR] = LEVEL_OR,
    [TOKEN_AND] = LEVEL_AND,
    [TOKEN_LESS] = LEVEL_COMPARISON,
    [TOKEN_LESS_EQUAL] = LEVEL_COMPARISON,
    [TOKEN_GREATER] = LEVEL_COMPARISON,
    [TOKEN_GREATER_EQUAL] = LEVEL_COMPARISON,
    [TOKEN_EQUAL] = LEVEL_COMPARISON,
    [TOKEN_NOT_EQUAL] = LEVEL_COMPARISON,
    [TOKEN_IN] = LEVEL_COMPARISON,
    [TOKEN_NOT] = LEVEL_COMPARISON,
    [TOKEN_IS] = LEVEL_COMPARISON,
    [TOKEN_BAR] = LEVEL_BIT_OR,
    [TOKEN_CARET] = LEVEL_BIT_XOR,
    [TOKEN_AMPERSAND] = LEVEL_BIT_AND,
    [TOKEN_LEFT_SHIFT] = LEVEL_SHIFT,
    [TOKEN_RIGHT_SHIFT] = LEVEL_SHIFT,
    [TOKEN_PLUS] = LEVEL_SUM,
    [TOKEN_MINUS] = LEVEL_SUM,
    [TOKEN_STAR] = LEVEL_PRODUCT,
    [TOKEN_SLASH] = LEVEL_PRODUCT,
    [TOKEN_FLOOR_DIVIDE] = LEVEL_PRODUCT,
    [TOKEN_PERCENT] = LEVEL_PRODUCT,
    [TOKEN_AT] = LEVEL_PRODUCT,
    [TOKEN_POWER] = LEVEL_POWER,
};

typedef struct Parser {
  Diagnostics *diagnostics;
  Arena *arena;
  Lexer lexer;
  Token token; // the next one
  int nesting;
  bool in_loop;
} Parser;

static Token advance(Parser *parser) {
  Token taken = parser->token;
  parser->token = lexer_next(&parser->lexer);
  return taken;
}

static Parser start(Diagnostics *diagnostics, const Snippet *snippet) {
  Parser parser = {diagnostics, diagnostics->arena, .lexer = {diagnostics, .snippet = snippet}};
  advance(&parser);
  return parser;
}

static bool sees(const Parser *parser, TokenKind kind) {
  return parser->token.kind == kind && !parser->token.assigns;
}

static bool accept(Parser *parser, TokenKind kind) {
  bool seen = sees(parser, kind);
  if (seen)
    advance(parser);
  return seen;
}

static _Noreturn void unexpected(const Parser *parser, const char *wanted) {
  const Token *token = &parser->token;
  if (token->kind == TOKEN_END || token->kind == TOKEN_NEWLINE)
    fail(parser->diagnostics, token->position, "expected %s before the end of the line", wanted);
  fail(parser->diagnostics, token->position, "expected %s, not '%s'%s", wanted, token->text,
       token->kind == TOKEN_QUESTION ? "; a choice is written 'a if c else b'" : "");
}

static Token expect(Parser *parser, TokenKind kind, const char *wanted) {
  if (!sees(parser, kind))
    unexpected(parser, wanted);
  return advance(parser);
}

static void close_bracket(Parser *parser, const Token *open) {
  bool is_split = parser->lexer.snippet->ends_at_commas && parser->token.kind == TOKEN_NAME;
  if (sees(parser, TOKEN_NEWLINE) || sees(parser, TOKEN_ASSIGN) || is_split)
    fail(parser->diagnostics, open->position, "this '%s' is not closed%s", open->text,
         parser->lexer.snippet->ends_at_commas
             ? "; inside [...] YAML splits at each comma, so put quotes around the expression"
             : "");
  bool is_round = open->kind == TOKEN_OPEN_ROUND;
  if (accept(parser, is_round ? TOKEN_CLOSE_ROUND : TOKEN_CLOSE_SQUARE))
    return;
  const char *wanted = is_round ? "',' or ')'" : "',' or ']'";
  if (parser->token.position.line != open->position.line)
    wanted = arena_format(parser->arena, "%s for the '%s' on line %d", wanted, open->text,
                          open->position.line);
  unexpected(parser, wanted);
}

static void limit_nesting(const Parser *parser, int depth, Position position) {
  if (depth > MAX_NESTING)
    fail(parser->diagnostics, position,
         "this is nested more than %d levels deep; split it into several statements", MAX_NESTING);
}

static void add_part(const Parser *parser, Node *node, const Node *part) {
  bool is_power = node->kind == NODE_BINARY && node->token.kind == TOKEN_POWER;
  // Each link of a chain is evaluated within the ones before it.
  bool is_chain = node->kind == NODE_COMPARISON || node->kind == NODE_GENERATOR;
  int depth = part->depth + (is_power ? DEPTH_OF_POWER : 1) + (is_chain ? node->parts.count : 0);
  node->depth = depth > node->depth ? depth : node->depth;
  limit_nesting(parser, node->depth, node->token.position);
  PUSH(parser->arena, node->parts, part);
}

// `first` may be NULL.
static Node *make(const Parser *parser, NodeKind kind, Token token, const Node *first) {
  Node *node = NEW(parser->arena, Node);
  *node = (Node){.kind = kind, .token = token};
  if (first)
    add_part(parser, node, first);
  return node;
}

static const Node *expression(Parser *parser);
static const Node *operators(Parser *parser, Level lowest);

static bool at_closer(const Parser *parser) {
  return sees(parser, TOKEN_CLOSE_ROUND) || sees(parser, TOKEN_CLOSE_SQUARE) ||
         sees(parser, TOKEN_NEWLINE);
}

static const Node *generator(Parser *parser, const Node *element) {
  Node *node = make(parser, NODE_GENERATOR, parser->token, element);
  for (;;) {
    if (accept(parser, TOKEN_IF)) {
      add_part(parser, node, operators(parser, LEVEL_OR));
    } else if (accept(parser, TOKEN_FOR)) {
      Token name = expect(parser, TOKEN_NAME, "the name of an index");
      expect(parser, TOKEN_IN, "'in range(...)'");
      add_part(parser, node, make(parser, NODE_FOR, name, operators(parser, LEVEL_OR)));
    } else {
      return node;
    }
  }
}

// Adds items up to the closing bracket.
static void bracketed(Parser *parser, Node *node, const Token *open,
                      const Node *(*item)(Parser *parser)) {
  while (!at_closer(parser)) {
    add_part(parser, node, item(parser));
    if (!accept(parser, TOKEN_COMMA))
      break;
  }
  close_bracket(parser, open);
}

// What stands in brackets: a generator, an expression that is only grouped, or a tuple.
static const Node *enclosure(Parser *parser) {
  Node *tuple = make(parser, NODE_TUPLE, advance(parser), NULL);
  if (at_closer(parser)) {
    close_bracket(parser, &tuple->token);
    return tuple;
  }
  const Node *first = expression(parser);
  if (sees(parser, TOKEN_FOR)) {
    const Node *whole = generator(parser, first);
    if (sees(parser, TOKEN_COMMA))
      fail(parser->diagnostics, parser->token.position,
           "nothing follows a 'for' in its brackets; join lists with '+'");
    close_bracket(parser, &tuple->token);
    return whole;
  }
  add_part(parser, tuple, first);
  if (accept(parser, TOKEN_COMMA)) {
    bracketed(parser, tuple, &tuple->token, expression);
    return tuple;
  }
  close_bracket(parser, &tuple->token);
  return tuple->token.kind == TOKEN_OPEN_ROUND ? first : tuple;
}

static const Node *atom(Parser *parser) {
  switch (parser->token.kind) {
  case TOKEN_NAME:
    return make(parser, NODE_NAME, advance(parser), NULL);
  case TOKEN_INTEGER:
  case TOKEN_FLOAT:
  case TOKEN_STRING:
  case TOKEN_NONE:
  case TOKEN_TRUE:
  case TOKEN_FALSE:
  case TOKEN_ELLIPSIS:
    return make(parser, NODE_LITERAL, advance(parser), NULL);
  case TOKEN_OPEN_ROUND:
  case TOKEN_OPEN_SQUARE:
    return enclosure(parser);
  default:
    unexpected(parser, "a value");
  }
}

static const Node *argument(Parser *parser) {
  const Node *value = expression(parser);
  if (sees(parser, TOKEN_FOR))
    return generator(parser, value);
  if (value->kind == NODE_NAME && accept(parser, TOKEN_ASSIGN))
    return make(parser, NODE_KEYWORD, value->token, expression(parser));
  return value;
}

static const Node *left_out(const Parser *parser) {
  Token none = {TOKEN_NONE, parser->token.position, .text = "None"};
  return make(parser, NODE_LITERAL, none, NULL);
}

static const Node *slice_part(Parser *parser) {
  bool is_left_out = sees(parser, TOKEN_COLON) || sees(parser, TOKEN_COMMA) || at_closer(parser);
  return is_left_out ? left_out(parser) : expression(parser);
}

static const Node *subscript(Parser *parser) {
  const Node *first = sees(parser, TOKEN_COLON) ? left_out(parser) : expression(parser);
  if (!sees(parser, TOKEN_COLON))
    return first;
  Node *slice = make(parser, NODE_SLICE, advance(parser), first);
  add_part(parser, slice, slice_part(parser));
  add_part(parser, slice, accept(parser, TOKEN_COLON) ? slice_part(parser) : left_out(parser));
  return slice;
}

static void check_argument_order(const Parser *parser, const Node *call) {
  for (int i = 2; i < call->parts.count; i++)
    if (node_part(call, i - 1)->kind == NODE_KEYWORD && node_part(call, i)->kind != NODE_KEYWORD)
      fail(parser->diagnostics, node_part(call, i)->token.position,
           "this argument comes after a named one; name it too");
}

// Calls and subscripts take the token of what they follow, so that messages point at its name.
static const Node *postfix(Parser *parser) {
  for (const Node *node = atom(parser);;) {
    bool is_call = sees(parser, TOKEN_OPEN_ROUND);
    if (is_call || sees(parser, TOKEN_OPEN_SQUARE)) {
      Token open = advance(parser);
      Node *whole = make(parser, is_call ? NODE_CALL : NODE_SUBSCRIPT, node->token, node);
      bracketed(parser, whole, &open, is_call ? argument : subscript);
      check_argument_order(parser, whole);
      node = whole;
    } else if (accept(parser, TOKEN_DOT)) {
      node = make(parser, NODE_ATTRIBUTE, expect(parser, TOKEN_NAME, "a name after '.'"), node);
    } else {
      return node;
    }
  }
}

static const Node *prefix(Parser *parser, Level lowest) {
  bool is_not = sees(parser, TOKEN_NOT) && lowest <= LEVEL_NOT;
  if (!is_not && !sees(parser, TOKEN_MINUS) && !sees(parser, TOKEN_PLUS) &&
      !sees(parser, TOKEN_TILDE))
    return postfix(parser);
  Node *node = make(parser, NODE_UNARY, advance(parser), NULL);
  add_part(parser, node, operators(parser, is_not ? LEVEL_NOT : LEVEL_SIGN));
  return node;
}

static Level infix_level(const Parser *parser) {
  return parser->token.assigns ? LEVEL_NONE : infix_levels[parser->token.kind];
}

static const Node *comparison(Parser *parser, const Node *first) {
  Node *chain = make(parser, NODE_COMPARISON, parser->token, first);
  while (infix_level(parser) == LEVEL_COMPARISON) {
    bool is_not_in = accept(parser, TOKEN_NOT);
    if (is_not_in && !sees(parser, TOKEN_IN))
      unexpected(parser, "'in' after 'not'");
    Node *relation = make(parser, NODE_RELATION, advance(parser), NULL);
    relation->negated =
        is_not_in || (relation->token.kind == TOKEN_IS && accept(parser, TOKEN_NOT));
    add_part(parser, relation, operators(parser, LEVEL_BIT_OR));
    add_part(parser, chain, relation);
  }
  return chain;
}

static const Node *operators(Parser *parser, Level lowest) {
  limit_nesting(parser, ++parser->nesting, parser->token.position);
  const Node *left = prefix(parser, lowest);
  for (Level level; (level = infix_level(parser)) >= lowest;) {
    if (level == LEVEL_COMPARISON) {
      left = comparison(parser, left);
      continue;
    }
    Node *node =
        make(parser, level <= LEVEL_AND ? NODE_LOGICAL : NODE_BINARY, advance(parser), left);
    add_part(parser, node, operators(parser, level == LEVEL_POWER ? LEVEL_SIGN : level + 1));
    left = node;
  }
  parser->nesting--;
  return left;
}

static const Node *expression(Parser *parser) {
  const Node *then = operators(parser, LEVEL_OR);
  if (!sees(parser, TOKEN_IF))
    return then;
  Node *node = make(parser, NODE_CONDITIONAL, advance(parser), NULL);
  parser->nesting++;
  add_part(parser, node, operators(parser, LEVEL_OR));
  add_part(parser, node, then);
  expect(parser, TOKEN_ELSE, "'else'");
  add_part(parser, node, expression(parser));
  parser->nesting--;
  return node;
}

// One expression, or a tuple without brackets.
static const Node *expressions(Parser *parser) {
  const Node *first = expression(parser);
  if (!sees(parser, TOKEN_COMMA))
    return first;
  Node *tuple = make(parser, NODE_TUPLE, first->token, first);
  while (accept(parser, TOKEN_COMMA) && !sees(parser, TOKEN_ASSIGN) && !at_closer(parser))
    add_part(parser, tuple, expression(parser));
  return tuple;
}

static Statement *add_statement(const Parser *parser, StatementBlock *block, Statement statement) {
  Statement *copy = arena_copy(parser->arena, &statement, sizeof statement);
  PUSH(parser->arena, *block, copy);
  return copy;
}

// `y[i][j]` becomes `y[i, j]`.
static const Node *join_subscripts(const Parser *parser, const Node *target) {
  if (target->kind != NODE_SUBSCRIPT || node_part(target, 0)->kind != NODE_SUBSCRIPT)
    return target;
  const Node *first = join_subscripts(parser, node_part(target, 0));
  Node *whole = make(parser, NODE_SUBSCRIPT, first->token, NULL);
  whole->joined = first->parts.count - 1;
  FOR_EACH (part, first->parts)
    add_part(parser, whole, part);
  for (int i = 1; i < target->parts.count; i++)
    add_part(parser, whole, node_part(target, i));
  return whole;
}

static const Node *as_target(const Parser *parser, const Node *node) {
  if (node->kind == NODE_TUPLE) {
    Node *tuple = make(parser, NODE_TUPLE, node->token, NULL);
    FOR_EACH (item, node->parts)
      add_part(parser, tuple, as_target(parser, item));
    return tuple;
  }
  node = join_subscripts(parser, node);
  if ((node->kind == NODE_SUBSCRIPT ? node_part(node, 0) : node)->kind != NODE_NAME)
    fail(parser->diagnostics, node->token.position,
         "only a name, a name with subscripts, or a tuple of those can be assigned to");
  return node;
}

static void refuse_python_statement(const Parser *parser) {
  static const struct {
    const char *word, *advice;
  } statements[] = {
      {"return", "assign to the outputs by name"},
      {"assert", "list the condition under 'require'"},
      {"import", "NumPy's functions are always there"},
      {"def", "write it as another op, and call that"},
  };
  Lexer ahead = parser->lexer;
  for (int i = 0; i < COUNT_OF(statements); i++)
    if (strcmp(parser->token.text, statements[i].word) == 0 &&
        lexer_next(&ahead).kind != TOKEN_ASSIGN)
      fail(parser->diagnostics, parser->token.position, "there is no '%s' statement; %s",
           statements[i].word, statements[i].advice);
}

// These words are no keywords, so a description may have a tensor that is called `break`.
static bool sees_alone(const Parser *parser, const char *word) {
  if (!sees(parser, TOKEN_NAME) || strcmp(parser->token.text, word) != 0)
    return false;
  Lexer ahead = parser->lexer;
  TokenKind next = lexer_next(&ahead).kind;
  return next == TOKEN_NEWLINE || next == TOKEN_SEMICOLON;
}

static bool accept_jump(Parser *parser, StatementBlock *block) {
  bool is_break = sees_alone(parser, "break");
  if (!is_break && !sees_alone(parser, "continue"))
    return false;
  if (!parser->in_loop)
    fail(parser->diagnostics, parser->token.position, "'%s' is outside a loop", parser->token.text);
  add_statement(
      parser, block,
      (Statement){is_break ? STATEMENT_BREAK : STATEMENT_CONTINUE, .token = advance(parser)});
  return true;
}

static void assignment(Parser *parser, StatementBlock *block, const Node *first) {
  Node *targets = make(parser, NODE_TARGETS, first->token, as_target(parser, first));
  Token sign = advance(parser);
  const Node *value = expressions(parser);
  for (; !sign.assigns && accept(parser, TOKEN_ASSIGN); value = expressions(parser))
    add_part(parser, targets, as_target(parser, value));
  const Node *target = targets->parts.count > 1 ? targets : node_part(targets, 0);
  add_statement(parser, block, (Statement){STATEMENT_ASSIGN, sign, target, .value = value});
}

static void simple_statement(Parser *parser, StatementBlock *block) {
  if (sees_alone(parser, "pass")) {
    advance(parser);
    return;
  }
  if (accept_jump(parser, block))
    return;
  refuse_python_statement(parser);
  const Node *target = expressions(parser);
  if (target->kind == NODE_CALL && (sees(parser, TOKEN_NEWLINE) || sees(parser, TOKEN_SEMICOLON))) {
    add_statement(parser, block,
                  (Statement){STATEMENT_CALL, target->token, target, .value = target});
    return;
  }
  if (target->kind == NODE_NAME && sees(parser, TOKEN_COLON)) {
    Token colon = advance(parser);
    add_statement(parser, block,
                  (Statement){STATEMENT_DECLARE, colon, target, .value = expression(parser)});
    if (!sees(parser, TOKEN_ASSIGN))
      return;
  }
  if (!sees(parser, TOKEN_ASSIGN) && (!parser->token.assigns || target->kind == NODE_TUPLE))
    unexpected(parser, "'='");
  assignment(parser, block, target);
}

static void simple_line(Parser *parser, StatementBlock *block) {
  do
    simple_statement(parser, block);
  while (accept(parser, TOKEN_SEMICOLON) && !sees(parser, TOKEN_NEWLINE));
  expect(parser, TOKEN_NEWLINE, "an operator or the end of the line");
}

static void indented_lines(Parser *parser, StatementBlock *block);

static void branch(Parser *parser, StatementBlock *block, int indent) {
  expect(parser, TOKEN_COLON, "':'");
  if (!accept(parser, TOKEN_NEWLINE))
    simple_line(parser, block);
  else if (sees(parser, TOKEN_END) || parser->token.indent <= indent)
    unexpected(parser, "an indented statement");
  else
    indented_lines(parser, block);
}

static void if_statement(Parser *parser, StatementBlock *block) {
  Token word = advance(parser);
  parser->nesting++;
  Statement *statement =
      add_statement(parser, block, (Statement){STATEMENT_IF, word, .value = expression(parser)});
  branch(parser, &statement->then, word.indent);
  if (parser->token.indent == word.indent && sees(parser, TOKEN_ELIF))
    if_statement(parser, &statement->otherwise);
  else if (parser->token.indent == word.indent && accept(parser, TOKEN_ELSE))
    branch(parser, &statement->otherwise, word.indent);
  parser->nesting--;
}

// A line such as `while[i] = 0` or `while: f32[N]` is about a tensor.
static bool sees_while(const Parser *parser) {
  if (!sees(parser, TOKEN_NAME) || strcmp(parser->token.text, "while") != 0)
    return false;
  Lexer ahead = parser->lexer;
  Token next = lexer_next(&ahead);
  if (next.kind == TOKEN_OPEN_ROUND) {
    while (ahead.brackets && next.kind != TOKEN_END)
      next = lexer_next(&ahead);
    next = lexer_next(&ahead);
    return next.kind != TOKEN_NEWLINE && next.kind != TOKEN_SEMICOLON;
  }
  return !next.assigns && next.kind != TOKEN_ASSIGN && next.kind != TOKEN_OPEN_SQUARE &&
         next.kind != TOKEN_COLON && next.kind != TOKEN_COMMA;
}

static const Node *loop_target(Parser *parser) {
  const Node *first = atom(parser);
  Node *tuple = make(parser, NODE_TUPLE, first->token, first);
  while (accept(parser, TOKEN_COMMA))
    add_part(parser, tuple, atom(parser));
  const Node *target = as_target(parser, tuple->parts.count > 1 ? tuple : first);
  expect(parser, TOKEN_IN, "'in'");
  return target;
}

static void loop_statement(Parser *parser, StatementBlock *block) {
  Statement loop = {sees(parser, TOKEN_FOR) ? STATEMENT_FOR : STATEMENT_WHILE,
                    .token = parser->token};
  advance(parser);
  parser->nesting++;
  loop.target = loop.kind == STATEMENT_FOR ? loop_target(parser) : NULL;
  loop.value = expressions(parser);
  bool was_in_loop = parser->in_loop;
  parser->in_loop = true;
  branch(parser, &loop.then, loop.token.indent);
  parser->in_loop = was_in_loop;
  parser->nesting--;
  if (parser->token.indent == loop.token.indent && sees(parser, TOKEN_ELSE))
    fail(parser->diagnostics, parser->token.position,
         "a loop has no 'else'; set a flag before the 'break', and test that");
  add_statement(parser, block, loop);
}

static _Noreturn void refuse_indent(const Parser *parser) {
  fail(parser->diagnostics, parser->token.position,
       "this line's indentation does not match; to go on with the line above, put the expression "
       "in parentheses");
}

// Reads the lines that are indented like the next one.
static void indented_lines(Parser *parser, StatementBlock *block) {
  int indent = parser->token.indent;
  while (!sees(parser, TOKEN_END) && parser->token.indent >= indent) {
    if (parser->token.indent > indent)
      refuse_indent(parser);
    if (sees(parser, TOKEN_IF))
      if_statement(parser, block);
    else if (sees(parser, TOKEN_FOR) || sees_while(parser))
      loop_statement(parser, block);
    else
      simple_line(parser, block);
  }
}

void parse_body(Diagnostics *diagnostics, const Snippet *snippet, StatementBlock *block) {
  Parser parser = start(diagnostics, snippet);
  indented_lines(&parser, block);
  if (!sees(&parser, TOKEN_END))
    refuse_indent(&parser);
}

// Outside a body, line breaks mean nothing.
static Parser start_inline(Diagnostics *diagnostics, const Snippet *snippet) {
  Parser parser = start(diagnostics, snippet);
  parser.lexer.brackets++;
  return parser;
}

const Node *parse_expression(Diagnostics *diagnostics, const Snippet *snippet) {
  Parser parser = start_inline(diagnostics, snippet);
  const Node *node = expression(&parser);
  if (sees(&parser, TOKEN_ASSIGN))
    fail(diagnostics, parser.token.position, "'=' assigns; compare with '=='");
  expect(&parser, TOKEN_NEWLINE, "an operator or the end of the expression");
  return node;
}

void parse_declaration(Diagnostics *diagnostics, const Snippet *snippet, Declaration *declaration) {
  Parser parser = start_inline(diagnostics, snippet);
  declaration->type = postfix(&parser);
  if (sees(&parser, TOKEN_NAME) && strcmp(parser.token.text, "strides") == 0) {
    Node *strides = make(&parser, NODE_TUPLE, advance(&parser), NULL);
    Token open = expect(&parser, TOKEN_OPEN_ROUND, "'(' after 'strides'");
    bracketed(&parser, strides, &open, expression);
    declaration->strides = strides;
  }
  if (accept(&parser, TOKEN_STAR))
    declaration->count = operators(&parser, LEVEL_PRODUCT);
  declaration->is_optional = accept(&parser, TOKEN_QUESTION);
  if (accept(&parser, TOKEN_ASSIGN))
    declaration->default_value = expression(&parser);
  expect(&parser, TOKEN_NEWLINE, "the end of the type");
}
