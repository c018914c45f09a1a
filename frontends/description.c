// A description's own ops become functions. Its helpers, and the ops that it includes, are only
// called.
#include "frontends/description.h"

#include <string.h>

#include "frontends/lang/calls.h"
#include "frontends/lang/elaborate.h"

typedef struct DescriptionReading {
  Catalog catalog;
  const Source *source;
  const char *wanted;
  Functions *functions;
  Op *op;             // the one being read
  int function_count; // so far: one for each combination of each op's generics
  size_t weight;      // of their ops
} DescriptionReading;

static bool is_too_large(const DescriptionReading *reading) {
  return reading->function_count > MAX_FUNCTIONS || reading->weight > MAX_YAML_WEIGHT;
}

static void export_op(void *state) {
  DescriptionReading *reading = state;
  const OpSyntax *syntax = op_syntax(reading->op);
  if (syntax->is_helper)
    return;
  reading->weight += (size_t)count_combinations(syntax) * reading->op->entry.value->weight;
  reading->function_count += count_combinations(syntax);
  if (is_too_large(reading))
    fail(reading->catalog.diagnostics, syntax->position,
         "with its generics written out, this file is larger than %d MiB or %d functions; split it",
         MAX_YAML_WEIGHT >> 20, MAX_FUNCTIONS);
  elaborate_op(reading->op, reading->functions);
}

// A gradient's name starts with that of its op.
static bool is_wanted(const DescriptionReading *reading, const Op *op) {
  return !reading->wanted || strncmp(reading->wanted, op->name, strlen(op->name)) == 0;
}

static void export_ops(void *state) {
  DescriptionReading *reading = state;
  Catalog *catalog = &reading->catalog;
  const OpFile *file = catalog_read(catalog, reading->source);
  FOR_EACH (op, file->ops) {
    reading->op = op;
    if (is_wanted(reading, op) && !is_too_large(reading) && catalog->expansion <= MAX_EXPANSION &&
        catalog->diagnostics->error_count <= MOST_MESSAGES)
      op->is_broken = !diagnostics_try(catalog->diagnostics, export_op, reading);
  }
}

bool read_description_in(Vfs *vfs, const Source *source, const char *wanted,
                         Diagnostics *diagnostics, Functions *functions) {
  DescriptionReading reading = {
      {.diagnostics = diagnostics, .vfs = vfs}, source, wanted, .functions = functions};
  return diagnostics_try(diagnostics, export_ops, &reading);
}

bool read_description(const char *path, const void *bytes, size_t length, Diagnostics *diagnostics,
                      Functions *functions) {
  return read_description_in(vfs_create(diagnostics->arena),
                             &(Source){path, bytes, .length = length}, NULL, diagnostics,
                             functions);
}
