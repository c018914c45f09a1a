// Binds the names in a callee's signature to the arguments of a call.
#ifndef KILN_FRONTENDS_LANG_MATCHING_H
#define KILN_FRONTENDS_LANG_MATCHING_H

#include "frontends/lang/scope.h"

// An argument. One without a name is the next of the callee's inputs and then inouts.
typedef struct Operand {
  const char *name;
  Object object;
} Operand;

typedef LIST(Operand) Operands;

typedef struct Match {
  Scope scope; // the callee's
  const OpSyntax *op;
  Position position;    // of the call
  Map given;            // each argument's object, by name
  Declarations tensors; // the inputs, then the inouts
  bool blames_caller;   // the mistake that was reported is in the call itself
} Match;

// Binds params, generics, attrs, tensors and dimensions.
void match_signature(Match *match, Operands operands);

// Holds each tensor to its declared shape, once `require` has said what it knows of the sizes.
void match_shapes(Match *match);

// For the two files that share the work.
void match_dimensions(Match *match);
Objects match_items(const Match *match, Declaration tensor); // none if it is absent

// Reports a mistake in the call, with a note at the declaration that it goes against.
PRINTF_LIKE(4, 5)
_Noreturn void refuse_match(Match *match, Position position, Position declared, const char *format,
                            ...);

#endif
