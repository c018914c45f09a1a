// Libraries with GPU functions, and the commands that make and run them, on the stand-in driver.
#include <string.h>

#include "ir/npy.h"
#include "tests/support/process.h"

#define CODE(...) #__VA_ARGS__
#define OPS source_path("tests/programs/gpu.yaml")
#define BUILD(...) REQUIRE_SUCCESS(KILN("build", OPS, "-o", "out", "--name=k", __VA_ARGS__))

// The first argument sets a variable of the stand-in.
#define ON_GPU(setting, ...) RUN("env", stand_in_path, setting, __VA_ARGS__)

static const char stand_in_path[] = "LD_LIBRARY_PATH=" STAND_IN_FOLDER ":out";
static const char stand_in[] = STAND_IN_FOLDER "/libcuda.so.1";

static const char *text_of(const char *path) {
  Text text = read_file(path);
  return text_string(&text);
}

static void a_program_uses_two_libraries_on_three_gpus(void) {
  const char *ops = OPS;
  REQUIRE_SUCCESS(KILN("build", ops, "-o", "out", "--name=one", "--target=sm_80,x86-64,sm_75",
                       "--emit=static,shared"));
  REQUIRE_SUCCESS(
      KILN("build", ops, "-o", "out", "--name=two", "--target=sm_75", "--emit=static,shared,obj"));
  const char *const ways[][4] = {{"out/libone.a", "out/libtwo.a", "-ldl", "-ldl"},
                                 {"out/libone.so", "out/libtwo.so", "-ldl", "-ldl"},
                                 {"out/two.o", "out/kiln_cuda_runtime.o", "out/libone.a", "-ldl"}};
  for (int i = 0; i < COUNT_OF(ways); i++) {
    REQUIRE_SUCCESS(COMPILE_C("-I", source_path("."), "-I", source_path("include"),
                              source_path("tests/programs/gpu.c"), ways[i][0], ways[i][1],
                              ways[i][2], ways[i][3], stand_in, "-o", "main"));
    EXPECT_SUCCESS(ON_GPU("KILN_STAND_IN_LEVELS=75,86,120", "./main"));
  }
}

// It is for machines where no kernel runs, so its tensors need not be on a device.
static const char asking_program[] = "#include <stdio.h>\n#include \"k.h\"\n" CODE(int main(void) {
  int32_t error = 0;
  kiln_context context = {.size = sizeof context, .cuda_error = &error};
  int32_t status = k_deviate_cuda(&context, &(float){0}, &(float){0}, 1, 1);
  printf("%s, %d, %d", kiln_status_message(status), error, k_cuda_status(NULL));
  return k_deviate_cuda_workspace(NULL, 100, 100) <= 0;
});

static void expect_answer(Outcome outcome, const char *answer) {
  EXPECT_SUCCESS(outcome);
  EXPECT_STRING(outcome.out, answer);
}

static void code_for_one_gpu_is_passed_over_by_later_ones(void) {
  write_file("main.c", asking_program);
  BUILD("--target=sm_90a");
  REQUIRE_SUCCESS(COMPILE_C("-Iout", "main.c", "out/libk.a", "-ldl", "-o", "main"));
  expect_answer(ON_GPU("KILN_STAND_IN_LEVELS=100", "./main"),
                "the library has no code for this GPU, 0, 0");
  const char *ops = OPS;
  REQUIRE_SUCCESS(KILN("build", ops, "-o", "out", "--name=one", "--target=sm_90a,sm_75,x86-64"));
  REQUIRE_SUCCESS(KILN("build", ops, "-o", "out", "--name=two", "--target=sm_75"));
  REQUIRE_SUCCESS(COMPILE_C("-I", source_path("."), "-I", source_path("include"),
                            source_path("tests/programs/gpu.c"), "out/libone.a", "out/libtwo.a",
                            "-ldl", stand_in, "-o", "main"));
  EXPECT_SUCCESS(ON_GPU("KILN_STAND_IN_LEVELS=75,90,120", "./main"));
}

