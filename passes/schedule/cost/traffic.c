// Cache misses from footprints, after Ferrante, Sarkar and Thrash. If all that one trip of a loop
// touches fits a cache, the whole loop fetches each line once; if not, each trip fetches its own:
//
//   for i in 0..M            a trip touches a row of x and all of v
//     for j in 0..N
//       y[i] += x[i, j] * v[j]
//
// fetches v once where 8 N bytes fit, and M times where they do not. Between the two it is a blend.
// A line also costs more where it starts a run, since the prefetcher has not seen it coming.
#include <math.h>

#include "passes/schedule/cost/model.h"

enum { MOST_DIMENSIONS = 24, MOST_AXES = 64, FOLLOWED_STREAMS = 24, CACHE_WAYS = 8 };

// The part of each axis that some loops cover.
typedef struct TouchedBox {
  Ir *ir;
  int count;
  const Var *axes[MOST_AXES];
  double sizes[MOST_AXES];
} TouchedBox;

// An offset takes `count` values, `stride` apart.
typedef struct Dimension {
  double stride, count;
  const Atom *atom; // the last factor that varies
  bool is_exact;    // the stride is no guess
} Dimension;

// The lines that a reference touches: some runs of bytes, each perhaps a multiple of `alignment`
// from the next.
typedef struct CacheFootprint {
  double runs, run_bytes, alignment;
} CacheFootprint;

static double size_in(const TouchedBox *box, const Var *axis) {
  for (int i = 0; i < box->count; i++)
    if (box->axes[i] == axis)
      return box->sizes[i];
  return 1;
}

// An axis over one chunk of another covers as many chunks as the loop does.
static void widen(TouchedBox *box, const CostLoop *loop) {
  const Var *axis = loop->nest->axis;
  double before = size_in(box, axis);
  int at = box->count;
  for (int i = 0; i < box->count; i++) {
    at = box->axes[i] == axis ? i : at;
    box->sizes[i] *= index_uses(box->axes[i]->begin, axis) ? loop->range / before : 1;
  }
  if (at == MOST_AXES)
    return;
  box->count += at == box->count;
  box->axes[at] = axis;
  box->sizes[at] = loop->range;
}

static double spread_of(const TouchedBox *box, const Index *index);

// The one load that a value is made from, as a subscript that counts from the end is; or NULL.
static const Expr *source_of(const Expr *value) {
  if (value->kind == EXPR_LOAD)
    return tensor_is_local(value->tensor) ? NULL : value;
  bool passes_on = expr_is_prim(value, PRIM_CAST) || expr_is_prim(value, PRIM_SELECT);
  const Expr *source = passes_on ? source_of(value->operands[value->count - 1]) : NULL;
  return source && source->axes.count == value->axes.count ? source : NULL;
}

static double count_values(const TouchedBox *box, const Atom *atom) {
  if (atom->var)
    return size_in(box, atom->var);
  if (atom->value) {
    double points = 1;
    FOR_EACH (axis, atom->axes)
      points *= size_in(box, axis);
    const Expr *source = source_of(atom->value);
    return source ? fmin(points, spread_of(box, source->indices[0])) : points;
  }
  double left = spread_of(box, atom->left);
  if (atom->kind == ATOM_DIV)
    return 1 + (left - 1) / fmax(typical_value(atom->right), 1);
  return atom->kind == ATOM_MOD ? fmin(left, fmax(typical_value(atom->right), 1))
                                : fmax(left, spread_of(box, atom->right));
}

// Values from data are taken to lie a line or more apart.
static Dimension dimension_of(const TouchedBox *box, Term term) {
  Dimension dimension = {(double)term.coefficient, 1, .is_exact = true};
  bool is_scattered = false;
  for (int i = 0; i < term.degree; i++) {
    const Atom *atom = term.factors[i];
    if (atom->axes.count) {
      dimension.count *= count_values(box, atom);
      dimension.atom = atom;
      is_scattered |= atom->kind == ATOM_VALUE;
    } else {
      dimension.stride *= typical_atom(box->ir, atom);
      dimension.is_exact = false;
    }
  }
  if (is_scattered)
    dimension.stride = fmax(fabs(dimension.stride), LINE_BYTES / 4.0);
  return dimension;
}

static double spread_of(const TouchedBox *box, const Index *index) {
  double spread = 1;
  FOR_EACH (term, *index) {
    Dimension dimension = dimension_of(box, term);
    spread += fabs(dimension.stride) * (dimension.count - 1);
  }
  return spread;
}

