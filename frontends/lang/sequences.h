// What a `for` statement runs over: a range, the rows of a tensor, a list, and `reversed`,
// `enumerate` and `zip` of those. Each is a count and a way to the item at any position.
#ifndef KILN_FRONTENDS_LANG_SEQUENCES_H
#define KILN_FRONTENDS_LANG_SEQUENCES_H

#include "frontends/lang/scope.h"

typedef enum SequenceKind {
  SEQUENCE_RANGE,
  SEQUENCE_ROWS,
  SEQUENCE_LIST,
  SEQUENCE_REVERSED,
  SEQUENCE_ZIP, // `enumerate` is one with a range
} SequenceKind;

typedef struct Sequence {
  SequenceKind kind;
  const Index *count; // negative for some empty ranges
  const Index *start, *step;
  Object object; // the tensor or the list
  LIST(struct Sequence) parts;
  bool has_list; // so the position of an item must be a constant
  Nodes viewed;  // the names of the tensors whose own elements NumPy would walk
} Sequence;

Sequence evaluate_sequence(Scope *scope, const Node *node);
Object sequence_item(Scope *scope, const Sequence *sequence, const Index *position);

#endif
