// A pass's view of the tensor IR. Handles are the IR's own stages and expressions, and whatever
// their constructors assert is checked here first.
#include "driver/plugins/host.h"

#include <inttypes.h>
#include <string.h>

#include "ir/tensor/print.h"
#include "ir/tensor/rewrite.h"
#include "ir/tensor/verify.h"

struct kiln_body {
  const PluginPass *pass;
  Function *function;
  const Variant *variant;
  Ir *ir;
  Map stages; // a set
  bool has_failed, has_changed, is_rewriting;
};

// Only the first mistake is reported, since the others tend to follow from it. Returns NULL.
PRINTF_LIKE(2, 3) static void *refuse(kiln_body *body, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (!body->has_failed)
    report(body->ir->diagnostics, SEVERITY_ERROR, body->ir->position,
           "the pass '%s' of the plugin '%s' %s", body->pass->pass.name, body->pass->plugin,
           arena_vformat(body->ir->arena, format, arguments));
  va_end(arguments);
  body->has_failed = true;
  return NULL;
}

static const kiln_expr *handle_of(const Expr *expr) {
  return (const kiln_expr *)expr;
}

static const Expr *expr_of(kiln_body *body, const kiln_expr *handle) {
  const Expr *expr = (const Expr *)handle;
  if (!expr)
    return refuse(body, "gives NULL for an expression");
  return expr->ir == body->ir ? expr : refuse(body, "uses an expression of another function");
}

static Stage *stage_of(kiln_body *body, const kiln_stage *handle) {
  return handle && map_get(&body->stages, handle)
             ? (Stage *)handle
             : refuse(body, "uses a stage that is not one of the body's");
}

static bool is_among(kiln_body *body, int32_t position, int count, const char *noun) {
  if (position < 0 || position >= count)
    refuse(body, "asks for %s %d of %d", noun, position, count);
  return position >= 0 && position < count;
}

static const char *name_function(kiln_body *body) {
  return function_name(body->function);
}

static const char *name_target(kiln_body *body) {
  return body->variant ? body->variant->target.isa : NULL;
}

static void say(kiln_body *body, Severity severity, const kiln_expr *handle, const char *message) {
  const Expr *expr = handle ? expr_of(body, handle) : NULL;
  if (!message) {
    refuse(body, "gives NULL for a message");
    return;
  }
  report(body->ir->diagnostics, severity,
         expr && expr->position.source ? expr->position : body->function->position, "%s [%s]",
         message, body->pass->pass.name);
  body->has_failed |= severity == SEVERITY_ERROR;
}

static void say_error(kiln_body *body, const kiln_expr *handle, const char *message) {
  say(body, SEVERITY_ERROR, handle, message);
}

static void say_warning(kiln_body *body, const kiln_expr *handle, const char *message) {
  say(body, SEVERITY_WARNING, handle, message);
}

static int32_t count_stages(kiln_body *body) {
  return body->function->stages.count;
}

static kiln_stage *stage_at(kiln_body *body, int32_t position) {
  return is_among(body, position, count_stages(body), "stage")
             ? (kiln_stage *)body->function->stages.items[position]
             : NULL;
}

static const char *name_stage_kind(kiln_body *body, const kiln_stage *handle) {
  const Stage *stage = stage_of(body, handle);
  return stage ? stage_kind_name(stage->kind) : NULL;
}

static int32_t count_values(kiln_body *body, const kiln_stage *handle) {
  const Stage *stage = stage_of(body, handle);
  return stage ? stage->field_count : 0;
}

static const kiln_expr *value_at(kiln_body *body, const kiln_stage *handle, int32_t position) {
  const Stage *stage = stage_of(body, handle);
  return stage && is_among(body, position, stage->field_count, "value")
             ? handle_of(stage->fields[position].value)
             : NULL;
}

static const char *name_operation(kiln_body *body, const kiln_expr *handle) {
  static const char *const leaves[] = {
      [EXPR_CONSTANT] = "constant", [EXPR_INDEX] = "index", [EXPR_ATTR] = "attr",
      [EXPR_LOAD] = "load",         [EXPR_STATE] = "state", [EXPR_OTHER] = "other"};
  const Expr *expr = expr_of(body, handle);
  if (!expr)
    return NULL;
  return expr->kind == EXPR_PRIM ? prim_info(expr->prim)->name : leaves[expr->kind];
}

