// Holds the examples to plain C. Only the first page of each cache may be touched, so an op that
// reads or writes more of one than it says dies here.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kiln/runtime.h"
#include "pages.h"

typedef const float *In;
int32_t all_block(const kiln_context *, In x, In attention_norm, In qkv, In projection,
                  In feed_forward_norm, In gate, In up, In down, uint16_t *keys, uint16_t *values,
                  float *y, int64_t T, int64_t E, int64_t H, int64_t HALF, int64_t F,
                  int64_t CAPACITY, int64_t pos);
int32_t all_pack(const kiln_context *, In weights, uint8_t *codes, uint16_t *scales, int64_t M,
                 int64_t B);
int32_t all_matvec(const kiln_context *, const uint8_t *codes, const uint16_t *scales, In x,
                   float *y, int64_t M, int64_t B);
typedef int32_t Update(const kiln_context *, In rows, uint16_t *cache, int64_t T, int64_t D,
                       int64_t CAPACITY, int64_t pos);
Update all_append, all_accumulate;
int32_t all_place(const kiln_context *, In rows, const int32_t *slots, uint16_t *cache, int64_t T,
                  int64_t D, int64_t CAPACITY);
int32_t all_exchange(const kiln_context *, In rows, uint16_t *cache, float *old, int64_t T,
                     int64_t D, int64_t CAPACITY, int64_t pos);

enum { TOKENS = 7, WIDTH = 20, HEADS = 3, HEAD = 6, HIDDEN = 33, CAPACITY = 1 << 20 };

static void check(bool holds, const char *what) {
  if (!holds) {
    fprintf(stderr, "wrong: %s\n", what);
    exit(1);
  }
}

static uint16_t *map_caches(int count, size_t row) {
  size_t bytes = CAPACITY * row * sizeof(uint16_t);
  char *caches = reserve_pages(count * bytes);
  for (int i = 0; i < count; i++)
    check(caches && open_pages(caches + i * bytes, PAGE, true), "pages");
  return (uint16_t *)caches;
}

static void fill(float *numbers, size_t bytes) {
  static uint32_t state = 1;
  for (size_t i = 0; i < bytes / sizeof *numbers; i++) {
    state = state * 1664525 + 1013904223;
    numbers[i] = (float)(state >> 8) * 0x1p-24F - 0.5F;
  }
}

static struct {
  float norms[2][WIDTH], qkv[3][HEADS][HEAD][WIDTH], projection[WIDTH][HEADS * HEAD];
  float gate[HIDDEN][WIDTH], up[HIDDEN][WIDTH], down[WIDTH][HIDDEN];
} model;

static float dot(const float *a, const float *b, int count) {
  float sum = 0;
  for (int i = 0; i < count; i++)
    sum += a[i] * b[i];
  return sum;
}

static void normalize(const float *x, const float *weight, float *y) {
  for (int i = 0; i < WIDTH; i++)
    y[i] = x[i] * weight[i] / sqrtf(dot(x, x, WIDTH) / WIDTH + 1e-6F);
}

static void rotate(float *head, int position) {
  for (int i = 0; i < HEAD / 2; i++) {
    float angle = (float)position * powf(10000, -2.0F * (float)i / HEAD);
    float first = head[i];
    head[i] = first * cosf(angle) - head[i + HEAD / 2] * sinf(angle);
    head[i + HEAD / 2] = first * sinf(angle) + head[i + HEAD / 2] * cosf(angle);
  }
}

static void attend(const float *normal, int head, int position, float *mixed) {
  static float past[HEADS][TOKENS][3][HEAD];
  float(*own)[HEAD] = past[head][position];
  for (int i = 0; i < 3 * HEAD; i++)
    own[i / HEAD][i % HEAD] = dot(normal, model.qkv[i / HEAD][head][i % HEAD], WIDTH);
  rotate(own[0], position);
  rotate(own[1], position);
  float total = 0;
  for (int token = 0; token <= position; token++) {
    float weight = expf(dot(own[0], past[head][token][1], HEAD) / sqrtf(HEAD));
    total += weight;
    for (int i = 0; i < HEAD; i++)
      mixed[i] += weight * past[head][token][2][i];
  }
  for (int i = 0; i < HEAD; i++)
    mixed[i] /= total;
}

