// Statistics in one pass. A sum whose terms need an earlier reduction of the same row would read
// that row again. Two kinds can instead keep a running state beside the earlier reduction, and be
// corrected when the row ends:
//
//   sum((t - m) ** 2)  = squares + count * (mean - m) ** 2     after Welford, merged as by Chan
//   sum(exp(t - m))    = total * exp(top - m)                  after Milakov and Gimelshein
#include <float.h>

#include "passes/schedule/gpu/gpu.h"
#include "passes/tensor/shift.h"

typedef struct Rewrite {
  Stage *sum, *running;
  const Expr *term, *center; // the `t` and the `m`
} Rewrite;

static const Expr *operate(const Expr *a, Prim prim, const Expr *b) {
  return expr_binary(prim, a, b);
}

static const Expr *add_state(const Rewrite *rewrite, const char *name, const Expr *value,
                             double initial, const Expr *merge) {
  return tensor_at(stage_add_field(rewrite->running, name, value,
                                   expr_float(value->ir, value->type, initial), merge),
                   rewrite->running->axes);
}

static const Expr *follow_moments(const Rewrite *rewrite) {
  enum { COUNT, MEAN, SQUARES, FIELDS };
  Ir *ir = rewrite->term->ir;
  DType type = rewrite->term->type;
  const Expr *one = expr_int(ir, type, 1);
  const Expr *own[FIELDS];
  const Expr *other[FIELDS];
  for (int i = 0; i < FIELDS; i++) {
    own[i] = expr_state(ir, type, i);
    other[i] = expr_other(ir, type, i);
  }
  const Expr *count = operate(own[COUNT], PRIM_ADD, one);
  const Expr *step = operate(rewrite->term, PRIM_SUB, own[MEAN]);
  const Expr *mean = expr_ternary(PRIM_FMA, step, operate(one, PRIM_DIV, count), own[MEAN]);
  const Expr *squares =
      expr_ternary(PRIM_FMA, step, operate(rewrite->term, PRIM_SUB, mean), own[SQUARES]);

  const Expr *counts = operate(own[COUNT], PRIM_ADD, other[COUNT]);
  const Expr *gap = operate(other[MEAN], PRIM_SUB, own[MEAN]);
  const Expr *move =
      operate(gap, PRIM_MUL, operate(other[COUNT], PRIM_DIV, operate(counts, PRIM_MAX, one)));
  const Expr *both = expr_ternary(PRIM_FMA, move, operate(gap, PRIM_MUL, own[COUNT]),
                                  operate(own[SQUARES], PRIM_ADD, other[SQUARES]));

  count = add_state(rewrite, "count", count, 0, counts);
  mean = add_state(rewrite, "mean", mean, 0, operate(own[MEAN], PRIM_ADD, move));
  squares = add_state(rewrite, "squares", squares, 0, both);
  gap = operate(mean, PRIM_SUB, rewrite->center);
  return expr_ternary(PRIM_FMA, operate(count, PRIM_MUL, gap), gap, squares);
}

typedef struct Exponentials {
  const Expr *top, *total; // the sum of their terms less the top
} Exponentials;

// A top is never -inf. Two that are +inf make NaN, as they do less their own maximum.
static Exponentials join_exponentials(Exponentials a, Exponentials b, bool keeps_infinity) {
  const Expr *rises = operate(a.top, PRIM_LT, b.top);
  const Expr *gap = expr_unary(PRIM_NEG, expr_unary(PRIM_ABS, operate(a.top, PRIM_SUB, b.top)));
  if (keeps_infinity)
    gap = expr_select(operate(a.top, PRIM_EQ, b.top), expr_int(gap->ir, gap->type, 0), gap);
  const Expr *scale = expr_unary(PRIM_EXP_NONPOSITIVE, gap);
  const Expr *added = expr_is_number(b.total, 1) ? operate(scale, PRIM_ADD, a.total)
                                                 : expr_ternary(PRIM_FMA, b.total, scale, a.total);
  return (Exponentials){expr_select(rises, b.top, a.top),
                        expr_select(rises, expr_ternary(PRIM_FMA, a.total, scale, b.total), added)};
}

