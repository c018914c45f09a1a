// A plan is priced at one point, or two. All open sizes grow together until some buffer is of a
// middling size, and then shrink or grow until the facts hold. So `N < 16` is priced at N = 4, and
// again at N = 12. The second point also makes a batch small, where there is one.
#include <math.h>

#include "ir/tensor/conditions.h"
#include "passes/schedule/contraction.h"
#include "passes/schedule/cost/cost.h"
#include "passes/schedule/interior.h"
#include "passes/schedule/profile.h"

enum { MIDDLING_ELEMENTS = 1 << 19, MOST_DOUBLINGS = 16, MOST_ADJUSTMENTS = 24 };
enum {
  USUAL_SYMBOL = 228,
  USUAL_FROM_DATA = 32,
  SMALL_BATCH = 2,
  USUAL_WINDOW = 20,
  USUAL_DEPTH = 128,
  SHORT_SEGMENT = 10,
  FEW = 4
};

typedef struct OpenSymbols {
  LIST(const Atom *) list;
  Map values; // by Var, as doubles
  const Var *batch;
  const Map *windows, *depths;
  double share_of_bound;
  bool is_bounded; // some symbol had to shrink, and to more than 1
} OpenSymbols;

static double within(Interval range, double value) {
  return fmax(fmin(value, (double)range.high), (double)range.low);
}

static double index_at(Map *values, const Index *index);

static double extent_at(Map *values, const Var *axis) {
  const double *mean = map_get(values, axis);
  if (mean)
    return *mean;
  if (axis_is_from_data(axis))
    return fmax(within(axis_extent(axis)->range, USUAL_FROM_DATA), 1);
  return fmax(index_at(values, axis->end) - index_at(values, axis->begin), 1);
}

static double variable_at(Map *values, const Atom *atom) {
  const Var *var = atom->var;
  if (var->is_axis || var->is_counter)
    return index_at(values, var->begin) + floor((extent_at(values, var) - 1) / 2);
  const double *value = map_get(values, var);
  return value ? *value : within(atom->range, USUAL_SYMBOL);
}

static double operation_at(Map *values, const Atom *atom) {

  double left = index_at(values, atom->left);
  double right = index_at(values, atom->right);
  if (atom->kind == ATOM_MIN || atom->kind == ATOM_MAX)
    return atom->kind == ATOM_MIN ? fmin(left, right) : fmax(left, right);
  double quotient = floor(left / fmax(right, 1));
  return atom->kind == ATOM_DIV ? quotient : left - quotient * fmax(right, 1);
}

// Once the symbols are settled, the map has itself as a key, and keeps the values of operations.
static double atom_at(Map *values, const Atom *atom) {
  if (!atom->left)
    return atom->var ? variable_at(values, atom) : within(atom->range, USUAL_FROM_DATA);
  const double *known = map_get(values, atom);
  double value = known ? *known : operation_at(values, atom);
  if (!known && map_get(values, values))
    *MAP_RECORD(values, atom, double) = value;
  return value;
}

static double index_at(Map *values, const Index *index) {
  double sum = 0;
  FOR_EACH (term, *index) {
    double product = (double)term.coefficient;
    for (int i = 0; i < term.degree; i++)
      product *= atom_at(values, term.factors[i]);
    sum += product;
  }
  return sum;
}

static void note_symbol(void *state, const Atom *leaf) {
  OpenSymbols *symbols = state;
  const Var *var = leaf->var;
  if (!var || var->is_axis || map_get(&symbols->values, var))
    return;
  *MAP_RECORD(&symbols->values, var, double) = 0;
  if (var->is_counter)
    index_visit(var->end, note_symbol, symbols);
  else
    PUSH(symbols->values.arena, symbols->list, leaf);
}

// Halves or doubles each symbol that brings a fact nearer to holding. Says whether any did.
static bool approach(OpenSymbols *symbols, const Index *fact) {
  bool changed = false;
  FOR_EACH (symbol, symbols->list) {
    double *value = map_get(&symbols->values, symbol->var);
    double before = index_at(&symbols->values, fact);
    double old = *value;
    for (int grows = 0; grows < 2 && before < 0 && *value == old; grows++) {
      *value = within(symbol->range, grows ? 2 * old : fmax(floor(old / 2), 1));
      *value = index_at(&symbols->values, fact) > before ? *value : old;
    }
    // A bound is not yet typical of what lies under it, unless that is only a few.
    if (*value < old && index_at(&symbols->values, fact) >= 0) {
      symbols->is_bounded |= *value > 1;
      *value += 1;
      *value -= *value > FEW || index_at(&symbols->values, fact) < 0;
      *value =
          within(symbol->range, *value <= FEW ? *value : ceil(*value * symbols->share_of_bound));
    }
    changed |= *value != old;
  }
  return changed;
}

