// The random operators: their distributions, their streams and their seed.
#include <math.h>

#include "tests/onnx/models.h"

static Array draw(const char *text, const char *seed) {
  Fixture fixture = model_of(text);
  save_model(&fixture);
  REQUIRE_SUCCESS(KILN("run", "model.onnx", "-o", "out", "--no-cache", seed));
  return saved_result("y");
}

static double moment(const Array *numbers, double center, int power) {
  double sum = 0;
  for (int64_t i = 0; i < array_count(numbers); i++)
    sum += pow(scalar_to_double(array_get(numbers, i)) - center, power);
  return sum / (double)array_count(numbers);
}

#define MANY "const shape i64[1]{100000}; x = ConstantOfShape<value=f32[1]{0.25}>(shape)\n"

// The standard errors are below a quarter of the tolerances.
void random_numbers_have_their_distributions(void) {
  static const struct {
    const char *text;
    double mean, variance;
  } cases[] = {
      {"y = RandomUniform<shape=[100000], low=-1.0, high=2.0>()", 0.5, 0.75},
      {"y = RandomNormal<shape=[100,1000], mean=3.0, scale=2.0, dtype=11>()", 3, 4},
      {MANY "y = Bernoulli(x)", 0.25, 0.1875},
      {MANY "const r f32[]{0.2}; const t bool[]{true}; y = Dropout(x, r, t)", 0.25, 0.015625},
      {"const p f32[1,4]{0 -inf 0.693147 0}; y = Multinomial<sample_size=100000>(p)", 1.75, 1.1875},
      // The variances of independent draws add up, whatever their own seeds are.
      {MANY "a = RandomNormalLike<seed=1.0>(x); b = RandomNormalLike<seed=1.0>(x); y = Sub(a, b)",
       0, 2},
      {MANY "function F {input x; y = RandomUniformLike(x); output y}\n"
            "a = local.F(x); b = local.F(x); y = Add(a, b)",
       1, 1.0 / 6},
      {MANY "const n i64[]{3}; y = Loop<body={input i; input go; input a\n"
            "u = RandomUniformLike(a); b = Add(a, u); output go; output b}>(n, _, x)",
       1.75, 0.25},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    Array numbers = draw(arena_format(test_arena(), "%s; output y", cases[i].text), "seed=1");
    double mean = moment(&numbers, 0, 1);
    double variance = moment(&numbers, mean, 2);
    EXPECT_THAT(fabs(mean - cases[i].mean) < 0.02 * sqrt(cases[i].variance) &&
                    fabs(variance / cases[i].variance - 1) < 0.03,
                "the mean %g and the variance %g of %s", mean, variance, cases[i].text);
  }
}

static uint64_t first_bits(const char *text, const char *seed) {
  Array numbers = draw(text, seed);
  return array_get(&numbers, 0).bits;
}

void the_seed_is_an_argument(void) {
  static const char text[] = "y = RandomUniform<shape=[2]>(); output y";
  uint64_t first = first_bits(text, "seed=5");
  EXPECT(first_bits(text, "seed=6") != first);
  EXPECT(first_bits("y = RandomUniform<shape=[2], seed=1.0>(); output y", "seed=5") != first);
  EXPECT(first_bits(text, "--const=seed=5") == first);
  EXPECT_CONTAINS(KILN("run", "model.onnx", "-o", "out").err, "seed=");
  Fixture fixture = model_of("input seed f32[N=2]; y = RandomNormalLike(seed); output y");
  save_model(&fixture);
  REQUIRE_SUCCESS(KILN("build", "model.onnx", "-o", "out", "--target=x86-64", "--no-cache"));
  EXPECT_CONTAINS(read_file("out/model.h").data, "int64_t seed_2);");
  fixture = model_of("r = RandomUniform<shape=[1]>(); n = Cast<to=7>(r); y = ConstantOfShape(n)\n"
                     "output y");
  EXPECT_CONTAINS(refusal_of(&fixture), "give that with --const seed=NUMBER");
}
