#pragma once

#include <cstddef>

#include "tandem/abi/weak_cell.h"
#include "tandem/detail/check.h"
#include "tandem/member.h"
#include "tandem/root.h"
#include "tandem/visitor.h"

namespace tandem {

namespace detail {

// `Holder` is Root or Member. Copies share one cell, and an assignment from a pointer makes a new
// one.
template <class T, Strength TheStrength, template <class> class Holder>
class WeakReference {
 public:
  // NOLINTBEGIN(google-explicit-constructor): it converts as a pointer does
  constexpr WeakReference() noexcept = default;
  constexpr WeakReference(std::nullptr_t) noexcept {}
  WeakReference(T* object) : cell_(cell_for(object)) {}
  // NOLINTEND(google-explicit-constructor)

  WeakReference& operator=(T* object) {
    cell_ = cell_for(object);
    return *this;
  }
  WeakReference& operator=(std::nullptr_t) noexcept {
    reset();
    return *this;
  }

  // Inside a Scope. The object, good until the Scope ends, or null. Once null, always null.
  [[nodiscard, gnu::always_inline]] T* lock() const {
    require_scope("locking a weak reference");
    WeakCell* cell = cell_.get();
    return cell != nullptr ? check::obtained(static_cast<T*>(cell->lock())) : nullptr;
  }

  // Inside a Scope. If true, lock() returns null from now on; if false, it still may. This keeps
  // nothing alive, and does not count as a use of a soft reference.
  [[nodiscard, gnu::always_inline]] bool expired() const {
    require_scope("testing a weak reference");
    WeakCell* cell = cell_.get();
    return cell == nullptr || cell->has_expired();
  }

  void reset() noexcept { cell_ = nullptr; }

  void visit(Visitor& visitor) const
    requires HasReferences<Holder<WeakCell>>
  {
    visitor(cell_);
  }

 private:
  static WeakCell* cell_for(T* object) {
    if (object == nullptr) return nullptr;
    return check::obtained(WeakCell::make(TheStrength, check::kept(object)));
  }

  Holder<WeakCell> cell_;
};

}  // namespace detail

// As a Root, without keeping its object alive. Making one from a pointer allocates.
template <class T>
class Weak : public detail::WeakReference<T, detail::Strength::weak, Root> {
 public:
  using Weak::WeakReference::WeakReference;
  using Weak::WeakReference::operator=;
};

// As a Weak, but it keeps its object while memory is plentiful. The least recently locked go first.
template <class T>
class Soft : public detail::WeakReference<T, detail::Strength::soft, Root> {
 public:
  using Soft::WeakReference::WeakReference;
  using Soft::WeakReference::operator=;
};

template <class T>
Weak(T*) -> Weak<T>;
template <class T>
Soft(T*) -> Soft<T>;

// The same two as fields of a managed object, which its `visit` must name.
template <class T>
using WeakMember = detail::WeakReference<T, detail::Strength::weak, Member>;
template <class T>
using SoftMember = detail::WeakReference<T, detail::Strength::soft, Member>;

}  // namespace tandem
