// The module is those files of python/kiln that bind and call, and then a typed function for
// each op. Text from a description reaches it only through `python_names` and `write_docstring`.
#include "codegen/python/module.h"

#include <math.h>
#include <string.h>

#include "codegen/embedded.h"
#include "codegen/interface/ops.h"
#include "ir/support/json.h"
#include "ir/support/list.h"
#include "ir/support/map.h"
#include "ir/tensor/signature.h"
#include "kiln/runtime.h"

typedef enum PythonScope { PYTHON_MODULE, PYTHON_FUNCTION } PythonScope;

// Users' code depends on these lists, so they must never change. An op may be named `max`, so the
// module's own code takes all other builtins through `builtins`, and starts its names with '_'.
static const char keywords[] =
    " False None True __debug__ _library and as assert async await break class continue def del "
    "elif else except finally for from global if import in is lambda nonlocal not or pass raise "
    "return try while with yield ";

static const char module_names[] =
    " Any Array Callable ImportError KeyError KilnError NDArray RuntimeError Sequence Tensor "
    "TypeError ValueError ZeroDivisionError annotations bool builtins bytes ctypes dict float "
    "functools getattr importlib int isinstance json len list math object os range re str sys "
    "tuple type typing zip ";

static bool is_usable(Arena *arena, const char *name, PythonScope scope) {
  const char *word = arena_format(arena, " %s ", name);
  return !strstr(keywords, word) &&
         (scope == PYTHON_FUNCTION || (*name != '_' && !strstr(module_names, word)));
}

// Distinct, usable names for these distinct identifiers: their own wherever possible.
static const char *const *python_names(Arena *arena, const char *const *names, int count,
                                       PythonScope scope) {
  const char **chosen = NEW_ARRAY(arena, const char *, count);
  Map taken = {.arena = arena};
  for (int i = 0; i < count; i++)
    map_put_named(&taken, names[i], names[i]);
  for (int i = 0; i < count; i++) {
    chosen[i] = names[i];
    if (is_usable(arena, names[i], scope))
      continue;
    if (scope == PYTHON_MODULE && *names[i] == '_')
      chosen[i] = arena_format(arena, "op%s", names[i]);
    while (map_get_named(&taken, chosen[i]))
      chosen[i] = arena_format(arena, "%s_", chosen[i]);
    map_put_named(&taken, chosen[i], chosen[i]);
  }
  return chosen;
}

// Where `_Library.call` takes an argument.
typedef enum Group { GROUP_ARRAYS, GROUP_SIZES, GROUP_ATTRS } Group;

// A parameter of the Python function. It stands for the same one of each of the op's functions.
typedef struct Formal {
  const char *name;
  const char *type;     // NULL for the length of an output, which is no parameter in Python
  const char *fallback; // its default, or NULL
  Group group;
  bool is_positional;
  const char *result; // the type that an output is returned as
} Formal;

typedef LIST(Formal) Formals;

static const char *names_of(Arena *arena, const Function *function) {
  Text names = {.arena = arena};
  FOR_EACH (generic, function->generics)
    text_format(&names, "%s ", generic.name);
  FOR_EACH (param, function->params)
    if (param_is_argument(param))
      text_format(&names, "%s:%d ", param_argument_name(param), param->kind);
  return text_string(&names);
}

static void require_one_signature(Arena *arena, const OpUnits *op) {
  const Function *first = op->units.items[0]->function;
  FOR_EACH (unit, op->units)
    if (unit_at && strcmp(names_of(arena, unit->function), names_of(arena, first)) != 0)
      fail(first->ir->diagnostics, unit->function->position,
           "another op '%s' has other parameters, and Python has one function for both; rename one",
           op->name);
}

static bool shapes_tensors(const Function *function, const Param *number) {
  FOR_EACH (param, function->params)
    if (param->tensor &&
        (indices_mention(param->tensor->shape, param->tensor->rank, number) ||
         (param->strides && indices_mention(param->strides, param->tensor->rank, number))))
      return true;
  return false;
}

