// Each function skips the blanks and the comment after what it takes. A NUL ends the text.
#include "ir/text/lexer.h"

#include <inttypes.h>
#include <string.h>

enum { INDENT = 2, DEEPEST = 200, LONGEST_WORD = 1000, LONGEST_QUOTED = 24 };

#define DIGITS "0123456789"
#define HEX_DIGITS "0123456789abcdef"
#define WORD_PARTS DIGITS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool is_one_of(char c, const char *set) {
  return c && strchr(set, c);
}

static void advance(IrLexer *lexer, size_t length) {
  lexer->at += length;
  lexer->at += strspn(lexer->at, " \t\r");
  if (*lexer->at == '#')
    lexer->at += strcspn(lexer->at, "\n");
}

IrLexer lexer_create(const Source *source, const char *text, size_t length,
                     Diagnostics *diagnostics) {
  return (IrLexer){diagnostics, source, text + length, text, text, 0};
}

Position lexer_position(const IrLexer *lexer) {
  return (Position){lexer->source, lexer->line, (int)(lexer->at - lexer->origin) + 1};
}

bool lexer_at_line_end(const IrLexer *lexer) {
  return !*lexer->at || *lexer->at == '\n';
}

// A dot belongs to a name only if more of the name follows, which leaves `i..N` as three tokens.
static size_t name_length(const char *start) {
  size_t length = strspn(start, WORD_PARTS);
  while (length && start[length] == '.' && is_one_of(start[length + 1], WORD_PARTS))
    length += 1 + strspn(start + length + 1, WORD_PARTS);
  return length;
}

_Noreturn void lexer_expected(const IrLexer *lexer, const char *what) {
  Position position = lexer_position(lexer);
  size_t length = name_length(lexer->at);
  length = length > LONGEST_QUOTED ? LONGEST_QUOTED : length;
  if (lexer_at_line_end(lexer))
    fail(lexer->diagnostics, position, "expected %s before the end of the line", what);
  if (*lexer->at < ' ' || *lexer->at > '~')
    fail(lexer->diagnostics, position, "expected %s, not the byte 0x%02x", what,
         (unsigned char)*lexer->at);
  fail(lexer->diagnostics, position, "expected %s, not '%.*s'", what, length ? (int)length : 1,
       lexer->at);
}

// Goes to the next line that is not blank, and says whether there was one.
static bool find_line(IrLexer *lexer) {
  if (lexer->line && !lexer_at_line_end(lexer))
    lexer_expected(lexer, "the end of the line");
  do {
    if (!*lexer->at && lexer->at < lexer->end)
      fail(lexer->diagnostics, lexer_position(lexer), "IR text cannot hold a NUL byte");
    if (!*lexer->at)
      return false;
    lexer->origin = lexer->at += lexer->line > 0;
    lexer->line++;
    advance(lexer, 0);
  } while (lexer_at_line_end(lexer));
  return true;
}

bool lexer_next_line(IrLexer *lexer, int depth) {
  IrLexer next = *lexer;
  if (!find_line(&next))
    return false;
  size_t spaces = strspn(next.origin, " ");
  if (next.origin + spaces != next.at || spaces % INDENT)
    fail(next.diagnostics, lexer_position(&next), "indent each level by %d spaces", INDENT);
  if (spaces > (size_t)depth * INDENT)
    fail(next.diagnostics, lexer_position(&next),
         "this line is indented too far; expected at most %d spaces", depth * INDENT);
  if (spaces < (size_t)depth * INDENT)
    return false;
  if (depth > DEEPEST)
    fail(next.diagnostics, lexer_position(&next), "blocks may nest only %d deep", DEEPEST);
  *lexer = next;
  return true;
}

bool lexer_accept_line(IrLexer *lexer, int depth, const char *token) {
  IrLexer next = *lexer;
  if (!lexer_next_line(&next, depth) || !lexer_accept(&next, token))
    return false;
  *lexer = next;
  return true;
}

void lexer_expect_line(IrLexer *lexer, int depth, const char *token) {
  if (lexer_next_line(lexer, depth))
    lexer_expect(lexer, token);
  else if (!lexer->line)
    fail(lexer->diagnostics, (Position){lexer->source, 1, 1}, "expected '%s', but there is no text",
         token);
  else
    fail(lexer->diagnostics, lexer_position(lexer),
         "expected a line with '%s' after this one, indented by %d spaces", token, depth * INDENT);
}

void lexer_end_block(IrLexer *lexer, int depth, const char *what) {
  if (lexer_next_line(lexer, depth))
    lexer_expected(lexer, what);
}

bool lexer_sees_digit(const IrLexer *lexer) {
  return is_one_of(*lexer->at, DIGITS);
}

