// The JIT's table from shapes to kernels, through libkiln, and the shapes that it hands to a build.
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "tests/api/requests.h"
#include "tests/cuda/driver/stand_in.h"

#define HEADING "kiln-shapes 1\n"

static const char sums[] = "ops:\n"
                           "  sums:\n"
                           "    inputs: {x: 'i32[M, N]', bias: 'i32[M]?'}\n"
                           "    outputs: {y: 'i64[M]'}\n"
                           "    require: [N != 13]\n"
                           "    body: |\n"
                           "      t = sum(x, axis=1)\n"
                           "      y = t if bias is None else t + bias\n";

enum { MOST = 100 };

// Says whether the call gave the right answer. Any thread may use it.
static bool sums_agree(kiln_function *function, int rows, int columns, bool has_bias) {
  int32_t x[MOST * 8];
  int64_t y[MOST] = {0};
  for (int i = 0; i < COUNT_OF(x); i++)
    x[i] = i * i % 17;
  bool agrees = CALL(function, {x}, {has_bias ? x : NULL}, {y}, {.integer = rows},
                     {.integer = columns}) == KILN_OK;
  for (int i = 0; agrees && i < rows; i++) {
    int64_t wanted = has_bias ? x[i] : 0;
    for (int j = 0; j < columns; j++)
      wanted += x[i * columns + j];
    agrees = y[i] == wanted;
  }
  return agrees;
}

static int32_t probe_sums(const kiln_function *function, int64_t rows, int64_t columns) {
  return PROBE(function, {NULL}, {NULL}, {NULL}, {.integer = rows}, {.integer = columns});
}

static const char *shapes_of(const kiln_jit *jit) {
  remove("latest.shapes");
  EXPECT_INT(kiln_jit_save_shapes(jit, "latest.shapes", NULL), KILN_OK);
  return file_text("latest.shapes");
}

static void specializes_and_then_relaxes(void) {
  kiln_jit *jit = jit_of(sums, NULL);
  kiln_function *function = kiln_jit_find(jit, "sums");
  EXPECT_STRING(shapes_of(jit), HEADING);
  for (int rows = 1; rows <= 6; rows++) {
    EXPECT_INT(probe_sums(function, rows, 8), rows <= 4 ? KILN_NOT_COMPILED : KILN_OK);
    EXPECT(sums_agree(function, rows, 8, false));
    EXPECT_INT(probe_sums(function, rows, 8), KILN_OK);
  }
  EXPECT_INT(probe_sums(function, 1, 7), KILN_NOT_COMPILED);
  EXPECT(sums_agree(function, 2, 8, false) && sums_agree(function, 2, 7, true));
  EXPECT_STRING(shapes_of(jit), HEADING "3 sums N=8 bias=absent\n"
                                        "2 sums M=2 N=8 bias=absent\n"
                                        "1 sums M=1 N=8 bias=absent\n"
                                        "1 sums M=3 N=8 bias=absent\n"
                                        "1 sums N=7 bias=present\n");
}

static void relaxes_as_soon_as_it_is_told_to(void) {
  kiln_jit *jit = jit_of(sums, WORDS("--relax-after=0"));
  kiln_function *function = kiln_jit_at(jit, 0);
  EXPECT(sums_agree(function, 3, 8, false) && sums_agree(function, 0, 8, false));
  EXPECT(sums_agree(function, 3, 0, true) && sums_agree(function, 9, 5, false));
  EXPECT_STRING(shapes_of(jit),
                HEADING "2 sums\n1 sums M=3 N=8 bias=absent\n1 sums N=8 bias=absent\n");
}

static void a_kernel_is_made_for_its_sizes_alone(void) {
  kiln_jit *jit = jit_of(sums, WORDS("--dump-ir=dumps", "--dump-pass=specialize"));
  EXPECT(sums_agree(kiln_jit_at(jit, 0), 3, 77, false));
  const char *dump = RUN("sh", "-c", "cat dumps/jit_sums/*-specialize.kir").out;
  const char *variant = strstr(dump, "\n  variant ");
  REQUIRE(variant);
  EXPECT_LACKS(variant + 1, "\n  variant ");
  EXPECT_CONTAINS(variant, "in 0..77");
}

