// The rows read like those of a function's signature.
#include "driver/explain/refusal.h"

#include "driver/explain/sizes.h"
#include "frontends/mindspore/graph.h"

static const char *bytes_text(Arena *arena, int64_t bytes) {
  return bytes < 0 ? "unknown" : number_text(arena, bytes);
}

// Gives their total size, or -1.
static int64_t say_arguments(Arena *arena, Rows *rows, const char *label, Ports ports) {
  int64_t total = 0;
  FOR_EACH (port, ports) {
    int64_t bytes = port_bytes(port);
    const char *text = arena_format(arena, "%s: %s, %s bytes", port->name, port_text(arena, port),
                                    bytes_text(arena, bytes));
    PUSH(arena, *rows, (Row){port_at ? "" : label, text, .position = NOWHERE});
    if (total < 0 || bytes < 0 || __builtin_add_overflow(total, bytes, &total))
      total = -1;
  }
  return total;
}

Explanation explain_refusal(Refusal refusal) {
  Arena *arena = refusal.reasons.arena;
  const KernelGraph *graph = refusal.graph;
  Section *section = NEW(arena, Section);
  *section = (Section){graph->name, graph->position, .verdict = "cannot be compiled"};
  int64_t bytes_in = say_arguments(arena, &section->rows, "input", graph->inputs);
  int64_t bytes_out = say_arguments(arena, &section->rows, "output", graph->outputs);
  PUSH(arena, section->rows, (Row){"bytes in", bytes_text(arena, bytes_in), .position = NOWHERE});
  PUSH(arena, section->rows, (Row){"bytes out", bytes_text(arena, bytes_out), .position = NOWHERE});
  FOR_EACH (reason, refusal.reasons.list)
    PUSH(arena, section->remarks,
         (Row){reason_at ? "" : "because", reason.message, .position = reason.position});
  return (Explanation){graph->name, section, .assembly = ""};
}
