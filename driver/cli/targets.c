// A library chooses among its targets by their levels, so no two may have the same.
#include "driver/cli/targets.h"

#include <stdlib.h>
#include <string.h>

#include "codegen/host.h"
#include "driver/pipeline.h"

static Target find_target(CommandLine *line, const char *name) {
  Target target;
  if (strcmp(name, "native") == 0)
    return host_target();
  if (target_from_name(name, &target))
    return target;
  Suggestion suggestion = {.word = name};
  suggestion_offer(&suggestion, "native");
  target_suggest(&suggestion);
  fail_usage(line, "unknown target '%s'%s", name,
             suggestion.best ? suggestion_text(&suggestion, line->diagnostics->arena)
                             : "; expected x86-64, x86-64-v2 to -v4, aarch64, native, a CPU's "
                               "name, or a GPU's such as sm_80");
}

static int compare_levels(const void *a, const void *b) {
  return ((const Target *)b)->level - ((const Target *)a)->level;
}

Targets targets_from_option(CommandLine *line, const Option *option) {
  Names names = option_values(line, option);
  Targets targets = {0};
  FOR_EACH (name, names) {
    Target target = find_target(line, name);
    FOR_EACH (earlier, targets)
      if (!earlier.is_gpu && !target.is_gpu && earlier.architecture != target.architecture)
        fail_usage(
            line,
            "the targets '%s' and '%s' are of different architectures; build a library for each",
            names.items[earlier_at], name);
      else if (earlier.level == target.level)
        fail_usage(line,
                   "the targets '%s' and '%s' both need %s, and a library chooses by that; "
                   "keep one of them",
                   names.items[earlier_at], name,
                   target.is_gpu ? arena_format(line->diagnostics->arena, "sm_%d", target.level)
                                 : target_of_level(target.architecture, target.level).name);
    PUSH(line->diagnostics->arena, targets, target);
  }
  if (targets.count)
    qsort(targets.items, (size_t)targets.count, sizeof(Target), compare_levels);
  return targets;
}

void require_one_kind(CommandLine *line, Targets targets) {
  FOR_EACH (target, targets)
    if (target.is_gpu != targets.items[0].is_gpu)
      fail_usage(line, "%s takes a function for CPUs or one for GPUs; keep either '%s' or '%s'",
                 line->command->name, targets.items[0].name, target.name);
}

Targets targets_for_functions(const CommandLine *line, const Option *option,
                              const Pipeline *pipeline, Functions functions, Targets chosen) {
  FOR_EACH (function, functions) {
    const Unit *unit = loader_dump_of(&pipeline->loader, function);
    if (unit && unit->targets.count && !option_given(line, option))
      return unit->targets;
  }
  return chosen;
}

void require_own_architecture(const CommandLine *line, Targets targets) {
  FOR_EACH (target, targets)
    if (!target.is_gpu && target.architecture != HOST_ARCHITECTURE)
      fail(line->diagnostics, NOWHERE, "this machine is %s, so it cannot run code for '%s'",
           host_triple()->name, target.name);
}

const Triple *triple_from_option(CommandLine *line, const Option *option) {
  const char *name = option_value(line, option);
  if (!name || triple_named(name))
    return name ? triple_named(name) : NULL;
  Names names = {0};
  for (int i = 0; triple_at(i); i++)
    PUSH(line->diagnostics->arena, names, triple_at(i)->name);
  fail_usage(line, "unknown triple '%s'; expected %s", name,
             names_text(line->diagnostics->arena, names, "or"));
}

void require_targets_of(CommandLine *line, const Triple *triple, Targets targets) {
  FOR_EACH (target, targets)
    if (target.is_gpu && !triple->cuda_runtime)
      fail_usage(line, "%s has no CUDA driver, so it cannot take the target '%s'", triple->name,
                 target.name);
    else if (!target.is_gpu && target.architecture != triple->architecture)
      fail_usage(line, "the target '%s' is no CPU of %s; try '%s', or leave out --target",
                 target.name, triple->name, target_of_level(triple->architecture, 1).name);
}
