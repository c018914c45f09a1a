// A stencil over interleaved pixels does the same in each channel, so a row is best taken as one
// run of numbers. `merge-axes` cannot see that where a subscript is clamped, or where stages have
// rows of different lengths:
//
//     y[x, c] = g[3 * min(x + 1, W - 1) + c]          y[j] = g[3 * min(j // 3 + 1, W - 1) + j % 3]
//
// That is `g[j + 3]` in the interior, and only the points of the borders need to divide.
#include "passes/estimate.h"
#include "passes/schedule/contraction.h"
#include "passes/schedule/copies.h"
#include "passes/schedule/interior.h"
#include "passes/schedule/profile.h"
#include "passes/schedule/reindex.h"
#include "passes/schedule/schedule.h"

enum { MOST_CHANNELS = 7, FEWEST_PIXELS = 16 };

// The loop must be one that can be peeled.
static bool has_pixels(const Kernel *kernel, const Var *channel) {
  if (!axis_is_plain(channel) || channel->end->range.low < 2 ||
      !index_is(channel->end, channel->end->range.low) || channel->end->range.low > MOST_CHANNELS)
    return false;
  Accesses accesses = accesses_of(kernel->stages);
  FOR_EACH (store, accesses)
    FOR_EACH (load, accesses)
      if (store.is_store && !load.is_store &&
          buffer_memory(store.buffer) == buffer_memory(load.buffer))
        return false;
  FOR_EACH (stage, kernel->stages)
    if (stage->axes.count < 2 || LAST(stage->axes) != channel || stage->directives.count ||
        estimate_extent(stage->axes.items[stage->axes.count - 2]) < FEWEST_PIXELS ||
        (stage->kind != STAGE_REDUCE && stage->reduced.count) ||
        stage->fields[0].value->has_checks || axes_meet(stage->reduced, kernel->rows) ||
        (stage_is_store(stage) && stage->fields[0].value->has_state) ||
        find_contraction(stage, &(const Var *){0}, &(const Var *){0}))
      return false;
  return true;
}

static bool is_even_inside(const Stage *stage) {
  const Var *run = LAST(stage->axes);
  Interior *interior = interior_create(run->end->ir, find_margins(stages_of((Stage *)stage), run));
  Exprs nodes = stage_nodes(interior_stage(interior, stage));
  FOR_EACH (node, nodes)
    for (int i = 0; i < node->index_count; i++)
      if (!index_stride(node->indices[i], run))
        return false;
  return !stage_is_store(stage) || is_contiguous(stage->subscripts[0], run);
}

// Each axis of pixels gets channels of its own, which are then no row of the kernel.
static Axes part_channels(Kernel *kernel, const Var *channel, Map *channels) {
  Ir *ir = channel->end->ir;
  Axes pixels = {0};
  FOR_EACH (stage, kernel->stages) {
    const Var *pixel = stage->axes.items[stage->axes.count - 2];
    if (!axes_contain(pixels, pixel)) {
      map_put(channels, pixel, pixels.count ? axis_create(channel->name, channel->end) : channel);
      PUSH(ir->arena, pixels, pixel);
    }
    Rewriter renamer = rewriter_create(ir, NULL, NULL);
    map_put(&renamer.vars, channel, ((const Var *)map_get(channels, pixel))->index);
    rewrite_stage(&renamer, stage);
  }
  if (pixels.count != 1 || !axes_contain(kernel->rows, pixels.items[0]))
    kernel->rows = axes_without(kernel->rows, axes_of(channel));
  return pixels;
}

static bool join_in(Variant *variant, Kernel *kernel, void *state) {
  (void)state;
  Ir *ir = variant->body->ir;
  PUSH(ir->arena, variant->schedule->kernels, kernel);
  Axes last = LAST(kernel->stages)->axes;
  if (kernel->root || !last.count || !has_pixels(kernel, LAST(last)))
    return false;
  Rewriter copier = rewriter_create(ir, NULL, NULL);
  Kernel *copy = kernel_rewrite(&copier, kernel);
  Map channels = {.arena = ir->arena};
  Axes pixels = part_channels(copy, LAST(last), &channels);
  FOR_EACH (pixel, pixels)
    if (!flatten_axes(copy, axes_joined(axes_of(pixel), axes_of(map_get(&channels, pixel)))))
      return false;
  FOR_EACH (stage, copy->stages)
    if (!is_even_inside(stage))
      return false;
  kernel->stages = copy->stages;
  kernel->rows = copy->rows;
  return true;
}

bool join_channels(Variant *variant) {
  return !variant->target.is_gpu && rebuild_kernels(variant, join_in, NULL);
}
