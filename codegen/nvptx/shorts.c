// NVIDIA's assembler (13.0) negates an s16 in a register of 32 bits, and takes the result to be in
// range. So the negative and the magnitude of -32768 compare and widen as 32768. LLVM makes these
// instructions out of many others, so they are replaced in its output.
#include <string.h>

#include "codegen/nvptx/nvptx.h"

// A subtraction becomes a negation once the assembler finds that it is from 0.
static const char *const suspects[] = {"\tneg.s16 ", "\tabs.s16 ", "\tsub.s16 "};

static const char *take_operand(Arena *arena, const char **rest) {
  const char *start = *rest + strspn(*rest, " \t,");
  *rest = start + strcspn(start, ",;");
  return arena_string(arena, start, (size_t)(*rest - start));
}

static void write_wide(const char *line, const char *suspect, Text *out) {
  const char *rest = line + strlen(suspect);
  const char *result = take_operand(out->arena, &rest);
  int count = 0;
  text_put(out, "\t{ .reg .s32 %wide<2>;");
  while (*rest != ';')
    text_format(out, " cvt.s32.s16 %%wide%d, %s;", count++, take_operand(out->arena, &rest));
  text_format(out, " %.3s.s32 %%wide0, %%wide0%s; cvt.u16.u32 %s, %%wide0; }\n", suspect + 1,
              count > 1 ? ", %wide1" : "", result);
}

void widen_shorts(const char *ptx, Text *out) {
  while (*ptx) {
    size_t length = strcspn(ptx, "\n");
    length += ptx[length] == '\n';
    const char *found = NULL;
    for (int i = 0; i < COUNT_OF(suspects); i++)
      found = strncmp(ptx, suspects[i], strlen(suspects[i])) == 0 ? suspects[i] : found;
    found ? write_wide(ptx, found, out) : text_append(out, ptx, length);
    ptx += length;
  }
}
