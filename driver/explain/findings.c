// All of it comes from the loop IR. Where sizes are missing there are no numbers, and a detour may
// lie in code that few sizes reach.
#include "driver/explain/findings.h"

#include "driver/explain/costs.h"
#include "driver/explain/launches.h"
#include "driver/explain/summary.h"
#include "driver/explain/tally.h"
#include "ir/matrix_units.h"

enum { SAMPLES = 256 };

typedef struct Teller {
  Arena *arena;
  const Target *target;
  const Kernel *kernel;
  const Tally *tally;
  Rows rows;
} Teller;

static void add(Teller *teller, const char *label, const char *text, Position position) {
  PUSH(teller->arena, teller->rows, (Row){label, text, .position = position});
}

// For one launch.
static const char *rounded_text(const Teller *teller, double total) {
  return estimate_text(teller->arena, total / teller->tally->launches);
}

static void tell_instructions(Teller *teller) {
  const Tally *tally = teller->tally;
  Names parts = {0};
  for (Counted kind = 0; kind < COUNT_READ; kind++)
    if (tally->counts[kind] >= tally->launches)
      PUSH(teller->arena, parts,
           arena_format(teller->arena, "%s %s", rounded_text(teller, tally->counts[kind]),
                        teller->target->is_gpu && kind == COUNT_VECTOR ? "arithmetic"
                                                                       : counted_name(kind)));
  if (parts.count && !tally->is_guessed)
    add(teller, "instructions",
        arena_format(teller->arena, "about %s%s", names_text(teller->arena, parts, "and"),
                     teller->target->is_gpu ? ", of whole warps" : ""),
        NOWHERE);
}

static const MatrixUnit *unit_of(const Target *target, const Instr *instr) {
  return instr->opcode == OP_PRIM ? target_dot_unit(target, instr->prim, instr->type.element)
         : instr->opcode == OP_MMA
             ? matrix_unit_for(target->units, WARP_THREADS, instr->operands.items[0]->type.element,
                               instr->operands.items[1]->type.element)
             : matrix_unit_with(target->units, FACTORS_IN_PANELS);
}

static const char *matrix_text(const Teller *teller, const Instr *instr) {
  const MatrixUnit *unit = unit_of(teller->target, instr);
  FactorTypes factors = unit->factors.items[0];
  if (unit->place == FACTORS_VNNI_PACKED)
    return arena_format(teller->arena, "%s, which adds %d products of %s and %s to each %s",
                        unit->name, unit->k, type_name(factors.left), type_name(factors.right),
                        type_name(unit->sum));
  const Instr *factor = instr->operands.items[instr->opcode == OP_MMA ? 0 : WGMMA_TYPE];
  return arena_format(teller->arena, "%s m%dn%dk%d, which adds products of %s to %s", unit->name,
                      unit->m, unit->widest ? (int)instr->number : unit->n, unit->k,
                      type_name(factor->type.element), type_name(unit->sum));
}

// The types that have a tenth of the arithmetic or more.
static void tell_types(Teller *teller) {
  const Tally *tally = teller->tally;
  double all = 0;
  for (DType type = 0; type < TYPE_COUNT; type++)
    all += tally->arithmetic[type];
  Names types = {0};
  for (int type = TYPE_COUNT - 1; type > TYPE_BOOL; type--)
    if (tally->arithmetic[type] > all / 10)
      PUSH(teller->arena, types, type_name((DType)type));
  if (tally->matrix)
    add(teller, "arithmetic", matrix_text(teller, tally->matrix), tally->matrix->position);
  if (types.count)
    add(teller, "arithmetic",
        arena_format(teller->arena, "%sin %s", tally->matrix ? "the rest " : "",
                     names_text(teller->arena, types, "and")),
        NOWHERE);
  if (tally->function)
    add(teller, "calls",
        arena_format(teller->arena, "the runtime's %s, whose work is not counted here",
                     tally->function),
        NOWHERE);
}

