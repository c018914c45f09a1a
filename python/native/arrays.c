// NumPy's ABI fixes the head of its arrays. Tensors come through DLPack's table of C functions.
#include "python/native/arrays.h"

#include <dlpack/dlpack.h>

typedef struct NumPyArray {
  PyObject head;
  void *data;
  int rank;
  const int64_t *shape, *strides;
  PyObject *base, *dtype;
  int flags;
} NumPyArray;

enum { NUMPY_ALIGNED = 0x100, NUMPY_WRITABLE = 0x400, MOST_TYPES = 8 };

// DLPack has had it since 1.2.
typedef struct ExchangeTable {
  uint32_t major, minor;
  const void *earlier, *allocate, *lend, *adopt;
  int (*describe)(void *object, DLTensor *tensor);
} ExchangeTable;

typedef struct ArrayType {
  PyObject *type;
  const ExchangeTable *table; // NULL for NumPy's
  PyObject *guards, *is_grad_enabled;
} ArrayType;

// The GIL guards these, and they last for good.
static ArrayType types[MOST_TYPES];
static int type_count;
static PyObject *requires_grad, *is_neg, *is_conj;

PyObject *register_array_type(PyObject *module, PyObject *arguments) {
  (void)module;
  ArrayType added = {0};
  PyObject *capsule = NULL;
  if (!PyArg_ParseTuple(arguments, "O|OO!O", &added.type, &capsule, &PyTuple_Type, &added.guards,
                        &added.is_grad_enabled) ||
      (capsule && !(added.table = PyCapsule_GetPointer(capsule, "dlpack_exchange_api"))))
    return NULL;
  if (!type_count && (!(requires_grad = PyUnicode_InternFromString("requires_grad")) ||
                      !(is_neg = PyUnicode_InternFromString("is_neg")) ||
                      !(is_conj = PyUnicode_InternFromString("is_conj"))))
    return NULL;
  if (type_count < MOST_TYPES && (!capsule || (added.table->major == 1 && added.table->describe))) {
    Py_INCREF(arguments);
    types[type_count++] = added;
  }
  Py_RETURN_NONE;
}

// Takes the reference, which is NULL after an exception.
static bool is_object(PyObject *result, const PyObject *wanted) {
  if (!result)
    PyErr_Clear();
  Py_XDECREF(result);
  return result == wanted;
}

bool guards_hold(PyObject *guards) {
  for (Py_ssize_t i = 0, count = guards ? PyTuple_Size(guards) : 0; i < count; i += 2)
    if (!is_object(PyObject_CallNoArgs(PyTuple_GetItem(guards, i)), PyTuple_GetItem(guards, i + 1)))
      return false;
  return true;
}

static bool look_at_tensor(const ArrayType *type, PyObject *array, ArrayView *view) {
  DLTensor tensor;
  if (!is_object(PyObject_GetAttr(array, requires_grad), Py_False) &&
      !is_object(PyObject_CallNoArgs(type->is_grad_enabled), Py_False))
    return false;
  if (type->table->describe(array, &tensor)) {
    PyErr_Clear();
    return false;
  }
  *view = (ArrayView){(char *)tensor.data + tensor.byte_offset,
                      tensor.dtype.code << 8 | tensor.dtype.bits,
                      tensor.ndim,
                      tensor.shape,
                      tensor.strides,
                      type->guards};
  bool is_empty = false;
  for (int i = 0; i < tensor.ndim; i++)
    is_empty |= tensor.shape[i] == 0;
  return tensor.device.device_type == kDLCPU && (tensor.strides || !tensor.ndim) &&
         (tensor.data || is_empty) &&
         is_object(PyObject_CallMethodObjArgs(array, is_neg, NULL), Py_False) &&
         (tensor.dtype.code != kDLComplex ||
          is_object(PyObject_CallMethodObjArgs(array, is_conj, NULL), Py_False));
}

bool look_at_array(PyObject *array, ArrayView *view) {
  const ArrayType *type = types;
  while (type < types + type_count && type->type != (PyObject *)Py_TYPE(array))
    type++;
  if (type == types + type_count || type->table)
    return type < types + type_count && look_at_tensor(type, array, view);
  const NumPyArray *own = (const NumPyArray *)array;
  *view = (ArrayView){own->data, (int64_t)(intptr_t)own->dtype | !(own->flags & NUMPY_WRITABLE),
                      own->rank, own->shape, .strides = own->strides};
  return own->flags & NUMPY_ALIGNED;
}
