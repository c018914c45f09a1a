// Skips the stages that only the unchosen side of a select needs. Frontends compute both sides of
// an `if` and select between them; this finds the branches again, by demand. Walking backwards, a
// tensor is needed under the conditions that all its uses share, where a condition is one number:
//
//     a = x @ w                          flag = c[] > 5
//     y = select(c[] > 5, a, x + 1)      a = x @ w, and y = a    only if flag
//                                        y = x + 1               only if not flag
//
// The select is split too, so that each side fuses with what only it needs. A skipped stage leaves
// any values. So a select spares only what flows into it as a value, never a subscript or a check.
#include "ir/tensor/conditions.h"
#include "ir/tensor/repeat.h"
#include "passes/estimate.h"
#include "passes/guards/logic.h"
#include "passes/tensor/tensor.h"

enum {
  WORTH_A_BRANCH = 1024, // points of a stage
  MOST_CONDITIONS = 8,
  MOST_SPLITS = 3, // deep, of one select
};

// Conditions that all hold wherever something is used, by rising id.
typedef struct Need {
  bool is_used;
  int count;
  const Expr *items[MOST_CONDITIONS];
} Need;

typedef struct Brancher {
  Ir *ir;
  Map places;   // of each stage, counting from 1
  Map needs;    // of each stage, and of each tensor that has none
  Map worthy;   // the conditions that spare much work
  Map flags;    // from a condition to the host's test of it
  Stages *gaps; // what goes after the stage at each place
} Brancher;

static const Expr *opposite(const Expr *condition) {
  return expr_is_prim(condition, PRIM_NOT) ? condition->operands[0]
                                           : expr_unary(PRIM_NOT, condition);
}

static int place_of(const Brancher *brancher, const Stage *stage) {
  return stage ? *(const int *)map_get(&brancher->places, stage) : 0;
}

// The place after which a condition can be tested on its own, or -1 if it never can.
static int ready_after(const Brancher *brancher, const Expr *condition) {
  if (condition->axes.count || condition->has_state || condition->has_checks ||
      condition->kind == EXPR_CONSTANT || is_validation(condition))
    return -1;
  int last = 0;
  Exprs nodes = expr_nodes(condition);
  FOR_EACH (node, nodes) {
    for (int i = 0; i < node->index_count; i++)
      if (node->indices[i]->has_values)
        return -1;
    int place = node->kind == EXPR_LOAD ? place_of(brancher, node->tensor->stage) : 0;
    last = place > last ? place : last;
  }
  return last;
}

static bool need_has(const Need *need, const Expr *condition) {
  FOR_EACH (item, *need)
    if (item == condition)
      return true;
  return false;
}

static Need narrowed(const Brancher *brancher, Need need, const Expr *condition) {
  Exprs parts = condition ? parts_of(condition, PRIM_AND) : (Exprs){0};
  FOR_EACH (part, parts) {
    if (need.count == MOST_CONDITIONS || need_has(&need, part) || ready_after(brancher, part) < 0)
      continue;
    int at = need.count++;
    for (; at && need.items[at - 1]->id > part->id; at--)
      need.items[at] = need.items[at - 1];
    need.items[at] = part;
  }
  return need;
}

static void add_use(Map *needs, const void *used, Need need) {
  Need *old = used ? MAP_RECORD(needs, used, Need) : &(Need){0};
  Need shared = {.is_used = true};
  FOR_EACH (condition, need)
    if (!old->is_used || need_has(old, condition))
      shared.items[shared.count++] = condition;
  *old = shared;
}

static const void *source_of(const Tensor *tensor) {
  return tensor->stage ? (const void *)tensor->stage : tensor;
}

// `all` are the stage's conditions, under which a subscript or a check is always evaluated.
static void pass_to_operands(Brancher *brancher, Map *uses, const Expr *node, Need all) {
  const Need *known = map_get(uses, node);
  Need own = known ? *known : all;
  if (node->kind == EXPR_LOAD)
    add_use(&brancher->needs, source_of(node->tensor), narrowed(brancher, own, load_guard(node)));
  ExprWalk subscripts = expr_walk(brancher->ir);
  for (int i = 0; i < node->index_count; i++)
    walk_index(&subscripts, node->indices[i]);
  FOR_EACH (part, subscripts.order)
    add_use(uses, part, all);
  for (int i = 0; i < node->count; i++) {
    const Expr *first = node->operands[0];
    if (node->kind == EXPR_LOAD || prim_is_check(node->prim))
      add_use(uses, node->operands[i], all);
    else if (node->prim == PRIM_SELECT && i)
      add_use(uses, node->operands[i], narrowed(brancher, own, i == 1 ? first : opposite(first)));
    else
      add_use(uses, node->operands[i], own);
  }
}