static void kernels_take_tuned_choices(void) {
  static const char op[] = "ops: {f: {inputs: {x: 'f32[N]'}, outputs: [y], body: y = -x}}";
  write_file("k.yaml", op);
  REQUIRE_SUCCESS(KILN("tune", "k.yaml", "N=9", "--target=x86-64", "--budget=1e-9", "-o", "t"));
  const char *tuning = arena_format(test_arena(), "%sgroup 0 vectors=1\n", file_text("t"));
  Built built = build_words(FILES("k.yaml", op, "given", tuning),
                            WORDS("k.yaml", "--target=x86-64", "--tuning=given"));
  EXPECT_CONTAINS(output_text(built, "k.manifest.json"), ":1x4)");
  write_file("t", tuning);
  kiln_jit *jit =
      jit_of(op, WORDS("--target=x86-64", "--tuning=t", "--dump-ir=dumps", "--dump-pass=plan"));
  write_file("t", "spoilt");
  float x[64] = {1}, y[64] = {0};
  EXPECT(CALL(kiln_jit_at(jit, 0), {x}, {y}, {.integer = 64}) == KILN_OK && y[0] == -1);
  const char *dump = RUN("sh", "-c", "cat dumps/jit_f/*-plan.kir").out;
  EXPECT_CONTAINS(dump, "serial i step 4\n");
}

static void the_last_kernel_takes_every_shape(void) {
  kiln_jit *jit = jit_of("ops: {f: {attrs: {k: i32}, outputs: {y: 'i32[]'}, body: y = k}}",
                         WORDS("--relax-after=1000"));
  kiln_function *function = kiln_jit_at(jit, 0);
  for (int32_t k = 0, y = -1; k < 70; k++)
    EXPECT(CALL(function, {&y}, {.integer = k}) == KILN_OK && y == k);
  const char *shapes = shapes_of(jit);
  EXPECT(strstr(shapes, "\n6 f\n") && strstr(shapes, " k=63\n") && !strstr(shapes, " k=64\n"));
}

static void bad_calls_leave_the_table_alone(void) {
  kiln_jit *jit = jit_of(sums, NULL);
  kiln_function *function = kiln_jit_at(jit, 0);
  int64_t y = 0;
  EXPECT_INT(CALL(function, {&y}, {NULL}, {&y}, {.integer = -1}, {.integer = 2}), KILN_BAD_SIZE);
  EXPECT_INT(CALL(function, {&y}, {NULL}, {&y}, {.integer = 1}, {.integer = 13}),
             KILN_FAILED_CHECK);
  kiln_diagnostics *diagnostics = NULL;
  EXPECT_INT(kiln_function_call(function, NULL, ARGUMENTS({&y}), &diagnostics), KILN_MISUSE);
  EXPECT_CONTAINS(take_text(&diagnostics), "sums takes 5 arguments, not 1");
  EXPECT_STRING(shapes_of(jit), HEADING);
  EXPECT_INT(CALL(function, {NULL}, {NULL}, {&y}, {.integer = 1}, {.integer = 1}),
             KILN_NULL_TENSOR);
  const int64_t huge = INT64_C(1) << 40;
  EXPECT_INT(CALL(function, {&y}, {NULL}, {&y}, {.integer = huge}, {.integer = huge}),
             KILN_BAD_SIZE);
  EXPECT(sums_agree(function, 2, 3, false));
}

static void refuses_what_it_cannot_serve(void) {
  static const char *const cases[][2] = {{"--relax-after=-1", "an integer of 0 or more"},
                                         {"--target=x86-64,sm_80", "for CPUs or one for GPUs"},
                                         {"--emit=ll", "unknown option '--emit'"},
                                         {"ops.yaml", "is already taken"},
                                         {"other.yaml", "cannot read 'other.yaml'"}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    const char *const *words = WORDS("ops.yaml", cases[i][0]);
    kiln_request request = request_of(FILES("ops.yaml", sums), words);
    kiln_jit *jit = NULL;
    kiln_diagnostics *diagnostics = NULL;
    EXPECT(kiln_jit_create(&request, &jit, &diagnostics) != KILN_OK && !jit);
    EXPECT_CONTAINS(take_text(&diagnostics), cases[i][1]);
  }
}

