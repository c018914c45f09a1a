// libkiln as a client sees it: building from memory, diagnostics, and living in another's process.
#include <fcntl.h>
#include <fenv.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include <xmmintrin.h>

#include "tests/api/requests.h"

static const char ops[] = "ops:\n"
                          "  scale:\n"
                          "    inputs: {x: 'f32[N]'}\n"
                          "    outputs: [y]\n"
                          "    body: y = x * 2.5 + (f32(1e-39) + f32(1e-40)) + f32(1) / f32(3)\n"
                          "  halve:\n"
                          "    inputs: {x: 'f64[N]'}\n"
                          "    outputs: [y]\n"
                          "    body: y = x * 0.5\n";

#define OPS FILES("k.yaml", ops)

static void expect_same_files(Built built, const char *folder) {
  size_t count = 0;
  for (const kiln_file *file; (file = kiln_outputs_at(built.outputs, count)); count++) {
    Text written = read_file(arena_format(test_arena(), "%s/%s", folder, file->path));
    EXPECT_THAT(written.length == file->length &&
                    memcmp(written.data, file->bytes, file->length + 1) == 0,
                "%s differs", file->path);
    EXPECT(kiln_outputs_find(built.outputs, file->path) == file);
  }
  for (const char *at = list_folder(folder); *at; at++)
    count -= *at == ' ';
  EXPECT_INT(count, 0);
}

#define EVERYTHING                                                                                 \
  "k.yaml", "--name", "nn", "--target=x86-64-v3,sm_80", "--math=strict", "-g",                     \
      "--emit=static,shared,obj,ll,bc,asm,ptx"

static void builds_what_the_program_does(void) {
  Built built = build_words(OPS, WORDS(EVERYTHING));
  EXPECT_STRING(built.messages, "");
  EXPECT(built.status == KILN_OK && !built.diagnostics);
  EXPECT_STRING(list_folder("."), "");
  EXPECT_CONTAINS(output_text(built, "nn.ptx"), ".target sm_80");
  EXPECT(!kiln_outputs_find(built.outputs, "nn.cubin"));
  write_file("k.yaml", ops);
  REQUIRE_SUCCESS(KILN("build", EVERYTHING, "-o", "out"));
  expect_same_files(built, "out");
  expect_same_files(build_words(NULL, WORDS(EVERYTHING)), "out");
}

static void builds_from_ir(void) {
  write_file("k.yaml", ops);
  Outcome dump = KILN("opt", "k.yaml", "--op=halve", "--target=x86-64", "--passes=inline");
  Built built = build_words(FILES("text", dump.out), WORDS("text", "--emit=ll"));
  EXPECT_CONTAINS(output_text(built, "k.ll"), "@k_halve(");
}

static void finds_includes_in_memory_and_then_on_disk(void) {
  static const char top[] = "include: [../lib/a.yaml, b.yaml]\n"
                            "ops: {f: {inputs: {x: 'i32[]'}, outputs: [y], body: y = a(x) + b(x)}}";
  static const char a[] = "ops: {a: {inputs: {x: 'i32[]'}, outputs: [y], body: y = x * 1001}}";
  write_file("lib/a.yaml", "this is hidden");
  write_file("src/b.yaml",
             "include: ../lib/./a.yaml\n"
             "ops: {b: {inputs: {x: 'i32[]'}, outputs: [y], body: y = a(x) ^ 77777}}");
  const char *const *words = WORDS("src/top.yaml", "--emit=ll", "--target=x86-64");
  const char *code =
      output_text(build_words(FILES("./src/top.yaml", top, "lib//a.yaml", a), words), "top.ll");
  EXPECT(strstr(code, "1001") && strstr(code, "77777"));
  EXPECT_CONTAINS(
      build_words(FILES("src/top.yaml", top, "lib/a.yaml", "include: ../src/top.yaml\nops: {a: }"),
                  words)
          .messages,
      "comes to include itself");
  EXPECT_CONTAINS(build_words(FILES("top.yaml", top), WORDS("top.yaml")).messages,
                  "top.yaml:1:11: error: there is no file '../lib/a.yaml'");
}

static const char mistaken[] = "ops:\n"
                               "  f:\n"
                               "    inputs: {x: 'f32[N]'}\n"
                               "    outputs: [y]\n"
                               "    body: y = sqtr(x)\n";

