// Vector loads and stores. `vector_access` picks the method from the stride along the lanes, and
// the cost model asks it too. With 8 lanes along `i`:
//
//   x[j]                                becomes   a scalar load and a broadcast
//   x[i]                                          one vector load, masked in a tail
//   x[2 * i]                                      two vector loads and a deinterleaving shuffle
//   x[N * i + j], j unrolled 8 times              eight loads along j, and a register transpose
//   x[ids[i]]                                     a gather, or a load for each lane
#include <assert.h>

#include "ir/schedule/vector_access.h"
#include "passes/loop/lowering.h"
#include "passes/loop/swizzles.h"
#include "passes/schedule/profile.h"

typedef struct LaneAccess {
  const Storage *storage;
  Type type;
  const Index *unresolved, *offset;
  const Index *first, *stride; // of the lanes; NULL if they are not evenly spaced
  Instr *active;
} LaneAccess;

static const Index *position_in_panels(const Storage *storage, const Index *position) {
  return index_add(index_mul(index_div(position, storage->panel), storage->panel_stride),
                   index_mod(position, storage->panel));
}

static LaneAccess locate(Lowering *lowering, Place place) {
  const Storage *storage = place.storage;
  Lanes lanes = lowering->lanes;
  const Index *zero = index_constant(lowering->ir, 0);
  LaneAccess access = {storage, VECTOR(storage->type, lanes.count), zero, .active = lanes.active};
  bool is_padded = false;
  for (int i = 0; i < place.rank; i++) {
    const Index *subscript = place.subscripts[i];
    const Index *position = index_sub(subscript, storage->origin[i]);
    if (storage->is_distributed[i])
      position = distributed_position(storage, i, resolve(lowering, position));
    if (storage->panel && storage->leaf->stage->axes.items[i] == storage->padded)
      position = position_in_panels(storage, resolve(lowering, position));
    access.unresolved = index_add(access.unresolved, index_mul(position, storage->stride[i]));
    if (lanes.axis && storage->padded == lanes.axis && subscript == lanes.axis->index)
      is_padded |=
          index_exact_div(index_sub(range_of(lowering, lanes.axis)->start, storage->origin[i]),
                          index_constant(lowering->ir, lanes.count)) != NULL;
  }
  if (storage->is_row_major)
    access.unresolved = index_cancel_remainders(access.unresolved);
  access.offset = resolve(lowering, access.unresolved);
  access.stride = lanes.lane ? index_stride(access.offset, lanes.lane) : zero;
  if (access.stride)
    access.first = lanes.lane
                       ? index_sub(access.offset, index_mul(access.stride, lanes.lane->index))
                       : access.offset;
  if (is_padded && access.stride && index_is(access.stride, 1))
    access.active = NULL;
  return access;
}

Place place_of_result(Lowering *lowering, const Stage *stage, const Storage *storage) {
  const Index **subscripts = NEW_ARRAY(lowering->ir->arena, const Index *, stage->axes.count);
  FOR_EACH (axis, stage->axes) {
    const Range *range = range_of(lowering, axis);
    subscripts[axis_at] = range && range->own ? range->own : axis->index;
  }
  return (Place){storage, subscripts, .rank = stage->axes.count};
}

// Each row of a panel has eight pieces of 8 halves. Their numbers are exclusive-ored with the
// row's, so that a column of pieces touches every bank. The pattern repeats after eight rows.
static Instr *swizzle(Lowering *lowering, const Storage *storage, const Index *offset) {
  enum { PIECE = 8 };
  int panel = storage->leaf->local.elements;
  int period = PIECE * panel;
  InstrBuilder *builder = &lowering->builder;
  int64_t constant = offset->count && !LAST(*offset).degree ? LAST(*offset).coefficient : 0;
  int64_t periods = constant / period * period;
  Instr *plain = lower_index(lowering, index_plus(offset, -periods));
  Instr *row = build_binary(builder, PRIM_SHR, plain, build_int(builder, TYPE_I64, 3));
  row = build_binary(builder, PRIM_AND, row, build_int(builder, TYPE_I64, panel - PIECE));
  return build_binary(builder, PRIM_ADD, build_binary(builder, PRIM_XOR, plain, row),
                      build_int(builder, TYPE_I64, periods));
}

