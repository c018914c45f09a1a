// Rebuilding of expressions, stages and functions from the leaves up. Every pass that changes
// expressions is a rule for this one traversal.
#ifndef KILN_IR_TENSOR_REWRITE_H
#define KILN_IR_TENSOR_REWRITE_H

#include "ir/tensor/function.h"

typedef struct Rewriter Rewriter;

// Is given a node whose parts are already rewritten, and returns it or its replacement.
typedef const Expr *Rule(Rewriter *rewriter, const Expr *expr);

struct Rewriter {
  Ir *ir;
  Rule *rule;  // may be NULL
  void *state; // the rule's own
  Map vars;    // Var to the Index that replaces it, all at once
  Map tensors; // Tensor to the Tensor that replaces it
  Map params;  // Param to the Param that replaces it in copies
  Map done;
};

Rewriter rewriter_create(Ir *ir, Rule *rule, void *state);

const Expr *rewrite_expr(Rewriter *rewriter, const Expr *expr); // passes NULL on
const Index *rewrite_index(Rewriter *rewriter, const Index *index);

// An axis whose range changes is made anew. One that `vars` replaces by another axis becomes that
// axis, and one that it replaces by anything else gives NULL.
const Var *rewrite_axis(Rewriter *rewriter, const Var *axis);

const Facts *rewrite_facts(Rewriter *rewriter, const Facts *facts);

// An axis that gives NULL is left out, and so is a directive that is only about that axis.
Directives rewrite_directives(Rewriter *rewriter, Directives directives);

// Rewrites in place, dropping the axes that give NULL, and says whether anything changed. The body
// of a loop is left alone.
bool rewrite_stage(Rewriter *rewriter, Stage *stage);

// Applies one rule to every stage.
bool rewrite_stages(Function *function, Rule *rule, void *state);

// Copies, down to the bodies of loops. `tensors` then maps each result to its copy.
Stages rewrite_copies(Rewriter *rewriter, Stages stages);

// A copy with tensors and stages of its own, and the same parameters, checks and guards.
Function *rewrite_copy(Rewriter *rewriter, const Function *function);

// `expr` with each axis replaced by the index at its position.
const Expr *expr_substitute(const Expr *expr, Axes axes, const Index *const *indices);

// What the stage that a load reads computes for that element, under the load's guard.
const Expr *load_inlined(const Expr *load);

const Expr *expr_replace(const Expr *expr, const Expr *old, const Expr *replacement);

// Makes `expr` safe to evaluate where `condition` is false: its loads read nothing there, and its
// checks do not fail. A NULL condition is true.
const Expr *expr_guard(const Expr *expr, const Expr *condition);
const Index *index_guard(const Index *index, const Expr *condition); // not NULL
Rule guard_rule; // of those two; the state is the condition

#endif
