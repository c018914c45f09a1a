// The quick way to call an op. The arguments' types, shapes and strides make a key. A call whose
// key has a shortcut follows that, and any other goes to Python, which may leave one for the next
// time.
//
//     Shortcuts(slow, table, free, call)(*arguments, **keywords)
//
// `slow(key, arguments, keywords)` gets None if there can be no shortcut. `table` maps keys to
// them, and `free` has the keywords and positions whose numbers may change without a new one.
#include "python/native/arrays.h"

#include <string.h>

typedef struct Shortcuts {
  PyObject head;
  PyObject *slow, *table, *free;
  FunctionCall *call;
} Shortcuts;

// The items of a shortcut. A position counts through the arguments, and then what was made.
enum {
  FUNCTION, // its address
  RECIPE,   // bytes, with an Ingredient for each argument
  REGIONS,  // bytes, with a Region for each array that was given, if one is written
  MAKERS,   // a function for each output to make
  NOTICES,  // in turn the position of a written array, and a function to tell of that
  RESULTS,  // positions
  FAILURE   // a function that raises for a status
};

typedef struct MemoryRegion {
  int64_t position, bytes, is_written;
} MemoryRegion;

// An empty array may be at NULL, which would mean absent.
enum { FEW_VALUES = 16, KEY_WORDS_EACH = 20, NO_DATA = 4096 };

typedef struct ShortcutValue {
  PyObject *object;
  char *data;
} ShortcutValue;

typedef struct ShortcutCall {
  ShortcutValue *values;
  Py_ssize_t count, given;
  int64_t *key, *end;
  PyObject *guards;
} ShortcutCall;

static bool add_value(ShortcutCall *call, PyObject *object, bool is_free) {
  ShortcutValue *value = &call->values[call->count++];
  *value = (ShortcutValue){.object = object};
  *call->end++ = (int64_t)(intptr_t)Py_TYPE(object);
  ArrayView view;
  if (look_at_array(object, &view)) {
    if (4 + 2 * view.rank > KEY_WORDS_EACH)
      return false;
    value->data = view.data ? view.data : (char *)NO_DATA;
    call->guards = view.guards ? view.guards : call->guards;
    *call->end++ = view.format;
    *call->end++ = view.rank;
    for (int i = 0; i < view.rank; i++) {
      *call->end++ = view.shape[i];
      *call->end++ = view.strides[i];
    }
    return true;
  }
  if (PyLong_CheckExact(object) || PyBool_Check(object)) {
    int overflow = 0;
    int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
    *call->end++ = is_free ? number < 0 : number;
    return !overflow;
  }
  if (PyUnicode_CheckExact(object))
    *call->end++ = PyObject_Hash(object);
  return object == Py_None || PyUnicode_CheckExact(object) ||
         (is_free && PyFloat_CheckExact(object));
}

static bool gather(const Shortcuts *self, ShortcutCall *call, PyObject *arguments,
                   PyObject *keywords) {
  for (Py_ssize_t i = 0, count = PyTuple_Size(arguments); i < count; i++) {
    PyObject *object = PyTuple_GetItem(arguments, i);
    PyObject *position =
        PyLong_Check(object) || PyFloat_Check(object) ? PyLong_FromSsize_t(i) : NULL;
    bool is_free = position && PySet_Contains(self->free, position) == 1;
    Py_XDECREF(position);
    if (!add_value(call, object, is_free))
      return false;
  }
  PyObject *name = NULL, *object = NULL;
  for (Py_ssize_t at = 0; keywords && PyDict_Next(keywords, &at, &name, &object);) {
    *call->end++ = PyObject_Hash(name);
    if (!add_value(call, object, PySet_Contains(self->free, name) == 1))
      return false;
  }
  call->given = call->count;
  return guards_hold(call->guards);
}

static const void *records_in(PyObject *shortcut, int item, size_t size, size_t *count) {
  PyObject *bytes = PyTuple_GetItem(shortcut, item);
  *count = (size_t)PyBytes_Size(bytes) / size;
  return PyBytes_AsString(bytes);
}

