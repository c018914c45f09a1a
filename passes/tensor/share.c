// Computes equal stages once, such as the mean that `var` takes beside the user's own. Stages are
// compared after their axes are renamed to standard ones.
#include "ir/tensor/rewrite.h"
#include "passes/tensor/tensor.h"

// The standard axis for each position in a domain and each range.
typedef struct Standard {
  int position;
  const Index *begin, *end;
} Standard;

static bool same_standard(const void *first, const void *second) {
  const Standard *a = first;
  const Standard *b = second;
  return a->position == b->position && a->begin == b->begin && a->end == b->end;
}

static const Var *standard_axis(Map *standards, Standard key) {
  uint64_t hash = hash_pointer(hash_pointer((uint64_t)key.position, key.begin), key.end);
  const Var *axis = map_find(standards, &key, hash, same_standard);
  if (!axis) {
    axis = axis_between("axis", key.begin, key.end);
    map_insert(standards, arena_copy(standards->arena, &key, sizeof key), hash, same_standard,
               axis);
  }
  return axis;
}

static Stage *standard_form(Ir *ir, Map *standards, const Stage *stage) {
  Rewriter rewriter = rewriter_create(ir, NULL, NULL);
  Axes domain = stage_domain(stage);
  FOR_EACH (axis, domain) {
    Standard key = {axis_at, rewrite_index(&rewriter, axis->begin),
                    rewrite_index(&rewriter, axis->end)};
    map_put(&rewriter.vars, axis, standard_axis(standards, key)->index);
  }
  Stage *form = arena_copy(ir->arena, stage, sizeof *stage);
  rewrite_stage(&rewriter, form);
  return form;
}

static bool same_in_order(Axes a, Axes b) {
  FOR_EACH (axis, a)
    if (axes_find(b, axis) != axis_at)
      return false;
  return a.count == b.count;
}

static bool same_stage(const void *first, const void *second) {
  const Stage *a = first;
  const Stage *b = second;
  if (a->kind != b->kind || a->field_count != b->field_count || !same_in_order(a->axes, b->axes) ||
      !same_in_order(a->reduced, b->reduced))
    return false;
  for (int i = 0; i < a->field_count; i++)
    if (a->fields[i].value != b->fields[i].value || a->fields[i].initial != b->fields[i].initial ||
        a->fields[i].merge != b->fields[i].merge)
      return false;
  return true;
}

// A transform that is yet to be differentiated must stay the only reader of its signal.
static bool may_share(const Function *function, const Stage *stage) {
  FOR_EACH (spectrum, function->spectra)
    if (spectrum.signal->stage == stage)
      return false;
  for (int i = 0; i < stage->field_count; i++)
    if (stage->fields[i].tensor->param)
      return false;
  return stage->kind != STAGE_SCATTER && stage->kind != STAGE_LOOP && !stage->directives.count;
}

bool share_stages(Function *function) {
  Ir *ir = function->ir;
  Map standards = {.arena = ir->scratch};
  Map known = standards;
  Map replacements = standards;
  Stages all = function->stages;
  function->stages = (Stages){0};
  FOR_EACH (stage, all) {
    Rewriter rewriter = rewriter_create(ir, NULL, NULL);
    rewriter.tensors = replacements;
    if (replacements.count)
      rewrite_stage(&rewriter, stage);
    const Stage *form = may_share(function, stage) ? standard_form(ir, &standards, stage) : NULL;
    uint64_t hash = form ? hash_pointer(0, form->fields[0].value) : 0;
    const Stage *twin = form ? map_find(&known, form, hash, same_stage) : NULL;
    for (int i = 0; twin && i < stage->field_count; i++)
      map_put(&replacements, stage->fields[i].tensor, twin->fields[i].tensor);
    if (form && !twin)
      map_insert(&known, form, hash, same_stage, stage);
    if (!twin)
      PUSH(ir->arena, function->stages, stage);
  }
  return function->stages.count < all.count;
}
