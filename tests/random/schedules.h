// Programs with a `schedule:`.
#ifndef KILN_TESTS_RANDOM_SCHEDULES_H
#define KILN_TESTS_RANDOM_SCHEDULES_H

void schedules_agree(void);

#endif