// Whether a GPU should compute an offset in 32 bits. Its products of sizes take four times the
// instructions in 64.
static bool is_narrowed(const Lowering *lowering, const Storage *storage, const Index *offset) {
  bool has_product = false;
  bool divides = false;
  FOR_EACH (term, *offset) {
    has_product |= term.degree > 1;
    for (int i = 0; i < term.degree; i++)
      divides |= term.factors[i]->kind == ATOM_DIV;
  }
  return lowering->thread_block.size && storage->is_small && has_product && divides;
}

static Instr *lower_offset(Lowering *lowering, const Storage *storage, const Index *offset) {
  return is_narrowed(lowering, storage, offset)
             ? build_cast(&lowering->builder, TYPE_I64, lower_low_bits(lowering, offset))
             : lower_index(lowering, offset);
}

static Instr *element_offset(Lowering *lowering, LaneAccess access, const Index *offset) {
  return access.storage->is_swizzled ? swizzle(lowering, access.storage, offset)
                                     : lower_offset(lowering, access.storage, offset);
}

Instr *place_offset(Lowering *lowering, Place place) {
  return lower_index(lowering, locate(lowering, place).first);
}

static Instr *address_of(Lowering *lowering, LaneAccess access) {
  InstrBuilder *builder = &lowering->builder;
  int size = type_bytes(access.type.element);
  assert(access.first);
  return build_advance(
      builder, access.storage->pointer,
      access.storage->is_swizzled || is_narrowed(lowering, access.storage, access.first)
          ? build_binary(builder, PRIM_MUL, element_offset(lowering, access, access.first),
                         build_int(builder, TYPE_I64, size))
          : lower_index(lowering, index_times(access.first, size)));
}

Instr *place_address(Lowering *lowering, Place place) {
  return address_of(lowering, locate(lowering, place));
}

// A pointer and offsets for a gather or scatter. In a small buffer every offset that is used fits
// in 32 bits. Else what all lanes share goes into the pointer, which may leave offsets that do.
static Instr *scattered_offsets(Lowering *lowering, LaneAccess access, Instr **pointer) {
  InstrBuilder *builder = &lowering->builder;
  *pointer = access.storage->pointer;
  if (access.storage->is_small)
    return build_broadcast(builder, lower_low_bits(lowering, access.offset), access.type.lanes);
  const Index *shared = index_constant(lowering->ir, 0);
  FOR_EACH (term, *access.offset) {
    const Index *part = index_of_term(lowering->ir, term);
    shared = index_uses(part, lowering->lanes.lane) ? shared : index_add(shared, part);
  }
  Instr *size = build_int(builder, TYPE_I64, type_bytes(access.type.element));
  *pointer = build_advance(builder, access.storage->pointer,
                           build_binary(builder, PRIM_MUL, lower_index(lowering, shared), size));
  return build_broadcast(builder, lower_offsets(lowering, index_sub(access.offset, shared)),
                         access.type.lanes);
}

// Lanes that are not active repeat the first, since a mask may take a branch for each.
static Instr *safe_offsets(Lowering *lowering, LaneAccess access, Instr **pointer) {
  Instr *offsets = scattered_offsets(lowering, access, pointer);
  return build_select(&lowering->builder, active_mask(lowering), offsets,
                      build_slice(&lowering->builder, offsets, 0, 1));
}

// The offset of a lane, plus `shift`. Lanes that are not active repeat the last one that is.
static Instr *lane_offset(Lowering *lowering, LaneAccess access, int lane, int shift) {
  InstrBuilder *builder = &lowering->builder;
  if (!access.active || !lane)
    return element_offset(
        lowering, access,
        index_plus(index_add(access.first, index_times(access.stride, lane)), shift));
  Instr *last = build_binary(builder, PRIM_ADD, access.active, build_int(builder, TYPE_I64, -1));
  Instr *number = build_binary(builder, PRIM_MIN, last, build_int(builder, TYPE_I64, lane));
  Instr *distance = build_binary(builder, PRIM_MUL, number, lower_index(lowering, access.stride));
  return build_binary(builder, PRIM_ADD, lower_index(lowering, index_plus(access.first, shift)),
                      distance);
}

// What is known to divide the address of a lane, plus `shift` elements; 0 if nothing is.
static int alignment_at(LaneAccess access, int lane, int shift) {
  int element = type_bytes(access.type.element);
  if (!access.storage->alignment || (access.active && lane))
    return 0;
  const Index *offset =
      index_plus(index_add(access.first, index_times(access.stride, lane)), shift);
  int bytes = access.storage->alignment;
  while (bytes > element && !index_exact_div(offset, index_constant(offset->ir, bytes / element)))
    bytes /= 2;
  return bytes > element ? bytes : 0;
}

