// The steps of attention, for the operators of other domains. They work on a site's `Q`, `K` and
// `V`, which are [batch, heads, sequence, head's size].
#ifndef KILN_FRONTENDS_ONNX_OPERATORS_ATTENTION_H
#define KILN_FRONTENDS_ONNX_OPERATORS_ATTENTION_H

#include "frontends/onnx/site.h"

// From [batch, sequence, heads * head's size]; and `Y` back to that.
void split_heads(Site *site, const char *name, const char *heads);
void join_heads(Site *site);

// Puts any `past_key` and `past_value` in front, and defines the length `past`, `present_key` and
// `present_value`.
void add_past(Site *site);

// Defines `scores`, by `scale` and `softcap`. Groups of queries may share a head of keys.
void score_keys(Site *site);

// Turns the first `turned` elements of each head by `cosines` and `sines`, which are [batch,
// sequence, angles], in pairs that are `interleaved` or not.
void rotate_heads(Site *site, const char *name);

#endif
