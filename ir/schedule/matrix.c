// Finds the product in a matrix loop, and holds its loops and factors to the unit's record.
#include "ir/schedule/matrix.h"

enum { ALIGNED_ROW = 16 }; // bytes, for `ldmatrix`

bool matrix_operands(const MatrixUnit *unit, const Stage *stage, const Expr *operands[2]) {
  if (!summed_factors(stage, operands) || !stage->fields[0].merge || operands[0]->type != unit->sum)
    return false;
  for (int i = 0; i < 2 && !matrix_unit_takes(unit, unit->sum, unit->sum); i++) {
    if (!expr_is_prim(operands[i], PRIM_CAST))
      return false;
    operands[i] = operands[i]->operands[0];
  }
  return matrix_unit_takes(unit, operands[0]->type, operands[1]->type);
}

static bool cuts(const Nest *loop, const Var *axis, Role role, int step) {
  return loop->axis && loop->axis == axis && loop->role == role && index_is(loop->step, step) &&
         (role == ROLE_LANES || loop->tail == TAIL_ROUND_UP);
}

// Follows one axis's loops outwards from `loop`, and returns the last of them; NULL if they are not
// those of the owners. Fragments are loaded for two periods at once.
static const Nest *match_owners(const Nest *loop, Owners owners) {
  const Var *axis = loop->axis;
  if (owners.run > 1 && !cuts(loop, axis, ROLE_LANES, owners.run))
    return NULL;
  const Nest *threads = owners.run > 1 ? loop->parent : loop;
  return cuts(threads, axis, ROLE_THREADS, owners.run) && threads->count == owners.threads &&
                 threads->thread_stride == owners.thread_stride &&
                 cuts(threads->parent, axis, ROLE_UNROLLED, owners_period(owners)) &&
                 threads->parent->count % 2 == 0
             ? threads->parent
             : NULL;
}

// The stage without the products of further left factors, which go to `more`.
static Stage first_product(const Stage *stage, Exprs *more) {
  Stage rest = *stage;
  for (const Expr *value = stage->fields[0].value;
       expr_is_prim(value, PRIM_FMA) && expr_is_prim(value->operands[2], PRIM_FMA) &&
       value->operands[1] == value->operands[2]->operands[1] &&
       expr_is_prim(value->operands[0], PRIM_CAST);
       rest.fields[0].value = value = value->operands[2])
    PUSH(value->ir->arena, *more, value->operands[0]->operands[0]);
  return rest;
}

MatrixProduct matrix_product(const Compute *leaf) {
  const Nest *matrix = nest_around(leaf->parent, ROLE_MATRIX);
  const Nest *columns = match_owners(leaf->parent, matrix->unit->columns);
  const Nest *rows = columns ? match_owners(columns->parent, matrix->unit->rows) : NULL;
  const Expr *operands[2];
  Exprs more = {0};
  Stage first = first_product(leaf->stage, &more);
  if (!rows || rows->axis == columns->axis || !matrix_operands(matrix->unit, &first, operands))
    return (MatrixProduct){0};
  int left = axes_contain(operands[0]->axes, rows->axis) ? 0 : 1;
  FOR_EACH (factor, more)
    if (left || factor->type != operands[0]->type || matrix->unit->panel)
      return (MatrixProduct){0};
  return (MatrixProduct){leaf->stage,        matrix, rows, columns, operands[left],
                         operands[1 - left], more};
}

// One instruction takes all the columns, and each warp has its own rows of them.
static bool fills_warpgroups(MatrixProduct product) {
  const MatrixUnit *unit = product.matrix->unit;
  const Nest *warps = product.rows->parent;
  int height = unit->m / (unit->threads / WARP_THREADS);
  int width = product.columns->count * owners_period(unit->columns);
  return width % unit->n == 0 && width <= unit->widest &&
         product.rows->count * owners_period(unit->rows) == height &&
         warps->axis == product.rows->axis && warps->role == ROLE_THREADS &&
         index_is(warps->step, height) && warps->thread_stride == WARP_THREADS &&
         warps->count * height % unit->m == 0 && warps->parent == product.matrix;
}

