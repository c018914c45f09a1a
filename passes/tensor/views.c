// A loop that reads a view of a const, such as `w[0].T`, reads the const itself instead. As the
// loop's input the view would be a copy, and its products could not be packed at compile time.
#include "ir/tensor/repeat.h"
#include "ir/tensor/rewrite.h"
#include "passes/tensor/tensor.h"

static bool is_const(const Tensor *tensor) {
  return !tensor->stage && tensor->param->kind == PARAM_CONST;
}

static bool is_view_of_const(const Tensor *tensor) {
  const Stage *stage = tensor->stage;
  const Expr *value = stage && stage->kind == STAGE_MAP ? stage->fields[0].value : NULL;
  if (!value || stage->directives.count || value->kind != EXPR_LOAD || load_guard(value))
    return false;
  for (int i = 0; i < value->index_count; i++)
    if (value->indices[i]->has_values)
      return false;
  return is_const(value->tensor);
}

static const Expr *read_through(Rewriter *rewriter, const Expr *load) {
  Tensor *view = load->kind == EXPR_LOAD ? map_get(rewriter->state, load->tensor) : NULL;
  return view ? load_inlined(expr_load(view, load->indices, load_guard(load))) : load;
}

// `views` has the view that each input of the bodies so far stands for.
static bool read_in_loop(Stage *loop, Map *views) {
  FOR_EACH (link, loop->repeat->links)
    if (!link.result)
      map_put(views, link.param->tensor,
              is_view_of_const(link.given) ? link.given : map_get(views, link.given));
  bool changed = false;
  FOR_EACH (stage, loop->repeat->stages) {
    Rewriter rewriter = rewriter_create(stage_context(loop), read_through, views);
    changed |= stage->repeat ? read_in_loop(stage, views) : rewrite_stage(&rewriter, stage);
  }
  if (changed)
    repeat_close(loop);
  return changed;
}

bool read_consts_in_loops(Function *function) {
  Map views = {.arena = function->ir->arena};
  bool changed = false;
  FOR_EACH (stage, function->stages)
    changed |= stage->repeat && read_in_loop(stage, &views);
  if (changed)
    remove_dead_stages(function);
  return changed;
}
