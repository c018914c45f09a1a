// system.h for Windows, from kernel32.dll alone.
#include "runtime/system.h"

#ifdef _WIN32

#define KERNEL32 __attribute__((dllimport))

KERNEL32 void *CreateThread(void *security, size_t stack, uint32_t (*run)(void *), void *argument,
                            uint32_t flags, uint32_t *id);
KERNEL32 uint32_t WaitForSingleObject(void *handle, uint32_t milliseconds);
KERNEL32 int CloseHandle(void *handle);
KERNEL32 int SwitchToThread(void);
KERNEL32 void AcquireSRWLockExclusive(void **lock);
KERNEL32 void ReleaseSRWLockExclusive(void **lock);
KERNEL32 int SleepConditionVariableSRW(void **condition, void **lock, uint32_t milliseconds,
                                       uint32_t flags);
KERNEL32 void WakeAllConditionVariable(void **condition);
KERNEL32 void *GetCurrentProcess(void);
KERNEL32 int GetProcessAffinityMask(void *process, uint64_t *own, uint64_t *all);
KERNEL32 uint32_t GetActiveProcessorCount(uint16_t group);
KERNEL32 void *VirtualAlloc(void *address, size_t size, uint32_t type, uint32_t protection);
KERNEL32 int VirtualFree(void *address, size_t size, uint32_t type);
KERNEL32 int MultiByteToWideChar(uint32_t page, uint32_t flags, const char *text, int length,
                                 uint16_t *wide, int room);
KERNEL32 int WideCharToMultiByte(uint32_t page, uint32_t flags, const uint16_t *wide, int length,
                                 char *text, int room, const char *fallback, int *fell_back);
KERNEL32 void *CreateFileW(const uint16_t *path, uint32_t access, uint32_t sharing, void *security,
                           uint32_t creation, uint32_t flags, void *like);
KERNEL32 int GetFileSizeEx(void *file, int64_t *size);
KERNEL32 void *CreateFileMappingW(void *file, void *security, uint32_t protection, uint32_t high,
                                  uint32_t low, const uint16_t *name);
KERNEL32 void *MapViewOfFile(void *mapping, uint32_t access, uint32_t high, uint32_t low,
                             size_t size);
KERNEL32 int UnmapViewOfFile(const void *start);
KERNEL32 int GetModuleHandleExW(uint32_t flags, const void *address, void **module);
KERNEL32 uint32_t GetModuleFileNameW(void *module, uint16_t *path, uint32_t room);
KERNEL32 void *LoadLibraryExA(const char *name, void *file, uint32_t flags);
KERNEL32 void *GetProcAddress(void *module, const char *name);

enum { UTF8 = 65001, PIN_MODULE = 1, LEAVE_COUNT = 2, BY_ADDRESS = 4 };

#define FOR_EVER UINT32_MAX

// WaitOnAddress would need another library, so words share beds by their addresses.
static struct Bed {
  void *lock, *condition;
} beds[61];

static struct Bed *bed_of(_Atomic uint32_t *word) {
  return &beds[(uintptr_t)word / CACHE_LINE % (sizeof beds / sizeof *beds)];
}

RUNTIME_LINKAGE void SYSTEM(sleep_while)(_Atomic uint32_t *word, uint32_t value) {
  struct Bed *bed = bed_of(word);
  AcquireSRWLockExclusive(&bed->lock);
  if (*word == value)
    SleepConditionVariableSRW(&bed->condition, &bed->lock, FOR_EVER, 0);
  ReleaseSRWLockExclusive(&bed->lock);
}

RUNTIME_LINKAGE void SYSTEM(wake)(_Atomic uint32_t *word) {
  struct Bed *bed = bed_of(word);
  AcquireSRWLockExclusive(&bed->lock);
  WakeAllConditionVariable(&bed->condition);
  ReleaseSRWLockExclusive(&bed->lock);
}

// A mask covers only one group of up to 64 cores, so it counts only if it is narrowed.
RUNTIME_LINKAGE int64_t SYSTEM(cores)(void) {
  uint64_t own = 0, all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
  return own != all ? __builtin_popcountll(own) : (int64_t)GetActiveProcessorCount(UINT16_MAX);
}

