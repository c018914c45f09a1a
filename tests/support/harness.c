// The life of a test: its folder, its arena, and the record of its failures.
#include "tests/support/harness.h"

#include <CUnit/CUnit.h>
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_FAILURES_SHOWN = 20, ABANDONED = -1 };

static const Test *all_tests;
static const char *suite_name;
static const char *slot; // tells apart the folders of copies that run side by side, or NULL
static Diagnostics diagnostics;
static jmp_buf test_end;
static int failures;

Arena *test_arena(void) {
  return diagnostics.arena;
}

Diagnostics *test_diagnostics(void) {
  return &diagnostics;
}

static const char *take_messages(void) {
  Text text = {.arena = test_arena()};
  diagnostics_print(&diagnostics, &text);
  diagnostics.list.count = diagnostics.error_count = 0;
  return text_string(&text);
}

const char *messages_of(void (*action)(void *state), void *state) {
  take_messages();
  diagnostics_try(&diagnostics, action, state);
  return take_messages();
}

void skip_test(const char *reason) {
  printf("skipped %s: %s\n", CU_get_current_test()->pName, reason);
}

bool skip_if_sanitizing_threads(const char *reason) {
#ifdef KILN_SANITIZE_THREADS
  skip_test(reason);
  return true;
#else
  (void)reason;
  return false;
#endif
}

PRINTF_LIKE(2, 0) static void record_failure(Place place, const char *format, va_list arguments) {
  if (failures++ >= MOST_FAILURES_SHOWN)
    return;
  const char *message = arena_vformat(test_arena(), format, arguments);
  printf("%s:%d: %s: %s\n", place.file, place.line, CU_get_current_test()->pName, message);
  CU_assertImplementation(CU_FALSE, (unsigned)place.line, message, place.file, "", CU_FALSE);
}

bool expect(Place place, bool holds, const char *format, ...) {
  if (holds)
    return CU_assertImplementation(CU_TRUE, (unsigned)place.line, "", place.file, "", CU_FALSE);
  va_list arguments;
  va_start(arguments, format);
  record_failure(place, format, arguments);
  va_end(arguments);
  return false;
}

void abandon_test(Place place, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  record_failure(place, format, arguments);
  va_end(arguments);
  longjmp(test_end, ABANDONED);
}

bool expect_int(Place place, const char *what, int64_t actual, int64_t expected) {
  return expect(place, actual == expected, "%s is %" PRId64 ", not %" PRId64, what, actual,
                expected);
}

bool expect_near(Place place, const char *what, double actual, double expected, double error) {
  bool near =
      actual == expected || fabs(actual - expected) <= error || (isnan(actual) && isnan(expected));
  return expect(place, near, "%s is %.17g, not within %g of %.17g", what, actual, error, expected);
}

bool expect_string(Place place, const char *what, const char *actual, const char *expected) {
  return expect(place, actual && strcmp(actual, expected) == 0, "%s is\n%s\nand not\n%s", what,
                actual ? actual : "NULL", expected);
}

bool expect_part(Place place, const char *what, const char *text, const char *part, bool wanted) {
  return expect(place, text && (strstr(text, part) != NULL) == wanted, "%s %s \"%s\":\n%s", what,
                wanted ? "lacks" : "contains", part, text ? text : "NULL");
}

static void make_parents(const char *path) {
  for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/'))
    mkdir(arena_string(test_arena(), path, (size_t)(slash - path)), 0777);
}

void write_bytes(const char *path, const void *bytes, size_t length) {
  make_parents(path);
  FILE *file = fopen(path, "wb");
  if (!file)
    abandon_test(HERE, "cannot create %s: %s", path, strerror(errno));
  bool written = length == 0 || fwrite(bytes, length, 1, file) == 1;
  if (fclose(file) != 0 || !written)
    abandon_test(HERE, "cannot write %s", path);
}

void write_file(const char *path, const char *text) {
  write_bytes(path, text, strlen(text));
}

Text read_file(const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file)
    abandon_test(HERE, "cannot read %s: %s", path, strerror(errno));
  Text text = {.arena = test_arena()};
  char buffer[4096];
  while (!feof(file) && !ferror(file))
    text_append(&text, buffer, fread(buffer, 1, sizeof buffer, file));
  fclose(file);
  return text;
}

const char *file_text(const char *path) {
  Text text = read_file(path);
  return text_string(&text);
}

bool file_exists(const char *path) {
  return access(path, F_OK) == 0;
}

