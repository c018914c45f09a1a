// Tests of the IR's text: that dumps parse back, replay and resume, and that bad text is refused.
#include <stdlib.h>
#include <string.h>

#include "codegen/compile.h"
#include "driver/compile/units.h"
#include "driver/pipeline.h"
#include "ir/npy.h"
#include "tests/random/dice.h"
#include "tests/support/process.h"

static Names split(const char *text, const char *separators) {
  Names parts = {0};
  for (size_t length; *text; text += length + (text[length] != 0)) {
    length = strcspn(text, separators);
    PUSH(test_arena(), parts, arena_string(test_arena(), text, length));
  }
  return parts;
}

// The names of all passes, which leaves the slow dumps of LLVM IR and assembly out.
static const char *dump_only_passes(void) {
  Text option = {.arena = test_arena()};
  Passes passes = default_pipeline();
  FOR_EACH (pass, passes)
    text_format(&option, "%s%s", pass_at ? "," : "--dump-pass=", pass->name);
  return text_string(&option);
}

static void dump_levels(const char *option) {
  REQUIRE_SUCCESS(KILN("build", source_path("tests/programs/levels.yaml"), "-oout", "--emit=ll",
                       "--target=x86-64-v2", "--dump-ir=dumps", dump_only_passes(), option));
}

static Names dumps_of(const char *symbol) {
  Names paths = split(list_folder(FORMAT("dumps/%s", symbol)), " ");
  FOR_EACH (name, paths)
    paths.items[name_at] = FORMAT("dumps/%s/%s", symbol, name);
  return paths;
}

static Names all_dumps(void) {
  Names all = {0};
  Names symbols = split(list_folder("dumps"), " ");
  FOR_EACH (symbol, symbols) {
    Names paths = dumps_of(symbol);
    FOR_EACH (path, paths)
      PUSH(test_arena(), all, path);
  }
  return all;
}

static void every_dump_prints_as_it_was_read(void) {
  dump_levels("--dump-changed");
  Names paths = all_dumps();
  EXPECT(paths.count > 30);
  FOR_EACH (path, paths)
    EXPECT_STRING(KILN("opt", path).out, file_text(path));
  EXPECT_CONTAINS(
      file_text("dumps/levels_normalize_bf16/00-frontend.kir"),
      "doc \"Quotes \\\" and \\\\, a tab\\x09, a second line\\nand é # not a comment\"");
}

// The lowering orders terms by when they were made, which text does not record.
static void a_pass_on_a_dump_gives_the_next_dump(void) {
  dump_levels("--dump-op=normalize,segments");
  Passes passes = default_pipeline();
  Names symbols = split(list_folder("dumps"), " ");
  FOR_EACH (symbol, symbols) {
    Names paths = dumps_of(symbol);
    REQUIRE(paths.count == passes.count + 1);
    FOR_EACH (pass, passes)
      if (strcmp(pass->name, "lower") != 0)
        EXPECT_STRING(KILN("opt", paths.items[pass_at], "--passes", pass->name).out,
                      file_text(paths.items[pass_at + 1]));
  }
}

static void save_counting(const char *path, DType type, int rank, const int64_t *shape) {
  Array array = array_create(test_arena(), type, rank, shape);
  for (int64_t i = 0; i < array_count(&array); i++)
    array_set(&array, i, scalar_from_int(type, i * 7 % 5));
  Text bytes = {.arena = test_arena()};
  npy_write(&array, &bytes);
  write_bytes(path, bytes.data, bytes.length);
}

static void every_dump_runs(void) {
  static const char *const calls[][4] = {
      {"levels_normalize_bf16", "x=half.npy", "bias=row.npy", "twice=true"},
      {"levels_columns", "x=x.npy"},
      {"levels_segments", "x=x.npy", "at=ints.npy", "counts=ints.npy"},
      {"levels_function", "index=x.npy"},
  };
  dump_levels("--dump-changed");
  save_counting("x.npy", TYPE_F32, 2, (int64_t[]){70, 19});
  save_counting("half.npy", TYPE_BF16, 2, (int64_t[]){3, 4});
  save_counting("row.npy", TYPE_F32, 1, (int64_t[]){4});
  save_counting("ints.npy", TYPE_I32, 1, (int64_t[]){70});
  const char *reference = source_path("tests/programs/levels.yaml");
  for (int i = 0; i < COUNT_OF(calls); i++) {
    Names paths = dumps_of(calls[i][0]);
    FOR_EACH (path, paths)
      EXPECT_SUCCESS(KILN("run", path, "-oresults", "--verify", "--reference", reference,
                          calls[i][1], calls[i][2], calls[i][3]));
  }
}

