// Consts as users ship them: how much room they take, their own file, and checkpoints.
#include <string.h>

#include "tests/support/checkpoints.h"
#include "tests/support/process.h"

enum { ROWS = 256, COLUMNS = 128, ELEMENTS = ROWS * COLUMNS, FILE_HEADER = 64 };

#define TARGETS "--target=x86-64,x86-64-v3,x86-64-v4-bf16"
#define BUILD(...) KILN("build", "k.yaml", "--target=x86-64", __VA_ARGS__)
#define OP(name, input, body)                                                                      \
  "  " name ": {inputs: {x: '" input "'}, consts: {w: w.npy}, outputs: [y], body: \"" body "\"}\n"

static void write_ops(const char *ops) {
  write_file("k.yaml", FORMAT("include: [std]\nops:\n%s", ops));
}

static void weights_take_their_own_size(void) {
  static const struct {
    DType type;
    const char *ops, *option;
    int eighths; // of a byte, for each element
  } cases[] = {
      {TYPE_F32,
       OP("many", "f32[M, 128]", "y = x @ w.T") OP("one", "f32[128]", "y = w @ x")
           OP("embed", "i32[M]", "y = w[x]"),
       NULL, 32},
      {TYPE_BF16,
       OP("wide", "f32[M, 128]", "y = x @ w.T") OP("narrow", "bf16[M, 128]", "y = x @ w.T")
           OP("embed", "i32[M]", "y = w[x]"),
       NULL, 16},
      {TYPE_F32, OP("rounded", "f32[M, 128]", "y = x @ w.T"), "--amp=bf16", 16},
      {TYPE_F32, OP("eights", "f32[M, 128]", "y = x @ f32(f8e4m3(w)).T"), NULL, 8},
      {TYPE_F32, OP("bytes", "u8[M, 128]", "y = i32(x) @ i32(i8(100 * w)).T"), NULL, 8},
      {TYPE_F32,
       OP("tied", "i32[M]",
          "c, s = quantize_blocks(w, bits=4, scale_dtype=f32)\\nt = dequantize_blocks(c, s)\\n"
          "c, s = quantize_blocks(t[x])\\ny = dequantize_blocks(c, s) @ t.T"),
       NULL, 4 + 2}, // the scales are small, and those may be there twice
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    save_npy("w.npy", noise(cases[i].type, ROWS, COLUMNS, 1, 1));
    write_ops(cases[i].ops);
    REQUIRE_SUCCESS(KILN("build", "k.yaml", "-oout", TARGETS, "--weights=file", cases[i].option));
    size_t size = read_file("out/k.weights").length;
    EXPECT_THAT(size == (size_t)(FILE_HEADER + ELEMENTS * cases[i].eighths / 8),
                "%zu bytes for\n%s", size, cases[i].ops);
  }
}

// It prints a status and then some elements of the table's row 3, which it gets in two ways.
static const char program[] = "#include <stdio.h>\n#include \"k.h\"\n"
                              "int main(int count, char **words) {\n"
                              "  float x[128] = {[5] = 1}, row[128] = {0}, column[256] = {0};\n"
                              "  if (count > 1) printf(\"%d \", k_load_weights(words[1]));\n"
                              "  printf(\"%d \", k_embed(NULL, (int32_t[]){3}, row, 1));\n"
                              "  printf(\"%d \", k_head(NULL, x, column, 1));\n"
                              "  printf(\"%g %g\", row[5], column[3]);\n"
                              "}\n";

static const char *build_with_seed(uint64_t seed, const char *folder, const char *kinds) {
  Array table = noise(TYPE_F32, ROWS, COLUMNS, 1, seed);
  save_npy("w.npy", table);
  write_ops(OP("head", "f32[M, 128]", "y = x @ w.T") OP("embed", "i32[M]", "y = w[x]"));
  write_file("main.c", program);
  Outcome built = BUILD("-o", folder, "--weights=file", "--emit", kinds, "--time-passes");
  REQUIRE_SUCCESS(built);
  double element = scalar_to_double(array_get(&table, 3 * COLUMNS + 5));
  return FORMAT("0 0 %g %g", element, element);
}