static void passes_attrs_of_every_type(void) {
  kiln_jit *jit = jit_of("ops:\n  f:\n"
                         "    attrs: {a: i8, flag: bool, seed: u64, h: f16, s: f32, d: f64}\n"
                         "    outputs: {y: 'f64[]', z: 'u64[]'}\n"
                         "    specialize: [a == 5, flag]\n"
                         "    body: y = d + s + h + a if flag else d; z = seed // 2\n",
                         NULL);
  kiln_function *function = kiln_jit_at(jit, 0);
  double y = 0;
  uint64_t z = 0;
  kiln_argument arguments[] = {
      {&y},          {&z},           {.integer = -3}, {.integer = 1}, {.integer = -2},
      {.real = 0.5}, {.real = 0.25}, {.real = 100}};
  kiln_diagnostics *diagnostics = NULL;
  EXPECT_INT(kiln_function_call(function, NULL, arguments, 8, &diagnostics), KILN_OK);
  EXPECT(y == 97.75 && z == INT64_MAX && !diagnostics);
  arguments[3].integer = 0;
  EXPECT(kiln_function_call(function, NULL, arguments, 8, NULL) == KILN_OK && y == 100);
  EXPECT_STRING(shapes_of(jit), HEADING "1 f a=-3 flag=0\n1 f a=-3 flag=1\n");
  arguments[2].integer = 128;
  EXPECT_INT(kiln_function_call(function, NULL, arguments, 8, &diagnostics), KILN_MISUSE);
  EXPECT_CONTAINS(take_text(&diagnostics), "'a' of f has type i8, which cannot hold 128");
}

static void write_table(const float *values) {
  Text file = {.arena = test_arena()};
  text_append(&file, "\x93NUMPY\1\0\x76\0", 10);
  text_format(&file, "%-117s\n", "{'descr': '<f4', 'fortran_order': False, 'shape': (3,), }");
  text_append(&file, values, 3 * sizeof *values);
  write_bytes("data/table.npy", file.data, file.length);
}

// The JIT keeps the const, so it does not see the file change.
static kiln_jit *jit_of_signatures(const char *target) {
  write_table((float[]){10, 20, 30});
  kiln_jit *jit = jit_of(file_text(source_path("tests/programs/signatures.yaml")), WORDS(target));
  write_table((float[]){0, 0, 0});
  return jit;
}

static void calls_with_lists_views_lengths_and_consts(void) {
  kiln_jit *jit = jit_of_signatures("--target=native");
  kiln_function *function = kiln_jit_find(jit, "everything");
  Text signature = {.arena = test_arena()};
  const kiln_parameter *parameter = NULL;
  for (size_t i = 0; (parameter = kiln_function_parameter(function, i)); i++)
    text_format(&signature, "%s:%s:%d:%d ", parameter->name, parameter->type, parameter->kind,
                parameter->count);
  EXPECT_STRING(text_string(&signature), "xs:f32:0:2 y:f32:2:0 zs:f32:2:2 leading:i64:3:0 "
                                         "N:i64:3:0 K:i64:2:0 ld:i64:4:0 ");
  float first[] = {1, 1, -9, 0, 2};
  float second[] = {0, 3, -9, 1, 4};
  float y[2] = {0}, zs[2][4] = {0};
  int64_t length = 0;
  EXPECT_INT(CALL(function, {(float *[]){first, second}}, {y}, {(float *[]){zs[0], zs[1]}},
                  {.integer = 2}, {.integer = 2}, {&length}, {.integer = 3}),
             KILN_OK);
  EXPECT(length == 1 && y[0] == 200 && zs[0][3] == 4 && zs[1][3] == 2);
  double found[2] = {0};
  function = kiln_jit_find(jit, "lookup_f64");
  EXPECT_INT(CALL(function, {(int64_t[]){2, 0}}, {found}, {.integer = 2}), KILN_OK);
  EXPECT(found[0] == 30 && found[1] == 10);
  EXPECT_INT(CALL(function, {(int64_t[]){3}}, {found}, {.integer = 1}), KILN_BAD_INDEX);
  EXPECT(!kiln_jit_find(jit, "lookup"));
  EXPECT_STRING(shapes_of(jit), HEADING "1 everything N=2 ld=3 leading=2\n"
                                        "1 lookup_f64 N=1\n1 lookup_f64 N=2\n");
}

