// Finds the function that a call names, and matches its arguments to parameters as Python does.
#include "frontends/lang/builtins.h"

#include <string.h>

#include "frontends/lang/calls.h"
#include "frontends/lang/expressions.h"
#include "frontends/lang/generators.h"
#include "ir/numpy/elementwise.h"

const Builtin *const builtin_tables[] = {
    elementwise_builtins, reduction_builtins, creation_builtins,
    movement_builtins,    matrix_builtins,    complex_builtins,
    fourier_builtins,     sorting_builtins,   NULL};

static const struct {
  const char *alias, *name;
} aliases[] = {
    {"absolute", "abs"},       {"true_divide", "divide"},
    {"mod", "remainder"},      {"pow", "power"},
    {"around", "round"},       {"fix", "trunc"},
    {"bitwise_not", "invert"}, {"asin", "arcsin"},
    {"acos", "arccos"},        {"atan", "arctan"},
    {"atan2", "arctan2"},      {"asinh", "arcsinh"},
    {"acosh", "arccosh"},      {"atanh", "arctanh"},
    {"radians", "deg2rad"},    {"degrees", "rad2deg"},
    {"amax", "max"},           {"amin", "min"},
    {"concat", "concatenate"}, {"permute_dims", "transpose"},
    {"flatten", "ravel"},
};

static const struct {
  const char *alias, *name;
} parameter_aliases[] = {{"a_min", "min"}, {"a_max", "max"}, {"correction", "ddof"}};

static const struct {
  const char *name, *advice;
} missing[] = {
    {"range", "range belongs after 'for ... in'; arange makes a tensor"},
    {"reversed", "reversed belongs after the 'for ... in' of a loop; x[::-1] reverses anywhere"},
    {"enumerate", "enumerate belongs after the 'for ... in' of a loop"},
    {"zip", "zip belongs after the 'for ... in' of a loop"},
    {"append", "only a list has append, as a statement of its own; concatenate joins tensors"},
    {"array", "there is no array; stack([a, b]) makes a tensor of numbers"},
    {"float", "a cast names its type, as in f32(x) or f64(x)"},
    {"int", "a cast names its type, as in i32(x) or i64(x)"},
    {"diff", "there is no diff; write x[1:] - x[:-1]"},
    {"norm", "there is no norm; write sqrt(sum(x * x))"},
    {"convolve",
     "there is no convolve; write y[i] = sum(w[k] * x[i + K - 1 - k] for k in range(K))"},
    {"bincount", "there is no bincount; declare counts, and write counts[x[i]] += 1"},
};

static Map index_builtins(Arena *arena) {
  Map builtins = {.arena = arena};
  for (const Builtin *const *table = builtin_tables; *table; table++)
    for (const Builtin *builtin = *table; builtin->name; builtin++)
      map_put_named(&builtins, builtin->name, builtin);
  for (int i = 0; i < COUNT_OF(aliases); i++)
    map_put_named(&builtins, aliases[i].alias, map_get_named(&builtins, aliases[i].name));
  return builtins;
}

const Builtin *builtin_named(const Scope *scope, const char *name) {
  Catalog *catalog = scope->op->file->catalog;
  if (!catalog->builtins.count)
    catalog->builtins = index_builtins(catalog->diagnostics->arena);
  return map_get_named(&catalog->builtins, name);
}

static const Builtin *find_builtin(const Scope *scope, const Token *name) {
  const Builtin *found = builtin_named(scope, name->text);
  if (found)
    return found;
  for (int i = 0; i < COUNT_OF(missing); i++)
    if (strcmp(name->text, missing[i].name) == 0)
      fail_at(scope, name->position, "%s", missing[i].advice);
  if (find_standard_op(scope->op->file->catalog, name->text))
    fail_at(scope, name->position,
            scope->op->file->includes_standard
                ? "'%s' is an op, so it is called by its name alone"
                : "'%s' is in the standard library; add 'include: [std]' to this file",
            name->text);
  Suggestion suggestion = {.word = name->text};
  for (const Builtin *const *table = builtin_tables; *table; table++)
    for (const Builtin *builtin = *table; builtin->name; builtin++)
      suggestion_offer(&suggestion, builtin->name);
  for (DType type = 0; type < TYPE_COUNT_WITH_COMPLEX; type++)
    suggestion_offer(&suggestion, type_name(type));
  suggest_op(scope->op, &suggestion);
  fail_at(scope, name->position, "unknown function '%s'%s", name->text,
          suggestion_text(&suggestion, scope->ir->arena));
}

static int parameter_count(const Builtin *builtin) {
  int count = 0;
  while (count < MAX_PARAMETERS && builtin->parameters[count])
    count++;
  return count;
}

