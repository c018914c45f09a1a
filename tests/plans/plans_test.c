// Holds the plans of the ops in ops.yaml to what their code executes, so that a slow plan fails
// without a clock. counts.txt has a heading, and then a line for each op, target and sizes, with
// the counts of driver/explain/tally.h. To add a case, add a line with just those three words.
//
// Plans that are about as fast trade one kind of instruction for another, and reads of an operand
// for reads of its pack. So the bounds are on totals, and the single counts only show what moved.
//
// A failure leaves a counts.txt with today's counts in the test's folder. Where the change is
// meant, copy that over the one beside this file.
#include <stdlib.h>
#include <string.h>

#include "driver/compile/units.h"
#include "driver/explain/tally.h"
#include "driver/pipeline.h"
#include "ir/schedule/schedule.h"
#include "tests/support/harness.h"

enum { SAMPLES = 1024 };

typedef struct Case {
  const char *op, *target, *sizes;
  double counts[COUNT_KINDS];
} Case;

typedef LIST(Case) Cases;

static Names split(const char *text, const char *dividers) {
  Names words = {0};
  while (*(text += strspn(text, dividers))) {
    PUSH(test_arena(), words, arena_string(test_arena(), text, strcspn(text, dividers)));
    text += strlen(LAST(words));
  }
  return words;
}

static Cases recorded_cases(void) {
  Names lines = split(file_text(source_path("tests/plans/counts.txt")), "\n");
  Cases cases = {0};
  for (int i = 1; i < lines.count; i++) {
    Names words = split(lines.items[i], " ");
    REQUIRE(words.count >= 3 && words.count <= 3 + COUNT_KINDS);
    Case read = {words.items[0], words.items[1], .sizes = words.items[2]};
    for (int kind = 0; 3 + kind < words.count; kind++)
      read.counts[kind] = strtod(words.items[3 + kind], NULL);
    PUSH(test_arena(), cases, read);
  }
  return cases;
}

static const char *heading(void) {
  Text line = {.arena = test_arena()};
  text_format(&line, "%-13s %-14s %-20s", "op", "target", "sizes");
  for (Counted kind = 0; kind < COUNT_KINDS; kind++)
    text_format(&line, " %8s", counted_name(kind));
  return text_string(&line);
}

static const char *case_text(const Case *shown) {
  Text line = {.arena = test_arena()};
  text_format(&line, "%-13s %-14s %-20s", shown->op, shown->target, shown->sizes);
  for (Counted kind = 0; kind < COUNT_KINDS; kind++)
    text_format(&line, " %8.3g", shown->counts[kind]);
  return text_string(&line);
}

// What changes a plan on purpose: a pass that is left out, or else a choice that is forced.
typedef struct Handicap {
  const char *disabled_pass;
  Choice choice;
  int value;
} Handicap;

typedef struct Counting {
  Case found;
  const Handicap *handicap; // may be NULL
} Counting;

static Function *read_op(Pipeline *pipeline, const char *op) {
  const char *path = source_path("tests/plans/ops.yaml");
  Functions functions = loader_read(&pipeline->loader, (Names){&path, 1, 0});
  FOR_EACH (function, functions)
    if (strcmp(function->op, op) == 0)
      return function;
  abandon_test(HERE, "ops.yaml has no op '%s'", op);
}

static void apply_handicap(Pipeline *pipeline, const Unit *unit, Handicap handicap) {
  Ir *ir = unit->function->ir;
  if (handicap.disabled_pass) {
    PUSH(test_arena(), pipeline->manager.disabled_passes, handicap.disabled_pass);
    return;
  }
  ir->chooser = NEW(test_arena(), Chooser);
  PUSH(test_arena(), ir->chooser->given,
       (Setting){unit->targets.items[0].name, "", 0, handicap.choice, .value = handicap.value});
}

