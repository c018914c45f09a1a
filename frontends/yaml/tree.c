// Builds the tree from libyaml's events, so that limits apply before the work is done.
#include "frontends/yaml/tree.h"

#include <string.h>
#include <yaml.h>

#include "frontends/yaml/cursor.h"
#include "frontends/yaml/mending.h"
#include "frontends/yaml/source.h"
#include "ir/support/map.h"

typedef struct YamlReader {
  Diagnostics *diagnostics;
  Arena *arena;
  yaml_parser_t parser;
  yaml_event_t event; // the latest
  Cursor cursor;      // at its start
  size_t unsettled;   // the first character that may be to blame for a mistake in syntax
  int depth, flow_depth;
  Map anchors;
  const Yaml *root;
} YamlReader;

static const char *advice_for(const YamlReader *reader, const char *text) {
  const char *problem = reader->parser.problem;
  if (*text == '\t' || strstr(problem, "tab character"))
    return "; indent with spaces, not tabs";
  if (reader->flow_depth && *text && strchr("[?", *text))
    return "; inside {...} or [...] a value with brackets needs quotes, as in {x: \"f32[M, N]\"}";
  if (strstr(problem, "escape"))
    return "; a backslash needs another before it, or single quotes around the text";
  if (strstr(problem, "mapping values"))
    return "; check the indentation, and quote a value that holds ': ' or write it under '|'";
  return reader->flow_depth ? "; check that each '{' and '[' is closed" : "; check the indentation";
}

static void refuse_stray(Diagnostics *diagnostics, const Source *source, Stray stray) {
  if (stray.at)
    fail(diagnostics, position_of(source, stray.at), "%s", stray.message);
}

// libyaml may notice a stray character a line later, so the search starts at the latest event.
static _Noreturn void fail_syntax(const YamlReader *reader) {
  const yaml_parser_t *parser = &reader->parser;
  const Source *source = reader->cursor.source;
  Cursor cursor = cursor_start(source);
  if (!parser->problem)
    fail(reader->diagnostics, cursor_position(&cursor), "out of memory");
  cursor_seek(&cursor, reader->unsettled);
  const char *start = source->text + cursor.offset;
  cursor = cursor_start(source);
  cursor_seek(&cursor, parser->problem_mark.index);
  const char *at = source->text + cursor.offset;
  refuse_stray(reader->diagnostics, source, fence_before(source->text, at));
  refuse_stray(reader->diagnostics, source, stray_between(start, at + (*at != '\0')));
  fail(reader->diagnostics, cursor_position(&cursor), "invalid %s: %s%s",
       looks_like_json(source->text) ? "JSON" : "YAML", parser->problem, advice_for(reader, at));
}

static yaml_event_type_t next_event(YamlReader *reader) {
  yaml_event_delete(&reader->event);
  if (!yaml_parser_parse(&reader->parser, &reader->event))
    fail_syntax(reader);
  const yaml_event_t *event = &reader->event;
  cursor_seek(&reader->cursor, event->start_mark.index);
  bool is_block =
      event->type == YAML_SCALAR_EVENT && (event->data.scalar.style == YAML_LITERAL_SCALAR_STYLE ||
                                           event->data.scalar.style == YAML_FOLDED_SCALAR_STYLE);
  reader->unsettled = is_block ? event->end_mark.index : event->start_mark.index;
  return event->type;
}

static const char *copy_text(const YamlReader *reader, const yaml_char_t *text) {
  return text ? arena_string(reader->arena, (const char *)text, strlen((const char *)text)) : NULL;
}

static void read_scalar(YamlReader *reader, Yaml *node) {
  const char *text = copy_text(reader, reader->event.data.scalar.value);
  size_t length = reader->event.data.scalar.length;
  if (!text || strlen(text) != length)
    fail(reader->diagnostics, node->position, "this text holds a NUL character; remove it");
  bool is_plain = reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
  bool is_null = is_plain && (!length || strcmp(text, "~") == 0 || strcmp(text, "null") == 0);
  node->kind = is_null ? YAML_EMPTY : YAML_SCALAR;
  node->scalar = (Snippet){reader->cursor.source, text, (int)length,
                           locate_scalar(reader->arena, reader->cursor, text, length),
                           is_plain && reader->flow_depth};
  node->weight += length;
}

