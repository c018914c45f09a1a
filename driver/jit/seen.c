// Reading, merging and writing of shapes. What is written depends only on the set of shapes.
#include "driver/jit/seen.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/c_names.h"

static const WordFormat format = {"kiln-shapes", 1, "a file of shapes"};

static const char *const presence_words[] = {"absent", "present"};

static Pin parse_pin(const Scanner *scanner, const char *word) {
  size_t length = strcspn(word, "=");
  const char *value = word[length] ? word + length + 1 : "";
  Pin pin = {.name = arena_string(scanner->diagnostics->arena, word, length)};
  for (int i = 0; i < COUNT_OF(presence_words); i++)
    if (strcmp(value, presence_words[i]) == 0)
      pin = (Pin){pin.name, true, i};
  if (!length || !(pin.is_presence || word_as_integer(value, &pin.value)))
    fail(scanner->diagnostics, scanner->position,
         "expected NAME=INTEGER, NAME=present or NAME=absent");
  return pin;
}

static SeenShape parse_shape(Scanner *scanner, const char *count) {
  Diagnostics *diagnostics = scanner->diagnostics;
  SeenShape shape = {0};
  if (!word_as_integer(count, &shape.calls) || shape.calls < 0)
    fail(diagnostics, scanner->position, "expected a number of calls, as in '1 softmax N=64'");
  shape.function = scanner_next_word(scanner);
  shape.position = scanner->position;
  if (!shape.function || !c_is_identifier(shape.function))
    fail(diagnostics, scanner->position, "expected the name of a function, such as rms_norm_f32");
  Map named = {.arena = diagnostics->arena};
  for (const char *word; (word = scanner_next_word(scanner));) {
    Pin pin = parse_pin(scanner, word);
    if (!map_add_named(&named, pin.name))
      fail(diagnostics, scanner->position, "'%s' is given twice; keep one value", pin.name);
    PUSH(diagnostics->arena, shape.pins, pin);
  }
  return shape;
}

void seen_parse(const Source *source, Diagnostics *diagnostics, SeenShapes *shapes) {
  Scanner scanner = scanner_create(source, &format, diagnostics);
  for (const char *word; (word = scanner_next_line(&scanner));)
    PUSH(diagnostics->arena, *shapes, parse_shape(&scanner, word));
}

static int compare_numbers(int64_t a, int64_t b) {
  return (a > b) - (a < b);
}

static int compare_pins(const void *first, const void *second) {
  const Pin *a = first;
  const Pin *b = second;
  int order = strcmp(a->name, b->name);
  order = order ? order : a->is_presence - b->is_presence;
  return order ? order : compare_numbers(a->value, b->value);
}

static int compare_shapes(const void *first, const void *second) {
  const SeenShape *a = first;
  const SeenShape *b = second;
  int order = strcmp(a->function, b->function);
  order = order ? order : compare_numbers(b->calls, a->calls);
  order = order ? order : b->pins.count - a->pins.count;
  for (int i = 0; !order && i < a->pins.count; i++)
    order = compare_pins(&a->pins.items[i], &b->pins.items[i]);
  return order;
}

static const char *shape_text(Arena *arena, SeenShape shape) {
  Text text = {.arena = arena};
  text_put(&text, shape.function);
  FOR_EACH (pin, shape.pins)
    if (pin.is_presence)
      text_format(&text, " %s=%s", pin.name, presence_words[pin.value]);
    else
      text_format(&text, " %s=%" PRId64, pin.name, pin.value);
  return text_string(&text);
}

SeenShapes seen_merge(Arena *arena, SeenShapes shapes) {
  SeenShapes merged = {NEW_ARRAY(arena, SeenShape, shapes.count), 0, shapes.count};
  Map by_text = {.arena = arena};
  FOR_EACH (shape, shapes) {
    shape.pins.items = arena_copy(arena, shape.pins.items, shape.pins.count * sizeof(Pin));
    qsort(shape.pins.items, (size_t)shape.pins.count, sizeof(Pin), compare_pins);
    const char *text = shape_text(arena, shape);
    SeenShape *same = map_get_named(&by_text, text);
    if (!same) {
      merged.items[merged.count++] = shape;
      map_put_named(&by_text, text, &LAST(merged));
    } else if (same->calls < shape.calls) {
      same->calls = shape.calls;
    }
  }
  qsort(merged.items, (size_t)merged.count, sizeof(SeenShape), compare_shapes);
  return merged;
}

typedef struct ShapesSaving {
  SeenShapes shapes;
  Diagnostics *diagnostics;
} ShapesSaving;

static void merge_shapes(const Source *old, Text *edited, void *state) {
  ShapesSaving *saving = state;
  seen_parse(old, saving->diagnostics, &saving->shapes);
  SeenShapes merged = seen_merge(edited->arena, saving->shapes);
  text_format(edited, "%s %d\n", format.heading, format.version);
  FOR_EACH (shape, merged)
    text_format(edited, "%" PRId64 " %s\n", shape.calls, shape_text(edited->arena, shape));
}

void seen_save(SeenShapes shapes, const char *path, Diagnostics *diagnostics) {
  word_file_edit(path, merge_shapes, &(ShapesSaving){shapes, diagnostics}, diagnostics);
}