static bool is_always_given(const Function *function, const Param *dimension) {
  FOR_EACH (param, function->params)
    for (int i = 0; param->tensor && i < param->tensor->rank; i++)
      if (param->kind != PARAM_OUTPUT && !param->present &&
          param->tensor->shape[i] == dimension->symbol->index)
        return true;
  return false;
}

static const char *default_text(Arena *arena, const Param *attr) {
  Text text = {.arena = arena};
  double value = scalar_to_double(attr->default_value);
  if (attr->type == TYPE_BOOL)
    return value != 0 ? "True" : "False";
  if (!isfinite(value))
    return isnan(value) ? "math.nan" : value < 0 ? "-math.inf" : "math.inf";
  scalar_print(attr->default_value, &text);
  return text_string(&text);
}

// None leaves a default to the manifest, and a size to be inferred.
static Formal attr_formal(Arena *arena, const OpUnits *op, const Param *first) {
  Formal formal = {first->name, "bool", .group = GROUP_ATTRS};
  formal.fallback = first->has_default ? default_text(arena, first) : NULL;
  FOR_EACH (unit, op->units) {
    const Param *attr = function_argument(unit->function, first->name);
    if (attr->type != TYPE_BOOL && strcmp(formal.type, "float") != 0)
      formal.type = type_is_float(attr->type) ? "float" : "int";
    if (shapes_tensors(unit->function, attr))
      formal.group = GROUP_SIZES;
    if (formal.fallback && strcmp(formal.fallback, default_text(arena, attr)) != 0)
      formal.fallback = "None";
  }
  if (!formal.fallback && formal.group == GROUP_SIZES)
    formal.fallback = "None";
  if (formal.fallback && strcmp(formal.fallback, "None") == 0)
    formal.type = arena_format(arena, "%s | None", formal.type);
  return formal;
}

// `array` is the type variable, or Any if no argument that is always there could decide it.
static Formal tensor_formal(Arena *arena, const Param *param, const char *array) {
  bool is_output = param->kind == PARAM_OUTPUT;
  const char *type = array;
  if (param->list)
    type = arena_format(arena, "Sequence[%s%s]", array, param->present ? " | None" : "");
  if (is_output && param->present)
    type = arena_format(arena, "%s | typing.Literal[False]", type);
  Formal formal = {param_argument_name(param), type, .is_positional = !is_output};
  if (is_output || param->present) {
    formal.type = param->is_length ? NULL : arena_format(arena, "%s | None", type);
    formal.fallback = "None";
  }
  if (is_output && !param->is_length)
    formal.result = arena_format(arena, param->list ? "list[%s]%s" : "%s%s", array,
                                 param->present ? " | Any" : "");
  return formal;
}

static Formals formals_of(Arena *arena, const OpUnits *op) {
  const Function *function = op->units.items[0]->function;
  const char *array = "Any";
  FOR_EACH (param, function->params)
    if (param->tensor && param->kind != PARAM_OUTPUT && !param->present)
      array = "Array";
  Formals formals = {0};
  FOR_EACH (param, function->params) {
    bool is_given = true;
    for (int i = 0; param->kind == PARAM_DIMENSION && i < op->units.count; i++) {
      const Function *other = op->units.items[i]->function;
      is_given &=
          param->is_ellipsis || is_always_given(other, function_argument(other, param->name));
    }
    if (param->tensor && param_is_argument(param))
      PUSH(arena, formals, tensor_formal(arena, param, array));
    else if (param->kind == PARAM_ATTR)
      PUSH(arena, formals, attr_formal(arena, op, param));
    else if (!is_given)
      PUSH(arena, formals, (Formal){param->name, "int | None", "None", .group = GROUP_SIZES});
  }
  FOR_EACH (generic, function->generics) {
    const char *type = generic_as_integer(generic, &(int64_t){0}) ? "int | None" : "str | None";
    PUSH(arena, formals, (Formal){generic.name, type, "None", .group = GROUP_SIZES});
  }
  return formals;
}

