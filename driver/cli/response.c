// A response file has the quotes and backslashes of a shell, which is how Ninja and Bazel write
// one, but nothing in it is a variable, a pattern or a comment.
#include "driver/cli/response.h"

#include <ctype.h>
#include <string.h>

#include "ir/support/files.h"

enum { MOST_FILES = 64, LARGEST_FILE = 4 << 20 };

typedef struct Expansion {
  Diagnostics *diagnostics;
  Names words, files;
  bool is_past_options;
} Expansion;

static bool is_escape(const char *at, char quote) {
  return *at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`\n", at[1])));
}

// Returns where the word ends, or NULL if a quote is still open at the end of the text.
static const char *read_word(const char *at, Text *word) {
  char quote = 0;
  for (; *at && (quote || !isspace((unsigned char)*at)); at++)
    if (is_escape(at, quote)) {
      at++;
      text_append(word, at, *at != '\n');
    } else if (quote ? *at == quote : *at == '"' || *at == '\'') {
      quote = quote ? 0 : *at;
    } else {
      text_append(word, at, 1);
    }
  return quote ? NULL : at;
}

static const char *skip_space(const char *at) {
  while (isspace((unsigned char)*at) || (*at == '\\' && at[1] == '\n'))
    at++;
  return at;
}

static void add_word(Expansion *expansion, const char *word);

static void add_file(Expansion *expansion, const char *path) {
  Diagnostics *diagnostics = expansion->diagnostics;
  PUSH(diagnostics->arena, expansion->files, path);
  if (expansion->files.count > MOST_FILES)
    fail(diagnostics, NOWHERE, "there are more than %d response files; does '%s' name itself?",
         MOST_FILES, path);
  Text text = file_read(diagnostics, NOWHERE, path, LARGEST_FILE);
  if (strlen(text_string(&text)) != text.length)
    fail(diagnostics, NOWHERE, "the response file '%s' is not text: it has a NUL byte", path);
  for (const char *at = text_string(&text); *(at = skip_space(at));) {
    Text word = {.arena = text.arena};
    at = read_word(at, &word);
    if (!at)
      fail(diagnostics, NOWHERE,
           "a quote in the response file '%s' is never closed; close it, or put a backslash "
           "before it",
           path);
    add_word(expansion, text_string(&word));
  }
}

static void add_word(Expansion *expansion, const char *word) {
  expansion->is_past_options |= strcmp(word, "--") == 0;
  if (word[0] == '@' && word[1] && !expansion->is_past_options)
    add_file(expansion, word + 1);
  else
    PUSH(expansion->diagnostics->arena, expansion->words, word);
}

Names expand_response_files(Names words, Names *files, Diagnostics *diagnostics) {
  Expansion expansion = {.diagnostics = diagnostics};
  FOR_EACH (word, words)
    add_word(&expansion, word);
  *files = expansion.files;
  return expansion.words;
}
