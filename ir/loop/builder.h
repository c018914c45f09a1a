// Builds one routine. Pure instructions are folded, shared, and placed outside the loops that they
// do not depend on. Scalars are broadcast to meet vectors.
#ifndef KILN_IR_LOOP_BUILDER_H
#define KILN_IR_LOOP_BUILDER_H

#include "ir/loop/loop.h"

typedef struct InstrBuilder {
  Ir *ir;
  Routine *routine;
  Block *block;
  Map shared;
} InstrBuilder;

InstrBuilder builder_create(Ir *ir, const char *name, const Target *target, Type result);

// Appends `fields` with these operands, leaving out NULL ones.
Instr *build(InstrBuilder *builder, Instr fields, Instr *const *operands, int count);
#define BUILD(builder, fields, ...)                                                                \
  build(builder, fields, (Instr *[]){__VA_ARGS__}, COUNT_OF(((Instr *[]){__VA_ARGS__})))

Instr *build_parameter(InstrBuilder *builder, Type type);
Instr *build_constant(InstrBuilder *builder, Scalar value);
Instr *build_int(InstrBuilder *builder, DType type, int64_t value);
Instr *build_lane(InstrBuilder *builder, DType type, int lanes);
Instr *build_broadcast(InstrBuilder *builder, Instr *value, int lanes); // leaves a vector as it is
Instr *build_prim(InstrBuilder *builder, Prim prim, DType type, Instr *const *operands);
Instr *build_unary(InstrBuilder *builder, Prim prim, Instr *a);
Instr *build_binary(InstrBuilder *builder, Prim prim, Instr *a, Instr *b);
Instr *build_select(InstrBuilder *builder, Instr *condition, Instr *a, Instr *b);
Instr *build_cast(InstrBuilder *builder, DType type, Instr *a);
Instr *build_reinterpret(InstrBuilder *builder, DType type,
                         Instr *a); // a vector, in as many lanes as fit
Instr *build_join(InstrBuilder *builder, Instr *const *parts, int count);
Instr *build_shuffle(InstrBuilder *builder, Instr *a, Instr *b, const uint8_t *picks,
                     int lanes); // b may be NULL
Instr *build_slice(InstrBuilder *builder, Instr *vector, int first, int lanes);
Instr *build_any(InstrBuilder *builder, Instr *mask);
Instr *build_address(InstrBuilder *builder, Instr *pointer); // as an i64
Instr *build_advance(InstrBuilder *builder, Instr *pointer, Instr *bytes);
Instr *build_private(InstrBuilder *builder, int64_t bytes);

// Loads of memory that is `unchanging` while the routine runs are shared.
Instr *build_load(InstrBuilder *builder, Type type, Instr *pointer, Instr *offset, Instr *active,
                  bool unchanging);
Instr *build_store(InstrBuilder *builder, Instr *pointer, Instr *offset, Instr *value,
                   Instr *active);
void build_return(InstrBuilder *builder, Instr *value);
void build_break_if(InstrBuilder *builder, Instr *condition);

// A private array for one value, which starts as this one.
Instr *build_variable(InstrBuilder *builder, Instr *value);
Instr *build_read(InstrBuilder *builder, Instr *variable, Type type);
void build_assignment(InstrBuilder *builder, Instr *variable, Instr *value);

// Between these calls, instructions go into the loop's or branch's blocks. `begin_else` is
// optional; the results are NULL for a branch without a value.
Instr *begin_loop(InstrBuilder *builder, Instr *begin, Instr *end);
Instr *begin_strided_loop(InstrBuilder *builder, Instr *begin, Instr *end, Instr *step);
void end_loop(InstrBuilder *builder, Instr *loop);
Instr *begin_if(InstrBuilder *builder, Instr *condition);
void begin_else(InstrBuilder *builder, Instr *branch, Instr *first_result);
Instr *end_if(InstrBuilder *builder, Instr *branch, Instr *last_result);

// Returns `status` from the routine if `failed` holds. The test leaves the loops that `has_round`.
void build_exit_if(InstrBuilder *builder, Instr *failed, int64_t status);

bool instr_is(const Instr *instr, uint64_t bits); // a constant with these bits

#endif