static void a_machine_that_cannot_run_it_is_a_status(void) {
  BUILD("--target=sm_80");
  write_file("main.c", asking_program);
  REQUIRE_SUCCESS(COMPILE_C("-Iout", "main.c", "out/libk.a", "-ldl", "-o", "main"));
  expect_answer(ON_GPU("KILN_STAND_IN_LEVELS=75", "./main"),
                "the library has no code for this GPU, 0, 0");
  expect_answer(ON_GPU("KILN_STAND_IN_LEVELS=", "./main"), "there is no NVIDIA GPU, 100, 9");
  expect_answer(ON_GPU("KILN_STAND_IN_FAIL=cuInit:803", "./main"),
                "the NVIDIA driver is missing or too old, 803, 8");
  expect_answer(ON_GPU("KILN_STAND_IN_FAIL=cuDevicePrimaryCtxRetain:999", "./main"),
                "the NVIDIA driver reported a failure, 999, 0");
  write_file("old.c", "int cuInit(unsigned flags) { return (int)flags; }\n");
  REQUIRE_SUCCESS(COMPILE_C("-shared", "old.c", "-o", "libcuda.so.1"));
  expect_answer(RUN("env", "LD_LIBRARY_PATH=.", "./main"),
                "the NVIDIA driver is missing or too old, 0, 8");
  write_file("libcuda.so.1", "a file that cannot be loaded hides any real driver");
  expect_answer(RUN("env", "LD_LIBRARY_PATH=.", "./main"),
                "the NVIDIA driver is missing or too old, 0, 8");
}

static void only_gpu_libraries_open_the_driver_and_none_links_it(void) {
  if (!has_program("readelf")) {
    skip_test("readelf is not installed");
    return;
  }
  BUILD("--target=x86-64", "--emit=static");
  EXPECT_LACKS(RUN("readelf", "-sW", "out/libk.a").out, "dlopen");
  EXPECT_LACKS(text_of("out/k.h"), "k_cuda_status");
  BUILD("--target=x86-64,sm_80", "--emit=shared");
  const char *symbols = RUN("readelf", "-W", "--dyn-syms", "out/libk.so").out;
  EXPECT_CONTAINS(symbols, "dlopen");
  EXPECT_CONTAINS(symbols, "k_cuda_status");
  EXPECT_LACKS(symbols, "kiln_rt");
  if (skip_if_sanitizing_threads("it needs the sanitizer"))
    return;
  static const char *const allowed[] = {"[libc.", "[libm.", "[libpthread.", "[libdl."};
  const char *at = strstr(RUN("readelf", "-d", "out/libk.so").out, "(NEEDED)");
  for (EXPECT(at); at; at = strstr(at, "(NEEDED)")) {
    at = strchr(at, '[');
    bool is_allowed = false;
    for (int i = 0; i < COUNT_OF(allowed); i++)
      is_allowed |= strncmp(at, allowed[i], strlen(allowed[i])) == 0;
    EXPECT_THAT(is_allowed, "it needs %.20s", at);
  }
}

static void kernels_are_written_for_each_gpu(void) {
  BUILD("--target=sm_80", "--emit=ptx");
  EXPECT_STRING(list_folder("out"), "k.h k.manifest.json k.ptx ");
  EXPECT_CONTAINS(text_of("out/k.ptx"), ".target sm_80");
  EXPECT_LACKS(text_of("out/k.h"), "k_add(");
  REQUIRE_SUCCESS(KILN("build", OPS, "-o", "all", "--target=sm_75,x86-64,sm_90", "--emit=ptx,ll"));
  EXPECT_STRING(list_folder("all"),
                "gpu.h gpu.ll gpu.manifest.json gpu.sm_75.ll gpu.sm_75.ptx gpu.sm_90.ll "
                "gpu.sm_90.ptx kiln_cuda_runtime.o kiln_runtime.o ");
  EXPECT_CONTAINS(text_of("all/gpu.sm_75.ptx"), ".target sm_75");
  EXPECT_CONTAINS(text_of("all/gpu.sm_90.ll"), "nvptx64");
  EXPECT_CONTAINS(text_of("all/gpu.ll"), "@gpu_cuda_status(");
  const char *manifest = text_of("all/gpu.manifest.json");
  EXPECT_CONTAINS(manifest, "\"cuda_status_symbol\": \"gpu_cuda_status\"");
  EXPECT_CONTAINS(manifest, "\"symbol\": \"gpu_add\"");
  EXPECT_CONTAINS(strstr(manifest, "\"gpu_add_cuda\""), "\"device\": \"cuda\"");
}

static void neither_kind_of_function_changes_the_other(void) {
  BUILD("--target=sm_80,x86-64", "--emit=ptx", "--dump-ir=both");
  const char *beside_cpu = text_of("out/k.ptx");
  BUILD("--target=sm_80", "--emit=ptx");
  EXPECT_STRING(text_of("out/k.ptx"), beside_cpu);
  BUILD("--target=x86-64", "--dump-ir=alone");
  EXPECT_SUCCESS(RUN("diff", "-r", "both/k_pick", "alone/k_pick"));
}

