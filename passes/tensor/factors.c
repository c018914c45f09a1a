// Padding a value with 0 is padding its codes with the zero point.
#include "passes/tensor/factors.h"

#include <math.h>

#include "ir/tensor/conditions.h"
#include "ir/tensor/consts.h"
#include "ir/tensor/rewrite.h"
#include "passes/estimate.h"
#include "passes/integer_products.h"
#include "passes/tensor/tensor.h"

enum { DEEPEST_FACTOR = 16 };

typedef struct Codes {
  Storing storing;
  Stage *stage;
  Quantized parts; // at the axes of the original
} Codes;

typedef LIST(Codes) AllCodes;

typedef struct FactorWalk {
  Factoring *factoring;
  const Storing *storing;
  int depth;
  const Expr *source; // the node that the code was made from, unless it is padded
} FactorWalk;

static Quantized split(FactorWalk *walk, const Expr *node);

Factoring factoring_create(Arena *arena) {
  return (Factoring){{.arena = arena}, {.arena = arena}, {.arena = arena}};
}

static const Expr *as_integer(DType type, const Expr *value) {
  return value->kind == EXPR_CONSTANT ? expr_constant(value->ir, scalar_cast(value->constant, type))
                                      : expr_as_type(type, without_widening(value));
}

static const Expr *plus(const Expr *a, const Expr *b) {
  if (a && a->kind == EXPR_CONSTANT && b->kind == EXPR_CONSTANT)
    b = expr_int(b->ir, TYPE_I32, (int64_t)(a->constant.bits + b->constant.bits));
  else if (a)
    b = expr_binary(PRIM_ADD, a, b);
  return expr_is_number(b, 0) ? NULL : b;
}

static Quantized leaf(FactorWalk *walk, const Expr *node) {
  Quantized parts = {node, .bounds = bounds_of(&walk->factoring->bounds, node)};
  if (!bounds_fit(TYPE_I16, parts.bounds))
    return (Quantized){0};
  walk->source = node;
  const Storing *storing = walk->storing;
  if (storing && storing->bias) {
    parts.zero = expr_int(node->ir, TYPE_I32, storing->bias);
    parts.code = expr_binary(PRIM_ADD, as_integer(TYPE_I32, node), parts.zero);
    parts.bounds = (Bounds){parts.bounds.low + storing->bias, parts.bounds.high + storing->bias};
  }
  parts.code = storing ? as_integer(storing->type, parts.code) : node;
  return parts;
}

// A guard that only came with padding would tie a scale to the padded axes.
static const Expr *drop_needless_guard(Rewriter *rewriter, const Expr *load) {
  (void)rewriter;
  return load->kind == EXPR_LOAD && load_guard(load) && !load->has_checks &&
                 !(load->tensor->param && load->tensor->param->present) &&
                 prove_in_bounds(NULL, load->tensor, load->indices)
             ? expr_load(load->tensor, load->indices, NULL)
             : load;
}

static const Expr *unguarded(const Expr *value) {
  Rewriter rewriter = rewriter_create(value->ir, drop_needless_guard, NULL);
  return rewrite_expr(&rewriter, value);
}

static const Expr *as_loaded(const Expr *value, Axes axes, const Expr *load) {
  return value ? expr_guard(expr_substitute(value, axes, load->indices), load_guard(load)) : NULL;
}