// Neighbouring elements, from `shift` after a lane's.
typedef struct ContiguousRun {
  int lane, shift;
  Instr *active;
} ContiguousRun;

static Instr *load_gathered_run(Lowering *lowering, LaneAccess access, ContiguousRun run,
                                int lanes) {
  InstrBuilder *builder = &lowering->builder;
  Instr *pointer = NULL;
  access.offset = index_plus(access.offset, run.shift);
  Instr *offset = build_slice(builder, safe_offsets(lowering, access, &pointer), run.lane, 1);
  return build_load(builder, VECTOR(access.type.element, lanes), pointer,
                    build_cast(builder, TYPE_I64, offset), NULL, access.storage->unchanging);
}

static Instr *load_run(Lowering *lowering, LaneAccess access, ContiguousRun run, int lanes) {
  if (!access.first)
    return load_gathered_run(lowering, access, run, lanes);
  Instr *load = build_load(
      &lowering->builder, VECTOR(access.type.element, lanes), access.storage->pointer,
      lane_offset(lowering, access, run.lane, run.shift), run.active, access.storage->unchanging);
  load->alignment = alignment_at(access, run.lane, run.shift);
  return load;
}

static void store_run(Lowering *lowering, LaneAccess access, ContiguousRun run, Instr *value) {
  Instr *store = build_store(&lowering->builder, access.storage->pointer,
                             lane_offset(lowering, access, run.lane, run.shift), value, run.active);
  store->alignment = alignment_at(access, run.lane, run.shift);
}

// How far apart the copies' accesses are, if the range is one point of an unrolled loop beside the
// lanes and they are evenly spaced; else NULL.
static const Index *stride_of_copies(const Lowering *lowering, LaneAccess access,
                                     const Range *range) {
  bool is_copy = range->unroll_factor > 1 && range->axis != lowering->lanes.axis &&
                 range == range_of(lowering, range->axis) && index_is(range->size, 1);
  return is_copy ? index_stride(access.unresolved, range->axis) : NULL;
}

// The unrolled loop whose copies touch neighbouring elements, or NULL.
static const Range *neighbouring_copies(const Lowering *lowering, LaneAccess access) {
  for (const Range *range = lowering->ranges; range; range = range->outer) {
    const Index *stride = stride_of_copies(lowering, access, range);
    if (stride && index_is(stride, 1))
      return range;
  }
  return NULL;
}

// `copies` may be NULL. The copies that are left after whole groups share in smaller ones.
static VectorAccess way_of(const Lowering *lowering, LaneAccess access, const Range *copies,
                           bool is_store, bool is_guarded) {
  AccessShape shape = {access.type.element,
                       access.type.lanes,
                       .is_even = access.stride != NULL,
                       .unroll_factor = copies ? copies->unroll_factor : 1,
                       .is_store = is_store,
                       .is_partial = access.active != NULL,
                       .is_guarded = is_guarded,
                       .has_gaps = access.storage->has_gaps,
                       .may_change = !access.storage->unchanging,
                       .widest = lowering->thread_block.size ? 0 : lowering->lanes.widest,
                       .can_interleave = lowering->builder.routine->target &&
                                         lowering->builder.routine->target->has_interleaving};
  if (!access.stride || !index_as_constant(access.stride, &shape.stride))
    shape.stride = INT64_MAX;
  VectorAccess way = vector_access(shape);
  while (copies && way.kind == VECTOR_TRANSPOSED && way.unroll_factor > 1 &&
         copies->copy / way.unroll_factor * way.unroll_factor + way.unroll_factor >
             copies->unroll_factor)
    way.unroll_factor /= 2;
  return way;
}

// Transposes each square of `count` by `count` lanes. With squares of 16 bytes every shuffle is one
// cheap instruction.
static void transpose_squares(InstrBuilder *builder, Instr **rows, int count) {
  assert(count > 0);
  int lanes = rows[0]->type.lanes;
  for (int round = 1; round < count; round *= 2) {
    Instr *zipped[TRANSPOSED_BYTES];
    for (int row = 0; row < count; row++) {
      uint8_t picks[MAX_LANES];
      for (int i = 0; i < lanes; i++)
        picks[i] =
            (uint8_t)(i / count * count + row % 2 * count / 2 + i % count / 2 + i % 2 * lanes);
      zipped[row] = build_shuffle(builder, rows[row / 2], rows[row / 2 + count / 2], picks, lanes);
    }
    for (int row = 0; row < count; row++)
      rows[row] = zipped[row];
  }
}