static int positional_count(const Builtin *builtin) {
  int count = 0;
  while (count < parameter_count(builtin) && *builtin->parameters[count] != '*')
    count++;
  return count;
}

static const char *parameter_name(const Builtin *builtin, int at) {
  return builtin->parameters[at] + (*builtin->parameters[at] == '*');
}

int builtin_parameter(const Builtin *builtin, const char *name) {
  for (int i = 0; i < parameter_count(builtin); i++)
    if (strcmp(name, parameter_name(builtin, i)) == 0)
      return i;
  return -1;
}

static _Noreturn void refuse_call(const BuiltinCall *call, Position position, const char *problem) {
  const Builtin *builtin = call->builtin;
  Text usage = {.arena = call->scope->ir->arena};
  for (int i = 0; i < parameter_count(builtin); i++)
    text_format(&usage, "%s%s%s%s", i ? ", " : "", i == positional_count(builtin) ? "*, " : "",
                parameter_name(builtin, i), i < builtin->required ? "" : "=...");
  fail_at(call->scope, position, "%s; the call is %s(%s)", problem, builtin->name,
          text_string(&usage));
}

static Objects positional_arguments(BuiltinCall *call, Nodes nodes) {
  Scope *scope = call->scope;
  BuiltinTraits traits = call->builtin->traits;
  Objects objects = {0};
  FOR_EACH (node, nodes) {
    if (node->kind == NODE_KEYWORD)
      continue;
    Object object = {.kind = OBJECT_NONE, .position = node->token.position};
    if (!node_at && node->kind == NODE_GENERATOR && traits & TAKES_GENERATOR &&
        !walks_a_list(scope, node))
      call->generator = node;
    else
      object = (!node_at && traits & INSPECTS_ONLY ? inspect : evaluate)(scope, node);
    PUSH(scope->ir->arena, objects, object);
  }
  return objects;
}

// Makes one tuple of the arguments from `first` on.
static void pack(const Scope *scope, Objects *objects, int first) {
  Objects rest = {0};
  for (int i = first; i < objects->count; i++)
    PUSH(scope->ir->arena, rest, objects->items[i]);
  objects->items[first] = object_of_tuple(scope, rest);
  objects->count = first + 1;
}

static int find_parameter(const BuiltinCall *call, const Token *name) {
  const char *text = name->text;
  for (int i = 0; i < COUNT_OF(parameter_aliases); i++)
    if (strcmp(text, parameter_aliases[i].alias) == 0)
      text = parameter_aliases[i].name;
  int at = builtin_parameter(call->builtin, text);
  if (at >= 0)
    return at;
  refuse_call(call, name->position,
              arena_format(call->scope->ir->arena, "there is no argument '%s'", name->text));
}

static void match_arguments(BuiltinCall *call, Objects positional, Nodes nodes, Position position) {
  Arena *arena = call->scope->ir->arena;
  const Builtin *builtin = call->builtin;
  if (positional.count > positional_count(builtin))
    refuse_call(call, position,
                positional.count > parameter_count(builtin) ? "too many arguments"
                                                            : "too many arguments without a name");
  for (int i = 0; i < MAX_PARAMETERS; i++) {
    call->is_passed[i] = i < positional.count;
    call->arguments[i] = call->is_passed[i] ? positional.items[i] : (Object){.position = position};
  }
  FOR_EACH (node, nodes) {
    if (node->kind != NODE_KEYWORD)
      continue;
    int at = find_parameter(call, &node->token);
    if (call->is_passed[at])
      refuse_call(call, node->token.position,
                  arena_format(arena, "'%s' is given twice", node->token.text));
    call->is_passed[at] = true;
    call->arguments[at] = evaluate(call->scope, node_part(node, 0));
  }
  for (int i = 0; i < builtin->required; i++)
    if (!call->is_passed[i])
      refuse_call(call, position, arena_format(arena, "'%s' is missing", builtin->parameters[i]));
}

// `nodes` starts with the owner of a method.
static Object call_builtin(Scope *scope, const Node *node, Nodes nodes, bool is_method) {
  BuiltinCall call = {scope, &scope->builder, .builtin = find_builtin(scope, &node->token)};
  BuiltinTraits traits = call.builtin->traits;
  if (is_method && traits & NO_METHOD)
    refuse_call(&call, node->token.position, "this is no method");
  Objects positional = positional_arguments(&call, nodes);
  scope_locate(scope, node);
  if ((traits & PACKS_ARGUMENTS || (traits & PACKS_METHOD_ARGUMENTS && is_method)) &&
      positional.count > 2)
    pack(scope, &positional, 1);
  bool is_pythons = node_part(node, 0)->kind == NODE_NAME;
  if (traits & TAKES_NUMBERS_IN_A_ROW && is_pythons && positional.count > 1 &&
      positional.items[0].kind == OBJECT_VALUE && !value_rank(positional.items[0].value))
    pack(scope, &positional, 0);
  match_arguments(&call, positional, nodes, node->token.position);
  scope_locate(scope, node);
  return call.builtin->handler(&call);
}

