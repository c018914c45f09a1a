// In index notation an element is a load on the current path. Anything else is a new tensor.
#include "frontends/lang/subscripts.h"

#include <inttypes.h>

#include "frontends/lang/expressions.h"
#include "frontends/lang/records.h"
#include "frontends/lang/stores.h"

static const Value *evaluate_bound(Scope *scope, const Node *node) {
  Object bound = evaluate(scope, node);
  if (bound.kind == OBJECT_NONE)
    return NULL;
  Value value = object_value(scope, &bound);
  return arena_copy(scope->ir->arena, &value, sizeof value);
}

static Selector evaluate_selector(Scope *scope, const Node *node) {
  if (node_is_literal(node, TOKEN_ELLIPSIS))
    return (Selector){.kind = SELECT_REST};
  if (node->kind != NODE_SLICE) {
    const Value *at = evaluate_bound(scope, node);
    if (at && scope->index_depth && node->kind == NODE_NAME && type_is_float(at->type))
      builder_fail(&scope->builder, "'%s' is already %s here; give the index another name",
                   node->token.text, value_text(scope->ir, *at));
    return at ? (Selector){.kind = SELECT_AT, .at = *at} : (Selector){.kind = SELECT_NEW_AXIS};
  }
  Selector slice = {.kind = SELECT_SLICE, .start = evaluate_bound(scope, node_part(node, 0))};
  slice.stop = evaluate_bound(scope, node_part(node, 1));
  slice.step = evaluate_bound(scope, node_part(node, 2));
  slice.clips = scope->in_loop && !scope->checks_slices;
  return slice;
}

const Selector *evaluate_selectors(Scope *scope, const Node *node) {
  Selector *selectors = NEW_ARRAY(scope->ir->arena, Selector, node->parts.count);
  for (int i = 1; i < node->parts.count; i++)
    selectors[i - 1] = evaluate_selector(scope, node_part(node, i));
  scope_locate(scope, node);
  return selectors;
}

void check_subscript_count(const Scope *scope, const Node *node, const Shape *shape) {
  if (node->parts.count - 1 != shape->count)
    fail_at(scope, node->token.position,
            "'%s' has the shape %s, so in index notation it takes %d subscript%s, not %d",
            node->token.text, shape_text(scope->ir, shape), shape->count,
            shape->count == 1 ? "" : "s", node->parts.count - 1);
}

static bool is_number(const Selector *selector) {
  return selector->kind == SELECT_AT && !value_rank(selector->at);
}

static void find_position(Scope *scope, const Node *node, const Selector *selectors,
                          const Shape *shape, const Index **subscripts) {
  FOR_EACH (extent, *shape) {
    scope_locate(scope, node_part(node, extent_at + 1));
    if (!is_number(&selectors[extent_at]))
      builder_fail(&scope->builder,
                   "in index notation each subscript is one number; use another index here");
    subscripts[extent_at] =
        element_as_subscript(&scope->builder, value_element(selectors[extent_at].at), extent);
  }
  scope_locate(scope, node);
}

void evaluate_position(Scope *scope, const Node *node, const Shape *shape,
                       const Index **subscripts) {
  check_subscript_count(scope, node, shape);
  find_position(scope, node, evaluate_selectors(scope, node), shape, subscripts);
}

static Value subscript_value(Scope *scope, const Node *node, Value value) {
  const Selector *selectors = evaluate_selectors(scope, node);
  int count = node->parts.count - 1;
  Shape shape = value_shape(value);
  if (!count)
    check_subscript_count(scope, node, &shape);
  bool is_element = scope->index_depth && count == shape.count;
  for (int i = 0; is_element && i < count; i++)
    is_element = is_number(&selectors[i]);
  if (!is_element)
    return value_select(&scope->builder, value, selectors, count);
  const Index *subscripts[MAX_RANK];
  find_position(scope, node, selectors, &shape, subscripts);
  return value_load(value, subscripts, scope->builder.path.here);
}

// A bound of a tuple's slice, clamped to [low, low + count].
static int tuple_bound(Scope *scope, const Node *node, int count, int low, int absent) {
  Object bound = evaluate(scope, node);
  if (bound.kind == OBJECT_NONE)
    return absent;
  int64_t at = object_integer(scope, &bound, "a position in a tuple");
  at += at < 0 ? count : 0;
  return at < low ? low : at > low + count ? low + count : (int)at;
}

static Object slice_tuple(Scope *scope, const Node *slice, Objects tuple) {
  Object given = evaluate(scope, node_part(slice, 2));
  int64_t step = given.kind == OBJECT_NONE ? 1 : object_integer(scope, &given, "a step");
  if (step != 1 && step != -1)
    fail_at(scope, given.position, "the step of a tuple's slice must be 1 or -1");
  int low = step > 0 ? 0 : -1;
  int high = low + tuple.count;
  int start = tuple_bound(scope, node_part(slice, 0), tuple.count, low, step > 0 ? low : high);
  int stop = tuple_bound(scope, node_part(slice, 1), tuple.count, low, step > 0 ? high : low);
  Objects items = {0};
  for (int64_t i = start; (stop - i) * step > 0; i += step)
    PUSH(scope->ir->arena, items, tuple.items[i]);
  return object_of_tuple(scope, items);
}

static Object subscript_tuple(Scope *scope, const Node *node, Objects tuple) {
  if (node->parts.count != 2)
    fail_at(scope, node->token.position, "a tuple takes one subscript");
  if (node_part(node, 1)->kind == NODE_SLICE)
    return slice_tuple(scope, node_part(node, 1), tuple);
  Object position = evaluate(scope, node_part(node, 1));
  int64_t at = object_integer(scope, &position, "a position in a tuple");
  if (at < -tuple.count || at >= tuple.count)
    fail_at(scope, position.position, "there is no item %" PRId64 " in a tuple of %d", at,
            tuple.count);
  return tuple.items[at < 0 ? at + tuple.count : at];
}

static Object subscript_record(Scope *scope, const Node *node, const Record *record) {
  if (node->parts.count != 2 || node_part(node, 1)->kind == NODE_SLICE)
    fail_at(scope, node->token.position, "'%s' takes one name or number as its subscript",
            record->path);
  Object key = evaluate(scope, node_part(node, 1));
  const char *name = key.kind == OBJECT_STRING
                         ? key.string
                         : arena_format(scope->ir->arena, "%" PRId64,
                                        object_integer(scope, &key, "the number of a member"));
  return record_member(scope, record, name, key.position);
}

Object evaluate_subscript(Scope *scope, const Node *node) {
  if (names_target(scope, node_part(node, 0)))
    return object_of_value(scope, read_target(scope, node));
  Object owner = evaluate(scope, node_part(node, 0));
  if (owner.kind == OBJECT_TUPLE)
    return subscript_tuple(scope, node, owner.tuple);
  if (owner.kind == OBJECT_RECORD)
    return subscript_record(scope, node, owner.record);
  return object_of_value(scope, subscript_value(scope, node, object_value(scope, &owner)));
}
