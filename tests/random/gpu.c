// Holds each kernel to the interpreter, in every order of warps, and to the counts of the emulator
// that stand for speed.
#include "tests/random/gpu.h"

#include <string.h>

#include "codegen/device.h"
#include "driver/compile/load.h"
#include "ir/tensor/agree.h"
#include "tests/cuda/driver/stand_in.h"
#include "tests/random/build.h"
#include "tests/random/calls.h"
#include "tests/support/harness.h"

enum { MOST_DIMENSIONS = 6 };

typedef enum Trait {
  COALESCED = 1,  // over 90% of each sector that it touches is wanted
  WIDE_LOADS = 2, // and of its bytes are loaded 16 at a time
  SHUFFLES = 4,
  SHARES = 8, // it uses shared memory, with under 10% of the passes lost to bank conflicts
  ATOMICS = 16,
  MATRIX_UNITS = 32,
  ONE_PASS = 64,  // it loads less than 1.25 times its inputs
  PRODUCER = 128, // a warp of its own copies the tiles
  STREAMS = COALESCED | WIDE_LOADS
} Trait;

typedef struct Case {
  const char *tensors, *body;
  int64_t sizes[MOST_DIMENSIONS];
  int launches, traits;
  int busy_threads; // if fewer than a real GPU's
  const char *gpu;  // if not sm_80
} Case;

#define ROWS "inputs: {x: 'f32[M, N]'}"
#define SOFTMAX                                                                                    \
  "e = exp(x - max(x, axis=1, keepdims=True))\\nnear = e / sum(e, axis=1, keepdims=True)"
#define PRODUCT(type, a, b) "inputs: {a: '" type a "', b: '" type b "'}"
#define QKV(type)                                                                                  \
  "inputs: {q: '" type "[H, L, 32]', k: '" type "[H, S, 32]', v: '" type "[H, S, 32]'"
#define WEIGHTED(scores)                                                                           \
  "s = " scores                                                                                    \
  "\\ne = exp(s - max(s, axis=-1, keepdims=True))\\nnear = e / sum(e, axis=-1, keepdims=True) @ v"
#define SCORES "q @ swapaxes(k, 1, 2) / 16"
#define SCATTER "inputs: {x: 'f32[M, N]', below_V_: 'i32[M]'}, inouts: {z: 'f32[V, N]'}"