// By rising stride. The terms of `(W + 2) * i` make one.
static int list_dimensions(const TouchedBox *box, const Index *offset, Dimension *dimensions) {
  int count = 0;
  FOR_EACH (term, *offset) {
    Dimension dimension = dimension_of(box, term);
    int at = 0;
    while (at < count && dimensions[at].atom != dimension.atom)
      at++;
    if (at < count) {
      dimensions[at].stride += dimension.stride;
      dimensions[at].is_exact = false;
    } else if (dimension.count > 1 && count < MOST_DIMENSIONS) {
      dimensions[count++] = dimension;
    }
  }
  for (int i = 0; i < count; i++) {
    Dimension dimension = dimensions[i];
    dimension.stride = fabs(dimension.stride);
    int at = i;
    for (; at && dimensions[at - 1].stride > dimension.stride; at--)
      dimensions[at] = dimensions[at - 1];
    dimensions[at] = dimension;
  }
  return count;
}

// A dimension that steps no further than the one before has reached, as a window's does, only
// lengthens that one.
static CacheFootprint footprint_in_buffer(const TouchedBox *box, CostReference reference) {
  Dimension dimensions[MOST_DIMENSIONS];
  int count = list_dimensions(box, reference.subscripts[0], dimensions);
  double element = type_bytes(reference.tensor->type);
  CacheFootprint footprint = {1, element, 0};
  int i = 0;
  for (; i < count && dimensions[i].stride * element <= footprint.run_bytes + LINE_BYTES / 2.0; i++)
    footprint.run_bytes += dimensions[i].stride * element * (dimensions[i].count - 1);
  if (i < count && dimensions[i].is_exact && dimensions[i].stride < (double)MAX_DIMENSION) {
    int64_t bytes = (int64_t)(dimensions[i].stride * element);
    footprint.alignment = (double)(bytes & -bytes);
  }
  while (i < count) {
    Dimension joined = dimensions[i++];
    for (; i < count && dimensions[i].stride <= joined.stride * joined.count; i++)
      joined.count += dimensions[i].stride / joined.stride * (dimensions[i].count - 1);
    footprint.runs *= joined.count;
  }
  double points = 1;
  FOR_EACH (axis, reference.subscripts[0]->axes)
    points *= size_in(box, axis);
  footprint.runs = fmin(footprint.runs, points);
  double whole = element * fmax(typical_value(reference.tensor->shape[0]), 1);
  return footprint.runs * footprint.run_bytes < whole ? footprint : (CacheFootprint){1, whole, 0};
}

static CacheFootprint footprint_of(const TouchedBox *box, CostReference reference) {
  if (!tensor_is_local(reference.tensor))
    return footprint_in_buffer(box, reference);
  double bytes = type_bytes(reference.tensor->type);
  for (int i = 0; i < reference.rank; i++)
    bytes *= spread_of(box, reference.subscripts[i]);
  return (CacheFootprint){1, bytes, 0};
}

static double lines_in_run(CacheFootprint footprint) {
  double lines = footprint.run_bytes / LINE_BYTES;
  return footprint.alignment >= LINE_BYTES ? ceil(lines) : fmax(lines + 0.5, 1);
}

// Runs that are a large power of two apart crowd into a few of a cache's sets.
static double occupied_bytes(CacheFootprint footprint, double capacity) {
  double bytes = lines_in_run(footprint) * LINE_BYTES;
  double crowded =
      footprint.runs > CACHE_WAYS ? fmin(footprint.alignment, capacity / CACHE_WAYS) : 0;
  return footprint.runs * fmax(bytes, crowded);
}

// A reference, with its footprint in one trip of each loop around it.
typedef struct Trace {
  CostBlock *block;
  CostReference reference;
  CacheFootprint *footprints; // by depth
} Trace;

typedef LIST(Trace) Traces;

static const CostLoop *common_loop(const CostLoop *a, const CostLoop *b) {
  while (a != b)
    if (a->depth > b->depth)
      a = a->outer;
    else
      b = b->outer;
  return a;
}

// Each trip of the loops from there outwards uses the same memory for a local.
static int depth_of_home(const CostModel *model, const CostBlock *own, const Tensor *local) {
  const CostLoop *home = model->context ? model->context : own->loop;
  FOR_EACH (block, model->blocks)
    FOR_EACH (reference, block.references)
      home = reference.tensor == local ? common_loop(home, block.loop) : home;
  return home->depth;
}

static void occupy(const CostModel *model, CostLoop *loop, const void *memory,
                   CacheFootprint footprint) {
  int at = 0;
  while (at < loop->occupancies.count && loop->occupancies.items[at].memory != memory)
    at++;
  if (at == loop->occupancies.count)
    PUSH(model->arena, loop->occupancies, (Occupancy){.memory = memory});
  double *bytes = loop->occupancies.items[at].bytes;
  for (int level = 0; level < CACHE_LEVELS; level++) {
    bytes[level] =
        fmax(bytes[level], occupied_bytes(footprint, model->target->costs->caches[level].bytes));
    footprint.alignment = fmin(footprint.alignment, 4096); // further caches go by physical pages
  }
}

