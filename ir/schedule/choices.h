// The decisions that make a plan, in one vocabulary for planners, the cost model, the tuner and the
// user. A planner lists what is legal at each decision and is told the answer, so to run it again
// with other answers gives another candidate.
#ifndef KILN_IR_SCHEDULE_CHOICES_H
#define KILN_IR_SCHEDULE_CHOICES_H

#include "ir/unit.h"

// X(constant, name in text).
#define PLANS(X)                                                                                   \
  X(PLAN_ROWS, "rows")       /* each row goes through the kernel's phases */                       \
  X(PLAN_TILES, "tiles")     /* a contraction, in register tiles over packed blocks */             \
  X(PLAN_DOTS, "dots")       /* a contraction, with the lanes along its reduction */               \
  X(PLAN_STREAMS, "streams") /* a contraction, whose right operand streams past the sums */        \
  X(PLAN_STEERED, "steered") /* the loops that a schedule's directives spell out */

#define X(constant, name) constant,
typedef enum PlanKind { PLANS(X) PLAN_COUNT } PlanKind;
#undef X

// An axis is its place in `kernel_axes`, from 1; 0 is none.
#define AXIS_NUMBERS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15

// X(constant, name in text, the values...). Those before `vectors` make a plan's structure.
//
// A planner takes the nearest number that is legal, so every value gives right code. Tuning files
// are kept for ever: a row may gain values or go, but never lose a value.
// clang-format off
#define CHOICES(X) \
  X(CHOICE_PLAN, "plan", PLAN_ROWS, PLAN_TILES, PLAN_DOTS, PLAN_STREAMS, PLAN_STEERED) \
  X(CHOICE_LANES, "lanes", AXIS_NUMBERS) \
  X(CHOICE_UNROLL, "unroll", AXIS_NUMBERS) \
  X(CHOICE_JOINED, "joined", 1, 2, 3, 4) \
  X(CHOICE_VECTORS, "vectors", 1, 2, 4, 8) \
  X(CHOICE_COPIES, "copies", 1, 2, 3, 4, 5, 6, 7, 8, 16) \
  X(CHOICE_CHUNK, "chunk", 0, 32, 128, 512, 2048, 16384) \
  X(CHOICE_LANE_BLOCK, "lane_block", 16, 32, 64, 128, 256, 512, 1024) \
  X(CHOICE_COPY_BLOCK, "copy_block", 16, 32, 64, 128, 256, 512, 1024) \
  X(CHOICE_TILE_VECTORS, "tile_vectors", 1, 2, 4) \
  X(CHOICE_TILE_ROWS, "tile_rows", 1, 2, 3, 4, 5, 6, 7, 8, 12) \
  X(CHOICE_TILE_TERMS, "tile_terms", 1, 4, 9) \
  X(CHOICE_PACK_RIGHT, "pack_right", 0, 1) \
  X(CHOICE_PACK_LEFT, "pack_left", 0, 1) \
  X(CHOICE_BLOCK_TERMS, "block_terms", 64, 128, 256, 512) \
  X(CHOICE_BLOCK_COLUMNS, "block_columns", 16, 32, 64, 128, 256, 512) \
  X(CHOICE_BLOCK_TILES, "block_tiles", 2, 4, 8, 16, 32, 64, 96, 128, 192) \
  X(CHOICE_PREFETCH, "prefetch", 0, 1) \
  X(CHOICE_CACHE, "cache_mebibytes", 0, 8, 48, 1000000) \
  X(CHOICE_THREAD_BLOCK_ROWS, "thread_block_rows", 16, 32, 64, 128, 256) \
  X(CHOICE_THREAD_BLOCK_COLUMNS, "thread_block_columns", 16, 32, 64, 128, 256) \
  X(CHOICE_PIPELINE, "pipeline_stages", 2, 3, 4, 5, 6) \
  X(CHOICE_THREADS_PER_ROW, "threads_per_row", 4, 8, 16, 32, 64, 128, 256, 512) \
  X(CHOICE_BUSY_THREADS, "busy_kibithreads", 32, 64, 128, 256, 512)
// clang-format on

#define X(constant, ...) constant,
typedef enum Choice { CHOICES(X) CHOICE_COUNT } Choice;
#undef X

typedef struct ChoiceInfo {
  const char *name;
  const int *items; // its values
  int count;
} ChoiceInfo;

const ChoiceInfo *choice_info(Choice choice);
bool choice_is_structural(Choice choice);
bool choice_is_axis(Choice choice);
const char *choice_value_text(Arena *arena, Choice choice, int value);

// Values for some of the choices.
typedef struct ChoiceSet {
  bool has[CHOICE_COUNT];
  int values[CHOICE_COUNT];
} ChoiceSet;

void choices_set(ChoiceSet *choices, Choice choice, int value);
bool choices_are_empty(const ChoiceSet *choices);
ChoiceSet choices_joined(ChoiceSet old, const ChoiceSet *newer);
const char *choices_text(Arena *arena, const ChoiceSet *choices); // ` plan=tiles lanes=2`

enum { MOST_OPTIONS = 16 };

typedef struct Options {
  int items[MOST_OPTIONS];
  int count;
} Options;

void options_add(Options *options, int value);               // unless it is there, or they are full
Options options_between(Choice choice, int least, int most); // of its values; at least the lowest

// Who finds the best value of a choice that is not given.
typedef enum Finder {
  FINDER_NONE,    // it was not asked
  FINDER_SEARCH,  // the pass `choose`, by pricing whole plans
  FINDER_PLANNER, // the planner, by pricing its loops
  FINDER_TUNER,   // only a measurement can
} Finder;

// Which tile was cheapest at each place in a kernel, so that an equal kernel need not price them.
typedef struct Winner {
  int place, among;
} Winner;

typedef struct Winners {
  LIST(Winner) list;
  int next;
} Winners;

// One run of the planners on one kernel. The context has it while they run.
typedef struct Trial {
  ChoiceSet given;
  ChoiceSet taken; // the first answer to each question
  Options options[CHOICE_COUNT];
  Finder finders[CHOICE_COUNT];
  Axes axes;          // of the kernel
  Map *symbols;       // their typical values, as doubles, and those of formulas of them
  Map *other_symbols; // a second set of them, or NULL
  Winners *winners;   // may be NULL
} Trial;

const Var *numbered_axis(Axes axes, int number); // NULL if there is none
int axis_number(Axes axes, const Var *axis);

// Answers with the option that is given, or else with `guess`. For a number that is no option it is
// the nearest one. A kernel has one given value for a choice, however often it asks.
int pick(Ir *ir, Choice choice, Options options, int guess);
int ask(Ir *ir, Choice choice, Finder finder, Options options, int guess);

// A choice that the cost model is blind to. All its values are legal, and `usual` may be any
// number.
int tuned(Ir *ir, Choice choice, int usual);

#endif
