// Sorts that random programs seldom come upon.
#ifndef KILN_TESTS_RANDOM_SORTING_H
#define KILN_TESTS_RANDOM_SORTING_H

void sorts_agree(void);

#endif
