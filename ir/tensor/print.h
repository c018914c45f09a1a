// The text form of indices, expressions, stages and functions.
#ifndef KILN_IR_TENSOR_PRINT_H
#define KILN_IR_TENSOR_PRINT_H

#include "ir/tensor/function.h"

// Gives each variable and tensor a name of its own, and keeps the indentation.
typedef struct Printer {
  Text *out;
  int depth;
  bool leaves_out_data;        // of consts
  const struct Printer *outer; // whose names are in scope too
  Map names, taken, suffixes;
  Map shared; // expressions of the current stage that have been bound to a name
} Printer;

Printer printer_create(Text *out);

// A printer for a block at the same depth, whose names are free again after it.
Printer printer_scope(const Printer *outer);

// The name of a variable, tensor or other object: the hint, with a suffix if that is taken.
const char *printer_name(Printer *printer, const void *object, const char *hint);

// Gives the results of the stages names that no parameter can have, and that ignore their own.
void printer_unname_results(Printer *printer, const Function *function);

// Writes one indented line.
PRINTF_LIKE(2, 3) void printer_line(Printer *printer, const char *format, ...);

const char *print_string(Printer *printer, const char *string); // in quotes, with escapes
const char *print_scalar(Printer *printer, Scalar value);
const char *print_index(Printer *printer, const Index *index);
const char *print_indices(Printer *printer, const Index *const *indices, int count);
const char *print_expr(Printer *printer, const Expr *expr);
const char *print_axis(Printer *printer, const Var *axis); // i in 0..N
const char *print_tensor_name(Printer *printer, const Tensor *tensor);
const char *print_tensor_type(Printer *printer, const Tensor *tensor); // f32[M, N]
const char *print_tensor(Printer *printer, const Tensor *tensor);      // x: f32[M, N]

// The stages of a kernel share its axes, so those are named in `printer` itself.
void print_stage(Printer *printer, const Stage *stage, bool in_kernel);
void print_stages(Printer *printer, const Function *function);
void print_checks(Printer *printer, Checks checks);
// The oldest first, and without those that `known` has.
void print_facts(Printer *printer, const Facts *facts, const Facts *known);
void print_signature(Printer *printer, const Function *function); // all but its stages

const char *stage_kind_name(StageKind kind);
const char *check_kind_name(int status); // NULL for a status that no check gives

// For messages: `2 * N + 1` and `f32[M, N]`.
const char *index_text(const Index *index);
const char *tensor_type_text(const Tensor *tensor);

#endif
