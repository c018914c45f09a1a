// The text form of a stage. Each computation that is used twice, or would make a long line, is
// bound to a name first, so the text grows with the graph and not with the tree.
#include <stdlib.h>
#include <string.h>

#include "ir/tensor/print.h"
#include "ir/tensor/repeat.h"

enum { LONG_LINE = 72 };

typedef struct StagePrinter {
  Printer *printer;
  Arena *arena;
  Map used, reused, visited, digests;
} StagePrinter;

const char *stage_kind_name(StageKind kind) {
  static const char *const names[] = {
      [STAGE_MAP] = "map",   [STAGE_REDUCE] = "reduce",   [STAGE_SCAN] = "scan",
      [STAGE_SORT] = "sort", [STAGE_SCATTER] = "scatter", [STAGE_LOOP] = "loop"};
  return names[kind];
}

static void count_use(StagePrinter *state, const Expr *expr) {
  if (expr && !map_add(&state->used, expr))
    map_add(&state->reused, expr);
}

static void count_leaf(void *state, const Atom *leaf) {
  count_use(state, leaf->value);
}

static void count_uses(StagePrinter *state, const Stage *stage) {
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes) {
    for (int i = 0; i < node->count; i++)
      count_use(state, node->operands[i]);
    for (int i = 0; i < node->index_count; i++)
      index_visit(node->indices[i], count_leaf, state);
  }
  Axes domain = stage_domain(stage);
  FOR_EACH (axis, domain) {
    index_visit(axis->begin, count_leaf, state);
    index_visit(axis->end, count_leaf, state);
  }
  for (int i = 0; stage->kind == STAGE_SCATTER && i < stage->fields[0].tensor->rank; i++)
    index_visit(stage->subscripts[i], count_leaf, state);
  count_use(state, stage->condition);
  for (int i = 0; i < stage->field_count; i++) {
    count_use(state, stage->fields[i].value);
    count_use(state, stage->fields[i].initial);
    count_use(state, stage->fields[i].merge);
  }
}

// An index keeps its values in the order they were made, which text does not record. So they are
// bound in the order of a digest, which depends only on what is printed.
static uint64_t digest_expr(StagePrinter *state, const Expr *expr);

static uint64_t digest_name(const char *name) {
  return *name ? hash_mix(digest_name(name + 1), (unsigned char)*name) : 0;
}

static uint64_t digest_index(StagePrinter *state, const Index *index);

static uint64_t digest_atom(StagePrinter *state, const Atom *atom) {
  if (atom->var)
    return digest_name(printer_name(state->printer, atom->var, atom->var->name));
  if (atom->value)
    return digest_expr(state, atom->value);
  bool commutes = atom->kind == ATOM_MIN || atom->kind == ATOM_MAX;
  return hash_mix(atom->kind, digest_index(state, atom->left) * (commutes ? 1 : 3) +
                                  digest_index(state, atom->right));
}

static uint64_t digest_index(StagePrinter *state, const Index *index) {
  uint64_t sum = 0;
  FOR_EACH (term, *index) {
    uint64_t factors = 0;
    for (int i = 0; i < term.degree; i++)
      factors += digest_atom(state, term.factors[i]);
    sum += hash_mix(hash_mix(1, (uint64_t)term.coefficient), factors);
  }
  return sum;
}

static uint64_t digest_expr(StagePrinter *state, const Expr *expr) {
  const uint64_t *known = map_get(&state->digests, expr);
  if (known)
    return *known;
  uint64_t digest = hash_mix(hash_mix(hash_mix(1, expr->kind), expr->type), expr->prim);
  digest = hash_mix(hash_mix(digest, expr->constant.bits), (uint64_t)expr->field);
  if (expr->attr)
    digest = hash_mix(digest, digest_name(expr->attr->name));
  if (expr->tensor)
    digest = hash_mix(digest, digest_name(print_tensor_name(state->printer, expr->tensor)));
  for (int i = 0; i < expr->count; i++)
    digest = hash_mix(digest, digest_expr(state, expr->operands[i]));
  for (int i = 0; i < expr->index_count; i++)
    digest = hash_mix(digest, digest_index(state, expr->indices[i]));
  map_put(&state->digests, expr, arena_copy(state->arena, &digest, sizeof digest));
  return digest;
}

typedef struct PrintedValue {
  uint64_t digest;
  const Expr *expr;
} PrintedValue;

