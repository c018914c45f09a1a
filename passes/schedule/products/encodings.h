// Narrow integers in 32-bit words. A word holds neighbouring terms of a contraction, in the same
// way on every target:
//
//     bytes      3  2  1  0          nibbles    7 3   6 2   5 1   4 0
//
// so that a mask, or a shift and a mask, turns nibbles into the bytes of four terms in a row.
#ifndef KILN_PASSES_SCHEDULE_PRODUCTS_ENCODINGS_H
#define KILN_PASSES_SCHEDULE_PRODUCTS_ENCODINGS_H

#include "ir/tensor/expr.h"

typedef struct Encoding {
  int terms;      // in a word: 2, 4 or 8; or 1 for a value that is kept as it is
  int64_t bias;   // is added to each
  bool is_signed; // after that
} Encoding;

// The u32 that holds an integer, or the bits of a half, at the points `terms * word + 0, 1, ...` of
// an axis. Those past its end are 0.
const Expr *encode_terms(const Expr *value, Encoding encoding, const Var *axis, const Index *word);

// One of a word's terms, without the bias.
const Expr *decode_term(const Expr *word, Encoding encoding, const Index *term, DType type);

// If a value is a plain load, or a word that `encode_terms` has made of a plain load, the load of
// its first term. It sets the encoding, and the distance to the next term. Else NULL.
const Expr *first_encoded_load(const Expr *value, Encoding *encoding, int64_t *stride);

bool has_nibbles(const Expr *load); // of a large const whose integers have at most 16 values

// Whether it is of a large bf16 const, which lies as some targets' dot product instructions want
// it.
bool lies_in_pairs(const Expr *load, const Var *terms);

#endif