static bool may_overlap(const ShortcutCall *call, PyObject *shortcut) {
  size_t count = 0;
  const MemoryRegion *regions = records_in(shortcut, REGIONS, sizeof(MemoryRegion), &count);
  for (size_t i = 0; i < count; i++)
    for (size_t j = 0; j < count && regions[i].is_written; j++) {
      uintptr_t first = (uintptr_t)call->values[regions[i].position].data;
      uintptr_t second = (uintptr_t)call->values[regions[j].position].data;
      if (i != j && first < second + regions[j].bytes && second < first + regions[i].bytes)
        return true;
    }
  return false;
}

static bool make_outputs(ShortcutCall *call, PyObject *makers) {
  for (Py_ssize_t i = 0, count = PyTuple_Size(makers); i < count; i++) {
    PyObject *made = PyObject_CallNoArgs(PyTuple_GetItem(makers, i));
    if (!made)
      return false;
    ArrayView view = {0};
    bool is_plain = look_at_array(made, &view);
    call->values[call->count++] = (ShortcutValue){made, view.data ? view.data : (char *)NO_DATA};
    if (!is_plain)
      return false;
  }
  return true;
}

static bool give_notices(const ShortcutCall *call, PyObject *notices) {
  for (Py_ssize_t i = 0, count = PyTuple_Size(notices); i < count; i += 2) {
    PyObject *written = call->values[PyLong_AsSsize_t(PyTuple_GetItem(notices, i))].object;
    PyObject *result = PyObject_CallFunctionObjArgs(PyTuple_GetItem(notices, i + 1), written, NULL);
    if (!result)
      return false;
    Py_DECREF(result);
  }
  return true;
}

static kiln_argument argument_from(const ShortcutCall *call, Ingredient ingredient) {
  if (ingredient.source == SOURCE_CONSTANT)
    return (kiln_argument){.integer = ingredient.number};
  ShortcutValue value = call->values[ingredient.number];
  if (ingredient.source == SOURCE_ARRAY)
    return (kiln_argument){.pointer = value.data};
  if (ingredient.source == SOURCE_INTEGER)
    return (kiln_argument){.integer = PyLong_AsLongLong(value.object)};
  return (kiln_argument){.real = PyFloat_AsDouble(value.object)};
}

static int32_t run(const Shortcuts *self, const ShortcutCall *call, PyObject *shortcut) {
  size_t count = 0;
  const Ingredient *recipe = records_in(shortcut, RECIPE, sizeof(Ingredient), &count);
  kiln_argument few[2 * FEW_VALUES];
  kiln_argument *words = count * sizeof *words > sizeof few ? malloc(count * sizeof *words) : few;
  if (!words)
    return KILN_OUT_OF_MEMORY;
  for (size_t i = 0; i < count; i++)
    words[i] = argument_from(call, recipe[i]);
  kiln_function *function = PyLong_AsVoidPtr(PyTuple_GetItem(shortcut, FUNCTION));
  PyThreadState *thread = PyEval_SaveThread();
  int32_t status = self->call(function, NULL, words, count, NULL);
  PyEval_RestoreThread(thread);
  if (words != few)
    free(words);
  return status;
}

static PyObject *collect_results(const ShortcutCall *call, PyObject *positions) {
  Py_ssize_t count = PyTuple_Size(positions);
  PyObject *results = count > 1 ? PyTuple_New(count) : NULL;
  for (Py_ssize_t i = 0; i < count && (results || count == 1); i++) {
    PyObject *result =
        Py_NewRef(call->values[PyLong_AsSsize_t(PyTuple_GetItem(positions, i))].object);
    if (count == 1)
      return result;
    PyTuple_SetItem(results, i, result);
  }
  return count ? results : Py_NewRef(Py_None);
}

// NULL without an exception leaves the call to Python, which can say what libkiln refused to run.
static PyObject *follow(const Shortcuts *self, ShortcutCall *call, PyObject *shortcut) {
  PyObject *results = NULL;
  if (!may_overlap(call, shortcut) && make_outputs(call, PyTuple_GetItem(shortcut, MAKERS)) &&
      give_notices(call, PyTuple_GetItem(shortcut, NOTICES))) {
    int32_t status = run(self, call, shortcut);
    results = status == KILN_OK ? collect_results(call, PyTuple_GetItem(shortcut, RESULTS))
              : status < KILN_FAILED
                  ? PyObject_CallFunction(PyTuple_GetItem(shortcut, FAILURE), "i", status)
                  : NULL;
  }
  while (call->count > call->given)
    Py_DECREF(call->values[--call->count].object);
  return results;
}

