/* Uses every function, field and constant of kiln.h, and saves shapes to the path that it is given.
 */
#include <kiln/kiln.h>
#include <kiln/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (puts("failed: " #condition), exit(1)))
#define SAME(a, b) (strcmp(a, b) == 0)

_Static_assert(KILN_FAILED == 256 && KILN_MISUSE == 257 && KILN_NOT_COMPILED == 258, "statuses");
_Static_assert(KILN_SEVERITY_ERROR == 0 && KILN_SEVERITY_WARNING == 1 && KILN_SEVERITY_NOTE == 2,
               "severities");

static const char description[] =
    "ops:\n"
    "  times: {inputs: {a: 'f32[N]', b: 'f32[N]'}, outputs: [y], body: y = a * b}\n"
    "  kinds:\n"
    "    generic: {T: [f64]}\n"
    "    inputs: {xs: 'T[N] * 2', bias: 'T[N]?'}\n"
    "    inouts: {total: 'T[]'}\n"
    "    outputs: {y: 'T[N]'}\n"
    "    attrs: {gain: f32, shift: i8}\n"
    "    body: y = sum(xs) * gain + shift; total += sum(y)\n";

static kiln_request request_of(const kiln_file *file, const char *const *words, size_t count) {
  return (kiln_request){.size = sizeof(kiln_request),
                        .words = words,
                        .word_count = count,
                        .files = file,
                        .file_count = 1};
}

static void build(const kiln_file *file) {
  const char *words[] = {"k.yaml", "--name=n",      "--target=x86-64", "--emit=ll",    "-g",
                         "-j1",    "--math=strict", "--no-cache",      "--verify-each"};
  kiln_request request = request_of(file, words, 9);
  kiln_outputs *outputs = NULL;
  CHECK(kiln_build(&request, &outputs, NULL) == KILN_OK);
  const kiln_file *code = kiln_outputs_find(outputs, "n.ll");
  CHECK(code && SAME(code->path, "n.ll") && strlen(code->bytes) == code->length);
  CHECK(kiln_outputs_find(outputs, "n.h") && kiln_outputs_find(outputs, "n.manifest.json"));
  CHECK(kiln_outputs_at(outputs, 0) && !kiln_outputs_at(outputs, 1000));
  kiln_outputs_destroy(outputs);
}

static void refuse(void) {
  const char *words[] = {"bad.yaml", "--unheard-of"};
  kiln_file file = {.path = "bad.yaml", .bytes = "\nops: 1", .length = 7};
  kiln_request request = request_of(&file, words, 1);
  kiln_outputs *outputs = NULL;
  kiln_diagnostics *diagnostics = NULL;
  CHECK(kiln_build(&request, &outputs, &diagnostics) == KILN_FAILED && !outputs);
  const kiln_diagnostic *first = kiln_diagnostics_at(diagnostics, 0);
  CHECK(first->severity == KILN_SEVERITY_ERROR && first->line == 2 && first->column == 6);
  CHECK(SAME(first->path, "bad.yaml") &&
        strstr(kiln_diagnostics_text(diagnostics), first->message));
  kiln_diagnostics_destroy(diagnostics);
  request.word_count = 2;
  CHECK(kiln_build(&request, &outputs, NULL) == KILN_MISUSE && *kiln_status_text(KILN_MISUSE));
}

static void list_parameters(const kiln_function *function) {
  static const kiln_parameter wanted[] = {
      {.name = "xs", .type = "f64", .kind = KILN_PARAMETER_INPUT, .count = 2},
      {.name = "bias", .type = "f64", .kind = KILN_PARAMETER_INPUT, .is_optional = 1},
      {.name = "total", .type = "f64", .kind = KILN_PARAMETER_INOUT},
      {.name = "y", .type = "f64", .kind = KILN_PARAMETER_OUTPUT},
      {.name = "N", .type = "i64", .kind = KILN_PARAMETER_DIMENSION},
      {.name = "gain", .type = "f32", .kind = KILN_PARAMETER_ATTR},
      {.name = "shift", .type = "i8", .kind = KILN_PARAMETER_ATTR}};
  for (size_t i = 0; i < 7; i++) {
    const kiln_parameter *got = kiln_function_parameter(function, i);
    CHECK(SAME(got->name, wanted[i].name) && SAME(got->type, wanted[i].type));
    CHECK(got->kind == wanted[i].kind && got->count == wanted[i].count);
    CHECK(got->is_optional == wanted[i].is_optional);
  }
  CHECK(!kiln_function_parameter(function, 7));
}

