// Arguments are matched to names as in Python, and then to types: a generic takes the type of its
// tensors, and a tensor may be widened.
#include "frontends/lang/matching.h"

#include <string.h>

#include "frontends/lang/choices.h"
#include "frontends/lang/declarations.h"
#include "frontends/lang/expressions.h"
#include "frontends/lang/indices.h"
#include "frontends/lang/signatures.h"
#include "frontends/lang/types.h"
#include "ir/numpy/complex.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/promotion.h"

void refuse_match(Match *match, Position position, Position declared, const char *format, ...) {
  Diagnostics *diagnostics = match->scope.ir->diagnostics;
  va_list arguments;
  va_start(arguments, format);
  const char *message = arena_vformat(diagnostics->arena, format, arguments);
  va_end(arguments);
  report(diagnostics, SEVERITY_ERROR, position, "%s", message);
  report(diagnostics, SEVERITY_NOTE, declared, "it is declared here");
  match->blames_caller = true;
  give_up(diagnostics);
}

typedef LIST(const char *) Keywords;

// Whatever a call may name. The names in types include the dimensions. What the standard library
// calls its sizes and types is its own affair.
static Keywords list_keywords(const Match *match) {
  const OpSyntax *op = match->op;
  Arena *arena = match->scope.ir->arena;
  const Declarations named[] = {match->tensors, op->attrs, op->params};
  const Declarations shaped[] = {match->tensors, op->outputs};
  Keywords keywords = {0};
  for (int i = 0; i < COUNT_OF(named); i++)
    FOR_EACH (declaration, named[i])
      PUSH(arena, keywords, declaration.name);
  if (op_is_standard(match->scope.op))
    return keywords;
  FOR_EACH (generic, op->generics)
    PUSH(arena, keywords, generic.name);
  FreeNames names = {0};
  for (int i = 0; i < COUNT_OF(shaped); i++)
    FOR_EACH (declaration, shaped[i])
      if (declaration.type)
        find_free_names(&match->scope, declaration.type, &names);
  FOR_EACH (name, names.unbound)
    PUSH(arena, keywords, name->token.text);
  return keywords;
}

static void check_keyword(Match *match, Keywords keywords, Operand operand) {
  Suggestion suggestion = {.word = operand.name};
  FOR_EACH (keyword, keywords)
    if (strcmp(keyword, operand.name) == 0)
      return;
  FOR_EACH (keyword, keywords)
    suggestion_offer(&suggestion, keyword);
  refuse_match(match, operand.object.position, match->op->position, "'%s' has no argument '%s'%s",
               match->op->name, operand.name, suggestion_text(&suggestion, match->scope.ir->arena));
}

static void name_operands(Match *match, Operands operands) {
  const OpSyntax *op = match->op;
  Keywords keywords = list_keywords(match);
  match->scope.op->file->catalog->expansion += keywords.count;
  FOR_EACH (operand, operands) {
    Position position = operand.object.position;
    if (operand.name)
      check_keyword(match, keywords, operand);
    else if (operand_at >= match->tensors.count)
      refuse_match(match, position, op->position,
                   "'%s' takes %d tensor%s; other arguments are named, as in '%s=...'", op->name,
                   match->tensors.count, match->tensors.count == 1 ? "" : "s",
                   operand_at < keywords.count ? keywords.items[operand_at] : "name");
    const char *name = operand.name ? operand.name : match->tensors.items[operand_at].name;
    if (map_get_named(&match->given, name))
      refuse_match(match, position, op->position, "'%s' is given twice", name);
    map_put_named(&match->given, name, &operands.items[operand_at].object);
  }
}

static _Noreturn void refuse_missing(Match *match, Declaration declaration) {
  refuse_match(match, match->position, declaration.position,
               "'%s' needs '%s'; pass it, as in '%s=...'", match->op->name, declaration.name,
               declaration.name);
}

Objects match_items(const Match *match, Declaration tensor) {
  const Object *given = map_get_named(&match->given, tensor.name);
  return given && given->kind != OBJECT_NONE ? object_items(&match->scope, given) : (Objects){0};
}

