// Compiles each f32 function with libkiln's JIT, with FMA and without, and finds its largest error
// over every float, or over a seeded sample of pairs. Arguments choose functions by name.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kiln/kiln.h"
#include "tests/accuracy/functions.h"

enum { TARGETS = 2, LENGTH = BLOCK + 1 };
#define FLOATS (UINT64_C(1) << 32)
#define PAIRS (UINT64_C(1) << 29)

static const char *const target_options[TARGETS] = {"--target=x86-64-v3", "--target=x86-64"};

typedef struct Block {
  _Alignas(64) float a[LENGTH];
  _Alignas(64) float b[LENGTH];
  _Alignas(64) float found[LENGTH];
  _Alignas(64) double wanted[BLOCK];
} Block;

typedef struct Worst {
  double error;
  float a, b, found;
} Worst;

static void check(int32_t status, const kiln_diagnostics *diagnostics) {
  if (status == KILN_OK)
    return;
  fprintf(stderr, "%ssweep: %s\n", kiln_diagnostics_text(diagnostics), kiln_status_text(status));
  exit(EXIT_FAILURE);
}

static kiln_jit *compile(const Function *function, const char *target_option) {
  char text[256];
  int length = snprintf(text, sizeof text,
                        "ops:\n  f:\n    inputs: {a: 'f32[N]', b: 'f32[N]'}\n"
                        "    outputs: {y: 'f32[N]'}\n    body: |\n      %s\n",
                        function->body);
  kiln_file file = {"f.yaml", text, (size_t)length};
  const char *words[] = {file.path, target_option, "--no-cache"};
  kiln_request request = {sizeof request, words, sizeof words / sizeof *words, &file,
                          .file_count = 1};
  kiln_jit *jit = NULL;
  kiln_diagnostics *diagnostics = NULL;
  int32_t status = kiln_jit_create(&request, &jit, &diagnostics);
  check(status, diagnostics);
  kiln_diagnostics_destroy(diagnostics);
  return jit;
}

static void run(const kiln_jit *jit, Block *block) {
  kiln_context context = {sizeof context, .threads = 1};
  kiln_argument arguments[] = {{block->a}, {block->b}, {block->found}, {.integer = LENGTH}};
  check(kiln_function_call(kiln_jit_at(jit, 0), &context, arguments, 4, NULL), NULL);
}

static float from_bits(uint32_t bits) {
  float number;
  memcpy(&number, &bits, sizeof number);
  return number;
}

// Between two neighbouring ends of a block that give one value, or NaN, a function gives no other.
// That saves the time that libmvec would take over arguments that are out of range.
static void fill_with_floats(const Function *function, Block *block, uint32_t first) {
  for (uint32_t i = 0; i < BLOCK; i++)
    block->a[i] = from_bits(first + i);
  double start = function->reference(block->a[0], 0);
  double end = function->reference(block->a[BLOCK - 1], 0);
  if (start == end || (isnan(start) && isnan(end)))
    for (int i = 0; i < BLOCK; i++)
      block->wanted[i] = start;
  else
    function->estimate(block->a, block->b, block->wanted);
}

static uint32_t random_bits(uint64_t *state) {
  *state = *state * 6364136223846793005 + 1442695040888963407;
  return (uint32_t)(*state >> 32);
}

static float random_between(uint64_t *state, float low, float high) {
  return low + (high - low) * (float)random_bits(state) * 0x1p-32F;
}

// A special value, a number near 1 or -1, or any float.
static float random_float(uint64_t *state) {
  static const float specials[] = {0, 0x1p-149F, 0.5F, 1, 2, 0x1.fffffep127F, INFINITY, NAN};
  uint32_t kind = random_bits(state) % 32;
  uint32_t bits = random_bits(state);
  float sign = bits >> 31 ? -1 : 1;
  if (kind == 0)
    return sign * specials[bits % 8];
  return kind < 12 ? sign * from_bits(0x3f800000 + (uint32_t)((int32_t)(bits << 1) >> (kind + 5)))
                   : from_bits(bits);
}

