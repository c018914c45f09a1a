// Results that are known without the interpreter, and that careless summing would miss.
#ifndef KILN_TESTS_RANDOM_ACCURACY_H
#define KILN_TESTS_RANDOM_ACCURACY_H

void long_sums_are_accurate(void);
void running_and_scattered_sums_are_accurate(void);
void variance_survives_an_offset(void);

#endif
