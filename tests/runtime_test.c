// Tests of the runtime's functions, called as generated code calls them. embedded_test.c has
// those that need a program of their own.
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <xmmintrin.h>

#include "runtime/internal.h"
#include "tests/support/harness.h"

#define launch RUNTIME_SYMBOL(launch)
#define acquire RUNTIME_SYMBOL(acquire)
#define release RUNTIME_SYMBOL(release)
#define workers RUNTIME_SYMBOL(workers)
#define quota_cores RUNTIME_SYMBOL(quota_cores)

enum { THREADS = 7, MOST_ITEMS = 1000, MUCH_WORK = 1 << 30, MIB = 1 << 20 };

static const kiln_context many_threads = {.size = sizeof(kiln_context), .threads = THREADS};

static void pause_briefly(void) {
  nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
}

// The counts are not atomic, so that ThreadSanitizer checks how items are handed over.
static int32_t count_visits(const void *arguments, int64_t begin, int64_t end, void *scratch) {
  int *visits = *(int *const *)arguments;
  for (int64_t i = begin; i < end; i++)
    visits[i]++;
  *(int64_t *)scratch += end - begin;
  return begin < end ? KILN_OK : KILN_BAD_SIZE;
}

static bool runs_each_item_once(const kiln_context *context, int64_t count, int64_t work) {
  int visits[MOST_ITEMS] = {0};
  int64_t totals[MOST_WORKERS] = {0};
  bool right = launch(context, count_visits, &(int *){visits}, count, work, (char *)totals,
                      sizeof *totals) == KILN_OK;
  for (int i = 0; i < MOST_ITEMS; i++)
    right &= visits[i] == (i < count);
  for (int i = 0; i < workers(context); i++)
    count -= totals[i];
  return right && count == 0;
}

static void every_item_runs_once(void) {
  static const int64_t counts[] = {0, 1, 2, 3, 7, 8, 48, 223, 224, 225, MOST_ITEMS};
  static const int64_t works[] = {0, 16000, 50000, 200000, MUCH_WORK, INT64_MAX};
  for (int threads = 0; threads <= 9; threads++)
    for (int i = 0; i < COUNT_OF(counts); i++)
      for (int j = 0; j < COUNT_OF(works); j++) {
        kiln_context context = {.size = sizeof context, .threads = threads};
        EXPECT_THAT(runs_each_item_once(&context, counts[i], works[j]),
                    "wrong with %d threads, %d items and work %d", threads, (int)counts[i], j);
      }
  EXPECT(runs_each_item_once(NULL, MOST_ITEMS, MUCH_WORK));
  static const int32_t crowds[] = {64, 65, 171, MOST_WORKERS}; // over 64 share cache lines
  for (int i = 0; i < COUNT_OF(crowds); i++)
    EXPECT(runs_each_item_once(&(kiln_context){sizeof(kiln_context), .threads = crowds[i]},
                               MOST_ITEMS, MUCH_WORK));
}

// What each worker saw. The records are the launch's scratch memory.
typedef struct Record {
  int calls;
  int64_t first_item, items;
  pthread_t thread;
  uint32_t float_mode;
  bool blocks_signals, blocks_faults;
} Record;

// A worker's first batch waits until this many workers have one.
typedef struct Meeting {
  _Atomic int *arrived;
  int expected;
} Meeting;

static int32_t record_worker(const void *arguments, int64_t begin, int64_t end, void *scratch) {
  const Meeting *meeting = arguments;
  Record *record = scratch;
  record->items += end - begin;
  if (record->calls++)
    return KILN_OK;
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  record->blocks_signals = sigismember(&blocked, SIGINT) && sigismember(&blocked, SIGUSR1);
  const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
  for (int i = 0; i < COUNT_OF(faults); i++)
    record->blocks_faults |= sigismember(&blocked, faults[i]);
  record->first_item = begin;
  record->thread = pthread_self();
  record->float_mode = _mm_getcsr() & ~_MM_EXCEPT_MASK;
  ++*meeting->arrived;
  while (*meeting->arrived < meeting->expected)
    pause_briefly();
  return KILN_OK;
}

static Record *meet(const kiln_context *context, int expected, int64_t count, int64_t work) {
  Record *records = NEW_ARRAY(test_arena(), Record, workers(context));
  _Atomic int arrived = 0;
  launch(context, record_worker, &(Meeting){&arrived, expected}, count, work, (char *)records,
         sizeof *records);
  return records;
}

