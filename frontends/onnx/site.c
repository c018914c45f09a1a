// The helpers that operators are written with.
#include "frontends/onnx/site.h"

#include <assert.h>
#include <inttypes.h>

#include "frontends/onnx/data_sizes.h"
#include "frontends/onnx/known.h"
#include "frontends/onnx/tensors.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/promotion.h"
#include "ir/numpy/sizes.h"
#include "ir/tensor/conditions.h"

enum { LONGEST_LIST = 1 << 16 };

bool site_has(const Site *site, const char *name) {
  const Binding *binding = scope_find(&site->scope, name);
  return binding && binding->object.kind != OBJECT_NONE;
}

bool site_wants(const Site *site, int output) {
  return (size_t)output < site->node->n_output && *site->node->output[output];
}

const GraphProto *site_graph(const Site *site, const char *name) {
  return ((const AttributeProto *)map_get_named(site->attributes, name))->g;
}

Object site_evaluate(Site *site, const char *formula) {
  const Binding *binding = scope_find(&site->scope, formula);
  return binding ? binding->object : formula_evaluate(&site->scope, formula);
}

void site_run(Site *site, const char *statements) {
  formula_evaluate(&site->scope, formula_names_op(statements)
                                     ? statements
                                     : arena_format(site->ir->arena, "%s\nNone", statements));
}

Value site_value(Site *site, const char *formula) {
  Object object = site_evaluate(site, formula);
  return object_value(&site->scope, &object);
}

Shape site_shape(Site *site, const char *formula) {
  return value_shape(site_value(site, formula));
}

static const char *quoted(const Site *site, const char *formula) {
  return scope_find(&site->scope, formula) ? arena_format(site->ir->arena, "'%s'", formula)
                                           : "one of its sizes or settings";
}

DType site_type(Site *site, const char *name) {
  return import_type(site->importer, site_integer(site, name), quoted(site, name));
}

static int count_elements(Site *site, Value value, const char *what) {
  Shape shape = value_shape(value);
  int64_t count = known_integer(site->importer, shape_size(site->ir, &shape),
                                arena_format(site->ir->arena, "the length of %s", what));
  if (count > LONGEST_LIST)
    site_refuse(site, "%s has %" PRId64 " elements, which is too many", what, count);
  FOR_EACH (extent, shape)
    if (count && extent->range.low != extent->range.high)
      site_refuse(site, "the length of %s depends on the data", what);
  return (int)count;
}

static Value single_value(Site *site, const char *formula) {
  Value value = site_value(site, formula);
  site_require_count(site, formula, count_elements(site, value, quoted(site, formula)), 1);
  return value;
}

static Scalar site_scalar(Site *site, const char *formula) {
  return known_scalar(site->importer, single_value(site, formula), 0, quoted(site, formula));
}

bool site_holds(Site *site, const char *formula) {
  return scalar_to_double(site_scalar(site, formula)) != 0;
}

bool site_flag(Site *site, const char *name) {
  return site_has(site, name) && site_holds(site, name);
}

int64_t site_integer(Site *site, const char *formula) {
  return (int64_t)scalar_cast(site_scalar(site, formula), TYPE_I64).bits;
}

double site_number(Site *site, const char *formula) {
  return scalar_to_double(site_scalar(site, formula));
}

const Index *site_size(Site *site, const char *formula) {
  return known_size(site->importer, single_value(site, formula), 0, quoted(site, formula));
}

typedef struct ElementListing {
  Value value;
  const char *what;
  int count;
} ElementListing;

static ElementListing start_listing(Site *site, const char *formula) {
  Object object = site_evaluate(site, formula);
  ElementListing listing = {.what = quoted(site, formula)};
  if (object.kind != OBJECT_NONE) {
    listing.value = object_value(&site->scope, &object);
    listing.count = count_elements(site, listing.value, listing.what);
  }
  return listing;
}

Sizes site_sizes(Site *site, const char *formula) {
  ElementListing listing = start_listing(site, formula);
  Sizes sizes = {0};
  for (int i = 0; i < listing.count; i++)
    PUSH(site->ir->arena, sizes, known_size(site->importer, listing.value, i, listing.what));
  return sizes;
}

int site_count(Site *site, const char *formula) {
  return start_listing(site, formula).count;
}

Sizes site_open_sizes(Site *site, const char *formula, const Index *most) {
  ElementListing listing = start_listing(site, formula);
  Sizes sizes = {0};
  for (int i = 0; i < listing.count; i++) {
    const Index *size = is_from_data(site, listing.value, i)
                            ? size_from_data(site, listing.value, i, most)
                            : known_size(site->importer, listing.value, i, listing.what);
    PUSH(site->ir->arena, sizes, size);
  }
  return sizes;
}

Integers site_integers(Site *site, const char *formula) {
  Sizes sizes = site_sizes(site, formula);
  Integers integers = {0};
  FOR_EACH (size, sizes)
    PUSH(site->ir->arena, integers, known_integer(site->importer, size, quoted(site, formula)));
  return integers;
}

Numbers site_numbers(Site *site, const char *formula) {
  ElementListing listing = start_listing(site, formula);
  Numbers numbers = {0};
  for (int i = 0; i < listing.count; i++)
    PUSH(site->ir->arena, numbers,
         scalar_to_double(known_scalar(site->importer, listing.value, i, listing.what)));
  return numbers;
}