static Need ready_part(const Brancher *brancher, Need need, const Stage *stage) {
  Need ready = {.is_used = true};
  FOR_EACH (condition, need)
    if (ready_after(brancher, condition) < place_of(brancher, stage))
      ready.items[ready.count++] = condition;
  return ready;
}

static Brancher find_needs(Ir *ir, Stages stages);

// A copy of one number names the same condition as its source.
static const Expr *skip_copy(Rewriter *rewriter, const Expr *expr) {
  const Stage *map = load_producer(expr, STAGE_MAP);
  const Expr *value = map && !expr->index_count && !load_guard(expr) ? map->fields[0].value : NULL;
  return value && load_producer(value, STAGE_MAP) && !value->index_count && !load_guard(value) &&
                 !value->tensor->param
             ? rewrite_expr(rewriter, value)
             : expr;
}

// A condition of a loop's body as one around the loop, or NULL if it may change with the rounds.
static const Expr *outside_of(const Repeat *repeat, const Expr *condition) {
  Rewriter rewriter = rewriter_create(condition->ir, skip_copy, NULL);
  Exprs nodes = expr_nodes(condition);
  FOR_EACH (node, nodes) {
    for (int i = 0; i < node->index_count; i++)
      if (index_mentions(node->indices[i], repeat->counter))
        return NULL;
    if (node->kind != EXPR_LOAD)
      continue;
    const Link *link = node->tensor->stage ? NULL : repeat_find(repeat, node->tensor->param);
    if (!link || link->result)
      return NULL;
    map_put(&rewriter.tensors, node->tensor, link->given);
  }
  return rewrite_expr(&rewriter, condition);
}

// A loop needs an input only where its body does.
static void pass_through_loop(Brancher *brancher, const Repeat *repeat, Need all) {
  Brancher body = find_needs(brancher->ir, repeat->stages);
  FOR_EACH (link, repeat->links) {
    const Need *inner = map_get(&body.needs, link.param->tensor);
    Need need = all;
    for (int i = 0; inner && !link.result && link.param != repeat->limit && i < inner->count; i++)
      need = narrowed(brancher, need, outside_of(repeat, inner->items[i]));
    add_use(&brancher->needs, source_of(link.given), need);
  }
}

// A scatter leaves its base as it is where its condition fails, so that is needed more widely.
static void pass_to_inputs(Brancher *brancher, const Stage *stage) {
  Tensors results = stage_results(stage);
  FOR_EACH (result, results)
    if (result->param)
      add_use(&brancher->needs, stage, (Need){0});
  Need *need = MAP_RECORD(&brancher->needs, stage, Need);
  *need = ready_part(brancher, *need, stage);
  if (stage->repeat)
    pass_through_loop(brancher, stage->repeat, *need);
  else if (stage->base)
    add_use(&brancher->needs, source_of(stage->base), *need);
  Need outer = *need;
  *need = ready_part(brancher, narrowed(brancher, *need, stage->condition), stage);
  Map uses = {.arena = brancher->ir->arena};
  Exprs parts = stage->condition ? parts_of(stage->condition, PRIM_AND) : (Exprs){0};
  FOR_EACH (part, parts)
    add_use(&uses, part, need_has(need, part) ? outer : *need);
  ExprWalk others = expr_walk(brancher->ir);
  Axes domain = stage_domain(stage);
  FOR_EACH (axis, domain) {
    walk_index(&others, axis->begin);
    walk_index(&others, axis->end);
  }
  for (int i = 0; stage->base && i < stage->base->rank; i++)
    walk_index(&others, stage->subscripts[i]);
  for (int i = 0; i < stage->field_count; i++)
    PUSH(uses.arena, others.order, stage->fields[i].value);
  FOR_EACH (root, others.order)
    add_use(&uses, root, *need);
  Exprs nodes = stage_nodes(stage);
  FOR_EACH_REVERSED (node, nodes)
    pass_to_operands(brancher, &uses, node, *need);
}

static Brancher find_needs(Ir *ir, Stages stages) {
  Map empty = {.arena = ir->arena};
  Brancher brancher = {ir,    empty, empty,
                       empty, empty, NEW_ARRAY(ir->arena, Stages, stages.count + 1)};
  FOR_EACH (stage, stages)
    *MAP_RECORD(&brancher.places, stage, int) = stage_at + 1;
  FOR_EACH_REVERSED (stage, stages)
    pass_to_inputs(&brancher, stage);
  return brancher;
}

static const Expr *test_of_need(Brancher *brancher, Need need);

