// Tests of the cache through the program: what hits, what misses, and what is kept.
#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ir/npy.h"
#include "tests/cache/scene.h"

static const char scaling[] = "include: [part.yaml]\n"
                              "ops:\n"
                              "  scale:\n"
                              "    doc: Scales.\n"
                              "    inputs:\n"
                              "      x: f32[N]\n"
                              "    attrs:\n"
                              "      factor: f32 = 2\n"
                              "    consts: {table: table.npy}\n"
                              "    outputs: [y]\n"
                              "    require: [N > 1, N > 0]\n"
                              "    specialize: [N == 4, 'N in (6, 8)']\n"
                              "    body: |\n"
                              "      held = x * factor\n"
                              "      y = shift(held) + table[1]\n";

static const char part[] =
    "ops:\n  shift:\n    inputs: {x: 'f32[N]'}\n    outputs: [y]\n    body: y = x + 1\n";

static void save_floats(const char *path, float first, float second) {
  Array array = array_create(test_arena(), TYPE_F32, 1, (const int64_t[]){2});
  memcpy(array.data, (const float[]){first, second}, 2 * sizeof(float));
  Text bytes = {.arena = test_arena()};
  npy_write(&array, &bytes);
  write_bytes(path, bytes.data, bytes.length);
}

static void set_scaling_scene(void) {
  write_file("part.yaml", part);
  save_floats("table.npy", 3, 4);
  set_scene(scaling);
  EXPECT_RIGHT(BUILD("-oout"), "");
  EXPECT_TALLY(0, 0, 1);
}

static const char *replaced(const char *text, const char *old, const char *new) {
  Text result = {.arena = test_arena()};
  REQUIRE(strstr(text, old));
  for (const char *at; (at = strstr(text, old)); text = at + strlen(old))
    text_format(&result, "%.*s%s", (int)(at - text), text, new);
  text_put(&result, text);
  return text_string(&result);
}

static void editing_one_op_compiles_only_that(void) {
  set_scene(numbered_ops(0, 8));
  EXPECT(!file_exists("cache"));
  EXPECT_RIGHT(BUILD("-oout"), "");
  EXPECT_TALLY(0, 0, 8);
  set_scene(replaced(numbered_ops(0, 8), "x + 3", "\n      x * 3"));
  Outcome edited = BUILD("-oout", "--time-passes");
  EXPECT_RIGHT(edited, edited.err);
  EXPECT_CONTAINS(edited.err, " 1  lower\n");
  EXPECT_CONTAINS(edited.err, " 1  llvm\n");
  EXPECT_TALLY(7, 0, 1);
}

static void layout_names_and_place_do_not_matter(void) {
  set_scaling_scene();
  const char *restyled =
      replaced(replaced(scaling, "held", "kept"), "x * factor", "(x*factor) # !");
  set_scene(arena_format(test_arena(), "# A comment\n\n%s", restyled));
  EXPECT_RIGHT(BUILD("-oout"), "");
  REQUIRE_SUCCESS(RUN("mkdir", "far away"));
  REQUIRE_SUCCESS(RUN("mv", "k.yaml", "part.yaml", "table.npy", "far away"));
  EXPECT_RIGHT(KILN("build", "far away/k.yaml", "--target=x86-64", "-oout"), "");
  EXPECT_TALLY(2, 0, 0);
}

static void every_change_to_the_op_misses(void) {
  static const char *const edits[][2] = {{"Scales.", "Shrinks."},  {"f32 = 2", "f32 = 3"},
                                         {"N > 1", "N > 2"},       {"N == 4", "N == 5"},
                                         {"factor", "gain"},       {"[N]", "[N + 1]"},
                                         {"table[1]", "table[0]"}, {"x * factor", "factor * x"}};
  set_scaling_scene();
  for (int i = 0; i < COUNT_OF(edits); i++) {
    set_scene(replaced(scaling, edits[i][0], edits[i][1]));
    EXPECT_RIGHT(BUILD("-oout"), "");
  }
  write_file("part.yaml", replaced(part, "x + 1", "x + 2"));
  set_scene(scaling);
  EXPECT_RIGHT(BUILD("-oout"), "");
  EXPECT_TALLY(0, 0, COUNT_OF(edits) + 1);
}