static void add_entry(const YamlReader *reader, Yaml *node, YamlEntry entry) {
  node->weight += (entry.key ? entry.key->weight : 0) + entry.value->weight;
  if (node->weight > MAX_YAML_WEIGHT)
    fail(reader->diagnostics, cursor_position(&reader->cursor),
         "with its aliases written out, this file is larger than %d MiB; split it",
         MAX_YAML_WEIGHT >> 20);
  node->has_anchor |= entry.value->has_anchor;
  node->has_mistake |= (entry.key && entry.key->has_mistake) || entry.value->has_mistake;
  PUSH(reader->arena, node->entries, entry);
}

static const Yaml *read_node(YamlReader *reader);

// Adds the entries of `other` whose keys are new.
static void merge(const YamlReader *reader, Yaml *node, Map *keys, const Yaml *other) {
  if (other->kind != YAML_MAPPING)
    fail(reader->diagnostics, other->position, "'<<' merges a mapping, or a list of mappings");
  node->weight += 1 + (size_t)other->entries.count;
  node->has_mistake |= other->has_mistake;
  FOR_EACH (entry, other->entries)
    if (!map_get_named(keys, entry.key->scalar.text)) {
      map_put_named(keys, entry.key->scalar.text, entry.key);
      add_entry(reader, node, entry);
    }
}

static void report_duplicate(const YamlReader *reader, const Yaml *key, const Yaml *earlier) {
  bool is_merge = strcmp(key->scalar.text, "<<") == 0;
  report(reader->diagnostics, SEVERITY_ERROR, key->position,
         "duplicate key '%s', first given on line %d; %s", key->scalar.text, earlier->position.line,
         is_merge ? "merge several as in '<<: [*a, *b]'" : "rename or remove one");
}

static void read_mapping(YamlReader *reader, Yaml *node) {
  Map keys = {.arena = reader->arena};
  const Yaml *merged = NULL;
  while (next_event(reader) != YAML_MAPPING_END_EVENT) {
    const Yaml *key = read_node(reader);
    if (key->kind != YAML_SCALAR)
      fail(reader->diagnostics, key->position, "a key must be a name");
    const Yaml *earlier = map_get_named(&keys, key->scalar.text);
    if (earlier)
      report_duplicate(reader, key, earlier);
    else
      map_put_named(&keys, key->scalar.text, key);
    next_event(reader);
    const Yaml *value = read_node(reader);
    if (earlier)
      node->has_mistake = true;
    else if (strcmp(key->scalar.text, "<<") == 0)
      merged = value;
    else
      add_entry(reader, node, (YamlEntry){key, value});
  }
  if (merged && merged->kind == YAML_LIST) {
    FOR_EACH (entry, merged->entries)
      merge(reader, node, &keys, entry.value);
  } else if (merged) {
    merge(reader, node, &keys, merged);
  }
}

static void read_collection(YamlReader *reader, Yaml *node, bool is_flow) {
  if (++reader->depth > MAX_YAML_DEPTH)
    fail(reader->diagnostics, node->position, "this is nested more than %d levels deep",
         MAX_YAML_DEPTH);
  reader->flow_depth += is_flow;
  if (node->kind == YAML_MAPPING)
    read_mapping(reader, node);
  else
    while (next_event(reader) != YAML_SEQUENCE_END_EVENT)
      add_entry(reader, node, (YamlEntry){NULL, read_node(reader)});
  reader->flow_depth -= is_flow;
  reader->depth--;
}

static const Yaml *read_alias(const YamlReader *reader) {
  const char *name = (const char *)reader->event.data.alias.anchor;
  const Yaml *node = map_get_named(&reader->anchors, name);
  if (!node)
    fail(reader->diagnostics, cursor_position(&reader->cursor),
         "no finished node is marked '&%s'; an alias must come after its anchor, and outside it",
         name);
  return node;
}

// What the first event of a node says of it.
typedef struct BlockHeader {
  YamlKind kind;
  const yaml_char_t *anchor, *tag;
  bool is_flow;
} BlockHeader;

