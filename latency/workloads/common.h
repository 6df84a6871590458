#pragma once

// What the workloads share. Each is a template over a memory manager M, which supplies:
//
//   M::Scope                     Held around every use of a managed object.
//   M::Field<T>, M::Root<T>      A reference inside a managed object, and one outside.
//   M::Owned<T>                  A new object, on its way to a Field or a Root.
//   M::Visitor                   Is shown the Fields of an object, if the manager needs that.
//   M::Words, M::Array<T>        A block of pointer-free words, and an array of references.
//   make<T>(), make_words(n, fill), make_array<T>(n)
//   word(words, i), get(array, i), set(array, i, owned)
//   take(array, i)               As get(), but owned. The caller overwrites the slot next.
//
// A workload is constructed from a Sequence and a number of halvings of its size, and its
// operation is `run(i)`.

#include <algorithm>

#include "latency/workloads/sequence.h"

namespace tandem::latency {

template <class M, class T>
using ArrayRoot = typename M::template Root<typename M::template Array<T>>;

template <class M>
auto make_blob(Sequence& sequence, Word size) {
  return M::make_words(size, [&](Word* words) {
    const Word first = sequence.next();
    for (Word j = 0; j < size; ++j) words[j] = first + j;
  });
}

// Points `root` at a new array of null references to T, from outside a Scope.
template <class M, class T>
void create_array(ArrayRoot<M, T>& root, Word size) {
  [[maybe_unused]] const typename M::Scope scope;
  root = M::template make_array<T>(size);
}

// Calls `step(0)` to `step(count - 1)` in many short Scopes, so that a collector can keep up.
template <class M, class Step>
void in_short_scopes(Word count, Step step) {
  constexpr Word kStepsInScope = 64;
  for (Word index = 0; index < count;) {
    [[maybe_unused]] const typename M::Scope scope;
    for (const Word end = std::min(count, index + kStepsInScope); index < end; ++index) step(index);
  }
}

// An index that goes round an array. Sizes are not constants here, and a division would cost
// several nanoseconds an operation.
class Cursor {
 public:
  explicit Cursor(Word size) : size_(size) {}

  [[nodiscard]] Word size() const { return size_; }

  Word next() {
    if (next_ == size_) next_ = 0;
    return next_++;
  }

 private:
  Word size_;
  Word next_ = 0;
};

}  // namespace tandem::latency