static void gives_diagnostics_as_data_and_as_text(void) {
  Built built = build_words(FILES("k.yaml", mistaken), WORDS("k.yaml"));
  EXPECT(built.status == KILN_FAILED && !built.outputs);
  const kiln_diagnostic *first = kiln_diagnostics_at(built.diagnostics, 0);
  REQUIRE(first && !kiln_diagnostics_at(built.diagnostics, 1));
  EXPECT(first->severity == KILN_SEVERITY_ERROR && first->line == 5 && first->column == 15);
  EXPECT_STRING(first->path, "k.yaml");
  EXPECT_CONTAINS(first->message, "did you mean 'sqrt'?");
  write_file("k.yaml", mistaken);
  EXPECT_STRING(built.messages, KILN("check", "k.yaml").err);

  const char *doubtful = arena_format(test_arena(), "%s    specialize: [N < 0]\n", ops);
  built = build_words(FILES("k.yaml", doubtful), WORDS("k.yaml", "--target=x86-64"));
  REQUIRE(built.status == KILN_OK && built.diagnostics);
  EXPECT_INT(kiln_diagnostics_at(built.diagnostics, 0)->severity, KILN_SEVERITY_WARNING);

  built = build_words(NULL, WORDS("missing.yaml"));
  REQUIRE(built.status == KILN_FAILED);
  first = kiln_diagnostics_at(built.diagnostics, 0);
  EXPECT(!first->path && !first->line && strstr(first->message, "cannot read 'missing.yaml'"));
}

static void expect_misuse(const kiln_request *request, const char *message) {
  Built built = build_request(request);
  EXPECT(built.status == KILN_MISUSE && !built.outputs);
  EXPECT_CONTAINS(built.messages, message);
}

static void refuses_bad_options(void) {
  static const char *const cases[][2] = {
      {"-oout", "unknown option '-oout'"},
      {"--help", "unknown option '--help'"},
      {"--list-passes", "kiln_build does not take --list-passes, which prints"},
      {"--time-passes", "kiln_build does not take --time-passes, which prints"},
      {"--target=sm_8", "unknown target 'sm_8'"},
      {"--emit=ptx", "needs a target such as sm_80"},
      {"--name=a-b", "a library cannot be named 'a-b'"},
      {NULL, ""}};
  for (int i = 0; cases[i][0]; i++) {
    const char *const *words = WORDS("k.yaml", cases[i][0]);
    kiln_request request = request_of(OPS, words);
    expect_misuse(&request, cases[i][1]);
  }
}

static void refuses_bad_requests(void) {
  const char *const *words = WORDS("k.yaml", "--target=x86-64");
  const size_t size = sizeof(kiln_request);
  expect_misuse(NULL, "sizeof(kiln_request)");
  expect_misuse(&(kiln_request){0}, "sizeof(kiln_request)");
  expect_misuse(&(kiln_request){.size = size}, "kiln_build needs a file");
  expect_misuse(&(kiln_request){size, .word_count = 2}, "the 2 words");
  expect_misuse(&(kiln_request){size, words, .word_count = 3}, "word 2 of the request is NULL");
  expect_misuse(&(kiln_request){size, words, 1, NULL, .file_count = 1},
                "file 0 of the request lacks");
  expect_misuse(&(kiln_request){size, words, 1, &(kiln_file){"a", NULL, 1}, .file_count = 1},
                "file 0");
  expect_misuse(&(kiln_request){size, words, 1, &(kiln_file){"a", "", SIZE_MAX}, .file_count = 1},
                "is larger");
  kiln_request twice = request_of(FILES("k.yaml", ops, "./k.yaml", ops), words);
  expect_misuse(&twice, "two files at './k.yaml'");

  struct {
    kiln_request request;
    const void *later_field;
  } later = {request_of(OPS, words), NULL};
  later.request.size = sizeof later;
  EXPECT_INT(build_request(&later.request).status, KILN_OK);
  later.later_field = &later;
  expect_misuse(&later.request, "use a newer one");
}

static void takes_null_for_any_handle(void) {
  EXPECT_INT(kiln_build(NULL, NULL, NULL), KILN_MISUSE);
  EXPECT_INT(kiln_jit_create(NULL, NULL, NULL), KILN_MISUSE);
  EXPECT_INT(kiln_jit_save_shapes(NULL, "shapes", NULL), KILN_MISUSE);
  EXPECT_INT(kiln_jit_wait(NULL, NULL), KILN_MISUSE);
  EXPECT_INT(kiln_function_call(NULL, NULL, NULL, 0, NULL), KILN_MISUSE);
  EXPECT_INT(kiln_function_prepare(NULL, NULL, NULL, 0, NULL, NULL), KILN_MISUSE);
  EXPECT_INT(kiln_function_probe(NULL, NULL, 0), KILN_MISUSE);
  EXPECT(!kiln_diagnostics_at(NULL, 0) && !kiln_outputs_at(NULL, 0) && !kiln_jit_at(NULL, 0));
  EXPECT(!kiln_outputs_find(NULL, "k.h") && !kiln_jit_find(NULL, "f"));
  EXPECT(!kiln_function_name(NULL) && !kiln_function_parameter(NULL, 0));
  kiln_jit_destroy(NULL);
  EXPECT_STRING(kiln_status_text(KILN_BAD_INDEX), kiln_status_message(KILN_BAD_INDEX));
  EXPECT_CONTAINS(kiln_status_text(KILN_NOT_COMPILED), "no kernel");
  EXPECT_INT(kiln_api_version(), KILN_API_VERSION);
  EXPECT_CONTAINS(KILN("--version").out, kiln_version());
}

