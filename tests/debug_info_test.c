// Tests that `-g` leads debuggers and profilers to the description, and changes no code.
#include <stdlib.h>
#include <string.h>

#include "tests/support/process.h"

enum { OP_LINE = 2, FIRST_LINE = 7, LAST_LINE = 9 };

static const char description[] = "ops:\n"
                                  "  norm:\n"
                                  "    inputs:\n"
                                  "      x: f32[M, N]\n"
                                  "    outputs: [y]\n"
                                  "    body: |\n"
                                  "      mu = mean(x, axis=1, keepdims=True)\n"
                                  "      s = sum(abs(x - mu), axis=1, keepdims=True)\n"
                                  "      y = x / s\n";

static const char caller[] = "#include \"out/k.h\"\n"
                             "static float x[2 * 100], y[2 * 100];\n"
                             "int main(void) { return k_norm(0, x, y, 2, 100); }\n";

static void build(const char *kinds) {
  write_file("ops/k.yaml", description);
  REQUIRE_SUCCESS(KILN("build", "ops/k.yaml", "-g", "-oout", "--target=x86-64", "--emit", kinds));
}

// gdb starts in another folder, and must still find the description.
static void expect_gdb_to_stop(void) {
  Outcome gdb = RUN("gdb", "-batch", "-nx", "-iex", "set debuginfod enabled off", "-cd", "out",
                    "-ex", "set breakpoint pending on", "-ex", "break k.yaml:9", "-ex", "run",
                    "-ex", "bt", "-ex", "list", "../main");
  if (strstr(gdb.err, "ptrace")) {
    skip_test("gdb may not trace programs here");
    return;
  }
  EXPECT_CONTAINS(gdb.out, "#0  k_norm.variant0.kernel0 () at ops/k.yaml:9\n");
  EXPECT_CONTAINS(gdb.out, " in k_norm () at ops/k.yaml:2\n");
  EXPECT_CONTAINS(gdb.out, " in main () at main.c:3\n");
  EXPECT_CONTAINS(gdb.out, "7\t      mu = mean(x, axis=1, keepdims=True)\n");
}

static void gdb_stops_in_every_kind_of_library(void) {
  if (!has_program("gdb")) {
    skip_test("gdb is not installed");
    return;
  }
  build("static,shared,obj,asm");
  write_file("main.c", caller);
  REQUIRE_SUCCESS(COMPILE_C("-g", "main.c", "out/libk.a", "-o", "main"));
  expect_gdb_to_stop();
  REQUIRE_SUCCESS(COMPILE_C("-g", "main.c", "out/k.o", "out/kiln_runtime.o", "-o", "main"));
  expect_gdb_to_stop();
  REQUIRE_SUCCESS(RUN(c_compiler(), "-c", "out/k.s", "-o", "k.o"));
  REQUIRE_SUCCESS(COMPILE_C("-g", "main.c", "k.o", "out/kiln_runtime.o", "-o", "main"));
  EXPECT_CONTAINS(RUN("gdb", "-batch", "-nx", "-cd", "out", "-ex", "list k.yaml:9", "../main").out,
                  "y = x / s");
  REQUIRE_SUCCESS(COMPILE_C("-g", "main.c", "out/libk.so", "-Wl,-rpath,$ORIGIN/out", "-o", "main"));
  expect_gdb_to_stop();
}

// The lines that instructions which start with `mnemonic` come from, as a set of bits.
static unsigned lines_of(const char *assembly, const char *mnemonic) {
  unsigned lines = 0;
  long line = 0;
  for (const char *at = assembly; (at = strstr(at, "\n\t")); at++) {
    if (strncmp(at, "\n\t.loc\t1 ", strlen("\n\t.loc\t1 ")) == 0)
      line = strtol(at + strlen("\n\t.loc\t1 "), NULL, 10);
    else if (at[2] != '.' && strncmp(at + 2, mnemonic, strlen(mnemonic)) == 0)
      lines |= 1U << line;
  }
  return lines & ~1U;
}

