// Makes the calls that come on its standard input, for tests that run on another machine than it.
#undef NDEBUG
#include "tests/programs/caller.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "kiln/runtime.h"
#include "tests/programs/pages.h"

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

int32_t program(const kiln_context *context, const uint64_t *words) __asm__("program.packed");

enum { MOST_VALUES = 1024 };

static size_t whole_pages(size_t bytes) {
  return (bytes + PAGE - 1) / PAGE * PAGE;
}

static char *read_tensor(CallValue value, bool is_at_end) {
  size_t inside = whole_pages(value.word);
  char *start = reserve_pages(inside + (size_t)2 * PAGE) + PAGE;
  assert(open_pages(start, inside, true));
  char *data = start + (is_at_end ? inside - value.word : 0);
  assert(fread(data, 1, value.word, stdin) == value.word);
  assert(open_pages(start, inside, value.kind == VALUE_IS_WRITTEN));
  return data;
}

static void make_call(CallHead head) {
  static CallValue values[MOST_VALUES];
  static uint64_t own[MOST_VALUES], words[MOST_VALUES];
  assert(head.count <= MOST_VALUES);
  for (size_t i = 0, passed = 0; i < head.count; i++) {
    assert(fread(&values[i], sizeof *values, 1, stdin) == 1);
    own[i] = values[i].kind == VALUE_IS_NUMBER ? values[i].word
                                               : (uintptr_t)read_tensor(values[i], head.is_at_end);
    if (values[i].passing != PASS_NOTHING)
      words[passed++] = values[i].passing == PASS_VALUE ? own[i] : (uintptr_t)&own[i];
  }
  int64_t status = program(
      &(kiln_context){.size = sizeof(kiln_context), .threads = (int32_t)head.threads}, words);
  fwrite(&status, sizeof status, 1, stdout);
  for (size_t i = 0; i < head.count; i++) {
    if (values[i].kind == VALUE_IS_WRITTEN)
      fwrite((char *)own[i], 1, values[i].word, stdout);
    if (values[i].kind != VALUE_IS_NUMBER)
      free_pages((char *)(own[i] / PAGE * PAGE - PAGE),
                 whole_pages(values[i].word) + (size_t)2 * PAGE);
  }
  fflush(stdout);
}

int main(void) {
#ifdef _WIN32
  _setmode(_fileno(stdin), _O_BINARY);
  _setmode(_fileno(stdout), _O_BINARY);
#endif
  for (CallHead head; fread(&head, sizeof head, 1, stdin) == 1;)
    make_call(head);
  return 0;
}
