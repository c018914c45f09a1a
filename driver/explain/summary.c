// What the given sizes rule out is still described, but without numbers.
#include "driver/explain/summary.h"

#include <string.h>

#include "codegen/c_names.h"
#include "codegen/interface/variant_key.h"
#include "driver/explain/costs.h"
#include "driver/explain/findings.h"
#include "driver/explain/launches.h"
#include "driver/explain/selection.h"
#include "ir/origins.h"
#include "ir/schedule/slots.h"
#include "ir/tensor/signature.h"

typedef struct SummaryWriter {
  Ir *ir;
  Arena *arena;
  GivenSizes sizes;
  Section *section;
  Printer *axes; // has the names of those of the current kernel
} SummaryWriter;

// A label that repeats the one before it is left out.
static void add_row(SummaryWriter writer, Rows *rows, Row row) {
  row.node = origin_node(writer.ir, row.position);
  FOR_EACH_REVERSED (earlier, *rows)
    if (earlier.label[0]) {
      row.label = strcmp(earlier.label, row.label) == 0 ? "" : row.label;
      break;
    }
  PUSH(writer.arena, *rows, row);
}

PRINTF_LIKE(4, 5)
static void say(SummaryWriter writer, const char *label, Position position, const char *format,
                ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = arena_vformat(writer.arena, format, arguments);
  va_end(arguments);
  add_row(writer, &writer.section->rows, (Row){label, text, .position = position});
}

static SummaryWriter begin_part(SummaryWriter whole, const char *noun, Position position,
                                Verdict runs) {
  SummaryWriter writer = whole;
  writer.section = NEW(whole.arena, Section);
  *writer.section =
      (Section){.title = arena_format(whole.arena, "%s %d", noun, whole.section->parts.count),
                .position = position,
                .is_ruled_out = runs == NEVER};
  if (runs != UNKNOWN)
    writer.section->verdict = runs == ALWAYS ? "runs for these sizes" : "not for these sizes";
  if (runs == NEVER)
    writer.sizes = (GivenSizes){0};
  PUSH(whole.arena, whole.section->parts, writer.section);
  return writer;
}

static bool comes_before(Remark a, Remark b) {
  return a.kind != b.kind ? a.kind < b.kind : a.position.line < b.position.line;
}

static bool says_the_same(Remark a, Remark b) {
  return a.kind == b.kind && a.position.source == b.position.source &&
         a.position.line == b.position.line && strcmp(a.reason, b.reason) == 0;
}

// By kind and line. Those that differ only in their subjects share a row.
static void add_remarks(SummaryWriter writer, const Variant *variant) {
  LIST(Remark) sorted = {0};
  FOR_EACH (remark, writer.ir->remarks->list) {
    if (remark.variant != variant)
      continue;
    PUSH(writer.arena, sorted, remark);
    int at = sorted.count - 1;
    for (; at && comes_before(remark, sorted.items[at - 1]); at--)
      sorted.items[at] = sorted.items[at - 1];
    sorted.items[at] = remark;
  }
  bool *is_said = NEW_ARRAY(writer.arena, bool, sorted.count);
  FOR_EACH (remark, sorted) {
    Names subjects = {0};
    for (int i = remark_at; i < sorted.count && !comes_before(remark, sorted.items[i]); i++)
      if (!is_said[i] && says_the_same(remark, sorted.items[i])) {
        names_add(writer.arena, &subjects, sorted.items[i].subject);
        is_said[i] = true;
      }
    if (!subjects.count)
      continue;
    const char *text = arena_format(writer.arena, "%s: %s",
                                    names_text(writer.arena, subjects, "and"), remark.reason);
    add_row(writer, &writer.section->remarks,
            (Row){remark_kind_name(remark.kind), text, .position = remark.position});
  }
}

const char *buffer_name(const Tensor *buffer) {
  if (buffer->param)
    return buffer->param->name;
  return arena_format(buffer->ir->arena, "temporary %s", buffer->name ? buffer->name : "t");
}

