// Greedy producer-consumer and sibling fusion, in the manner of XLA's multi-output fusion. A stage
// joins a fusion group with which it shares data as large as itself, provided that the group keeps
// rows: independent slices, each of which can go through all the stages while it is in the cache.
//
//   m[i] = max(x[i, k] for k)                        one group, whose rows are i: m, e, s and y
//   e[i, j] = exp(x[i, j] - m[i])         become
//   s[i] = sum(e[i, k] for k)
//   y[i, j] = e[i, j] / s[i]
//   z[i, j] = y[j, i] + y[i, j]                      another, since its row i reads all rows of y
//
// Each stage is offered to its producers' groups, then to its inputs' readers. An objection is the
// reason for a refusal, or NULL.
#include "passes/schedule/groups.h"

#include "ir/remarks.h"
#include "ir/tensor/butterflies.h"
#include "passes/estimate.h"
#include "passes/schedule/buffers.h"
#include "passes/schedule/chains/find.h"
#include "passes/schedule/contraction.h"
#include "passes/schedule/schedule.h"

enum {
  MOST_MEMBERS = 48,
  MOST_NODES = 2000,    // LLVM's time grows faster than the length of a loop's body
  MOST_DEPENDENTS = 64, // of a group that may be joined; keeps the search for cycles short
  FEWEST_ROWS = 4,      // for threads to share
  SHORT_AXIS = 4,       // a load counts as full even if it is broadcast this often
  SHORT_COLUMN = 32,    // rows of memory that can be walked side by side
  SMALL_KERNEL = 16384, // points, below which neither threads nor the order of walking matter
};

typedef struct Fuser {
  Ir *ir;
  Groups groups;
  Map members;
  Map last_reader; // of each tensor, a group
  Map readers;     // of each tensor, all the Groups
} Fuser;

Rewriter member_rewriter(const Member *member, Rule *rule, void *state) {
  Rewriter rewriter = rewriter_create(stage_context(member->stage), rule, state);
  Axes domain = stage_domain(member->stage);
  FOR_EACH (axis, domain)
    map_put(&rewriter.vars, axis, map_get(&member->axes, axis));
  return rewriter;
}

static const Var *group_axis(const Member *member, const Var *axis) {
  const Index *index = map_get(&member->axes, axis);
  return index ? index_as_var(index) : NULL;
}

static Axes group_axes(const Member *member, Axes axes) {
  Axes renamed = {0};
  FOR_EACH (axis, axes)
    if (group_axis(member, axis))
      PUSH(member->axes.arena, renamed, group_axis(member, axis));
  return renamed;
}

static Member *producer_of(const Fuser *fuser, const Tensor *tensor) {
  return tensor->stage ? map_get(&fuser->members, tensor->stage) : NULL;
}

// A butterfly takes as many elements at each point as it gives.
static bool is_full(const Expr *load, const Stage *stage) {
  return stage->kind != STAGE_SORT &&
         estimate_points(load->axes) * butterfly_width(stage) * SHORT_AXIS >=
             estimate_points(stage_domain(stage));
}

// The group's axis at one dimension of a tensor that it computes or streams, if there is one.
static const Var *axis_at_dimension(const Fuser *fuser, const Group *group, const Tensor *tensor,
                                    int dimension) {
  const Member *producer = producer_of(fuser, tensor);
  if (producer && producer->group == group)
    return group_axis(producer, producer->stage->axes.items[dimension]);
  const Expr *stream = map_get(&group->streams, tensor);
  return stream ? index_as_var(stream->indices[dimension]) : NULL;
}

static void match_load(const Fuser *fuser, Member *member, const Expr *load) {
  for (int i = 0; i < load->index_count; i++) {
    const Var *own = index_as_var(load->indices[i]);
    const Var *theirs = axis_at_dimension(fuser, member->group, load->tensor, i);
    if (own && own->is_axis && theirs && theirs->is_axis && !map_get(&member->axes, own) &&
        own->begin == theirs->begin && !axis_is_ragged(own) &&
        prove_equal(NULL, own->end, theirs->end) &&
        !axes_contain(group_axes(member, stage_domain(member->stage)), theirs))
      map_put(&member->axes, own, theirs->index);
  }
}

static bool is_ordered(const Stage *stage, const Var *axis) {
  return axes_contain(stage->reduced, axis) ||
         (stage->kind == STAGE_SORT && axis == LAST(stage->axes));
}

