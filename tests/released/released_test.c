// Holds today's kiln to each release's folder beside this file: see docs/compatibility.md. A
// stored file that fails here is mended in kiln, never in the folder.
#include <string.h>
#include <unistd.h>

#include "codegen/host.h"
#include "driver/names.h"
#include "ir/npy.h"
#include "ir/tensor/agree.h"
#include "tests/support/process.h"

static Names split(const char *text, const char *separators) {
  Names parts = {0};
  for (size_t length = 0; *(text += strspn(text, separators)); text += length) {
    length = strcspn(text, separators);
    PUSH(test_arena(), parts, arena_string(test_arena(), text, length));
  }
  REQUIRE(parts.count);
  return parts;
}

// Each is checked in a copy of its folder, so that the paths in it work and nothing changes it.
static void for_each_release(void (*check)(int number)) {
  int number = 1;
  for (const char *folder; file_exists(folder = source_path(FORMAT("tests/released/%d", number)));
       number++) {
    REQUIRE_SUCCESS(RUN("cp", "-r", folder, "."));
    REQUIRE(chdir(FORMAT("%d", number)) == 0);
    check(number);
    REQUIRE(chdir("..") == 0);
  }
  EXPECT(number > 1);
}

#define RELEASE_TEST(name)                                                                         \
  static void check_##name(int number);                                                            \
  static void name(void) {                                                                         \
    for_each_release(check_##name);                                                                \
  }                                                                                                \
  static void check_##name(__attribute__((unused)) int number)

static void expect_same_array(const char *path, const char *stored, const char *title) {
  Array got = npy_parse(test_diagnostics(), path, read_file(path));
  Array wanted = npy_parse(test_diagnostics(), stored, read_file(stored));
  Difference difference;
  Text where = {.arena = test_arena()};
  if (got.type != wanted.type || got.rank != wanted.rank ||
      memcmp(got.shape, wanted.shape, (size_t)got.rank * sizeof *got.shape) != 0)
    text_put(&where, "in its type or shape");
  else if (!arrays_agree(&got, &wanted, AGREE_CLOSELY, &difference))
    difference_print(&difference, &got, &where);
  EXPECT_THAT(!where.length, "%s differs from %s %s", title, stored, text_string(&where));
}

// A line of cases.txt is a function, its description and its arguments. A dump takes the place of
// the description, and runs on its own target.
static void run_case(const char *line, const char *dump) {
  Names words = split(line, " ");
  const char *function = words.items[0], *file = dump ? dump : words.items[1];
  const char *out = FORMAT("out/%s/%s", file, function), *stored = FORMAT("results/%s", function);
  const char *driver = "LD_LIBRARY_PATH=" STAND_IN_FOLDER;
  const char *start[] = {"env", driver, kiln_program(), "run", file, "--op", function, "-o", out};
  Names command = {0};
  for (int i = 0; i < COUNT_OF(start); i++)
    PUSH(test_arena(), command, start[i]);
  for (int i = 2; i < words.count; i++)
    PUSH(test_arena(), command, words.items[i]);
  PUSH(test_arena(), command, dump ? NULL : "--target=interp");
  PUSH(test_arena(), command, NULL);
  if (!EXPECT_SUCCESS(run_program(command.items)) ||
      !EXPECT_STRING(list_folder(out), list_folder(stored)))
    return;
  Names results = split(list_folder(stored), " ");
  FOR_EACH (result, results)
    expect_same_array(FORMAT("%s/%s", out, result), FORMAT("%s/%s", stored, result), file);
}

RELEASE_TEST(descriptions_give_their_results) {
  Names cases = split(file_text("cases.txt"), "\n");
  FOR_EACH (line, cases)
    run_case(line, NULL);
}

static const char *case_of(const char *function) {
  Names cases = split(file_text("cases.txt"), "\n");
  FOR_EACH (line, cases)
    if (strcmp(split(line, " ").items[0], function) == 0)
      return line;
  abandon_test(HERE, "cases.txt lacks %s", function);
}

// A dump is named FUNCTION.TARGET.LEVEL.kir. GPUs are emulated.
RELEASE_TEST(dumps_build_and_give_the_same_results) {
  Names dumps = split(list_folder("dumps"), " ");
  FOR_EACH (name, dumps) {
    Names parts = split(name, ".");
    const char *path = FORMAT("dumps/%s", name);
    Target target, host = host_target();
    REQUIRE(target_from_name(parts.items[1], &target));
    if (EXPECT_SUCCESS(KILN("build", path, "-o", "built")) &&
        (target.is_gpu || (target.architecture == host.architecture && target.level <= host.level)))
      run_case(case_of(parts.items[0]), path);
  }
}

static int count_in(const char *text, const char *part) {
  int count = 0;
  for (; (text = strstr(text, part)); text++)
    count++;
  return count;
}

// Keys may change with each release, but the version rises only then, so the file is made older.
// It has an entry for each mode and one for a shape. The manifest shows 2 vectors for each.
RELEASE_TEST(tuning_and_shapes_take_effect) {
  REQUIRE_SUCCESS(RUN("sed", "-i", "s/ kiln=/&before-/", "stored/ops.tuning"));
  REQUIRE_SUCCESS(KILN("opt", "ops.yaml", "--op=times", "-o", "times.kir"));
  const char *const modes[] = {"--math=default", "--math=fast"};
  int tuned = 0;
  for (int i = 0; i < COUNT_OF(modes); i++) {
    Outcome outcome = KILN("build", "times.kir", "--target=x86-64", modes[i], "-o", "out",
                           "--tuning=stored/ops.tuning", "--shapes=stored/ops.shapes");
    REQUIRE_SUCCESS(outcome);
    const char *manifest = file_text("out/ops.manifest.json");
    EXPECT_CONTAINS(manifest, "\"guard\": \"N == 4096\"");
    tuned += count_in(manifest, ":2x4)");
  }
  EXPECT_INT(tuned, count_in(file_text("stored/ops.tuning"), "vectors=2"));
  REQUIRE_SUCCESS(KILN("build", "dumps/scale_f32.x86-64.function.kir", "-o", "out",
                       "--shapes=stored/ops.shapes"));
  EXPECT_CONTAINS(file_text("out/ops.manifest.json"), "\"guard\": \"N == 2 and bias is None\"");
}

// The NAME=VALUE of a line of names.txt, or NULL if it is no choice.
static const char *choice_in(const char *line) {
  return strncmp(line, "choice ", strlen("choice ")) == 0 ? line + strlen("choice ") : NULL;
}

// A choice may be gone, but a file that holds it must open.
RELEASE_TEST(tuning_files_open_with_every_choice) {
  Text file = read_file("stored/ops.tuning");
  Names lines = split(file_text("stored/names.txt"), "\n");
  FOR_EACH (line, lines)
    if (choice_in(line))
      text_format(&file, "  group %d %s\n", line_at, choice_in(line));
  write_file("all.tuning", text_string(&file));
  EXPECT_SUCCESS(KILN("build", "ops.yaml", "--target=x86-64", "-o", "out", "--tuning=all.tuning"));
}

static void expect_lines_kept(const char *path, Outcome today) {
  REQUIRE_SUCCESS(today);
  Names stored = split(file_text(path), "\n"), lines = split(today.out, "\n");
  FOR_EACH (line, stored)
    EXPECT_THAT(choice_in(line) || names_contain(lines, line), "'%s' of %s is gone", line, path);
}

static Outcome symbols_of(const char *library) {
  return RUN("nm", "-D", "--defined-only", "--extern-only", "-j", library);
}

RELEASE_TEST(names_and_symbols_stay) {
  expect_lines_kept("stored/names.txt", RUN(PROGRAM_FOLDER "/kiln_names"));
  expect_lines_kept("stored/libkiln.symbols", symbols_of(LIBKILN));
}

RELEASE_TEST(command_lines_work) {
  EXPECT_SUCCESS(RUN("env", FORMAT("kiln=%s", kiln_program()), FORMAT("cc=%s", c_compiler()), "sh",
                     "-eux", "commands.sh"));
}

// With both headers in one file, any prototype that has changed is a conflict.
RELEASE_TEST(callers_work_with_todays_library) {
  REQUIRE_SUCCESS(
      KILN("build", "ops.yaml", "--target=x86-64,sm_80", "--emit=static,shared", "-o", "today"));
  expect_lines_kept("stored/ops.symbols", symbols_of("today/libops.so"));
  write_file("both.c",
             "#include \"stored/ops.h\"\n#undef KILN_LIBRARY_ops_H\n#include \"today/ops.h\"\n");
  EXPECT_SUCCESS(COMPILE_C("-fsyntax-only", "both.c"));
  const char *const folders[] = {"-Istored", "-Itoday"};
  for (int i = 0; i < COUNT_OF(folders); i++)
    if (EXPECT_SUCCESS(COMPILE_C(folders[i], "caller.c", "today/libops.a", "-ldl", "-o", "caller")))
      EXPECT_SUCCESS(RUN("./caller"));
}

RELEASE_TEST(clients_work_with_todays_libkiln) {
  EXPECT_SUCCESS(RUN(FORMAT(PROGRAM_FOLDER "/client_%d", number), "today.shapes"));
  EXPECT_SUCCESS(COMPILE_C("-fsyntax-only", "-I", source_path("include"), "client.c"));
}

// The plugin's frontend reads a number and adds that to x, and its pass doubles the number.
RELEASE_TEST(plugins_work_with_todays_kiln) {
  write_file("three.add", "3");
  write_file("empty.add", "");
  const char *const folders[] = {"stored", source_path("include")};
  for (int i = 0; i < COUNT_OF(folders); i++) {
    REQUIRE_SUCCESS(COMPILE_C("-shared", "-fPIC", "-I", folders[i], "plugin.c", "-o", "p.so"));
    Outcome outcome = KILN("run", "three.add", "x=1", "--plugin=p.so", "--target=x86-64", "-o.");
    REQUIRE_SUCCESS(outcome);
    EXPECT_CONTAINS(outcome.err, "warning: doubled");
    Array y = npy_parse(test_diagnostics(), "y.npy", read_file("y.npy"));
    EXPECT_NEAR(scalar_to_double(array_get(&y, 0)), 7, 0);
    EXPECT_CONTAINS(KILN("check", "empty.add", "--plugin=p.so").err, "empty.add:1:1: error: none");
  }
}

RELEASE_TEST(cmake_projects_build) {
  write_file("package/kiln-config.cmake",
             FORMAT("add_executable(kiln::kiln IMPORTED)\n"
                    "set_target_properties(kiln::kiln PROPERTIES IMPORTED_LOCATION [[%s]])\n"
                    "include([[%s]])\n",
                    kiln_program(), source_path("cmake/AddLibrary.cmake")));
  REQUIRE_SUCCESS(
      RUN(CMAKE_PROGRAM, "-G", CMAKE_GENERATOR, "-B", "build", "-Dkiln_DIR:PATH=package"));
  EXPECT_SUCCESS(RUN(CMAKE_PROGRAM, "--build", "build"));
}

TEST_MAIN(TEST(descriptions_give_their_results), TEST(dumps_build_and_give_the_same_results),
          TEST(tuning_and_shapes_take_effect), TEST(tuning_files_open_with_every_choice),
          TEST(names_and_symbols_stay), TEST(command_lines_work),
          TEST(callers_work_with_todays_library), TEST(clients_work_with_todays_libkiln),
          TEST(plugins_work_with_todays_kiln), TEST(cmake_projects_build))
