// Compares the index algebra with brute force, and lists what it must be able to simplify and
// prove. Each round makes a small random world of symbols and axes, and enumerates its points.
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"
#include "tests/support/harness.h"

enum { ROUNDS = 400, TRIALS = 12, SYMBOLS = 3, VARS = 5, MAX_POINTS = 4096 };

// The value of a tree at a point where one of its divisors is not positive.
#define UNDEFINED INT64_MIN

typedef struct Point {
  int64_t values[VARS];
} Point;

typedef struct World {
  Ir *ir;
  uint64_t random;
  const Var *vars[VARS]; // the symbols, then the axes
  int var_count;
  LIST(Point) points; // all that the ranges and the facts allow
  const Facts *facts; // beside those of the context
} World;

// A tree of operations: the index that the algebra makes of it, and its plain value at each point.
typedef struct Tree {
  const Index *index;
  const int64_t *values;
} Tree;

static int64_t random_between(World *world, int64_t low, int64_t high) {
  uint64_t bits = hash_mix(hash_mix(0, ++world->random), 1);
  return low + (int64_t)(bits % (uint64_t)(high - low + 1));
}

static bool one_in(World *world, int chances) {
  return random_between(world, 1, chances) == 1;
}

static int64_t *new_values(const World *world) {
  return NEW_ARRAY(world->ir->arena, int64_t, world->points.count);
}

static Tree constant_tree(const World *world, int64_t constant) {
  int64_t *values = new_values(world);
  for (int i = 0; i < world->points.count; i++)
    values[i] = constant;
  return (Tree){index_constant(world->ir, constant), values};
}

static Tree var_tree(const World *world, int var) {
  int64_t *values = new_values(world);
  FOR_EACH (point, world->points)
    values[point_at] = point.values[var];
  return (Tree){world->vars[var]->index, values};
}

static Tree combine(const World *world, Prim prim, Tree a, Tree b) {
  static const Index *(*const constructors[PRIM_COUNT])(const Index *, const Index *) = {
      [PRIM_ADD] = index_add,      [PRIM_SUB] = index_sub, [PRIM_MUL] = index_mul,
      [PRIM_FLOORDIV] = index_div, [PRIM_MOD] = index_mod, [PRIM_MIN] = index_min,
      [PRIM_MAX] = index_max};
  bool divides = prim == PRIM_FLOORDIV || prim == PRIM_MOD;
  int64_t *values = new_values(world);
  for (int i = 0; i < world->points.count; i++) {
    Scalar operands[] = {{TYPE_I64, (uint64_t)a.values[i]}, {TYPE_I64, (uint64_t)b.values[i]}};
    bool defined =
        a.values[i] != UNDEFINED && b.values[i] != UNDEFINED && (!divides || b.values[i] > 0);
    values[i] = defined ? (int64_t)prim_evaluate(prim, TYPE_I64, operands).bits : UNDEFINED;
  }
  return (Tree){constructors[prim](a.index, b.index), values};
}

// Divisors and factors are mostly leaves, as in real subscripts.
static Tree random_tree(World *world, int depth) {
  static const Prim prims[] = {PRIM_ADD,      PRIM_ADD,      PRIM_ADD, PRIM_SUB, PRIM_MUL, PRIM_MUL,
                               PRIM_FLOORDIV, PRIM_FLOORDIV, PRIM_MOD, PRIM_MIN, PRIM_MAX};
  if (depth == 0 || one_in(world, 8))
    return one_in(world, 3) ? constant_tree(world, random_between(world, -2, 8))
                            : var_tree(world, (int)random_between(world, 0, world->var_count - 1));
  Prim prim = prims[random_between(world, 0, COUNT_OF(prims) - 1)];
  bool scales = prim == PRIM_MUL || prim == PRIM_FLOORDIV || prim == PRIM_MOD;
  Tree left = random_tree(world, depth - 1);
  return combine(world, prim, left,
                 random_tree(world, scales && !one_in(world, 4) ? 0 : depth - 1));
}

