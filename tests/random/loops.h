// Programs with loops and branches, one for each way that those meet the rest of the compiler.
#ifndef KILN_TESTS_RANDOM_LOOPS_H
#define KILN_TESTS_RANDOM_LOOPS_H

void loops_agree(void);

#endif
