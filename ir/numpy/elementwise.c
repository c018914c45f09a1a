// Each function is defined on single elements, and `broadcast` lifts it to tensors. Literals and
// constant integers are computed at once, since axes and compile-time choices are made of them.
#include "ir/numpy/elementwise.h"

#include "ir/numpy/complex.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/promotion.h"
#include "ir/numpy/weak.h"

// The points of a result, and each operand's element there.
typedef struct Lifted {
  Axes axes;
  Value elements[MAX_OPERANDS];
} Lifted;

static Lifted broadcast(Builder *builder, const Value *operands, int count) {
  Shape shapes[MAX_OPERANDS];
  for (int i = 0; i < count; i++)
    shapes[i] = value_shape(operands[i]);
  Shape shape = {0};
  for (int i = 0; i < count; i++) {
    for (int other = 0; other < count; other++)
      shape_stretch_slices(builder, &shapes[i], &shapes[other]);
    shape = shape_broadcast(builder, &shape, &shapes[i]);
  }
  Lifted lifted = {.axes = shape_axes(builder->ir, &shape)};
  for (int i = 0; i < count; i++)
    lifted.elements[i] = value_stretched_at(
        shape.count ? value_settle(builder, operands[i]) : operands[i], &shapes[i], lifted.axes);
  return lifted;
}

static Value finish(Builder *builder, const char *name, const Lifted *lifted, Value element) {
  return lifted->axes.count ? value_map(builder, name, lifted->axes, element, TRUSTED) : element;
}

// The constant that an expression over constants equals.
static const Expr *fold(const Expr *expr) {
  Arena *arena = expr->ir->arena;
  Map values = {.arena = arena};
  Exprs nodes = expr_nodes(expr);
  Scalar *results = NEW_ARRAY(arena, Scalar, nodes.count);
  FOR_EACH (node, nodes) {
    Scalar operands[MAX_OPERANDS] = {0};
    for (int i = 0; i < node->count; i++)
      operands[i] = *(const Scalar *)map_get(&values, node->operands[i]);
    results[node_at] =
        node->count ? prim_evaluate(node->prim, node->type, operands) : node->constant;
    map_put(&values, node, &results[node_at]);
  }
  return expr_constant(expr->ir, results[nodes.count - 1]);
}

static WideInteger exact_power(WideInteger base, WideInteger exponent, bool *overflowed) {
  if (exponent == 0)
    return 1;
  WideInteger result = exact_power(base, exponent / 2, overflowed);
  *overflowed |= __builtin_mul_overflow(result, result, &result);
  *overflowed |= __builtin_mul_overflow(result, exponent % 2 ? base : 1, &result);
  return result;
}

// The operations that can take integer literals out of i64's range.
static bool grow_literals(const Builder *builder, Operation operation, WideInteger a, WideInteger b,
                          Value *result) {
  bool overflowed = false;
  WideInteger number = 0;
  if (operation == OP_NEGATIVE || operation == OP_ABS)
    number = operation == OP_ABS && a >= 0 ? a : -a;
  else if (operation == OP_INVERT)
    number = -a - 1;
  else if (operation == OP_FLOOR_DIVIDE && b == -1)
    number = -a;
  else if (operation == OP_ADD || operation == OP_SUBTRACT)
    number = operation == OP_ADD ? a + b : a - b;
  else if (operation == OP_MULTIPLY || operation == OP_SQUARE)
    overflowed = __builtin_mul_overflow(a, b, &number);
  else if (operation == OP_POWER && b >= 0)
    number = exact_power(a, b, &overflowed);
  else if (operation == OP_LEFT_SHIFT && b >= 0) {
    WideInteger scale = exact_power(2, b, &overflowed);
    overflowed |= __builtin_mul_overflow(a, scale, &number);
  } else
    return false;
  if (overflowed)
    builder_fail(builder, "this integer is too large; write it as a float, as in 1e30");
  *result = literal_integer(builder, number);
  return true;
}

// Literals give a literal, as they would in Python.
static Value apply_to_literals(const Builder *builder, Operation operation, Value a, Value b,
                               DType type) {
  WideInteger first = 0;
  WideInteger second = 0;
  Value result;
  if (type_is_integer(type) && literal_as_integer(a, &first) && literal_as_integer(b, &second)) {
    if (grow_literals(builder, operation, first, second, &result))
      return result;
    type = first > INT64_MAX || second > INT64_MAX ? TYPE_U64 : TYPE_I64;
  }
  if (type_is_float(type) || operation == OP_POWER)
    type = TYPE_F64;
  const Expr *left = literal_convert(builder, a, type);
  const Expr *constant = fold(operation_expand(operation, left, literal_convert(builder, b, type)));
  if (constant->type == TYPE_BOOL)
    return value_of_expr(constant);
  return (Value){
      .type = type == TYPE_F64 ? TYPE_F32 : TYPE_I64, .is_literal = true, .expr = constant};
}