// The rest of a library holds the manifest, whose keys lack the schedules after a dump of loops.
static Text object_in(const char *archive) {
  REQUIRE_SUCCESS(RUN("ar", "x", archive, "k_twice.o"));
  return read_file("k_twice.o");
}

static bool same_object(const char *a, const char *b) {
  Text first = object_in(a);
  Text second = object_in(b);
  return first.length == second.length && memcmp(first.data, second.data, first.length) == 0;
}

static void a_build_resumes_with_the_dumps_library(void) {
  write_file("k.yaml", "ops:\n  twice:\n    doc: Doubles.\n    inputs: {x: 'f32[N]'}\n"
                       "    outputs: [y]\n    body: y = x * 2\n    require: [N > 1]\n"
                       "    specialize: [N == 8]\n");
  REQUIRE_SUCCESS(KILN("build", "k.yaml", "-ofirst", "--target=x86-64-v3,x86-64", "--dump-ir=dumps",
                       "--dump-changed", dump_only_passes()));
  Names paths = dumps_of("k_twice");
  FOR_EACH (path, paths) {
    REQUIRE_SUCCESS(KILN("build", path, "-oagain"));
    EXPECT_STRING(file_text("again/k.h"), file_text("first/k.h"));
    EXPECT_THAT(same_object("again/libk.a", "first/libk.a"), "%s gives another object", path);
  }
  REQUIRE_SUCCESS(KILN("build", LAST(paths), "-onamed", "--emit=ll", "--name=other"));
  EXPECT_CONTAINS(file_text("named/other.ll"), "@other_twice_workspace(");
  EXPECT_LACKS(file_text("named/other.ll"), "k_twice");

  REQUIRE_SUCCESS(KILN("build", paths.items[0], "-omoved", "--emit=ll", "--target=haswell"));
  EXPECT_CONTAINS(file_text("moved/k.manifest.json"), "haswell");
  Outcome late = KILN("build", LAST(paths), "-omoved", "--target=haswell");
  EXPECT_STATUS(late, 1);
  EXPECT_CONTAINS(late.err, "has its variants for x86-64-v3,x86-64");
}

#define FUNCTION "function f\n  input x: f32[N]\n  output y: f32[N]\n  dimension N\n"
#define MAP "  map y: f32[N] into y over i in 0..N\n"
#define TENSORS(value) "kiln-ir 2\n" FUNCTION MAP "    y = " value "\n"
#define AT(level) "kiln-ir 2\nlevel " level "\ntargets x86-64\n" FUNCTION "  variant x86-64\n"
#define KERNEL AT("schedule") "    kernel\n      store y over i in 0..N\n"
#define NESTS(nests) KERNEL "        y[i] = x[i]\n      loops work N\n" nests
#define LOOPS(body) AT("loops") "  routine f.r(%0: ptr, %1: i64): i64\n" body "    return %1\n"

// A later release may have passes that this one lacks, and the other way round.
static void resuming_goes_by_the_names_of_passes(void) {
  write_file("f.kir", "kiln-ir 2\nsymbol k_f\npasses dead-code unheard-of inline\n" FUNCTION MAP
                      "    y = x[i]\n");
  REQUIRE_SUCCESS(KILN("build", "f.kir", "-oout", "--target=x86-64", "--dump-ir=dumps"));
  EXPECT_CONTAINS(file_text(dumps_of("k_f").items[1]),
                  "passes dead-code unheard-of inline views\n");

  write_file("f.kir", "kiln-ir 2\nlevel schedule\ntargets x86-64\npasses math legalize\n" FUNCTION
                      "  variant x86-64\n    kernel\n      store y over i in 0..N\n        y[i] = "
                      "exp(x[i])\n      rows i\n");
  EXPECT_SUCCESS(KILN("build", "f.kir", "-oout"));
}

// Every name here is one that version 1 also had as a keyword.
#define OLD_SCHEDULE(loops)                                                                        \
  "kiln-ir 1\nlevel schedule\ntargets x86-64\npasses dead-code online fast-math math legalize "    \
  "fuse\n"                                                                                         \
  "function f\n  input x: f32[depth]\n"                                                            \
  "  output y: f32[]\n  dimension depth\n  variant x86-64\n    buffer x: f32[depth]\n"             \
  "    buffer y: f32[1]\n    kernel\n      reduce online: f32[] across masked in 0..depth\n"       \
  "        online = add(state(f32, 0), x[masked])\n          initial f32(0.0)\n"                   \
  "          merge add(state(f32, 0), other(f32, 0))\n      store y\n        y[0] = online[]\n"    \
  "      loops work depth\n" loops

