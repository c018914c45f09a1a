// Splits a snippet into Python's tokens, one at a time.
#ifndef KILN_FRONTENDS_LANG_LEXER_H
#define KILN_FRONTENDS_LANG_LEXER_H

#include <stdint.h>

#include "frontends/lang/snippet.h"

// X(ID, spelling). Of two symbols that start alike, the longer comes first.
// clang-format off
#define SYMBOL_TOKENS(X)                                                                           \
  X(ELLIPSIS, "...") X(POWER, "**") X(FLOOR_DIVIDE, "//") X(LEFT_SHIFT, "<<") X(RIGHT_SHIFT, ">>") \
  X(LESS_EQUAL, "<=") X(GREATER_EQUAL, ">=") X(EQUAL, "==") X(NOT_EQUAL, "!=") X(PLUS, "+")        \
  X(MINUS, "-") X(STAR, "*") X(SLASH, "/") X(PERCENT, "%") X(AT, "@") X(AMPERSAND, "&")            \
  X(BAR, "|") X(CARET, "^") X(TILDE, "~") X(LESS, "<") X(GREATER, ">") X(ASSIGN, "=")              \
  X(OPEN_ROUND, "(") X(CLOSE_ROUND, ")") X(OPEN_SQUARE, "[") X(CLOSE_SQUARE, "]") X(COMMA, ",")    \
  X(COLON, ":") X(SEMICOLON, ";") X(DOT, ".") X(QUESTION, "?")

#define KEYWORD_TOKENS(X)                                                                          \
  X(AND, "and") X(OR, "or") X(NOT, "not") X(IF, "if") X(ELIF, "elif") X(ELSE, "else")              \
  X(FOR, "for") X(IN, "in") X(IS, "is") X(NONE, "None") X(TRUE, "True") X(FALSE, "False")
// clang-format on

typedef enum TokenKind {
  TOKEN_END,
  TOKEN_NEWLINE,
  TOKEN_NAME,
  TOKEN_INTEGER,
  TOKEN_FLOAT,
  TOKEN_STRING,
#define X(id, spelling) TOKEN_##id,
  SYMBOL_TOKENS(X) KEYWORD_TOKENS(X)
#undef X
} TokenKind;

typedef struct Token {
  TokenKind kind;
  Position position;
  const char *text; // as written; a string's has no quotes
  int indent;       // of its line
  bool assigns;     // it is an operator and `=`, as in `+=`
  uint64_t integer;
  double real;
  bool is_imaginary; // it is a float with a `j`
} Token;

typedef struct Lexer {
  Diagnostics *diagnostics;
  const Snippet *snippet;
  int offset, indent;
  int brackets; // open ones, inside which lines go on
  bool in_line; // a token has been read since the last line ended
} Lexer;

// Blank lines and comments give no token, and the last line ends with a newline like any other.
Token lexer_next(Lexer *lexer);

// Whether the text is a name and no keyword.
bool is_identifier(const char *text);

#endif
