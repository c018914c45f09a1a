// Evaluates what `expand_math` and `legalize` make, and compares it with the meaning of the
// primitive that it replaces.
#include <math.h>

#include "passes/estimate.h"
#include "passes/tensor/math/math.h"
#include "tests/support/harness.h"

enum { SWEEP_POINTS = 3000, MAX_NODES = 1024 };

// One primitive, and the nodes that stand for it on one target.
typedef struct Expansion {
  const Expr *original;
  Target target;
  Exprs nodes;
  int operands[MAX_NODES][MAX_OPERANDS]; // positions in `nodes`
} Expansion;

static int position_of(Exprs nodes, const Expr *expr) {
  int position = 0;
  while (nodes.items[position] != expr)
    position++;
  return position;
}

static const Expansion *expand_in(MathMode mode, Prim prim, DType result, DType operand,
                                  int level) {
  Ir *ir = ir_create(test_diagnostics());
  const Expr *operands[MAX_OPERANDS] = {expr_state(ir, operand, 0), expr_state(ir, operand, 1)};
  Expansion *expansion = NEW(test_arena(), Expansion);
  expansion->original = expr_prim(prim, result, operands);
  expansion->target = target_of_level(HOST_ARCHITECTURE, level);
  const Expr *expanded = (mode == MATH_FAST ? expr_fast_math : expr_expand_math)(
      expansion->original, &expansion->target);
  expansion->nodes = expr_nodes(expr_legalize(expanded, &expansion->target));
  REQUIRE(expansion->nodes.count <= MAX_NODES);
  FOR_EACH (node, expansion->nodes)
    for (int i = 0; i < node->count; i++)
      expansion->operands[node_at][i] = position_of(expansion->nodes, node->operands[i]);
  return expansion;
}

static const Expansion *expand(Prim prim, DType result, DType operand, int level) {
  return expand_in(MATH_DEFAULT, prim, result, operand, level);
}

// Leaves the value of each node in `values`, and returns the last.
static Scalar trace(const Expansion *expansion, const Scalar inputs[], Scalar values[]) {
  FOR_EACH (node, expansion->nodes) {
    Scalar operands[MAX_OPERANDS];
    for (int i = 0; i < node->count; i++)
      operands[i] = values[expansion->operands[node_at][i]];
    if (node->kind == EXPR_PRIM)
      values[node_at] = prim_evaluate(node->prim, node->type, operands);
    else
      values[node_at] = node->kind == EXPR_STATE ? inputs[node->field] : node->constant;
  }
  return values[expansion->nodes.count - 1];
}

static double value_at(const Expansion *expansion, double a, double b) {
  DType type = expansion->original->operands[0]->type;
  Scalar values[MAX_NODES];
  Scalar inputs[] = {scalar_from_double(type, a), scalar_from_double(type, b)};
  return scalar_to_double(trace(expansion, inputs, values));
}

// Whether they are at most `steps` floats apart, on the same side of zero and of overflow.
static bool agree(Scalar a, Scalar b, uint64_t steps) {
  double first = scalar_to_double(a);
  double second = scalar_to_double(b);
  if (isnan(first) || isnan(second))
    return isnan(first) && isnan(second);
  uint64_t distance = a.bits < b.bits ? b.bits - a.bits : a.bits - b.bits;
  return distance <= steps && isinf(first) == isinf(second);
}

// Three steps from the correctly rounded result is 3.5 ULP from the true one.
static bool check(const Expansion *expansion, Scalar a, Scalar b) {
  const Expr *original = expansion->original;
  Scalar values[MAX_NODES];
  Scalar inputs[MAX_OPERANDS] = {a, b};
  if (original->prim == PRIM_EXP_NONPOSITIVE && scalar_to_double(a) > 0)
    return true;
  Scalar actual = trace(expansion, inputs, values);
  Scalar expected = prim_evaluate(original->prim, original->type, inputs);
  if (actual.type == expected.type &&
      agree(actual, expected, prim_info(original->prim)->is_math ? 3 : 0))
    return true;
  return EXPECT_THAT(false, "%s on %s, from %s %.17g (and %.17g) to %s, gives %.17g, not %.17g",
                     prim_info(original->prim)->name, expansion->target.name, type_name(a.type),
                     scalar_to_double(a), scalar_to_double(b), type_name(original->type),
                     scalar_to_double(actual), scalar_to_double(expected));
}

static bool check_numbers(const Expansion *expansion, double a, double b) {
  DType type = expansion->original->operands[0]->type;
  return check(expansion, scalar_from_double(type, a), scalar_from_double(type, b));
}

