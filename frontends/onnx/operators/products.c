// Matrix products, and determinants.
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "frontends/onnx/broadcast.h"
#include "ir/numpy/einsum.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/movement.h"

enum { LARGEST_DETERMINANT = 32 };

static Object import_matmul(Site *site) {
  site_broadcast_batches(site, "A", "B");
  return site_formula(site);
}

// An axis's label is its letter, or its distance from the end of `...`, which is below any letter.
// Moves past one term of an equation, and says whether it fits the rank.
static bool read_labels(const char **term, int rank, unsigned char *labels) {
  const char *end = *term + strcspn(*term, ",-");
  int unnamed = rank;
  for (const char *at = *term; at < end; at++)
    unnamed -= isalpha((unsigned char)*at) != 0;
  int count = 0;
  for (const char *at = *term; at < end && count < rank; at++) {
    if (isalpha((unsigned char)*at))
      labels[count++] = (unsigned char)*at;
    while (*at == '.' && unnamed > 0 && count < rank)
      labels[count++] = (unsigned char)--unnamed;
  }
  *term = end + (*end == ',');
  return count == rank && !unnamed;
}

// The axes that have one label broadcast. The formula reports a bad equation.
static Object import_einsum(Site *site) {
  Objects inputs = site_evaluate(site, "inputs").tuple;
  const char *term = site_evaluate(site, "equation").string;
  unsigned char *labels = NEW_ARRAY(site->ir->arena, unsigned char, (size_t)inputs.count *MAX_RANK);
  const Index *sizes[UINT8_MAX + 1] = {0};
  FOR_EACH (input, inputs) {
    Shape shape = value_shape(input.value);
    unsigned char *own = labels + (size_t)input_at * MAX_RANK;
    if (!read_labels(&term, shape.count, own))
      return site_formula(site);
    FOR_EACH (size, shape) {
      const Index **joint = &sizes[own[size_at]];
      *joint = *joint ? broadcast_size(site, *joint, size) : size;
    }
  }
  FOR_EACH (input, inputs) {
    Shape shape = value_shape(input.value);
    for (int i = 0; i < shape.count; i++)
      shape.items[i] = sizes[labels[input_at * MAX_RANK + i]];
    inputs.items[input_at].value = stretch_open_sizes(site, input.value, &shape, 0);
  }
  return site_formula(site);
}

static Object import_gemm(Site *site) {
  bool takes_any_rank = site->frame->opset >= 29;
  site_require_rank(site, "A", takes_any_rank ? 1 : 2, takes_any_rank ? MAX_RANK : 2);
  site_require_rank(site, "B", 2, 2);
  site_let(site, "Y",
           site_value(site, "(A.mT if transA and A.ndim > 1 else A) @ (B.T if transB else B)"));
  Shape shape = site_shape(site, "Y");
  if (site_has(site, "C"))
    site_stretch(site, "C", &shape);
  if (site_number(site, "alpha") != 1)
    site_let(site, "Y", site_value(site, "alpha * Y"));
  if (site_has(site, "C") && site_number(site, "beta") != 0)
    site_let(site, "Y",
             site_value(site, site_number(site, "beta") == 1 ? "Y + C" : "Y + beta * C"));
  return site_result(
      site, value_retype(site->builder, site_value(site, "Y"), site_value(site, "A").type));
}

// A negative group is a bad index, and does not count from the end.
static Object import_grouped(Site *site) {
  site_require_rank(site, "input", 2, 2);
  site_require_rank(site, "weights", 3, 3);
  site_require_rank(site, "group_indices", 2, 2);
  site_require_rank(site, "bias", 2, 2);
  site_run(site, "W = weights.mT if transB else weights\n"
                 "groups = where(group_indices < 0, W.shape[0], i64(group_indices))");
  site_require(site, "input.shape == (groups.shape[0], W.shape[1])",
               "'input' suits the weights and the indices");
  return site_formula(site);
}

// Each step of the elimination is written out, and leaves a matrix that is one smaller.
static Object import_determinant(Site *site) {
  site_require_rank(site, "X", 2, MAX_RANK);
  site_require(site, "X.shape[-1] == X.shape[-2]", "the matrices are square");
  int64_t size = site_integer(site, "X.shape[-1]");
  if (size > LARGEST_DETERMINANT)
    site_refuse(site, "its matrices have %" PRId64 " rows, and kiln takes at most %d", size,
                LARGEST_DETERMINANT);
  site_let_integer(site, "n", size);
  site_run(site, "X, Y = reshape(X, X.shape[:-2] + (n, n)), ones(X.shape[:-2], T)");
  for (int i = 0; i < size; i++)
    site_formula(site);
  return site_evaluate(site, "Y");
}

// clang-format off
const Operator onnx_products[] = {
  {"MatMul", 1, "A:number B", "", import_matmul, "A @ B"},
  {"Gemm", 7, "A:number B C?", "alpha=1.0 beta=1.0 transA=0 transB=0", .import = import_gemm},
  {"GroupedMatMul", 29, "input:number weights group_indices:index bias?", "transB=0",
   import_grouped,
   "Y = (input[:, None, None] @ W[groups])[:, :, 0]\n"
   "Y if bias is None else Y + bias[groups]"},
  {"Einsum", 12, "inputs:number*", "equation:string", import_einsum, "einsum(equation, inputs)"},
  {"Det", 11, "X:float", "", import_determinant,
   "_eliminate_column"},
  {0},
};
// clang-format on
