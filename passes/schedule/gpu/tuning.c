// A GPU's plans come from rules, and only a measurement can better them. So each rule offers its
// answer as a choice, and a kernel lists those on its way as the tuner's candidates. A tuning
// file's choices hold for all the cases of a group.
#include <math.h>

#include "passes/schedule/gpu/gpu.h"

struct Offer {
  Choice choice;
  int value;
  Options options;
  const Offer *earlier;
};

int offer_choice(GpuCase *chosen, Choice choice, int usual, int least, int most) {
  Options options = options_between(choice, least, most);
  Trial trial = {.given = chosen->tuning->given};
  chosen->ir->trial = &trial;
  bool is_settled = choice == CHOICE_THREAD_BLOCK_ROWS || choice == CHOICE_THREAD_BLOCK_COLUMNS;
  int value = is_settled ? usual : ask(chosen->ir, choice, FINDER_TUNER, options, usual);
  chosen->ir->trial = NULL;
  Offer offer = {choice, value, options, chosen->offers};
  chosen->offers = arena_copy(chosen->ir->arena, &offer, sizeof offer);
  return value;
}

static double distance_from(const ChoiceSet *given, Choice choice, int value) {
  return given->has[choice] ? fabs(log2((double)given->values[choice] / value)) : 0;
}

double distance_from_tuned(GpuCase chosen, int rows, int columns) {
  return distance_from(&chosen.tuning->given, CHOICE_THREAD_BLOCK_ROWS, rows) +
         distance_from(&chosen.tuning->given, CHOICE_THREAD_BLOCK_COLUMNS, columns);
}

// The two sides of a tile are given together, or the other might change with the one.
static Rival rival_with(const Selection *selection, Choice choice, int value, Arena *arena) {
  Rival rival = {selection->given, .price = selection->winner.price};
  for (Choice side = CHOICE_THREAD_BLOCK_ROWS; side <= CHOICE_THREAD_BLOCK_COLUMNS; side++)
    if (choice == CHOICE_THREAD_BLOCK_ROWS || choice == CHOICE_THREAD_BLOCK_COLUMNS)
      choices_set(&rival.choices, side, selection->taken.values[side]);
  choices_set(&rival.choices, choice, value);
  ChoiceSet all = choices_joined(selection->taken, &rival.choices);
  rival.text = choices_text(arena, &all) + 1;
  return rival;
}

void record_offers(GpuCase chosen, Kernel *kernel) {
  Chooser *chooser = chosen.ir->chooser;
  Arena *arena = chosen.ir->arena;
  if (!chooser || !chosen.offers)
    return;
  Selection *selection = arena_copy(arena, chosen.tuning, sizeof *selection);
  for (const Offer *offer = chosen.offers; offer; offer = offer->earlier)
    if (!selection->taken.has[offer->choice])
      choices_set(&selection->taken, offer->choice, offer->value);
  selection->winner = (Rival){selection->given, choices_text(arena, &selection->taken) + 1,
                              1 + fabs(estimate_index(kernel->work))};
  for (const Offer *offer = chosen.offers; offer && chooser->wants_rivals; offer = offer->earlier)
    FOR_EACH (value, offer->options)
      if (value != offer->value)
        PUSH(arena, selection->rivals, rival_with(selection, offer->choice, value, arena));
  kernel->selection = selection;
  PUSH(arena, chooser->selections, selection);
}

void plan_group_for_gpu(Variant *variant, Kernel *kernel, int group) {
  Ir *ir = variant->body->ir;
  Selection tuning = {.place = {variant->target.name, guard_line(variant), .group = group}};
  if (ir->chooser)
    tuning.given = settings_at(ir->chooser->given, tuning.place);
  Target target = variant->target;
  GpuCase whole = {ir, variant, &target, .tuning = &tuning};
  bool has_reduction = false;
  FOR_EACH (stage, kernel->stages)
    has_reduction |= stage->reduced.count > 0;
  enum { KIBI = 1024 };
  int usual = target.busy_threads / KIBI;
  int busy = has_reduction ? offer_choice(&whole, CHOICE_BUSY_THREADS, usual, 0, INT32_MAX) : usual;
  target.busy_threads = busy == usual ? target.busy_threads : busy * KIBI;
  plan_if(&whole, kernel->when, plan_for_gpu, kernel);
}
