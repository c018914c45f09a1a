// Chains of layers over images with channels first, whose temporaries get layouts and halos.
#include "tests/random/draft.h"

typedef struct Chain {
  Draft *draft;
  Value *image;
  int channel; // its axis; those after it are the image's
} Chain;

// A window along each axis of the image.
typedef struct Window {
  Shape taps, result;
  const char *padded, *subscripts, *offsets, *clauses;
} Window;

static Extent draw_channels(Draft *draft) {
  static const int counts[] = {3, 8, 8, 12, 16, 16, 17, 24};
  return one_in(&draft->dice, 8) ? draw_extent(draft)
                                 : fixed_extent(draft, PICK(&draft->dice, counts));
}

static Extent channels_of(const Chain *chain) {
  return chain->image->shape.items[chain->channel];
}

static void advance(Chain *chain, Formula formula, Shape shape) {
  chain->image->is_used = true;
  chain->image = define(chain->draft, formula, shape);
}

static Formula element(Draft *draft, const Value *value, const char *subscripts) {
  Formula formula = value->formula;
  formula.text = WRITE(draft, "%s[%s]", formula.text, subscripts);
  return formula;
}

static const char *batch_of(const Chain *chain) {
  return chain->channel ? "n, " : "";
}

// The borders are as thick as the window reaches, but need not be even.
static Window draw_window(Chain *chain, int widest) {
  Draft *draft = chain->draft;
  Dice *dice = &draft->dice;
  Window window = {.result = chain->image->shape, .subscripts = "", .offsets = "", .clauses = ""};
  const char *widths = chain->channel ? "(0, 0), (0, 0)" : "(0, 0)";
  int stride = one_in(dice, 4) ? 2 : 1;
  for (int axis = chain->channel + 1; axis < window.result.count; axis++) {
    int taps = one_in(dice, 2) && widest >= 3 ? 3 : roll_between(dice, 1, widest);
    int dilation = one_in(dice, 6) ? 2 : 1;
    int reach = (taps - 1) * dilation;
    int before = one_in(dice, 4) ? roll(dice, reach + 1) : reach / 2;
    Extent *extent = &window.result.items[axis];
    if (stride > 1)
      *extent = extent->constant
                    ? fixed_extent(draft, (extent->constant + 1) / 2)
                    : (Extent){WRITE(draft, "((%s + 1) // 2)", extent->text), 0, false};
    widths = WRITE(draft, "%s, (%d, %d)", widths, before, reach - before);
    window.taps = shape_with(window.taps, window.taps.count, fixed_extent(draft, taps));
    window.subscripts =
        WRITE(draft, "%s, %d * i%d + %d * r%d", window.subscripts, stride, axis, dilation, axis);
    window.offsets = WRITE(draft, "%s, r%d", window.offsets, axis);
    window.clauses = WRITE(draft, "%s for r%d in range(%d)", window.clauses, axis, taps);
  }
  Formula image = chain->image->formula;
  const char *mode = one_in(dice, 10) ? "'edge'"
                                      : WRITE(draft, "constant_values=%s(%d)",
                                              type_name(image.type), roll(dice, 2));
  window.padded = new_name(draft, "t");
  add_line(draft, "%s = pad(%s, (%s), %s)", window.padded, image.text, widths, mode);
  return window;
}

static Formula tap_of(const Chain *chain, Window window, const char *channel) {
  Formula tap = chain->image->formula;
  tap.text =
      WRITE(chain->draft, "%s[%s%s%s]", window.padded, batch_of(chain), channel, window.subscripts);
  tap.bound += 1;
  return tap;
}

static void define_layer(Chain *chain, Formula formula, Shape shape) {
  Draft *draft = chain->draft;
  const char *name = new_name(draft, "t");
  const char *indices = WRITE(draft, "%so", batch_of(chain));
  for (int axis = chain->channel + 1; axis < shape.count; axis++)
    indices = WRITE(draft, "%s, i%d", indices, axis);
  add_line(draft, "%s: %s[%s]", name, type_name(formula.type), list_extents(draft, shape));
  add_line(draft, "%s[%s] = %s", name, indices, formula.text);
  formula.text = name;
  chain->image->is_used = true;
  chain->image = add_value(draft, formula, shape);
}

