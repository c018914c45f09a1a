// The passes over the tensor IR, one to a file. Each says whether it changed anything.
#ifndef KILN_PASSES_TENSOR_TENSOR_H
#define KILN_PASSES_TENSOR_TENSOR_H

#include "ir/tensor/dead.h"
#include "ir/tensor/rewrite.h"
#include "ir/unit.h"
#include "passes/value_ranges.h"

bool share_stages(Function *function);
bool scatter_parts(Function *function);
bool inline_stages(Function *function);
bool precompute(Unit *unit);
bool read_consts_in_loops(Function *function);
bool recompute_stages(Function *function);
bool fold_constants(Function *function);
bool simplify(Function *function);
bool expand_sorts(Variant *variant);
bool unroll_reductions(Function *function);
bool unroll_loops(Function *function);
bool hoist_invariants(Function *function);
bool store_in_place(Function *function);
bool skip_untaken_branches(Function *function);
bool validate_before_updates(Function *function);
bool forward_results(Function *function);
bool use_reciprocals(Function *function);
bool invert_softmax_sums(Function *function);

// Makes `exp(x - max(x))` an `exp_nonpositive`, whose formula has no overflow to fear.
bool shorten_shifted_exps(Function *function);
bool shorten_softplus(Function *function);
bool privatize_scatters(Variant *variant);
bool route_rows(Variant *variant);
bool sum_in_integers(Variant *variant);
bool mix_precision(Function *function);
bool pad_lengths(Variant *variant);
bool form_fma(Variant *variant);

// The second is for stages in no function, and sets `*changed` if it does anything.
bool narrow_integers(Variant *variant);
Stages narrow_integers_in(Stages all, const Target *target, bool *changed);

// The tensor that a stage only copies, or NULL.
Tensor *copied_tensor(const Stage *stage);

// Whether a condition only says that checks have passed, and so holds in any call that succeeds.
bool is_validation(const Expr *condition);

bool inline_decoders(Variant *variant);

// The rules of `fold_constants` and `simplify`.
Rule fold_rule;
Rule simplify_rule;
Rule cast_rule;
void remark_on_kept_casts(const Function *function);

#endif