static const Case cases[] = {
    {"inputs: {x: 'f32[M, N]', b: 'f32[N]'}", "y = x + b", {37, 40}, 1, .traits = STREAMS},
    {"inputs: {x: 'bf16[N]'}", "y = bf16(x * 3)", {4099}, 1, .traits = STREAMS},
    {"inputs: {x: 'f32[N + 1]'}", "y = x[1:] - x[:-1]", {1001}, 1, .traits = 0},
    {ROWS, "y = x.T", {72, 104}, 1, .traits = COALESCED | SHARES},
    {"inputs: {x: 'f16[B, M, N]'}",
     "y = transpose(x, (0, 2, 1))",
     {2, 45, 33},
     1,
     .traits = SHARES},
    {"inputs: {x: 'f32[V, N]', below_V_: 'i64[M]'}",
     "y = x[below_V_]",
     {50, 128, 20},
     1,
     .traits = WIDE_LOADS},
    {ROWS, SOFTMAX, {70, 10}, 1, .traits = SHUFFLES},
    {ROWS, SOFTMAX, {9, 120}, 1, .traits = STREAMS | SHUFFLES},
    {ROWS, SOFTMAX, {3, 3000}, 1, .traits = STREAMS | SHUFFLES | SHARES},
    {ROWS, SOFTMAX, {2, 4099}, 1, .traits = SHUFFLES | SHARES},
    {ROWS, SOFTMAX, {2, 9000}, 1, .traits = STREAMS | SHUFFLES | SHARES},
    {ROWS, SOFTMAX, {2, 17000}, 3, .traits = STREAMS | SHUFFLES | SHARES},
    {"inouts: {z: 'f32[M, N]', s: 'f32[M]'}",
     "t = sum(z * s[:, None], axis=1)\\nz = z * s[:, None] - t[:, None]\\ns = s + t",
     {3, 2000},
     1,
     .traits = STREAMS | SHUFFLES | SHARES},
    {ROWS,
     "g = x - sum(x, axis=1, keepdims=True)\\ny = g\\nw = sum(g, axis=0)",
     {30, 1000},
     2,
     .traits = WIDE_LOADS | SHUFFLES | SHARES},
    {ROWS, "y = argmax(x, axis=1)", {5, 5000}, 1, .traits = STREAMS | SHUFFLES | SHARES},
    {"inputs: {x: 'i8[M, N]'}", "y = argmax(x, axis=1)", {5, 800}, 1, .traits = SHUFFLES},
    {ROWS, "y = sum(x)", {200, 333}, 2, .traits = STREAMS | SHUFFLES | SHARES},
    {ROWS, "y = max(x, axis=0)", {300, 128}, 2, .traits = STREAMS},
    {ROWS, "y = sum(x, axis=0)", {20000, 3}, 2, .traits = SHUFFLES | SHARES},
    {"inputs: {x: 'f32[B, M, N]'}",
     "y = sum(x, axis=(0, 2))",
     {40, 3, 512},
     2,
     .traits = WIDE_LOADS | SHUFFLES},
    {ROWS, "y = cumsum(x, axis=1)", {3, 200}, 1, .traits = COALESCED | SHUFFLES},
    {ROWS, "y = cumsum(x, axis=1)", {1, 20000}, 3, .traits = SHUFFLES},
    {ROWS, "y = cumsum(x, axis=0)", {300, 128}, 3, .traits = COALESCED},
    // Four launches make the runs, three merge them in each round, and one copies the result.
    {ROWS, "y = topk(x, 9)[1]", {2, 1000}, 17, .traits = 0},
    // The first launch of each checks the subscripts.
    {SCATTER, "z[below_V_[i], j] += x[i, j]", {100, 64, 7}, 2, .traits = ATOMICS},
    {SCATTER, "z[below_V_[i], j] += x[i, j]", {400, 64, 3}, 4, .traits = ATOMICS},
    {SCATTER, "z[below_V_[i], j] += x[i, j]", {400, 64, 900}, 7, .traits = ATOMICS},
    {SCATTER, "z[below_V_[i], j] = x[i, j]", {100, 64, 7}, 4, .traits = ATOMICS},
    {SCATTER, "z[below_V_[i], j] = x[i, j]", {10, 64, 7}, 2, .traits = WIDE_LOADS},
    {PRODUCT("f32", "[M, K]", "[K, N]"), "y = a @ b", {70, 40, 72}, 1, .traits = STREAMS | SHARES},
    {PRODUCT("f32", "[M, K]", "[K, N]"),
     "y = a @ b",
     {130, 24, 136},
     1,
     .traits = STREAMS | SHARES,
     .busy_threads = 1024},
    {PRODUCT("f32", "[M, K]", "[K, N]"),
     "y = a @ b",
     {65, 19, 67},
     1,
     .traits = SHARES,
     .busy_threads = 1024},
    {PRODUCT("f32", "[M, K]", "[K, N]"), "y = a @ b", {10, 1100, 12}, 2, .traits = SHARES},
    {PRODUCT("f32", "[M, K]", "[N, K]"),
     "y = a @ b.T",
     {3, 512, 40},
     1,
     .traits = WIDE_LOADS | SHUFFLES},
    {PRODUCT("i8", "[M, K]", "[N, K]"),
     "y[i, j] = max(abs(i32(a[i, k]) - b[j, k]) for k in range(K))",
     {20, 99, 30},
     1,
     .traits = SHARES},
    {PRODUCT("f16", "[M, K]", "[K, N]"),
     "y = a @ b",
     {24, 40, 24},
     1,
     .traits = SHARES,
     .gpu = "sm_75"},
    {PRODUCT("bf16", "[M, K]", "[K, N]"),
     "y = a @ b",
     {66, 104, 136},
     1,
     .traits = WIDE_LOADS | SHARES | MATRIX_UNITS,
     .busy_threads = 1024},
    {PRODUCT("f16", "[K, M]", "[N, K]"),
     "y = maximum(a.T @ b.T, 1)",
     {72, 24, 70},
     1,
     .traits = WIDE_LOADS | SHARES | MATRIX_UNITS},
    {PRODUCT("f16", "[M, K]", "[K, N]"),
     "y = a @ b",
     {17, 35, 19},
     1,
     .traits = SHARES | MATRIX_UNITS,
     .gpu = "sm_90"},
    {PRODUCT("bf16", "[M, K]", "[K, N]"),
     "y = a @ b",
     {130, 328, 136},
     1,
     .traits = WIDE_LOADS | SHARES | MATRIX_UNITS,
     .busy_threads = 1024,
     .gpu = "sm_90a"},
    {PRODUCT("f16", "[B, K, M]", "[B, N, K]"),
     "y = transpose(a, (0, 2, 1)) @ transpose(b, (0, 2, 1)) + 1",
     {2, 72, 104, 200},
     1,
     .traits = WIDE_LOADS | SHARES | MATRIX_UNITS,
     .busy_threads = 1024,
     .gpu = "sm_90a"},
    {PRODUCT("f16", "[M, K]", "[K, N]"),
     "y = a @ b",
     {72, 64, 72},
     1,
     .traits = WIDE_LOADS | SHARES | MATRIX_UNITS,
     .busy_threads = 1024,
     .gpu = "sm_90a"},
    {PRODUCT("bf16", "[2 * M, 2 * K]", "[N, K]"),
     "y = a[::2, ::2] @ b.T",
     {70, 136, 132},
     1,
     .traits = MATRIX_UNITS,
     .busy_threads = 1024,
     .gpu = "sm_90a"},
    {PRODUCT("f32", "[M, K]", "[K, N]"),
     "y = a @ b",
     {40, 24, 136},
     1,
     .traits = STREAMS | SHARES,
     .busy_threads = 1024},
    {PRODUCT("f32", "[M, K]", "[K, N]"),
     "y = a @ b",
     {136, 24, 40},
     1,
     .traits = STREAMS | SHARES,
     .busy_threads = 1024},
    {PRODUCT("bf16", "[M, K]", "[K, N]"),
     "y = a @ b",
     {9, 1096, 16},
     2,
     .traits = SHARES | MATRIX_UNITS},
    {PRODUCT("f32", "[C, H + 2, W + 2]", "[O, C, 3, 3]") ", inouts: {z: 'f32[O, H, W]'}",
     "z[o, i, j] = sum(a[c, i + r, j + s] * b[o, c, r, s] for c in range(C) for r in range(3) for "
     "s in range(3))",
     {3, 9, 7, 10},
     1,
     .traits = SHARES},
    {ROWS, "near = var(x, axis=1)", {3, 12000}, 1, .traits = STREAMS | ONE_PASS},
    {ROWS,
     "m = max(x, axis=1)\\nnear = m + log(sum(exp(x - m[:, None]), axis=1))",
     {3, 12000},
     1,
     .traits = STREAMS | ONE_PASS},
    {QKV("f32") "}", WEIGHTED(SCORES), {2, 70, 90}, 1, .traits = WIDE_LOADS | SHARES},
    {QKV("f16") "}",
     WEIGHTED(SCORES),
     {2, 70, 90},
     1,
     .traits = WIDE_LOADS | SHARES | MATRIX_UNITS},
    {QKV("f16") "}", WEIGHTED(SCORES), {1, 1, 2100}, 2, .traits = MATRIX_UNITS | ONE_PASS},
    {QKV("bf16") "}",
     WEIGHTED("where(arange(L)[:, None] >= arange(S), " SCORES ", -inf)"),
     {1, 150, 150},
     4,
     .traits = SHARES | MATRIX_UNITS,
     .gpu = "sm_90a-preview"},
    {QKV("bf16") ", m: 'bool[L, S]'}",
     WEIGHTED("where(m, " SCORES ", -1e4)"),
     {2, 40, 70},
     1,
     .traits = SHARES | MATRIX_UNITS},
    {"inputs: {q: 'f16[L, 32]', keys: 'f16[V, 16, 32]', values: 'f16[V, 16, 32]', below_V_: "
     "'i32[P]'}",
     "k, v = reshape(keys[below_V_], (-1, 32)), reshape(values[below_V_], (-1, 32))\\n" WEIGHTED(
         "q @ k.T / 16"),
     {20, 9, 7},
     1,
     .traits = MATRIX_UNITS},
    {"inputs: {a: 'bf16[M, K]', b: 'i8[N, K]'}",
     "y = a @ f32(b).T",
     {40, 96, 72},
     1,
     .traits = SHARES | MATRIX_UNITS},
    {"inputs: {a: 'f16[1, 32 * K]', b: 'u8[N, 16 * K]', s: 'f16[N, K]'}",
     "near[i, j] = sum(a[i, k] * f32(i32(b[j, k // 2] >> 4 * u8(k % 2) & 15) - 8) * s[j, k // 32] "
     "for k in range(32 * K))",
     {16, 40},
     1,
     .traits = SHUFFLES},
    {PRODUCT("f8e4m3", "[M, K]", "[N, K]"),
     "y = a @ b.T",
     {40, 96, 72},
     1,
     .traits = SHARES | MATRIX_UNITS},
    {PRODUCT("i8", "[M, K]", "[N, K]"),
     "y = i32(a) @ i32(b).T",
     {70, 160, 48},
     1,
     .traits = WIDE_LOADS | SHARES | MATRIX_UNITS,
     .gpu = "sm_80-preview"},
    {"inputs: {a: 'u8[K, M]', b: 'i8[K, N]'}",
     "y = i32(a).T @ i32(b)",
     {67, 33, 19},
     1,
     .traits = MATRIX_UNITS,
     .gpu = "sm_80-preview"},
    {PRODUCT("bf16", "[M, K]", "[K, N]"),
     "y = a @ b",
     {520, 328, 136},
     1,
     .traits = WIDE_LOADS | MATRIX_UNITS | PRODUCER,
     .busy_threads = 1024,
     .gpu = "sm_90a-preview"},
    {PRODUCT("f16", "[B, K, M]", "[B, N, K]"),
     "y = transpose(a, (0, 2, 1)) @ transpose(b, (0, 2, 1)) + 1",
     {5, 72, 104, 80},
     1,
     .traits = WIDE_LOADS | MATRIX_UNITS | PRODUCER,
     .busy_threads = 1024,
     .gpu = "sm_90a-preview"},
    {PRODUCT("f16", "[M + 1, 8 * K + 16]", "[N, 8 * K]"),
     "y = a[1:, 8:-8] @ b.T",
     {70, 5, 72},
     1,
     .traits = WIDE_LOADS | MATRIX_UNITS | PRODUCER,
     .busy_threads = 1024,
     .gpu = "sm_90a-preview"},
};