// Axes that index the same dimension of a shared tensor become one; the rest are made anew.
static Member *match_axes(const Fuser *fuser, const Stage *stage, Group *group, Exprs loads) {
  Member *member = NEW(fuser->ir->arena, Member);
  *member = (Member){.stage = stage, .group = group, .axes = {.arena = fuser->ir->arena}};
  Axes domain = stage_domain(stage);
  FOR_EACH (axis, domain)
    if (index_is(axis->begin, 0) && index_is(axis->end, 1) && !is_ordered(stage, axis))
      map_put(&member->axes, axis, axis->begin);
  for (int round = 0; round < 2; round++)
    FOR_EACH (load, loads) {
      const Member *producer = producer_of(fuser, load->tensor);
      if ((producer && producer->group == group) == (round == 0))
        match_load(fuser, member, load);
    }
  FOR_EACH (axis, domain) {
    if (map_get(&member->axes, axis))
      continue;
    Rewriter rewriter = member_rewriter(member, NULL, NULL);
    const Index *begin = rewrite_index(&rewriter, axis->begin);
    map_put(&member->axes, axis,
            axis_between(axis->name, begin, rewrite_index(&rewriter, axis->end))->index);
  }
  return member;
}

// The group's rows that a member keeps to when it reads the group's results.
static Axes rows_kept(const Fuser *fuser, const Member *member, Exprs loads) {
  const Group *group = member->group;
  Rewriter rewriter = member_rewriter(member, NULL, NULL);
  Axes strayed = {0};
  FOR_EACH (load, loads) {
    const Member *producer = producer_of(fuser, load->tensor);
    for (int i = 0; producer && producer->group == group && i < load->index_count; i++) {
      const Var *axis = axis_at_dimension(fuser, group, load->tensor, i);
      if (axis && rewrite_index(&rewriter, load->indices[i]) != axis->index)
        PUSH(fuser->ir->arena, strayed, axis);
    }
  }
  Axes rows = axes_among(group->rows, group_axes(member, stage_domain(member->stage)));
  return axes_without(rows, strayed);
}

static bool is_small(Axes axes) {
  FOR_EACH (axis, axes)
    if (axis->end->range.high > SMALL_KERNEL)
      return false;
  return estimate_points(axes) <= SMALL_KERNEL;
}

// Rows that all lie inside the other axes are columns of memory, which are slow to walk down.
static const char *objection_to_rows(const Group *group, Axes rows) {
  if (is_small(group->order))
    return NULL;
  Axes others = axes_without(group->order, rows);
  bool are_columns = estimate_points(others) > SHORT_COLUMN;
  FOR_EACH (row, rows)
    are_columns &=
        others.count && axes_find(group->order, row) > axes_find(group->order, LAST(others));
  if (others.count && estimate_points(rows) < FEWEST_ROWS)
    return "that would leave too few independent rows for threads to share";
  return are_columns ? "that would leave only columns of memory, which are slow to walk down"
                     : NULL;
}

// All reductions across rows share one split, so they must cross the same rows.
static bool may_cross(const Member *member, Axes rows) {
  Axes crossed = axes_among(rows, group_axes(member, member->stage->reduced));
  FOR_EACH (other, member->group->members) {
    Axes theirs = axes_among(rows, group_axes(other, other->stage->reduced));
    if (other->crosses_rows && !axes_same(theirs, crossed))
      return false;
  }
  return member->stage->kind == STAGE_REDUCE && !axes_are_ragged(member->stage->reduced);
}

// Whether it stores a box of a tensor that starts with any values, as the interior of a halo.
static bool fills_blank(const Stage *stage) {
  const Stage *first = stage;
  while (first && first->base && first->is_injective && !first->condition)
    first = first->base->stage;
  return first && first != stage && stage_never_runs(first);
}

