// Scanning a file of words, and replacing it.
#define _GNU_SOURCE
#include "driver/word_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ir/support/files.h"
#include "ir/types.h"

enum { LARGEST_WORD_FILE = 16 << 20 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

const Source *word_file_read(Vfs *vfs, const char *path, Diagnostics *diagnostics) {
  Text text = vfs_read(vfs, diagnostics, NOWHERE, path, LARGEST_WORD_FILE);
  Source source = {path, text_string(&text), .length = text.length};
  return arena_copy(diagnostics->arena, &source, sizeof source);
}

Scanner scanner_create(const Source *source, const WordFormat *format, Diagnostics *diagnostics) {
  if (strlen(source->text) != source->length)
    fail(diagnostics, (Position){.source = source}, "this is not %s, which is text", format->noun);
  return (Scanner){diagnostics, format, .at = source->text, .position = {.source = source}};
}

const char *scanner_next_word(Scanner *scanner) {
  scanner->at += strspn(scanner->at, " \t\r");
  scanner->position.column = (int)(scanner->at - scanner->line) + 1;
  size_t length = strcspn(scanner->at, " \t\r\n#");
  scanner->at += length;
  return length ? arena_string(scanner->diagnostics->arena, scanner->at - length, length) : NULL;
}

bool word_as_integer(const char *word, int64_t *value) {
  Scalar number = {0};
  bool parses = word && scalar_parse(TYPE_I64, word, &number);
  *value = (int64_t)number.bits;
  return parses;
}

static void parse_version(Scanner *scanner) {
  const WordFormat *format = scanner->format;
  int64_t version = 0;
  bool is_number = word_as_integer(scanner_next_word(scanner), &version);
  if (is_number && version > format->version)
    fail(scanner->diagnostics, scanner->position,
         "this file has version %" PRId64 ", and this kiln reads up to %d; use a newer kiln",
         version, format->version);
  if (!is_number || version < 1 || scanner_next_word(scanner))
    fail(scanner->diagnostics, scanner->position, "expected '%s %d'", format->heading,
         format->version);
  scanner->has_heading = true;
}

static bool start_line(Scanner *scanner) {
  if (scanner->line) {
    scanner->at += strcspn(scanner->at, "\n");
    scanner->at += *scanner->at == '\n';
  }
  // Files may be joined, so any line may have been a file's first.
  if (strncmp(scanner->at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
    scanner->at += strlen(BYTE_ORDER_MARK);
  scanner->line = scanner->at;
  scanner->position.line++;
  return *scanner->at;
}

const char *scanner_next_line(Scanner *scanner) {
  const WordFormat *format = scanner->format;
  while (start_line(scanner)) {
    const char *word = scanner_next_word(scanner);
    if (word && strcmp(word, format->heading) == 0)
      parse_version(scanner);
    else if (word && scanner->has_heading)
      return word;
    else if (word)
      fail(scanner->diagnostics, scanner->position, "%s starts with '%s %d'", format->noun,
           format->heading, format->version);
  }
  return NULL;
}

typedef struct Editing {
  const char *path, *target; // which differ if the path is a link
  WordFileEdit *edit;
  void *state;
  Diagnostics *diagnostics;
} Editing;

static void replace_file(void *state) {
  const Editing *editing = state;
  Diagnostics *diagnostics = editing->diagnostics;
  Arena *arena = diagnostics->arena;
  Text old = {.arena = arena};
  struct stat status;
  if (stat(editing->target, &status) == 0) {
    if (!S_ISREG(status.st_mode))
      fail(diagnostics, NOWHERE, "cannot update '%s', which is not a plain file", editing->path);
    old = file_read(diagnostics, NOWHERE, editing->target, LARGEST_WORD_FILE);
  }
  Source source = {editing->path, text_string(&old), .length = old.length};
  Text edited = {.arena = arena};
  editing->edit(arena_copy(arena, &source, sizeof source), &edited, editing->state);
  if (edited.length > LARGEST_WORD_FILE)
    fail(diagnostics, NOWHERE,
         "'%s' would grow past %d MiB, which kiln could not read back; start another",
         editing->path, LARGEST_WORD_FILE >> 20);
  file_write(diagnostics, editing->target, edited);
}

// The file is replaced, so it is its folder that is locked. Where that cannot be done, editors at
// the same moment may lose each other's changes, but the file is still whole.
void word_file_edit(const char *path, WordFileEdit *edit, void *state, Diagnostics *diagnostics) {
  char resolved[PATH_MAX];
  Editing editing = {path, realpath(path, resolved) ? resolved : path, edit, state, diagnostics};
  const char *folder_path = path_beside(diagnostics->arena, editing.target, ".");
  folder_make(diagnostics, folder_path);
  int folder = open(folder_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  while (folder >= 0 && flock(folder, LOCK_EX) != 0 && errno == EINTR)
    continue;
  bool saved = diagnostics_try(diagnostics, replace_file, &editing);
  if (folder >= 0) {
    flock(folder, LOCK_UN); // a child that was forked meanwhile would keep it
    close(folder);
  }
  if (!saved)
    give_up(diagnostics);
}
