// From files of any kind to functions. Each step reports every error that it can find and then
// gives up, so call them under `diagnostics_try`.
#ifndef KILN_DRIVER_READ_LOADER_H
#define KILN_DRIVER_READ_LOADER_H

#include "driver/plugins/plugins.h"
#include "driver/read/kernel_files.h"
#include "driver/read/models.h"
#include "driver/timings.h"
#include "frontends/vfs.h"

// What is not set is the default for a description, and a dump's own for a dump.
typedef struct NumericsChoice {
  Numerics chosen;
  bool sets_math, sets_amp;
} NumericsChoice;

typedef struct Loader {
  Diagnostics *diagnostics;
  Vfs *vfs;
  Names other_inputs; // files that the command reads, but neither through the VFS nor as plugins
  Plugins plugins;
  NumericsChoice numerics;
  Models models;
  Refusals *refusals; // if set, takes the kernel files that would be errors to compile
  Timings timings;
  Map dumps;   // from a function that was read as IR to its unit
  Map origins; // from a function to the file that it came from
} Loader;

Loader loader_create(Diagnostics *diagnostics);

// One with the settings, plugins and VFS of another, and nothing read.
Loader loader_branch(const Loader *trunk, Diagnostics *diagnostics);

// The files that its functions depend on so far, and those with `other_inputs`.
Names loader_dependencies(const Loader *loader);
Names loader_inputs(const Loader *loader);

// Reads it to its end, and keeps it as the file STANDARD_INPUT.
void loader_take_standard_input(Loader *loader);

// Reads descriptions, dumps, models, and kernel files or folders of them.
Functions loader_read(Loader *loader, Names paths);

// The unit that a function came in, or NULL unless it came from a dump.
Unit *loader_dump_of(const Loader *loader, const Function *function);

// Each gives a function that has been read once more, in a context of its own, and says nothing
// about it again. The second leaves the trunk and its function alone, so it is told the name.
Function *loader_twin_of(Loader *loader, const Function *function);
Function *loader_read_again(Loader *branch, const Loader *trunk, const Function *function,
                            const char *name);

#endif
