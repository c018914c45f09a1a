/* libkiln: the compiler as a library. It builds what `kiln build` does, from and into memory, and
 * compiles functions just in time for the shapes that they are called with.
 *
 * Every function may be called on any thread, at the same time as any other, except that nothing
 * may use a handle once it is being destroyed. A handle that a function stores is the caller's to
 * destroy, and destroying NULL does nothing. A pointer that a function returns belongs to the
 * handle that it came from. Nothing that the caller passes is used after the call has returned,
 * except the device memory of work that was queued on a GPU.
 *
 * libkiln prints nothing, and bad input is a status. Only two things abort the process: memory
 * running out in the middle of a compilation, and a bug in kiln or LLVM. */
#ifndef KILN_KILN_H
#define KILN_KILN_H

#include "runtime.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Rises when something is added. What a version has, every later one with this soname keeps. */
#define KILN_API_VERSION 2

/* Those of the library that is running: its KILN_API_VERSION, and its release, such as "0.1.0". */
int32_t kiln_api_version(void);
const char *kiln_version(void);

/* A status is one of these, or one of those in runtime.h. */
enum {
  KILN_FAILED = 256,      /* the diagnostics say what is wrong with the input or the system */
  KILN_MISUSE = 257,      /* they say what is wrong with the call or its options */
  KILN_NOT_COMPILED = 258 /* a probe found no kernel */
};

/* As kiln_status_message, but for every status of the library that is running. */
const char *kiln_status_text(int32_t status);

/* Diagnostics. A function that takes `kiln_diagnostics **`, unless that is NULL, always stores
 * there. It stores NULL if it has nothing to say, and that reads as an empty list. */

typedef struct kiln_diagnostics kiln_diagnostics;

enum { KILN_SEVERITY_ERROR = 0, KILN_SEVERITY_WARNING = 1, KILN_SEVERITY_NOTE = 2 };

/* Only libkiln makes these, and it may add fields. */
typedef struct kiln_diagnostic {
  int32_t severity;     /* a KILN_SEVERITY_... */
  int32_t line, column; /* count characters from 1; both are 0 for a whole file or for none */
  const char *path;     /* NULL if it is not about a file */
  const char *message;
} kiln_diagnostic;

/* NULL past the last. */
const kiln_diagnostic *kiln_diagnostics_at(const kiln_diagnostics *diagnostics, size_t position);

/* All of them as the command line prints them, with source lines and carets. */
const char *kiln_diagnostics_text(const kiln_diagnostics *diagnostics);
void kiln_diagnostics_destroy(kiln_diagnostics *diagnostics);

/* What to compile. */

/* This never changes, so it may be kept in arrays. */
typedef struct kiln_file {
  const char *path;
  const void *bytes;
  size_t length;
} kiln_file;

/* Zero one, set its `size` and fill in what you need. */
typedef struct kiln_request {
  /* sizeof(kiln_request), so that later versions can add fields. */
  size_t size;

  /* Words as on the command line: the paths of descriptions or IR, and options. */
  const char *const *words;
  size_t word_count;

  /* Sources, includes and consts are looked for among these first, and then on the disk. */
  const kiln_file *files;
  size_t file_count;

  /* Since version 2. Plugins that are part of the caller, which start after those of --plugin. A
   * JIT calls what they add until it is destroyed. */
  const struct kiln_plugin *const *plugins;
  size_t plugin_count;
} kiln_request;

/* Compiling ahead of time. */

typedef struct kiln_outputs kiln_outputs;

/* Makes the files that `kiln build` would write, or on failure stores NULL. It takes those options
 * of that command that decide what is compiled and how: not -o, nor any that prints. */
int32_t kiln_build(const kiln_request *request, kiln_outputs **outputs,
                   kiln_diagnostics **diagnostics);

/* Since version 2. The same for `kiln explain`, whose one output is named "explanation". */
int32_t kiln_explain(const kiln_request *request, kiln_outputs **outputs,
                     kiln_diagnostics **diagnostics);

/* NULL if there is none. A file's path is a name such as "nn.ptx", and a NUL follows its bytes. */
const kiln_file *kiln_outputs_at(const kiln_outputs *outputs, size_t position);
const kiln_file *kiln_outputs_find(const kiln_outputs *outputs, const char *name);
void kiln_outputs_destroy(kiln_outputs *outputs);

