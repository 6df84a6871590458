#pragma once

// The state that inline code reads. Its layout is part of the library's ABI.

#include <atomic>
#include <cstdint>

#include "tandem/abi/layout.h"
#include "tandem/abi/store_filter.h"

namespace tandem::detail {

class LocalLink;
struct Mutator;

// The objects whose constructors are running on a thread; construction.h has the reason. Each word
// is an object's address, or else a pin's, with flags in its low bits. All zero if there are none.
struct Unbuilt {
  std::uintptr_t innermost;
  Unbuilt* enclosing;  // what this held before the innermost began; it is on the stack
};

// What has kept the collector from freeing memory for this Scope, for the text of a bad_alloc.
enum class Hindrance : std::uint8_t { none, ignored_safepoint, long_scope_in_scope, other_thread };

// Only its own thread reads or writes it. The default is a thread outside any Scope.
struct ThreadState {
  // The allocation buffer, in object addresses. Outside a Scope `limit` is 0, so that allocation
  // takes the slow path.
  std::uintptr_t cursor = 0;
  std::uintptr_t limit = 0;
  // Objects from here up are fresh: only this Scope can reach them, and its end reuses their
  // memory.
  std::uintptr_t floor = 0;
  std::size_t fresh_bytes = 0;  // from `floor` to `limit`; 0 outside a Scope
  StoreFilter store_filter;
  LocalLink* locals = nullptr;  // the newest Local that the collector has not been told of
  Unbuilt unbuilt{};
  Mutator* mutator = nullptr;  // null until the thread's first Scope
  std::uint32_t scope_depth = 0;
  Hindrance hindrance = Hindrance::none;
  bool stores_are_usual = false;   // inside a Scope, with no destructor running and no StoreWatch
  bool ledger_is_current = false;  // the checked build's records are of this Scope
  bool admission_is_due = false;   // the thread has allocated while memory was short
  std::uint32_t open_writes = 0;   // views and updates of arrays, during which a LongScope may poll
  bool is_in_long_scope = false;   // however deeply: its plain pointers may outlast a read section
};

// Initial-exec makes each access one instruction. The struct is small enough for the room that
// glibc keeps for libraries that are loaded by dlopen.
[[gnu::tls_model("initial-exec"),
  TANDEM_NOT_IN_ABI_0]] extern constinit thread_local ThreadState this_thread;

// Nonzero while safepoint() should renew its Scope: a grace period is waiting, or `stress` is on.
[[TANDEM_NOT_IN_ABI_0]] extern constinit std::atomic<std::uint32_t> renewal_requests;

// Relaxed: a request that is seen late only costs time.
inline bool is_renewal_wanted() {
  return renewal_requests.load(std::memory_order_relaxed) != 0 || this_thread.admission_is_due;
}

// Throws std::logic_error: `operation` needs a Scope.
[[noreturn]] void throw_no_scope(const char* operation);

[[gnu::always_inline]] inline void require_scope(const char* operation) {
  if (this_thread.scope_depth == 0) [[unlikely]] {
    throw_no_scope(operation);
  }
}

[[gnu::always_inline]] inline bool is_fresh(const void* pointer) {
  return address_of(pointer) - this_thread.floor < this_thread.fresh_bytes;
}

// Something outside this Scope's fresh objects now knows of one, so none of them may be rewound.
inline void raise_floor() {
  this_thread.fresh_bytes -= this_thread.cursor - this_thread.floor;
  this_thread.floor = this_thread.cursor;
}

}  // namespace tandem::detail
