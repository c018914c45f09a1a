// Finds back-to-back contractions that can be one kernel, as in FlashAttention and in fused MLPs:
//
//   s[i, j] = sum(q[i, d] * k[j, d] for d)          a head: it gives a value for each row i and key
//   j p[i, j] = exp(s[i, j] - max(s[i, t] for t))     maps and folds over the keys y[i, f] =
//   sum(p[i, j] * v[j, f] for j)          a tail: it sums over the keys
//
// become one chain, in which `s` and `p` are never stored.
//
// A chain grows from a tail, whose operand names the rows and the keys. It takes in what that
// operand is made of, as far back as the heads, and then what else reads those stages and keeps to
// the same rows. A stage by rows and keys that is needed outside is stored anyway, so the search
// starts again without it.
#include "passes/schedule/chains/find.h"

#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"
#include "passes/estimate.h"
#include "passes/integer_products.h"
#include "passes/schedule/contraction.h"
#include "passes/schedule/products/encodings.h"
#include "passes/schedule/profile.h"

enum { MOST_STAGES = 32, MOST_NODES = 1000 };
enum { FEWEST_QUERIES = 8, WIDEST_TAIL = 4096 }; // beyond which storing costs little beside the sum

// A second head costs less than the way to memory and back, unless it is deep or the caches hold
// all.
enum { DEEPEST_RECOMPUTED = 256, FEWEST_RECOMPUTED = 1 << 20 };

typedef struct ChainSurvey {
  Ir *ir;
  const Function *function;
  const Target *target; // NULL if the chains are marked already
  Map inputs, readers;  // of each stage
  Map taken;            // by earlier chains, or by a `compute_at`
  bool may_leak;
} ChainSurvey;

typedef struct ChainSearch {
  const ChainSurvey *survey;
  const Stage *seed;
  const Map *excluded;
  Linked *linked;
  Map copies; // of the members, on the chain's axes
  Map seen;   // the members' loads by rows and keys, on those too
  int nodes;
} ChainSearch;

static Stages list_in(const Map *lists, const Stage *stage) {
  const Stages *list = map_get(lists, stage);
  return list ? *list : (Stages){0};
}

static ChainSurvey start_survey(const Function *function, const Target *target) {
  Map empty = {.arena = function->ir->arena};
  ChainSurvey survey = {function->ir, function, target, empty, empty, empty, false};
  FOR_EACH (stage, function->stages) {
    bool is_windowed = stage_directive(stage, DIRECTIVE_COMPUTE_AT);
    Tensors inputs = stage_inputs(stage);
    FOR_EACH (input, inputs)
      if (input->stage) {
        is_windowed |=
            map_get(&survey.taken, input->stage) && !stage_directive(stage, DIRECTIVE_BLOCK);
        PUSH(empty.arena, *MAP_RECORD(&survey.inputs, stage, Stages), input->stage);
        PUSH(empty.arena, *MAP_RECORD(&survey.readers, input->stage, Stages), stage);
      }
    if (is_windowed)
      map_add(&survey.taken, stage);
  }
  return survey;
}

static bool is_one_point(const Var *axis) {
  return index_is(axis->begin, 0) && index_is(axis->end, 1);
}

static Map *new_map(const ChainSearch *search) {
  Arena *arena = search->survey->ir->arena;
  return arena_copy(arena, &(Map){.arena = arena}, sizeof(Map));
}

// Lets an axis become `index`, if that is another with the same range.
static bool match_axis(Map *axes, const Var *own, const Index *index) {
  const Var *theirs = index_as_var(index);
  if (is_one_point(own) || map_get(axes, own))
    return index == (is_one_point(own) ? own->begin : map_get(axes, own));
  map_put(axes, own, index);
  return theirs && theirs->is_axis && axis_is_plain(own) &&
         prove_equal(NULL, own->end, theirs->end);
}

