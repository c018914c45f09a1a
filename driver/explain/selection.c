// A rival is told by the choices in which it differs from the winner.
#include "driver/explain/selection.h"

#include <string.h>

#include "driver/explain/sizes.h"

static Names words_of(Arena *arena, const char *text) {
  Names words = {0};
  while (*(text += strspn(text, " "))) {
    PUSH(arena, words, arena_string(arena, text, strcspn(text, " ")));
    text += strlen(LAST(words));
  }
  return words;
}

// The search does not price every plan, so a rival may turn out cheaper.
static const char *rival_text(Arena *arena, Rival rival, const Selection *selection) {
  Rival winner = selection->winner;
  bool was_missed = rival.price < 0.98 * winner.price && choices_are_empty(&selection->given);
  Names shared = words_of(arena, winner.text);
  Names own = words_of(arena, rival.text);
  Text text = {.arena = arena};
  FOR_EACH (word, own)
    if (!names_contain(shared, word))
      text_format(&text, "%s%s", text.length ? " " : "", word);
  text_format(&text, ", at %.2f times the cost%s", rival.price / winner.price,
              was_missed ? ", which the search missed" : "");
  return text_string(&text);
}

// The model is blind to some choices, and a rival that differs only in those has the same price.
static const Rival *cheapest_rival(const Selection *selection, bool with_other_plan) {
  for (int i = 0; i < selection->rivals.count; i++) {
    const Rival *rival = &selection->rivals.items[i];
    bool has_other_plan =
        rival->choices.has[CHOICE_PLAN] &&
        rival->choices.values[CHOICE_PLAN] != selection->taken.values[CHOICE_PLAN];
    if (has_other_plan || (!with_other_plan && rival->price != selection->winner.price))
      return rival;
  }
  return NULL;
}

static void add(Arena *arena, Rows *rows, const char *label, const char *text) {
  PUSH(arena, *rows, (Row){label, .text = text});
}

Rows selection_rows(const Kernel *kernel, int first) {
  const Selection *selection = kernel->selection;
  Arena *arena = kernel->work->ir->arena;
  Rows rows = {0};
  if (!selection || !*selection->winner.text)
    return rows;
  if (first >= 0) {
    add(arena, &rows, "choices", arena_format(arena, "part of the plan of kernel %d", first));
    return rows;
  }
  Rival winner = selection->winner;
  add(arena, &rows, "choices",
      arena_format(arena, "%s %s", setting_place_text(arena, selection->place), winner.text));
  if (!selection->is_priced)
    return rows;
  add(arena, &rows, "cost",
      arena_format(arena, "about %s cycles%s", estimate_text(arena, winner.price),
                   index_as_constant(kernel->work, &(int64_t){0})
                       ? ""
                       : ", at the middling sizes that it was planned for"));
  const Rival *second = cheapest_rival(selection, false);
  const Rival *other = cheapest_rival(selection, true);
  if (second)
    add(arena, &rows, "second", rival_text(arena, *second, selection));
  if (other && other != second)
    add(arena, &rows, "other plan", rival_text(arena, *other, selection));
  return rows;
}