/* Compiling just in time. */

typedef struct kiln_jit kiln_jit;
typedef struct kiln_function kiln_function;

/* Reads and checks the sources, and keeps them; no code is made yet. On failure it stores NULL. Its
 * options are --target, by default native; --relax-after; and those of `kiln build` for numbers,
 * plugins, passes and the cache. */
int32_t kiln_jit_create(const kiln_request *request, kiln_jit **jit,
                        kiln_diagnostics **diagnostics);
void kiln_jit_destroy(kiln_jit *jit);

/* NULL if there is none. A name is that of the op and each generic's value: "rms_norm_f32". */
kiln_function *kiln_jit_at(const kiln_jit *jit, size_t position);
kiln_function *kiln_jit_find(const kiln_jit *jit, const char *name);

/* Merges the shapes that have kernels into a file for `kiln build --shapes`, which is made if need
 * be. Any number of processes may save to one file at once. */
int32_t kiln_jit_save_shapes(const kiln_jit *jit, const char *path, kiln_diagnostics **diagnostics);

/* Calls on a GPU only queue their work. This waits for the context's stream, and returns the status
 * of what has run since it was last asked, such as KILN_BAD_INDEX. For CPUs it gives KILN_OK. */
int32_t kiln_jit_wait(const kiln_jit *jit, const kiln_context *context);

enum {
  KILN_PARAMETER_INPUT = 0,
  KILN_PARAMETER_INOUT = 1,
  KILN_PARAMETER_OUTPUT = 2,
  KILN_PARAMETER_DIMENSION = 3,
  KILN_PARAMETER_ATTR = 4
};

/* Only libkiln makes these, and it may add fields. */
typedef struct kiln_parameter {
  const char *name;
  const char *type; /* of a number or of a tensor's elements: "f32" */
  int32_t kind;     /* a KILN_PARAMETER_... */
  int32_t count;    /* how many tensors a list has; 0 if it is no list */
  int32_t is_optional;
} kiln_parameter;

const char *kiln_function_name(const kiln_function *function);

/* Those of the generated C function, in order and without the context. NULL past the last. */
const kiln_parameter *kiln_function_parameter(const kiln_function *function, size_t position);

/* What a call passes for one parameter. */
typedef union kiln_argument {
  const void *pointer; /* to a tensor, to a list's array of pointers, or to a length to store */
  int64_t integer;     /* a dimension, or an integer or bool attr; a u64 is given as its bits */
  double real;         /* a float attr, which is rounded to its type */
} kiln_argument;

/* Calls the kernel for these arguments, after compiling it if there is none, and returns its
 * status. The context may be NULL. Finding a kernel takes no lock. */
int32_t kiln_function_call(kiln_function *function, const kiln_context *context,
                           const kiln_argument *arguments, size_t count,
                           kiln_diagnostics **diagnostics);

/* Makes sure of the kernel, and does not run it. Unless `workspace_size` is NULL, that receives the
 * bytes that the call needs if the context is to bring its own workspace. Here and in a probe, all
 * that matters of a tensor is whether an optional one is NULL. */
int32_t kiln_function_prepare(kiln_function *function, const kiln_context *context,
                              const kiln_argument *arguments, size_t count, size_t *workspace_size,
                              kiln_diagnostics **diagnostics);

/* KILN_OK if the function has a kernel for these arguments, else KILN_NOT_COMPILED or KILN_MISUSE.
 * It never compiles or waits, and does not count as seeing the shape. */
int32_t kiln_function_probe(const kiln_function *function, const kiln_argument *arguments,
                            size_t count);

/* Since version 2. The function as JSON, with the keys that a manifest has for it, but for those
 * about its code: `workspace`, `variants` and `hash`. */
const char *kiln_function_signature(const kiln_function *function);

/* Since version 2. The same as `kiln_function_call`, with the arguments and the checks of a
 * generated library's DLPack entry. */
int32_t kiln_function_call_dlpack(kiln_function *function, const kiln_context *context,
                                  kiln_tensors tensors, size_t tensor_count,
                                  const kiln_number *numbers, size_t number_count,
                                  kiln_diagnostics **diagnostics);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