// The host has no vector unit's instructions, and no code for mathematical functions.
static bool host_can_compute(const Expr *condition) {
  Exprs nodes = expr_nodes(condition);
  FOR_EACH (node, nodes)
    if (node->has_loads || (node->kind == EXPR_PRIM && type_is_float(node->type)))
      return false;
  return true;
}

// Any other condition gets a stage, which is false where what it reads was skipped.
static const Expr *test_of(Brancher *brancher, const Expr *condition) {
  if (expr_is_prim(condition, PRIM_NOT))
    return opposite(test_of(brancher, condition->operands[0]));
  if (host_can_compute(condition))
    return condition;
  if (map_get(&brancher->flags, condition))
    return map_get(&brancher->flags, condition);
  const Expr *is_known = NULL;
  Exprs nodes = expr_nodes(condition);
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD && node->tensor->stage)
      is_known = expr_both(is_known, test_of_need(brancher, *(Need *)map_get(&brancher->needs,
                                                                             node->tensor->stage)));
  if (!is_known && load_producer(condition, STAGE_MAP) && !condition->index_count &&
      !load_guard(condition) && !condition->tensor->param)
    return condition;
  brancher->ir->position = condition->position;
  Stage *flag = stage_create(brancher->ir, STAGE_MAP, (Axes){0}, (Axes){0});
  stage_add_field(flag, "taken", expr_both(is_known, expr_guard(condition, is_known)), NULL, NULL);
  PUSH(brancher->ir->arena, brancher->gaps[ready_after(brancher, condition)], flag);
  map_put(&brancher->flags, condition, expr_load(flag->fields[0].tensor, NULL, NULL));
  return map_get(&brancher->flags, condition);
}

static const Expr *test_of_need(Brancher *brancher, Need need) {
  const Expr *all = NULL;
  FOR_EACH (condition, need)
    if (map_get(&brancher->worthy, condition))
      all = expr_both(all, test_of(brancher, condition));
  return all;
}

// Whether a side of a select reads a stage that runs only for that side.
static bool has_own_stages(const Brancher *brancher, const Expr *side, const Expr *condition,
                           const Need *around) {
  Exprs parts = parts_of(condition, PRIM_AND);
  Exprs nodes = expr_nodes(side);
  FOR_EACH (node, nodes) {
    const Need *need =
        node->kind == EXPR_LOAD ? map_get(&brancher->needs, node->tensor->stage) : NULL;
    FOR_EACH (part, parts)
      if (need && need_has(need, part) && !need_has(around, part) &&
          map_get(&brancher->worthy, part))
        return true;
  }
  return false;
}

// The condition to split a value by, which holds for a side that has stages of its own; or NULL.
static const Expr *find_split(const Brancher *brancher, const Expr *value, const Need *around,
                              int place) {
  Exprs nodes = around->count < MOST_CONDITIONS / 2 ? expr_nodes(value) : (Exprs){0};
  FOR_EACH_REVERSED (node, nodes) {
    int ready = expr_is_prim(node, PRIM_SELECT) ? ready_after(brancher, node->operands[0]) : -1;
    for (int side = 1; ready >= 0 && ready < place && side <= 2; side++) {
      const Expr *condition = side == 1 ? node->operands[0] : opposite(node->operands[0]);
      if (parts_of(condition, PRIM_AND).count <= MOST_CONDITIONS / 2 &&
          has_own_stages(brancher, node->operands[side], condition, around))
        return condition;
    }
  }
  return NULL;
}

static const Expr *choose_side(Rewriter *rewriter, const Expr *expr) {
  const Expr *holds = rewriter->state;
  if (!expr_is_prim(expr, PRIM_SELECT))
    return expr;
  return expr->operands[0] == holds             ? expr->operands[1]
         : expr->operands[0] == opposite(holds) ? expr->operands[2]
                                                : expr;
}

typedef struct BranchCase {
  const Expr *value;
  Need need;
} BranchCase;

typedef LIST(BranchCase) BranchCases;

static void list_cases(Brancher *brancher, BranchCase whole, int place, int depth,
                       BranchCases *cases) {
  const Expr *condition =
      depth < MOST_SPLITS ? find_split(brancher, whole.value, &whole.need, place) : NULL;
  Need sides[2];
  for (int i = 0; condition && i < 2; i++) {
    const Expr *holds = i ? opposite(condition) : condition;
    Exprs parts = parts_of(holds, PRIM_AND);
    sides[i] = narrowed(brancher, whole.need, holds);
    FOR_EACH (part, parts)
      condition = need_has(&sides[i], part) ? condition : NULL;
  }
  if (!condition)
    PUSH(brancher->ir->arena, *cases, whole);
  for (int i = 0; condition && i < 2; i++) {
    Rewriter chooser =
        rewriter_create(brancher->ir, choose_side, (void *)(i ? opposite(condition) : condition));
    list_cases(brancher, (BranchCase){rewrite_expr(&chooser, whole.value), sides[i]}, place,
               depth + 1, cases);
  }
}

