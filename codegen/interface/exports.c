// The runtime's symbols are hidden, so each library exports them under names of its own.
#include "codegen/interface/exports.h"

#include "codegen/c_names.h"
#include "codegen/interface/dlpack.h"
#include "runtime/runtime.h"

Stubs exported_stubs(const Interface *interface, Text manifest) {
  const char *library = interface->name;
  Arena *arena = manifest.arena;
  Stubs stubs = {0};
  Ops ops = interface->is_plain ? (Ops){0} : ops_of(arena, interface->units);
  FOR_EACH (op, ops)
    PUSH(arena, stubs, dlpack_entry(arena, library, op));
  Stub query = {.symbol = arena_format(arena, "%s" MANIFEST_SUFFIX, library),
                .parameters = "",
                .bytes = {.arena = arena}};
  text_append(&query.bytes, text_string(&manifest), manifest.length + 1);
  PUSH(arena, stubs, query);
  if (units_have_gpu(interface->units))
    PUSH(arena, stubs,
         (Stub){.symbol = arena_format(arena, "%s" GPU_STATUS_SUFFIX, library),
                .callee = RUNTIME_PREFIX "cuda_status",
                .parameters = "p"});
  return stubs;
}
