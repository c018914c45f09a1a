// The handler of XLA's foreign function interface, through which JAX calls an op on the CPU. Its
// two attributes are a number that stands for the function, and the recipe. Positions count through
// the operands, and then the results. A compiled program so holds no address, and may be cached.
#include "python/native/native.h"

#include <stdatomic.h>

// The heads of XLA's records, in version 0.3 of its C interface.
typedef struct Head {
  size_t size;
  const struct Extension *extension;
} Head;

typedef struct Version {
  Head head;
  int major, minor;
} Version;

typedef struct Metadata {
  size_t size;
  Version version;
} Metadata;

typedef struct Extension {
  size_t size;
  int kind;
  const struct Extension *next;
  Metadata *metadata;
} Extension;

typedef struct Complaint {
  Head head;
  const char *message;
  int code;
} Complaint;

typedef struct Services {
  Head head;
  Version version;
  const void *internal;
  void *(*create_error)(Complaint *complaint);
} Services;

typedef struct Buffer {
  Head head;
  int type;
  void *data;
} Buffer;

typedef struct XlaBuffers {
  Head head;
  int64_t count;
  const int *kinds;
  const Buffer *const *items;
} XlaBuffers;

typedef struct XlaNumbers {
  int type;
  size_t count;
  const int64_t *items;
} XlaNumbers;

typedef struct XlaFrame {
  Head head;
  const Services *services;
  const void *context;
  int stage;
  XlaBuffers operands, results;
  Head attributes_head;
  int64_t attribute_count;
  const void *attribute_kinds, *attribute_names;
  const XlaNumbers *const *attributes; // by name
} XlaFrame;

enum { ASKS_FOR_METADATA = 1, INVALID_ARGUMENT = 3, XLA_S32 = 4, XLA_U32 = 8, XLA_F32 = 11 };
enum { NO_DATA = 4096 };

typedef struct Registered {
  const struct Registered *next;
  int64_t number;
  kiln_function *function;
  FunctionCall *call;
  PyObject *owner;
  char name[128];
} Registered;

// Entries are added under the GIL, and last for good, as do programs that XLA has cached.
static const Registered *_Atomic registry;

PyObject *register_xla_function(PyObject *module, PyObject *arguments) {
  (void)module;
  long long number = 0;
  unsigned long long function = 0, call = 0;
  PyObject *owner = NULL;
  const char *name = NULL;
  if (!PyArg_ParseTuple(arguments, "LKKOs", &number, &function, &call, &owner, &name))
    return NULL;
  Registered *entry = malloc(sizeof *entry);
  if (!entry)
    return PyErr_NoMemory();
  *entry = (Registered){registry, number, (kiln_function *)(uintptr_t)function,
                        (FunctionCall *)(uintptr_t)call, .owner = Py_NewRef(owner)};
  snprintf(entry->name, sizeof entry->name, "%s", name);
  registry = entry;
  Py_RETURN_NONE;
}

static void *complain(const XlaFrame *frame, const char *name, const char *problem) {
  char message[512];
  snprintf(message, sizeof message, "%s: %s", name, problem);
  return frame->services->create_error(
      &(Complaint){{.size = sizeof(Complaint)}, message, INVALID_ARGUMENT});
}

// A number that is an operand has 32 or 64 bits.
static kiln_argument argument_from(const XlaFrame *frame, Ingredient ingredient) {
  if (ingredient.source == SOURCE_CONSTANT)
    return (kiln_argument){.integer = ingredient.number};
  int64_t past = ingredient.number - frame->operands.count;
  const Buffer *buffer =
      past < 0 ? frame->operands.items[ingredient.number] : frame->results.items[past];
  if (ingredient.source == SOURCE_ARRAY)
    return (kiln_argument){.pointer = buffer->data ? buffer->data : (void *)NO_DATA};
  if (buffer->type == XLA_F32)
    return (kiln_argument){.real = *(const float *)buffer->data};
  if (buffer->type == XLA_S32 || buffer->type == XLA_U32)
    return (kiln_argument){.integer = buffer->type == XLA_S32
                                          ? (int64_t)*(const int32_t *)buffer->data
                                          : *(const uint32_t *)buffer->data};
  return *(const kiln_argument *)buffer->data;
}

static void *handle(const XlaFrame *frame) {
  const Extension *extension = frame->head.extension;
  if (extension && extension->kind == ASKS_FOR_METADATA) {
    extension->metadata->version = (Version){{.size = sizeof(Version)}, 0, 3};
    return NULL;
  }
  const Registered *entry = registry;
  while (entry && entry->number != frame->attributes[0]->items[0])
    entry = entry->next;
  if (!entry)
    return complain(frame, "kiln", "this process has not traced the op that the program calls");
  size_t count = frame->attributes[1]->count / 2;
  const Ingredient *recipe = (const Ingredient *)frame->attributes[1]->items;
  kiln_argument *words = calloc(count + 1, sizeof *words);
  for (size_t i = 0; words && i < count; i++)
    words[i] = argument_from(frame, recipe[i]);
  int32_t status =
      words ? entry->call(entry->function, NULL, words, count, NULL) : KILN_OUT_OF_MEMORY;
  free(words);
  if (status == KILN_OK)
    return NULL;
  return complain(frame, entry->name,
                  status == KILN_MISUSE   ? "an attr does not fit its type"
                  : status == KILN_FAILED ? "it could not be compiled"
                                          : kiln_status_message(status));
}

PyObject *xla_handler_capsule(PyObject *module, PyObject *unused) {
  (void)module;
  (void)unused;
  return PyCapsule_New(__extension__(void *) handle, NULL, NULL);
}
