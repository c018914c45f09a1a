// A name in a schedule stands for its last assignment. One statement may make many stages, as
//
//     y[i, j] = relu(sum(a[i, k] * b[k, j] for k in range(K)) + bias[j])
//
// makes a reduction and a map. Where the value is kept is a matter for the last stage. But the
// loops that the user sees are the reduction's, which has the same points and also k, so the
// directives about loops go there.
#include "frontends/lang/steering.h"

#include <assert.h>
#include <string.h>

#include "frontends/lang/expressions.h"
#include "frontends/lang/indices.h"

static bool same_name(const char *a, const char *b) {
  return a && b && strcmp(a, b) == 0;
}

static void list_targets(Arena *arena, const Node *target, Nodes *names) {
  if (target->kind == NODE_NAME)
    PUSH(arena, *names, target);
  FOR_EACH (part, target->parts)
    if (target->kind != NODE_SUBSCRIPT || !part_at)
      list_targets(arena, part, names);
}

// Adds the targets that may give a name its last value to a set, and says whether one of them is
// sure to. A loop is taken to run. The other names are offered as suggestions.
static bool mark_last(StatementBlock block, Suggestion *name, Map *targets) {
  FOR_EACH_REVERSED (statement, block) {
    Nodes names = {0};
    if (statement->kind == STATEMENT_ASSIGN)
      list_targets(targets->arena, statement->target, &names);
    FOR_EACH_REVERSED (target, names) {
      if (same_name(target->token.text, name->word)) {
        map_add(targets, target);
        return true;
      }
      suggestion_offer(name, target->token.text);
    }
    bool is_sure = mark_last(statement->then, name, targets);
    if (statement->kind == STATEMENT_IF)
      is_sure &= mark_last(statement->otherwise, name, targets);
    if (is_sure)
      return true;
  }
  return false;
}

static void resolve_name(Diagnostics *diagnostics, OpSyntax *op, Map *known, const char *name,
                         Position position) {
  Suggestion suggestion = {.word = name};
  uint32_t before = op->steered.count;
  if (!map_add_named(known, name))
    return;
  mark_last(op->body, &suggestion, &op->steered);
  if (op->steered.count > before)
    return;
  if (map_get_named(&op->names, name))
    fail(diagnostics, position,
         "the body never assigns '%s'; to steer a copy of it, give that a name, as in 'near = %s'",
         name, name);
  fail(diagnostics, position, "the body assigns no value '%s'%s", name,
       suggestion_text(&suggestion, diagnostics->arena));
}

static void refuse_bad_consumer(Diagnostics *diagnostics, const OpSyntax *op,
                                const DirectiveSyntax *request) {
  if (same_name(request->consumer, request->value))
    fail(diagnostics, request->position, "'%s' cannot be computed inside its own loops",
         request->value);
  FOR_EACH (other, op->schedule) {
    if (!same_name(other.value, request->consumer) || !devices_meet(other.device, request->device))
      continue;
    if (other.kind == DIRECTIVE_INLINE)
      fail(diagnostics, request->position, "'%s' is inlined, so it has no loops to compute '%s' in",
           other.value, request->value);
    if (other.kind == DIRECTIVE_COMPUTE_AT)
      fail(diagnostics, request->position,
           "'%s' is itself computed in the blocks of '%s'; compute '%s' there too", other.value,
           other.consumer, request->value);
  }
}

void resolve_schedule(Diagnostics *diagnostics, OpSyntax *op) {
  Map known = op->steered = (Map){.arena = diagnostics->arena};
  FOR_EACH (directive, op->schedule) {
    resolve_name(diagnostics, op, &known, directive.value, directive.value_position);
    if (!directive.consumer)
      continue;
    resolve_name(diagnostics, op, &known, directive.consumer, directive.position);
    refuse_bad_consumer(diagnostics, op, &directive);
  }
}

// One tensor of a steered value.
typedef struct SteeredValue {
  Scope *scope;
  ScheduleSyntax schedule;
  const Statement *statement;
  const char *name;
  int rank;
  Map fresh;         // the stages that the statement made
  Stage *last;       // gives the value
  Stages reductions; // that the statement finishes point by point
  Stage *main;       // has the loops
  Axes loops;        // what the schedule's axes stand for: the value's, and then the reduced ones
} SteeredValue;