// The original then decodes them, so that they are computed once. Codes that are in memory as they
// are wanted need no stage.
static Codes keep_codes(FactorWalk *walk, Tensor *tensor, Axes axes, const Expr *value) {
  Ir *ir = tensor->ir;
  Codes codes = {*walk->storing,
                 .parts = value->tensor == tensor ? leaf(walk, value) : split(walk, value)};
  if (!codes.parts.code || (codes.parts.code->kind == EXPR_LOAD && !load_guard(codes.parts.code) &&
                            !codes.parts.code->indices[0]->has_values))
    return codes;
  codes.stage = stage_create(ir, STAGE_MAP, tensor_axes(tensor), (Axes){0});
  const Index *subscripts[MAX_RANK];
  axes_as_subscripts(codes.stage->axes, subscripts);
  Tensor *kept = stage_add_field(codes.stage, tensor->name,
                                 expr_substitute(codes.parts.code, axes, subscripts), NULL, NULL);
  *MAP_RECORD(&walk->factoring->bounds, kept, Bounds) = codes.parts.bounds;
  const Expr *source = walk->source;
  if (!source || source->kind != EXPR_PRIM || value->tensor == tensor ||
      map_get(&walk->factoring->decoders, tensor))
    return codes;
  const Expr *code = expr_as_type(TYPE_I32, tensor_at(kept, axes));
  code = codes.storing.bias
             ? expr_binary(PRIM_SUB, code, expr_int(ir, TYPE_I32, codes.storing.bias))
             : code;
  const Expr *decoded = expr_as_type(source->type, code);
  *MAP_RECORD(&walk->factoring->bounds, decoded, Bounds) =
      bounds_of(&walk->factoring->bounds, source);
  Rewriter rewriter = rewriter_create(ir, NULL, NULL);
  map_put(&rewriter.done, source, decoded);
  map_put(&rewriter.done, expr_as_type(TYPE_I32, source), code);
  tensor->stage->fields[0].value = rewrite_expr(&rewriter, value);
  map_put(&walk->factoring->decoders, tensor, value);
  return codes;
}

static Codes find_codes(FactorWalk *walk, Tensor *tensor, Axes axes, const Expr *value) {
  if (!walk->storing)
    return (Codes){.parts = split(walk, value)};
  AllCodes *all = MAP_RECORD(&walk->factoring->codes, tensor, AllCodes);
  FOR_EACH (known, *all)
    if (known.storing.type == walk->storing->type && known.storing.bias == walk->storing->bias)
      return known;
  PUSH(tensor->ir->arena, *all, keep_codes(walk, tensor, axes, value));
  return LAST(*all);
}

static Quantized split_load(FactorWalk *walk, const Expr *load) {
  Tensor *tensor = load->tensor;
  const Storing *storing = walk->storing;
  Stage *map = load_producer(load, STAGE_MAP);
  map = map && !map->only_if && !tensor->param ? map : NULL;
  bool is_copied =
      storing && storing->copies_arguments && !load->indices[0]->has_values &&
      (storing->bias || type_bytes(storing->type) != type_bytes(load->type)) &&
      !(tensor->param && (tensor->param->present || tensor->param->kind == PARAM_INOUT));
  if (!map && (type_is_float(load->type) || !is_copied))
    return type_is_float(load->type) ? (Quantized){0} : leaf(walk, load);
  Axes axes = map ? map->axes : tensor_axes(tensor);
  const Expr *original = map_get(&walk->factoring->decoders, tensor);
  Codes codes = find_codes(walk, tensor, axes,
                           !map       ? tensor_at(tensor, axes)
                           : original ? original
                                      : map->fields[0].value);
  Quantized parts = codes.parts;
  walk->source = NULL;
  if (!parts.code)
    return parts;
  parts.code = codes.stage
                   ? expr_load(codes.stage->fields[0].tensor, load->indices, load_guard(load))
               : storing ? as_loaded(parts.code, axes, load)
                         : load;
  parts.zero = as_loaded(parts.zero, axes, load);
  parts.scale = as_loaded(parts.scale, axes, load);
  return parts;
}

static Quantized split_padded(FactorWalk *walk, const Expr *select) {
  Quantized parts = split(walk, select->operands[1]);
  walk->source = NULL;
  if (!parts.code)
    return parts;
  parts.zero = parts.zero ? unguarded(parts.zero) : NULL;
  parts.scale = parts.scale ? unguarded(parts.scale) : NULL;
  const Expr *fill = parts.zero ? parts.zero : expr_int(select->ir, TYPE_I32, 0);
  parts.bounds = bounds_joined(parts.bounds, bounds_of(&walk->factoring->bounds, fill));
  parts.code = expr_select(select->operands[0], parts.code, as_integer(parts.code->type, fill));
  return parts;
}