// The values get more room if the shortcut makes many outputs.
static PyObject *take_shortcut(const Shortcuts *self, ShortcutCall call, PyObject *shortcut) {
  Py_ssize_t all = call.count + PyTuple_Size(PyTuple_GetItem(shortcut, MAKERS));
  ShortcutValue *more = all > FEW_VALUES ? calloc((size_t)all, sizeof *more) : NULL;
  if (all > FEW_VALUES && !more)
    return PyErr_NoMemory();
  call.values = more ? memcpy(more, call.values, (size_t)call.count * sizeof *more) : call.values;
  Py_INCREF(shortcut); // another thread may clear the table
  PyObject *results = follow(self, &call, shortcut);
  Py_DECREF(shortcut);
  free(more);
  return results;
}

static PyObject *dispatch(const Shortcuts *self, ShortcutCall call, PyObject *arguments,
                          PyObject *keywords) {
  PyObject *key =
      gather(self, &call, arguments, keywords)
          ? PyBytes_FromStringAndSize((char *)call.key, (char *)call.end - (char *)call.key)
          : Py_NewRef(Py_None);
  if (!key)
    return NULL;
  PyObject *shortcut = PyDict_GetItemWithError(self->table, key);
  PyObject *results = shortcut ? take_shortcut(self, call, shortcut) : NULL;
  if (!results && !PyErr_Occurred())
    results = PyObject_CallFunctionObjArgs(self->slow, key, arguments,
                                           keywords ? keywords : Py_None, NULL);
  Py_DECREF(key);
  return results;
}

static PyObject *call_op(PyObject *self, PyObject *arguments, PyObject *keywords) {
  size_t count = (size_t)(PyTuple_Size(arguments) + (keywords ? PyDict_Size(keywords) : 0));
  ShortcutValue values[FEW_VALUES];
  int64_t key[FEW_VALUES * KEY_WORDS_EACH];
  int64_t *more =
      count > FEW_VALUES ? malloc(count * (sizeof key / FEW_VALUES + sizeof(ShortcutValue))) : NULL;
  if (count > FEW_VALUES && !more)
    return PyErr_NoMemory();
  ShortcutCall call = {more ? (ShortcutValue *)(more + count * KEY_WORDS_EACH) : values,
                       .key = more ? more : key, .end = more ? more : key};
  PyObject *results = dispatch((const Shortcuts *)self, call, arguments, keywords);
  free(more);
  return results;
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
  (void)keywords;
  PyObject *slow = NULL, *table = NULL, *names = NULL;
  unsigned long long address = 0;
  if (!PyArg_ParseTuple(arguments, "OO!O!K", &slow, &PyDict_Type, &table, &PyFrozenSet_Type, &names,
                        &address))
    return NULL;
  Shortcuts *self = (Shortcuts *)PyType_GenericAlloc(type, 0);
  if (self) {
    self->slow = Py_NewRef(slow);
    self->table = Py_NewRef(table);
    self->free = Py_NewRef(names);
    self->call = (FunctionCall *)(uintptr_t)address;
  }
  return (PyObject *)self;
}

static int visit_parts(PyObject *object, visitproc visit, void *arg) {
  Py_VISIT(((Shortcuts *)object)->slow);
  Py_VISIT(((Shortcuts *)object)->table);
  Py_VISIT(Py_TYPE(object));
  return 0;
}

static void destroy(PyObject *object) {
  Shortcuts *self = (Shortcuts *)object;
  PyTypeObject *type = Py_TYPE(object);
  PyObject_GC_UnTrack(object);
  Py_XDECREF(self->slow);
  Py_XDECREF(self->table);
  Py_XDECREF(self->free);
  PyObject_GC_Del(object);
  Py_DECREF(type);
}

// ISO C has no cast from a function to `void *`.
#define SLOT(name, function) {name, __extension__(void *) function}

PyType_Spec shortcuts_spec = {"kiln._native.Shortcuts", sizeof(Shortcuts), 0,
                              Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
                              (PyType_Slot[]){SLOT(Py_tp_new, create),
                                              SLOT(Py_tp_call, call_op),
                                              SLOT(Py_tp_traverse, visit_parts),
                                              SLOT(Py_tp_dealloc, destroy),
                                              {0}}};
