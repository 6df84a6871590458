// CPython's objects, as a Bridge sees them.

#include "tandem/python.h"

#include <algorithm>
#include <new>

// Nothing public says which of a frame's references are borrowed.
#if PY_VERSION_HEX >= 0x030E0000
#define Py_BUILD_CORE
#include <internal/pycore_interpframe_structs.h>
#include <internal/pycore_stackref.h>
#undef Py_BUILD_CORE
#endif

namespace tandem::python {
namespace {

PyObject* as_python(void* object) { return static_cast<PyObject*>(object); }

bool has_weak_references(PyObject* object) {
  return PyType_SUPPORTS_WEAKREFS(Py_TYPE(object)) != 0 &&
         *PyObject_GET_WEAKREFS_LISTPTR(object) != nullptr;
}

// Whether Python code could run, or look at it, while its cycle is half cleared.
bool has_observers(void* member) {
  PyObject* object = as_python(member);
  const PyTypeObject* type = Py_TYPE(object);
  return type->tp_finalize != nullptr || type->tp_del != nullptr || PyWeakref_Check(object) ||
         has_weak_references(object);
}

int add_referent(PyObject* referent, void* referents) {
  // Nothing else can lead to a stub.
  if (PyObject_IS_GC(referent) == 0) return 0;
  try {
    static_cast<std::vector<void*>*>(referents)->push_back(referent);
  } catch (const std::bad_alloc&) {
    return -1;
  }
  return 0;
}

// From 3.14 the stack of a generator or a coroutine may borrow references. tp_traverse hides those
// only from CPython's own collector. We would take each for a count, and so miss a holder outside.
// The referents of `holder` start at `first`.
void drop_borrowed([[maybe_unused]] PyObject* holder,
                   [[maybe_unused]] std::vector<void*>& referents,
                   [[maybe_unused]] std::ptrdiff_t first) {
#if PY_VERSION_HEX >= 0x030E0000
  if (!PyGen_Check(holder) && !PyCoro_CheckExact(holder) && !PyAsyncGen_CheckExact(holder)) return;
  // The three kinds share one layout.
  const _PyInterpreterFrame& frame = reinterpret_cast<PyGenObject*>(holder)->gi_iframe;
  if (frame.stackpointer == nullptr) return;
  for (const _PyStackRef* slot = frame.localsplus; slot < frame.stackpointer; ++slot) {
    if (PyStackRef_IsNullOrInt(*slot) || PyStackRef_RefcountOnObject(*slot)) continue;
    const auto shown =
        std::find(referents.begin() + first, referents.end(), PyStackRef_AsPyObjectBorrow(*slot));
    if (shown != referents.end()) referents.erase(shown);
  }
#endif
}

}  // namespace

void Interpreter::lock() noexcept { PyGILState_Ensure(); }

// That is what lock() was told, since its caller did not hold the GIL.
void Interpreter::unlock() noexcept { PyGILState_Release(PyGILState_UNLOCKED); }

bool Interpreter::is_held() const noexcept { return PyGILState_Check() != 0; }

std::size_t Interpreter::count(void* object) const noexcept {
  const bool is_spared = options_.spare_weakly_referenced && has_weak_references(as_python(object));
  return static_cast<std::size_t>(Py_REFCNT(as_python(object))) + (is_spared ? 1 : 0);
}

void Interpreter::retain(void* object) noexcept { Py_INCREF(as_python(object)); }
void Interpreter::release(void* object) noexcept { Py_DECREF(as_python(object)); }

void Interpreter::traverse(void* object, std::vector<void*>& referents) const {
  PyObject* holder = as_python(object);
  // An untracked object may be half built. Tuples and dicts are whole, and CPython untracks them at
  // any time, which must not look like a change.
  const bool is_whole =
      PyObject_GC_IsTracked(holder) != 0 || PyTuple_CheckExact(holder) || PyDict_CheckExact(holder);
  if (!is_whole) return;
  const std::ptrdiff_t first = std::ssize(referents);
  if (Py_TYPE(holder)->tp_traverse(holder, add_referent, &referents) != 0) throw std::bad_alloc();
  drop_borrowed(holder, referents, first);
}

// Only CPython's own collector can order finalizers and weak references before tp_clear, so a cycle
// that has any is left to it.
void Interpreter::clear(std::span<void* const> cycle) noexcept {
  if (std::ranges::any_of(cycle, has_observers)) return;
  for (void* member : cycle) {
    PyObject* object = as_python(member);
    const inquiry clear_object = Py_TYPE(object)->tp_clear;
    if (clear_object != nullptr && clear_object(object) != 0) PyErr_WriteUnraisable(nullptr);
  }
}

}  // namespace tandem::python
