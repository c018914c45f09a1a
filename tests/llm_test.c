// examples/llm on a tiny random checkpoint, beside the model in plain C.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/checkpoints.h"
#include "tests/support/process.h"

enum { WIDTH = 128, HEADS = 4, KV_HEADS = 2, HEAD = WIDTH / HEADS, INNER = 160, LAYERS = 2 };
enum { VOCABULARY = 264, TOKENS = 7, CAPACITY = 9 };

static const int tokens[TOKENS] = {5, 263, 0, 17, 5, 100, 42};

typedef struct Model {
  NamedArrays tensors;
  double keys[LAYERS][TOKENS][WIDTH], values[LAYERS][TOKENS][WIDTH];
} Model;

static void add_weight(Model *model, const char *name, int rows, int columns) {
  Array array = noise(TYPE_BF16, rows, columns, columns ? 2 / sqrt(columns) : 1.5,
                      (uint64_t)model->tensors.count);
  PUSH(test_arena(), model->tensors, (NamedArray){FORMAT("model.%s.weight", name), array});
}

// The tokens are the printable characters, the space and the newline, and a few more.
static void save_tokenizer(void) {
  Text vocabulary = {.arena = test_arena()};
  text_put(&vocabulary, "{\"<|im_start|>\":0,\"<|im_end|>\":1,\"\\u0120\":32,\"\xc4\x8a\":10,"
                        "\"th\":2,\"the\":3,\"\xc4\xa0the\":4,\"12\":5");
  for (int byte = '!'; byte <= '~'; byte++)
    text_format(&vocabulary, ",\"%s%c\":%d", strchr("\"\\", byte) ? "\\" : "", byte, byte);
  write_file("model/vocab.json", FORMAT("%s}", text_string(&vocabulary)));
  write_file("model/merges.txt", "#version: 0.2\nt h\nth e\n\xc4\xa0 the\n1 2\n");
}

static Model *save_model(void) {
  static const struct {
    const char *name;
    int rows, columns;
  } parts[] = {{"input_layernorm", WIDTH, 0},
               {"self_attn.q_proj", WIDTH, WIDTH},
               {"self_attn.k_proj", KV_HEADS * HEAD, WIDTH},
               {"self_attn.v_proj", KV_HEADS * HEAD, WIDTH},
               {"self_attn.o_proj", WIDTH, WIDTH},
               {"post_attention_layernorm", WIDTH, 0},
               {"mlp.gate_proj", INNER, WIDTH},
               {"mlp.up_proj", INNER, WIDTH},
               {"mlp.down_proj", WIDTH, INNER}};
  Model *model = NEW(test_arena(), Model);
  for (int layer = 0; layer < LAYERS; layer++)
    for (int i = 0; i < COUNT_OF(parts); i++)
      add_weight(model, FORMAT("layers.%d.%s", layer, parts[i].name), parts[i].rows,
                 parts[i].columns);
  add_weight(model, "norm", WIDTH, 0);
  add_weight(model, "embed_tokens", VOCABULARY, WIDTH);
  save_checkpoint("model/model.safetensors", model->tensors);
  write_file(
      "model/config.json",
      FORMAT("{\"hidden_size\": %d, \"num_attention_heads\": %d, \"num_key_value_heads\": %d, "
             "\"num_hidden_layers\": %d, \"vocab_size\": %d, \"rms_norm_eps\": 1e-05, "
             "\"rope_theta\": 100, \"rope_scaling\": null, \"tie_word_embeddings\": true}",
             WIDTH, HEADS, KV_HEADS, LAYERS, VOCABULARY));
  save_tokenizer();
  return model;
}

static double element(const NamedArray *weight, int at) {
  return scalar_to_double(array_get(&weight->array, at));
}

static double *project(const NamedArray *weight, const double *x) {
  int rows = (int)weight->array.shape[0], columns = (int)weight->array.shape[1];
  double *y = NEW_ARRAY(test_arena(), double, rows);
  for (int i = 0; i < rows * columns; i++)
    y[i / columns] += element(weight, i) * x[i % columns];
  return y;
}

