// Calls the DLPack entries of the library k, which is made of bindings.yaml.
#include <dlpack/dlpack.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kiln/runtime.h"
#include "tests/cuda/driver/stand_in.h"

#define CHECK(c) ((c) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #c), exit(1)))

typedef int32_t Entry(const kiln_context *, kiln_tensors, size_t, const kiln_number *, size_t);
Entry k_affine_dlpack, k_product_grad_dlpack, k_blend_dlpack, k_flip_dlpack, k_pool_dlpack,
    k_ramp_dlpack, k_positive_dlpack, k_lookup_dlpack, k_numbers_dlpack;

static const DLDataType f32 = {kDLFloat, 32, 1}, f64 = {kDLFloat, 64, 1}, bf16 = {kDLBfloat, 16, 1},
                        i16 = {kDLInt, 16, 1}, i32 = {kDLInt, 32, 1}, i64 = {kDLInt, 64, 1},
                        boolean = {6, 8, 1};

#define COUNT(Type, ...) (sizeof((Type[]){__VA_ARGS__}) / sizeof(Type))
#define LIST(Type, ...) (Type[]){__VA_ARGS__}, COUNT(Type, __VA_ARGS__)
#define TENSORS(...) LIST(const DLTensor *, __VA_ARGS__)
#define NUMBERS(...) LIST(kiln_number, __VA_ARGS__)
#define CALL(entry, ...) entry(NULL, TENSORS(__VA_ARGS__), NULL, 0)
#define T(type, memory, ...)                                                                       \
  (&(DLTensor){.data = (memory),                                                                   \
               .device = {kDLCPU, 0},                                                              \
               .ndim = COUNT(int64_t, __VA_ARGS__),                                                \
               .dtype = (type),                                                                    \
               .shape = (int64_t[]){__VA_ARGS__}})
#define STRIDED(tensor, ...) strided(tensor, (int64_t[]){__VA_ARGS__})
#define HOLDS(Type, array, ...)                                                                    \
  same_bytes(array, (Type[]){__VA_ARGS__}, sizeof((Type[]){__VA_ARGS__}))

static bool same_bytes(const void *a, const void *b, size_t size) {
  return memcmp(a, b, size) == 0;
}

static DLTensor *strided(DLTensor *tensor, int64_t *strides) {
  tensor->strides = strides;
  return tensor;
}

static DLTensor *on(DLDeviceType type, int number, DLTensor *tensor) {
  tensor->device = (DLDevice){type, number};
  return tensor;
}

static float x[12] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, y[12];

static void pick_generics(void) {
  CHECK(CALL(k_affine_dlpack, T(f32, x, 2, 1, 2), T(f32, x + 8, 2), T(f32, y, 2, 1, 2)) == KILN_OK);
  CHECK(HOLDS(float, y, 11, 14, 15, 18, 0));
  double wide[] = {1, 2};
  CHECK(k_affine_dlpack(NULL, TENSORS(T(f64, wide, 2), NULL, T(f64, wide, 2)),
                        NUMBERS({"scale", .real = 0.25})) == KILN_OK);
  CHECK(wide[0] == 0.25 && wide[1] == 0.5);
  kiln_bf16 narrow = 0x3f80;
  CHECK(k_affine_dlpack(NULL, TENSORS(T(bf16, &narrow, 1), NULL, T(bf16, &narrow, 1)),
                        NUMBERS({"scale", .integer = -3})) == KILN_OK);
  CHECK(narrow == 0xc040);

  CHECK(CALL(k_pool_dlpack, T(f32, x, 5), T(f32, y, 2)) == KILN_BAD_ARGUMENTS);
  const DLTensor *pooled[] = {T(f32, x, 5), T(f32, y, 2)};
  CHECK(k_pool_dlpack(NULL, pooled, 2, NUMBERS({"STEP", .integer = 3})) == KILN_BAD_ARGUMENTS);
  CHECK(k_pool_dlpack(NULL, pooled, 2, NUMBERS({"STEP", .integer = 2})) == KILN_OK);
  CHECK(HOLDS(float, y, 2, 4));
  CHECK(CALL(k_pool_dlpack, T(f32, x, 6), T(f32, y, 2)) == KILN_BAD_SHAPE);
}

