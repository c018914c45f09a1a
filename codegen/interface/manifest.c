// Keys may be added within one version of the format, but never removed or given a new meaning.
#include "codegen/interface/manifest.h"

#include <math.h>
#include <string.h>

#include "codegen/c_names.h"
#include "codegen/digest.h"
#include "codegen/interface/dlpack.h"
#include "codegen/interface/formulas.h"
#include "codegen/interface/variant_key.h"
#include "codegen/weights_file.h"
#include "ir/loop/loop.h"
#include "ir/origins.h"
#include "ir/support/json.h"
#include "ir/tensor/print.h"
#include "ir/tensor/signature.h"

enum { MANIFEST_VERSION = 1 };

static void hash_string(Digest *digest, const char *string) {
  digest_add(digest, string, strlen(string) + 1);
}

// The hash is the object's last key, and covers all that was written before it.
static const char *write_hash(Json *json, Digest *digest, size_t start) {
  hash_string(digest, text_string(json->out) + start);
  const char *hash = digest_text(json->out->arena, digest);
  json_string(json, "hash", hash);
  return hash;
}

static void hash_block(Digest *digest, const Block *block);

// Printing the instructions would take a thirtieth of a cold build.
static void hash_instr(Digest *digest, const Instr *instr) {
  uint64_t number = instr->opcode == OP_LAUNCH ? 0 : instr->number; // which a dump leaves out
  int64_t fields[] = {instr->id,      instr->type.element,   instr->type.lanes,
                      instr->prim,    (int64_t)number,       instr->alignment,
                      instr->is_rare, instr->operands.count, instr->opcode};
  digest_add(digest, fields, sizeof fields);
  FOR_EACH (operand, instr->operands)
    digest_add(digest, &operand->id, sizeof operand->id);
  if (instr->picks)
    digest_add(digest, instr->picks, (size_t)instr->type.lanes);
  if (instr->callee)
    digest_add(digest, instr->callee, length_without_origins(instr->callee));
  for (int i = 0; i < COUNT_OF(instr->blocks) && instr->blocks[i]; i++)
    hash_block(digest, instr->blocks[i]);
}

static void hash_block(Digest *digest, const Block *block) {
  int fields[] = {block->instrs.count, block->result ? block->result->id : -1};
  digest_add(digest, fields, sizeof fields);
  FOR_EACH (instr, block->instrs)
    hash_instr(digest, instr);
}

static void hash_code(Digest *digest, const Unit *unit) {
  FOR_EACH (routine, unit->module->routines) {
    int fields[] = {routine->threads, routine->shared_bytes};
    digest_add(digest, fields, sizeof fields);
    hash_block(digest, routine->body);
  }
}

// Spelt as in the description, so that an f32 does not show the digits of the nearest double.
static void write_scalar(Json *json, const char *key, Scalar value) {
  if (!isfinite(scalar_to_double(value))) {
    json_number(json, key, scalar_to_double(value));
    return;
  }
  Text text = {.arena = json->out->arena};
  scalar_print(value, &text);
  json_raw(json, key, text_string(&text));
}

static void write_indices(Json *json, const char *key, const Index *const *indices, int count) {
  json_row(json, key);
  for (int i = 0; i < count; i++)
    json_string(json, NULL, index_text(indices[i]));
  json_end(json);
}

static void write_lengths(Json *json, const Param *param) {
  json_row(json, "lengths");
  for (int i = 0; i < param_public_rank(param); i++)
    if (param->lengths[i])
      json_string(json, NULL, param->lengths[i]->name);
    else
      json_raw(json, NULL, "null");
  json_end(json);
}

static void write_tensor(Json *json, const Param *param) {
  write_indices(json, "shape", param->tensor->shape, param_public_rank(param));
  json_bool(json, "optional", param->present != NULL);
  json_string(json, "bytes", bytes_formula(json->out->arena, param));
  if (param->strides)
    write_indices(json, "strides", param_public_strides(param), param_public_rank(param));
  if (param->list)
    json_int(json, "count", param->item_count);
  if (param_has_inner_lengths(param))
    write_lengths(json, param);
  else if (param->lengths)
    json_string(json, "length", param->lengths[0]->name);
  if (param->in_place && param->kind == PARAM_OUTPUT)
    json_string(json, "in_place", param_argument_name(param->in_place));
}

static void write_param(Json *json, const Param *param) {
  json_object(json, NULL);
  json_string(json, "name", param_argument_name(param));
  json_string(json, "kind", param_kind_name(param->kind));
  json_string(json, "type", type_name(param_public_type(param)));
  if (param->tensor)
    write_tensor(json, param);
  if (param->is_ellipsis)
    json_bool(json, "ellipsis", true);
  if (param->has_default)
    write_scalar(json, "default", param->default_value);
  json_end(json);
}

