// The scalar primitives that the tensor IR and the loop IR share. A primitive is one row here, one
// case in evaluate.c, which defines its meaning, and one case in the emitter or one expansion.
#ifndef KILN_IR_PRIMS_H
#define KILN_IR_PRIMS_H

#include "ir/types.h"

// The types that a primitive's operands may have. Only TAKES_ANY includes f16 and bf16.
typedef enum Takes {
  TAKES_ANY,
  TAKES_NUMBERS,
  TAKES_FLOATS,
  TAKES_INTEGERS,
  TAKES_BITS,
  TAKES_ORDERED,
  TAKES_BOOLS,
  TAKES_WORDS, // f32 and i32
  TAKES_I32,
  TAKES_32_BITS // i32 and u32
} Takes;

// X(ID, name, operands, takes, rough cost in cycles a vector)
//
// Operands have one type, which is the result's, except that comparisons give bool, `cast` and
// `bitcast` name their result, and `select` starts with a bool.
#define BASIC_PRIMS(X)                                                                             \
  X(CAST, "cast", 1, TAKES_ANY, 1)                                                                 \
  X(BITCAST, "bitcast", 1, TAKES_ANY, 0)                                                           \
  X(SELECT, "select", 3, TAKES_ANY, 1)                                                             \
  X(NEG, "neg", 1, TAKES_NUMBERS, 1)                                                               \
  X(ABS, "abs", 1, TAKES_NUMBERS, 1)                                                               \
  X(ADD, "add", 2, TAKES_NUMBERS, 1)                                                               \
  X(SUB, "sub", 2, TAKES_NUMBERS, 1)                                                               \
  X(MUL, "mul", 2, TAKES_NUMBERS, 1)                                                               \
  X(FMA, "fma", 3, TAKES_FLOATS, 1)                                                                \
  /* a, b, c: c plus the products of the parts of a and b. Those of an i32 are two i16, */         \
  /* and those of an f32 two bf16, whose subnormals may be flushed. */                             \
  X(DOT2, "dot2", 3, TAKES_WORDS, 1)                                                               \
  X(DOT4, "dot4", 3, TAKES_I32, 1)               /* four u8 of a, and four i8 of b */              \
  X(DOT4_SIGNED, "dot4_signed", 3, TAKES_I32, 1) /* four i8 of each */                             \
  /* As dot4, but c is two i16, each of which takes two products. Their sum must fit in one. */    \
  X(DOT4_HALVES, "dot4_halves", 3, TAKES_I32, 1)                                                   \
  /* a, b: bytes 2 b and 2 b + 1 of a word, as its two halves. They are signed if it is. */        \
  X(WIDEN2, "widen2", 2, TAKES_32_BITS, 1)                                                         \
  X(DIV, "div", 2, TAKES_FLOATS, 6)                                                                \
  X(SQRT, "sqrt", 1, TAKES_FLOATS, 6)                                                              \
  X(FLOORDIV, "floordiv", 2, TAKES_INTEGERS, 20) /* by zero gives 0 */                             \
  X(MOD, "mod", 2, TAKES_INTEGERS, 20)           /* has the divisor's sign; by zero gives 0 */     \
  X(FMOD, "fmod", 2, TAKES_FLOATS, 60)           /* C's: has the dividend's sign */                \
  X(MIN, "min", 2, TAKES_NUMBERS, 2)             /* NaN if either is; the first of a tie */        \
  X(MAX, "max", 2, TAKES_NUMBERS, 2)                                                               \
  X(FLOOR, "floor", 1, TAKES_FLOATS, 1)                                                            \
  X(CEIL, "ceil", 1, TAKES_FLOATS, 1)                                                              \
  X(TRUNC, "trunc", 1, TAKES_FLOATS, 1)                                                            \
  X(ROUND, "round", 1, TAKES_FLOATS, 1) /* ties to even */                                         \
  X(NOT, "not", 1, TAKES_BITS, 1)                                                                  \
  X(AND, "and", 2, TAKES_BITS, 1)                                                                  \
  X(OR, "or", 2, TAKES_BITS, 1)                                                                    \
  X(XOR, "xor", 2, TAKES_BITS, 1)                                                                  \
  X(SHL, "shl", 2, TAKES_INTEGERS, 1) /* a negative or wide count shifts everything out */         \
  X(SHR, "shr", 2, TAKES_INTEGERS, 1)                                                              \
  X(EQ, "eq", 2, TAKES_ORDERED, 1)                                                                 \
  X(NE, "ne", 2, TAKES_ORDERED, 1) /* true for NaN */                                              \
  X(LT, "lt", 2, TAKES_ORDERED, 1)                                                                 \
  X(LE, "le", 2, TAKES_ORDERED, 1)                                                                 \
  /* check(ok, when) is `ok`, and fails the call with a bad index if `when` but not `ok`. */       \
  X(CHECK, "check", 2, TAKES_BOOLS, 1)                                                             \
  X(REQUIRE, "require", 2, TAKES_BOOLS, 1)  /* the same, but with a failed check */                \
  X(OPAQUE, "opaque", 1, TAKES_INTEGERS, 0) /* its operand, of which LLVM then knows nothing */    \
  /* Its operand. In select(rarely(c), a, b), `a` is skipped unless some lane needs it. */         \
  X(RARELY, "rarely", 1, TAKES_BOOLS, 0)