static void check_kind(Match *match, Declaration tensor) {
  const Object *given = map_get_named(&match->given, tensor.name);
  if (!given && !tensor.is_optional)
    refuse_missing(match, tensor);
  if (!given || (given->kind == OBJECT_NONE && tensor.is_optional))
    return;
  if (given->kind != (tensor.count ? OBJECT_TUPLE : OBJECT_VALUE))
    refuse_match(match, given->position, tensor.position, "'%s' takes a %s for '%s', not %s",
                 match->op->name, tensor.count ? "list" : "tensor", tensor.name,
                 object_text(&match->scope, given));
  for (int i = 0; tensor.count && i < given->tuple.count; i++)
    object_value(&match->scope, &given->tuple.items[i]);
}

static bool widens_to(Value value, DType type) {
  if (type_is_complex(type))
    return value.is_literal ||
           ((type_is_float(value.type) || value_is_complex(value)) && type_holds(type, value.type));
  if (value_is_complex(value))
    return false;
  if (value.is_literal)
    return type_is_float(type) || (type_is_integer(type) && type_is_integer(value.type));
  return type_is_float(type) == type_is_float(value.type) && type_holds(type, value.type);
}

// The tensors that are declared with a generic's type.
static Values tensors_of_type(const Match *match, const char *name) {
  Values values = {0};
  FOR_EACH (tensor, match->tensors) {
    Objects items = match_items(match, tensor);
    for (int i = 0; i < items.count && node_mentions(element_type(tensor.type), name); i++)
      PUSH(match->scope.ir->arena, values, items.items[i].value);
  }
  return values;
}

static bool types_a_tensor(const Match *match, const char *name) {
  FOR_EACH (tensor, match->tensors)
    if (node_mentions(element_type(tensor.type), name))
      return true;
  return false;
}

static bool lists_type(Scope *scope, GenericSyntax generic, DType type) {
  FOR_EACH (node, generic.values)
    if (evaluate_type(scope, node) == type)
      return true;
  return false;
}

// The tensors' promoted type if it is listed, or else the first that they widen to. Literals prefer
// f32 to that.
static DType pick_type(Match *match, GenericSyntax generic) {
  Scope *scope = &match->scope;
  const Object *given = map_get_named(&match->given, generic.name);
  Values values = tensors_of_type(match, generic.name);
  if (!given && !values.count && (generic.values.count == 1 || types_a_tensor(match, generic.name)))
    return evaluate_type(scope, generic.values.items[0]);
  if (!given && !values.count)
    refuse_missing(match, (Declaration){generic.name, .position = generic.position});
  scope->ir->position = match->position;
  Value wanted = {.type = given ? object_type(scope, given)
                                : promote(&scope->builder, values.items, values.count),
                  .is_literal = !given};
  FOR_EACH (value, values)
    wanted.is_literal &= value.is_literal;
  if (lists_type(scope, generic, wanted.type))
    return wanted.type;
  if (wanted.is_literal && !value_is_complex(wanted) && lists_type(scope, generic, TYPE_F32))
    return TYPE_F32;
  FOR_EACH (node, generic.values)
    if (!given && widens_to(wanted, evaluate_type(scope, node)))
      return evaluate_type(scope, node);
  refuse_match(match, match->position, generic.position,
               "'%s' has no %s among the types of '%s'; cast the arguments", match->op->name,
               type_name(wanted.type), generic.name);
}

// An integer generic that is not passed may be found from the shapes, as a dimension is.
static void bind_generic(Match *match, GenericSyntax generic) {
  Scope *scope = &match->scope;
  const Object *given = map_get_named(&match->given, generic.name);
  if (is_type_generic(generic))
    scope_define(scope, generic.name, object_of_type(scope, pick_type(match, generic)));
  else if (given || generic.values.count == 1)
    scope_define(scope, generic.name, given ? *given : evaluate(scope, generic.values.items[0]));
}

static void check_integer_generic(Match *match, GenericSyntax generic) {
  Scope *scope = &match->scope;
  const Binding *binding = scope_find(scope, generic.name);
  if (!binding)
    refuse_missing(match, (Declaration){generic.name, .position = generic.position});
  const Index *size = object_size(scope, &binding->object, "a generic");
  FOR_EACH (node, generic.values) {
    Object listed = evaluate(scope, node);
    if (prove_equal(NULL, size, object_size(scope, &listed, "a generic"))) {
      scope_define(scope, generic.name, listed);
      return;
    }
  }
  refuse_match(match, match->position, generic.position,
               "'%s' of '%s' must be one of the values that it lists", generic.name,
               match->op->name);
}