static void calls_gradients(void) {
  kiln_jit *jit = jit_of("ops: {f: {inputs: {a: 'f32[N]', b: 'f32[N]'}, outputs: [y],\n"
                         "          body: y = a * a * b, grad: [a, b]}}",
                         NULL);
  kiln_function *function = kiln_jit_at(jit, 1);
  EXPECT_STRING(kiln_function_name(function), "f_grad");
  EXPECT(kiln_function_parameter(function, 2)->is_optional && !kiln_jit_at(jit, 2));
  float a = 3, b = 5, d_y = 2, d_a = 0, d_b = 0;
  EXPECT_INT(CALL(function, {&a}, {&b}, {&d_y}, {&d_a}, {NULL}, {.integer = 1}), KILN_OK);
  EXPECT_INT(CALL(function, {&a}, {&b}, {&d_y}, {NULL}, {&d_b}, {.integer = 1}), KILN_OK);
  EXPECT(d_a == 60 && d_b == 18);
  EXPECT_INT(CALL(function, {&a}, {&b}, {NULL}, {&d_a}, {&d_b}, {.integer = 1}), KILN_OK);
  EXPECT(d_a == 0 && d_b == 0);
}

static void calls_dumps_of_each_level(void) {
  write_file("k.yaml", sums);
  const char *const passes[] = {"--passes=inline", "--passes=specialize,fuse,lower"};
  const char *const shapes[] = {HEADING "1 sums M=2 N=3 bias=present\n", HEADING "1 sums\n"};
  for (int i = 0; i < COUNT_OF(passes); i++) {
    kiln_jit *jit = jit_of(KILN("opt", "k.yaml", "--target=x86-64", passes[i]).out, NULL);
    EXPECT(sums_agree(kiln_jit_find(jit, "sums"), 2, 3, true));
    EXPECT_STRING(shapes_of(jit), shapes[i]);
  }
}

static void prepares_and_sizes_the_workspace(void) {
  kiln_jit *jit =
      jit_of("ops: {f: {inputs: {x: 'f32[N]'}, outputs: [y], require: 'aligned(x, 4)',\n"
             "          body: 'y = flip(cumsum(x))'}}",
             NULL);
  kiln_function *function = kiln_jit_at(jit, 0);
  enum { COUNT = 5000 };
  kiln_context context = {.size = sizeof context, .threads = 1};
  kiln_argument arguments[] = {{.integer = 1}, {NULL}, {.integer = COUNT}};
  size_t size = 0;
  REQUIRE(kiln_function_prepare(function, &context, arguments, 3, &size, NULL) == KILN_OK && size);
  EXPECT_STRING(shapes_of(jit), HEADING "0 f N=5000\n");
  float *x = NEW_ARRAY(test_arena(), float, COUNT);
  float *y = NEW_ARRAY(test_arena(), float, COUNT);
  x[7] = 4;
  arguments[0].pointer = x;
  arguments[1].pointer = y;
  context.workspace = arena_alloc(test_arena(), size);
  context.workspace_size = size / 2;
  EXPECT_INT(kiln_function_call(function, &context, arguments, 3, NULL), KILN_SMALL_WORKSPACE);
  context.workspace_size = size;
  EXPECT_INT(kiln_function_call(function, &context, arguments, 3, NULL), KILN_OK);
  EXPECT(y[0] == 4 && y[COUNT - 1] == 0);
}

static void calls_on_a_gpu(void) {
  stand_in_use_gpu(80);
  kiln_jit *jit = jit_of_signatures("--target=sm_80");
  CudaAddress ids = 0, y = 0;
  REQUIRE(!cuMemAlloc_v2(&ids, 3 * sizeof(int64_t)) && !cuMemAlloc_v2(&y, 3 * sizeof(float)));
  REQUIRE(!cuMemcpyHtoDAsync_v2(ids, (int64_t[]){1, 2, 3}, 3 * sizeof(int64_t), NULL));
  for (int count = 1; count <= 3; count++) {
    EXPECT_INT(
        CALL(kiln_jit_find(jit, "lookup_f32"), {(void *)ids}, {(void *)y}, {.integer = count}),
        KILN_OK);
    float found = 0;
    REQUIRE(!cuMemcpyDtoHAsync_v2(&found, y, sizeof found, NULL));
    EXPECT_INT(kiln_jit_wait(jit, NULL), count < 3 ? KILN_OK : KILN_BAD_INDEX);
    EXPECT(found == 20);
  }
  EXPECT_INT(stand_in_allocation_count(), 3); // the kernels share the const
}

