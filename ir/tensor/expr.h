// Scalar expressions of the tensor IR. They are pure and hash-consed: equal expressions are equal
// pointers. Any of them may be evaluated at any point of its stage, because a load that could leave
// its tensor carries a guard; so a `select` may compute both branches, or only the chosen one.
// Constructors do not simplify; passes do.
#ifndef KILN_IR_TENSOR_EXPR_H
#define KILN_IR_TENSOR_EXPR_H

#include "ir/index/index.h"
#include "ir/prims.h"

typedef struct Tensor Tensor;
typedef struct Param Param;

typedef enum ExprKind {
  EXPR_CONSTANT,
  EXPR_INDEX, // an i64; also how dimensions and integer attrs are read
  EXPR_ATTR,  // a float attr
  EXPR_LOAD,  // its one operand, if any, is a guard; where that is false it gives any value
  EXPR_STATE, // a field of a reduction's state so far, or the element that a scatter replaces
  EXPR_OTHER, // in a merge, a field of the second state
  EXPR_PRIM,
} ExprKind;

struct Expr {
  Ir *ir;
  int id;
  ExprKind kind;
  DType type;
  Prim prim;
  int count;
  const Expr *operands[MAX_OPERANDS];
  Scalar constant;
  const Param *attr;
  int field;
  Tensor *tensor;
  int index_count;
  const Index *const *indices; // a load's subscripts, or the one index
  Axes axes;                   // those that it depends on
  bool has_loads, has_checks, has_state;
  Position position; // of its first appearance
};

typedef LIST(const Expr *) Exprs;

const Expr *expr_constant(Ir *ir, Scalar value);
const Expr *expr_int(Ir *ir, DType type, int64_t value);
const Expr *expr_float(Ir *ir, DType type, double value);
const Expr *expr_bool(Ir *ir, bool value);
const Expr *expr_index(const Index *index);       // a constant index gives EXPR_CONSTANT
const Expr *expr_attr(Ir *ir, const Param *attr); // also of a dimension or an integer attr
const Expr *expr_load(Tensor *tensor, const Index *const *subscripts, const Expr *guard);
const Expr *expr_state(Ir *ir, DType type, int field);
const Expr *expr_other(Ir *ir, DType type, int field);

const Expr *expr_prim(Prim prim, DType type, const Expr *const *operands);
const Expr *expr_unary(Prim prim, const Expr *a);
const Expr *expr_binary(Prim prim, const Expr *a, const Expr *b);
const Expr *expr_ternary(Prim prim, const Expr *a, const Expr *b, const Expr *c);
const Expr *expr_select(const Expr *condition, const Expr *a, const Expr *b);
const Expr *expr_cast(DType type, const Expr *a);
const Expr *expr_bitcast(DType type, const Expr *a);
const Expr *expr_as_type(DType type, const Expr *a); // no cast if it has the type already

// The conjunction of conditions, where NULL is true.
const Expr *expr_both(const Expr *a, const Expr *b);

// Like `expr`, with these operands and indices.
const Expr *expr_rebuild(const Expr *expr, const Expr *const *operands,
                         const Index *const *indices);

bool expr_is_prim(const Expr *expr, Prim prim);
bool expr_is_number(const Expr *expr, double value); // -0.0 and 0.0 differ
const Expr *load_guard(const Expr *load);            // NULL if it has none

// Lists distinct expressions, each after all that it uses, the values inside indices included.
// Start one as `ExprWalk walk = expr_walk(ir)`.
typedef struct ExprWalk {
  Map seen;
  Exprs order;
} ExprWalk;

ExprWalk expr_walk(Ir *ir);
void walk_expr(ExprWalk *walk, const Expr *expr); // NULL adds nothing
void walk_index(ExprWalk *walk, const Index *index);
bool walk_has(ExprWalk *walk, const Expr *expr); // `seen` alone may lack it
Exprs expr_nodes(const Expr *expr);

#endif