static void a_file_of_weights_is_found_or_named(void) {
  const char *right = build_with_seed(1, "out", "static,shared,obj");
  EXPECT_CONTAINS(file_text("out/k.manifest.json"), "\"file\": \"k.weights\"");
  EXPECT(read_file("out/libk.so").length < sizeof(float) * ELEMENTS);
  REQUIRE_SUCCESS(COMPILE_C("-Iout", "main.c", "out/libk.a", "-o", "out/beside"));
  EXPECT_STRING(RUN("out/beside").out, right);
  REQUIRE_SUCCESS(COMPILE_C("-Iout", "main.c", "out/libk.so", "-o", "shared"));
  EXPECT_STRING(RUN("env", "LD_LIBRARY_PATH=out", "./shared").out, right);
  REQUIRE_SUCCESS(COMPILE_C("-Iout", "main.c", "out/k.o", "out/kiln_runtime.o", "-o", "apart"));
  EXPECT_STRING(RUN("./apart").out, "18 18 0 0");
  EXPECT_STRING(RUN("./apart", "out/k.weights").out, FORMAT("0 %s", right));
  EXPECT_STRING(RUN("./apart", "nowhere").out, "18 18 18 0 0");
}

static void a_wrong_file_of_weights_is_a_status(void) {
  build_with_seed(2, "other", "static");
  build_with_seed(1, "out", "static");
  REQUIRE_SUCCESS(COMPILE_C("-Iout", "main.c", "out/libk.a", "-o", "out/main"));
  Text whole = read_file("out/k.weights");
  Text other = read_file("other/k.weights");
  write_bytes("out/k.weights", other.data, other.length);
  EXPECT_STRING(RUN("out/main").out, "19 19 0 0");
  write_bytes("out/k.weights", whole.data, whole.length - 1);
  EXPECT_STRING(RUN("out/main").out, "19 19 0 0");
  const size_t places[] = {strlen("kiln-weights "), FILE_HEADER, whole.length / 2,
                           whole.length - 1};
  for (int i = 0; i < COUNT_OF(places); i++) {
    whole.data[places[i]] ^= 2;
    write_bytes("out/k.weights", whole.data, whole.length);
    EXPECT_STRING(RUN("out/main", "out/k.weights").out, "19 19 19 0 0");
    whole.data[places[i]] ^= 2;
  }
}

static void an_op_may_have_the_loaders_name_without_a_file(void) {
  save_npy("w.npy", noise(TYPE_F32, 2, 0, 1, 1));
  write_ops(OP("load_weights", "f32[2]", "y = x * w"));
  EXPECT_SUCCESS(BUILD("-oout"));
  EXPECT_CONTAINS(BUILD("-oout", "--weights=file").err, "defines 'k_load_weights' itself");
}

static void new_values_compile_nothing(void) {
  build_with_seed(1, "out", "static");
  const char *manifest = file_text("out/k.manifest.json");
  save_npy("w.npy", noise(TYPE_F32, ROWS, COLUMNS, 1, 2));
  Outcome again = BUILD("-oout", "--weights=file", "--time-passes");
  EXPECT_SUCCESS(again);
  EXPECT_LACKS(again.err, "llvm");
  EXPECT(strcmp(manifest, file_text("out/k.manifest.json")) != 0);
  const char *right = build_with_seed(2, "out", "static");
  REQUIRE_SUCCESS(COMPILE_C("-Iout", "main.c", "out/libk.a", "-o", "out/main"));
  EXPECT_STRING(RUN("out/main").out, right);
}