static Instr *load_transposed(Lowering *lowering, LaneAccess access, int copy, int group) {
  Instr *rows[TRANSPOSED_BYTES];
  int squares = access.type.lanes / group;
  for (int row = 0; row < group; row++) {
    Instr *parts[MAX_LANES];
    for (int i = 0; i < squares; i++)
      parts[i] = load_run(lowering, access, (ContiguousRun){i * group + row, -copy, NULL}, group);
    rows[row] = build_join(&lowering->builder, parts, squares);
  }
  transpose_squares(&lowering->builder, rows, group);
  return rows[copy];
}

// Three bytes are read as two and one, since a fourth may not exist.
static Instr *load_pixels(Lowering *lowering, LaneAccess access, const Range *copies) {
  InstrBuilder *builder = &lowering->builder;
  int bytes = type_bytes(access.type.element);
  int whole = copies->unroll_factor == 3 ? 2 : copies->unroll_factor;
  Instr *words[MAX_LANES];
  for (int lane = 0; lane < access.type.lanes; lane++) {
    Instr *run = load_run(lowering, access, (ContiguousRun){lane, -copies->copy, NULL}, whole);
    words[lane] =
        build_cast(builder, TYPE_U32,
                   build_reinterpret(builder, type_integer(CLASS_UNSIGNED, whole * bytes), run));
    if (whole == copies->unroll_factor)
      continue;
    Instr *third = build_load(
        builder, SCALAR(TYPE_U8), run->operands.items[0],
        build_binary(builder, PRIM_ADD, run->operands.items[1], build_int(builder, TYPE_I64, 2)),
        NULL, access.storage->unchanging);
    words[lane] = build_binary(builder, PRIM_OR, words[lane],
                               build_binary(builder, PRIM_SHL, build_cast(builder, TYPE_U32, third),
                                            build_int(builder, TYPE_U32, 16)));
  }
  Instr *own = build_binary(builder, PRIM_SHR, build_join(builder, words, access.type.lanes),
                            build_int(builder, TYPE_U32, INT64_C(8) * bytes * copies->copy));
  return build_reinterpret(builder, access.type.element,
                           build_cast(builder, type_integer(CLASS_UNSIGNED, bytes), own));
}

// Inactive lanes go first, so that the last active one overwrites them.
static void store_transposed(Lowering *lowering, LaneAccess access, Instr **values, int group) {
  transpose_squares(&lowering->builder, values, group);
  for (int i = 0; i < access.type.lanes; i++) {
    int lane = access.active ? access.type.lanes - 1 - i : i;
    Instr *part =
        build_slice(&lowering->builder, values[lane % group], lane / group * group, group);
    store_run(lowering, access, (ContiguousRun){lane, 1 - group, NULL}, part);
  }
}

static int words_in_register(const Lowering *lowering, LaneAccess access) {
  int words = lowering->builder.routine->target->vector_bytes / WORD_BYTES;
  return access.type.lanes < words ? access.type.lanes : words;
}

// Each four lanes come from one run of 16 bytes, or two, and no run passes either end of the span.
// A widening that follows cancels against the last cast here, which leaves only the shuffle.
static Instr *load_spread(Lowering *lowering, LaneAccess access, const Range *copies) {
  enum { RUN = TRANSPOSED_BYTES, WORDS = RUN / WORD_BYTES };
  InstrBuilder *builder = &lowering->builder;
  int stride = (int)access.stride->range.low;
  bool shares = copies && copies->unroll_factor == stride;
  int lowest = shares ? -copies->copy : 0;
  int span = stride * (access.type.lanes - 1) + (shares ? stride : 1);
  int lanes = words_in_register(lowering, access);
  int each = stride > WORD_BYTES ? WORDS / 2 : WORDS; // lanes in a run
  Instr *vectors[MAX_LANES];
  for (int first = 0; first < access.type.lanes; first += lanes) {
    Instr *runs[2][MAX_LANES];
    uint8_t picks[MAX_LANES];
    for (int lane = 0; lane < lanes; lane++) {
      int start = (first + lane / each * each) * stride;
      start = start < span - RUN ? start : span - RUN;
      int source = lane % WORDS / each;
      runs[source][lane / WORDS] =
          load_run(lowering, access, (ContiguousRun){.shift = lowest + start}, RUN);
      for (int i = 0; i < WORD_BYTES; i++)
        picks[lane * WORD_BYTES + i] = (uint8_t)(source * lanes * WORD_BYTES + lane / WORDS * RUN +
                                                 (first + lane) * stride - lowest - start);
    }
    Instr *second = each < WORDS ? build_join(builder, runs[1], lanes / WORDS) : NULL;
    vectors[first / lanes] =
        build_reinterpret(builder, TYPE_U32,
                          build_shuffle(builder, build_join(builder, runs[0], lanes / WORDS),
                                        second, picks, lanes * WORD_BYTES));
  }
  Instr *words = build_join(builder, vectors, access.type.lanes / lanes);
  DType type = access.type.element;
  return build_reinterpret(builder, type,
                           build_cast(builder, type_is_float(type) ? TYPE_U8 : type, words));
}

