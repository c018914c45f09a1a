// The code is compiled first, since only then is it known which consts it reads.
#include "driver/compile/load.h"

#include "driver/compile/batch.h"
#include "driver/weights/store.h"

Jit *load_through_cache(Pipeline *pipeline, Unit *unit, WeightStore *store) {
  Units alone = {&unit, 1, 0};
  Batch *batch = batch_for_jit(pipeline, alone);
  Text object = batch_module(batch, JIT_CODE, NULL);
  JitImports imports = {0};
  store_add_jit_consts(store, pipeline, unit->function, &batch_summary(batch, 0)->consts, 0,
                       &imports.consts);
  double start = timings_now();
  Jit *code = jit_link(alone, object, imports, pipeline->diagnostics);
  if (!code)
    give_up(pipeline->diagnostics);
  timings_add(&pipeline->manager.timings, "link", start);
  return code;
}

typedef struct JitLoading {
  Units units;
  WeightStore *store;
  JitImports imports;
  Pipeline pipeline;
} JitLoading;

static void find_consts(void *state) {
  JitLoading *loading = state;
  FOR_EACH (unit, loading->units) {
    ConstUses uses = const_uses_of(unit);
    store_add_jit_consts(loading->store, &loading->pipeline, unit->function, &uses, unit_at,
                         &loading->imports.consts);
  }
}

Jit *load_lowered(Units units, WeightStore *store, JitProbe *probe, Diagnostics *diagnostics) {
  JitLoading loading = {units,
                        store ? store : weight_store_create(diagnostics->arena),
                        {.probe = probe},
                        pipeline_create(diagnostics)};
  Text object = {.arena = diagnostics->arena};
  return diagnostics_try(diagnostics, find_consts, &loading) &&
                 compile_units(units, JIT_CODE, diagnostics, &object)
             ? jit_link(units, object, loading.imports, diagnostics)
             : NULL;
}