// Axes of one point have no loops, and a reshape may add or drop them, as `conv2d` does its groups.
static Axes long_axes(Axes axes) {
  Axes kept = {0};
  FOR_EACH (axis, axes)
    if (!index_is(axis->end, 1))
      PUSH(axis->end->ir->arena, kept, axis);
  return kept;
}

static bool reads_point_by_point(const Stage *reader, const Expr *load) {
  Axes own = long_axes(reader->axes);
  int next = 0;
  for (int i = 0; i < load->index_count; i++) {
    if (index_is(load->tensor->shape[i], 1))
      continue;
    if (next == own.count || load->indices[i] != own.items[next]->index)
      return false;
    next++;
  }
  return next == own.count;
}

static void find_reductions(SteeredValue *subject, const Stage *reader) {
  Exprs nodes = stage_nodes(reader);
  FOR_EACH (node, nodes) {
    Stage *source = node->kind == EXPR_LOAD ? node->tensor->stage : NULL;
    if (!source || !map_get(&subject->fresh, source) || !reads_point_by_point(reader, node))
      continue;
    map_put(&subject->fresh, source, NULL);
    if (source->kind == STAGE_REDUCE)
      PUSH(subject->fresh.arena, subject->reductions, source);
    else if (source->kind == STAGE_MAP && !source->directives.count)
      find_reductions(subject, source);
  }
}

static Axes list_loops(const Stage *last, const Stage *main) {
  if (main == last)
    return stage_domain(last);
  Axes theirs = long_axes(main->axes);
  Axes loops = {0};
  int next = 0;
  FOR_EACH (axis, last->axes) {
    bool is_theirs = next < theirs.count && !index_is(axis->end, 1);
    PUSH(axis->end->ir->arena, loops, is_theirs ? theirs.items[next++] : axis);
  }
  return axes_joined(loops, main->reduced);
}

// The axes of a statement without indices have names too, but not the user's.
static bool is_spelt(const SteeredValue *subject, const Var *axis) {
  return node_mentions(subject->statement->target, axis->name) ||
         (subject->statement->target->kind == NODE_SUBSCRIPT &&
          node_mentions(subject->statement->value, axis->name));
}

static const char *axis_label(const SteeredValue *subject, Axes axes, int place) {
  assert(place >= 0 && place < axes.count && axes.items);
  return is_spelt(subject, axes.items[place])
             ? axes.items[place]->name
             : arena_format(subject->scope->ir->arena, "%d", place);
}

static _Noreturn void refuse_axis(const SteeredValue *subject, AxisSyntax wanted, Axes axes) {
  Text known = {.arena = subject->scope->ir->arena};
  for (int i = 0; i < axes.count; i++) {
    text_put(&known, !i ? "; it has " : i + 1 < axes.count ? ", " : " and ");
    text_put(&known, axis_label(subject, axes, i));
  }
  fail_at(subject->scope, wanted.position, "'%s' has no axis %s%s", subject->name,
          wanted.name ? arena_format(known.arena, "'%s'", wanted.name)
                      : arena_format(known.arena, "%d", wanted.place),
          text_string(&known));
}

// Its place among the loops, which for the value's own axes is also that in the last stage.
static int find_axis(const SteeredValue *subject, AxisSyntax wanted) {
  Axes axes = subject->loops;
  int place = wanted.name ? -1 : wanted.place + (wanted.place < 0 ? subject->rank : 0);
  FOR_EACH_REVERSED (axis, axes)
    place = same_name(axis->name, wanted.name) && is_spelt(subject, axis) ? axis_at : place;
  if (place < 0 || place >= axes.count)
    refuse_axis(subject, wanted, axes);
  return place;
}

// `stage` is the main one or the last.
static Axes find_axes(const SteeredValue *subject, const DirectiveSyntax *syntax,
                      const Stage *stage) {
  Axes axes = {0};
  Axes domain = stage == subject->main ? subject->loops : stage->axes;
  bool needs_points = syntax->kind == DIRECTIVE_PARALLEL || syntax->kind == DIRECTIVE_COMPUTE_AT;
  FOR_EACH (wanted, syntax->axes) {
    int place = find_axis(subject, wanted);
    assert(subject->loops.items && domain.items);
    if (syntax->kind == DIRECTIVE_LAYOUT
            ? place >= subject->last->axes.count
            : needs_points && axes_contain(subject->main->reduced, subject->loops.items[place]))
      fail_at(subject->scope, wanted.position,
              "'%s' cannot take this axis, as '%s' gathers its terms along it",
              directive_info(syntax->kind)->name, subject->name);
    if (axes_contain(axes, domain.items[place]))
      fail_at(subject->scope, wanted.position, "this axis of '%s' is named twice", subject->name);
    PUSH(subject->scope->ir->arena, axes, domain.items[place]);
  }
  return axes;
}

