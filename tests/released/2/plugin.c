/* Calls every function of plugin.h's table. The frontend makes y = x + NUMBER of a file with a
 * number, and the passes check what they see and double that number. */
#include <kiln/plugin.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : kiln->error(body, NULL, #condition))
#define SAME(a, b) ((a) && strcmp(a, b) == 0)

static void translate(const kiln_host *kiln, kiln_translation *translation, const char *path,
                      const char *bytes, size_t length, void *user) {
  const char *start = user;
  if (!length || !strstr(path, ".add"))
    kiln->reject(translation, 1, 1, "none");
  kiln->write(translation, start, strlen(start));
  kiln->write(translation, bytes, length);
}

static const kiln_expr *double_constant(const kiln_host *kiln, kiln_body *body,
                                        const kiln_expr *expr, void *user) {
  double value = 0;
  if (!kiln->as_real(body, expr, &value))
    return expr;
  const kiln_expr *two = kiln->integer(body, "i32", 2);
  int64_t factor = 0;
  CHECK(kiln->as_integer(body, two, &factor) && factor == 2 && SAME(kiln->type(body, two), "i32"));
  kiln->warning(body, expr, user);
  const kiln_expr *factors[] = {kiln->real(body, "f32", value),
                                kiln->build(body, "cast", "f32", &two, 1)};
  return kiln->build(body, "mul", NULL, factors, 2);
}

static void look(const kiln_host *kiln, kiln_body *body, void *user) {
  CHECK(SAME(kiln->function_name(body), "add_f32") && kiln->stage_count(body) > 0);
  CHECK(user ? SAME(kiln->target(body), user) : !kiln->target(body));
}

static void change(const kiln_host *kiln, kiln_body *body, void *user) {
  kiln_stage *stage = kiln->stage(body, 0);
  CHECK(SAME(kiln->stage_kind(body, stage), "map") && kiln->value_count(body, stage) == 1);
  const kiln_expr *sum = kiln->value(body, stage, 0);
  CHECK(SAME(kiln->operation(body, sum), "add") && kiln->operand_count(body, sum) == 2);
  const kiln_expr *x = kiln->operand(body, sum, 0);
  x = SAME(kiln->operation(body, x), "load") ? x : kiln->operand(body, sum, 1);
  CHECK(SAME(kiln->parameter(body, x), "x") && !kiln->producer(body, x));
  kiln->rewrite(body, stage, double_constant, user);
}

static void read_text(const kiln_host *kiln, kiln_translation *translation, const char *text,
                      size_t length, void *user) {
  if (strlen(text) != length || !strstr(text, user))
    kiln->reject(translation, 0, 0, "another level");
}

static void start(const kiln_host *kiln, kiln_registry *registry) {
  static char opening[] = "ops:\n add:\n  generic: {T: [f32]}\n  inputs:\n   x: T[]\n"
                          "  outputs: [y]\n  body: y = x + ";
  static char target[] = "x86-64", message[] = "doubled";
  static char schedule[] = "level schedule", loops[] = "level loops";
  if (kiln->size < sizeof *kiln)
    return;
  kiln->add_frontend(registry, ".add", translate, opening);
  kiln->add_pass(registry, "old.first", "Look", "read", look, NULL);
  kiln->add_pass(registry, "old.double", "Double", "simplified", change, message);
  kiln->add_pass(registry, "old.last", "Look", "specialized", look, target);
  kiln->add_text_pass(registry, "old.fused", "Read", "fused", read_text, schedule);
  kiln->add_text_pass(registry, "old.planned", "Read", "planned", read_text, schedule);
  kiln->add_text_pass(registry, "old.lowered", "Read", "lowered", read_text, loops);
}

KILN_PLUGIN(start);
