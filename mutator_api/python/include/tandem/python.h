#pragma once

#include <Python.h>

// The adapter trusts reference counts, and each version has its own exceptions to them.
#if PY_VERSION_HEX < 0x030B0000 || PY_VERSION_HEX >= 0x030F0000
#error "tandem: the adapter supports CPython 3.11 to 3.14; TANDEM_PYTHON=OFF leaves it out"
#elif defined(Py_GIL_DISABLED)
#error \
    "tandem: the adapter needs the GIL, so not a free-threaded CPython; TANDEM_PYTHON=OFF leaves it out"
#endif

#include <cstddef>
#include <span>
#include <vector>

#include "tandem/bridge.h"  // IWYU pragma: export

namespace tandem::python {

struct InterpreterOptions {
  // Whether an object that has weak references counts as held. Its cycles then leak, but no weak
  // reference can revive one whose managed part is dying.
  bool spare_weakly_referenced = false;
};

// CPython's main interpreter as a ForeignHeap: its objects are PyObject*, and its lock is the GIL.
class Interpreter final : public ForeignHeap {
 public:
  // Outside a Scope, after Py_Initialize(): std::logic_error otherwise. It ends outside a Scope
  // too.
  explicit Interpreter(const InterpreterOptions& options = {});
  ~Interpreter() override;

  // `tandem.Stub`. Python and C types may derive from it, and only wrap() makes their instances.
  [[nodiscard]] PyTypeObject* stub_type() const noexcept { return stub_type_; }

  // These two need the GIL and then a Scope, and run no Python code.

  // A new reference to a new stub of `object`, or to None for null. Throws std::bad_alloc, and
  // std::invalid_argument if `type` does not derive from stub_type().
  template <class T>
  [[nodiscard]] PyObject* wrap(T* object, PyTypeObject* type = nullptr) {
    return wrap_stub(Stub(object), object == nullptr, type);
  }

  // Null for None, and for a stub whose object has died. Throws std::invalid_argument for anything
  // else that is not a stub of a T.
  template <class T>
  [[nodiscard]] T* unwrap(PyObject* stub) const {
    const Stub* inner = require_stub(stub);
    return inner != nullptr ? inner->get<T>() : nullptr;
  }

  void lock() noexcept override;
  void unlock() noexcept override;
  [[nodiscard]] bool is_held() const noexcept override;
  [[nodiscard]] std::size_t count(void* object) const noexcept override;
  void retain(void* object) noexcept override;
  void release(void* object) noexcept override;
  void traverse(void* object, std::vector<void*>& referents) const override;
  [[nodiscard]] Stub* stub_in(void* object) const noexcept override;
  void clear(std::span<void* const> cycle) noexcept override;

 private:
  PyObject* wrap_stub(Stub&& stub, bool is_null, PyTypeObject* type);
  const Stub* require_stub(PyObject* object) const;

  InterpreterOptions options_;
  PyTypeObject* stub_type_ = nullptr;
};

}  // namespace tandem::python
