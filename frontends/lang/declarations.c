// These hold for every op, also for one that is only called and so never becomes a function.
#include "frontends/lang/declarations.h"

Nodes declared_axes(Declaration declaration) {
  const Node *type = declaration.type;
  if (!type || type->kind != NODE_SUBSCRIPT)
    return (Nodes){0};
  return (Nodes){type->parts.items + 1, type->parts.count - 1, 0};
}

// The N of `K <= N`, or NULL.
static const Node *bound_in(const Node *axis) {
  bool is_bounded = axis && axis->kind == NODE_COMPARISON && axis->parts.count == 2 &&
                    node_part(axis, 0)->kind == NODE_NAME &&
                    node_part(axis, 1)->token.kind == TOKEN_LESS_EQUAL;
  return is_bounded ? node_part(node_part(axis, 1), 0) : NULL;
}

static void part_length(Arena *arena, Declaration *output, int axis, const Node *length,
                        const Node *bound) {
  Node *type = arena_copy(arena, output->type, sizeof *type);
  type->parts.capacity = 0;
  type->parts.items = (const Node **)arena_copy(arena, (const void *)type->parts.items,
                                                (size_t)type->parts.count * sizeof(Node *));
  type->parts.items[1 + axis] = bound;
  output->type = type;
  while (output->lengths.count < type->parts.count - 1)
    PUSH(arena, output->lengths, NULL);
  output->lengths.items[axis] = length;
}

// One axis bounds a length, and others may then use its name alone.
static void resolve_lengths(Arena *arena, Declarations outputs, Map *bounds) {
  FOR_EACH (output, outputs) {
    Nodes axes = declared_axes(output);
    FOR_EACH (axis, axes)
      if (bound_in(axis) && !map_get_named(bounds, node_part(axis, 0)->token.text))
        map_put_named(bounds, node_part(axis, 0)->token.text, bound_in(axis));
  }
  FOR_EACH (output, outputs) {
    Nodes axes = declared_axes(output);
    FOR_EACH (axis, axes)
      if (bound_in(axis))
        part_length(arena, &outputs.items[output_at], axis_at, node_part(axis, 0), bound_in(axis));
      else if (axis->kind == NODE_NAME && map_get_named(bounds, axis->token.text))
        part_length(arena, &outputs.items[output_at], axis_at, axis,
                    map_get_named(bounds, axis->token.text));
  }
}

// What names stand for that cannot be a size.
typedef struct Unfit {
  Map bounds;  // of the lengths
  Map tensors; // a set
} Unfit;

static void check_axis(Diagnostics *diagnostics, const Node *node, const Unfit *unfit) {
  const Token *name = node->kind == NODE_NAME ? &node->token : NULL;
  if (name && map_get_named(&unfit->bounds, name->text))
    fail(diagnostics, name->position,
         "the data decides '%s', so it can be only an axis of an output, and stand alone",
         name->text);
  if (name && map_get_named(&unfit->tensors, name->text))
    fail(diagnostics, name->position,
         "'%s' is a tensor, and an axis is made of dimensions; give the size a name, such as N",
         name->text);
  FOR_EACH (part, node->parts)
    check_axis(diagnostics, part, unfit);
}

const Node *element_type(const Node *type) {
  return type->kind == NODE_SUBSCRIPT ? node_part(type, 0) : type;
}

static void check_element_type(Diagnostics *diagnostics, const Node *type) {
  const Node *name = element_type(type);
  if (name->kind != NODE_NAME && name->kind != NODE_ATTRIBUTE)
    fail(diagnostics, name->token.position,
         "a declaration starts with a type's name or a generic, as in f32 or T");
}

static void check_tensor(Diagnostics *diagnostics, Declaration tensor, bool is_input,
                         const Unfit *unfit) {
  if (tensor.type)
    check_element_type(diagnostics, tensor.type);
  if (tensor.default_value)
    fail(diagnostics, tensor.default_value->token.position,
         "only attrs have defaults; end an input's type with '?' to make it optional");
  if (tensor.is_optional && !is_input)
    fail(diagnostics, tensor.position, "only inputs can be optional; remove the '?'");
  Nodes axes = declared_axes(tensor);
  int ellipses = 0;
  FOR_EACH (axis, axes) {
    check_axis(diagnostics, axis, unfit);
    if ((ellipses += node_is_literal(axis, TOKEN_ELLIPSIS)) > 1)
      fail(diagnostics, axis->token.position,
           "'...' may stand only once in a type; name the other axes");
  }
  if (tensor.strides && tensor.strides->parts.count != axes.count)
    fail(diagnostics, tensor.strides->token.position,
         "'%s' has %d ax%cs, so give it as many strides, not %d", tensor.name, axes.count,
         axes.count == 1 ? 'i' : 'e', tensor.strides->parts.count);
  FOR_EACH (length, tensor.lengths)
    if (length && length_at && tensor.strides)
      fail(diagnostics, length->token.position,
           "with a length after its first axis an output is dense; remove the strides");
  if (tensor.count && (tensor.is_optional || tensor.lengths.count))
    fail(diagnostics, tensor.position, "a list cannot %s; declare each tensor on its own",
         tensor.lengths.count ? "have a length that depends on the data" : "be optional");
}