typedef struct Tally {
  int launches;
  bool has_producer;
  PtxCounts counts;
} Tally;

static void add_traffic(PtxTraffic *total, PtxTraffic more) {
  total->bytes += more.bytes;
  total->sectors += more.sectors;
  total->bytes_by_width[4] += more.bytes_by_width[4];
}

static void add_launch(void *user, const StandInLaunch *launch) {
  Tally *tally = user;
  tally->launches++;
  tally->has_producer |= launch->threads % WARPGROUP_THREADS == WARP_THREADS;
  add_traffic(&tally->counts.loads, launch->counts.loads);
  add_traffic(&tally->counts.stores, launch->counts.stores);
  tally->counts.shared_wavefronts += launch->counts.shared_wavefronts;
  tally->counts.shared_ideal_wavefronts += launch->counts.shared_ideal_wavefronts;
  tally->counts.local_requests += launch->counts.local_requests;
  tally->counts.shuffles += launch->counts.shuffles;
  tally->counts.atomics += launch->counts.atomics;
  tally->counts.matrix_products += launch->counts.matrix_products;
}

static int traits_of(Tally tally, uint64_t input_bytes) {
  PtxCounts counts = tally.counts;
  uint64_t bytes = counts.loads.bytes + counts.stores.bytes;
  uint64_t sectors = counts.loads.sectors + counts.stores.sectors;
  bool shares = counts.shared_wavefronts &&
                10 * counts.shared_ideal_wavefronts > 9 * counts.shared_wavefronts;
  return (10 * bytes > UINT64_C(9) * 32 * sectors ? COALESCED : 0) |
         (10 * counts.loads.bytes_by_width[4] > 9 * counts.loads.bytes ? WIDE_LOADS : 0) |
         (counts.shuffles ? SHUFFLES : 0) | (shares ? SHARES : 0) | (counts.atomics ? ATOMICS : 0) |
         (counts.matrix_products ? MATRIX_UNITS : 0) |
         (4 * counts.loads.bytes < 5 * input_bytes ? ONE_PASS : 0) |
         (tally.has_producer ? PRODUCER : 0);
}