static int evaluate_size(const SteeredValue *subject, const Node *node) {
  if (!node)
    return 0;
  Object object = evaluate(subject->scope, node);
  int64_t size = object_integer(subject->scope, &object, "a directive's size");
  if (size < 1 || size > LARGEST_DIRECTIVE_SIZE)
    fail_at(subject->scope, node->token.position, "a directive's size is from 1 to %d",
            LARGEST_DIRECTIVE_SIZE);
  return (int)size;
}

static Directive start_directive(const DirectiveSyntax *syntax) {
  return (Directive){syntax->kind, .consumer = syntax->consumer, .device = syntax->device,
                     .position = syntax->position};
}

// The value's own directive of that kind, or NULL.
static const DirectiveSyntax *find_own(const SteeredValue *subject, DirectiveKind kind,
                                       Device device) {
  FOR_EACH (syntax, subject->schedule)
    if (syntax.kind == kind && same_name(syntax.value, subject->name) &&
        devices_meet(syntax.device, device))
      return &subject->schedule.items[syntax_at];
  return NULL;
}

// The last stage's axes in the order of the loops: those that `order` names trade places.
static Axes axes_in_order(const SteeredValue *subject, Device device) {
  const DirectiveSyntax *order = find_own(subject, DIRECTIVE_ORDER, device);
  Axes own = {subject->loops.items, subject->last->axes.count, 0};
  Axes named = axes_among(order ? find_axes(subject, order, subject->main) : (Axes){0}, own);
  Axes ordered = {0};
  int next = 0;
  FOR_EACH (axis, own)
    PUSH(subject->scope->ir->arena, ordered,
         subject->last->axes
             .items[axes_contain(named, axis) ? axes_find(own, named.items[next++]) : axis_at]);
  return ordered;
}

// As in Halide, the loops from the outermost to the named one go over blocks. An axis without a
// `tile` has blocks of one point.
static Directives list_blocks(const SteeredValue *subject, const DirectiveSyntax *request) {
  const DirectiveSyntax *tile = find_own(subject, DIRECTIVE_TILE, request->device);
  Axes axes = axes_in_order(subject, request->device);
  int *sizes = NEW_ARRAY(subject->scope->ir->arena, int, axes.count);
  int count = 0;
  for (int i = 0; tile && i < tile->axes.count; i++) {
    int place = find_axis(subject, tile->axes.items[i]);
    if (place >= axes.count)
      continue;
    place = axes_find(axes, subject->last->axes.items[place]);
    sizes[place] = evaluate_size(subject, tile->axes.items[i].size);
    count = place < count ? count : place + 1;
  }
  if (request->axes.count)
    count = axes_find(axes, find_axes(subject, request, subject->last).items[0]) + 1;
  Directives blocks = {0};
  Directive block = start_directive(request);
  block.kind = DIRECTIVE_BLOCK;
  for (int i = 0; i < count; i++) {
    block.axes = axes_of(axes.items[i]);
    block.size = sizes[i] ? sizes[i] : 1;
    PUSH(subject->scope->ir->arena, blocks, block);
  }
  if (!count)
    PUSH(subject->scope->ir->arena, blocks, block);
  return blocks;
}

static void add_blocks(const SteeredValue *subject, const DirectiveSyntax *request) {
  if (!subject->last->axes.count)
    fail_at(subject->scope, request->position,
            "'%s' has no axes, so it has no blocks to compute '%s' in", subject->name,
            request->value);
  Directives blocks = list_blocks(subject, request);
  assert(blocks.items);
  const Directive *innermost = NULL;
  FOR_EACH (earlier, subject->last->directives)
    if (earlier.kind == DIRECTIVE_BLOCK)
      innermost = &subject->last->directives.items[earlier_at];
  if (innermost && (!same_name(innermost->consumer, subject->name) ||
                    !axes_same(innermost->axes, LAST(blocks).axes)))
    fail_at(subject->scope, request->position,
            "line %d computes a value in another loop of '%s'; all must share one",
            innermost->position.line, subject->name);
  if (innermost && (innermost->device == request->device || innermost->device == DEVICE_ANY))
    return;
  FOR_EACH (block, blocks) {
    block.device = !innermost                        ? block.device
                   : innermost->device == DEVICE_CPU ? DEVICE_GPU
                                                     : DEVICE_CPU;
    stage_add_directive(subject->last, block);
  }
}

