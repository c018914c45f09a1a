// Tests of the program's command line: usage, `check`, the files of `build`, and dumps.
#include <string.h>

#include "passes/passes.h"
#include "tests/support/process.h"

static const char description[] =
    "ops:\n"
    "  scale:\n"
    "    doc: Multiplies by a factor.\n"
    "    generic: {T: [f32, f64]}\n"
    "    inputs:\n"
    "      x: T[N + 1]\n"
    "      bias: T[]?\n"
    "    attrs:\n"
    "      factor: f32 = 0.1\n"
    "    outputs:\n"
    "      y: T[N + 1]\n"
    "    require: [N != 3]\n"
    "    specialize: [N == 7]\n"
    "    body: y = x * factor if bias is None else x * factor + bias\n"
    "  negate:\n"
    "    inputs:\n"
    "      x: f32[N]\n"
    "    outputs: [y]\n"
    "    body: y = -f32(x)\n";

static const char *op_named(const char *name) {
  return arena_format(test_arena(),
                      "  %s:\n    inputs:\n      x: f32[N]\n    outputs: [y]\n    body: y = -x\n",
                      name);
}

static void write_ops(const char *path, const char *first, const char *second) {
  write_file(path, arena_format(test_arena(), "ops:\n%s%s", op_named(first),
                                second ? op_named(second) : ""));
}

static bool same_bytes(const char *path, const char *other_path) {
  Text a = read_file(path), b = read_file(other_path);
  return a.length == b.length && memcmp(a.data, b.data, a.length) == 0;
}

#define EXPECT_REFUSAL(outcome, status, message) expect_refusal(HERE, outcome, status, message)

static void expect_refusal(Place place, Outcome outcome, int status, const char *message) {
  expect_status(place, outcome, status);
  expect_part(place, outcome.command, outcome.err, message, true);
  expect_string(place, "standard output", outcome.out, "");
}

static void prints_help_and_version(void) {
  EXPECT_CONTAINS(KILN("--version").out, "kiln " KILN_VERSION " (LLVM ");
  Outcome overview = KILN("--help");
  EXPECT_SUCCESS(overview);
  static const char *const commands[] = {"build", "run", "check"};
  for (int i = 0; i < COUNT_OF(commands); i++) {
    EXPECT_CONTAINS(overview.out, arena_format(test_arena(), "\n  %s ", commands[i]));
    Outcome help = KILN(commands[i], "-h");
    EXPECT_SUCCESS(help);
    EXPECT_CONTAINS(help.out, arena_format(test_arena(), "Usage: kiln %s FILE", commands[i]));
    for (const char *line = help.out; *line; line += strcspn(line, "\n") + 1)
      EXPECT(strcspn(line, "\n") <= 80);
  }
  EXPECT_CONTAINS(KILN("build", "k.yaml", "--help").out, "(default: static)");
}

static void the_manual_has_every_option(void) {
  const char *manual = file_text(source_path("docs/command-line.md"));
  const char *help =
      arena_format(test_arena(), "%s%s", KILN("build", "--help").out, KILN("run", "--help").out);
  for (const char *at = help; (at = strstr(at, "--")); at += 2)
    EXPECT_CONTAINS(manual, arena_string(test_arena(), at, strcspn(at, " \n")));
}

