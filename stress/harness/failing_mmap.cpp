#include "stress/harness/failing_mmap.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <cerrno>

namespace tandem::stress {
namespace {

constinit thread_local FailingMmap* in_force = nullptr;

}  // namespace

FailingMmap::FailingMmap(std::size_t successes) : successes_(successes) { in_force = this; }
FailingMmap::~FailingMmap() { in_force = nullptr; }

bool FailingMmap::refuses_call() {
  has_failed_ = successes_ == 0;
  if (!has_failed_) --successes_;
  return has_failed_;
}

}  // namespace tandem::stress

// A sanitizer calls it before the sanitizer itself is ready.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names
extern "C" __attribute__((no_sanitize("address", "thread", "undefined"))) void* mmap(
    void* address, std::size_t length, int protection, int flags, int file, off_t offset) noexcept {
  if (tandem::stress::in_force != nullptr && tandem::stress::in_force->refuses_call()) {
    errno = ENOMEM;
    return MAP_FAILED;
  }
  const auto next = reinterpret_cast<decltype(&mmap)>(dlsym(RTLD_NEXT, "mmap"));
  return next(address, length, protection, flags, file, offset);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