static void call(kiln_jit *jit) {
  kiln_function *function = kiln_jit_find(jit, "kinds_f64");
  CHECK(function == kiln_jit_at(jit, 1) && SAME(kiln_function_name(function), "kinds_f64"));
  list_parameters(function);
  double x[] = {1, 2}, y[2] = {0}, total = 100;
  const double *xs[] = {x, x};
  kiln_argument arguments[] = {{.pointer = xs}, {.pointer = NULL}, {.pointer = &total},
                               {.pointer = y},  {.integer = 2},    {.real = 1.5},
                               {.integer = -1}};
  kiln_context context = {.size = sizeof context, .threads = 1};
  CHECK(kiln_function_probe(function, arguments, 7) == KILN_NOT_COMPILED);
  CHECK(kiln_function_call(function, &context, arguments, 7, NULL) == KILN_OK);
  CHECK(y[0] == 2 && y[1] == 5 && total == 107 && kiln_jit_wait(jit, &context) == KILN_OK);
  CHECK(kiln_function_probe(function, arguments, 7) == KILN_OK);
}

/* Laid out as a DLTensor. */
typedef struct Tensor {
  void *data;
  int32_t device_type, device_id, rank;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
} Tensor;

static void call_with_shapes(kiln_function *times) {
  CHECK(strstr(kiln_function_signature(times), "\"times\""));
  float a[] = {2, 3}, y[2] = {0};
  int64_t shape[] = {2};
  Tensor in = {a, 1, 0, 1, 2, 32, 1, shape, NULL, 0}, out = {y, 1, 0, 1, 2, 32, 1, shape, NULL, 0};
  const Tensor *tensors[] = {&in, &in, &out};
  CHECK(kiln_function_call_dlpack(times, NULL, (kiln_tensors)tensors, 3, NULL, 0, NULL) == KILN_OK);
  CHECK(y[0] == 4 && y[1] == 9);
}

static int passes_seen;

static void count_pass(const kiln_host *kiln, kiln_translation *translation, const char *text,
                       size_t length, void *user) {
  kiln->write(translation, text, length);
  *(int *)user += 1;
}

static void start(const kiln_host *kiln, kiln_registry *registry) {
  kiln->add_text_pass(registry, "old.count", "Count", "planned", count_pass, &passes_seen);
}

static void explain(const kiln_file *file) {
  const char *words[] = {"k.yaml", "--op=times", "--format=text"};
  const kiln_plugin plugin = {KILN_PLUGIN_ABI, sizeof(kiln_host), start}, *plugins[] = {&plugin};
  kiln_request request = request_of(file, words, 3);
  request.plugins = plugins;
  request.plugin_count = 1;
  kiln_outputs *outputs = NULL;
  CHECK(kiln_explain(&request, &outputs, NULL) == KILN_OK && passes_seen);
  CHECK(kiln_outputs_find(outputs, "explanation")->length);
  kiln_outputs_destroy(outputs);
}

int main(int argc, char **argv) {
  CHECK(argc == 2 && kiln_api_version() >= KILN_API_VERSION && strchr(kiln_version(), '.'));
  kiln_file file = {"k.yaml", description, sizeof description - 1};
  build(&file);
  refuse();
  explain(&file);
  const char *words[] = {"k.yaml", "--target=native", "--relax-after=1", "--no-cache",
                         "--amp=none"};
  kiln_request request = request_of(&file, words, 5);
  kiln_jit *jit = NULL;
  CHECK(kiln_jit_create(&request, &jit, NULL) == KILN_OK);
  call(jit);
  size_t size = SIZE_MAX;
  kiln_argument arguments[] = {{NULL}, {NULL}, {NULL}, {.integer = 4096}};
  CHECK(kiln_function_prepare(kiln_jit_at(jit, 0), NULL, arguments, 4, &size, NULL) == KILN_OK);
  CHECK(size != SIZE_MAX && kiln_jit_save_shapes(jit, argv[1], NULL) == KILN_OK);
  call_with_shapes(kiln_jit_at(jit, 0));
  kiln_jit_destroy(jit);
  return 0;
}
