// kiln as other builds see it: installed, packaged, and fetched as source. All of that happens
// outside the repository, in a folder with a space in its name.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ir/npy.h"
#include "ir/support/files.h"
#include "tests/support/process.h"

#define CODE(...) #__VA_ARGS__
#define CMAKE(...) RUN(CMAKE_PROGRAM, __VA_ARGS__)

#ifdef KILN_SANITIZE
#define CLIENT_FLAGS "-fsanitize=address,undefined"
#elif defined(KILN_SANITIZE_THREADS)
#define CLIENT_FLAGS "-fsanitize=thread"
#else
#define CLIENT_FLAGS "-O0"
#endif

// Runs the test there, and gives it the folder's path.
static void go_outside(void (*test)(const char *folder)) {
  const char *temporary = getenv("TMPDIR");
  const char *outer = mkdtemp(FORMAT("%s/kiln-package-XXXXXX", temporary ? temporary : "/tmp"));
  REQUIRE(outer);
  const char *folder = FORMAT("%s/a b", outer);
  folder_make(test_diagnostics(), folder);
  REQUIRE(chdir(folder) == 0);
  test(folder);
  REQUIRE(chdir("/") == 0);
  EXPECT_SUCCESS(RUN("rm", "-r", "-f", outer));
}

// Returns the prefix, which is not the one that it was installed to.
static const char *install(const char *folder) {
  REQUIRE_SUCCESS(CMAKE("--install", KILN_BUILD_FOLDER, "--prefix", FORMAT("%s/first", folder)));
  REQUIRE_SUCCESS(RUN("mv", "first", "moved"));
  return FORMAT("%s/moved", folder);
}

static void write_table(float value) {
  Text file = {.arena = test_arena()};
  npy_write(&(Array){TYPE_F32, 1, {1}, .data = &value}, &file);
  write_bytes("app/the table.npy", file.data, file.length);
}

static void write_factor(const char *path, int factor) {
  write_file(
      path, FORMAT("ops: {scale: {inputs: {x: 'f32[]'}, outputs: [y], body: y = %d * x}}", factor));
}

// The program prints 2 * 1 + 10, and then -1.
static void write_project(const char *finding) {
  write_file("app/CMakeLists.txt",
             FORMAT("cmake_minimum_required(VERSION 3.20)\nproject(app C)\n%s\n"
                    "kiln_add_library(my-ops SOURCES ops.yaml TARGETS x86-64\n"
                    "                 TUNING ops.tuning OPTIONS ${EXTRA})\n"
                    "add_subdirectory(more)\nadd_executable(app main.c)\n"
                    "target_link_libraries(app PRIVATE my-ops other)\n",
                    finding));
  write_file("app/ops.yaml", "include: [more/common.yaml]\n"
                             "ops: {f: {inputs: {x: 'f32[]'}, consts: {t: the table.npy},\n"
                             "          outputs: [y], body: 'y = scale(x) + t[0]'}}\n");
  write_factor("app/more/common.yaml", 2);
  write_file("app/ops.tuning", "kiln-tuning 1\n");
  write_table(10);
  write_file("app/more/CMakeLists.txt", "kiln_add_library(other SHARED SOURCES other.yaml)\n");
  write_file("app/more/other.yaml", "ops: {f: {inputs: {x: 'f32[]'}, outputs: [y], body: y = -x}}");
  write_file("app/main.c", "#include <stdio.h>\n#include \"my_ops.h\"\n#include \"other.h\"\n" CODE(
                               int main(void) {
                                 float x = 1, y = 0, z = 0;
                                 int failed = my_ops_f(NULL, &x, &y) || other_f(NULL, &x, &z);
                                 printf("%g %g", y, z);
                                 return failed;
                               }));
}

