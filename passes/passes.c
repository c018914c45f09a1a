// Every pass, and the order they run in.
#include "passes/passes.h"

#include <assert.h>

#include "ir/remarks.h"
#include "ir/tensor/repeat.h"
#include "passes/guards/guards.h"
#include "passes/loop/lower.h"
#include "passes/schedule/schedule.h"
#include "passes/schedule/windows.h"
#include "passes/tensor/layouts/layouts.h"
#include "passes/tensor/math/math.h"
#include "passes/tensor/tensor.h"

// clang-format off
static const Pass
  dead_pass       = {"dead-code", "Remove stages that no result depends on", .on_function = remove_dead_stages},
  share_pass      = {"share", "Compute equal stages once", .on_function = share_stages},
  invert_pass     = {"reciprocals", "With --math fast, multiply by reciprocals", .on_function = use_reciprocals},
  parts_pass      = {"parts", "Store the parts of a long concatenation one by one", .on_function = scatter_parts},
  inline_pass     = {"inline", "Inline maps where no arithmetic is repeated", .on_function = inline_stages},
  views_pass      = {"views", "Let loops read consts in place of views of them", .on_function = read_consts_in_loops},
  ahead_pass      = {"precompute", "Compute what depends only on consts at compile time", .takes_variants_too = true, .on_unit = precompute},
  fold_pass       = {"fold", "Evaluate functions of constants, such as exp(1)", .on_function = fold_constants},
  simplify_pass   = {"simplify", "Fold constants, remove idle casts, apply exact identities and decide conditions", .on_function = simplify},
  checks_pass     = {"prune-checks", "Drop checks on entry that earlier ones imply", .on_unit = prune_checks},
  guards_pass     = {"prune-guards", "Drop settled parts of guards, and unreachable guards", .on_unit = prune_guards},
  split_pass      = {"split-guards", "Give each value that a guard lists a variant", .on_unit = split_guards},
  specialize_pass = {"specialize", "Make a variant for each target and guard", .required = true, .on_unit = specialize},
  sorts_pass      = {"sorts", "Expand a GPU's sorts into merge sorts", .required = true, .level = LEVEL_VARIANTS, .on_variant = expand_sorts},
  unroll_pass     = {"unroll", "Write reductions over a few points as maps", .on_function = unroll_reductions},
  pad_pass        = {"pad-lengths", "On a GPU, give lengths from data room for their largest value", .level = LEVEL_VARIANTS, .on_variant = pad_lengths},
  rounds_pass     = {"unroll-loops", "Write out a few rounds of maps, which can then fuse", .on_function = unroll_loops},
  hoist_pass      = {"hoist", "Move what is the same in every round out of its loop", .on_function = hoist_invariants},
  place_pass      = {"in-place", "Let a store read the parts of its tensor that it leaves alone", .on_function = store_in_place},
  branches_pass   = {"branches", "Skip the stages that only an untaken side needs", .on_function = skip_untaken_branches},
  fma_pass        = {"fma", "Fuse a multiplication with its only use, an addition", .level = LEVEL_VARIANTS, .on_variant = form_fma},
  recompute_pass  = {"recompute", "Inline maps that are cheaper to repeat than to keep", .on_function = recompute_stages},
  accesses_pass   = {"accesses", "Drop guards and checks of loads that are proved safe", .on_function = prove_accesses},
  narrow_pass     = {"narrow", "Use 32 bits for subscripts and positions that fit", .on_function = narrow_indices},
  integers_pass   = {"integers", "Compute integers in the narrowest type that holds them", .level = LEVEL_VARIANTS, .on_variant = narrow_integers},
  quantized_pass  = {"quantized", "Sum products of dequantized integers in integers", .level = LEVEL_VARIANTS, .on_variant = sum_in_integers},
  decoders_pass   = {"decoders", "On a GPU, decode quantized operands inside their contractions", .level = LEVEL_VARIANTS, .on_variant = inline_decoders},
  routes_pass     = {"routes", "Group a product's rows by the operand that data picks for each", .level = LEVEL_VARIANTS, .on_variant = route_rows},
  private_pass    = {"privatize", "Give each chunk of a histogram's points a copy of it", .level = LEVEL_VARIANTS, .on_variant = privatize_scatters},
  softplus_pass   = {"softplus", "Compute tanh(softplus(x)) with one exponential", .on_function = shorten_softplus},
  validate_pass   = {"validate", "Check the data before any inout is updated", .on_function = validate_before_updates},
  forward_pass    = {"forward", "Compute results in place of copying them", .on_function = forward_results},
  amp_pass        = {"amp", "With --amp, round factors and stored tensors to a half type", .on_function = mix_precision},
  softmax_pass    = {"softmax", "Multiply by the reciprocal of a softmax's sum", .on_function = invert_softmax_sums},
  exp_pass        = {"shifted-exp", "Mark exp(x - max(x)), which has a shorter formula", .on_function = shorten_shifted_exps},
  chains_pass     = {"chains", "Mark contractions that share rows, to be one kernel", .level = LEVEL_VARIANTS, .on_variant = gather_chains},
  layout_pass     = {"layout", "Order the dimensions of temporaries to suit the lanes", .level = LEVEL_VARIANTS, .on_unit = choose_layouts},
  stencils_pass   = {"stencils", "Compute a chain of stencils in bands of rows", .level = LEVEL_VARIANTS, .on_variant = band_stencils},
  at_pass         = {"compute-at", "Gather the stages that are computed in the blocks of another", .level = LEVEL_VARIANTS, .on_variant = place_producers},
  halo_pass       = {"halo", "Store straight into padded and concatenated temporaries", .level = LEVEL_VARIANTS, .on_variant = store_into_halos},
  bases_pass      = {"copy-bases", "Copy what a scatter or loop updates, where it is still needed", .required = true, .level = LEVEL_VARIANTS, .on_variant = copy_shared_bases},
  group_pass      = {"group-stages", "Choose the stages that share a kernel", .level = LEVEL_VARIANTS, .only_marks = true, .on_variant = mark_groups},
  overwrite_pass  = {"overwrite", "Write inouts in place, where their old values allow it", .level = LEVEL_VARIANTS, .only_marks = true, .on_variant = mark_overwrites},
  fuse_pass       = {"fuse", "Make each group a kernel over flat buffers", .required = true, .level = LEVEL_VARIANTS, .on_variant = fuse},
  windows_pass    = {"windows", "Cut those kernels into blocks, with a window of each producer", .level = LEVEL_SCHEDULE, .on_variant = cut_into_blocks},
  accumulate_pass = {"accumulate", "Gather a scatter's long f32 sums in f64", .level = LEVEL_SCHEDULE, .on_variant = accumulate_scatters},
  axes_pass       = {"split-axes", "Split axes that subscripts divide", .level = LEVEL_SCHEDULE, .on_variant = split_axes},
  merge_pass      = {"merge-axes", "Join axes that every access walks as one", .level = LEVEL_SCHEDULE, .on_variant = merge_axes},
  channels_pass   = {"join-channels", "Take a row of interleaved pixels as one run", .level = LEVEL_SCHEDULE, .on_variant = join_channels},
  vectors_pass    = {"vector-products", "Give a vector that multiplies a matrix an axis of one row", .level = LEVEL_SCHEDULE, .on_variant = add_single_rows},
  words_pass      = {"whole-words", "Give narrow products a case for rows that are whole words", .level = LEVEL_SCHEDULE, .on_variant = split_whole_words},
  small_pass      = {"small-sizes", "Give positions 32 bits in the calls whose sizes allow it", .level = LEVEL_SCHEDULE, .on_variant = split_small_sizes},
  sizes_pass      = {"chain-sizes", "Give the sizes that do not suit a chain's blocks to other kernels", .level = LEVEL_SCHEDULE, .on_variant = split_chains_by_sizes},
  choose_pass     = {"choose", "Price each kernel's candidate plans, and take the cheapest", .level = LEVEL_SCHEDULE, .on_variant = choose_plans},
  chunks_pass     = {"split-reductions", "Cut reductions across rows into chunks for the threads", .level = LEVEL_SCHEDULE, .on_variant = split_reductions_into_chunks},
  dots_pass       = {"dot-products", "Join a contraction's narrow terms for a dot product instruction", .level = LEVEL_SCHEDULE, .on_variant = form_dot_products},
  pack_pass       = {"pack", "Copy a contraction's operands into the order that its tiles read", .level = LEVEL_SCHEDULE, .on_variant = add_packs},
  online_pass     = {"online", "Take a softmax's keys in one sweep, with a running maximum", .level = LEVEL_SCHEDULE, .on_variant = make_softmax_online},
  plan_pass       = {"plan", "Give each kernel its loops, lanes and threads", .required = true, .level = LEVEL_SCHEDULE, .on_variant = plan},
  consts_pass     = {"pack-consts", "Pack the constant operands of contractions now", .level = LEVEL_SCHEDULE, .on_unit = pack_consts},
  fast_pass       = {"fast-math", "With --math fast, use plain maxima and shorter formulas", .level = LEVEL_SCHEDULE, .on_variant = relax_math},
  math_pass       = {"math", "Expand mathematical functions into polynomials", .required = true, .level = LEVEL_SCHEDULE, .on_variant = expand_math},
  divisions_pass  = {"divisions", "Divide by odd constants without the divider, to the same bits", .level = LEVEL_SCHEDULE, .on_variant = relieve_divider},
  legalize_pass   = {"legalize", "Expand casts and roundings that the target lacks", .required = true, .level = LEVEL_SCHEDULE, .on_variant = legalize},
  skip_pass       = {"skip-absent", "Skip what only absent outputs need", .required = true, .level = LEVEL_SCHEDULE, .on_variant = skip_absent_outputs},
  lower_pass      = {"lower", "Turn schedules into loop IR", .required = true, .level = LEVEL_SCHEDULE, .on_unit = lower},
  sweep_pass      = {"sweep", "Remove unused loop IR", .level = LEVEL_LOOPS, .on_unit = sweep_instructions},
  offsets_pass    = {"offsets", "Pass offsets to kernels that differ in nothing else", .level = LEVEL_LOOPS, .on_unit = pass_offsets},
  kernels_pass    = {"share-kernels", "Compile equal kernels once", .level = LEVEL_LOOPS, .on_unit = share_kernels};

