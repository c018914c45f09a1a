// The lengths of a function that is being built.
#include "ir/numpy/lengths.h"

#include "ir/numpy/late_checks.h"
#include "ir/numpy/padding.h"
#include "ir/numpy/real_sizes.h"

enum { MAX_LENGTHS = 256 };

Lengths *lengths_of(Builder *builder) {
  Ir *ir = builder->ir;
  Function *function = builder->function;
  if (!function->lengths) {
    function->lengths = NEW(ir->arena, Lengths);
    function->lengths->position = symbol_create(ir, "position", (Interval){0, MAX_DIMENSION});
    function->lengths->compactions.arena = ir->arena;
  }
  return function->lengths;
}

const Length *length_find(Builder *builder, const Expr *key, const Index *most) {
  const Lengths *lengths = lengths_of(builder);
  FOR_EACH (length, lengths->all)
    if (length.blocks && length.key == key && length.most == most)
      return &lengths->all.items[length_at];
  return NULL;
}

const Length *length_add(Builder *builder, Length length) {
  Arena *arena = builder->ir->arena;
  Lengths *lengths = lengths_of(builder);
  if (lengths->all.count == MAX_LENGTHS)
    builder_fail(builder, "an op may have at most %d sizes that depend on the data; split it",
                 MAX_LENGTHS);
  Position position = builder->ir->position;
  length.symbol = length_symbol_create(
      arena_format(arena, "(length at %d:%d)", position.line, position.column), length.most);
  PUSH(arena, lengths->all, length);
  return &LAST(lengths->all);
}

// The bound of a length may use the lengths before it.
const Index *size_largest(const Builder *builder, const Index *size) {
  FOR_EACH_REVERSED (length, builder->function->lengths->all)
    size = largest_along(size, length.symbol);
  return size;
}

static void note_newest(void *newest, const Atom *leaf) {
  if (leaf->var && leaf->var->is_length && leaf->var->id > *(int *)newest)
    *(int *)newest = leaf->var->id;
}

bool size_has_length_since(const Builder *builder, const Index *size, int first) {
  const Lengths *lengths = builder->function->lengths;
  int newest = -1;
  index_visit(size, note_newest, &newest);
  return lengths && first < lengths->all.count && newest >= lengths->all.items[first].symbol->id;
}

void settle_lengths_since(Builder *builder, int first, Stages *stages) {
  const Lengths *lengths = builder->function->lengths;
  for (int i = lengths ? lengths->all.count - 1 : -1; i >= first; i--)
    if (!give_real_size(builder, &lengths->all.items[i], stages))
      pad_to_largest(*stages, lengths->all.items[i].symbol, lengths->all.items[i].count);
}

void settle_lengths(Builder *builder) {
  Function *function = builder->function;
  if (!function->lengths)
    return;
  FOR_EACH (param, function->params)
    for (int i = 0; param->tensor && i < param->tensor->rank; i++)
      if (index_has_length(param->tensor->shape[i]))
        fail(builder->ir->diagnostics, param->position,
             "the size of '%s' depends on the data; declare it with a bound, as in %s[K <= N]",
             param->name, type_name(param->type));
  keep_late_checks(builder, 0);
  settle_lengths_since(builder, 0, &function->stages);
  function->lengths = NULL;
}