// The two sums merge their lanes with one and the same expression, and all three lines load x.
static void instructions_have_their_own_statements_lines(void) {
  build("asm");
  const char *assembly = file_text("out/k.s");
  EXPECT_INT(lines_of(assembly, ""), 1 << OP_LINE | 7 << FIRST_LINE);
  EXPECT_INT(lines_of(assembly, "addps"), 3 << FIRST_LINE);
  EXPECT_INT(lines_of(assembly, "addss"), 3 << FIRST_LINE);
  EXPECT_INT(lines_of(assembly, "subps"), 2 << FIRST_LINE);
  EXPECT(lines_of(assembly, "divps") & 1 << LAST_LINE);
  EXPECT(lines_of(assembly, "movups") & 1 << LAST_LINE);
}

// Those that name a kernel are left out, since its symbol grows with -g.
static const char *instructions_of(const char *assembly) {
  Text code = {.arena = test_arena()};
  for (const char *at = assembly; (at = strstr(at, "\n\t")); at++) {
    const char *line = arena_string(test_arena(), at, strcspn(at + 1, "\n") + 1);
    text_put(&code, at[2] == '.' || strstr(line, ".kernel") ? "" : line);
  }
  return text_string(&code);
}

static void only_adds_to_the_output(void) {
  build("asm,ll");
  REQUIRE_SUCCESS(KILN("build", "ops/k.yaml", "-oplain", "--target=x86-64", "--emit=asm,ll"));
  EXPECT_CONTAINS(file_text("out/k.ll"), "!DISubprogram(name: \"k_norm.variant0.kernel0\"");
  EXPECT_CONTAINS(file_text("out/k.ll"), "@k_norm.variant0.kernel0.mu.s.y(");
  EXPECT_LACKS(file_text("plain/k.ll"), "!DI");
  EXPECT_LACKS(file_text("plain/k.s"), "k.yaml");
  EXPECT_STRING(instructions_of(file_text("out/k.s")), instructions_of(file_text("plain/k.s")));
}

static void gnu_as_takes_the_assembly_from_any_path(void) {
  static const char odd[] = "a\" \"\\é/k.yaml";
  write_file(odd, description);
  const char *paths[] = {odd, FORMAT("/proc/self/cwd/%s", odd)};
  for (int i = 0; i < COUNT_OF(paths); i++) {
    REQUIRE_SUCCESS(KILN("build", paths[i], "-g", "-oout", "--target=x86-64,sm_80", "--emit=asm"));
    EXPECT_SUCCESS(RUN("as", "--fatal-warnings", "out/k.s", "-o", "k.o"));
    EXPECT_CONTAINS(RUN("readelf", "--debug-dump=rawline", "k.o").out,
                    i ? "\t/proc/self/cwd/a\" " : "/a\" ");
  }
}

static void equal_kernels_can_be_kept_apart(void) {
  write_file("k.yaml", "ops:\n  f:\n    inputs: {x: 'f32[N, N]'}\n    outputs: [y]\n"
                       "    body: |\n      a = x @ x\n      y = a @ a\n");
  REQUIRE_SUCCESS(KILN("build", "k.yaml", "--target=x86-64", "--emit=asm", "-g", "-oshared"));
  REQUIRE_SUCCESS(KILN("build", "k.yaml", "--target=x86-64", "--emit=asm", "-g", "-oapart",
                       "--disable-pass=share-kernels"));
  EXPECT_LACKS(file_text("shared/k.s"), "\t.loc\t1 7 ");
  EXPECT_CONTAINS(file_text("apart/k.s"), "\t.loc\t1 7 ");
}

TEST_MAIN(TEST(equal_kernels_can_be_kept_apart), TEST(gnu_as_takes_the_assembly_from_any_path),
          TEST(gdb_stops_in_every_kind_of_library),
          TEST(instructions_have_their_own_statements_lines), TEST(only_adds_to_the_output))