static double *normalize(const NamedArray *weight, const double *x) {
  double *y = NEW_ARRAY(test_arena(), double, WIDTH), squares = 0;
  for (int i = 0; i < WIDTH; i++)
    squares += x[i] * x[i];
  for (int i = 0; i < WIDTH; i++)
    y[i] = x[i] / sqrt(squares / WIDTH + 1e-5) * element(weight, i);
  return y;
}

static double *rotate(double *x, int heads, int position) {
  for (double *head = x; heads--; head += HEAD)
    for (int i = 0; i < HEAD / 2; i++) {
      double angle = position * pow(100, -2.0 * i / HEAD), first = head[i];
      head[i] = first * cos(angle) - head[i + HEAD / 2] * sin(angle);
      head[i + HEAD / 2] = head[i + HEAD / 2] * cos(angle) + first * sin(angle);
    }
  return x;
}

static double *attend(const Model *model, int layer, int position, const double *queries) {
  double *y = NEW_ARRAY(test_arena(), double, WIDTH);
  for (int own = 0; own < WIDTH; own += HEAD) {
    int shared = own / HEAD / (HEADS / KV_HEADS) * HEAD;
    double weights[TOKENS], total = 0;
    for (int key = 0; key <= position; key++) {
      double score = 0;
      for (int i = 0; i < HEAD; i++)
        score += queries[own + i] * model->keys[layer][key][shared + i];
      total += weights[key] = exp(score / sqrt(HEAD));
    }
    for (int key = 0; key <= position; key++)
      for (int i = 0; i < HEAD; i++)
        y[own + i] += weights[key] / total * model->values[layer][key][shared + i];
  }
  return y;
}

static void add_to(double *x, const double *change) {
  for (int i = 0; i < WIDTH; i++)
    x[i] += change[i];
}

static double *logits_at(Model *model, int position) {
  enum { NORM, QUERY, KEY, VALUE, OUT, SECOND_NORM, GATE, UP, DOWN, PARTS };
  const NamedArray *table = &LAST(model->tensors), *parts = model->tensors.items;
  double x[WIDTH];
  for (int i = 0; i < WIDTH; i++)
    x[i] = element(table, tokens[position] * WIDTH + i);
  for (int layer = 0; layer < LAYERS; layer++, parts += PARTS) {
    const double *h = normalize(&parts[NORM], x);
    size_t bytes = sizeof(double) * KV_HEADS * HEAD;
    memcpy(model->keys[layer][position], rotate(project(&parts[KEY], h), KV_HEADS, position),
           bytes);
    memcpy(model->values[layer][position], project(&parts[VALUE], h), bytes);
    const double *queries = rotate(project(&parts[QUERY], h), HEADS, position);
    add_to(x, project(&parts[OUT], attend(model, layer, position, queries)));
    h = normalize(&parts[SECOND_NORM], x);
    double *gate = project(&parts[GATE], h), *up = project(&parts[UP], h);
    for (int i = 0; i < INNER; i++)
      up[i] *= gate[i] / (1 + exp(-gate[i]));
    add_to(x, project(&parts[DOWN], up));
  }
  return project(table, normalize(&parts[NORM], x));
}

