// Scratch memory: the caller's workspace, or else a block of the library's own. Released blocks
// wait in a few slots, so that repeated calls neither allocate nor fault pages in. A block belongs
// to whoever took it from its slot; there is no lock for `fork` to catch held.
#include <stdalign.h>

#include "runtime/system.h"

// A block of order n has 2^n bytes. Slot i keeps one of order FIRST_SLOT_ORDER + i or less, from
// 2 MiB to 256 MiB, so all the slots hold under 512 MiB. Larger blocks have just the size asked
// for.
enum { SLOT_COUNT = 8, FIRST_SLOT_ORDER = 21, LAST_SLOT_ORDER = FIRST_SLOT_ORDER + SLOT_COUNT - 1 };
enum { SMALLEST_ORDER = 12 };

#define MORE_THAN_ANY_MEMORY ((int64_t)1 << 47)

typedef struct ScratchBlock {
  int order;
  alignas(RUNTIME_ALIGNMENT) char memory[];
} ScratchBlock;

// A block's address plus its order, which can so be read without owning the block; or 0.
typedef uintptr_t ScratchEntry;

static alignas(CACHE_LINE) _Atomic ScratchEntry slots[SLOT_COUNT];

static int entry_order(ScratchEntry entry) {
  return (int)(entry % RUNTIME_ALIGNMENT);
}

static ScratchBlock *entry_block(ScratchEntry entry) {
  return (ScratchBlock *)(entry - entry % RUNTIME_ALIGNMENT);
}

static int order_of(int64_t size) {
  return size <= 1 << SMALLEST_ORDER ? SMALLEST_ORDER : 64 - __builtin_clzll((uint64_t)size - 1);
}

static int first_slot_for(int order) {
  return order > FIRST_SLOT_ORDER ? order - FIRST_SLOT_ORDER : 0;
}

static ScratchBlock *take_block(int order) {
  for (int i = first_slot_for(order); i < SLOT_COUNT; i++) {
    ScratchEntry entry = slots[i];
    if (entry_order(entry) >= order && atomic_compare_exchange_strong(&slots[i], &entry, 0))
      return entry_block(entry);
  }
  return NULL;
}

// Puts a block in a slot whose own block, which is freed, has an order below `displaces`.
static bool keep_block(ScratchBlock *block, int displaces) {
  ScratchEntry kept = (ScratchEntry)block + (ScratchEntry)block->order;
  for (int i = first_slot_for(block->order); i < SLOT_COUNT; i++) {
    ScratchEntry entry = slots[i];
    if (entry_order(entry) < displaces && atomic_compare_exchange_strong(&slots[i], &entry, kept)) {
      if (entry)
        SYSTEM(deallocate)(entry_block(entry));
      return true;
    }
  }
  return false;
}

__attribute__((cold, noinline)) static ScratchBlock *allocate_block(int64_t size) {
  int order = order_of(size);
  size_t bytes =
      sizeof(ScratchBlock) + (order > LAST_SLOT_ORDER ? (size_t)size : (size_t)1 << order);
  ScratchBlock *block = size < MORE_THAN_ANY_MEMORY ? SYSTEM(allocate)(bytes) : NULL;
  if (block)
    block->order = order;
  return block;
}

AT_UNLOAD static void free_blocks(void) {
  for (int i = 0; i < SLOT_COUNT; i++)
    SYSTEM(deallocate)(entry_block(atomic_exchange(&slots[i], 0)));
}

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(acquire)(const kiln_context *context, int64_t size,
                                                char **memory) {
  if (size <= 0 || CONTEXT_FIELD(context, workspace))
    return take_from_workspace(context, size, memory);
  *memory = NULL;
  ScratchBlock *block = take_block(order_of(size));
  if (!block)
    block = allocate_block(size);
  if (!block)
    return KILN_OUT_OF_MEMORY;
  *memory = block->memory;
  return KILN_OK;
}

RUNTIME_LINKAGE void RUNTIME_SYMBOL(release)(const kiln_context *context, char *memory) {
  if (!memory || CONTEXT_FIELD(context, workspace))
    return;
  ScratchBlock *block = (ScratchBlock *)(memory - offsetof(ScratchBlock, memory));
  // An empty slot is best, and then one with a smaller block.
  if (!keep_block(block, SMALLEST_ORDER) && !keep_block(block, block->order))
    SYSTEM(deallocate)(block);
}
