// What passes between the planners and the tools: the choices that a tuning file sets, and the
// decisions that were then made.
#ifndef KILN_IR_SCHEDULE_SETTINGS_H
#define KILN_IR_SCHEDULE_SETTINGS_H

#include "ir/schedule/choices.h"

// One choice of one group: a kernel as fusion made it. Where sizes are open, further kernels may
// take some of its calls, and are its cases from 1 on.
typedef struct Setting {
  const char *target;
  const char *guard; // the variant's, as from `guard_line`
  int group;
  Choice choice;
  int value;
  int part;          // the case
  Position position; // in a tuning file
} Setting;

typedef LIST(Setting) Settings;

typedef struct Rival {
  ChoiceSet choices; // that must be given to get it
  const char *text;  // all of its choices, for people
  double price;      // in cycles
} Rival;

typedef LIST(Rival) Rivals;

typedef struct Selection {
  Setting place; // of which the choice and the value mean nothing
  ChoiceSet given, taken;
  Rival winner;
  bool is_priced; // by the cost model. A GPU's prices only say which kernel has more work
  Rivals rivals;  // the cheapest first; only if the chooser wants them
} Selection;

typedef struct Chooser {
  Settings given;
  LIST(const Selection *) selections;
  bool wants_rivals;
  bool is_strict; // what is given but never asked deserves a warning
} Chooser;

// A variant's guard as it was written, on one line and without comments; "" if it has none.
const char *guard_line(const Variant *variant);

// Whether two such lines differ only in spaces.
bool guard_lines_match(const char *a, const char *b);

bool settings_share_place(Setting a, Setting b); // their target, guard, group and case
const char *setting_place_text(Arena *arena, Setting setting); // `group 0 case 1`
ChoiceSet settings_at(Settings settings, Setting place);

// Whether the planners came to the question that a setting answers.
bool chooser_was_asked(const Chooser *chooser, Setting setting);

#endif