static void add_var(World *world, const Var *var, Tree begin, Tree end) {
  World old = *world;
  world->points.items = NULL;
  world->points.count = world->points.capacity = 0;
  FOR_EACH (point, old.points)
    for (int64_t value = begin.values[point_at]; value < end.values[point_at]; value++) {
      point.values[world->var_count] = value;
      PUSH(world->ir->arena, world->points, point);
    }
  world->vars[world->var_count++] = var;
}

// Some symbols claim a far larger range than is enumerated.
static void add_symbol(World *world, const char *name) {
  int64_t low = one_in(world, 4) ? -2 : random_between(world, 0, 1);
  int64_t high = low + random_between(world, 2, 4);
  Interval ranges[] = {
      {low, high}, {low, MAX_DIMENSION}, {low, MAX_DIMENSION}, {INT64_MIN, INT64_MAX}};
  const Var *symbol =
      symbol_create(world->ir, name, ranges[random_between(world, 0, COUNT_OF(ranges) - 1)]);
  add_var(world, symbol, constant_tree(world, low), constant_tree(world, high + 1));
}

static bool is_enumerable(const World *world, Tree begin, Tree end) {
  int64_t count = 0;
  for (int i = 0; i < world->points.count; i++) {
    if (begin.values[i] == UNDEFINED || end.values[i] == UNDEFINED)
      return false;
    count += end.values[i] > begin.values[i] ? end.values[i] - begin.values[i] : 0;
  }
  return count > 0 && count <= MAX_POINTS;
}

static void add_axis(World *world, const char *name) {
  Tree begin, end;
  do {
    begin = one_in(world, 3) ? random_tree(world, 1) : constant_tree(world, 0);
    end = random_tree(world, (int)random_between(world, 0, 2));
  } while (!is_enumerable(world, begin, end));
  add_var(world, axis_between(name, begin.index, end.index), begin, end);
}

// Drops the points where a value is negative or undefined, unless that would leave none.
static bool keep_nonnegative(World *world, const int64_t values[]) {
  int kept = 0;
  FOR_EACH (point, world->points)
    if (values[point_at] >= 0)
      world->points.items[kept++] = point;
  world->points.count = kept ? kept : world->points.count;
  return kept > 0;
}

static const Facts *add_facts(World *world, const Facts *facts) {
  while (one_in(world, 2)) {
    Tree fact = random_tree(world, 2);
    if (keep_nonnegative(world, fact.values))
      facts = facts_add(facts, fact.index);
  }
  return facts;
}

// A property returns whether the algebra made a claim to check, so that none passes by silence.
static void check_property(bool (*property)(World *world)) {
  int claims = 0;
  for (uint64_t round = 0; round < ROUNDS; round++) {
    Diagnostics diagnostics = {.arena = arena_create()};
    World world = {.ir = ir_create(&diagnostics), .random = round << 32};
    PUSH(diagnostics.arena, world.points, (Point){{0}});
    add_symbol(&world, "L");
    add_symbol(&world, "M");
    add_symbol(&world, "N");
    world.ir->facts = add_facts(&world, NULL);
    add_axis(&world, "i");
    add_axis(&world, "j");
    for (int trial = 0; trial < TRIALS; trial++)
      claims += property(&world);
    arena_destroy(diagnostics.arena);
  }
  EXPECT_THAT(claims >= ROUNDS, "only %d claims were checked", claims);
}

typedef struct Location {
  const World *world;
  Point point;
} Location;

static Scalar expr_at(Location location, const Expr *expr);

static int64_t leaf_at(void *state, const Atom *leaf) {
  const Location *location = state;
  if (leaf->value)
    return (int64_t)expr_at(*location, leaf->value).bits;
  int var = 0;
  while (location->world->vars[var] != leaf->var)
    var++;
  return location->point.values[var];
}

