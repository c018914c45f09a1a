// A user's program for embedded_test.c, linked with two libraries made from kernel.c. Its argument
// names a scenario, which prints what it saw or aborts.
#define _GNU_SOURCE
#undef NDEBUG
#include <assert.h>
#include <dirent.h>
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/runtime.h"

enum { PATIENCE_SECONDS = 120 };

// ThreadSanitizer starts a thread of its own along with the program's first.
#ifdef KILN_SANITIZE_THREADS
enum { FOREIGN_THREADS = 1 };
#else
enum { FOREIGN_THREADS = 0 };
#endif

typedef bool Kernel(int32_t threads, int32_t awaited);
Kernel first, second;

static int thread_count(void) {
  DIR *tasks = opendir("/proc/self/task");
  assert(tasks);
  int count = 0;
  for (const struct dirent *entry; (entry = readdir(tasks));)
    count += entry->d_name[0] != '.';
  closedir(tasks);
  return count > 1 ? count - FOREIGN_THREADS : count;
}

static void call(Kernel *kernel, int32_t threads, int32_t awaited) {
  if (!kernel(threads, awaited))
    abort();
}

static void print_level(void) {
  printf("%d\n", RUNTIME_SYMBOL(cpu_level)());
}

static void print_workers(void) {
  printf("%d\n", (int)RUNTIME_SYMBOL(workers)(NULL));
}

static void pin_this_thread(void) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  CPU_SET(sched_getcpu(), &mask);
  sched_setaffinity(0, sizeof mask, &mask);
}

static void print_workers_on_one_core(void) {
  pin_this_thread();
  print_workers();
}

// Prints the default number of workers, and the cores that a worker may run on. It is the last
// thread to be listed.
static void print_cores(void) {
  print_workers();
  call(first, 2, 2);
  DIR *tasks = opendir("/proc/self/task");
  assert(tasks);
  pid_t worker = 0;
  for (const struct dirent *entry; (entry = readdir(tasks));)
    worker = (pid_t)strtol(entry->d_name, NULL, 10);
  closedir(tasks);
  cpu_set_t mask;
  sched_getaffinity(worker, sizeof mask, &mask);
  printf("%d\n", CPU_COUNT(&mask));
}

static void *idle(void *unused) {
  pause();
  return unused;
}

static void print_cores_from_a_pinned_thread(void) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, idle, NULL) != 0)
    abort();
  pin_this_thread();
  print_cores();
}

static void share_a_pool(void) {
  call(first, 1, 1);
  printf("%d", thread_count());
  call(first, 3, 3);
  printf(" %d", thread_count());
  call(second, 4, 4);
  printf(" %d\n", thread_count());
}

static void *call_forever(void *unused) {
  for (;;)
    call(second, 3, 1);
  return unused;
}

static void start_calling(void) {
  call(first, 3, 3);
  pthread_t thread;
  if (pthread_create(&thread, NULL, call_forever, NULL) != 0)
    abort();
}

static void fork_during_calls(void) {
  start_calling();
  int healthy = 0;
  for (int i = 0; i < 10; i++) {
    if (fork() == 0) {
      alarm(PATIENCE_SECONDS);
      call(first, 3, 3);
      exit(EXIT_SUCCESS);
    }
    int status = -1;
    wait(&status);
    healthy += status == 0;
  }
  printf("%d\n", healthy);
}

static void exit_during_calls(void) {
  start_calling();
  usleep(2000);
}

// No address space has room for such a stack.
static void run_without_threads(void) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, (size_t)1 << 60);
  pthread_setattr_default_np(&attributes);
  call(first, 4, 1);
  printf("%d\n", thread_count());
}

static size_t allocated_bytes(void) {
  struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

static void load_and_unload(void) {
  for (int i = 0; i < 10; i++) {
    void *library = dlopen("./libkernel.so", RTLD_NOW);
    assert(library);
    Kernel *kernel = NULL;
    *(void **)&kernel = dlsym(library, "kernel");
    call(kernel, 3, 3);
    assert(thread_count() == 3);
    usleep(i % 2 * 2000); // half the time, the workers fall asleep
    dlclose(library);
    while (thread_count() > 1) // a thread stays listed for a moment after it is joined
      sched_yield();
  }
  if (fork() == 0) // no handler of the library's may remain
    _exit(EXIT_SUCCESS);
  int status = -1;
  wait(&status);
  printf("%d %zu MiB\n", status, allocated_bytes() >> 20);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } scenarios[] = {{"level", print_level},
                   {"workers", print_workers},
                   {"one-core", print_workers_on_one_core},
                   {"cores", print_cores},
                   {"pinned", print_cores_from_a_pinned_thread},
                   {"share", share_a_pool},
                   {"fork", fork_during_calls},
                   {"exit", exit_during_calls},
                   {"no-threads", run_without_threads},
                   {"unload", load_and_unload}};
  alarm(PATIENCE_SECONDS);
  for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++)
    if (strcmp(argv[1], scenarios[i].name) == 0) {
      scenarios[i].run();
      return EXIT_SUCCESS;
    }
  return EXIT_FAILURE;
}
