// Sizes that depend on the data. While a function is built, each is a symbol like any dimension, so
// every tensor function works on them. At the end, each gives way to its real size or to padding.
#ifndef KILN_IR_NUMPY_LENGTHS_H
#define KILN_IR_NUMPY_LENGTHS_H

#include "ir/numpy/value.h"

typedef struct Length {
  const Var *symbol;
  const Index *most;
  Tensor *count;           // an i64[] from 0 to `most`
  const Expr *key;         // what it was made from, so that equal requests give one symbol
  const Expr *when;        // the path on which it is checked; NULL is always
  Tensor *blocks, *places; // if it counts a mask: that, and where its true elements go
} Length;

typedef struct Lengths {
  LIST(Length) all;
  const Var *position;       // stands for any element of a mask, in keys
  Map compactions;           // the tensors that are some elements of another, and nothing more
  const Facts *checked_late; // on any path, so they only tell which sizes are meant to match
} Lengths;

Lengths *lengths_of(Builder *builder);

// The length of the mask with this key, or NULL.
const Length *length_find(Builder *builder, const Expr *key, const Index *most);
const Length *length_add(Builder *builder, Length length); // makes its symbol

// The most that a size with lengths in it can be.
const Index *size_largest(const Builder *builder, const Index *size);

bool size_has_length_since(const Builder *builder, const Index *size, int first);

// Removes the lengths from the one at `first` on, from the only stages that have them.
void settle_lengths_since(Builder *builder, int first, Stages *stages);

// Removes all lengths from a function whose stages are complete.
void settle_lengths(Builder *builder);

#endif