// Any float, one of about the size of `a`, or an exponent that keeps a power of `a` in range.
static float random_partner(uint64_t *state, float a) {
  uint32_t kind = random_bits(state) % 4;
  if (kind == 0)
    return random_float(state);
  if (kind == 1)
    return a * random_between(state, -4, 4);
  float exponent = random_between(state, -152, 130) / log2f(fabsf(a));
  return a < 0 ? rintf(exponent) : exponent;
}

static void fill_with_pairs(const Function *function, Block *block, uint64_t *state) {
  for (int i = 0; i < BLOCK; i++) {
    block->a[i] = random_float(state);
    block->b[i] = random_partner(state, block->a[i]);
  }
  function->estimate(block->a, block->b, block->wanted);
}

// In ULP, with an infinity that comes early as the number after the largest. It is infinite if only
// one is NaN, if exactly zero or infinity was wanted and not found, or if the signs differ.
static inline double error_of(double found, double wanted) {
  double size = fabs(found) < 0x1p128 ? fabs(found) : 0x1p128;
  double error = fabs(size - fabs(wanted)) / spacing_at(wanted, 24, 0x1p-126);
  double unless_equal = found == wanted ? 0 : INFINITY;
  double unless_overflow = fabs(wanted) < 0x1p128 ? error : 0;
  double unless_nan = isnan(wanted) ? 0 : INFINITY;
  error = size < 0x1p128 ? error : unless_overflow;
  error = fabs(wanted) < INFINITY ? error : unless_equal;
  error = wanted == 0 ? unless_equal : error;
  error = copysign(1, found) == copysign(1, wanted) ? error : INFINITY;
  return isnan(found) ? unless_nan : error;
}

// What the estimates single out is measured again with the scalar reference.
static void find_worse(const Function *function, const Block *block, Worst *worst) {
  double errors[BLOCK];
  for (int i = 0; i < BLOCK; i++)
    errors[i] = error_of(block->found[i], block->wanted[i]);
  int64_t suspects = 0;
  for (int i = 0; i < BLOCK; i++)
    suspects += errors[i] > worst->error;
  for (int i = 0; suspects && i < BLOCK; i++) {
    if (errors[i] <= worst->error)
      continue;
    double error = error_of(block->found[i], function->reference(block->a[i], block->b[i]));
    if (error > worst->error)
      *worst = (Worst){error, block->a[i], block->b[i], block->found[i]};
  }
}

static bool report(const Function *function, const char *target_option, Worst worst) {
  printf("%-14s %-10s %7.4f ULP", function->name, strchr(target_option, '=') + 1, worst.error);
  if (worst.error > 0)
    printf(function->operands == 1 ? " at %.9g" : " at %.9g and %.9g", worst.a, worst.b);
  if (worst.error > function->limit)
    printf(": gives %.9g, not %.9g", worst.found, function->reference(worst.a, worst.b));
  printf("\n");
  fflush(stdout);
  return worst.error <= function->limit;
}

static bool sweep(const Function *function) {
  kiln_jit *jits[TARGETS];
  for (int target = 0; target < TARGETS; target++)
    jits[target] = compile(function, target_options[target]);
  Worst worst[TARGETS] = {0};
  Block block = {0};
  uint64_t state = 0;
  for (uint64_t done = 0; done < (function->operands == 1 ? FLOATS : PAIRS); done += BLOCK) {
    if (function->operands == 1)
      fill_with_floats(function, &block, (uint32_t)done);
    else
      fill_with_pairs(function, &block, &state);
    for (int target = 0; target < TARGETS; target++) {
      run(jits[target], &block);
      find_worse(function, &block, &worst[target]);
    }
  }
  bool passed = true;
  for (int target = 0; target < TARGETS; target++) {
    passed &= report(function, target_options[target], worst[target]);
    kiln_jit_destroy(jits[target]);
  }
  return passed;
}

static const Function *function_named(const char *name) {
  for (int i = 0; i < function_count; i++)
    if (strcmp(functions[i].name, name) == 0)
      return &functions[i];
  fprintf(stderr, "sweep: tests/accuracy/functions.c has no function '%s'\n", name);
  exit(EXIT_FAILURE);
}

int main(int count, char **words) {
  bool passed = true;
  for (int i = 0; i < (count > 1 ? count - 1 : function_count); i++)
    passed &= sweep(count > 1 ? function_named(words[i + 1]) : &functions[i]);
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
