// A summary as a record: its two texts, and then each list after its length.
#include "driver/cache/summary.h"

#include "codegen/interface/header.h"
#include "codegen/interface/manifest.h"

Summary summary_of(const Unit *unit) {
  Arena *arena = unit->function->ir->arena;
  return (Summary){header_part(arena, unit), manifest_part(arena, unit),
                   .consts = const_uses_of(unit)};
}

Landmarks landmarks_of(const Function *function) {
  Arena *arena = function->ir->arena;
  Landmarks landmarks = {0};
  PUSH(arena, landmarks, NOWHERE);
  PUSH(arena, landmarks, function->position);
  FOR_EACH (check, function->checks)
    PUSH(arena, landmarks, check.position);
  FOR_EACH (guard, function->guards)
    PUSH(arena, landmarks, guard.position);
  return landmarks;
}

// -1 if there is none, or if there are several, which another layout of the file could part.
static int find_landmark(Landmarks landmarks, Position position) {
  int found = -1;
  FOR_EACH (landmark, landmarks) {
    if (landmark.source != position.source || landmark.line != position.line ||
        landmark.column != position.column)
      continue;
    if (found >= 0)
      return -1;
    found = landmark_at;
  }
  return found;
}

bool summary_write(const Summary *summary, Landmarks landmarks, Text *record) {
  record_add_string(record, summary->declarations);
  record_add_string(record, summary->manifest);
  const_uses_write(&summary->consts, record);
  record_add_number(record, summary->warnings.count);
  FOR_EACH (warning, summary->warnings) {
    int landmark = find_landmark(landmarks, warning.position);
    if (landmark < 0)
      return false;
    record_add_number(record, landmark);
    record_add_number(record, warning.severity == SEVERITY_NOTE);
    record_add_string(record, warning.message);
  }
  return true;
}

static const char *take_string(RecordReader *reader) {
  Text text = record_take(reader);
  return text_string(&text);
}

// 0 if it is not below `count`.
static int take_position(RecordReader *reader, int count) {
  int64_t position = record_take_number(reader);
  reader->is_broken |= position < 0 || position >= count;
  return reader->is_broken ? 0 : (int)position;
}

Summary summary_read(RecordReader *reader, const Function *function, Landmarks landmarks) {
  Arena *arena = reader->rest.arena;
  Summary summary = {.declarations = take_string(reader)};
  summary.manifest = take_string(reader);
  summary.consts = const_uses_read(reader, function);
  for (int64_t left = record_take_number(reader); left > 0 && !reader->is_broken; left--) {
    Position position = landmarks.items[take_position(reader, landmarks.count)];
    Severity severity = record_take_number(reader) ? SEVERITY_NOTE : SEVERITY_WARNING;
    PUSH(arena, summary.warnings, (Diagnostic){severity, position, take_string(reader)});
  }
  return summary;
}