static void every_dump_of_a_gpu_function_builds_again(void) {
  BUILD("--target=sm_80", "--dump-ir=dumps", "--dump-op=deviate", "--dump-changed");
  const char *names = list_folder("dumps/k_deviate_cuda");
  EXPECT_CONTAINS(names, "-assembly.sm_80.ptx ");
  EXPECT_CONTAINS(names, "-llvm-raw.sm_80.ll ");
  int built = 0;
  for (const char *end; (end = strchr(names, ' ')); names = end + 1) {
    const char *path =
        arena_format(test_arena(), "dumps/k_deviate_cuda/%.*s", (int)(end - names), names);
    if (strstr(path, ".kir") && EXPECT_SUCCESS(KILN("build", path, "-o", "again", "--emit=ptx")))
      built += EXPECT_CONTAINS(text_of("again/k.h"), "k_deviate_cuda(") &&
               EXPECT_CONTAINS(text_of("again/k.ptx"), ".entry k_deviate_cuda");
  }
  EXPECT(built >= 4);
  const char *first = "dumps/k_deviate_cuda/00-frontend.kir";
  EXPECT_SUCCESS(KILN("build", first, "-o", "mixed", "--target=sm_75,x86-64"));
  EXPECT_CONTAINS(text_of("mixed/k.h"), "k_deviate(");
  EXPECT_CONTAINS(KILN("opt", first, "--target=x86-64").out, "symbol k_deviate\n");
  EXPECT_CONTAINS(KILN("opt", OPS, "--op=add", "--target=sm_80").out, "symbol gpu_add_cuda\n");
}

static void expect_refusal(Outcome outcome, int status, const char *message) {
  EXPECT_STATUS(outcome, status);
  EXPECT_CONTAINS(outcome.err, message);
  EXPECT(!file_exists("no"));
}

static void mistakes_with_targets_are_refused(void) {
  expect_refusal(KILN("build", OPS, "-o", "no", "--emit=ptx"), 2, "needs a target such as sm_80");
  expect_refusal(KILN("build", OPS, "-o", "no", "--target=sm80"), 2, "did you mean 'sm_80'");
  expect_refusal(KILN("run", OPS, "-o", "no", "--target=sm_80,native"), 2, "keep either");
  expect_refusal(KILN("opt", OPS, "--target=sm_80,x86-64"), 2, "keep either");
  static const char *const colliding[] = {"f_cuda", "cuda_status"};
  for (int i = 0; i < COUNT_OF(colliding); i++) {
    const char *op = "\n    inputs:\n      x: f32[N]\n    outputs: [y]\n    body: y = x\n";
    write_file("k.yaml", arena_format(test_arena(), "ops:\n  f:%s  %s:%s", op, colliding[i], op));
    EXPECT_SUCCESS(KILN("build", "k.yaml", "-o", "out", "--target=x86-64"));
    expect_refusal(KILN("build", "k.yaml", "-o", "no", "--target=x86-64,sm_80"), 1, colliding[i]);
  }
}

static void save(const char *path, DType type, const int64_t *values, int64_t count) {
  Array array = array_create(test_arena(), type, 1, &count);
  for (int64_t i = 0; i < count; i++)
    array_set(&array, i, scalar_from_int(type, values[i]));
  Text bytes = {.arena = test_arena()};
  npy_write(&array, &bytes);
  write_bytes(path, bytes.data, bytes.length);
}

#define PICK(setting, ...)                                                                         \
  ON_GPU(setting, kiln_program(), "run", OPS, "--op=pick", "table=table.npy", __VA_ARGS__)