static int64_t index_at(const World *world, Point point, const Index *index) {
  return index_evaluate(index, leaf_at, &(Location){world, point}, &(bool){false});
}

static Scalar expr_at(Location location, const Expr *expr) {
  if (expr->kind == EXPR_INDEX)
    return scalar_from_bits(TYPE_I64,
                            (uint64_t)index_at(location.world, location.point, expr->indices[0]));
  if (expr->kind == EXPR_CONSTANT)
    return expr->constant;
  Scalar operands[MAX_OPERANDS];
  for (int i = 0; i < expr->count; i++)
    operands[i] = expr_at(location, expr->operands[i]);
  return prim_evaluate(expr->prim, expr->type, operands);
}

// Ends the test with what is needed to find the fault.
static void refute(const World *world, Point point, const char *claim, const char *subject) {
  Text text = {.arena = test_arena()};
  Printer printer = printer_create(&text);
  for (int i = 0; i < VARS; i++) {
    const Var *var = world->vars[i];
    printer_line(&printer, "%s = %lld", var->is_axis ? print_axis(&printer, var) : var->name,
                 (long long)point.values[i]);
  }
  abandon_test(HERE, "round %d: the %s of %s is wrong where\n%s", (int)(world->random >> 32), claim,
               subject, text_string(&text));
}

static void expect_values(const World *world, const char *claim, const Index *index,
                          const int64_t values[]) {
  FOR_EACH (point, world->points) {
    int64_t value = values[point_at];
    if (value == UNDEFINED)
      continue;
    if (index_at(world, point, index) != value)
      refute(world, point, claim, index_text(index));
    if (value < index->range.low || value > index->range.high)
      refute(world, point, "range", index_text(index));
  }
}

static bool keeps_value(World *world) {
  world->ir->facts = one_in(world, TRIALS) ? add_facts(world, world->ir->facts) : world->ir->facts;
  Tree tree = random_tree(world, 4);
  expect_values(world, "value", tree.index, tree.values);
  return true;
}

static void trees_keep_their_values_and_ranges(void) {
  check_property(keeps_value);
}

// Asks for the tightest bound that is false, which is where a wrong step would show, and then for
// the tightest that is true.
static bool proves_no_falsehood(World *world) {
  world->facts = one_in(world, 4) ? add_facts(world, world->facts) : world->facts;
  Tree a = random_tree(world, 3);
  Tree b = random_tree(world, 2);
  Tree gap = combine(world, PRIM_SUB, b, a);
  int worst = -1;
  for (int i = 0; i < world->points.count; i++)
    if (gap.values[i] != UNDEFINED && (worst < 0 || gap.values[i] < gap.values[worst]))
      worst = i;
  if (worst < 0)
    return false;
  const Index *touching = index_plus(a.index, gap.values[worst]);
  const Index *crossing = index_plus(touching, 1);
  if (prove_less(world->facts, touching, b.index) ||
      prove_at_most(world->facts, crossing, b.index) ||
      prove_equal(world->facts, crossing, b.index) ||
      prove_nonnegative(world->facts, index_sub(b.index, crossing)))
    refute(world, world->points.items[worst], "proved sign",
           index_text(index_sub(b.index, crossing)));
  return prove_at_most(world->facts, touching, b.index);
}

static void proofs_are_sound(void) {
  check_property(proves_no_falsehood);
}

static bool same_symbols(Point a, Point b) {
  for (int i = 0; i < SYMBOLS; i++)
    if (a.values[i] != b.values[i])
      return false;
  return true;
}

