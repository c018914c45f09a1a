// A stencil that reads the rows above and below cannot share a row with its producer, which would
// then be stored whole:
//
//     map a[y, x]   = f(g[y, x])
//     map out[y, x] = a[y - 1, x] + a[y, x] + a[y + 1, x]
//
// So `a` gets the directive that a user would give it, and is computed for each band of rows of
// `out`. That goes on up the chain while the bands overlap little, and fit the second cache.
#include <math.h>
#include <stdlib.h>

#include "passes/estimate.h"
#include "passes/schedule/contraction.h"
#include "passes/schedule/footprints.h"
#include "passes/schedule/profile.h"
#include "passes/schedule/windows.h"

enum { FEW_PLANES = 4, FEWEST_ROWS = 16, ROWS_FOR_A_HALO_ROW = 8, WIDEST_HALO = 8 };
enum {
  LARGE_BYTES = 1 << 21,
  SHORTEST_ROW_BYTES = 512,
  LONGEST_ROW_BYTES = 1 << 15,
  MOST_TERMS = 1024
};

// The rows of a stage that one row of the consumer needs, counted from that row.
typedef struct Reach {
  int64_t low, high;
} Reach;

typedef struct StencilBand {
  Stage *consumer;
  int dimension; // of the rows; those before it have only a few points
  Map reaches;   // of the consumer and its producers
  int64_t halo;
} StencilBand;

static bool is_plain_work(const Stage *stage) {
  return (stage->kind == STAGE_MAP || stage->kind == STAGE_REDUCE) && stage->field_count == 1 &&
         !stage->directives.count && !stage->fused && stage->axes.count < MAX_RANK &&
         axes_are_plain(stage_domain(stage)) && estimate_points(stage->reduced) <= MOST_TERMS &&
         !find_contraction(stage, &(const Var *){0}, &(const Var *){0});
}

// A transposition is left to `halo`, which takes the tests out of it.
static bool keeps_its_lanes(const Stage *stage) {
  Exprs loads = stage_loads(stage);
  FOR_EACH (load, loads)
    for (int i = 0; i + 2 < load->index_count; i++)
      if (index_uses(load->indices[i], LAST(stage->axes)))
        return false;
  return true;
}

static bool is_large_image(const StencilBand *band, const Stage *stage) {
  const Tensor *tensor = stage->fields[0].tensor;
  double most = type_bytes(tensor->type);
  double least_row = most;
  double most_row = most;
  FOR_EACH (axis, stage->axes) {
    most *= (double)axis->end->range.high;
    least_row *= axis_at > band->dimension ? fmax((double)axis->end->range.low, 1) : 1;
    most_row *= axis_at > band->dimension ? (double)axis->end->range.high : 1;
  }
  return most >= LARGE_BYTES && most_row >= SHORTEST_ROW_BYTES && least_row <= LONGEST_ROW_BYTES;
}

// Widens a producer's reach by one load, if that keeps within some rows of its reader's.
static bool add_load(const StencilBand *band, const Stage *reader, const Expr *load, Reach *reach) {
  const Reach *own = map_get(&band->reaches, reader);
  const Var *row = reader->axes.items[band->dimension];
  Axes outer = {reader->axes.items, band->dimension + 1, 0};
  for (int i = 0; i < load->index_count; i++)
    if (i < band->dimension ? load->indices[i] != outer.items[i]->index
                            : load->indices[i]->has_values ||
                                  axes_without(axes_among(outer, load->indices[i]->axes),
                                               axes_of(i == band->dimension ? row : NULL))
                                      .count)
      return false;
  Subscripts subscript = {(const Index **)&load->indices[band->dimension], 1, 0};
  Footprint rows = find_footprint(&(FootprintFrame){.rows = outer}, subscript,
                                  load->tensor->shape[band->dimension]);
  int64_t low = 0;
  int64_t spread = 0;
  if (!rows.low || !index_as_constant(index_sub(rows.low, row->index), &low) ||
      !index_as_constant(rows.spread, &spread) || llabs(low) > MOST_TERMS || spread > WIDEST_HALO)
    return false;
  reach->low = own->low + low < reach->low ? own->low + low : reach->low;
  reach->high = own->high + low + spread > reach->high ? own->high + low + spread : reach->high;
  return reach->high - reach->low <= WIDEST_HALO;
}

static void try_to_add(StencilBand *band, Stage *producer, Stages readers) {
  if (!is_plain_work(producer) || producer->fields[0].tensor->param ||
      producer->only_if != band->consumer->only_if || producer->axes.count < band->dimension + 2 ||
      !is_large_image(band, producer) || !keeps_its_lanes(producer))
    return;
  Reach reach = {INT32_MAX, INT32_MIN};
  FOR_EACH (reader, readers) {
    if (!map_get(&band->reaches, reader))
      return;
    Exprs loads = stage_loads(reader);
    FOR_EACH (load, loads)
      if (load->tensor->stage == producer && !add_load(band, reader, load, &reach))
        return;
  }
  if (reach.low > reach.high)
    return;
  *MAP_RECORD(&band->reaches, producer, Reach) = reach;
  band->halo = reach.high - reach.low > band->halo ? reach.high - reach.low : band->halo;
}

// -1 if it has many planes, which a kernel takes one by one anyway, or too few rows.
static int row_dimension(const Stage *stage) {
  double planes = 1;
  FOR_EACH (axis, stage->axes) {
    if (axis->end->range.high >= 4 * (int64_t)FEWEST_ROWS)
      return axis_at + 1 < stage->axes.count ? axis_at : -1;
    if ((planes *= (double)axis->end->range.high) >= FEW_PLANES)
      break;
  }
  return -1;
}

static void give_directives(const StencilBand *band, Stages stages, int number) {
  Stage *consumer = band->consumer;
  Directive directive = {DIRECTIVE_COMPUTE_AT,
                         .consumer = arena_format(band->reaches.arena, "band %d", number),
                         .position = consumer->position};
  FOR_EACH (stage, stages)
    if (stage != consumer)
      stage_add_directive(stage, directive);
  directive.kind = DIRECTIVE_BLOCK;
  int rows = (int)fmax((double)band->halo * ROWS_FOR_A_HALO_ROW, FEWEST_ROWS);
  for (int i = 0; i <= band->dimension; i++) {
    directive.axes = axes_of(consumer->axes.items[i]);
    directive.size = i < band->dimension ? 1 : rows;
    stage_add_directive(consumer, directive);
  }
}

bool band_stencils(Variant *variant) {
  const Function *function = variant->body;
  if (variant->target.is_gpu)
    return false;
  Map readers = find_stage_readers(function);
  bool changed = false;
  FOR_EACH_REVERSED (consumer, function->stages) {
    StencilBand band = {consumer, row_dimension(consumer), .reaches = {.arena = readers.arena}};
    if (band.dimension < 0 || !is_plain_work(consumer))
      continue;
    MAP_RECORD(&band.reaches, consumer, Reach);
    Stages members = stages_of(consumer);
    FOR_EACH (member, members) {
      Tensors inputs = stage_inputs(member);
      FOR_EACH (input, inputs) {
        if (!input->stage || map_get(&band.reaches, input->stage))
          continue;
        try_to_add(&band, input->stage, *(const Stages *)map_get(&readers, input->stage));
        if (map_get(&band.reaches, input->stage))
          PUSH(readers.arena, members, input->stage);
      }
    }
    if (band.halo)
      give_directives(&band, members, consumer_at);
    changed |= band.halo > 0;
  }
  return changed;
}
