// What the user calls each part of a function: the values that a line of a description assigns, or
// a node of a model. Passes keep the positions of stages and expressions, so these names outlast
// inlining and fusion without any pass knowing of them.
#ifndef KILN_IR_ORIGINS_H
#define KILN_IR_ORIGINS_H

#include "ir/tensor/stage.h"

typedef struct Origin {
  const char *name;
  bool is_node;
  Position start; // of its statement
  int number;     // in the order they were noted
} Origin;

typedef LIST(const Origin *) OriginList;

typedef struct Origins {
  OriginList all;
  Map by_source;
  bool are_in_symbols; // of kernels
} Origins;

// Notes that a value is assigned by the statement from `first` to `last_line`.
void origin_note_value(Ir *ir, const char *name, Position first, int last_line);

// Gives a position in the model's file that stands for just this node.
Position origin_note_node(Ir *ir, const char *name, Position model);

const char *origin_node(const Ir *ir, Position position); // its name, or NULL

// Adds those that a stage is made of to a list, which stays in order and without repeats.
void origins_add_stage(OriginList *list, const Stage *stage);

// For debuggers and profilers. A model's nodes are there anyway, but values are not, so that a
// build comes from the cache when only they have been renamed.
void origins_put_in_symbols(Ir *ir);

// The end of the symbol of a kernel with these origins: `.stem.act`, or "".
const char *origins_suffix(const Ir *ir, OriginList list);
size_t length_without_origins(const char *symbol);

#endif
