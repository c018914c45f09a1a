// The text form of all of a function but its stages.
#include <inttypes.h>
#include <string.h>

#include "ir/tensor/conditions.h"
#include "ir/tensor/consts.h"
#include "ir/tensor/print.h"
#include "ir/tensor/signature.h"
#include "kiln/runtime.h"

enum { BYTES_IN_LINE = 48 };

static void print_param(Printer *printer, const Param *param) {
  Text line = {.arena = printer->out->arena};
  text_format(&line, "%s %s", param_kind_name(param->kind), param_argument_name(param));
  if (param->kind != PARAM_DIMENSION)
    text_format(&line, ": %s",
                param->tensor ? print_tensor_type(printer, param->tensor) : type_name(param->type));
  text_put(&line, param->is_complex ? " complex" : "");
  if (param->tensor && param->strides)
    text_format(&line, " strides(%s)",
                print_indices(printer, param_public_strides(param), param_public_rank(param)));
  if (param->list)
    text_format(&line, " * %d", param->item_count);
  text_put(&line, param->present ? "?" : param->is_ellipsis ? " ellipsis" : "");
  int listed = param_has_inner_lengths(param) ? param_public_rank(param) : param->lengths != NULL;
  for (int i = 0; i < listed; i++)
    text_format(&line, "%s%s", i ? ", " : " length ",
                param->lengths[i] ? param->lengths[i]->name : "-");
  if (param->in_place && param->kind == PARAM_OUTPUT)
    text_format(&line, " in_place %s", param_argument_name(param->in_place));
  if (param->has_default)
    text_format(&line, " = %s", print_scalar(printer, param->default_value));
  printer_line(printer, "%s", text_string(&line));
}

// The bytes as they are in memory, in hexadecimal.
static void print_data(Printer *printer, const Array *data) {
  static const char digits[] = "0123456789abcdef";
  const uint8_t *bytes = data->data;
  size_t size = array_bytes(data);
  for (size_t at = 0; at < size;) {
    char line[2 * BYTES_IN_LINE + 1];
    size_t length = 0;
    for (; at < size && length < sizeof line - 1; at++) {
      line[length++] = digits[bytes[at] >> 4];
      line[length++] = digits[bytes[at] & 15];
    }
    line[length++] = '\n';
    for (int i = 0; i <= printer->depth; i++)
      text_put(printer->out, "  ");
    text_append(printer->out, line, length);
  }
}

static const char *derivation_text(Printer *printer, const Param *constant) {
  Text text = {.arena = printer->out->arena};
  Interval range = const_range(constant);
  if (type_is_integer(constant->type) &&
      (range.low > type_range(constant->type).low || range.high < type_range(constant->type).high))
    text_format(&text, " within %" PRId64 ", %" PRId64, range.low, range.high);
  text_put(&text, " from");
  FOR_EACH (source, constant->derivation->sources)
    text_format(&text, "%s %s", source_at ? "," : "", print_tensor_name(printer, source->tensor));
  return text_string(&text);
}

static void print_formula(Printer *printer, const char *formula) {
  for (const char *line = formula_body(formula); *line; line = strchr(line, '\n') + 1)
    printer_line(printer, "%.*s", (int)strcspn(line, "\n"), line);
}

const char *check_kind_name(int status) {
  static const char *const names[] = {
      [KILN_BAD_SIZE] = "size", [KILN_FAILED_CHECK] = "require", [KILN_BAD_INDEX] = "bounds"};
  return status < COUNT_OF(names) ? names[status] : NULL;
}

void print_checks(Printer *printer, Checks checks) {
  FOR_EACH (check, checks)
    printer_line(printer, "check %s %s %s", check_kind_name(check.status),
                 print_string(printer, check.reason), print_expr(printer, check.condition));
}

void print_facts(Printer *printer, const Facts *facts, const Facts *known) {
  Map seen = {.arena = printer->out->arena};
  LIST(const Index *) newest_first = {0};
  for (; known; known = known->next)
    map_add(&seen, known->nonnegative);
  for (; facts; facts = facts->next)
    if (map_add(&seen, facts->nonnegative))
      PUSH(seen.arena, newest_first, facts->nonnegative);
  FOR_EACH_REVERSED (fact, newest_first)
    printer_line(printer, "fact %s >= 0", print_index(printer, fact));
}

void print_signature(Printer *printer, const Function *function) {
  if (function->doc)
    printer_line(printer, "doc %s", print_string(printer, function->doc));
  FOR_EACH (generic, function->generics)
    printer_line(printer, "generic %s = %s", generic.name, generic.value);
  if (function->numerics.math != MATH_DEFAULT)
    printer_line(printer, "math %s", math_mode_names[function->numerics.math]);
  if (function->numerics.amp != AMP_NONE)
    printer_line(printer, "amp %s", amp_names[function->numerics.amp]);
  FOR_EACH (param, function->params) {
    printer_name(printer, param->symbol ? (const void *)param->symbol : param, param->name);
    if (param->address)
      printer_name(printer, param->address, param->address->name);
    if (param->present)
      printer_name(printer, param->present, param->present->name);
  }
  FOR_EACH (param, function->params)
    if (param_is_argument(param))
      print_param(printer, param);
  FOR_EACH (constant, function->consts) {
    printer_line(printer, "const %s%s", print_tensor(printer, constant->tensor),
                 constant->derivation ? derivation_text(printer, constant)
                 : constant->is_tied  ? " tied"
                                      : "");
    if (constant->derivation)
      print_formula(printer, constant->derivation->formula);
    else if (!printer->leaves_out_data)
      print_data(printer, constant->data);
  }
  print_checks(printer, function->checks);
  FOR_EACH (guard, function->guards)
    printer_line(printer, "guard %s %s", print_string(printer, guard.text),
                 print_expr(printer, guard.condition));
}
