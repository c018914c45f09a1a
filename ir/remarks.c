// Remarks are kept in the order they were made, with their repeats.
#include "ir/remarks.h"

#include <string.h>

#include "ir/origins.h"

void remark_add(Ir *ir, RemarkKind kind, Position position, const char *subject, const char *format,
                ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *reason = arena_vformat(ir->arena, format, arguments);
  va_end(arguments);
  PUSH(ir->arena, ir->remarks->list,
       (Remark){kind, position, subject, reason, ir->remarks->variant});
}

void remarks_enter(Ir *ir, const Variant *variant) {
  if (ir->remarks)
    ir->remarks->variant = variant;
}

void remarks_withdraw(Ir *ir, RemarkKind kind) {
  Remarks *remarks = ir->remarks;
  if (!remarks)
    return;
  int kept = 0;
  FOR_EACH (remark, remarks->list)
    if (remark.kind != kind || (remark.variant && remark.variant != remarks->variant))
      remarks->list.items[kept++] = remark;
  remarks->list.count = kept;
}

const char *stage_reference(const Stage *stage) {
  Ir *ir = stage_context(stage);
  const char *name = stage_name(stage);
  const char *node = origin_node(ir, stage->position);
  if (node && strncmp(name, node, strlen(node)) != 0)
    return arena_format(ir->arena, "%s of node %s", name, node);
  int line = stage->position.line;
  return line ? arena_format(ir->arena, "%s of line %d", name, line) : name;
}

const char *remark_kind_name(RemarkKind kind) {
  static const char *const names[] = {
      [REMARK_INLINED] = "inlined",
      [REMARK_NOT_INLINED] = "not inlined",
      [REMARK_FUSED] = "fused",
      [REMARK_NOT_FUSED] = "not fused",
      [REMARK_COPIED] = "copied",
      [REMARK_LAYOUT] = "layout",
      [REMARK_CAST_REMOVED] = "cast removed",
      [REMARK_CAST_KEPT] = "cast kept",
      [REMARK_CHECK_KEPT] = "check kept",
  };
  return names[kind];
}