static void prints_nothing(void) {
  fflush(NULL);
  int saved[] = {dup(STDOUT_FILENO), dup(STDERR_FILENO)};
  int log = open("log", O_WRONLY | O_CREAT, 0666);
  REQUIRE(saved[0] >= 0 && saved[1] >= 0 && log >= 0);
  dup2(log, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  build_words(FILES("k.yaml", mistaken), WORDS("k.yaml"));
  build_words(OPS, WORDS("k.yaml", "--list-passes"));
  build_words(OPS, WORDS("k.yaml", "--target=sm_120,znver5", "--emit=shared"));
  fflush(NULL);
  for (int i = 0; i < 2; i++) {
    dup2(saved[i], STDOUT_FILENO + i);
    close(saved[i]);
  }
  close(log);
  EXPECT_STRING(file_text("log"), "");
}

enum { THREADS = 6 };

typedef struct Race {
  kiln_request request;
  kiln_outputs *outputs[THREADS];
} Race;

static void build_in_race(void *state, int position) {
  Race *race = state;
  kiln_build(&race->request, &race->outputs[position], NULL);
}

#define UNCACHED "k.yaml", "--target=x86-64,sm_80", "--no-cache", "-j2"

static void builds_on_many_threads_at_once(void) {
  write_file("k.yaml", ops);
  REQUIRE_SUCCESS(KILN("build", UNCACHED, "-o", "out"));
  Race race = {.request = request_of(OPS, WORDS(UNCACHED))};
  on_threads(THREADS, build_in_race, &race);
  for (int i = 0; i < THREADS; i++) {
    expect_same_files((Built){.outputs = race.outputs[i]}, "out");
    kiln_outputs_destroy(race.outputs[i]);
  }
}

static void ignores_the_callers_floating_point_modes(void) {
  enum { FLUSH_SUBNORMALS = 0x8040 };
  write_file("k.yaml", ops);
  REQUIRE_SUCCESS(KILN("build", UNCACHED, "-o", "out"));
  fesetround(FE_DOWNWARD);
  _mm_setcsr(_mm_getcsr() | FLUSH_SUBNORMALS);
  Built built = build_words(OPS, WORDS(UNCACHED));
  EXPECT_INT(fegetround(), FE_DOWNWARD);
  fesetenv(FE_DFL_ENV);
  expect_same_files(built, "out");
}

static void ignores_the_callers_locale(void) {
  write_file("k.yaml", ops);
  REQUIRE_SUCCESS(KILN("build", UNCACHED, "-o", "out", "--dump-ir=plain"));
  write_file("comma.txt", "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \"\"\ngrouping -1\n"
                          "END LC_NUMERIC\n");
  RUN("localedef", "-c", "-i", "./comma.txt", "./comma");
  setenv("LOCPATH", ".", true);
  bool has_commas = setlocale(LC_NUMERIC, "comma");
  unsetenv("LOCPATH");
  if (!has_commas) {
    skip_test("localedef cannot make a locale");
    return;
  }
  EXPECT_STRING(arena_format(test_arena(), "%g", 2.5), "2,5");
  Built built = build_words(OPS, WORDS(UNCACHED, "--dump-ir=commas"));
  setlocale(LC_NUMERIC, "C");
  expect_same_files(built, "out");
  EXPECT_SUCCESS(RUN("diff", "-r", "plain", "commas"));
}

static void exports_just_what_the_header_declares(void) {
  const char *header = file_text(source_path("include/kiln/kiln.h"));
  Outcome symbols = RUN("nm", "-D", "--defined-only", "--extern-only", "-j", LIBKILN);
  REQUIRE_SUCCESS(symbols);
  for (const char *at = symbols.out; *at; at += strcspn(at, "\n") + 1) {
    const char *name = arena_string(test_arena(), at, strcspn(at, "@\n"));
    EXPECT_THAT(strstr(name, "KILN_") == name ||
                    (strstr(name, "kiln_") == name &&
                     strstr(header, arena_format(test_arena(), "%s(", name))),
                "%s is exported", name);
  }
  for (const char *at = header; (at = strstr(at, "kiln_")); at++) {
    int length = (int)strspn(at, "abcdefghijklmnopqrstuvwxyz_");
    if (at[length] == '(')
      EXPECT_CONTAINS(symbols.out, arena_format(test_arena(), "%.*s@@KILN_", length, at));
  }
  EXPECT_CONTAINS(RUN("readelf", "-d", LIBKILN).out, "soname: [libkiln.so.1]");
}

static void the_headers_suit_c89_and_cxx(void) {
  write_file("both.c", "#include <kiln/kiln.h>\n#include <kiln/plugin.h>\n"
                       "static void start(const kiln_host *h, kiln_registry *r) { h->size; r; }\n"
                       "KILN_PLUGIN(start);\n"
                       "int32_t version(void) { return kiln_api_version(); }\n");
  const char *include = source_path("include");
  EXPECT_SUCCESS(RUN(c_compiler(), "-std=c89", "-Dinline=__inline__", "-pedantic-errors", "-I",
                     include, "-c", "both.c"));
  if (!has_program("c++")) {
    skip_test("there is no C++ compiler");
    return;
  }
  REQUIRE_SUCCESS(RUN("c++", "-xc++", "-std=c++11", "-pedantic-errors", "-fvisibility=hidden",
                      "-shared", "-fPIC", "-I", include, "both.c", "-o", "both.so"));
  const char *symbols = RUN("nm", "-D", "both.so").out;
  EXPECT(strstr(symbols, " kiln_plugin_entry\n") && strstr(symbols, " U kiln_api_version\n"));
}

static void lives_beside_another_llvm(void) {
  EXPECT_SUCCESS(RUN(NEIGHBOUR, LIBKILN));
  if (!file_exists(SHARED_LLVM) || strstr(RUN("readelf", "-d", LIBKILN).out, "libLLVM")) {
    skip_test("this needs both a static and a shared LLVM");
    return;
  }
  Outcome outcome = RUN(NEIGHBOUR, LIBKILN, SHARED_LLVM);
  EXPECT_SUCCESS(outcome);
  EXPECT_STRING(outcome.out, "0 then 2");
}

static void the_example_runs(void) {
  Outcome outcome = RUN(CLIENT);
  EXPECT_SUCCESS(outcome);
  EXPECT_CONTAINS(outcome.out, "M = 4: the last row gives 7.5, from a new kernel\n"
                               "M = 5: the last row gives 9.5, from an old kernel\n");
}

// The limit leaves room to read the const and to start a thread, and not to compile.
static void consts_that_do_not_fit_are_an_error(void) {
#if defined(KILN_SANITIZE) || defined(KILN_SANITIZE_THREADS)
  skip_test("the sanitizers need unlimited address space");
#else
  enum { CONST_BYTES = 128 << 20 };
  static const char head[] = "\x93NUMPY\1\0\x46\0{'descr': '<f4', 'fortran_order': False, "
                             "'shape': (33554432,), }     \n";
  write_bytes("w.npy", head, sizeof head - 1);
  REQUIRE(truncate("w.npy", sizeof head - 1 + CONST_BYTES) == 0);
  const char *const *files =
      FILES("k.yaml", "ops: {f: {consts: {w: w.npy}, outputs: [y], body: y = -w}}");
  struct rlimit usual;
  REQUIRE(getrlimit(RLIMIT_AS, &usual) == 0);
  rlim_t used = strtoul(file_text("/proc/self/statm"), NULL, 10) * (rlim_t)sysconf(_SC_PAGESIZE);
  for (int halves = 1; halves < 10; halves += 3) {
    setrlimit(RLIMIT_AS, &(struct rlimit){used + (rlim_t)halves * CONST_BYTES / 2, usual.rlim_max});
    Built built = build_words(files, WORDS("k.yaml", "--target=x86-64"));
    setrlimit(RLIMIT_AS, &usual);
    EXPECT_INT(built.status, KILN_FAILED);
    EXPECT_CONTAINS(built.messages, "out of memory");
  }
#endif
}

TEST_MAIN(TEST(consts_that_do_not_fit_are_an_error), TEST(builds_what_the_program_does),
          TEST(builds_from_ir), TEST(finds_includes_in_memory_and_then_on_disk),
          TEST(gives_diagnostics_as_data_and_as_text), TEST(refuses_bad_options),
          TEST(refuses_bad_requests), TEST(takes_null_for_any_handle), TEST(prints_nothing),
          TEST(builds_on_many_threads_at_once), TEST(ignores_the_callers_floating_point_modes),
          TEST(ignores_the_callers_locale), TEST(exports_just_what_the_header_declares),
          TEST(the_headers_suit_c89_and_cxx), TEST(lives_beside_another_llvm),
          TEST(the_example_runs))
