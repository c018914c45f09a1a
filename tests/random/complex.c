// Statements that pass through complex numbers, and come back to whole real ones.
#include "tests/random/draft.h"

static Formula small_float(Draft *draft, const Value *value, DType type) {
  enum { LARGEST = 8 };
  return limited(draft, converted(draft, value->formula, type), LARGEST);
}

// Names a complex tensor, no part of which is over 8.
static const char *add_pair(Draft *draft, const Value *value, DType type) {
  Formula real = small_float(draft, value, type);
  Formula imaginary = small_float(draft, value_shaped(draft, value->shape), type);
  const char *name = new_name(draft, "z");
  add_line(draft, "%s = %s + 1j * %s", name, real.text, imaginary.text);
  return name;
}

// Products of zeros and rounded errors have either sign.
static void define_part(Draft *draft, const char *complex, DType type, double bound, Shape shape) {
  const char *part = PICK_TEXT(&draft->dice, "real", "imag");
  define(draft, (Formula){WRITE(draft, "(rint(%s(%s)) + 0)", part, complex), type, bound}, shape);
}

void add_complex(Draft *draft) {
  const Value *value = draw_value(draft, 1);
  DType type = one_in(&draft->dice, 3) ? TYPE_F64 : TYPE_F32;
  const char *a = add_pair(draft, value, type);
  const char *b = add_pair(draft, value, type);
  const char *formulas[] = {
      WRITE(draft, "%s * conj(%s) - %s", a, b, a), WRITE(draft, "%s ** 2 + flip(%s, -1)", a, b),
      WRITE(draft, "where(%s == %s, 1j, -%s)", a, b, b), WRITE(draft, "%s * (2 - 1j) / 1j", a)};
  define_part(draft, PICK(&draft->dice, formulas), type, 256, value->shape);
}

// A cyclic convolution with a few ones. Its sums are whole, so rounding takes off the transforms'
// errors.
void add_fourier(Draft *draft) {
  static const int lengths[] = {1, 2, 3, 6, 8, 13, 16, 17, 20, 32, 45, 64, 77, 128, 200};
  Dice *dice = &draft->dice;
  const Value *value = draw_value(draft, 1);
  DType type = one_in(dice, 3) ? TYPE_F64 : TYPE_F32;
  int axis = roll(dice, value->shape.count);
  Shape shape = value->shape;
  Extent length = shape.items[axis] = fixed_extent(draft, PICK(dice, lengths));
  most_points(draft, shape_with(shape, 0, fixed_extent(draft, 8))); // for the passes
  const char *kind = PICK_TEXT(dice, "fft", "rfft");
  const char *signal =
      *kind == 'r' ? small_float(draft, value, type).text : add_pair(draft, value, type);
  const char *filter = WRITE(draft, "%s(ones(3), %s).reshape((-1,) + (1,) * %d)", kind, length.text,
                             shape.count - 1 - axis);
  define_part(draft,
              WRITE(draft, "i%s(%s(%s, %s, %d) * %s, %s, %d)", kind, kind, signal, length.text,
                    axis, filter, length.text, axis),
              type, 32, shape);
}