// A copy of the stage on the chain's axes, where those that `axes` lacks are its own; or NULL.
static Stage *rename_axes(const Stage *stage, Map *axes) {
  Axes domain = stage_domain(stage);
  if ((stage->kind != STAGE_MAP && stage->kind != STAGE_REDUCE) || !axes_are_plain(domain))
    return NULL;
  Rewriter renamer = rewriter_create(stage_context(stage), NULL, NULL);
  Map used = {.arena = axes->arena};
  FOR_EACH (axis, domain) {
    if (is_one_point(axis) && axes_contain(stage->axes, axis))
      map_put(axes, axis, axis->begin);
    if (!map_get(axes, axis))
      map_put(axes, axis, axis_create(axis->name, axis->end)->index);
    if (!index_is(map_get(axes, axis), 0) && !map_add(&used, map_get(axes, axis)))
      return NULL;
    map_put(&renamer.vars, axis, map_get(axes, axis));
  }
  Stage *copy = arena_copy(renamer.ir->arena, stage, sizeof *stage);
  rewrite_stage(&renamer, copy);
  return copy;
}

static bool may_take(const ChainSearch *search, const Stage *stage) {
  return stage && !stage->directives.count && !map_get(&search->copies, stage) &&
         !map_get(search->excluded, stage) && !map_get(&search->survey->taken, stage) &&
         stage->only_if == search->seed->only_if && stage->fused == search->seed->fused &&
         search->copies.count < MOST_STAGES && search->nodes < MOST_NODES;
}

// Heads and tails must be contractions between the queries and something else.
static bool fits(const Chain *chain, const Stage *copy, ChainPart part) {
  if (part != PART_HEAD && part != PART_TAIL)
    return part != PART_NONE && part != PART_FINISH;
  const Var *other = part == PART_HEAD ? chain->key : feature_of(chain, copy);
  return copy->field_count == 1 && copy->reduced.count == 1 &&
         splits_operands(copy, other, chain->query);
}

static void take_producer(ChainSearch *search, const Expr *load);

static void take(ChainSearch *search, const Stage *stage, Stage *copy, Map *axes) {
  Chain *chain = &search->linked->chain;
  if (stage != search->seed)
    PUSH(axes->arena, chain->stages, copy);
  map_put(&search->copies, stage, copy);
  map_put(&search->linked->axes, stage, axes);
  search->nodes += stage_nodes(copy).count;
  Exprs loads = part_of(chain, copy) == PART_HEAD ? (Exprs){0} : stage_loads(copy);
  FOR_EACH (load, loads)
    if (axes_contain(load->axes, chain->key) && axes_contain(load->axes, chain->query)) {
      map_add(&search->seen, load);
      take_producer(search, load);
    }
  FOR_EACH (load, loads)
    if (!axes_contain(load->axes, chain->key) && axes_contain(load->axes, chain->query))
      take_producer(search, load);
}

// A value of each row belongs to the chain only if it comes from the same data by rows and keys.
static bool comes_from_chain(ChainSearch *search, const Stage *copy, ChainPart part) {
  bool is_found = false;
  Exprs loads = stage_loads(copy);
  FOR_EACH (load, loads) {
    if (part == PART_ROW)
      take_producer(search, load);
    is_found |= map_get(&search->seen, load) || map_get(&search->copies, load->tensor->stage);
  }
  return is_found;
}

static void take_producer(ChainSearch *search, const Expr *load) {
  const Chain *chain = &search->linked->chain;
  const Stage *stage = load->tensor->stage;
  if (!may_take(search, stage) || load_guard(load) || stage->axes.count != load->index_count)
    return;
  Map *axes = new_map(search);
  FOR_EACH (axis, stage->axes)
    if (!match_axis(axes, axis, load->indices[axis_at]))
      return;
  if (stage->reduced.count == 1 && !axes_contain(load->axes, chain->key) &&
      !match_axis(axes, stage->reduced.items[0], chain->key->index))
    return;
  Stage *copy = rename_axes(stage, axes);
  ChainPart part = copy ? part_of(chain, copy) : PART_NONE;
  if (part != PART_TAIL && fits(chain, copy, part) &&
      (is_by_keys(part) || comes_from_chain(search, copy, part)))
    take(search, stage, copy, axes);
}