// A size that only bounds a sum of others grows to hold them, as C does in `N + M <= C`. It need
// not be one of the kernel's own.
static void make_room(OpenSymbols *symbols, const Index *fact) {
  const Atom *room = NULL;
  FOR_EACH (term, *fact) {
    if (term.degree > 1 || (term.degree && !term.factors[0]->var))
      return;
    room = term.degree && term.coefficient > 0 ? term.factors[0] : room;
  }
  if (!room || room->var->is_axis || room->var->is_counter)
    return;
  for (int i = 0; i < MOST_ADJUSTMENTS && index_at(&symbols->values, fact) < 0; i++) {
    double doubled = within(room->range, 2 * fmax(variable_at(&symbols->values, room), 1));
    *MAP_RECORD(&symbols->values, room->var, double) = doubled;
  }
}

static void meet_facts(OpenSymbols *symbols, const Facts *facts) {
  for (; facts; facts = facts->next) {
    make_room(symbols, facts->nonnegative);
    for (int i = 0; i < MOST_ADJUSTMENTS && approach(symbols, facts->nonnegative); i++)
      continue;
  }
}

// Where not all of several conditions hold, it is mostly the first that fails.
static const Facts *likely_facts(const Facts *facts, const Expr *when) {
  if (when && expr_is_prim(when, PRIM_AND))
    return likely_facts(likely_facts(facts, when->operands[0]), when->operands[1]);
  if (!when || !expr_is_prim(when, PRIM_NOT) || !expr_is_prim(when->operands[0], PRIM_AND))
    return facts;
  while (expr_is_prim(when->operands[0], PRIM_AND))
    when = when->operands[0];
  return facts_assume(facts, when->operands[0], false);
}

static Map *find_symbols(const Kernel *kernel, OpenSymbols *symbols) {
  Ir *ir = stage_context(kernel->stages.items[0]);
  Tensors buffers = kernel_buffers(kernel);
  FOR_EACH (buffer, buffers)
    index_visit(buffer->shape[0], note_symbol, symbols);
  bool is_small = symbols->list.count > 0;
  const Facts *facts = likely_facts(facts_assume(ir->facts, kernel->only_if, true), kernel->when);
  for (int doublings = 0; doublings < MOST_DOUBLINGS && is_small; doublings++) {
    // No power of two, nor a multiple of a vector, since an open size need be neither.
    FOR_EACH (symbol, symbols->list)
      *(double *)map_get(&symbols->values, symbol->var) =
          within(symbol->range, symbol->var == symbols->batch            ? SMALL_BATCH
                                : map_get(symbols->windows, symbol->var) ? USUAL_WINDOW
                                : map_get(symbols->depths, symbol->var) && doublings < 2
                                    ? USUAL_DEPTH
                                    : (56 << doublings) + 4);
    meet_facts(symbols, facts);
    FOR_EACH (buffer, buffers)
      is_small &= index_as_constant(buffer->shape[0], &(int64_t){0}) ||
                  index_at(&symbols->values, buffer->shape[0]) < MIDDLING_ELEMENTS;
  }
  Map *values = arena_copy(ir->arena, &symbols->values, sizeof *values);
  map_add(values, values);
  return values;
}

// A filter's size stays small as the others grow. It is taken from a length, as in `N - K + 1`, or
// decides where a border is.
static Map find_windows(const Kernel *kernel) {
  Map windows = {.arena = stage_context(kernel->stages.items[0])->arena};
  Axes axes = kernel_axes(kernel);
  Axes open = {0};
  FOR_EACH (axis, axes) {
    FOR_EACH (term, *axis->end)
      if (term.coefficient < 0 && term.degree == 1 && term.factors[0]->var &&
          !term.factors[0]->var->is_counter)
        map_add(&windows, term.factors[0]->var);
    if (index_as_var(axis->end) && !axes_contain(kernel->rows, axis))
      PUSH(windows.arena, open, axis);
  }
  Margins margins = open.count && kernel->rows.count
                        ? find_margins(kernel->stages, LAST(kernel->rows))
                        : (Margins){0};
  FOR_EACH (margin, margins)
    FOR_EACH (axis, open)
      if (index_uses(margin, axis) && axes_meet(margin->axes, kernel->rows))
        map_add(&windows, index_as_var(axis->end));
  return windows;
}