static void bind_attr(Match *match, Declaration attr) {
  Scope *scope = &match->scope;
  const Object *given = map_get_named(&match->given, attr.name);
  if (!given && !attr.default_value)
    refuse_missing(match, attr);
  DType type = evaluate_type(scope, attr.type);
  Object object = given ? *given : evaluate(scope, attr.default_value);
  if (object.kind != OBJECT_VALUE || value_rank(object.value))
    refuse_match(match, object.position, attr.position, "'%s' takes one number for '%s', not %s",
                 match->op->name, attr.name, object_text(scope, &object));
  Value value = object.value;
  scope->ir->position = object.position;
  check_attr(&scope->builder, value, attr.name, type);
  scope_define(scope, attr.name,
               object_of_value(scope, value_retype(&scope->builder, value, type)));
}

static Object widen(Match *match, Declaration tensor, Object object, bool is_inout) {
  Scope *scope = &match->scope;
  DType type = evaluate_type(scope, element_type(tensor.type));
  if (is_inout ? object.value.type != type : !widens_to(object.value, type))
    refuse_match(match, object.position, tensor.position,
                 "'%s' takes %s for '%s', not %s; cast it, as in %s(x)", match->op->name,
                 type_name(type), tensor.name, type_name(object.value.type), type_name(type));
  scope->ir->position = object.position;
  if (!tensor.is_optional || !presence_of(&object)) // a cast could not be absent
    object.value = value_retype(&scope->builder, object.value, type);
  return object;
}

// A length that nothing has bound yet is that of the list that is passed.
static Object widen_list(Match *match, Declaration list, Objects items, bool is_inout) {
  Scope *scope = &match->scope;
  if (list.count->kind == NODE_NAME && !scope_find(scope, list.count->token.text))
    scope_define(scope, list.count->token.text,
                 object_of_value(scope, literal_integer(&scope->builder, items.count)));
  int count = evaluate_item_count(scope, list);
  if (count != items.count)
    refuse_match(match, match->position, list.position,
                 "'%s' takes a list of %d for '%s', not of %d", match->op->name, count, list.name,
                 items.count);
  Objects widened = {0};
  FOR_EACH (item, items)
    PUSH(scope->ir->arena, widened, widen(match, list, item, is_inout));
  return object_of_tuple(scope, widened);
}

static void bind_tensor(Match *match, Declaration tensor, bool is_inout) {
  Objects items = match_items(match, tensor);
  Binding binding = {.has_object = true, .is_input = !is_inout};
  if (tensor.count)
    binding.object = widen_list(match, tensor, items, is_inout);
  else if (items.count)
    binding.object = widen(match, tensor, items.items[0], is_inout);
  scope_bind(&match->scope, tensor.name, binding);
}

void match_signature(Match *match, Operands operands) {
  Scope *scope = &match->scope;
  const OpSyntax *op = match->op;
  match->given.arena = scope->ir->arena;
  FOR_EACH (input, op->inputs)
    PUSH(scope->ir->arena, match->tensors, input);
  FOR_EACH (inout, op->inouts)
    PUSH(scope->ir->arena, match->tensors, inout);
  name_operands(match, operands);
  FOR_EACH (tensor, match->tensors)
    check_kind(match, tensor);
  FOR_EACH (generic, op->generics)
    bind_generic(match, generic);
  FOR_EACH (param, op->params) {
    const Object *given = map_get_named(&match->given, param.name);
    scope_define(scope, param.name, given ? *given : evaluate_setting(scope, param.default_value));
  }
  FOR_EACH (attr, op->attrs)
    bind_attr(match, attr);
  FOR_EACH (tensor, match->tensors)
    bind_tensor(match, tensor, tensor_at >= op->inputs.count);
  bind_consts(scope, op);
  match_dimensions(match);
  FOR_EACH (generic, op->generics)
    if (!is_type_generic(generic))
      check_integer_generic(match, generic);
}