bool lexer_sees(const IrLexer *lexer, const char *token) {
  size_t length = strlen(token);
  return strncmp(lexer->at, token, length) == 0 &&
         (!is_one_of(token[0], WORD_PARTS) || name_length(lexer->at) <= length);
}

bool lexer_accept(IrLexer *lexer, const char *token) {
  bool seen = lexer_sees(lexer, token);
  if (seen)
    advance(lexer, strlen(token));
  return seen;
}

void lexer_expect(IrLexer *lexer, const char *token) {
  if (!lexer_accept(lexer, token))
    lexer_expected(lexer, arena_format(lexer->diagnostics->arena, "'%s'", token));
}

int lexer_choice(IrLexer *lexer, const char *const *words, int count, const char *what) {
  for (int i = 0; i < count; i++)
    if (words[i] && lexer_accept(lexer, words[i]))
      return i;
  lexer_expected(lexer, what);
}

static const char *take(IrLexer *lexer, size_t length, const char *what) {
  if (!length)
    lexer_expected(lexer, what);
  if (length > LONGEST_WORD)
    fail(lexer->diagnostics, lexer_position(lexer), "a word may have at most %d characters",
         LONGEST_WORD);
  const char *word = arena_string(lexer->diagnostics->arena, lexer->at, length);
  advance(lexer, length);
  return word;
}

const char *lexer_identifier(IrLexer *lexer, const char *what) {
  return take(lexer, lexer_sees_digit(lexer) ? 0 : strspn(lexer->at, WORD_PARTS), what);
}

const char *lexer_name(IrLexer *lexer, const char *what) {
  return take(lexer, lexer_sees_digit(lexer) ? 0 : name_length(lexer->at), what);
}

const char *lexer_label(IrLexer *lexer, const char *what) {
  return take(lexer, strspn(lexer->at, WORD_PARTS "-."), what);
}

const char *lexer_value_name(IrLexer *lexer) {
  size_t length = *lexer->at == '%' ? name_length(lexer->at + 1) : 0;
  return take(lexer, length ? length + 1 : 0, "a value such as %0");
}

static char take_escape(IrLexer *lexer) {
  const char *at = lexer->at;
  if (is_one_of(at[1], "\"\\n")) {
    lexer->at += 2;
    return (char)(at[1] == 'n' ? '\n' : at[1]);
  }
  const char *digits = HEX_DIGITS;
  bool is_hex = at[1] == 'x' && is_one_of(at[2], "01234567") && is_one_of(at[3], digits);
  int code = is_hex ? (at[2] - '0') * 16 + (int)(strchr(digits, at[3]) - digits) : 0;
  if (!code)
    fail(lexer->diagnostics, lexer_position(lexer),
         "unknown escape; expected \\\", \\\\, \\n, or \\x01 to \\x7f");
  lexer->at += 4;
  return (char)code;
}

const char *lexer_string(IrLexer *lexer) {
  Text text = {.arena = lexer->diagnostics->arena};
  if (*lexer->at != '"')
    lexer_expected(lexer, "text in double quotes");
  for (lexer->at++; *lexer->at != '"';) {
    int length = utf8_length(lexer->at);
    if (lexer_at_line_end(lexer) || !length)
      lexer_expected(lexer, length ? "a closing quote" : "UTF-8 text");
    if (*lexer->at == '\\') {
      text_append(&text, &(char){take_escape(lexer)}, 1);
      continue;
    }
    text_append(&text, lexer->at, (size_t)length);
    lexer->at += length;
    lexer->origin += length - 1;
  }
  advance(lexer, 1);
  return text_string(&text);
}

uint64_t lexer_number(IrLexer *lexer, uint64_t most) {
  Position position = lexer_position(lexer);
  const char *digits = take(lexer, strspn(lexer->at, DIGITS), "a number");
  Scalar number;
  if (!scalar_parse(TYPE_U64, digits, &number) || number.bits > most)
    fail(lexer->diagnostics, position, "%s is too large here; the most is %" PRIu64, digits, most);
  return number.bits;
}

DType lexer_type(IrLexer *lexer) {
  for (DType type = 0; type < TYPE_COUNT; type++)
    if (lexer_accept(lexer, type_name(type)))
      return type;
  lexer_expected(lexer, "a type such as f32");
}

Scalar lexer_scalar(IrLexer *lexer, DType type) {
  Position position = lexer_position(lexer);
  const char *text = take(lexer, strspn(lexer->at, WORD_PARTS "+-."), "a number");
  Scalar value;
  if (!scalar_parse(type, text, &value))
    fail(lexer->diagnostics, position, "'%s' is not a value of type %s", text, type_name(type));
  return value;
}
