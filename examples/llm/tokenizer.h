// Byte-level BPE, as GPT-2 and SmolLM have it. A program has one tokenizer.
#ifndef LLM_TOKENIZER_H
#define LLM_TOKENIZER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// Reads vocab.json and merges.txt from a folder. False if it cannot.
bool tokenizer_load(const char *folder, int32_t vocabulary);

int32_t token_named(const char *name); // such as "<|im_end|>"; -1 if there is none

// Writes at most one token for each byte of the text, and returns how many.
int tokenize(const char *text, int32_t *tokens);

void token_print(int32_t token, FILE *out);

#endif