static NamedArrays one_tensor(const char *name, double number) {
  NamedArrays tensors = {0};
  Array array = noise(TYPE_BF16, 2, 0, 0, 0);
  array_set(&array, 1, scalar_from_double(TYPE_BF16, number));
  PUSH(test_arena(), tensors, (NamedArray){name, array});
  return tensors;
}

static Outcome run_over(const char *path, const char *body) {
  write_file("k.yaml", FORMAT("ops: {f: {consts: {net: '%s', config: c.json}, outputs: [y], "
                              "body: \"%s\"}}\n",
                              path, body));
  write_file("c.json",
             "\xef\xbb\xbf{\"scale\": 0.5, \"sizes\": [2, 3], \"kind\": \"gelu\", \"bias\": null}");
  return KILN("run", "k.yaml", "-oout", "--no-cache");
}

static void expect_sum(const char *path) {
  REQUIRE_SUCCESS(run_over(path, "y = config.scale * config.sizes[1] + net['layers.1.w'][1]\\n"
                                 "for layer in net.layers: y += layer.w[1]\\n"
                                 "if config.kind != 'gelu' or config.bias is not None: y = 0"));
  Array y = load_npy("out/y.npy");
  EXPECT_NEAR(scalar_to_double(array_get(&y, 0)), 1.5 + 20 + 3 + 20, 0);
}

static void save_shards(void) {
  save_checkpoint("sharded/a.safetensors", one_tensor("layers.0.w", 3));
  save_checkpoint("sharded/b.safetensors", one_tensor("layers.1.w", 20));
  write_file("sharded/model.safetensors.index.json",
             "{\"metadata\": {}, \"weight_map\": {\"layers.1.w\": \"b.safetensors\", "
             "\"layers.0.w\": \"a.safetensors\"}}");
}

static void checkpoints_are_records(void) {
  NamedArrays both = one_tensor("layers.1.w", 20);
  PUSH(test_arena(), both, one_tensor("layers.0.w", 3).items[0]);
  save_checkpoint("whole/model.safetensors", both);
  expect_sum("whole/model.safetensors");
  expect_sum("whole");
  save_shards();
  expect_sum("sharded");
  EXPECT_SUCCESS(BUILD("-oout", "--depfile=d"));
  EXPECT_CONTAINS(file_text("d"), "sharded/b.safetensors");
}

static void damaged_checkpoints_are_refused(void) {
  static const char body[] = "y = net.layers[0].w";
  save_shards();
  EXPECT_CONTAINS(run_over("sharded", "y = net.layer[0].w").err, "did you mean 'layers'?");
  EXPECT_CONTAINS(run_over("elsewhere", body).err, "k.yaml:1:");
  Text shard = read_file("sharded/a.safetensors");
  for (size_t length = 0; length < shard.length; length += 13) {
    write_bytes("sharded/a.safetensors", shard.data, length);
    EXPECT_CONTAINS(run_over("sharded", body).err, "download or save it again");
  }
  write_file("sharded/a.safetensors", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_CONTAINS(run_over("sharded", body).err, "git lfs pull");
  save_checkpoint("sharded/a.safetensors", one_tensor("other", 0));
  EXPECT_CONTAINS(run_over("sharded", body).err, "lacks 'layers.0.w'");
  REQUIRE_SUCCESS(RUN("rm", "sharded/a.safetensors"));
  EXPECT_CONTAINS(run_over("sharded", body).err, "'sharded/a.safetensors' is missing");
  write_file("sharded/model.safetensors.index.json", "{\"weight_map\": {\"w\": \"../c.json\"}}");
  EXPECT_CONTAINS(run_over("sharded", body).err, "must lie beside its index");
}

TEST_MAIN(TEST(weights_take_their_own_size), TEST(a_file_of_weights_is_found_or_named),
          TEST(a_wrong_file_of_weights_is_a_status), TEST(new_values_compile_nothing),
          TEST(an_op_may_have_the_loaders_name_without_a_file), TEST(checkpoints_are_records),
          TEST(damaged_checkpoints_are_refused))