static void version_1_is_upgraded(void) {
  write_file("old.kir", OLD_SCHEDULE("        serial masked step max(depth, 1) masked# merges\n"
                                     "          serial masked step 1 depth 0 restarts merges\n"
                                     "            compute 0 masked\n        compute 1"));
  Outcome outcome = KILN("opt", "old.kir");
  EXPECT_SUCCESS(outcome);
  EXPECT_CONTAINS(outcome.out, "kiln-ir 2\n");
  EXPECT_CONTAINS(outcome.out, "passes dead-code fuse\n");
  EXPECT_CONTAINS(outcome.out,
                  " tail predicate\n          serial masked step 1 accumulator accurate\n"
                  "            compute 0  # online\n");

  write_file("old.kir", OLD_SCHEDULE("        serial masked step 1 restarts\n"
                                     "          compute 0\n        compute 1 bypasses\n"));
  outcome = KILN("opt", "old.kir");
  EXPECT_STATUS(outcome, 1);
  EXPECT_CONTAINS(outcome.err, "old.kir:22:9: error: invalid schedule");
  EXPECT_CONTAINS(outcome.err, "\n        compute 1 bypasses\n");

  write_file("old.kir", OLD_SCHEDULE("        serial masked step 1 count\n"));
  EXPECT_CONTAINS(KILN("opt", "old.kir").err, "old.kir:20:35: error: expected a number");
}

static void opt_refuses_what_it_cannot_do(void) {
  static const struct {
    const char *words[3];
    int status;
    const char *message;
  } cases[] = {
      {{"f.kir", "--passes=plan"},
       1,
       "the pass 'plan' takes the level 'schedule', but the IR is at 'function'; run 'specialize' "
       "and 'fuse' first"},
      {{"f.kir", "--passes=specialize,specialize"}, 1, "but the IR is at 'variants'"},
      {{"f.kir", "--passes=specialize,fuse,inline"}, 1, "'function' or 'variants'"},
      {{"f.kir", "--passes=inlin"}, 2, "did you mean 'inline'?"},
      {{"f.kir", "f.kir"}, 2, "opt takes one file"},
      {{"f.kir", "--op=g"}, 1, "has no op 'g'"},
      {{"k.yaml"}, 1, "choose g_f32 or g_f64 with --op"},
      {{"k.yaml", "--op=g_f64", "-onowhere/g.kir"}, 1, "cannot write"},
  };
  write_file("f.kir", TENSORS("x[i]"));
  write_file("k.yaml", "ops:\n  g:\n    generic: {T: [f32, f64]}\n    inputs: {x: 'T[N]'}\n"
                       "    outputs: [y]\n    body: y = -x\n");
  for (int i = 0; i < COUNT_OF(cases); i++) {
    Outcome outcome = KILN("opt", cases[i].words[0], cases[i].words[1], cases[i].words[2]);
    EXPECT_STATUS(outcome, cases[i].status);
    EXPECT_CONTAINS(outcome.err, cases[i].message);
  }
  REQUIRE_SUCCESS(KILN("opt", "k.yaml", "--op=g_f64", "-og.kir"));
  EXPECT_CONTAINS(file_text("g.kir"), "symbol k_g_f64\n");
}

