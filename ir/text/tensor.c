// The tensor IR's types and stages, which kernels have too.
#include <limits.h>

#include "ir/tensor/print.h"
#include "ir/tensor/repeat.h"
#include "ir/text/parser.h"

enum { MOST_AXES = 2 * MAX_RANK };

Tensor *parse_tensor_type(TextParser *parser, const char *name) {
  IrLexer *lexer = &parser->lexer;
  lexer_expect(lexer, ":");
  Tensor *tensor = tensor_create(parser->ir, name, lexer_type(lexer), NULL, 0);
  lexer_expect(lexer, "[");
  for (bool more = !lexer_sees(lexer, "]"); more; more = lexer_accept(lexer, ",")) {
    Position position = parser_mark(parser);
    if (tensor->rank == MAX_RANK)
      fail(parser->ir->diagnostics, position, "a tensor may have at most %d axes", MAX_RANK);
    tensor->shape[tensor->rank++] = parse_size(parser);
  }
  lexer_expect(lexer, "]");
  return tensor;
}

Tensor *parse_argument(TextParser *parser) {
  Position position = parser_mark(parser);
  const Param *param = parse_param_name(parser);
  Tensor *tensor = parse_tensor_type(parser, param->name);
  if (!param->tensor || tensor->type != param->type)
    fail(parser->ir->diagnostics, position, "the signature has no %s tensor '%s'",
         type_name(tensor->type), param->name);
  tensor->param = param;
  parser_define(parser, param->name, position, (Meaning){.tensor = tensor});
  return tensor;
}

static void parse_into(TextParser *parser, Tensor *result) {
  result->param = lexer_accept(&parser->lexer, "into") ? parse_param_name(parser) : NULL;
  result->overwrites = result->param && lexer_accept(&parser->lexer, "overwrites");
}

static void parse_results(TextParser *parser, Stage *stage, bool in_kernel) {
  IrLexer *lexer = &parser->lexer;
  do {
    Position position = parser_mark(parser);
    if (stage->field_count ==
        (stage->kind == STAGE_REDUCE || stage->kind == STAGE_SCAN ? MAX_FIELDS : 1))
      fail(parser->ir->diagnostics, position, "a %s may have at most %d result%s",
           stage_kind_name(stage->kind), stage->field_count, stage->field_count == 1 ? "" : "s");
    const char *name = lexer_name(lexer, "a tensor's name");
    Tensor *tensor = parse_tensor_type(parser, name);
    tensor->stage = stage;
    if (!in_kernel)
      parse_into(parser, tensor);
    parser_define(parser, name, position, (Meaning){.tensor = tensor});
    stage->fields[stage->field_count++].tensor = tensor;
  } while (lexer_accept(lexer, ","));
}

const Var *parse_axis(TextParser *parser) {
  IrLexer *lexer = &parser->lexer;
  Position position = parser_mark(parser);
  const char *name = lexer_name(lexer, "an axis");
  lexer_expect(lexer, "in");
  const Index *begin = parse_index(parser);
  lexer_expect(lexer, "..");
  const Index *end = parse_index(parser);
  const Meaning *known = parser_find(parser, name);
  const Var *axis = known && known->var && known->var->is_axis ? known->var : NULL;
  if (axis && (axis->begin != begin || axis->end != end))
    fail(parser->ir->diagnostics, position, "the axis '%s' had another range before; rename it",
         name);
  if (!axis) {
    axis = axis_between(name, begin, end);
    parser_define(parser, name, position, (Meaning){.var = axis});
  }
  return axis;
}

static void parse_axis_list(TextParser *parser, const char *keyword, Axes *axes) {
  for (bool more = lexer_accept(&parser->lexer, keyword); more;
       more = lexer_accept(&parser->lexer, ",")) {
    if (axes->count == MOST_AXES)
      fail(parser->ir->diagnostics, parser_mark(parser), "a stage may run %s at most %d axes",
           keyword, MOST_AXES);
    PUSH(parser->ir->arena, *axes, parse_axis(parser));
  }
  axes->capacity = 0; // passes share the list, so a push must copy it
}

static void parse_axes(TextParser *parser, Stage *stage) {
  parse_axis_list(parser, "over", &stage->axes);
  parse_axis_list(parser, "across", &stage->reduced);
}

static void parse_binding(TextParser *parser) {
  Position position = parser_mark(parser);
  const char *name = lexer_value_name(&parser->lexer);
  if (map_get_named(&parser->values, name))
    fail(parser->ir->diagnostics, position, "%s is defined twice; rename one of them", name);
  lexer_expect(&parser->lexer, "=");
  map_put_named(&parser->values, name, parse_expr(parser));
}

