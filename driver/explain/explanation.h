// What `kiln explain` has to say, as plain text in a tree that every format can draw.
#ifndef KILN_DRIVER_EXPLAIN_EXPLANATION_H
#define KILN_DRIVER_EXPLAIN_EXPLANATION_H

#include "driver/call/bind.h"
#include "driver/pipeline.h"
#include "ir/remarks.h"
#include "ir/schedule/schedule.h"

typedef struct Row {
  const char *label; // "" continues the row before
  const char *text;  // on one line; leading spaces show nesting
  Position position;
  const char *node; // of a model, which has no lines; may be NULL
} Row;

typedef LIST(Row) Rows;
typedef struct Section Section;

// A function, whose parts are its variants, or a variant, whose parts are its kernels, or a kernel.
struct Section {
  const char *title;
  Position position;
  const char *doc;     // of a function, if it has one
  const char *verdict; // whether it runs for the given sizes, if they settle that
  bool is_ruled_out;
  Rows rows, remarks;
  LIST(Section *) parts;
  const Variant *variant; // of a variant
  const Kernel *kernel;   // of a kernel
};

typedef struct ShownStep {
  const char *pass, *diff;
} ShownStep;

typedef struct Explanation {
  const char *symbol;
  Section *summary;
  LIST(ShownStep) steps; // the first adds all that the frontend made
  const char *assembly;  // with `.loc` directives
} Explanation;

typedef LIST(Explanation) Explanations;

// Lowers and describes the units. Steps and assembly are only made `with_code`. Call it under
// `diagnostics_try`.
Explanations explain_units(Pipeline *pipeline, Units units, Bindings sizes, bool with_code);

void explain_as_text(Explanations explanations, Text *out);
void explain_as_dot(Explanations explanations, Text *out);
void explain_as_html(Explanations explanations, Text *out);

#endif
