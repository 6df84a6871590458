#pragma once

// How the slot of a Member or a TaggedMember begins its life.

#include <atomic>
#include <memory>
#include <type_traits>

#include "tandem/abi/slot.h"
#include "tandem/detail/check.h"

namespace tandem::detail {

// A std::optional constructs its Members inside an object that the collector may be visiting, and
// then sets its flag with a plain store. Until then the slot holds whatever was there before, so
// its first word must become visible first. is_engaged() in traceable.h is the reader's side.
[[gnu::always_inline]] inline void publish_first_word() noexcept {
#ifdef __aarch64__
  asm volatile("dmb ishst" ::: "memory");
#else
  std::atomic_signal_fence(std::memory_order_release);  // x86-64 keeps stores in order
#endif
}

[[gnu::always_inline]] constexpr void begin_as_null(Slot& slot) noexcept {
  // A plain store can be merged with the zeroing of the object around it. It may race with a marker
  // that saw the optional's last value, and either word is safe there, but TSan cannot know that.
  if (std::is_constant_evaluated() || !kSanitizesThreads) std::construct_at(&slot);
  if (std::is_constant_evaluated()) return;
  if (kSanitizesThreads) slot.clear();
  publish_first_word();
}

// `word` is `pointer`, with any marks that it has.
template <class T>
[[gnu::always_inline]] inline void begin_with(Slot& slot, T* pointer, const void* word) {
  if constexpr (kChecked) {
    begin_as_null(slot);
    check::stored(slot, pointer);
  }
  if (slot.filter_store(word)) [[unlikely]] {
    begin_as_null(slot);  // only this path shows the slot to the collector before the store
    record_and_store(slot, word);
  } else {
    slot.poke(stored_word(word));
  }
  publish_first_word();
}

}  // namespace tandem::detail