static void refuses_bad_command_lines(void) {
  static const struct {
    const char *words[8], *message;
  } cases[] = {
      {{NULL}, "a command is needed"},
      {{"biuld"}, "unknown command 'biuld'; did you mean 'build'?"},
      {{"--verison"}, "did you mean '--version'?"},
      {{"check"}, "check needs a file"},
      {{"build", "-o", "out"}, "build needs a file"},
      {{"build", "k.yaml"}, "build needs -o DIR"},
      {{"build", "k.yaml", "-o", "-"}, "cannot write to standard output"},
      {{"build", "k.yaml", "-o"}, "--output needs a value"},
      {{"build", "k.yaml", "-o", ""}, "--output needs a value"},
      {{"build", "k.yaml", "-o", "--emit", "obj"}, "--output needs a value"},
      {{"build", "k.yaml", "-oout", "-o", "other"}, "--output is given twice"},
      {{"build", "k.yaml", "-oout", "-x"}, "unknown option '-x'"},
      {{"build", "k.yaml", "-oout", "-emit", "obj"}, "did you mean '--emit'?"},
      {{"build", "k.yaml", "-oout", "--traget=native"}, "'--traget'; did you mean '--target'?"},
      {{"build", "k.yaml", "-oout", "--verify-each=1"}, "--verify-each takes no value"},
      {{"build", "k.yaml", "-oout", "--emit=shard"}, "did you mean 'shared'?"},
      {{"build", "k.yaml", "-oout", "--emit=cubin"}, "expected static, shared, obj, ll, bc, asm"},
      {{"build", "k.yaml", "-oout", "--emit=obj,"}, "--emit needs a value"},
      {{"build", "k.yaml", "-oout", "--target=haswel"}, "did you mean 'haswell'?"},
      {{"build", "k.yaml", "-oout", "--target=interp"}, "unknown target 'interp'"},
      {{"build", "k.yaml", "-oout", "--target=haswell,znver2"}, "both need x86-64-v3"},
      {{"build", "k.yaml", "-oout", "--target=znver4,znver5"}, "both need x86-64-v4-bf16"},
      {{"build", "k.yaml", "-oout", "--name=a-b"}, "must be a C identifier"},
      {{"build", "k.yaml", "-oout", "--name=../up"}, "must be a C identifier"},
      {{"build", "k.yaml", "-oout", "--name=kiln_runtime"}, "the runtime's object"},
      {{"build", "3d.yaml", "-oout"}, "choose a name with --name"},
      {{"build", "модель.yaml", "-oout"}, "choose a name with --name"},
      {{"build", "k.yaml", "-oout", "-j0"}, "an integer of 1 or more"},
      {{"build", "k.yaml", "-oout", "-j", "many"}, "an integer of 1 or more"},
      {{"build", "k.yaml", "-oout", "--disable-pass=qqqq"}, "unknown pass 'qqqq'"},
      {{"build", "k.yaml", "-oout", "--dump-ir=d", "--dump-pass=qqqq"}, "unknown pass 'qqqq'"},
      {{"build", "k.yaml", "-oout", "--dump-diff"}, "--dump-diff needs --dump-ir"},
      {{"run", "k.yaml", "x.npy", "-oout"}, "expected NAME=VALUE"},
      {{"run", "k.yaml", "N=1", "N=1", "-oout"}, "'N' is given twice"},
      {{"run", "k.yaml", "-oout", "--target=interp,native"}, "cannot be combined"},
      {{"run", "k.yaml", "-oout", "--target=interp", "--dump-ir=d"}, "runs no passes"},
  };
  write_file("3d.yaml", description);
  write_file("модель.yaml", description);
  write_file("k.yaml", description);
  for (int i = 0; i < COUNT_OF(cases); i++) {
    const char *words[COUNT_OF(cases[i].words) + 1] = {kiln_program()};
    memcpy((void *)(words + 1), (const void *)cases[i].words, sizeof cases[i].words);
    EXPECT_REFUSAL(run_program(words), 2, cases[i].message);
  }
  EXPECT_STRING(list_folder("."), "3d.yaml k.yaml модель.yaml ");
}

static void check_reports_every_file(void) {
  write_file("-good.yaml", description);
  write_file("bad.yaml", "ops:\n  f:\n    inputs:\n      x: f32[N]\n    outputs: [y]\n"
                         "    body: y = sqtr(x)\n");
  Outcome good = KILN("check", "--", "-good.yaml");
  EXPECT_SUCCESS(good);
  EXPECT_STRING(good.err, "");
  Outcome bad = KILN("check", "missing.yaml", "bad.yaml");
  EXPECT_REFUSAL(bad, 1, "cannot read 'missing.yaml'");
  EXPECT_CONTAINS(bad.err, "bad.yaml:6:15: error: ");
  EXPECT_LACKS(bad.err, "Usage");
}

