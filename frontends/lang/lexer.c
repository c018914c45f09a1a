// Names are ASCII; comments may hold anything.
#include "frontends/lang/lexer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct Spelling {
  TokenKind kind;
  const char *text;
} Spelling;

#define X(id, spelling) {TOKEN_##id, spelling},
static const Spelling symbols[] = {SYMBOL_TOKENS(X)};
static const Spelling keywords[] = {KEYWORD_TOKENS(X){TOKEN_TRUE, "true"}, {TOKEN_FALSE, "false"}};
#undef X

static bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

static bool is_name_part(char c) {
  return is_digit(c) || c == '_' || ((c | ' ') >= 'a' && (c | ' ') <= 'z');
}

static TokenKind word_kind(const char *word) {
  for (int i = 0; i < COUNT_OF(keywords); i++)
    if (strcmp(word, keywords[i].text) == 0)
      return keywords[i].kind;
  return TOKEN_NAME;
}

bool is_identifier(const char *text) {
  for (const char *at = text; *at; at++)
    if (!is_name_part(*at))
      return false;
  return *text && !is_digit(*text) && word_kind(text) == TOKEN_NAME;
}

// Stops at a token or at the end of a line that had one.
static void skip_space(Lexer *lexer) {
  const char *text = lexer->snippet->text;
  int line_start = lexer->offset;
  for (;; lexer->offset++) {
    const char *at = text + lexer->offset;
    if (*at == '#')
      lexer->offset += (int)strcspn(at, "\n") - 1;
    else if (*at == '\\' && at[1] == '\n')
      lexer->offset++;
    else if (*at == '\n' && (lexer->brackets || !lexer->in_line))
      line_start = lexer->offset + 1;
    else if (*at != ' ' && *at != '\t' && *at != '\r')
      break;
  }
  if (!lexer->in_line)
    lexer->indent = lexer->offset - line_start;
}

// Python's rules, where C's are looser: '_' stands between digits, and a base has one prefix.
static bool is_spelt_plainly(const char *start, const char *end, bool has_prefix) {
  const char *digits = has_prefix ? "0123456789abcdefABCDEF" : "0123456789";
  for (const char *at = has_prefix ? start + 2 : start; at < end; at++) {
    bool separates =
        *at == '_' && at + 1 < end && strchr(digits, at[1]) && (has_prefix || is_digit(at[-1]));
    if (!separates && (*at == '_' || (has_prefix && !strchr(digits, *at))))
      return false;
  }
  return true;
}

static size_t read_number(const Lexer *lexer, const char *start, Token *token) {
  Arena *arena = lexer->diagnostics->arena;
  const char *prefix = *start == '0' && start[1] ? strchr("bBoOxX", start[1]) : NULL;
  Text digits = {.arena = arena};
  const char *at = prefix ? start + 2 : start;
  for (; is_name_part(*at) || *at == '.' ||
         ((*at == '+' || *at == '-') && !prefix && (at[-1] | ' ') == 'e');
       at++)
    if (*at != '_')
      text_append(&digits, at, 1);
  const char *number = text_string(&digits);
  char *end = NULL;
  errno = 0;
  if (!prefix && strpbrk(number, ".eEjJ")) {
    *token = (Token){TOKEN_FLOAT, token->position, .real = strtod(number, &end)};
    token->is_imaginary = (*end | ' ') == 'j';
    end += token->is_imaginary;
  } else {
    int letter = prefix ? *prefix | ' ' : 0;
    int base = letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
    *token = (Token){TOKEN_INTEGER, token->position, .integer = strtoull(number, &end, base)};
  }
  if (end == number || *end || !is_spelt_plainly(start, at, prefix != NULL))
    fail(lexer->diagnostics, token->position,
         "'%.*s' is not a number; write numbers as in 12, 0x1f, 1.5 or 1e-6, and products with *",
         (int)(at - start), start);
  if (token->integer && *start == '0' && !prefix)
    fail(lexer->diagnostics, token->position,
         "an integer does not start with 0; remove it, or write 0o17 for octal");
  if (token->kind == TOKEN_INTEGER && errno)
    fail(lexer->diagnostics, token->position,
         "this integer is too large; write it as a float, as in 1e30");
  return (size_t)(at - start);
}

