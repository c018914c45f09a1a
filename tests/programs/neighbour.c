// Loads another LLVM with global symbols, if one is named, and then libkiln, and uses both in turn.
// It does not link libm, which the kernel needs.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "kiln/kiln.h"

#define CHECK(c) ((c) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #c), exit(1)))

typedef void Entry(void);

static Entry *find(void *library, const char *name) {
  union {
    void *object;
    Entry *function;
  } symbol = {dlsym(library, name)};
  CHECK(symbol.object);
  return symbol.function;
}

#define KILN(name) ((__typeof__(name) *)find(kiln, #name))

// kiln registers its targets in its own LLVM, so this one has none until it is told of one.
static int count_targets(void *llvm) {
  int count = 0;
  for (void *target = ((void *(*)(void))find(llvm, "LLVMGetFirstTarget"))(); target; count++)
    target = ((void *(*)(void *))find(llvm, "LLVMGetNextTarget"))(target);
  return count;
}

static void use_kiln(const char *path) {
  static const char text[] =
      "ops: {rest: {inputs: {x: 'f64[]'}, outputs: [y], body: 'y = fmod(x, 4)'}}";
  void *kiln = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  CHECK(kiln);
  kiln_file file = {"rest.yaml", text, sizeof text - 1};
  kiln_request request = {sizeof request, (const char *[]){file.path, "--no-cache"}, 2, &file,
                          .file_count = 1};
  kiln_jit *jit = NULL;
  CHECK(KILN(kiln_jit_create)(&request, &jit, NULL) == KILN_OK);
  double y = 0;
  kiln_argument arguments[] = {{&(double){10.5}}, {&y}};
  CHECK(KILN(kiln_function_call)(KILN(kiln_jit_at)(jit, 0), NULL, arguments, 2, NULL) == KILN_OK);
  CHECK(y == 2.5);
  KILN(kiln_jit_destroy)(jit);
  CHECK(dlclose(kiln) == 0);
}

int main(int count, char **words) {
  void *llvm = count > 2 ? dlopen(words[2], RTLD_NOW | RTLD_GLOBAL) : NULL;
  CHECK(count == 2 || llvm);
  use_kiln(words[1]);
  if (llvm) {
    printf("%d", count_targets(llvm));
    find(llvm, "LLVMInitializeNVPTXTargetInfo")();
    printf(" then %d", count_targets(llvm));
  }
  use_kiln(words[1]);
  return 0;
}
