// The tuning file. Each entry has the choices for one variant of one function on one target.
//
//   kiln-tuning 1
//
//   function rms_norm_f32 key=5d1c0e7a9b3f2e41 kiln=0.1.0 target=znver3 math=fast when N == 4096
//     # what the search measured
//     group 0 vectors=2 copies=4
//     group 0 case 1 plan=dots
#ifndef KILN_DRIVER_TUNING_FILE_H
#define KILN_DRIVER_TUNING_FILE_H

#include "ir/schedule/settings.h"

// A word that names no choice of this kiln.
typedef struct StrayChoice {
  const char *name;
  Position position;
} StrayChoice;

typedef struct TuningEntry {
  const char *function, *key, *target;
  const char *release; // of the kiln that made the key; NULL counts as this one
  const char *guard;   // as from `guard_line`
  Numerics numerics;
  Settings settings; // without their target and guard
  LIST(StrayChoice) strays;
  Position position;
  const char *begin, *end; // of its lines in the file's text
} TuningEntry;

typedef LIST(TuningEntry) TuningEntries;

// Appends a file's entries. Fails at its first mistake.
void tuning_parse(const Source *source, Diagnostics *diagnostics, TuningEntries *entries);

// Equal for two entries if one would replace the other on that target, whatever their keys.
const char *entry_place(Arena *arena, const TuningEntry *entry, const char *target);

// `group 0 vectors=2 copies=4`, with `between` before each further group.
const char *settings_text(Arena *arena, Settings settings, const char *between);

// Puts the entry, with a comment, in place of the old one or else at the end. The rest of the file
// stays byte for byte. The file need not exist.
void tuning_save(const char *path, const TuningEntry *entry, const char *comment,
                 Diagnostics *diagnostics);

#endif