// Points with the same symbols are neighbours. A run of them has no extreme if it is undefined.
static bool finds_extreme(World *world) {
  Tree tree = random_tree(world, 3);
  Side side = one_in(world, 2) ? SIDE_LOWEST : SIDE_HIGHEST;
  Axes axes = {.items = world->vars + SYMBOLS, .count = VARS - SYMBOLS};
  const Index *extreme = index_extreme(tree.index, axes, side);
  int64_t *values = new_values(world);
  for (int first = 0, next = 0; extreme && first < world->points.count;) {
    int64_t best = tree.values[first];
    for (; next < world->points.count &&
           same_symbols(world->points.items[first], world->points.items[next]);
         next++) {
      int64_t value = tree.values[next];
      if (best != UNDEFINED && (value == UNDEFINED || (value > best) == (side == SIDE_HIGHEST)))
        best = value;
    }
    while (first < next)
      values[first++] = best;
  }
  if (extreme)
    expect_values(world, "extreme", extreme, values);
  return extreme && tree.index->axes.count;
}

static void extremes_are_reached(void) {
  check_property(finds_extreme);
}

// The position of the point that has another value of the last axis, or -1.
static int moved_point(const World *world, int from, int64_t value) {
  const Point *points = world->points.items;
  int64_t to = from + (value - points[from].values[VARS - 1]);
  if (to < 0 || to >= world->points.count || !same_symbols(points[from], points[to]))
    return -1;
  return points[to].values[SYMBOLS] == points[from].values[SYMBOLS] ? (int)to : -1;
}

static bool finds_stride(World *world) {
  Tree tree = random_tree(world, 3);
  const Index *stride = index_stride(tree.index, world->vars[VARS - 1]);
  if (!stride)
    return false;
  EXPECT(!index_uses(stride, world->vars[VARS - 1]));
  int64_t *steps = new_values(world);
  FOR_EACH (point, world->points) {
    int next = moved_point(world, point_at, point.values[VARS - 1] + 1);
    bool defined =
        next >= 0 && tree.values[point_at] != UNDEFINED && tree.values[next] != UNDEFINED;
    steps[point_at] = defined ? tree.values[next] - tree.values[point_at] : UNDEFINED;
  }
  expect_values(world, "stride", stride, steps);
  return !index_is(stride, 0);
}

static void strides_are_differences(void) {
  check_property(finds_stride);
}

// Only replacements that stay in the axis's range mean anything.
static bool substitutes(World *world) {
  Tree tree = random_tree(world, 3);
  Tree replacement = random_tree(world, 2);
  int64_t *values = new_values(world);
  for (int i = 0; i < world->points.count; i++) {
    int moved =
        replacement.values[i] == UNDEFINED ? -1 : moved_point(world, i, replacement.values[i]);
    values[i] = moved < 0 ? UNDEFINED : tree.values[moved];
  }
  const Index *result = index_substitute(tree.index, world->vars[VARS - 1], replacement.index);
  expect_values(world, "substitution", result, values);
  return result != tree.index;
}

static void substitution_moves_the_point(void) {
  check_property(substitutes);
}

// The last two subscripts are often a quotient and its remainder, which flattening cancels.
static bool flattens(World *world) {
  Tree shape[3], subscripts[3];
  for (int i = 0; i < 3; i++) {
    shape[i] = random_tree(world, 1);
    subscripts[i] = random_tree(world, 2);
  }
  if (one_in(world, 2)) {
    subscripts[1] = combine(world, PRIM_FLOORDIV, subscripts[2], shape[2]);
    subscripts[2] = combine(world, PRIM_MOD, subscripts[2], shape[2]);
  }
  Tree position = subscripts[0];
  for (int i = 1; i < 3; i++)
    position =
        combine(world, PRIM_ADD, combine(world, PRIM_MUL, position, shape[i]), subscripts[i]);
  const Index *flat = index_flatten(
      world->ir, (const Index *[]){subscripts[0].index, subscripts[1].index, subscripts[2].index},
      (const Index *[]){shape[0].index, shape[1].index, shape[2].index}, 3);
  expect_values(world, "flattening", flat, position.values);
  return flat != position.index;
}

