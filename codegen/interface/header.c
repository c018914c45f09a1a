// Each function gets a comment and two prototypes. Text from a description reaches the header only
// through `write_comment` and `c_parameter_names`, which make it harmless.
#include "codegen/interface/header.h"

#include <string.h>

#include "codegen/c_names.h"
#include "codegen/embedded.h"
#include "codegen/interface/dlpack.h"
#include "codegen/weights_file.h"
#include "ir/tensor/print.h"
#include "ir/tensor/signature.h"

enum { LINE_WIDTH = 100 };

// Compilers warn of the characters that change the direction of text, even in comments.
static bool is_direction_mark(const unsigned char *at) {
  return at[0] == 0xe2 && ((at[1] == 0x80 && at[2] >= 0xaa && at[2] <= 0xae) ||
                           (at[1] == 0x81 && at[2] >= 0xa6 && at[2] <= 0xa9));
}

// Blanks control characters, and puts a space inside each comment marker and trigraph.
static const char *defuse(Arena *arena, const char *text) {
  static const char *const pairs[] = {"*/", "/*", "??"};
  Text out = {.arena = arena};
  for (const char *at = text; *at; at++) {
    const unsigned char *bytes = (const unsigned char *)at;
    bool is_blank = (*bytes < ' ' && *at != '\n') || *bytes == 0x7f || is_direction_mark(bytes);
    at += is_direction_mark(bytes) ? 2 : 0;
    text_append(&out, is_blank ? " " : at, 1);
    for (int i = 0; i < COUNT_OF(pairs); i++)
      if (strncmp(at, pairs[i], 2) == 0)
        text_put(&out, " ");
  }
  return text_string(&out);
}

// The length of the first line, cut at a space if it is too long.
static size_t wrapped_length(const char *text, size_t width) {
  size_t length = strcspn(text, "\n");
  if (length <= width)
    return length;
  size_t indentation = strspn(text, " ");
  for (size_t cut = width; cut > indentation; cut--)
    if (text[cut] == ' ')
      return cut;
  return indentation + strcspn(text + indentation, " \n");
}

// Every line after the first starts with a space, so a backslash before it can join nothing.
static void write_comment(const char *text, Text *out) {
  const char *at = defuse(out->arena, text);
  for (const char *margin = "/*"; *at; margin = " *") {
    size_t length = wrapped_length(at, LINE_WIDTH - strlen(" * "));
    int visible = (int)length;
    while (visible && at[visible - 1] == ' ')
      visible--;
    text_format(out, "%s%s%.*s\n", margin, visible ? " " : "", visible, at);
    at += length + (at[length] != '\0');
  }
  text_put(out, " */\n");
}

static void describe_op(const Unit *unit, Text *out) {
  const Function *function = unit->function;
  text_put(out, function->op);
  FOR_EACH (generic, function->generics)
    text_format(out, "%s %s = %s", generic_at ? "," : " with", generic.name, generic.value);
  text_put(out, unit_is_gpu(unit) ? ", on the GPU\n" : "\n");
  if (function->doc && *function->doc) {
    text_format(out, "\n%s", function->doc);
    text_put(out, out->data[out->length - 1] == '\n' ? "" : "\n");
  }
}

static void describe_params(const Function *function, const char *const *names, Text *out) {
  int width = 0;
  for (int i = 0; i < function->params.count; i++)
    if ((int)strlen(names[i]) > width)
      width = (int)strlen(names[i]);
  text_put(out, "\n");
  FOR_EACH (param, function->params) {
    if (!param_is_argument(param))
      continue;
    text_format(out, "  %-*s  %-9s  %s", width, names[param_at], param_kind_name(param->kind),
                param_type_text(param));
    if (param->is_complex)
      text_put(out, ", each as its real and then its imaginary part");
    if (param->is_ellipsis)
      text_put(out, ", the product of the axes that '...' stands for");
    if (param_has_inner_lengths(param))
      text_put(out, ", dense in the shape that the lengths give");
    if (param_is_capacity(param))
      text_put(out, ", the most that a size from the data may be");
    if (param->is_length)
      text_put(out, ", the length that the data gave");
    if (param->in_place && param->kind == PARAM_OUTPUT)
      text_format(out, ", which may be the same pointer as '%s'",
                  param_argument_name(param->in_place));
    if (param->present)
      text_put(out, ", or NULL");
    if (param->has_default) {
      text_put(out, ", by default ");
      scalar_print(param->default_value, out);
    }
    if (strcmp(names[param_at], param_argument_name(param)) != 0)
      text_format(out, "; described as '%s'", param_argument_name(param));
    text_put(out, "\n");
  }
}

static void describe_conditions(const Function *function, Text *out) {
  FOR_EACH (check, function->checks)
    text_format(out, "%s  %s\n", check_at ? "" : "\nRequires:\n", check.reason);
  FOR_EACH (guard, function->guards)
    text_format(out, "%s  %s\n", guard_at ? "" : "\nSpecialized for:\n", guard.text);
}

typedef enum Prototype { PROTOTYPE_ENTRY, PROTOTYPE_QUERY } Prototype;

