// C's fmod for a GPU, which has no exact instruction for it. This is long division in binary: every
// doubling, halving and subtraction in it is exact.
#include <math.h>

#include "passes/loop/lowering.h"

enum { MOST_STEPS = 2200 }; // more than the range of an f64's exponent

static Instr *number_like(InstrBuilder *builder, const Instr *like, double value) {
  return build_constant(builder, scalar_from_double(like->type.element, value));
}

static Instr *begin_steps(InstrBuilder *builder) {
  return begin_loop(builder, build_int(builder, TYPE_I64, 0),
                    build_int(builder, TYPE_I64, MOST_STEPS));
}

// Scales the lanes of a variable that `wants` it, and ends the loop once none does.
static void end_steps(InstrBuilder *builder, Instr *loop, Instr *variable, Instr *value,
                      Instr *wants, double factor) {
  build_break_if(builder, build_unary(builder, PRIM_NOT, build_any(builder, wants)));
  Instr *scaled = build_binary(builder, PRIM_MUL, value, number_like(builder, value, factor));
  build_assignment(builder, variable, build_select(builder, wants, scaled, value));
  end_loop(builder, loop);
}

// For a finite a >= 0 and b > 0.
static Instr *plain_remainder(InstrBuilder *builder, Instr *a, Instr *b) {
  Instr *rest = build_variable(builder, a);
  Instr *multiple = build_variable(builder, b);
  Instr *loop = begin_steps(builder);
  Instr *now = build_read(builder, multiple, b->type);
  end_steps(builder, loop, multiple, now,
            build_binary(builder, PRIM_LE, build_binary(builder, PRIM_ADD, now, now), a), 2);
  loop = begin_steps(builder);
  now = build_read(builder, multiple, b->type);
  Instr *left = build_read(builder, rest, a->type);
  build_assignment(builder, rest,
                   build_select(builder, build_binary(builder, PRIM_LE, now, left),
                                build_binary(builder, PRIM_SUB, left, now), left));
  end_steps(builder, loop, multiple, now, build_binary(builder, PRIM_LT, b, now), 0.5);
  return build_read(builder, rest, a->type);
}

Instr *lower_fmod(Lowering *lowering, Instr *x, Instr *y) {
  InstrBuilder *builder = &lowering->builder;
  DType type = x->type.element;
  int lanes = x->type.lanes > y->type.lanes ? x->type.lanes : y->type.lanes;
  Instr *a = build_unary(builder, PRIM_ABS, x);
  Instr *b = build_unary(builder, PRIM_ABS, y);
  Instr *zero = number_like(builder, x, 0);
  Instr *is_defined = build_binary(
      builder, PRIM_AND, build_binary(builder, PRIM_LT, a, number_like(builder, x, INFINITY)),
      build_binary(builder, PRIM_LT, zero, b));
  Instr *size = plain_remainder(
      builder, build_broadcast(builder, build_select(builder, is_defined, a, zero), lanes),
      build_broadcast(builder, build_select(builder, is_defined, b, number_like(builder, x, 1)),
                      lanes));
  DType bits = type_integer(CLASS_SIGNED, type_bytes(type));
  Instr *is_negative = build_binary(builder, PRIM_LT, build_prim(builder, PRIM_BITCAST, bits, &x),
                                    build_int(builder, bits, 0));
  return build_select(
      builder, is_defined,
      build_select(builder, is_negative, build_unary(builder, PRIM_NEG, size), size),
      number_like(builder, x, NAN));
}
