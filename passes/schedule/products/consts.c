// A pack that depends only on consts becomes a derived const, and its loops are dropped. It lies in
// panels along the lanes, [lanes / PANEL_WIDTH, the other axes..., PANEL_WIDTH], so that all
// targets and cases share it.
#include "ir/index/prove.h"
#include "ir/schedule/schedule.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"
#include "passes/schedule/products/panels.h"
#include "passes/schedule/products/products.h"
#include "passes/schedule/schedule.h"

typedef struct Packer {
  Function *function;
  Map buffers; // by const
  Map packs;   // from a local to its Panels
  Map homes;   // from a large const to the Panels that have all of it
  bool is_for_gpu;
} Packer;

bool is_packed_at_compile_time(const Stage *pack) {
  if (pack->kind != STAGE_MAP || !pack->fields[0].value->has_loads || pack->axes.count >= MAX_RANK)
    return false;
  const Expr *value = pack->fields[0].value;
  while (value->kind == EXPR_PRIM && value->operands[0]->has_loads)
    value = value->operands[0];
  if (value->kind == EXPR_LOAD && !tensor_is_const(value->tensor))
    return false;
  FOR_EACH (axis, pack->axes)
    if (!index_is(axis->begin, 0) || !is_static_index(axis->end) || axis->end->range.high < 1 ||
        axes_without(axis->end->axes, pack->axes).count)
      return false;
  Statics statics = statics_create(value->ir->scratch);
  return is_static(&statics, pack->fields[0].value);
}

static Tensor *buffer_of(Packer *packer, const Param *constant) {
  if (!map_get(&packer->buffers, constant))
    map_put(&packer->buffers, constant, buffer_create(constant->tensor, constant));
  return map_get(&packer->buffers, constant);
}

// Says whether that left the nest empty.
static bool remove_leaf(Nest *nest, const Stage *stage) {
  int kept = 0;
  FOR_EACH (child, nest->body)
    if (child.loop ? !remove_leaf(child.loop, stage) : child.compute->stage != stage)
      nest->body.items[kept++] = child;
  nest->body.count = kept;
  return !kept;
}

static const Expr *read_panels(Rewriter *rewriter, const Expr *load) {
  const Panels *panels = load->kind == EXPR_LOAD ? map_get(rewriter->state, load->tensor) : NULL;
  return panels ? panels_load(panels, load->indices, load_guard(load)) : load;
}

static bool pack_in_kernel(Packer *packer, Kernel *kernel) {
  Stages all = kernel->stages;
  Stages kept = {0};
  Rewriter rewriter = rewriter_create(packer->function->ir, read_panels, &packer->packs);
  FOR_EACH (stage, all) {
    const Compute *leaf = nest_find(kernel->root, stage);
    if (leaf->local.layout != LOCAL_PANELS || !is_packed_at_compile_time(stage) ||
        axis_is_ragged(leaf->parent->axis) ||
        !is_pack_of_modest_size(stage->fields[0].value, stage->axes)) {
      if (kept.count < stage_at)
        rewrite_stage(&rewriter, stage);
      PUSH(rewriter.ir->arena, kept, stage);
      continue;
    }
    Panels *panels = panels_create(packer->function, stage, leaf->parent->axis);
    panels->buffer = buffer_of(packer, panels->constant);
    map_put(&packer->packs, stage->fields[0].tensor, panels);
    if (panels->source && !map_get(&packer->homes, panels->source))
      map_put(&packer->homes, panels->source, panels);
    remove_leaf(kernel->root, stage);
  }
  kernel->stages = kept;
  return kept.count < all.count;
}

// The panels that a product of another function makes of a table.
static Panels *tied_panels(Packer *packer, Tensor *buffer) {
  const Index *const *shape = buffer->param->tensor->shape;
  const Var *row = axis_create("row", shape[0]);
  const Var *term = axis_create("term", shape[1]);
  const Index *at = index_add(index_mul(row->index, shape[1]), term->index);
  const Expr *value = expr_load(buffer, &at, NULL);
  if (lies_in_pairs(value, term)) {
    const Var *word = axis_create("word", index_div(shape[1], index_constant(buffer->ir, 2)));
    value = encode_terms(value, (Encoding){.terms = 2}, term, word->index);
    term = word;
  }
  Stage pack = {STAGE_MAP, .axes = axes_joined(axes_of(row), axes_of(term)), .field_count = 1,
                .fields = {{.value = value}}, .position = buffer->ir->position};
  Panels *panels = panels_create(packer->function, &pack, row);
  panels->buffer = buffer_of(packer, panels->constant);
  return panels;
}

static bool is_looked_up(const Expr *load) {
  return load->tensor->param->is_tied && load->indices[0]->has_values;
}

// Any other load of a large const, such as a tied embedding's, reads the panels that have it. Where
// there are none, integers of 4 bits still lie two to a byte.
static const Expr *read_only_copy(Rewriter *rewriter, const Expr *load) {
  Packer *packer = rewriter->state;
  if (load->kind != EXPR_LOAD || !is_large_const(load->tensor))
    return load;
  const Panels *home = map_get(&packer->homes, load->tensor->param);
  if (!home && is_looked_up(load) && !packer->is_for_gpu)
    map_put(&packer->homes, load->tensor->param, home = tied_panels(packer, load->tensor));
  if (home && home->source)
    return panels_element(home, load);
  if (!has_nibbles(load))
    return load;
  return nibble_in_pairs(buffer_of(packer, derive_pairs(packer->function, load->tensor)), load);
}

static bool visit_kernels(Packer *packer, const Unit *unit, bool packs) {
  Ir *ir = unit->function->ir;
  bool changed = false;
  FOR_EACH (variant, unit->variants)
    FOR_EACH (kernel, variant->schedule->kernels) {
      ir->facts = rounds_facts(kernel->rounds, variant->facts);
      if (packs) {
        changed |= kernel->root && pack_in_kernel(packer, kernel);
        continue;
      }
      Rewriter rewriter = rewriter_create(ir, read_only_copy, packer);
      FOR_EACH (stage, kernel->stages)
        changed |= rewrite_stage(&rewriter, stage);
    }
  return changed;
}

bool pack_consts(Unit *unit) {
  Function *function = unit->function;
  if (!function->consts.count)
    return false;
  const Facts *facts = function->ir->facts;
  Map empty = {.arena = function->ir->arena};
  Packer packer = {function, empty, empty, empty, unit_is_gpu(unit)};
  bool changed = visit_kernels(&packer, unit, true);
  changed |= visit_kernels(&packer, unit, false);
  function->ir->facts = facts;
  FOR_EACH (variant, unit->variants)
    variant->body->consts = function->consts;
  return changed;
}