const char *source_path(const char *relative) {
  return arena_format(test_arena(), "%s/%s", KILN_SOURCE_DIR, relative);
}

typedef LIST(const char *) FileNames;

static FileNames names_in(const char *folder) {
  FileNames names = {0};
  struct dirent **entries = NULL;
  int count = scandir(folder, &entries, NULL, alphasort);
  for (int i = 0; i < count; i++) {
    const char *name = entries[i]->d_name;
    if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
      PUSH(test_arena(), names, arena_string(test_arena(), name, strlen(name)));
    free(entries[i]);
  }
  free((void *)entries);
  return names;
}

const char *list_folder(const char *path) {
  Text text = {.arena = test_arena()};
  FileNames names = names_in(path);
  FOR_EACH (name, names)
    text_format(&text, "%s ", name);
  return text_string(&text);
}

static void remove_tree(const char *path) {
  if (unlink(path) == 0)
    return;
  FileNames names = names_in(path);
  FOR_EACH (name, names)
    remove_tree(arena_format(test_arena(), "%s/%s", path, name));
  rmdir(path);
}

static void run_in_folder(const char *folder) {
  REQUIRE(chdir(folder) == 0);
  const Test *test = all_tests;
  while (strcmp(test->name, CU_get_current_test()->pName) != 0)
    test++;
  test->run();
}

// Catches both a failed REQUIRE and a `fail` outside any `diagnostics_try`.
static void run_until_abandoned(const char *folder) {
  diagnostics.recovery = &test_end;
  switch (setjmp(test_end)) {
  case 0:
    run_in_folder(folder);
    break;
  case ABANDONED:
    break;
  default:
    expect(HERE, false, "an unexpected error:\n%s", take_messages());
  }
}

static char *scratch_path(const char *ending) {
  return arena_format(test_arena(), "%s/tests/scratch/%s%s/%s%s", KILN_BINARY_DIR, suite_name,
                      slot ? slot : "", CU_get_current_test()->pName, ending);
}

// Each test has an empty cache of its own beside its folder, and never sees the user's.
static const char *isolate_cache(void) {
  static const char *const settings[] = {
      "KILN_CACHE_MAX_SIZE",     "KILN_CACHE_MAX_ENTRIES",      "KILN_SHARED_CACHE",
      "KILN_SHARED_CACHE_TOKEN", "KILN_SHARED_CACHE_READ_ONLY", "KILN_SHARED_CACHE_TIMEOUT_MS"};
  for (int i = 0; i < COUNT_OF(settings); i++)
    unsetenv(settings[i]);
  const char *cache = scratch_path(".cache");
  setenv("KILN_CACHE_DIR", cache, true);
  remove_tree(cache);
  return cache;
}

static void run_current_test(void) {
  diagnostics = (Diagnostics){.arena = arena_create()};
  failures = 0;
  char *folder = scratch_path("/");
  remove_tree(folder);
  make_parents(folder);
  const char *cache = isolate_cache();
  run_until_abandoned(folder);
  remove_tree(cache);
  if (failures)
    printf("FAILED %s; its files are in %s\n", CU_get_current_test()->pName, folder);
  else
    remove_tree(folder);
  arena_destroy(test_arena());
}

static bool is_chosen(const char *name, int argc, char **argv) {
  for (int i = 1; i < argc; i++)
    if (strstr(name, argv[i]))
      return true;
  return argc < 2;
}

int run_tests(const Test *tests, int count, int argc, char **argv) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  const char *slash = strrchr(argv[0], '/');
  suite_name = slash ? slash + 1 : argv[0];
  slot = getenv("KILN_TEST_SLOT");
  all_tests = tests;
  if (CU_initialize_registry() != CUE_SUCCESS)
    return EXIT_FAILURE;
  CU_pSuite suite = CU_add_suite(suite_name, NULL, NULL);
  for (int i = 0; i < count; i++)
    if (is_chosen(tests[i].name, argc, argv))
      CU_add_test(suite, tests[i].name, run_current_test);
  for (int i = 0; !suite->uiNumberOfTests && i < count; i++)
    printf("there is %s\n", tests[i].name);
  CU_run_all_tests();
  CU_RunSummary summary = *CU_get_run_summary();
  CU_cleanup_registry();
  printf("%s: %u of %u tests passed, with %u expectations\n", suite_name,
         summary.nTestsRun - summary.nTestsFailed, summary.nTestsRun, summary.nAsserts);
  return summary.nTestsRun && !summary.nTestsFailed ? EXIT_SUCCESS : EXIT_FAILURE;
}