static void refuse_what_does_not_fit(void) {
  Entry *affine = k_affine_dlpack;
  DLTensor *in = T(f32, x, 2, 3, 2), *out = T(f32, y, 2, 3, 2);
  memset(y, 0, sizeof y);
  CHECK(CALL(affine, in, out) == KILN_BAD_ARGUMENTS);
  CHECK(affine(NULL, NULL, 3, NULL, 0) == KILN_BAD_ARGUMENTS);
  CHECK(affine(NULL, TENSORS(in, NULL, out), NUMBERS({"scales", .real = 1})) == KILN_BAD_ARGUMENTS);
  CHECK(affine(NULL, TENSORS(in, NULL, out), NUMBERS({NULL, 0, 0})) == KILN_BAD_ARGUMENTS);
  CHECK(affine(NULL, TENSORS(in, NULL, out), NUMBERS({"N", .integer = 3})) == KILN_BAD_SHAPE);
  CHECK(CALL(affine, NULL, NULL, out) == KILN_NULL_TENSOR);
  CHECK(CALL(affine, in, T(f32, NULL, 2), out) == KILN_NULL_TENSOR);
  CHECK(CALL(affine, in, on(kDLCUDA, 0, T(f32, x, 2)), out) == KILN_BAD_DEVICE);
  CHECK(CALL(affine, on(kDLMetal, 0, T(f32, x, 2)), NULL, on(kDLMetal, 0, T(f32, y, 2))) ==
        KILN_BAD_DEVICE);
  CHECK(CALL(affine, in, T(f64, x, 2), out) == KILN_BAD_TYPE);
  CHECK(CALL(affine, T(i32, x, 2), NULL, T(i32, y, 2)) == KILN_BAD_TYPE);
  CHECK(CALL(affine, T(((DLDataType){kDLFloat, 32, 2}), x, 2), NULL, T(f32, y, 2)) ==
        KILN_BAD_TYPE);
  CHECK(CALL(affine, in, T(f32, x, 3), out) == KILN_BAD_SHAPE);
  CHECK(CALL(affine, in, T(f32, x, 1, 2), out) == KILN_BAD_SHAPE);
  CHECK(CALL(affine, in, NULL, T(f32, y, 3, 2, 2)) == KILN_BAD_SHAPE);
  CHECK(CALL(affine, in, NULL, T(f32, y, 6, 2)) == KILN_BAD_SHAPE);
  CHECK(CALL(affine, T(f32, x, -1, -1, 2), NULL, T(f32, y, -1, -1, 2)) == KILN_BAD_SHAPE);
  CHECK(CALL(affine, T(f32, x, INT64_MAX, 2, 2), NULL, T(f32, y, INT64_MAX, 2, 2)) ==
        KILN_BAD_SHAPE);
  CHECK(CALL(affine, STRIDED(T(f32, x, 2, 3, 2), 2, 4, 1), NULL, out) == KILN_BAD_STRIDES);
  CHECK(CALL(affine, STRIDED(T(f32, x, 2, 3, 2), 7, 2, 1), NULL, out) == KILN_BAD_STRIDES);
  CHECK(CALL(affine, in, STRIDED(T(f32, x, 2), 0), out) == KILN_BAD_STRIDES);
  CHECK(CALL(affine, in, T(f32, (char *)x + 1, 2), out) == KILN_BAD_STRIDES);
  CHECK(HOLDS(float, y, [11] = 0));

  CHECK(CALL(affine, STRIDED(T(f32, NULL, 0, 2), 5, 5), NULL, T(f32, NULL, 0, 2)) == KILN_OK);
  DLTensor *shifted = STRIDED(T(f32, x, 2, 1, 2), 2, 99, 1);
  shifted->byte_offset = sizeof(float);
  CHECK(CALL(affine, shifted, NULL, on(kDLCUDAHost, 0, T(f32, y, 2, 1, 2))) == KILN_OK);
  CHECK(HOLDS(float, y, 4, 6, 8, 10, 0));
}

