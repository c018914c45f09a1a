// Leading axes, lists, strides, `in_place`, consts and lengths, as C programs and `kiln run` see
// them.
#include <string.h>

#include "ir/npy.h"
#include "tests/support/process.h"

#define CODE(...) #__VA_ARGS__

enum { TABLE_SIZE = 1 << 16 };

// Saves f32 numbers that count from 0.
static void save_counting(const char *path, int rank, const int64_t *shape) {
  Array array = array_create(test_arena(), TYPE_F32, rank, shape);
  for (int64_t i = 0; i < array_count(&array); i++)
    array_set(&array, i, scalar_from_int(TYPE_F32, i));
  Text bytes = {.arena = test_arena()};
  npy_write(&array, &bytes);
  write_bytes(path, bytes.data, bytes.length);
}

// As `[2, 1] 0 1`.
static const char *saved(const char *path) {
  Array array = npy_read(test_diagnostics(), path);
  Text text = {.arena = test_arena()};
  text_put(&text, "[");
  for (int i = 0; i < array.rank; i++)
    text_format(&text, "%s%d", i ? ", " : "", (int)array.shape[i]);
  text_put(&text, "]");
  for (int64_t i = 0; i < array_count(&array); i++)
    text_format(&text, " %g", scalar_to_double(array_get(&array, i)));
  return text_string(&text);
}

static void write_description(int64_t table_size) {
  Text description = read_file(source_path("tests/programs/signatures.yaml"));
  write_file("in/k.yaml", text_string(&description));
  save_counting("in/data/table.npy", 1, &table_size);
}

static const char prelude[] =
    "#define _DEFAULT_SOURCE\n#include <stdio.h>\n#include <stdlib.h>\n#include <sys/mman.h>\n"
    "#include \"k.h\"\n"
    "#define CHECK(c) ((c) ? (void)0 : (fprintf(stderr, \"failed: %s\\n\", #c), exit(1)))\n"
    "#define EACH(i, n) for (int i = 0; i < (n); i++)\n";

static const char lists_and_leading_axes[] = CODE(int main(void) {
  float x[2][3][5];
  float y[2][3][5];
  float sums[2][3];
  EACH (i, 30)
    x[i / 15][i / 5 % 3][i % 5] = (float)i;
  CHECK(k_scale(NULL, x[0][0], (float[]){1, 0, 0, 0, 2}, y[0][0], sums[0], 2 * 3, 5) == KILN_OK);
  CHECK(y[1][2][4] == 58 && sums[1][2] == 25 + 58);
  CHECK(k_scale(NULL, x[0][0], x[0][0], y[0][0], sums[0], -1, 5) == KILN_BAD_SIZE);

  int32_t in[3][37];
  int32_t out[3][37];
  int32_t total[37];
  EACH (k, 3)
    EACH (i, 37)
      in[k][i] = i << k;
  const int32_t *xs[] = {in[0], in[1], in[2]};
  int32_t *ys[] = {out[0], out[1], out[2]};
  CHECK(k_blend_3(NULL, xs, total, ys, 37) == KILN_OK);
  EACH (k, 3)
    EACH (i, 37)
      CHECK(total[i] == 7 * i && out[k][i] == in[k][i] * k - 7 * i);
  xs[2] = NULL;
  CHECK(k_blend_2(NULL, xs, total, ys, 37) == KILN_OK && total[36] == 3 * 36);
  CHECK(k_blend_3(NULL, xs, total, ys, 37) == KILN_NULL_TENSOR);
  CHECK(k_blend_2(NULL, NULL, total, ys, 37) == KILN_NULL_TENSOR);
  CHECK(k_blend_2(NULL, NULL, NULL, NULL, 0) == KILN_OK);
  CHECK(k_blend_2_workspace(NULL, 37) >= 0);
});

