// Sizes that are read from tensors, and checks on one side of a branch.
#ifndef KILN_TESTS_RANDOM_SIZES_H
#define KILN_TESTS_RANDOM_SIZES_H

void sizes_from_data_agree(void);

#endif