static void other_values_of_a_const_hit(void) {
  set_scaling_scene();
  save_floats("table.npy", 3, 5);
  set_scene(scaling);
  EXPECT_RIGHT(BUILD("-oout"), "");
  EXPECT_TALLY(1, 0, 0);
}

// Both have the same IR as text, but not the same code.
static void the_order_of_nodes_is_part_of_the_key(void) {
  static const char sums[] = "ops:\n  f:\n    inputs: {x: 'i64[M + N]'}\n"
                             "    outputs: {y: 'i64[M, N]'}\n"
                             "    body: y[i, j] = x[i // 2 + j // 3]\n";
  set_scene(sums);
  EXPECT_RIGHT(BUILD("-oout"), "");
  set_scene(replaced(sums, "i // 2 + j // 3", "j // 3 + i // 2"));
  EXPECT_RIGHT(BUILD("-oout"), "");
  EXPECT_TALLY(0, 0, 2);
}

static void every_option_that_changes_the_code_misses(void) {
  static const char *const options[] = {
      "--target=x86-64-v3", "--target=haswell", "--target=znver2",    "--name=other",
      "--math=strict",      "--amp=bf16",       "--disable-pass=fma", "-g"};
  set_scaling_scene();
  for (int i = 0; i < COUNT_OF(options); i++)
    EXPECT_SUCCESS(BUILD("-oout", options[i]));
  EXPECT_TALLY(0, 0, COUNT_OF(options));
}

// The copy differs only in its build ID.
static void another_build_of_kiln_misses(void) {
  static const uint32_t note[] = {sizeof ELF_NOTE_GNU, 20, NT_GNU_BUILD_ID};
  set_scene(numbered_ops(0, 1));
  EXPECT_RIGHT(BUILD("-oout"), "");
  REQUIRE_SUCCESS(RUN("cp", kiln_program(), "copy"));
  EXPECT_RIGHT(RUN("./copy", "build", "k.yaml", "--target=x86-64", "-oout"), "");
  EXPECT_TALLY(1, 0, 1);
  char start[4096];
  int copy = open("copy", O_RDWR);
  REQUIRE(copy >= 0 && read(copy, start, sizeof start) == sizeof start);
  size_t at = 0;
  while (memcmp(start + at, note, sizeof note) != 0)
    REQUIRE((at += sizeof *note) < sizeof start - 64);
  start[at + sizeof note + sizeof ELF_NOTE_GNU] ^= 1;
  REQUIRE(pwrite(copy, start, sizeof start, 0) == sizeof start && close(copy) == 0);
  EXPECT_RIGHT(RUN("./copy", "build", "k.yaml", "--target=x86-64", "-oout"), "");
  EXPECT_TALLY(0, 0, 1);
}

static void debug_information_makes_positions_matter(void) {
  setenv("KILN_CACHE_DIR", "cache", true);
  const char *ops = numbered_ops(0, 3);
  const char *versions[] = {ops, ops, replaced(ops, "x + 2", "x  + 2"),
                            replaced(ops, "  op2", "\n  op2")};
  static const int misses[] = {3, 0, 1, 1};
  for (int i = 0; i < COUNT_OF(versions); i++) {
    write_file("k.yaml", versions[i]);
    REQUIRE_SUCCESS(BUILD("-owanted", "-g", "--no-cache"));
    EXPECT_RIGHT(BUILD("-oout", "-g"), "");
    EXPECT_TALLY(3 - misses[i], 0, misses[i]);
  }
  write_file("below/k.yaml", ops);
  EXPECT_SUCCESS(KILN("build", "below/k.yaml", "--target=x86-64", "-oout", "-g"));
  EXPECT_SUCCESS(RUN("env", "-C", "below", "KILN_CACHE_DIR=../cache", kiln_program(), "build",
                     "k.yaml", "--target=x86-64", "-oout", "-g"));
  EXPECT_TALLY(0, 0, 6);
}

