// The tables of ONNX's operators, one for each family in operators/. A row holds from its opset to
// that of the next row with its name, which must follow it.
#ifndef KILN_FRONTENDS_ONNX_OPERATORS_H
#define KILN_FRONTENDS_ONNX_OPERATORS_H

#include "frontends/lang/scope.h"

enum { NEWEST_OPSET = 29 };

// The name of one of ONNX Runtime's own operators, which have one version.
#define MICROSOFT(name) "com.microsoft." name, 1

typedef struct Site Site;

// `inputs` and `attributes` are slots with spaces between them, each `NAME:KIND` and then perhaps
// `~` on the first input if all broadcast together, `?` if it is optional, `*` for all the
// remaining inputs, and `@OPSET` if it came later.
//
// Inputs of the kinds `float`, `integer`, `number` and `bool`, and those without a kind,
// share one type, T. An `index` is any integer tensor, a `real` any float one, and `any` any.
// There are also `sequence` and `object`.
//
// An attribute is an `int`, `float`, `ints`, `floats`, `string`, `strings`, `tensor`, `sparse`,
// `type`, `graph` or `one|of|these`. One with a default is `NAME=1`, `NAME=1.0` or
// `NAME=default|other|words`.
//
// The formula sees T and each slot, which is None if it is left out. It gives the output, or a
// tuple of several. If there is an `import`, that gives them instead, and may use the formula.
typedef struct Operator {
  const char *name;
  int since;
  const char *inputs, *attributes;
  Object (*import)(Site *site);
  const char *formula;
} Operator;

// Each table ends with a row that has no name, and this list with NULL.
extern const Operator *const operator_tables[];

typedef struct OperatorSlot {
  const char *name, *kind;
  const char *fallback; // what follows `=`, or NULL
  const char *words;    // that a string may be, with bars between them; NULL for any
  bool broadcasts, is_optional, is_variadic;
  int64_t since; // an older opset cannot give it, and so has its default
} OperatorSlot;

typedef LIST(OperatorSlot) OperatorSlots;

OperatorSlots read_slots(Arena *arena, const char *text);

#endif
