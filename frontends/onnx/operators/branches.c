// ONNX's If. Each branch is built on a path of its own, so that only the one that is taken can
// fail, and then each result selects between its two values. Sizes that differ become lengths.
#include "frontends/onnx/known.h"
#include "frontends/onnx/site.h"
#include "ir/numpy/data_sizes.h"

static Objects run_branch(Site *site, const char *name, const Expr *condition) {
  Builder *folder = &site->importer->builder; // which works out sizes
  Path outer = site->builder->path;
  Path folders = folder->path;
  if (condition) {
    builder_assume(site->builder, condition);
    builder_assume(folder, condition);
  }
  Objects outputs =
      import_subgraph(site->frame, site->builder->path, site_graph(site, name), (Objects){0});
  site->builder->path = outer;
  folder->path = folders;
  return outputs;
}

typedef struct BranchChoice {
  Site *site;
  const Expr *condition; // NULL if it depends on the data
  Objects outputs;       // none if the branches' results differ in kind
} BranchChoice;

static bool are_alike(Object a, Object b) {
  return a.kind == OBJECT_VALUE && b.kind == OBJECT_VALUE && a.value.type == b.value.type &&
         value_rank(a.value) == value_rank(b.value);
}

static void run_both_branches(void *state) {
  BranchChoice *choice = state;
  Site *site = choice->site;
  const Expr *holds = choice->condition;
  if (!holds)
    holds =
        value_element(value_as_tensor(site->builder, site_value(site, "reshape(cond, ())"))).expr;
  Objects first = run_branch(site, "then_branch", holds);
  Objects second = run_branch(site, "else_branch", expr_unary(PRIM_NOT, holds));
  FOR_EACH (output, first)
    if (first.count != second.count || !are_alike(output, second.items[output_at]))
      return;
  FOR_EACH (output, first) {
    Value chosen = value_either(site->builder, holds, output.value, second.items[output_at].value);
    PUSH(site->ir->arena, choice->outputs, site_result(site, chosen));
  }
}

// Where the branches cannot both be built, the condition has to be known.
static Object import_if(Site *site) {
  const Expr *known = known_only_element(site->importer, site_value(site, "cond"));
  if (!known || known->kind != EXPR_CONSTANT) {
    Diagnostics *diagnostics = site->ir->diagnostics;
    Diagnostics before = *diagnostics;
    Milestone start = builder_milestone(site->builder);
    Path folders = site->importer->builder.path;
    BranchChoice choice = {site, known, .outputs = {0}};
    if (diagnostics_try(diagnostics, run_both_branches, &choice) && choice.outputs.count)
      return object_of_tuple(&site->scope, choice.outputs);
    *diagnostics = before;
    site->builder->path = start.path;
    site->importer->builder.path = folders;
    builder_forget_checks(site->builder, start.checkpoint);
    site->importer->failure = FAILURE_PLAIN;
  }
  const char *branch = site_holds(site, "cond") ? "then_branch" : "else_branch";
  return object_of_tuple(&site->scope, run_branch(site, branch, NULL));
}

// clang-format off
const Operator onnx_branches[] = {
  {"If", 1, "cond:bool", "then_branch:graph else_branch:graph", .import = import_if},
  {0},
};
// clang-format on