static void pass_every_kind_of_tensor(void) {
  int32_t a[] = {1, -2}, b[] = {10, 20}, total[2], first[2], second[2];
  CHECK(CALL(k_blend_dlpack, T(i32, a, 2), T(i32, b, 2), T(i32, total, 2), T(i32, first, 2),
             T(i32, second, 2)) == KILN_OK);
  CHECK(HOLDS(int32_t, total, 11, 18) && first[1] == 20 && second[1] == -2);
  CHECK(CALL(k_blend_dlpack, T(i32, a, 2), T(i32, b, 1), T(i32, total, 2), T(i32, first, 2),
             T(i32, second, 2)) == KILN_BAD_SHAPE);

  int16_t view[] = {1, 2, 0, 3, 4}, turned[8] = {0};
  CHECK(CALL(k_flip_dlpack, STRIDED(T(i16, view, 2, 2), 3, 1),
             STRIDED(T(i16, turned, 2, 2), 4, 1)) == KILN_OK);
  CHECK(HOLDS(int16_t, turned, 1, 3, 0, 0, 2, 4));
  CHECK(CALL(k_flip_dlpack, STRIDED(T(i16, view, 1, 5), 1, 1), T(i16, turned, 5, 1)) == KILN_OK);
  CHECK(HOLDS(int16_t, turned, 1, 2, 0, 3, 4));
  CHECK(CALL(k_flip_dlpack, STRIDED(T(i16, view, 2, 2), 1, 2), T(i16, turned, 2, 2)) ==
        KILN_BAD_STRIDES);
  CHECK(CALL(k_flip_dlpack, T(i16, view, 2, 2), STRIDED(T(i16, turned, 2, 2), 1LL << 32, 1)) ==
        KILN_BAD_STRIDES);
  CHECK(CALL(k_flip_dlpack, STRIDED(T(i16, view, 2, 2), 1, 1), T(i16, turned, 2, 2)) ==
        KILN_FAILED_CHECK);

  int64_t at[2], length = -1;
  DLTensor count = {.data = &length, .device = {kDLCPU, 0}, .dtype = i64};
  CHECK(CALL(k_positive_dlpack, T(i32, a, 2), T(i32, total, 2), T(i64, at, 2), &count) == KILN_OK);
  CHECK(length == 1 && total[0] == 1 && at[0] == 0);

  bool found[] = {false, false};
  int64_t ids[] = {3, 0, 4};
  CHECK(CALL(k_lookup_dlpack, T(i64, ids, 2), T(boolean, found, 2), T(f32, y, 2)) == KILN_OK);
  CHECK(HOLDS(float, y, 3, 0) && found[0] && !found[1]);
  CHECK(CALL(k_lookup_dlpack, T(i64, ids + 1, 2), T(boolean, found, 2), T(f32, y, 2)) ==
        KILN_BAD_INDEX);

  CHECK(CALL(k_product_grad_dlpack, T(f32, x, 2), T(f32, x + 2, 2), T(f32, x + 4, 2), NULL,
             T(f32, y, 2)) == KILN_OK);
  CHECK(HOLDS(float, y, 5, 12));
}

static void refuse_overlaps(void) {
  float a[8] = {0};
  CHECK(CALL(k_affine_dlpack, T(f32, a, 4), NULL, T(f32, a + 4, 4)) == KILN_OK);
  CHECK(CALL(k_affine_dlpack, T(f32, a, 4), T(f32, a, 4), T(f32, a + 4, 4)) == KILN_OK);
  CHECK(CALL(k_affine_dlpack, T(f32, a, 0), NULL, T(f32, a, 0)) == KILN_OK);
  CHECK(CALL(k_affine_dlpack, T(f32, a, 4), NULL, T(f32, a + 3, 4)) == KILN_OVERLAP);
  CHECK(CALL(k_affine_dlpack, T(f32, a + 1, 4), NULL, T(f32, a, 4)) == KILN_OVERLAP);
  CHECK(CALL(k_affine_dlpack, T(f32, a, 4), T(f32, a, 4), T(f32, a, 4)) == KILN_OVERLAP);
  int32_t b[5] = {0};
  CHECK(CALL(k_blend_dlpack, T(i32, b, 1), T(i32, b + 1, 1), T(i32, b + 2, 1), T(i32, b + 3, 1),
             T(i32, b + 3, 1)) == KILN_OVERLAP);
}

static int draw(int limit) {
  static uint32_t state = 1;
  state = state * 1664525 + 1013904223;
  return (int)(state >> 16) % limit;
}

// Views that interleave are refused exactly when they share an element.
static void compare_overlaps_with_marking(void) {
  int refused = 0;
  for (int round = 0; round < 20000; round++) {
    int16_t room[128] = {0};
    int rows = 1 + draw(4), columns = 1 + draw(4), from = draw(20), to = draw(20);
    int from_stride = columns + draw(12), to_stride = rows + draw(12);
    for (int i = 0; i < rows * columns; i++)
      room[from + i / columns * from_stride + i % columns] = 1;
    bool is_shared = false;
    for (int i = 0; i < rows * columns; i++)
      is_shared |= room[to + i / rows * to_stride + i % rows];
    CHECK(CALL(k_flip_dlpack, STRIDED(T(i16, room + from, rows, columns), from_stride, 1),
               STRIDED(T(i16, room + to, columns, rows), to_stride, 1)) ==
          (is_shared ? KILN_OVERLAP : KILN_OK));
    refused += is_shared;
  }
  CHECK(refused > 2000 && refused < 18000);
}

