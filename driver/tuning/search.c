// The search changes one choice at a time, and goes round again while that finds anything. A
// candidate must give the results of the usual code, and then beat the best so far in a duel.
#include "driver/tuning/search.h"

#include "codegen/digest.h"
#include "codegen/host.h"
#include "driver/bench/samples.h"
#include "driver/call/results.h"

// In each round of a duel the two are timed back to back, so what slows the machine slows both. A
// challenger that is no faster wins fewer than half of the rounds, and so fewer than one duel in
// 300.
enum { FOR_WIN = 1, FOR_LOSS = -2, WINNING_SCORE = 12, LOSING_SCORE = -5, MOST_ROUNDS = 60 };
enum { COMPARING_ROUNDS = 9 };
static const double least_gain = 1.02, sample_seconds = 2e-3, warm_seconds = 2e-2;

typedef struct Searcher {
  Search *search;
  Subject *subject;
  Arena *arena;
  Candidate *usual, *best;
  const Array *wanted; // the usual code's results
  Map codes;           // that were tried, by their digests
  int calls;           // in one sample
} Searcher;

double time_candidate(Subject *subject, const Candidate *candidate, int calls) {
  return subject_time(subject, candidate->entries, NULL, calls);
}

static bool has_time(const Searcher *searcher) {
  return timings_now() < searcher->search->deadline;
}

// How its results differ from the usual code's, or NULL if they agree.
static const char *find_difference(const Searcher *searcher, const Candidate *candidate) {
  int status = subject_call_afresh(searcher->subject, candidate->entries);
  return status == KILN_OK
             ? call_compare_results(&searcher->subject->call, searcher->wanted, searcher->arena)
             : kiln_status_message(status);
}

static bool is_right(const Searcher *searcher, const Candidate *candidate) {
  const char *difference = find_difference(searcher, candidate);
  if (difference)
    report(searcher->subject->pipeline->diagnostics, SEVERITY_WARNING,
           searcher->subject->call.function->position,
           "'%s' is left out, since %s then disagrees with the usual code: %s",
           settings_text(searcher->arena, candidate->chooser->given, ", "), searcher->subject->name,
           difference);
  return !difference;
}

typedef struct Round {
  double first, second;
} Round;

// They take turns to go first.
static Round time_both(const Searcher *searcher, const Candidate *first, const Candidate *second,
                       int number) {
  if (number % 2) {
    Round swapped = time_both(searcher, second, first, 0);
    return (Round){swapped.second, swapped.first};
  }
  Round round = {.first = searcher->search->time(searcher->subject, first, searcher->calls)};
  round.second = searcher->search->time(searcher->subject, second, searcher->calls);
  return round;
}

static bool wins_duel(const Searcher *searcher, const Candidate *challenger) {
  int score = 0;
  for (int i = 0; i < MOST_ROUNDS && score > LOSING_SCORE && has_time(searcher); i++) {
    Round round = time_both(searcher, challenger, searcher->best, i);
    score += round.first * least_gain < round.second ? FOR_WIN : FOR_LOSS;
    if (score >= WINNING_SCORE)
      return true;
  }
  return false;
}

const char *search_gain_text(const Search *search) {
  Arena *arena = search->subject->pipeline->diagnostics->arena;
  const char *usual = seconds_text(arena, search->usual_seconds);
  if (!search->entry.settings.count)
    return arena_format(arena, "%s with the usual choices", usual);
  return arena_format(arena, "%s with the usual choices, %s with these", usual,
                      seconds_text(arena, search->best_seconds));
}

// Fresh samples, since those of a duel that was won flatter the winner.
static void compare_with_usual(const Searcher *searcher) {
  Samples usual = {0}, best = {0};
  for (int i = 0; i < COMPARING_ROUNDS && (!i || has_time(searcher)); i++) {
    Round round = time_both(searcher, searcher->usual, searcher->best, i);
    PUSH(searcher->arena, usual, round.first);
    PUSH(searcher->arena, best, round.second);
  }
  searcher->search->usual_seconds = samples_quantile(usual, 0.5);
  searcher->search->best_seconds = samples_quantile(best, 0.5);
}

static Setting setting_of(const Searcher *searcher, Setting like, int value) {
  const TuningEntry *entry = &searcher->search->entry;
  return (Setting){entry->target, entry->guard, like.group, like.choice, .value = value};
}

static void save_best(const Searcher *searcher) {
  Search *search = searcher->search;
  const Chooser *chooser = searcher->best->chooser;
  search->entry.settings = (Settings){0};
  FOR_EACH (setting, chooser->given)
    if (settings_find(chooser->asked, setting))
      PUSH(searcher->arena, search->entry.settings, setting_of(searcher, setting, setting.value));
  compare_with_usual(searcher);
  const char *sizes = subject_sizes_text(search->subject);
  int threads = host_core_count();
  const char *comment =
      arena_format(searcher->arena, "%s%s%d thread%s: %s", sizes, *sizes ? ", " : "", threads,
                   threads > 1 ? "s" : "", search_gain_text(search));
  tuning_save(search->path, &search->entry, comment, search->subject->pipeline->diagnostics);
}