// Calls `action` for each mathematical function, in both types, with FMA and without.
static void for_each_function(void (*action)(const Expansion *expansion)) {
  for (Prim prim = 0; prim < PRIM_COUNT; prim++)
    for (DType type = TYPE_F32; prim_info(prim)->is_math && type <= TYPE_F64; type++) {
      action(expand(prim, type, type, 1));
      action(expand(prim, type, type, 3));
    }
}

static uint64_t random_bits(uint64_t *state) {
  return hash_mix(hash_mix(0, ++*state), 1);
}

static double random_between(uint64_t *state, double low, double high) {
  return low + (high - low) * ldexp((double)(random_bits(state) >> 11), -53);
}

// The logarithm of the least subnormal, and a little more.
static double exponent_range(DType type) {
  return type == TYPE_F32 ? 105 : 750;
}

// Any float, or one from where the functions change their behaviour.
static double random_argument(uint64_t *state, DType type) {
  double sign = random_bits(state) % 2 ? 1 : -1;
  switch (random_bits(state) % 7) {
  case 0:
    return scalar_to_double(scalar_from_bits(type, random_bits(state)));
  case 1:
    return sign * random_between(state, 0, exponent_range(type));
  case 2:
    return 1 + sign * exp2(random_between(state, -type_info(type)->precision, 0));
  case 3:
    return sign * exp2(random_between(state, -30, 30));
  case 4:
    return sign * floor(exp2(random_between(state, 0, 24))) * acos(0);
  default:
    return sign * exp2(random_between(state, -5, 3));
  }
}

static void sweep(const Expansion *expansion) {
  DType type = expansion->original->type;
  uint64_t state = 0;
  for (int i = 0; i < SWEEP_POINTS; i++) {
    double a = random_argument(&state, type);
    double b = random_argument(&state, type);
    if (expansion->original->prim == PRIM_POW && i % 2) // aims at a result in range
      b = rint(4 * random_between(&state, -1, 1) * exponent_range(type) / log(fabs(a))) / 4;
    if (!check_numbers(expansion, a, b))
      return;
  }
}

static void functions_are_accurate(void) {
  for_each_function(sweep);
}

// The ends of both types' ranges, the thresholds of overflow and underflow, small integers and
// halves, and the numbers that come closest to a multiple of pi / 2.
static const double special_values[] = {0,
                                        0x1p-1074,
                                        0x1p-1022,
                                        0x1p-149,
                                        1e-40,
                                        0x1p-126,
                                        0.5,
                                        1 - 0x1p-24,
                                        1 - 0x1p-53,
                                        1,
                                        2,
                                        2.5,
                                        3,
                                        88.72283,
                                        88.72284,
                                        89.41598,
                                        89.416,
                                        103.9,
                                        128,
                                        149,
                                        709.7827,
                                        709.7828,
                                        710.4758,
                                        710.4759,
                                        745.1,
                                        1024,
                                        1074,
                                        0x1p20,
                                        0x1p23 + 1,
                                        0x1p24,
                                        0x1p52 + 1,
                                        0x1p53,
                                        0x1p60,
                                        0x1.fffffep127,
                                        0x1.fffffffffffffp1023,
                                        45.553093477052,
                                        321307.9594422229,
                                        0x1.f37c8ap95,
                                        0x1.6ac5b262ca1ffp849,
                                        INFINITY,
                                        NAN};

// Each special value, and then its negative.
static double special_value(int position) {
  return position % 2 ? -special_values[position / 2] : special_values[position / 2];
}

static void try_special_values(const Expansion *expansion) {
  int count = 2 * COUNT_OF(special_values);
  for (int i = 0; i < count; i++)
    for (int j = 0; j < (expansion->original->count == 2 ? count : 1); j++)
      if (!check_numbers(expansion, special_value(i), special_value(j)))
        return;
}

static void functions_take_special_values(void) {
  for_each_function(try_special_values);
}

// The largest f32 errors that a sweep of every float finds, where a new fit would fail first.
static void hardest_arguments_stay_accurate(void) {
  static const struct {
    Prim prim;
    double near;
  } cases[] = {{PRIM_SIGMOID, -16.76}, {PRIM_ERF, 0.222}, {PRIM_EXP, -10.4}, {PRIM_EXP, 33.93}};
  for (int i = 0; i < COUNT_OF(cases); i++)
    for (int level = 1; level <= 3; level += 2) {
      const Expansion *expansion = expand(cases[i].prim, TYPE_F32, TYPE_F32, level);
      Scalar centre = scalar_from_double(TYPE_F32, cases[i].near);
      for (uint64_t bits = centre.bits - 10000; bits < centre.bits + 10000; bits++)
        REQUIRE(check(expansion, (Scalar){TYPE_F32, bits}, centre));
    }
}

