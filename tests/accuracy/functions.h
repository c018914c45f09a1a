// The f32 functions that are swept, and what each should give.
#ifndef KILN_TESTS_ACCURACY_FUNCTIONS_H
#define KILN_TESTS_ACCURACY_FUNCTIONS_H

enum { BLOCK = 2048 };

typedef struct Function {
  const char *name;
  const char *body; // gives `y` from the vectors `a` and `b`, which end with a 0
  int operands;
  double limit; // in ULP
  double (*reference)(double a, double b);

  // The same for a block, and faster, but perhaps a few ULP of a double away.
  void (*estimate)(const float *a, const float *b, double *y);
} Function;

extern const Function functions[];
extern const int function_count;

// The gap between the floats around `x`, in a format with this precision and least normal number.
static inline double spacing_at(double x, int precision, double least_normal) {
  union {
    double number;
    unsigned long long bits;
  } power = {x};
  power.bits &= 0x7ffULL << 52;
  return (power.number < least_normal ? least_normal : power.number) / (1 << (precision - 1));
}

#endif
