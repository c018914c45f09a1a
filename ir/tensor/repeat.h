// A loop of the tensor IR: a stage that runs a body of stages once for each value of a counter.
// The body is closed. It reads only its own parameters, and carries its inouts from each round to
// the next, so every pass takes it as it takes a function. Dimensions, attrs and the counters of
// the loops around it are in scope as they are, and its own counter is one more such symbol.
#ifndef KILN_IR_TENSOR_REPEAT_H
#define KILN_IR_TENSOR_REPEAT_H

#include "ir/tensor/rewrite.h"

// A parameter of a body, and the tensors around the loop that it stands for.
typedef struct Link {
  Param *param;   // an input, or an inout
  Tensor *given;  // its value in the first round
  Tensor *result; // of an inout: its value after the last. It may take over the memory of `given`.
} Link;

typedef LIST(Link) Links;

// The stage's one field is never read. Its value is the most rounds that run, which reads no tensor
// and is no more than the counter's end.
struct Repeat {
  const Var *counter;
  Links links;
  // An i64[] input that may lower the number of rounds, or NULL. If it `is_length`, it names the
  // one round that runs, so that the counter is a size from data.
  const Param *limit;
  const Param *stop;  // a bool[] inout, or NULL; no round starts once it is true
  Checks checks;      // made at the start of each round
  const Facts *facts; // that hold in the body, besides those around the loop
  Stages stages;
};

// A loop without links or stages, and in no function.
Stage *repeat_create(const Var *counter, const Expr *count);

// A parameter that is shaped `like` a tensor, and may be absent if that is an optional input.
Param *repeat_param(ParamKind kind, const char *name, const Tensor *like);

// Links a parameter to a tensor. Gives the result of an inout, and else NULL.
Tensor *repeat_link(Stage *loop, Param *param, Tensor *given);

// The body's input for a tensor around the loop, which is added if it is new.
Tensor *repeat_input(Stage *loop, Tensor *given);

// Turns what the body reads from around the loop into inputs.
void repeat_close(Stage *loop);

bool repeat_is_once(const Repeat *repeat); // its limit is a length

const Link *repeat_find(const Repeat *repeat, const Param *param);

// What a round leaves in an inout: the result of a stage, or else the inout's own tensor.
Tensor *repeat_next(const Repeat *repeat, const Param *inout);

// Whether a scatter of the body stores to the same elements in every round, whatever they hold.
bool repeat_stores_alike(const Repeat *repeat, const Stage *scatter);

// Copies of the body's stages for one round, whose counter the rewriter replaces. `values` has a
// tensor for each link, and is given those that the round leaves.
Stages repeat_write_round(Rewriter *rewriter, const Repeat *repeat, Tensor **values);

// The body as a function, in the context of `outer`. Adds the body's facts to `*facts`.
Function repeat_body(const Function *outer, const Repeat *repeat, const Facts **facts);

// Calls `visit` for the body of each of the function's own loops, under that body's facts, and
// keeps the stages that it leaves. Says whether any call returned true.
typedef bool BodyVisitor(Function *body, void *state);
bool visit_bodies(const Function *function, BodyVisitor *visit, void *state);

// The stages, with the body of each loop after it.
Stages stages_and_bodies(Arena *arena, Stages stages);

#endif