// Decides the group's rows with the member in it, and objects if they will not do.
static const char *settle_rows(const Fuser *fuser, Member *member, Exprs loads, Axes *rows) {
  const Group *group = member->group;
  Axes kept = rows_kept(fuser, member, loads);
  *rows = axes_without(kept, group_axes(member, member->stage->reduced));
  const Member *first = group->members.items[0];
  if (first->stage->kind == STAGE_SORT) {
    bool follows = member->stage->kind == STAGE_MAP && rows->count == group->rows.count;
    return follows ? NULL : "only elementwise work on whole rows can follow a sort in its kernel";
  }
  if (group->contraction) {
    const Member *last = group->contraction;
    bool is_elementwise =
        member->stage->kind == STAGE_MAP || (fills_blank(member->stage) && last == first);
    bool is_epilogue =
        is_elementwise && rows->count == group->rows.count &&
        axes_same(group_axes(member, member->stage->axes), group_axes(last, last->stage->axes));
    return is_epilogue ? NULL : "only elementwise work can follow a contraction in its kernel";
  }
  if (estimate_points(*rows) < FEWEST_ROWS && is_small(group->order) &&
      !is_small(stage_domain(member->stage)))
    return "that would leave too few independent rows for threads to share";
  const char *objection = rows->count == group->rows.count ? NULL : objection_to_rows(group, *rows);
  if (!objection)
    return NULL;
  if (estimate_points(stage_domain(member->stage)) * SHORT_COLUMN < estimate_points(group->order))
    return "it sums up the rows, which is too little work to hold up theirs for";
  *rows = kept;
  member->crosses_rows = true;
  return kept.count == group->rows.count && may_cross(member, kept) ? NULL : objection;
}

// Adds the groups that must run after this one to a set. Returns false if they are too many.
static bool find_dependents(const Group *group, Map *dependents) {
  FOR_EACH (reader, group->readers)
    if (map_add(dependents, reader) &&
        (dependents->count > MOST_DEPENDENTS || !find_dependents(reader, dependents)))
      return false;
  return true;
}

static bool is_producer(const Stage *stage) {
  return stage_directive(stage, DIRECTIVE_COMPUTE_AT) != NULL;
}

// Whether it is either end of a `compute_at`.
static bool is_windowed(const Stage *stage) {
  return (is_producer(stage) || stage_directive(stage, DIRECTIVE_BLOCK)) &&
         (stage->kind == STAGE_MAP || stage->kind == STAGE_REDUCE || stage->kind == STAGE_SCAN);
}

static const char *objection_to_joining(const Fuser *fuser, const Stage *stage, const Group *group,
                                        Exprs loads) {
  Map dependents = {.arena = fuser->ir->arena};
  if (!find_dependents(group, &dependents))
    return "too many kernels have come after that one";
  bool shares = false;
  FOR_EACH (load, loads) {
    const Member *producer = producer_of(fuser, load->tensor);
    bool inside = producer && producer->group == group;
    if (inside && stage_directive(producer->stage, DIRECTIVE_STORE))
      return "the schedule has what it reads stored first";
    if (inside && producer->crosses_rows)
      return "it reads a reduction across rows, which is complete only when that kernel ends";
    if (producer && map_get(&dependents, producer->group))
      return "that would make a cycle through another kernel";
    shares |= is_full(load, stage) && (inside || map_get(&group->streams, load->tensor));
  }
  if (group->members.items[0]->stage->repeat)
    return "a loop stands alone";
  if (group->members.items[0]->stage->only_if != stage->only_if)
    return "they run under different conditions";
  if (group->is_closed)
    return LAST(group->members)->stage->kind == STAGE_SCATTER ? "a scatter ends that kernel"
                                                              : "a copy of an inout stands alone";
  const Member *base = stage->base ? producer_of(fuser, stage->base) : NULL;
  if (base && (base->group == group || map_get(&dependents, base->group)))
    return "the tensor that it updates is not complete before that kernel starts";
  const Groups *readers = stage->base ? map_get(&fuser->readers, stage->base) : NULL;
  for (int i = 0; readers && i < readers->count; i++)
    if (readers->items[i] == group || map_get(&dependents, readers->items[i]))
      return "the tensor that it updates is still to be read when that kernel starts";
  if (!is_windowed(stage) &&
      (group->members.count >= MOST_MEMBERS || group->node_count >= MOST_NODES))
    return "that kernel is as large as one may be";
  if (is_windowed(stage) != is_producer(LAST(group->members)->stage))
    return "the schedule has only one of them computed in blocks";
  return shares || is_windowed(stage) ? NULL : "they share no data as large as this stage";
}

static void add_need(Group *group, Group *need) {
  if (need == group)
    return;
  PUSH(group->streams.arena, group->needs, need);
  PUSH(group->streams.arena, need->readers, group);
}

// A scatter overwrites its base, or the inout that its base copies, so it comes after their
// readers.
static void note_input(Fuser *fuser, const Member *member, const Tensor *input) {
  const Member *producer = producer_of(fuser, input);
  if (producer)
    add_need(member->group, producer->group);
  Groups *readers = MAP_RECORD(&fuser->readers, input, Groups);
  bool overwrites = copies_inout(member->stage);
  Updates updates = stage_updates(member->stage);
  FOR_EACH (update, updates)
    overwrites |= input == *update.base;
  for (int i = 0; overwrites && i < readers->count; i++)
    add_need(member->group, readers->items[i]);
  PUSH(fuser->ir->arena, *readers, member->group);
}