static double stored(const char *name, double real) {
  double all[16];
  CHECK(k_numbers_dlpack(NULL, TENSORS(T(f64, all, 16)), NUMBERS({name, .real = real})) == KILN_OK);
  return all[*name - 'a'];
}

static void pass_numbers(void) {
  double all[16];
  CHECK(CALL(k_numbers_dlpack, T(f64, all, 16)) == KILN_OK);
  CHECK(HOLDS(double, all, 1, -2, 3, 4, 5, 6, 7, 8, 9, -10, 11, 12, 13, -INFINITY, 15, 16));
  const double reals[] = {0.1, -1e-40, 1e-46, 0x1.000001p0, 0x1.000003p0, 1e39, 5e-324, -INFINITY};
  for (size_t i = 0; i < sizeof reals / sizeof *reals; i++)
    CHECK(stored("n", reals[i]) == (float)reals[i] && stored("p", reals[i]) == reals[i]);
  CHECK(stored("e", 65519) == 65504 && stored("e", 65520) == INFINITY);
  CHECK(stored("e", 0x1.8p-24) == 0x1p-23 && stored("f", 0x1.0100001p0) == 0x1.02p0);
  CHECK(isnan(stored("e", NAN)) && signbit(stored("f", -0.0)));

  int64_t ramp[2];
  const DLTensor *out[] = {T(i64, ramp, 2)};
  CHECK(k_ramp_dlpack(NULL, out, 1, NULL, 0) == KILN_BAD_ARGUMENTS);
  CHECK(k_ramp_dlpack(NULL, out, 1, NUMBERS({"start", .integer = 256})) == KILN_BAD_TYPE);
  CHECK(k_ramp_dlpack(NULL, out, 1, NUMBERS({"start", .integer = -1})) == KILN_BAD_TYPE);
  CHECK(k_ramp_dlpack(NULL, out, 1, NUMBERS({"start", .real = 1})) == KILN_BAD_TYPE);
  CHECK(k_ramp_dlpack(NULL, out, 1, NUMBERS({"down", .integer = 1}, {"start", .integer = 255})) ==
        KILN_OK);
  CHECK(HOLDS(int64_t, ramp, 255, 254));
}

// The library has GPU functions if `expected` is KILN_OK.
static void use_the_gpu(int32_t expected) {
  CudaContext context = NULL;
  CudaAddress address = 0;
  CHECK(cuInit(0) == CUDA_OK && cuDevicePrimaryCtxRetain(&context, 1) == CUDA_OK);
  CHECK(cuCtxSetCurrent(context) == CUDA_OK && cuMemAlloc_v2(&address, sizeof x) == CUDA_OK);
  CHECK(cuMemcpyHtoDAsync_v2(address, x, sizeof x, NULL) == CUDA_OK);
  DLTensor *here = on(kDLCUDA, 1, T(f32, (void *)address, 2, 2));
  DLTensor *elsewhere = on(kDLCUDA, 0, T(f32, (void *)address, 2, 2));
  CHECK(CALL(k_affine_dlpack, elsewhere, NULL, elsewhere) == KILN_BAD_DEVICE);
  CHECK(CALL(k_affine_dlpack, here, NULL, elsewhere) == KILN_BAD_DEVICE);
  CHECK(CALL(k_affine_dlpack, here, NULL, here) == expected);
  CHECK(cuMemcpyDtoHAsync_v2(y, address, sizeof y, NULL) == CUDA_OK);
  CHECK(cuStreamSynchronize(NULL) == CUDA_OK);
  CHECK(expected == KILN_OK ? HOLDS(float, y, 2, 4, 6, 8, 5) : HOLDS(float, y, 1, 2, 3, 4, 5));
}

int main(int count, char **words) {
  pick_generics();
  refuse_what_does_not_fit();
  pass_every_kind_of_tensor();
  refuse_overlaps();
  compare_overlaps_with_marking();
  pass_numbers();
  use_the_gpu(count > 1 && strcmp(words[1], "gpu") == 0 ? KILN_OK : KILN_BAD_DEVICE);
  return 0;
}