#define ALL_KINDS "--target=sm_80", "--emit=static,shared,obj,ll,bc,asm,ptx,python"

static void serves_every_kind_of_output(void) {
  set_scaling_scene();
  REQUIRE_SUCCESS(BUILD("-owanted", ALL_KINDS, "--no-cache"));
  EXPECT_RIGHT(BUILD("-oout", ALL_KINDS), "");
  EXPECT(statistic("hits") > 1); // the kinds that embed PTX compile it once
  Outcome warm = BUILD("-oout", ALL_KINDS, "--time-passes");
  EXPECT_RIGHT(warm, warm.err);
  EXPECT_LACKS(warm.err, "lower");
  EXPECT_LACKS(warm.err, "llvm");
}

static void a_hit_warns_at_the_present_position(void) {
  const char *text = replaced(numbered_ops(0, 2), "'i32[]'}", "'i32[N]'}\n    specialize: [N < 0]");
  set_scene(text);
  REQUIRE_SUCCESS(BUILD("-oout"));
  write_file("k.yaml", arena_format(test_arena(), "# Moves it\n%s", text));
  const char *warnings = BUILD("-owanted", "--no-cache").err;
  EXPECT_CONTAINS(warnings, "k.yaml:5:18: warning: the variant for 'N < 0' can never be reached");
  EXPECT_RIGHT(BUILD("-oout"), warnings);
  EXPECT_TALLY(2, 0, 2);
  EXPECT_STRING(BUILD("-oout", "--emit=static,obj").err, warnings);
  EXPECT_TALLY(2, 0, 1);
  for (int is_warm = 0; is_warm < 2; is_warm++)
    EXPECT_STRING(BUILD("-oout", "--emit=asm").err, warnings);
  EXPECT_TALLY(2, 0, 2);
}

static void a_hit_never_hides_a_dump(void) {
  set_scaling_scene();
  REQUIRE_SUCCESS(BUILD("-oout", "--dump-ir=first", "--no-cache"));
  EXPECT_RIGHT(BUILD("-oout", "--dump-ir=second"), "");
  EXPECT_CONTAINS(list_folder("second/k_scale"), "-assembly.s ");
  EXPECT_SUCCESS(RUN("diff", "-r", "first", "second"));
  EXPECT_CONTAINS(BUILD("-oout", "--verify-each", "--time-passes").err, "  verify\n");
  EXPECT_TALLY(0, 0, 0);
}

static void run_uses_the_cache(void) {
  set_scaling_scene();
  save_floats("x.npy", 1, 2);
  save_floats("y.npy", 7, 9);
  for (int round = 0; round < 2; round++) {
    EXPECT_SUCCESS(KILN("run", "k.yaml", "x=x.npy", "-oout"));
    EXPECT_SUCCESS(RUN("cmp", "y.npy", "out/y.npy"));
    unlink("out/y.npy");
  }
  EXPECT_SUCCESS(KILN("run", "k.yaml", "x=x.npy", "-oout", "--no-cache"));
  EXPECT_SUCCESS(KILN("run", "k.yaml", "x=x.npy", "-oout", "--verify"));
  EXPECT_TALLY(1, 0, 1);
  write_file("k.yaml", replaced(scaling, "N > 0", "N > 0, N > 2"));
  Outcome cold = KILN("run", "k.yaml", "x=x.npy", "-oout");
  EXPECT_CONTAINS(cold.err, "N > 2");
  EXPECT_STRING(KILN("run", "k.yaml", "x=x.npy", "-oout").err, cold.err);
  EXPECT_TALLY(1, 0, 1);
}

// As if a day had passed, so that the grain of the file system's clock does not matter.
static void age_entries(void) {
  Names entries = entries_in("cache");
  FOR_EACH (path, entries) {
    struct stat status;
    REQUIRE(stat(path, &status) == 0);
    status.st_mtim.tv_sec -= 24L * 3600;
    REQUIRE(utimensat(AT_FDCWD, path, (struct timespec[]){status.st_mtim, status.st_mtim}, 0) == 0);
  }
}