static void remark_on_check(Ir *ir, Map *claimed, const Expr *guard, const Tensor *tensor,
                            const char *access) {
  Exprs nodes = guard ? expr_nodes(guard) : (Exprs){0};
  FOR_EACH (node, nodes)
    if (expr_is_prim(node, PRIM_CHECK) && map_add(claimed, node))
      REMARK(ir, REMARK_CHECK_KEPT, node->position,
             !tensor                   ? "an index"
             : tensor_is_local(tensor) ? stage_name(tensor->stage)
                                       : buffer_name(tensor),
             "each %s is tested, as it is not proved to be in bounds", access);
}

// No one pass decides that a check stays, so this looks at what is left.
static void remark_on_checks(Ir *ir, const Stage *stage) {
  Map claimed = {.arena = ir->arena};
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD && node->has_checks)
      remark_on_check(ir, &claimed, load_guard(node), node->tensor, "read");
  remark_on_check(ir, &claimed, stage->condition, stage->fields[0].tensor, "store");
  FOR_EACH (node, nodes)
    if (expr_is_prim(node, PRIM_CHECK))
      remark_on_check(ir, &claimed, node, NULL, "use");
}

// `within` is the sign of the `and` or `or` that it is an operand of, or NULL.
static const char *condition_text(const Expr *condition, bool holds, const char *within) {
  static const char *const signs[PRIM_COUNT][2] = {
      [PRIM_EQ] = {"!=", "=="}, [PRIM_NE] = {"==", "!="},   [PRIM_LT] = {">=", "<"},
      [PRIM_LE] = {">", "<="},  [PRIM_AND] = {"or", "and"}, [PRIM_OR] = {"and", "or"}};
  Arena *arena = condition->ir->arena;
  Comparison comparison;
  if (expr_is_prim(condition, PRIM_NOT))
    return condition_text(condition->operands[0], !holds, within);
  if (expr_is_prim(condition, PRIM_AND) || expr_is_prim(condition, PRIM_OR)) {
    const char *sign = signs[condition->prim][holds];
    bool is_plain = !within || strcmp(within, sign) == 0;
    return arena_format(arena, "%s%s %s %s%s", is_plain ? "" : "(",
                        condition_text(condition->operands[0], holds, sign), sign,
                        condition_text(condition->operands[1], holds, sign), is_plain ? "" : ")");
  }
  if (expr_as_comparison(condition, &comparison) && !comparison.within)
    return arena_format(arena, "%s %s %s", index_text(comparison.left),
                        signs[comparison.prim][holds], index_text(comparison.right));
  Text unused = {.arena = arena};
  Printer printer = printer_create(&unused);
  return arena_format(arena, "%s%s", holds ? "" : "not ", print_expr(&printer, condition));
}

const char *stage_title(const Stage *stage) {
  static const char *const verbs[] = {[STAGE_MAP] = "compute",
                                      [STAGE_REDUCE] = "reduce",
                                      [STAGE_SCAN] = "scan",
                                      [STAGE_SORT] = "sort",
                                      [STAGE_SCATTER] = "store"};
  const Tensor *result = stage->fields[0].tensor;
  return arena_format(result->ir->arena, "%s %s", verbs[stage->kind],
                      stage_is_store(stage) ? buffer_name(result) : stage_name(stage));
}

static const char *leaf_title(const Compute *leaf) {
  const Field *field = &leaf->stage->fields[0];
  Arena *arena = field->tensor->ir->arena;
  if (leaf->access == ACCESS_PREFETCH)
    return arena_format(arena, "prefetch %s", buffer_name(field->value->tensor));
  return arena_format(arena, "%s as %s", stage_title(leaf->stage), type_name(field->tensor->type));
}

