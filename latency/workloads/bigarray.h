#pragma once

#include <cstdint>
#include <vector>

#include "latency/workloads/common.h"

namespace tandem::latency {

// One large array of references, with stores scattered over it.
template <class M>
class BigArray {
 public:
  BigArray(Sequence& sequence, unsigned halvings, Word array_bytes)
      : sequence_(sequence),
        size_((array_bytes / sizeof(Word)) >> halvings),
        cursor_(kRecent >> halvings),
        recent_(cursor_.size()) {
    create_array<M, Words>(slots_, size_);
    in_short_scopes<M>(size_, [&](Word slot) { M::set(slots_.get(), slot, nullptr); });
  }

  void run(Word i) {
    auto* slots = slots_.get();
    std::uint32_t& slot = recent_[cursor_.next()];
    if (auto* oldest = M::get(slots, slot)) {
      sequence_.mix(M::word(oldest, i % kObjectWords));
      M::set(slots, slot, nullptr);
    }
    slot = static_cast<std::uint32_t>(sequence_.below(size_));
    M::set(slots, slot, make_blob<M>(sequence_, kObjectWords));
  }

 private:
  using Words = typename M::Words;
  static constexpr Word kRecent = Word{1} << 20;
  static constexpr Word kObjectWords = 16;

  Sequence& sequence_;
  Word size_;
  Cursor cursor_;
  std::vector<std::uint32_t> recent_;  // The slots written lately; it bounds the live objects.
  ArrayRoot<M, Words> slots_;
};

}  // namespace tandem::latency
