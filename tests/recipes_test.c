// The manual's recipes for other build systems, as it has them. Each builds a program that prints a
// factor from an included description, and must build it again when that changes.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ir/support/files.h"
#include "tests/support/process.h"

// Saves the block of the manual that starts so.
static void save_recipe(const char *start, const char *path) {
  const char *block = strstr(file_text(source_path("docs/builds.md")), FORMAT("```%s\n", start));
  REQUIRE(block);
  block = strchr(block, '\n') + 1;
  write_bytes(path, block, (size_t)(strstr(block, "```") - block));
}

static void write_sources(const char *folder, int factor) {
  write_file(
      FORMAT("%s/common.yaml", folder),
      FORMAT("ops: {scale: {inputs: {x: 'f32[]'}, outputs: [y], body: y = %d * x}}", factor));
  if (file_exists("main.c"))
    return;
  write_file(FORMAT("%s/nn.yaml", folder),
             "include: [common.yaml]\nops: {f: {outputs: [y], body: y = scale(f32(1))}}");
  write_file("main.c", "#include <stdio.h>\n#include \"nn.h\"\n"
                       "int main(void) { float y; nn_f(0, &y); printf(\"%g\\n\", y); }\n");
}

static bool can_run(const char *program) {
  if (!has_program(program))
    skip_test(FORMAT("%s is not installed", program));
  return has_program(program) && !skip_if_sanitizing_threads("the recipes do not link it");
}

static const char *path_with_kiln(void) {
  return FORMAT("PATH=%s:%s", path_beside(test_arena(), kiln_program(), "."), getenv("PATH"));
}

static void meson_builds_a_library(void) {
  if (!can_run("meson"))
    return;
  save_recipe("meson", "meson.build");
  write_sources(".", 2);
  REQUIRE_SUCCESS(RUN("env", path_with_kiln(), "meson", "setup", "out"));
  for (int factor = 2; factor < 4; factor++) {
    write_sources(".", factor);
    REQUIRE_SUCCESS(RUN("ninja", "-C", "out"));
    EXPECT_STRING(RUN("out/app").out, FORMAT("%d\n", factor));
    EXPECT_CONTAINS(RUN("ninja", "-C", "out").out, "no work to do");
  }
}

static void cargo_builds_a_library(void) {
  if (!can_run("cargo"))
    return;
  save_recipe("rust\n// build.rs", "build.rs");
  save_recipe("rust\n// src/main.rs", "src/main.rs");
  write_file("Cargo.toml",
             "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n[workspace]\n");
  for (int factor = 2; factor < 4; factor++) {
    write_sources("kernels", factor);
    Outcome outcome = RUN("env", path_with_kiln(), "cargo", "run", "--offline");
    EXPECT_SUCCESS(outcome);
    EXPECT_STRING(outcome.out, FORMAT("%d\n", factor));
  }
}

// It stands in for the rules that Bazel 7 would download, which only pass on its native ones.
static void write_native_rules(void) {
  static const char *const files[][2] = {
      {"WORKSPACE", ""},
      {"BUILD", ""},
      {"cc/BUILD", ""},
      {"python/BUILD", ""},
      {"workspace.bzl", "def bazel_skylib_workspace(): pass\n"},
      {"bzl_library.bzl", "def bzl_library(**_): pass\n"},
      {"python/defs.bzl",
       "py_binary, py_library, py_test = native.py_binary, native.py_library, native.py_test\n"},
      {"cc/defs.bzl",
       "cc_binary, cc_library = native.cc_binary, native.cc_library\n"
       "cc_toolchain, cc_toolchain_suite = native.cc_toolchain, native.cc_toolchain_suite\n"}};
  for (int i = 0; i < COUNT_OF(files); i++)
    write_file(FORMAT("rules/%s", files[i][0]), files[i][1]);
}

static void bazel_builds_a_library(void) {
  if (!can_run("bazel"))
    return;
  if (!strstr(RUN("bazel", "--version").out, "bazel 7.")) {
    skip_test("only Bazel 7 can build without downloads");
    return;
  }
  const char *here = arena_string(test_arena(), RUN("pwd").out, strlen(RUN("pwd").out) - 1);
  write_native_rules();
  folder_make(test_diagnostics(), "prefix/bin");
  REQUIRE(symlink(kiln_program(), "prefix/bin/kiln") == 0);
  save_recipe("python\n# WORKSPACE", "app/WORKSPACE");
  save_recipe("python\n# BUILD", "app/BUILD");
  REQUIRE(chdir("app") == 0);
  REQUIRE_SUCCESS(RUN("sed", "-i", "s,/opt/kiln,../prefix,", "WORKSPACE"));
  for (int factor = 2; factor < 4; factor++) {
    write_sources(".", factor);
    REQUIRE_SUCCESS(RUN("bazel", "--batch", FORMAT("--output_base=%s/base", here), "build",
                        "//:app", "--noenable_bzlmod", "--experimental_repository_disable_download",
                        FORMAT("--override_repository=rules_cc=%s/rules", here),
                        FORMAT("--override_repository=rules_python=%s/rules", here),
                        FORMAT("--override_repository=bazel_skylib=%s/rules", here)));
    EXPECT_STRING(RUN("bazel-bin/app").out, FORMAT("%d\n", factor));
  }
  EXPECT_SUCCESS(RUN("chmod", "-R", "u+w", "../base"));
}

TEST_MAIN(TEST(meson_builds_a_library), TEST(cargo_builds_a_library), TEST(bazel_builds_a_library))
