// Decisions that passes record for people to read. Unless the context has somewhere to keep them,
// a remark costs one test, and its arguments are not evaluated.
#ifndef KILN_IR_REMARKS_H
#define KILN_IR_REMARKS_H

#include "ir/unit.h"

typedef enum RemarkKind {
  REMARK_INLINED,
  REMARK_NOT_INLINED,
  REMARK_FUSED,
  REMARK_NOT_FUSED,
  REMARK_COPIED,
  REMARK_LAYOUT,
  REMARK_CAST_REMOVED,
  REMARK_CAST_KEPT,
  REMARK_CHECK_KEPT,
} RemarkKind;

typedef struct Remark {
  RemarkKind kind;
  Position position;
  const char *subject, *reason;
  const Variant *variant; // NULL if it holds for all
} Remark;

typedef struct Remarks {
  LIST(Remark) list;
  const Variant *variant; // that passes are at work on
} Remarks;

// The reason is a format and its arguments.
#define REMARK(ir, kind, position, subject, ...)                                                   \
  ((ir)->remarks ? remark_add(ir, kind, position, subject, __VA_ARGS__) : (void)0)
#define REMARK_ON_STAGE(stage, kind, ...)                                                          \
  REMARK(stage_context(stage), kind, (stage)->position, stage_name(stage), __VA_ARGS__)

PRINTF_LIKE(5, 6)
void remark_add(Ir *ir, RemarkKind kind, Position position, const char *subject, const char *format,
                ...);

// Says which variant the following remarks are about; NULL is all.
void remarks_enter(Ir *ir, const Variant *variant);

// Takes back what was said of the current variant, or of all, for a pass that decides afresh.
void remarks_withdraw(Ir *ir, RemarkKind kind);

// How a remark names another stage: `max of line 14`, or `conv of node stem`.
const char *stage_reference(const Stage *stage);

const char *remark_kind_name(RemarkKind kind);

#endif
