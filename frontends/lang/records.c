// A tensor becomes one of the function's consts when it is first named.
#include "frontends/lang/records.h"

#include <string.h>

#include "frontends/foreign.h"
#include "ir/numpy/complex.h"
#include "ir/numpy/literals.h"
#include "ir/tensor/consts.h"

Object object_of_const(Scope *scope, const char *name, const Array *data) {
  Tensor *tensor = function_const(scope->builder.function, name, data);
  return object_of_value(scope, type_is_complex(data->type) ? value_of_interleaved(tensor)
                                                            : value_of_tensor(tensor));
}

static Object object_of_text(Scope *scope, const char *text) {
  Scalar number;
  if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0)
    return object_of_bool(scope, *text == 't');
  if (scalar_parse(TYPE_I64, text, &number))
    return object_of_value(scope, literal_integer(&scope->builder, (int64_t)number.bits));
  if (strchr("-0123456789", *text) && scalar_parse(TYPE_F64, text, &number))
    return object_of_value(scope, literal_float(&scope->builder, scalar_to_double(number)));
  return (Object){OBJECT_STRING, scope->ir->position, .string = text};
}

Object object_of_record(Scope *scope, const Record *record) {
  Arena *arena = scope->ir->arena;
  if (record->problem)
    fail_at(scope, scope->ir->position, "'%s' %s", record->path, record->problem);
  if (record->tensor)
    return object_of_const(scope, foreign_identifier(arena, record->path), record->tensor);
  if (record->text)
    return object_of_text(scope, record->text);
  if (!record->is_list || record->members.count > MAX_TUPLE)
    return (Object){record->members.count ? OBJECT_RECORD : OBJECT_NONE, scope->ir->position,
                    .record = record};
  Objects items = {0};
  for (int i = 0; i < record->members.count; i++)
    PUSH(arena, items,
         object_of_record(scope, map_get_named(&record->by_key, arena_format(arena, "%d", i))));
  return object_of_tuple(scope, items);
}

// Goes down as far as it can, and leaves the rest of the key.
static const Record *descend(Arena *arena, const Record *record, const char **key) {
  for (const Record *member; **key; record = member) {
    const char *part =
        map_get_named(&record->by_key, *key) ? *key : arena_string(arena, *key, strcspn(*key, "."));
    if (!(member = map_get_named(&record->by_key, part)))
      break;
    *key += strlen(part) + ((*key)[strlen(part)] == '.');
  }
  return record;
}

Object record_member(Scope *scope, const Record *record, const char *key, Position position) {
  enum { MOST_LISTED = 8 };
  Arena *arena = scope->ir->arena;
  record = descend(arena, record, &key);
  scope->ir->position = position;
  if (!*key)
    return object_of_record(scope, record);
  Suggestion suggestion = {.word = arena_string(arena, key, strcspn(key, "."))};
  Text known = {.arena = arena};
  FOR_EACH (member, record->members) {
    suggestion_offer(&suggestion, member->key);
    if (member_at <= MOST_LISTED)
      text_format(&known, "%s%s", member_at ? ", " : "; it has ",
                  member_at < MOST_LISTED ? member->key : "...");
  }
  const char *advice = suggestion_text(&suggestion, arena);
  fail_at(scope, position, "'%s' has no '%s'%s", record->path, suggestion.word,
          *advice ? advice : text_string(&known));
}