static const char *cache_entries(void) {
  return RUN("sh", "-c", "find \"$KILN_CACHE_DIR\" -name '*.kiln' -printf '%i\\n' | sort").out;
}

// An entry that was stored again would be a new file.
static void kernels_come_from_the_disk_cache(void) {
  EXPECT(sums_agree(kiln_jit_at(jit_of(sums, WORDS("--no-cache")), 0), 2, 3, false));
  EXPECT_STRING(cache_entries(), "");
  kiln_function *function = kiln_jit_at(jit_of(sums, NULL), 0);
  EXPECT(sums_agree(function, 2, 3, false) && sums_agree(function, 3, 2, false));
  const char *entries = cache_entries();
  EXPECT(strchr(entries, '\n') != strrchr(entries, '\n'));
  function = kiln_jit_at(jit_of(sums, NULL), 0);
  EXPECT(sums_agree(function, 3, 2, false) && sums_agree(function, 2, 3, false));
  EXPECT_STRING(cache_entries(), entries);
}

// The port is the test's own, and nothing listens on it.
static void a_dead_shared_cache_costs_one_warning(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  int port = socket(AF_INET, SOCK_STREAM, 0);
  REQUIRE(port >= 0 && bind(port, (struct sockaddr *)&address, length) == 0 &&
          getsockname(port, (struct sockaddr *)&address, &length) == 0);
  setenv("no_proxy", "127.0.0.1", true);
  setenv("KILN_SHARED_CACHE",
         arena_format(test_arena(), "http://127.0.0.1:%d", ntohs(address.sin_port)), true);
  kiln_function *function = kiln_jit_at(jit_of(sums, NULL), 0);
  for (int rows = 1; rows <= 2; rows++) {
    kiln_argument arguments[] = {{NULL}, {NULL}, {NULL}, {.integer = rows}, {.integer = 1}};
    kiln_diagnostics *diagnostics = NULL;
    EXPECT_INT(kiln_function_prepare(function, NULL, arguments, 5, NULL, &diagnostics), KILN_OK);
    EXPECT_INT(strstr(take_text(&diagnostics), "warning: going on without") != NULL, rows == 1);
  }
  close(port);
}

enum { THREADS = 8, ROUNDS = 200, MOST_PROBES = 300000 };

typedef struct Race {
  kiln_jit *jits[2];
  bool failed[THREADS];
} Race;

static void call_in_race(void *state, int position) {
  Race *race = state;
  kiln_jit *jit = race->jits[position % 2];
  for (int i = 0; i < ROUNDS; i++)
    race->failed[position] |=
        !sums_agree(kiln_jit_at(jit, 0), (i + position) % MOST, 1 + position % 4, false);
  race->failed[position] |= kiln_jit_save_shapes(jit, "new/all.shapes", NULL) != KILN_OK;
}

static void serves_many_threads_at_once(void) {
  Race race = {.jits = {jit_of(sums, NULL), jit_of(sums, NULL)}};
  on_threads(THREADS, call_in_race, &race);
  for (int i = 0; i < THREADS; i++)
    EXPECT(!race.failed[i]);
  for (int columns = 1; columns <= 4; columns++)
    EXPECT_CONTAINS(file_text("new/all.shapes"),
                    arena_format(test_arena(), " sums N=%d ", columns));
  long calls = 0;
  for (const char *at = shapes_of(race.jits[0]); *(at = strchr(at, '\n') + 1);)
    calls += strtol(at, NULL, 10);
  EXPECT_INT(calls, THREADS / 2 * ROUNDS);
}

// The thread that probes takes no lock, so ThreadSanitizer checks how a kernel is published.
static void prepare_or_probe(void *state, int position) {
  Race *race = state;
  kiln_function *function = kiln_jit_at(race->jits[0], 0);
  kiln_argument arguments[] = {{NULL}, {NULL}, {NULL}, {.integer = 2}, {.integer = 3}};
  int32_t status = KILN_NOT_COMPILED;
  if (position == 0)
    status = kiln_function_prepare(function, NULL, arguments, 5, NULL, NULL);
  for (int i = 0; i < MOST_PROBES && status == KILN_NOT_COMPILED; i++) {
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    status = kiln_function_probe(function, arguments, 5);
  }
  race->failed[position] = status != KILN_OK;
}

