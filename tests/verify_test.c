// Tests of `kiln run --verify`. Wrong passes are put into the pipeline, and must be named.
#include <string.h>

#include "codegen/host.h"
#include "driver/call/bind.h"
#include "driver/call/verify.h"
#include "driver/compile/units.h"
#include "driver/pipeline.h"
#include "ir/loop/loop.h"
#include "ir/npy.h"
#include "ir/schedule/schedule.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"
#include "kiln/runtime.h"
#include "tests/support/process.h"

static const char description[] = "ops:\n"
                                  "  step:\n"
                                  "    inputs:\n"
                                  "      x: f32[M, N]\n"
                                  "    inouts:\n"
                                  "      total: f32[M, N]\n"
                                  "    body: total = total + maximum(x, 2) * (2 if N > 3 else 1)\n"
                                  "    specialize: [N == 2]\n";

// x and total are both [[0, 1, 2], [3, 4, 5]].
static void write_inputs(void) {
  Array array = array_create(test_arena(), TYPE_F32, 2, (int64_t[]){2, 3});
  for (int i = 0; i < 6; i++)
    array_set(&array, i, scalar_from_int(TYPE_F32, i));
  Text bytes = {.arena = test_arena()};
  npy_write(&array, &bytes);
  write_bytes("x.npy", bytes.data, bytes.length);
  write_file("k.yaml", description);
}

static const Expr *swap_extreme(Rewriter *rewriter, const Expr *expr) {
  (void)rewriter;
  return expr_is_prim(expr, PRIM_MAX) ? expr_prim(PRIM_MIN, expr->type, expr->operands) : expr;
}

static bool break_function(Function *function) {
  return rewrite_stages(function, swap_extreme, NULL);
}

static bool break_guarded_variant(Variant *variant) {
  return variant->guard && break_function(variant->body);
}

static bool break_schedule(Variant *variant) {
  FOR_EACH (kernel, variant->schedule->kernels)
    FOR_EACH (stage, kernel->stages) {
      Rewriter rewriter = rewriter_create(variant->body->ir, swap_extreme, NULL);
      rewrite_stage(&rewriter, stage);
    }
  return true;
}

static void break_block(const Block *block) {
  FOR_EACH (instr, block->instrs) {
    if (instr->opcode == OP_PRIM && instr->prim == PRIM_MAX && type_is_float(instr->type.element))
      instr->prim = PRIM_MIN;
    for (int i = 0; i < 2 && instr->blocks[i]; i++)
      break_block(instr->blocks[i]);
  }
}

static bool break_loops(Unit *unit) {
  FOR_EACH (routine, unit->module->routines)
    break_block(routine->body);
  return true;
}

static bool add_false_check(Unit *unit) {
  Ir *ir = unit->function->ir;
  PUSH(ir->arena, unit->function->checks,
       (Check){expr_bool(ir, false), KILN_FAILED_CHECK, NOWHERE, "never"});
  return true;
}

// The wrong pass goes after the last pass of the name `after`.
typedef struct Sabotage {
  const char *after;
  Pass pass;
  int number;
} Sabotage;

static void verify_with(void *state) {
  Sabotage *sabotage = state;
  Pipeline pipeline = pipeline_create(test_diagnostics());
  FOR_EACH (pass, pipeline.manager.passes)
    if (strcmp(pass->name, sabotage->after) == 0)
      sabotage->number = pass_at + 2;
  LIST(const Pass *) passes = {0};
  FOR_EACH (pass, pipeline.manager.passes) {
    PUSH(test_arena(), passes, pass);
    if (pass_at + 2 == sabotage->number)
      PUSH(test_arena(), passes, &sabotage->pass);
  }
  pipeline.manager.passes = (Passes){passes.items, passes.count};

  Functions functions = loader_read(&pipeline.loader, (Names){(const char *[]){"k.yaml"}, 1, 0});
  Bindings bindings = {(ArgumentBinding[]){{"x", "x.npy"}, {"total", "x.npy"}}, 2, 0};
  Call call = bind_call(functions, bindings, (Names){0}, pipeline.diagnostics);
  Target host = host_target();
  Unit *unit = pipeline_make_units(&pipeline, functions, "run", (Targets){&host, 1, 0}).items[0];
  EXPECT_INT(verify_call(&pipeline, unit, unit, &call), KILN_OK);
}

static void a_wrong_pass_is_named_at_every_level(void) {
  Sabotage cases[] = {
      {"prune-checks", {"wrong", .on_function = break_function}, 0},
      {"recompute", {"wrong", .on_function = break_function}, 0},
      {"merge-axes", {"wrong", .level = LEVEL_SCHEDULE, .on_variant = break_schedule}, 0},
      {"plan", {"wrong", .level = LEVEL_SCHEDULE, .on_variant = break_schedule}, 0},
      {"lower", {"wrong", .level = LEVEL_LOOPS, .on_unit = break_loops}, 0},
  };
  write_inputs();
  for (int i = 0; i < COUNT_OF(cases); i++) {
    const char *messages = messages_of(verify_with, &cases[i]);
    EXPECT_CONTAINS(messages, "k.yaml:2:3: error: the compiled code disagrees with the interpreter "
                              "in 'total' at [0, 0]: got 0.0, wanted 2.0");
    EXPECT_CONTAINS(messages,
                    arena_format(test_arena(), "first changes after the pass 'wrong' (%02d in",
                                 cases[i].number));
  }
}