static Object call_type(Scope *scope, const Node *node) {
  Object callee = evaluate(scope, node_part(node, 0));
  if (callee.kind != OBJECT_TYPE) {
    bool hides = node_part(node, 0)->kind == NODE_NAME && builtin_named(scope, node->token.text);
    fail_at(scope, callee.position, "this is %s, not a function; %s", object_text(scope, &callee),
            hides ? arena_format(scope->ir->arena, "np.%s is the function that it hides",
                                 node->token.text)
                  : "subscripts go in square brackets");
  }
  if (node->parts.count != 2 || node_part(node, 1)->kind == NODE_KEYWORD)
    fail_at(scope, callee.position, "a cast takes one value, as in %s(x)", type_name(callee.type));
  Value value = evaluate_value(scope, node_part(node, 1));
  scope_locate(scope, node);
  return object_of_value(scope, value_cast(&scope->builder, value, callee.type));
}

// An op hides any other function of its name, which `np.` still reaches. This list never grows,
// since a description may already have an op named like a new function.
static bool hides_ops(const Scope *scope, const char *name) {
  static const char names[] =
      " abs absolute acos acosh add aligned all amax amin any arange arccos arccosh arcsin arcsinh "
      "arctan arctan2 arctanh argmax argmin argwhere around asin asinh astype atan atan2 atanh "
      "bitcast bitwise_and bitwise_not bitwise_or bitwise_xor broadcast_to cbrt ceil clip concat "
      "concatenate copy copysign cos cosh cumprod cumsum deg2rad degrees divide dot einsum equal "
      "erf exp exp2 expand_dims expm1 eye fabs fix flatnonzero flatten flip floor floor_divide "
      "fmax fmin fmod full full_like greater greater_equal hypot inner invert isfinite isinf "
      "isnan isneginf isposinf isscalar left_shift len less less_equal linspace log log10 log1p "
      "log2 logaddexp logical_and logical_not logical_or logical_xor matmul max maximum mean min "
      "minimum mod moveaxis multiply nan_to_num negative nonzero not_equal ones ones_like outer "
      "pad permute_dims positive pow power prod rad2deg radians ravel reciprocal remainder repeat "
      "reshape right_shift rint roll round rsqrt sigmoid sign signbit sin sinh split sqrt square "
      "squeeze stack std subtract sum swapaxes take take_along_axis tan tanh tile transpose tril "
      "triu true_divide trunc var where zeros zeros_like ";
  return strstr(names, arena_format(scope->ir->arena, " %s ", name));
}

// Whether the node is `np.fft.name`. Fails if that module has no such function.
static bool is_in_fft_module(const Scope *scope, const Node *callee) {
  const Node *owner = callee->kind == NODE_ATTRIBUTE ? node_part(callee, 0) : NULL;
  if (!owner || owner->kind != NODE_ATTRIBUTE || strcmp(owner->token.text, "fft") != 0 ||
      !is_numpy(scope, node_part(owner, 0)))
    return false;
  if (!(find_builtin(scope, &callee->token)->traits & IN_FFT_MODULE))
    fail_at(scope, callee->token.position, "'%s' is not in np.fft; write np.%s", callee->token.text,
            callee->token.text);
  return true;
}

Object evaluate_call(Scope *scope, const Node *node) {
  const Node *callee = node_part(node, 0);
  const char *name = callee->token.text;
  bool is_attribute = callee->kind == NODE_ATTRIBUTE;
  bool is_method =
      is_attribute && !is_numpy(scope, node_part(callee, 0)) && !is_in_fft_module(scope, callee);
  bool is_free = is_attribute ? !is_method : callee->kind == NODE_NAME && !scope_find(scope, name);
  if (is_free ? type_from_name(name, &(DType){0}) : !is_method || strcmp(name, "dtype") == 0)
    return call_type(scope, node);
  Op *op = is_attribute || hides_ops(scope, name) ? NULL : find_op(scope->op, &callee->token);
  if (op)
    return evaluate_op_call(scope, op, node);
  if (is_free && any_type_from_name(name, &(DType){0})) // a complex type gives way to an op
    return call_type(scope, node);
  Nodes nodes = {0};
  FOR_EACH (part, node->parts)
    if (part_at || is_method)
      PUSH(scope->ir->arena, nodes, part_at ? part : node_part(callee, 0));
  return call_builtin(scope, node, nodes, is_method);
}