// Mathematical functions, which a pass expands into the primitives above. Each costs what its
// formula for f32 does on a target with `fma`.
#define MATH_PRIMS(X)                                                                              \
  X(EXP, "exp", 1, TAKES_FLOATS, 17)                                                               \
  X(EXP_NONPOSITIVE, "exp_nonpositive", 1, TAKES_FLOATS, 13) /* any value for a positive one */    \
  /* A GPU's own instruction for f32, which errs by 2 ULP and takes subnormal results as 0. */     \
  X(ROUGH_EXP2, "rough_exp2", 1, TAKES_FLOATS, 21)                                                 \
  X(EXP2, "exp2", 1, TAKES_FLOATS, 21)                                                             \
  X(EXPM1, "expm1", 1, TAKES_FLOATS, 21)                                                           \
  X(LOG, "log", 1, TAKES_FLOATS, 19)                                                               \
  X(LOG2, "log2", 1, TAKES_FLOATS, 19)                                                             \
  X(LOG10, "log10", 1, TAKES_FLOATS, 21)                                                           \
  X(LOG1P, "log1p", 1, TAKES_FLOATS, 36)                                                           \
  X(POW, "pow", 2, TAKES_FLOATS, 79)                                                               \
  X(CBRT, "cbrt", 1, TAKES_FLOATS, 40)                                                             \
  X(HYPOT, "hypot", 2, TAKES_FLOATS, 24)                                                           \
  X(SIN, "sin", 1, TAKES_FLOATS, 24)                                                               \
  X(COS, "cos", 1, TAKES_FLOATS, 23)                                                               \
  X(TAN, "tan", 1, TAKES_FLOATS, 30)                                                               \
  X(ASIN, "asin", 1, TAKES_FLOATS, 24)                                                             \
  X(ACOS, "acos", 1, TAKES_FLOATS, 28)                                                             \
  X(ATAN, "atan", 1, TAKES_FLOATS, 24)                                                             \
  X(ATAN2, "atan2", 2, TAKES_FLOATS, 34)                                                           \
  X(SINH, "sinh", 1, TAKES_FLOATS, 46)                                                             \
  X(COSH, "cosh", 1, TAKES_FLOATS, 30)                                                             \
  X(TANH, "tanh", 1, TAKES_FLOATS, 23)                                                             \
  X(ASINH, "asinh", 1, TAKES_FLOATS, 57)                                                           \
  X(ACOSH, "acosh", 1, TAKES_FLOATS, 50)                                                           \
  X(ATANH, "atanh", 1, TAKES_FLOATS, 46)                                                           \
  X(ERF, "erf", 1, TAKES_FLOATS, 17)                                                               \
  X(SIGMOID, "sigmoid", 1, TAKES_FLOATS, 21)

typedef enum Prim {
#define X(id, ...) PRIM_##id,
  BASIC_PRIMS(X) MATH_PRIMS(X)
#undef X
      PRIM_COUNT
} Prim;

enum { MAX_OPERANDS = 3 };

typedef struct PrimInfo {
  const char *name;
  int arity;
  Takes takes;
  int cost;
  bool is_math;
} PrimInfo;

const PrimInfo *prim_info(Prim prim);
bool prim_from_name(const char *name, Prim *prim);
bool prim_is_comparison(Prim prim);
bool prim_is_check(Prim prim);

// The type that `prim` gives when its last operand has this one. Not for the casts.
DType prim_result_type(Prim prim, DType operand);

// Whether `prim` can turn operands of these types into `result`.
bool prim_is_well_typed(Prim prim, DType result, const DType operands[]);

// Whether code can be emitted for a cast. A half can only go to or come from f32, and a float of 8
// bits nowhere.
bool cast_is_legal(DType from, DType to);

// The meaning of every primitive, shared by the folder and the interpreter. Mathematical
// functions are computed in higher precision and rounded once. Failing a `check` is the caller's
// job.
Scalar prim_evaluate(Prim prim, DType result, const Scalar operands[]);

#endif
