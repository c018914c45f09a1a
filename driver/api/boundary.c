// The compiler runs on a thread of its own. It recurses deeply, reads and prints numbers in the C
// locale, and folds constants with the default rounding and with subnormals.
#include "driver/api/boundary.h"

#include <fenv.h>
#include <locale.h>
#include <pthread.h>

#include "driver/compile/jobs.h"

typedef struct Errand {
  Diagnostics *diagnostics;
  void (*action)(void *state);
  void *state;
  int32_t status;
} Errand;

static void *run_errand(void *state) {
  Errand *errand = state;
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  if (!plain)
    return NULL;
  uselocale(plain);
  fesetenv(FE_DFL_ENV);
  errand->status =
      diagnostics_try(errand->diagnostics, errand->action, errand->state) ? KILN_OK : KILN_FAILED;
  uselocale(LC_GLOBAL_LOCALE);
  freelocale(plain);
  return NULL;
}

int32_t run_apart(Diagnostics *diagnostics, void (*action)(void *state), void *state) {
  Errand errand = {diagnostics, action, state, KILN_OUT_OF_MEMORY};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  // The errand is on this thread's stack, so a cancellation has to wait for it.
  int cancellation = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  pthread_t thread;
  if (pthread_create(&thread, &attributes, run_errand, &errand) == 0)
    pthread_join(thread, NULL);
  pthread_setcancelstate(cancellation, &cancellation);
  pthread_attr_destroy(&attributes);
  if (errand.status == KILN_OUT_OF_MEMORY)
    report(diagnostics, SEVERITY_ERROR, NOWHERE, "cannot start a thread to compile on");
  return errand.status;
}

int32_t kiln_api_version(void) {
  return KILN_API_VERSION;
}

const char *kiln_version(void) {
  return KILN_VERSION;
}