static void add_member(Fuser *fuser, Member *member, Exprs loads) {
  Arena *arena = fuser->ir->arena;
  Group *group = member->group;
  PUSH(arena, group->members, member);
  group->node_count += estimate_expanded_count(stage_nodes(member->stage));
  map_put(&fuser->members, member->stage, member);
  Tensors inputs = stage_inputs(member->stage);
  FOR_EACH (input, inputs)
    note_input(fuser, member, input);
  Rewriter rewriter = member_rewriter(member, NULL, NULL);
  FOR_EACH (load, loads)
    if (is_full(load, member->stage) && load->axes.count && !is_producer(member->stage) &&
        !map_get(&group->streams, load->tensor)) {
      map_put(&group->streams, load->tensor, rewrite_expr(&rewriter, load));
      map_put(&fuser->last_reader, load->tensor, group);
    }
}

// The axes that a member's directives cut, order or deal to threads, which only rows can be.
static Axes steered_rows(const Member *member) {
  Axes rows = {0};
  FOR_EACH (directive, member->stage->directives)
    if (directive.kind == DIRECTIVE_BLOCK || directive.kind == DIRECTIVE_TILE ||
        directive.kind == DIRECTIVE_PARALLEL || directive.kind == DIRECTIVE_ORDER)
      rows = axes_joined(rows, axes_without(directive.axes, member->stage->reduced));
  return group_axes(member, rows);
}

static const char *objection_of_schedule(const Member *member, Axes rows) {
  const Group *group = member->group;
  bool strays = axes_without(steered_rows(member), rows).count > 0;
  bool is_steered = steered_rows(member).count > 0;
  bool crosses = member->crosses_rows;
  FOR_EACH (other, group->members) {
    if (is_producer(other->stage))
      continue;
    if (stage_has_steered_loops(other->stage) && stage_has_steered_loops(member->stage))
      return "the schedule gives each its own loops";
    strays |= axes_without(steered_rows(other), rows).count > 0;
    is_steered |= steered_rows(other).count > 0;
    crosses |= other->crosses_rows;
  }
  if (group->contraction && stage_has_steered_loops(member->stage))
    return "the schedule gives it loops of its own";
  return strays || (is_steered && crosses)
             ? "the loops that the schedule asks for would not suit both"
             : NULL;
}

static Axes memory_order(Ir *ir, const Stage *stage, Exprs loads);

// A producer and its consumer keep their own axes, and the group takes the rows of the last.
static void join_with_own_axes(Fuser *fuser, const Stage *stage, Group *group, Exprs loads) {
  Member *member = match_axes(fuser, stage, group, (Exprs){0});
  group->rows = group_axes(member, axes_without(stage->axes, stage->reduced));
  group->order = group_axes(member, memory_order(fuser->ir, stage, loads));
  group->contraction = NULL;
  group->has_windows = true;
  add_member(fuser, member, loads);
}

// Adds the stage to the group, or else gives the objection.
static const char *join(Fuser *fuser, const Stage *stage, Group *group, Exprs loads) {
  const char *objection = objection_to_joining(fuser, stage, group, loads);
  if (!objection && is_windowed(stage)) {
    join_with_own_axes(fuser, stage, group, loads);
    return NULL;
  }
  Member *member = objection ? NULL : match_axes(fuser, stage, group, loads);
  Axes rows = {0};
  if (objection || (objection = settle_rows(fuser, member, loads, &rows)) ||
      (objection = objection_of_schedule(member, rows)))
    return objection;
  group->rows = rows;
  group->is_closed = stage->kind == STAGE_SCATTER;
  add_member(fuser, member, loads);
  return NULL;
}

static bool try_to_join(Fuser *fuser, const Stage *stage, Group *group, Exprs loads) {
  const Stage *founder = group->members.items[0]->stage;
  const char *objection = join(fuser, stage, group, loads);
  if (objection)
    REMARK_ON_STAGE(stage, REMARK_NOT_FUSED, "apart from %s, as %s", stage_reference(founder),
                    objection);
  else
    REMARK_ON_STAGE(stage, REMARK_FUSED, "with %s%s", stage_reference(founder),
                    LAST(group->members)->crosses_rows ? ", as a reduction across its rows" : "");
  return !objection;
}

