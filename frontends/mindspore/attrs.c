// Files hold many attrs that only steer MindSpore's own compilers. Those are ignored.
#include "frontends/mindspore/attrs.h"

#include <string.h>

#include "frontends/formula.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/promotion.h"
#include "ir/tensor/consts.h"
#include "ir/tensor/signature.h"

// The names that other releases, and TBE itself, have for those in the table of operators.
static const struct {
  const char *name, *others;
} synonyms[] = {
    {"axis", "axes concat_dim split_dim dimension"},
    {"begin", "offsets"},
    {"dilations", "dilation"},
    {"format", "data_format"},
    {"groups", "group"},
    {"output_num", "num_split"},
    {"pad_list", "pads"},
    {"strides", "stride"},
    {"transpose_a", "transpose_x1 trans_a adj_x1"},
    {"transpose_b", "transpose_x2 trans_b adj_x2"},
};

// With another value than this, each of these makes its op mean something that kiln lacks.
static const struct {
  const char *name, *value;
  unsigned traits; // of the operators that this goes for
} fixed_attrs[] = {
    {"base", "-1", 0},      {"scale", "1", 0},
    {"shift", "0", 0},      {"offset_x", "0", 0},
    {"batch_dims", "0", 0}, {"negative_slope", "0", 0},
    {"pack_b", "False", 0}, {"format", "'NCHW'", ONLY_TBE},
};

// A number too large for JSON is the string "inf", or Python's word Infinity.
static bool read_number(const Builder *builder, const Yaml *item, bool is_float, Value *value) {
  Scalar number;
  const char *text = item->kind == YAML_SCALAR ? item->scalar.text : "";
  if (!is_float && scalar_parse(TYPE_I64, text, &number))
    *value = literal_integer(builder, (int64_t)number.bits);
  else if (!is_float && scalar_parse(TYPE_U64, text, &number))
    *value = literal_integer(builder, number.bits);
  else if (scalar_parse(TYPE_F64, text, &number))
    *value = literal_float(builder, scalar_to_double(number));
  else if (scalar_parse(TYPE_BOOL, text, &number))
    *value = value_of_expr(expr_constant(builder->ir, number));
  else
    return false;
  return true;
}

static Value literal_number(const Builder *builder, const Yaml *item, DType type) {
  Value value;
  if (!read_number(builder, item, type_is_float(type), &value))
    fail(builder->ir->diagnostics, item->position, "expected a number");
  return value;
}

Value literal_operand(Builder *builder, const Port *port) {
  Ir *ir = builder->ir;
  Items items = item_leaves(ir->arena, port->literal);
  if (items.count == 1)
    return literal_number(builder, items.items[0], port->type);
  if (port_bytes(port) != (int64_t)items.count * type_bytes(port->type))
    fail(ir->diagnostics, port->literal->position, "%d numbers do not fill %s", items.count,
         port_text(ir->arena, port));
  Array *array = NEW(ir->arena, Array);
  *array = array_create(ir->arena, port->type, port->shape.count, port->shape.items);
  FOR_EACH (item, items) {
    const Expr *number =
        value_convert(builder, literal_number(builder, item, port->type), port->type);
    array_set(array, item_at, number->constant);
  }
  return value_of_tensor(function_const(builder->function, "literal", array));
}

static Object attr_object(Scope *scope, const Yaml *item) {
  Object object = {OBJECT_STRING, item->position, .string = item->scalar.text};
  Value number;
  if (item->kind == YAML_LIST) {
    Objects items = {0};
    FOR_EACH (entry, item->entries)
      PUSH(scope->ir->arena, items, attr_object(scope, entry.value));
    object = object_of_tuple(scope, items);
  } else if (item->kind != YAML_SCALAR) {
    fail_at(scope, item->position, "expected a number, a string or a list");
  } else if (read_number(&scope->builder, item, false, &number)) {
    object = object_of_value(scope, number);
  }
  object.position = item->position;
  return object;
}

static const Yaml *find_named(Arena *arena, const GraphOp *op, const char *name) {
  const char *others = "";
  for (int i = 0; i < COUNT_OF(synonyms); i++)
    others = strcmp(synonyms[i].name, name) == 0 ? synonyms[i].others : others;
  NameList names = split_words(arena, arena_format(arena, "%s %s", name, others));
  FOR_EACH (spelling, names)
    FOR_EACH (attr, op->attrs)
      if (attr.name && strcmp(attr.name, spelling) == 0)
        return attr.value;
  return NULL;
}

// The attr that has this name or this position, or NULL.
static const Yaml *find_attr(const Scope *scope, const GraphOp *op, Ports spare, const char *name,
                             int position) {
  const Port *operand = position < spare.count ? spare.items[position] : NULL;
  if (operand && !operand->literal)
    fail_at(scope, operand->position,
            "%s would get '%s' from a tensor, but kiln needs it when it compiles; make it an attr",
            op->name, name);
  if (operand)
    return operand->literal;
  if (position < op->attrs.count && !op->attrs.items[position].name)
    return op->attrs.items[position].value;
  return find_named(scope->ir->arena, op, name);
}

static void check_fixed(Scope *scope, const KernelOperator *row, const GraphOp *op,
                        const char *name, const Yaml *given) {
  for (int i = 0; given && i < COUNT_OF(fixed_attrs); i++) {
    if (strcmp(fixed_attrs[i].name, name) != 0 || fixed_attrs[i].traits & ~row->traits)
      continue;
    Object actual = attr_object(scope, given);
    Object wanted = formula_evaluate(scope, fixed_attrs[i].value);
    bool is_same =
        actual.kind == wanted.kind &&
        (actual.kind == OBJECT_STRING ? strcmp(actual.string, wanted.string) == 0
                                      : scalar_to_double(actual.value.expr->constant) ==
                                            scalar_to_double(wanted.value.expr->constant));
    if (!is_same)
      fail_at(scope, given->position, "kiln has %s only where '%s' is %s", op->name, name,
              fixed_attrs[i].value);
  }
}

static void bind_attr(Scope *scope, const KernelOperator *row, const GraphOp *op, Ports spare,
                      const char *word, int position) {
  const char *name = arena_string(scope->ir->arena, word, strcspn(word, "[="));
  const char *fallback = strchr(word, '=');
  const Yaml *given = find_attr(scope, op, spare, name, position);
  if (!given && op->hides_attrs && !(row->traits & ASSUMES_DEFAULTS))
    fail_at(scope, op->position,
            "%s depends on '%s', but this scope has no attrs; add them to the op under \"attrs\"",
            op->name, name);
  if (!given && !fallback)
    fail_at(scope, op->position, "%s needs the attr '%s'", op->name, name);
  check_fixed(scope, row, op, name, given);
  Object object = given ? attr_object(scope, given) : formula_evaluate(scope, fallback + 1);
  if (word[strlen(name)] == '[')
    object = object_of_tuple(scope, object_items(scope, &object));
  scope_define(scope, name, object);
}

void bind_kernel_attrs(Scope *scope, const KernelOperator *row, const GraphOp *op, Ports spare) {
  NameList words = split_words(scope->ir->arena, row->attrs);
  if (spare.count > words.count)
    fail_at(scope, op->position, "%s has too many operands: %d, where it takes at most %d",
            op->name, op->operands.count, op->operands.count - spare.count + words.count);
  FOR_EACH (word, words)
    if (strcmp(word, "_") != 0)
      bind_attr(scope, row, op, spare, word, word_at);
  FOR_EACH (attr, op->attrs)
    if (attr.name)
      check_fixed(scope, row, op, attr.name, attr.value);
}