static Quantized split_scaled(FactorWalk *walk, const Expr *node) {
  int first = node->prim == PRIM_MUL &&
              estimate_points(node->operands[1]->axes) > estimate_points(node->operands[0]->axes);
  Quantized parts = split(walk, node->operands[first]);
  const Expr *other = node->operands[1 - first];
  if (parts.scale || node->prim == PRIM_DIV)
    other = expr_binary(node->prim, parts.scale ? parts.scale : expr_float(node->ir, node->type, 1),
                        other);
  parts.scale = other;
  return parts;
}

// As an i32, if it is a small integer in any type; else NULL.
static const Expr *as_zero_point(FactorWalk *walk, const Expr *value) {
  if (value->kind == EXPR_CONSTANT) {
    double number = scalar_to_double(value->constant);
    return number == floor(number) && fabs(number) <= INT16_MAX ? as_integer(TYPE_I32, value)
                                                                : NULL;
  }
  value = type_is_float(value->type) && expr_is_prim(value, PRIM_CAST) ? value->operands[0] : value;
  return type_is_integer(value->type) &&
                 bounds_fit(TYPE_I16, bounds_of(&walk->factoring->bounds, value))
             ? as_integer(TYPE_I32, value)
             : NULL;
}

static bool has_zero_point(FactorWalk *walk, const Expr *node) {
  Map *known = &walk->factoring->bounds;
  const Expr *const *sides = node->operands;
  return (node->prim == PRIM_SUB || (node->prim == PRIM_ADD && sides[1]->kind == EXPR_CONSTANT)) &&
         as_zero_point(walk, sides[1]) &&
         (type_is_float(node->type) ||
          bounds_fit(node->type, bounds_of_operation(node->prim, bounds_of(known, sides[0]),
                                                     bounds_of(known, sides[1]))));
}

static Quantized split_shifted(FactorWalk *walk, const Expr *node) {
  Quantized parts = split(walk, node->operands[0]);
  const Expr *zero = as_zero_point(walk, node->operands[1]);
  if (!parts.code || parts.scale)
    return (Quantized){0};
  parts.zero = plus(parts.zero, node->prim == PRIM_SUB
                                    ? zero
                                    : expr_int(node->ir, TYPE_I32, -(int64_t)zero->constant.bits));
  return parts;
}

static Quantized split_prim(FactorWalk *walk, const Expr *node) {
  bool is_float = type_is_float(node->type);
  const Expr *const *operands = node->operands;
  if (is_float ? node->prim == PRIM_CAST && type_is_integer(operands[0]->type)
               : without_widening(node) != node)
    return split(walk, operands[0]);
  if (has_zero_point(walk, node))
    return split_shifted(walk, node);
  if (node->prim == PRIM_SELECT && !operands[0]->has_loads && expr_is_number(operands[2], 0))
    return split_padded(walk, node);
  if (is_float && (node->prim == PRIM_MUL || node->prim == PRIM_DIV))
    return split_scaled(walk, node);
  return is_float ? (Quantized){0} : leaf(walk, node);
}

static Quantized split(FactorWalk *walk, const Expr *node) {
  if (walk->depth == DEEPEST_FACTOR || type_is_short_float(node->type) || node->type == TYPE_BOOL ||
      !node->has_loads)
    return (Quantized){0};
  walk->depth++;
  Quantized parts = node->kind == EXPR_LOAD && node->index_count ? split_load(walk, node)
                    : node->kind == EXPR_PRIM                    ? split_prim(walk, node)
                                                                 : (Quantized){0};
  walk->depth--;
  return parts;
}

Quantized take_apart(Factoring *factoring, const Expr *factor, const Storing *storing) {
  return split(&(FactorWalk){factoring, .storing = storing}, factor);
}