static void use_op(int number) {
  age_entries();
  write_file("k.yaml", numbered_ops(number, 1));
  REQUIRE_SUCCESS(BUILD("-oout"));
}

static void forgets_the_least_recently_used(void) {
  setenv("KILN_CACHE_DIR", "cache", true);
  setenv("KILN_CACHE_MAX_ENTRIES", "3", true);
  static const int uses[] = {0, 1, 2, 0, 3, 4, 0, 3, 4};
  for (int i = 0; i < COUNT_OF(uses); i++) {
    use_op(uses[i]);
    EXPECT(entries_in("cache").count <= 3);
  }
  EXPECT_TALLY(4, 0, 5);
  EXPECT_CONTAINS(RUN("env", "KILN_CACHE_MAX_ENTRIES=1", kiln_program(), "cache", "prune").out,
                  "removed 2 entries");
  use_op(4);
  EXPECT_TALLY(1, 0, 0);
}

static size_t bytes_in_cache(void) {
  size_t bytes = 0;
  Names entries = entries_in("cache");
  FOR_EACH (path, entries)
    bytes += read_file(path).length;
  return bytes;
}

static void stays_within_its_bytes(void) {
  set_scene(numbered_ops(0, 12));
  EXPECT_RIGHT(BUILD_WITH("KILN_CACHE_MAX_SIZE=100"), "");
  EXPECT_INT(bytes_in_cache(), 0);
  EXPECT_RIGHT(BUILD_WITH("KILN_CACHE_MAX_SIZE=8k"), "");
  EXPECT(bytes_in_cache() > 4096 && bytes_in_cache() <= 8192);
  EXPECT(entries_in("cache").count < 12);
  EXPECT_RIGHT(BUILD_WITH("KILN_CACHE_MAX_SIZE=8 furlongs", "KILN_SHARED_CACHE=localhost"),
               "kiln: warning: KILN_CACHE_MAX_SIZE is ignored, because '8 furlongs' is not a "
               "positive whole number such as 500M or 2G\n"
               "kiln: warning: KILN_SHARED_CACHE is ignored: it must start with http:// or "
               "https://\n");
  EXPECT_INT(statistic("entries"), 12);
}

static void removes_only_what_kiln_wrote(void) {
  set_scene(numbered_ops(0, 2));
  EXPECT_CONTAINS(KILN("cache", "clear").out, "removed 0 entries");
  EXPECT(!file_exists("cache"));
  const char *key = arena_format(test_arena(), "cache/%063d", 0);
  write_file("cache/notes.kiln", "mine");
  write_file(arena_format(test_arena(), "%s0", key), "mine");
  write_file(arena_format(test_arena(), "%s00.kiln", key), "mine");
  write_file(arena_format(test_arena(), "%s1.kiln.bak", key), "mine");
  write_file(arena_format(test_arena(), "%s2.kiln/inside", key), "mine");
  REQUIRE(symlink("../k.yaml", arena_format(test_arena(), "%s3.kiln", key)) == 0);
  REQUIRE_SUCCESS(RUN("cp", "-a", "cache", "before"));
  EXPECT_RIGHT(BUILD_WITH("KILN_CACHE_MAX_ENTRIES=1"), "");
  EXPECT_CONTAINS(KILN("cache", "verify").out, "removed 0 damaged entries (0 bytes), and kept 1 ");
  EXPECT_CONTAINS(KILN("cache", "prune").out, "removed 0 entries");
  EXPECT_CONTAINS(KILN("cache", "clear").out, "removed 1 entry");
  EXPECT_TALLY(0, 0, 0);
  EXPECT_SUCCESS(RUN("diff", "-r", "before", "cache"));
  Outcome misspelt = KILN("cache", "claer");
  EXPECT_STATUS(misspelt, 2);
  EXPECT_CONTAINS(misspelt.err, "did you mean 'clear'?");
}