// The unit still reads one stage of the pipeline while the threads start on the next.
static bool has_spare_stage(const Nest *matrix) {
  const Nest *pipeline = matrix->parent;
  return pipeline->pipeline_stages > 2 && pipeline->axis == matrix->axis &&
         pipeline->step == matrix->step && LAST(pipeline->body).loop == matrix;
}

static bool lies_as_read(const Kernel *kernel, const Expr *factor, const Nest *matrix) {
  const Stage *pack = factor->kind == EXPR_LOAD ? factor->tensor->stage : NULL;
  const Compute *copy = pack ? nest_find(kernel->root, pack) : NULL;
  if (!copy || copy->local.space != MEMORY_SHARED || !axes_contain(pack->axes, matrix->axis))
    return false;
  if (matrix->unit->place == FACTORS_IN_FRAGMENTS)
    return !local_has_panels(copy->local) &&
           copy->local.elements * type_bytes(factor->type) % ALIGNED_ROW == 0;
  return copy->local.layout == LOCAL_SWIZZLED && copy->local.elements == matrix->unit->panel &&
         kernel_home(kernel, pack) == matrix->parent;
}

// The rule for private locals sees to it that the warps have the same rows.
static bool is_held_as_read(const Kernel *kernel, const Expr *factor, MatrixProduct product) {
  const MatrixUnit *unit = product.matrix->unit;
  const Stage *map = load_producer(factor, STAGE_MAP);
  const Compute *leaf = map ? nest_find(kernel->root, map) : NULL;
  const Nest *terms = leaf ? match_owners(leaf->parent, unit->columns) : NULL;
  const Nest *rows = terms ? match_owners(terms->parent, unit->rows) : NULL;
  return rows && unit->place == FACTORS_IN_FRAGMENTS && type_bytes(factor->type) == 2 &&
         leaf->local.space == MEMORY_PRIVATE && terms->axis == product.matrix->axis &&
         rows->axis == product.rows->axis && factor == tensor_at(factor->tensor, map->axes) &&
         nest_thread_bits(terms->parent, NULL, axes_of(terms->axis)) == 0;
}

static bool is_left_factor(const Kernel *kernel, const Expr *factor, MatrixProduct product) {
  return lies_as_read(kernel, factor, product.matrix) || is_held_as_read(kernel, factor, product);
}

const char *matrix_problem(const Kernel *kernel, const Compute *leaf) {
  MatrixProduct product = matrix_product(leaf);
  if (!product.stage)
    return "a matrix loop needs a sum of products that its unit takes, and the unit's own loops";
  const Nest *matrix = product.matrix;
  if (matrix->unit->place == FACTORS_IN_PANELS &&
      (!fills_warpgroups(product) || !has_spare_stage(matrix)))
    return "a warpgroup's matrix loop needs the unit's own loops, and a pipeline of 3 around it";
  if (!index_is(matrix->step, matrix_unit_step(matrix->unit)) ||
      !index_exact_div(axis_extent(matrix->axis), matrix->step) ||
      !axes_same(leaf->stage->reduced, axes_of(matrix->axis)))
    return "a matrix loop takes the one reduced axis in whole steps of its unit";
  bool are_left = is_left_factor(kernel, product.left, product);
  FOR_EACH (factor, product.more)
    are_left = are_left && is_left_factor(kernel, factor, product);
  return are_left && lies_as_read(kernel, product.right, matrix)
             ? NULL
             : "a matrix loop's operands must be shared locals with aligned rows, or swizzled for "
               "a warpgroup";
}

bool nest_ends_in_flight(const Nest *loop) {
  const Nest *last = LAST(loop->body).loop;
  return last && last->unit && last->unit->place == FACTORS_IN_PANELS;
}
