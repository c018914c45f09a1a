// Built-in functions that order elements.
#include "ir/functions/sorting.h"

#include <string.h>

#include "frontends/lang/builtins.h"

// The place among `words` of a string argument; 0 if it is not given.
static int read_word(const Call *call, const char *name, const char *const *words, int count) {
  const Object *word = named_argument(call, name);
  Text choices = {.arena = call->scope->ir->arena};
  for (int i = 0; i < count; i++) {
    if (!word || (word->kind == OBJECT_STRING && strcmp(word->string, words[i]) == 0))
      return i;
    text_format(&choices, "%s'%s'", !i ? "" : i < count - 1 ? ", " : " or ", words[i]);
  }
  fail_at(call->scope, word->position, "%s must be %s", name, text_string(&choices));
}

static Value ordered_argument(const Call *call, int at) {
  Value value = value_argument(call, at);
  if (type_is_complex(value.type))
    fail_at(call->scope, call->arguments[at].position,
            "complex numbers have no order for %s; give it their abs or their real parts",
            call->builtin->name);
  return value;
}

static Object call_search(const Call *call) {
  static const char *const sides[] = {"left", "right"};
  return call_result(call, value_search_sorted(call->builder, ordered_argument(call, 0),
                                               ordered_argument(call, 1),
                                               read_word(call, "side", sides, COUNT_OF(sides))));
}

const Builtin sorting_builtins[] = {
    {"searchsorted", call_search, 2, {"a", "v", "side"}, 0, GIVES_WAY_TO_OPS},
    {0},
};