static const char *name_type(kiln_body *body, const kiln_expr *handle) {
  const Expr *expr = expr_of(body, handle);
  return expr ? type_name(expr->type) : NULL;
}

// A load's guard is no operand to a plugin, which so cannot part the two.
static int32_t count_operands(kiln_body *body, const kiln_expr *handle) {
  const Expr *expr = expr_of(body, handle);
  return expr && expr->kind == EXPR_PRIM ? expr->count : 0;
}

static const kiln_expr *operand_at(kiln_body *body, const kiln_expr *handle, int32_t position) {
  const Expr *expr = expr_of(body, handle);
  return expr && is_among(body, position, count_operands(body, handle), "operand")
             ? handle_of(expr->operands[position])
             : NULL;
}

static const char *name_parameter(kiln_body *body, const kiln_expr *handle) {
  const Expr *expr = expr_of(body, handle);
  if (expr && expr->kind == EXPR_LOAD && !expr->tensor->stage && expr->tensor->param)
    return expr->tensor->param->name;
  return expr && expr->kind == EXPR_ATTR ? expr->attr->name : NULL;
}

static kiln_stage *find_producer(kiln_body *body, const kiln_expr *handle) {
  const Expr *expr = expr_of(body, handle);
  return expr && expr->kind == EXPR_LOAD ? (kiln_stage *)expr->tensor->stage : NULL;
}

static int32_t read_real(kiln_body *body, const kiln_expr *handle, double *value) {
  const Expr *expr = expr_of(body, handle);
  bool matches = expr && expr->kind == EXPR_CONSTANT && type_is_float(expr->type);
  if (matches && value)
    *value = scalar_to_double(expr->constant);
  return matches;
}

static int32_t read_integer(kiln_body *body, const kiln_expr *handle, int64_t *value) {
  const Expr *expr = expr_of(body, handle);
  bool matches = expr && expr->kind == EXPR_CONSTANT && !type_is_float(expr->type);
  if (matches && value)
    *value = (int64_t)expr->constant.bits;
  return matches;
}

static bool find_type(kiln_body *body, const char *name, DType *type) {
  bool is_known = name && type_from_name(name, type);
  if (!is_known)
    refuse(body, "asks for the unknown type '%s'", name ? name : "NULL");
  return is_known;
}

static const kiln_expr *make_real(kiln_body *body, const char *name, double value) {
  DType type;
  if (!find_type(body, name, &type))
    return NULL;
  if (!type_is_float(type))
    return refuse(body, "asks for a real constant of type %s; use 'integer'", name);
  return handle_of(expr_float(body->ir, type, value));
}

static const kiln_expr *make_integer(kiln_body *body, const char *name, int64_t value) {
  DType type;
  if (!find_type(body, name, &type))
    return NULL;
  if (type_is_float(type))
    return refuse(body, "asks for an integer constant of type %s; use 'real'", name);
  if (scalar_from_int(type, value).bits != (uint64_t)value)
    return refuse(body, "asks for %" PRId64 " as %s, which cannot hold it", value, name);
  return handle_of(expr_int(body->ir, type, value));
}

static bool find_prim(kiln_body *body, const char *name, Prim *prim) {
  if (name && prim_from_name(name, prim))
    return true;
  Suggestion suggestion = {.word = name ? name : "NULL"};
  for (Prim each = 0; each < PRIM_COUNT; each++)
    suggestion_offer(&suggestion, prim_info(each)->name);
  refuse(body, "asks for the unknown primitive '%s'%s", suggestion.word,
         suggestion_text(&suggestion, body->ir->arena));
  return false;
}

static const kiln_expr *make_typed(kiln_body *body, Prim prim, const char *result_name,
                                   const Expr *const *operands, int count) {
  const PrimInfo *info = prim_info(prim);
  DType types[MAX_OPERANDS] = {0};
  for (int i = 0; i < count; i++)
    types[i] = operands[i]->type;
  DType result;
  if (!result_name && (prim == PRIM_CAST || prim == PRIM_BITCAST))
    return refuse(body, "asks for a %s without a type", info->name);
  if (!result_name)
    result = prim_result_type(prim, types[info->arity - 1]);
  else if (!find_type(body, result_name, &result))
    return NULL;
  if (prim_is_well_typed(prim, result, types))
    return handle_of(expr_prim(prim, result, operands));
  Names names = {0};
  for (int i = 0; i < info->arity; i++)
    PUSH(body->ir->arena, names, type_name(types[i]));
  return refuse(body, "asks for '%s' of %s to give %s, which it cannot; cast the operands",
                info->name, names_text(body->ir->arena, names, "and"), type_name(result));
}

