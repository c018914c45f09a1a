// Random contractions that share rows: attention in its many forms, and perceptrons.
#ifndef KILN_TESTS_RANDOM_CHAINS_H
#define KILN_TESTS_RANDOM_CHAINS_H

void random_chains_agree(void);

#endif
