// A schedule: buffers, then kernels, each with its stages and, once it is planned, its loops.
#include "ir/schedule/schedule.h"

#include "ir/text/parser.h"

static void parse_nests(TextParser *parser, int depth, const Kernel *kernel, Nest *parent);

static int parse_number(IrLexer *lexer, const char *word) {
  return lexer_accept(lexer, word) ? (int)lexer_number(lexer, LARGEST_BLOCK) : 0;
}

// The value that the next word names, or else 0.
static int accept_name(IrLexer *lexer, const char *const *names, int count) {
  for (int value = 1; value < count; value++)
    if (lexer_accept(lexer, names[value]))
      return value;
  return 0;
}

static const MatrixUnit *parse_unit(IrLexer *lexer) {
  lexer_expect(lexer, "unit");
  Position position = lexer_position(lexer);
  const char *name = lexer_name(lexer, "a matrix unit");
  const MatrixUnit *unit = matrix_unit_named(name);
  if (!unit)
    fail(lexer->diagnostics, position, "there is no matrix unit '%s'", name);
  return unit;
}

static void parse_loop_options(IrLexer *lexer, Nest *loop) {
  loop->count = parse_number(lexer, "count");
  loop->thread_stride = parse_number(lexer, "stride");
  loop->pipeline_stages = parse_number(lexer, "pipeline");
  loop->unit = loop->role == ROLE_MATRIX ? parse_unit(lexer) : NULL;
  if (lexer_accept(lexer, "tail"))
    loop->tail =
        (Tail)lexer_choice(lexer, tail_names, TAIL_COUNT, "predicate, round_up, clamp or peel");
  if (lexer_accept(lexer, "accumulator"))
    loop->accumulator = (Accumulator)lexer_choice(lexer, accumulator_names, ACCUMULATOR_COUNT,
                                                  "partial or accurate");
}

static void parse_compute_options(IrLexer *lexer, Compute *leaf) {
  Local *local = &leaf->local;
  local->space = (MemorySpace)accept_name(lexer, memory_names, MEMORY_COUNT);
  local->layout = (LocalLayout)accept_name(lexer, local_layout_names, LOCAL_LAYOUT_COUNT);
  Position position = lexer_position(lexer);
  local->elements = local->layout == LOCAL_DENSE ? 0 : (int)lexer_number(lexer, LARGEST_BLOCK);
  if (local->layout != LOCAL_DENSE && !local->elements)
    fail(lexer->diagnostics, position, "a layout needs at least one element here");
  leaf->access = (AccessKind)accept_name(lexer, access_names, ACCESS_COUNT);
}

static void parse_loop(TextParser *parser, int depth, const Kernel *kernel, Nest *parent) {
  IrLexer *lexer = &parser->lexer;
  Position position = parser_mark(parser);
  Role role = (Role)lexer_choice(
      lexer, role_names, ROLE_COUNT,
      "compute, or a loop: serial, parallel, unrolled, lanes, threads or matrix");
  const Var *axis = parse_axis_name(parser);
  lexer_expect(lexer, "step");
  Nest *loop = nest_add_loop(parent, axis, parse_size(parser), role);
  loop->position = position;
  parse_loop_options(lexer, loop);
  parse_nests(parser, depth + 1, kernel, loop);
}

static void parse_nests(TextParser *parser, int depth, const Kernel *kernel, Nest *parent) {
  IrLexer *lexer = &parser->lexer;
  while (lexer_next_line(lexer, depth)) {
    Position position = parser_mark(parser);
    if (!lexer_accept(lexer, "compute")) {
      parse_loop(parser, depth, kernel, parent);
      continue;
    }
    Compute *leaf =
        nest_add_stage(parent, kernel->stages.items[lexer_number(lexer, kernel->stages.count - 1)]);
    leaf->position = position;
    parse_compute_options(lexer, leaf);
  }
}

static void parse_choice(TextParser *parser, ChoiceSet *choices) {
  IrLexer *lexer = &parser->lexer;
  const char *names[CHOICE_COUNT];
  for (Choice choice = 0; choice < CHOICE_COUNT; choice++)
    names[choice] = choice_info(choice)->name;
  Choice choice =
      (Choice)lexer_choice(lexer, names, CHOICE_COUNT, "a choice, such as plan or lanes");
  const ChoiceInfo *info = choice_info(choice);
  const char *values[MOST_OPTIONS];
  FOR_EACH (value, *info)
    values[value_at] = choice_value_text(parser->ir->arena, choice, value);
  lexer_expect(lexer, "=");
  const char *what = arena_format(parser->ir->arena, "a value of %s", info->name);
  choices_set(choices, choice, info->items[lexer_choice(lexer, values, info->count, what)]);
}