typedef struct Loaded {
  Function *function; // for the interpreter
  Unit *unit;
  Jit *jit;
} Loaded;

static Loaded load(const char *tensors, const char *body, Target target) {
  const char *outputs = strstr(body, "near")        ? "near"
                        : strstr(body, "w =")       ? "y, w"
                        : strstr(tensors, "inouts") ? ""
                                                    : "y";
  const char *yaml = arena_format(test_arena(), "ops: {op: {%s, outputs: [%s], body: \"%s\"}}",
                                  tensors, outputs, body);
  Loaded loaded = {.function = read_function(yaml, test_diagnostics())};
  Text errors = {.arena = test_arena()};
  diagnostics_print(test_diagnostics(), &errors);
  if (!loaded.function)
    abandon_test(HERE, "%s", text_string(&errors));
  loaded.unit = lower_function(read_function(yaml, test_diagnostics()), target,
                               (Variation){.skips_text = true});
  loaded.jit = loaded.unit
                   ? load_lowered((Units){&loaded.unit, 1, 0}, NULL, NULL, test_diagnostics())
                   : NULL;
  REQUIRE(loaded.jit);
  return loaded;
}

static Target gpu_named(const char *name) {
  Target target;
  REQUIRE(target_from_name(name, &target));
  return target;
}

