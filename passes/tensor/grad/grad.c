// Reverse-mode automatic differentiation. The stages are visited last to first, and each adds its
// share to the adjoints of what it reads:
//
//   h[i] = exp(x[i]);  y = sum(h[i] * w[i])     gains     d_h[i] = d_y * w[i];  d_x[i] = d_h[i] *
//   h[i]
//
// It only appends stages: the passes that follow drop the forward ones that it does not read, and
// fuse the rest.
#include "passes/tensor/grad/grad.h"

#include "ir/numpy/complex.h"
#include "ir/numpy/fourier.h"
#include "ir/tensor/repeat.h"
#include "passes/tensor/grad/backward.h"
#include "passes/tensor/grad/signature.h"
#include "passes/tensor/tensor.h"

// Takes the results away from their arguments, but for the float outputs if those remain.
static void release_results(const Function *function, bool outputs_remain) {
  FOR_EACH (stage, function->stages)
    for (int i = 0; i < stage->field_count; i++) {
      Tensor *tensor = stage->fields[i].tensor;
      if (tensor->param &&
          !(outputs_remain && tensor->param->kind == PARAM_OUTPUT && type_is_float(tensor->type)))
        tensor->param = NULL;
    }
}

// An output whose length depends on the data starts from what the caller had in it, which a
// gradient function is not given.
static void zero_old_outputs(Backward *backward) {
  Function *function = backward->function;
  Rewriter rewriter = rewriter_create(function->ir, NULL, NULL);
  Stages forward = function->stages;
  function->stages = (Stages){0};
  FOR_EACH (param, function->params)
    if (param->lengths)
      map_put(&rewriter.tensors, param->tensor,
              append_map(backward, param->name, tensor_axes(param->tensor),
                         expr_int(function->ir, param->type, 0))
                  ->tensor);
  FOR_EACH (stage, forward) {
    if (rewriter.tensors.count)
      rewrite_stage(&rewriter, stage);
    PUSH(function->ir->arena, function->stages, stage);
  }
}

// The transform that a stage ends, or NULL.
static const Spectrum *spectrum_of(const Function *function, const Stage *stage) {
  FOR_EACH (spectrum, function->spectra)
    if (spectrum.result->stage == stage)
      return &function->spectra.items[spectrum_at];
  return NULL;
}

// A transform counts as one step from its signal to its result, so the stages between are idle.
static bool reads_active(const Backward *backward, const Stage *stage) {
  const Spectrum *ended = spectrum_of(backward->function, stage);
  if (ended)
    return map_get(&backward->active, ended->signal) != NULL;
  Tensors inputs = stage_inputs(stage);
  FOR_EACH (input, inputs) {
    bool is_signal = false;
    FOR_EACH (spectrum, backward->function->spectra)
      is_signal |= spectrum.signal == input;
    if (!is_signal && map_get(&backward->active, input))
      return true;
  }
  return false;
}

static void spread_activity(Backward *backward, const Function *function);

// What a round makes active is so in the next, up to a fixed point.
static void spread_through_loop(Backward *backward, const Repeat *repeat) {
  Map *active = &backward->active;
  const Facts *outer = backward->ir->facts;
  Function body = repeat_body(backward->function, repeat, &backward->ir->facts);
  for (uint32_t before = 0; before != active->count;) {
    before = active->count;
    FOR_EACH (link, repeat->links)
      if (map_get(active, link.given) || map_get(active, repeat_next(repeat, link.param))) {
        map_add(active, link.param->tensor);
        map_add(active, link.result ? link.result : link.given);
      }
    spread_activity(backward, &body);
  }
  backward->ir->facts = outer;
}

static void spread_activity(Backward *backward, const Function *function) {
  Map idle = find_idle_shifts(function);
  FOR_EACH (stage, function->stages) {
    bool is_active = reads_active(backward, stage);
    if (is_active && stage->repeat)
      spread_through_loop(backward, stage->repeat);
    for (int i = 0; is_active && i < stage->field_count; i++) {
      const Tensor *tensor = stage->fields[i].tensor;
      if (type_is_float(tensor->type) && !map_get(&idle, tensor))
        map_add(&backward->active, tensor);
    }
  }
}

static void plant_seed(Backward *backward, const Tensor *output, const Param *seed) {
  Cotangent *cotangent = cotangent_of(backward, output);
  DType type = adjoint_type(seed->type);
  backward->ir->position = seed->position;
  const Expr *given = expr_as_type(type, tensor_at(seed->tensor, cotangent->axes));
  cotangent_add(backward, cotangent,
                (Adjoint){.value = expr_select(param_is_present(seed), given,
                                               expr_int(backward->ir, type, 0))});
}