// The loop IR does not say which part of the workspace a pointer leads to.
static const char *buffer_text(const Teller *teller, SlowAccess slow) {
  if (*slow.buffer)
    return slow.buffer;
  Costs costs = kernel_costs(teller->kernel);
  Tensors buffers = slow.is_store ? costs.writes.buffers : costs.reads.buffers;
  Names names = {0};
  FOR_EACH (buffer, buffers)
    if (!buffer->param || (buffer->param->kind == PARAM_CONST && teller->target->is_gpu))
      names_add(teller->arena, &names, buffer_name(buffer));
  return names.count ? names_text(teller->arena, names, "or") : "a temporary";
}

static void tell_detours(Teller *teller) {
  static const char *const words[][2] = {
      [DETOUR_GATHER] = {"gather", "with an address for each lane"},
      [DETOUR_STRIDE] = {"stride", "lane by lane"},
      [DETOUR_UNCOALESCED] = {"uncoalesced", "by threads that are far apart in it"},
  };
  const Tally *tally = teller->tally;
  double accesses = tally->counts[COUNT_LOAD] + tally->counts[COUNT_STORE];
  FOR_EACH (slow, tally->slow) {
    const char *amount = tally->is_guessed ? "in some of the loops"
                                           : arena_format(teller->arena, "about %s elements",
                                                          rounded_text(teller, slow.elements));
    if (tally->is_guessed || slow.elements > accesses / 50)
      add(teller, slow.is_store && slow.detour == DETOUR_GATHER ? "scatter" : words[slow.detour][0],
          arena_format(teller->arena, "%s is %s %s, %s", buffer_text(teller, slow),
                       slow.is_store ? "stored" : "loaded", words[slow.detour][1], amount),
          slow.position);
  }
}

static bool is_scalar(const Tally *tally) {
  const double *counts = tally->counts;
  double in_vectors = counts[COUNT_VECTOR] + counts[COUNT_MATRIX] + counts[COUNT_SHUFFLE];
  return counts[COUNT_SCALAR] + counts[COUNT_STORE] > 2 * in_vectors + tally->busy_lanes;
}

static void tell_lanes(Teller *teller) {
  enum { FEW_INSTRUCTIONS = 100 };
  const Tally *tally = teller->tally;
  bool is_gpu = teller->target->is_gpu;
  double work = tally->counts[COUNT_SCALAR] + tally->counts[COUNT_LOAD];
  if (!tally->is_guessed && work < FEW_INSTRUCTIONS * tally->launches)
    return;
  if (!is_gpu && is_scalar(tally))
    add(teller, "scalar", "most of its work is on one element at a time", NOWHERE);
  double idle = 100 * (1 - tally->busy_lanes / tally->lanes);
  if (!tally->is_guessed && idle >= 20)
    add(teller, "idle lanes",
        arena_format(teller->arena, "about %.0f%% of %s in its loads and stores", idle,
                     is_gpu ? "a warp's threads" : "a vector's lanes"),
        NOWHERE);
}

// `launch` has the kernel of this number.
static void tell_routine(Teller *teller, KernelLaunch launch, int number) {
  Arena *arena = teller->arena;
  if (launch.last > launch.first)
    add(teller, "routine",
        arena_format(arena, "kernels %d to %d and their loop are one, on one thread%s",
                     launch.first, launch.last,
                     number == launch.first ? "; what follows is of them all" : ""),
        NOWHERE);
  else if (launch.loop)
    add(teller, "routine", "it holds the loop too, and runs on one thread", NOWHERE);
  if (launch.original != launch.first)
    add(teller, "routine", arena_format(arena, "that of kernel %d", launch.original), NOWHERE);
}

const Rows *variant_findings(const Unit *unit, const Variant *variant, GivenSizes sizes) {
  Arena *arena = unit->function->ir->arena;
  Rows *all = NEW_ARRAY(arena, Rows, variant->schedule->kernels.count);
  const Tally *tallies = tally_variant(unit, variant, sizes, SAMPLES);
  KernelLaunches launches = variant_launches(unit, variant);
  FOR_EACH (launch, launches)
    for (int number = launch.first; number <= launch.last; number++) {
      Teller teller = {arena, &variant->target, variant->schedule->kernels.items[number],
                       .tally = &tallies[number]};
      tell_routine(&teller, launch, number);
      if (teller.tally->launches > 0) {
        tell_instructions(&teller);
        tell_types(&teller);
        tell_detours(&teller);
        tell_lanes(&teller);
      }
      all[number] = teller.rows;
    }
  return all;
}