static bool is_blocked(const SteeredValue *subject, const Var *axis) {
  int place = axes_find(subject->loops, axis);
  FOR_EACH (block, subject->last->directives)
    if (block.kind == DIRECTIVE_BLOCK && place < subject->last->axes.count &&
        axes_contain(block.axes, subject->last->axes.items[place]))
      return true;
  return false;
}

// What no kernel could obey.
static void check_tile(const SteeredValue *subject, const DirectiveSyntax *syntax, int size) {
  const DirectiveSyntax *lanes = find_own(subject, DIRECTIVE_VECTORIZE, syntax->device);
  AxisSyntax axis = syntax->axes.items[0];
  if (syntax->kind == DIRECTIVE_VECTORIZE &&
      (size == 1 || size > MOST_STEERED_LANES || (size & (size - 1))))
    fail_at(subject->scope, axis.size->token.position,
            "'vectorize' takes a power of two of points at once, from 2 to %d", MOST_STEERED_LANES);
  if (syntax->kind != DIRECTIVE_UNROLL)
    return;
  if (size == 1 || size > MOST_STEERED_COPIES)
    fail_at(subject->scope, axis.size->token.position, "'unroll' makes from 2 to %d copies",
            MOST_STEERED_COPIES);
  if (lanes && find_axis(subject, lanes->axes.items[0]) == find_axis(subject, axis))
    fail_at(subject->scope, axis.position,
            "this axis is in the lanes; for several vectors at once, give 'vectorize' their "
            "points, as in {x: 32}");
}

static void add_directive(const SteeredValue *subject, const DirectiveSyntax *syntax) {
  const DirectiveInfo *info = directive_info(syntax->kind);
  Directive directive = start_directive(syntax);
  bool shares_blocks =
      syntax->kind == DIRECTIVE_PARALLEL && stage_directive(subject->last, DIRECTIVE_BLOCK);
  Stage *stage = info->steers_loops && !shares_blocks ? subject->main : subject->last;
  Axes axes = info->has_consumer ? (Axes){0} : find_axes(subject, syntax, stage);
  if (!info->has_size) {
    directive.axes = axes_among(axes, stage_domain(stage));
    stage_add_directive(stage, directive);
  }
  for (int i = 0; info->has_size && i < axes.count; i++) {
    directive.axes = axes_of(axes.items[i]);
    directive.size = evaluate_size(subject, syntax->axes.items[i].size);
    check_tile(subject, syntax, directive.size);
    if (axes_meet(directive.axes, stage_domain(stage)) &&
        (syntax->kind != DIRECTIVE_TILE || !is_blocked(subject, axes.items[i])))
      stage_add_directive(stage, directive);
  }
  if (syntax->kind ==
      DIRECTIVE_LAYOUT) // a value that stayed in its reader's kernel would have none
    stage_add_directive(stage, (Directive){DIRECTIVE_STORE, .device = syntax->device,
                                           .position = syntax->position});
  if (syntax->kind == DIRECTIVE_INLINE || syntax->kind == DIRECTIVE_COMPUTE_AT)
    FOR_EACH (reduction, subject->reductions)
      stage_add_directive(reduction, directive);
}

// What a called op has said about its result gives way, but others may rely on its blocks.
static void forget_directives(Stage *stage) {
  Directives all = stage->directives;
  stage->directives = (Directives){0};
  FOR_EACH (directive, all)
    if (directive.kind == DIRECTIVE_BLOCK)
      stage_add_directive(stage, directive);
}