// Draws again until no subscript is bad.
static Run interpreted(const Function *function, const int64_t *sizes) {
  for (Dice dice = dice_create(1);;) {
    Run run = run_create(call_with_sizes(function, &dice, sizes), AT_START);
    run.status = interpret(function, run.arguments);
    if (run.status != KILN_BAD_INDEX)
      return run;
    run_destroy(run);
  }
}

static void check_case(const Case *test, Loaded loaded, int number) {
  Run wanted = interpreted(loaded.function, test->sizes);
  StandInSettings *settings = stand_in_settings();
  for (PtxOrder order = PTX_FORWARD; order <= PTX_SHUFFLED; order++) {
    Tally tally = {0};
    settings->order = order;
    settings->max_blocks = order == PTX_SHUFFLED ? 2 : 0;
    settings->on_launch = add_launch;
    settings->user = &tally;
    Run run = run_create(wanted.call, AT_START);
    EXPECT_INT(run_on_gpu(&run, loaded.jit, loaded.unit), KILN_OK);
    settings->on_launch = NULL;
    uint64_t input_bytes = 0;
    FOR_EACH (param, loaded.function->params) {
      Array results[] = {run_result(&run, param_at), run_result(&wanted, param_at)};
      input_bytes += param->kind == PARAM_INPUT ? array_bytes(&results[0]) : 0;
      Difference first;
      EXPECT_THAT(!param_is_written(param) ||
                      arrays_agree(&results[0], &results[1],
                                   param->name[0] == 'n' ? AGREE_CLOSELY : AGREE_EXACTLY, &first),
                  "case %d, '%s', is wrong in '%s'", number, test->body, param->name);
    }
    int traits = traits_of(tally, input_bytes);
    EXPECT_THAT(
        tally.launches == test->launches && (traits & test->traits) == test->traits &&
            !tally.counts.local_requests,
        "case %d, '%s', has %d launches, the traits %d for %d, and %d accesses to local memory",
        number, test->body, tally.launches, traits, test->traits, (int)tally.counts.local_requests);
    run_destroy(run);
  }
  run_destroy(wanted);
}

