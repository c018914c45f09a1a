// Myers's greedy search, on the lines that occur in both texts. A search that reaches its limit
// keeps its best path and starts again from there, which bounds the time for each line.
#include "ir/support/diff.h"

#include <string.h>

#include "ir/support/map.h"

enum { CONTEXT_LINES = 3, SEARCH_LIMIT = 1024 };
enum { BEFORE, AFTER };

// What equal lines share. The text includes its line break, if it has one.
typedef struct Content {
  const char *text;
  bool occurs[2];
} Content;

typedef struct DiffLine {
  const Content *content;
  bool kept;
} DiffLine;

typedef LIST(DiffLine *) DiffLines;

static DiffLines split_lines(Map *contents, MemoryFile file, int side) {
  Arena *arena = contents->arena;
  DiffLines lines = {0};
  for (size_t at = 0, length = 0; at < file.size; at += length) {
    const char *start = (const char *)file.data + at;
    const char *line_break = memchr(start, '\n', file.size - at);
    length = line_break ? (size_t)(line_break - start) + 1 : file.size - at;
    const char *text = arena_string(arena, start, length);
    Content *content = map_get_named(contents, text);
    if (!content) {
      content = arena_copy(arena, &(Content){.text = text}, sizeof(Content));
      map_put_named(contents, text, content);
    }
    content->occurs[side] = true;
    PUSH(arena, lines, arena_copy(arena, &(DiffLine){.content = content}, sizeof(DiffLine)));
  }
  return lines;
}

static DiffLines shared_lines(Arena *arena, DiffLines lines) {
  DiffLines shared = {0};
  FOR_EACH (line, lines)
    if (line->content->occurs[BEFORE] && line->content->occurs[AFTER])
      PUSH(arena, shared, line);
  return shared;
}

// The lines still to be matched, and for each path the most lines that it can keep.
typedef struct MyersSearch {
  DiffLines before, after;
  int *kept;
} MyersSearch;

typedef struct EditPath {
  int deleted, inserted;
} EditPath;

static int *kept_on(const MyersSearch *search, EditPath path) {
  int edits = path.deleted + path.inserted;
  return &search->kept[edits * (edits + 1) / 2 + path.deleted];
}

// The better of the two paths that have one edit fewer.
static EditPath shorten(const MyersSearch *search, EditPath path) {
  EditPath fewer_deleted = {path.deleted - 1, path.inserted};
  EditPath fewer_inserted = {path.deleted, path.inserted - 1};
  if (!path.deleted || !path.inserted)
    return path.deleted ? fewer_deleted : fewer_inserted;
  return *kept_on(search, fewer_deleted) > *kept_on(search, fewer_inserted) ? fewer_deleted
                                                                            : fewer_inserted;
}

static int kept_before_last_edit(const MyersSearch *search, EditPath path) {
  return path.deleted || path.inserted ? *kept_on(search, shorten(search, path)) : 0;
}

// Keeps equal lines after the path's last edit, and says whether that uses up both texts.
static bool extend(MyersSearch *search, EditPath path) {
  int kept = kept_before_last_edit(search, path);
  int before_room = search->before.count - path.deleted;
  int after_room = search->after.count - path.inserted;
  while (kept < before_room && kept < after_room &&
         search->before.items[path.deleted + kept]->content ==
             search->after.items[path.inserted + kept]->content)
    kept++;
  *kept_on(search, path) = kept;
  return kept >= before_room && kept >= after_room;
}

static EditPath find_path(MyersSearch *search) {
  EditPath best = {SEARCH_LIMIT / 2, SEARCH_LIMIT / 2};
  for (int edits = 0; edits <= SEARCH_LIMIT; edits++)
    for (EditPath path = {0, edits}; path.inserted >= 0; path.deleted++, path.inserted--)
      if (extend(search, path))
        return path;
  for (EditPath path = {0, SEARCH_LIMIT}; path.inserted >= 0; path.deleted++, path.inserted--)
    if (*kept_on(search, path) > *kept_on(search, best))
      best = path;
  return best;
}