static void try_exact_results(const Expansion *expansion) {
  static const struct {
    Prim prim;
    double a, b, result;
  } cases[] = {{PRIM_EXP, 0, 0, 1},
               {PRIM_EXP, -INFINITY, 0, 0},
               {PRIM_EXP2, 5, 0, 32},
               {PRIM_EXP2, -140, 0, 0x1p-140},
               {PRIM_EXPM1, -INFINITY, 0, -1},
               {PRIM_LOG, 1, 0, 0},
               {PRIM_LOG2, 0x1p-140, 0, -140},
               {PRIM_LOG10, 10, 0, 1},
               {PRIM_LOG10, 1000, 0, 3},
               {PRIM_POW, -3, 3, -27},
               {PRIM_POW, 9, 0.5, 3},
               {PRIM_POW, 10, 5, 1e5},
               {PRIM_POW, 2, -INFINITY, 0},
               {PRIM_POW, -1, INFINITY, 1},
               {PRIM_CBRT, -27, 0, -3},
               {PRIM_HYPOT, 3, 4, 5},
               {PRIM_SIN, 0, 0, 0},
               {PRIM_COS, 0, 0, 1},
               {PRIM_ACOS, 1, 0, 0},
               {PRIM_COSH, 0, 0, 1},
               {PRIM_ACOSH, 1, 0, 0},
               {PRIM_TANH, -INFINITY, 0, -1},
               {PRIM_ERF, -INFINITY, 0, -1},
               {PRIM_ERF, 6, 0, 1},
               {PRIM_SIGMOID, -INFINITY, 0, 0},
               {PRIM_SIGMOID, 0, 0, 0.5},
               {PRIM_SIGMOID, INFINITY, 0, 1}};
  for (int i = 0; i < COUNT_OF(cases); i++)
    if (cases[i].prim == expansion->original->prim) {
      double actual = value_at(expansion, cases[i].a, cases[i].b);
      EXPECT_THAT(actual == cases[i].result, "%s of %s %g (and %g) on %s is %.17g",
                  prim_info(cases[i].prim)->name, type_name(expansion->original->type), cases[i].a,
                  cases[i].b, expansion->target.name, actual);
    }
}

static void well_known_results_are_exact(void) {
  for_each_function(try_exact_results);
}

static void try_saturation(const Expansion *expansion) {
  Prim prim = expansion->original->prim;
  if (prim == PRIM_ERF || prim == PRIM_TANH || prim == PRIM_SIGMOID)
    for (int i = 0; i < 4000; i++)
      REQUIRE(value_at(expansion, exp2(1.5 + i / 1000.0), 0) <= 1);
}

static void bounded_functions_never_pass_one(void) {
  for_each_function(try_saturation);
}

// Some processors take a hundred cycles over an operation that meets a subnormal.
static void try_masked_values(const Expansion *expansion) {
  static const double masked[] = {-INFINITY, -3e38, -1e9, -1e4};
  Prim prim = expansion->original->prim;
  for (int i = 0; i < COUNT_OF(masked) && (prim == PRIM_EXP || prim == PRIM_SIGMOID); i++) {
    Scalar values[MAX_NODES];
    trace(expansion, (Scalar[]){scalar_from_double(expansion->original->type, masked[i])}, values);
    FOR_EACH (node, expansion->nodes) {
      double size = fabs(scalar_to_double(values[node_at]));
      EXPECT(size == 0 || size >= (node->type == TYPE_F32 ? 0x1p-126 : 0x1p-1022));
    }
  }
}

static void masked_values_meet_no_subnormal(void) {
  for_each_function(try_masked_values);
}

static bool is_available(const Target *target, const Expr *node) {
  DType from = node->operands[0]->type;
  switch (node->prim) {
  case PRIM_FMA:
    return target->has_fma;
  case PRIM_FLOOR:
  case PRIM_CEIL:
  case PRIM_TRUNC:
  case PRIM_ROUND:
    return target->has_rounding;
  case PRIM_CAST:
    if ((from == TYPE_F16 && node->type == TYPE_F32) ||
        (from == TYPE_F32 && node->type == TYPE_F16))
      return target->has_f16_casts;
    return !type_is_short_float(from) && !type_is_short_float(node->type);
  default:
    return !prim_info(node->prim)->is_math;
  }
}

