// Overlapped tiling, as in Halide's `compute_at` and in PolyMage. A kernel arrives with producers
// that are whole locals, and so with no rows:
//
//     map   p[y in 0..H, x]        = f(y, x)
//     store out[y in 0..H - 2, x]  = p[y, x] + p[y + 1, x] + p[y + 2, x]
//
// It leaves with a row for each block of the consumer, in which each producer has a window:
//
//     map   p[c, y in 0..min(34, H), x]    = f(o + y, x)     with o = min(32 * c, H - min(34, H))
//     store out[c, y in block c, x]        = p[c, y - o, x] + ...
//
// Neighbouring windows overlap, so their halos are computed twice, but no block needs another. A
// window that would leave its tensor is pushed back inside. So all have one size, and a producer
// computes only points that it would have computed anyway, with no guards.
#include "passes/schedule/windows.h"
#include "ir/tensor/rewrite.h"
#include "passes/schedule/chunks.h"
#include "passes/schedule/footprints.h"

// What becomes of one stage.
typedef struct WindowPiece {
  Stage *stage; // over the new axes, but still with the old locals
  Axes old_axes;
  const Var *axes[MAX_RANK];      // for each old one; NULL where the window is one point
  const Index *origins[MAX_RANK]; // the old subscript at which the new one is 0
} WindowPiece;

typedef struct WindowCutter {
  Ir *ir;
  FootprintFrame frame;
  Rewriter blocked;  // from the consumer's axes to those over one block
  Map pieces;        // by old stage
  Map loads;         // of each old stage, as Exprs over the new axes
  Map locals;        // from old to new
  Axes blocked_axes; // as they are afterwards, also those that fit in one block
} WindowCutter;

static bool is_producer(const Stage *stage) {
  return stage_directive(stage, DIRECTIVE_COMPUTE_AT) != NULL;
}

static void cut_consumer_axis(WindowCutter *cutter, Directive block) {
  const Var *axis = block.axes.items[0];
  if (block.size == 1) {
    PUSH(cutter->ir->arena, cutter->frame.rows, axis);
    return;
  }
  const Index *size = index_constant(cutter->ir, block.size);
  if (prove_at_most(NULL, axis->end, size))
    return;
  Split split = cut_axis(axis, size);
  PUSH(cutter->ir->arena, cutter->frame.rows, split.chunk);
  map_put(&cutter->frame.blocks, split.within, size);
  map_put(&cutter->blocked.vars, axis, split.within->index);
}

static WindowPiece *start_piece(WindowCutter *cutter, const Stage *old) {
  WindowPiece *piece = MAP_RECORD(&cutter->pieces, old, WindowPiece);
  *piece = (WindowPiece){arena_copy(cutter->ir->arena, old, sizeof *old), .old_axes = old->axes};
  return piece;
}

static void note_loads(WindowCutter *cutter, const Stage *reader) {
  Exprs nodes = stage_nodes(reader);
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD && tensor_is_local(node->tensor)) {
      Exprs *loads = MAP_RECORD(&cutter->loads, node->tensor->stage, Exprs);
      PUSH(cutter->ir->arena, *loads, node);
    }
}

static WindowPiece *cut_consumer(WindowCutter *cutter, const Stage *old) {
  WindowPiece *piece = start_piece(cutter, old);
  rewrite_stage(&cutter->blocked, piece->stage);
  FOR_EACH (axis, piece->stage->axes) {
    piece->axes[axis_at] = axes_contain(cutter->frame.rows, axis) ? NULL : axis;
    piece->origins[axis_at] = index_constant(cutter->ir, 0);
  }
  return piece;
}

static Subscripts subscripts_along(const WindowCutter *cutter, const Stage *producer,
                                   int dimension) {
  const Exprs *loads = map_get(&cutter->loads, producer);
  Map seen = {.arena = cutter->ir->arena};
  Subscripts subscripts = {0};
  for (int i = 0; loads && i < loads->count; i++)
    if (map_add(&seen, loads->items[i]->indices[dimension]))
      PUSH(seen.arena, subscripts, loads->items[i]->indices[dimension]);
  return subscripts;
}

// Without a halo a producer takes over its reader's axis, so that they can share their loops.
static const Var *shared_axis(const WindowCutter *cutter, const WindowPiece *piece,
                              Subscripts subscripts, int dimension) {
  const Var *axis = subscripts.count == 1 ? index_as_var(subscripts.items[0]) : NULL;
  if (!axis || !axis->is_axis || axes_contain(cutter->frame.rows, axis))
    return NULL;
  for (int i = 0; i < dimension; i++)
    if (piece->axes[i] == axis)
      return NULL;
  bool has_fixed_room = axis_is_plain(axis) || map_get(&cutter->frame.blocks, axis);
  return has_fixed_room && prove_at_most(NULL, axis->end, piece->old_axes.items[dimension]->end)
             ? axis
             : NULL;
}