static DType working_type(const Builder *builder, const OperationInfo *info,
                          const Value *operands) {
  Accepts accepts = info->accepts;
  if (accepts == ACCEPTS_TRUTHS)
    return TYPE_BOOL;
  if (accepts == ACCEPTS_FLOATS && !type_is_float(operands[0].type) &&
      !type_is_float(operands[info->arity - 1].type))
    return TYPE_F32;
  DType type = promote(builder, operands, info->arity);
  if (type_is_float(type) && (accepts == ACCEPTS_INTEGERS || accepts == ACCEPTS_BITS))
    builder_fail(builder,
                 "%s takes integers or bools, not %s; put each comparison in parentheses, or use "
                 "bitcast to reach a float's bits",
                 info->name, type_name(type));
  if (type == TYPE_BOOL && accepts == ACCEPTS_NUMBERS)
    builder_fail(builder, "%s does not take bools; use ^ or ~, or cast them, as in i32(x)",
                 info->name);
  bool counts = accepts == ACCEPTS_ARITHMETIC || accepts == ACCEPTS_INTEGERS;
  return type == TYPE_BOOL && counts ? TYPE_I8 : type;
}

// Such a result is no float, so nothing that it meets later could widen it.
static bool compares_python_floats(const Builder *builder, Operation operation, Value a, Value b) {
  static const Operation comparisons[] = {OP_EQUAL,      OP_NOT_EQUAL, OP_LESS,
                                          OP_LESS_EQUAL, OP_GREATER,   OP_GREATER_EQUAL};
  Function *function = builder->function;
  for (int i = 0; i < COUNT_OF(comparisons); i++)
    if (operation == comparisons[i])
      return (weak_is_python_float(function, a.expr) &&
              (b.is_literal || weak_admits(function, b.expr))) ||
             (weak_is_python_float(function, b.expr) &&
              (a.is_literal || weak_admits(function, a.expr)));
  return false;
}

static Value apply_to_elements(const Builder *builder, Operation operation, const Value *elements) {
  const OperationInfo *info = operation_info(operation);
  DType type = working_type(builder, info, elements);
  Value a = elements[0];
  Value b = elements[info->arity - 1];
  bool is_constant = value_is_constant(a) && value_is_constant(b);
  if (is_constant && a.is_literal && b.is_literal)
    return apply_to_literals(builder, operation, a, b, type);
  WideInteger exponent = 0;
  if (operation == OP_POWER && !type_is_float(type) && literal_as_integer(b, &exponent) &&
      exponent < 0)
    builder_fail(builder, "an integer has no negative powers; cast it, as in f32(x)");
  DType held =
      compares_python_floats(builder, operation, a, b) ? TYPE_F64 : type_for_arithmetic(type);
  const Expr *left = operand_convert(builder, a, b, held);
  const Expr *result = operation_expand(operation, left, operand_convert(builder, b, a, held));
  if (is_constant && !type_is_float(type))
    result = fold(result);
  return (Value){.type = result->type == TYPE_BOOL ? TYPE_BOOL : type, .expr = result};
}

Value value_apply(Builder *builder, Operation operation, const Value *operands) {
  const OperationInfo *info = operation_info(operation);
  Lifted lifted = broadcast(builder, operands, info->arity);
  const Value *elements = lifted.elements;
  bool is_complex = any_is_complex(elements, info->arity) && info->accepts != ACCEPTS_TRUTHS;
  return finish(builder, info->name, &lifted,
                is_complex
                    ? complex_apply(builder, operation, elements[0], elements[info->arity - 1])
                    : apply_to_elements(builder, operation, elements));
}

Value value_unary(Builder *builder, Operation operation, Value a) {
  return value_apply(builder, operation, (Value[]){a, a});
}

Value value_binary(Builder *builder, Operation operation, Value a, Value b) {
  return value_apply(builder, operation, (Value[]){a, b});
}

// Whether it is a literal, or a chain of choices among literals that is quick to convert.
static bool is_short_choice(Value value) {
  enum { LONGEST_CHAIN = 16 };
  const Expr *rest = value.expr;
  for (int i = 0; value.is_literal && i < LONGEST_CHAIN; i++, rest = rest->operands[2])
    if (rest->kind == EXPR_CONSTANT || rest->operands[1]->kind != EXPR_CONSTANT)
      return rest->kind == EXPR_CONSTANT;
  return false;
}

