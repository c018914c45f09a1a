// A dot product instruction takes two or four narrow terms as one word. One load gives that word
// only if each row is a whole number of words, and otherwise it is put together term by term. So a
// product over an open number of terms gets a copy for such sizes (multiversioning):
//
//   kernel when K % 4 == 0        with 4 * (K // 4) in place of K, which shows the factor
//   kernel when K % 4 != 0        as before
#include "ir/tensor/conditions.h"
#include "passes/guards/guards.h"
#include "passes/schedule/contraction.h"
#include "passes/schedule/copies.h"
#include "passes/schedule/products/products.h"
#include "passes/schedule/schedule.h"

enum { MOST_TERMS_IN_A_WORD = 4 };

static int word_loads_of(const Kernel *kernel, const Target *target) {
  Product product = {kernel->stages.items[0], .target = target};
  return find_contraction(product.stage, &product.rows, &product.columns)
             ? count_word_loads(&product)
             : -1;
}

// NULL if there can be no such call.
static Kernel *copy_for_multiples(const Kernel *kernel, const Var *size, int factor) {
  Ir *ir = size->index->ir;
  const Index *divisor = index_constant(ir, factor);
  const Expr *is_multiple = condition_equal(index_mod(size->index, divisor), index_constant(ir, 0));
  if (decide(facts_assume(ir->facts, kernel->when, true), is_multiple) == NEVER)
    return NULL;
  Rewriter copier = rewriter_create(ir, NULL, NULL);
  map_put(&copier.vars, size, index_mul(divisor, index_div(size->index, divisor)));
  Kernel *copy = kernel_rewrite(&copier, kernel);
  copy->when = is_multiple;
  return copy;
}

// Its `when` has only the new condition.
static Kernel *find_best_copy(const Kernel *kernel, const Target *target) {
  int most = word_loads_of(kernel, target);
  Kernel *best = NULL;
  FOR_EACH (axis, kernel->stages.items[0]->reduced) {
    const Var *size = index_is_fixed(axis->end) ? index_as_var(axis->end) : NULL;
    for (int factor = 2; size && most >= 0 && factor <= MOST_TERMS_IN_A_WORD; factor *= 2) {
      Kernel *copy = copy_for_multiples(kernel, size, factor);
      int count = copy ? word_loads_of(copy, target) : 0;
      best = count > most ? copy : best;
      most = count > most ? count : most;
    }
  }
  return best;
}

static bool split_by_words(Variant *variant, Kernel *kernel, void *state) {
  (void)state;
  Arena *arena = variant->body->ir->arena;
  bool is_open =
      !kernel->root && choices_are_empty(&kernel->choices) && is_finished_in_place(kernel);
  Kernel *whole = is_open ? find_best_copy(kernel, &variant->target) : NULL;
  if (whole) {
    const Expr *is_whole = whole->when;
    whole->when = expr_both(kernel->when, is_whole);
    kernel->when = expr_both(kernel->when, expr_unary(PRIM_NOT, is_whole));
    PUSH(arena, variant->schedule->kernels, whole);
  }
  PUSH(arena, variant->schedule->kernels, kernel);
  return whole;
}

bool split_whole_words(Variant *variant) {
  return !variant->target.is_gpu && rebuild_kernels(variant, split_by_words, NULL);
}