// Covers the lanes' elements with whole vectors, none of which passes either end of the span.
static Instr *load_shuffled(Lowering *lowering, LaneAccess access, const Range *copies) {
  int stride = (int)access.stride->range.low;
  int lanes = access.type.lanes;
  int lowest = stride < 0 ? stride * (lanes - 1) : 0;
  int span = (stride < 0 ? -stride : stride) * (lanes - 1) + 1;
  if (copies && copies->unroll_factor == stride) {
    lowest = -copies->copy;
    span = stride * lanes;
  }
  int count = (span + lanes - 1) / lanes;
  Instr *parts[SHUFFLED_STRIDE];
  for (int i = 0; i < count; i++) {
    int start = i + 1 < count ? i * lanes : span - lanes;
    parts[i] = load_run(lowering, access, (ContiguousRun){.shift = lowest + start}, lanes);
  }
  uint8_t picks[MAX_LANES];
  for (int i = 0; i < lanes; i++) {
    int at = i * stride - lowest;
    picks[i] = (uint8_t)(at < (count - 1) * lanes ? at : at + count * lanes - span);
  }
  Instr *joined = build_join(&lowering->builder, parts, count);
  return stride == 2 ? pick_alternate_lanes(&lowering->builder, joined, picks, lanes)
                     : build_shuffle(&lowering->builder, joined, NULL, picks, lanes);
}

static void store_spread(Lowering *lowering, LaneAccess access, Instr **values, int count) {
  InstrBuilder *builder = &lowering->builder;
  Instr *words = build_int(builder, TYPE_U32, 0);
  for (int i = 0; i < count; i++) {
    Instr *bits = build_reinterpret(builder, TYPE_U8, values[i]);
    words = build_binary(builder, PRIM_OR, words,
                         build_binary(builder, PRIM_SHL, build_cast(builder, TYPE_U32, bits),
                                      build_int(builder, TYPE_U32, INT64_C(8) * i)));
  }
  int lanes = words_in_register(lowering, access);
  for (int first = 0; first < access.type.lanes; first += lanes) {
    Instr *all =
        build_reinterpret(builder, access.type.element, build_slice(builder, words, first, lanes));
    for (int done = 0, size = WORD_BYTES * lanes; done < count * lanes; done += size) {
      while (done + size > count * lanes)
        size /= 2;
      uint8_t picks[MAX_LANES];
      for (int i = 0; i < size; i++)
        picks[i] = (uint8_t)((done + i) / count * WORD_BYTES + (done + i) % count);
      store_run(lowering, access, (ContiguousRun){.shift = first * count + done + 1 - count},
                build_shuffle(builder, all, NULL, picks, size));
    }
  }
}

static void store_shuffled(Lowering *lowering, LaneAccess access, Instr **values, int count) {
  InstrBuilder *builder = &lowering->builder;
  int lanes = access.type.lanes;
  Instr *all = build_join(builder, values, count);
  for (int part = 0; part < count; part++) {
    uint8_t picks[MAX_LANES];
    for (int i = 0; i < lanes; i++)
      picks[i] = (uint8_t)((part * lanes + i) % count * lanes + (part * lanes + i) / count);
    store_run(lowering, access, (ContiguousRun){.shift = part * lanes + 1 - count},
              build_shuffle(builder, all, NULL, picks, lanes));
  }
}

static int interleaved_lanes(LaneAccess access) {
  int most = TRANSPOSED_BYTES / type_bytes(access.type.element);
  return access.type.lanes < most ? access.type.lanes : most;
}

