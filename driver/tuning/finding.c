// The loops of a kernel are read back as directives, for the largest of its stages that a name of
// the description stands for. Passes keep a stage's position, which leads from the kernel to the
// variant's stage, and from there to the name. They keep the order of its axes too.
#include "driver/tuning/finding.h"

#include <string.h>

#include "driver/call/execute.h"
#include "ir/tensor/interpret.h"
#include "ir/tensor/repeat.h"
#include "passes/schedule/steered.h"

typedef struct DirectiveMatch {
  const Stage *stage; // of the kernel
  const Handle *handle;
  Map labels;  // of the stage's axes
  Axes joined; // those of them that stand for several of the value's
} DirectiveMatch;

static bool same_place(Position a, Position b) {
  return a.source == b.source && a.line == b.line && a.column == b.column;
}

// A map that is inlined into the copy to an output has that copy's position, which is its name's.
static const Handle *find_handle(const Function *function, const Stage *stage) {
  Map hidden = {.arena = function->ir->arena};
  FOR_EACH_REVERSED (handle, function->handles) {
    if (!map_add_named(&hidden, handle.name))
      continue;
    bool is_main = handle.stage_name && same_place(handle.stage_position, stage->position) &&
                   strcmp(handle.stage_name, stage_name(stage)) == 0 &&
                   stage_domain(stage).count == handle.labels.count;
    if (is_main || (same_place(handle.position, stage->position) && stage->kind == STAGE_MAP))
      return &function->handles.items[handle_at];
  }
  return NULL;
}

// Axes of one point have gone, and neighbours may have been joined. Fails if one was split.
static bool label_axes(DirectiveMatch *match, Axes written) {
  Axes own = stage_domain(match->stage);
  int left = written.count;
  FOR_EACH_REVERSED (axis, own) {
    while (left && index_is(axis_extent(written.items[left - 1]), 1))
      left--;
    if (!left || left > match->handle->labels.count)
      return false;
    map_put(&match->labels, axis, match->handle->labels.items[--left]);
    const Index *extent = axis_extent(written.items[left]);
    for (; !prove_equal(NULL, extent, axis_extent(axis)); left--) {
      if (!left)
        return false;
      extent = index_times_size(extent, axis_extent(written.items[left - 1]));
      match->joined = axes_joined(match->joined, axes_of(axis));
    }
  }
  return true;
}

static DirectiveMatch match_stage(const Function *body, const Stage *stage) {
  Stages all = stages_and_bodies(body->ir->arena, body->stages);
  FOR_EACH (written, all) {
    bool is_alike = same_place(written->position, stage->position) &&
                    (written->kind == stage->kind || stage_is_store(stage)) &&
                    strcmp(stage_name(written), stage_name(stage)) == 0;
    DirectiveMatch match = {stage, is_alike ? find_handle(body, written) : NULL,
                            .labels = {.arena = body->ir->arena}};
    if (match.handle && label_axes(&match, stage_domain(written)))
      return match;
  }
  return (DirectiveMatch){0};
}

static void print_axes(const DirectiveMatch *match, Directive directive, Text *out) {
  FOR_EACH (axis, directive.axes)
    text_format(out, "%s%s", axis_at ? ", " : "", (const char *)map_get(&match->labels, axis));
  if (directive.size)
    text_format(out, ": %d", directive.size);
}

static void print_kind(const DirectiveMatch *match, Directives directives, DirectiveKind kind,
                       Text *out) {
  bool is_list = !directive_info(kind)->has_size;
  bool has_sizes = false;
  Text items = {.arena = out->arena};
  bool is_there = false;
  FOR_EACH (directive, directives) {
    if (directive.kind != kind ||
        (kind == DIRECTIVE_TILE && axes_meet(directive.axes, match->joined)))
      continue;
    text_put(&items, is_there ? ", " : "");
    print_axes(match, directive, &items);
    is_there = true;
    has_sizes = directive.size > 0;
  }
  if (is_there)
    text_format(out,
                is_list     ? "      %s: [%s]\n"
                : has_sizes ? "      %s: {%s}\n"
                            : "      %s: %s\n",
                directive_info(kind)->name, text_string(&items));
}

static void print_kernel(const Function *body, const Kernel *kernel, int number, Map *done,
                         Text *out) {
  DirectiveMatch best = {0};
  FOR_EACH (stage, kernel->stages) {
    DirectiveMatch match = match_stage(body, stage);
    if (match.stage && (!best.stage || stage_domain(stage).count > stage_domain(best.stage).count))
      best = match;
  }
  Directives directives = best.stage ? directives_of_loops(kernel, best.stage) : (Directives){0};
  if (!directives.count || !map_add(done, best.handle)) {
    text_format(out, "  # no directive can spell the loops of kernel %d\n", number);
    return;
  }
  text_format(out, "  %s:\n    cpu:\n", best.handle->name);
  for (DirectiveKind kind = 0; kind < DIRECTIVE_COUNT; kind++)
    print_kind(&best, directives, kind, out);
}

void print_finding(const Candidate *candidate, Text *out) {
  const Variant *variant = candidate->variant;
  Ir *ir = variant->body->ir;
  const Facts *facts = ir->facts;
  Map done = {.arena = out->arena};
  text_put(out, "schedule:\n");
  ir->facts = variant->facts;
  FOR_EACH (kernel, variant->schedule->kernels)
    if (holds_on_entry(variant->body, kernel->when, candidate->subject->call.arguments))
      print_kernel(variant->body, kernel, kernel_at, &done, out);
  ir->facts = facts;
}