static void mistakes_are_located(void) {
  static const char *const cases[][2] = {
      {"kiln-ir 3\nanything at all",
       "1:9: error: this IR has version 3, and this kiln reads up to 2"},
      {"", "1:1: error: expected 'kiln-ir', but there is no text"},
      {"kiln-ir 2\nlevel machine\n", "2:7: error: expected function, variants, schedule or loops"},
      {"kiln-ir 2\ntargets haswel\n",
       "2:9: error: unknown target 'haswel'; did you mean 'haswell'?"},
      {"kiln-ir 2\nfunction f\n   input x: f32[]\n", "3:4: error: indent each level by 2 spaces"},
      {"kiln-ir 2\nfunction f\n  doc \"é\\q\"\n", "3:9: error: unknown escape"},
      {"kiln-ir 2\nfunction f\n  doc \"\xff\"\n", "3:8: error: expected UTF-8 text"},
      {"kiln-ir 2\nfunction f\n  input x: f32[x.address]\n", "3:16: error: a size may use only"},
      {"kiln-ir 2\n" FUNCTION "  dimension x\n", "6:13: error: 'x' is defined twice"},
      {"kiln-ir 2\n" FUNCTION "  guard \"g\" lt(x[0], x[1])\n",
       "6:13: error: this is tested before"},
      {"kiln-ir 2\n" FUNCTION, "4:10: error: invalid IR in 'f': no stage computes 'y'"},
      {TENSORS("add(x[i], i32(1))"), "7:9: error: 'add' cannot make i32 from (f32, i32)"},
      {TENSORS("sqr(x[i])"), "7:9: error: unknown primitive 'sqr'; did you mean 'sqrt'?"},
      {TENSORS("x[i, i]"), "7:12: error: 'x' takes 1 subscript"},
      {TENSORS("x[j]"), "7:11: error: there is no axis or symbol 'j' here"},
      {TENSORS("x[(i // 0)]"), "7:17: error: a divisor must be positive"},
      {TENSORS("x[i + 1 // 2]"), "7:17: error: put brackets around a division"},
      {TENSORS("x[{x[i]}]"), "7:11: error: a value in an index must be i64, not f32"},
      {TENSORS("x[99999999999999999999]"), "7:11: error: 99999999999999999999 is too large"},
      {TENSORS("x[i if x[i]]"), "7:16: error: a condition must be bool, not f32"},
      {TENSORS("%0"), "7:9: error: %0 is not defined"},
      {TENSORS("cast(f32, u8(256))"), "7:22: error: '256' is not a value of type u8"},
      {TENSORS("x[i] x[i]"), "7:14: error: expected the end of the line, not 'x'"},
      {TENSORS("y[i]"),
       "6:3: error: invalid IR in stage 'y' of 'f': it reads a tensor that has no"},
      {TENSORS("state(f32, 0)"), "6:3: error: invalid IR in stage 'y' of 'f': it uses state"},
      {AT("variants") "  variant x86-64-v2\n",
       "9:11: error: add 'x86-64-v2' to the line of targets"},
      {AT("schedule") "    kernel\n", "9:11: error: a kernel needs at least one stage"},
      {NESTS("        compute 1\n"), "13:17: error: 1 is too large here; the most is 0"},
      {NESTS("        compute 0\n"),
       "13:9: error: invalid schedule in kernel 0 of 'f': a stage stands"},
      {NESTS("        lanes i step 8\n          compute 0\n"), "13:9: error: invalid schedule"},
      {NESTS(""), "10:7: error: invalid schedule in kernel 0 of 'f': a stage is never computed"},
      {LOOPS("    %2: f32x0 = lane\n"), "10:9: error: unknown type 'f32x0'"},
      {LOOPS("    %2: i64 = add %1, %3\n"), "10:23: error: %3 is not defined"},
      {LOOPS("    %2: i64 = add %1, %0\n"),
       "10:5: error: invalid loop IR in 'f.r': 'add' has operands"},
      {LOOPS("    call abort\n"), "10:5: error: invalid loop IR in 'f.r': 'call' does not match"},
      {LOOPS(""), "4:10: error: invalid loop IR: 'f' must be exported"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    write_file("bad.kir", cases[i][0]);
    Outcome outcome = KILN("check", "bad.kir");
    EXPECT_STATUS(outcome, 1);
    EXPECT_CONTAINS(outcome.err, FORMAT("bad.kir:%s", cases[i][1]));
  }
}

static void nesting_is_limited(void) {
  enum { MANY = 100000 };
  Text brackets = {.arena = test_arena()};
  Text chain = brackets;
  text_put(&brackets, "kiln-ir 2\n" FUNCTION MAP "    y = ");
  text_put(&chain, "kiln-ir 2\n" FUNCTION MAP "    %0 = x[i]\n");
  for (int i = 0; i < MANY; i++) {
    text_put(&brackets, "neg(");
    text_format(&chain, "    %%%d = neg(%%%d)\n", i + 1, i);
  }
  write_file("brackets.kir", text_string(&brackets));
  write_file("chain.kir", text_string(&chain));
  EXPECT_CONTAINS(KILN("check", "brackets.kir").err, "brackets may nest only");
  EXPECT_CONTAINS(KILN("check", "chain.kir").err, "too long a chain of operations");
}

// Another word that the same dump has, of the same sort, so that many mutants still parse.
static const char *replace_word(Dice *dice, const char *line, Names lines) {
  static const char parts[] = "0123456789_abcdefghijklmnopqrstuvwxyzMNS";
  const char *word = line + roll(dice, (int)strlen(line) + 1);
  while (word > line && strchr(parts, word[-1]))
    word--;
  word += strcspn(word, parts);
  const char *other = PICK_TEXT(dice, "0", "1", "2", "3", "8", "64", "4096", "9223372036854775807");
  size_t length = strlen(other);
  bool is_number = *word >= '0' && *word <= '9';
  for (int tries = 0; tries < 20 && (!is_number || word[-1] == '%'); tries++) {
    const char *source = one_in(dice, 2) ? line : PICK_FROM(dice, lines);
    other = source + roll(dice, (int)strlen(source) + 1);
    while (other > source && strchr(parts, other[-1]))
      other--;
    length = strspn(other, parts);
    if (length && other > source && word > line && other[length] == word[strspn(word, parts)])
      break;
  }
  return FORMAT("%.*s%.*s%s", (int)(word - line), line, (int)length, other,
                word + strspn(word, parts));
}

static const char *mutate(Dice *dice, const char *text) {
  Names lines = split(text, "\n");
  REQUIRE(lines.count > 0);
  for (int changes = roll_between(dice, 1, 2); changes > 0; changes--) {
    const char **line = &lines.items[roll_between(dice, lines.count / 5, lines.count - 1)];
    int kind = roll(dice, 10);
    int cut = roll(dice, (int)strlen(*line) + 1);
    if (kind == 0)
      *line = "";
    else if (kind == 1)
      *line = FORMAT("%s\n%s", *line, PICK_FROM(dice, lines));
    else if (kind == 2)
      *line = one_in(dice, 2) ? FORMAT("  %s", *line) : *line + (**line && (*line)[1] ? 2 : 0);
    else if (kind == 3)
      *line = FORMAT("%.*s", cut, *line);
    else
      *line = replace_word(dice, FORMAT(" %s", *line), lines) + 1;
  }
  Text mutant = {.arena = test_arena()};
  FOR_EACH (line, lines)
    text_format(&mutant, "%s\n", line);
  return text_string(&mutant);
}

static void compile_mutant(void *state) {
  Pipeline pipeline = pipeline_create(state);
  const char *path = "mutant.kir";
  Functions functions = loader_read(&pipeline.loader, (Names){.items = &path, .count = 1});
  Target target = target_of_level(HOST_ARCHITECTURE, 2);
  Units units = pipeline_make_units(&pipeline, functions, "k", (Targets){&target, 1, 0});
  passes_lower(&pipeline.manager, units, pipeline.diagnostics);
  Text code = {.arena = pipeline.diagnostics->arena};
  compile_units(units, (CodeOptions){.format = CODE_RAW_LLVM}, pipeline.diagnostics, &code);
}

// KILN_SEED and KILN_MUTANTS choose a longer run. A crash leaves its mutant in the test's folder.
static void mutated_dumps_compile_or_are_refused(void) {
  const char *seed = getenv("KILN_SEED");
  const char *wanted = getenv("KILN_MUTANTS");
  Dice dice = dice_create(seed ? strtoull(seed, NULL, 10) : 1);
  long count = wanted ? strtol(wanted, NULL, 10) : 1000;
  dump_levels("--dump-changed");
  Names paths = all_dumps();
  REQUIRE(paths.count > 0);
  long compiled = 0;
  for (long i = 0; i < count; i++) {
    const char *mutant = mutate(&dice, file_text(PICK_FROM(&dice, paths)));
    write_file("mutant.kir", mutant);
    Diagnostics diagnostics = {.arena = arena_create()};
    compiled += diagnostics_try(&diagnostics, compile_mutant, &diagnostics);
    FOR_EACH (message, diagnostics.list)
      EXPECT_THAT(message.position.line > 0 && !strstr(message.message, "bug in kiln"), "%s\n%s",
                  message.message, mutant);
    arena_destroy(diagnostics.arena);
  }
  EXPECT(compiled > count / 20 && compiled < count);
}

TEST_MAIN(TEST(every_dump_prints_as_it_was_read), TEST(a_pass_on_a_dump_gives_the_next_dump),
          TEST(every_dump_runs), TEST(a_build_resumes_with_the_dumps_library),
          TEST(resuming_goes_by_the_names_of_passes), TEST(version_1_is_upgraded),
          TEST(opt_refuses_what_it_cannot_do), TEST(mistakes_are_located), TEST(nesting_is_limited),
          TEST(mutated_dumps_compile_or_are_refused))
