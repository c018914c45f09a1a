// Backpropagation through time. The loop gains a tape of what it carried into each round. A second
// loop then takes the rounds in reverse: it restores those values, computes the round again, and
// sweeps back over it. It carries the adjoints of the carried tensors, and the sums for the inputs.
//
// A tensor that rounds only store into parts of, as in `y[t] = h`, would fill a tape with copies.
// Its tape has just the overwritten elements, with which the second loop undoes the stores.
// Tapes that the sweep does not read are dead code.
#include "ir/numpy/loops.h"

#include "ir/tensor/conditions.h"
#include "ir/tensor/repeat.h"
#include "ir/tensor/rewrite.h"
#include "passes/tensor/grad/backward.h"
#include "passes/tensor/tensor.h"

// More rounds than this are not a bound that was meant as one.
enum { LONGEST_TAPE = 1 << 24 };

// A store of the body, and a tape of what it overwrote.
typedef struct Undo {
  const Stage *store;
  Tensor *tape;
} Undo;

// What the sweep keeps for one link. The numbers are places in its state, or -1.
typedef struct Track {
  Link link;
  Tensor *tape;
  LIST(Undo) undos; // the last store first
  int adjoint, value;
} Track;

typedef struct LoopReverser {
  Backward *backward;
  Stage *loop;
  Builder builder;
  LIST(Track) tracks;
  Tensors state;  // that the sweep carries
  Tensor *length; // the number of rounds that ran, if the data decides it
  Stages before;  // what the tapes start from
} LoopReverser;

static Tensor *add_map(Stages *stages, const char *name, Axes axes, const Expr *value) {
  PUSH(value->ir->arena, *stages, stage_create(value->ir, STAGE_MAP, axes, (Axes){0}));
  return stage_add_field(LAST(*stages), name, value, NULL, NULL);
}

// Has the loop keep `element` for each round and each point of `axes`.
static Tensor *add_tape(LoopReverser *reverser, Axes axes, const Expr *element) {
  Ir *ir = element->ir;
  Repeat *repeat = reverser->loop->repeat;
  if (axes.count == MAX_RANK)
    fail(ir->diagnostics, reverser->loop->position,
         "a loop that carries a tensor of %d axes has no gradient", MAX_RANK);
  Axes all = axes_of(axis_create("round", index_max(repeat->counter->end, repeat->counter->begin)));
  FOR_EACH (axis, axes)
    PUSH(ir->arena, all, axis_create(axis->name, axis->end));
  Tensor *blank = add_map(&reverser->before, "tape", all, expr_int(ir, element->type, 0));
  Param *tape = repeat_param(PARAM_INOUT, "tape", blank);
  Stage *store = stage_create(ir, STAGE_SCATTER, axes, (Axes){0});
  store->base = tape->tensor;
  store->is_injective = true;
  store->subscripts[0] = repeat->counter->index;
  axes_as_subscripts(axes, store->subscripts + 1);
  stage_add_field(store, "tape", element, NULL, NULL)->param = tape;
  // It comes right after what it reads, so before whatever overwrites that.
  const Stage *source = element->tensor->stage;
  Stages old = repeat->stages;
  repeat->stages = (Stages){0};
  for (int i = 0; i <= old.count; i++) {
    if (source == (i ? old.items[i - 1] : NULL))
      PUSH(ir->arena, repeat->stages, store);
    if (i < old.count)
      PUSH(ir->arena, repeat->stages, old.items[i]);
  }
  return repeat_link(reverser->loop, tape, blank);
}

// The sweep must know where it stored before it has restored anything.
static bool can_be_undone(const Stage *store, const Var *counter) {
  if (!store->base || (store->condition && !is_known_on_entry(store->condition)) ||
      store->axes.count >= MAX_RANK)
    return false;
  for (int i = 0; i < store->base->rank; i++)
    if (store->subscripts[i]->has_values)
      return false;
  FOR_EACH (axis, store->axes)
    if (!axis_is_plain(axis) || index_mentions(axis->end, counter))
      return false;
  return true;
}

static int add_state(LoopReverser *reverser, Tensor *initial) {
  PUSH(initial->ir->arena, reverser->state, initial);
  return reverser->state.count - 1;
}

static void record(LoopReverser *reverser, Track *track) {
  const Repeat *repeat = reverser->loop->repeat;
  Tensor *first = track->link.param->tensor;
  Tensor *last = repeat_next(repeat, track->link.param);
  last = last->stage && copied_tensor(last->stage) ? copied_tensor(last->stage) : last;
  const Tensor *reached = last;
  while (reached->stage && can_be_undone(reached->stage, repeat->counter))
    reached = reached->stage->base;
  if (reached != first) {
    Axes axes = tensor_axes(first);
    track->tape = add_tape(reverser, axes, tensor_at(first, axes));
    return;
  }
  track->value = add_state(reverser, track->link.result);
  for (const Stage *store = last->stage; store; store = store->base->stage) {
    const Expr *old = expr_load(store->base, store->subscripts, store->condition);
    PUSH(first->ir->arena, track->undos, (Undo){store, add_tape(reverser, store->axes, old)});
  }
}