static void write_variant(Json *json, const Unit *unit, const Variant *variant) {
  json_object(json, NULL);
  json_string(json, "guard", variant->guard ? variant->guard->text : NULL);
  json_string(json, "target", variant->target.name);
  json_string(json, "key", variant_key(unit, variant));
  json_end(json);
}

static void write_workspace(Json *json, const Unit *unit) {
  json_object(json, "workspace");
  FOR_EACH (target, unit->targets) {
    FormulaParts parts = workspace_formula(json->out->arena, unit, &target);
    json_row(json, target.name);
    FOR_EACH (part, parts)
      json_string(json, NULL, part);
    json_end(json);
  }
  json_end(json);
}

static void write_signature(Json *json, const Unit *unit) {
  const Function *function = unit->function;
  json_string(json, "symbol", unit->symbol);
  json_string(json, "workspace_symbol",
              arena_format(json->out->arena, "%s" WORKSPACE_SUFFIX, unit->symbol));
  json_string(json, "op", function->op);
  json_string(json, "doc", function->doc);
  json_string(json, "device", unit_is_gpu(unit) ? "cuda" : "cpu");
  json_object(json, "generics");
  FOR_EACH (generic, function->generics)
    json_string(json, generic.name, generic.value);
  json_end(json);
  json_string(json, "math", math_mode_names[function->numerics.math]);
  json_string(json, "amp", amp_names[function->numerics.amp]);
  json_array(json, "parameters");
  FOR_EACH (param, function->params)
    if (param_is_argument(param))
      write_param(json, param);
  json_end(json);
  json_array(json, "checks");
  FOR_EACH (check, function->checks)
    json_string(json, NULL, check.reason);
  json_end(json);
}

const char *manifest_signature(Arena *arena, const Unit *unit) {
  Text text = {.arena = arena};
  Json json = {.out = &text};
  json_object(&json, NULL);
  write_signature(&json, unit);
  json_end(&json);
  return text_string(&text);
}

static void write_function(Json *json, const Unit *unit) {
  json_object(json, NULL);
  write_signature(json, unit);
  write_workspace(json, unit);
  json_array(json, "variants");
  FOR_EACH (variant, unit->variants)
    write_variant(json, unit, variant);
  json_end(json);
  Digest digest = digest_start();
  hash_code(&digest, unit);
  write_hash(json, &digest, 0);
  json_end(json);
}

const char *manifest_part(Arena *arena, const Unit *unit) {
  Text part = {.arena = arena};
  write_function(&(Json){.out = &part, .margin = 2}, unit);
  return text_string(&part);
}

const char *manifest_part_with_consts(Arena *arena, const char *part, const char *digests) {
  Digest digest = digest_start();
  hash_string(&digest, part);
  hash_string(&digest, digests);
  const char *hash = digest_text(arena, &digest);
  const char *end = strrchr(part, '"');
  return arena_format(arena, "%.*s%s%s", (int)(end - part - (ptrdiff_t)strlen(hash)), part, hash,
                      end);
}

const char *manifest_write(const Interface *interface, const char *const *parts, Text *out) {
  const char *library = interface->name;
  Targets targets = interface->targets;
  const MemoryFile *weights = interface->weights;
  size_t start = out->length;
  Json json = {.out = out};
  json_object(&json, NULL);
  json_int(&json, "version", MANIFEST_VERSION);
  json_string(&json, "library", library);
  json_row(&json, "targets");
  FOR_EACH (target, targets)
    json_string(&json, NULL, target.name);
  json_end(&json);
  json_string(&json, "triple", interface->triple->name);
  if (targets_of_kind(out->arena, targets, true).count)
    json_string(&json, "cuda_status_symbol",
                arena_format(out->arena, "%s" GPU_STATUS_SUFFIX, library));
  if (weights) {
    json_object(&json, "weights");
    json_string(&json, "file", weights->name);
    json_int(&json, "bytes", (int64_t)memory_file_size(weights));
    json_string(&json, "load_symbol", arena_format(out->arena, "%s" LOAD_WEIGHTS_SUFFIX, library));
    json_end(&json);
  }
  json_object(&json, MANIFEST_KEY);
  Ops ops = interface->is_plain ? (Ops){0} : ops_of(out->arena, interface->units);
  FOR_EACH (op, ops)
    json_string(&json, op->name, dlpack_symbol(out->arena, library, op->name));
  json_end(&json);
  json_array(&json, "functions");
  for (int i = 0; i < interface->units.count; i++)
    json_raw(&json, NULL, parts[i]);
  json_end(&json);
  Digest digest = digest_start();
  const char *hash = write_hash(&json, &digest, start);
  json_end(&json);
  return hash;
}
