// chat FOLDER PROMPT [TEMPERATURE [SEED]] streams the model's answer. The folder has its tokenizer.
#include <stdlib.h>
#include <string.h>

#include "llama.h"
#include "tokenizer.h"

enum { LONGEST_ANSWER = 512, FRAME_TOKENS = 256 };

typedef struct Conversation {
  int32_t *tokens;
  int count;
} Conversation;

static void check(int32_t status) {
  if (status == KILN_OK)
    return;
  fprintf(stderr, "chat: %s\n", kiln_status_message(status));
  exit(1);
}

static void *allocate(size_t bytes) {
  void *memory = malloc(bytes);
  check(memory ? KILN_OK : KILN_OUT_OF_MEMORY);
  return memory;
}

// A turn in ChatML. The model goes on with one that has no text. What the text has is never a mark.
static void add_turn(Conversation *talk, const char *role, const char *text) {
  char *turn = allocate(strlen(role) + (text ? strlen(text) : 0) + sizeof "\n");
  sprintf(turn, "%s\n%s", role, text ? text : "");
  talk->tokens[talk->count++] = token_named("<|im_start|>");
  talk->count += tokenize(turn, talk->tokens + talk->count);
  free(turn);
  if (!text)
    return;
  talk->tokens[talk->count++] = token_named("<|im_end|>");
  talk->count += tokenize("\n", talk->tokens + talk->count);
}

int main(int argc, char **argv) {
  int64_t vocabulary = 0, cache_bytes = 0;
  check(llama_describe(NULL, &vocabulary, &cache_bytes));
  if (argc < 3 || !tokenizer_load(argv[1], (int32_t)vocabulary) || token_named("<|im_end|>") < 0) {
    fprintf(stderr, "usage: chat FOLDER PROMPT [TEMPERATURE [SEED]]\n"
                    "The folder needs vocab.json and merges.txt, with the marks of ChatML.\n");
    return 2;
  }
  float temperature = argc > 3 ? strtof(argv[3], NULL) : 0;
  int64_t seed = argc > 4 ? strtoll(argv[4], NULL, 10) : 0;

  Conversation talk = {allocate(sizeof(int32_t) * (strlen(argv[2]) + FRAME_TOKENS)), 0};
  add_turn(&talk, "system", "You are a helpful AI assistant named SmolLM, trained by Hugging Face");
  add_turn(&talk, "user", argv[2]);
  add_turn(&talk, "assistant", NULL);

  int64_t capacity = talk.count + LONGEST_ANSWER;
  void *keys = allocate((size_t)(capacity * cache_bytes));
  void *values = allocate((size_t)(capacity * cache_bytes));
  float *logits = allocate((size_t)vocabulary * sizeof *logits);
  // The prompt goes in at once, and then each token of the answer.
  for (int64_t position = 0; position < capacity; talk.count = 1) {
    check(llama_forward(NULL, talk.tokens, keys, values, logits, talk.count, capacity, position));
    position += talk.count;
    check(llama_sample(NULL, logits, talk.tokens, vocabulary, temperature, 0.9F, seed, position));
    if (*talk.tokens == token_named("<|im_end|>"))
      break;
    token_print(*talk.tokens, stdout);
    fflush(stdout);
  }
  putchar('\n');
  free(logits);
  free(values);
  free(keys);
  free(talk.tokens);
  return 0;
}