// A result may be called `over` too.
static bool sees_axes(IrLexer lexer) {
  return (lexer_accept(&lexer, "over") || lexer_accept(&lexer, "across")) &&
         !lexer_sees(&lexer, "=") && !lexer_sees(&lexer, "[");
}

// Named values, and further axes whose ranges may use them.
static void parse_preamble(TextParser *parser, int depth, Stage *stage) {
  for (IrLexer ahead = parser->lexer;
       lexer_next_line(&ahead, depth) && (lexer_sees(&ahead, "%") || sees_axes(ahead));
       ahead = parser->lexer) {
    parser->lexer = ahead;
    if (lexer_sees(&ahead, "%"))
      parse_binding(parser);
    else
      parse_axes(parser, stage);
  }
}

// Reads `x[i] = value`, and then `if` and a condition.
static void parse_store(TextParser *parser, int depth, Stage *stage) {
  IrLexer *lexer = &parser->lexer;
  Field *field = &stage->fields[0];
  lexer_expect_line(lexer, depth, field->tensor->name);
  parse_subscripts(parser, field->tensor, stage->subscripts);
  lexer_expect(lexer, "]");
  lexer_expect(lexer, "=");
  field->value = parse_expr(parser);
  if (lexer_accept_line(lexer, depth + 1, "if"))
    stage->condition = parse_condition(parser);
}

static void parse_field(TextParser *parser, int depth, const Stage *stage, Field *field) {
  IrLexer *lexer = &parser->lexer;
  lexer_expect_line(lexer, depth, field->tensor->name);
  lexer_expect(lexer, "=");
  field->value = parse_expr(parser);
  if (stage->kind == STAGE_MAP || stage->kind == STAGE_SORT)
    return;
  lexer_expect_line(lexer, depth + 1, "initial");
  field->initial = parse_expr(parser);
  if (lexer_accept_line(lexer, depth + 1, "merge"))
    field->merge = parse_expr(parser);
}

static Directive parse_directive(TextParser *parser) {
  IrLexer *lexer = &parser->lexer;
  const char *names[DIRECTIVE_COUNT];
  for (DirectiveKind kind = 0; kind < DIRECTIVE_COUNT; kind++)
    names[kind] = directive_info(kind)->name;
  Directive directive = {.position = parser_mark(parser)};
  directive.kind = (DirectiveKind)lexer_choice(lexer, names, DIRECTIVE_COUNT, "a directive");
  const DirectiveInfo *info = directive_info(directive.kind);
  directive.consumer = info->has_consumer ? lexer_string(lexer) : NULL;
  for (bool more = lexer_accept(lexer, "["); more; more = lexer_accept(lexer, ","))
    PUSH(parser->ir->arena, directive.axes, parse_axis_name(parser));
  if (directive.axes.count)
    lexer_expect(lexer, "]");
  if (info->has_size && lexer_accept(lexer, "size"))
    directive.size = (int)lexer_number(lexer, LARGEST_DIRECTIVE_SIZE);
  const char *devices[] = {device_name(DEVICE_CPU), device_name(DEVICE_GPU)};
  if (lexer_accept(lexer, "on"))
    directive.device = lexer_choice(lexer, devices, 2, "cpu or gpu") ? DEVICE_GPU : DEVICE_CPU;
  return directive;
}

static Stage *accept_stage_line(TextParser *parser, int depth, bool in_kernel) {
  IrLexer ahead = parser->lexer;
  if (!lexer_next_line(&ahead, depth))
    return NULL;
  parser->ir->position = lexer_position(&ahead);
  for (StageKind kind = 0; kind <= STAGE_SCATTER; kind++)
    if (lexer_accept(&ahead,
                     in_kernel && kind == STAGE_SCATTER ? "store" : stage_kind_name(kind))) {
      parser->lexer = ahead;
      return stage_create(parser->ir, kind, (Axes){0}, (Axes){0});
    }
  return NULL;
}

const Var *parse_counter(TextParser *parser) {
  IrLexer *lexer = &parser->lexer;
  Position position = parser_mark(parser);
  const char *name = lexer_name(lexer, "a counter");
  lexer_expect(lexer, "in");
  lexer_expect(lexer, "0");
  lexer_expect(lexer, "..");
  const Var *counter = counter_create(name, parse_size(parser));
  parser_define(parser, name, position, (Meaning){.var = counter});
  return counter;
}

