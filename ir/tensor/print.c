// Names, indices and expressions. Terms and operands are sorted by their text, so the
// output does not depend on the order in which nodes were made.
#include "ir/tensor/print.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ir/tensor/conditions.h"
#include "ir/tensor/repeat.h"
#include "ir/tensor/signature.h"

typedef LIST(const char *) Strings;

Printer printer_create(Text *out) {
  Map empty = {.arena = out->arena};
  return (Printer){.out = out, .names = empty, .taken = empty, .suffixes = empty, .shared = empty};
}

Printer printer_scope(const Printer *outer) {
  Printer printer = printer_create(outer->out);
  printer.depth = outer->depth;
  printer.outer = outer;
  return printer;
}

// The hint as a name that the parser reads, without a suffix that an earlier printer gave it.
static const char *stem_of(Arena *arena, const char *hint) {
  Text stem = {.arena = arena};
  if (!*hint || isdigit((unsigned char)*hint))
    text_put(&stem, "t");
  for (const char *at = hint; *at && !(at > hint && *at == '.' && isdigit((unsigned char)at[1]));
       at++) {
    bool joins = at > hint && *at == '.' && isalpha((unsigned char)at[1]);
    text_append(&stem, joins || isalnum((unsigned char)*at) ? at : "_", 1);
  }
  return text_string(&stem);
}

static bool is_taken(const Printer *printer, const char *name) {
  return printer && (map_get_named(&printer->taken, name) || is_taken(printer->outer, name));
}

// All suffixes up to this one are taken.
static int last_suffix(const Printer *printer, const char *stem) {
  const int *suffix = printer ? map_get_named(&printer->suffixes, stem) : &(int){0};
  return suffix ? *suffix : last_suffix(printer->outer, stem);
}

const char *printer_name(Printer *printer, const void *object, const char *hint) {
  Arena *arena = printer->out->arena;
  for (const Printer *scope = printer; scope; scope = scope->outer)
    if (map_get(&scope->names, object))
      return map_get(&scope->names, object);
  const char *stem = stem_of(arena, hint);
  int *suffix = map_get_named(&printer->suffixes, stem);
  if (!suffix) {
    map_put_named(&printer->suffixes, stem, suffix = NEW(arena, int));
    *suffix = last_suffix(printer->outer, stem);
  }
  const char *name = stem;
  while (is_taken(printer, name))
    name = arena_format(arena, "%s.%d", stem, ++*suffix);
  map_put_named(&printer->taken, name, object);
  map_put(&printer->names, object, name);
  return name;
}

void printer_unname_results(Printer *printer, const Function *function) {
  Stages all = stages_and_bodies(printer->out->arena, function->stages);
  FOR_EACH (stage, all) {
    Tensors results = stage_results(stage);
    FOR_EACH (result, results)
      printer_name(printer, result, "unnamed.tensor");
  }
}

const char *print_string(Printer *printer, const char *string) {
  Text text = {.arena = printer->out->arena};
  text_put(&text, "\"");
  for (const char *at = string; *at; at++)
    if (*at == '"' || *at == '\\' || *at == '\n')
      text_format(&text, "\\%c", *at == '\n' ? 'n' : *at);
    else if (iscntrl((unsigned char)*at))
      text_format(&text, "\\x%02x", *at);
    else
      text_append(&text, at, 1);
  text_put(&text, "\"");
  return text_string(&text);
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
  if (strings.items)
    qsort((void *)strings.items, (size_t)strings.count, sizeof(char *), compare_strings);
}

static const char *join(Arena *arena, Strings strings, const char *between) {
  Text text = {.arena = arena};
  FOR_EACH (string, strings) {
    text_put(&text, string_at ? between : "");
    text_put(&text, string);
  }
  return text_string(&text);
}

static const char *print_operand(Printer *printer, const Index *index) {
  int64_t constant = 0;
  const char *text = print_index(printer, index);
  bool plain = index_as_atom(index) || index_as_constant(index, &constant);
  return plain ? text : arena_format(printer->out->arena, "(%s)", text);
}

// A value's range is that of the narrowest type that it has had.
static const char *print_value(Printer *printer, const Atom *atom) {
  const char *value = print_expr(printer, atom->value);
  for (DType type = 0; type < TYPE_COUNT; type++)
    if (!type_is_float(type) && type_bytes(type) < 8 && type_range(type).low == atom->range.low &&
        type_range(type).high == atom->range.high)
      return arena_format(printer->out->arena, "{%s: %s}", value, type_name(type));
  return arena_format(printer->out->arena, "{%s}", value);
}

static const char *print_atom(Printer *printer, const Atom *atom) {
  Arena *arena = printer->out->arena;
  if (atom->var)
    return atom->var->is_axis || atom->var->is_counter
               ? printer_name(printer, atom->var, atom->var->name)
               : atom->var->name;
  if (atom->value)
    return print_value(printer, atom);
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
  if (index_as_atom(index))
    return print_atom(printer, index_as_atom(index));
  Strings terms = {0};
  FOR_EACH (term, *index)
    PUSH(arena, terms, print_term(printer, term));
  sort((Strings){terms.items, terms.count - !LAST(*index).degree, 0});
  const char *text = join(arena, terms, " ");
  return text[0] == '+' ? text + 2 : arena_format(arena, "-%s", text + 2);
}

const char *print_indices(Printer *printer, const Index *const *indices, int count) {
  Strings texts = {0};
  for (int i = 0; i < count; i++)
    PUSH(printer->out->arena, texts, print_index(printer, indices[i]));
  return join(printer->out->arena, texts, ", ");
}

// An argument's value on entry goes by its parameter's name, in every copy of a function. An output
// has none, unless it has a length, so its result may share its name.
const char *print_tensor_name(Printer *printer, const Tensor *tensor) {
  const Param *param = tensor->param;
  const char *hint = tensor_label(tensor);
  if (param && (!tensor->stage || (!param_keeps_elements(param) &&
                                   strcmp(stem_of(printer->out->arena, hint), param->name) == 0)))
    return printer_name(printer, param, param->name);
  return printer_name(printer, tensor, hint);
}

static const char *print_load(Printer *printer, const Expr *load) {
  Arena *arena = printer->out->arena;
  const char *subscripts = print_indices(printer, load->indices, load->index_count);
  const char *guard =
      load->count ? arena_format(arena, " if %s", print_expr(printer, load->operands[0])) : "";
  const Tensor *whole = load->tensor->whole;
  const char *name = print_tensor_name(printer, whole ? whole : load->tensor);
  return arena_format(arena, whole ? "words(%s)[%s%s]" : "%s[%s%s]", name, subscripts, guard);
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

const char *print_scalar(Printer *printer, Scalar value) {
  Text text = {.arena = printer->out->arena};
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
                        print_scalar(printer, expr->constant));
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

const char *print_tensor_type(Printer *printer, const Tensor *tensor) {
  return arena_format(printer->out->arena, "%s[%s]", type_name(tensor->type),
                      print_indices(printer, tensor->shape, tensor->rank));
}

const char *print_tensor(Printer *printer, const Tensor *tensor) {
  const char *name = print_tensor_name(printer, tensor);
  return arena_format(printer->out->arena, "%s: %s", name, print_tensor_type(printer, tensor));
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
  return print_tensor_type(&printer, tensor);
}
