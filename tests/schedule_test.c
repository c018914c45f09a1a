// Schedules as users meet them: a GPU's that was edited by hand, the slots of a workspace, packed
// consts, and stores round the caches.
#include <dlfcn.h>
#include <string.h>

#include "ir/npy.h"
#include "kiln/runtime.h"
#include "tests/support/process.h"

static const char *const ops = "ops:\n"
                               "  product:\n"
                               "    inputs: {a: 'f16[64, 64]', b: 'f16[64, 64]'}\n"
                               "    outputs: [y]\n"
                               "    body: y = a @ b\n"
                               "  center:\n"
                               "    inputs: {x: 'f32[8, 2048]'}\n"
                               "    outputs: [y]\n"
                               "    body: y = x - sum(x, axis=1, keepdims=True)\n"
                               "  running:\n"
                               "    inputs: {x: 'i64[8, 512]'}\n"
                               "    outputs: [y]\n"
                               "    body: y = cumsum(x, axis=1)\n";

static const char *planned(const char *op) {
  const char *folder = FORMAT("dumps/ops_%s_cuda", op);
  const char *name = strchr(list_folder(folder), ' ') + 1;
  Text text = read_file(FORMAT("%s/%.*s", folder, (int)strcspn(name, " "), name));
  return text_string(&text);
}

static void unsafe_thread_blocks_are_refused(void) {
  static const struct {
    const char *op, *old, *new, *message;
  } edits[] = {
      {"center", "step 512 count 4", "step 512 count 2", "does not cover its range"},
      {"center", "step 4 count 128 stride 1", "step 4 count 128 stride 3", "no power of two"},
      {"center", "step 4 count 128 stride 1", "step 4 count 128 stride 2",
       "needs the whole thread block"},
      {"center", "step 512 count 4", "step 512 count 4 tail round_up", "touches buffers"},
      {"center", "step 512 count 4\n            threads j step 4 count 128",
       "step 256 count 8\n            threads j step 4 count 64", "another's points"},
      {"center", "compute 1", "compute 1 shared", "only a map can be shared"},
      {"center", "compute 2", "compute 2 atomic", "can be atomic"},
      {"running", "count 32 stride 1", "count 32 stride 2", "neighbours in one warp"},
      {"product", "shared padded 8", "padded 8", "must be shared locals"},
      {"product", "shared padded 8", "shared padded 4", "with aligned rows"},
      {"product", "pipeline 3", "pipeline 1", "at least 2 stages"},
      {"product", "count 8 stride 4 tail round_up", "count 8 stride 4", "the unit's own loops"},
      {"product", "unit mma", "unit wgmma", "lacks this matrix unit"},
      {"product", "unit mma", "unit pmaddwd", "lacks this matrix unit"},
      {"product", "unit mma", "unit amx", "there is no matrix unit 'amx'"},
      {"product", " unit mma", "", "expected 'unit'"},
      {"product", "shared padded 8", "shared swizzled 64", "swizzled for its warpgroups"},
      {"product", "shared padded 8", "shared panels 0", "at least one element"},
      {"product", "count 2 stride 32", "count 2 stride 64", "the same threads"},
      {"product", "pipeline 3", "pipeline 30", "at most 101376 bytes"},
  };
  write_file("ops.yaml", ops);
  EXPECT_STATUS(KILN("build", "ops.yaml", "-o", "out", "--target", "sm_80", "--emit", "ptx",
                     "--dump-ir", "dumps", "--dump-pass", "plan"),
                0);
  for (int i = 0; i < COUNT_OF(edits); i++) {
    const char *text = planned(edits[i].op);
    const char *at = strstr(text, edits[i].old);
    if (!EXPECT_THAT(at, "'%s' is not in\n%s", edits[i].old, text))
      continue;
    write_file("edited.kir",
               FORMAT("%.*s%s%s", (int)(at - text), text, edits[i].new, at + strlen(edits[i].old)));
    Outcome outcome = KILN("build", "edited.kir", "-o", "out", "--emit", "ptx");
    EXPECT_STATUS(outcome, 1);
    EXPECT_CONTAINS(outcome.err, edits[i].message);
  }
}