// The order of a load that has each axis as a subscript, or else the stage's own.
static Axes memory_order(Ir *ir, const Stage *stage, Exprs loads) {
  Axes domain = stage_domain(stage);
  FOR_EACH (load, loads) {
    Axes order = {0};
    for (int i = 0; stage->reduced.count && i < load->index_count; i++)
      FOR_EACH (axis, load->indices[i]->axes)
        if (!load->indices[i]->has_values && !axes_contain(order, axis))
          PUSH(ir->arena, order, axis);
    if (estimate_points(order) >= estimate_points(domain))
      return order;
  }
  return domain;
}

// Points that differ along such an axis store to different elements, and read none of each other's.
static bool separates_stores(const Stage *scatter, const Var *axis) {
  if (scatter->is_injective)
    return !axis_is_ragged(axis);
  Exprs loads = stage_self_loads(scatter);
  for (int i = 0; i < scatter->base->rank; i++) {
    bool strays = false;
    FOR_EACH (load, loads)
      strays |= load->indices[i] != scatter->subscripts[i];
    const Index *stride = index_stride(scatter->subscripts[i], axis);
    if (!strays && scatter->subscripts[i]->axes.count == 1 && stride &&
        (stride->range.low > 0 || stride->range.high < 0))
      return !axis_is_ragged(axis);
  }
  return false;
}

static Group *add_group(Fuser *fuser) {
  PUSH(fuser->ir->arena, fuser->groups, NEW(fuser->ir->arena, Group));
  LAST(fuser->groups)->streams.arena = fuser->ir->arena;
  return LAST(fuser->groups);
}

// What follows a chain in its kernel is an epilogue of its last tail.
static void start_chain(Fuser *fuser, const Linked *linked) {
  Group *group = add_group(fuser);
  group->rows = group->order = linked->chain.rows;
  FOR_EACH (stage, linked->stages) {
    Member *member = NEW(fuser->ir->arena, Member);
    *member = (Member){stage, group, *(const Map *)map_get(&linked->axes, stage), false};
    if (part_of(&linked->chain, linked->chain.stages.items[stage_at]) == PART_TAIL)
      group->contraction = member;
    add_member(fuser, member, stage_loads(stage));
  }
}

static void start_group(Fuser *fuser, const Stage *stage, Exprs loads, bool is_contraction) {
  Group *group = add_group(fuser);
  Member *member = match_axes(fuser, stage, group, loads);
  Axes own = {0};
  FOR_EACH (axis, stage->axes)
    if (stage->kind == STAGE_SCATTER ? separates_stores(stage, axis) : !is_ordered(stage, axis))
      PUSH(fuser->ir->arena, own, axis);
  group->rows = group_axes(member, own);
  group->order = group_axes(member, memory_order(fuser->ir, stage, loads));
  group->contraction = is_contraction ? member : NULL;
  group->is_closed = stage->kind == STAGE_SCATTER || (copies_inout(stage) && !is_producer(stage));
  Axes domain = group_axes(member, stage_domain(stage));
  member->crosses_rows = !is_contraction && !is_producer(stage) && !steered_rows(member).count &&
                         objection_to_rows(group, group->rows) && may_cross(member, domain);
  if (member->crosses_rows)
    group->rows = domain;
  add_member(fuser, member, loads);
}

static const char *reason_to_stand_alone(const Stage *stage, bool is_contraction) {
  if (stage->repeat)
    return "a loop stands alone";
  if (stage->kind == STAGE_SORT)
    return "a sort starts a kernel of its own";
  if (is_contraction)
    return "a contraction starts a kernel of its own";
  if (stage->kind == STAGE_SCATTER && !stage->is_injective)
    return "a scatter that may store to one element twice stands alone";
  if (stage->kind == STAGE_SCATTER && axes_are_ragged(stage->axes))
    return "its range varies from row to row";
  if (copies_inout(stage))
    return "a copy of an inout stands alone";
  return axes_are_ragged(stage->reduced) ? "its range varies from row to row" : NULL;
}

static bool leads_as_contraction(const Stage *stage) {
  const Var *rows = NULL;
  const Var *columns = NULL;
  return find_contraction(stage, &rows, &columns);
}

