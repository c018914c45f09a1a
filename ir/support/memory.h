// What becomes of a process that cannot get the memory to go on.
#ifndef KILN_IR_SUPPORT_MEMORY_H
#define KILN_IR_SUPPORT_MEMORY_H

// Removes the thread's staging folders, prints a message and ends the process. Inside another
// program it aborts, since no exit status is kiln's to choose there.
_Noreturn void out_of_memory(void);

// For kiln's own program, while it has one thread: `out_of_memory` is to print this, which must
// last, and exit with the status 1.
void exit_when_out_of_memory(const char *message);

#endif
