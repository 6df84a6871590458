#pragma once

// A thread in a LongScope keeps plain pointers from one read section to the next. Before it leaves
// a section it publishes its claims: each word that points into the heap, of its registers, its
// stack and its scanned blocks. These are ambiguous roots. Any of them may be an integer, or a
// pointer that was left behind long ago. The collector keeps and does not move what they point to.
//
// Claims pass through a triple buffer, so that the collector always sees all of one poll, and
// neither side waits for the other. stress/models/claims_*.pml check when it must read them.

#include <array>
#include <atomic>
#include <cstdint>

#include "arch/linux/clock.h"
#include "collector/heap/region_table.h"
#include "collector/mutators/mutator.h"
#include "collector/support/side_memory.h"
#include "collector/workers/give_way.h"

namespace tandem::detail {

class Claims {
 public:
  struct Snapshot {
    SideVector<std::uintptr_t> words;
    bool has_open_writes = false;  // so a word in a body may be a view that is being written
  };

  // Each is listed for the collector, so it must never end.
  Claims();
  // Acquire, to see them all constructed.
  static Claims* newest() { return newest_claims.load(std::memory_order_acquire); }
  [[nodiscard]] Claims* older() const { return older_; }

  // The thread's own. It may throw std::bad_alloc, and the last claims stand then.
  void publish(const HeapMap& heap);
  void withdraw() noexcept;

  // The collector's. It is good until the next call.
  const Snapshot& latest();

  // Only the thread itself uses these.
  std::uint32_t long_scopes = 0;  // more than one if others have been opened inside Unscoped
  std::uint64_t polled_in = 0;    // GracePeriods::sequence() at its last poll
  arch::Time polled_at;

 private:
  static constexpr std::uint8_t kIsUnread = 4;

  void hand_over() noexcept;

  static constinit std::atomic<Claims*> newest_claims;

  Claims* older_ = nullptr;
  std::array<Snapshot, 3> snapshots_;
  std::uint8_t writing_ = 0;
  std::atomic<std::uint8_t> between_{1};
  std::uint8_t reading_ = 2;
};

// For a thread that is attached. Null before its record's first LongScope. Relaxed: the thread
// wrote it, or took over the record from one that did.
inline Claims* own_claims() { return this_thread.mutator->claims.load(std::memory_order_relaxed); }

// Whether the calling thread is in one, or has left one for Unscoped.
inline bool has_long_scope() {
  return this_thread.mutator != nullptr && own_claims() != nullptr &&
         own_claims()->long_scopes != 0;
}

// For the collector, after a grace period. Calls `function(const Snapshot&)` for each thread that
// has had a LongScope.
template <class Function>
void for_each_thread_claims(Function function) {
  for (Claims* claims = Claims::newest(); claims != nullptr; claims = claims->older()) {
    function(claims->latest());
    give_way_after(1);
  }
}

// The same, with `function(std::uintptr_t)` for each word.
template <class Function>
void for_each_claim(Function function) {
  for_each_thread_claims([&](const Claims::Snapshot& snapshot) {
    for (const std::uintptr_t word : snapshot.words) {
      function(word);
      give_way_after(1);
    }
  });
}

// The collector cannot tell which words of an unbuilt object are Members, so it takes each for a
// claim. Calls `function(std::uintptr_t)` for those.
template <class Function>
void for_each_unbuilt_word(const RegionTable& table, Function function) {
  for_each_pinned_object(table, [&](const Object* object) {
    const Header header = header_of(object).load();
    if (!header.has(Header::kUnbuilt)) return;
    function(address_of(object));  // the end of a Heap must not take it for dead
    for (std::size_t at = 0; at < header.payload_bytes(); at += sizeof(std::uintptr_t)) {
      function(arch::load_racing_word(pointer_at<void>(address_of(object) + at)));
      give_way_after(1);
    }
  });
}

}  // namespace tandem::detail
