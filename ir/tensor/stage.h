// Tensors, and the stages that compute them. Each tensor is an argument's value on entry or the
// result of one stage, and never changes.
#ifndef KILN_IR_TENSOR_STAGE_H
#define KILN_IR_TENSOR_STAGE_H

#include "ir/array.h"
#include "ir/tensor/directives.h"
#include "ir/tensor/expr.h"

typedef struct Stage Stage;
typedef struct Repeat Repeat;

struct Tensor {
  Ir *ir;
  const char *name; // a hint for people; printers make names unique
  DType type;
  int rank;
  const Index *shape[MAX_RANK]; // over symbols only, and never negative
  Stage *stage;                 // NULL for an argument's value on entry
  const Param *param;           // the argument that holds it on entry or, with a stage, on return
  bool overwrites;              // it may be written straight over that argument's old value
  Tensor *words, *whole; // a buffer's view as u32, once there is one; and the buffer of such a view
};

typedef enum StageKind {
  STAGE_MAP,    // tensor[axes] = value
  STAGE_REDUCE, // tensor[axes] = the state after `value` has updated it at each point of `reduced`
  STAGE_SCAN,   // the same, but each state on the way is kept: `reduced` is one of `axes`
  // tensor[axes] = the point of the one `reduced` axis whose `value`, an i32 or i64 key, has the
  // place that the last of `axes` names: 0 for the least. Equal keys keep their order.
  STAGE_SORT,
  STAGE_SCATTER, // tensor = base; then for `axes` in order, if `condition`: tensor[subscripts] =
                 // value
  STAGE_LOOP,    // runs the stages of its `repeat` again and again
} StageKind;

enum { MAX_FIELDS = 4 };

// One result of a stage. Only reductions and scans have several, and `initial` and `merge`.
//
// `initial` is a constant that `merge` ignores, and `merge` joins two partial states in either
// order. So the points of a reduction may be distributed over any number of states. Each state
// meets its points in rising order if there is one reduced axis, and in any order if there are
// more. A scan without a `merge` is a recurrence, whose points can only be taken one after another.
// A planner may make such a reduction too.
typedef struct Field {
  Tensor *tensor;
  const Expr *value, *initial, *merge;
} Field;

// The range of a reduced axis may depend on the axes before it, and on data. A scatter may load its
// own tensor, and gets what the points before have left there.
struct Stage {
  StageKind kind;
  Position position;
  Axes axes, reduced;
  int field_count;
  Field fields[MAX_FIELDS];
  Tensor *base;
  const Index *subscripts[MAX_RANK];
  const Expr *condition; // NULL is true
  bool is_injective;     // no two points of the scatter store to one element
  int fused; // the stages of a function with the same number, unless it is 0, share a kernel
  Repeat *repeat;
  // The stage is skipped unless this holds, and then leaves any values, or a scatter's base. It
  // uses no axis, and NULL is true.
  const Expr *only_if;
  Directives directives;
};

typedef LIST(Stage *) Stages;

Tensor *tensor_create(Ir *ir, const char *name, DType type, const Index *const *shape, int rank);
const Index *tensor_size(const Tensor *tensor); // in elements

// A stage at the context's position, as yet without fields and in no function.
Stage *stage_create(Ir *ir, StageKind kind, Axes axes, Axes reduced);

// Adds a field with a new tensor that is shaped by the stage's axes, which start at 0, or like a
// scatter's base. Along a planner's chunk of an axis it has the `longest_extent`.
Tensor *stage_add_field(Stage *stage, const char *name, const Expr *value, const Expr *initial,
                        const Expr *merge);

const char *tensor_label(const Tensor *tensor); // its name, or "t" if it has none
const char *stage_name(const Stage *stage);
Ir *stage_context(const Stage *stage);

// The stage that `expr` loads the only result of, if it is of this kind; else NULL. A stage with
// directives is not offered, since no pass may take it apart.
Stage *load_producer(const Expr *expr, StageKind kind);

bool stage_never_runs(const Stage *stage); // so its results have any values

const Index *longest_extent(const Var *axis); // a constant

// Whether a field adds up f32 numbers, and so gathers rounding errors.
bool field_is_f32_sum(const Field *field);

// If an update adds something without state to one of its operands, the place of that one; else -1.
int accumulating_operand(const Expr *update);

// What an update adds to its state, if that is all it does; else NULL.
const Expr *added_term(const Expr *update);

// The `mul` or `fma` whose product an update adds to its state, or NULL.
const Expr *added_product(const Expr *update);

// Whether a reduction only sums products, and if so of what.
bool summed_factors(const Stage *stage, const Expr *factors[2]);

// With this many terms in a chain, and two such levels, an f32 sum errs by under 1e-5 of the sum of
// magnitudes. So does a single chain that is twice as long.
enum { SUM_CHAIN = 64, LONE_SUM_CHAIN = 2 * SUM_CHAIN };

// `axes`, then those of `reduced` that are not among them.
Axes stage_domain(const Stage *stage);

// The axes over which a sort has keys: its domain without the places.
Axes sort_key_axes(const Stage *sort);

// Every expression that the stage evaluates, in the order of an ExprWalk.
Exprs stage_nodes(const Stage *stage);
Exprs stage_loads(const Stage *stage); // those of them that are loads

typedef LIST(Tensor *) Tensors;

// Each tensor that it loads or takes whole, once, but never its own.
Tensors stage_inputs(const Stage *stage);

// The inputs that it takes as they lie in memory: a scatter's base, and all that a loop is given.
Tensors stage_operands(const Stage *stage);

Tensors stage_results(const Stage *stage);

// An operand whose memory may be overwritten with a result.
typedef struct Update {
  Tensor **base;
  Tensor *result;
} Update;

typedef LIST(Update) Updates;

Updates stage_updates(const Stage *stage);

// The tensor that a result is an update of, or NULL.
Tensor *tensor_base(const Tensor *tensor);

// A scatter's loads of its own tensor.
Exprs stage_self_loads(const Stage *stage);

// Fresh axes over a tensor, and the load of it at some axes.
Axes tensor_axes(const Tensor *tensor);
const Expr *tensor_at(Tensor *tensor, Axes axes);

// A map that copies `source`.
Stage *stage_copy(Tensor *source);

// A map that gives an output, which keeps its type, from a narrower result.
Stage *widen_into(Tensor *output, Tensor *narrow);

#endif
