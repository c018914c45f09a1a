// LLVM's own ways of running out of memory.
#ifndef KILN_CODEGEN_LLVM_MEMORY_ERRORS_H
#define KILN_CODEGEN_LLVM_MEMORY_ERRORS_H

// Has them all end in `out_of_memory`. That holds for the whole process, C++'s `new` included, so
// it is only for kiln's own program.
void llvm_catch_memory_errors(void);

#endif
