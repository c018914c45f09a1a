// Rows are only added, and a pin that is relaxed stays so, so the first row that matches is also
// the narrowest. A row is complete before `count` admits it; all else is changed under the lock.
#include "driver/jit/table.h"

#include <pthread.h>

#include "ir/tensor/signature.h"

// A parameter that takes pins.
typedef struct Column {
  const Param *param;
  int word;
  bool is_relaxed;
  LIST(int64_t) values; // that kernels have pinned it to
} Column;

typedef struct Test {
  int word;
  bool is_presence;
  int64_t value;
} Test;

typedef struct ShapeRow {
  LIST(Test) tests;
  Pins pins; // those that the kernel was compiled with
  JitKernel *kernel;
} ShapeRow;

struct ShapeTable {
  Recipe recipe;
  int relax_after;
  ShapeRow *rows;
  atomic_int count;
  pthread_mutex_t lock;
  Arena *arena;
  LIST(Column) columns;
};

static void table_destroy(void *state) {
  ShapeTable *table = state;
  pthread_mutex_destroy(&table->lock);
  arena_destroy(table->arena);
}

ShapeTable *table_create(Arena *arena, Recipe recipe, int relax_after) {
  ShapeTable *table = NEW(arena, ShapeTable);
  table->recipe = recipe;
  table->relax_after = relax_after;
  table->arena = arena_create();
  pthread_mutex_init(&table->lock, NULL);
  arena_defer(arena, table_destroy, table);
  int word = 0;
  FOR_EACH (param, recipe.unit->function->params) {
    if (param_takes_pins(param) && unit_level(recipe.unit) == LEVEL_FUNCTION)
      PUSH(arena, table->columns, (Column){.param = param, .word = word});
    word += param_is_argument(param);
  }
  return table;
}

static int64_t value_of(uint64_t word, bool is_presence) {
  return is_presence ? word != 0 : (int64_t)word;
}

static bool matches(const ShapeRow *row, const uint64_t *words) {
  FOR_EACH (test, row->tests)
    if (value_of(words[test.word], test.is_presence) != test.value)
      return false;
  return true;
}

JitKernel *table_find(const ShapeTable *table, const uint64_t *words) {
  int count = atomic_load_explicit(&table->count, memory_order_acquire);
  for (int i = 0; i < count; i++)
    if (matches(&table->rows[i], words))
      return table->rows[i].kernel;
  return NULL;
}

static Pin pin_for(const Column *column, const uint64_t *words) {
  bool is_presence = column->param->present;
  return (Pin){column->param->name, is_presence, value_of(words[column->word], is_presence)};
}

static bool has_seen(const Column *column, Pin pin) {
  FOR_EACH (value, column->values)
    if (value == pin.value)
      return true;
  return false;
}

static bool stays_pinned(const ShapeTable *table, const Column *column, Pin pin) {
  return !column->is_relaxed && table->count < MOST_KERNELS - 1 && pin_suits(pin, column->param) &&
         (has_seen(column, pin) || column->values.count <= table->relax_after);
}

static void add_row(ShapeTable *table, const uint64_t *words, const Compiled *compiled) {
  Arena *arena = table->arena;
  if (!table->rows)
    table->rows = NEW_ARRAY(arena, ShapeRow, MOST_KERNELS);
  ShapeRow *row = &table->rows[table->count];
  row->kernel = kernel_keep(arena, compiled);
  for (int i = 0; i < table->columns.count; i++) {
    Column *column = &table->columns.items[i];
    Pin pin = pin_for(column, words);
    column->is_relaxed = !stays_pinned(table, column, pin);
    if (column->is_relaxed)
      continue;
    if (!has_seen(column, pin))
      PUSH(arena, column->values, pin.value);
    PUSH(arena, row->tests, (Test){column->word, pin.is_presence, pin.value});
    if (compiled->is_pinned)
      PUSH(arena, row->pins, pin);
  }
  atomic_fetch_add_explicit(&table->count, 1, memory_order_release);
}

typedef struct Miss {
  ShapeTable *table;
  const uint64_t *words;
  Diagnostics *diagnostics;
  int status;
} Miss;

static void fill_miss(void *state) {
  Miss *miss = state;
  ShapeTable *table = miss->table;
  // Another thread may have filled it while this one waited.
  if (table_find(table, miss->words))
    return;
  Pins pins = {0};
  FOR_EACH (column, table->columns)
    if (stays_pinned(table, &column, pin_for(&column, miss->words)))
      PUSH(miss->diagnostics->arena, pins, pin_for(&column, miss->words));
  Compiled compiled = kernel_compile(&table->recipe, pins, miss->words, miss->diagnostics);
  miss->status = compiled.status;
  if (miss->status == KILN_OK)
    add_row(table, miss->words, &compiled);
}

int table_supply(ShapeTable *table, const uint64_t *words, Diagnostics *diagnostics,
                 JitKernel **kernel) {
  Miss miss = {table, words, diagnostics, KILN_OK};
  pthread_mutex_lock(&table->lock);
  bool succeeded = diagnostics_try(diagnostics, fill_miss, &miss);
  pthread_mutex_unlock(&table->lock);
  if (!succeeded)
    give_up(diagnostics);
  *kernel = table_find(table, words);
  return miss.status;
}

void table_list(const ShapeTable *table, Arena *arena, SeenShapes *shapes) {
  int count = atomic_load_explicit(&table->count, memory_order_acquire);
  for (int i = 0; i < count; i++)
    PUSH(arena, *shapes,
         (SeenShape){table->recipe.name, table->rows[i].pins, table->rows[i].kernel->calls,
                     NOWHERE});
}
