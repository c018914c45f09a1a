// A stack of the open objects and arrays decides commas, line breaks and indentation.
#include "ir/support/json.h"

#include <assert.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct JsonLevel {
  bool is_object, on_one_line, has_items;
};

static void put_quoted(Text *out, const char *string) {
  static const char escapes[] = {
      ['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
  text_put(out, "\"");
  for (const unsigned char *at = (const unsigned char *)string; *at;) {
    int length = utf8_length((const char *)at);
    if (!length)
      text_put(out, "\\ufffd");
    else if (*at < sizeof escapes && escapes[*at])
      text_format(out, "\\%c", escapes[*at]);
    else if (*at < ' ')
      text_format(out, "\\u%04x", *at);
    else
      text_append(out, at, (size_t)length);
    at += length ? length : 1;
  }
  text_put(out, "\"");
}

static void start_line(Json *json) {
  text_format(json->out, "\n%*s", 2 * (json->margin + json->levels.count), "");
}

static void start_value(Json *json, const char *key) {
  assert((key != NULL) == (json->levels.count && LAST(json->levels).is_object));
  if (!json->levels.count)
    return;
  JsonLevel *level = &LAST(json->levels);
  if (level->has_items)
    text_put(json->out, level->on_one_line ? ", " : ",");
  if (!level->on_one_line)
    start_line(json);
  level->has_items = true;
  if (key) {
    put_quoted(json->out, key);
    text_put(json->out, ": ");
  }
}

static void open_level(Json *json, const char *key, JsonLevel level) {
  json_raw(json, key, level.is_object ? "{" : "[");
  level.on_one_line |= json->levels.count && LAST(json->levels).on_one_line;
  PUSH(json->out->arena, json->levels, level);
}

void json_object(Json *json, const char *key) {
  open_level(json, key, (JsonLevel){.is_object = true});
}

void json_array(Json *json, const char *key) {
  open_level(json, key, (JsonLevel){0});
}

void json_row(Json *json, const char *key) {
  open_level(json, key, (JsonLevel){.on_one_line = true});
}

void json_object_row(Json *json, const char *key) {
  open_level(json, key, (JsonLevel){.is_object = true, .on_one_line = true});
}

void json_end(Json *json) {
  assert(json->levels.count);
  JsonLevel level = json->levels.items[--json->levels.count];
  if (level.has_items && !level.on_one_line)
    start_line(json);
  text_put(json->out, level.is_object ? "}" : "]");
  if (!json->levels.count && !json->margin)
    text_put(json->out, "\n");
}

void json_raw(Json *json, const char *key, const char *value) {
  start_value(json, key);
  text_put(json->out, value);
}

void json_string(Json *json, const char *key, const char *value) {
  start_value(json, key);
  if (value)
    put_quoted(json->out, value);
  else
    text_put(json->out, "null");
}

void json_bool(Json *json, const char *key, bool value) {
  json_raw(json, key, value ? "true" : "false");
}

void json_int(Json *json, const char *key, int64_t value) {
  start_value(json, key);
  text_format(json->out, "%" PRId64, value);
}

void json_number(Json *json, const char *key, double value) {
  if (!isfinite(value)) {
    json_string(json, key, isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
    return;
  }
  const char *digits = NULL;
  int precision = DBL_DIG;
  do
    digits = arena_format(json->out->arena, "%.*g", precision++, value);
  while (strtod(digits, NULL) != value);
  json_raw(json, key, digits);
}
