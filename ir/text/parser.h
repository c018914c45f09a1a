// What the parsers of the levels share. They check names and types before they call a constructor,
// and leave the rules that span several lines to the verifiers. A `depth` is a line's indentation.
#ifndef KILN_IR_TEXT_PARSER_H
#define KILN_IR_TEXT_PARSER_H

#include "ir/text/lexer.h"
#include "ir/unit.h"

// What a name stands for. A parameter's name also stands for its tensor or symbol.
typedef struct Meaning {
  const Param *param;
  Tensor *tensor;
  const Var *var;
  bool is_of_pointer; // the symbol is a tensor's address or presence
} Meaning;

typedef struct NameScope {
  Map meanings;
  struct NameScope *outer;
} NameScope;

typedef struct TextParser {
  IrLexer lexer;
  Ir *ir;
  NameScope *scope;
  Map values;      // the expressions that the current stage has named
  bool wants_size; // the index being read may use only dimensions and attrs
  int nesting;
  Map heights;     // of expressions
  const Map *data; // by name, for consts whose elements the text leaves out; may be NULL
} TextParser;

// Gives the nodes made from now on the position of the next token, and returns it.
Position parser_mark(TextParser *parser);

void parser_limit_depth(TextParser *parser, int depth); // of a loop's body

void parser_open_scope(TextParser *parser);
void parser_close_scope(TextParser *parser);

// A name may hide one of an outer scope, but not one of its own.
void parser_define(TextParser *parser, const char *name, Position position, Meaning meaning);
const Meaning *parser_find(const TextParser *parser, const char *name); // NULL if it is unknown

// Each reads a name, and fails unless it stands for such a thing.
const Param *parse_param_name(TextParser *parser);
Tensor *parse_tensor_name(TextParser *parser);
const Var *parse_axis_name(TextParser *parser);

const Index *parse_index(TextParser *parser);
const Index *parse_size(TextParser *parser); // known before any pointer is
const Expr *parse_expr(TextParser *parser);
const Expr *parse_condition(TextParser *parser);
const Expr *parse_entry_condition(TextParser *parser); // one that reads no tensor

// Reads `[i, j` for a tensor of that rank, and leaves the bracket open.
void parse_subscripts(TextParser *parser, const Tensor *tensor, const Index **subscripts);

// Reads `: f32[M, N]`.
Tensor *parse_tensor_type(TextParser *parser, const char *name);

// Reads `x: f32[M * N]`, which gives a tensor parameter another shape in the current scope.
Tensor *parse_argument(TextParser *parser);

// Reads `i in 0..N`. An axis that is in scope may be declared again, with the same range.
const Var *parse_axis(TextParser *parser);

// Reads `t in 0..N`, and names it in the current scope.
const Var *parse_counter(TextParser *parser);

// Reads the stage on the next line, or gives NULL. Its results are named in the current scope, and
// in a kernel so are its axes.
Stage *parse_stage(TextParser *parser, int depth, bool in_kernel);

// These read the lines of a block, from the next on.
void parse_checks(TextParser *parser, int depth, Checks *checks);
const Facts *parse_facts(TextParser *parser, int depth, const Facts *facts); // adds to those
void parse_signature(TextParser *parser, int depth, Function *function);
void parse_stages(TextParser *parser, int depth, Stages *stages);
Schedule *parse_schedule(TextParser *parser, int depth);
Module *parse_module(TextParser *parser, int depth);

Target parse_target(TextParser *parser);

#endif