typedef struct Gathering {
  StagePrinter *state;
  LIST(PrintedValue) values;
} Gathering;

static void gather_value(void *state, const Atom *leaf) {
  Gathering *gathering = state;
  if (leaf->value)
    PUSH(gathering->state->arena, gathering->values,
         (PrintedValue){digest_expr(gathering->state, leaf->value), leaf->value});
}

static int compare_values(const void *first, const void *second) {
  const PrintedValue *a = first;
  const PrintedValue *b = second;
  return (a->digest > b->digest) - (a->digest < b->digest);
}

static void bind_expr(StagePrinter *state, const Expr *expr, bool is_part);

static void bind_index(StagePrinter *state, const Index *index) {
  Gathering gathering = {.state = state};
  index_visit(index, gather_value, &gathering);
  if (gathering.values.count)
    qsort(gathering.values.items, (size_t)gathering.values.count, sizeof(PrintedValue),
          compare_values);
  FOR_EACH (value, gathering.values)
    bind_expr(state, value.expr, true);
}

static void bind_expr(StagePrinter *state, const Expr *expr, bool is_part) {
  Printer *printer = state->printer;
  if (!expr || !map_add(&state->visited, expr))
    return;
  for (int i = 0; i < expr->index_count; i++)
    bind_index(state, expr->indices[i]);
  for (int i = 0; i < expr->count; i++)
    bind_expr(state, expr->operands[i], true);
  const char *text = print_expr(printer, expr);
  bool computes = expr->kind == EXPR_PRIM || expr->kind == EXPR_LOAD;
  if (!(computes && map_get(&state->reused, expr)) && !(is_part && strlen(text) >= LONG_LINE))
    return;
  const char *name = arena_format(state->arena, "%%%u", printer->shared.count);
  printer_line(printer, "%s = %s", name, text);
  map_put(&printer->shared, expr, name);
}

static const char *print_into(Printer *printer, const Tensor *result) {
  const Param *param = result->param;
  return param ? arena_format(printer->out->arena, " into %s%s",
                              printer_name(printer, param, param->name),
                              result->overwrites ? " overwrites" : "")
               : "";
}

static const char *print_only_if(Printer *printer, const Stage *stage) {
  return stage->only_if
             ? arena_format(printer->out->arena, " if %s", print_expr(printer, stage->only_if))
             : "";
}

static const char *print_results(Printer *printer, const Stage *stage, bool in_kernel) {
  Text text = {.arena = printer->out->arena};
  if (in_kernel && stage->kind == STAGE_SCATTER)
    return arena_format(text.arena, "store %s",
                        print_tensor_name(printer, stage->fields[0].tensor));
  text_put(&text, stage_kind_name(stage->kind));
  for (int i = 0; i < stage->field_count; i++) {
    const Tensor *tensor = stage->fields[i].tensor;
    text_format(&text, "%s %s", i ? "," : "", print_tensor(printer, tensor));
    text_put(&text, print_into(printer, tensor));
  }
  if (stage->base)
    text_format(&text, " from %s%s", print_tensor_name(printer, stage->base),
                stage->is_injective ? " injective" : "");
  if (stage->fused)
    text_format(&text, " fused %d", stage->fused);
  text_put(&text, print_only_if(printer, stage));
  return text_string(&text);
}

// From the first axis whose range depends on data, each has a line of its own, after its values.
static void print_heading(StagePrinter *state, const Stage *stage, const char *results) {
  Printer *printer = state->printer;
  Text heading = {.arena = state->arena};
  text_put(&heading, results);
  bool is_open = true;
  int depth = printer->depth;
  for (int i = 0; i < stage->axes.count + stage->reduced.count; i++) {
    int later = i - stage->axes.count;
    const Var *axis = later < 0 ? stage->axes.items[i] : stage->reduced.items[later];
    const char *keyword = later < 0 ? "over" : "across";
    if (is_open && axis_is_from_data(axis)) {
      printer_line(printer, "%s", text_string(&heading));
      printer->depth++;
      is_open = false;
    }
    bind_index(state, axis->begin);
    bind_index(state, axis->end);
    if (!is_open)
      printer_line(printer, "%s %s", keyword, print_axis(printer, axis));
    else if (i && later)
      text_format(&heading, ", %s", print_axis(printer, axis));
    else
      text_format(&heading, " %s %s", keyword, print_axis(printer, axis));
  }
  if (is_open)
    printer_line(printer, "%s", text_string(&heading));
  printer->depth = depth + 1;
}