static void workers_start_on_their_own_shares(void) {
  for (int round = 0; round < 20; round++) {
    const Record *records = meet(&many_threads, THREADS, THREADS * 640, MUCH_WORK);
    for (int i = 0; i < THREADS; i++) {
      EXPECT_INT(records[i].first_item, i * 640);
      EXPECT_INT(pthread_equal(records[i].thread, pthread_self()) != 0, i == 0);
    }
    if (round % 2)
      pause_briefly(); // long enough for the workers to fall asleep
  }
}

static void small_work_stays_on_the_caller(void) {
  const Record *records = meet(&many_threads, 1, 1000000, 5000);
  EXPECT_INT(records[0].calls, 1);
  EXPECT_INT(records[0].items, 1000000);
}

static void the_largest_count_does_not_overflow(void) {
  const Record *records = meet(&many_threads, THREADS, INT64_MAX, INT64_MAX);
  int64_t left = INT64_MAX;
  for (int i = 0; i < THREADS; i++)
    left -= records[i].items;
  EXPECT_INT(left, 0);
}

static void only_workers_block_signals_and_none_blocks_faults(void) {
  const Record *records = meet(&many_threads, THREADS, 100, MUCH_WORK);
  for (int i = 0; i < THREADS; i++) {
    EXPECT_INT(records[i].blocks_signals, i > 0);
    EXPECT(!records[i].blocks_faults);
  }
}

static void workers_share_the_callers_float_mode(void) {
  uint32_t usual = _mm_getcsr() & ~_MM_EXCEPT_MASK;
  const uint32_t modes[] = {usual, usual | _MM_FLUSH_ZERO_ON | _MM_ROUND_UP, usual};
  for (int i = 0; i < COUNT_OF(modes); i++) {
    _mm_setcsr(modes[i]);
    const Record *records = meet(&many_threads, THREADS, 100, MUCH_WORK);
    _mm_setcsr(usual);
    for (int worker = 0; worker < THREADS; worker++)
      EXPECT_INT(records[worker].float_mode, modes[i]);
  }
}

static int32_t fail_at(const void *item, int64_t begin, int64_t end, void *scratch) {
  int64_t bad = *(const int64_t *)item;
  return scratch || (begin <= bad && bad < end) ? KILN_BAD_INDEX : KILN_OK;
}

static void a_failure_is_returned(void) {
  for (int64_t item = 0; item <= 100; item++) {
    int32_t expected = item < 100 ? KILN_BAD_INDEX : KILN_OK;
    EXPECT_INT(launch(&many_threads, fail_at, &item, 100, MUCH_WORK, NULL, 0), expected);
    EXPECT_INT(launch(&many_threads, fail_at, &item, 100, 0, NULL, 0), expected);
  }
}

static void run_backwards(void *user, int32_t count, void (*task)(void *argument, int32_t i),
                          void *argument) {
  *(int32_t *)user = count;
  while (count--)
    task(argument, count);
}

static void a_context_replaces_the_pool(void) {
  int32_t asked = 0;
  kiln_context context = {
      .size = sizeof context, .threads = 3, .parallel_for = run_backwards, .user = &asked};
  EXPECT(runs_each_item_once(&context, MOST_ITEMS, 0));
  EXPECT_INT(asked, 0);
  EXPECT(runs_each_item_once(&context, MOST_ITEMS, MUCH_WORK));
  EXPECT_INT(asked, 3);

  // The worker that runs first steals everything, in a few batches from each share.
  const Record *records = meet(&context, 1, 300000, MUCH_WORK);
  EXPECT_INT(records[2].items, 300000);
  EXPECT(records[2].calls > 3 && records[2].calls <= 3 * 6);
  EXPECT(pthread_equal(records[2].thread, pthread_self()));
}

