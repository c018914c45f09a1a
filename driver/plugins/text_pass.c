// Runs a pass that takes a unit's text and gives another. The new text is read into the unit's own
// context, so that its tuned choices and remarks stay. Consts go out without their elements, and
// get them back by name.
#include <string.h>

#include "codegen/interface/manifest.h"
#include "driver/plugins/host.h"
#include "ir/support/process.h"
#include "ir/tensor/print.h"
#include "ir/text/text.h"

typedef struct Exchange {
  const PluginPass *pass;
  Unit *unit;
  Map data; // of the consts, by their names in the text
  const Source *answer;
} Exchange;

static const Source *source_of(const Exchange *exchange, const char *relation, Text text) {
  const char *path =
      arena_format(text.arena, "(%s %s '%s')", function_name(exchange->unit->function), relation,
                   exchange->pass->pass.name);
  Source source = {path, text_string(&text), .length = text.length};
  return arena_copy(text.arena, &source, sizeof source);
}

static Text print_without_data(Exchange *exchange, Arena *arena) {
  Text text = {.arena = arena};
  Printer printer = printer_create(&text);
  printer.leaves_out_data = true;
  unit_print_with(&printer, exchange->unit);
  FOR_EACH (constant, exchange->unit->function->consts)
    if (constant->data)
      map_put_named(&exchange->data, print_tensor_name(&printer, constant->tensor), constant->data);
  return text;
}

static bool have_same_targets(const Unit *a, const Unit *b) {
  bool are_same = a->targets.count == b->targets.count;
  FOR_EACH (target, a->targets)
    are_same = are_same && strcmp(target.name, b->targets.items[target_at].name) == 0;
  return are_same;
}

// What callers rely on, or NULL if the new unit keeps it all.
static const char *find_change(const Unit *old, const Unit *new) {
  Arena *arena = old->function->ir->arena;
  if (unit_level(new) != unit_level(old))
    return "level";
  if (strcmp(new->symbol, old->symbol) != 0)
    return "symbol";
  if (!have_same_targets(old, new))
    return "targets";
  return strcmp(manifest_signature(arena, new), manifest_signature(arena, old))
             ? "signature or its checks"
             : NULL;
}

static void take_answer(void *state) {
  const Exchange *exchange = state;
  Unit *unit = exchange->unit;
  Function *function = unit->function;
  const Unit *answer = unit_parse_in(function->ir, exchange->answer, &exchange->data);
  const char *change = find_change(unit, answer);
  if (change)
    fail(function->ir->diagnostics, answer->function->position, "a pass cannot change the %s",
         change);
  answer->function->position = function->position;
  answer->function->handles = function->handles;
  *function = *answer->function;
  unit->variants = answer->variants;
  unit->module = answer->module;
}

bool text_pass_run(const Pass *pass, Unit *unit) {
  Ir *ir = unit->function->ir;
  Exchange exchange = {(const PluginPass *)pass, unit, .data = {.arena = ir->arena}};
  const Source *given = source_of(&exchange, "before", print_without_data(&exchange, ir->arena));
  kiln_translation translation = {ir->diagnostics, given, .text = {.arena = ir->arena}};
  exchange.pass->run_on_text(&plugin_host, &translation, given->text, given->length,
                             exchange.pass->user);
  if (translation.is_rejected)
    give_up(ir->diagnostics);
  if (!translation.text.length || strcmp(text_string(&translation.text), given->text) == 0)
    return false;
  exchange.answer = source_of(&exchange, "after", translation.text);
  if (diagnostics_try(ir->diagnostics, take_answer, &exchange))
    return true;
  report(ir->diagnostics, SEVERITY_NOTE, unit->function->position,
         "the pass '%s' wrote that for this op", pass->name);
  give_up(ir->diagnostics);
}

void filter_through_command(const kiln_host *kiln, kiln_translation *translation, const char *text,
                            size_t length, void *user) {
  enum { LONGEST_QUOTE = 4000 };
  const char *command = user;
  Arena *arena = translation->diagnostics->arena;
  Process process = {(const char *[]){"/bin/sh", "-c", command, NULL},
                     .input = {.data = (char *)text, .length = length}};
  Ending ending = process_run(process, translation->diagnostics);
  while (ending.errors.length && ending.errors.data[ending.errors.length - 1] == '\n')
    ending.errors.data[--ending.errors.length] = '\0';
  if (ending.status)
    kiln->reject(translation, 0, 0,
                 arena_format(arena, "the command '%s' %s%s%.*s", command,
                              ending_text(arena, &ending), ending.errors.length ? ":\n" : "",
                              LONGEST_QUOTE, text_string(&ending.errors)));
  else
    kiln->write(translation, ending.output.data, ending.output.length);
}
