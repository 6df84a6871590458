#include "arch/linux/futex.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

namespace tandem::detail::arch {

void futex_wait(const std::atomic<std::uint32_t>& word, std::uint32_t value,
                std::optional<Duration> timeout) {
  const auto [seconds, nanoseconds] =
      std::ldiv(timeout.value_or(Duration::zero()).count(), std::nano::den);
  const timespec limit{seconds, nanoseconds};
  const int users_errno = errno;  // a Scope may open between a failed call and its check
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, timeout ? &limit : nullptr);
  errno = users_errno;
}

void futex_wake_all(const std::atomic<std::uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

}  // namespace tandem::detail::arch
