// The rest of system.h for macOS, from libSystem's public functions.
#include "runtime/posix.h"

#ifdef __APPLE__

typedef struct Bed {
  uint64_t mutex[8], condition[6]; // a pthread_mutex_t and a pthread_cond_t
} Bed;

typedef struct Image {
  const char *path;
  void *rest[3];
} Image; // a Dl_info

int pthread_mutex_init(void *mutex, const void *attributes);
int pthread_mutex_lock(void *mutex);
int pthread_mutex_unlock(void *mutex);
int pthread_cond_init(void *condition, const void *attributes);
int pthread_cond_wait(void *condition, void *mutex);
int pthread_cond_broadcast(void *condition);
int pthread_setname_np(const char *name);
int64_t sysconf(int name);
int dladdr(const void *address, Image *image);
char *realpath(const char *path, char *resolved);

// There is no public futex before macOS 14.4, so words share beds by their addresses.
static Bed beds[61];
static void (*forget_threads_too)(void);

static Bed *bed_of(_Atomic uint32_t *word) {
  return &beds[(uintptr_t)word / CACHE_LINE % (sizeof beds / sizeof *beds)];
}

static void make_beds(void) {
  for (Bed *bed = beds; bed < beds + sizeof beds / sizeof *beds; bed++) {
    pthread_mutex_init(bed->mutex, NULL);
    pthread_cond_init(bed->condition, NULL);
  }
}

static void start_afresh(void) {
  make_beds();
  forget_threads_too();
}

RUNTIME_LINKAGE bool SYSTEM(prepare_threads)(void (*forget)(void)) {
  forget_threads_too = forget;
  make_beds();
  return pthread_atfork(NULL, NULL, start_afresh) == 0;
}

RUNTIME_LINKAGE void SYSTEM(sleep_while)(_Atomic uint32_t *word, uint32_t value) {
  Bed *bed = bed_of(word);
  pthread_mutex_lock(bed->mutex);
  if (*word == value)
    pthread_cond_wait(bed->condition, bed->mutex);
  pthread_mutex_unlock(bed->mutex);
}

RUNTIME_LINKAGE void SYSTEM(wake)(_Atomic uint32_t *word) {
  Bed *bed = bed_of(word);
  pthread_mutex_lock(bed->mutex);
  pthread_cond_broadcast(bed->condition);
  pthread_mutex_unlock(bed->mutex);
}

RUNTIME_LINKAGE int64_t SYSTEM(cores)(void) {
  enum { PROCESSORS_ONLINE = 58 };
  return sysconf(PROCESSORS_ONLINE);
}

RUNTIME_LINKAGE void SYSTEM(settle_in)(void) {
  pthread_setname_np("kiln");
}

RUNTIME_LINKAGE char *SYSTEM(path_of)(const void *address, char *room) {
  Image image;
  return dladdr(address, &image) ? realpath(image.path, room) : NULL;
}

// The system places threads and pages by itself.
RUNTIME_LINKAGE int32_t SYSTEM(core)(void) {
  return 0;
}

RUNTIME_LINKAGE void SYSTEM(leave_core)(int32_t core, int32_t wanted) {
  (void)core, (void)wanted;
}

RUNTIME_LINKAGE void SYSTEM(advise)(void *memory, size_t size) {
  (void)memory, (void)size;
}

#endif