static void fields_beyond_the_size_are_ignored(void) {
  int32_t asked = 0;
  char workspace[1];
  kiln_context context = {.size = offsetof(kiln_context, parallel_for),
                          .threads = 99,
                          .parallel_for = run_backwards,
                          .user = &asked,
                          .workspace = workspace};
  EXPECT_INT(workers(&context), 99);
  char *memory = NULL;
  EXPECT_INT(acquire(&context, 100, &memory), KILN_OK);
  release(&context, memory);
  context.size = sizeof context.size;
  EXPECT_INT(workers(&context), workers(NULL));
  EXPECT(runs_each_item_once(&context, MOST_ITEMS, MUCH_WORK));
  EXPECT_INT(asked, 0);

  context = (kiln_context){.size = 2 * sizeof context, .threads = INT32_MAX};
  EXPECT_INT(workers(&context), MOST_WORKERS);
  context.threads = -1;
  EXPECT_INT(workers(&context), workers(NULL));
}

static int32_t launch_inside(const void *arguments, int64_t begin, int64_t end, void *scratch) {
  (void)scratch;
  for (int64_t i = begin; i < end; i++)
    if (!runs_each_item_once(arguments, MOST_ITEMS, MUCH_WORK))
      return KILN_FAILED_CHECK;
  return KILN_OK;
}

static void launches_nest(void) {
  EXPECT_INT(launch(&many_threads, launch_inside, &many_threads, 50, MUCH_WORK, NULL, 0), KILN_OK);
}

static bool scratch_is_private(int64_t size, char mark) {
  char *memory = NULL;
  if (acquire(NULL, size, &memory) != KILN_OK)
    return false;
  memory[0] = memory[size - 1] = mark;
  bool right = runs_each_item_once(&many_threads, MOST_ITEMS, MUCH_WORK) && memory[0] == mark &&
               memory[size - 1] == mark && (uintptr_t)memory % RUNTIME_ALIGNMENT == 0;
  release(NULL, memory);
  return right;
}

typedef struct Caller {
  pthread_t thread;
  char mark;
  int failures;
} Caller;

static void *call_repeatedly(void *argument) {
  Caller *caller = argument;
  for (int i = 0; i < 300; i++)
    caller->failures +=
        !scratch_is_private(((int64_t)1 << (i + caller->mark) % 18) + i % 2, caller->mark);
  return NULL;
}

static void callers_run_side_by_side(void) {
  Caller callers[12];
  for (int i = 0; i < COUNT_OF(callers); i++) {
    callers[i] = (Caller){.mark = (char)i};
    REQUIRE(pthread_create(&callers[i].thread, NULL, call_repeatedly, &callers[i]) == 0);
  }
  for (int i = 0; i < COUNT_OF(callers); i++) {
    pthread_join(callers[i].thread, NULL);
    EXPECT_INT(callers[i].failures, 0);
  }
}

static void a_workspace_is_aligned_and_checked(void) {
  char buffer[1000];
  for (int offset = 0; offset < RUNTIME_ALIGNMENT; offset++) {
    kiln_context context = {.size = sizeof context,
                            .workspace = buffer + offset,
                            .workspace_size = 500 + RUNTIME_ALIGNMENT};
    char *memory = NULL;
    EXPECT_INT(acquire(&context, 500, &memory), KILN_OK);
    EXPECT_INT((uintptr_t)memory % RUNTIME_ALIGNMENT, 0);
    EXPECT(memory >= buffer + offset && memory < buffer + offset + RUNTIME_ALIGNMENT);
    release(&context, memory);
    EXPECT_INT(acquire(&context, 501, &memory), KILN_SMALL_WORKSPACE);
    EXPECT_INT(acquire(&context, INT64_MAX, &memory), KILN_SMALL_WORKSPACE);
    context.workspace_size = 0;
    EXPECT_INT(acquire(&context, 0, &memory), KILN_OK);
    release(&context, memory);
  }
}

static void impossible_sizes_fail(void) {
  char *memory = NULL;
  EXPECT_INT(acquire(NULL, -1, &memory), KILN_BAD_SIZE);
  EXPECT_INT(acquire(NULL, INT64_MAX, &memory), KILN_OUT_OF_MEMORY);
  EXPECT_INT(acquire(NULL, (int64_t)1 << 50, &memory), KILN_OUT_OF_MEMORY);
}

// Whether a block comes back with its contents, which a new mapping would not have.
static bool is_kept(int64_t size) {
  char *memory = NULL;
  REQUIRE(acquire(NULL, size, &memory) == KILN_OK);
  memory[size - 1] = 'k';
  release(NULL, memory);
  REQUIRE(acquire(NULL, size, &memory) == KILN_OK);
  bool kept = memory[size - 1] == 'k';
  release(NULL, memory);
  return kept;
}