static void flattening_is_row_major(void) {
  check_property(flattens);
}

static bool divides_exactly(World *world) {
  Tree divisor = random_tree(world, 2);
  Tree dividend = random_tree(world, 2);
  if (one_in(world, 2))
    dividend = combine(world, PRIM_MUL, dividend, divisor);
  const Index *quotient = index_exact_div(dividend.index, divisor.index);
  EXPECT(!quotient || index_mul(quotient, divisor.index) == dividend.index);
  return quotient != NULL;
}

static void exact_quotients_multiply_back(void) {
  check_property(divides_exactly);
}

static DType random_type(World *world) {
  static const DType types[] = {TYPE_I8, TYPE_U8, TYPE_I32, TYPE_U64, TYPE_I64, TYPE_I64, TYPE_I64};
  return types[random_between(world, 0, COUNT_OF(types) - 1)];
}

// Integer arithmetic that may wrap, shift or divide by anything.
static const Expr *random_integer(World *world, DType type, int depth) {
  static const Prim prims[] = {PRIM_ADD, PRIM_SUB, PRIM_MUL, PRIM_NEG, PRIM_FLOORDIV, PRIM_MOD,
                               PRIM_MIN, PRIM_MAX, PRIM_ABS, PRIM_SHR, PRIM_CAST};
  static const int64_t constants[] = {0, 1, 2, 3, 4, -1, -3, 100, INT32_MAX, INT64_MAX, INT64_MIN};
  if (depth == 0 && one_in(world, 3))
    return expr_int(world->ir, type, constants[random_between(world, 0, COUNT_OF(constants) - 1)]);
  if (depth == 0)
    return expr_as_type(type, expr_index(world->vars[random_between(world, 0, VARS - 1)]->index));
  Prim prim = prims[random_between(world, 0, COUNT_OF(prims) - 1)];
  if (prim == PRIM_CAST)
    return expr_cast(type, random_integer(world, random_type(world), depth - 1));
  const Expr *left = random_integer(world, type, depth - 1);
  return expr_binary(prim, left,
                     random_integer(world, type, (int)random_between(world, 0, depth - 1)));
}

static const Expr *random_condition(World *world, int depth) {
  if (depth > 0) {
    static const Prim connectives[] = {PRIM_NOT, PRIM_AND, PRIM_OR, PRIM_XOR, PRIM_CHECK};
    const Expr *left = random_condition(world, depth - 1);
    const Expr *right = random_condition(world, depth - 1);
    return expr_binary(connectives[random_between(world, 0, COUNT_OF(connectives) - 1)], left,
                       right);
  }
  DType type = random_type(world);
  const Expr *left = random_integer(world, type, (int)random_between(world, 0, 2));
  const Expr *right = random_integer(world, type, (int)random_between(world, 0, 1));
  if (one_in(world, 8))
    return expr_cast(TYPE_BOOL, left);
  if (one_in(world, 6)) {
    const Index *extent = random_tree(world, 0).index;
    const Index *subscript = random_tree(world, 0).index;
    return condition_within(index_sub(subscript, random_tree(world, 0).index), extent);
  }
  return expr_binary((Prim)random_between(world, PRIM_EQ, PRIM_LE), left, right);
}

static const char *expr_text(const Expr *expr) {
  Text text = {.arena = test_arena()};
  Printer printer = printer_create(&text);
  return print_expr(&printer, expr);
}

static bool reads_expression(World *world) {
  const Expr *expr = random_integer(world, random_type(world), (int)random_between(world, 1, 3));
  const Index *exact = expr_as_index(expr);
  const Index *subscript = expr_to_subscript(expr);
  FOR_EACH (point, world->points) {
    int64_t value = (int64_t)expr_at((Location){world, point}, expr).bits;
    bool in_range = !exact || (exact->range.low <= value && value <= exact->range.high);
    if (exact && (index_at(world, point, exact) != value || !in_range))
      refute(world, point, "index", expr_text(expr));
    if (index_at(world, point, subscript) != value)
      refute(world, point, "subscript", expr_text(expr));
  }
  return exact != NULL;
}

