// Operands are contracted two at a time, and each time the pair with the smallest result goes
// first.
#include "ir/numpy/einsum.h"

#include <math.h>
#include <string.h>

#include "ir/numpy/elementwise.h"
#include "ir/numpy/promotion.h"
#include "ir/numpy/reductions.h"
#include "ir/tensor/print.h"

// A label is a letter's code, or for an axis of `...` its distance from the last of them.
enum { LABEL_COUNT = 128, TYPICAL_SIZE = 256 };

typedef LIST(int) Labels;

typedef struct EinsumFactor {
  Value value;
  Labels labels;
} EinsumFactor;

typedef struct Einsum {
  Builder *builder;
  LIST(EinsumFactor) factors;
  Labels result;
  const Index *sizes[LABEL_COUNT];
  int uses[LABEL_COUNT];
  int leading; // the most axes that any `...` stands for
  DType type;
} Einsum;

static bool has_label(Labels labels, int wanted) {
  FOR_EACH (label, labels)
    if (label == wanted)
      return true;
  return false;
}

static bool is_letter(int code) {
  return (code >= 'a' && code <= 'z') || (code >= 'A' && code <= 'Z');
}

static int count_letters(const char *term, size_t length) {
  int count = 0;
  for (size_t i = 0; i < length; i++)
    count += is_letter(term[i]);
  return count;
}

// `leading` is the number of axes that the term's `...` stands for, if it has one.
static Labels read_term(const Einsum *einsum, const char *term, size_t length, int leading) {
  Arena *arena = einsum->builder->ir->arena;
  Labels labels = {0};
  bool has_dots = false;
  for (size_t i = 0; i < length; i++) {
    if (is_letter(term[i])) {
      PUSH(arena, labels, (unsigned char)term[i]);
    } else if (!has_dots && strncmp(term + i, "...", 3) == 0) {
      for (int label = leading - 1; label >= 0; label--)
        PUSH(arena, labels, label);
      has_dots = true;
      i += 2;
    } else if (term[i] != ' ') {
      builder_fail(einsum->builder, "each term of an equation is letters, with at most one '...', "
                                    "as in '...ij,...jk->...ik'");
    }
  }
  return labels;
}

static void note_size(Einsum *einsum, int label, const Index *size) {
  const Index **known = &einsum->sizes[label];
  if (!*known || index_is(*known, 1))
    *known = size;
  else if (!index_is(size, 1) && !sizes_match(einsum->builder, *known, size))
    builder_fail(einsum->builder,
                 "'%.*s' stands for both %s and %s; only a literal 1 stretches, so equate them "
                 "under 'require'",
                 is_letter(label) ? 1 : 3, is_letter(label) ? &(char){(char)label} : "...",
                 index_text(*known), index_text(size));
  einsum->uses[label]++;
}

static void add_factor(Einsum *einsum, Value value, const char *term, size_t length) {
  Builder *builder = einsum->builder;
  int leading = value_rank(value) - count_letters(term, length);
  EinsumFactor factor = {value_settle(builder, value), read_term(einsum, term, length, leading)};
  if (factor.labels.count != value_rank(value))
    builder_fail(builder, "'%.*s' does not fit %s; give a letter for each axis, or use '...'",
                 (int)length, term, value_text(builder->ir, value));
  FOR_EACH (label, factor.labels)
    note_size(einsum, label, value.tensor->shape[label_at]);
  einsum->leading = leading > einsum->leading ? leading : einsum->leading;
  PUSH(builder->ir->arena, einsum->factors, factor);
}

// Without an arrow, the result has the axes of `...` and then the letters that are used once.
static void read_result(Einsum *einsum, const char *arrow) {
  const char *term = arrow ? arrow + 2 : "...";
  einsum->result = read_term(einsum, term, strlen(term), einsum->leading);
  for (int label = 'A'; !arrow && label <= 'z'; label++)
    if (einsum->uses[label] == 1)
      PUSH(einsum->builder->ir->arena, einsum->result, label);
  FOR_EACH (label, einsum->result)
    if (!einsum->uses[label] || has_label((Labels){einsum->result.items, label_at, 0}, label))
      builder_fail(einsum->builder,
                   "each letter of the result must be in an operand, and in the result only once");
  if (einsum->leading && !has_label(einsum->result, 0))
    builder_fail(einsum->builder, "the result needs '...' too; to sum over those axes, use sum");
}

