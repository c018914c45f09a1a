// The table of passes, and the one runner that takes a unit through them to loop IR.
#ifndef KILN_PASSES_PASSES_H
#define KILN_PASSES_PASSES_H

#include "ir/unit.h"

// Each says whether it changed anything. A pass has one of the five entry points.
typedef struct Pass {
  const char *name, *summary;
  bool required;   // code cannot be made without it; running it again at its level does nothing
  UnitLevel level; // that it takes
  bool takes_variants_too; // as every pass with `on_function` does
  // It changes no value, but marks a decision for the pass that leaves its level to carry out.
  bool only_marks;
  bool (*on_unit)(Unit *unit);
  bool (*on_variant)(Variant *variant);
  // Is given each variant's body or, before there are any, the function.
  bool (*on_function)(Function *function);
  // The same for a pass that is made at run time, and so has to be told which one it is. The
  // variant is NULL before there are any.
  bool (*on_body)(const struct Pass *pass, Function *body, const Variant *variant);
  bool (*on_whole)(const struct Pass *pass, Unit *unit); // and that for `on_unit`
} Pass;

typedef struct Passes {
  const Pass *const *items;
  int count;
} Passes;

// The passes in the order they run; some run more than once.
Passes default_pipeline(void);

bool pass_applies(const Pass *pass, const Unit *unit);

// Says whether anything changed. May fail with a diagnostic, so call it under `diagnostics_try`.
bool run_pass(const Pass *pass, Unit *unit);

#endif