static void expressions_read_as_their_values(void) {
  check_property(reads_expression);
}

// A fact is exact, so it may be true beyond 64 bits.
static bool is_negative_at(const World *world, Point point, const Index *index) {
  bool overflowed = false;
  return index_evaluate(index, leaf_at, &(Location){world, point}, &overflowed) < 0 && !overflowed;
}

// Decides a condition, and then assumes it or its opposite for the trials that follow.
static bool decides(World *world) {
  const Expr *condition = random_condition(world, (int)random_between(world, 0, 2));
  Verdict verdict = decide(world->facts, condition);
  bool assumed = one_in(world, 2);
  const Facts *facts = facts_assume(world->facts, condition, assumed);
  int64_t *kept = new_values(world);
  FOR_EACH (point, world->points) {
    bool holds = expr_at((Location){world, point}, condition).bits;
    if (verdict == (holds ? NEVER : ALWAYS))
      refute(world, point, "verdict", expr_text(condition));
    for (const Facts *fact = facts; holds == assumed && fact != world->facts; fact = fact->next)
      if (is_negative_at(world, point, fact->nonnegative))
        refute(world, point, "assumption", expr_text(condition));
    kept[point_at] = holds == assumed ? 0 : -1;
  }
  if (one_in(world, 2) && keep_nonnegative(world, kept))
    world->facts = facts;
  return verdict != UNKNOWN;
}

static void verdicts_and_assumptions_hold(void) {
  check_property(decides);
}

static const Index *dimension(Ir *ir, const char *name) {
  return symbol_create(ir, name, (Interval){0, MAX_DIMENSION})->index;
}

static const Index *axis(const char *name, const Index *extent) {
  return axis_create(name, extent)->index;
}

#define EXPECT_SAME(actual, expected)                                                              \
  EXPECT_THAT((actual) == (expected), "%s is not %s", index_text(actual), index_text(expected))

static void reshapes_cancel(void) {
  Ir *ir = ir_create(test_diagnostics());
  const Index *b = dimension(ir, "B"), *h = dimension(ir, "H"), *w = dimension(ir, "W");
  const Index *shapes[][3] = {{b, h, w},
                              {b, index_constant(ir, 12), w},
                              {b, h, index_constant(ir, 64)},
                              {b, index_constant(ir, 3), index_constant(ir, 8)},
                              {b, index_plus(h, 2), index_times(w, 2)},
                              {b, index_plus(h, -2), index_plus(w, -2)}};
  for (int i = 0; i < COUNT_OF(shapes); i++) {
    const Index **shape = shapes[i];
    const Index *plane = index_mul(shape[1], shape[2]);
    const Index *at[] = {axis("n", shape[0]), axis("y", shape[1]), axis("x", shape[2])};
    const Index *flat = index_flatten(ir, at, shape, 3);
    EXPECT_SAME(index_div(flat, plane), at[0]);
    EXPECT_SAME(index_div(index_div(flat, shape[2]), shape[1]), at[0]);
    EXPECT_SAME(index_mod(index_div(flat, shape[2]), shape[1]), at[1]);
    EXPECT_SAME(index_div(index_mod(flat, plane), shape[2]), at[1]);
    EXPECT_SAME(index_mod(flat, shape[2]), at[2]);

    const Index *k = axis("k", index_product(ir, shape, 3));
    const Index *row = index_div(k, shape[2]);
    const Index *split[] = {index_div(row, shape[1]), index_mod(row, shape[1]),
                            index_mod(k, shape[2])};
    EXPECT_SAME(index_flatten(ir, split, shape, 3), k);
    for (int j = 0; j < 3; j++)
      EXPECT_THAT(prove_nonnegative(NULL, split[j]) && prove_less(NULL, split[j], shape[j]),
                  "%s is not proved to be below %s", index_text(split[j]), index_text(shape[j]));
    EXPECT_SAME(index_exact_div(index_product(ir, shape, 3), plane), b);
  }
}

