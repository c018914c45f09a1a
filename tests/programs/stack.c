// Makes a program's first calls of the library k from a thread of its own, and prints the most
// stack that one has used. The stack is filled with a pattern, which the calls then write over.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kiln/runtime.h"

enum { SIDE = 512, STACK_BYTES = 1 << 20, PATTERN = 0xa5 };

typedef int32_t Binary(const kiln_context *, const float *, const float *, float *, int64_t,
                       int64_t, int64_t);
Binary k_product, k_attend;

static _Alignas(4096) unsigned char stack[STACK_BYTES];
static float x[SIDE * SIDE], y[SIDE * SIDE];

static void *call(void *unused) {
  const int32_t threads[] = {0, 1, 256};
  for (size_t i = 0; i < sizeof threads / sizeof *threads; i++) {
    kiln_context context = {.size = sizeof context, .threads = threads[i]};
    if (k_product(&context, x, x, y, SIDE, SIDE, SIDE) ||
        k_attend(&context, x, x, y, SIDE, 64, SIDE))
      exit(EXIT_FAILURE);
  }
  const unsigned char *deepest = stack;
  while (*deepest == PATTERN)
    deepest++;
  printf("%td\n", (const unsigned char *)__builtin_frame_address(0) - deepest);
  return unused;
}

int main(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, memset(stack, PATTERN, sizeof stack), sizeof stack);
  return pthread_create(&thread, &attributes, call, NULL) || pthread_join(thread, NULL);
}
