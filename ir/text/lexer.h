// Scans IR text a line at a time. No word is reserved: the parser says what it expects next, so a
// user's name can never be taken for a keyword. A copy of a lexer is a place to come back to.
#ifndef KILN_IR_TEXT_LEXER_H
#define KILN_IR_TEXT_LEXER_H

#include "ir/support/diagnostics.h"
#include "ir/types.h"

typedef struct Lexer {
  Diagnostics *diagnostics;
  const Source *source; // of its positions
  const char *end;
  const char *at;     // the next token, or the end of the line
  const char *origin; // where column 1 would be if each character before `at` were one byte
  int line;
} Lexer;

// A lexer that stands before the first line of `text`: the source's own, or what that was upgraded
// to.
Lexer lexer_create(const Source *source, const char *text, size_t length, Diagnostics *diagnostics);

Position lexer_position(const Lexer *lexer);

// Fails with "expected WHAT, not" and the next token.
_Noreturn void lexer_expected(const Lexer *lexer, const char *what);

// Moves on to the next line if it is indented by `depth` levels, and stays if it is indented less
// or there is none. The current line must have been read to its end.
bool lexer_next_line(Lexer *lexer, int depth);

// The same, but only if the line starts with the token, which is then taken.
bool lexer_accept_line(Lexer *lexer, int depth, const char *token);
void lexer_expect_line(Lexer *lexer, int depth, const char *token);

// Fails if there is another line at `depth`, where only `what` could have been.
void lexer_end_block(Lexer *lexer, int depth, const char *what);

bool lexer_at_line_end(const Lexer *lexer);
bool lexer_sees_digit(const Lexer *lexer);

// A token is a word or some punctuation.
bool lexer_sees(const Lexer *lexer, const char *token);
bool lexer_accept(Lexer *lexer, const char *token);
void lexer_expect(Lexer *lexer, const char *token);

// The position in `words` of the next one, which is taken. `what` names them in a message.
int lexer_choice(Lexer *lexer, const char *const *words, int count, const char *what);

const char *lexer_identifier(Lexer *lexer, const char *what); // rms_norm
const char *lexer_name(Lexer *lexer, const char *what);       // also i.2 and x.present
const char *lexer_label(Lexer *lexer, const char *what);      // also x86-64-v3, acme.tidy and -1
const char *lexer_value_name(Lexer *lexer);                   // %12
const char *lexer_string(Lexer *lexer);
uint64_t lexer_number(Lexer *lexer, uint64_t most);
DType lexer_type(Lexer *lexer);
Scalar lexer_scalar(Lexer *lexer, DType type);

#endif