static void mark_path(const MyersSearch *search, EditPath path) {
  for (; path.inserted >= 0; path = shorten(search, path))
    for (int i = kept_before_last_edit(search, path); i < *kept_on(search, path); i++)
      search->before.items[path.deleted + i]->kept = search->after.items[path.inserted + i]->kept =
          true;
}

static DiffLines skip_lines(DiffLines lines, int count) {
  return count < lines.count ? (DiffLines){lines.items + count, lines.count - count, 0}
                             : (DiffLines){0};
}

static void mark_kept_lines(Arena *arena, DiffLines before, DiffLines after) {
  MyersSearch search = {shared_lines(arena, before), shared_lines(arena, after),
                        NEW_ARRAY(arena, int, (SEARCH_LIMIT + 1) * (SEARCH_LIMIT + 2) / 2)};
  while (search.before.count && search.after.count &&
         LAST(search.before)->content == LAST(search.after)->content) {
    search.before.items[--search.before.count]->kept = true;
    search.after.items[--search.after.count]->kept = true;
  }
  while (search.before.count && search.after.count) {
    EditPath path = find_path(&search);
    mark_path(&search, path);
    search.before = skip_lines(search.before, path.deleted + *kept_on(&search, path));
    search.after = skip_lines(search.after, path.inserted + *kept_on(&search, path));
  }
}

// One line of the diff, and how many lines of each text come before it.
typedef struct DiffRow {
  char sign;
  const char *text;
  int passed[2];
} DiffRow;

typedef LIST(DiffRow) DiffRows;

// Ends with a row that has no text.
static DiffRows interleave(Arena *arena, DiffLines before, DiffLines after) {
  DiffRows rows = {0};
  for (int i = 0, j = 0; i <= before.count; i++, j++) {
    for (; i < before.count && !before.items[i]->kept; i++)
      PUSH(arena, rows, (DiffRow){'-', before.items[i]->content->text, {i, j}});
    for (; j < after.count && !after.items[j]->kept; j++)
      PUSH(arena, rows, (DiffRow){'+', after.items[j]->content->text, {i, j}});
    PUSH(arena, rows,
         (DiffRow){' ', i < before.count ? before.items[i]->content->text : NULL, {i, j}});
  }
  return rows;
}

static void write_hunk(const DiffRow *first, const DiffRow *end, Text *out) {
  text_put(out, "@@");
  for (int side = BEFORE; side <= AFTER; side++) {
    int count = end->passed[side] - first->passed[side];
    int number = first->passed[side] + (count > 0);
    text_format(out, " %c%d,%d", side == BEFORE ? '-' : '+', number, count);
  }
  text_put(out, " @@\n");
  for (const DiffRow *row = first; row < end; row++)
    text_format(out, "%c%s%s", row->sign, row->text,
                strchr(row->text, '\n') ? "" : "\n\\ No newline at end of file\n");
}

static void write_hunks(DiffRows rows, Text *out) {
  int count = rows.count - 1;
  for (int at = 0; at < count; at++) {
    if (rows.items[at].sign == ' ')
      continue;
    int first = at > CONTEXT_LINES ? at - CONTEXT_LINES : 0;
    for (int next = at + 1; next < count && next <= at + 2 * CONTEXT_LINES + 1; next++)
      if (rows.items[next].sign != ' ')
        at = next;
    int end = at + CONTEXT_LINES < count ? at + CONTEXT_LINES + 1 : count;
    write_hunk(&rows.items[first], &rows.items[end], out);
  }
}

void diff_write(MemoryFile before, MemoryFile after, Text *out) {
  if (before.size == after.size && (!before.size || !memcmp(before.data, after.data, after.size)))
    return;
  Arena *arena = arena_create();
  Map contents = {.arena = arena};
  DiffLines before_lines = split_lines(&contents, before, BEFORE);
  DiffLines after_lines = split_lines(&contents, after, AFTER);
  mark_kept_lines(arena, before_lines, after_lines);
  text_format(out, "--- %s\n+++ %s\n", before.name, after.name);
  write_hunks(interleave(arena, before_lines, after_lines), out);
  arena_destroy(arena);
}
