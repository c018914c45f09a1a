// The search for a kernel's cheapest plan.
#ifndef KILN_PASSES_SCHEDULE_SEARCH_H
#define KILN_PASSES_SCHEDULE_SEARCH_H

#include "ir/schedule/schedule.h"
#include "ir/schedule/settings.h"

typedef struct PricedPlan {
  Trial trial;
  ChoiceSet choices; // with which the planners make it again
  double price;      // in cycles
  double work;       // the cycles of one core alone
  double points;     // of its largest stage, at the sizes that it was priced at
} PricedPlan;

// Neither changes the kernel. The context's facts must include its `when`.
const PricedPlan *price_plan(const Variant *variant, const Kernel *kernel, ChoiceSet given);
const PricedPlan *search_plans(const Variant *variant, const Kernel *kernel, ChoiceSet given);

// The best plan of each other structure, and those that differ from the winner in one choice.
Rivals list_rivals(const Variant *variant, const Kernel *kernel, const PricedPlan *winner);

// `lanes=2:j vectors=4 (tuned)`. `tuned` may be NULL.
const char *describe_plan(const Kernel *kernel, const PricedPlan *plan, const ChoiceSet *tuned);

#endif