typedef int64_t Query(const kiln_context *context, int64_t n);
typedef int32_t Entry(const kiln_context *context, const float *x, float *y, int64_t n);

// Each step needs the whole of the one before, so there are five temporaries.
static void temporaries_take_turns(void) {
  enum { N = 512, BYTES = N * N * sizeof(float), PADDING = 64 };
  write_file("chain.yaml", "ops:\n  power:\n    inputs: {x: 'f32[N, N]'}\n    outputs: [y]\n"
                           "    body: y = x @ x @ x @ x @ x @ x @ x\n");
  EXPECT_STATUS(KILN("build", "chain.yaml", "-o", ".", "--target", "x86-64", "--emit", "shared"),
                0);
  void *library = dlopen("./libchain.so", RTLD_NOW);
  REQUIRE(library);
  Query *query = NULL;
  Entry *entry = NULL;
  *(void **)&query = dlsym(library, "chain_power_workspace");
  *(void **)&entry = dlsym(library, "chain_power");
  kiln_context context = {.size = sizeof context, .threads = 1};
  context.workspace_size = (size_t)query(&context, N);
  EXPECT(context.workspace_size >= 2 * BYTES + PADDING && context.workspace_size < 3 * BYTES);
  context.workspace = arena_alloc(test_arena(), context.workspace_size);
  float *x = NEW_ARRAY(test_arena(), float, N *N);
  float *y = NEW_ARRAY(test_arena(), float, N *N);
  for (int i = 0; i < N; i++)
    x[i * N + (i + 1) % N] = 2;
  EXPECT_INT(entry(&context, x, y, N), KILN_OK);
  for (int i = 0; i < N * N; i++)
    EXPECT_INT(y[i], i % N == (i / N + 7) % N ? 128 : 0);
  dlclose(library);
}

static void save_pattern(const char *path, int64_t rows, int64_t columns) {
  Array array = array_create(test_arena(), TYPE_F32, 2, (int64_t[]){rows, columns});
  for (int64_t i = 0; i < array_count(&array); i++)
    array_set(&array, i, scalar_from_int(TYPE_F32, i * i % 23 - 11));
  Text bytes = {.arena = test_arena()};
  npy_write(&array, &bytes);
  write_bytes(path, bytes.data, bytes.length);
}

static void expect_same_as_interpreter(const char *target, const char *option) {
  EXPECT_SUCCESS(KILN("run", "k.yaml", "x=x.npy", "-o", "wanted", "--target=interp"));
  EXPECT_SUCCESS(KILN("run", "k.yaml", "x=x.npy", "-o", "got", "--target", target, option));
  EXPECT_SUCCESS(RUN("cmp", "wanted/y.npy", "got/y.npy"));
}

// With less than no room for `late`, the locals before and after it would overlap.
static void backward_ranges_take_no_room(void) {
  write_file("k.kir", "kiln-ir 2\nlevel schedule\ntargets x86-64\nfunction f\n"
                      "  input x: f32[1, N]\n  output y: f32[N]\n  dimension N\n"
                      "  variant x86-64\n    buffer x: f32[N]\n    buffer y: f32[N]\n    kernel\n"
                      "      map a: f32[N] over i in 0..N\n        a = x[i]\n"
                      "      map late: f32[N] over k in N..2\n        late = x[k]\n"
                      "      map b: f32[N] over i in 0..N\n        b = f32(1.0)\n"
                      "      store y over k in N..2\n        y[k] = late[k]\n"
                      "      store y over i in 0..N\n        y[i] = mul(a[i], b[i])\n"
                      "      loops work N\n"
                      "        serial i step 1\n          compute 0\n"
                      "        serial k step 1\n          compute 1\n"
                      "        serial i step 1\n          compute 2\n"
                      "        serial k step 1\n          compute 3\n"
                      "        serial i step 1\n          compute 4\n");
  save_pattern("x.npy", 1, 100);
  REQUIRE_SUCCESS(KILN("run", "k.kir", "x=x.npy", "-o", "."));
  Array x = npy_read(test_diagnostics(), "x.npy");
  Array y = npy_read(test_diagnostics(), "y.npy");
  EXPECT(memcmp(x.data, y.data, array_bytes(&x)) == 0);
}