static void say_stage(SummaryWriter writer, const Compute *leaf, int depth) {
  const char *tile = tile_text(writer.axes, leaf);
  const Nest *matrix = nest_around(leaf->parent, ROLE_MATRIX);
  const char *manner = leaf->local.space == MEMORY_SHARED ? " into shared memory"
                       : leaf->access == ACCESS_ATOMIC    ? " atomically"
                       : matrix ? arena_format(writer.arena, " by %s", matrix->unit->name)
                                : "";
  say(writer, "loops", leaf->stage->position, "%*s%s%s%s%s", 2 * depth, "", leaf_title(leaf),
      manner, tile ? ", tile " : "", tile ? tile : "");
}

// The loops of a tile are told with the stages in it.
static void say_loops(SummaryWriter writer, const Nest *nest, int depth) {
  if (nest->axis && (nest->role == ROLE_SERIAL || nest->role == ROLE_PARALLEL)) {
    const char *range =
        nest_outer_loop(nest)
            ? ""
            : arena_format(writer.arena, " in %s..%s", print_index(writer.axes, nest->axis->begin),
                           print_index(writer.axes, nest->axis->end));
    const char *step =
        index_is(nest->step, 1) ? "" : arena_format(writer.arena, " by %s", index_text(nest->step));
    say(writer, "loops", NOWHERE, "%*s%s %s%s%s%s", 2 * depth++, "",
        nest->role == ROLE_PARALLEL ? "parallel" : "for",
        printer_name(writer.axes, nest->axis, nest->axis->name), range, step,
        nest->accumulator == ACCUMULATOR_ACCURATE ? ", with fresh partial sums" : "");
  }
  FOR_EACH (child, nest->body)
    if (child.loop)
      say_loops(writer, child.loop, depth);
    else
      say_stage(writer, child.compute, depth);
}

static void say_traffic(SummaryWriter writer, const char *label, Traffic traffic) {
  Names names = {0};
  FOR_EACH (buffer, traffic.buffers)
    names_add(writer.arena, &names, buffer_name(buffer));
  if (names.count)
    say(writer, label, NOWHERE, "%s bytes of %s", sizes_amount_text(writer.sizes, traffic.bytes),
        names_text(writer.arena, names, "and"));
}

static void say_rounds(SummaryWriter writer, const Rounds *rounds) {
  if (!rounds)
    return;
  say_rounds(writer, rounds->outer);
  const char *end = sizes_amount_text(writer.sizes, rounds->counter->end);
  const char *name = rounds->counter->name;
  if (rounds->is_once)
    say(writer, "runs", rounds->position, "once, with a %s from the data that is below %s", name,
        end);
  else if (rounds->counter->end->range.low >= MAX_DIMENSION)
    say(writer, "runs", rounds->position, "for each %s, as often as the data decides", name);
  else
    say(writer, "runs", rounds->position, "for each %s below %s%s", name, end,
        rounds->limit || rounds->stop ? ", unless the data ends the loop sooner" : "");
}

static void say_origins(SummaryWriter writer, const Kernel *kernel) {
  if (kernel->origins.count)
    say(writer, kernel->origins.items[0]->is_node ? "nodes" : "values", NOWHERE, "%s",
        names_text(writer.arena, kernel_origin_names(kernel), "and"));
}

static void say_rows(SummaryWriter writer, Rows rows) {
  FOR_EACH (row, rows)
    add_row(writer, &writer.section->rows, row);
}

// The number of an earlier kernel that a planner made of the same group and case, or -1.
static int first_of_plan(const Section *variant, const Kernel *kernel) {
  int first = variant->parts.count - 1;
  while (first && variant->parts.items[first - 1]->kernel->selection == kernel->selection)
    first--;
  return first < variant->parts.count - 1 ? first : -1;
}

