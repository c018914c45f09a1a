// Messages name no node, so that each is shown once however often an operator is used.
#include "frontends/onnx/survey.h"

#include <inttypes.h>
#include <string.h>

typedef struct GraphSurvey {
  Model *model;
  Map reached;
  LIST(const FunctionProto *) functions; // that are reached
} GraphSurvey;

static bool is_standard_domain(const char *domain) {
  return !*or_empty(domain) || strcmp(domain, "ai.onnx") == 0;
}

static int64_t opset_among(Onnx__OperatorSetIdProto *const *imports, size_t count,
                           int64_t fallback) {
  for (size_t i = 0; i < count; i++)
    if (is_standard_domain(imports[i]->domain))
      return imports[i]->version;
  return fallback;
}

int64_t model_opset(const Model *model) {
  return opset_among(model->proto->opset_import, model->proto->n_opset_import, 1);
}

int64_t function_opset(const Model *model, const FunctionProto *function) {
  return opset_among(function->opset_import, function->n_opset_import, model_opset(model));
}

// The row of another domain's operator has that in its name. The model's own functions come first.
static const Operator *first_row(const Model *model, const NodeProto *node) {
  const char *name = or_empty(node->op_type);
  if (is_standard_domain(node->domain))
    return strchr(name, '.') ? NULL : map_get_named(&model->operators, name);
  return find_function(model, node)
             ? NULL
             : map_get_named(&model->operators,
                             arena_format(model->diagnostics->arena, "%s.%s", node->domain, name));
}

const Operator *find_operator(const Model *model, const NodeProto *node, int64_t opset) {
  const Operator *found = NULL;
  const Operator *first = first_row(model, node);
  for (const Operator *row = first;
       row && row->name && strcmp(row->name, first->name) == 0 && row->since <= opset; row++)
    found = row;
  return found;
}

static const char *function_key(Arena *arena, const char *domain, const char *name,
                                const char *overload) {
  return arena_format(arena, "%s\n%s\n%s", or_empty(domain), or_empty(name), overload);
}

const FunctionProto *find_function(const Model *model, const NodeProto *node) {
  Arena *arena = model->diagnostics->arena;
  return map_get_named(&model->functions, function_key(arena, node->domain, node->op_type,
                                                       node_overload(arena, node)));
}

const char *node_title(Arena *arena, const NodeProto *node) {
  if (*or_empty(node->name) || !node->n_output)
    return arena_format(arena, "%s '%s'", or_empty(node->op_type), or_empty(node->name));
  return arena_format(arena, "the %s that gives '%s'", or_empty(node->op_type), node->output[0]);
}

static void report_operator(const Model *model, const NodeProto *node, int64_t opset) {
  const char *name = or_empty(node->op_type);
  const Operator *first = first_row(model, node);
  if (first)
    report(model->diagnostics, SEVERITY_ERROR, model->position,
           "kiln has the operator '%s' from opset %d on, not in opset %" PRId64
           "; convert the model with onnx.version_converter",
           name, first->since, opset);
  else if (is_standard_domain(node->domain))
    report(model->diagnostics, SEVERITY_ERROR, model->position,
           "kiln does not have the operator '%s'; take it out of the model, or write it with "
           "others",
           name);
  else
    report(model->diagnostics, SEVERITY_ERROR, model->position,
           "kiln does not have the operator '%s' of the domain '%s'; export the model with ONNX's "
           "own operators",
           name, node->domain);
}

static void check_attribute(const Model *model, const Operator *row, const char *name,
                            int64_t opset) {
  Arena *arena = model->diagnostics->arena;
  Suggestion suggestion = {.word = name};
  OperatorSlots slots = read_slots(arena, row->attributes);
  FOR_EACH (slot, slots) {
    if (slot.since > opset)
      continue;
    if (strcmp(slot.name, name) == 0)
      return;
    suggestion_offer(&suggestion, slot.name);
  }
  report(model->diagnostics, SEVERITY_ERROR, model->position,
         "the operator '%s' has no attribute '%s' in opset %" PRId64 "%s", row->name, name, opset,
         suggestion_text(&suggestion, arena));
}

// The decoder has limited how deep graphs nest.
static void survey_nodes(GraphSurvey *survey, NodeProto *const *nodes, size_t count,
                         int64_t opset) {
  const Model *model = survey->model;
  for (size_t i = 0; i < count; i++) {
    const NodeProto *node = nodes[i];
    const Operator *row = find_operator(model, node, opset);
    const FunctionProto *function = row ? NULL : find_function(model, node);
    if (function && map_add(&survey->reached, function))
      PUSH(survey->reached.arena, survey->functions, function);
    if (!row && !function)
      report_operator(model, node, opset);
    for (size_t j = 0; j < node->n_attribute; j++) {
      const AttributeProto *attribute = node->attribute[j];
      if (row)
        check_attribute(model, row, or_empty(attribute->name), opset);
      if (attribute->g)
        survey_nodes(survey, attribute->g->node, attribute->g->n_node, opset);
    }
  }
}

static void survey_body(GraphSurvey *survey, NodeProto *const *nodes, size_t count, int64_t opset) {
  if (opset > NEWEST_OPSET)
    report(survey->model->diagnostics, SEVERITY_ERROR, survey->model->position,
           "opset %" PRId64 " may have changed what operators mean; export the model with opset %d "
           "or an older one",
           opset, NEWEST_OPSET);
  survey_nodes(survey, nodes, count, opset);
}

static void index_meanings(Model *model) {
  Arena *arena = model->diagnostics->arena;
  for (const Operator *const *table = operator_tables; *table; table++)
    for (const Operator *row = *table; row->name; row++)
      if (!map_get_named(&model->operators, row->name))
        map_put_named(&model->operators, row->name, row);
  for (size_t i = 0; i < model->proto->n_functions; i++) {
    const FunctionProto *function = model->proto->functions[i];
    map_put_named(
        &model->functions,
        function_key(arena, function->domain, function->name, function_overload(arena, function)),
        function);
  }
}

void survey_model(Model *model) {
  int errors_before = model->diagnostics->error_count;
  GraphSurvey survey = {model, .reached = {.arena = model->diagnostics->arena}};
  index_meanings(model);
  survey_body(&survey, model->proto->graph->node, model->proto->graph->n_node, model_opset(model));
  FOR_EACH (function, survey.functions)
    survey_body(&survey, function->node, function->n_node, function_opset(model, function));
  if (model->diagnostics->error_count > errors_before)
    give_up(model->diagnostics);
}
