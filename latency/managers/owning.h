// The managers that free an object as it dies, whichever smart pointer and allocator they use.

#pragma once

#include "latency/managers/native.h"

namespace tandem::latency {

// `Ownership` supplies the smart pointer, and two ways to make one.
template <class Ownership>
class OwningManager : public NativeManager<Ownership::template Pointer> {
  using Base = NativeManager<Ownership::template Pointer>;

 public:
  template <class T>
  using Array = typename Base::template Array<T>;

  template <class T>
  static auto make() {
    return Ownership::template make<T>();
  }

  static auto make_words(Word size, auto fill) {
    auto words = Ownership::template make_for_overwrite<typename Base::Words>(size);
    fill(words.get());
    return words;
  }

  template <class T>
  static auto make_array(Word size) {
    return Ownership::template make<Array<T>>(size);
  }
};

}  // namespace tandem::latency
