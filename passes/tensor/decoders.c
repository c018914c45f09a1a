// A GPU's contraction decodes quantized operands as it loads them. Stored as floats, they would
// take several times the traffic of the whole product, unless that has very many rows.
#include "ir/remarks.h"
#include "ir/tensor/dead.h"
#include "ir/tensor/rewrite.h"
#include "passes/estimate.h"
#include "passes/schedule/chains/chain.h"
#include "passes/tensor/tensor.h"

enum { MOST_NODES = 20, MANY_USES = 1024 };

// Its largest operand has bytes, and no stage needs to be kept longer for it.
static bool is_decoder(const Stage *map) {
  Exprs nodes = stage_nodes(map);
  const Expr *largest = NULL;
  FOR_EACH (node, nodes) {
    if (node->has_checks || (node->kind == EXPR_PRIM && prim_info(node->prim)->is_math) ||
        (node->kind == EXPR_LOAD && node->tensor->param && param_is_written(node->tensor->param)))
      return false;
    if (node->kind == EXPR_LOAD && (!largest || estimate_index(tensor_size(node->tensor)) >
                                                    estimate_index(tensor_size(largest->tensor))))
      largest = node;
  }
  const Tensor *result = map->fields[0].tensor;
  return nodes.count <= MOST_NODES && !result->param && !map->only_if &&
         type_is_float(result->type) && largest && type_bytes(largest->type) == 1 &&
         largest->type != TYPE_BOOL && axes_same(largest->axes, map->axes);
}

// Halves can be copied without passing through registers, which repays storing them.
static const Expr *decode(Rewriter *rewriter, const Expr *load) {
  const Stage *reader = rewriter->state;
  Stage *map = load_producer(load, STAGE_MAP);
  if (!map || !is_decoder(map) || !axes_meet(load->axes, reader->reduced))
    return load;
  const Index *uses = index_constant(load->ir, 1);
  FOR_EACH (axis, reader->axes)
    uses = axes_contain(load->axes, axis) ? uses : index_times_size(uses, axis->end);
  if (type_bytes(load->type) == 2 && uses->range.low >= MANY_USES)
    return load;
  REMARK_ON_STAGE(map, REMARK_INLINED, "a GPU decodes it in registers");
  return load_inlined(load);
}

bool inline_decoders(Variant *variant) {
  bool changed = false;
  FOR_EACH (stage, variant->body->stages) {
    Rewriter rewriter = rewriter_create(variant->body->ir, decode, stage);
    changed |=
        variant->target.is_gpu && stage_is_contraction(stage) && rewrite_stage(&rewriter, stage);
  }
  if (changed)
    remove_dead_stages(variant->body);
  return changed;
}