RUNTIME_LINKAGE bool SYSTEM(prepare_threads)(void (*forget)(void)) {
  (void)forget;
  void *module = NULL;
  return GetModuleHandleExW(PIN_MODULE | BY_ADDRESS, beds, &module);
}

static uint32_t run_thread(void *argument) {
  Thread *thread = argument;
  thread->run(thread);
  return 0;
}

RUNTIME_LINKAGE bool SYSTEM(start)(Thread *thread) {
  thread->handle = (uintptr_t)CreateThread(NULL, 0, run_thread, thread, 0, NULL);
  return thread->handle;
}

RUNTIME_LINKAGE void SYSTEM(join)(Thread *thread) {
  WaitForSingleObject((void *)thread->handle, FOR_EVER);
  CloseHandle((void *)thread->handle);
}

RUNTIME_LINKAGE void SYSTEM(yield)(void) {
  SwitchToThread();
}

// The system places threads by itself.
RUNTIME_LINKAGE int32_t SYSTEM(core)(void) {
  return 0;
}

RUNTIME_LINKAGE void SYSTEM(leave_core)(int32_t core, int32_t wanted) {
  (void)core, (void)wanted;
}

RUNTIME_LINKAGE void *SYSTEM(allocate)(size_t size) {
  enum { RESERVE_AND_COMMIT = 0x3000, WRITABLE = 4 };
  return VirtualAlloc(NULL, size, RESERVE_AND_COMMIT, WRITABLE);
}

RUNTIME_LINKAGE void SYSTEM(deallocate)(void *memory) {
  enum { RELEASE = 0x8000 };
  VirtualFree(memory, 0, RELEASE);
}

RUNTIME_LINKAGE int32_t SYSTEM(map)(const char *path, size_t size, char **start) {
  enum {
    READ_DATA = 1,
    SHARE_READING_AND_DELETING = 5,
    EXISTING = 3,
    READ_ONLY = 2,
    MAP_TO_READ = 4
  };
  uint16_t wide[LONGEST_PATH];
  if (!MultiByteToWideChar(UTF8, 0, path, -1, wide, LONGEST_PATH))
    return KILN_NO_WEIGHTS;
  void *file = CreateFileW(wide, UINT32_C(1) << 31 | READ_DATA, SHARE_READING_AND_DELETING, NULL,
                           EXISTING, 0, NULL);
  if ((intptr_t)file == -1)
    return KILN_NO_WEIGHTS;
  int64_t length = 0;
  bool is_whole = GetFileSizeEx(file, &length) && length == (int64_t)size;
  void *mapping = is_whole ? CreateFileMappingW(file, NULL, READ_ONLY, 0, 0, NULL) : NULL;
  *start = mapping ? MapViewOfFile(mapping, MAP_TO_READ, 0, 0, 0) : NULL;
  if (mapping)
    CloseHandle(mapping);
  CloseHandle(file);
  return !is_whole ? KILN_BAD_WEIGHTS : *start ? KILN_OK : KILN_NO_WEIGHTS;
}

RUNTIME_LINKAGE void SYSTEM(unmap)(char *start, size_t size) {
  (void)size;
  UnmapViewOfFile(start);
}

RUNTIME_LINKAGE char *SYSTEM(path_of)(const void *address, char *room) {
  uint16_t wide[LONGEST_PATH];
  void *module = NULL;
  if (!GetModuleHandleExW(LEAVE_COUNT | BY_ADDRESS, address, &module) ||
      GetModuleFileNameW(module, wide, LONGEST_PATH) - 1 >= LONGEST_PATH - 1 ||
      !WideCharToMultiByte(UTF8, 0, wide, -1, room, LONGEST_PATH, NULL, NULL))
    return NULL;
  return room;
}

// Only from the system's own folder.
RUNTIME_LINKAGE void *SYSTEM(open_cuda)(void) {
  enum { SEARCH_SYSTEM32 = 0x800 };
  return LoadLibraryExA("nvcuda.dll", NULL, SEARCH_SYSTEM32);
}

RUNTIME_LINKAGE void *SYSTEM(find_function)(void *library, const char *name) {
  return GetProcAddress(library, name);
}

#endif
