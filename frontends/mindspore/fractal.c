// Both ways are a reshape and a transpose, so blocks cost only arithmetic on subscripts.
#include "frontends/mindspore/fractal.h"

#include <string.h>

#include "ir/numpy/literals.h"
#include "ir/numpy/movement.h"

enum { BLOCK = 16, BLOCK_AXES = 4 };

bool port_is_fractal(const Port *port) {
  return strcmp(port->format, "FRACTAL_NZ") == 0 && port->shape.count >= BLOCK_AXES;
}

static Value order_last_axes(Builder *builder, Value value, const int last[BLOCK_AXES]) {
  int first = value_rank(value) - BLOCK_AXES;
  int order[MAX_RANK];
  for (int i = 0; i < value_rank(value); i++)
    order[i] = i < first ? i : first + last[i - first];
  return value_transpose(builder, value, order);
}

Value fractal_from_rows(Builder *builder, Value value, bool stretches) {
  Ir *ir = builder->ir;
  if (value_rank(value) < 2)
    value = value_expand(builder, value, (1U << (2 - value_rank(value))) - 1);
  Shape shape = value_shape(value);
  Shape before = shape, after = shape, blocks = {0};
  FOR_EACH (extent, shape) {
    bool is_cut = extent_at >= shape.count - 2;
    const Index *block =
        index_constant(ir, is_cut && !(stretches && index_is(extent, 1)) ? BLOCK : 1);
    const Index *count = index_ceil_div(extent, block);
    before.items[extent_at] = index_constant(ir, 0);
    after.items[extent_at] = index_sub(index_mul(count, block), extent);
    shape_append(builder, &blocks, count);
    if (is_cut)
      shape_append(builder, &blocks, block);
  }
  value = value_pad(builder, value, &before, &after, literal_integer(builder, 0));
  return order_last_axes(builder, value_reshape(builder, value, &blocks),
                         (const int[]){2, 0, 1, 3});
}

Value fractal_to_rows(Builder *builder, Value value) {
  value = order_last_axes(builder, value, (const int[]){1, 2, 0, 3});
  Shape shape = value_shape(value);
  const Index **last = &shape.items[shape.count - BLOCK_AXES];
  last[0] = index_mul(last[0], last[1]);
  last[1] = index_mul(last[2], last[3]);
  shape.count -= 2;
  return value_reshape(builder, value, &shape);
}