static const kiln_expr *make_prim(kiln_body *body, const char *name, const char *type,
                                  const kiln_expr *const *handles, int32_t count) {
  Prim prim;
  if (!find_prim(body, name, &prim))
    return NULL;
  if (count != prim_info(prim)->arity || !handles)
    return refuse(body, "gives '%s' %d operands, and it takes %d", name, handles ? count : 0,
                  prim_info(prim)->arity);
  const Expr *operands[MAX_OPERANDS];
  for (int i = 0; i < count; i++)
    if (!(operands[i] = expr_of(body, handles[i])))
      return NULL;
  return make_typed(body, prim, type, operands, count);
}

typedef struct Rewriting {
  kiln_body *body;
  Stage *stage;
  kiln_rule *rule;
  void *user;
} Rewriting;

static const Expr *apply_rule(Rewriter *rewriter, const Expr *expr) {
  const Rewriting *rewriting = rewriter->state;
  kiln_body *body = rewriting->body;
  const Expr *replacement =
      expr_of(body, rewriting->rule(&plugin_host, body, handle_of(expr), rewriting->user));
  if (replacement && replacement->type != expr->type)
    replacement = refuse(body, "replaces a value of type %s by one of type %s; cast it",
                         type_name(expr->type), type_name(replacement->type));
  return replacement ? replacement : expr;
}

static void rewrite_whole_stage(void *state) {
  Rewriting *rewriting = state;
  Rewriter rewriter = rewriter_create(rewriting->body->ir, apply_rule, rewriting);
  rewriting->body->has_changed |= rewrite_stage(&rewriter, rewriting->stage);
}

static void rewrite(kiln_body *body, kiln_stage *handle, kiln_rule *rule, void *user) {
  Rewriting rewriting = {body, stage_of(body, handle), rule, user};
  if (!rule || body->is_rewriting)
    refuse(body, rule ? "starts a rewrite inside a rule" : "gives NULL for a rule");
  if (body->has_failed)
    return;
  body->is_rewriting = true;
  if (!diagnostics_try(body->ir->diagnostics, rewrite_whole_stage, &rewriting))
    body->has_failed = true;
  body->is_rewriting = false;
  body->ir->position = body->function->position;
}

const kiln_host plugin_host = {
    .size = sizeof plugin_host,
    .add_pass = registry_add_pass,
    .add_frontend = registry_add_frontend,
    .write = translation_write,
    .reject = translation_reject,
    .function_name = name_function,
    .target = name_target,
    .error = say_error,
    .warning = say_warning,
    .stage_count = count_stages,
    .stage = stage_at,
    .stage_kind = name_stage_kind,
    .value_count = count_values,
    .value = value_at,
    .operation = name_operation,
    .type = name_type,
    .operand_count = count_operands,
    .operand = operand_at,
    .parameter = name_parameter,
    .producer = find_producer,
    .as_real = read_real,
    .as_integer = read_integer,
    .real = make_real,
    .integer = make_integer,
    .build = make_prim,
    .rewrite = rewrite,
    .add_text_pass = registry_add_text_pass,
};

bool plugin_pass_run(const Pass *pass, Function *function, const Variant *variant) {
  Ir *ir = function->ir;
  kiln_body body = {(const PluginPass *)pass, function, variant, ir,
                    .stages = {.arena = ir->arena}};
  FOR_EACH (stage, function->stages)
    map_add(&body.stages, stage);
  ir->position = function->position;
  body.pass->run(&plugin_host, &body, body.pass->user);
  if (!body.has_failed && !(variant ? variant_body_verify(function) : function_verify(function)))
    refuse(&body, "left the IR of %s broken", function_name(function));
  if (body.has_failed)
    give_up(ir->diagnostics);
  return body.has_changed;
}