static BlockHeader read_header(const yaml_event_t *event) {
  if (event->type == YAML_SCALAR_EVENT)
    return (BlockHeader){YAML_SCALAR, event->data.scalar.anchor, event->data.scalar.tag, false};
  if (event->type == YAML_SEQUENCE_START_EVENT)
    return (BlockHeader){YAML_LIST, event->data.sequence_start.anchor,
                         event->data.sequence_start.tag,
                         event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE};
  return (BlockHeader){YAML_MAPPING, event->data.mapping_start.anchor,
                       event->data.mapping_start.tag,
                       event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE};
}

// Some programs write these on every node. They say nothing that the node itself does not.
static bool is_plain_tag(const char *tag) {
  static const char *const tags[] = {YAML_STR_TAG,  YAML_INT_TAG, YAML_FLOAT_TAG,
                                     YAML_BOOL_TAG, YAML_SEQ_TAG, YAML_MAP_TAG};
  for (int i = 0; i < COUNT_OF(tags); i++)
    if (strcmp(tag, tags[i]) == 0)
      return true;
  return false;
}

// Reads the node that the latest event starts.
static const Yaml *read_node(YamlReader *reader) {
  if (reader->event.type == YAML_ALIAS_EVENT)
    return read_alias(reader);
  BlockHeader header = read_header(&reader->event);
  Yaml *node = NEW(reader->arena, Yaml);
  *node = (Yaml){.kind = header.kind, .position = cursor_position(&reader->cursor), .weight = 1};
  node->has_mistake = header.tag && !is_plain_tag((const char *)header.tag);
  if (node->has_mistake)
    report(reader->diagnostics, SEVERITY_ERROR, node->position,
           "YAML reads '!' as a tag, and a description has none; to negate, write 'not'");
  const char *anchor = copy_text(reader, header.anchor);
  if (header.kind == YAML_SCALAR)
    read_scalar(reader, node);
  else
    read_collection(reader, node, header.is_flow);
  node->has_anchor |= anchor != NULL;
  if (anchor)
    map_put_named(&reader->anchors, anchor, node);
  return node;
}

static void read_stream(void *state) {
  YamlReader *reader = state;
  next_event(reader);
  if (next_event(reader) == YAML_STREAM_END_EVENT) {
    Yaml empty = {.kind = YAML_EMPTY, .position = {reader->cursor.source, 1, 1}};
    reader->root = arena_copy(reader->arena, &empty, sizeof empty);
    return;
  }
  next_event(reader);
  const Yaml *root = read_node(reader);
  next_event(reader);
  if (next_event(reader) != YAML_STREAM_END_EVENT)
    fail(reader->diagnostics, cursor_position(&reader->cursor),
         "a description is one YAML document; put all ops under one 'ops'");
  reader->root = root;
}

static const Yaml *read_source(Diagnostics *diagnostics, const Source *source) {
  YamlReader reader = {.diagnostics = diagnostics,
                       .arena = diagnostics->arena,
                       .cursor = cursor_start(source),
                       .anchors = {.arena = diagnostics->arena}};
  if (!yaml_parser_initialize(&reader.parser))
    fail(diagnostics, NOWHERE, "out of memory");
  yaml_parser_set_encoding(&reader.parser, YAML_UTF8_ENCODING);
  yaml_parser_set_input_string(&reader.parser, (const unsigned char *)source->text, source->length);
  diagnostics_try(diagnostics, read_stream, &reader);
  yaml_event_delete(&reader.event);
  yaml_parser_delete(&reader.parser);
  if (!reader.root)
    give_up(diagnostics);
  return reader.root;
}

const Yaml *yaml_read(Diagnostics *diagnostics, const Source *file, const char *what) {
  if (file->length > MAX_FILE_BYTES)
    fail(diagnostics, (Position){.source = source_of(diagnostics->arena, file->path, (Text){0})},
         "%s may have at most %d MiB", what, MAX_FILE_BYTES >> 20);
  const Source *source = source_read(diagnostics, file);
  refuse_stray(diagnostics, source, stray_in_json(source->text));
  return read_source(diagnostics, source);
}

void yaml_refuse_no_break_space(Diagnostics *diagnostics, const Yaml *node) {
  if (node->kind != YAML_SCALAR)
    return;
  const Snippet *scalar = &node->scalar;
  const char *at = strstr(scalar->text, NO_BREAK_SPACE);
  if (at)
    fail(diagnostics, snippet_position(scalar, (int)(at - scalar->text)), "%s", no_break_space);
}
