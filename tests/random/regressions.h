// The smallest program for each kind of mistake that the compiler has made.
#ifndef KILN_TESTS_RANDOM_REGRESSIONS_H
#define KILN_TESTS_RANDOM_REGRESSIONS_H

void known_hard_programs_agree(void);

#endif