static Tensor *count_rounds(LoopReverser *reverser) {
  Ir *ir = reverser->backward->ir;
  Repeat *repeat = reverser->loop->repeat;
  if (repeat->counter->end->range.low > LONGEST_TAPE)
    fail(ir->diagnostics, reverser->loop->position,
         "a gradient keeps each round of this loop, so their number needs a bound that is known on "
         "entry; write 'for t in range(T)' with a 'break', or 'range(min(n, T))'");
  Tensor *none = add_map(&reverser->before, "rounds", (Axes){0}, expr_int(ir, TYPE_I64, 0));
  Param *rounds = repeat_param(PARAM_INOUT, "rounds", none);
  add_map(&repeat->stages, "rounds", (Axes){0}, expr_index(index_plus(repeat->counter->index, 1)))
      ->param = rounds;
  return repeat_link(reverser->loop, rounds, none);
}

static Tensor *adjoint_or_zeros(Backward *backward, const Tensor *tensor) {
  const Cotangent *cotangent = cotangent_of(backward, tensor);
  if (cotangent->adjoint.value)
    return cotangent->adjoint.value->tensor;
  return append_map(backward, cotangent->name, cotangent->axes,
                    expr_int(backward->ir, adjoint_type(tensor->type), 0))
      ->tensor;
}

static void prepare_loop(LoopReverser *reverser) {
  Backward *backward = reverser->backward;
  Arena *arena = backward->ir->arena;
  const Repeat *repeat = reverser->loop->repeat;
  Links links = repeat->links;
  Backward blank = {backward->ir, backward->function, .cotangents = {.arena = arena}};
  FOR_EACH (link, links) {
    Track track = {link, .adjoint = -1, .value = -1};
    if (map_get(&backward->active, link.param->tensor))
      track.adjoint = add_state(reverser, link.result ? adjoint_or_zeros(backward, link.result)
                                                      : adjoint_or_zeros(&blank, link.given));
    if (link.result)
      record(reverser, &track);
    PUSH(arena, reverser->tracks, track);
  }
  reverser->length = repeat->limit || repeat->stop ? count_rounds(reverser) : NULL;
  Stages all = backward->function->stages;
  backward->function->stages = (Stages){0};
  FOR_EACH (stage, all) {
    for (int i = 0; stage == reverser->loop && i < reverser->before.count; i++)
      PUSH(arena, backward->function->stages, reverser->before.items[i]);
    PUSH(arena, backward->function->stages, stage);
  }
}

static const Expr *read_tape(Tensor *tape, const Index *round, Axes axes) {
  const Index *subscripts[MAX_RANK] = {round};
  axes_as_subscripts(axes, subscripts + 1);
  return expr_load(tape, subscripts, NULL);
}

// What a link's parameter held when the round began.
static Tensor *restore(LoopReverser *reverser, Backward *inner, const Track *track,
                       Rewriter *rewriter) {
  const Index *round = rewrite_index(rewriter, reverser->loop->repeat->counter->index);
  const char *name = track->link.param->name;
  if (track->tape) {
    Axes axes = tensor_axes(track->link.given);
    return append_map(inner, name, axes, read_tape(track->tape, round, axes))->tensor;
  }
  if (track->value < 0)
    return track->link.given;
  Tensor **value = &reverser->state.items[track->value];
  FOR_EACH (undo, track->undos) {
    Element target = {.guard = rewrite_expr(rewriter, undo.store->condition)};
    for (int i = 0; i < (*value)->rank; i++)
      target.subscripts[i] = rewrite_index(rewriter, undo.store->subscripts[i]);
    *value = append_scatter(inner, name, *value, undo.store->axes, &target,
                            read_tape(undo.tape, round, undo.store->axes));
  }
  return *value;
}

// What is known of the body's tensors holds for their copies.
static void copy_activity(Backward *backward, const Stage *loop, const Rewriter *copier) {
  Stages all = stages_and_bodies(backward->ir->arena, (Stages){(Stage **)&loop, 1, 0});
  FOR_EACH (stage, all) {
    Tensors tensors = stage_at ? stage_results(stage) : (Tensors){0};
    for (int i = 0; stage->repeat && i < stage->repeat->links.count; i++)
      PUSH(backward->ir->arena, tensors, stage->repeat->links.items[i].param->tensor);
    FOR_EACH (tensor, tensors)
      if (map_get(&backward->active, tensor) && map_get(&copier->tensors, tensor))
        map_add(&backward->active, map_get(&copier->tensors, tensor));
  }
  for (int i = 0, count = backward->function->spectra.count; i < count; i++) {
    Spectrum copy = backward->function->spectra.items[i];
    copy.signal = map_get(&copier->tensors, copy.signal);
    copy.result = map_get(&copier->tensors, copy.result);
    if (copy.signal && copy.result)
      PUSH(backward->ir->arena, backward->function->spectra, copy);
  }
}