static bool share_code(const Case *a, const Case *b) {
  return strcmp(a->tensors, b->tensors) == 0 && strcmp(a->body, b->body) == 0 &&
         a->busy_threads == b->busy_threads && a->gpu == b->gpu;
}

void gpu_kernels_are_right_and_efficient(void) {
  for (int at = 0; at < COUNT_OF(cases);) {
    const Case *first = &cases[at];
    Target target = gpu_named(first->gpu ? first->gpu : "sm_80");
    target.busy_threads = first->busy_threads ? first->busy_threads : target.busy_threads;
    Loaded loaded = load(first->tensors, first->body, target);
    for (; at < COUNT_OF(cases) && share_code(first, &cases[at]); at++)
      check_case(&cases[at], loaded, at);
    jit_destroy(loaded.jit);
  }
}

void gpu_atomics_keep_subnormals(void) {
  Loaded loaded = load("inputs: {x: 'f32[N]', at: 'i32[N]'}, inouts: {z: 'f32[3]'}",
                       "z[at[i]] += x[i]", gpu_named("sm_80"));
  float x[] = {0x1p-140F, 0x1p-141F, 0, -0x1.8p-126F, 0x1p-140F};
  int32_t at[] = {0, 0, 1, 2, 0};
  float z[] = {0, 0x1p-149F, 0x1p-125F};
  Argument arguments[] = {
      {.data = x}, {.data = at}, {.data = z}, {.scalar = scalar_from_int(TYPE_I64, COUNT_OF(x))}};
  EXPECT_INT(device_call(loaded.jit, loaded.unit, arguments,
                         (size_t[]){sizeof x, sizeof at, sizeof z, 0}, NULL),
             KILN_OK);
  EXPECT(z[0] == 0x1.4p-139F && z[1] == 0x1p-149F && z[2] == 0x1p-127F);
  jit_destroy(loaded.jit);
}

void gpu_gives_up_an_endless_range(void) {
  Loaded loaded = load("inputs: {x: 'f32[N]', at: 'i64[S + 1]'}, inouts: {z: 'f32[S]'}",
                       "z[s] = sum(x[r] for r in range(at[s], at[s + 1])) ", gpu_named("sm_80"));
  float x[] = {1, 2, 3};
  int64_t at[] = {0, 2, INT64_MAX};
  float y[2];
  Argument arguments[] = {{.data = x},
                          {.data = at},
                          {.data = y},
                          {.scalar = scalar_from_int(TYPE_I64, 3)},
                          {.scalar = scalar_from_int(TYPE_I64, 2)}};
  EXPECT_INT(device_call(loaded.jit, loaded.unit, arguments,
                         (size_t[]){sizeof x, sizeof at, sizeof y, 0, 0}, NULL),
             KILN_BAD_INDEX);
  jit_destroy(loaded.jit);
}