static void place_stage(Fuser *fuser, const Stage *stage, const Member *previous) {
  Exprs loads = stage_loads(stage);
  if (is_windowed(stage) && previous && is_producer(previous->stage) &&
      try_to_join(fuser, stage, previous->group, loads))
    return;
  bool is_contraction = leads_as_contraction(stage);
  const char *stands_alone = is_windowed(stage) ? "the schedule has it computed in blocks"
                                                : reason_to_stand_alone(stage, is_contraction);
  Map tried = {.arena = fuser->ir->arena};
  for (int round = 0; round < 2 && !stands_alone; round++)
    FOR_EACH (load, loads) {
      const Member *producer = producer_of(fuser, load->tensor);
      Group *group = round      ? map_get(&fuser->last_reader, load->tensor)
                     : producer ? producer->group
                                : NULL;
      if (group && map_add(&tried, group) && try_to_join(fuser, stage, group, loads))
        return;
    }
  if (fuser->groups.count && !tried.count)
    REMARK_ON_STAGE(stage, REMARK_NOT_FUSED, "%s",
                    stands_alone ? stands_alone : "it shares no data with an earlier kernel");
  start_group(fuser, stage, loads, is_contraction);
}

static void add_in_order(Groups *ordered, Group *group, Map *seen) {
  if (!map_add(seen, group))
    return;
  FOR_EACH (need, group->needs)
    add_in_order(ordered, need, seen);
  PUSH(seen->arena, *ordered, group);
}

static Fuser fuser_create(Ir *ir) {
  Map empty = {.arena = ir->arena};
  return (Fuser){ir, {0}, empty, empty, empty};
}

static Grouping finish_grouping(const Fuser *fuser) {
  Grouping grouping = {.members = fuser->members};
  Map seen = {.arena = fuser->ir->arena};
  FOR_EACH (group, fuser->groups)
    add_in_order(&grouping.groups, group, &seen);
  return grouping;
}

static void place_chain(Fuser *fuser, const Linked *linked) {
  start_chain(fuser, linked);
  FOR_EACH (stage, linked->stages)
    if (stage_at)
      REMARK_ON_STAGE(stage, REMARK_FUSED, "with %s, in a chain of contractions that share rows",
                      stage_reference(linked->stages.items[0]));
}

Grouping group_stages(const Function *function) {
  Fuser fuser = fuser_create(function->ir);
  Map chains = find_marked_chains(function);
  FOR_EACH (stage, function->stages)
    if (map_get(&chains, stage))
      place_chain(&fuser, map_get(&chains, stage));
    else if (!map_get(&fuser.members, stage))
      place_stage(&fuser, stage,
                  stage_at ? map_get(&fuser.members, function->stages.items[stage_at - 1]) : NULL);
  return finish_grouping(&fuser);
}

bool mark_groups(Variant *variant) {
  Grouping grouping = group_stages(variant->body);
  int count = 0;
  FOR_EACH (group, grouping.groups) {
    int mark = group->members.count > 1 ? ++count : 0;
    FOR_EACH (member, group->members)
      ((Stage *)member->stage)->fused = mark;
  }
  return count > 0;
}

// Only the choice of a group is in the marks. Its axes and rows follow from joining it again, which
// also holds an edited dump to the same objections.
static void place_marked_stage(Fuser *fuser, const Stage *stage, const Linked *linked,
                               Map *groups_by_mark) {
  const char *mark = arena_format(fuser->ir->arena, "%d", stage->fused);
  Group *group = stage->fused ? map_get_named(groups_by_mark, mark) : NULL;
  Exprs loads = stage_loads(stage);
  bool is_contraction = leads_as_contraction(stage);
  if (!group) {
    if (linked)
      start_chain(fuser, linked);
    else
      start_group(fuser, stage, loads, is_contraction);
    map_put_named(groups_by_mark, mark, LAST(fuser->groups));
    return;
  }
  const char *objection = is_windowed(stage) ? NULL : reason_to_stand_alone(stage, is_contraction);
  if (objection || (objection = join(fuser, stage, group, loads)))
    fail(fuser->ir->diagnostics, stage->position,
         "%s cannot be fused with %s, as %s; remove its 'fused %s'", stage_name(stage),
         stage_reference(group->members.items[0]->stage), objection, mark);
}

Grouping marked_groups(const Function *function) {
  Fuser fuser = fuser_create(function->ir);
  Map groups_by_mark = {.arena = function->ir->arena};
  Map chains = find_marked_chains(function);
  FOR_EACH (stage, function->stages)
    if (!map_get(&fuser.members, stage))
      place_marked_stage(&fuser, stage, map_get(&chains, stage), &groups_by_mark);
  return finish_grouping(&fuser);
}
