// Each value's name has a word, or a mapping of directives, in which `cpu` and `gpu` hold the same
// again:
//
//     blur_x: {cpu: {compute_at: out.x}, gpu: inline}
//     out: {tile: {y: 32, x: 256}, vectorize: x, parallel: y}
#include "frontends/yaml/schedule.h"

#include <stdlib.h>
#include <string.h>

#include "frontends/lang/parser.h"

typedef struct DirectiveReader {
  Diagnostics *diagnostics;
  ScheduleSyntax schedule;
  DirectiveSyntax current; // what the keys around have said
} DirectiveReader;

static const char *expect_text(const DirectiveReader *reader, const Yaml *node,
                               const char *wanted) {
  if (node->kind != YAML_SCALAR)
    fail(reader->diagnostics, node->position, "expected %s", wanted);
  return node->scalar.text;
}

static AxisSyntax parse_axis(const DirectiveReader *reader, const char *text, Position position) {
  enum { BEYOND_ANY_RANK = 1000 };
  char *end = NULL;
  long place = strtol(text, &end, 10);
  if (*text && !*end && place > -BEYOND_ANY_RANK && place < BEYOND_ANY_RANK)
    return (AxisSyntax){.place = (int)place, .position = position};
  if (!is_identifier(text))
    fail(reader->diagnostics, position,
         "'%s' is no axis; give an index of the statement, such as i, or a position from 0", text);
  return (AxisSyntax){text, .position = position};
}

static void add_axis(DirectiveReader *reader, const Yaml *node, const Yaml *size) {
  AxisSyntax axis =
      parse_axis(reader, expect_text(reader, node, "an axis, such as i or 0"), node->position);
  if (size) {
    expect_text(reader, size, "a size, such as 32");
    axis.size = parse_expression(reader->diagnostics, &size->scalar);
  }
  PUSH(reader->diagnostics->arena, reader->current.axes, axis);
}

static void read_flag(DirectiveReader *reader, const Yaml *value) {
  const char *text = value ? expect_text(reader, value, "true") : "true";
  if (strcmp(text, "true") != 0 && strcmp(text, "True") != 0)
    fail(reader->diagnostics, value->position,
         "expected true; leave the key out to let kiln decide");
}

static void read_loop(DirectiveReader *reader, const Yaml *value) {
  const char *text = expect_text(reader, value, "a value and one of its axes, as in out.y");
  const char *dot = strchr(text, '.');
  reader->current.consumer =
      dot ? arena_string(reader->diagnostics->arena, text, dot - text) : text;
  if (!is_identifier(reader->current.consumer))
    fail(reader->diagnostics, value->position, "expected a value and one of its axes, as in out.y");
  if (dot)
    PUSH(reader->diagnostics->arena, reader->current.axes,
         parse_axis(reader, dot + 1, value->position));
}

static void read_sizes(DirectiveReader *reader, const Yaml *value) {
  if (value->kind != YAML_MAPPING || !value->entries.count)
    fail(reader->diagnostics, value->position,
         "expected axes with their sizes, as in {y: 32, x: 256}");
  FOR_EACH (entry, value->entries)
    add_axis(reader, entry.key, entry.value);
}

static void read_one_axis(DirectiveReader *reader, const Yaml *value) {
  if (value->kind == YAML_SCALAR) {
    add_axis(reader, value, NULL);
    return;
  }
  if (value->kind != YAML_MAPPING || value->entries.count != 1)
    fail(reader->diagnostics, value->position,
         "expected one axis, alone or with a size, as in x or {x: 16}");
  read_sizes(reader, value);
}

static void read_axes(DirectiveReader *reader, const Yaml *value) {
  if (value->kind == YAML_SCALAR)
    add_axis(reader, value, NULL);
  else if (value->kind != YAML_LIST)
    fail(reader->diagnostics, value->position, "expected a list of axes, as in [y, x]");
  FOR_EACH (entry, value->entries)
    add_axis(reader, entry.value, NULL);
}

// Users cannot write the kinds that have none.
static void (*const readers[DIRECTIVE_COUNT])(DirectiveReader *, const Yaml *) = {
    [DIRECTIVE_STORE] = read_flag,         [DIRECTIVE_INLINE] = read_flag,
    [DIRECTIVE_COMPUTE_AT] = read_loop,    [DIRECTIVE_TILE] = read_sizes,
    [DIRECTIVE_VECTORIZE] = read_one_axis, [DIRECTIVE_UNROLL] = read_one_axis,
    [DIRECTIVE_PARALLEL] = read_axes,      [DIRECTIVE_ORDER] = read_axes,
    [DIRECTIVE_LAYOUT] = read_axes};

