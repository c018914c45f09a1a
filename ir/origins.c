// Names are kept by source and line. A model has no lines, so each node gets a source of its own.
#include "ir/origins.h"

#include <ctype.h>
#include <string.h>

typedef LIST(OriginList) OriginLines;

static Origins *origins_of(Ir *ir) {
  if (!ir->origins)
    ir->origins = NEW(ir->arena, Origins);
  ir->origins->by_source.arena = ir->arena;
  return ir->origins;
}

static OriginList origins_at(const Ir *ir, Position position) {
  const OriginLines *lines =
      ir->origins && position.source ? map_get(&ir->origins->by_source, position.source) : NULL;
  return lines && position.line < lines->count ? lines->items[position.line] : (OriginList){0};
}

static int64_t place_of(Position position) {
  return (int64_t)position.line << 32 | position.column;
}

static bool has_name(OriginList list, const char *name) {
  FOR_EACH (origin, list)
    if (strcmp(origin->name, name) == 0)
      return true;
  return false;
}

// The history is in the key of cached code, so whatever reaches a symbol has to be in the history.
static void add_to_history(Ir *ir, const char *name) {
  do
    ir->history = hash_mix(ir->history + 1, (unsigned char)*name);
  while (*name++);
}

static void note(Ir *ir, Origin fields, Position first, int last_line) {
  Origins *origins = origins_of(ir);
  fields.name = arena_format(ir->arena, "%s", fields.name);
  fields.start = first;
  fields.number = origins->all.count;
  PUSH(ir->arena, origins->all, arena_copy(ir->arena, &fields, sizeof fields));
  OriginLines *lines = MAP_RECORD(&origins->by_source, first.source, OriginLines);
  while (lines->count <= last_line)
    PUSH(ir->arena, *lines, (OriginList){0});
  for (int line = first.line; line <= last_line; line++)
    PUSH(ir->arena, lines->items[line], LAST(origins->all));
}

void origin_note_value(Ir *ir, const char *name, Position first, int last_line) {
  OriginList here = origins_at(ir, first);
  FOR_EACH (origin, here)
    if (place_of(origin->start) == place_of(first) && strcmp(origin->name, name) == 0)
      return;
  if (first.line)
    note(ir, (Origin){.name = name}, first, last_line);
}

Position origin_note_node(Ir *ir, const char *name, Position model) {
  Position own = {.source = arena_copy(ir->arena, model.source, sizeof(Source))};
  note(ir, (Origin){name, .is_node = true}, own, 0);
  add_to_history(ir, name);
  ir->origins->are_in_symbols = true;
  return own;
}

const char *origin_node(const Ir *ir, Position position) {
  OriginList list = origins_at(ir, position);
  return list.count && list.items[0]->is_node ? list.items[0]->name : NULL;
}

// A line of the file may hold several statements, as a quoted body does.
static void add_position(Ir *ir, OriginList *list, Position position) {
  OriginList here = origins_at(ir, position);
  int64_t start = 0;
  FOR_EACH (origin, here)
    if (place_of(origin->start) > start && place_of(origin->start) <= place_of(position))
      start = place_of(origin->start);
  FOR_EACH (origin, here) {
    if (place_of(origin->start) != start || has_name(*list, origin->name))
      continue;
    PUSH(ir->arena, *list, origin);
    int at = list->count - 1;
    for (; at && origin->number < list->items[at - 1]->number; at--)
      list->items[at] = list->items[at - 1];
    list->items[at] = origin;
  }
}

// Only what depends on both data and axes is sure to be the stage's own. The rest may be shared
// with any other stage, and then has the position of the first.
void origins_add_stage(OriginList *list, const Stage *stage) {
  Ir *ir = stage_context(stage);
  add_position(ir, list, stage->position);
  Exprs nodes = ir->origins ? stage_nodes(stage) : (Exprs){0};
  FOR_EACH (node, nodes)
    if (node->has_loads && node->axes.count)
      add_position(ir, list, node->position);
}

void origins_put_in_symbols(Ir *ir) {
  if (!ir->origins || ir->origins->are_in_symbols)
    return;
  ir->origins->are_in_symbols = true;
  ir->history = hash_mix(ir->history, ir->history_of_positions);
  FOR_EACH (origin, ir->origins->all)
    add_to_history(ir, origin->name);
}

// `/layer1/conv/Conv` gives `layer1_conv_Conv`, which assemblers and PTX take.
static void put_word(Text *out, const char *name) {
  const char *divider = ".";
  for (; *name; name++) {
    bool is_plain = (unsigned char)*name < 128 && isalnum((unsigned char)*name);
    if (is_plain)
      text_format(out, "%s%c", divider, *name);
    divider = is_plain ? "" : *divider ? divider : "_";
  }
}

const char *origins_suffix(const Ir *ir, OriginList list) {
  enum { LONGEST = 80 };
  if (!ir->origins || !ir->origins->are_in_symbols)
    return "";
  Text suffix = {.arena = ir->arena};
  FOR_EACH (origin, list)
    if (suffix.length < LONGEST / 2)
      put_word(&suffix, origin->name);
  return arena_format(ir->arena, "%.*s", LONGEST, text_string(&suffix));
}

size_t length_without_origins(const char *symbol) {
  const char *kernel = strstr(symbol, ".kernel");
  const char *suffix = kernel ? strchr(kernel + 1, '.') : NULL;
  return suffix ? (size_t)(suffix - symbol) : strlen(symbol);
}