static bool follows_blocks(const WindowCutter *cutter, Subscripts subscripts) {
  FOR_EACH (subscript, subscripts)
    FOR_EACH (axis, subscript->axes)
      if (axes_contain(cutter->frame.rows, axis) || map_get(&cutter->frame.blocks, axis))
        return true;
  return false;
}

static _Noreturn void refuse_unbounded(const Stage *producer, int dimension) {
  const Directive *request = stage_directive(producer, DIRECTIVE_COMPUTE_AT);
  fail(stage_context(producer)->diagnostics, request->position,
       "'%s' cannot be computed inside '%s', as one block may read it anywhere along '%s': a "
       "subscript there comes from data, wraps round, or strays ever further from another",
       stage_name(producer), request->consumer, producer->axes.items[dimension]->name);
}

static void choose_window(const WindowCutter *cutter, const Stage *old, WindowPiece *piece,
                          int dimension) {
  const Var *axis = old->axes.items[dimension];
  const Index *zero = piece->origins[dimension] = index_constant(cutter->ir, 0);
  Subscripts subscripts = subscripts_along(cutter, old, dimension);
  piece->axes[dimension] = axis;
  if (axes_contain(old->reduced, axis)) // a scan starts from the beginning
    return;
  const Var *shared = shared_axis(cutter, piece, subscripts, dimension);
  if (shared) {
    piece->axes[dimension] = shared;
    return;
  }
  Footprint footprint = find_footprint(&cutter->frame, subscripts, axis->end);
  if (!footprint.low && follows_blocks(cutter, subscripts))
    refuse_unbounded(old, dimension);
  if (!footprint.low)
    return;
  const Index *size = index_min(index_max(index_plus(footprint.spread, 1), zero), axis->end);
  piece->origins[dimension] = index_max(index_min(footprint.low, index_sub(axis->end, size)), zero);
  piece->axes[dimension] = index_is(size, 1) ? NULL : axis_create(axis->name, size);
}

static WindowPiece *cut_producer(WindowCutter *cutter, const Stage *old) {
  WindowPiece *piece = start_piece(cutter, old);
  Rewriter shifter = rewriter_create(cutter->ir, NULL, NULL);
  Rewriter renamer = shifter;
  FOR_EACH (axis, old->axes) {
    choose_window(cutter, old, piece, axis_at);
    const Var *own = piece->axes[axis_at];
    const Index *origin = piece->origins[axis_at];
    map_put(&shifter.vars, axis, own ? index_add(origin, own->index) : origin);
    map_put(&renamer.vars, axis, own ? own->index : index_constant(cutter->ir, 0));
  }
  piece->stage->directives = (Directives){0};
  rewrite_stage(&shifter, piece->stage);
  FOR_EACH (axis, old->reduced)
    map_put(&renamer.vars, axis, piece->stage->reduced.items[axis_at]->index);
  piece->stage->directives = rewrite_directives(&renamer, old->directives);
  return piece;
}

static const Expr *read_window(Rewriter *rewriter, const Expr *load) {
  const WindowCutter *cutter = rewriter->state;
  Tensor *local = load->kind == EXPR_LOAD ? map_get(&cutter->locals, load->tensor) : NULL;
  if (!local)
    return load;
  const WindowPiece *piece = map_get(&cutter->pieces, load->tensor->stage);
  const Index *subscripts[MAX_RANK];
  int rank = cutter->frame.rows.count;
  axes_as_subscripts(cutter->frame.rows, subscripts);
  for (int i = 0; i < load->index_count; i++)
    if (piece->axes[i])
      subscripts[rank++] = index_sub(load->indices[i], piece->origins[i]);
  return expr_load(local, subscripts, load_guard(load));
}

// The rows that number the blocks of some axes.
static Axes rows_along(const WindowCutter *cutter, Axes axes) {
  Axes rows = {0};
  FOR_EACH (axis, axes)
    if (map_get(&cutter->frame.blocks, axis))
      rows = axes_joined(rows, axis->begin->axes);
    else if (axes_contain(cutter->frame.rows, axis))
      rows = axes_joined(rows, axes_of(axis));
  return rows;
}