static Trace trace_reference(const CostModel *model, CostBlock *block, CostReference reference) {
  Trace trace = {block, reference, NEW_ARRAY(model->arena, CacheFootprint, block->loop->depth + 1)};
  const Compute *producer =
      tensor_is_local(reference.tensor) ? nest_find(model->root, reference.tensor->stage) : NULL;
  int home =
      producer && !is_packed_ahead(producer) ? depth_of_home(model, block, reference.tensor) : 0;
  TouchedBox box;
  box.ir = reference.tensor->ir;
  box.count = 0;
  CacheFootprint footprint = footprint_of(&box, reference);
  for (CostLoop *loop = block->loop; loop; loop = loop->outer) {
    trace.footprints[loop->depth] = footprint;
    occupy(model, loop, buffer_memory(reference.tensor), footprint);
    if (loop->depth <= home)
      continue;
    widen(&box, loop);
    footprint = loop->trips > 1 ? footprint_of(&box, reference) : footprint;
  }
  return trace;
}

// A cache keeps all of what takes half of it, and nothing of what takes twice as much.
static void find_misses(const CostModel *model, CostLoop *loop) {
  for (; loop && loop->occupancies.count; loop = loop->outer) {
    for (int level = 0; level < CACHE_LEVELS; level++) {
      double bytes = 0;
      FOR_EACH (occupancy, loop->occupancies)
        bytes += occupancy.bytes[level];
      double load = bytes / model->target->costs->caches[level].bytes;
      loop->misses[level] = load <= 0.5 ? 0 : fmin(log2(2 * load) / 2, 1);
    }
    loop->occupancies.count = 0;
  }
}

// The lines in a run, as far as the reference follows it before it has opened too many others.
static double followed_lines(Trace trace) {
  int depth = trace.block->loop->depth;
  while (depth && trace.footprints[depth].runs <= FOLLOWED_STREAMS)
    depth--;
  return fmax(lines_in_run(trace.footprints[depth]), 1);
}

// `shared` is the innermost loop in which something else has touched the tensor before, or NULL.
static double fetched_lines(Trace trace, int level, const CostLoop *shared) {
  const CostLoop *loop = trace.block->loop;
  double lines = 1;
  for (; loop->outer; loop = loop->outer) {
    CacheFootprint whole = trace.footprints[loop->depth - 1];
    double once = whole.runs * lines_in_run(whole);
    lines = once + loop->misses[level] * fmax(loop->trips * lines - once, 0);
  }
  // Between calls the first cache is lost.
  return lines * (shared ? shared->misses[level] : level ? loop->misses[level] : 1);
}

static const CostLoop *innermost_serial(const CostLoop *loop) {
  while (loop->nest->role == ROLE_LANES || loop->nest->role == ROLE_UNROLLED)
    loop = loop->outer;
  return loop;
}

static void price_trace(const CostModel *model, Trace trace, const CostLoop *shared) {
  const CoreCosts *costs = model->target->costs;
  bool is_store = trace.reference.is_store;
  double starts = (is_store ? costs->store_run : 1) / followed_lines(trace); // for each line
  // The more of a run that one trip takes, the more of its misses are in flight at once.
  CacheFootprint trip = trace.footprints[innermost_serial(trace.block->loop)->depth];
  double streams =
      trace.reference.rank && trace.reference.subscripts[0]->has_values ? 1 : trip.runs;
  double factor = (1 + costs->short_trip * LINE_BYTES / fmax(trip.run_bytes, LINE_BYTES / 2.0)) *
                  (1 + costs->stream * (streams - 1)) * (is_store ? costs->store_factor : 1);
  for (int level = 0; level < CACHE_LEVELS; level++) {
    CacheCosts cache = costs->caches[level];
    *(level ? &trace.block->far_cycles : &trace.block->near_cycles) +=
        factor * fetched_lines(trace, level, shared) * (cache.line_miss + cache.run_miss * starts);
  }
}

void price_traffic(CostModel *model) {
  Traces traces = {0};
  for (CostBlock *block = model->blocks.items; block < model->blocks.items + model->blocks.count;
       block++)
    FOR_EACH (reference, block->references)
      PUSH(model->arena, traces, trace_reference(model, block, reference));
  FOR_EACH (block, model->blocks)
    find_misses(model, block.loop);
  FOR_EACH (trace, traces) {
    const CostLoop *shared = NULL;
    for (int i = 0; i < trace_at; i++)
      if (buffer_memory(traces.items[i].reference.tensor) == buffer_memory(trace.reference.tensor))
        shared = common_loop(traces.items[i].block->loop, trace.block->loop);
    price_trace(model, trace, shared);
  }
}