static void names_the_library_after_the_first_file(void) {
  write_ops("in.d/my-ops.v2.yaml", "f", NULL);
  write_ops("more.yaml", "g", NULL);
  REQUIRE_SUCCESS(KILN("build", "in.d/my-ops.v2.yaml", "more.yaml", "--output=a/b"));
  EXPECT_STRING(list_folder("a/b"), "libmy_ops_v2.a my_ops_v2.h my_ops_v2.manifest.json ");
  EXPECT_CONTAINS(file_text("a/b/my_ops_v2.h"), "int32_t my_ops_v2_g(");
  EXPECT_CONTAINS(file_text("a/b/my_ops_v2.manifest.json"),
                  "\"targets\": [\"x86-64-v4-bf16\", \"x86-64-v4-vnni\", \"x86-64-v4\", "
                  "\"x86-64-v3\", \"x86-64\"]");
}

static void refuses_symbols_that_collide(void) {
  write_ops("a.yaml", "f", "f_workspace");
  Outcome query = KILN("build", "a.yaml", "-o", "out");
  EXPECT_REFUSAL(query, 1, "a.yaml:7:3: error: the symbol 'a_f_workspace'");
  EXPECT_CONTAINS(query.err, "a.yaml:2:3: note: op 'f' also defines");
  write_file("k.yaml", description);
  write_ops("b.yaml", "scale_f64", NULL);
  EXPECT_REFUSAL(KILN("build", "k.yaml", "b.yaml", "-o", "out"), 1,
                 "b.yaml:2:3: error: the symbol 'k_scale_f64'");
  write_ops("kiln_status.yaml", "message", NULL);
  EXPECT_REFUSAL(KILN("build", "kiln_status.yaml", "-oout"), 1,
                 "'kiln_status_message' is reserved");
  EXPECT_REFUSAL(KILN("build", "kiln_status.yaml", "-oout", "--name=kiln"), 2, "for libkiln's");
  write_ops("pthread.yaml", "create", NULL);
  EXPECT_REFUSAL(KILN("build", "pthread.yaml", "-o", "out"), 1, "'pthread_create' is reserved");
  EXPECT(!file_exists("out"));
}

static const char *without_spaces(const char *text) {
  Text kept = {.arena = test_arena()};
  for (; *text; text++)
    if (*text != ' ' && *text != '\n')
      text_append(&kept, *text == '"' ? "'" : text, 1);
  return text_string(&kept);
}

static void the_manifest_and_header_describe_each_function(void) {
  write_file("k.yaml", description);
  REQUIRE_SUCCESS(KILN("build", "k.yaml", "-oout", "--target", "x86-64", "--target=haswell"));
  const char *manifest = without_spaces(file_text("out/k.manifest.json"));
  static const char *const parts[] = {
      "{'version':1,'library':'k','targets':['haswell','x86-64'],",
      "'symbol':'k_scale_f64','workspace_symbol':'k_scale_f64_workspace','op':'scale'",
      "'generics':{'T':'f64'}",
      "{'name':'x','kind':'input','type':'f64','shape':['N+1'],'optional':false,",
      "{'name':'bias','kind':'input','type':'f64','shape':[],'optional':true,'bytes':'8'}",
      "{'name':'N','kind':'dimension','type':'i64'}",
      "{'name':'factor','kind':'attr','type':'f32','default':0.1}",
      "'checks':['N!=3']",
      "'guard':'N==7','target':'haswell'",
      "'guard':null,'target':'x86-64'",
  };
  for (int i = 0; i < COUNT_OF(parts); i++)
    EXPECT_CONTAINS(manifest, parts[i]);
  EXPECT_CONTAINS(
      file_text("out/k.h"),
      "/* scale with T = f32\n *\n * Multiplies by a factor.\n *\n"
      " *   x       input      f32[N + 1]\n"
      " *   bias    input      f32[], or NULL\n"
      " *   y       output     f32[N + 1]\n"
      " *   N       dimension  i64\n"
      " *   factor  attr       f32, by default 0.1\n"
      " *\n * Requires:\n *   N != 3\n *\n * Specialized for:\n *   N == 7\n */\n"
      "int32_t k_scale_f32(const kiln_context *ctx, const float *x, const float *bias, float *y,\n"
      "                    int64_t N, float factor);\n"
      "int64_t k_scale_f32_workspace(const kiln_context *ctx, int64_t N, float factor);\n");
}

