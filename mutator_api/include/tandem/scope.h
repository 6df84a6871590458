#pragma once

#include <atomic>

#include "tandem/detail/scopes.h"

namespace tandem {

struct NoWait {
  explicit NoWait() = default;
};
inline constexpr NoWait no_wait{};

// While a thread is in a Scope, the objects that it has plain pointers to neither move nor die.
// Scopes nest. One must end on the thread that began it, so it never spans a co_await.
class Scope {
 public:
  // May wait for admission if this thread has been allocating while memory is short.
  [[nodiscard]] Scope() : Scope(detail::Admission::wait) {}

  // Never waits: for event loops, and for code that holds a lock.
  [[nodiscard]] explicit Scope(NoWait /*tag*/) : Scope(detail::Admission::skip) {}

  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  ~Scope() { detail::close_scope(); }

  // Ends this Scope and begins another. Throws std::logic_error if it is nested.
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): only its owner may renew it
  void renew() { detail::enter_scope(detail::suspend_scope("renew()")); }

 private:
  explicit Scope(detail::Admission admission) {
    if (detail::this_thread.scope_depth == 0) {
      detail::enter_scope(admission);
    } else {
      ++detail::this_thread.scope_depth;
    }
  }
};

// Renews the thread's only Scope if the collector is waiting for it. Every plain pointer ends here,
// `this` too; Locals survive. It does nothing in a nested Scope, or outside any.
inline void safepoint() {
  // Relaxed: a request that is seen late only costs time.
  const bool is_wanted = detail::renewal_requests.load(std::memory_order_relaxed) != 0 ||
                         detail::this_thread.admission_is_due;
  if (is_wanted && detail::this_thread.scope_depth == 1) [[unlikely]] {
    detail::enter_scope(detail::suspend_scope("safepoint()"));
  }
}

// Leaves the thread's Scope while it lives, so that the thread may block. Every plain pointer ends
// here, `this` too; Locals survive. Throws std::logic_error in a nested Scope, and does nothing
// outside any.
class Unscoped {
 public:
  [[nodiscard]] Unscoped() : was_in_scope_(detail::this_thread.scope_depth != 0) {
    if (was_in_scope_) admission_ = detail::suspend_scope("Unscoped");
  }
  Unscoped(const Unscoped&) = delete;
  Unscoped& operator=(const Unscoped&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): there is no going on if the Heap has gone meanwhile
  ~Unscoped() {
    if (was_in_scope_) detail::enter_scope(admission_);
  }

 private:
  bool was_in_scope_;
  detail::Admission admission_ = detail::Admission::wait;
};

}  // namespace tandem