// Each row ends where a page that cannot be touched begins.
static const char views[] = CODE(
    enum {M = 19, K = 33, N = 41, PAGE = 1024};

    static float *fenced_rows(int rows, int length) {
      float *memory = mmap(NULL, sizeof(float) * 2 * PAGE * (size_t)rows, PROT_NONE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      EACH (i, rows)
        CHECK(!mprotect(memory + 2 * PAGE * i, sizeof(float) * PAGE, PROT_READ | PROT_WRITE));
      return memory + PAGE - length;
    }

    int main(void) {
      float *a = fenced_rows(M, K);
      float *b = fenced_rows(N, K);
      float *c = fenced_rows(M, N);
      static float wide[M][1024];
      const int ld = 2 * PAGE;
      EACH (k, K)
        EACH (i, M)
          a[i * ld + k] = (float)i;
      EACH (k, K)
        EACH (j, N)
          b[j * ld + k] = (float)j;
      CHECK(k_gemm(NULL, a, b, c, M, K, N, ld, ld, ld) == KILN_OK);
      EACH (i, M)
        EACH (j, N + 8)
          CHECK(c[i * ld + j - 8] == (j < 8 ? 0 : i * (j - 8) * K + 1));
      CHECK(k_gemm(NULL, a + ld, b, wide[0], M, K, N, 0, ld, 1024) == KILN_OK);
      EACH (i, M)
        EACH (j, 1024)
          CHECK(wide[i][j] == (j < N ? j * K + 1 : 0));
      CHECK(k_turn(NULL, c, N, M, 1, ld) == KILN_OK);
      EACH (i, M)
        EACH (j, N)
          CHECK(c[(M - 1 - i) * ld + N - 1 - j] == i * j * K + 1);

      CHECK(k_gemm(NULL, a, b, c, M, K, N, ld, ld, N - 1) == KILN_BAD_SIZE);
      CHECK(k_gemm(NULL, a, b, c, 1, K, N, 0, ld, 0) == KILN_OK);
      CHECK(k_gemm(NULL, a, b, c, M, K, N, -ld, ld, ld) == KILN_BAD_SIZE);
      CHECK(k_gemm(NULL, a, b, c, M, K, N, INT64_MAX / M, ld, ld) == KILN_BAD_SIZE);
      CHECK(k_gemm(NULL, NULL, b, c, M, K, N, ld, ld, ld) == KILN_NULL_TENSOR);
      CHECK(k_turn(NULL, c, 2, 3, 2, 1) == KILN_BAD_SIZE);
      CHECK(k_turn(NULL, NULL, 0, 3, 0, 0) == KILN_OK);

      uint8_t from[199];
      uint8_t to[298] = {0};
      EACH (i, 199)
        from[i] = (uint8_t)i;
      CHECK(k_thin(NULL, from, to, 100) == KILN_OK);
      EACH (i, 298)
        CHECK(to[i] == (i % 3 ? 0 : i / 3 * 2 + 1));
    });

static const char shared_places[] = CODE(int main(void) {
  enum { M = 67, N = 131 };
  static float x[M * N];
  static float y[M * N];
  static float before[M * N];
  EACH (is_shared, 2) {
    float *result = is_shared ? x : y;
    EACH (i, M * N)
      x[i] = (float)i;
    CHECK(k_center(NULL, x, result, before, M, N) == KILN_OK);
    EACH (i, M * N)
      CHECK(result[i] == i % N - (N - 1) && before[i] == 2 * i);
  }
  int32_t *square = malloc(M * N * sizeof(int64_t));
  EACH (i, M * N)
    square[i] = i;
  CHECK(k_flip(NULL, square, square, M, N) == KILN_OK);
  EACH (i, M * N)
    CHECK(square[i] == i % M * N + i / M);
  void *memory = square;
  EACH (i, M * N)
    ((int16_t *)memory)[i] = (int16_t)i;
  CHECK(k_widen(NULL, memory, memory, M * N) == KILN_OK);
  EACH (i, M * N)
    CHECK(((int64_t *)memory)[i] == i);
  free(memory);
});

static const char lengths[] = CODE(int main(void) {
  enum { N = 300007 };
  static int32_t x[N];
  static int32_t y[N];
  static int64_t at[N];
  int64_t k = -1;
  EACH (is_shared, 2) {
    int32_t *result = is_shared ? x : y;
    EACH (i, N)
      x[i] = i % 3 ? -i : i + 1;
    EACH (i, N)
      at[i] = y[i] = -1;
    CHECK(k_positive(NULL, x, result, at, N, &k) == KILN_OK && k == (N + 2) / 3);
    EACH (i, k)
      CHECK(result[i] == 3 * i + 1 && at[i] == 3 * i);
    EACH (i, N - k)
      CHECK(y[k + i] == -1 && at[k + i] == -1);
  }
  CHECK(k_positive(NULL, NULL, NULL, NULL, 0, &k) == KILN_OK && k == 0);
  CHECK(k_positive(NULL, x, y, at, N, NULL) == KILN_NULL_TENSOR);
  y[4] = -1;
  CHECK(k_few(NULL, (int32_t[]){1, 0, 2, 3, 0, 4}, y, 6, &k) == KILN_OK && k == 4 && y[3] == 4);
  CHECK(k_few(NULL, (int32_t[]){1, 2, 3, 4, 5}, y, 5, &k) == KILN_BAD_INDEX && y[4] == -1);
});

static const char consts[] = CODE(int main(void) {
  double y[2];
  float sum = 0;
  CHECK(k_lookup_f64(NULL, (int64_t[]){7, -1}, y, 2) == KILN_OK && y[0] == 7 && y[1] == 65535);
  CHECK(k_lookup_f64(NULL, (int64_t[]){65536}, y, 1) == KILN_BAD_INDEX);
  CHECK(k_last(NULL, &(float){1}, &sum) == KILN_OK && sum == 65536);
});

static const char on_a_gpu[] = CODE(
    static void *copy_in(const void *bytes, size_t size) {
      CudaAddress address = 0;
      CHECK(!cuMemAlloc_v2(&address, size) && !cuMemcpyHtoDAsync_v2(address, bytes, size, NULL));
      CHECK(!cuStreamSynchronize(NULL));
      return (void *)address;
    }

    static void copy_out(void *bytes, const void *device, size_t size) {
      CHECK(!cuMemcpyDtoHAsync_v2(bytes, (CudaAddress)device, size, NULL));
      CHECK(k_cuda_status(NULL) == KILN_OK);
    }

    int main(void) {
      enum { M = 19, N = 53 };
      static int32_t x[M * N];
      static float real[M * N];
      static int64_t at[M * N];
      int64_t k = 0;
      stand_in_use_gpu(80);
      EACH (i, M * N)
        real[i] = (float)(x[i] = i % 3 ? -i : i + 1);
      int32_t *shared = copy_in(x, sizeof x);
      int32_t *ys[] = {copy_in(x, sizeof x), copy_in(x, sizeof x)};
      int32_t *total = copy_in(x, sizeof x);
      CHECK(k_blend_2_cuda(NULL, (const int32_t *[]){shared, shared}, total, ys, M * N) == KILN_OK);
      copy_out(x, ys[1], sizeof x);
      EACH (i, M * N)
        CHECK(x[i] == -real[i]);

      int64_t *positions = copy_in(at, sizeof at);
      int64_t *length = copy_in(&k, sizeof k);
      CHECK(k_positive_cuda(NULL, shared, shared, positions, M * N, length) == KILN_OK);
      copy_out(x, shared, sizeof x);
      copy_out(at, positions, sizeof at);
      copy_out(&k, length, sizeof k);
      CHECK(k == (M * N + 2) / 3);
      EACH (i, M * N)
        CHECK(i < k ? x[i] == 3 * i + 1 && at[i] == 3 * i : x[i] == real[i] && !at[i]);

      float *rows = copy_in(real, sizeof real);
      CHECK(k_lookup_f32_cuda(NULL, positions, rows, M * N) == KILN_OK);
      copy_out(real, rows, sizeof real);
      EACH (i, M * N)
        CHECK(real[i] == at[i]);

      EACH (i, M * N)
        real[i] = (float)i;
      rows = copy_in(real, sizeof real);
      float *before = copy_in(real, sizeof real);
      CHECK(k_center_cuda(NULL, rows, rows, before, M, N) == KILN_OK);
      copy_out(real, rows, sizeof real);
      EACH (i, M * N)
        CHECK(real[i] == i % N - (N - 1));
      CHECK(k_turn_cuda(NULL, before, M, 2, N, 1) == KILN_OK);
      copy_out(real, before, sizeof real);
      EACH (i, M * N)
        CHECK(real[i] == 2 * (i % N < 2 ? (M - 1) * N + 1 - i : i));
    });

static void expect_it_runs(const char *code, const char *library) {
  write_file("main.c", FORMAT("%s%s\n", prelude, code));
  if (EXPECT_SUCCESS(COMPILE_C("-Iout", "main.c", library, "-o", "main")))
    EXPECT_SUCCESS(RUN("env", "LD_LIBRARY_PATH=out", "KILN_NUM_THREADS=3", "./main"));
}

static void c_programs_call_them(void) {
  write_description(TABLE_SIZE);
  REQUIRE_SUCCESS(KILN("build", "in/k.yaml", "-o", "out", "--target=native", "--emit=static,shared",
                       "--verify-each"));
  const char *const programs[] = {lists_and_leading_axes, views, shared_places, lengths, consts};
  for (int i = 0; i < COUNT_OF(programs); i++)
    expect_it_runs(programs[i], "out/libk.a");
  expect_it_runs(consts, "out/libk.so");

  Text header = read_file("out/k.h");
  EXPECT_CONTAINS(text_string(&header), "const int32_t *const *xs, int32_t *total,");
  EXPECT_CONTAINS(text_string(&header), "int32_t *y, int64_t N, int64_t *K)");
}

static void gpu_functions_take_them_too(void) {
  write_description(TABLE_SIZE);
  REQUIRE_SUCCESS(KILN("build", "in/k.yaml", "-o", "out", "--target=sm_80"));
  write_file("main.c",
             FORMAT("%s#include \"tests/cuda/driver/stand_in.h\"\n%s\n", prelude, on_a_gpu));
  REQUIRE_SUCCESS(COMPILE_C("-Iout", "-I", source_path("."), "main.c", "out/libk.a",
                            FORMAT("%s/libcuda.so.1", STAND_IN_FOLDER), "-ldl", "-o", "main"));
  EXPECT_SUCCESS(RUN("env", FORMAT("LD_LIBRARY_PATH=%s", STAND_IN_FOLDER), "./main"));
}

static void a_library_holds_a_const_once(void) {
  enum { SIZE = 1 << 20, BYTES = SIZE * sizeof(float) };
  save_counting("table.npy", 1, (int64_t[]){SIZE});
  save_counting("unused.npy", 1, (int64_t[]){SIZE - 1});
  write_file("k.yaml", "ops:\n  f: &f\n    generic: {T: [f32, f64]}\n    inputs: {at: 'i64[]'}\n"
                       "    consts: {table: table.npy, unused: unused.npy}\n    outputs: [y]\n"
                       "    body: y = T(table[at])\n  g: *f\n");
  REQUIRE_SUCCESS(KILN("build", "k.yaml", "-o", "out", "--emit=static,shared,obj"));
  const char *const files[] = {"out/libk.a", "out/libk.so", "out/k.o"};
  for (int i = 0; i < COUNT_OF(files); i++)
    EXPECT_INT(read_file(files[i]).length / BYTES, 1);
  REQUIRE_SUCCESS(KILN("build", "k.yaml", "-o", "other", "--name=other", "--emit=obj"));
  write_file("main.c", "int main(void) { return 0; }\n");
  REQUIRE_SUCCESS(
      COMPILE_C("main.c", "out/k.o", "other/other.o", "out/kiln_runtime.o", "-o", "main"));
  EXPECT_INT(read_file("main").length / BYTES, 1);
}

#define EVERYTHING "xs=x.npy,x.npy", "ld=5"

static void expect_everything(Outcome outcome) {
  if (!EXPECT_SUCCESS(outcome))
    return;
  EXPECT_STRING(list_folder("out"), "y.npy zs.0.npy zs.1.npy ");
  EXPECT_STRING(saved("out/y.npy"), "[3] 6 10 14");
  EXPECT_STRING(saved("out/zs.1.npy"), "[2, 1, 3] 0 1 2 3 4 5");
}

static void they_run_on_arrays_and_from_dumps(void) {
  write_description(25);
  save_counting("x.npy", 3, (int64_t[]){2, 1, 3});
  expect_everything(KILN("run", "in/k.yaml", "--op=everything", EVERYTHING, "-o", "out", "--verify",
                         "--dump-ir=dumps"));
  const char *names = list_folder("dumps/run_everything");
  const char *const passes[] = {"-frontend.kir", "-legalize.kir", "-plan.kir", "-sweep.kir"};
  for (int i = 0; i < COUNT_OF(passes); i++) {
    REQUIRE(strstr(names, passes[i]));
    const char *path =
        FORMAT("dumps/run_everything/%.2s%s", strstr(names, passes[i]) - 2, passes[i]);
    Text dump = read_file(path);
    EXPECT_STRING(KILN("opt", path).out, text_string(&dump));
    expect_everything(KILN("run", path, EVERYTHING, "-o", "out"));
  }
}

static void run_says_what_does_not_fit(void) {
  write_description(2);
  save_counting("x.npy", 3, (int64_t[]){2, 1, 3});
  save_counting("flat.npy", 2, (int64_t[]){2, 3});
  save_counting("one.npy", 0, NULL);
  static const struct {
    const char *list, *stride, *message;
  } mistakes[] = {
      {"xs=x.npy", "ld=3", "the length of the list 'xs' is 2, not 1"},
      {"xs=x.npy,flat.npy", "ld=3", "'...' stands for [2] in 'xs.item1', but for [2, 1]"},
      {"xs=one.npy,one.npy", "ld=3", "at least 1 axis"},
      {"xs=x.npy,x.npy", "ld=2", "put different elements of its array in one place"},
      {"xs=x.npy,x.npy", "ld=-3", "is negative"},
      {"xs=x.npy,x.npy", "ld=1000000000000000", "does not fit in memory"},
      {"N=3", "ld=3", "give it as xs=FILE.npy,FILE.npy"},
  };
  for (int i = 0; i < COUNT_OF(mistakes); i++) {
    Outcome outcome = KILN("run", "in/k.yaml", "--op=everything", "--target=interp",
                           mistakes[i].list, mistakes[i].stride, "-o", "out");
    EXPECT_STATUS(outcome, 1);
    EXPECT_CONTAINS(outcome.err, mistakes[i].message);
  }
}

static void the_manifest_describes_them(void) {
  write_description(2);
  REQUIRE_SUCCESS(KILN("opt", "in/k.yaml", "--op=everything", "--target=x86-64", "-o", "k.kir"));
  REQUIRE_SUCCESS(KILN("build", "k.kir", "--name=k", "-o", "out", "--emit=ll"));
  Text manifest = read_file("out/k.manifest.json");
  const char *const parts[] = {"\"name\": \"xs\"",     "\"strides\": [\"ld\", \"1\"]",
                               "\"count\": 2",         "\"length\": \"K\"",
                               "\"in_place\": \"xs\"", "\"ellipsis\": true"};
  for (int i = 0; i < COUNT_OF(parts); i++)
    EXPECT_CONTAINS(text_string(&manifest), parts[i]);
  EXPECT_LACKS(text_string(&manifest), "item");
  Text code = read_file("out/k.ll");
  EXPECT_CONTAINS(text_string(&code), "align 64");
}

// Their parts are stored one by one, by kernels that take their offsets as arguments.
static void long_lists_are_split_and_joined(void) {
  save_counting("x.npy", 2, (int64_t[]){40, 37});
  write_file("k.yaml",
             "ops:\n  f:\n    inputs: {x: 'f32[40, N]'}\n    outputs: [y, z, w]\n"
             "    body: |\n"
             "      rows = split(ravel(x), 40)[::-1]\n"
             "      y = concatenate([rows[k] * (k % 2) for k in range(40)] + [x[0, :0]])\n"
             "      z = max(stack([row[None] + x[:2] for row in rows], axis=1), axis=0)\n"
             "      w = concatenate([x[k % 40:k % 40 + 1].T for k in range(260)], axis=1)\n");
  EXPECT_SUCCESS(KILN("run", "k.yaml", "x=x.npy", "-o", "out", "--verify", "--verify-each"));
}

// Each is held to the interpreter, at a size with several blocks and a partial one.
static void work_on_selections_compiles(void) {
  save_counting("x.npy", 2, (int64_t[]){601, 3});
  write_file("k.yaml", "ops:\n  f:\n    inputs: {x: 'f32[M, N]'}\n"
                       "    outputs: {rows: 'f32[K <= M, N]', y: 'f32[L <= M]', s: 'f32[N]'}\n"
                       "    body: |\n"
                       "      rows = x[x[:, 0] % 7 < 3]\n"
                       "      t = rows[::-1, 1]\n"
                       "      y = cumsum(t[t > 100] % 5) - max(t)\n"
                       "      s = mean(rows, axis=0) + sum(x[argmax(t) + 1:len(y)])\n");
  EXPECT_SUCCESS(KILN("run", "k.yaml", "x=x.npy", "-o", "out", "--verify"));
}

TEST_MAIN(TEST(c_programs_call_them), TEST(gpu_functions_take_them_too),
          TEST(a_library_holds_a_const_once), TEST(they_run_on_arrays_and_from_dumps),
          TEST(run_says_what_does_not_fit), TEST(the_manifest_describes_them),
          TEST(long_lists_are_split_and_joined), TEST(work_on_selections_compiles))