// Builds, and expects these steps and no others, and then this output of the program.
static void expect_build(Place place, const char *steps, const char *output) {
  static const char *const signs[][2] = {{"kiln library my-ops", "ops "},
                                         {"kiln library other", "other "},
                                         {"main.c.o", "compile "},
                                         {"Linking C executable app", "link "}};
  const char *jobs = FORMAT("%ld", sysconf(_SC_NPROCESSORS_ONLN));
  Outcome outcome = CMAKE("--build", "out", "--parallel", jobs);
  REQUIRE_SUCCESS(outcome);
  Text taken = {.arena = test_arena()};
  for (int i = 0; i < COUNT_OF(signs); i++)
    text_put(&taken, strstr(outcome.out, signs[i][0]) ? signs[i][1] : "");
  expect_string(place, "the steps", text_string(&taken), steps);
  expect_string(place, "the output", RUN("out/app").out, output);
}

#define EXPECT_BUILD(steps, output) expect_build(HERE, steps, output)

static void expect_exact_rebuilds(const char *generator, const char *prefix) {
  write_project("find_package(kiln 0.1 REQUIRED)");
  REQUIRE_SUCCESS(CMAKE("-Sapp", "-Bout", "-G", generator, FORMAT("-DCMAKE_PREFIX_PATH=%s", prefix),
                        FORMAT("-DCMAKE_C_COMPILER=%s", c_compiler())));
  EXPECT_BUILD("ops other compile link ", "12 -1");
  EXPECT_BUILD("", "12 -1");
  write_factor("app/more/common.yaml", 3);
  EXPECT_BUILD("ops link ", "13 -1");
  write_table(20);
  EXPECT_BUILD("ops link ", "23 -1");
  write_file("app/ops.tuning", "kiln-tuning 1 # again\n");
  EXPECT_BUILD("ops link ", "23 -1");
  REQUIRE_SUCCESS(CMAKE("out"));
  EXPECT_BUILD("", "23 -1");
  REQUIRE_SUCCESS(CMAKE("out", "-DEXTRA=--math;strict"));
  EXPECT_BUILD("ops link ", "23 -1");
  REQUIRE_SUCCESS(RUN("touch", FORMAT("%s/bin/kiln", prefix)));
  EXPECT_BUILD("ops other link ", "23 -1");

  write_file("app/ops.yaml", "ops: {f: {inputs: {x: 'f32[]'}, outputs: [y], body: y = z}}");
  Outcome failure = CMAKE("--build", "out");
  EXPECT_CONTAINS(FORMAT("%s%s", failure.out, failure.err), "app/ops.yaml:1:");
  write_file("app/ops.yaml",
             "ops: {f: {doc: New, inputs: {x: 'f32[]'}, outputs: [y], body: y = x}}");
  REQUIRE(unlink("app/more/common.yaml") == 0);
  EXPECT_BUILD("ops compile link ", "1 -1");
  EXPECT_BUILD("", "1 -1");
  REQUIRE_SUCCESS(RUN("rm", "-r", "out"));
}

static void with_both_generators(const char *folder,
                                 void (*test)(const char *generator, const char *prefix)) {
  const char *prefix = install(folder);
  static const char *const generators[][2] = {{"Ninja", "ninja"}, {"Unix Makefiles", "make"}};
  for (int i = 0; i < COUNT_OF(generators); i++)
    if (has_program(generators[i][1]))
      test(generators[i][0], prefix);
    else
      skip_test("Make or Ninja is not installed");
}

static void rebuild_with_both_generators(const char *folder) {
  with_both_generators(folder, expect_exact_rebuilds);
}

static void libraries_rebuild_exactly_when_they_must(void) {
  go_outside(rebuild_with_both_generators);
}

static bool rebuilds(void) {
  Outcome outcome = CMAKE("--build", "out");
  REQUIRE_SUCCESS(outcome);
  return strstr(outcome.out, "Building kiln library");
}