static void expect_available(const Expansion *expansion) {
  FOR_EACH (node, expansion->nodes)
    EXPECT_THAT(node->kind != EXPR_PRIM || is_available(&expansion->target, node),
                "%s on %s uses %s", prim_info(expansion->original->prim)->name,
                expansion->target.name, prim_info(node->prim)->name);
}

static void functions_use_only_what_the_target_has(void) {
  for_each_function(expect_available);
}

// Negations become part of an FMA instruction.
static int count_instructions(const Expansion *expansion) {
  int count = 0;
  FOR_EACH (node, expansion->nodes)
    count += node->kind == EXPR_PRIM && node->prim != PRIM_BITCAST && node->prim != PRIM_NEG;
  return count;
}

static void common_operations_stay_short(void) {
  EXPECT(count_instructions(expand(PRIM_EXP, TYPE_F32, TYPE_F32, 3)) <= 15);
  EXPECT(count_instructions(expand(PRIM_SIGMOID, TYPE_F32, TYPE_F32, 3)) <= 14);
  EXPECT(count_instructions(expand(PRIM_TANH, TYPE_F32, TYPE_F32, 3)) <= 15);
  EXPECT(count_instructions(expand(PRIM_ERF, TYPE_F32, TYPE_F32, 3)) <= 13);
  EXPECT(count_instructions(expand(PRIM_CAST, TYPE_F32, TYPE_BF16, 3)) <= 2);
  EXPECT(count_instructions(expand(PRIM_CAST, TYPE_BF16, TYPE_F32, 3)) <= 8);
  EXPECT_INT(count_instructions(expand(PRIM_CAST, TYPE_F16, TYPE_F32, 3)), 1);
  EXPECT_INT(count_instructions(expand(PRIM_FLOOR, TYPE_F32, TYPE_F32, 2)), 1);
}

static void try_every_value(DType from, DType to, int level) {
  const Expansion *cast = expand(PRIM_CAST, to, from, level);
  expect_available(cast);
  for (uint64_t bits = 0; bits <= UINT16_MAX; bits++)
    if (!check(cast, scalar_from_bits(from, bits), scalar_from_bits(from, 0)))
      return;
}

static void casts_of_narrow_types_are_exact(void) {
  for (DType half = TYPE_F16; half <= TYPE_BF16; half++)
    for (DType other = 0; other < TYPE_COUNT; other++) {
      try_every_value(half, other, 1);
      if (type_bytes(other) <= 2 && !type_is_short_float(other))
        try_every_value(other, half, 1);
    }
  try_every_value(TYPE_F16, TYPE_BF16, 3);
  try_every_value(TYPE_BF16, TYPE_F16, 3);
}

// Rounding twice goes wrong beside the midpoint of two neighbouring halves, so this tries each
// midpoint and the values of the wide type on either side of it.
static void try_midpoints(DType from, DType half, int level) {
  const Expansion *cast = expand(PRIM_CAST, half, from, level);
  expect_available(cast);
  try_special_values(cast);
  for (uint64_t bits = 0; bits < UINT16_MAX; bits += from == TYPE_F32 ? 1 : 7) {
    double low = scalar_to_double((Scalar){half, bits});
    double high = scalar_to_double((Scalar){half, bits + 1});
    high = isinf(high) ? copysign(ldexp(1, ilogb(low) + 1), low) : high;
    Scalar middle = scalar_from_double(from, (low + high) / 2);
    for (int step = -1; step <= 1; step++)
      if (!check(cast, scalar_from_bits(from, middle.bits + (uint64_t)step), middle))
        return;
  }
}

static void casts_to_halves_round_once(void) {
  for (DType from = 0; from < TYPE_COUNT; from++)
    if (type_bytes(from) > 2) {
      try_midpoints(from, TYPE_BF16, 1);
      try_midpoints(from, TYPE_F16, 1);
      try_midpoints(from, TYPE_F16, 3);
    }
}

static void roundings_are_exact(void) {
  for (Prim prim = PRIM_FLOOR; prim <= PRIM_ROUND; prim++)
    for (DType type = TYPE_F32; type <= TYPE_F64; type++) {
      const Expansion *rounding = expand(prim, type, type, 1);
      expect_available(rounding);
      try_special_values(rounding);
      sweep(rounding);
      double last_fraction = ldexp(1, type_info(type)->precision - 1);
      for (int quarters = -20; quarters <= 20; quarters++) {
        check_numbers(rounding, quarters / 4.0, 0);
        check_numbers(rounding, last_fraction + quarters / 4.0, 0);
        check_numbers(rounding, -last_fraction + quarters / 4.0, 0);
      }
    }
}