// Each filter sees `seen` channels, from `first` on.
static void convolve(Chain *chain, int widest, Extent filters, Extent seen, const char *first) {
  Draft *draft = chain->draft;
  Window window = draw_window(chain, widest);
  Shape domain = window.result;
  domain.items[chain->channel] = window.result.items[chain->channel] = filters;
  Shape taps = shape_with(window.taps, 0, seen);
  FOR_EACH (extent, taps)
    domain = shape_with(domain, 0, extent);
  most_points(draft, domain);
  Value *weights =
      new_argument(draft, "x", chain->image->formula.type, shape_with(taps, 0, filters));
  weights->is_used = true;
  double terms = most_points(draft, taps);
  Formula term = multiplied(draft, tap_of(chain, window, WRITE(draft, "%s + c", first)),
                            element(draft, weights, WRITE(draft, "o, c%s", window.offsets)),
                            EXACT_LIMIT / terms);
  const char *clauses = WRITE(draft, " for c in range(%s)%s", seen.text, window.clauses);
  define_layer(chain, converted(draft, summed(draft, "sum", term, terms, clauses), term.type),
               window.result);
}

static void add_dense(Chain *chain) {
  int widest = one_in(&chain->draft->dice, 3) ? 1 : 3;
  convolve(chain, widest, draw_channels(chain->draft), channels_of(chain), "0");
}

static void add_depthwise(Chain *chain) {
  Draft *draft = chain->draft;
  Extent channels = channels_of(chain);
  int group = channels.constant && channels.constant % 4 == 0 && one_in(&draft->dice, 3) ? 4 : 1;
  convolve(chain, 5, channels, fixed_extent(draft, group), group == 1 ? "o" : "o // 4 * 4");
}

static void add_pool(Chain *chain) {
  Window window = draw_window(chain, 4);
  double taps = most_points(chain->draft, window.taps);
  define_layer(chain,
               reduced(chain->draft, tap_of(chain, window, "o"), taps, window.clauses, false),
               window.result);
}

// Any earlier value of this shape, as a residual connection has, or else a new argument.
static void add_residual(Chain *chain) {
  Value *other = value_shaped(chain->draft, chain->image->shape);
  advance(chain, combined(chain->draft, chain->image->formula, other->formula),
          chain->image->shape);
}

static void add_activation(Chain *chain) {
  advance(chain, transformed(chain->draft, chain->image->formula), chain->image->shape);
}

static void add_norm(Chain *chain) {
  Draft *draft = chain->draft;
  const Value *image = chain->image;
  int axis = roll_between(&draft->dice, chain->channel, image->shape.count - 1);
  double count = most_points(draft, shape_with((Shape){0}, 0, image->shape.items[axis]));
  Formula total =
      summed(draft, "sum", image->formula, count, WRITE(draft, ", axis=%d, keepdims=True", axis));
  advance(chain, combined(draft, image->formula, total), image->shape);
}

static void add_concatenation(Chain *chain) {
  Draft *draft = chain->draft;
  Formula first = chain->image->formula;
  Shape shape = chain->image->shape;
  Formula second = converted(draft, value_shaped(draft, shape)->formula, first.type);
  first.text =
      WRITE(draft, "concatenate([%s, %s], axis=%d)", first.text, second.text, chain->channel);
  first.bound += second.bound;
  shape.items[chain->channel] = extent_scaled(draft, channels_of(chain), 2, 0);
  advance(chain, first, shape);
}

static void add_upsampling(Chain *chain) {
  Formula image = chain->image->formula;
  Shape shape = chain->image->shape;
  int axis = roll_between(&chain->draft->dice, chain->channel + 1, shape.count - 1);
  image.text = WRITE(chain->draft, "repeat(%s, 2, axis=%d)", image.text, axis);
  shape.items[axis] = extent_scaled(chain->draft, shape.items[axis], 2, 0);
  advance(chain, image, shape);
}

void add_layers(Draft *draft) {
  static void (*const layers[])(Chain *) = {
      add_dense,    add_dense,      add_dense, add_depthwise,     add_depthwise, add_pool,
      add_residual, add_activation, add_norm,  add_concatenation, add_upsampling};
  Dice *dice = &draft->dice;
  Chain chain = {draft, .channel = one_in(dice, 3)};
  Shape shape = chain.channel ? shape_with((Shape){0}, 0, draw_extent(draft)) : (Shape){0};
  shape = shape_with(shape, shape.count, draw_channels(draft));
  for (int axes = one_in(dice, 2) ? 2 : roll_between(dice, 1, MOST_AXES - shape.count); axes;
       axes--)
    shape = shape_with(shape, shape.count, draw_extent(draft));
  chain.image = value_shaped(draft, shape);
  (one_in(dice, 3) ? add_depthwise : add_dense)(&chain);
  for (int count = roll_between(dice, 1, 4); count; count--)
    PICK(dice, layers)(&chain);
}
