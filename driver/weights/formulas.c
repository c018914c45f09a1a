// A large result is made in slices along its first axis, so that only one is in memory at a time.
#include "driver/weights/formulas.h"

#include <math.h>

#include "codegen/jit.h"
#include "driver/compile/batch.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/interpret.h"
#include "ir/tensor/rewrite.h"
#include "ir/text/text.h"

enum { MOST_INTERPRETED_STEPS = 1 << 16, SLICE_BYTES = 64 << 20 };

static Target unfused_target(void) {
  Target target = target_of_level(HOST_ARCHITECTURE, 1);
  target.has_fma = false;
  return target;
}

typedef struct ConstFormula {
  Unit *unit;
  Array result;
  int sources;
  int64_t slice; // the length of one, or 0
  bool is_compiled;
} ConstFormula;

struct Formulas {
  Diagnostics *diagnostics;
  Map by_text;
  Jit *code;
};

static double count_steps(const Function *function) {
  double steps = 0;
  FOR_EACH (stage, function->stages) {
    double own = stage_nodes(stage).count;
    Axes domain = stage_domain(stage);
    FOR_EACH (axis, domain)
      own *= fmax((double)axis_extent(axis)->range.high, 1);
    steps += own;
  }
  return steps;
}

// The function gains an attr, and gives the slice that starts there.
static void cut_slice(Function *function, Tensor *whole, int64_t length) {
  Ir *ir = function->ir;
  Param *output = LAST(function->params);
  Param *first = param_create(ir, PARAM_ATTR, "first", TYPE_I64);
  PUSH(ir->arena, function->params, first);
  const Index *start = first->symbol->index;
  function_require(function, condition_within(start, index_plus(whole->shape[0], 1 - length)),
                   KILN_BAD_SIZE, "the slice is in the result");
  Axes axes = tensor_axes(whole);
  axes.items[0] = axis_create("slice", index_constant(ir, length));
  const Index *subscripts[MAX_RANK];
  axes_as_subscripts(axes, subscripts);
  subscripts[0] = index_add(subscripts[0], start);
  whole->param = NULL;
  Stage *stage = stage_create(ir, STAGE_MAP, axes, (Axes){0});
  Tensor *slice = stage_add_field(stage, "slice", expr_load(whole, subscripts, NULL), NULL, NULL);
  param_set_shape(output, slice->shape, slice->rank);
  slice->param = output;
  PUSH(ir->arena, function->stages, stage);
}

static ConstFormula read_formula(Diagnostics *diagnostics, const char *text) {
  Unit *unit = formula_parse(text, diagnostics);
  Function *function = unit->function;
  const Tensor *output = LAST(function->params)->tensor;
  ConstFormula formula = {unit,
                          {.type = output->type, .rank = output->rank},
                          function->params.count - 1,
                          .is_compiled = count_steps(function) > MOST_INTERPRETED_STEPS};
  for (int i = 0; i < output->rank; i++)
    formula.result.shape[i] = output->shape[i]->range.low;
  int64_t slices = (int64_t)(array_bytes(&formula.result) / SLICE_BYTES) + 1;
  Stage *last = LAST(function->stages);
  if (slices > 2 && last->kind == STAGE_MAP && last->fields[0].tensor->param) {
    formula.slice = (formula.result.shape[0] + slices - 1) / slices;
    cut_slice(function, last->fields[0].tensor, formula.slice);
  }
  return formula;
}

static void unload(void *code) {
  jit_destroy(code);
}

// The user's settings for the passes are about the user's own functions.
static Jit *compile_formulas(const Pipeline *pipeline, Units units) {
  Diagnostics *diagnostics = pipeline->diagnostics;
  Pipeline plain = pipeline_create(diagnostics);
  plain.cache = pipeline->cache;
  plain.workers.threads = pipeline->workers.threads;
  PUSH(diagnostics->arena, plain.manager.disabled_passes, "precompute");
  PUSH(diagnostics->arena, plain.manager.disabled_passes, "choose");
  Text object = batch_module(batch_for_jit(&plain, units), JIT_CODE, NULL);
  Jit *code = jit_link(units, object, (JitImports){0}, diagnostics);
  if (!code)
    give_up(diagnostics);
  arena_defer(diagnostics->arena, unload, code);
  return code;
}

Formulas *formulas_load(Pipeline *pipeline, Names texts) {
  Arena *arena = pipeline->diagnostics->arena;
  Formulas *formulas = NEW(arena, Formulas);
  *formulas = (Formulas){pipeline->diagnostics, .by_text = {.arena = arena}};
  Units compiled = {0};
  FOR_EACH (text, texts) {
    if (map_get_named(&formulas->by_text, text))
      continue;
    ConstFormula formula = read_formula(pipeline->diagnostics, text);
    map_put_named(&formulas->by_text, text, arena_copy(arena, &formula, sizeof formula));
    if (!formula.is_compiled)
      continue;
    formula.unit->symbol = arena_format(arena, "formula_%d", compiled.count);
    PUSH(arena, formula.unit->targets, unfused_target());
    PUSH(arena, compiled, formula.unit);
  }
  formulas->code = compiled.count ? compile_formulas(pipeline, compiled) : NULL;
  return formulas;
}

Array formula_result(const Formulas *formulas, const char *text) {
  return ((const ConstFormula *)map_get_named(&formulas->by_text, text))->result;
}

static void call(const Formulas *formulas, const ConstFormula *formula, const Argument *arguments) {
  kiln_context alone = {.size = sizeof alone, .threads = 1};
  int status = formula->is_compiled ? jit_call(formulas->code, formula->unit, arguments, &alone)
                                    : interpret(formula->unit->function, arguments);
  if (status != KILN_OK)
    fail(formulas->diagnostics, NOWHERE, "cannot compute a const from others: %s",
         kiln_status_message(status));
}

// The last slice overlaps the one before.
void formula_run(const Formulas *formulas, const char *text, const Array *sources, Array result) {
  const ConstFormula *formula = map_get_named(&formulas->by_text, text);
  Argument *arguments = NEW_ARRAY(formulas->diagnostics->arena, Argument, formula->sources + 2);
  for (int i = 0; i < formula->sources; i++)
    arguments[i].data = sources[i].data;
  Argument *output = &arguments[formula->sources];
  output->data = result.data;
  if (!formula->slice)
    call(formulas, formula, arguments);
  for (int64_t done = 0; formula->slice && done < result.shape[0]; done += formula->slice) {
    int64_t first =
        done < result.shape[0] - formula->slice ? done : result.shape[0] - formula->slice;
    size_t row = array_bytes(&result) / (size_t)result.shape[0];
    output->data = (char *)result.data + (size_t)first * row;
    output[1].scalar = scalar_from_int(TYPE_I64, first);
    call(formulas, formula, arguments);
    span_release((ByteSpan){output->data, (size_t)formula->slice * row, result.is_mapped});
  }
  for (int i = 0; i < formula->sources; i++)
    span_release(array_span(&sources[i]));
}