static size_t read_string(const Lexer *lexer, const char *start, Token *token) {
  size_t length = strcspn(start + 1, *start == '"' ? "\"\n" : "'\n");
  if (start[1 + length] != *start)
    fail(lexer->diagnostics, token->position, "this string has no closing quote on its line");
  if (memchr(start, '\\', length + 1))
    fail(lexer->diagnostics, token->position, "strings have no escapes; remove the backslash");
  token->kind = TOKEN_STRING;
  token->text = arena_string(lexer->diagnostics->arena, start + 1, length);
  return length + 2;
}

static bool can_assign(TokenKind kind) {
  return (kind >= TOKEN_POWER && kind <= TOKEN_RIGHT_SHIFT) ||
         (kind >= TOKEN_PLUS && kind <= TOKEN_CARET);
}

// Text that is pasted from a paper or a web page brings characters that look like ASCII.
static const char *advise_on_character(Arena *arena, const char *start) {
  static const struct {
    const char *pasted, *plain;
  } twins[] = {{"\u00a0", "a plain space"},
               {"\u3000", "a plain space"},
               {"\u2212", "'-'"},
               {"\u2013", "'-'"},
               {"\u00d7", "'*'"},
               {"\u00b7", "'*'"},
               {"\u2264", "'<='"},
               {"\u2265", "'>='"},
               {"\u2260", "'!='"},
               {"\u2026", "'...'"},
               {"\uff0c", "','"},
               {"\u2018", "a straight quote"},
               {"\u201c", "a straight quote"}};
  for (int i = 0; i < COUNT_OF(twins); i++)
    if (strncmp(start, twins[i].pasted, strlen(twins[i].pasted)) == 0)
      return arena_format(arena, ", so write %s", twins[i].plain);
  return "";
}

static size_t read_symbol(Lexer *lexer, const char *start, Token *token) {
  if (strncmp(start, "&&", 2) == 0 || strncmp(start, "||", 2) == 0 ||
      (*start == '!' && start[1] != '='))
    fail(lexer->diagnostics, token->position,
         "the logical operators are 'and', 'or' and 'not', or & | ~ on whole tensors");
  for (int i = 0; i < COUNT_OF(symbols); i++) {
    size_t length = strlen(symbols[i].text);
    if (strncmp(start, symbols[i].text, length) != 0)
      continue;
    token->kind = symbols[i].kind;
    token->assigns = can_assign(token->kind) && start[length] == '=';
    lexer->brackets += *start == '(' || *start == '[';
    lexer->brackets -= lexer->brackets && (*start == ')' || *start == ']');
    return length + token->assigns;
  }
  if (*start < ' ' || *start > '~')
    fail(lexer->diagnostics, token->position,
         "unexpected character; outside comments, only printable ASCII may be used%s",
         advise_on_character(lexer->diagnostics->arena, start));
  fail(lexer->diagnostics, token->position, "unexpected character '%c'", *start);
}

Token lexer_next(Lexer *lexer) {
  skip_space(lexer);
  const char *start = lexer->snippet->text + lexer->offset;
  Token token = {.position = snippet_position(lexer->snippet, lexer->offset)};
  size_t length = 0;
  if (!*start || *start == '\n')
    token.kind = lexer->in_line ? TOKEN_NEWLINE : TOKEN_END;
  else if (is_digit(*start) || (*start == '.' && is_digit(start[1])))
    length = read_number(lexer, start, &token);
  else if (*start == '"' || *start == '\'')
    length = read_string(lexer, start, &token);
  else if (!is_name_part(*start))
    length = read_symbol(lexer, start, &token);
  else
    while (is_name_part(start[length]))
      length++;
  if (!token.text)
    token.text = arena_string(lexer->diagnostics->arena, start, length);
  if (length && token.kind == TOKEN_END)
    token.kind = word_kind(token.text);
  token.indent = lexer->indent;
  lexer->offset += (int)length;
  lexer->in_line = length != 0;
  return token;
}
