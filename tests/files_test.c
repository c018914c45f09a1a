// Tests of reading files and of writing sets of them.
#include "ir/support/files.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/harness.h"

enum { LIMIT = 100000 };

static const char large[LIMIT + 1] = "large";
static const MemoryFile three[] = {
    {"a", "new a", .size = 5}, {.name = "b"}, {"c", large, .size = sizeof large}};

static void read_path(void *path) {
  file_read(test_diagnostics(), NOWHERE, path, LIMIT);
}

static void write_three(void *folder) {
  files_write(test_diagnostics(), folder, three, COUNT_OF(three));
}

static void reads_up_to_the_limit(void) {
  write_bytes("full", large, LIMIT);
  Text text = file_read(test_diagnostics(), NOWHERE, "full", LIMIT);
  EXPECT(text.length == LIMIT && memcmp(text.data, large, LIMIT + 1) == 0);
  write_file("empty", "");
  text = file_read(test_diagnostics(), NOWHERE, "empty", 0);
  EXPECT_STRING(text_string(&text), "");
}

static void reads_a_pipe(void) {
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  REQUIRE(write(ends[1], "piped", 5) == 5);
  close(ends[1]);
  const char *path = arena_format(test_arena(), "/dev/fd/%d", ends[0]);
  EXPECT_STRING(file_read(test_diagnostics(), NOWHERE, path, LIMIT).data, "piped");
  close(ends[0]);
}

static void says_why_it_cannot_read(void) {
  write_bytes("large", large, sizeof large);
  EXPECT_CONTAINS(messages_of(read_path, (char[]){"large"}), "larger than the limit of 100000");
  EXPECT_CONTAINS(messages_of(read_path, (char[]){"/dev/zero"}), "larger than the limit");
  EXPECT_CONTAINS(messages_of(read_path, (char[]){"none"}), "cannot read 'none': No such file");
  EXPECT_CONTAINS(messages_of(read_path, (char[]){"."}), "cannot read '.': Is a directory");
}

static void writes_into_new_folders(void) {
  mode_t old_mask = umask(027);
  EXPECT_STRING(messages_of(write_three, (char[]){"x//y/../z/"}), "");
  umask(old_mask);
  EXPECT_STRING(list_folder("x/z"), "a b c ");
  EXPECT_STRING(read_file("x/z/a").data, "new a");
  EXPECT_INT(read_file("x/z/b").length, 0);
  EXPECT_INT(read_file("x/z/c").length, sizeof large);
  struct stat status;
  REQUIRE(stat("x/z/a", &status) == 0);
  EXPECT_INT(status.st_mode & 0777, 0640);
}

// A program that has the old library mapped must not see it change.
static void replaces_rather_than_overwrites(void) {
  write_file("out/a", "old a");
  REQUIRE(link("out/a", "in_use") == 0);
  EXPECT_STRING(messages_of(write_three, (char[]){"out"}), "");
  EXPECT_STRING(read_file("out/a").data, "new a");
  EXPECT_STRING(read_file("in_use").data, "old a");
  EXPECT_STRING(list_folder("out"), "a b c ");
}

static void a_failed_rename_restores_the_old_files(void) {
  write_file("out/a", "old a");
  write_file("out/c/inside", "");
  EXPECT_CONTAINS(messages_of(write_three, (char[]){"out"}),
                  "cannot write 'out/c': Is a directory");
  EXPECT_STRING(list_folder("out"), "a c ");
  EXPECT_STRING(read_file("out/a").data, "old a");
}

static void a_failed_write_leaves_the_old_files(void) {
  write_file("out/a", "old a");
  struct rlimit usual;
  REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, usual.rlim_max});
  const char *messages = messages_of(write_three, (char[]){"out"});
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_CONTAINS(messages, "cannot write 'out/c': File too large");
  EXPECT_STRING(list_folder("out"), "a ");
  EXPECT_STRING(read_file("out/a").data, "old a");
}

static void says_why_it_cannot_make_a_folder(void) {
  write_file("file", "");
  EXPECT_CONTAINS(messages_of(write_three, (char[]){"file/x"}), "'file/x': Not a directory");
  EXPECT_CONTAINS(messages_of(write_three, (char[]){""}), "cannot make the folder ''");
}

TEST_MAIN(TEST(reads_up_to_the_limit), TEST(reads_a_pipe), TEST(says_why_it_cannot_read),
          TEST(writes_into_new_folders), TEST(replaces_rather_than_overwrites),
          TEST(a_failed_rename_restores_the_old_files), TEST(a_failed_write_leaves_the_old_files),
          TEST(says_why_it_cannot_make_a_folder))