static void write_prototype(const char *start, const Function *function, const char *const *names,
                            Prototype prototype, Text *out) {
  size_t line_start = out->length;
  text_format(out, "%s(const kiln_context *" CONTEXT_NAME, start);
  int indentation = strlen(start) < LINE_WIDTH / 2 ? (int)strlen(start) + 1 : 4;
  FOR_EACH (param, function->params) {
    if (!param_is_argument(param) || (prototype == PROTOTYPE_QUERY && param_is_tensor(param)))
      continue;
    const char *stars = param->list ? "*const *" : param_is_tensor(param) ? "*" : "";
    const char *declaration =
        arena_format(out->arena, "%s%s %s%s", param->kind == PARAM_INPUT ? "const " : "",
                     type_info(param->type)->c_name, stars, names[param_at]);
    bool fits = out->length - line_start + strlen(", );") + strlen(declaration) <= LINE_WIDTH;
    text_put(out, fits ? "," : ",\n");
    line_start = fits ? line_start : out->length;
    text_format(out, "%*s%s", fits ? 1 : indentation, "", declaration);
  }
  text_put(out, ");\n");
}

static void write_function(const Unit *unit, Text *out) {
  const Function *function = unit->function;
  const char *const *names = c_parameter_names(out->arena, function);
  Text comment = {.arena = out->arena};
  describe_op(unit, &comment);
  describe_params(function, names, &comment);
  describe_conditions(function, &comment);
  text_put(out, "\n");
  write_comment(text_string(&comment), out);
  write_prototype(arena_format(out->arena, "int32_t %s", unit->symbol), function, names,
                  PROTOTYPE_ENTRY, out);
  write_prototype(arena_format(out->arena, "int64_t %s" WORKSPACE_SUFFIX, unit->symbol), function,
                  names, PROTOTYPE_QUERY, out);
}

const char *header_part(Arena *arena, const Unit *unit) {
  Text part = {.arena = arena};
  write_function(unit, &part);
  return text_string(&part);
}

static void write_introduction(const Interface *interface, Text *out) {
  Text comment = {.arena = out->arena};
  text_format(&comment, "The library %s, generated by kiln for", interface->name);
  FOR_EACH (target, interface->targets)
    text_format(&comment, "%s %s", target_at ? "," : "", target.name);
  text_format(&comment, " on %s", interface->triple->name);
  text_put(
      &comment,
      ". Do not edit it.\n\n"
      "Each function returns KILN_OK or another status. The context may be NULL. Tensors are "
      "aligned to their element, and dense and row-major unless they have strides, which count "
      "elements. An empty one may be NULL. A tensor that is written must not overlap another "
      "argument, except where its function says so.\n\n"
      "Each function's " WORKSPACE_SUFFIX " query gives the bytes of workspace that a call "
      "with the same context and numbers needs, or minus a status.\n");
  if (interface->is_plain)
    text_put(&comment, "\nThe functions are plain: they run on the calling thread, use only the "
                       "workspace of a context, and do not check that the CPU has their target.\n");
  write_comment(text_string(&comment), out);
}

static void write_status_query(const char *library, Text *out) {
  text_put(out, "\n");
  write_comment("A function that ends in " GPU_SUFFIX " takes device pointers, queues its work on "
                "the context's stream, and returns without waiting. This query waits for that "
                "stream. It returns KILN_BAD_INDEX or KILN_FAILED_CHECK if a kernel in the current "
                "CUDA context has met one since the last query, or the status of a failure.\n",
                out);
  text_format(out, "int32_t %s" GPU_STATUS_SUFFIX "(const kiln_context *" CONTEXT_NAME ");\n",
              library);
}

static void write_manifest_query(const char *library, Text *out) {
  text_put(out, "\n");
  write_comment("The text of the library's manifest, which describes its functions in JSON.\n",
                out);
  text_format(out, "const char *%s" MANIFEST_SUFFIX "(void);\n", library);
}

static void write_dlpack_entries(const char *library, Units units, Text *out) {
  text_put(out, "\n");
  write_comment(
      "The DLPack entries, one for each op. `tensors` has the op's tensors in the order of its "
      "functions' arguments, with each item of a list on its own, and NULL for an optional one "
      "that is absent. `numbers` has the attrs that are not to take their defaults, and any "
      "dimension or integer generic that the tensors do not decide. An entry checks devices, "
      "types, shapes and strides, and calls the one function that they fit.\n",
      out);
  Ops ops = ops_of(out->arena, units);
  FOR_EACH (op, ops)
    text_format(out,
                "int32_t %s(\n    const kiln_context *" CONTEXT_NAME
                ", kiln_tensors tensors, size_t tensor_count,\n"
                "    const kiln_number *numbers, size_t number_count);\n",
                dlpack_symbol(out->arena, library, op->name));
}

static void write_weights_loader(const char *library, Text *out) {
  text_put(out, "\n");
  write_comment(
      arena_format(out->arena,
                   "The consts are in the file %s" WEIGHTS_EXTENSION
                   ". The first call that needs them looks for it beside the shared "
                   "library or program. To keep it elsewhere, call this first. It returns "
                   "KILN_NO_WEIGHTS or KILN_BAD_WEIGHTS unless that is the right file.\n",
                   library),
      out);
  text_format(out, "int32_t %s" LOAD_WEIGHTS_SUFFIX "(const char *path);\n", library);
}

void header_write(const Interface *interface, const char *const *parts, Text *out) {
  const char *library = interface->name;
  write_introduction(interface, out);
  text_format(out, "#ifndef KILN_LIBRARY_%s_H\n#define KILN_LIBRARY_%s_H\n\n", library, library);
  text_append(out, embedded_runtime_header.data, embedded_runtime_header.size);
  text_put(out, "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n");
  if (targets_of_kind(out->arena, interface->targets, true).count)
    write_status_query(library, out);
  if (interface->weights)
    write_weights_loader(library, out);
  for (int i = 0; i < interface->units.count; i++)
    text_put(out, parts[i]);
  if (!interface->is_plain)
    write_dlpack_entries(library, interface->units, out);
  write_manifest_query(library, out);
  text_put(out, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
}