// The labels of a pair that the result or another factor still needs. The two may be one factor.
static Labels labels_kept(const Einsum *einsum, int first, int second) {
  if (einsum->factors.count <= 2)
    return einsum->result;
  Labels kept = {0};
  const Labels pair[] = {einsum->factors.items[first].labels, einsum->factors.items[second].labels};
  for (int i = 0; i < COUNT_OF(pair); i++)
    FOR_EACH (label, pair[i]) {
      bool is_needed = has_label(einsum->result, label);
      FOR_EACH (other, einsum->factors)
        is_needed |= other_at != first && other_at != second && has_label(other.labels, label);
      if (is_needed && !has_label(kept, label))
        PUSH(einsum->builder->ir->arena, kept, label);
    }
  return kept;
}

static double typical_size(const Einsum *einsum, Labels labels) {
  double size = 1;
  FOR_EACH (label, labels) {
    int64_t extent = 0;
    size *= index_as_constant(einsum->sizes[label], &extent) ? (double)extent : TYPICAL_SIZE;
  }
  return size;
}

static const Var *axis_for(const Einsum *einsum, int label) {
  const char *name = arena_format(einsum->builder->ir->arena, "%c", is_letter(label) ? label : 'b');
  return axis_create(name, einsum->sizes[label]);
}

// Labels that have no axis yet get one, which is summed over.
static Value element_of(const Einsum *einsum, EinsumFactor factor, const Var **axes, Axes *summed) {
  Axes own = {0};
  FOR_EACH (label, factor.labels) {
    if (!axes[label])
      PUSH(einsum->builder->ir->arena, *summed, axes[label] = axis_for(einsum, label));
    PUSH(einsum->builder->ir->arena, own, axes[label]);
  }
  return value_promote(einsum->builder, value_at(factor.value, own), einsum->type);
}

static EinsumFactor contract(const Einsum *einsum, int first, int second) {
  Builder *builder = einsum->builder;
  EinsumFactor result = {.labels = labels_kept(einsum, first, second)};
  const Var *axes[LABEL_COUNT] = {0};
  Axes kept = {0};
  Shape shape = {0};
  FOR_EACH (label, result.labels) {
    shape_append(builder, &shape, einsum->sizes[label]);
    PUSH(builder->ir->arena, kept, axes[label] = axis_for(einsum, label));
  }
  Terms terms = {.trust = TRUSTED};
  Value element = element_of(einsum, einsum->factors.items[first], axes, &terms.reduced);
  if (second != first)
    element = value_binary(builder, OP_MULTIPLY, element,
                           element_of(einsum, einsum->factors.items[second], axes, &terms.reduced));
  terms.element = element;
  Reduction sum = {.kind = einsum->type == TYPE_BOOL ? REDUCE_ANY : REDUCE_SUM,
                   .has_type = type_is_integer(einsum->type),
                   .type = einsum->type};
  if (terms.reduced.count)
    element = reduce_terms(builder, sum, terms);
  result.value = value_map(builder, "einsum", kept, element, TRUSTED);
  return result;
}

static void contract_best_pair(Einsum *einsum) {
  int first = 0;
  int second = 0;
  double least = INFINITY;
  for (int i = 0; i < einsum->factors.count; i++)
    for (int j = i + 1; j < einsum->factors.count; j++) {
      double size = typical_size(einsum, labels_kept(einsum, i, j));
      if (size < least || !second) {
        least = size;
        first = i;
        second = j;
      }
    }
  einsum->factors.items[first] = contract(einsum, first, second);
  if (second)
    einsum->factors.items[second] = einsum->factors.items[--einsum->factors.count];
}

Value value_einsum(Builder *builder, const char *equation, Values operands) {
  Einsum einsum = {builder, .type = promote(builder, operands.items, operands.count)};
  const char *arrow = strstr(equation, "->");
  const char *term = arena_string(builder->ir->arena, equation,
                                  arrow ? (size_t)(arrow - equation) : strlen(equation));
  int terms = 1;
  for (const char *at = term; *at; at++)
    terms += *at == ',';
  if (terms != operands.count)
    builder_fail(builder, "the equation has terms for %d operands, but there are %d", terms,
                 operands.count);
  if (terms > MAX_FACTORS)
    builder_fail(builder, "einsum takes at most %d operands; split it", MAX_FACTORS);
  FOR_EACH (operand, operands) {
    size_t length = strcspn(term, ",");
    add_factor(&einsum, operand, term, length);
    term += length + 1;
  }
  read_result(&einsum, arrow);
  do
    contract_best_pair(&einsum);
  while (einsum.factors.count > 1);
  return einsum.factors.items[0].value;
}
