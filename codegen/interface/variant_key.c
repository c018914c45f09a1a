// A kernel is summed up by the axes that threads share, and by each shape of tile that it computes
// at once: `i:6,j:4x16` is 6 points along i by 4 vectors of 16 lanes along j. On a GPU `j:32t` is
// 32 threads along j.
#include "codegen/interface/variant_key.h"

#include <inttypes.h>

static bool is_in_tile(const Nest *nest) {
  return nest->axis && nest->role != ROLE_SERIAL && nest->role != ROLE_PARALLEL;
}

static void print_tile(Printer *names, const Nest *loop, Text *out) {
  if (is_in_tile(loop->parent)) {
    print_tile(names, loop->parent, out);
    text_put(out, ",");
  }
  const Nest *outer = nest_outer_loop(loop);
  int64_t whole = 1;
  int64_t step = 1;
  index_as_constant(outer ? outer->step : axis_extent(loop->axis), &whole);
  index_as_constant(loop->step, &step);
  text_format(out, "%s:%" PRId64 "%s", printer_name(names, loop->axis, loop->axis->name),
              loop->count ? loop->count : (whole + step - 1) / step,
              loop->role == ROLE_THREADS ? "t" : "");
  if (loop->role == ROLE_LANES || loop->role == ROLE_MATRIX)
    text_format(out, "x%" PRId64, step);
}

const char *tile_text(Printer *names, const Compute *leaf) {
  if (!is_in_tile(leaf->parent))
    return NULL;
  Text tile = {.arena = names->out->arena};
  print_tile(names, leaf->parent, &tile);
  return text_string(&tile);
}

static void print_tiles(Printer *names, const Nest *nest, Text *out) {
  Map seen = {.arena = out->arena};
  Computes leaves = nest_computes(nest);
  FOR_EACH (leaf, leaves) {
    const char *tile = tile_text(names, leaf);
    if (tile && map_add_named(&seen, tile))
      text_format(out, " tile(%s)", tile);
  }
}

static void print_kernel(const Kernel *kernel, Text *out) {
  Printer names = kernel_axis_names(out->arena, kernel);
  const Nest *nest = kernel->root;
  while (nest_parallel_child(nest)) {
    nest = nest_parallel_child(nest);
    text_format(out, "%s%s", nest->parent->axis ? "," : "threads(",
                printer_name(&names, nest->axis, nest->axis->name));
  }
  text_put(out, nest->axis ? ")" : "serial");
  print_tiles(&names, nest, out);
}

// Scalar indices always have 64 bits, so a variant counts as narrow only by its vectors of them.
static int index_bits(const Schedule *schedule) {
  int widest = 0;
  FOR_EACH (kernel, schedule->kernels)
    widest = kernel->vector_index_bits > widest ? kernel->vector_index_bits : widest;
  return widest ? widest : 64;
}

const char *variant_key(const Unit *unit, const Variant *variant) {
  Text key = {.arena = unit->function->ir->arena};
  text_format(&key, "op=%s", unit->function->op);
  FOR_EACH (generic, unit->function->generics)
    text_format(&key, " %s=%s", generic.name, generic.value);
  text_format(&key, " facts=(%s) target=%s", variant->guard ? variant->guard->text : "",
              variant->target.name);
  if (!variant->schedule)
    return text_string(&key);
  text_format(&key, " index=%d schedule=(", index_bits(variant->schedule));
  FOR_EACH (kernel, variant->schedule->kernels) {
    text_put(&key, kernel_at ? "; " : "");
    print_kernel(kernel, &key);
  }
  text_put(&key, ")");
  return text_string(&key);
}
