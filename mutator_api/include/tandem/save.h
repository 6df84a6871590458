#pragma once

// Writes one moment's state to a file, while the program goes on changing it.

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <future>
#include <iosfwd>
#include <mutex>

#include "tandem/freeze.h"
#include "tandem/root.h"

namespace tandem {

struct Saved {
  std::uint64_t bytes = 0;           // of the file
  std::chrono::nanoseconds stall{};  // how long the fork took, with the caller's lock held
};

namespace detail {

// Calls its argument once, while no thread is halfway through a change.
using WhileQuiet = std::function<void(const std::function<void()>& fork)>;

std::future<Saved> start_save(const std::filesystem::path& path,
                              const std::function<void(std::ostream&)>& write,
                              const WhileQuiet& while_quiet);

}  // namespace detail

// Outside a Scope. Forks with `lock` held, and returns; the child freezes `root` as it was then.
// When the future is ready, the file at `path` has been replaced and is on the disk. Until then,
// and after any failure, `path` is as it was. The future's destructor waits, as std::async's does.
//
// The call and get() throw std::system_error with the cause, and get() also throws FreezeError.
template <class T, class Lockable>
[[nodiscard]] std::future<Saved> save(const std::filesystem::path& path, const Root<T>& root,
                                      Lockable& lock) {
  return detail::start_save(
      path, [&](std::ostream& out) { freeze(out, root); },
      [&](const std::function<void()>& fork) {
        const std::lock_guard guard(lock);
        fork();
      });
}

// The same, for the thread that is the only writer, or that has kept the others out by itself.
template <class T>
[[nodiscard]] std::future<Saved> save(const std::filesystem::path& path, const Root<T>& root) {
  return detail::start_save(
      path, [&](std::ostream& out) { freeze(out, root); },
      [](const std::function<void()>& fork) { fork(); });
}

}  // namespace tandem