static void a_wrong_required_pass_is_among_the_suspects(void) {
  write_inputs();
  Sabotage sabotage = {
      "fuse", {"wrong", "", true, LEVEL_SCHEDULE, .on_variant = break_schedule}, 0};
  EXPECT_CONTAINS(messages_of(verify_with, &sabotage),
                  "the fault is in 'fuse', 'wrong', 'plan', 'math', 'legalize', 'skip-absent', "
                  "'lower' or code generation");
}

// The interpreter does not look at facts, so only compiled code goes wrong.
static bool assume_no_columns(Variant *variant) {
  const Index *columns = variant->body->params.items[0]->tensor->shape[1];
  if (!variant->guard)
    variant->facts =
        facts_assume(variant->facts, condition_less(columns, index_constant(columns->ir, 1)), true);
  return true;
}

static void a_wrong_mark_is_found_by_compiling(void) {
  write_inputs();
  Sabotage sabotage = {
      "group-stages",
      {"wrong", .level = LEVEL_VARIANTS, .only_marks = true, .on_variant = assume_no_columns},
      0};
  EXPECT_CONTAINS(messages_of(verify_with, &sabotage), "first changes after the pass 'wrong'");
}

static void a_changed_status_is_a_mismatch(void) {
  write_inputs();
  const char *messages = messages_of(
      verify_with, &(Sabotage){"prune-checks", {"wrong", .on_unit = add_false_check}, 0});
  EXPECT_CONTAINS(messages, "disagrees with the interpreter in the status");
  EXPECT_CONTAINS(messages, "after the pass 'wrong'");
}

static void only_the_chosen_variant_counts(void) {
  write_inputs();
  Pass pass = {"wrong", .level = LEVEL_VARIANTS, .on_variant = break_guarded_variant};
  EXPECT_STRING(messages_of(verify_with, &(Sabotage){"fma", pass, 0}), "");
}

static void verified_results_are_those_of_one_call(void) {
  write_inputs();
  REQUIRE_SUCCESS(KILN("run", "k.yaml", "x=x.npy", "total=x.npy", "-oout", "--verify"));
  Array total = npy_read(test_diagnostics(), "out/total.npy");
  EXPECT_NEAR(scalar_to_double(array_get(&total, 5)), 10, 0);
}

// Replaces the last `old`, which is in the general variant if there are several.
static void edit_dump(const char *passes, const char *old, const char *new) {
  const char *text = KILN("opt", "k.yaml", passes).out;
  const char *at = strstr(text, old);
  REQUIRE(at);
  while (strstr(at + 1, old))
    at = strstr(at + 1, old);
  write_file("edited.kir",
             arena_format(test_arena(), "%.*s%s%s", (int)(at - text), text, new, at + strlen(old)));
}

static void a_false_fact_leads_to_the_pass_that_uses_it(void) {
  write_inputs();
  edit_dump("--passes=dead-code", "index(N), i64(2))\n", "index(N), i64(2))\n  fact N - 4 >= 0\n");
  Outcome outcome = KILN("run", "edited.kir", "x=x.npy", "total=x.npy", "-oout", "--verify");
  EXPECT_STATUS(outcome, 1);
  EXPECT_CONTAINS(outcome.err, "after the pass 'simplify'");
  EXPECT(!file_exists("out/total.npy"));
}

static void an_edited_dump_is_held_to_its_description(void) {
  static const char *const cases[][2] = {
      {"--passes=inline,fold", "the dump differs from the reference before any pass runs"},
      {"--passes=inline,fold,specialize,fuse",
       "in the dump itself, 'plan', 'math', 'legalize', 'skip-absent', 'lower' or code"}};
  write_inputs();
  for (int i = 0; i < COUNT_OF(cases); i++) {
    edit_dump(cases[i][0], "add(", "sub(");
    Outcome outcome = KILN("run", "edited.kir", "x=x.npy", "total=x.npy", "-oout", "--verify",
                           "--reference=k.yaml");
    EXPECT_STATUS(outcome, 1);
    EXPECT_CONTAINS(outcome.err, cases[i][1]);
  }
}

static void refuses_what_cannot_be_verified(void) {
  static const char *const cases[][4] = {
      {"k.yaml", "--verify", "--target=interp", "needs another target"},
      {"k.yaml", "--reference=k.yaml", "--op=step", "--reference needs --verify"},
      {"late.kir", "--verify", "--op=step", "name the description with --reference"},
      {"late.kir", "--target=interp", "--op=step", "the interpreter runs only tensor IR"},
      {"k.yaml", "--verify", "--reference=late.kir", "the interpreter runs only tensor IR"},
      {"k.yaml", "--verify", "--reference=edited.kir", "its parameters are not those"}};
  write_inputs();
  REQUIRE_SUCCESS(KILN("opt", "k.yaml", "--passes=specialize,fuse", "-olate.kir"));
  edit_dump("--passes=fold", "  dimension M\n", "  attr more: f32\n  dimension M\n");
  for (int i = 0; i < COUNT_OF(cases); i++) {
    Outcome outcome =
        KILN("run", cases[i][0], "x=x.npy", "total=x.npy", "-oout", cases[i][1], cases[i][2]);
    EXPECT(outcome.status == 1 || outcome.status == 2);
    EXPECT_CONTAINS(outcome.err, cases[i][3]);
  }
}

TEST_MAIN(TEST(a_wrong_pass_is_named_at_every_level),
          TEST(a_wrong_required_pass_is_among_the_suspects),
          TEST(a_wrong_mark_is_found_by_compiling), TEST(a_changed_status_is_a_mismatch),
          TEST(only_the_chosen_variant_counts), TEST(verified_results_are_those_of_one_call),
          TEST(a_false_fact_leads_to_the_pass_that_uses_it),
          TEST(an_edited_dump_is_held_to_its_description), TEST(refuses_what_cannot_be_verified))