static void packed_consts_replace_their_sources(void) {
  enum { TERMS = 600, COLUMNS = 75 };
  write_file("k.yaml", "ops:\n  f:\n    inputs: {x: 'f32[M, 600]'}\n    consts: {w: w.npy}\n"
                       "    outputs: [y]\n    body: y = x @ w[:0:-1].T\n");
  save_pattern("x.npy", 7, TERMS);
  save_pattern("w.npy", COLUMNS + 1, TERMS);
  expect_same_as_interpreter("native", "--verify-each");
  expect_same_as_interpreter("x86-64", "--verify-each");
  for (int is_hit = 0; is_hit < 2; is_hit++) {
    EXPECT_SUCCESS(
        KILN("build", "k.yaml", "-o", ".", "--target=x86-64-v3,x86-64", "--emit=shared"));
    EXPECT(read_file("libk.so").length < 2 * sizeof(float) * TERMS * COLUMNS);
    void *library = dlopen("./libk.so", RTLD_NOW);
    REQUIRE(library);
    dlclose(library);
  }
}

// Whole rows are aligned for such stores, and the others by turns.
static void large_results_are_whole(void) {
  static const int widths[] = {4096, 4099};
  write_file("k.yaml",
             "ops:\n  f:\n    inputs: {x: 'f32[2, N]'}\n    outputs: {y: 'f32[3100, N]'}\n"
             "    body: y[i, j] = x[0, j] + i\n");
  for (int i = 0; i < COUNT_OF(widths); i++) {
    save_pattern("x.npy", 2, widths[i]);
    EXPECT_SUCCESS(KILN("run", "k.yaml", "x=x.npy", "-o", "."));
    Array x = npy_read(test_diagnostics(), "x.npy");
    Array y = npy_read(test_diagnostics(), "y.npy");
    int64_t wrong = 0;
    for (int64_t row = 0; row < y.shape[0]; row++)
      for (int j = 0; j < widths[i]; j++)
        wrong += ((float *)y.data)[row * widths[i] + j] != ((float *)x.data)[j] + (float)row;
    EXPECT_INT(wrong, 0);
  }
  EXPECT_SUCCESS(KILN("build", "k.yaml", "-o", ".", "--target=x86-64-v3", "--emit=asm"));
  Text assembly = read_file("k.s");
  EXPECT_CONTAINS(text_string(&assembly), "vmovnt");
  EXPECT_CONTAINS(text_string(&assembly), "sfence");
  EXPECT_SUCCESS(RUN("rm", "y.npy"));
}

static void stores_that_meet_keep_their_order(void) {
  write_file("k.yaml", "ops:\n  f:\n    inputs: {x: 'f32[N, M]', at: 'i64[M, N]'}\n"
                       "    outputs: {y: 'f32[8]'}\n    body: y[at[i, j]] = x[j, i]\n");
  REQUIRE_SUCCESS(KILN("opt", "k.yaml", "--target=x86-64", "--stop-after=plan", "-o", "k.kir"));
  REQUIRE_SUCCESS(RUN("sed", "-i", "s/i step 1$/j step 1/; t; s/j step 1$/i step 1/", "k.kir"));
  EXPECT_CONTAINS(KILN("opt", "k.kir").err, "ordered axes are in another order");
}

TEST_MAIN(TEST(unsafe_thread_blocks_are_refused), TEST(stores_that_meet_keep_their_order),
          TEST(temporaries_take_turns), TEST(backward_ranges_take_no_room),
          TEST(packed_consts_replace_their_sources), TEST(large_results_are_whole))