static void count_case(void *state) {
  Counting *counting = state;
  Case *found = &counting->found;
  Pipeline pipeline = pipeline_create(test_diagnostics());
  Target *target = NEW(test_arena(), Target);
  REQUIRE(target_from_name(found->target, target));
  Unit *unit =
      pipeline_make_unit(&pipeline, read_op(&pipeline, found->op), "ops", (Targets){target, 1, 0});
  if (counting->handicap)
    apply_handicap(&pipeline, unit, *counting->handicap);
  passes_lower_unit(&pipeline.manager, unit);
  Names words = split(found->sizes, "=,-");
  Bindings sizes = {0};
  for (int i = 0; i + 1 < words.count; i += 2)
    PUSH(test_arena(), sizes, (ArgumentBinding){words.items[i], words.items[i + 1]});
  const Variant *variant = unit->variants.items[0];
  const Tally *tallies = tally_variant(unit, variant, sizes_create(unit->function, sizes), SAMPLES);
  for (int i = 0; i < variant->schedule->kernels.count; i++) {
    EXPECT_THAT(!tallies[i].is_guessed, "the sizes of %s do not settle its loops", found->op);
    for (Counted kind = 0; kind < COUNT_KINDS; kind++)
      found->counts[kind] += tallies[i].counts[kind];
  }
}

static Case counted(const Case *like, const Handicap *handicap) {
  Counting counting = {{like->op, like->target, .sizes = like->sizes}, handicap};
  EXPECT_STRING(messages_of(count_case, &counting), "");
  return counting.found;
}

typedef struct Totals {
  double instructions, traffic, buffer_traffic, written;
} Totals;

static Totals totals_of(const Case *summed) {
  const double *counts = summed->counts;
  Totals totals = {.written = counts[COUNT_WRITTEN]};
  for (Counted kind = 0; kind < COUNT_READ; kind++) // LLVM does away with much index arithmetic
    totals.instructions += kind == COUNT_INDEX ? counts[kind] / 2 : counts[kind];
  totals.buffer_traffic = counts[COUNT_READ] + counts[COUNT_WRITTEN];
  totals.traffic = totals.buffer_traffic + counts[COUNT_LOCAL];
  return totals;
}

// The totals of `found` that are above their bounds, as " instructions traffic"; or "".
static const char *excess(const Case *found, const Case *recorded, double slack) {
  Totals now = totals_of(found);
  Totals was = totals_of(recorded);
  Target target;
  REQUIRE(target_from_name(found->target, &target));
  bool has_more_traffic = target.is_gpu ? now.buffer_traffic > 1.5 * slack * was.buffer_traffic
                                        : now.traffic > 2 * slack * was.traffic;
  double partial_results = was.buffer_traffic / 20; // which a reduction may keep more of
  return FORMAT("%s%s%s", now.instructions > 1.5 * slack * was.instructions ? " instructions" : "",
                has_more_traffic ? " traffic" : "",
                now.written > 1.5 * slack * was.written + partial_results ? " writes" : "");
}

// A large gain fails too, since counts that are left too high would let it be lost again unseen.
static void plans_keep_to_their_counts(void) {
  static const double slack_for_gains = 1.5;
  Cases cases = recorded_cases();
  Text renewed = {.arena = test_arena()};
  text_format(&renewed, "%s\n", heading());
  bool all_hold = true;
  FOR_EACH (recorded, cases) {
    Case found = counted(&recorded, NULL);
    const char *more = excess(&found, &recorded, 1);
    const char *less = excess(&recorded, &found, slack_for_gains);
    all_hold &= EXPECT_THAT(!*more && !*less, "a plan has %s:%s\n     %s\n was %s\n now %s",
                            *more ? "too much of" : "far less of", *more ? more : less, heading(),
                            case_text(&recorded), case_text(&found));
    text_format(&renewed, "%s\n", case_text(&found));
  }
  write_file("counts.txt", text_string(&renewed));
  EXPECT_THAT(all_hold, "if that is meant, copy counts.txt from this test's files to tests/plans/");
}

