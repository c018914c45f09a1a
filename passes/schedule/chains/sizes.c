// Where sizes are open, a chain gets a second way to run, for those that do not suit its blocks.
// A softmax keeps its kernel, which is then planned row by row. Anything else comes apart into the
// kernels that it would have been, whose temporaries take room only in the calls that run them.
#include "ir/tensor/conditions.h"
#include "passes/schedule/chains/chain.h"
#include "passes/schedule/copies.h"
#include "passes/schedule/fission.h"
#include "passes/schedule/schedule.h"

static bool reads_members_at_own_point(const Map *members, const Stage *stage) {
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes) {
    const Stage *producer = node->kind == EXPR_LOAD ? node->tensor->stage : NULL;
    if (producer && map_get(members, producer) && node != tensor_at(node->tensor, producer->axes))
      return false;
  }
  return true;
}

// A contraction starts a piece, which only elementwise work joins. Any other piece takes rows
// through its stages.
static bool joins_piece(const Kernel *whole, Kernel *piece, const Map *members,
                        const Stage *stage) {
  if (stage_is_contraction(stage))
    return false;
  if (stage_is_contraction(piece->stages.items[0]))
    return !stage->reduced.count && axes_same(stage->axes, piece->rows) &&
           reads_members_at_own_point(members, stage);
  piece->rows = whole->rows;
  return true;
}

Kernels cut_at_contractions(Schedule *schedule, Kernel *kernel) {
  return cut_into_pieces(schedule, kernel, joins_piece);
}

static void add_pieces(Schedule *schedule, Kernel *kernel) {
  Kernels pieces = cut_at_contractions(schedule, kernel);
  FOR_EACH (piece, pieces) {
    piece->when = kernel->when;
    PUSH(stage_context(piece->stages.items[0])->arena, schedule->kernels, piece);
  }
}

bool was_chain(const Kernel *kernel) {
  bool has_later_contraction = false;
  FOR_EACH (stage, kernel->stages) {
    if (!may_be_in_chain(kernel->rows, stage) || stage->kind == STAGE_SCAN)
      return false;
    has_later_contraction |=
        stage_at && stage->axes.count > kernel->rows.count && stage_is_contraction(stage);
  }
  return has_later_contraction;
}

static void split_kernel(Schedule *schedule, Kernel *kernel, const Chain *chain,
                         const Expr *suits) {
  Rewriter copier = rewriter_create(suits->ir, NULL, NULL);
  Kernel *other = kernel_rewrite(&copier, kernel);
  kernel->when = suits;
  other->when = expr_unary(PRIM_NOT, suits);
  PUSH(suits->ir->arena, schedule->kernels, kernel);
  if (has_softmax(chain))
    PUSH(suits->ir->arena, schedule->kernels, other);
  else
    add_pieces(schedule, other);
}

static bool split_by_sizes(Variant *variant, Kernel *kernel, void *state) {
  (void)state;
  Ir *ir = variant->body->ir;
  ir->position = kernel->stages.items[0]->position;
  Chain chain;
  bool is_open = !kernel->when && !kernel->root;
  const Expr *suits = is_open && read_chain(kernel, &chain) ? suits_one_kernel(&chain) : NULL;
  Verdict verdict = suits ? decide(NULL, suits) : is_open && was_chain(kernel) ? NEVER : ALWAYS;
  if (verdict == ALWAYS)
    PUSH(ir->arena, variant->schedule->kernels, kernel);
  else if (verdict == NEVER)
    add_pieces(variant->schedule, kernel);
  else
    split_kernel(variant->schedule, kernel, &chain, suits);
  return verdict != ALWAYS;
}

bool split_chains_by_sizes(Variant *variant) {
  return !variant->target.is_gpu && rebuild_kernels(variant, split_by_sizes, NULL);
}
