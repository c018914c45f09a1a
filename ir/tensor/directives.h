// What a description's `schedule:` says about a stage. Directives never change what is computed, so
// the interpreter ignores them. They travel with their stage, whose axes they name, into its
// kernel, and have done their work once that has loops.
#ifndef KILN_IR_TENSOR_DIRECTIVES_H
#define KILN_IR_TENSOR_DIRECTIVES_H

#include "ir/index/index.h"

typedef struct Stage Stage;
struct Printer;

typedef enum DirectiveKind {
  DIRECTIVE_STORE,      // it is complete in memory before a reader starts
  DIRECTIVE_INLINE,     // its readers compute it
  DIRECTIVE_COMPUTE_AT, // it is computed anew for each block of the `consumer`
  // The other end of that: the stage is the `consumer`, and its axis is cut into blocks of `size`.
  // There is one for each such axis, outermost first. One without an axis leaves them to kiln.
  DIRECTIVE_BLOCK,
  DIRECTIVE_TILE,      // the axis is taken in blocks of `size`
  DIRECTIVE_VECTORIZE, // the axis is in the lanes, `size` points at once unless that is 0
  DIRECTIVE_UNROLL,    // the axis is unrolled and jammed, `size` times unless that is 0
  DIRECTIVE_PARALLEL,  // threads share these axes, and no others
  DIRECTIVE_ORDER,     // of the loops over these axes, outermost first
  DIRECTIVE_LAYOUT,    // of these axes in memory, outermost first
  DIRECTIVE_COUNT
} DirectiveKind;

enum { LARGEST_DIRECTIVE_SIZE = 4096, MOST_STEERED_LANES = 64, MOST_STEERED_COPIES = 16 };

typedef enum Device { DEVICE_ANY, DEVICE_CPU, DEVICE_GPU, DEVICE_COUNT } Device;

typedef struct Directive {
  DirectiveKind kind;
  Axes axes;
  int size;
  const char *consumer; // a name that only pairs the two ends
  Device device;        // that it is meant for; `specialize` drops the others
  Position position;
} Directive;

// Copies of a stage share the items, so they never change.
typedef LIST(Directive) Directives;

typedef struct DirectiveInfo {
  const char *name;
  int least_axes, most_axes;
  bool has_size, has_consumer;
  bool steers_loops;
} DirectiveInfo;

const DirectiveInfo *directive_info(DirectiveKind kind);
const char *device_name(Device device);

static inline bool devices_meet(Device a, Device b) {
  return a == b || a == DEVICE_ANY || b == DEVICE_ANY;
}

// The first of its kind, or NULL.
const Directive *stage_directive(const Stage *stage, DirectiveKind kind);
void stage_add_directive(Stage *stage, Directive directive);

// The axes that its directives name.
Axes steered_axes(const Stage *stage);

// Whether a directive is about its own loops.
bool stage_has_steered_loops(const Stage *stage);

// What is wrong with a stage's directives, or NULL.
const char *directives_problem(const Stage *stage);

void print_directives(struct Printer *printer, const Stage *stage);

#endif