static Kernel *parse_kernel(TextParser *parser, int depth) {
  IrLexer *lexer = &parser->lexer;
  Kernel *kernel = NEW(parser->ir->arena, Kernel);
  Position position = parser_mark(parser);
  parser_open_scope(parser);
  if (lexer_accept(lexer, "when"))
    kernel->when = parse_entry_condition(parser);
  kernel->only_if = lexer_accept(lexer, "if") ? parse_condition(parser) : NULL;
  while (lexer_accept_line(lexer, depth, "axis"))
    parse_axis(parser);
  for (Stage *stage; (stage = parse_stage(parser, depth, true));)
    PUSH(parser->ir->arena, kernel->stages, stage);
  if (!kernel->stages.count) {
    lexer_end_block(lexer, depth, "a stage: map, reduce, scan or store");
    fail(parser->ir->diagnostics, position, "a kernel needs at least one stage");
  }
  for (bool more = lexer_accept_line(lexer, depth, "rows"); more; more = lexer_accept(lexer, ","))
    PUSH(parser->ir->arena, kernel->rows, parse_axis_name(parser));
  kernel->rows.capacity = 0;
  for (bool more = lexer_accept_line(lexer, depth, "choices"); more;
       more = !lexer_at_line_end(lexer))
    parse_choice(parser, &kernel->choices);
  if (lexer_accept_line(lexer, depth, "loops")) {
    lexer_expect(lexer, "work");
    kernel->work = parse_size(parser);
    kernel->is_large = lexer_accept(lexer, "large") ? parse_entry_condition(parser) : NULL;
    kernel->root = NEW(parser->ir->arena, Nest);
    parse_nests(parser, depth + 1, kernel, kernel->root);
  }
  lexer_end_block(lexer, depth, "stages, then rows, then choices or loops");
  parser_close_scope(parser);
  return kernel;
}

static Tensor *parse_temporary(TextParser *parser) {
  Position position = parser_mark(parser);
  const char *name = lexer_name(&parser->lexer, "a buffer's name");
  Tensor *buffer = parse_tensor_type(parser, name);
  parser_define(parser, name, position, (Meaning){.tensor = buffer});
  if (buffer->rank != 1)
    fail(parser->ir->diagnostics, position, "a buffer is flat, so give it one axis");
  return buffer;
}

static const Var *parse_counter_name(TextParser *parser) {
  Position position = parser_mark(parser);
  const char *name = lexer_name(&parser->lexer, "a counter");
  const Meaning *meaning = parser_find(parser, name);
  if (!meaning || !meaning->var || !meaning->var->is_counter)
    fail(parser->ir->diagnostics, position, "there is no counter '%s' here", name);
  return meaning->var;
}

static Rounds *parse_rounds(TextParser *parser, int depth, const Rounds *outer) {
  IrLexer *lexer = &parser->lexer;
  Rounds *rounds = NEW(parser->ir->arena, Rounds);
  *rounds = (Rounds){.outer = outer, .position = parser_mark(parser)};
  parser_limit_depth(parser, depth);
  rounds->counter = parse_counter_name(parser);
  lexer_expect(lexer, "count");
  rounds->count = parse_expr(parser);
  rounds->only_if = lexer_accept(lexer, "if") ? parse_condition(parser) : NULL;
  rounds->limit = lexer_accept_line(lexer, depth, "limit") ? parse_tensor_name(parser) : NULL;
  rounds->is_once = rounds->limit && lexer_accept(lexer, "once");
  rounds->stop = lexer_accept_line(lexer, depth, "stop") ? parse_tensor_name(parser) : NULL;
  while (lexer_accept_line(lexer, depth, "swap")) {
    Swap swap = {.buffer = parse_tensor_name(parser)};
    lexer_expect(lexer, ",");
    swap.spare = parse_tensor_name(parser);
    PUSH(parser->ir->arena, rounds->swaps, swap);
  }
  rounds->is_odd = lexer_accept_line(lexer, depth, "odd") ? parse_counter_name(parser) : NULL;
  parse_checks(parser, depth, &rounds->checks);
  rounds->facts = parse_facts(parser, depth, NULL);
  return rounds;
}

static void parse_kernels(TextParser *parser, int depth, const Rounds *rounds, Kernels *kernels) {
  IrLexer *lexer = &parser->lexer;
  const Facts *facts = parser->ir->facts;
  parser->ir->facts = facts_joined(facts, rounds ? rounds->facts : NULL);
  for (;;) {
    if (lexer_accept_line(lexer, depth, "loop")) {
      parse_kernels(parser, depth + 1, parse_rounds(parser, depth + 1, rounds), kernels);
    } else if (lexer_accept_line(lexer, depth, "kernel")) {
      PUSH(parser->ir->arena, *kernels, parse_kernel(parser, depth + 1));
      LAST(*kernels)->rounds = rounds;
    } else {
      break;
    }
  }
  parser->ir->facts = facts;
  lexer_end_block(lexer, depth,
                  rounds ? "a kernel or a loop" : "buffers, then temporaries, then kernels");
}

Schedule *parse_schedule(TextParser *parser, int depth) {
  IrLexer *lexer = &parser->lexer;
  Schedule *schedule = NEW(parser->ir->arena, Schedule);
  while (lexer_accept_line(lexer, depth, "counter"))
    parse_counter(parser);
  while (lexer_accept_line(lexer, depth, "buffer"))
    parse_argument(parser);
  while (lexer_accept_line(lexer, depth, "temporary"))
    PUSH(parser->ir->arena, schedule->temporaries, parse_temporary(parser));
  parse_kernels(parser, depth, NULL, &schedule->kernels);
  return schedule;
}