Passes default_pipeline(void) {
  static const Pass *const passes[] = {
    // Once for the op.
    &dead_pass, &share_pass, &ahead_pass, &invert_pass, &parts_pass, &inline_pass, &views_pass,
    &fold_pass, &simplify_pass, &checks_pass, &guards_pass, &split_pass, &specialize_pass,
    // For each variant, with its facts.
    &sorts_pass, &pad_pass, &simplify_pass, &rounds_pass, &unroll_pass, &dead_pass, &inline_pass, &share_pass, &simplify_pass,
    &fold_pass, &softplus_pass, &fma_pass, &recompute_pass, &simplify_pass, &accesses_pass, &hoist_pass, &dead_pass,
    &validate_pass, &place_pass, &forward_pass, &narrow_pass, &integers_pass, &quantized_pass, &amp_pass, &decoders_pass, &simplify_pass, &ahead_pass,
    &softmax_pass, &exp_pass, &branches_pass, &private_pass, &routes_pass, &chains_pass, &layout_pass, &stencils_pass, &at_pass,
    &halo_pass, &bases_pass, &group_pass, &overwrite_pass, &fuse_pass, &windows_pass,
    &accumulate_pass, &axes_pass, &merge_pass, &channels_pass, &vectors_pass, &words_pass, &small_pass,
    &sizes_pass, &choose_pass, &chunks_pass, &dots_pass,
    &pack_pass, &online_pass, &plan_pass, &consts_pass, &fast_pass, &math_pass, &divisions_pass,
    &legalize_pass, &skip_pass, &lower_pass, &sweep_pass, &offsets_pass, &kernels_pass,
  };
  return (Passes){passes, COUNT_OF(passes)};
}
// clang-format on