// Threads share the blocks, and an order holds for the blocks and then for the points in one.
static void translate_directives(const WindowCutter *cutter, Stage *stage) {
  Directives all = stage->directives;
  stage->directives = (Directives){0};
  FOR_EACH (directive, all) {
    Axes rows = rows_along(cutter, directive.axes);
    Axes inner = axes_without(directive.axes, cutter->frame.rows);
    if (directive.kind == DIRECTIVE_PARALLEL && axes_without(inner, cutter->blocked_axes).count)
      fail(cutter->ir->diagnostics, directive.position,
           "this 'parallel' cannot hold, as it names an axis inside the loop that another value is "
           "computed at");
    if (directive.kind == DIRECTIVE_PARALLEL || directive.kind == DIRECTIVE_ORDER)
      directive.axes = directive.kind == DIRECTIVE_ORDER ? axes_joined(rows, inner) : rows;
    if (!directive_info(directive.kind)->has_consumer)
      stage_add_directive(stage, directive);
  }
}

static Stage *finish_piece(WindowCutter *cutter, const Stage *old) {
  const WindowPiece *piece = map_get(&cutter->pieces, old);
  Stage *stage = piece->stage;
  stage->axes = cutter->frame.rows;
  for (int i = 0; i < old->axes.count; i++)
    stage->axes = axes_joined(stage->axes, axes_of(piece->axes[i]));
  if (stage->axes.count > MAX_RANK)
    fail(cutter->ir->diagnostics, old->position,
         "with its blocks, '%s' would have more than %d axes", stage_name(old), MAX_RANK);
  Rewriter rewriter = rewriter_create(cutter->ir, read_window, cutter);
  rewrite_stage(&rewriter, stage);
  translate_directives(cutter, stage);
  stage->field_count = stage_is_store(old);
  for (int i = 0; !stage_is_store(old) && i < old->field_count; i++) {
    Field field = stage->fields[i];
    map_put(&cutter->locals, field.tensor,
            stage_add_field(stage, field.tensor->name, field.value, field.initial, field.merge));
  }
  return stage;
}

// `fuse` sees to this; an edited dump may not. The consumer's stages must keep to their blocks.
static bool may_cut(const Kernel *kernel, Directives blocks) {
  Axes axes = {0};
  FOR_EACH (block, blocks)
    axes = axes_joined(axes, axes_without(block.axes, axes));
  FOR_EACH (stage, kernel->stages) {
    Axes own = is_producer(stage) ? (Axes){0} : axes;
    if (!axes_same(axes_among(stage_domain(stage), axes), own) || axes_meet(stage->reduced, axes) ||
        stage->kind == STAGE_SORT || stage->axes.count > MAX_RANK ||
        (is_producer(stage) && stage_is_store(stage)))
      return false;
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes) {
      const Stage *source = node->kind == EXPR_LOAD ? node->tensor->stage : NULL;
      for (int i = 0; source && !is_producer(source) && i < node->index_count; i++)
        if (is_producer(stage) || (axes_contain(axes, source->axes.items[i]) &&
                                   node->indices[i] != source->axes.items[i]->index))
          return false;
    }
  }
  return axes.count == blocks.count && axes_are_plain(axes);
}

static bool cut_kernel(Variant *variant, Kernel *kernel, void *state) {
  (void)state;
  Ir *ir = variant->body->ir;
  PUSH(ir->arena, variant->schedule->kernels, kernel);
  Directives blocks = {0};
  FOR_EACH (stage, kernel->stages)
    FOR_EACH (directive, stage->directives)
      if (directive.kind == DIRECTIVE_BLOCK && directive.axes.count)
        PUSH(ir->arena, blocks, directive);
  if (kernel->root || kernel->rows.count || !is_producer(kernel->stages.items[0]) ||
      !may_cut(kernel, blocks))
    return false;
  Map empty = {.arena = ir->arena};
  WindowCutter cutter = {ir,    {.blocks = empty}, rewriter_create(ir, NULL, NULL), empty,
                         empty, .locals = empty};
  FOR_EACH (block, blocks) {
    cut_consumer_axis(&cutter, block);
    PUSH(ir->arena, cutter.blocked_axes, rewrite_axis(&cutter.blocked, block.axes.items[0]));
  }
  FOR_EACH_REVERSED (stage, kernel->stages)
    note_loads(&cutter, (is_producer(stage) ? cut_producer : cut_consumer)(&cutter, stage)->stage);
  Stages all = kernel->stages;
  kernel->stages = (Stages){0};
  FOR_EACH (stage, all)
    PUSH(ir->arena, kernel->stages, finish_piece(&cutter, stage));
  kernel->rows = cutter.frame.rows;
  return true;
}

bool cut_into_blocks(Variant *variant) {
  return rebuild_kernels(variant, cut_kernel, NULL);
}