static void run_copies_to_the_device_and_back(void) {
  save("table.npy", TYPE_F32, (int64_t[]){10, 20, 30}, 3);
  save("ids.npy", TYPE_I64, (int64_t[]){2, 0, -2, 2}, 4);
  save("bad.npy", TYPE_I64, (int64_t[]){0, 3}, 2);
  save("wanted.npy", TYPE_F32, (int64_t[]){30, 10, 20, 30}, 4);
  Outcome run = PICK("KILN_STAND_IN_COUNTS=1", "ids=ids.npy", "-o", "out", "--target=sm_80,sm_100",
                     "--verify");
  EXPECT_SUCCESS(run);
  EXPECT_CONTAINS(run.err, "run_pick_cuda");
  EXPECT_SUCCESS(RUN("cmp", "out/y.npy", "wanted.npy"));
  expect_refusal(PICK("KILN_STAND_IN_SEED=2", "ids=bad.npy", "-o", "no", "--target=sm_80"), 1,
                 "pick failed: an index is out of range");
  expect_refusal(
      PICK("KILN_STAND_IN_LEVELS=75", "ids=ids.npy", "-o", "no", "--target=sm_80", "--verify"), 1,
      "no code for this GPU, which is sm_75");
  expect_refusal(PICK("KILN_STAND_IN_LEVELS=", "ids=ids.npy", "-o", "no", "--target=sm_80"), 1,
                 "there is no NVIDIA GPU (CUDA_ERROR_NO_DEVICE); use --target native");
  expect_refusal(PICK("KILN_STAND_IN_PTX=60", "ids=ids.npy", "-o", "no", "--target=sm_80"), 1,
                 "too old (CUDA_ERROR_UNSUPPORTED_PTX_VERSION)");
  expect_refusal(
      PICK("KILN_STAND_IN_FAIL=cuLaunchKernel:719", "ids=ids.npy", "-o", "no", "--target=sm_80"), 1,
      "reported a failure (CUDA_ERROR_LAUNCH_FAILED)");
}

static void a_kernel_takes_a_long_list(void) {
  enum { COUNT = 512 }; // too many for 4 KiB of parameters
  write_file("k.yaml", "ops: {f: {inputs: {xs: 'i32[1] * 512'}, outputs: [y], body: y = sum(xs)}}");
  save("x.npy", TYPE_I32, (int64_t[]){3}, 1);
  Text list = {.arena = test_arena()};
  for (int i = 0; i < COUNT; i++)
    text_put(&list, i ? ",x.npy" : "xs=x.npy");
  EXPECT_SUCCESS(ON_GPU("KILN_STAND_IN_PTX=81", kiln_program(), "run", "k.yaml", text_string(&list),
                        "-o", "out", "--target=sm_75", "--verify"));
  REQUIRE_SUCCESS(
      KILN("build", "k.yaml", "-o", ".", "--emit=ptx", "--target=sm_75,sm_90a,sm_100,sm_121"));
  static const char *const gpus[] = {"sm_75", "sm_90a", "sm_100", "sm_121"};
  for (int i = 0; i < COUNT_OF(gpus); i++)
    EXPECT_CONTAINS(text_of(FORMAT("k.%s.ptx", gpus[i])), ".version 8.1");
}

static void explain_shows_both_functions(void) {
  Outcome text = KILN("explain", OPS, "--op=deviate", "--target=sm_80,x86-64");
  EXPECT_SUCCESS(text);
  EXPECT_CONTAINS(text.out, "for x86-64");
  EXPECT_CONTAINS(strstr(text.out, "deviate_cuda"), "for sm_80");
  const char *page = KILN("explain", OPS, "--op=add", "--target=sm_80", "--format=html").out;
  EXPECT_CONTAINS(page, "ld.global");
}

static void ptxas_assembles_the_examples(void) {
  if (!has_program("ptxas")) {
    skip_test("ptxas is not installed");
    return;
  }
  REQUIRE_SUCCESS(
      KILN("build", source_path("examples/nn.yaml"), "-o", ".", "--target=sm_80", "--emit=ptx"));
  EXPECT_SUCCESS(RUN("ptxas", "-arch=sm_80", "nn.ptx", "-o", "nn.cubin"));
  REQUIRE_SUCCESS(KILN("build", source_path("examples/image.yaml"), "-o", ".", "--target=sm_75",
                       "--emit=ptx", "-g"));
  EXPECT_SUCCESS(RUN("ptxas", "-arch=sm_75", "image.ptx", "-o", "image.cubin"));
}

TEST_MAIN(TEST(a_program_uses_two_libraries_on_three_gpus),
          TEST(code_for_one_gpu_is_passed_over_by_later_ones),
          TEST(a_machine_that_cannot_run_it_is_a_status),
          TEST(only_gpu_libraries_open_the_driver_and_none_links_it),
          TEST(kernels_are_written_for_each_gpu), TEST(neither_kind_of_function_changes_the_other),
          TEST(every_dump_of_a_gpu_function_builds_again), TEST(mistakes_with_targets_are_refused),
          TEST(run_copies_to_the_device_and_back), TEST(a_kernel_takes_a_long_list),
          TEST(explain_shows_both_functions), TEST(ptxas_assembles_the_examples))