int site_axis(Site *site, const char *formula, int rank) {
  return shape_axis(site->builder, rank, site_integer(site, formula));
}

Integers site_axes(Site *site, const char *name, int rank) {
  if (rank > MAX_RANK)
    site_refuse(site, "its result has %d axes, and kiln takes at most %d", rank, MAX_RANK);
  Integers given = site_has(site, name) ? site_integers(site, name) : (Integers){0};
  Integers axes = {0};
  FOR_EACH (axis, given) {
    int position = shape_axis(site->builder, rank, axis);
    if (axis_set_has(axis_set_of(axes), position))
      site_refuse(site, "%s lists axis %d twice", quoted(site, name), position);
    PUSH(site->ir->arena, axes, position);
  }
  for (int i = 0; !site_has(site, name) && i < rank; i++)
    PUSH(site->ir->arena, axes, i);
  return axes;
}

AxisSet axis_set_of(Integers axes) {
  AxisSet set = 0;
  FOR_EACH (axis, axes)
    set |= 1U << axis;
  return set;
}

const Index *site_extent(Site *site, const char *formula) {
  Shape sizes = site_extents(site, formula);
  site_require_count(site, formula, sizes.count, 1);
  return sizes.items[0];
}

Shape site_extents(Site *site, const char *formula) {
  Sizes sizes = site_open_sizes(site, formula, NULL);
  Shape shape = {0};
  FOR_EACH (size, sizes)
    shape_append(site->builder, &shape, builder_extent(site->builder, size));
  return shape;
}

const Facts *site_no_empty_dimensions(const Site *site) {
  const Facts *facts = NULL;
  FOR_EACH (param, site->builder->function->params)
    if (param->kind == PARAM_DIMENSION)
      facts = facts_add(facts, index_plus(param->symbol->index, -1));
  return facts;
}

void site_assume(Site *site, const Expr *condition, const char *reason) {
  Builder everywhere = *site->builder;
  everywhere.path = (Path){0};
  builder_require(&everywhere, condition, "%s", reason);
}

void site_require(Site *site, const char *formula, const char *reason) {
  const Expr *condition = known_only_element(site->importer, site_value(site, formula));
  assert(condition);
  builder_require(site->builder, condition, "%s", reason);
}

void site_require_rank(Site *site, const char *name, int least, int most) {
  if (!site_has(site, name))
    return;
  Value value = site_value(site, name);
  if (value_rank(value) < least || value_rank(value) > most)
    site_refuse(site, "'%s' is %s, but must have %s%d axes", name, value_text(site->ir, value),
                least == most               ? ""
                : value_rank(value) < least ? "at least "
                                            : "at most ",
                value_rank(value) < least ? least : most);
}

void site_require_count(Site *site, const char *name, int count, int wanted) {
  if (count != wanted)
    site_refuse(site, "%s has %d elements, but must have %d", quoted(site, name), count, wanted);
}

void site_let(Site *site, const char *name, Value value) {
  scope_define(&site->scope, name, site_result(site, value));
}

void site_let_type(Site *site, const char *name, DType type) {
  scope_define(&site->scope, name, object_of_type(&site->scope, type));
}

void site_let_integer(Site *site, const char *name, int64_t number) {
  site_let(site, name, literal_integer(site->builder, number));
}

void site_let_shape(Site *site, const char *name, const Shape *shape) {
  scope_define(&site->scope, name, object_of_shape(&site->scope, shape));
}

void site_let_axes(Site *site, const char *name, AxisSet axes) {
  Values positions = {0};
  for (int i = 0; i < MAX_RANK; i++)
    if (axis_set_has(axes, i))
      PUSH(site->ir->arena, positions, literal_integer(site->builder, i));
  scope_define(&site->scope, name, site_results(site, positions));
}

Object site_result(const Site *site, Value value) {
  return object_of_value(&site->scope, value);
}

Object site_results(const Site *site, Values values) {
  return object_of_values(&site->scope, values);
}

Object site_formula(Site *site) {
  return site_evaluate(site, site->row->formula);
}

Object site_convert(Site *site, const char *formula, int short_bits, bool wraps) {
  DType type = site_evaluate(site, "U").type;
  site_let(site, "given", site_value(site, formula));
  site_let_integer(site, "least",
                   short_bits && type_is_signed(type) ? -(1 << (short_bits - 1)) : 0);
  site_let_integer(site, "mask", (1 << short_bits) - 1);
  site_let_integer(site, "largest", type == TYPE_F8E4M3 ? 448 : 57344);
  bool saturates = type_is_float(type) && type_bytes(type) == 1 &&
                   (!site_has(site, "saturate") || site_holds(site, "saturate"));
  Object result = site_evaluate(
      site, saturates
                ? "U(clip(f64(given) if given.dtype == f64 else f32(given), -largest, largest))"
            : !short_bits ? "astype(given, U)"
            : wraps       ? "U((i32(given) - least & mask) + least)"
                          : "U(clip(given, least, least + mask))");
  result.short_bits = short_bits;
  return result;
}
