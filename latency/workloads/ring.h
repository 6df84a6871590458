#pragma once

#include "latency/workloads/common.h"

namespace tandem::latency {

// A window of recent 1 KiB messages: everything lives for a while, then dies.
template <class M>
class Ring {
 public:
  Ring(Sequence& sequence, unsigned halvings, Word multiple)
      : sequence_(sequence), cursor_((multiple * kSlots) >> halvings) {
    create_array<M, Words>(slots_, cursor_.size());
  }

  void run(Word i) {
    auto* slots = slots_.get();
    const Word slot = cursor_.next();
    if (auto* message = M::get(slots, slot)) sequence_.mix(M::word(message, i % kMessageWords));
    M::set(slots, slot, make_blob<M>(sequence_, kMessageWords));
  }

 private:
  using Words = typename M::Words;
  static constexpr Word kSlots = 200'000;
  static constexpr Word kMessageWords = 128;

  Sequence& sequence_;
  Cursor cursor_;
  ArrayRoot<M, Words> slots_;
};

}  // namespace tandem::latency