static DirectiveKind find_kind(const DirectiveReader *reader, const Yaml *word) {
  Suggestion suggestion = {.word = word->scalar.text};
  Text all = {.arena = reader->diagnostics->arena};
  for (DirectiveKind kind = 0; kind < DIRECTIVE_COUNT; kind++) {
    const char *name = directive_info(kind)->name;
    if (!readers[kind])
      continue;
    if (strcmp(name, suggestion.word) == 0)
      return kind;
    suggestion_offer(&suggestion, name);
    text_format(&all, "%s%s", all.length ? ", " : "; the directives are ", name);
  }
  fail(reader->diagnostics, word->position, "unknown directive '%s'%s", suggestion.word,
       suggestion.best ? suggestion_text(&suggestion, all.arena) : text_string(&all));
}

// Why one value cannot have both, or NULL.
static const char *conflict(DirectiveKind first, DirectiveKind second) {
  if (first == DIRECTIVE_INLINE)
    return "an inlined value has no memory and no loops of its own";
  if (first != DIRECTIVE_COMPUTE_AT)
    return NULL;
  if (second == DIRECTIVE_PARALLEL)
    return "one thread computes each block";
  bool needs_buffer = second == DIRECTIVE_STORE || second == DIRECTIVE_LAYOUT;
  return needs_buffer ? "only one block of the value exists at a time" : NULL;
}

static void refuse_conflict(const DirectiveReader *reader, const DirectiveSyntax *earlier) {
  const DirectiveSyntax *own = &reader->current;
  const char *reason = earlier->kind == own->kind ? "it is said twice for one kind of target"
                       : conflict(earlier->kind, own->kind) ? conflict(earlier->kind, own->kind)
                                                            : conflict(own->kind, earlier->kind);
  if (reason && devices_meet(earlier->device, own->device))
    fail(reader->diagnostics, own->position, "'%s' cannot have both '%s' and '%s', as %s",
         own->value, directive_info(earlier->kind)->name, directive_info(own->kind)->name, reason);
}

static void read_directive(DirectiveReader *reader, const Yaml *word, const Yaml *value) {
  DirectiveSyntax around = reader->current;
  reader->current.kind = find_kind(reader, word);
  reader->current.position = word->position;
  if (!value && readers[reader->current.kind] != read_flag)
    fail(reader->diagnostics, word->position, "'%s' needs more, as in {%s: %s}", word->scalar.text,
         word->scalar.text, reader->current.kind == DIRECTIVE_COMPUTE_AT ? "out.y" : "...");
  readers[reader->current.kind](reader, value);
  FOR_EACH_REVERSED (earlier, reader->schedule) {
    if (earlier.value != around.value)
      break;
    refuse_conflict(reader, &earlier);
  }
  PUSH(reader->diagnostics->arena, reader->schedule, reader->current);
  reader->current = around;
}

static Device device_of(const Yaml *key) {
  for (Device device = DEVICE_CPU; device < DEVICE_COUNT; device++)
    if (strcmp(key->scalar.text, device_name(device)) == 0)
      return device;
  return DEVICE_ANY;
}

static void read_directives(DirectiveReader *reader, const Yaml *node) {
  if (node->kind == YAML_SCALAR)
    read_directive(reader, node, NULL);
  else if (node->kind != YAML_MAPPING || !node->entries.count)
    fail(reader->diagnostics, node->position,
         "expected store, inline, or directives such as {tile: {y: 32}, vectorize: x}");
  FOR_EACH (entry, node->entries) {
    if (reader->current.device != DEVICE_ANY || device_of(entry.key) == DEVICE_ANY) {
      read_directive(reader, entry.key, entry.value);
      continue;
    }
    reader->current.device = device_of(entry.key);
    read_directives(reader, entry.value);
    reader->current.device = DEVICE_ANY;
  }
}

ScheduleSyntax schedule_read(Diagnostics *diagnostics, const Yaml *mapping) {
  DirectiveReader reader = {.diagnostics = diagnostics};
  FOR_EACH (entry, mapping->entries) {
    reader.current =
        (DirectiveSyntax){entry.key->scalar.text, .value_position = entry.key->position};
    read_directives(&reader, entry.value);
  }
  return reader.schedule;
}