// A plain depfile could name nothing in these folders.
static void rebuild_in_an_odd_folder(const char *generator, const char *prefix) {
#define ODD "R&D o'brien job=linux feature%2Fx"
  write_file(ODD "/CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\n"
                                    "find_package(kiln REQUIRED)\nadd_subdirectory(a&b)\n");
  REQUIRE(chdir(ODD) == 0);
  write_file("a&b/CMakeLists.txt", "kiln_add_library(k SOURCES k.yaml TARGETS x86-64)\n");
  write_file("a&b/k.yaml",
             "include: ['[c]#1;.yaml']\nops: {f: {outputs: [y], body: y = scale(f32(1))}}");
  write_factor("a&b/[c]#1;.yaml", 2);
  REQUIRE_SUCCESS(CMAKE("-S.", "-Bout", "-G", generator, FORMAT("-DCMAKE_PREFIX_PATH=%s", prefix)));
  EXPECT(rebuilds());
  EXPECT(!rebuilds());
  write_factor("a&b/[c]#1;.yaml", 3);
  EXPECT(rebuilds());
  EXPECT(!rebuilds());
  REQUIRE_SUCCESS(RUN("rm", "-r", "out"));
  REQUIRE(chdir("..") == 0);
}

static void rebuild_in_odd_folders(const char *folder) {
  with_both_generators(folder, rebuild_in_an_odd_folder);
}

static void folders_may_have_odd_names(void) {
  go_outside(rebuild_in_odd_folders);
}

// The libraries are made in one folder and installed from another, and the build is then lost.
static void export_and_use(const char *generator, const char *prefix) {
  const char *compiler = FORMAT("-DCMAKE_C_COMPILER=%s", c_compiler());
  write_project("find_package(kiln REQUIRED)");
  write_file("app/CMakeLists.txt",
             FORMAT("%sadd_library(mine STATIC main.c)\n"
                    "target_link_libraries(mine PRIVATE my-ops other)\n"
                    "install(TARGETS mine my-ops other EXPORT mine)\n"
                    "install(EXPORT mine NAMESPACE mine:: DESTINATION lib/cmake/mine\n"
                    "        FILE mine-config.cmake)\n",
                    file_text("app/CMakeLists.txt")));
  REQUIRE_SUCCESS(CMAKE("-Sapp", "-Bout", "-G", generator, FORMAT("-DCMAKE_PREFIX_PATH=%s", prefix),
                        compiler, "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_DEBUG_POSTFIX=d"));
  REQUIRE_SUCCESS(CMAKE("--build", "out"));
  REQUIRE_SUCCESS(CMAKE("--install", "out", "--prefix", "installed"));
  REQUIRE_SUCCESS(RUN("sh", "-c", "rm -r out && mv installed mine"));
  write_file("app/empty.c", "typedef int nothing;\n");
  write_file("app/CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(user C)\n"
                                   "find_package(mine REQUIRED PATHS ../mine)\n"
                                   "add_executable(app main.c)\n"
                                   "target_link_libraries(app PRIVATE mine::my-ops mine::other)\n"
                                   "add_executable(indirect empty.c)\n"
                                   "target_link_libraries(indirect PRIVATE mine::mine)\n");
  REQUIRE_SUCCESS(CMAKE("-Sapp", "-Bout", "-G", generator, compiler));
  EXPECT_BUILD("compile link ", "12 -1");
  EXPECT_STRING(RUN("out/indirect").out, "12 -1");
  REQUIRE_SUCCESS(RUN("rm", "-r", "out", "mine"));
}

static void export_with_both_generators(const char *folder) {
  with_both_generators(folder, export_and_use);
}

static void libraries_can_be_installed_and_exported(void) {
  go_outside(export_with_both_generators);
}

static void expect_whole_man_page(void) {
  Text page = read_file("moved/share/man/man1/kiln.1");
  static const char *const parts[] = {".SH KILN BUILD\n", ".SH KILN CACHE\n",
                                      ".TP\n\\fB\\-o, \\-\\-output DIR\\fR\n\\&The folder",
                                      "\\-\\-dump\\-pass PASS,...\\fR\n\\&After the frontend"};
  for (int i = 0; i < COUNT_OF(parts); i++)
    EXPECT_CONTAINS(text_string(&page), parts[i]);
  if (has_program("groff"))
    EXPECT_STRING(RUN("groff", "-man", "-ww", "-z", "moved/share/man/man1/kiln.1").err, "");
}