static void a_probe_finds_another_threads_kernel(void) {
  Race race = {.jits = {jit_of(sums, NULL)}};
  on_threads(2, prepare_or_probe, &race);
  EXPECT(!race.failed[0] && !race.failed[1]);
}

static void merges_shapes_into_a_file(void) {
  kiln_jit *jit = jit_of(sums, NULL);
  EXPECT(sums_agree(kiln_jit_at(jit, 0), 2, 3, false) &&
         sums_agree(kiln_jit_at(jit, 0), 4, 3, false));
  write_file("all.shapes", "# joined\n" HEADING "7 sums bias=absent N=3 M=4\r\n\n" HEADING
                           "0 sums M=2 N=3 bias=absent  # prepared\n2 other");
  for (int i = 0; i < 2; i++) {
    EXPECT_INT(kiln_jit_save_shapes(jit, "all.shapes", NULL), KILN_OK);
    EXPECT_STRING(file_text("all.shapes"), HEADING "2 other\n7 sums M=4 N=3 bias=absent\n"
                                                   "1 sums M=2 N=3 bias=absent\n");
  }
  write_file("notes.txt", "not shapes\n");
  kiln_diagnostics *diagnostics = NULL;
  EXPECT_INT(kiln_jit_save_shapes(jit, "notes.txt", &diagnostics), KILN_FAILED);
  EXPECT_CONTAINS(take_text(&diagnostics), "notes.txt:1:1: error: a file of shapes starts with");
  EXPECT_STRING(file_text("notes.txt"), "not shapes\n");
  EXPECT_INT(kiln_jit_save_shapes(jit, "notes.txt/a", NULL), KILN_FAILED);
  EXPECT_INT(kiln_jit_save_shapes(jit, ".", NULL), KILN_FAILED);
}

static Built build_with_shapes(const char *description, const char *shapes, const char *target) {
  return build_words(
      FILES("k.yaml", description, "s", shapes),
      WORDS("k.yaml", "--shapes=s", target, "--dump-ir=dumps", "--dump-pass=prune-guards"));
}

// Of the function that was built last, in order and each followed by a semicolon.
static const char *guards_of(const char *symbol) {
  return RUN("sh", "-c",
             "grep '^  guard' dumps/$0/*-prune-guards.kir | cut -d'\"' -f2 | tr '\\n' ';'", symbol)
      .out;
}

static void a_build_specializes_for_saved_shapes(void) {
  kiln_jit *jit = jit_of(sums, WORDS("--relax-after=0"));
  for (int rows = 1; rows <= 3; rows++)
    EXPECT(sums_agree(kiln_jit_at(jit, 0), rows, 8, false));
  REQUIRE(kiln_jit_save_shapes(jit, "a,b.shapes", NULL) == KILN_OK);
  write_file("more.shapes", HEADING "1 sums M=5 bias=present\n");
  write_file("k.yaml", sums);
  Outcome outcome = KILN("build", "k.yaml", "-oout", "--target=x86-64,sm_80", "--dump-ir=dumps",
                         "--shapes", "a,b.shapes", "--shapes=more.shapes", "--depfile=k.d");
  EXPECT_CONTAINS(file_text("k.d"), "\nmore.shapes:\n");
  EXPECT_STRING(outcome.err, "");
  const char *wanted = "M == 5 and bias is not None;M == 1 and N == 8 and bias is None;"
                       "N == 8 and bias is None;";
  EXPECT_STRING(guards_of("k_sums"), wanted);
  EXPECT_STRING(guards_of("k_sums_cuda"), wanted);
  EXPECT_CONTAINS(file_text("out/k.manifest.json"), "N == 8 and bias is None");
}

static void shapes_fit_in_among_an_ops_own_guards(void) {
  const char *guarded = arena_format(
      test_arena(), "%s    specialize: [N == 4 and M > 9, N == 8, N %% 2 == 0]\n", sums);
  Built built = build_with_shapes(
      guarded, HEADING "5 sums\n4 sums N=8\n3 sums N=4\n2 sums N=8 M=1\n", "--target=x86-64");
  EXPECT_STRING(built.messages, "");
  EXPECT_STRING(guards_of("k_sums"),
                "M == 1 and N == 8;N == 4 and M > 9;N == 4;N == 8;N % 2 == 0;");
}