// The conditions that tell the cases apart must be tested, however little they spare.
static const Expr *test_of_case(Brancher *brancher, Need need, const Need *around) {
  const Expr *all = NULL;
  FOR_EACH (condition, need)
    if (map_get(&brancher->worthy, condition) || !need_has(around, condition))
      all = expr_both(all, test_of(brancher, condition));
  return all;
}

// The first case stays a map. Each other one overwrites that, and the last gives the tensor.
static void split_map(Brancher *brancher, Stage *map, Need need) {
  BranchCases cases = {0};
  int place = place_of(brancher, map);
  list_cases(brancher, (BranchCase){map->fields[0].value, need}, place, 0, &cases);
  Tensor *result = map->fields[0].tensor;
  Tensor *so_far = NULL;
  FOR_EACH (each, cases) {
    const Expr *only_if = test_of_case(brancher, each.need, &need);
    bool is_last = each_at + 1 == cases.count;
    Stage *stage = is_last ? map : arena_copy(brancher->ir->arena, map, sizeof *map);
    stage->only_if = only_if;
    stage->fields[0].value = each.value;
    stage->kind = so_far ? STAGE_SCATTER : STAGE_MAP;
    stage->base = so_far;
    stage->is_injective = so_far != NULL;
    axes_as_subscripts(so_far ? stage->axes : (Axes){0}, stage->subscripts);
    if (is_last)
      break;
    so_far = stage->fields[0].tensor =
        tensor_create(brancher->ir, result->name, result->type, result->shape, result->rank);
    so_far->stage = stage;
    PUSH(brancher->ir->arena, brancher->gaps[place - 1], stage);
  }
}

// An inout's old value would be overwritten by one case before the next has read it.
static bool may_split(const Stage *stage) {
  const Param *param = stage->fields[0].tensor->param;
  return stage->kind == STAGE_MAP && !stage->directives.count && stage->axes.count &&
         !(param && (param->kind == PARAM_INOUT || param->in_place));
}

static Stages joined(Arena *arena, Stages stages, const Stages *gaps) {
  Stages all = gaps[0];
  FOR_EACH (stage, stages) {
    if (stage)
      PUSH(arena, all, stage);
    FOR_EACH (added, gaps[stage_at + 1])
      PUSH(arena, all, added);
  }
  return all;
}

// A condition is often made where its select is, which is after both sides.
static Stages with_conditions_early(Arena *arena, Stages stages) {
  Stages *gaps = NEW_ARRAY(arena, Stages, stages.count + 1);
  Stages staying = {0};
  Map places = {.arena = arena};
  FOR_EACH (stage, stages) {
    const Tensor *result = stage->fields[0].tensor;
    bool moves = stage->kind == STAGE_MAP && !result->rank && !result->param;
    int *place = MAP_RECORD(&places, stage, int);
    *place = moves ? 0 : stage_at + 1;
    Tensors inputs = moves ? stage_inputs(stage) : (Tensors){0};
    FOR_EACH (input, inputs)
      if (input->stage && *MAP_RECORD(&places, input->stage, int) > *place)
        *place = *MAP_RECORD(&places, input->stage, int);
    PUSH(arena, staying, moves ? NULL : stage);
    if (moves)
      PUSH(arena, gaps[*place], stage);
  }
  return joined(arena, staying, gaps);
}

bool skip_untaken_branches(Function *function) {
  Arena *arena = function->ir->arena;
  FOR_EACH (stage, function->stages)
    if (stage->only_if)
      return false;
  bool changed = rewrite_stages(function, skip_copy, NULL);
  Stages all = with_conditions_early(arena, function->stages);
  Brancher brancher = find_needs(function->ir, all);
  FOR_EACH (stage, all) {
    const Need *need = map_get(&brancher.needs, stage);
    FOR_EACH (condition, *need)
      if (stage->repeat || estimate_points(stage_domain(stage)) >= WORTH_A_BRANCH)
        map_add(&brancher.worthy, condition);
  }
  if (!brancher.worthy.count)
    return changed;
  FOR_EACH (stage, all) {
    Need need = *(const Need *)map_get(&brancher.needs, stage);
    if (may_split(stage))
      split_map(&brancher, stage, need);
    else
      stage->only_if = test_of_need(&brancher, need);
  }
  function->stages = joined(arena, all, brancher.gaps);
  return true;
}
