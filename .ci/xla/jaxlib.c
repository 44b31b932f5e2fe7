// A PJRT plugin for tests on a machine with no GPU. XLA's client for CPUs comes only inside
// Python's jaxlib, so this starts Python, and jaxlib_plugin.py answers the calls.
//
// Build it with LIBPYTHON, PYTHON and FOLDER defined as the paths of the interpreter's library,
// of the interpreter of an environment that has jax, and of this folder.
#include <Python.h>
#include <dlfcn.h>

void *GetPjrtApi(void) {
  static void *table;
  if (table) return table;

  dlopen(LIBPYTHON, RTLD_NOW | RTLD_GLOBAL);  // for Python's extensions to find
  PyConfig config;
  PyConfig_InitIsolatedConfig(&config);
  PyConfig_SetBytesString(&config, &config.executable, PYTHON);
  config.write_bytecode = 0;
  PyStatus status = Py_InitializeFromConfig(&config);
  if (PyStatus_Exception(status)) Py_ExitStatusException(status);

  PyList_Append(PySys_GetObject("path"), PyUnicode_FromString(FOLDER));
  PyObject *module = PyImport_ImportModule("jaxlib_plugin");
  if (!module) {
    PyErr_Print();
    abort();
  }
  table = PyLong_AsVoidPtr(PyObject_GetAttrString(module, "TABLE"));
  PyEval_SaveThread();
  return table;
}