static void stale_shapes_are_warnings(void) {
  Built built = build_with_shapes(
      sums,
      HEADING "9 sum N=1\n8 sum N=2\n7 sums K=1\n6 sums N=-1\n"
              "5 sums N=absent\n4 sums bias=1\n3 sums bias=present N=281474976710657\n2 sums N=2\n",
      "--target=x86-64");
  EXPECT_INT(built.status, KILN_OK);
  static const char *const messages[] = {
      "s:2:3: warning: there is no function 'sum', so its shapes are left out; did you mean",
      "s:4:3: warning: this shape is left out, since sums has no dimension, integer attr or",
      "s:5:3: warning: this shape is left out, since sums cannot have 'N == -1'",
      "s:6:3: warning:",
      "s:7:3: warning:",
      "s:8:3: warning:"};
  for (int i = 0; i < COUNT_OF(messages); i++)
    EXPECT_CONTAINS(built.messages, messages[i]);
  EXPECT(!kiln_diagnostics_at(built.diagnostics, COUNT_OF(messages)));
  EXPECT_STRING(guards_of("k_sums"), "N == 2;");
}

static void the_most_called_shapes_get_the_variants(void) {
  Text shapes = {.arena = test_arena()};
  text_put(&shapes, HEADING);
  for (int k = 1; k <= 100; k++)
    text_format(&shapes, "%d f k=%d\n", k, k);
  Built built = build_with_shapes(
      "ops: {f: {attrs: {k: i32}, outputs: {y: 'i32[]'}, specialize: k < 0, body: y = k}}",
      text_string(&shapes), "--target=x86-64");
  EXPECT_CONTAINS(built.messages, "s:38:4: warning: an op may have at most 64 guards");
  const char *guards = guards_of("k_f");
  EXPECT(strstr(guards, "k == 38;") && !strstr(guards, "k == 37;") && strstr(guards, "k < 0;"));
}

static void bad_shapes_are_errors(void) {
  static const char *const cases[][2] = {
      {"1 sums N=1", "s:1:1: error: a file of shapes starts with 'kiln-shapes 1'"},
      {"kiln-shapes 2", "use a newer kiln"},
      {"kiln-shapes", "expected 'kiln-shapes 1'"},
      {HEADING "sums N=1", "s:2:1: error: expected a number of calls"},
      {HEADING "1", "expected the name of a function"},
      {HEADING "1 sums N", "s:2:8: error: expected NAME=INTEGER"},
      {HEADING "1 sums N=99999999999999999999", "expected NAME=INTEGER"},
      {HEADING "1 sums N=1 N=2", "s:2:12: error: 'N' is given twice"}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    Built built = build_with_shapes(sums, cases[i][0], "--target=x86-64");
    EXPECT_INT(built.status, KILN_FAILED);
    EXPECT_CONTAINS(built.messages, cases[i][1]);
  }
}

TEST_MAIN(TEST(specializes_and_then_relaxes), TEST(relaxes_as_soon_as_it_is_told_to),
          TEST(a_kernel_is_made_for_its_sizes_alone), TEST(kernels_take_tuned_choices),
          TEST(the_last_kernel_takes_every_shape), TEST(bad_calls_leave_the_table_alone),
          TEST(refuses_what_it_cannot_serve), TEST(passes_attrs_of_every_type),
          TEST(calls_with_lists_views_lengths_and_consts), TEST(calls_gradients),
          TEST(calls_dumps_of_each_level), TEST(prepares_and_sizes_the_workspace),
          TEST(calls_on_a_gpu), TEST(kernels_come_from_the_disk_cache),
          TEST(a_dead_shared_cache_costs_one_warning), TEST(serves_many_threads_at_once),
          TEST(a_probe_finds_another_threads_kernel), TEST(merges_shapes_into_a_file),
          TEST(a_build_specializes_for_saved_shapes), TEST(shapes_fit_in_among_an_ops_own_guards),
          TEST(stale_shapes_are_warnings), TEST(the_most_called_shapes_get_the_variants),
          TEST(bad_shapes_are_errors))
