// What the tests of the cache share. Each has k.yaml, and the cache in the folder `cache`.
#ifndef KILN_TESTS_CACHE_SCENE_H
#define KILN_TESTS_CACHE_SCENE_H

#include "driver/names.h"
#include "tests/support/process.h"

// Ops named op0, op1 and so on, which differ in a constant that starts from `first`.
const char *numbered_ops(int first, int count);

// Writes k.yaml, and builds it without the cache into `wanted`.
void set_scene(const char *description);

#define BUILD(...) KILN("build", "k.yaml", "--target", "x86-64", __VA_ARGS__)
#define BUILD_WITH(...)                                                                            \
  RUN("env", __VA_ARGS__, kiln_program(), "build", "k.yaml", "--target", "x86-64", "-j1", "-oout")

// That a build into `out` succeeded, said just this, and wrote what is in `wanted`. Removes `out`.
#define EXPECT_RIGHT(outcome, messages) expect_right(HERE, outcome, messages)
void expect_right(Place place, Outcome outcome, const char *messages);

// A number from `kiln cache stats`.
int64_t statistic(const char *name);

// Those since the last time, which starts the count afresh but keeps the entries.
#define EXPECT_TALLY(hits, shared_hits, misses) expect_tally(HERE, hits, shared_hits, misses)
void expect_tally(Place place, int hits, int shared_hits, int misses);

// The paths of the files in a folder whose names are as long as a key, or longer.
Names entries_in(const char *folder);

// In kernels.c, faults.c and server.c.
void editing_one_layer_compiles_only_its_kernel(void);
void kernels_give_the_same_bytes_from_anywhere(void);
void merged_kernels_compute_what_the_interpreter_does(void);
void serves_16_processes_at_once(void);
void survives_being_killed_at_any_write(void);
void survives_a_disk_that_fills_at_any_write(void);
void replaces_damaged_entries(void);
void rejects_every_flipped_bit_and_cut(void);
void works_with_a_read_only_folder(void);
void works_without_a_usable_folder(void);
void does_not_wait_for_ever_for_a_lock(void);
void shares_entries_through_nginx(void);
void sends_the_token_and_nothing_after_a_redirect(void);
void replaces_what_is_damaged_on_the_server(void);
void a_dead_server_costs_one_warning(void);
void a_slow_server_costs_one_warning(void);
void takes_403_for_a_miss(void);
void trusts_the_authority_that_the_environment_names(void);

#endif
