// The names that the JIT gives `perf`. A shell runs kiln in its own process, so `$$` names the
// file.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tests/support/process.h"

typedef struct Profiled {
  const char *path, *messages;
} Profiled;

#define BENCH "bench k.yaml --seconds=1e-3 -o table.txt"

// `first` is a command that may put something at "$map" before kiln starts.
static Profiled run_after(const char *first, const char *setting, const char *command) {
  write_file("k.yaml", "ops:\n  f:\n    generic: {T: [f32, f64]}\n    outputs: {y: 'T[9]'}\n"
                       "    body: y = T(arange(9))\n");
  const char *script = FORMAT(
      "map=/tmp/perf-$$.map; rm -f $map; printf $map; %s; exec \"$0\" %s >&2", first, command);
  Outcome outcome = RUN("env", setting, "sh", "-c", script, kiln_program());
  REQUIRE_SUCCESS(outcome);
  return (Profiled){outcome.out, outcome.err};
}

static unsigned long address_of(const char *map, const char *name) {
  const char *at = strstr(map, name);
  REQUIRE(at);
  while (at > map && at[-1] != '\n')
    at--;
  return strtoul(at, NULL, 16);
}

static void each_kernel_gets_a_name_and_an_address_of_its_own(void) {
  Profiled run = run_after("true", "KILN_PERF_MAP=1", BENCH);
  const char *map = file_text(run.path);
  struct stat status;
  EXPECT(stat(run.path, &status) == 0 && (status.st_mode & 0777) == 0600);
  remove(run.path);
  EXPECT_STRING(run.messages, "");
  unsigned long first = address_of(map, " bench_f_f32.variant0.kernel0");
  EXPECT(first >> 12 != address_of(map, " bench_f_f64.variant0.kernel0") >> 12);
}

static void there_is_no_file_unless_it_is_asked_for(void) {
  EXPECT(!file_exists(run_after("true", "KILN_PERF_MAP=0", BENCH).path));
}

static void what_lies_in_its_place_is_left_alone(void) {
  static const char *const commands[] = {"ln -s \"$PWD/mine\" $map", "mkfifo $map"};
  write_file("mine", "mine");
  for (int i = 0; i < COUNT_OF(commands); i++) {
    Profiled run = run_after(commands[i], "KILN_PERF_MAP=1", "run k.yaml T=f32 -o out");
    remove(run.path);
    EXPECT_STRING(file_text("mine"), "mine");
    EXPECT_CONTAINS(run.messages, "warning: cannot name the code for perf");
  }
}

TEST_MAIN(TEST(each_kernel_gets_a_name_and_an_address_of_its_own),
          TEST(there_is_no_file_unless_it_is_asked_for), TEST(what_lies_in_its_place_is_left_alone))
