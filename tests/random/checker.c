// The child writes what it is about to do into shared memory, where the parent finds it if the
// child fails or dies.
#include "tests/random/checker.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "codegen/compile.h"
#include "codegen/host.h"
#include "driver/compile/load.h"
#include "driver/jit/pins.h"
#include "ir/tensor/agree.h"
#include "passes/passes.h"
#include "tests/cuda/driver/stand_in.h"
#include "tests/random/abroad.h"
#include "tests/random/build.h"
#include "tests/random/calls.h"
#include "tests/support/harness.h"

enum { THREADS = 3, NOTE_BYTES = 1024, SECONDS_TO_HANG = 300 };

typedef struct Checker {
  Program program;
  Dice dice;
  Diagnostics diagnostics;
  char *note;
  Variation variation;
  LIST(Run) references;
  Pins pins;
  const Machine *machine; // or NULL for this one
  bool has_dots;          // AVX-512 comes with its instructions for dot products
} Checker;

static _Noreturn void give_verdict(const Checker *checker, const char *message) {
  Text text = {.arena = checker->diagnostics.arena};
  diagnostics_print(&checker->diagnostics, &text);
  fprintf(stderr, "%s%s\n", text_string(&text), message);
  _exit(EXIT_FAILURE);
}

static void note_work(const Checker *checker, int level, const char *work) {
  Variation variation = checker->variation;
  snprintf(checker->note, NOTE_BYTES, "level %d, %d pins, without %s, %d tiles in an item:%s",
           level, checker->pins.count,
           variation.disabled_pass ? variation.disabled_pass : "nothing", variation.tiles_in_item,
           work);
}

// If the first error is about a line of the schedule, makes a comment of that and forgets the
// error.
static bool drop_refused_directives(Checker *checker) {
  const Diagnostic *error = checker->diagnostics.list.items;
  while (error->severity != SEVERITY_ERROR)
    error++;
  char *yaml = arena_format(checker->diagnostics.arena, "%s", checker->program.yaml);
  char *line = yaml;
  for (int i = 1; i < error->position.line && strchr(line, '\n'); i++)
    line = strchr(line, '\n') + 1;
  if (!checker->program.may_be_refused || !strstr(yaml, "schedule:") ||
      line < strstr(yaml, "schedule:") || *line == '#')
    return false;
  *line = '#';
  checker->program.yaml = yaml;
  checker->diagnostics.list.count = checker->diagnostics.error_count = 0;
  return true;
}

static Function *read_program(Checker *checker) {
  Function *function = read_function(checker->program.yaml, &checker->diagnostics);
  if (!function && drop_refused_directives(checker))
    return read_program(checker);
  if (!function && checker->program.may_be_empty &&
      strstr(checker->diagnostics.list.items[0].message, "needs that 0 > 0 for"))
    _exit(EXIT_SUCCESS);
  if (!function)
    give_verdict(checker, "the description was refused");
  return function;
}

static void interpret_calls(Checker *checker) {
  static const int64_t budgets[] = {
      TINY_CALL,        TINY_CALL,        TINY_CALL,       TINY_CALL,       MOST_POINTS / 64,
      MOST_POINTS / 32, MOST_POINTS / 16, MOST_POINTS / 8, MOST_POINTS / 4, MOST_POINTS};
  const Function *function = read_program(checker);
  for (int i = 0; i < COUNT_OF(budgets); i++) {
    DrawnCall *call = NEW(function->ir->arena, DrawnCall);
    if (!draw_call(function, &checker->dice,
                   checker->program.has_large_weights ? 4 * budgets[i] : budgets[i], call))
      continue;
    note_work(checker, 0, call_text(call));
    Run run = run_create(call, AT_END);
    run.status = interpret(function, run.arguments);
    PUSH(function->ir->arena, checker->references, run);
  }
}

// Which of several failures after entry is reported is open, and so is what the outputs hold.
static bool failed_late(const Run *run) {
  return run->status == KILN_BAD_INDEX || (run->status == KILN_FAILED_CHECK &&
                                           !find_failed_check(run->call->function, run->arguments));
}