static const Expr *follow_exponentials(const Rewrite *rewrite) {
  Ir *ir = rewrite->term->ir;
  DType type = rewrite->term->type;
  bool keeps_infinity = !load_producer(rewrite->center, STAGE_REDUCE);
  Exponentials own = {expr_state(ir, type, 0), expr_state(ir, type, 1)};
  Exponentials update =
      join_exponentials(own, (Exponentials){rewrite->term, expr_int(ir, type, 1)}, keeps_infinity);
  Exponentials merge = join_exponentials(
      own, (Exponentials){expr_other(ir, type, 0), expr_other(ir, type, 1)}, keeps_infinity);
  const Expr *top = add_state(rewrite, "top", update.top, -FLT_MAX, merge.top);
  const Expr *total = add_state(rewrite, "total", update.total, 0, merge.total);
  return operate(total, PRIM_MUL, expr_unary(PRIM_EXP, operate(top, PRIM_SUB, rewrite->center)));
}

// The reduction of the same terms that a value of the row comes from, or NULL.
static Stage *find_source(const Rewrite *rewrite, const Expr *value, Prim prim) {
  Exprs nodes = expr_nodes(value);
  FOR_EACH (node, nodes) {
    const Stage *map = load_producer(node, STAGE_MAP);
    Stage *stage =
        map ? find_source(rewrite, map->fields[0].value, prim) : load_producer(node, STAGE_REDUCE);
    const Expr *update = stage ? stage->fields[0].value : NULL;
    if (update && expr_is_prim(update, prim) && update->operands[0]->kind == EXPR_STATE &&
        update->operands[1] == rewrite->term && axes_same(stage->reduced, rewrite->sum->reduced) &&
        axes_same(stage->axes, rewrite->sum->axes))
      return stage;
  }
  return NULL;
}

// A mean comes from a quotient, so that no sum of whole numbers stops being exact.
static bool has_fraction(const Expr *center) {
  Exprs nodes = expr_nodes(through_map(center));
  FOR_EACH (node, nodes)
    if (expr_is_prim(node, PRIM_DIV) || expr_is_prim(node, PRIM_MUL))
      return true;
  return false;
}

static void insert_after(Kernel *kernel, const Stage *earlier, Stage *added) {
  Stages all = kernel->stages;
  kernel->stages = (Stages){0};
  FOR_EACH (stage, all)
    kernel->stages = stages_joined(
        kernel->stages,
        stage == earlier ? stages_joined(stages_of(stage), stages_of(added)) : stages_of(stage));
}

static void take_in_one_pass(Kernel *kernel, Stage *sum) {
  Ir *ir = stage_context(sum);
  const Expr *added = through_map(added_term(sum->fields[0].value));
  bool is_square = expr_is_prim(added, PRIM_MUL) && added->operands[0] == added->operands[1];
  if (!is_square && !expr_is_prim(added, PRIM_EXP) && !expr_is_prim(added, PRIM_EXP_NONPOSITIVE))
    return;
  const Expr *difference = through_map(added->operands[0]);
  if (!expr_is_prim(difference, PRIM_SUB) || axes_meet(difference->operands[1]->axes, sum->reduced))
    return;
  Rewrite rewrite = {sum, stage_create(ir, STAGE_REDUCE, sum->axes, sum->reduced),
                     difference->operands[0], difference->operands[1]};
  const Stage *source = find_source(&rewrite, rewrite.center, is_square ? PRIM_ADD : PRIM_MAX);
  if (!source || (is_square && !has_fraction(rewrite.center)))
    return;
  rewrite.running->position = sum->position;
  const Expr *value = (is_square ? follow_moments : follow_exponentials)(&rewrite);
  const Expr *has_terms = condition_less(index_constant(ir, 0), count_points(ir, sum->reduced));
  sum->fields[0] = (Field){sum->fields[0].tensor,
                           .value = expr_select(has_terms, value, sum->fields[0].initial)};
  sum->kind = STAGE_MAP;
  sum->reduced = (Axes){0};
  insert_after(kernel, source, rewrite.running);
}

void take_statistics_in_one_pass(Kernel *kernel) {
  Stages all = kernel->stages;
  FOR_EACH (stage, all)
    if (stage->kind == STAGE_REDUCE && stage_has_f32_sum(stage) && axes_are_plain(stage->reduced) &&
        !stage->directives.count)
      take_in_one_pass(kernel, stage);
  kernel->stages = stages_in_use(kernel->stages);
}
