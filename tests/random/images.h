// Random kernels for images: stencils with borders, interleaved pixels, lookups and histograms.
#ifndef KILN_TESTS_RANDOM_IMAGES_H
#define KILN_TESTS_RANDOM_IMAGES_H

void random_images_agree(void);
void lookups_agree(void);

#endif