static Case recorded_case(const char *op, const char *target) {
  Cases cases = recorded_cases();
  FOR_EACH (each, cases)
    if (strcmp(each.op, op) == 0 && strcmp(each.target, target) == 0)
      return each;
  abandon_test(HERE, "counts.txt has no line for %s on %s", op, target);
}

static const char *excess_under(const char *op, const char *target, Handicap handicap) {
  Case recorded = recorded_case(op, target);
  Case found = counted(&recorded, &handicap);
  return excess(&found, &recorded, 1);
}

static void a_bad_plan_exceeds_its_counts(void) {
  static const struct {
    const char *op, *target;
    Handicap handicap;
    const char *total;
  } cases[] = {
      {"dense", "x86-64-v3", {NULL, CHOICE_PLAN, PLAN_ROWS}, "instructions"},
      {"turn", "x86-64-v3", {NULL, CHOICE_COPIES, 1}, "instructions"},
      {"norm", "x86-64-v3", {NULL, CHOICE_LANES, 1}, "instructions"},
      {"bytes", "x86-64-v4-vnni", {.disabled_pass = "dot-products"}, "instructions"},
      {"soft_rows", "x86-64-v3", {.disabled_pass = "group-stages"}, "writes"},
      {"attend", "x86-64-v3", {.disabled_pass = "chains"}, "writes"},
      {"momentum", "x86-64-v3", {.disabled_pass = "overwrite"}, "writes"},
      {"soft_rows", "sm_80", {.disabled_pass = "group-stages"}, "traffic"},
      {"momentum", "sm_80", {.disabled_pass = "overwrite"}, "traffic"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    const char *over = excess_under(cases[i].op, cases[i].target, cases[i].handicap);
    EXPECT_THAT(strstr(over, cases[i].total), "the bad plan of %s on %s exceeds only '%s'",
                cases[i].op, cases[i].target, over);
  }
}

static void a_plan_near_the_best_keeps_to_them(void) {
  EXPECT_STRING(excess_under("product", "x86-64-v3", (Handicap){NULL, CHOICE_TILE_ROWS, 4}), "");
  EXPECT_STRING(excess_under("norm", "x86-64-v3", (Handicap){NULL, CHOICE_VECTORS, 2}), "");
}

// Whatever the plan, these can be worked out by hand.
static void counts_match_arithmetic(void) {
  Case step = counted(&(Case){"momentum", "x86-64-v3", .sizes = "N=1000003"}, NULL);
  EXPECT_NEAR(step.counts[COUNT_READ] / (12 * 1000003.0), 1, 0.01);
  EXPECT_NEAR(step.counts[COUNT_WRITTEN] / (8 * 1000003.0), 1, 0.01);
  step = counted(&(Case){"momentum", "sm_80", .sizes = "N=1000003"}, NULL);
  EXPECT_NEAR(step.counts[COUNT_READ] / (12 * 1000003.0), 1, 0.01);
  EXPECT_NEAR(step.counts[COUNT_WRITTEN] / (8 * 1000003.0), 1, 0.01);
  Case product = counted(&(Case){"product", "x86-64-v3", .sizes = "M=600,K=512,N=512"}, NULL);
  EXPECT_NEAR(product.counts[COUNT_VECTOR] / (600.0 * 512 * 512 / 8), 1, 0.06);
  Case halves = counted(&(Case){"halves", "sm_80", .sizes = "-"}, NULL);
  EXPECT_NEAR(halves.counts[COUNT_MATRIX] / (2048.0 * 2048 * 1024 / (16 * 8 * 16)), 1, 0.03);
}

TEST_MAIN(TEST(plans_keep_to_their_counts), TEST(a_bad_plan_exceeds_its_counts),
          TEST(a_plan_near_the_best_keeps_to_them), TEST(counts_match_arithmetic))
