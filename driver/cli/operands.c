// A name that the file lacks is bad input, and a word of the wrong form a bad command line.
#include "driver/cli/operands.h"

#include <string.h>

#include "driver/pipeline.h"

Functions read_first_operand(CommandLine *line, Pipeline *pipeline) {
  return loader_read(&pipeline->loader, (Names){command_line_files(line).items, 1, 0});
}

Functions functions_from_option(CommandLine *line, const Option *option, Functions functions,
                                Names ops) {
  Diagnostics *diagnostics = line->diagnostics;
  Arena *arena = diagnostics->arena;
  const char *path = line->operands.items[0];
  Names wanted = option_values(line, option), names = {0};
  Functions chosen = {0};
  FOR_EACH (function, functions) {
    names_add(arena, &ops, function->op);
    PUSH(arena, names, function_name(function));
    if (!wanted.count || names_contain(wanted, function->op) || names_contain(wanted, LAST(names)))
      PUSH(arena, chosen, function);
  }
  if (!ops.count)
    fail(diagnostics, NOWHERE, "'%s' has no op", path);
  FOR_EACH (op, wanted)
    if (!names_contain(ops, op) && !names_contain(names, op))
      fail(diagnostics, NOWHERE, "'%s' has no op '%s'%s", path, op, names_advice(arena, ops, op));
  return chosen;
}

Bindings bindings_from_words(CommandLine *line, Names words, const char *expected) {
  Arena *arena = line->diagnostics->arena;
  Bindings bindings = {0};
  Names names = {0};
  FOR_EACH (word, words) {
    const char *equals = strchr(word, '=');
    if (!equals || equals == word || !equals[1])
      fail_usage(line, "expected %s, not '%s'", expected, word);
    ArgumentBinding binding = {arena_string(arena, word, (size_t)(equals - word)), equals + 1};
    if (names_contain(names, binding.name))
      fail_usage(line, "'%s' is given twice", binding.name);
    PUSH(arena, names, binding.name);
    PUSH(arena, bindings, binding);
  }
  return bindings;
}

Bindings bindings_from_operands(CommandLine *line, const char *forms) {
  Names operands = command_line_files(line);
  return bindings_from_words(
      line, (Names){operands.items + 1, operands.count - 1, 0},
      arena_format(line->diagnostics->arena, "%s after the description", forms));
}