// Only the last positional parameters can have defaults.
static void write_parameters(Formals formals, const char *const *names, Text *out) {
  int last_required = -1;
  FOR_EACH (formal, formals)
    last_required = formal.is_positional && !formal.fallback ? formal_at : last_required;
  bool are_keywords = false;
  FOR_EACH (formal, formals) {
    if (!formal.type)
      continue;
    if (!formal.is_positional && !are_keywords)
      text_put(out, "    *,\n");
    are_keywords |= !formal.is_positional;
    bool has_default = formal.fallback && formal_at > last_required;
    text_format(out, "    %s: %s%s%s,\n", names[formal_at], formal.type, has_default ? " = " : "",
                has_default ? formal.fallback : "");
  }
}

// NULL if there are no outputs.
static const char *result_type(Arena *arena, Formals formals) {
  Text types = {.arena = arena};
  int count = 0;
  FOR_EACH (formal, formals)
    if (formal.result)
      text_format(&types, "%s%s", count++ ? ", " : "", formal.result);
  return count ? arena_format(arena, count > 1 ? "tuple[%s]" : "%s", text_string(&types)) : NULL;
}

// What JSON makes of a line means the same in Python, and has no bare quote or backslash.
static void write_docstring(const char *text, Text *out) {
  for (const char *margin = "    \"\"\""; *text; margin = "    ") {
    size_t length = strcspn(text, "\n");
    Text line = {.arena = out->arena};
    json_string(&(Json){.out = &line}, NULL, arena_string(out->arena, text, length));
    text_format(out, "%s%.*s\n", length || margin[4] ? margin : "", (int)line.length - 2,
                line.data + 1);
    text += length + (text[length] != '\0');
  }
  text_put(out, "    \"\"\"\n");
}

static const char *describe_op(Arena *arena, const OpUnits *op) {
  const Function *function = op->units.items[0]->function;
  Text text = {.arena = arena};
  if (function->doc && *function->doc)
    text_format(&text, "%s%s", function->doc, strchr(function->doc, 0)[-1] == '\n' ? "\n" : "\n\n");
  text_put(&text, function_name(function));
  text_put(&text, function->generics.count ? ", for example, takes:\n" : " takes:\n");
  FOR_EACH (param, function->params)
    if (param_is_argument(param) && param->kind != PARAM_DIMENSION && !param->is_length)
      text_format(&text, "  %s %s: %s\n", param_kind_name(param->kind), param_argument_name(param),
                  param_type_text(param));
  return text_string(&text);
}

static void write_group(Formals formals, const char *const *names, Group group, Text *out) {
  const char *comma = "";
  text_put(out, group == GROUP_ARRAYS ? ", [" : ", {");
  FOR_EACH (formal, formals) {
    if (formal.group != group)
      continue;
    if (group == GROUP_ARRAYS)
      text_format(out, "%s%s", comma, formal.type ? names[formal_at] : "None");
    else
      text_format(out, "%s\"%s\": %s", comma, formal.name, names[formal_at]);
    comma = ", ";
  }
  text_put(out, group == GROUP_ARRAYS ? "]" : "}");
}

static void write_function(const OpUnits *op, const char *name, Text *out) {
  Arena *arena = out->arena;
  require_one_signature(arena, op);
  Formals formals = formals_of(arena, op);
  const char **described = NEW_ARRAY(arena, const char *, formals.count);
  FOR_EACH (formal, formals)
    described[formal_at] = formal.name;
  const char *const *names = python_names(arena, described, formals.count, PYTHON_FUNCTION);
  text_format(out, "\n\ndef %s(\n", name);
  write_parameters(formals, names, out);
  const char *result = result_type(arena, formals);
  text_format(out, ") -> %s:\n", result ? result : "None");
  write_docstring(describe_op(arena, op), out);
  text_format(out, "    %s_library.call(\"%s\"", result ? "return " : "", op->name);
  for (Group group = GROUP_ARRAYS; group <= GROUP_ATTRS; group++)
    write_group(formals, names, group, out);
  text_put(out, ")\n");
}

