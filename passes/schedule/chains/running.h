// The stages that take a chain's keys a block at a time. With a softmax that is the online one of
// Milakov and Gimelshein, as in FlashAttention: each block is shifted by the largest term so far,
// and the sums are rescaled when that grows.
//
//   for each block:
//     shift'  = max(shift, max(t[j] for j in the block))
//     partial = partial * exp(shift - shift') + sum(exp(t[j] - shift') * v[j] for j in the block)
//   sum = partial * exp(shift - u) * r
//
// The last line puts back what `weights.c` took out, so each reduction ends with its true value,
// for whatever reads it.
#ifndef KILN_PASSES_SCHEDULE_CHAINS_RUNNING_H
#define KILN_PASSES_SCHEDULE_CHAINS_RUNNING_H

#include "ir/tensor/rewrite.h"
#include "passes/schedule/chains/weights.h"

typedef struct OnlineSoftmax {
  const Chain *chain;
  const Weighting *weighting;
  const Target *target;
  Rewriter renamer; // from the chain's axes and locals to those of a block
  Axes rows;
  const Var *key, *block;
  const Expr *weight, *rescale;
  Map partials;          // of each reduction, its result over all the blocks
  Stages steps, closing; // for each block; then once
} OnlineSoftmax;

// The caller names the axes.
OnlineSoftmax start_running(const Chain *chain, const Weighting *weighting, const Target *target);
Axes renamed_axes(OnlineSoftmax *running, Axes axes);

// These append a stage, and give the load of its result at its own point.
const Expr *append_reduction(Stages *stages, Axes axes, const Var *reduced, const char *name,
                             Field like);
const Expr *append_local(Stages *stages, Axes axes, const char *name, const Expr *value);

// Adds the steps from a block's terms to its weights.
void follow_maximum(OnlineSoftmax *running, const Expr *term);

// A reduction of one block's keys, and the one that joins those of all the blocks.
const Expr *add_part(OnlineSoftmax *running, const Stage *whole, const Expr *update);
void add_partial(OnlineSoftmax *running, const KeySum *sum, const Expr *part);

// In place of all those: each block's partial results are given, as loads by their stages.
void merge_partials(OnlineSoftmax *running, const Map *given);

// The true value of each reduction, and the chain's stages that have no keys.
void add_closing(OnlineSoftmax *running);

#endif
