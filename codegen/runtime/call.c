// Calls a function whose signature is only known from its records, by the System V convention: the
// first integers and floats go in registers, and the rest on the stack, in order.
#include <alloca.h>

#include "codegen/runtime/binding.h"

enum { INTEGER_REGISTERS = 6, FLOAT_REGISTERS = 8, REGISTERS = 14 };

// `words` has the integer registers, the float registers, and an even number for the stack.
__attribute__((visibility("hidden")))
int32_t DLPACK_SYMBOL(call_words)(AnyFunction *function, const uint64_t *words, size_t stack_count);

#define CALL_WORDS DLPACK_PREFIX "call_words"

__asm__(".pushsection .text\n"
        ".weak " CALL_WORDS "\n"
        ".hidden " CALL_WORDS "\n"
        ".type " CALL_WORDS ", @function\n" CALL_WORDS ":\n"
        "  .cfi_startproc\n"
        "  push %rbp\n"
        "  .cfi_def_cfa_offset 16\n"
        "  .cfi_offset %rbp, -16\n"
        "  mov %rsp, %rbp\n"
        "  .cfi_def_cfa_register %rbp\n"
        "  mov %rdi, %r11\n"
        "  mov %rsi, %rax\n"
        "  jmp 2f\n"
        "1:push 112(%rax, %rdx, 8)\n"
        "2:sub $1, %rdx\n"
        "  jnc 1b\n"
        "  mov (%rax), %rdi\n"
        "  mov 8(%rax), %rsi\n"
        "  mov 16(%rax), %rdx\n"
        "  mov 24(%rax), %rcx\n"
        "  mov 32(%rax), %r8\n"
        "  mov 40(%rax), %r9\n"
        "  .irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
        "  movq 48 + 8 * \\n(%rax), %xmm\\n\n"
        "  .endr\n"
        "  call *%r11\n"
        "  leave\n"
        "  .cfi_def_cfa %rsp, 8\n"
        "  ret\n"
        "  .cfi_endproc\n"
        ".size " CALL_WORDS ", . - " CALL_WORDS "\n"
        ".popsection");

typedef struct Frame {
  uint64_t *words;
  int integers, floats, stack; // how many of each it has
} Frame;

static void pass(Frame *frame, uint64_t word, bool is_float) {
  if (!is_float && frame->integers < INTEGER_REGISTERS)
    frame->words[frame->integers++] = word;
  else if (is_float && frame->floats < FLOAT_REGISTERS)
    frame->words[INTEGER_REGISTERS + frame->floats++] = word;
  else
    frame->words[REGISTERS + frame->stack++] = word;
}

// To the function NULL means absent, so an empty tensor without data is given an address, which
// nothing reads. Says whether the tensor has the data that it needs.
static bool find_address(const DLTensor *tensor, uint64_t *address) {
  enum { ALIGNED_ADDRESS = 4096 };
  if (!tensor || tensor->data) {
    *address = tensor ? (uintptr_t)tensor->data + tensor->byte_offset : 0;
    return true;
  }
  *address = ALIGNED_ADDRESS;
  for (int i = 0; i < tensor->ndim; i++)
    if (!tensor->shape[i])
      return true;
  return false;
}

RUNTIME_LINKAGE int32_t DLPACK_SYMBOL(call_bound)(const Binding *binding,
                                                  const kiln_context *context,
                                                  AnyFunction *function) {
  size_t word_count = REGISTERS + (size_t)binding->function->parameter_count + 1;
  Frame frame = {.words = alloca((word_count + binding->tensor_count) * sizeof(uint64_t))};
  uint64_t *addresses = frame.words + word_count;
  for (size_t i = 0; i < binding->tensor_count; i++)
    if (!find_address(binding->tensors[i], &addresses[i]))
      return KILN_NULL_TENSOR;
  pass(&frame, (uintptr_t)context, false);
  for (int i = 0; i < binding->function->parameter_count; i++) {
    const RuntimeParameter *parameter = &binding->parameters[i];
    if (parameter->role == RUNTIME_TENSOR)
      pass(&frame, parameter->items ? (uintptr_t)addresses : *addresses, false);
    else if (parameter->role != RUNTIME_GENERIC)
      pass(&frame, (uint64_t)binding->slots[i].value,
           parameter->code == kDLFloat && parameter->bits > 16);
    addresses += tensors_in(parameter);
  }
  return DLPACK_SYMBOL(call_words)(function, frame.words, (size_t)frame.stack + frame.stack % 2);
}