static void check_attr_form(Diagnostics *diagnostics, Declaration attr) {
  const Token *type = &attr.type->token;
  bool is_bool = type->kind == TOKEN_TRUE || type->kind == TOKEN_FALSE;
  if (is_bool || type->kind == TOKEN_INTEGER || type->kind == TOKEN_FLOAT)
    fail(diagnostics, type->position, "a type comes before the default, as in '%s: %s = %s'",
         attr.name,
         is_bool                       ? "bool"
         : type->kind == TOKEN_INTEGER ? "i64"
                                       : "f32",
         type->text);
  check_element_type(diagnostics, attr.type);
  if (attr.count || attr.strides)
    fail(diagnostics, attr.position, "an attr is one number; lists and views go under 'inputs'");
  if (attr.type->kind == NODE_SUBSCRIPT || attr.is_optional)
    fail(diagnostics, type->position,
         "an attr is one number that is always passed, as in 'f32' or 'f32 = 1e-6'; tensors "
         "go under 'inputs'");
}

bool is_type_generic(GenericSyntax generic) {
  return generic.values.items[0]->kind == NODE_NAME;
}

static void check_generic(Diagnostics *diagnostics, GenericSyntax generic) {
  FOR_EACH (value, generic.values) {
    bool is_negated = value->kind == NODE_UNARY && value->token.kind == TOKEN_MINUS;
    bool is_integer = node_is_literal(is_negated ? node_part(value, 0) : value, TOKEN_INTEGER);
    if (value->kind == NODE_NAME && !any_type_from_name(value->token.text, &(DType){0}))
      refuse_unknown_type(diagnostics, &value->token, "use");
    if (is_type_generic(generic) ? value->kind != NODE_NAME : !is_integer)
      fail(
          diagnostics, value->token.position,
          "a generic's values are types or integers, all of one kind, as in [f32, bf16] or [4, 8]");
  }
}

void refuse_unknown_type(Diagnostics *diagnostics, const Token *name, const char *advice) {
  Text all = {.arena = diagnostics->arena};
  for (DType each = 0; each < TYPE_COUNT_WITH_COMPLEX; each++)
    text_format(&all, " %s", type_name(each));
  fail(diagnostics, name->position, "unknown type '%s'; %s one of%s", name->text, advice,
       text_string(&all));
}

static void claim_name(Diagnostics *diagnostics, OpSyntax *op, const char *name,
                       Position position) {
  if (map_get_named(&op->names, name))
    fail(
        diagnostics, position,
        "'%s' is declared twice; rename one, or list a tensor that is updated under 'inouts' alone",
        name);
  if (type_from_name(name, &(DType){0}))
    fail(diagnostics, position, "'%s' is the name of a type; choose another", name);
  map_put_named(&op->names, name, name);
}

static void claim_names(Diagnostics *diagnostics, OpSyntax *op) {
  const Declarations lists[] = {op->params, op->inputs, op->inouts, op->outputs, op->attrs};
  op->names.arena = diagnostics->arena;
  FOR_EACH (generic, op->generics)
    claim_name(diagnostics, op, generic.name, generic.position);
  for (int i = 0; i < COUNT_OF(lists); i++)
    FOR_EACH (declaration, lists[i])
      claim_name(diagnostics, op, declaration.name, declaration.position);
  FOR_EACH (constant, op->consts)
    claim_name(diagnostics, op, constant.name, constant.position);
  Map lengths = {.arena = diagnostics->arena};
  FOR_EACH (output, op->outputs)
    FOR_EACH (length, output.lengths)
      if (length && map_add_named(&lengths, length->token.text))
        claim_name(diagnostics, op, length->token.text, length->token.position);
}

void resolve_declarations(Diagnostics *diagnostics, OpSyntax *op) {
  Unfit unfit = {{.arena = diagnostics->arena}, {.arena = diagnostics->arena}};
  resolve_lengths(diagnostics->arena, op->outputs, &unfit.bounds);
  claim_names(diagnostics, op);
  FOR_EACH (generic, op->generics)
    check_generic(diagnostics, generic);
  const Declarations tensors[] = {op->inputs, op->inouts, op->outputs};
  for (int i = 0; i < COUNT_OF(tensors); i++)
    FOR_EACH (tensor, tensors[i])
      map_put_named(&unfit.tensors, tensor.name, tensor.name);
  for (int i = 0; i < COUNT_OF(tensors); i++)
    FOR_EACH (tensor, tensors[i])
      check_tensor(diagnostics, tensor, i == 0, &unfit);
  FOR_EACH (attr, op->attrs)
    check_attr_form(diagnostics, attr);
}
