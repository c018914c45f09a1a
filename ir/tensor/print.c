// Terms and operands are sorted by their text, so the output does not depend on the order in which
// nodes were made.
#include "ir/tensor/print.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "kiln/runtime.h"

typedef LIST(const char *) Strings;

Printer printer_create(Text *out) {
  Map empty = {.arena = out->arena};
  return (Printer){.out = out, .names = empty, .taken = empty, .shared = empty};
}

const char *printer_name(Printer *printer, const void *object, const char *hint) {
  const char *name = map_get(&printer->names, object);
  if (name)
    return name;
  int *uses = map_get_named(&printer->taken, hint);
  name = hint;
  while (map_get_named(&printer->taken, name))
    name = arena_format(printer->out->arena, "%s.%d", hint, ++*uses);
  map_put_named(&printer->taken, name, NEW(printer->out->arena, int));
  map_put(&printer->names, object, name);
  return name;
}

void printer_line(Printer *printer, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *line = arena_vformat(printer->out->arena, format, arguments);
  va_end(arguments);
  text_format(printer->out, "%*s%s\n", 2 * printer->depth, "", line);
}

static int compare_strings(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void sort(Strings strings) {
  if (strings.count)
    qsort((void *)strings.items, (size_t)strings.count, sizeof(char *), compare_strings);
}

static const char *join(Arena *arena, Strings strings, const char *between) {
  Text text = {.arena = arena};
  FOR_EACH (string, strings)
    text_format(&text, "%s%s", string_at ? between : "", string);
  return text_string(&text);
}

static const char *print_operand(Printer *printer, const Index *index) {
  int64_t constant = 0;
  const char *text = print_index(printer, index);
  bool plain = index_as_atom(index) || index_as_constant(index, &constant);
  return plain ? text : arena_format(printer->out->arena, "(%s)", text);
}

static const char *print_atom(Printer *printer, const Atom *atom) {
  Arena *arena = printer->out->arena;
  if (atom->var)
    return printer_name(printer, atom->var, atom->var->name);
  if (atom->value)
    return arena_format(arena, "{%s}", print_expr(printer, atom->value));
  if (atom->kind == ATOM_DIV || atom->kind == ATOM_MOD) {
    const char *left = print_operand(printer, atom->left);
    return arena_format(arena, "(%s %s %s)", left, atom->kind == ATOM_DIV ? "//" : "%",
                        print_operand(printer, atom->right));
  }
  Strings operands = {0};
  PUSH(arena, operands, print_index(printer, atom->left));
  PUSH(arena, operands, print_index(printer, atom->right));
  sort(operands);
  return arena_format(arena, "%s(%s)", atom->kind == ATOM_MIN ? "min" : "max",
                      join(arena, operands, ", "));
}

// A term with its sign in front: "+ 2 * N".
static const char *print_term(Printer *printer, Term term) {
  Arena *arena = printer->out->arena;
  uint64_t magnitude =
      term.coefficient < 0 ? -(uint64_t)term.coefficient : (uint64_t)term.coefficient;
  char sign = term.coefficient < 0 ? '-' : '+';
  Strings factors = {0};
  for (int i = 0; i < term.degree; i++)
    PUSH(arena, factors, print_atom(printer, term.factors[i]));
  sort(factors);
  const char *product = join(arena, factors, " * ");
  if (magnitude == 1 && term.degree)
    return arena_format(arena, "%c %s", sign, product);
  return arena_format(arena, "%c %" PRIu64 "%s%s", sign, magnitude, term.degree ? " * " : "",
                      product);
}

const char *print_index(Printer *printer, const Index *index) {
  Arena *arena = printer->out->arena;
  if (!index->count)
    return "0";
  Strings terms = {0};
  FOR_EACH (term, *index)
    PUSH(arena, terms, print_term(printer, term));
  sort((Strings){terms.items, terms.count - !LAST(*index).degree, 0});
  const char *text = join(arena, terms, " ");
  return text[0] == '+' ? text + 2 : arena_format(arena, "-%s", text + 2);
}

static const char *print_indices(Printer *printer, const Index *const *indices, int count) {
  Strings texts = {0};
  for (int i = 0; i < count; i++)
    PUSH(printer->out->arena, texts, print_index(printer, indices[i]));
  return join(printer->out->arena, texts, ", ");
}

// An argument's value on entry goes by its parameter's name, in every copy of a function.
static const char *tensor_name(Printer *printer, const Tensor *tensor) {
  if (tensor->param && !tensor->stage)
    return printer_name(printer, tensor->param, tensor->param->name);
  return printer_name(printer, tensor, tensor->name ? tensor->name : "t");
}

static const char *print_load(Printer *printer, const Expr *load) {
  Arena *arena = printer->out->arena;
  const char *subscripts = print_indices(printer, load->indices, load->index_count);
  const char *guard =
      load->count ? arena_format(arena, " if %s", print_expr(printer, load->operands[0])) : "";
  return arena_format(arena, "%s[%s%s]", tensor_name(printer, load->tensor), subscripts, guard);
}

static const char *print_prim(Printer *printer, const Expr *expr) {
  Arena *arena = printer->out->arena;
  Strings operands = {0};
  if (expr->prim == PRIM_CAST || expr->prim == PRIM_BITCAST)
    PUSH(arena, operands, type_name(expr->type));
  for (int i = 0; i < expr->count; i++)
    PUSH(arena, operands, print_expr(printer, expr->operands[i]));
  return arena_format(arena, "%s(%s)", prim_info(expr->prim)->name, join(arena, operands, ", "));
}

static const char *print_scalar(Arena *arena, Scalar value) {
  Text text = {.arena = arena};
  scalar_print(value, &text);
  return text_string(&text);
}

const char *print_expr(Printer *printer, const Expr *expr) {
  Arena *arena = printer->out->arena;
  const char *name = map_get(&printer->shared, expr);
  if (name)
    return name;
  switch (expr->kind) {
  case EXPR_CONSTANT:
    return arena_format(arena, "%s(%s)", type_name(expr->type),
                        print_scalar(arena, expr->constant));
  case EXPR_INDEX:
    return arena_format(arena, "index(%s)", print_index(printer, expr->indices[0]));
  case EXPR_ATTR:
    return arena_format(arena, "attr(%s)", printer_name(printer, expr->attr, expr->attr->name));
  case EXPR_LOAD:
    return print_load(printer, expr);
  case EXPR_STATE:
  case EXPR_OTHER:
    return arena_format(arena, "%s(%s, %d)", expr->kind == EXPR_STATE ? "state" : "other",
                        type_name(expr->type), expr->field);
  case EXPR_PRIM:
    break;
  }
  return print_prim(printer, expr);
}

const char *print_axis(Printer *printer, const Var *axis) {
  const char *begin = print_index(printer, axis->begin);
  const char *end = print_index(printer, axis->end);
  return arena_format(printer->out->arena, "%s in %s..%s", printer_name(printer, axis, axis->name),
                      begin, end);
}

static const char *print_type(Printer *printer, const Tensor *tensor) {
  return arena_format(printer->out->arena, "%s[%s]", type_name(tensor->type),
                      print_indices(printer, tensor->shape, tensor->rank));
}

const char *print_tensor(Printer *printer, const Tensor *tensor) {
  const char *name = tensor_name(printer, tensor);
  return arena_format(printer->out->arena, "%s: %s", name, print_type(printer, tensor));
}

// Binds a name to each computation that is used twice or would make a long line.
static void print_bindings(Printer *printer, Exprs nodes) {
  enum { LONG_LINE = 72 };
  Map used = {.arena = printer->out->arena};
  Map reused = used;
  FOR_EACH (node, nodes)
    for (int i = 0; i < node->count; i++)
      if (!map_add(&used, node->operands[i]))
        map_add(&reused, node->operands[i]);
  int count = 0;
  FOR_EACH (node, nodes) {
    if ((node->kind != EXPR_PRIM && node->kind != EXPR_LOAD) || !map_get(&used, node))
      continue;
    const char *text = print_expr(printer, node);
    if (strlen(text) < LONG_LINE && !map_get(&reused, node))
      continue;
    printer_line(printer, "%%%d = %s", count, text);
    map_put(&printer->shared, node, arena_format(printer->out->arena, "%%%d", count++));
  }
}

static const char *print_axes(Printer *printer, const char *keyword, Axes axes) {
  Arena *arena = printer->out->arena;
  Strings texts = {0};
  FOR_EACH (axis, axes)
    PUSH(arena, texts, print_axis(printer, axis));
  return axes.count ? arena_format(arena, " %s %s", keyword, join(arena, texts, ", ")) : "";
}

static void print_field(Printer *printer, const Stage *stage, Field field) {
  const char *name = tensor_name(printer, field.tensor);
  if (stage->kind == STAGE_SCATTER) {
    if (stage->base)
      printer_line(printer, "base %s", tensor_name(printer, stage->base));
    if (stage->condition)
      printer_line(printer, "if %s", print_expr(printer, stage->condition));
    name = arena_format(printer->out->arena, "%s[%s]", name,
                        print_indices(printer, stage->subscripts, field.tensor->rank));
  }
  printer_line(printer, "%s = %s", name, print_expr(printer, field.value));
  if (field.initial) {
    printer_line(printer, "  initial %s", print_expr(printer, field.initial));
    printer_line(printer, "  merge %s", print_expr(printer, field.merge));
  }
}

void print_stage(Printer *printer, const Stage *stage) {
  static const char *const kinds[] = {[STAGE_MAP] = "map",
                                      [STAGE_REDUCE] = "reduce",
                                      [STAGE_SCAN] = "scan",
                                      [STAGE_SCATTER] = "scatter"};
  Arena *arena = printer->out->arena;
  Strings results = {0};
  for (int i = 0; i < stage->field_count; i++) {
    const Tensor *tensor = stage->fields[i].tensor;
    const char *text = print_tensor(printer, tensor);
    PUSH(arena, results,
         tensor->param ? arena_format(arena, "%s into %s", text, tensor->param->name) : text);
  }
  const char *over = print_axes(printer, "over", stage->axes);
  printer_line(printer, "%s %s%s%s", kinds[stage->kind], join(arena, results, ", "), over,
               print_axes(printer, "across", stage->reduced));
  printer->depth++;
  print_bindings(printer, stage_nodes(stage));
  for (int i = 0; i < stage->field_count; i++)
    print_field(printer, stage, stage->fields[i]);
  printer->depth--;
  printer->shared = (Map){.arena = arena};
}

static void print_param(Printer *printer, const Param *param) {
  const char *type = param->tensor ? print_type(printer, param->tensor) : type_name(param->type);
  printer_line(printer, "%s %s: %s%s%s%s", param_kind_name(param->kind), param->name, type,
               param->present ? "?" : "", param->has_default ? " = " : "",
               param->has_default ? print_scalar(printer->out->arena, param->default_value) : "");
}

void print_signature(Printer *printer, const Function *function) {
  static const char *const statuses[] = {
      [KILN_BAD_SIZE] = "size", [KILN_FAILED_CHECK] = "require", [KILN_BAD_INDEX] = "bounds"};
  FOR_EACH (generic, function->generics)
    printer_line(printer, "generic %s = %s", generic.name, generic.value);
  FOR_EACH (param, function->params)
    printer_name(printer, param->symbol ? (const void *)param->symbol : param, param->name);
  FOR_EACH (param, function->params)
    print_param(printer, param);
  FOR_EACH (check, function->checks)
    printer_line(printer, "check %s %s", statuses[check.status],
                 print_expr(printer, check.condition));
  FOR_EACH (guard, function->guards)
    printer_line(printer, "guard %s", print_expr(printer, guard.condition));
}

void function_print(const Function *function, Text *out) {
  Printer printer = printer_create(out);
  printer_line(&printer, "function %s", function->op);
  printer.depth++;
  print_signature(&printer, function);
  FOR_EACH (stage, function->stages)
    print_stage(&printer, stage);
}

// Written out in full, a value could be exponentially long.
static void elide_value(void *printer, const Atom *leaf) {
  if (leaf->value)
    map_put(&((Printer *)printer)->shared, leaf->value, "...");
}

const char *index_text(const Index *index) {
  Text text = {.arena = index->ir->arena};
  Printer printer = printer_create(&text);
  index_visit(index, elide_value, &printer);
  return print_index(&printer, index);
}

const char *tensor_type_text(const Tensor *tensor) {
  Text text = {.arena = tensor->ir->arena};
  Printer printer = printer_create(&text);
  return print_type(&printer, tensor);
}