// No program computes a subscript from nothing but an inout that it has updated.
static void expect_inouts_unchanged(const Checker *checker, const Run *run) {
  const char *disabled = checker->variation.disabled_pass;
  FOR_EACH (param, run->call->function->params) {
    if (param->kind != PARAM_INOUT || (disabled && strcmp(disabled, "validate") == 0))
      continue;
    Array result = run_result(run, param_at);
    if (!arrays_agree(&result, &run->call->arrays[param_at], AGREE_EXACTLY, &(Difference){0}))
      give_verdict(checker, "a call that failed has changed an inout");
  }
}

static void compare(const Checker *checker, const Run *got, const Run *wanted, bool may_be_near,
                    const char *source) {
  Text text = {.arena = checker->diagnostics.arena};
  if (failed_late(got) && failed_late(wanted)) {
    expect_inouts_unchanged(checker, got);
    return;
  }
  if (got->status != wanted->status) {
    text_format(&text, "the status is %d, but %s gave %d", got->status, source, wanted->status);
    give_verdict(checker, text_string(&text));
  }
  FOR_EACH (param, got->call->function->params) {
    if (!param_is_written(param))
      continue;
    Array result = run_result(got, param_at);
    Array reference = run_result(wanted, param_at);
    bool is_near = may_be_near && strncmp(param->name, "near", strlen("near")) == 0;
    Difference first;
    if (arrays_agree(&result, &reference, is_near ? AGREE_CLOSELY : AGREE_EXACTLY, &first))
      continue;
    text_format(&text, "'%s' differs from what %s gave, ", param->name, source);
    difference_print(&first, &result, &text);
    give_verdict(checker, text_string(&text));
  }
}

// A worker that starts alone takes its own items and then the others' from the back, which is as
// unlike one thread's order as can be, and the same in every run.
static void last_worker_first(void *user, int32_t count, void (*task)(void *argument, int32_t i),
                              void *argument) {
  (void)user;
  while (count--)
    task(argument, count);
}

// A workspace that is too small is refused at no cost, so the least that will do can be searched
// for. It is fenced like the tensors.
static Run run_kernel(const Jit *jit, const Unit *unit, const DrawnCall *call, kiln_context context,
                      Edge edge) {
  enum { ALIGNMENT = 64 };
  size_t most = ((size_t)MOST_POINTS << 8) * (size_t)context.threads;
  context.size = sizeof context;
  Run run = run_create(call, edge);
  Fenced workspace = fenced_create(ALIGNMENT, edge);
  size_t room = ALIGNMENT;
  run.status = KILN_SMALL_WORKSPACE;
  for (size_t size = 0; run.status == KILN_SMALL_WORKSPACE && size < most; size += ALIGNMENT) {
    if (size > room) {
      fenced_destroy(workspace);
      workspace = fenced_create(room *= 2, edge);
    }
    context.workspace = workspace.data + (edge == AT_END ? room - size : 0);
    context.workspace_size = size;
    run.status = jit_call(jit, unit, run.arguments, &context);
  }
  fenced_destroy(workspace);
  return run;
}

static void compare_with_interpreter(const Checker *checker, const Run *run, const Run *reference) {
  if (!checker->program.may_skip_indices || !failed_late(reference) || run->status != KILN_OK)
    compare(checker, run, reference, true, "the interpreter");
}

// Tensors that start at a page are aligned for vectors, and those that end at one seldom are.
static void check_gpu_call(Checker *checker, const Jit *jit, const Unit *unit,
                           const Run *reference) {
  const DrawnCall *call = reference->call;
  StandInSettings *settings = stand_in_settings();
  for (Edge edge = AT_START; edge <= AT_END; edge++) {
    settings->order = (PtxOrder)roll_between(&checker->dice, PTX_FORWARD, PTX_SHUFFLED);
    settings->seed = roll_bits(&checker->dice);
    settings->max_blocks = one_in(&checker->dice, 2) ? roll_between(&checker->dice, 1, 3) : 0;
    Run run = run_create(call, edge);
    run_on_gpu(&run, jit, unit);
    compare_with_interpreter(checker, &run, reference);
    run_destroy(run);
  }
}