static void print_bindings(StagePrinter *state, const Stage *stage) {
  for (int i = 0; stage->kind == STAGE_SCATTER && i < stage->fields[0].tensor->rank; i++)
    bind_index(state, stage->subscripts[i]);
  for (int i = 0; i < stage->field_count; i++) {
    bind_expr(state, stage->fields[i].value, false);
    bind_expr(state, stage->fields[i].initial, false);
    bind_expr(state, stage->fields[i].merge, false);
  }
  bind_expr(state, stage->condition, false);
}

static void print_field(Printer *printer, const Stage *stage, Field field) {
  const char *name = print_tensor_name(printer, field.tensor);
  if (stage->kind == STAGE_SCATTER)
    name = arena_format(printer->out->arena, "%s[%s]", name,
                        print_indices(printer, stage->subscripts, field.tensor->rank));
  printer_line(printer, "%s = %s", name, print_expr(printer, field.value));
  if (stage->condition)
    printer_line(printer, "  if %s", print_expr(printer, stage->condition));
  if (field.initial)
    printer_line(printer, "  initial %s", print_expr(printer, field.initial));
  if (field.merge)
    printer_line(printer, "  merge %s", print_expr(printer, field.merge));
}

static void print_link(Printer *printer, const Repeat *repeat, Link link) {
  Text line = {.arena = printer->out->arena};
  text_format(&line, "%s %s", param_kind_name(link.param->kind),
              printer_name(printer, link.param, link.param->name));
  text_format(&line, " = %s", print_tensor_name(printer, link.given));
  text_put(&line, link.param == repeat->limit  ? (repeat_is_once(repeat) ? " limit once" : " limit")
                  : link.param == repeat->stop ? " stop"
                                               : "");
  if (link.result)
    text_format(&line, " gives %s%s", print_tensor_name(printer, link.result),
                print_into(printer, link.result));
  printer_line(printer, "%s", text_string(&line));
}

static void print_loop(Printer *outer, const Stage *loop) {
  const Repeat *repeat = loop->repeat;
  Tensors results = stage_results(loop);
  FOR_EACH (result, results)
    print_tensor_name(outer, result);
  Printer printer = printer_scope(outer);
  printer_line(&printer, "loop %s count %s%s", print_axis(&printer, repeat->counter),
               print_expr(outer, loop->fields[0].value), print_only_if(outer, loop));
  printer.depth++;
  FOR_EACH (link, repeat->links)
    print_link(&printer, repeat, link);
  print_checks(&printer, repeat->checks);
  print_facts(&printer, repeat->facts, NULL);
  FOR_EACH (stage, repeat->stages)
    print_stage(&printer, stage, false);
}

void print_stage(Printer *printer, const Stage *stage, bool in_kernel) {
  if (stage->repeat) {
    print_loop(printer, stage);
    return;
  }
  Map empty = {.arena = printer->out->arena};
  const char *results = print_results(printer, stage, in_kernel);
  Printer own = printer_scope(printer);
  printer = in_kernel ? printer : &own;
  StagePrinter state = {printer, empty.arena, empty, empty, empty, empty};
  count_uses(&state, stage);
  print_heading(&state, stage, results);
  print_bindings(&state, stage);
  for (int i = 0; i < stage->field_count; i++)
    print_field(printer, stage, stage->fields[i]);
  printer->depth--;
  print_directives(printer, stage);
  printer->shared = empty;
}

// A variant's copy of an argument has the sizes that the variant knows.
static void print_arguments(Printer *printer, const Function *function) {
  Map copies = {.arena = printer->out->arena};
  FOR_EACH (stage, function->stages) {
    Tensors inputs = stage_inputs(stage);
    FOR_EACH (input, inputs)
      if (input->param && !input->stage)
        map_put(&copies, input->param, input);
  }
  FOR_EACH (param, function->params) {
    const Tensor *copy = map_get(&copies, param);
    if (copy && memcmp((const void *)copy->shape, (const void *)param->tensor->shape,
                       (size_t)copy->rank * sizeof(Index *)) != 0)
      printer_line(printer, "argument %s", print_tensor(printer, copy));
  }
}

void print_stages(Printer *printer, const Function *function) {
  print_arguments(printer, function);
  FOR_EACH (stage, function->stages)
    print_stage(printer, stage, false);
}
