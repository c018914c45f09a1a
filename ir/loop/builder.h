// Builds one routine. Pure instructions are folded, shared, and placed outside the loops that they
// do not depend on. Scalars are broadcast to meet vectors.
#ifndef KILN_IR_LOOP_BUILDER_H
#define KILN_IR_LOOP_BUILDER_H

#include "ir/loop/loop.h"

typedef struct Builder {
  Ir *ir;
  Routine *routine;
  Block *block;
  Map shared;
} Builder;

Builder builder_create(Ir *ir, const char *name, const Target *target, Type result);

// Appends `fields` with these operands, leaving out NULL ones.
Instr *build(Builder *builder, Instr fields, Instr *const *operands, int count);
#define BUILD(builder, fields, ...)                                                                \
  build(builder, fields, (Instr *[]){__VA_ARGS__}, COUNT_OF(((Instr *[]){__VA_ARGS__})))

Instr *build_parameter(Builder *builder, Type type);
Instr *build_constant(Builder *builder, Scalar value);
Instr *build_int(Builder *builder, DType type, int64_t value);
Instr *build_lane(Builder *builder, DType type, int lanes);
Instr *build_broadcast(Builder *builder, Instr *value, int lanes); // leaves a vector as it is
Instr *build_prim(Builder *builder, Prim prim, DType type, Instr *const *operands);
Instr *build_unary(Builder *builder, Prim prim, Instr *a);
Instr *build_binary(Builder *builder, Prim prim, Instr *a, Instr *b);
Instr *build_select(Builder *builder, Instr *condition, Instr *a, Instr *b);
Instr *build_cast(Builder *builder, DType type, Instr *a);
Instr *build_reinterpret(Builder *builder, DType type,
                         Instr *a); // a vector, in as many lanes as fit
Instr *build_join(Builder *builder, Instr *const *parts, int count);
Instr *build_shuffle(Builder *builder, Instr *a, Instr *b, const uint8_t *picks,
                     int lanes); // b may be NULL
Instr *build_slice(Builder *builder, Instr *vector, int first, int lanes);
Instr *build_any(Builder *builder, Instr *mask);
Instr *build_address(Builder *builder, Instr *pointer); // as an i64
Instr *build_advance(Builder *builder, Instr *pointer, Instr *bytes);
Instr *build_private(Builder *builder, int64_t bytes);

// Loads of memory that is `unchanging` while the routine runs are shared.
Instr *build_load(Builder *builder, Type type, Instr *pointer, Instr *offset, Instr *active,
                  bool unchanging);
Instr *build_store(Builder *builder, Instr *pointer, Instr *offset, Instr *value, Instr *active);
void build_return(Builder *builder, Instr *value);
void build_break_if(Builder *builder, Instr *condition);

// A private array for one value, which starts as this one.
Instr *build_variable(Builder *builder, Instr *value);
Instr *build_read(Builder *builder, Instr *variable, Type type);
void build_assignment(Builder *builder, Instr *variable, Instr *value);

// Between these calls, instructions go into the loop's or branch's blocks. `begin_else` is
// optional; the results are NULL for a branch without a value.
Instr *begin_loop(Builder *builder, Instr *begin, Instr *end);
Instr *begin_strided_loop(Builder *builder, Instr *begin, Instr *end, Instr *step);
void end_loop(Builder *builder, Instr *loop);
Instr *begin_if(Builder *builder, Instr *condition);
void begin_else(Builder *builder, Instr *branch, Instr *first_result);
Instr *end_if(Builder *builder, Instr *branch, Instr *last_result);

// Returns `status` from the routine if `failed` holds. The test leaves the loops that `has_round`.
void build_exit_if(Builder *builder, Instr *failed, int64_t status);

bool instr_is(const Instr *instr, uint64_t bits); // a constant with these bits

#endif
