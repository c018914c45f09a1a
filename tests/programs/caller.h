// What caller.c reads and writes. A call is a CallHead, and then for each parameter a CallValue and
// any bytes of a tensor. The answer is a status of 64 bits, and the bytes of each written tensor.
#ifndef KILN_TESTS_PROGRAMS_CALLER_H
#define KILN_TESTS_PROGRAMS_CALLER_H

#include <stdint.h>

typedef struct CallHead {
  uint64_t threads;
  uint64_t is_at_end; // tensors touch the closed page after them, and else the one before
  uint64_t count;
} CallHead;

enum { VALUE_IS_NUMBER, VALUE_IS_READ, VALUE_IS_WRITTEN };
enum { PASS_VALUE, PASS_ADDRESS, PASS_NOTHING }; // the first item of a list passes its address

typedef struct CallValue {
  uint64_t kind, passing;
  uint64_t word; // the number, or a tensor's bytes
} CallValue;

#endif