static void output_depends_on_neither_threads_nor_folders(void) {
  write_file("k.yaml", description);
  write_file("elsewhere/k.yaml", description);
  const char *emit = "--emit=static,shared,obj,bc";
  REQUIRE_SUCCESS(KILN("build", "k.yaml", "-oa", "-j1", "--target=x86-64-v3", emit));
  REQUIRE_SUCCESS(KILN("build", "elsewhere/k.yaml", "-ob", "-j8", "--target=x86-64-v3", emit));
  static const char *const files[] = {"libk.a", "libk.so", "k.o", "k.bc", "k.h", "k.manifest.json"};
  for (int i = 0; i < COUNT_OF(files); i++)
    EXPECT_THAT(same_bytes(arena_format(test_arena(), "a/%s", files[i]),
                           arena_format(test_arena(), "b/%s", files[i])),
                "%s differs", files[i]);
}

static void a_failed_build_leaves_the_old_files(void) {
  write_ops("k.yaml", "first", NULL);
  REQUIRE_SUCCESS(KILN("build", "k.yaml", "-oout", "--target=x86-64"));
  REQUIRE_SUCCESS(KILN("build", "k.yaml", "-oold", "--target=x86-64"));
  write_file("k.yaml", "ops: [");
  EXPECT_REFUSAL(KILN("build", "k.yaml", "-oout"), 1, "k.yaml:");
  write_ops("k.yaml", "second", NULL);
  EXPECT_REFUSAL(
      RUN("env", "CC=false", kiln_program(), "build", "k.yaml", "-oout", "--emit=static,shared"), 1,
      "could not link");
  write_file("out/k.s/in-the-way", "");
  EXPECT_REFUSAL(KILN("build", "k.yaml", "-oout", "--emit=static,obj,asm"), 1,
                 "cannot write 'out/k.s'");
  EXPECT_STRING(list_folder("out"), "k.h k.manifest.json k.s libk.a ");
  EXPECT(same_bytes("out/libk.a", "old/libk.a"));
  EXPECT(same_bytes("out/k.h", "old/k.h"));
  EXPECT(same_bytes("out/k.manifest.json", "old/k.manifest.json"));
}

static void lists_times_and_disables_passes(void) {
  write_ops("k.yaml", "f", NULL);
  Outcome list = KILN("build", "--list-passes");
  Outcome timed = KILN("build", "k.yaml", "-oout", "--time-passes", "--verify-each");
  EXPECT_SUCCESS(list);
  EXPECT_SUCCESS(timed);
  EXPECT_CONTAINS(timed.err, "  verify\n");
  Passes passes = default_pipeline();
  FOR_EACH (pass, passes) {
    const char *row = arena_format(test_arena(), "  %s\n", pass->name);
    EXPECT_CONTAINS(list.out, arena_format(test_arena(), "%02d %s", pass_at + 1, pass->name));
    EXPECT_CONTAINS(timed.err, row);
    Outcome without = KILN("build", "k.yaml", "-oout", "--target=x86-64", "--time-passes",
                           "--verify-each", "--disable-pass", pass->name);
    EXPECT_STATUS(without, pass->required ? 2 : 0);
    EXPECT_LACKS(without.err, row);
  }
}

static const char *dump_name(int number, const char *step, const char *extension) {
  return arena_format(test_arena(), "%02d-%s.%s", number, step, extension);
}

static const char *dump_path(const char *folder, const char *name) {
  return arena_format(test_arena(), "%s/k_negate/%s", folder, name);
}

