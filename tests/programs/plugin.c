// A plugin for plugin_test.c. Its passes tell what they see, or replace 7 by REPLACEMENT, or make
// the mistake that the op is named for. The variable MISTAKE names one to make as it starts.
#include "kiln/plugin.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef REPLACEMENT
#define REPLACEMENT 100
#endif

typedef struct Note {
  char text[1024];
} Note;

static void add(Note *note, const char *text) {
  size_t length = strlen(note->text);
  snprintf(note->text + length, sizeof note->text - length, "%s", text);
}

static void tell_of(const kiln_host *kiln, kiln_body *body, const kiln_expr *expr, Note *note) {
  char number[32] = "";
  double real = 0;
  int64_t integer = 0;
  if (kiln->as_real(body, expr, &real))
    snprintf(number, sizeof number, "%g", real);
  if (kiln->as_integer(body, expr, &integer))
    snprintf(number, sizeof number, "%d", (int)integer);
  add(note, *number ? kiln->type(body, expr) : kiln->operation(body, expr));
  add(note, "(");
  add(note, kiln->parameter(body, expr) ? kiln->parameter(body, expr) : number);
  if (kiln->producer(body, expr))
    add(note, kiln->stage_kind(body, kiln->producer(body, expr)));
  for (int32_t i = 0; i < kiln->operand_count(body, expr); i++) {
    add(note, i ? ", " : "");
    tell_of(kiln, body, kiln->operand(body, expr, i), note);
  }
  add(note, ")");
}

static void tell(const kiln_host *kiln, kiln_body *body, void *point) {
  if (strcmp(kiln->function_name(body), "told_f32") != 0)
    return;
  Note note = {""};
  add(&note, point);
  add(&note, kiln->target(body) ? kiln->target(body) : "any target");
  for (int32_t i = 0; i < kiln->stage_count(body); i++) {
    const kiln_stage *stage = kiln->stage(body, i);
    add(&note, "; ");
    add(&note, kiln->stage_kind(body, stage));
    for (int32_t j = 0; j < kiln->value_count(body, stage); j++) {
      add(&note, " ");
      tell_of(kiln, body, kiln->value(body, stage, j), &note);
    }
  }
  kiln->warning(body, NULL, note.text);
}

static const kiln_expr *replace_seven(const kiln_host *kiln, kiln_body *body, const kiln_expr *expr,
                                      void *user) {
  (void)user;
  int64_t value = 0;
  if (!kiln->as_integer(body, expr, &value) || value != 7)
    return expr;
  const kiln_expr *wide = kiln->integer(body, "i64", REPLACEMENT);
  return kiln->build(body, "cast", kiln->type(body, expr), &wide, 1);
}

static void replace_sevens(const kiln_host *kiln, kiln_body *body, void *user) {
  for (int32_t i = 0; i < kiln->stage_count(body); i++)
    kiln->rewrite(body, kiln->stage(body, i), replace_seven, user);
}

static bool is_op(const kiln_host *kiln, kiln_body *body, const char *name) {
  return strcmp(kiln->function_name(body), name) == 0;
}

static const kiln_expr *err_in_rule(const kiln_host *kiln, kiln_body *body, const kiln_expr *expr,
                                    void *first_value) {
  const kiln_expr *pair[] = {expr, kiln->integer(body, "i32", 1)};
#define MISTAKE(name, result)                                                                      \
  if (is_op(kiln, body, name))                                                                     \
  return result
  MISTAKE("mixed", kiln->build(body, "add", NULL, pair, 2));
  MISTAKE("integer_sqrt", kiln->build(body, "sqrt", NULL, &pair[1], 1));
  MISTAKE("wide_bitcast", kiln->build(body, "bitcast", "f64", pair, 1));
  MISTAKE("untyped_cast", kiln->build(body, "cast", NULL, pair, 1));
  MISTAKE("misspelt", kiln->build(body, "sqtr", NULL, pair, 1));
  MISTAKE("few", kiln->build(body, "fma", NULL, pair, 2));
  MISTAKE("no_type", kiln->real(body, "f8", 1));
  MISTAKE("real_integer", kiln->real(body, "i32", 1));
  MISTAKE("large", kiln->integer(body, "u8", 256));
  MISTAKE("no_operand", kiln->operand(body, expr, 5));
  MISTAKE("retyped", pair[1]);
  MISTAKE("nothing", NULL);
  MISTAKE("stray", first_value);
#undef MISTAKE
  if (is_op(kiln, body, "nested"))
    kiln->rewrite(body, kiln->stage(body, 0), err_in_rule, NULL);
  if (is_op(kiln, body, "no_stage"))
    kiln->value(body, kiln->stage(body, 99), 0);
  if (is_op(kiln, body, "disliked") && strcmp(kiln->operation(body, expr), "exp") == 0)
    kiln->error(body, expr, "this chip has no exp");
  return expr;
}

static void err(const kiln_host *kiln, kiln_body *body, void *user) {
  (void)user;
  const kiln_expr *first_value = kiln->value(body, kiln->stage(body, 0), 0);
  for (int32_t i = 0; i < kiln->stage_count(body); i++)
    kiln->rewrite(body, kiln->stage(body, i), err_in_rule, (void *)first_value);
}

// A file is its own text after its first character, which may be any byte.
static void unwrap(const kiln_host *kiln, kiln_translation *translation, const char *path,
                   const char *bytes, size_t length, void *user) {
  (void)user;
  if (length)
    kiln->write(translation, bytes + 1, length - 1);
  else
    kiln->reject(translation, 0, 0, path);
}

static void start(const kiln_host *kiln, kiln_registry *registry) {
  static char points[][16] = {"read: ", "simplified: ", "specialized: "};
  const char *mistake = getenv("MISTAKE");
  kiln->add_pass(registry, "test.tell-3", "Tell again", "specialized", tell, points[2]);
  kiln->add_pass(registry, "test.tell-1", "Tell of stages", "read", tell, points[0]);
  kiln->add_pass(registry, "test.err", "Make a mistake", "read", err, NULL);
  kiln->add_pass(registry, "test.tell-2", "Tell again", "simplified", tell, points[1]);
  kiln->add_pass(registry, "test.sevens", "Replace each 7", "specialized", replace_sevens, NULL);
  kiln->add_frontend(registry, ".wrapped.yaml", unwrap, NULL);
  if (mistake && *mistake == '@')
    kiln->add_pass(registry, "test.late", "", mistake + 1, err, NULL);
  else if (mistake && *mistake == '*')
    kiln->add_frontend(registry, mistake + 1, unwrap, NULL);
  else if (mistake)
    kiln->add_pass(registry, mistake, "", "read", *mistake ? err : NULL, NULL);
}

KILN_PLUGIN(start);