// Runs some tokens with the cache in out/, and gives the error of the logits, relative to their
// norm.
static double forward_error(Model *model, const char *target, int first, int end) {
  Array given = array_create(test_arena(), TYPE_I32, 1, (int64_t[]){end - first});
  const double *wanted = NULL;
  for (int position = first; position < end; position++) {
    array_set(&given, position - first, scalar_from_int(TYPE_I32, tokens[position]));
    wanted = logits_at(model, position);
  }
  save_npy("tokens.npy", given);
  REQUIRE_SUCCESS(RUN("mv", "out/keys.npy", "out/values.npy", "."));
  REQUIRE_SUCCESS(KILN("run", "llama.yaml", "--op=forward", "-oout", "tokens=tokens.npy",
                       "keys=keys.npy", "values=values.npy", FORMAT("position=%d", first),
                       "--target", target));
  Array got = load_npy("out/logits.npy");
  double error = 0, norm = 0;
  for (int i = 0; wanted && i < VOCABULARY; i++) {
    error += pow(scalar_to_double(array_get(&got, i)) - wanted[i], 2);
    norm += pow(wanted[i], 2);
  }
  return sqrt(error / norm);
}

static void logits_are_the_models(void) {
  static const struct {
    const char *target;
    int bits;
    double least, most;
  } widths[] = {{"native", 32, 0, 1e-5},
                {"native", 8, 1e-3, 0.05},
                {"native", 4, 0.05, 0.5},
                {"sm_80", 32, 0, 1e-5},
                {"sm_80", 4, 0.05, 0.5}};
  setenv("LD_LIBRARY_PATH", STAND_IN_FOLDER, true);
  Model *model = save_model();
  write_file("llama.yaml", file_text(source_path("examples/llm/llama.yaml")));
  for (int i = 0; i < COUNT_OF(widths); i++) {
    DType type = widths[i].bits == 32 ? TYPE_F32 : TYPE_F16;
    write_file("settings.json",
               FORMAT("{\"bits\": %d, \"cache\": \"%s\"}", widths[i].bits, type_name(type)));
    Array cache =
        array_create(test_arena(), type, 4, (int64_t[]){LAYERS, KV_HEADS, CAPACITY, HEAD});
    memset(cache.data, 0xff, array_bytes(&cache)); // NaN
    save_npy("out/keys.npy", cache);
    save_npy("out/values.npy", cache);
    for (int first = 0, end = TOKENS - 2; end <= TOKENS; first = end++) {
      double error = forward_error(model, widths[i].target, first, end);
      EXPECT_THAT(error >= widths[i].least && error < widths[i].most, "%g for %s in %d bits, at %d",
                  error, widths[i].target, widths[i].bits, first);
    }
  }
}

// `./dev lint` names the folder, to get the header that the program includes.
static const char *chat(const char *temperature, const char *seed) {
  setenv("KILN_LLM_DIR", "work", false);
  Outcome outcome =
      RUN("env", FORMAT("KILN=%s", kiln_program()), FORMAT("CC=%s", c_compiler()),
          source_path("examples/llm/run"), "--model", "model", "the \"12\"", temperature, seed);
  EXPECT_SUCCESS(outcome);
  return outcome.out;
}

static void one_command_streams_an_answer(void) {
  save_model();
  const char *first = chat("5", "1");
  EXPECT(strlen(first) > 3);
  EXPECT_STRING(chat("5", "1"), first);
  EXPECT(strcmp(chat("5", "2"), first) != 0);
}

static void text_becomes_tokens(void) {
  save_tokenizer();
  write_file("main.c",
             "#include \"tokenizer.h\"\n"
             "int main(int count, char **words) {\n"
             "  int32_t tokens[99];\n"
             "  count = tokenizer_load(\"model\", 264) ? tokenize(words[1], tokens) : 0;\n"
             "  for (int i = 0; i < count; i++) printf(\"%d \", tokens[i]);\n"
             "  for (int i = 0; i < count; i++) token_print(tokens[i], stdout);\n"
             "}\n");
  REQUIRE_SUCCESS(COMPILE_C("-I", source_path("examples/llm"), "main.c",
                            source_path("examples/llm/tokenizer.c"), "-o", "main"));
  EXPECT_STRING(RUN("./main", "the  thee\n12\"").out, "3 32 4 101 10 49 50 34 the  thee\n12\"");
}

TEST_MAIN(TEST(logits_are_the_models), TEST(one_command_streams_an_answer),
          TEST(text_becomes_tokens))