static void tiles_stay_in_bounds(void) {
  Ir *ir = ir_create(test_diagnostics());
  const Index *size = dimension(ir, "N"), *eight = index_constant(ir, 8);
  const Index *lane = axis("lane", eight);
  const Index *whole = axis("n", index_div(size, eight));
  const Index *element = index_add(index_times(whole, 8), lane);
  EXPECT(prove_less(NULL, element, size));
  EXPECT(!prove_less(NULL, index_plus(element, 1), size));
  EXPECT_SAME(index_div(element, eight), whole);
  EXPECT_SAME(index_mod(element, eight), lane);
  EXPECT_SAME(index_stride(element, index_as_var(whole)), eight);

  const Index *tail = axis("t", index_mod(size, eight));
  EXPECT(prove_less(NULL, index_add(index_times(index_div(size, eight), 8), tail), size));
  const Index *vectors = index_div(size, eight), *four = index_constant(ir, 4);
  const Index *left_over =
      index_add(index_times(index_div(vectors, four), 4), axis("v", index_mod(vectors, four)));
  EXPECT(prove_less(NULL, index_add(index_times(left_over, 8), lane), size));

  const Index *start = index_times(axis("m", index_ceil_div(size, eight)), 8);
  EXPECT(prove_less(NULL, start, size));
  EXPECT(!prove_less(NULL, index_add(start, lane), size));
  EXPECT(prove_less(NULL, index_add(start, axis("r", index_min(eight, index_sub(size, start)))),
                    size));
}

static void windows_stay_in_bounds(void) {
  Ir *ir = ir_create(test_diagnostics());
  const Index *size = dimension(ir, "N"), *window = dimension(ir, "K"),
              *two = index_constant(ir, 2);
  const Index *room = index_sub(size, window);
  const Index *offset = axis("k", window);
  const Index *dense = index_add(axis("i", index_plus(room, 1)), offset);
  const Index *strided =
      index_add(index_times(axis("j", index_plus(index_div(room, two), 1)), 2), offset);
  EXPECT(prove_less(NULL, dense, size));
  EXPECT(prove_less(NULL, strided, size));
  EXPECT_SAME(index_extreme(dense, dense->axes, SIDE_HIGHEST), index_plus(size, -1));
  EXPECT_SAME(index_extreme(dense, dense->axes, SIDE_LOWEST), index_constant(ir, 0));

  const Index *row = axis("row", size);
  const Index *flipped = index_sub(index_plus(size, -1), row);
  EXPECT_INT(decide(NULL, condition_within(flipped, size)), ALWAYS);
  EXPECT_INT(decide(NULL, condition_within(axis("column", index_plus(row, 1)), size)), ALWAYS);
  const Expr *previous = condition_within(index_plus(row, -1), size);
  const Expr *is_first = condition_equal(row, index_constant(ir, 0));
  EXPECT_INT(decide(NULL, previous), UNKNOWN);
  EXPECT_INT(decide(facts_assume(NULL, is_first, false), previous), ALWAYS);
  EXPECT_INT(decide(facts_assume(NULL, is_first, true), previous), NEVER);
}

TEST_MAIN(TEST(trees_keep_their_values_and_ranges), TEST(proofs_are_sound),
          TEST(extremes_are_reached), TEST(strides_are_differences),
          TEST(substitution_moves_the_point), TEST(flattening_is_row_major),
          TEST(exact_quotients_multiply_back), TEST(expressions_read_as_their_values),
          TEST(verdicts_and_assumptions_hold), TEST(reshapes_cancel), TEST(tiles_stay_in_bounds),
          TEST(windows_stay_in_bounds))
