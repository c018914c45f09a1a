// The tensor IR. A function is a signature, checks on entry, and stages in order of dependence.
#ifndef KILN_IR_TENSOR_FUNCTION_H
#define KILN_IR_TENSOR_FUNCTION_H

#include "ir/array.h"
#include "ir/index/prove.h"
#include "ir/numerics.h"
#include "ir/tensor/stage.h"

typedef enum ParamKind {
  PARAM_INPUT,
  PARAM_INOUT,
  PARAM_OUTPUT,
  PARAM_DIMENSION,
  PARAM_ATTR,
  PARAM_CONST // no argument, but a tensor whose elements are in the library
} ParamKind;

struct Param {
  ParamKind kind;
  const char *name;
  Position position;
  DType type;
  Tensor *tensor;    // as declared. Stages read an output's only if it has lengths.
  const Var *symbol; // of a dimension or an integer or bool attr; a u64 is read as an i64
  // Of an optional tensor: 1 or 0. Every load of an input has this in its guard. The result that
  // goes to an optional output is read by no stage.
  const Var *present;
  const Var *address; // of a tensor: its pointer, as a number
  bool has_default;
  bool is_seed; // a command asks for it in spite of its default, so that none takes its results for
                // certain
  Scalar default_value;
  const char *list; // whose item it is, or NULL. The items follow one another.
  int item, item_count;
  const Index *const *strides; // of a view, in elements; NULL if it is dense
  const Param *in_place;       // the output of an input, or the reverse, that may have its pointer
  // Of an output: for each axis the i64[] that receives its real size, or NULL. The elements are
  // written densely in the real shape. NULL if no axis has one.
  const Param **lengths;
  bool is_length;
  bool is_complex;  // see `param_public_type`
  bool is_ellipsis; // the dimension stands for any number of axes, and is their product
  // A const has one of these: it is stored in a file, or derived from others by a pass.
  const Array *data;
  const struct Derivation *derivation;
  bool is_tied; // a const that lies in the panels of another function's product
};

typedef LIST(Param *) Params;

// A condition on symbols and attrs, tested on entry. It may assume the checks before it.
typedef struct Check {
  const Expr *condition;
  int status; // of kiln/runtime.h
  Position position;
  const char *reason; // for people: "N % 4 == 0", "x[i + 1] is in bounds"
} Check;

typedef LIST(Check) Checks;

enum { MAX_GUARDS = 64 };

// A condition that has a variant of its own. It may have a body of its own too, which gives the
// same results as the function's wherever the condition holds.
typedef struct Guard {
  const Expr *condition;
  Position position;
  const char *text;
  Stages stages;      // of that body; else none
  const Facts *facts; // that it relies on
} Guard;

typedef struct Generic {
  const char *name, *value;
} Generic;

// An input that is listed under `grad`.
typedef struct WantedInput {
  const char *name;
  Position position;
} WantedInput;

typedef LIST(WantedInput) WantedInputs;

// A result that is the discrete Fourier transform of a signal. Both have each complex number in a
// last axis of 2.
typedef struct Spectrum {
  Tensor *signal, *result;
  int axis;
} Spectrum;

// An assignment of a description that a schedule could steer, and the stage that has its loops.
typedef struct Handle {
  const char *name, *stage_name;
  Position position, stage_position;
  LIST(const char *) labels; // what a schedule calls each axis of that stage
} Handle;

typedef struct WeakValues WeakValues;

typedef struct Function {
  Ir *ir;
  const char *op;
  const char *doc; // NULL if it has none
  Position position;
  LIST(Generic) generics;
  Numerics numerics;
  Params params; // in the order of the C function's arguments
  Params consts;
  Checks checks;
  LIST(Guard) guards;
  Stages stages;
  const Repeat *repeat;    // whose body it is; else NULL
  struct Lengths *lengths; // that depend on the data, until they are settled; else NULL
  WeakValues *weak;        // while it is being built from a description; else NULL
  LIST(Handle) handles;    // in order; only tools read them
  WantedInputs gradients;  // a frontend's order to make this function into its gradient
  LIST(Spectrum) spectra;  // with those, the transforms that can be differentiated whole
} Function;

typedef LIST(Function *) Functions;

Function *function_create(Ir *ir, const char *op, Position position);

// The function with a guard's own stages. Adds the facts that they rely on to `*facts`.
Function guard_body(const Function *function, const Guard *guard, const Facts **facts);

// The op's name and each generic's value: `rms_norm_f32`.
const char *function_name(const Function *function);

// Makes a parameter and its symbols, for the caller to put in `params`. A tensor is attached later,
// since its shape is made of other parameters.
Param *param_create(Ir *ir, ParamKind kind, const char *name, DType type);
void param_set_shape(Param *param, const Index *const *shape, int rank);
void param_make_optional(Param *param);
const char *param_kind_name(ParamKind kind);
bool param_is_tensor(const Param *param);
bool param_is_written(const Param *param);
const Expr *param_is_present(const Param *param); // NULL unless it is optional

// Adds to a set of stages those that they depend on.
void add_dependencies(const Function *function, Map *stages);

// Does that, and moves the set's stages before the others.
void put_stages_first(Function *function, Map *first);

// Adds a check on entry, unless it is proved, and makes its condition a fact of the context.
// Entry functions also check, unasked, that dimensions are in range, that no tensor's size
// overflows and that no tensor with elements is NULL.
void function_require(Function *function, const Expr *condition, int status, const char *reason);

#endif
