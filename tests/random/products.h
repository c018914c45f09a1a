// Contractions and attention in the forms that have plans of their own.
#ifndef KILN_TESTS_RANDOM_PRODUCTS_H
#define KILN_TESTS_RANDOM_PRODUCTS_H

void products_agree(void);
void ragged_products_agree(void);
void attention_agrees(void);

#endif