static bool take_reader(ChainSearch *search, const Stage *stage) {
  const Chain *chain = &search->linked->chain;
  Map *axes = new_map(search);
  Exprs loads = stage_loads(stage);
  FOR_EACH (load, loads) {
    const Stage *producer = load->tensor->stage;
    const Stage *theirs = map_get(&search->copies, producer);
    if (theirs && (part_of(chain, theirs) == PART_TAIL || load_guard(load)))
      return false;
    for (int i = 0; theirs && i < load->index_count; i++) {
      const Index *index =
          map_get(map_get(&search->linked->axes, producer), producer->axes.items[i]);
      const Var *own = index_as_var(load->indices[i]);
      if (own && own->is_axis ? !match_axis(axes, own, index) : load->indices[i] != index)
        return false;
    }
  }
  Stage *copy = rename_axes(stage, axes);
  ChainPart part = copy ? part_of(chain, copy) : PART_NONE;
  if (part == PART_HEAD || !fits(chain, copy, part))
    return false;
  take(search, stage, copy, axes);
  return true;
}

static bool reads_any(const ChainSearch *search, const Stage *stage, const Map *set) {
  Stages inputs = list_in(&search->survey->inputs, stage);
  FOR_EACH (input, inputs)
    if (map_get(set, input))
      return true;
  return false;
}

// Lists the members and their followers afresh. Says whether no member reads a follower.
static bool sort_out(ChainSearch *search, bool takes_readers) {
  Linked *linked = search->linked;
  Arena *arena = search->survey->ir->arena;
  linked->stages = linked->chain.stages = (Stages){0};
  linked->followers = (Map){.arena = search->survey->ir->scratch};
  FOR_EACH (stage, search->survey->function->stages) {
    bool is_member = map_get(&search->copies, stage);
    bool follows = linked->followers.count && reads_any(search, stage, &linked->followers);
    if (is_member && follows)
      return false;
    if (!is_member && !follows && linked->stages.count &&
        reads_any(search, stage, &search->copies)) {
      is_member = takes_readers && may_take(search, stage) && take_reader(search, stage);
      follows = !is_member;
    }
    if (follows)
      map_add(&linked->followers, stage);
    if (is_member) {
      PUSH(arena, linked->stages, stage);
      PUSH(arena, linked->chain.stages, map_get(&search->copies, stage));
    }
  }
  return true;
}

static bool reads_members_in_step(const ChainSearch *search, const Stage *copy) {
  Exprs loads = stage_loads(copy);
  FOR_EACH (load, loads) {
    const Stage *producer = load->tensor->stage;
    const Map *axes = map_get(&search->linked->axes, producer);
    if (axes && (load_guard(load) || part_of(&search->linked->chain, copy) == PART_HEAD))
      return false;
    for (int i = 0; axes && i < load->index_count; i++)
      if (load->indices[i] != map_get(axes, producer->axes.items[i]))
        return false;
  }
  return true;
}

static bool multiplies_bf16(const Target *target) {
  FOR_EACH (unit, target->units)
    if (matrix_unit_takes(unit, TYPE_BF16, TYPE_BF16))
      return true;
  return false;
}

// Apart, the contractions of narrow numbers take several terms in one instruction.
static bool loses_dot_products(const Chain *chain, const Target *target) {
  FOR_EACH (stage, chain->stages) {
    ChainPart part = part_of(chain, stage);
    Exprs nodes = part == PART_HEAD || part == PART_TAIL ? stage_nodes(stage) : (Exprs){0};
    FOR_EACH (node, nodes)
      if (!type_is_float(stage->fields[0].tensor->type) || sums_integer_products(stage) ||
          has_nibbles(node) || (node->type == TYPE_BF16 && multiplies_bf16(target)))
        return true;
  }
  return false;
}

