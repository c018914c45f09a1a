// A plugin with one pass, which replaces sigmoid(x) by the cheaper clip(x / 6 + 0.5, 0, 1).
//
//   kiln build model.yaml -o out --plugin hard_sigmoid.so
#include <kiln/plugin.h>
#include <string.h>

// The primitive of an expression and a constant of its type.
static const kiln_expr *with_constant(const kiln_host *kiln, kiln_body *body, const char *primitive,
                                      const kiln_expr *x, double constant) {
  const kiln_expr *operands[] = {x, kiln->real(body, kiln->type(body, x), constant)};
  return kiln->build(body, primitive, NULL, operands, 2);
}

static const kiln_expr *harden(const kiln_host *kiln, kiln_body *body, const kiln_expr *expr,
                               void *user) {
  (void)user;
  if (strcmp(kiln->operation(body, expr), "sigmoid") != 0)
    return expr;
  const kiln_expr *y = with_constant(kiln, body, "mul", kiln->operand(body, expr, 0), 1.0 / 6);
  y = with_constant(kiln, body, "add", y, 0.5);
  y = with_constant(kiln, body, "max", y, 0);
  return with_constant(kiln, body, "min", y, 1);
}

static void run(const kiln_host *kiln, kiln_body *body, void *user) {
  for (int32_t i = 0; i < kiln->stage_count(body); i++)
    kiln->rewrite(body, kiln->stage(body, i), harden, user);
}

static void start(const kiln_host *kiln, kiln_registry *registry) {
  kiln->add_pass(registry, "example.hard-sigmoid", "Replace each sigmoid by three straight lines",
                 "simplified", run, NULL);
}

KILN_PLUGIN(start);
