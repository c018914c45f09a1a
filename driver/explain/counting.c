// What an instruction of the loop IR counts as, in a Tally.
#include <math.h>
#include <string.h>

#include "driver/explain/walker.h"

enum { SECTOR_BYTES = 32 };

void count_as(Walker *walker, WalkedPath path, Counted counted, double amount) {
  walker->tally->counts[counted] += path.weight * amount;
}

static int type_size(Type type) {
  return type.lanes * type_bytes(type.element);
}

// A GPU computes a vector element by element, but moves it whole.
static int registers(const Walker *walker, Type type) {
  int bytes = walker->target->vector_bytes;
  return (type_size(type) + bytes - 1) / bytes;
}

void count_matrix(Walker *walker, WalkedPath path, const Instr *instr, int amount) {
  count_as(walker, path, COUNT_MATRIX, amount);
  walker->tally->matrix = walker->tally->matrix ? walker->tally->matrix : instr;
}

void count_prim(Walker *walker, WalkedPath path, const Instr *instr) {
  Type type = LAST(instr->operands)->type;
  type = type_size(instr->type) > type_size(type) ? instr->type : type;
  bool is_data = walker->values[instr->id].is_data || type_is_float(type.element);
  int amount = !prim_info(instr->prim)->cost || (walker->values[instr->id].is_free && !is_data) ? 0
               : walker->in_warp ? type.lanes
                                 : registers(walker, type);
  if (matrix_unit_of_dot(instr->prim, instr->type.element)) {
    count_matrix(walker, path, instr, amount);
    return;
  }
  bool is_vector = walker->in_warp ? is_data : type.lanes > 1;
  count_as(walker, path, is_vector ? COUNT_VECTOR : is_data ? COUNT_SCALAR : COUNT_INDEX, amount);
  walker->tally->arithmetic[type.element] += is_data ? path.weight * amount : 0;
}

static void note_detour(Walker *walker, Transfer transfer, Detour detour, double elements) {
  Tally *tally = walker->tally;
  const char *buffer = transfer.pointer->buffer;
  int at = 0;
  while (at < tally->slow.count && (tally->slow.items[at].detour != detour ||
                                    tally->slow.items[at].is_store != transfer.is_store ||
                                    strcmp(tally->slow.items[at].buffer, buffer) != 0))
    at++;
  if (at == tally->slow.count)
    PUSH(walker->arena, tally->slow,
         (SlowAccess){detour, transfer.is_store, buffer, transfer.instr->position, 0});
  tally->slow.items[at].elements += elements;
}

static int count_sectors(const Walker *walker, WalkedPath path, Transfer transfer) {
  int64_t sectors[WARP_THREADS];
  int found = 0;
  for (int thread = 0; thread < WARP_THREADS; thread++) {
    if (!(path.active >> thread & 1))
      continue;
    int64_t offset = transfer.offset ? in_thread(&walker->values[transfer.offset->id], thread) : 0;
    sectors[found] = (int64_t)(((uint64_t)in_thread(transfer.pointer, thread) +
                                (uint64_t)offset * type_bytes(transfer.type.element)) /
                               SECTOR_BYTES);
    int first = 0;
    while (sectors[first] != sectors[found])
      first++;
    found += first == found;
  }
  return found;
}

// The bytes that a warp moves to or from the device's memory.
static double count_warp_traffic(Walker *walker, WalkedPath path, Transfer transfer, double lanes) {
  enum { WASTEFUL = 4 };
  int threads = __builtin_popcount(path.active);
  double wanted = threads * lanes * type_bytes(transfer.type.element);
  bool is_gather = transfer.offset && transfer.offset->type.lanes > 1;
  int sectors = is_gather ? (int)(threads * lanes) : count_sectors(walker, path, transfer);
  bool is_open =
      transfer.pointer->is_open || (transfer.offset && walker->values[transfer.offset->id].is_open);
  if (!is_open && sectors > WASTEFUL && sectors * SECTOR_BYTES >= WASTEFUL * wanted)
    note_detour(walker, transfer, DETOUR_UNCOALESCED, path.weight * threads * lanes);
  return sectors * SECTOR_BYTES;
}

static double active_lanes(const Walker *walker, Transfer transfer) {
  const Instr *active = transfer.active;
  if (!active || active->type.element == TYPE_BOOL || walker->values[active->id].is_open)
    return transfer.type.lanes;
  return fmin(transfer.type.lanes, (double)in_thread(&walker->values[active->id], 0));
}

// A private array is registers where its subscripts are constants.
static bool is_register(const Walker *walker, Transfer transfer) {
  return transfer.pointer->memory == MEMORY_OF_STACK &&
         (walker->in_warp || !transfer.offset || transfer.offset->opcode == OP_CONSTANT);
}