static void add_kernel(SummaryWriter variant, const Kernel *kernel, Rows findings) {
  Verdict runs = kernel->when ? sizes_decide(variant.sizes, kernel->when) : UNKNOWN;
  SummaryWriter writer = begin_part(variant, "kernel", NOWHERE, runs);
  writer.section->kernel = kernel;
  if (kernel->when)
    writer.section->title = arena_format(writer.arena, "%s, when %s", writer.section->title,
                                         condition_text(kernel->when, true, NULL));
  if (runs == NEVER &&
      variant.section->variant->target.is_gpu) // where most kernels are for other cases
    return;
  say_origins(writer, kernel);
  say_rounds(writer, kernel->rounds);
  if (kernel->only_if)
    say(writer, "runs", NOWHERE, "only if %s", condition_text(kernel->only_if, true, NULL));
  Costs costs = kernel_costs(kernel);
  say_traffic(writer, "reads", costs.reads);
  say_traffic(writer, "writes", costs.writes);
  say(writer, "operations", NOWHERE, "%s", sizes_amount_text(writer.sizes, costs.operations));
  if (!index_is(kernel->scratch_size, 0))
    say(writer, "scratch", NOWHERE, "%s bytes for each thread",
        sizes_amount_text(writer.sizes, kernel->scratch_size));
  if (nest_thread_block(kernel->root) > 1)
    say(writer, "thread block", NOWHERE, "%d threads share each piece of the parallel loops",
        nest_thread_block(kernel->root));
  say_rows(writer, findings);
  say_rows(writer, selection_rows(kernel, first_of_plan(variant.section, kernel)));
  Printer axes = kernel_axis_names(writer.arena, kernel);
  writer.axes = &axes;
  say_loops(writer, kernel->root, 0);
  FOR_EACH (stage, kernel->stages)
    remark_on_checks(writer.ir, stage);
}

static bool may_be_needed(SummaryWriter writer, const Tenant *tenant) {
  FOR_EACH (kernel, tenant->kernels)
    if (sizes_decide(writer.sizes, kernel->when) != NEVER)
      return true;
  return false;
}

// A line for each slot, with the temporaries that take turns in it.
static int say_slots(SummaryWriter writer, const Schedule *schedule) {
  Slots slots = schedule_slots(writer.arena, schedule);
  int used = 0;
  FOR_EACH (slot, slots) {
    Traffic traffic = {.bytes = index_constant(writer.ir, 0)};
    FOR_EACH (tenant, slot)
      if (may_be_needed(writer, tenant)) {
        PUSH(writer.arena, traffic.buffers, (Tensor *)tenant->buffer);
        traffic.bytes = index_max(traffic.bytes, tenant->bytes);
      }
    say_traffic(writer, "workspace", traffic);
    used += traffic.buffers.count > 0;
  }
  return used;
}

static void say_workspace(SummaryWriter writer, const Schedule *schedule) {
  const Index *scratch = index_constant(writer.ir, 0);
  int slots = say_slots(writer, schedule);
  FOR_EACH (kernel, schedule->kernels)
    if (sizes_decide(writer.sizes, kernel->when) != NEVER)
      scratch = index_max(scratch, kernel->scratch_size);

  if (!index_is(scratch, 0))
    say(writer, "workspace", NOWHERE, "%s bytes of scratch for each thread",
        sizes_amount_text(writer.sizes, scratch));
  else if (!slots)
    say(writer, "workspace", NOWHERE, "none");
}

// Whether it is the first of its target's variants whose guard holds.
static Verdict is_chosen(GivenSizes sizes, const Unit *unit, const Variant *variant) {
  Verdict verdict = sizes_decide(sizes, variant->guard ? variant->guard->condition : NULL);
  for (int i = 0; unit->variants.items[i] != variant && verdict != NEVER; i++) {
    const Variant *earlier = unit->variants.items[i];
    if (earlier->target.level != variant->target.level || !earlier->guard)
      continue;
    Verdict holds = sizes_decide(sizes, earlier->guard->condition);
    verdict = holds == ALWAYS ? NEVER : holds == UNKNOWN ? UNKNOWN : verdict;
  }
  return verdict;
}