static void use_the_installed_files(const char *folder) {
  const char *prefix = install(folder);
  const char *examples = "moved/share/doc/kiln/examples/embedding";
  REQUIRE_SUCCESS(CMAKE("-S", examples, "-Bout", FORMAT("-DCMAKE_PREFIX_PATH=%s", prefix),
                        FORMAT("-DCMAKE_C_FLAGS=%s", CLIENT_FLAGS), FORMAT("-G%s", CMAKE_GENERATOR),
                        FORMAT("-DCMAKE_C_COMPILER=%s", c_compiler())));
  REQUIRE_SUCCESS(CMAKE("--build", "out"));
  EXPECT_SUCCESS(RUN("out/client"));
  EXPECT_SUCCESS(RUN("moved/bin/kiln", "build", FORMAT("%s/curves.poly", examples), "-ocurves",
                     "--target=x86-64", "--plugin=out/polynomials.so",
                     "--plugin=out/hard_sigmoid.so"));
  EXPECT(file_exists("moved/share/kiln/description.schema.json"));
  EXPECT_STRING(RUN("grep", "-rlIF", "-e", FORMAT("%s/first", folder), "-e", KILN_BUILD_FOLDER,
                    "-e", source_path("include"), "moved")
                    .out,
                "");
  expect_whole_man_page();
  if (!has_program("pkg-config") || !has_program("make")) {
    skip_test("pkg-config or Make is not installed");
    return;
  }
  write_file("Makefile", FORMAT("run:\n\t$(CC) " CLIENT_FLAGS " %s/client.c -o client "
                                "$(shell pkg-config --cflags --libs kiln)\n"
                                "\tLD_LIBRARY_PATH=moved/" LIBRARY_FOLDER " ./client\n",
                                examples));
  EXPECT_SUCCESS(RUN("env", FORMAT("PKG_CONFIG_PATH=%s/" LIBRARY_FOLDER "/pkgconfig", prefix),
                     "make", FORMAT("CC=%s", c_compiler())));
}

static void an_installation_can_be_moved(void) {
  go_outside(use_the_installed_files);
}

static void follow_the_manual(const char *folder) {
  install(folder);
  Text manual = read_file(source_path("docs/builds.md"));
  const char *recipe = strstr(text_string(&manual), "```make\n");
  REQUIRE(recipe);
  recipe = strchr(recipe, '\n');
  write_bytes("Makefile", recipe, strcspn(recipe, "`"));
  write_file("nn.yaml", "include: [common.yaml]\n"
                        "ops: {f: {outputs: [y], body: y = scale(f32(1))}}");
  write_file("main.c", "#include \"nn.h\"\nint main(void) { float y; nn_f(0, &y); return y; }\n");
  const char *path = FORMAT("PATH=moved/bin:%s", getenv("PATH"));
  for (int factor = 2; factor < 4; factor++) {
    write_factor("common.yaml", factor);
    EXPECT_SUCCESS(RUN("env", path, "make", FORMAT("CC=%s", c_compiler())));
    EXPECT_STATUS(RUN("./app"), factor);
    EXPECT_SUCCESS(RUN("env", path, "make", "--question"));
  }
}

static void the_manuals_makefile_works(void) {
  if (has_program("make"))
    go_outside(follow_the_manual);
  else
    skip_test("Make is not installed");
}

static void make_debian_package(const char *folder) {
  REQUIRE_SUCCESS(RUN(CPACK_PROGRAM, "--config", FORMAT("%s/CPackConfig.cmake", KILN_BUILD_FOLDER),
                      "-G", "DEB", "-B", folder, "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=none"));
  const char *package = "kiln_" KILN_VERSION "_amd64.deb";
  const char *needs = RUN("dpkg-deb", "--field", package, "Depends").out;
  EXPECT_CONTAINS(needs, "libyaml-0-2");
  EXPECT_CONTAINS(needs, "libzstd1");
  REQUIRE_SUCCESS(RUN("dpkg-deb", "--extract", package, "root"));
  EXPECT_STRING(RUN("root/usr/bin/kiln", "--version").out, KILN("--version").out);
  EXPECT(file_exists("root/usr/" LIBRARY_FOLDER "/cmake/kiln/kiln-config.cmake"));
}