static void blocks_are_kept_within_a_bound(void) {
  char *small[20];
  for (int i = 0; i < COUNT_OF(small); i++)
    REQUIRE(acquire(NULL, 100, &small[i]) == KILN_OK);
  for (int i = 0; i < COUNT_OF(small); i++)
    release(NULL, small[i]);
  EXPECT(is_kept(100));
  EXPECT(is_kept(40 * MIB));
  EXPECT(is_kept(256 * MIB));
  EXPECT(!is_kept(256 * MIB + 1));
}

static void quotas_limit_the_cores(void) {
  EXPECT_INT(quota_cores("mount", "membership"), MOST_WORKERS);
  write_file("membership", "1:name=systemd:/x\n0::/outer/inner\n");
  write_file("mount/outer/inner/cpu.max", "max 100000\n");
  EXPECT_INT(quota_cores("mount", "membership"), MOST_WORKERS);
  write_file("mount/outer/inner/cpu.max", "800000 100000\n");
  EXPECT_INT(quota_cores("mount", "membership"), 8);
  write_file("mount/outer/cpu.max", "450000 100000\n");
  EXPECT_INT(quota_cores("mount", "membership"), 5);
  write_file("membership", "0::/\n");
  write_file("mount/cpu.max", "300000 100000\n");
  EXPECT_INT(quota_cores("mount", "membership"), 3);

  write_file("old/cpu/cpu.cfs_period_us", "100000\n");
  write_file("old/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_INT(quota_cores("old", "membership"), MOST_WORKERS);
  write_file("old/cpu/cpu.cfs_quota_us", "5000\n");
  EXPECT_INT(quota_cores("old", "membership"), 1);
}

static void limit_v1_group(const char *folder, const char *quota) {
  write_file(FORMAT("%s/cpu.cfs_period_us", folder), "100000\n");
  write_file(FORMAT("%s/cpu.cfs_quota_us", folder), quota);
}

static void nested_groups_and_containers_have_quotas(void) {
  write_file("membership",
             "5:cpuset:/other\n4:cpu,cpuacct:/outer/in:ner\n3:cpuacct:/other\n0::/\n");
  static const char *const hierarchies[][2] = {{"a", "a/cpu"}, {"b", "b/cpu,cpuacct"}};
  for (int i = 0; i < COUNT_OF(hierarchies); i++) {
    const char *mount = hierarchies[i][0], *root = hierarchies[i][1];
    limit_v1_group(FORMAT("%s/other", root), "100000\n");
    limit_v1_group(FORMAT("%s/outer/in:ner", root), "700000\n");
    EXPECT_INT(quota_cores(mount, "membership"), 7);
    limit_v1_group(FORMAT("%s/outer", root), "550000\n");
    EXPECT_INT(quota_cores(mount, "membership"), 6);
  }

  // Only /docker/a1 is mounted.
  write_file("membership", "4:cpu:/docker/a1/job\n0::/docker/a1/job\n");
  limit_v1_group("v1/cpu", "400000\n");
  write_file("v2/cpu.max", "400000 100000\n");
  EXPECT_INT(quota_cores("v1", "membership"), 4);
  EXPECT_INT(quota_cores("v2", "membership"), 4);
  limit_v1_group("v1/cpu/job", "200000\n");
  write_file("v2/job/cpu.max", "200000 100000\n");
  EXPECT_INT(quota_cores("v1", "membership"), 2);
  EXPECT_INT(quota_cores("v2", "membership"), 2);
}

TEST_MAIN(TEST(every_item_runs_once), TEST(workers_start_on_their_own_shares),
          TEST(small_work_stays_on_the_caller), TEST(the_largest_count_does_not_overflow),
          TEST(only_workers_block_signals_and_none_blocks_faults),
          TEST(workers_share_the_callers_float_mode), TEST(a_failure_is_returned),
          TEST(a_context_replaces_the_pool), TEST(fields_beyond_the_size_are_ignored),
          TEST(launches_nest), TEST(callers_run_side_by_side),
          TEST(a_workspace_is_aligned_and_checked), TEST(impossible_sizes_fail),
          TEST(blocks_are_kept_within_a_bound), TEST(quotas_limit_the_cores),
          TEST(nested_groups_and_containers_have_quotas))
