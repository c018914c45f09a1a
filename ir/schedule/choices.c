// The table of choices, and the answers of a trial.
#include "ir/schedule/choices.h"

#include <assert.h>
#include <stdlib.h>

#define X(constant, name, ...) static const int constant##_VALUES[] = {__VA_ARGS__};
CHOICES(X)
#undef X

const ChoiceInfo *choice_info(Choice choice) {
#define X(constant, name, ...) [constant] = {name, constant##_VALUES, COUNT_OF(constant##_VALUES)},
  static const ChoiceInfo infos[] = {CHOICES(X)};
#undef X
  return &infos[choice];
}

bool choice_is_structural(Choice choice) {
  return choice < CHOICE_VECTORS;
}

bool choice_is_axis(Choice choice) {
  return choice == CHOICE_LANES || choice == CHOICE_UNROLL;
}

const char *choice_value_text(Arena *arena, Choice choice, int value) {
#define X(constant, name) [constant] = (name),
  static const char *const plans[] = {PLANS(X)};
#undef X
  return choice == CHOICE_PLAN ? plans[value] : arena_format(arena, "%d", value);
}

void choices_set(ChoiceSet *choices, Choice choice, int value) {
  choices->has[choice] = true;
  choices->values[choice] = value;
}

bool choices_are_empty(const ChoiceSet *choices) {
  for (Choice choice = 0; choice < CHOICE_COUNT; choice++)
    if (choices->has[choice])
      return false;
  return true;
}

ChoiceSet choices_joined(ChoiceSet old, const ChoiceSet *newer) {
  for (Choice choice = 0; choice < CHOICE_COUNT; choice++)
    if (newer->has[choice])
      choices_set(&old, choice, newer->values[choice]);
  return old;
}

const char *choices_text(Arena *arena, const ChoiceSet *choices) {
  Text text = {.arena = arena};
  for (Choice choice = 0; choice < CHOICE_COUNT; choice++)
    if (choices->has[choice])
      text_format(&text, " %s=%s", choice_info(choice)->name,
                  choice_value_text(arena, choice, choices->values[choice]));
  return text_string(&text);
}

static bool options_contain(const Options *options, int value) {
  FOR_EACH (option, *options)
    if (option == value)
      return true;
  return false;
}

void options_add(Options *options, int value) {
  if (options->count < MOST_OPTIONS && !options_contain(options, value))
    options->items[options->count++] = value;
}

Options options_between(Choice choice, int least, int most) {
  Options options = {0};
  FOR_EACH (value, *choice_info(choice))
    if (value >= least && (value <= most || !options.count))
      options_add(&options, value);
  return options;
}

static int nearest_option(const Options *options, int value) {
  int nearest = options->items[0];
  FOR_EACH (option, *options)
    nearest = abs(option - value) < abs(nearest - value) ? option : nearest;
  return nearest;
}

int ask(Ir *ir, Choice choice, Finder finder, Options options, int guess) {
  Trial *trial = ir->trial;
  assert(trial && options.count);
  int value = trial->given.has[choice] ? trial->given.values[choice] : guess;
  if (choice_is_structural(choice) && !options_contain(&options, value))
    value = guess;
  if (finder != FINDER_TUNER || trial->given.has[choice])
    value = nearest_option(&options, value);
  if (!trial->taken.has[choice]) {
    choices_set(&trial->taken, choice, value);
    trial->options[choice] = options;
    trial->finders[choice] = finder;
  }
  return value;
}

int pick(Ir *ir, Choice choice, Options options, int guess) {
  return ask(ir, choice, FINDER_SEARCH, options, guess);
}

int tuned(Ir *ir, Choice choice, int usual) {
  return ir->trial ? ask(ir, choice, FINDER_TUNER, options_between(choice, 0, INT32_MAX), usual)
                   : usual;
}

const Var *numbered_axis(Axes axes, int number) {
  return number > 0 && number <= axes.count ? axes.items[number - 1] : NULL;
}

int axis_number(Axes axes, const Var *axis) {
  int number = axes_find(axes, axis) + 1;
  return number < MOST_OPTIONS ? number : 0;
}
