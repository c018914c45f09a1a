// The syntax tree of an op. It records what was written and where; meaning is the elaborator's.
#ifndef KILN_FRONTENDS_LANG_SYNTAX_H
#define KILN_FRONTENDS_LANG_SYNTAX_H

#include "frontends/lang/lexer.h"
#include "ir/array.h"
#include "ir/support/map.h"
#include "ir/tensor/directives.h"

// No tree is deeper, so that whatever walks one may recurse.
enum { MAX_NESTING = 256 };

// Each comment gives the node's parts.
typedef enum NodeKind {
  NODE_LITERAL,     // a number, string, None, True, False or ...
  NODE_NAME,        //
  NODE_TUPLE,       // the items; a list is the same
  NODE_UNARY,       // the operand
  NODE_BINARY,      // left, right
  NODE_LOGICAL,     // left, right: `and`, `or`
  NODE_COMPARISON,  // the first operand, then a NODE_RELATION for each other
  NODE_RELATION,    // the operand after the operator
  NODE_CONDITIONAL, // the condition, then, else
  NODE_ATTRIBUTE,   // the object
  NODE_CALL,        // the function, then the arguments
  NODE_KEYWORD,     // the value of a named argument
  NODE_SUBSCRIPT,   // the object, then the subscripts
  NODE_SLICE,       // start, stop, step, each a None literal if left out
  NODE_GENERATOR,   // the element, then a NODE_FOR or a filter for each clause
  NODE_FOR,         // what its name runs over
  NODE_TARGETS,     // the `a` and `b` of `a = b = 0`
} NodeKind;

typedef struct Node Node;
typedef LIST(const Node *) Nodes;

struct Node {
  NodeKind kind;
  Token token;  // its literal, name or operator, which is where messages point
  bool negated; // `not in`, `is not`
  int joined;   // of a target: its subscripts before the last brackets, 1 in `y[i][j, k]`
  int depth;
  Nodes parts;
};

typedef enum StatementKind {
  STATEMENT_ASSIGN,
  STATEMENT_DECLARE,
  STATEMENT_IF,
  STATEMENT_CALL,
  STATEMENT_FOR,
  STATEMENT_WHILE,
  STATEMENT_BREAK,
  STATEMENT_CONTINUE,
} StatementKind;

typedef struct Statement Statement;
typedef LIST(const Statement *) StatementBlock;

struct Statement {
  StatementKind kind;
  Token token;        // an assignment's `=` or `+=`, or else its first word
  const Node *target; // of an assignment or a `for`; a call is its own target and value
  const Node *value;  // what is assigned, the declared type, the condition, or what a `for` walks
  StatementBlock then, otherwise; // the first is also a loop's body
};

typedef struct Declaration {
  const char *name;
  Position position;
  const Node *type;          // NULL for an output whose type is inferred
  const Node *default_value; // of a param, or of an attr that has one
  bool is_optional;
  const Node *count;   // of a list's tensors; else NULL
  const Node *strides; // a tuple, or NULL
  Nodes lengths; // for each axis the K of `f32[K <= N]`, which is then `f32[N]`, or NULL; or none
} Declaration;

typedef LIST(Declaration) Declarations;

typedef struct GenericSyntax {
  const char *name;
  Position position;
  Nodes values;
} GenericSyntax;

typedef struct Predicate {
  const Node *node;
  const char *text;
  Position position;
} Predicate;

typedef LIST(Predicate) Predicates;

typedef struct ConstSyntax {
  const char *name;
  Position position;
  const Array *data;           // of a .npy file
  const struct Record *record; // of any other
} ConstSyntax;

// An entry of `in_place`.
typedef struct Sharing {
  const char *output, *input;
  Position position;
} Sharing;

typedef struct AxisSyntax {
  const char *name; // or NULL, if it goes by its place
  int place;
  const Node *size; // may be NULL
  Position position;
} AxisSyntax;

// What the `schedule` says about a value. The axis of a `compute_at` is its consumer's.
typedef struct DirectiveSyntax {
  const char *value, *consumer;
  Position value_position, position;
  DirectiveKind kind;
  Device device;
  LIST(AxisSyntax) axes;
} DirectiveSyntax;

typedef LIST(DirectiveSyntax) ScheduleSyntax;

typedef struct OpSyntax {
  const char *name, *doc;
  Position position;
  bool is_helper; // it is only called, and gets no function
  LIST(GenericSyntax) generics;
  Declarations inputs, inouts, outputs, attrs, params;
  LIST(ConstSyntax) consts;
  LIST(Sharing) in_place;
  Predicates requirements, guards;
  Declarations gradients; // only their names
  StatementBlock body;
  ScheduleSyntax schedule;
  Map steered; // a set of the assigned names, as nodes, that the schedule is about
  Map names;   // a set of all that the signature declares; its dimensions are not among them
} OpSyntax;

static inline const Node *node_part(const Node *node, int at) {
  return node->parts.items[at];
}

static inline bool node_is_literal(const Node *node, TokenKind kind) {
  return node->kind == NODE_LITERAL && node->token.kind == kind;
}

#endif