// An aligned() guard may choose another variant when the tensors move, so threads are compared on
// one edge.
static void check_call(const Checker *checker, const Jit *jit, const Unit *unit,
                       const Run *reference) {
  const DrawnCall *call = reference->call;
  Run runs[] = {run_kernel(jit, unit, call, (kiln_context){.threads = 1}, AT_START),
                run_kernel(jit, unit, call, (kiln_context){.threads = 1}, AT_END),
                run_kernel(jit, unit, call, (kiln_context){.threads = THREADS}, AT_END),
                run_kernel(jit, unit, call,
                           (kiln_context){.threads = THREADS, .parallel_for = last_worker_first},
                           AT_END)};
  for (int i = 0; i < 2; i++)
    compare_with_interpreter(checker, &runs[i], reference);
  for (int i = 2; i < COUNT_OF(runs); i++)
    compare(checker, &runs[i], &runs[1], false, "one thread");
  for (int i = 0; i < COUNT_OF(runs); i++)
    run_destroy(runs[i]);
}

static Unit *lower_program(Checker *checker, Target target) {
  Function *function = read_program(checker);
  pins_require(checker->pins, function);
  Unit *unit = lower_function(function, target, checker->variation);
  if (!unit && drop_refused_directives(checker))
    return lower_program(checker, target);
  if (!unit)
    give_verdict(checker, "the passes failed");
  return unit;
}

// Each call runs on one thread at each edge, and on several.
static void check_abroad(Checker *checker, const Machine *machine) {
  int level =
      machine->level ? machine->level : roll_between(&checker->dice, 1, host_target().level);
  note_work(checker, level, " compiling and running");
  Unit *unit =
      lower_program(checker, target_of_level(triple_named(machine->triple)->architecture, level));
  LIST(RunAbroad) runs = {0};
  FOR_EACH (reference, checker->references)
    for (int i = 0; i < 3; i++)
      PUSH(checker->diagnostics.arena, runs,
           (RunAbroad){run_create(reference.call, AT_END), i < 2 ? 1 : THREADS,
                       i ? AT_END : AT_START});
  if (!run_abroad(machine, unit, runs.items, runs.count))
    give_verdict(checker, machine->name);
  const RunAbroad *own = runs.items;
  FOR_EACH (reference, checker->references) {
    note_work(checker, level, call_text(reference.call));
    for (int i = 0; i < 2; i++)
      compare_with_interpreter(checker, &own[i].run, &reference);
    compare(checker, &own[2].run, &own[1].run, false, "one thread");
    own += 3;
  }
}

static void check_level(Checker *checker, int level) {
  if (checker->machine) {
    check_abroad(checker, checker->machine);
    return;
  }
  int own_level =
      host_target().architecture == ARCH_X86_64 && level == LEVEL_AVX512 && checker->has_dots
          ? LEVEL_BF16
          : level;
  note_work(checker, level, " compiling");
  Unit *unit = lower_program(checker, level == GPU_LEVEL ? draw_gpu(&checker->dice)
                                                         : runnable_target(own_level));
  Jit *jit = load_lowered((Units){&unit, 1, 0}, NULL, NULL, &checker->diagnostics);
  if (!jit)
    give_verdict(checker, "the code could not be loaded");
  for (int i = 0; i < checker->references.count; i++) {
    note_work(checker, level, call_text(checker->references.items[i].call));
    if (level == GPU_LEVEL)
      check_gpu_call(checker, jit, unit, &checker->references.items[i]);
    else
      check_call(checker, jit, unit, &checker->references.items[i]);
  }
  jit_destroy(jit);
  if (own_level <= host_target().level || level == GPU_LEVEL)
    return;
  note_work(checker, level, " compiling with its own instructions");
  unit = lower_program(checker, target_of_level(HOST_ARCHITECTURE, own_level));
  Text object = {.arena = checker->diagnostics.arena};
  if (!compile_units((Units){&unit, 1, 0}, (CodeOptions){.format = CODE_OBJECT},
                     &checker->diagnostics, &object))
    give_verdict(checker, "the code could not be compiled");
}

