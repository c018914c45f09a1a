// Tests of ops that are large enough to be compiled and cached kernel by kernel.
#include <string.h>

#include "ir/npy.h"
#include "tests/cache/scene.h"

enum { SIDE = 24 };

// A layer for each digit, whose kernel has that as a factor.
static const char *network(const char *digits) {
  Text text = {.arena = test_arena()};
  text_put(&text, "ops:\n  net:\n    inputs: {x: 'f32[M, N]', w: 'f32[N, N]'}\n"
                  "    outputs: [y]\n    body: |\n");
  for (const char *digit = digits; *digit; digit++)
    text_format(&text, "      x = tanh(x @ w * 1.%c)\n", *digit);
  text_put(&text, "      y = x\n");
  return text_string(&text);
}

static void set_network(const char *digits) {
  set_scene(network(digits));
  EXPECT_RIGHT(BUILD("-oout"), "");
}

// Each build also misses the op as a whole.
void editing_one_layer_compiles_only_its_kernel(void) {
  set_network("1234");
  int kernels = (int)statistic("misses") - 1, each = kernels / 4;
  REQUIRE(each > 0);
  EXPECT_TALLY(0, 0, 1 + 4 * each);
  set_network("1254");
  EXPECT_TALLY(3 * each, 0, 1 + each);
  set_network("61254");
  EXPECT_TALLY(4 * each, 0, 1 + each);
  set_network("44442222111155556666");
  EXPECT_TALLY(5 * each, 0, 1);
  set_network("44442222111155556666");
  EXPECT_TALLY(1, 0, 0);
}

static void build_into(const char *folder, const char *const flags[3], const char *way) {
  REQUIRE_SUCCESS(KILN("build", "k.yaml", flags[0], flags[1], flags[2], way, "-o", folder));
}

// The kernels of the last build have been cached under other names, and with `-g` on other lines.
void kernels_give_the_same_bytes_from_anywhere(void) {
  static const char *const flags[][3] = {{"--target=x86-64-v3", "--emit=static,obj", "--name=k"},
                                         {"--target=x86-64", "--emit=shared", "-g"},
                                         {"--target=sm_80", "--emit=static", "--name=k"}};
  set_scene(numbered_ops(0, 1));
  for (int i = 0; i < COUNT_OF(flags); i++) {
    bool is_gpu = strstr(flags[i][0], "sm_");
    write_file("k.yaml", network(is_gpu ? "1" : "1234"));
    build_into("wanted", flags[i], "--no-cache");
    build_into("out", flags[i], "-j5");
    EXPECT_SUCCESS(RUN("diff", "-r", "wanted", "out"));
    write_file("k.yaml", arena_format(test_arena(), "%s      y = y + 1\n    specialize: [M == 1]\n",
                                      network(is_gpu ? "1" : "51234")));
    build_into("wanted", flags[i], "--no-cache");
    build_into("out", flags[i], "-j1");
    EXPECT_SUCCESS(RUN("diff", "-r", "wanted", "out"));
  }
  EXPECT(statistic("hits") > 0);
}

static void save_matrix(const char *path, int seed) {
  Array array = array_create(test_arena(), TYPE_F32, 2, (const int64_t[]){SIDE, SIDE});
  for (int i = 0; i < SIDE * SIDE; i++)
    ((float *)array.data)[i] = (float)(i * seed % 17 - 8) / 64;
  Text bytes = {.arena = test_arena()};
  npy_write(&array, &bytes);
  write_bytes(path, bytes.data, bytes.length);
}

// The layers are alike but for which buffer is which, and their const is in the merged object.
void merged_kernels_compute_what_the_interpreter_does(void) {
  save_matrix("x.npy", 3);
  save_matrix("w.npy", 5);
  save_matrix("c.npy", 7);
  set_scene("ops:\n  net:\n    inputs: {x: 'f32[24, 24]', w: 'f32[24, 24]'}\n"
            "    consts: {c: c.npy}\n    outputs: [y]\n    body: |\n"
            "      a = tanh(x @ w + c)\n      b = tanh(w @ a + x)\n      d = tanh(b @ b + a)\n"
            "      e = sin(d @ c) + b\n      f = erf(e @ c) + d\n      y = exp(f @ w) + x\n");
  EXPECT_SUCCESS(KILN("run", "k.yaml", "x=x.npy", "w=w.npy", "-owanted", "--verify"));
  EXPECT_SUCCESS(KILN("run", "k.yaml", "x=x.npy", "w=w.npy", "-oout"));
  EXPECT(statistic("misses") > 2);
  EXPECT_SUCCESS(RUN("cmp", "wanted/y.npy", "out/y.npy"));
}