// LLVM makes one instruction of each wide access and its shuffles.
static Instr *load_interleaved(Lowering *lowering, LaneAccess access, const Range *copies) {
  int lanes = interleaved_lanes(access), count = copies->unroll_factor;
  uint8_t picks[MAX_LANES];
  for (int i = 0; i < lanes; i++)
    picks[i] = (uint8_t)(i * count + copies->copy);
  Instr *parts[MAX_LANES];
  for (int first = 0; first < access.type.lanes; first += lanes) {
    Instr *all =
        load_run(lowering, access, (ContiguousRun){first, -copies->copy, NULL}, lanes * count);
    parts[first / lanes] = build_shuffle(&lowering->builder, all, NULL, picks, lanes);
  }
  return build_join(&lowering->builder, parts, access.type.lanes / lanes);
}

static void store_interleaved(Lowering *lowering, LaneAccess access, Instr **values, int count) {
  InstrBuilder *builder = &lowering->builder;
  int lanes = interleaved_lanes(access);
  uint8_t picks[MAX_LANES];
  for (int i = 0; i < count * lanes; i++)
    picks[i] = (uint8_t)(i % count * lanes + i / count);
  for (int first = 0; first < access.type.lanes; first += lanes) {
    Instr *parts[SHUFFLED_STRIDE];
    for (int i = 0; i < count; i++)
      parts[i] = build_slice(builder, values[i], first, lanes);
    store_run(
        lowering, access, (ContiguousRun){first, 1 - count, NULL},
        build_shuffle(builder, build_join(builder, parts, count), NULL, picks, count * lanes));
  }
}

// The lanes to touch, under a vector guard or none.
static Instr *lanes_to_touch(Lowering *lowering, LaneAccess access, Instr *guard) {
  return guard ? build_binary(&lowering->builder, PRIM_AND, guard, active_mask(lowering))
               : access.active;
}

// Lanes that cross panels are contiguous in runs of PANEL_WIDTH. NULL if these are not.
static Instr *load_across_panels(Lowering *lowering, LaneAccess access) {
  InstrBuilder *builder = &lowering->builder;
  int count = access.type.lanes / PANEL_WIDTH;
  if (access.stride || count < 2 || access.offset->has_values || lowering->thread_block.size)
    return NULL;
  const Var *lane = axis_create("lane", index_constant(lowering->ir, PANEL_WIDTH));
  Instr *runs[MAX_LANES];
  const Index *firsts[MAX_LANES];
  for (int i = 0; i < count; i++) {
    const Index *at = index_substitute(access.offset, lowering->lanes.lane,
                                       index_plus(lane->index, (int64_t)i * PANEL_WIDTH));
    firsts[i] = index_sub(at, lane->index);
    if (index_uses(firsts[i], lane))
      return NULL;
  }
  for (int i = 0; i < count; i++) {
    Instr *active = access.active ? build_binary(builder, PRIM_ADD, access.active,
                                                 build_int(builder, TYPE_I64, -i * PANEL_WIDTH))
                                  : NULL;
    if (active)
      active =
          build_binary(builder, PRIM_MIN,
                       build_binary(builder, PRIM_MAX, active, build_int(builder, TYPE_I64, 0)),
                       build_int(builder, TYPE_I64, PANEL_WIDTH));
    runs[i] = build_load(builder, VECTOR(access.type.element, PANEL_WIDTH), access.storage->pointer,
                         lower_index(lowering, firsts[i]), active, access.storage->unchanging);
  }
  return build_join(builder, runs, count);
}

// Neighbouring lanes share an element where a byte holds several numbers. NULL if these do not.
static Instr *load_repeated(Lowering *lowering, LaneAccess access) {
  const Var *lane = lowering->lanes.lane;
  int lanes = access.type.lanes;
  int repeats = lowering->thread_block.size && !access.stride && !access.active
                    ? count_repeats(access.offset, lane, lanes)
                    : 0;
  if (!repeats)
    return NULL;
  access.first = index_substitute(access.offset, lane, lane->begin);
  access.stride = index_constant(lowering->ir, 1);
  uint8_t picks[MAX_LANES];
  for (int i = 0; i < lanes; i++)
    picks[i] = (uint8_t)(i / repeats);
  Instr *run = load_run(lowering, access, (ContiguousRun){0}, lanes / repeats);
  return repeats == lanes ? run : build_shuffle(&lowering->builder, run, NULL, picks, lanes);
}

