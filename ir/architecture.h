// The instruction sets that kiln makes code for.
#ifndef KILN_IR_ARCHITECTURE_H
#define KILN_IR_ARCHITECTURE_H

typedef enum Architecture { ARCH_X86_64, ARCH_AARCH64, ARCH_NVPTX } Architecture;

#ifdef __aarch64__
#define HOST_ARCHITECTURE ARCH_AARCH64
#else
#define HOST_ARCHITECTURE ARCH_X86_64
#endif

#endif