static void crown(Searcher *searcher, Candidate *winner) {
  if (searcher->best != searcher->usual)
    candidate_release(searcher->best);
  searcher->best = winner;
  save_best(searcher);
}

// Planners cut values down to what fits, so many settings give one and the same code.
static bool has_new_code(Searcher *searcher, const Candidate *candidate) {
  Text text = {.arena = candidate->diagnostics.arena};
  unit_print_function(candidate->unit, &text);
  return map_add_named(&searcher->codes, digest_of(searcher->arena, text.data, text.length));
}

static bool try_settings(Searcher *searcher, Settings settings) {
  Search *search = searcher->search;
  if (search->show)
    search->show(search);
  Candidate *candidate = candidate_plan(searcher->subject, &settings);
  bool wins = false;
  if (has_new_code(searcher, candidate)) {
    search->tried++;
    candidate_load(candidate);
    wins = is_right(searcher, candidate) && wins_duel(searcher, candidate);
  }
  if (wins)
    crown(searcher, candidate);
  else
    candidate_release(candidate);
  return wins;
}

// The best settings without this choice, and then with it at `value` unless that is NULL.
static Settings with_value(const Searcher *searcher, Setting question, const int *value) {
  Settings settings = {0};
  FOR_EACH (setting, searcher->search->entry.settings)
    if (setting.group != question.group || setting.choice != question.choice)
      PUSH(searcher->arena, settings, setting);
  if (value)
    PUSH(searcher->arena, settings, setting_of(searcher, question, *value));
  return settings;
}

// The values nearest to the usual one come first, in case time runs out.
static bool try_values(Searcher *searcher, Setting question) {
  const ChoiceInfo *info = choice_info(question.choice);
  bool gained = settings_find(searcher->search->entry.settings, question) &&
                try_settings(searcher, with_value(searcher, question, NULL));
  int above = 0;
  while (above < info->count && info->items[above] < question.value)
    above++;
  for (int step = 0; step < 2 * info->count && has_time(searcher); step++) {
    int at = step % 2 ? above - 1 - step / 2 : above + step / 2;
    if (at >= 0 && at < info->count)
      gained |= try_settings(searcher, with_value(searcher, question, &info->items[at]));
  }
  return gained;
}

// A gain may change which questions are asked, so they are looked up afresh for each choice.
static bool try_each_choice(Searcher *searcher) {
  bool gained = false;
  for (Choice choice = 0; choice < CHOICE_COUNT; choice++) {
    Settings questions = {0};
    FOR_EACH (asked, searcher->best->chooser->asked)
      if (asked.choice == choice)
        PUSH(searcher->arena, questions, setting_of(searcher, asked, asked.value));
    FOR_EACH (question, questions)
      gained |= has_time(searcher) && try_values(searcher, question);
  }
  return gained;
}

// An earlier search's entry need not win again, or a short search could lose it.
static void resume(Searcher *searcher) {
  Candidate *earlier = candidate_plan(searcher->subject, NULL);
  if (has_new_code(searcher, earlier)) {
    candidate_load(earlier);
    searcher->best = is_right(searcher, earlier) ? earlier : searcher->usual;
  }
  save_best(searcher);
  if (searcher->best != searcher->usual && wins_duel(searcher, searcher->usual))
    crown(searcher, searcher->usual);
}

void search_run(Search *search) {
  Subject *subject = search->subject;
  Arena *arena = subject->pipeline->diagnostics->arena;
  Candidate *usual = candidate_plan(subject, &(Settings){0});
  Searcher searcher = {search, subject, arena, usual, usual, .codes = {.arena = arena}};
  search->entry = (TuningEntry){.function = subject->name,
                                .key = subject->key,
                                .target = subject->unit->targets.items[0].name,
                                .guard = arena_format(arena, "%s", guard_line(usual->variant)),
                                .numerics = subject->call.function->numerics};
  has_new_code(&searcher, usual);
  candidate_load(usual);
  subject_prepare(subject, usual->entries);
  subject_call_afresh(subject, usual->entries);
  searcher.wanted = call_save_results(&subject->call, subject->arena);
  subject_calls_for(subject, usual->entries, warm_seconds);
  searcher.calls = subject_calls_for(subject, usual->entries, sample_seconds);
  resume(&searcher);
  while (try_each_choice(&searcher))
    continue;
  search->is_complete = has_time(&searcher);
}