// The neighbours along an axis of the guard may not exist.
static Instr *load(Lowering *lowering, LaneAccess access, Instr *guard, Axes guarded) {
  Instr *joined = guard ? NULL : load_across_panels(lowering, access);
  joined = joined || guard ? joined : load_repeated(lowering, access);
  if (joined)
    return joined;
  const Range *copies = neighbouring_copies(lowering, access);
  copies = copies && axes_contain(guarded, copies->axis) ? NULL : copies;
  VectorAccess way = way_of(lowering, access, copies, false, guard != NULL);
  if (way.kind == VECTOR_BROADCAST)
    return load_run(lowering, access, (ContiguousRun){0}, 1);
  Instr *active = lanes_to_touch(lowering, access, guard);
  if (way.kind == VECTOR_CONTIGUOUS)
    return load_run(lowering, access, (ContiguousRun){.active = active}, access.type.lanes);
  if (way.kind == VECTOR_INTERLEAVED && copies)
    return load_interleaved(lowering, access, copies);
  if (way.kind == VECTOR_SHUFFLED)
    return load_shuffled(lowering, access, copies);
  if (way.kind == VECTOR_SPREAD)
    return load_spread(lowering, access, copies);
  if (way.kind == VECTOR_PIXELS && copies)
    return load_pixels(lowering, access, copies);
  if (way.kind == VECTOR_TRANSPOSED)
    return load_transposed(lowering, access, copies ? copies->copy % way.unroll_factor : 0,
                           way.unroll_factor);
  bool needs_mask =
      guard || lowering->thread_block.size || lowering->builder.routine->target->has_lane_masks;
  Instr *pointer = NULL;
  Instr *offsets = (needs_mask ? scattered_offsets : safe_offsets)(lowering, access, &pointer);
  return build_load(&lowering->builder, access.type, pointer, offsets, needs_mask ? active : NULL,
                    access.storage->unchanging);
}

Instr *read_place(Lowering *lowering, Place place, Instr *guard) {
  InstrBuilder *builder = &lowering->builder;
  Instr *zero = build_int(builder, place.storage->type, 0);
  if (guard && instr_is(guard, false))
    return zero;
  LaneAccess access = locate(lowering, place);
  if (!guard || instr_is(guard, true))
    return load(lowering, access, NULL, place.guarded);
  if (guard->type.lanes > 1)
    return load(lowering, access, guard, place.guarded);
  Instr *branch = begin_if(builder, guard);
  enter_scope(lowering);
  Instr *value = load(lowering, access, NULL, place.guarded);
  leave_scope(lowering);
  begin_else(builder, branch, value);
  return end_if(builder, branch, build_broadcast(builder, zero, value->type.lanes));
}

// The innermost unrolled loop whose copies are as far apart in every lane, or NULL.
static const Range *spaced_copies(const Lowering *lowering, LaneAccess access) {
  for (const Range *range = lowering->ranges; range; range = range->outer) {
    const Index *stride = stride_of_copies(lowering, access, range);
    if (stride && !index_uses(stride, lowering->lanes.axis))
      return range;
  }
  return NULL;
}

// The first copy of an unrolled loop fetches for all, so that they share one test of the guard.
void prefetch_place(Lowering *lowering, Place place, Instr *guard) {
  InstrBuilder *builder = &lowering->builder;
  LaneAccess access = locate(lowering, place);
  const Range *copies = spaced_copies(lowering, access);
  if (access.active || (copies && copies->copy))
    return;
  int element = type_bytes(access.type.element);
  Instr *size = build_int(builder, TYPE_I64, element);
  Instr *branch = guard && copies ? begin_if(builder, build_any(builder, guard)) : NULL;
  if (guard && !branch) // fetching the first line again costs less than a branch
    size = build_select(builder, build_any(builder, guard), size, build_int(builder, TYPE_I64, 0));
  enter_scope(lowering);
  const Index *apart = copies ? resolve(lowering, stride_of_copies(lowering, access, copies))
                              : index_constant(lowering->ir, 0);
  int line = LINE_BYTES / element;
  for (int copy = 0; copy < (copies ? copies->unroll_factor : 1);
       copy += index_is(apart, 1) ? line : 1)
    for (int lane = 0; lane < access.type.lanes; lane += index_is(access.stride, 1) ? line : 1) {
      const Index *offset = index_add(
          access.first, index_add(index_times(apart, copy), index_times(access.stride, lane)));
      BUILD(builder, (Instr){.opcode = OP_PREFETCH},
            build_advance(builder, place.storage->pointer,
                          build_binary(builder, PRIM_MUL, lower_index(lowering, offset), size)));
    }
  leave_scope(lowering);
  if (branch)
    end_if(builder, branch, NULL);
}