static bool has_part(const Chain *chain, ChainPart part) {
  FOR_EACH (stage, chain->stages)
    if (part_of(chain, stage) == part)
      return true;
  return false;
}

// A GPU's thread block computes the scores again for each panel of features that its registers
// hold.
static bool suits_gpu(const Chain *chain) {
  enum { MOST_FEATURES = 512 };
  return has_softmax(chain) && count_features(chain)->range.low <= MOST_FEATURES;
}

static bool gains(const Chain *chain, const Target *target) {
  if (target && target->is_gpu && !suits_gpu(chain))
    return false;
  bool has_head = has_part(chain, PART_HEAD);
  const Expr *has_keys = condition_less(chain->key->begin, chain->key->end);
  return (has_softmax(chain) ? has_head || has_part(chain, PART_FOLD)
                             : has_head && !(target && loses_dot_products(chain, target))) &&
         decide(facts_assume(NULL, has_keys, true), suits_one_kernel(chain)) != NEVER;
}

// The rows are the axes that the tail has in common with an operand.
static bool start_search(ChainSearch *search, const Expr *operand) {
  Ir *ir = operand->ir;
  Map *axes = new_map(search);
  Stage *copy = rename_axes(search->seed, axes);
  if (!copy)
    return false;
  Chain *chain = &search->linked->chain;
  *chain = (Chain){stages_of(copy), .key = copy->reduced.items[0]};
  FOR_EACH (axis, search->seed->axes)
    if (axes_contain(operand->axes, axis) && !is_one_point(axis))
      PUSH(ir->arena, chain->rows, index_as_var(map_get(axes, axis)));
  chain->query = part_of(chain, copy) == PART_TAIL ? choose_query(chain) : NULL;
  if (!chain->query || estimate_extent(chain->query) < FEWEST_QUERIES ||
      count_points(ir, axes_without(copy->axes, chain->rows))->range.low > WIDEST_TAIL)
    return false;
  take(search, search->seed, copy, axes);
  return true;
}

static Linked *grow(const ChainSurvey *survey, const Stage *seed, const Expr *operand,
                    const Map *excluded) {
  Map empty = {.arena = survey->ir->arena};
  Linked *linked = NEW(empty.arena, Linked);
  linked->axes = empty;
  ChainSearch search = {survey, seed, excluded, linked, empty, empty, 0};
  if (!start_search(&search, operand) || !gains(&linked->chain, survey->target) ||
      !sort_out(&search, true) || !sort_out(&search, false) ||
      !gains(&linked->chain, survey->target))
    return NULL;
  FOR_EACH (stage, linked->stages) {
    const Stage *copy = linked->chain.stages.items[stage_at];
    if (!reads_members_in_step(&search, copy))
      return NULL;
    bool leaks = stage->fields[0].tensor->param;
    Stages readers = list_in(&survey->readers, stage);
    FOR_EACH (reader, readers)
      leaks |= !map_get(&search.copies, reader);
    if (leaks && is_by_keys(part_of(&linked->chain, copy)))
      PUSH(empty.arena, linked->leaked, stage);
  }
  return linked;
}

// Whether the stages outside only reduce it, after maps. They can then be a chain of their own, if
// they have a tail.
static bool ends_in_reductions(const ChainSurvey *survey, const Linked *linked, const Stage *stage,
                               Map *visited, bool *has_tail) {
  bool ends = !stage->fields[0].tensor->param && visited->count < MOST_STAGES;
  Stages readers = list_in(&survey->readers, stage);
  FOR_EACH (reader, readers) {
    if (!ends || map_get(&linked->axes, reader) || !map_add(visited, reader))
      continue;
    *has_tail |= reader->reduced.count == 1 && stage_is_contraction(reader);
    ends = reader->kind == STAGE_REDUCE ||
           (reader->kind == STAGE_MAP &&
            ends_in_reductions(survey, linked, reader, visited, has_tail));
  }
  return ends;
}

