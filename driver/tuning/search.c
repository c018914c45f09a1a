// The search measures the planners' own candidates, the cost model's best guess first, and after
// each gain goes on from the winner's. A candidate must give the results of the usual code, and
// then beat the best so far in a duel.
#include "driver/tuning/search.h"

#include <math.h>
#include <stdlib.h>

#include "codegen/digest.h"
#include "driver/bench/samples.h"
#include "driver/call/execute.h"
#include "driver/call/results.h"
#include "ir/schedule/schedule.h"

// In each round of a duel the two are timed back to back, so what slows the machine slows both. A
// challenger that is no faster wins fewer than half of the rounds, and so fewer than one duel in
// 300.
enum { FOR_WIN = 1, FOR_LOSS = -2, WINNING_SCORE = 12, LOSING_SCORE = -5, MOST_ROUNDS = 60 };
enum { COMPARING_ROUNDS = 9 };
static const double least_gain = 1.02, sample_seconds = 2e-3, warm_seconds = 2e-2;

// How far the cost model is often out, and how far it hardly ever is.
static const double usual_error = 1.25, largest_error = 3;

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

typedef struct TunerRound {
  double first, second;
} TunerRound;

// They take turns to go first.
static TunerRound time_both(const Searcher *searcher, const Candidate *first,
                            const Candidate *second, int number) {
  if (number % 2) {
    TunerRound swapped = time_both(searcher, second, first, 0);
    return (TunerRound){swapped.second, swapped.first};
  }
  TunerRound round = {.first = searcher->search->time(searcher->subject, first, searcher->calls)};
  round.second = searcher->search->time(searcher->subject, second, searcher->calls);
  return round;
}

// `least` is set to each one's best time.
static bool wins_duel(const Searcher *searcher, const Candidate *challenger, TunerRound *least) {
  int score = 0;
  *least = (TunerRound){INFINITY, INFINITY};
  for (int i = 0; i < MOST_ROUNDS && score > LOSING_SCORE && has_time(searcher); i++) {
    TunerRound round = time_both(searcher, challenger, searcher->best, i);
    *least = (TunerRound){fmin(least->first, round.first), fmin(least->second, round.second)};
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
    return arena_format(arena, "%s with the usual choices, which stay", usual);
  return arena_format(arena, "%s with the usual choices, %s with these", usual,
                      seconds_text(arena, search->best_seconds));
}

// Fresh samples, since those of a duel that was won flatter the winner.
static void compare_with_usual(const Searcher *searcher) {
  Samples usual = {0}, best = {0};
  for (int i = 0; i < COMPARING_ROUNDS && (!i || has_time(searcher)); i++) {
    TunerRound round = time_both(searcher, searcher->usual, searcher->best, i);
    PUSH(searcher->arena, usual, round.first);
    PUSH(searcher->arena, best, round.second);
  }
  searcher->search->usual_seconds = samples_quantile(usual, 0.5);
  searcher->search->best_seconds = samples_quantile(best, 0.5);
}

static Setting setting_of(const Searcher *searcher, Setting place, Choice choice, int value) {
  const TuningEntry *entry = &searcher->search->entry;
  return (Setting){entry->target, entry->guard, place.group, choice, value, .part = place.part};
}

static void save_best(const Searcher *searcher) {
  Search *search = searcher->search;
  const Chooser *chooser = searcher->best->chooser;
  search->entry.settings = (Settings){0};
  FOR_EACH (setting, chooser->given)
    if (chooser_was_asked(chooser, setting))
      PUSH(searcher->arena, search->entry.settings,
           setting_of(searcher, setting, setting.choice, setting.value));
  compare_with_usual(searcher);
  if (!search->path)
    return;
  const char *sizes = subject_sizes_text(search->subject);
  const char *comment =
      arena_format(searcher->arena, "%s%s%s: %s", sizes, *sizes ? ", " : "",
                   subject_machine_text(search->subject), search_gain_text(search));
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

// Other choices for one kernel.
typedef struct Challenge {
  const Selection *selection;
  Rival rival;
} Challenge;

typedef LIST(Challenge) Challenges;

static Settings settings_with(const Searcher *searcher, Challenge challenge) {
  Settings settings = {0};
  Setting place = challenge.selection->place;
  FOR_EACH (setting, searcher->search->entry.settings)
    if (setting.group != place.group || setting.part != place.part)
      PUSH(searcher->arena, settings, setting);
  for (Choice choice = 0; choice < CHOICE_COUNT; choice++)
    if (challenge.rival.choices.has[choice])
      PUSH(searcher->arena, settings,
           setting_of(searcher, place, choice, challenge.rival.choices.values[choice]));
  return settings;
}

static bool try_challenge(Searcher *searcher, Challenge challenge) {
  Search *search = searcher->search;
  if (search->show)
    search->show(search);
  Settings settings = settings_with(searcher, challenge);
  Candidate *candidate = candidate_plan(searcher->subject, &settings);
  bool wins = false;
  TunerRound least = {INFINITY, INFINITY};
  if (has_new_code(searcher, candidate)) {
    search->tried++;
    candidate_load(candidate);
    wins = is_right(searcher, candidate) && wins_duel(searcher, candidate, &least);
  }
  if (search->tell && isfinite(least.first))
    search->tell(search, &(TunerMeasurement){challenge.selection, challenge.rival, least.first,
                                             least.second});
  if (wins)
    crown(searcher, candidate);
  else
    candidate_release(candidate);
  return wins;
}

// What it would gain if the model were out by as much as usual, so dear kernels come first.
static double hoped_gain(const Challenge *challenge) {
  return challenge->selection->winner.price * usual_error - challenge->rival.price;
}

static int compare_challenges(const void *a, const void *b) {
  return (hoped_gain(a) < hoped_gain(b)) - (hoped_gain(a) > hoped_gain(b));
}

// Only the kernels that the subject's sizes reach can be measured.
static Challenges list_challenges(const Searcher *searcher, const Candidate *planned) {
  Challenges challenges = {0};
  Kernels kernels = planned->variant->schedule ? planned->variant->schedule->kernels : (Kernels){0};
  Map seen = {.arena = searcher->arena};
  FOR_EACH (kernel, kernels) {
    const Selection *selection = kernel->selection;
    if (!selection ||
        !holds_on_entry(planned->variant->body, kernel->when, searcher->subject->call.arguments) ||
        !map_add(&seen, selection))
      continue;
    FOR_EACH (rival, selection->rivals)
      if (rival.price < selection->winner.price * largest_error)
        PUSH(searcher->arena, challenges, (Challenge){selection, rival});
  }
  if (challenges.count)
    qsort(challenges.items, (size_t)challenges.count, sizeof(Challenge), compare_challenges);
  return challenges;
}

// Says whether one of them won.
static bool try_rivals(Searcher *searcher) {
  if (!has_time(searcher))
    return false;
  Candidate *planned =
      candidate_plan_with_rivals(searcher->subject, &searcher->search->entry.settings);
  Challenges challenges = list_challenges(searcher, planned);
  bool gained = false;
  for (int i = 0; i < challenges.count && !gained && has_time(searcher); i++)
    gained = try_challenge(searcher, challenges.items[i]);
  candidate_release(planned);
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
  if (searcher->best != searcher->usual && wins_duel(searcher, searcher->usual, &(TunerRound){0}))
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
  while (try_rivals(&searcher))
    continue;
  search->is_complete = has_time(&searcher);
}
