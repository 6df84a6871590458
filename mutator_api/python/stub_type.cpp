// tandem.Stub, the Python object that is backed by a managed one.

#include "tandem/python.h"

#include <array>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <utility>

namespace tandem::python {
namespace {

struct StubObject {
  PyObject base;
  Stub stub;
};

Stub* stub_field(void* object) { return &static_cast<StubObject*>(object)->stub; }

void deallocate_stub(PyObject* object) {
  PyTypeObject* type = Py_TYPE(object);
  PyObject_GC_UnTrack(object);
  std::destroy_at(stub_field(object));
  type->tp_free(object);
  Py_DECREF(type);
}

// Being a container keeps tracked the tuples and dicts that hold it.
int traverse_stub(PyObject* object, visitproc visit, void* argument) {
  return visit(reinterpret_cast<PyObject*>(Py_TYPE(object)), argument);
}

PyTypeObject* make_stub_type() {
  std::array<PyType_Slot, 3> slots{{{Py_tp_dealloc, reinterpret_cast<void*>(deallocate_stub)},
                                    {Py_tp_traverse, reinterpret_cast<void*>(traverse_stub)},
                                    {0, nullptr}}};
  PyType_Spec spec{"tandem.Stub", sizeof(StubObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC |
                       Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                   slots.data()};
  PyObject* type = PyType_FromSpec(&spec);
  if (type == nullptr) {
    PyErr_Clear();
    throw std::bad_alloc();
  }
  return reinterpret_cast<PyTypeObject*>(type);
}

void require_gil_and_scope(const char* operation) {
  if (PyGILState_Check() == 0) {
    throw std::logic_error(std::string("tandem: ") + operation +
                           " needs the GIL; take a ForeignLock before the Scope");
  }
  detail::require_scope(operation);
}

}  // namespace

Interpreter::Interpreter(const InterpreterOptions& options) : options_(options) {
  if (Py_IsInitialized() == 0) {
    throw std::logic_error("tandem: an Interpreter needs CPython; call Py_Initialize() first");
  }
  const ForeignLock gil(*this);
  stub_type_ = make_stub_type();
}

Interpreter::~Interpreter() {
  if (Py_IsInitialized() == 0) return;
  const ForeignLock gil(*this);
  Py_DECREF(stub_type_);
}

Stub* Interpreter::stub_in(void* object) const noexcept {
  return PyObject_TypeCheck(static_cast<PyObject*>(object), stub_type_) ? stub_field(object)
                                                                        : nullptr;
}

PyObject* Interpreter::wrap_stub(Stub&& stub, bool is_null, PyTypeObject* type) {
  require_gil_and_scope("wrap()");
  if (type == nullptr) type = stub_type_;
  if (PyType_IsSubtype(type, stub_type_) == 0) {
    throw std::invalid_argument(std::string("tandem: wrap() was given the type ") + type->tp_name +
                                "; derive it from stub_type()");
  }
  if (is_null) return Py_NewRef(Py_None);
  // A collection would run finalizers, which may let go of the GIL and await it inside this Scope.
  const bool was_collecting = PyGC_Disable() != 0;
  PyObject* object = type->tp_alloc(type, 0);
  if (object == nullptr) PyErr_Clear();
  if (was_collecting) PyGC_Enable();
  if (object == nullptr) throw std::bad_alloc();
  std::construct_at(stub_field(object), std::move(stub));
  return object;
}

const Stub* Interpreter::require_stub(PyObject* object) const {
  require_gil_and_scope("unwrap()");
  if (object == Py_None) return nullptr;
  if (const Stub* stub = object != nullptr ? stub_in(object) : nullptr) return stub;
  throw std::invalid_argument(std::string("tandem: unwrap() was given ") +
                              (object != nullptr ? Py_TYPE(object)->tp_name : "null") +
                              "; it takes what wrap() made, or None");
}

}  // namespace tandem::python
