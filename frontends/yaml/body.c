// YAML gets in the way of a body twice. It takes a line with ': ' in a list for a mapping, and
// outside '|' it folds line breaks into spaces. Both are undone here.
#include "frontends/yaml/body.h"

#include <string.h>

#include "frontends/lang/parser.h"

typedef struct BodyWriter {
  Text text;
  LIST(Spot) spots;
  Spot end; // of what was written last
  bool ends_at_commas;
} BodyWriter;

static void write_byte(BodyWriter *writer, char byte) {
  text_append(&writer->text, &byte, 1);
  PUSH(writer->text.arena, writer->spots, writer->end);
}

static void start_line(BodyWriter *writer, int depth) {
  write_byte(writer, '\n');
  for (int i = 0; i < depth; i++)
    write_byte(writer, ' ');
}

static void write_scalar(BodyWriter *writer, const Snippet *scalar, int depth) {
  for (int i = 0; i < scalar->length; i++) {
    writer->end = scalar->spots[i];
    if (scalar->text[i] == '\n')
      start_line(writer, depth);
    else
      write_byte(writer, scalar->text[i]);
  }
  writer->end = scalar->spots[scalar->length];
  writer->ends_at_commas |= scalar->ends_at_commas;
}

static bool is_one_line(const Yaml *node) {
  return node->kind == YAML_SCALAR && !strchr(node->scalar.text, '\n');
}

// Each item starts a line, and each key with what follows it. More than one line is a block.
static void write_lines(BodyWriter *writer, const Yaml *node, int depth) {
  if (node->kind == YAML_SCALAR) {
    start_line(writer, depth);
    write_scalar(writer, &node->scalar, depth);
  }
  FOR_EACH (entry, node->entries) {
    if (entry.key) {
      write_lines(writer, entry.key, depth);
      write_byte(writer, ':');
    }
    if (entry.key && is_one_line(entry.value))
      write_scalar(writer, &entry.value->scalar, depth);
    else
      write_lines(writer, entry.value, depth + (entry.key || entry.value->kind == YAML_LIST));
  }
}

// One way to read the text, with its own messages.
typedef struct BodyReading {
  Snippet snippet;
  Diagnostics diagnostics;
  StatementBlock block;
} BodyReading;

static void parse_reading(void *state) {
  BodyReading *reading = state;
  parse_body(&reading->diagnostics, &reading->snippet, &reading->block);
}

static BodyReading try_reading(Arena *arena, Snippet snippet) {
  BodyReading reading = {snippet, {.arena = arena}, {0}};
  diagnostics_try(&reading.diagnostics, parse_reading, &reading);
  return reading;
}

static StatementBlock accept_reading(Diagnostics *diagnostics, const BodyReading *reading) {
  FOR_EACH (message, reading->diagnostics.list)
    report(diagnostics, message.severity, message.position, "%s", message.message);
  if (reading->diagnostics.error_count)
    give_up(diagnostics);
  return reading->block;
}

static bool fails_later(const BodyReading *first, const BodyReading *second) {
  Position a = first->diagnostics.list.items[0].position;
  Position b = second->diagnostics.list.items[0].position;
  return a.line != b.line ? a.line > b.line : a.column > b.column;
}

// The text with the lines that it has in the file. `swallowed` becomes the first of those that
// folding has made part of a comment.
static Snippet unfold(Arena *arena, Snippet snippet, Position *swallowed) {
  char *text = arena_string(arena, snippet.text, (size_t)snippet.length);
  bool in_comment = false;
  bool in_indentation = true;
  for (int i = 0; i < snippet.length; i++) {
    in_comment = text[i] == '#' || (in_comment && text[i] != '\n');
    in_indentation = text[i] == '\n' || (in_indentation && (text[i] == ' ' || text[i] == '\t'));
    if (text[i] != ' ' || in_indentation || snippet.spots[i + 1].line <= snippet.spots[i].line)
      continue;
    text[i] = '\n';
    if (in_comment && text[i + 1] != '#' && !swallowed->source)
      *swallowed = snippet_position(&snippet, i + 1);
  }
  snippet.text = text;
  return snippet;
}

// What YAML says comes first, because programs that write YAML fold long lines at any space.
static StatementBlock parse_either_way(Diagnostics *diagnostics, Snippet snippet) {
  Position swallowed = NOWHERE;
  Snippet lines = unfold(diagnostics->arena, snippet, &swallowed);
  BodyReading folded = try_reading(diagnostics->arena, snippet);
  bool is_valid = !folded.diagnostics.error_count;
  if (is_valid && !swallowed.source)
    return accept_reading(diagnostics, &folded);
  BodyReading unfolded = try_reading(diagnostics->arena, lines);
  if (is_valid && !unfolded.diagnostics.error_count)
    fail(diagnostics, swallowed,
         "YAML folds this line into the comment before it; write the body under 'body: |'");
  bool is_better =
      !unfolded.diagnostics.error_count || (!is_valid && fails_later(&unfolded, &folded));
  return accept_reading(diagnostics, is_better ? &unfolded : &folded);
}

StatementBlock body_read(Diagnostics *diagnostics, const Yaml *body) {
  if (body->kind == YAML_MAPPING)
    fail(diagnostics, body->position, "expected statements; write them under 'body: |'");
  BodyWriter writer = {.text = {.arena = diagnostics->arena},
                       .end = {body->position.line, body->position.column}};
  write_lines(&writer, body, 0);
  PUSH(diagnostics->arena, writer.spots, writer.end);
  return parse_either_way(diagnostics, (Snippet){body->position.source, text_string(&writer.text),
                                                 (int)writer.text.length, writer.spots.items,
                                                 writer.ends_at_commas});
}
