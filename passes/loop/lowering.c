// Bindings and points: how the names of the tensor IR find their values in a routine.
#include "passes/loop/lowering.h"

#include <assert.h>

Lowering lowering_create(Ir *ir, const char *name, const Target *target, Type result) {
  Map empty = {.arena = ir->arena};
  return (Lowering){
      .ir = ir,
      .builder = builder_create(ir, name, target, result),
      .bound = empty,
      .counters = empty,
      .sizes = empty,
      .storage = empty,
      .homes = empty,
      .levels = empty,
      .held_back = empty,
      .common = empty,
      .thread_block = {.reciprocals = empty, .pieces = empty, .places = empty, .slots = 1},
      .lanes = {.count = 1}};
}

// A kernel takes whatever it turns out to need as a further parameter.
Instr *bound_value(Lowering *lowering, const void *object, Type type) {
  Instr *value = map_get(&lowering->bound, object);
  if (!value) {
    assert(lowering->kernel);
    value = build_parameter(&lowering->builder, type);
    map_put(&lowering->bound, object, value);
    PUSH(lowering->ir->arena, lowering->captured, (Capture){.object = object});
  }
  return value;
}

typedef struct SymbolSearch {
  const Map *symbols;
  bool has_some, has_others;
} SymbolSearch;

static void note_symbol(void *state, const Atom *leaf) {
  SymbolSearch *search = state;
  if (leaf->var)
    *(map_get(search->symbols, leaf->var) ? &search->has_some : &search->has_others) = true;
}

static SymbolSearch search_for(const Map *symbols, const Index *index) {
  SymbolSearch search = {.symbols = symbols};
  index_visit(index, note_symbol, &search);
  return search;
}

bool binds_every_symbol(const Lowering *lowering, const Index *index) {
  return !search_for(&lowering->bound, index).has_others;
}

static bool caller_knows(const Lowering *lowering, const Index *index) {
  return index_is_fixed(index) && !search_for(&lowering->counters, index).has_some;
}

static Instr *capture_index(Lowering *lowering, Map *known, Capture capture) {
  if (!caller_knows(lowering, capture.index))
    return NULL;
  Instr *value = map_get(known, capture.index);
  if (!value) {
    value =
        build_parameter(&lowering->builder, SCALAR(capture.is_reciprocal ? TYPE_U64 : TYPE_I64));
    map_put(known, capture.index, value);
    PUSH(lowering->ir->arena, lowering->captured, capture);
  }
  return value;
}

Instr *value_from_caller(Lowering *lowering, const Index *index) {
  return capture_index(lowering, &lowering->bound, (Capture){.index = index});
}

const Index *part_for_caller(const Lowering *lowering, const Index *index) {
  const Index *part = index;
  FOR_EACH (term, *index) {
    const Index *alone = index_of_term(lowering->ir, term);
    if (!term.degree || !caller_knows(lowering, alone))
      part = index_sub(part, alone);
  }
  return part;
}

Instr *reciprocal_from_caller(Lowering *lowering, const Index *divisor) {
  return capture_index(lowering, &lowering->thread_block.reciprocals,
                       (Capture){.index = divisor, .is_reciprocal = true});
}

const Index *bind_index(Lowering *lowering, const char *name, Instr *value, Interval range) {
  if (value->opcode == OP_CONSTANT)
    return index_constant(lowering->ir, (int64_t)value->number);
  const Var *symbol = symbol_create(lowering->ir, name, range);
  map_put(&lowering->bound, symbol, value);
  map_add(&lowering->counters, symbol);
  return symbol->index;
}

Range *range_of(const Lowering *lowering, const Var *axis) {
  Range *range = lowering->ranges;
  while (range && range->axis != axis)
    range = range->outer;
  return range;
}

void enter_point(Lowering *lowering, int budget) {
  Arena *arena = lowering->ir->arena;
  Point *point = lowering->point = NEW(arena, Point);
  point->resolver = rewriter_create(lowering->ir, NULL, NULL);
  point->scope = NEW(arena, ValueScope);
  point->scope->values.arena = lowering->ir->scratch;
  point->budget = budget;
  for (const Range *range = lowering->ranges; range; range = range->outer) {
    bool in_lanes = range->axis == lowering->lanes.axis;
    if (!map_get(&point->resolver.vars, range->axis))
      map_put(&point->resolver.vars, range->axis,
              in_lanes ? index_add(range->start, lowering->lanes.lane->index) : range->start);
  }
}

void enter_scope(Lowering *lowering) {
  ValueScope *scope = NEW(lowering->ir->arena, ValueScope);
  ValueScope *outer = lowering->point->scope;
  *scope = (ValueScope){{.arena = lowering->ir->scratch}, outer->facts, outer};
  lowering->point->scope = scope;
}

void leave_scope(Lowering *lowering) {
  lowering->point->scope = lowering->point->scope->outer;
}

const Index *resolve(Lowering *lowering, const Index *index) {
  return rewrite_index(&lowering->point->resolver, index);
}

Instr *active_mask(Lowering *lowering) {
  InstrBuilder *builder = &lowering->builder;
  Lanes lanes = lowering->lanes;
  if (!lanes.active)
    return build_int(builder, TYPE_BOOL, true);
  return build_binary(builder, PRIM_LT, build_lane(builder, TYPE_I32, lanes.count),
                      build_cast(builder, TYPE_I32, lanes.active));
}
