// Loop IR to LLVM IR, and on to machine code.
#ifndef KILN_CODEGEN_COMPILE_H
#define KILN_CODEGEN_COMPILE_H

#include "codegen/const_object.h"
#include "codegen/partitions.h"
#include "codegen/stubs.h"
#include "ir/unit.h"

typedef enum CodeFormat {
  CODE_RAW_LLVM,
  CODE_LLVM,
  CODE_BITCODE,
  CODE_ASSEMBLY,
  CODE_OBJECT
} CodeFormat;

// Each unit defines
//   int32_t SYMBOL(const kiln_context *, its parameters...)
//   int64_t SYMBOL_workspace(const kiln_context *, its dimensions and attrs...)
// The second gives the bytes of workspace that the first needs, or minus a status. Unless the code
// is plain, the first also has a packed entry for callers that learn the signature at run time:
//   int32_t SYMBOL.packed(const kiln_context *, const uint64_t *words)
// A word is a pointer or a Scalar's bits.
//
// A new field has to go into the cache's key too.
typedef struct CodeOptions {
  CodeFormat format; // CODE_RAW_LLVM is text before LLVM's own passes
  bool is_for_jit;   // both have packed entries, which are not hidden, and consts may lie anywhere
  const ConstLinking *linking; // NULL leaves the placeholders of consts
  bool debug_info;             // DWARF lines in the description
  bool is_plain;        // the module needs no runtime, and has the CPU of its units' one target
  Stubs stubs;          // to define too
  const Triple *triple; // for `compile_units`, NULL is that of the targets
} CodeOptions;

// Compiles lowered units into one position-independent module, and appends it to `out`. Returns
// false after reporting an error.
bool compile_units(Units units, CodeOptions options, Diagnostics *diagnostics, Text *out);

// The same for just the kernels that the units have for one GPU. Their assembly is PTX, and they
// have no object. `compile_units` embeds each of them as PTX of its own.
bool compile_gpu_kernels(Units units, const Target *target, CodeOptions options,
                         Diagnostics *diagnostics, Text *out);

// `compile_units` in steps, of which the first two may run side by side. A partition's code is an
// object, or PTX for a GPU. The rest embeds that PTX, and so needs it first.
bool compile_partition(const Partition *partition, CodeOptions options, Diagnostics *diagnostics,
                       Text *out);
bool compile_rest_of_units(Units units, const Partitions *partitions, CodeOptions options,
                           Diagnostics *diagnostics, Text *out);
void merge_partitions(Text rest, const Partitions *partitions, Text *out);

#endif