static void run_token(float *x, int position) {
  float normal[WIDTH];
  float mixed[HEADS * HEAD] = {0};
  float hidden[HIDDEN];
  normalize(x, model.norms[0], normal);
  for (int head = 0; head < HEADS; head++)
    attend(normal, head, position, &mixed[(size_t)head * HEAD]);
  for (int i = 0; i < WIDTH; i++)
    x[i] += dot(mixed, model.projection[i], HEADS * HEAD);
  normalize(x, model.norms[1], normal);
  for (int i = 0; i < HIDDEN; i++) {
    float gate = dot(normal, model.gate[i], WIDTH);
    hidden[i] = gate / (1 + expf(-gate)) * dot(normal, model.up[i], WIDTH);
  }
  for (int i = 0; i < WIDTH; i++)
    x[i] += dot(hidden, model.down[i], HIDDEN);
}

static void check_transformer(void) {
  float x[TOKENS][WIDTH];
  float y[TOKENS][WIDTH];
  fill((float *)&model, sizeof model);
  fill((float *)x, sizeof x);
  uint16_t *keys = map_caches(HEADS, HEAD);
  uint16_t *values = map_caches(HEADS, HEAD);
  for (int pos = 0, count = 4; pos < TOKENS; pos += count, count = count / 2)
    check(all_block(NULL, x[pos], model.norms[0], **model.qkv[0], *model.projection, model.norms[1],
                    *model.gate, *model.up, *model.down, keys, values, y[pos], count, WIDTH, HEADS,
                    HEAD / 2, HIDDEN, CAPACITY, pos) == KILN_OK,
          "block's status");
  for (int token = 0; token < TOKENS; token++) {
    run_token(x[token], token);
    for (int i = 0; i < WIDTH; i++)
      check(fabsf(y[token][i] - x[token][i]) < 2e-3F, "block"); // its cache is f16
  }
}

static void check_quantized(void) {
  enum { ROWS = 5, BLOCKS = 3, COLUMNS = 32 * BLOCKS };
  float weights[ROWS][COLUMNS];
  float x[COLUMNS];
  float y[ROWS];
  uint8_t codes[ROWS][BLOCKS][16];
  uint16_t scales[ROWS][BLOCKS];
  fill((float *)weights, sizeof weights);
  fill(x, sizeof x);
  check(all_pack(NULL, *weights, **codes, *scales, ROWS, BLOCKS) == KILN_OK &&
            all_matvec(NULL, **codes, *scales, x, y, ROWS, BLOCKS) == KILN_OK,
        "the status of pack or matvec");
  for (int i = 0; i < ROWS; i++) {
    float unpacked[COLUMNS];
    for (int j = 0; j < COLUMNS; j++) {
      float scale = ldexpf((float)(1024 + scales[i][j / 32] % 1024), scales[i][j / 32] / 1024 - 25);
      unpacked[j] = scale * (float)((codes[i][j / 32][j % 16] >> j % 32 / 16 * 4 & 15) - 8);
      check(fabsf(unpacked[j] - weights[i][j]) <= 0.501F * scale, "pack");
    }
    check(fabsf(y[i] - dot(unpacked, x, COLUMNS)) < 1e-5F, "matvec");
  }
}

static void check_partial_stores(void) {
  uint16_t *cache = map_caches(1, 2);
  const float rows[] = {1, 2, 257, 4};
  float old[4];
  check(all_append(NULL, rows, cache, 2, 2, CAPACITY, 1) == KILN_OK &&
            all_accumulate(NULL, rows, cache, 1, 2, CAPACITY, 2) == KILN_OK &&
            all_place(NULL, rows, (int32_t[]){3, -1}, cache, 2, 2, CAPACITY) == KILN_OK &&
            all_exchange(NULL, rows, cache, old, 1, 2, CAPACITY, 2) == KILN_OK,
        "the status of a partial store");
  const uint16_t wanted[] = {0x3f80, 0x4000, 0x3f80, 0x4000, 0x4000,
                             0x4080, 0x3f80, 0x4000, 0x3dcd, 0};
  check(memcmp(cache, wanted, sizeof wanted) == 0 && old[0] == 257 && old[1] == 8, "the cache");
}

int main(void) {
  check_transformer();
  check_quantized();
  check_partial_stores();
  return 0;
}
