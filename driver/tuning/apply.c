// A target takes the entries with its own name and, for variants that have none, those of a target
// with the same instructions. So what was tuned on one CPU serves a portable library.
#include "driver/tuning/apply.h"

#include <string.h>

#include "driver/tuning/key.h"
#include "driver/word_file.h"

static void refuse_duplicates(TuningEntries entries, Diagnostics *diagnostics) {
  FOR_EACH (entry, entries)
    for (const TuningEntry *first = entries.items; first < entries.items + entry_at; first++)
      if (strcmp(first->key, entry.key) == 0 && entries_share_place(first, &entry)) {
        report(diagnostics, SEVERITY_ERROR, entry.position,
               "this variant of %s has two entries for %s; keep one", entry.function, entry.target);
        report(diagnostics, SEVERITY_NOTE, first->position, "this is the other");
        give_up(diagnostics);
      }
}

static void read_files(Tuning *tuning, Shelf *shelf, Diagnostics *diagnostics) {
  FOR_EACH (path, tuning->paths)
    tuning_parse(word_file_read(shelf, path, diagnostics), diagnostics, &tuning->entries);
  refuse_duplicates(tuning->entries, diagnostics);
  tuning->is_read = true;
}

typedef struct Applier {
  const Unit *unit;
  const char *name, *key; // the key is made when it is first needed
  Diagnostics *warnings;
} Applier;

static bool has_instructions_of(const Applier *applier, const TuningEntry *entry, Target target) {
  Target own;
  if (target_from_name(entry->target, &own))
    return strcmp(own.isa, target.isa) == 0;
  Suggestion suggestion = {.word = entry->target};
  target_suggest(&suggestion);
  report(applier->warnings, SEVERITY_WARNING, entry->position,
         "there is no target '%s', so this entry is left out%s", entry->target,
         suggestion_text(&suggestion, applier->warnings->arena));
  return false;
}

static bool is_current(Applier *applier, const TuningEntry *entry) {
  const Unit *unit = applier->unit;
  if (unit->passes.count || unit->variants.count) {
    report(applier->warnings, SEVERITY_WARNING, entry->position,
           "this entry is left out, since passes have changed the dump of %s; start from the "
           "description, or from the frontend's dump",
           applier->name);
    return false;
  }
  applier->key = applier->key ? applier->key : tuning_key(unit->function);
  if (strcmp(entry->key, applier->key) == 0)
    return true;
  report(applier->warnings, SEVERITY_WARNING, entry->position,
         "this entry is stale and is left out, since %s now has key=%s; run 'kiln tune' again, or "
         "delete the entry",
         applier->name, applier->key);
  return false;
}

static void take_entry(const Applier *applier, const TuningEntry *entry, Target target) {
  Ir *ir = applier->unit->function->ir;
  FOR_EACH (setting, entry->settings) {
    setting.target = target.name;
    setting.guard = entry->guard;
    PUSH(ir->arena, ir->chooser->given, setting);
  }
  FOR_EACH (stray, entry->strays) {
    Suggestion suggestion = {.word = stray.name};
    for (Choice choice = 0; choice < CHOICE_COUNT; choice++)
      suggestion_offer(&suggestion, choice_info(choice)->name);
    report(applier->warnings, SEVERITY_WARNING, stray.position,
           "this kiln has no choice '%s', so it is left out%s", stray.name,
           suggestion_text(&suggestion, ir->arena));
  }
}

static bool is_about(const TuningEntry *entry, const Applier *applier) {
  Numerics numerics = applier->unit->function->numerics;
  return strcmp(entry->function, applier->name) == 0 && entry->numerics.math == numerics.math &&
         entry->numerics.amp == numerics.amp;
}

static void apply_to_target(Applier *applier, TuningEntries entries, Target target) {
  Names guards = {0};
  for (int is_own = true; is_own >= 0; is_own--)
    FOR_EACH (entry, entries) {
      if (!is_about(&entry, applier) || (strcmp(entry.target, target.name) == 0) != is_own)
        continue;
      bool is_taken = false;
      FOR_EACH (guard, guards)
        is_taken |= !is_own && guard_lines_match(guard, entry.guard);
      if (is_taken || !(is_own || has_instructions_of(applier, &entry, target)) ||
          !is_current(applier, &entry))
        continue;
      PUSH(applier->warnings->arena, guards, entry.guard);
      take_entry(applier, &entry, target);
    }
}

void tuning_apply(Tuning *tuning, Units units, Shelf *shelf, Diagnostics *diagnostics) {
  if (!tuning->paths.count)
    return;
  if (!tuning->is_read)
    read_files(tuning, shelf, diagnostics);
  Diagnostics unheard = {.arena = diagnostics->arena};
  FOR_EACH (unit, units) {
    Ir *ir = unit->function->ir;
    ir->chooser = NEW(ir->arena, Chooser);
    ir->chooser->is_strict = !tuning->is_quiet;
    Applier applier = {unit, function_name(unit->function),
                       .warnings = tuning->is_quiet ? &unheard : diagnostics};
    FOR_EACH (target, unit->targets)
      apply_to_target(&applier, tuning->entries, target);
  }
}

void tuning_warn_of_strangers(const Tuning *tuning, Units units, Diagnostics *diagnostics) {
  Names names = {0};
  for (int i = 0; tuning->entries.count && i < units.count; i++)
    PUSH(diagnostics->arena, names, function_name(units.items[i]->function));
  FOR_EACH (entry, tuning->entries) {
    if (names_contain(names, entry.function))
      continue;
    Suggestion suggestion = {.word = entry.function};
    FOR_EACH (name, names)
      suggestion_offer(&suggestion, name);
    report(diagnostics, SEVERITY_WARNING, entry.position,
           "there is no function '%s', so this entry is left out%s", entry.function,
           suggestion_text(&suggestion, diagnostics->arena));
  }
}

static bool has_variant_for(const Unit *unit, Setting setting) {
  FOR_EACH (variant, unit->variants)
    if (strcmp(variant->target.name, setting.target) == 0 &&
        guard_lines_match(guard_line(variant), setting.guard))
      return true;
  return false;
}

// One that `specialize` has left out shares the next one's code, and that has the same entries.
static bool is_left_out(const Unit *unit, const char *target) {
  FOR_EACH (variant, unit->variants)
    if (strcmp(variant->target.name, target) == 0)
      return false;
  return true;
}

void tuning_warn_of_unused(const Unit *unit) {
  const Ir *ir = unit->function->ir;
  if (!ir->chooser || !ir->chooser->is_strict)
    return;
  FOR_EACH (setting, ir->chooser->given) {
    if (is_left_out(unit, setting.target))
      continue;
    const char *name = choice_info(setting.choice)->name;
    if (!has_variant_for(unit, setting))
      report(ir->diagnostics, SEVERITY_WARNING, setting.position,
             "'%s' has no effect, since %s has no %s%s", name, function_name(unit->function),
             *setting.guard ? "variant for " : "general variant", setting.guard);
    else if (!settings_find(ir->chooser->asked, setting))
      report(ir->diagnostics, SEVERITY_WARNING, setting.position,
             "'%s' has no effect on group %d of %s; 'kiln explain' lists the choices that it has",
             name, setting.group, function_name(unit->function));
  }
}
