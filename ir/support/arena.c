// Bump allocation from a chain of zeroed chunks.
#include "ir/support/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ir/support/memory.h"
#include "ir/support/system.h"

// AddressSanitizer is told where each allocation ends, and there is a gap after it.
#ifdef KILN_SANITIZE
#include <sanitizer/asan_interface.h>
enum { GAP_BYTES = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
enum { GAP_BYTES = 0 };
#endif

// Many arenas live for one small question, so the first chunk is quick to zero.
enum { FIRST_CHUNK_BYTES = 2048, CHUNK_BYTES = 64 * 1024 };

// An arena that has taken this many chunks goes on in huge pages, since faults of small ones would
// be a tenth of a model's build.
enum { MOST_SMALL_CHUNKS = 64, HUGE_PAGE_BYTES = 2 << 20 };

typedef struct Chunk {
  struct Chunk *previous;
  max_align_t data[];
} Chunk;

typedef struct Deferred {
  const struct Deferred *previous;
  void (*release)(void *resource);
  void *resource;
} Deferred;

struct Arena {
  const Deferred *deferred;
  Chunk *chunks;
  char *next;
  size_t room;
  int small_chunks;
};

static void *or_end(void *memory) {
  if (!memory)
    out_of_memory();
  return memory;
}

Arena *arena_create(void) {
  return or_end(calloc(1, sizeof(Arena)));
}

void arena_defer(Arena *arena, void (*release)(void *resource), void *resource) {
  Deferred deferred = {arena->deferred, release, resource};
  arena->deferred = arena_copy(arena, &deferred, sizeof deferred);
}

void arena_destroy(Arena *arena) {
  for (const Deferred *deferred = arena->deferred; deferred; deferred = deferred->previous)
    deferred->release(deferred->resource);
  while (arena->chunks) {
    Chunk *chunk = arena->chunks;
    arena->chunks = chunk->previous;
    free(chunk);
  }
  free(arena);
}

static void *add_chunk(Arena *arena, Chunk *chunk) {
  if (!chunk)
    return NULL;
  chunk->previous = arena->chunks;
  arena->chunks = chunk;
  return chunk->data;
}

void *arena_try_alloc(Arena *arena, size_t size) {
  return add_chunk(arena, calloc(1, sizeof(Chunk) + size));
}

static void *allocate_huge_page(void) {
  void *page = or_end(aligned_alloc(HUGE_PAGE_BYTES, HUGE_PAGE_BYTES));
  system_prefer_huge_pages(page, HUGE_PAGE_BYTES);
  return memset(page, 0, HUGE_PAGE_BYTES);
}

static void refill(Arena *arena, size_t step) {
  if (arena->small_chunks == MOST_SMALL_CHUNKS) {
    arena->room = HUGE_PAGE_BYTES - sizeof(Chunk);
    arena->next = add_chunk(arena, allocate_huge_page());
  } else {
    arena->room = arena->small_chunks++ ? CHUNK_BYTES : step + FIRST_CHUNK_BYTES;
    arena->next = or_end(arena_try_alloc(arena, arena->room));
  }
  ASAN_POISON_MEMORY_REGION(arena->next, arena->room);
}

void *arena_alloc(Arena *arena, size_t size) {
  if (size > CHUNK_BYTES / 4)
    return or_end(arena_try_alloc(arena, size));
  size_t step = (size + GAP_BYTES + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
  if (step >= arena->room)
    refill(arena, step);
  char *memory = arena->next;
  ASAN_UNPOISON_MEMORY_REGION(memory, size);
  arena->next += step;
  arena->room -= step;
  return memory;
}

void *arena_alloc_aligned(Arena *arena, size_t size, size_t alignment) {
  char *room = arena_alloc(arena, size + alignment);
  return room + -(uintptr_t)room % alignment;
}

void *arena_copy(Arena *arena, const void *data, size_t size) {
  void *copy = arena_alloc(arena, size);
  return size ? memcpy(copy, data, size) : copy;
}

char *arena_string(Arena *arena, const char *start, size_t length) {
  char *copy = arena_alloc(arena, length + 1);
  return length ? memcpy(copy, start, length) : copy;
}

char *arena_vformat(Arena *arena, const char *format, va_list arguments) {
  char line[SHORT_TEXT_BYTES];
  va_list again;
  va_copy(again, arguments);
  size_t size = (size_t)vsnprintf(line, sizeof line, format, again) + 1;
  va_end(again);
  if (size <= sizeof line)
    return arena_copy(arena, line, size);
  char *text = arena_alloc(arena, size);
  vsnprintf(text, size, format, arguments);
  return text;
}

char *arena_format(Arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = arena_vformat(arena, format, arguments);
  va_end(arguments);
  return text;
}