// A softmax's heads are taken to be shallow unless they are known not to be.
static bool repays_recomputing(const ChainSurvey *survey, const Linked *linked) {
  const Chain *chain = &linked->chain;
  Map visited = {.arena = survey->ir->arena};
  bool has_tail = false;
  FOR_EACH (stage, linked->leaked)
    if (!ends_in_reductions(survey, linked, stage, &visited, &has_tail))
      return false;
  Interval depth = count_depth(chain)->range;
  bool is_shallow = has_softmax(chain) ? depth.low <= DEEPEST_RECOMPUTED
                                       : decide(NULL, suits_one_kernel(chain)) == ALWAYS;
  const Index *points = count_points(survey->ir, axes_joined(chain->rows, axes_of(chain->key)));
  return has_tail && is_shallow && has_part(chain, PART_HEAD) &&
         points->range.high >= FEWEST_RECOMPUTED;
}

static Linked *chain_through(const ChainSurvey *survey, const Stage *seed, const Expr *operand) {
  Map excluded = {.arena = survey->ir->arena};
  Linked *linked = grow(survey, seed, operand, &excluded);
  while (linked && linked->leaked.count &&
         !(survey->may_leak && repays_recomputing(survey, linked))) {
    FOR_EACH (stage, linked->leaked)
      map_add(&excluded, stage);
    linked = grow(survey, seed, operand, &excluded);
  }
  return linked;
}

static Linked *chain_ending_in(const ChainSurvey *survey, const Stage *seed) {
  if (seed->reduced.count != 1 || seed->field_count != 1 || seed->directives.count ||
      map_get(&survey->taken, seed) || !map_get(&survey->inputs, seed) ||
      !stage_is_contraction(seed))
    return NULL;
  Exprs loads = stage_loads(seed);
  FOR_EACH (load, loads) {
    Linked *linked =
        axes_meet(load->axes, seed->reduced) ? chain_through(survey, seed, load) : NULL;
    if (linked)
      return linked;
  }
  return NULL;
}

// A head may be another chain's tail. Those with a softmax gain more, so they choose first.
static LinkedChains find_all(ChainSurvey *survey) {
  LinkedChains found = {0};
  for (int round = 0; round < 2; round++)
    FOR_EACH (seed, survey->function->stages) {
      Linked *linked = survey->target || seed->fused ? chain_ending_in(survey, seed) : NULL;
      if (!linked || (round == 0 && !has_softmax(&linked->chain)))
        continue;
      FOR_EACH (stage, linked->stages)
        map_add(&survey->taken, stage);
      PUSH(survey->ir->arena, found, linked);
    }
  return found;
}

LinkedChains find_chains(const Function *function, const Target *target) {
  ChainSurvey survey = start_survey(function, target);
  return find_all(&survey);
}

static bool stands_in_a_row(const Function *function, Stages stages) {
  int last = function->stages.count - stages.count;
  for (int first = 0; first <= last; first++)
    if (function->stages.items[first] == stages.items[0])
      return function->stages.items[first + stages.count - 1] == LAST(stages);
  return false;
}

Map find_marked_chains(const Function *function) {
  Map marked = {.arena = function->ir->arena};
  LinkedChains chains = find_chains(function, NULL);
  FOR_EACH (linked, chains)
    if (stands_in_a_row(function, linked->stages))
      map_put(&marked, linked->stages.items[0], linked);
  return marked;
}

const Linked *find_leaking_chain(const Function *function, const Target *target) {
  ChainSurvey survey = start_survey(function, target);
  survey.may_leak = true;
  LinkedChains found = find_all(&survey);
  FOR_EACH (linked, found)
    if (linked->leaked.count)
      return linked;
  return NULL;
}
