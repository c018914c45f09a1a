// Settings are found by their place.
#include "ir/schedule/settings.h"

#include <string.h>

#define BLANKS " \t\r\n"

const char *guard_line(const Variant *variant) {
  Text line = {.arena = variant->body->ir->arena};
  for (const char *at = variant->guard ? variant->guard->text : ""; *(at += strspn(at, BLANKS));) {
    size_t length = strcspn(at, *at == '#' ? "\n" : BLANKS "#");
    if (*at != '#')
      text_format(&line, "%s%.*s", line.length ? " " : "", (int)length, at);
    at += length;
  }
  return text_string(&line);
}

bool guard_lines_match(const char *a, const char *b) {
  for (;; a++, b++) {
    a += strspn(a, " ");
    b += strspn(b, " ");
    if (*a != *b || !*a)
      return *a == *b;
  }
}

bool settings_share_place(Setting a, Setting b) {
  return a.group == b.group && a.part == b.part && guard_lines_match(a.guard, b.guard) &&
         strcmp(a.target, b.target) == 0;
}

const char *setting_place_text(Arena *arena, Setting setting) {
  return setting.part ? arena_format(arena, "group %d case %d", setting.group, setting.part)
                      : arena_format(arena, "group %d", setting.group);
}

ChoiceSet settings_at(Settings settings, Setting place) {
  ChoiceSet choices = {0};
  FOR_EACH (setting, settings)
    if (settings_share_place(setting, place))
      choices_set(&choices, setting.choice, setting.value);
  return choices;
}

bool chooser_was_asked(const Chooser *chooser, Setting setting) {
  FOR_EACH (selection, chooser->selections)
    if (settings_share_place(selection->place, setting) && selection->taken.has[setting.choice])
      return true;
  return false;
}