static void finds_its_folder(void) {
  set_scene(numbered_ops(0, 1));
  char here[4096];
  REQUIRE(getcwd(here, sizeof here));
  const char *home = arena_format(test_arena(), "HOME=%s/home", here);
  const char *caches = arena_format(test_arena(), "XDG_CACHE_HOME=%s/caches", here);
  EXPECT_RIGHT(BUILD_WITH(home, caches), "");
  EXPECT_STRING(list_folder("."), "cache k.yaml wanted ");
  EXPECT_RIGHT(BUILD_WITH("-i", home, caches), "");
  EXPECT(entries_in("caches/kiln").count == 1 && !file_exists("home"));
  EXPECT_RIGHT(BUILD_WITH("-i", home), "");
  EXPECT_INT(entries_in("home/.cache/kiln").count, 1);
}

static int mode_of(const char *path) {
  struct stat status;
  REQUIRE(stat(path, &status) == 0);
  return (int)(status.st_mode & 0777);
}

static void keeps_its_folder_private_unless_it_is_shared(void) {
  set_scene(numbered_ops(0, 1));
  mode_t old_mask = umask(002);
  EXPECT_RIGHT(BUILD_WITH("KILN_CACHE_DIR=new/cache/"), "");
  EXPECT_INT(mode_of("new/cache"), 0700);
  REQUIRE(mkdir("thread block", 0777) == 0);
  EXPECT_RIGHT(BUILD_WITH("KILN_CACHE_DIR=thread block"), "");
  EXPECT_INT(mode_of("thread block"), 0775);
  EXPECT_INT(mode_of(entries_in("thread block").items[0]), 0664);
  EXPECT_INT(mode_of("thread block/kiln.ledger"), 0664);

  static const char caches[] = "XDG_CACHE_HOME=/proc/self/cwd";
  REQUIRE(symlink("thread block", "kiln") == 0);
  EXPECT_RIGHT(BUILD_WITH("-i", caches), "");
  EXPECT_INT(mode_of("thread block"), 0775);
  REQUIRE(unlink("kiln") == 0 && mkdir("kiln", 0777) == 0);
  if (chown("kiln", geteuid() + 1, (gid_t)-1) == 0) {
    EXPECT_RIGHT(BUILD_WITH("-i", caches), "");
    EXPECT_STRING(list_folder("kiln"), "");
    REQUIRE(chown("kiln", geteuid(), (gid_t)-1) == 0);
  }
  EXPECT_RIGHT(BUILD_WITH("-i", caches), "");
  EXPECT_INT(mode_of("kiln"), 0700);
  umask(old_mask);
}

TEST_MAIN(TEST(editing_one_op_compiles_only_that), TEST(editing_one_layer_compiles_only_its_kernel),
          TEST(kernels_give_the_same_bytes_from_anywhere),
          TEST(merged_kernels_compute_what_the_interpreter_does),
          TEST(layout_names_and_place_do_not_matter), TEST(every_change_to_the_op_misses),
          TEST(other_values_of_a_const_hit), TEST(the_order_of_nodes_is_part_of_the_key),
          TEST(every_option_that_changes_the_code_misses), TEST(another_build_of_kiln_misses),
          TEST(debug_information_makes_positions_matter), TEST(serves_every_kind_of_output),
          TEST(a_hit_warns_at_the_present_position), TEST(a_hit_never_hides_a_dump),
          TEST(run_uses_the_cache), TEST(forgets_the_least_recently_used),
          TEST(stays_within_its_bytes), TEST(removes_only_what_kiln_wrote), TEST(finds_its_folder),
          TEST(keeps_its_folder_private_unless_it_is_shared), TEST(serves_16_processes_at_once),
          TEST(survives_being_killed_at_any_write), TEST(survives_a_disk_that_fills_at_any_write),
          TEST(replaces_damaged_entries), TEST(rejects_every_flipped_bit_and_cut),
          TEST(works_with_a_read_only_folder), TEST(works_without_a_usable_folder),
          TEST(does_not_wait_for_ever_for_a_lock), TEST(shares_entries_through_nginx),
          TEST(sends_the_token_and_nothing_after_a_redirect),
          TEST(replaces_what_is_damaged_on_the_server), TEST(a_dead_server_costs_one_warning),
          TEST(a_slow_server_costs_one_warning), TEST(takes_403_for_a_miss),
          TEST(trusts_the_authority_that_the_environment_names))