static void assume_body(LoopReverser *reverser, Rewriter *rewriter) {
  const Repeat *repeat = reverser->loop->repeat;
  FOR_EACH (check, repeat->checks) {
    check.condition = rewrite_expr(rewriter, check.condition);
    PUSH(rewriter->ir->arena, reverser->backward->function->checks, check);
  }
  rewriter->ir->facts = facts_joined(rewriter->ir->facts, rewrite_facts(rewriter, repeat->facts));
}

static void give_adjoint(Backward *inner, const Tensor *tensor, Tensor *adjoint) {
  Cotangent *cotangent = cotangent_of(inner, tensor);
  cotangent_add(inner, cotangent, adjoint_of_sparse(tensor_at(adjoint, cotangent->axes)));
}

// Takes the state back over one round.
static void sweep_round(LoopReverser *reverser, const Index *round) {
  Backward *backward = reverser->backward;
  Ir *ir = backward->ir;
  const Repeat *repeat = reverser->loop->repeat;
  Backward inner = {ir, backward->function, .cotangents = {.arena = ir->arena}, .is_in_loop = true};
  Rewriter copier = rewriter_create(ir, NULL, NULL);
  map_put(&copier.vars, repeat->counter, round);
  assume_body(reverser, &copier);
  Tensor **first = NEW_ARRAY(ir->arena, Tensor *, repeat->links.count);
  Tensor **next = NEW_ARRAY(ir->arena, Tensor *, repeat->links.count);
  FOR_EACH (link, repeat->links)
    first[link_at] = next[link_at] =
        link_at < reverser->tracks.count
            ? restore(reverser, &inner, &reverser->tracks.items[link_at], &copier)
            : link.given;
  Stages forward = repeat_write_round(&copier, repeat, next);
  FOR_EACH (stage, forward)
    PUSH(ir->arena, backward->function->stages, stage);
  copy_activity(backward, reverser->loop, &copier);
  inner.active = backward->active;
  FOR_EACH (track, reverser->tracks)
    if (track.adjoint >= 0)
      give_adjoint(&inner, next[track_at], reverser->state.items[track.adjoint]);
  sweep_back(&inner, forward);
  backward->active = inner.active;
  FOR_EACH (track, reverser->tracks)
    if (track.adjoint >= 0)
      reverser->state.items[track.adjoint] = adjoint_or_zeros(&inner, first[track_at]);
}

// A loop that carries the state. If the data decides how many rounds ran, the sweep goes over all
// that might have, and each has a loop of its own with one round or none.
static void sweep_in_loop(LoopReverser *reverser, const Index *count, const Index *round) {
  Builder *builder = &reverser->builder;
  Tensors state = reverser->state;
  builder->ir->position = reverser->loop->position;
  Looping looping = loop_begin(builder, round ? "ran" : "back", count);
  Carried *carried = NEW_ARRAY(builder->ir->arena, Carried, state.count);
  FOR_EACH (tensor, state) {
    Shape shape = tensor_shape(tensor);
    carried[tensor_at] = loop_carry(&looping, tensor->name, tensor->type, tensor->type, &shape);
    carried[tensor_at].initial = value_of_tensor(tensor);
    state.items[tensor_at] = carried[tensor_at].current.tensor;
  }
  const Index *own = round ? round : index_sub(index_plus(count, -1), looping.counter);
  if (reverser->length && !round) {
    builder_assume(builder,
                   expr_binary(PRIM_LT, expr_index(own), expr_load(reverser->length, NULL, NULL)));
    sweep_in_loop(reverser, index_constant(builder->ir, 1), own);
  } else {
    sweep_round(reverser, own);
  }
  FOR_EACH (tensor, state)
    carried[tensor_at].next = value_of_tensor(tensor);
  loop_end(&looping, carried, state.count, NULL);
  for (int i = 0; i < state.count; i++)
    state.items[i] = carried[i].result.tensor;
}

void differentiate_loop(Backward *backward, const Stage *loop) {
  LoopReverser reverser = {backward, (Stage *)loop,
                           .builder = {backward->ir, .function = backward->function}};
  prepare_loop(&reverser);
  const Index *bound = loop->repeat->counter->end;
  const Expr *count = loop->fields[0].value;
  if (count != expr_index(bound))
    builder_assume(&reverser.builder,
                   expr_is_prim(count, PRIM_SELECT)
                       ? count->operands[0]
                       : expr_binary(PRIM_LT, expr_int(count->ir, TYPE_I64, 0), count));
  sweep_in_loop(&reverser, bound, NULL);
  FOR_EACH (track, reverser.tracks)
    if (track.adjoint >= 0 && map_get(&backward->active, track.link.given))
      give_adjoint(backward, track.link.given, reverser.state.items[track.adjoint]);
}
