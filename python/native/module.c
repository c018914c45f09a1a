// The extension module kiln._native, on Python's stable ABI.
#include "python/native/native.h"

static PyMethodDef functions[] = {
    {"register_array_type", register_array_type, METH_VARARGS, NULL},
    {"xla_handler", xla_handler_capsule, METH_NOARGS, NULL},
    {"register_xla_function", register_xla_function, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "kiln._native", .m_size = -1,
                                 .m_methods = functions};

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): Python's choice
PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
  PyObject *module = PyModule_Create(&definition);
  PyObject *type = module ? PyType_FromSpec(&shortcuts_spec) : NULL;
  if (!type || PyModule_AddObjectRef(module, "Shortcuts", type) < 0)
    Py_CLEAR(module);
  Py_XDECREF(type);
  return module;
}
