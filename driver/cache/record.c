// A byte string is its length, its bytes and a NUL.
#include "driver/cache/record.h"

#include <string.h>

void record_add_number(Text *record, int64_t number) {
  text_append(record, &number, sizeof number);
}

void record_add(Text *record, const void *bytes, size_t length) {
  record_add_number(record, (int64_t)length);
  text_append(record, bytes, length);
  text_append(record, "", 1);
}

void record_add_string(Text *record, const char *string) {
  record_add(record, string, string ? strlen(string) : 0);
}

static char *skip(RecordReader *reader, size_t length) {
  reader->rest.data += length;
  reader->rest.length -= length;
  return reader->rest.data - length;
}

int64_t record_take_number(RecordReader *reader) {
  int64_t number = 0;
  reader->is_broken |= reader->rest.length < sizeof number;
  if (!reader->is_broken)
    memcpy(&number, skip(reader, sizeof number), sizeof number);
  return number;
}

Text record_take(RecordReader *reader) {
  size_t length = (size_t)record_take_number(reader);
  reader->is_broken |= length >= reader->rest.length || reader->rest.data[length] != '\0';
  if (reader->is_broken)
    return (Text){.arena = reader->rest.arena};
  return (Text){reader->rest.arena, skip(reader, length + 1), length, .capacity = length + 1};
}
