// Each file is written as soon as its step ends, so a pass that crashes leaves its input behind.
#define _GNU_SOURCE
#include "driver/compile/dump.h"

#include <string.h>
#include <unistd.h>

#include "codegen/compile.h"
#include "driver/write/authorship.h"
#include "driver/write/outputs.h"
#include "ir/support/diff.h"
#include "ir/support/system.h"

typedef struct CodeStep {
  const char *name, *extension, *gpu_extension;
  CodeFormat format;
} CodeStep;

static const CodeStep code_steps[] = {
    {"llvm-raw", "ll", "ll", CODE_RAW_LLVM},
    {"llvm-optimized", "ll", "ll", CODE_LLVM},
    {"assembly", "s", "ptx", CODE_ASSEMBLY},
};

struct Dump {
  const DumpOptions *options;
  Unit *unit;
  Diagnostics *diagnostics;
  const char *folder;
  Names inputs;
  // The function without the header, which every pass changes.
  const char *latest_text; // after the latest pass, even if that was left out
  const char *saved_text, *saved_name;
};

Names dump_step_names(Arena *arena) {
  Names names = {0};
  PUSH(arena, names, FIRST_STEP);
  for (int i = 0; i < COUNT_OF(code_steps); i++)
    PUSH(arena, names, code_steps[i].name);
  return names;
}

static Names names_of_unit(Arena *arena, const Unit *unit) {
  Names names = {0};
  names_add(arena, &names, unit->function->op);
  names_add(arena, &names, function_name(unit->function));
  names_add(arena, &names, unit->symbol);
  return names;
}

static bool is_named(Arena *arena, const Unit *unit, const char *name) {
  return names_contain(names_of_unit(arena, unit), name);
}

void dump_check_ops(const DumpOptions *options, Units units, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  FOR_EACH (wanted, options->ops) {
    Names ops = {0};
    bool found = false;
    FOR_EACH (unit, units) {
      found |= is_named(arena, unit, wanted);
      names_add(arena, &ops, unit->function->op);
    }
    if (!found)
      report(diagnostics, SEVERITY_ERROR, NOWHERE, "there is no op '%s' to dump%s", wanted,
             names_advice(arena, ops, wanted));
  }
}

// All of them go, or none if one is being read.
static void remove_earlier_dumps(const Dump *dump) {
  Arena *arena = dump->diagnostics->arena;
  FolderEntries names = folder_entries(arena, dump->folder);
  Names earlier = {0};
  FOR_EACH (name, names) {
    const char *path = path_in(arena, dump->folder, name);
    if (!system_name_matches("[0-9][0-9]-*.@(kir|diff|ll|s|ptx)", name, 0) ||
        authorship_of(path, NULL, dump->diagnostics) == AUTHOR_OTHER)
      continue;
    check_not_an_input(path, dump->inputs, dump->diagnostics);
    PUSH(arena, earlier, path);
  }
  FOR_EACH (path, earlier)
    unlink(path);
}

static MemoryFile save(const Dump *dump, int number, const char *step, const char *extension,
                       const Text *text) {
  const char *name = arena_format(text->arena, "%02d-%s.%s", number, step, extension);
  MemoryFile file = {name, text_string(text), .size = text->length};
  check_output(path_in(text->arena, dump->folder, name), dump->inputs, dump->diagnostics);
  files_write(dump->diagnostics, dump->folder, &file, 1);
  return file;
}

static bool wants_step(const Dump *dump, const char *step) {
  return !dump->options->steps.count || names_contain(dump->options->steps, step);
}

static const char *function_text(const Dump *dump) {
  Text text = {.arena = dump->diagnostics->arena};
  unit_print_function(dump->unit, &text);
  return text_string(&text);
}

// The diff is from the last saved function under the new header, so it shows only what matters.
static void save_unit(Dump *dump, int number, const char *step) {
  Text text = {.arena = dump->diagnostics->arena};
  Text old = text;
  Text diff = text;
  unit_print(dump->unit, &text);
  MemoryFile file = save(dump, number, step, "kir", &text);
  if (dump->options->with_diffs && dump->saved_text) {
    text_append(&old, text.data, text.length - strlen(dump->latest_text));
    text_put(&old, dump->saved_text);
    diff_write((MemoryFile){dump->saved_name, old.data, .size = old.length}, file, &diff);
  }
  if (diff.length)
    save(dump, number, step, "diff", &diff);
  dump->saved_text = dump->latest_text;
  dump->saved_name = file.name;
}

Dump *dump_start(const DumpOptions *options, Unit *unit) {
  Names inputs = options->inputs;
  Diagnostics *diagnostics = unit->function->ir->diagnostics;
  Arena *arena = diagnostics->arena;
  bool wanted = !options->ops.count;
  FOR_EACH (name, options->ops)
    wanted |= is_named(arena, unit, name);
  if (!wanted)
    return NULL;
  Dump *dump = NEW(arena, Dump);
  *dump = (Dump){.options = options,
                 .unit = unit,
                 .diagnostics = diagnostics,
                 .folder = arena_format(arena, "%s/%s", options->folder, unit->symbol),
                 .inputs = inputs};
  remove_earlier_dumps(dump);
  dump->latest_text = function_text(dump);
  save_unit(dump, 0, FIRST_STEP);
  return dump;
}

void dump_pass(Dump *dump, int number, const char *pass) {
  const char *text = function_text(dump);
  bool changed = strcmp(text, dump->latest_text) != 0;
  dump->latest_text = text;
  if (wants_step(dump, pass) && (changed || !dump->options->only_changed))
    save_unit(dump, number, pass);
}

static void dump_kernels(const Dump *dump, int number, const CodeStep *step, const Target *gpu) {
  Text text = {.arena = dump->diagnostics->arena};
  Unit *unit = dump->unit;
  if (!compile_gpu_kernels((Units){.items = &unit, .count = 1}, gpu,
                           (CodeOptions){.format = step->format}, dump->diagnostics, &text))
    give_up(dump->diagnostics);
  save(dump, number, step->name, arena_format(text.arena, "%s.%s", gpu->name, step->gpu_extension),
       &text);
}

void dump_code(Dump *dump, int number) {
  Units alone = {.items = &dump->unit, .count = 1};
  for (int i = 0; i < COUNT_OF(code_steps); i++) {
    if (!wants_step(dump, code_steps[i].name))
      continue;
    FOR_EACH (target, dump->unit->targets)
      if (target.is_gpu)
        dump_kernels(dump, number + i, &code_steps[i], &target);
    Text text = {.arena = dump->diagnostics->arena};
    if (!compile_units(
            alone, (CodeOptions){.format = code_steps[i].format, .triple = dump->options->triple},
            dump->diagnostics, &text))
      give_up(dump->diagnostics);
    save(dump, number + i, code_steps[i].name, code_steps[i].extension, &text);
  }
}
