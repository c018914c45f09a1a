// A target takes the entries with its own name and, for variants that have none, those of a target
// with the same instructions. So what was tuned on one CPU serves a portable library.
#include "driver/tuning/apply.h"

#include <string.h>

#include "driver/tuning/key.h"
#include "driver/word_file.h"

static void refuse_duplicates(TuningEntries entries, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  Map firsts = {.arena = arena};
  FOR_EACH (entry, entries) {
    const char *name =
        arena_format(arena, "%s %s", entry.key, entry_place(arena, &entry, entry.target));
    const TuningEntry *first = map_get_named(&firsts, name);
    if (first) {
      report(diagnostics, SEVERITY_ERROR, entry.position,
             "this variant of %s has two entries for %s; keep one", entry.function, entry.target);
      report(diagnostics, SEVERITY_NOTE, first->position, "this is the other");
      give_up(diagnostics);
    }
    map_put_named(&firsts, name, &entries.items[entry_at]);
  }
}

static void read_files(Tuning *tuning, Vfs *vfs, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  FOR_EACH (path, tuning->paths)
    tuning_parse(word_file_read(vfs, path, diagnostics), diagnostics, &tuning->entries);
  refuse_duplicates(tuning->entries, diagnostics);
  tuning->by_function = (Map){.arena = arena};
  FOR_EACH (entry, tuning->entries) {
    TuningEntries *own = map_get_named(&tuning->by_function, entry.function);
    if (!own)
      map_put_named(&tuning->by_function, entry.function, own = NEW(arena, TuningEntries));
    PUSH(arena, *own, entry);
  }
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

// Keys may differ between releases, so one of another release cannot show that the op has changed.
static bool is_usable(Applier *applier, const TuningEntry *entry) {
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
  bool is_stale = !entry->release || strcmp(entry->release, KILN_VERSION) == 0;
  const char *verdict =
      is_stale ? "is stale and is left out" : "is used, but is of another release and may be stale";
  report(applier->warnings, SEVERITY_WARNING, entry->position,
         "this entry %s, since %s now has key=%s; run 'kiln tune' again, or delete the entry",
         verdict, applier->name, applier->key);
  return !is_stale;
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

static void apply_to_target(Applier *applier, TuningEntries entries, Target target) {
  Numerics numerics = applier->unit->function->numerics;
  Map taken = {.arena = applier->warnings->arena};
  for (int is_own = true; is_own >= 0; is_own--)
    FOR_EACH (entry, entries) {
      if (entry.numerics.math != numerics.math || entry.numerics.amp != numerics.amp ||
          (strcmp(entry.target, target.name) == 0) != is_own)
        continue;
      const char *place = entry_place(taken.arena, &entry, target.name);
      bool suits =
          is_own || (!map_get_named(&taken, place) && has_instructions_of(applier, &entry, target));
      if (suits && is_usable(applier, &entry) && map_add_named(&taken, place))
        take_entry(applier, &entry, target);
    }
}

void tuning_apply(Tuning *tuning, Units units, Vfs *vfs, Diagnostics *diagnostics) {
  if (!tuning->paths.count)
    return;
  if (!tuning->is_read)
    read_files(tuning, vfs, diagnostics);
  Diagnostics unheard = {.arena = diagnostics->arena};
  FOR_EACH (unit, units) {
    Ir *ir = unit->function->ir;
    ir->chooser = NEW(ir->arena, Chooser);
    ir->chooser->is_strict = !tuning->is_quiet;
    Applier applier = {unit, function_name(unit->function),
                       .warnings = tuning->is_quiet ? &unheard : diagnostics};
    const TuningEntries *entries = map_get_named(&tuning->by_function, applier.name);
    for (int i = 0; entries && i < unit->targets.count; i++)
      apply_to_target(&applier, *entries, unit->targets.items[i]);
  }
}

void tuning_warn_of_strangers(const Tuning *tuning, Units units, Diagnostics *diagnostics) {
  Names names = {0};
  Map known = {.arena = diagnostics->arena};
  for (int i = 0; tuning->entries.count && i < units.count; i++) {
    PUSH(known.arena, names, function_name(units.items[i]->function));
    map_add_named(&known, LAST(names));
  }
  FOR_EACH (entry, tuning->entries) {
    if (map_get_named(&known, entry.function) || diagnostics->list.count > MOST_MESSAGES)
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
    else if (!chooser_was_asked(ir->chooser, setting))
      report(ir->diagnostics, SEVERITY_WARNING, setting.position,
             "'%s' has no effect on %s of %s; 'kiln explain' lists the choices that it has", name,
             setting_place_text(ir->arena, setting), function_name(unit->function));
  }
}
