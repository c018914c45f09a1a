// The files spell each byte as a printable character. Tokens and merges stay in that spelling, in
// one table: a merge has a space in it, and a token never does.
#define _GNU_SOURCE // for hsearch and getdelim
#include "tokenizer.h"

#include <limits.h>
#include <locale.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

enum { BYTES = 256, LONGEST_PATH = 4096 };

static char **names; // by token
static int32_t name_count;

static bool is_printable(int byte) {
  return (byte > ' ' && byte <= '~') || (byte > 0xa0 && byte != 0xad);
}

// The others take the characters from 256 on, in their order.
static int character_of(int byte) {
  int before = 0;
  for (int other = 0; other < byte; other++)
    before += !is_printable(other);
  return is_printable(byte) ? byte : BYTES + before;
}

static char *read_text(const char *folder, const char *name) {
  char path[LONGEST_PATH];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "r");
  char *text = NULL;
  bool is_read = file && getdelim(&text, &(size_t){0}, '\0', file) > 0;
  if (file)
    fclose(file);
  if (is_read)
    return text;
  free(text);
  return NULL;
}

static void remember(char *key, long number) {
  hsearch((ENTRY){key, (void *)number}, ENTER);
}

static long recall(const char *key) {
  const ENTRY *entry = hsearch((ENTRY){(char *)key, NULL}, FIND);
  return entry ? (long)entry->data : -1;
}

// Undoes the escapes of the JSON string that starts at `at`, in place. Gives what follows it.
static char *end_string(char *at) {
  char *out = at;
  for (; *at && *at != '"'; at++)
    if (at[0] == '\\' && at[1] == 'u' && strnlen(at, 6) == 6) {
      long code = strtol((char[]){at[2], at[3], at[4], at[5], '\0'}, NULL, 16);
      out += code < 2L * BYTES ? wctomb(out, (wchar_t)code) : 0;
      at += 5;
    } else {
      at += at[0] == '\\' && at[1];
      *out++ = *at;
    }
  char *rest = at + (*at != '\0');
  *out = '\0';
  return rest;
}

bool tokenizer_load(const char *folder, int32_t vocabulary) {
  static char *files[2];
  files[0] = read_text(folder, "vocab.json");
  files[1] = read_text(folder, "merges.txt");
  names = calloc((size_t)(name_count = vocabulary), sizeof *names);
  if (!files[0] || !files[1] || !names || !setlocale(LC_CTYPE, "C.UTF-8") ||
      !hcreate(4 * (size_t)vocabulary))
    return false;
  for (char *name = files[0], *rest = NULL; (name = strchr(name, '"')); name = rest) {
    rest = end_string(++name);
    long token = strtol(rest + strspn(rest, ": "), &rest, 10);
    if (token < 0 || token >= vocabulary)
      return false;
    remember(names[token] = name, token);
  }
  long rank = 0;
  for (char *line = strtok(files[1], "\r\n"); line; line = strtok(NULL, "\r\n"))
    remember(line, rank++);
  return true;
}

int32_t token_named(const char *name) {
  return (int32_t)recall(name);
}

// Joins the neighbours whose merge comes first, until none has one. `word` has spaces between its
// parts, and at its end.
static void merge_parts(char *word) {
  for (char *best = word; best;) {
    long least = LONG_MAX;
    best = NULL;
    for (char *first = word, *gap, *end; (gap = strchr(first, ' ')) && (end = strchr(gap + 1, ' '));
         first = gap + 1) {
      *end = '\0';
      long rank = recall(first);
      *end = ' ';
      if (rank >= 0 && rank < least) {
        least = rank;
        best = gap;
      }
    }
    if (best)
      memmove(best, best + 1, strlen(best));
  }
}

static int tokenize_word(const char *text, size_t length, int32_t *tokens) {
  char *word = calloc(3 * length + 1, 1);
  if (!word)
    abort();
  char *end = word;
  for (size_t i = 0; i < length; i++) {
    end += wctomb(end, character_of((unsigned char)text[i]));
    *end++ = ' ';
  }
  merge_parts(word);
  int count = 0;
  for (char *part = strtok(word, " "); part; part = strtok(NULL, " "))
    count += (tokens[count] = token_named(part)) >= 0;
  free(word);
  return count;
}

typedef enum Kind { END, SPACE, LETTER, DIGIT, OTHER } Kind;

// Moves past one character.
static Kind take(const char **at) {
  wchar_t character = 0;
  int length = mbtowc(&character, *at, MB_LEN_MAX);
  *at += length < 0 ? 1 : length;
  if (length <= 0)
    return length ? OTHER : END;
  return iswspace((wint_t)character)   ? SPACE
         : iswdigit((wint_t)character) ? DIGIT
         : iswalpha((wint_t)character) ? LETTER
                                       : OTHER;
}

static Kind peek(const char *at) {
  return take(&at);
}

// A word is a digit, an English ending, or a run of one kind, which may take one space before it.
static const char *end_of_word(const char *start) {
  static const char *const endings[] = {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"};
  for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
    if (strncmp(start, endings[i], strlen(endings[i])) == 0)
      return start + strlen(endings[i]);
  const char *end =
      start + (*start == ' ' && (peek(start + 1) == LETTER || peek(start + 1) == OTHER));
  const char *last = end;
  Kind kind = take(&end);
  while (kind != DIGIT && peek(end) == kind) {
    last = end;
    take(&end);
  }
  bool leaves_one = kind == SPACE && last > start && (peek(end) == LETTER || peek(end) == OTHER);
  return leaves_one ? last : end;
}

int tokenize(const char *text, int32_t *tokens) {
  int count = 0;
  for (const char *end = NULL; *text; text = end) {
    end = end_of_word(text);
    count += tokenize_word(text, (size_t)(end - text), tokens + count);
  }
  return count;
}

void token_print(int32_t token, FILE *out) {
  const char *at = token < name_count && names[token] ? names[token] : "";
  wchar_t character = 0;
  for (int length = 0; (length = mbtowc(&character, at, MB_LEN_MAX)) > 0; at += length)
    for (int byte = 0; byte < BYTES; byte++)
      if (character_of(byte) == character)
        fputc(byte, out);
}