bool pass_applies(const Pass *pass, const Unit *unit) {
  return unit_level(unit) == pass->level ||
         ((pass->on_function || pass->takes_variants_too) && unit_level(unit) == LEVEL_VARIANTS);
}

typedef struct BodyVisit {
  const Pass *pass;
  Variant *variant;
} BodyVisit;

// A loop's body is a function too, and a pass that wants a variant is given one that holds it.
static bool run_on_nest(Function *body, void *state) {
  const Pass *pass = ((const BodyVisit *)state)->pass;
  Variant *variant = ((const BodyVisit *)state)->variant;
  if (variant && body->repeat) {
    variant = arena_copy(body->ir->arena, variant, sizeof *variant);
    variant->body = body;
    variant->facts = body->ir->facts;
  }
  bool changed = pass->on_variant ? pass->on_variant(variant)
                 : pass->on_body  ? pass->on_body(pass, body, variant)
                                  : pass->on_function(body);
  bool is_scheduled = variant && variant->schedule;
  return (!is_scheduled && visit_bodies(body, run_on_nest, state)) || changed;
}

static bool run_on_body(const Pass *pass, Function *body, Variant *variant) {
  return run_on_nest(body, &(BodyVisit){pass, variant});
}

static bool run_on_function(const Pass *pass, Function *function) {
  const Facts *outer = function->ir->facts;
  bool changed = false;
  FOR_EACH (guard, function->guards) {
    if (!guard.stages.count)
      continue;
    Function body = guard_body(function, &guard, &function->ir->facts);
    changed |= run_on_body(pass, &body, NULL);
    function->guards.items[guard_at].stages = body.stages;
    function->ir->facts = outer;
  }
  return run_on_body(pass, function, NULL) || changed;
}

static bool run_on_unit(const Pass *pass, Unit *unit) {
  if (pass->on_unit)
    return pass->on_unit(unit);
  if (pass->on_whole)
    return pass->on_whole(pass, unit);
  if (!unit->variants.count)
    return run_on_function(pass, unit->function);
  Ir *ir = unit->function->ir;
  const Facts *outer = ir->facts;
  bool changed = false;
  FOR_EACH (variant, unit->variants) {
    ir->facts = variant->facts;
    remarks_enter(ir, variant);
    changed |= run_on_body(pass, variant->body, variant);
  }
  ir->facts = outer;
  remarks_enter(ir, NULL);
  return changed;
}

typedef struct PassRun {
  const Pass *pass;
  Unit *unit;
  bool changed;
} PassRun;

static void attempt_pass(void *state) {
  PassRun *run = state;
  run->changed = run_on_unit(run->pass, run->unit);
}

bool run_pass(const Pass *pass, Unit *unit) {
  assert(pass_applies(pass, unit));
  Ir *ir = unit->function->ir;
  PassRun run = {pass, .unit = unit};
  ir->scratch = arena_create();
  bool succeeded = diagnostics_try(ir->diagnostics, attempt_pass, &run);
  arena_destroy(ir->scratch);
  ir->scratch = ir->arena;
  if (!succeeded)
    give_up(ir->diagnostics);
  return run.changed;
}
