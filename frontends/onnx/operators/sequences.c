// Sequences and optionals, which exist only at compile time. A sequence is a tuple, so an operator
// that gives one wraps it in the tuple of its outputs.
#include <inttypes.h>

#include "frontends/onnx/operators/movement.h"
#include "ir/numpy/movement.h"

// The formula sees `at`, which counts from the start. `spare` is 1 if it may be the length.
static Object edit(Site *site, int spare) {
  int length = site_evaluate(site, "sequence").tuple.count;
  int64_t at = site_has(site, "position") ? site_integer(site, "position") : length - 1 + spare;
  if (at < -length || at >= length + spare)
    site_refuse(site, "a sequence of %d tensors has no position %" PRId64, length, at);
  site_let_integer(site, "at", at < 0 ? at + length : at);
  return site_formula(site);
}

static Object import_at_item(Site *site) {
  return edit(site, 0);
}

static Object import_between_items(Site *site) {
  return edit(site, 1);
}

static Object import_split(Site *site) {
  Value input = site_value(site, "input");
  int axis = site_axis(site, "axis", value_rank(input));
  site_require_rank(site, "split", 0, 1);
  Sizes sizes = {0};
  if (site_has(site, "split") && site_shape(site, "split").count) {
    sizes = site_sizes(site, "split");
  } else {
    int64_t each = site_has(site, "split") ? site_integer(site, "split") : 1;
    int64_t left = site_integer(site, "input.shape[axis]");
    if (each < 1 || left / each > MAX_TUPLE)
      site_refuse(site, "it must give at most %d parts, of a positive size", MAX_TUPLE);
    for (; left > 0; left -= each)
      PUSH(site->ir->arena, sizes, index_constant(site->ir, left < each ? left : each));
  }
  Values parts = split_along(site->builder, input, axis, sizes);
  bool drops_axis = site_holds(site, "split is None and not keepdims");
  for (int i = 0; drops_axis && i < parts.count; i++)
    parts.items[i] = value_squeeze(site->builder, parts.items[i], 1U << axis);
  scope_define(&site->scope, "parts", site_results(site, parts));
  return site_evaluate(site, "(parts,)");
}

static Object import_content(Site *site) {
  if (!site_has(site, "input"))
    site_refuse(site, "the optional is empty");
  return site_formula(site);
}

// clang-format off
const Operator onnx_sequences[] = {
  {"SequenceEmpty", 11, "", "dtype:int?", .formula = "((),)"},
  {"SequenceConstruct", 11, "inputs*", "", .formula = "(inputs,)"},
  {"SequenceLength", 11, "sequence:sequence", "", .formula = "len(sequence)"},
  {"SequenceAt", 11, "sequence:sequence position:index", "", import_at_item, "sequence[at]"},
  {"SequenceErase", 11, "sequence:sequence position:index?", "", import_at_item,
   "(sequence[:at] + sequence[at + 1:],)"},
  {"SequenceInsert", 11, "sequence:sequence tensor position:index?", "", import_between_items,
   "(sequence[:at] + (tensor,) + sequence[at:],)"},
  {"SplitToSequence", 11, "input split:index?", "axis=0 keepdims=1", .import = import_split},
  {"ConcatFromSequence", 11, "sequence:sequence", "axis:int new_axis=0",
   .formula = "stack(sequence, axis) if new_axis else concatenate(sequence, axis)"},

  {"Optional", 15, "input:object?", "type:type?", .formula = "(input,)"},
  {"OptionalHasElement", 15, "input:object?", "", .formula = "input is not None"},
  {"OptionalGetElement", 15, "input:object", "", import_content, "(input,)"},
  {0},
};
// clang-format on