static void store(Lowering *lowering, LaneAccess access, Instr *value, Instr *guard) {
  InstrBuilder *builder = &lowering->builder;
  Instr *pointer = access.storage->pointer;
  Instr *active = lanes_to_touch(lowering, access, guard);
  VectorAccessKind kind = way_of(lowering, access, NULL, true, guard != NULL).kind;
  if (kind == VECTOR_CONTIGUOUS) {
    store_run(lowering, access, (ContiguousRun){.active = active}, value);
  } else if (kind == VECTOR_TRANSPOSED) {
    store_transposed(lowering, access, &value, 1);
  } else {
    Instr *offsets = scattered_offsets(lowering, access, &pointer);
    build_store(builder, pointer, offsets, value, active);
  }
}

void write_place(Lowering *lowering, Place place, Instr *value, Instr *guard) {
  LaneAccess access = locate(lowering, place);
  store(lowering, access, build_broadcast(&lowering->builder, value, access.type.lanes), guard);
}

void stream_place(Lowering *lowering, Place place, Instr *value) {
  InstrBuilder *builder = &lowering->builder;
  LaneAccess access = locate(lowering, place);
  value = build_broadcast(builder, value, access.type.lanes);
  if (access.active || !access.stride || !index_is(access.stride, 1) || !can_stream(access.type) ||
      access.type.lanes * type_bytes(access.type.element) < LINE_BYTES) {
    store(lowering, access, value, NULL);
    return;
  }
  Instr *address = address_of(lowering, access);
  Instr *number = build_address(builder, address);
  // One test serves for both, since no address that is stored to is 0.
  Instr *bits =
      build_select(builder, lowering->is_large, build_int(builder, TYPE_I64, STREAM_ALIGNMENT - 1),
                   build_int(builder, TYPE_I64, -1));
  Instr *branch = begin_if(builder, build_binary(builder, PRIM_EQ,
                                                 build_binary(builder, PRIM_AND, number, bits),
                                                 build_int(builder, TYPE_I64, 0)));
  branch->is_rare = true;
  BUILD(builder, (Instr){.opcode = OP_NON_TEMPORAL_STORE}, address, value);
  begin_else(builder, branch, NULL);
  store(lowering, access, value, NULL);
  end_if(builder, branch, NULL);
}

bool copy_place(Lowering *lowering, Place to, Place from, Instr *guard) {
  enum { FEWEST_BYTES = 4 };
  LaneAccess sides[] = {locate(lowering, to), locate(lowering, from)};
  int element = type_bytes(to.storage->type);
  int bytes = element * lowering->lanes.count;
  for (int i = 0; i < COUNT_OF(sides); i++)
    if (bytes > element &&
        (!sides[i].stride || !index_is(sides[i].stride, 1) || alignment_at(sides[i], 0, 0) < bytes))
      return false;
  if (bytes < FEWEST_BYTES || lowering->lanes.active || guard->type.lanes > 1)
    return false;
  BUILD(&lowering->builder, ((Instr){.opcode = OP_COPY, .number = (uint64_t)bytes}),
        address_of(lowering, sides[0]), address_of(lowering, sides[1]), guard);
  return true;
}

void write_place_soon(Lowering *lowering, const Stage *stage, Place place, Instr *value) {
  LaneAccess access = locate(lowering, place);
  value = build_broadcast(&lowering->builder, value, access.type.lanes);
  const Range *copies = neighbouring_copies(lowering, access);
  VectorAccess way = way_of(lowering, access, copies, true, false);
  int group = way.unroll_factor;
  // Copies of a loop further out may be separated by loops that their values cannot leave.
  const Nest *lanes = nest_find(lowering->kernel->root, stage)->parent;
  if (!copies || group == 1 || lanes->parent->axis != copies->axis ||
      lanes->parent->role != ROLE_UNROLLED) {
    store(lowering, access, value, NULL);
    return;
  }
  Instr **values = (Instr **)map_get(&lowering->held_back, stage);
  if (!values)
    map_put(&lowering->held_back, stage,
            (void *)(values = NEW_ARRAY(lowering->ir->arena, Instr *, TRANSPOSED_BYTES)));
  values[copies->copy % group] = value;
  if (copies->copy % group == group - 1)
    (way.kind == VECTOR_INTERLEAVED ? store_interleaved
     : way.kind == VECTOR_SHUFFLED  ? store_shuffled
     : way.kind == VECTOR_SPREAD    ? store_spread
                                    : store_transposed)(lowering, access, values, group);
}
