// Models as text, for fixtures. A model is statements, each on a line or ended by `;`:
//
//   opset 13                        the newest, if it is left out
//   input x f32[N=2,3]{1 2 3 4 5 6} with the array to run it on. `?=2` is a size without a name
//   const w f32[3]                  an initializer. Elements that are left out are made up
//   y z = Split<axis=1>(x)          an operand is a name, `_` for none, or a new input's tensor
//   output y f32[2,1]{1 4}          with the array that it should give, if any
//   Neg(x) -> f32[2,3]{...}, ...    a node whose results are all outputs
//   function Twice { ... }          with inputs and outputs; a node calls it as `local.Twice`
//
// The types i4 and u4 have arrays of i8 and u8. An attribute is 1, 1.5, 'text', a list of one of
// those in [], a tensor, a graph in {}, or @name for one of the function's.
#ifndef KILN_TESTS_ONNX_NOTATION_H
#define KILN_TESTS_ONNX_NOTATION_H

#include "frontends/onnx/messages.h"
#include "ir/array.h"

typedef struct Sample {
  const char *name;
  Array array;
} Sample;

typedef LIST(Sample) Samples;

typedef struct Fixture {
  ModelProto *model;
  Samples inputs, outputs;
} Fixture;

typedef enum Rendering {
  AS_WRITTEN = 0,
  WITH_SYMBOLS = 1,   // each size above 1 of an input is a dimension
  WITH_CONSTANTS = 2, // each new input but the first is an initializer
  WITH_CONSTANTS_AND_SYMBOLS = WITH_SYMBOLS | WITH_CONSTANTS
} Rendering;

// The text must be well formed.
Fixture fixture_read(Arena *arena, const char *text, Rendering rendering);

Text fixture_bytes(Arena *arena, const Fixture *fixture);

// The models in a file, each of which starts at the margin. Lines that start with # are left out.
typedef LIST(const char *) FixtureTexts;
FixtureTexts fixtures_split(Arena *arena, const char *file);

#endif
