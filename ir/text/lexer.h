// Scans IR text a line at a time. No word is reserved: the parser says what it expects next, so a
// user's name can never be taken for a keyword. A copy of a lexer is a place to come back to.
#ifndef KILN_IR_TEXT_LEXER_H
#define KILN_IR_TEXT_LEXER_H

#include "ir/support/diagnostics.h"
#include "ir/types.h"

typedef struct IrLexer {
  Diagnostics *diagnostics;
  const Source *source; // of its positions
  const char *end;
  const char *at;     // the next token, or the end of the line
  const char *origin; // where column 1 would be if each character before `at` were one byte
  int line;
} IrLexer;

// A lexer that stands before the first line of `text`: the source's own, or what that was upgraded
// to.
IrLexer lexer_create(const Source *source, const char *text, size_t length,
                     Diagnostics *diagnostics);

Position lexer_position(const IrLexer *lexer);

// Fails with "expected WHAT, not" and the next token.
_Noreturn void lexer_expected(const IrLexer *lexer, const char *what);

// Moves on to the next line if it is indented by `depth` levels, and stays if it is indented less
// or there is none. The current line must have been read to its end.
bool lexer_next_line(IrLexer *lexer, int depth);

// The same, but only if the line starts with the token, which is then taken.
bool lexer_accept_line(IrLexer *lexer, int depth, const char *token);
void lexer_expect_line(IrLexer *lexer, int depth, const char *token);

// Fails if there is another line at `depth`, where only `what` could have been.
void lexer_end_block(IrLexer *lexer, int depth, const char *what);

bool lexer_at_line_end(const IrLexer *lexer);
bool lexer_sees_digit(const IrLexer *lexer);

// A token is a word or some punctuation.
bool lexer_sees(const IrLexer *lexer, const char *token);
bool lexer_accept(IrLexer *lexer, const char *token);
void lexer_expect(IrLexer *lexer, const char *token);

// The position in `words` of the next one, which is taken. `what` names them in a message.
int lexer_choice(IrLexer *lexer, const char *const *words, int count, const char *what);

const char *lexer_identifier(IrLexer *lexer, const char *what); // rms_norm
const char *lexer_name(IrLexer *lexer, const char *what);       // also i.2 and x.present
const char *lexer_label(IrLexer *lexer, const char *what);      // also x86-64-v3, acme.tidy and -1
const char *lexer_value_name(IrLexer *lexer);                   // %12
const char *lexer_string(IrLexer *lexer);
uint64_t lexer_number(IrLexer *lexer, uint64_t most);
DType lexer_type(IrLexer *lexer);
Scalar lexer_scalar(IrLexer *lexer, DType type);

#endif
