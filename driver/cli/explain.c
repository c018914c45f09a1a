// kiln explain: tells what the compiler made of a description, and why.
#include "driver/cli/explain.h"

#include "driver/cli/commands.h"
#include "driver/cli/help.h"
#include "driver/cli/messages.h"
#include "driver/cli/operands.h"
#include "driver/cli/output.h"
#include "driver/cli/pipeline_options.h"
#include "driver/cli/targets.h"
#include "driver/compile/units.h"
#include "driver/explain/explanation.h"
#include "driver/explain/sizes.h"
#include "frontends/mindspore/graph.h"

// The rows read like those of a function's signature.
static const char *bytes_text(Arena *arena, int64_t bytes) {
  return bytes < 0 ? "unknown" : number_text(arena, bytes);
}

// Gives their total size, or -1.
static int64_t say_arguments(Arena *arena, Rows *rows, const char *label, Ports ports) {
  int64_t total = 0;
  FOR_EACH (port, ports) {
    int64_t bytes = port_bytes(port);
    const char *text = arena_format(arena, "%s: %s, %s bytes", port->name, port_text(arena, port),
                                    bytes_text(arena, bytes));
    PUSH(arena, *rows, (Row){port_at ? "" : label, text, .position = NOWHERE});
    if (total < 0 || bytes < 0 || __builtin_add_overflow(total, bytes, &total))
      total = -1;
  }
  return total;
}

// The size of each argument, and the reasons. It has no variants, steps or assembly.
static Explanation explain_refusal(Refusal refusal) {
  Arena *arena = refusal.reasons.arena;
  const KernelGraph *graph = refusal.graph;
  Section *section = NEW(arena, Section);
  *section = (Section){graph->name, graph->position, .verdict = "cannot be compiled"};
  int64_t bytes_in = say_arguments(arena, &section->rows, "input", graph->inputs);
  int64_t bytes_out = say_arguments(arena, &section->rows, "output", graph->outputs);
  PUSH(arena, section->rows, (Row){"bytes in", bytes_text(arena, bytes_in), .position = NOWHERE});
  PUSH(arena, section->rows, (Row){"bytes out", bytes_text(arena, bytes_out), .position = NOWHERE});
  FOR_EACH (reason, refusal.reasons.list)
    PUSH(arena, section->remarks,
         (Row){reason_at ? "" : "because", reason.message, .position = reason.position});
  return (Explanation){graph->name, section, .assembly = ""};
}

enum { OUTPUT, OP, TARGET, FORMAT };

static const Option options[] = {
    [OUTPUT] = {"--output", 'o', "FILE", .help = "The file to write (default: standard output)"},
    [OP] = {"--op", .value_name = "OP", .is_list = true, .help = "Explain only these ops"},
    [TARGET] = {"--target", .value_name = "TARGET", .is_list = true, .help = "As for build",
                .fallback = "native"},
    [FORMAT] = {"--format", .value_name = "FORMAT",
                .help = "text; dot, a graph for Graphviz; or html, a page that adds the source, "
                        "each pass's diff and the assembly",
                .fallback = "text"},
    DIAGNOSTICS_OPTION,
    HELP_OPTION,
};

static const OptionGroup group = {"Options", options, COUNT_OF(options)};

typedef struct Format {
  const char *name;
  void (*write)(Explanations explanations, Text *out);
  bool shows_code;
} Format;

static const Format formats[] = {
    {"text", explain_as_text, false},
    {"dot", explain_as_dot, false},
    {"html", explain_as_html, true},
};

static Format choose_format(CommandLine *line) {
  Names names = {0};
  for (int i = 0; i < COUNT_OF(formats); i++)
    PUSH(line->diagnostics->arena, names, formats[i].name);
  return formats[option_choice(line, &options[FORMAT], names, "format")];
}

Text explanation_from_options(CommandLine *line, Pipeline *pipeline) {
  Diagnostics *diagnostics = line->diagnostics;
  Bindings sizes = bindings_from_operands(line, "NAME=VALUE");
  Targets targets = targets_from_option(line, &options[TARGET]);
  Format format = choose_format(line);
  pipeline->loader.refusals = NEW(diagnostics->arena, Refusals);
  Names wanted = option_values(line, &options[OP]);

  Functions functions = read_first_operand(line, pipeline);
  Names refused = {0};
  FOR_EACH (refusal, *pipeline->loader.refusals)
    names_add(diagnostics->arena, &refused, refusal.graph->name);
  functions = functions_from_option(line, &options[OP], functions, refused);
  if (functions.count || sizes.count)
    functions = sizes_select(functions, sizes, diagnostics);
  targets = targets_for_functions(line, &options[TARGET], pipeline, functions, targets);
  Units units = pipeline_make_units(pipeline, functions, "explain", targets);
  Explanations explanations = explain_units(pipeline, units, sizes, format.shows_code);
  FOR_EACH (refusal, *pipeline->loader.refusals)
    if (!wanted.count || names_contain(wanted, refusal.graph->name))
      PUSH(diagnostics->arena, explanations, explain_refusal(refusal));
  Text text = {.arena = diagnostics->arena};
  format.write(explanations, &text);
  return text;
}

static void explain(CommandLine *line) {
  Pipeline pipeline = pipeline_from_options(line);
  Text text = explanation_from_options(line, &pipeline);
  const char *path = option_value(line, &options[OUTPUT]);
  check_output_path(path, &pipeline);
  write_output(path, &text, line->diagnostics);
  print_timings(line, &pipeline);
}

const Command explain_command = {
    .name = "explain",
    .usage = "kiln explain FILE [NAME=VALUE]... [OPTION...]",
    .summary = "Show each op's variants and kernels, and the reasons for them",
    .details = "Bytes and operations are given over the dimensions. NAME=VALUE gives a dimension "
               "or an integer attr a value, which turns them into numbers, or chooses a generic.",
    .groups = {&group, &numerics_options, &tuning_options, &model_options, &plugin_options,
               &inspection_options},
    .run = explain,
};
