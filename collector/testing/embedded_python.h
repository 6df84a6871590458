#pragma once

// For tests: a real interpreter, whose scripts can make and follow references to managed objects.

#include "tandem/python.h"

#include <array>
#include <optional>
#include <vector>

#include "collector/testing/bridge_fixture.h"

namespace tandem::test {

// Scripts have these, besides `Stub`, `gc`, `threading` and `weakref`:
//   front(id, object, type = Stub)   a stub of a new Front, whose Peer is of `object`
//   behind(stub)                     (id, object) of that Front, or None if it has died
//   root(stub), rooted(index)        keeps the Front in a Root; a new stub of that one
//   collect()                        a round
class PythonFixture : public ModeFixture {
 public:
  PythonFixture() {
    start_python();
    current = this;
    reopen({}, BridgeFixture::by_hand());
  }
  ~PythonFixture() override { close(); }

  void reopen(const python::InterpreterOptions& how, const BridgeOptions& bridge_options) {
    close();
    bridge.emplace(heap, interpreter.emplace(how), bridge_options);
    const ForeignLock gil(*interpreter);
    globals_ = Py_BuildValue("{sO}", "Stub", interpreter->stub_type());
    static std::array<PyMethodDef, 5> methods{{{"front", front, METH_VARARGS, nullptr},
                                               {"behind", behind, METH_O, nullptr},
                                               {"root", root, METH_O, nullptr},
                                               {"rooted", rooted, METH_O, nullptr},
                                               {"collect", collect, METH_NOARGS, nullptr}}};
    for (PyMethodDef& method : methods) {
      PyObject* function = PyCFunction_New(&method, nullptr);
      PyDict_SetItemString(globals_, method.ml_name, function);
      Py_DECREF(function);
    }
    EXPECT_TRUE(run("import gc, threading, weakref"));
  }

  // Prints the traceback of a failure.
  [[nodiscard]] bool run(const char* script) {
    const ForeignLock gil(*interpreter);
    PyObject* result = PyRun_String(script, Py_file_input, globals_, globals_);
    if (result == nullptr) PyErr_Print();
    Py_XDECREF(result);
    return result != nullptr;
  }

  // Borrowed. Under the GIL.
  PyObject* global(const char* name) { return PyDict_GetItemString(globals_, name); }

  Heap heap{options(512 * kMiB)};
  std::optional<python::Interpreter> interpreter;
  std::optional<Bridge> bridge;
  std::vector<Root<Front>> roots;

 private:
  static void start_python() {
    if (Py_IsInitialized() != 0) return;
    PyConfig config;
    PyConfig_InitIsolatedConfig(&config);
    config.site_import = 0;
    // Or else it takes the standard library of whichever python3 is first on the PATH.
    PyConfig_SetBytesString(&config, &config.program_name, "/proc/self/exe");
    const PyStatus status = Py_InitializeFromConfig(&config);
    if (PyStatus_Exception(status) != 0) Py_ExitStatusException(status);
    PyConfig_Clear(&config);
    PyEval_SaveThread();
  }

  void close() {
    if (!bridge) return;
    EXPECT_TRUE(run("globals().clear()"));
    bridge.reset();
    const ForeignLock gil(*interpreter);
    Py_CLEAR(globals_);
    PyGC_Collect();
  }

  static PyObject* front(PyObject* /*self*/, PyObject* arguments) {
    unsigned long id = 0;
    PyObject* object = nullptr;
    PyTypeObject* type = nullptr;
    if (PyArg_ParseTuple(arguments, "kO|O", &id, &object, &type) == 0) return nullptr;
    const Scope scope(no_wait);
    return current->interpreter->wrap(
        make<Front>(id, current->bridge->peer(object), make<Mortal>(current->deaths)), type);
  }

  static PyObject* behind(PyObject* /*self*/, PyObject* stub) {
    unsigned long id = 0;
    void* object = nullptr;
    {
      const Scope scope(no_wait);
      const Front* found = current->interpreter->unwrap<Front>(stub);
      if (found == nullptr) return Py_NewRef(Py_None);
      id = found->id;
      object = current->bridge->open(found->peer.get());
    }
    return Py_BuildValue("kN", id, object);
  }

  static PyObject* root(PyObject* /*self*/, PyObject* stub) {
    const Scope scope(no_wait);
    current->roots.emplace_back(current->interpreter->unwrap<Front>(stub));
    return Py_NewRef(Py_None);
  }

  static PyObject* rooted(PyObject* /*self*/, PyObject* index) {
    const Root<Front>& held = current->roots.at(PyLong_AsSize_t(index));
    const Scope scope(no_wait);
    return current->interpreter->wrap(held.get());
  }

  static PyObject* collect(PyObject* /*self*/, PyObject* /*arguments*/) {
    PyThreadState* state = PyEval_SaveThread();
    current->bridge->collect();
    PyEval_RestoreThread(state);
    return Py_NewRef(Py_None);
  }

  static inline PythonFixture* current = nullptr;
  PyObject* globals_ = nullptr;
};

}  // namespace tandem::test
