// The flow of data for Graphviz. Functions, variants and kernels are clusters; stages lie inside
// their kernel, and buffers between the kernels.
#include <ctype.h>
#include <string.h>

#include "driver/explain/summary.h"
#include "ir/origins.h"

// In bytes. Graphviz refuses very long strings.
enum { LINE_LENGTH = 48, LONGEST_TEXT = 1024 };

typedef struct Graph {
  Text *out;
  const Variant *variant;
  Map buffers; // of the current variant, to their nodes
  Map locals;  // of the current kernel, to their stages' nodes
  Map shown;   // remarks
  Text edges;  // come after the kernels, or they would pull buffers into them
  int count;   // of nodes and clusters
} Graph;

// Part of a quoted label, in lines that end with `ending`. Graphviz reads entities even there.
static void put_lines(Text *out, const char *text, const char *ending) {
  size_t line_start = 0;
  size_t at = 0;
  for (; text[at] && (at < LONGEST_TEXT || (text[at] & 0xc0) == 0x80); at++) {
    char c = text[at];
    if (c == '\n' || (c == ' ' && at - line_start + strcspn(text + at + 1, " \n") >= LINE_LENGTH)) {
      text_put(out, text[at + 1] ? ending : "");
      line_start = at + 1;
    } else if (c == '"' || c == '\\') {
      text_format(out, "\\%c", c);
    } else if (c == '&') {
      text_put(out, "&amp;");
    } else {
      text_append(out, iscntrl((unsigned char)c) ? " " : &c, 1);
    }
  }
  text_format(out, "%s%s", text[at] ? "..." : "", ending);
}

static const char *begin_node(Graph *graph, const char *style, const char *title) {
  const char *node = arena_format(graph->out->arena, "n%d", graph->count++);
  text_format(graph->out, "%s [%s, label=\"", node, style);
  put_lines(graph->out, title, "\\n");
  return node;
}

static void begin_cluster(Graph *graph, const Section *section, const char *fill) {
  text_format(graph->out,
              "subgraph cluster_%d {\nstyle=\"rounded,filled%s\"; fillcolor=\"%s\"; label=\"",
              graph->count++, section->is_ruled_out ? ",dashed" : "", fill);
  put_lines(graph->out, section->title, "\\l");
  if (section->verdict || section->doc)
    put_lines(graph->out, section->verdict ? section->verdict : section->doc, "\\l");
  text_put(graph->out, "\";\n");
}

// As a node, since edges would run through a cluster's label. The loops come last, and are left
// out.
static void draw_figures(Graph *graph, Rows rows) {
  text_format(graph->out, "n%d [shape=plain, style=solid, fontsize=9, label=\"", graph->count++);
  for (int i = 0; i < rows.count && strcmp(rows.items[i].label, "loops") != 0; i++)
    put_lines(graph->out,
              arena_format(graph->out->arena, "%s: %s", rows.items[i].label, rows.items[i].text),
              "\\l");
  text_put(graph->out, "\"];\n");
}

static void draw_buffer(Graph *graph, const Tensor *buffer) {
  if (tensor_is_local(buffer) || map_get(&graph->buffers, buffer))
    return;
  const char *style =
      buffer->param ? "shape=box, fillcolor=\"#dbeafe\"" : "shape=cylinder, fillcolor=\"#fde68a\"";
  map_put(&graph->buffers, buffer, begin_node(graph, style, buffer_name(buffer)));
  put_lines(graph->out, tensor_type_text(buffer->param ? buffer->param->tensor : buffer), "\\n");
  text_put(graph->out, "\"];\n");
}

static void draw_buffers(Graph *graph, const Kernel *kernel) {
  FOR_EACH (stage, kernel->stages) {
    Tensors inputs = stage_inputs(stage);
    FOR_EACH (input, inputs)
      draw_buffer(graph, input);
    draw_buffer(graph, stage->fields[0].tensor);
  }
}

static bool is_about(const Remark *remark, const Stage *stage) {
  return remark->position.source == stage->position.source &&
         remark->position.line == stage->position.line &&
         remark->position.column == stage->position.column &&
         strcmp(remark->subject, stage_name(stage)) == 0;
}

// With the reasons why it is not in an earlier kernel, unless a part of it has shown them.
static const char *draw_stage_node(Graph *graph, const Stage *stage) {
  const char *node =
      begin_node(graph, "shape=box, style=\"rounded,filled\", fillcolor=white", stage_title(stage));
  if (stage->position.line)
    text_format(graph->out, "line %d\\n", stage->position.line);
  const char *model_node = origin_node(stage_context(stage), stage->position);
  if (model_node)
    put_lines(graph->out, arena_format(graph->out->arena, "node %s", model_node), "\\n");
  const Remarks *remarks = stage->fields[0].tensor->ir->remarks;
  for (int i = 0; i < remarks->list.count; i++) {
    const Remark *remark = &remarks->list.items[i];
    if (remark->kind == REMARK_NOT_FUSED && remark->variant == graph->variant &&
        is_about(remark, stage) && map_add(&graph->shown, remark))
      put_lines(graph->out, arena_format(graph->out->arena, "not fused: %s", remark->reason),
                "\\n");
  }
  text_put(graph->out, "\"];\n");
  return node;
}

static void draw_stage(Graph *graph, const Stage *stage) {
  const char *node = draw_stage_node(graph, stage);
  Tensors inputs = stage_inputs(stage);
  FOR_EACH (input, inputs)
    text_format(
        &graph->edges, "%s -> %s;\n",
        (const char *)map_get(tensor_is_local(input) ? &graph->locals : &graph->buffers, input),
        node);
  if (stage_is_store(stage))
    text_format(&graph->edges, "%s -> %s;\n", node,
                (const char *)map_get(&graph->buffers, stage->fields[0].tensor));
  else
    for (int i = 0; i < stage->field_count; i++)
      map_put(&graph->locals, stage->fields[i].tensor, node);
}

static void draw_variant(Graph *graph, const Section *variant) {
  Arena *arena = graph->out->arena;
  graph->variant = variant->variant;
  graph->buffers = graph->locals = (Map){.arena = arena};
  graph->edges = (Text){.arena = arena};
  begin_cluster(graph, variant, "#f8fafc");
  FOR_EACH (part, variant->parts) {
    draw_buffers(graph, part->kernel);
    begin_cluster(graph, part, part->is_ruled_out ? "#f1f5f9" : "#dcfce7");
    FOR_EACH (stage, part->kernel->stages)
      draw_stage(graph, stage);
    draw_figures(graph, part->rows);
    text_put(graph->out, "}\n");
  }
  if (!variant->parts.count) {
    begin_node(graph, "shape=plain, style=solid", "nothing to compute");
    text_put(graph->out, "\"];\n");
  }
  text_format(graph->out, "%s}\n", text_string(&graph->edges));
}

void explain_as_dot(Explanations explanations, Text *out) {
  Graph graph = {.out = out, .shown = {.arena = out->arena}};
  text_put(
      out,
      "digraph kiln {\n"
      "graph [fontname=Helvetica, fontsize=11, labeljust=l, color=\"#94a3b8\", ranksep=0.35];\n"
      "node [fontname=Helvetica, fontsize=11, style=filled, color=\"#64748b\"];\n"
      "edge [color=\"#475569\", arrowsize=0.7];\n");
  FOR_EACH (explanation, explanations) {
    begin_cluster(&graph, explanation.summary, "white");
    FOR_EACH (variant, explanation.summary->parts)
      draw_variant(&graph, variant);
    text_put(out, "}\n");
  }
  text_put(out, "}\n");
}