// What a link is given, and its result, are named around the loop.
static void parse_link(TextParser *parser, Stage *loop, ParamKind kind) {
  IrLexer *lexer = &parser->lexer;
  NameScope *body = parser->scope;
  Position position = parser_mark(parser);
  const char *name = lexer_name(lexer, "a parameter's name");
  lexer_expect(lexer, "=");
  parser->scope = body->outer;
  Tensor *given = parse_tensor_name(parser);
  Param *param = repeat_param(kind, name, given);
  Tensor *result = repeat_link(loop, param, given);
  if (lexer_accept(lexer, result ? "stop" : "limit"))
    *(result ? &loop->repeat->stop : &loop->repeat->limit) = param;
  param->is_length = loop->repeat->limit == param && lexer_accept(lexer, "once");
  if (result) {
    lexer_expect(lexer, "gives");
    result->name = lexer_name(lexer, "a tensor's name");
    parse_into(parser, result);
    parser_define(parser, result->name, position, (Meaning){.tensor = result});
  }
  parser->scope = body;
  parser_define(parser, name, position, (Meaning){.param = param});
}

static Stage *parse_loop(TextParser *parser, int depth) {
  IrLexer *lexer = &parser->lexer;
  Ir *ir = parser->ir;
  Position position = parser_mark(parser);
  parser_limit_depth(parser, depth);
  parser_open_scope(parser);
  const Var *counter = parse_counter(parser);
  NameScope *body = parser->scope;
  parser->scope = body->outer;
  lexer_expect(lexer, "count");
  Stage *loop = repeat_create(counter, parse_expr(parser));
  loop->position = position;
  loop->only_if = lexer_accept(lexer, "if") ? parse_condition(parser) : NULL;
  parser->scope = body;
  for (bool is_input; (is_input = lexer_accept_line(lexer, depth, "input")) ||
                      lexer_accept_line(lexer, depth, "inout");)
    parse_link(parser, loop, is_input ? PARAM_INPUT : PARAM_INOUT);
  parse_checks(parser, depth, &loop->repeat->checks);
  loop->repeat->facts = parse_facts(parser, depth, NULL);
  const Facts *outer = ir->facts;
  ir->facts = facts_joined(outer, loop->repeat->facts);
  parse_stages(parser, depth, &loop->repeat->stages);
  ir->facts = outer;
  parser_close_scope(parser);
  return loop;
}

Stage *parse_stage(TextParser *parser, int depth, bool in_kernel) {
  IrLexer *lexer = &parser->lexer;
  if (!in_kernel && lexer_accept_line(lexer, depth, "loop"))
    return parse_loop(parser, depth + 1);
  Stage *stage = accept_stage_line(parser, depth, in_kernel);
  if (!stage)
    return NULL;
  if (in_kernel && stage->kind == STAGE_SCATTER)
    stage->fields[stage->field_count++].tensor = parse_tensor_name(parser);
  else
    parse_results(parser, stage, in_kernel);
  if (!in_kernel && stage->kind == STAGE_SCATTER) {
    lexer_expect(lexer, "from");
    stage->base = parse_tensor_name(parser);
    stage->is_injective = lexer_accept(lexer, "injective");
  }
  stage->fused = !in_kernel && lexer_accept(lexer, "fused") ? (int)lexer_number(lexer, INT_MAX) : 0;
  stage->only_if = !in_kernel && lexer_accept(lexer, "if") ? parse_condition(parser) : NULL;
  if (!in_kernel)
    parser_open_scope(parser);
  parse_axes(parser, stage);
  parse_preamble(parser, depth + 1, stage);
  if (stage->kind == STAGE_SCATTER)
    parse_store(parser, depth + 1, stage);
  else
    for (int i = 0; i < stage->field_count; i++)
      parse_field(parser, depth + 1, stage, &stage->fields[i]);
  while (lexer_accept_line(lexer, depth + 1, "schedule"))
    stage_add_directive(stage, parse_directive(parser));
  lexer_end_block(lexer, depth + 1, "the end of the stage");
  parser->values = (Map){.arena = parser->ir->arena};
  if (!in_kernel)
    parser_close_scope(parser);
  return stage;
}

void parse_stages(TextParser *parser, int depth, Stages *stages) {
  for (Stage *stage; (stage = parse_stage(parser, depth, false));)
    PUSH(parser->ir->arena, *stages, stage);
  lexer_end_block(&parser->lexer, depth, "a stage: map, reduce, scan, sort, scatter or loop");
}
