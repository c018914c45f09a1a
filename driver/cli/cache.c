// kiln cache: shows and tidies the cache's folder.
#include <inttypes.h>

#include "driver/cache/upkeep.h"
#include "driver/cli/commands.h"
#include "driver/cli/help.h"
#include "driver/cli/messages.h"
#include "driver/cli/output.h"

static const Option options[] = {DIAGNOSTICS_OPTION, HELP_OPTION};

static const OptionGroup group = {"Options", options, COUNT_OF(options)};

static const char *bytes_text(Arena *arena, int64_t bytes) {
  static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
  if (bytes < 1024)
    return arena_format(arena, "%" PRId64 " bytes", bytes);
  double amount = (double)bytes / 1024;
  int unit = 0;
  for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
    amount /= 1024;
  return arena_format(arena, "%.1f %s", amount, units[unit]);
}

static void print_survey(const Disk *disk, CacheSurvey survey, Text *out) {
  text_format(out, "folder       %s\n", disk->folder);
  text_format(out, "entries      %" PRId64 " of %" PRId64 "\n", survey.size.entries,
              disk->limit.entries);
  text_format(out, "size         %s of %s\n", bytes_text(out->arena, survey.size.bytes),
              bytes_text(out->arena, disk->limit.bytes));
  if (survey.size.bytes)
    text_format(out, "compression  %.2f to 1\n",
                (double)survey.original_bytes / (double)survey.size.bytes);
  text_format(out, "hits         %" PRId64 "\n", survey.tally.hits);
  text_format(out, "shared hits  %" PRId64 "\n", survey.tally.shared_hits);
  text_format(out, "misses       %" PRId64 "\n", survey.tally.misses);
}

static const char *size_text(Arena *arena, Size size, const char *adjective) {
  return arena_format(arena, "%" PRId64 " %s%s (%s)", size.entries, adjective,
                      size.entries == 1 ? "entry" : "entries", bytes_text(arena, size.bytes));
}

typedef struct Action {
  const char *name;
  Cleaning (*clean)(const Disk *disk, Diagnostics *diagnostics); // NULL if it only looks
  const char *adjective;                                         // for what it removes
} Action;

static const Action actions[] = {
    {"stats", NULL, ""},
    {"verify", cache_verify, "damaged "},
    {"prune", cache_prune, ""},
    {"clear", cache_clear, ""},
};

static Action choose_action(CommandLine *line) {
  Arena *arena = line->diagnostics->arena;
  Names names = {0};
  for (int i = 0; i < COUNT_OF(actions); i++)
    PUSH(arena, names, actions[i].name);
  if (line->operands.count != 1)
    fail_usage(line, "cache takes one action: %s", names_text(arena, names, "or"));
  const char *word = line->operands.items[0];
  int at = names_find(names, word);
  if (at < 0)
    fail_usage(line, "unknown action '%s'%s", word, names_advice(arena, names, word));
  return actions[at];
}

static void manage_cache(CommandLine *line) {
  Diagnostics *diagnostics = line->diagnostics;
  Action action = choose_action(line);
  Disk disk = cache_settings_from_environment(diagnostics).disk;
  if (!disk.folder)
    fail(diagnostics, NOWHERE, "there is no cache without a home folder; set KILN_CACHE_DIR");
  Text out = {.arena = diagnostics->arena};
  if (action.clean) {
    Cleaning cleaning = action.clean(&disk, diagnostics);
    text_format(&out, "removed %s, and kept %s\n",
                size_text(out.arena, cleaning.removed, action.adjective),
                size_text(out.arena, cleaning.kept, ""));
  } else {
    print_survey(&disk, cache_survey(&disk, diagnostics), &out);
  }
  write_output(NULL, &out, diagnostics);
}

const Command cache_command = {
    .name = "cache",
    .usage = "kiln cache stats | verify | prune | clear",
    .summary = "Show or tidy the cache of compiled code",
    .details =
        "stats shows its size and its hits. verify removes damaged entries, prune those over "
        "KILN_CACHE_MAX_SIZE and KILN_CACHE_MAX_ENTRIES, and clear all of them. The cache is "
        "in KILN_CACHE_DIR, or else $XDG_CACHE_HOME/kiln or ~/.cache/kiln.",
    .groups = {&group},
    .run = manage_cache,
};