void count_transfer(Walker *walker, WalkedPath path, Transfer transfer) {
  if (is_register(walker, transfer))
    return;
  double lanes = active_lanes(walker, transfer);
  int threads = walker->in_warp ? __builtin_popcount(path.active) : 1;
  double bytes = threads * lanes * type_bytes(transfer.type.element);
  bool is_gather = transfer.offset && transfer.offset->type.lanes > 1;
  count_as(walker, path, transfer.is_store ? COUNT_STORE : COUNT_LOAD,
           is_gather ? transfer.type.lanes : registers(walker, transfer.type));
  if (is_gather)
    note_detour(walker, transfer, DETOUR_GATHER, path.weight * threads * lanes);
  if (transfer.pointer->memory != MEMORY_OF_BUFFER) {
    count_as(walker, path, COUNT_LOCAL, bytes);
    return;
  }
  count_as(walker, path, transfer.is_store ? COUNT_WRITTEN : COUNT_READ,
           walker->in_warp ? count_warp_traffic(walker, path, transfer, lanes) : bytes);
  if (walker->in_warp || transfer.type.lanes > 1) {
    walker->tally->busy_lanes += path.weight * (walker->in_warp ? threads : lanes);
    walker->tally->lanes += path.weight * (walker->in_warp ? WARP_THREADS : transfer.type.lanes);
  }
}

// Of a load or a store.
Transfer transfer_of(const Walker *walker, const Instr *instr) {
  bool is_store = instr->opcode == OP_STORE;
  Instrs operands = instr->operands;
  return (Transfer){instr,
                    is_store,
                    operand(walker, instr, 0),
                    operands.items[1],
                    operands.count > 2 + is_store ? LAST(operands) : NULL,
                    is_store ? operands.items[2]->type : instr->type};
}

// The lowering stores with a stride by picking each lane from the vector.
void count_store(Walker *walker, WalkedPath path, const Instr *store) {
  Transfer transfer = transfer_of(walker, store);
  count_transfer(walker, path, transfer);
  if (!walker->in_warp && transfer.type.lanes == 1 &&
      transfer.pointer->memory == MEMORY_OF_BUFFER &&
      store->operands.items[2]->opcode == OP_SHUFFLE)
    note_detour(walker, transfer, DETOUR_STRIDE, path.weight);
}

// And it loads with a stride by joining single elements.
void count_shuffle(Walker *walker, WalkedPath path, const Instr *instr) {
  const Instr *first = instr->operands.items[0];
  if (walker->in_warp || (instr->opcode == OP_BROADCAST && first->opcode != OP_PRIM))
    return;
  bool inserts = instr->opcode == OP_JOIN && type_size(first->type) < walker->target->vector_bytes;
  count_as(walker, path, COUNT_SHUFFLE,
           inserts ? instr->operands.count - 1
                   : (instr->opcode != OP_JOIN) * registers(walker, instr->type));
  if (inserts && first->opcode == OP_LOAD && !walker->values[first->id].is_free &&
      first->type.lanes == 1 && !is_register(walker, transfer_of(walker, first)))
    note_detour(walker, transfer_of(walker, first), DETOUR_STRIDE,
                path.weight * instr->operands.count);
}

// A constant that is added to an index goes into the address that is made of it.
static bool is_free_prim(const Instr *prim) {
  return prim->prim == PRIM_ADD && type_equal(prim->type, SCALAR(TYPE_I64)) &&
         LAST(prim->operands)->opcode == OP_CONSTANT;
}

// The lowering leaves it to LLVM to reuse a load, until the next store through that pointer.
void find_free(Arena *arena, Abstract *frame, const Block *block) {
  Map loaded = {.arena = arena};
  Map stores = loaded;
  FOR_EACH (instr, block->instrs) {
    Instr *const *operands = instr->operands.items;
    if (instr->opcode == OP_PRIM)
      frame[instr->id].is_free = is_free_prim(instr);
    if (instr->opcode == OP_STORE)
      ++*MAP_RECORD(&stores, operands[0], int);
    if (instr->opcode == OP_LOAD)
      frame[instr->id].is_free = !map_add_named(
          &loaded, arena_format(arena, "%d %d %d %d %d", operands[0]->id, operands[1]->id,
                                LAST(instr->operands)->id, instr->type.lanes,
                                *MAP_RECORD(&stores, operands[0], int)));
    for (int i = 0; i < 2 && instr->blocks[i]; i++)
      find_free(arena, frame, instr->blocks[i]);
  }
}
