// A region of memory that is freed at once. One compilation owns one arena.
#ifndef KILN_IR_SUPPORT_ARENA_H
#define KILN_IR_SUPPORT_ARENA_H

#include <stdarg.h>
#include <stddef.h>

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

typedef struct Arena Arena;

Arena *arena_create(void);
void arena_destroy(Arena *arena);

// Has `arena_destroy` call `release(resource)` before it frees the memory, the latest first.
void arena_defer(Arena *arena, void (*release)(void *resource), void *resource);

// For a large block that the caller can do without: zeroed memory, or NULL.
void *arena_try_alloc(Arena *arena, size_t size);

// Zeroed memory, aligned for any type. If there is none, these end in `out_of_memory`.
__attribute__((returns_nonnull)) void *arena_alloc(Arena *arena, size_t size);
__attribute__((returns_nonnull)) void *arena_alloc_aligned(Arena *arena, size_t size,
                                                           size_t alignment);
__attribute__((returns_nonnull)) void *arena_copy(Arena *arena, const void *data, size_t size);

// Text that is shorter than this is formatted only once, on the stack.
enum { SHORT_TEXT_BYTES = 256 };

char *arena_string(Arena *arena, const char *start, size_t length);
PRINTF_LIKE(2, 3) char *arena_format(Arena *arena, const char *format, ...);
PRINTF_LIKE(2, 0) char *arena_vformat(Arena *arena, const char *format, va_list arguments);

#define NEW(arena, Type) ((Type *)arena_alloc(arena, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, sizeof(Type) * (size_t)(count)))

#endif
