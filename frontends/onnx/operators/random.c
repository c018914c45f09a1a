// Random numbers, from the standard library's `rand`. The key is the call's seed. Each draw has an
// offset of its own, which is its number in the model with the node's `seed` attribute above that.
// In a loop the counters are hashed into it.
#include "frontends/onnx/ports.h"
#include "frontends/onnx/site.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/literals.h"

// Defines `name` as f32 numbers from 0 to below 1, with 24 random bits each, in `shape`.
static void draw_f32(Site *site, const char *name) {
  double own = site_has(site, "seed") ? site_number(site, "seed") : 0;
  uint64_t offset = scalar_from_double(TYPE_F32, own).bits << 32 | site->importer->draws++;
  site_let(site, "key", import_seed(site->importer));
  site_let_integer(site, "offset", (int64_t)offset);
  for (const Counters *around = site->frame->counters; around; around = around->outer) {
    site_let(site, "counter", value_of_index(around->counter));
    site_run(site, "offset = i64((u64(offset) * 0x9E3779B97F4A7C15) ^ u64(counter))");
  }
  site_let(site, name, site_value(site, "rand(shape=shape, seed=key, offset=offset)"));
}

// For an f64 result they are f64, with 48 bits.
static void draw(Site *site, const char *name, DType type) {
  draw_f32(site, name);
  if (type != TYPE_F64)
    return;
  site_let(site, "coarse", site_value(site, name));
  draw_f32(site, "fine");
  site_let(site, name, site_value(site, "f64(coarse) + f64(fine) * 2.0 ** -24"));
}

static DType result_type(Site *site) {
  return site_has(site, "dtype") ? site_type(site, "dtype") : site_value(site, "input").type;
}

// The formula sees one draw as `u`. A normal distribution takes a second, `v`.
static Object import_distribution(Site *site) {
  DType type = result_type(site);
  if (!type_is_float(type))
    site_refuse(site, "its result must be floats, not %s; give another 'dtype'", type_name(type));
  Shape shape = site_has(site, "input") ? site_shape(site, "input") : site_extents(site, "shape");
  site_let_shape(site, "shape", &shape);
  draw(site, "u", type);
  if (site_has(site, "mean"))
    draw(site, "v", type);
  return site_result(site, value_retype(site->builder, site_formula(site).value, type));
}

static Object import_bernoulli(Site *site) {
  site_run(site, "shape = input.shape");
  draw(site, "u", site_value(site, "input").type);
  return site_result(site, value_cast(site->builder, site_formula(site).value, result_type(site)));
}

static Object import_multinomial(Site *site) {
  site_require_rank(site, "input", 2, 2);
  site_require(site, "0 <= sample_size < 1 << 31", "'sample_size' is not negative");
  site_run(site, "shape = (input.shape[0], sample_size)");
  draw(site, "u", TYPE_F64);
  return site_result(site, value_cast(site->builder, site_formula(site).value, result_type(site)));
}

// A model for inference needs no seed, so whether it drops anything must be known.
static Object import_dropout(Site *site) {
  if (!site_flag(site, "training_mode") || (site_has(site, "ratio") && !site_holds(site, "ratio")))
    return site_evaluate(site, "(data, ones_like(data, bool))");
  double ratio = site_has(site, "ratio") ? site_number(site, "ratio") : 0.5;
  if (!(ratio > 0 && ratio < 1))
    site_refuse(site, "'ratio' must be from 0 to below 1, not %g", ratio);
  site_let(site, "ratio", literal_float(site->builder, ratio));
  site_run(site, "shape = data.shape");
  draw_f32(site, "u");
  return site_formula(site);
}

#define UNIFORM_ATTRIBUTES "low=0.0 high=1.0 seed:float? "
#define UNIFORM "low + u * (high - low)"
#define NORMAL_ATTRIBUTES "mean=0.0 scale=1.0 seed:float? "
#define BOX_MULLER "mean + scale * sqrt(-2 * log(1 - u)) * cos(2 * pi * v)"

// clang-format off
const Operator onnx_random[] = {
  {"RandomUniform", 1, "", UNIFORM_ATTRIBUTES "dtype=1 shape:ints", import_distribution, UNIFORM},
  {"RandomUniformLike", 1, "input", UNIFORM_ATTRIBUTES "dtype:int?", import_distribution, UNIFORM},
  {"RandomNormal", 1, "", NORMAL_ATTRIBUTES "dtype=1 shape:ints", import_distribution, BOX_MULLER},
  {"RandomNormalLike", 1, "input", NORMAL_ATTRIBUTES "dtype:int?", import_distribution, BOX_MULLER},
  {"Bernoulli", 15, "input:float", "dtype:int? seed:float?", import_bernoulli, "u < input"},
  {"Multinomial", 7, "input:float", "dtype=6 sample_size=1 seed:float?", import_multinomial,
   "_multinomial"},
  {"Dropout", 7, "data:float", "ratio=0.5", .formula = "(data, ones_like(data))"},
  {"Dropout", 10, "data:float", "ratio=0.5", .formula = "(data, ones_like(data, bool))"},
  {"Dropout", 12, "data:float ratio:real? training_mode:any?", "seed:int?", import_dropout,
   "(where(u >= ratio, data * (1 / (1 - ratio)), 0), u >= ratio)"},
  {0},
};
// clang-format on