static void plant_seeds(Backward *backward, Stages forward, Pairings seeds) {
  Map seed_of = {.arena = backward->ir->arena};
  FOR_EACH (seed, seeds)
    map_put(&seed_of, seed.primal, seed.adjoint);
  FOR_EACH (stage, forward)
    for (int i = 0; i < stage->field_count; i++) {
      const Tensor *tensor = stage->fields[i].tensor;
      if (tensor->param && map_get(&backward->active, tensor))
        plant_seed(backward, tensor, map_get(&seed_of, tensor->param));
    }
}

static void differentiate_map(Backward *backward, const Stage *stage) {
  Element here = element_at(stage->axes);
  transpose_expr(backward, stage->fields[0].value,
                 element_adjoint(backward, stage->fields[0].tensor, &here), stage->axes);
}

// The adjoint of the transform is its inverse, not scaled.
static void differentiate_spectrum(Backward *backward, const Spectrum *spectrum) {
  Builder builder = {.ir = backward->ir, .function = backward->function};
  Value given =
      value_of_interleaved(cotangent_of(backward, spectrum->result)->adjoint.value->tensor);
  Transform adjoint = {.axis = spectrum->axis, .is_inverse = true, .norm = NORM_FORWARD};
  Tensor *passed = value_interleave(&builder, value_fourier(&builder, given, adjoint)).tensor;
  Cotangent *cotangent = cotangent_of(backward, spectrum->signal);
  cotangent_add(backward, cotangent, (Adjoint){.value = tensor_at(passed, cotangent->axes)});
}

static void differentiate_stage(Backward *backward, const Stage *stage) {
  static void (*const rules[])(Backward *backward,
                               const Stage *stage) = {[STAGE_MAP] = differentiate_map,
                                                      [STAGE_REDUCE] = differentiate_reduction,
                                                      [STAGE_SCAN] = differentiate_scan,
                                                      [STAGE_SCATTER] = differentiate_scatter,
                                                      [STAGE_LOOP] = differentiate_loop};
  bool is_reached = false;
  Tensors results = stage_results(stage);
  FOR_EACH (result, results) {
    const Cotangent *cotangent = map_get(&backward->cotangents, result);
    is_reached |= cotangent && cotangent->adjoint.value;
  }
  backward->ir->position = stage->position;
  const Spectrum *spectrum = spectrum_of(backward->function, stage);
  if (is_reached && spectrum)
    differentiate_spectrum(backward, spectrum);
  else if (is_reached)
    rules[stage->kind](backward, stage);
}

void sweep_back(Backward *backward, Stages stages) {
  FOR_EACH_REVERSED (stage, stages)
    differentiate_stage(backward, stage);
}

static void store_gradient(Backward *backward, Pairing result) {
  const Cotangent *cotangent = cotangent_of(backward, result.primal->tensor);
  const Expr *sum = cotangent->adjoint.value;
  DType type = result.adjoint->type;
  backward->ir->position = result.adjoint->position;
  const Expr *value = sum ? expr_as_type(type, sum) : expr_int(backward->ir, type, 0);
  append_map(backward, result.adjoint->name, cotangent->axes, value)->tensor->param =
      result.adjoint;
}

// The gradient of a bias is a sum down the rows, which can join the kernel that works along them
// only if that comes first. So vectors that nothing larger depends on go last.
static void postpone_vectors(Function *function) {
  Map early = {.arena = function->ir->arena};
  FOR_EACH (stage, function->stages)
    if (stage->fields[0].tensor->rank > 1)
      map_add(&early, stage);
  put_stages_first(function, &early);
}

void differentiate(Function *function) {
  Map empty = {.arena = function->ir->arena};
  Backward backward = {function->ir, function, empty, .cotangents = empty};
  zero_old_outputs(&backward);
  release_results(function, true);
  remove_dead_stages(function);
  share_stages(function);
  rewrite_stages(function, cast_rule, NULL);
  GradientSignature signature = change_signature(function);
  FOR_EACH (result, signature.results)
    map_add(&backward.active, result.primal->tensor);
  spread_activity(&backward, function);
  Stages forward = function->stages;
  plant_seeds(&backward, forward, signature.seeds);
  release_results(function, false);
  sweep_back(&backward, forward);
  FOR_EACH (result, signature.results)
    store_gradient(&backward, result);
  function->spectra.count = 0;
  remove_dead_stages(function);
  postpone_vectors(function);
}