// As the JIT compiles it: with most of the numbers of one call fixed.
static void check_pinned(Checker *checker, int level) {
  Run *reference =
      &checker->references.items[roll_between(&checker->dice, 0, checker->references.count - 1)];
  if (reference->status != KILN_OK)
    return;
  FOR_EACH (param, reference->call->function->params) {
    Argument argument = reference->arguments[param_at];
    Pin pin = {param->name, param->present,
               param->present ? argument.data != NULL : (int64_t)argument.scalar.bits};
    if (param_takes_pins(param) && pin_suits(pin, param) && !one_in(&checker->dice, 4))
      PUSH(checker->diagnostics.arena, checker->pins, pin);
  }
  checker->references.items = reference;
  checker->references.count = 1;
  check_level(checker, level);
}

static _Noreturn void check_in_child(Checker *checker, int only_level) {
  alarm(SECONDS_TO_HANG);
  Passes passes = default_pipeline();
  const Pass *pass = PICK_FROM(&checker->dice, passes);
  checker->variation.disabled_pass =
      one_in(&checker->dice, 3) && !pass->required ? pass->name : NULL;
  if (checker->program.disabled_pass)
    checker->variation.disabled_pass = checker->program.disabled_pass;
  checker->variation.tiles_in_item =
      one_in(&checker->dice, 2) ? roll_between(&checker->dice, 1, 3) : 0;
  Dice aside = {~checker->dice.state};
  checker->variation.choice_seed = one_in(&aside, 3) ? roll_bits(&aside) : 0;
  checker->has_dots = !one_in(&aside, 4);
  const char *machine = getenv("KILN_MACHINE");
  if (machine && !(checker->machine = machine_named(machine)))
    give_verdict(checker, "KILN_MACHINE names no machine");
  only_level = machine ? 1 : only_level;
  interpret_calls(checker);
  for (int level = 1; level <= GPU_LEVEL; level++)
    if (!only_level || level == only_level)
      check_level(checker, level);
  if (checker->references.count)
    check_pinned(checker, only_level ? only_level : roll_between(&checker->dice, 1, GPU_LEVEL));
  _exit(EXIT_SUCCESS);
}

bool check_program(Program program, uint64_t seed, int level) {
  int zeros = open("/dev/zero", O_RDWR);
  char *note = mmap(NULL, NOTE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, zeros, 0);
  close(zeros);
  fflush(NULL);
  pid_t child = note == MAP_FAILED ? -1 : fork();
  if (child < 0) {
    perror("cannot start a check");
    return false;
  }
  if (!child)
    check_in_child(&(Checker){program, dice_create(~seed), {.arena = arena_create()}, .note = note},
                   level);
  int status = -1;
  waitpid(child, &status, 0);
  if (status)
    fprintf(stderr, "%s with the seed %" PRIu64 ", at %s\n%s\n",
            WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "Failure", seed, note,
            program.yaml);
  munmap(note, NOTE_BYTES);
  return status == 0;
}

uint64_t setting(const char *name, uint64_t otherwise) {
  const char *text = getenv(name);
  return text ? strtoull(text, NULL, 10) : otherwise;
}

void expect_programs_agree(const HardProgram *programs, int count) {
  for (int i = 0; i < count; i++) {
    Text yaml = {.arena = test_arena()};
    text_format(&yaml, "ops: {hard: {%s, body: \"", programs[i].signature);
    for (const char *at = programs[i].body; *at; at++)
      *at == '\n' ? text_put(&yaml, "\\n") : text_append(&yaml, at, 1);
    text_put(&yaml, "\"}}\n");
    EXPECT_THAT(check_program((Program){.yaml = text_string(&yaml)}, setting("KILN_SEED", 1),
                              (int)setting("KILN_LEVEL", 0)),
                "%s", programs[i].name);
  }
}