static void the_debian_package_names_what_it_needs(void) {
  if (has_program("dpkg-shlibdeps") && has_program("file"))
    go_outside(make_debian_package);
  else
    skip_test("dpkg-dev or file is not installed");
}

// The project's flags would break kiln, and kiln's would break the project's check.
static void fetch_the_source(const char *folder) {
  static const char *const parts[] = {"CMakeLists.txt", "cmake", "codegen", "driver", "frontends",
                                      "include",        "ir",    "passes",  "python", "runtime"};
  REQUIRE_SUCCESS(RUN("git", "init", "--quiet", "--initial-branch=main", "source"));
  for (int i = 0; i < COUNT_OF(parts); i++)
    REQUIRE_SUCCESS(RUN("cp", "-r", source_path(parts[i]), "source"));
  REQUIRE_SUCCESS(RUN("git", "-C", "source", "add", "."));
  REQUIRE_SUCCESS(RUN("git", "-C", "source", "-c", "user.name=t", "-c", "user.email=t", "commit",
                      "--quiet", "--no-gpg-sign", "--no-verify", "--message=all"));
  write_project(
      FORMAT("enable_testing()\nadd_compile_definitions(arena_create=0)\ninclude(FetchContent)\n"
             "FetchContent_Declare(kiln GIT_REPOSITORY \"file://%s/source\" GIT_TAG main)\n"
             "FetchContent_MakeAvailable(kiln)\nadd_library(check check.c)\n",
             folder));
  write_file("app/check.c", "#if defined(__STRICT_ANSI__) || defined(__OPTIMIZE__) || "
                            "defined(_POSIX_C_SOURCE)\n#error\n#endif\nint check;\n");
  REQUIRE_SUCCESS(CMAKE(
      "-Sapp", "-Bout", FORMAT("-G%s", CMAKE_GENERATOR), "-DCMAKE_C_FLAGS=-Darena_destroy=0",
      FORMAT("-DKILN_LLVM_CONFIG=%s", LLVM_CONFIG), FORMAT("-DCMAKE_C_COMPILER=%s", c_compiler())));
  EXPECT_BUILD("ops other compile link ", "12 -1");
  EXPECT_BUILD("", "12 -1");
  write_factor("app/more/common.yaml", 3);
  EXPECT_BUILD("ops link ", "13 -1");
  Text cache = read_file("out/CMakeCache.txt");
  EXPECT_CONTAINS(text_string(&cache), "\nCMAKE_BUILD_TYPE:STRING=\n");
  EXPECT_CONTAINS(text_string(&cache), "RELWITHDEBINFO:STRING=-O2 -g -DNDEBUG\n");
  EXPECT_LACKS(list_folder("out"), "compile_commands.json");
  EXPECT_LACKS(list_folder("out"), "CPack");
  EXPECT_LACKS(list_folder("out/_deps/kiln-build"), "libkiln.so");
  REQUIRE_SUCCESS(CMAKE("--install", "out", "--prefix", FORMAT("%s/prefix", folder)));
  EXPECT(!file_exists("prefix"));
}

static void a_project_can_fetch_the_source(void) {
  if (strstr(CLIENT_FLAGS, "sanitize"))
    skip_test("it builds kiln afresh, without the sanitizers");
  else if (!has_program("git"))
    skip_test("git is not installed");
  else
    go_outside(fetch_the_source);
}

TEST_MAIN(TEST(libraries_rebuild_exactly_when_they_must), TEST(folders_may_have_odd_names),
          TEST(libraries_can_be_installed_and_exported), TEST(an_installation_can_be_moved),
          TEST(the_manuals_makefile_works), TEST(the_debian_package_names_what_it_needs),
          TEST(a_project_can_fetch_the_source))
