#pragma once

namespace tandem::detail {

// Prints `message` and aborts: for what cannot be thrown.
[[noreturn]] void fail(const char* message) noexcept;

[[noreturn]] void invariant_broken(const char* name) noexcept;

// `name` is one of the invariants in docs/architecture.md. Checked in every build.
inline void check_invariant(bool holds, const char* name) noexcept {
  if (!holds) [[unlikely]] {
    invariant_broken(name);
  }
}

}  // namespace tandem::detail
