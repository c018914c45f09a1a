// Each temporary takes the free slot that is likely to be nearest to it in size.
#include "ir/schedule/slots.h"

#include <math.h>

enum { USUAL_SIZE = 64, MOST_TRIED = 64 };

typedef struct Vacancy {
  int slot;
  double bytes;
} Vacancy;

typedef struct SlotPlanner {
  Arena *arena;
  Map tenants; // by buffer
  Map places;  // from a tenant to the Vacancy that it will leave
  Slots slots;
  LIST(Vacancy) vacancies;
} SlotPlanner;

static int64_t usual_value(void *state, const Atom *leaf) {
  (void)state;
  return leaf->range.high < USUAL_SIZE ? leaf->range.high : USUAL_SIZE;
}

static Slot tenants_of(const SlotPlanner *planner, const Kernel *kernel) {
  Slot tenants = {0};
  Map seen = {.arena = planner->arena};
  Tensors buffers = kernel_buffers(kernel);
  FOR_EACH (buffer, buffers)
    if (map_get(&planner->tenants, buffer) && map_add(&seen, buffer))
      PUSH(planner->arena, tenants, map_get(&planner->tenants, buffer));
  return tenants;
}

static void move_in(SlotPlanner *planner, Tenant *tenant) {
  bool overflowed = false;
  double bytes = (double)index_evaluate(tenant->bytes, usual_value, NULL, &overflowed);
  if (!planner->vacancies.count) {
    PUSH(planner->arena, planner->vacancies, (Vacancy){planner->slots.count, 0});
    PUSH(planner->arena, planner->slots, (Slot){0});
  }
  Vacancy *best = &LAST(planner->vacancies);
  for (int i = 1; i <= planner->vacancies.count && i < MOST_TRIED; i++) {
    Vacancy *other = &planner->vacancies.items[planner->vacancies.count - i];
    best = fabs(other->bytes - bytes) < fabs(best->bytes - bytes) ? other : best;
  }
  PUSH(planner->arena, planner->slots.items[best->slot], tenant);
  Vacancy place = {best->slot, fmax(best->bytes, bytes)};
  map_put(&planner->places, tenant, arena_copy(planner->arena, &place, sizeof place));
  *best = planner->vacancies.items[--planner->vacancies.count];
}

// The position of the last kernel, in the direction of `step`, that a tenant must live through. It
// is touched at `at`, and passes into or out of each loop around that which lacks the `other` end.
static int end_of_life(Kernels kernels, int at, int step, const Kernel *other) {
  const Rounds *crossed = NULL;
  for (const Rounds *rounds = kernels.items[at]->rounds; !rounds_contain(rounds, other->rounds);
       rounds = rounds->outer)
    crossed = rounds;
  while (crossed && at + step >= 0 && at + step < kernels.count &&
         rounds_contain(crossed, kernels.items[at + step]->rounds))
    at += step;
  return at;
}

Slots schedule_slots(Arena *arena, const Schedule *schedule) {
  SlotPlanner planner = {arena, .tenants = {.arena = arena}, .places = {.arena = arena}};
  Kernels kernels = schedule->kernels;
  FOR_EACH (temporary, schedule->temporaries) {
    Tenant tenant = {temporary, index_times(temporary->shape[0], type_bytes(temporary->type)), {0}};
    map_put(&planner.tenants, temporary, arena_copy(arena, &tenant, sizeof tenant));
  }
  Slot *touched = NEW_ARRAY(arena, Slot, kernels.count);
  FOR_EACH (kernel, kernels) {
    touched[kernel_at] = tenants_of(&planner, kernel);
    FOR_EACH (tenant, touched[kernel_at])
      PUSH(arena, tenant->kernels, kernel);
  }
  Slot *arriving = NEW_ARRAY(arena, Slot, kernels.count);
  Slot *leaving = NEW_ARRAY(arena, Slot, kernels.count);
  FOR_EACH (kernel, kernels)
    FOR_EACH (tenant, touched[kernel_at]) {
      const Kernel *first = tenant->kernels.items[0];
      tenant->bytes = index_largest_in_any_round(rounds_facts(first->rounds, NULL), tenant->bytes);
      if (first == kernel)
        PUSH(arena, arriving[end_of_life(kernels, kernel_at, -1, LAST(tenant->kernels))], tenant);
      if (LAST(tenant->kernels) == kernel)
        PUSH(arena, leaving[end_of_life(kernels, kernel_at, 1, first)], tenant);
    }
  for (int at = 0; at < kernels.count; at++) {
    FOR_EACH (tenant, arriving[at])
      move_in(&planner, tenant);
    FOR_EACH (tenant, leaving[at])
      PUSH(arena, planner.vacancies, *(const Vacancy *)map_get(&planner.places, tenant));
  }
  return planner.slots;
}