static Value where_by_parts(Builder *builder, Value condition, Value a, Value b) {
  Value parts[2];
  for (ComplexPart part = PART_REAL; part <= PART_IMAGINARY; part++) {
    Value first = value_part(builder, a, part);
    parts[part] = value_where(builder, condition, first, value_part(builder, b, part));
  }
  return value_complex(builder, parts[0], parts[1]);
}

Value value_where(Builder *builder, Value condition, Value a, Value b) {
  if (value_is_complex(a) || value_is_complex(b))
    return where_by_parts(builder, condition, a, b);
  Lifted lifted = broadcast(builder, (Value[]){condition, a, b}, 3);
  const Value *sides = &lifted.elements[1];
  Value result = {.type = promote(builder, sides, 2)};
  DType stored = type_for_holding(result.type, sides, 2);
  result.is_literal = is_short_choice(sides[0]) && is_short_choice(sides[1]);
  if (result.is_literal && type_is_float(stored))
    stored = TYPE_F64;
  const Expr *test = value_convert(builder, lifted.elements[0], TYPE_BOOL);
  const Expr *first = operand_convert(builder, sides[0], sides[1], stored);
  result.expr = expr_select(test, first, operand_convert(builder, sides[1], sides[0], stored));
  return finish(builder, "where", &lifted, result);
}

typedef Value Conversion(Builder *builder, Value value, DType type);

// From or to a complex type.
static Value convert_parts(Builder *builder, Value value, DType type, Conversion *convert) {
  if (type == TYPE_BOOL)
    return value_binary(builder, OP_NOT_EQUAL, value, literal_integer(builder, 0));
  if (!type_is_complex(type))
    refuse_complex(builder, value,
                   arena_format(builder->ir->arena, "a cast to %s", type_name(type)));
  Value real = convert(builder, value_part(builder, value, PART_REAL), type_part(type));
  return value_complex(builder, real,
                       convert(builder, value_part(builder, value, PART_IMAGINARY), real.type));
}

// As in NumPy, a product of integers has wrapped before it is cast.
Value value_cast(Builder *builder, Value value, DType type) {
  if (value_is_complex(value) || type_is_complex(type))
    return convert_parts(builder, value, type, value_cast);
  value = value_rounded(value, type);
  Lifted lifted = broadcast(builder, &value, 1);
  Value element = lifted.elements[0];
  if (!type_is_float(type) && weak_is_python_float(builder->function, element.expr))
    element = value_promote(builder, element, TYPE_F64);
  bool is_known = element.is_literal || (value_is_constant(element) && !type_is_float(value.type));
  bool widens_float = type == TYPE_F64 && element.expr->type == TYPE_F32;
  const Expr *cast = is_known || widens_float ? value_convert(builder, element, type)
                                              : expr_cast(type, element.expr);
  return finish(builder, "cast", &lifted, value_of_expr(weak_fix(builder->function, cast)));
}

Value value_coerce(Builder *builder, Value value, DType type) {
  if (value_is_complex(value) || type_is_complex(type))
    return value.type == type && !value.is_literal
               ? value
               : convert_parts(builder, value, type, value_coerce);
  value = value_rounded(value, type);
  if (!value.is_literal && value_stored_type(value) == type) {
    value.type = type;
    return value;
  }
  Lifted lifted = broadcast(builder, &value, 1);
  return finish(builder, "cast", &lifted,
                value_of_expr(value_convert(builder, lifted.elements[0], type)));
}

Value value_bitcast(Builder *builder, Value value, DType type) {
  if (type_is_complex(type) || value_is_complex(value))
    builder_fail(builder, "bitcast does not take or give complex numbers; use their parts");
  if (type == TYPE_BOOL || value.type == TYPE_BOOL)
    builder_fail(builder, "bitcast does not take or give bool; use a cast, as in u8(x)");
  if (type_bytes(type) != type_bytes(value.type))
    builder_fail(builder, "bitcast needs types of one width, but %s has %d bytes and %s has %d",
                 type_name(value.type), type_bytes(value.type), type_name(type), type_bytes(type));
  Lifted lifted = broadcast(builder, &value, 1);
  const Expr *stored = value_convert(builder, lifted.elements[0], value.type);
  return finish(builder, "bitcast", &lifted, value_of_expr(expr_bitcast(type, stored)));
}

bool value_is_weak_float(Builder *builder, Value value) {
  if (value.type != TYPE_F32 || value.is_literal)
    return false;
  Axes axes = value.tensor ? tensor_axes(value.tensor) : (Axes){0};
  return weak_is_float(builder->function, value_at(value, axes).expr);
}

Value value_retype(Builder *builder, Value value, DType type) {
  value = value_fix_type(builder, value_coerce(builder, value, type_for_holding(type, &value, 1)));
  value.type = type;
  return value;
}