static const char imports[] =
    "from __future__ import annotations\n\n"
    "import builtins\nimport ctypes\nimport functools\nimport importlib\nimport json\n"
    "import math\nimport os\nimport re\nimport sys\nimport typing\nimport weakref as _weakref\n"
    "from collections.abc import Callable, Sequence\nfrom typing import Any\n\n"
    "if typing.TYPE_CHECKING:\n"
    "    from numpy.typing import NDArray  # type: ignore[import-not-found, unused-ignore]\n"
    "    from torch import Tensor  # type: ignore[import-not-found, unused-ignore]\n\n"
    "Array = typing.TypeVar(\"Array\", \"NDArray[Any]\", \"Tensor\")\n";

// Each file goes in from the line after its last `from` on.
static void write_support(Text *out) {
  const MemoryFile *const files[] = {&embedded_python_arrays, &embedded_python_values,
                                     &embedded_python_queries, &embedded_python_binding,
                                     &embedded_python_calls};
  text_put(out, imports);
  for (int i = 0; i < COUNT_OF(files); i++) {
    const char *rest = files[i]->data;
    for (const char *line; (line = strstr(rest, "\nfrom "));)
      rest = line + 1 + strcspn(line + 1, "\n");
    text_format(out, "\n\n%s", rest + strspn(rest, "\n"));
  }
}

static void write_library(const char *library, const char *file, const char *hash, Text *out) {
  text_format(out, "\n\n_library = _Library(\n    \"%s\",\n    \"%s\",\n    \"%s\",\n    (\n",
              library, file, hash);
  const char *unknown = kiln_status_message(-1);
  for (int status = KILN_OK; strcmp(kiln_status_message(status), unknown) != 0; status++)
    text_format(out, "        \"%s\",\n", kiln_status_message(status));
  text_put(out, "    ),\n)\n");
}

static const char status_query[] =
    "\n\ndef cuda_status(device: Any = None) -> None:\n"
    "    \"\"\"Waits for PyTorch's current stream, and raises if a kernel met a bad index.\"\"\"\n"
    "    _library.cuda_status(device)\n";

MemoryFile python_module(Arena *arena, const char *library, const char *file, const char *hash,
                         Units units) {
  Ops ops = ops_of(arena, units);
  const char **described = NEW_ARRAY(arena, const char *, ops.count);
  FOR_EACH (op, ops)
    described[op_at] = op->name;
  const char *const *names = python_names(arena, described, ops.count, PYTHON_MODULE);
  bool has_gpu = units_have_gpu(units);
  Text out = {.arena = arena};
  text_format(&out,
              "\"\"\"The library %s, generated by kiln. Do not edit it.\"\"\"\n\n"
              "# ruff: noqa: E501, E741, E743\n",
              library);
  write_support(&out);
  write_library(library, file, hash, &out);
  text_format(&out, "\n__all__ = [\n    \"KilnError\",\n%s",
              has_gpu ? "    \"cuda_status\",\n" : "");
  for (int i = 0; i < ops.count; i++)
    text_format(&out, "    \"%s\",\n", names[i]);
  text_format(&out, "]\n%s", has_gpu ? status_query : "");
  FOR_EACH (op, ops)
    write_function(op, names[op_at], &out);
  const char *stem = *library == '_' ? library : *python_names(arena, &library, 1, PYTHON_MODULE);
  return (MemoryFile){arena_format(arena, "%s.py", stem), out.data, .size = out.length};
}