typedef struct FastBound {
  Prim prim;
  double relative, absolute;
} FastBound;

// Arguments whose result is not finite, and the logarithms of subnormals, are not promised.
static void sweep_fast(FastBound bound, int level) {
  const Expansion *fast = expand_in(MATH_FAST, bound.prim, TYPE_F32, TYPE_F32, level);
  uint64_t state = 0;
  for (int i = 0; i < 4 * SWEEP_POINTS; i++) {
    Scalar x[MAX_OPERANDS] = {scalar_from_double(TYPE_F32, random_argument(&state, TYPE_F32))};
    double argument = scalar_to_double(x[0]);
    double wanted = scalar_to_double(prim_evaluate(bound.prim, TYPE_F32, x));
    if (!isfinite(argument) || !isfinite(wanted) || (bound.prim == PRIM_LOG && argument < 0x1p-126))
      continue;
    double found = value_at(fast, argument, 0);
    if (!EXPECT_THAT(fabs(found - wanted) <= bound.relative * fabs(wanted) + bound.absolute,
                     "fast %s(%.9g) at level %d is %.9g, not %.9g", prim_info(bound.prim)->name,
                     argument, level, found, wanted))
      return;
  }
}

static void fast_functions_keep_their_bounds(void) {
  static const FastBound bounds[] = {
      {PRIM_EXP, 1e-5, 0x1p-125}, {PRIM_EXP2, 1e-5, 0x1p-125}, {PRIM_SIGMOID, 0, 3e-5},
      {PRIM_TANH, 0, 6e-5},       {PRIM_ERF, 1e-4, 0x1p-140},  {PRIM_LOG, 0x1p-21, 0},
  };
  static const struct {
    Prim prim;
    double argument, result;
  } exact[] = {{PRIM_EXP, 0, 1},       {PRIM_EXP, -1e9, 0},   {PRIM_EXP, -INFINITY, 0},
               {PRIM_SIGMOID, 0, 0.5}, {PRIM_SIGMOID, 20, 1}, {PRIM_SIGMOID, -1e9, 0},
               {PRIM_TANH, 0, 0},      {PRIM_TANH, 10, 1},    {PRIM_TANH, -10, -1},
               {PRIM_ERF, 4, 1},       {PRIM_ERF, -1e9, -1},  {PRIM_LOG, 1, 0}};
  for (int level = 1; level <= 3; level += 2) {
    for (int i = 0; i < COUNT_OF(bounds); i++)
      sweep_fast(bounds[i], level);
    for (int i = 0; i < COUNT_OF(exact); i++)
      EXPECT_NEAR(value_at(expand_in(MATH_FAST, exact[i].prim, TYPE_F32, TYPE_F32, level),
                           exact[i].argument, 0),
                  exact[i].result, 0);
  }
}

// Without the side of a select that is rarely taken.
static int usual_cost(const Expr *node, Map *seen) {
  if (!map_add(seen, node) || node->kind != EXPR_PRIM)
    return 0;
  bool is_rare = expr_is_prim(node, PRIM_SELECT) && expr_is_prim(node->operands[0], PRIM_RARELY);
  int cost = estimate_node_cost(node);
  for (int i = 0; i < node->count; i++)
    cost += is_rare && i == 1 ? 0 : usual_cost(node->operands[i], seen);
  return cost;
}

static void functions_cost_what_their_formulas_do(void) {
  for (Prim prim = 0; prim < PRIM_COUNT; prim++) {
    if (!prim_info(prim)->is_math)
      continue;
    const Expr *formula = LAST(expand(prim, TYPE_F32, TYPE_F32, 3)->nodes);
    int cost = usual_cost(formula, &(Map){.arena = test_arena()});
    EXPECT_THAT(cost == prim_info(prim)->cost, "%s costs %d, not %d", prim_info(prim)->name, cost,
                prim_info(prim)->cost);
  }
}

TEST_MAIN(TEST(functions_are_accurate), TEST(functions_take_special_values),
          TEST(hardest_arguments_stay_accurate), TEST(well_known_results_are_exact),
          TEST(bounded_functions_never_pass_one), TEST(masked_values_meet_no_subnormal),
          TEST(functions_use_only_what_the_target_has), TEST(common_operations_stay_short),
          TEST(casts_of_narrow_types_are_exact), TEST(casts_to_halves_round_once),
          TEST(roundings_are_exact), TEST(fast_functions_keep_their_bounds),
          TEST(functions_cost_what_their_formulas_do))