// Says whether the statement made the tensor's stage, and for that tensor alone.
static bool find_stages(SteeredValue *subject, const Tensor *tensor, int first_stage) {
  const Function *function = subject->scope->builder.function;
  subject->fresh = (Map){.arena = function->ir->arena};
  for (int i = first_stage; i < function->stages.count; i++)
    map_add(&subject->fresh, function->stages.items[i]);
  if (!map_get(&subject->fresh, tensor->stage) || tensor->stage->repeat ||
      tensor->stage->field_count > 1)
    return false;
  subject->last = tensor->stage;
  if (subject->last->kind == STAGE_MAP || subject->last->kind == STAGE_SCATTER)
    find_reductions(subject, subject->last);
  subject->main = subject->reductions.count == 1 ? subject->reductions.items[0] : subject->last;
  subject->loops = list_loops(subject->last, subject->main);
  return true;
}

static void add_handle(SteeredValue subject, const Node *name, int first_stage) {
  Function *function = subject.scope->builder.function;
  const Object *object = &scope_find(subject.scope, subject.name)->object;
  Handle handle = {subject.name, .position = name->token.position};
  if (object->kind == OBJECT_VALUE && object->value.tensor &&
      find_stages(&subject, object->value.tensor, first_stage)) {
    handle.stage_name = stage_name(subject.main);
    handle.stage_position = subject.main->position;
    Axes axes = stage_domain(subject.main);
    FOR_EACH (axis, axes) {
      int place = axes_find(subject.loops, axis);
      PUSH(function->ir->arena, handle.labels,
           place < 0 ? NULL : axis_label(&subject, subject.loops, place));
    }
  }
  PUSH(function->ir->arena, function->handles, handle);
}

// Gives the tensor that the name then stands for. One that is older than the statement, or that
// comes with other results, has a copy steered in its place.
static Tensor *steer_tensor(SteeredValue subject, Tensor *tensor, int first_stage) {
  Function *function = subject.scope->builder.function;
  if (!find_stages(&subject, tensor, first_stage)) {
    function->ir->position = subject.statement->token.position;
    builder_append(&subject.scope->builder, stage_copy(tensor), TRUSTED);
    tensor = LAST(function->stages)->fields[0].tensor;
    tensor->name = subject.name;
    find_stages(&subject, tensor, first_stage);
  }
  assert(subject.last && subject.main);
  forget_directives(subject.last);
  forget_directives(subject.main);
  FOR_EACH (syntax, subject.schedule)
    if (same_name(syntax.consumer, subject.name))
      add_blocks(&subject, &syntax);
  FOR_EACH (syntax, subject.schedule)
    if (same_name(syntax.value, subject.name))
      add_directive(&subject, &syntax);
  return tensor;
}

static _Noreturn void refuse_object(const SteeredValue *subject, const Object *object) {
  const DirectiveSyntax *first = subject->schedule.items;
  while (!same_name(first->value, subject->name) && !same_name(first->consumer, subject->name))
    first++;
  fail_at(subject->scope, first->position, "only tensors can be steered, and on line %d '%s' is %s",
          subject->statement->token.position.line, subject->name,
          object->kind == OBJECT_VALUE ? "a number" : object_text(subject->scope, object));
}

static void steer_name(SteeredValue subject, int first_stage) {
  Scope *scope = subject.scope;
  Binding binding = *scope_find(scope, subject.name);
  Value *value = &binding.object.value;
  if (binding.object.kind != OBJECT_VALUE || !value->tensor)
    refuse_object(&subject, &binding.object);
  subject.rank = value_rank(*value);
  value->tensor = steer_tensor(subject, value->tensor, first_stage);
  value->rounded = NULL;
  if (value->imaginary) {
    Value *imaginary = arena_copy(scope->ir->arena, value->imaginary, sizeof(Value));
    imaginary->tensor = steer_tensor(subject, imaginary->tensor, first_stage);
    value->imaginary = imaginary;
  }
  scope_bind(scope, subject.name, binding);
}

void steer_assignment(Scope *scope, const Statement *statement, int first_stage) {
  const OpSyntax *op = scope->op->syntax; // a formula has none
  if (!op || scope->on_elements || builder_is_for_gradient(&scope->builder))
    return;
  Nodes names = {0};
  list_targets(scope->ir->arena, statement->target, &names);
  FOR_EACH (name, names) {
    SteeredValue subject = {scope, op->schedule, statement, .name = name->token.text};
    if (map_get(&op->steered, name))
      steer_name(subject, first_stage);
    if (!scope->caller)
      add_handle(subject, name, first_stage);
  }
}
