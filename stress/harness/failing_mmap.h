#pragma once

#include <cstddef>

namespace tandem::stress {

// While it lives, mmap() fails with ENOMEM on this thread, after `successes` more calls. The
// program defines mmap itself, so the library needs no hook.
class FailingMmap {
 public:
  explicit FailingMmap(std::size_t successes = 0);
  FailingMmap(const FailingMmap&) = delete;
  FailingMmap& operator=(const FailingMmap&) = delete;
  ~FailingMmap();

  [[nodiscard]] bool has_failed() const { return has_failed_; }

  // For mmap().
  bool refuses_call();

 private:
  std::size_t successes_;
  bool has_failed_ = false;
};

}  // namespace tandem::stress
