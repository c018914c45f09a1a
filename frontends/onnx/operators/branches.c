// ONNX's If.
#include "frontends/onnx/known.h"
#include "frontends/onnx/site.h"
#include "ir/functions/elementwise.h"
#include "ir/functions/promotion.h"

static Objects run_graph(Site *site, const char *name, Objects inputs) {
  return import_subgraph(site->frame, site->builder->path, site_graph(site, name), inputs);
}

typedef struct Choice {
  Site *site;
  Objects outputs; // none if the branches' results differ in kind
} Choice;

static bool are_alike(Object a, Object b) {
  if (a.kind != OBJECT_VALUE || b.kind != OBJECT_VALUE || a.value.type != b.value.type ||
      value_rank(a.value) != value_rank(b.value))
    return false;
  for (int i = 0; i < value_rank(a.value); i++)
    if (!prove_equal(NULL, a.value.tensor->shape[i], b.value.tensor->shape[i]))
      return false;
  return true;
}

// The condition is read from a tensor, so that no check on entry comes to depend on it.
static void run_both_branches(void *state) {
  Choice *choice = state;
  Site *site = choice->site;
  Value condition = value_as_tensor(site->builder, site_value(site, "reshape(cond, ())"));
  const Expr *holds = value_element(condition).expr;
  Path outer = builder_assume(site->builder, holds);
  Objects first = run_graph(site, "then_branch", (Objects){0});
  site->builder->path = outer;
  builder_assume(site->builder, expr_unary(PRIM_NOT, holds));
  Objects second = run_graph(site, "else_branch", (Objects){0});
  site->builder->path = outer;
  for (int i = 0; i < first.count; i++)
    if (first.count != second.count || !are_alike(first.items[i], second.items[i]))
      return;
  FOR_EACH (chosen, first)
    PUSH(site->ir->arena, choice->outputs,
         site_result(site, value_where(site->builder, condition, chosen.value,
                                       second.items[chosen_at].value)));
}

// Where the branches cannot both be computed, the condition has to be known.
static Object import_if(Site *site) {
  const Expr *known = known_only_element(site->importer, site_value(site, "cond"));
  if (!known || known->kind != EXPR_CONSTANT) {
    Diagnostics *diagnostics = site->ir->diagnostics;
    Diagnostics before = *diagnostics;
    Path path = site->builder->path;
    Checkpoint checkpoint = builder_checkpoint(site->builder);
    Choice choice = {.site = site};
    if (diagnostics_try(diagnostics, run_both_branches, &choice) && choice.outputs.count)
      return object_of_tuple(&site->scope, choice.outputs);
    *diagnostics = before;
    site->builder->path = path;
    builder_forget_checks(site->builder, checkpoint);
    site->importer->failure = FAILURE_PLAIN;
  }
  const char *branch = site_holds(site, "cond") ? "then_branch" : "else_branch";
  return object_of_tuple(&site->scope, run_graph(site, branch, (Objects){0}));
}

// clang-format off
const Operator onnx_branches[] = {
  {"If", 1, "cond:bool", "then_branch:graph else_branch:graph", .import = import_if},
  {0},
};
// clang-format on