// The terms of a dot product are seldom few, however many other axes there are.
static Map find_depths(const Kernel *kernel) {
  Map depths = {.arena = stage_context(kernel->stages.items[0])->arena};
  FOR_EACH (stage, kernel->stages)
    if (stage->kind == STAGE_REDUCE && stage->reduced.count == 1 &&
        index_as_var(stage->reduced.items[0]->end) && added_product(stage->fields[0].value))
      map_add(&depths, index_as_var(stage->reduced.items[0]->end));
  return depths;
}

Segments find_segments(const Kernel *kernel) {
  FOR_EACH (stage, kernel->stages) {
    Exprs loads = stage_loads(stage);
    Axes domain = stage_domain(stage);
    FOR_EACH (axis, domain)
      for (int i = 0; axis->begin->has_values && i < loads.count; i++)
        if (!tensor_is_local(loads.items[i]->tensor) && loads.items[i]->indices[0] == axis->index &&
            axes_are_plain(axis->begin->axes))
          return (Segments){axis, loads.items[i]->tensor->shape[0],
                            count_points(axis->end->ir, axis->begin->axes)};
  }
  return (Segments){0};
}

const Expr *segments_are_short(Segments segments) {
  return condition_less(segments.points, index_times(segments.count, SHORT_SEGMENT));
}

static void note_ranges_from_data(Map *values, const Kernel *kernel) {
  FOR_EACH (stage, kernel->stages)
    if (stage->reduced.count == 1 && axis_is_from_data(stage->reduced.items[0]) &&
        find_contraction(stage, &(const Var *){0}, &(const Var *){0}))
      *MAP_RECORD(values, stage->reduced.items[0], double) =
          fmax(within(axis_extent(stage->reduced.items[0])->range, USUAL_DEPTH), 1);
  Segments segments = find_segments(kernel);
  if (!segments.axis)
    return;

  int64_t points = 0;
  int64_t count = 0;
  if (index_as_constant(segments.points, &points) && index_as_constant(segments.count, &count))
    *MAP_RECORD(values, segments.axis, double) =
        fmax(round((double)points / fmax((double)count, 1)), 1);
  else if (decide(NULL, segments_are_short(segments)) == ALWAYS)
    *MAP_RECORD(values, segments.axis, double) = FEW;
}

static void find_sets(Trial *trial, const Kernel *kernel) {
  Map empty = {.arena = stage_context(kernel->stages.items[0])->arena};
  Map windows = find_windows(kernel);
  Map depths = find_depths(kernel);
  OpenSymbols first = {
      .values = empty, .windows = &windows, .depths = &depths, .share_of_bound = 0.25};
  OpenSymbols second = {
      .values = empty, .windows = &windows, .depths = &depths, .share_of_bound = 0.75};
  if (kernel->rows.count > 2)
    second.batch = index_as_var(axis_extent(kernel->rows.items[0]));
  trial->symbols = find_symbols(kernel, &first);
  if (first.is_bounded || (second.batch && map_get(trial->symbols, second.batch)))
    trial->other_symbols = find_symbols(kernel, &second);
}

void choose_typical_sizes(Trial *trial, const Kernel *kernel) {
  if (!trial->symbols)
    find_sets(trial, kernel);
  note_ranges_from_data(trial->symbols, kernel);
  if (trial->other_symbols)
    note_ranges_from_data(trial->other_symbols, kernel);
}

double typical_value(const Index *index) {
  return index_at(index->ir->trial->symbols, index);
}

double typical_atom(Ir *ir, const Atom *atom) {
  return atom_at(ir->trial->symbols, atom);
}

double typical_extent(const Var *axis) {
  return extent_at(axis->end->ir->trial->symbols, axis);
}

double typical_longest(const Var *axis) {
  Map *others = axis->end->ir->trial->other_symbols;
  return fmax(typical_extent(axis), others ? extent_at(others, axis) : 1);
}

double typical_points(Axes axes) {
  double points = 1;
  FOR_EACH (axis, axes)
    points *= typical_extent(axis);
  return points;
}
