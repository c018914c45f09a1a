// The built-in functions, and calls of them. A function is a row and a handler in builtins/.
#ifndef KILN_FRONTENDS_LANG_BUILTINS_H
#define KILN_FRONTENDS_LANG_BUILTINS_H

#include "frontends/lang/scope.h"

enum { MAX_PARAMETERS = 5 };

typedef struct Builtin Builtin;

typedef struct BuiltinCall {
  Scope *scope;
  Builder *builder;
  const Builtin *builtin;
  Object arguments[MAX_PARAMETERS]; // None where they are left out
  bool is_passed[MAX_PARAMETERS];   // also as None
  const Node *generator;            // a first argument with `for`, which is not evaluated
} BuiltinCall;

typedef enum BuiltinTraits {
  PACKS_METHOD_ARGUMENTS = 1, // x.reshape(a, b) means reshape(x, (a, b))
  INSPECTS_ONLY = 2,          // it reads no element of its first argument
  TAKES_GENERATOR = 4,
  TAKES_NUMBERS_IN_A_ROW = 8, // max(a, b, c) means max((a, b, c)) if `a` is one number
  PACKS_ARGUMENTS = 16,       // einsum(s, a, b) means einsum(s, (a, b))
  NO_METHOD = 32,             // x.f(...) would be nonsense, or means something else in PyTorch
  IN_FFT_MODULE = 64,         // `np.fft.` reaches it too
} BuiltinTraits;

struct Builtin {
  const char *name;
  Object (*handler)(const BuiltinCall *call);
  int required;
  // NumPy's, without those that kiln lacks. One that would then move has a `*` in front, and can
  // only be passed by name.
  const char *parameters[MAX_PARAMETERS];
  int variant; // tells a shared handler which function it is
  BuiltinTraits traits;
};

// Each ends with a row that has no name, and the list of them with NULL.
extern const Builtin elementwise_builtins[], reduction_builtins[], creation_builtins[],
    movement_builtins[], matrix_builtins[], complex_builtins[], fourier_builtins[],
    sorting_builtins[];
extern const Builtin *const builtin_tables[];

const Builtin *builtin_named(const Scope *scope, const char *name); // NULL if there is none

// The position of the parameter with this name, or -1.
int builtin_parameter(const Builtin *builtin, const char *name);

Object evaluate_call(Scope *scope, const Node *node);

// Readers of arguments, which fail if one is something else.
bool is_given(const BuiltinCall *call, int at);
const Object *named_argument(const BuiltinCall *call, const char *name); // NULL unless it is given
Value value_argument(const BuiltinCall *call, int at);
bool flag_argument(const BuiltinCall *call, const char *name, bool otherwise);
DType type_argument(const BuiltinCall *call, int at, DType otherwise);
const Index *read_extent(const BuiltinCall *call,
                         const Object *object); // checked not to be negative
Shape read_shape(const BuiltinCall *call,
                 const Object *object); // one such size, or a tuple of them
int read_axis(const BuiltinCall *call, const Object *object, int rank);
int axis_argument(const BuiltinCall *call, int at, int rank);     // 0 if it is left out
AxisSet axes_argument(const BuiltinCall *call, int at, int rank); // all if it is not given

// The value to work along `*axis` of. With no axis given, that is the flattened first argument.
Value along_argument(const BuiltinCall *call, int axis_at, int *axis);

Object call_result(const BuiltinCall *call, Value value);

#endif
