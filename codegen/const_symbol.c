// The linker takes equal names for equal data, so the hash is a cryptographic one.
#include "codegen/const_symbol.h"

#include "codegen/digest.h"
#include "codegen/runtime/runtime.h"

const char *const_symbol(Map *known, const Array *data) {
  if (!map_get(known, data))
    map_put(known, data,
            arena_format(known->arena, RUNTIME_PREFIX "const_%s",
                         digest_of(known->arena, data->data, array_bytes(data))));
  return map_get(known, data);
}