static void add_variant(SummaryWriter function, const Unit *unit, const Variant *variant,
                        Verdict runs) {
  SummaryWriter writer =
      begin_part(function, "variant", variant->guard ? variant->guard->position : NOWHERE, runs);
  writer.section->title =
      arena_format(writer.arena, "%s, for %s%s%s", writer.section->title, variant->target.name,
                   variant->guard ? ", when " : "", variant->guard ? variant->guard->text : "");
  writer.section->variant = variant;
  say(writer, "key", NOWHERE, "%s", variant_key(unit, variant));
  const Facts *facts = writer.ir->facts;
  writer.ir->facts = variant->facts;
  remarks_enter(writer.ir, variant);
  if (variant->schedule) {
    rename_temporaries(variant->schedule);
    say_workspace(writer, variant->schedule);
    const Rows *findings = variant_findings(unit, variant, writer.sizes);
    FOR_EACH (kernel, variant->schedule->kernels)
      add_kernel(writer, kernel, findings[kernel_at]);
  }
  remarks_enter(writer.ir, NULL);
  writer.ir->facts = facts;
  add_remarks(writer, variant);
}

static const char *fixed_size_text(SummaryWriter writer, const Param *param) {
  int64_t bytes = 0;
  if (!param->tensor || param->list || !index_as_constant(tensor_bytes(param->tensor), &bytes))
    return "";
  return arena_format(writer.arena, ", %s bytes", number_text(writer.arena, bytes));
}

static void say_signature(SummaryWriter writer, const Function *function) {
  const Index *bytes_in = index_constant(writer.ir, 0);
  const Index *bytes_out = bytes_in;
  FOR_EACH (param, function->params) {
    if (param->kind != PARAM_DIMENSION && param_is_argument(param))
      say(writer, param_kind_name(param->kind), NOWHERE, "%s: %s%s%s", param_argument_name(param),
          param_type_text(param), param->present ? "?" : "", fixed_size_text(writer, param));
    if (param->tensor && param->kind != PARAM_OUTPUT)
      bytes_in = index_add(bytes_in, tensor_bytes(param->tensor));
    if (param_is_written(param))
      bytes_out = index_add(bytes_out, tensor_bytes(param->tensor));
  }
  FOR_EACH (constant, function->consts)
    if (constant->data)
      say(writer, param_kind_name(constant->kind), NOWHERE, "%s: %s", constant->name,
          param_type_text(constant));
  say(writer, "bytes in", NOWHERE, "%s", sizes_amount_text(writer.sizes, bytes_in));
  say(writer, "bytes out", NOWHERE, "%s", sizes_amount_text(writer.sizes, bytes_out));
}

Section *summarize(const Unit *unit, GivenSizes sizes) {
  const Function *function = unit->function;
  SummaryWriter writer = {function->ir, function->ir->arena, sizes,
                          .section = NEW(function->ir->arena, Section)};
  const char *title = arena_format(writer.arena, "%s%s", function_name(function),
                                   unit_is_gpu(unit) ? GPU_SUFFIX : "");
  *writer.section = (Section){title, function->position, .doc = function->doc};
  bool is_refused = false;
  FOR_EACH (check, function->checks)
    is_refused |= sizes_decide(sizes, check.condition) == NEVER;
  writer.sizes = is_refused ? (GivenSizes){0} : sizes;
  say_signature(writer, function);
  FOR_EACH (check, function->checks)
    say(writer, "checks", check.position.line ? check.position : NOWHERE, "%s%s", check.reason,
        sizes_decide(sizes, check.condition) == NEVER ? ", which fails for these sizes" : "");
  add_remarks(writer, NULL);
  FOR_EACH (variant, unit->variants)
    add_variant(writer, unit, variant,
                is_refused               ? NEVER
                : function->guards.count ? is_chosen(sizes, unit, variant)
                                         : UNKNOWN);
  return writer.section;
}