static void dumps_every_step(void) {
  write_file("k.yaml", description);
  REQUIRE_SUCCESS(KILN("build", "k.yaml", "-oout", "--target=x86-64", "--dump-ir", "all"));
  EXPECT_STRING(list_folder("all"), "k_negate k_scale_f32 k_scale_f64 ");
  EXPECT_CONTAINS(file_text(dump_path("all", "00-frontend.kir")), "input x: f32[N]");
  Passes passes = default_pipeline();
  FOR_EACH (pass, passes)
    EXPECT(file_exists(dump_path("all", dump_name(pass_at + 1, pass->name, "kir"))));
  int next = passes.count + 1;
  EXPECT_CONTAINS(file_text(dump_path("all", dump_name(next, "llvm-raw", "ll"))), "@k_negate(");
  EXPECT_CONTAINS(file_text(dump_path("all", dump_name(next + 1, "llvm-optimized", "ll"))),
                  "@k_negate(");
  EXPECT_CONTAINS(file_text(dump_path("all", dump_name(next + 2, "assembly", "s"))), "k_negate:");
  REQUIRE_SUCCESS(KILN("build", "k.yaml", "-oplain", "--target=x86-64"));
  EXPECT(same_bytes("out/libk.a", "plain/libk.a"));
}

static void dumps_chosen_ops_and_steps(void) {
  write_file("k.yaml", description);
  write_file("some/k_negate/07-stale.kir", "");
  write_file("some/k_negate/notes.txt", "");
  Passes passes = default_pipeline();
  REQUIRE_SUCCESS(KILN("build", "k.yaml", "-oout", "--target=x86-64", "--dump-ir=some",
                       "--dump-op=negate,scale_f64", "--dump-pass=assembly"));
  EXPECT_STRING(list_folder("some"), "k_negate k_scale_f64 ");
  EXPECT_STRING(list_folder("some/k_negate"),
                arena_format(test_arena(), "00-frontend.kir %s notes.txt ",
                             dump_name(passes.count + 3, "assembly", "s")));
  EXPECT_REFUSAL(KILN("build", "k.yaml", "-oout", "--dump-ir=some", "--dump-op=negat"), 1,
                 "did you mean 'negate'?");
}

static void dumps_changes_as_diffs(void) {
  write_file("k.yaml", description);
  REQUIRE_SUCCESS(
      KILN("build", "k.yaml", "-oout", "--target=x86-64", "--dump-op=negate", "--dump-ir=all"));
  REQUIRE_SUCCESS(KILN("build", "k.yaml", "-oout", "--target=x86-64", "--dump-op=negate",
                       "--dump-ir=changed", "--dump-changed", "--dump-diff"));
  const char *latest = "00-frontend.kir";
  Passes passes = default_pipeline();
  FOR_EACH (pass, passes) {
    const char *name = dump_name(pass_at + 1, pass->name, "kir");
    const char *diff = dump_path("changed", dump_name(pass_at + 1, pass->name, "diff"));
    bool changed = strcmp(strstr(file_text(dump_path("all", latest)), "\nfunction "),
                          strstr(file_text(dump_path("all", name)), "\nfunction ")) != 0;
    EXPECT_INT(file_exists(dump_path("changed", name)), changed);
    EXPECT_INT(file_exists(diff), changed);
    if (!changed)
      continue;
    EXPECT_CONTAINS(file_text(diff),
                    arena_format(test_arena(), "--- %s\n+++ %s\n@@", latest, name));
    latest = name;
  }
  EXPECT_LACKS(latest, "frontend");
}

TEST_MAIN(TEST(prints_help_and_version), TEST(the_manual_has_every_option),
          TEST(refuses_bad_command_lines), TEST(check_reports_every_file),
          TEST(names_the_library_after_the_first_file), TEST(refuses_symbols_that_collide),
          TEST(the_manifest_and_header_describe_each_function),
          TEST(output_depends_on_neither_threads_nor_folders),
          TEST(a_failed_build_leaves_the_old_files), TEST(lists_times_and_disables_passes),
          TEST(dumps_every_step), TEST(dumps_chosen_ops_and_steps), TEST(dumps_changes_as_diffs))
