// Holds compiled code to the interpreter on random programs. The environment chooses a run:
//   KILN_SEED      the first program's seed, and that of each written by hand
//   KILN_PROGRAMS  how many programs, with rising seeds
//   KILN_CHAINS    the same for random contractions that share rows
//   KILN_IMAGES    and for random kernels on images
//   KILN_WEIGHTS   and for random products with const or quantized weights
//   KILN_LEVEL     one x86-64 level in place of all, or 5 for emulated GPUs
//   KILN_MACHINE   one of tests/support/machines.c, in place of this machine and the GPUs
//   KILN_STEERED   1 gives every program a schedule, and not only each fourth
//   KILN_PROGRAM   the full path of a description to check in place of the generated ones
#include <inttypes.h>
#include <stdlib.h>

#include "tests/random/accuracy.h"
#include "tests/random/chains.h"
#include "tests/random/generate.h"
#include "tests/random/gpu.h"
#include "tests/random/images.h"
#include "tests/random/loops.h"
#include "tests/random/products.h"
#include "tests/random/regressions.h"
#include "tests/random/schedules.h"
#include "tests/random/sizes.h"
#include "tests/random/sorting.h"
#include "tests/random/weights.h"
#include "tests/support/harness.h"

enum { DEFAULT_PROGRAMS = 4 }; // `.ci/run` draws hundreds more

static void random_programs_agree(void) {
  uint64_t first = setting("KILN_SEED", 1);
  uint64_t count = setting("KILN_PROGRAMS", DEFAULT_PROGRAMS);
  const char *path = getenv("KILN_PROGRAM");
  Text given = path ? read_file(path) : (Text){0};
  for (uint64_t seed = first; seed - first < count; seed++) {
    Arena *arena = arena_create();
    Program program = generate_program(arena, seed);
    program.yaml = path ? text_string(&given) : program.yaml;
    EXPECT_THAT(check_program(program, seed, (int)setting("KILN_LEVEL", 0)),
                "KILN_SEED=%" PRIu64 " KILN_PROGRAMS=1 repeats this", seed);
    arena_destroy(arena);
  }
}

TEST_MAIN(TEST(random_programs_agree), TEST(known_hard_programs_agree), TEST(loops_agree),
          TEST(sizes_from_data_agree), TEST(products_agree), TEST(sorts_agree),
          TEST(schedules_agree), TEST(attention_agrees), TEST(random_chains_agree),
          TEST(random_images_agree), TEST(random_weights_agree), TEST(lookups_agree),
          TEST(long_sums_are_accurate), TEST(ragged_products_agree),
          TEST(running_and_scattered_sums_are_accurate), TEST(variance_survives_an_offset),
          TEST(gpu_kernels_are_right_and_efficient), TEST(gpu_atomics_keep_subnormals),
          TEST(gpu_gives_up_an_endless_range))
