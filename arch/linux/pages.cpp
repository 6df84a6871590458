#include "arch/linux/pages.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <new>
#include <utility>

#include "arch/linux/sanitizers.h"

namespace tandem::detail::arch {
namespace {

Bytes aligned_part(Bytes range, std::size_t alignment) {
  void* start = range.data();
  std::size_t size = range.size();
  if (std::align(alignment, alignment, start, size) == nullptr) return {};
  return {static_cast<std::byte*>(start), size / alignment * alignment};
}

// Returns 0, or an errno.
int advise(Bytes range, int advice) {
  const int users_errno = errno;
  const bool done = range.empty() || madvise(range.data(), range.size(), advice) == 0;
  const int error = std::exchange(errno, users_errno);
  return done ? 0 : error;
}

constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
constexpr int kDontNeedLocked = 24;  // MADV_DONTNEED_LOCKED, of Linux 5.18

int protection_for(Access access) {
  if (access == Access::none) return PROT_NONE;
  return access == Access::read ? PROT_READ : PROT_READ | PROT_WRITE;
}

}  // namespace

std::size_t page_bytes() { return static_cast<std::size_t>(getpagesize()); }

Mapping::Mapping(std::size_t size, std::size_t alignment, Access access)
    : whole_(nullptr, {size + alignment}) {
  std::size_t space = size + alignment;
  void* start = mmap(nullptr, space, protection_for(access), kAnonymous, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  whole_.reset(static_cast<std::byte*>(start));
  // Left to itself the kernel would turn one touched page into 2 MiB that the cap has not counted.
  advise({whole_.get(), space}, MADV_NOHUGEPAGE);
  if (access != Access::write) advise({whole_.get(), space}, MADV_DONTDUMP);
  if (alignment != 0) std::align(alignment, size, start, space);
  data_ = static_cast<std::byte*>(start);
}

void Mapping::Unmap::operator()(std::byte* start) const { munmap(start, size); }

Reservation::Reservation(std::size_t size, std::size_t alignment, Access closed)
    : mapping_(size + (2 * page_bytes()), alignment, closed),
      closed_(closed),
      spare_page_(
          aligned_part({data() + size, 2 * page_bytes()}, page_bytes()).first(page_bytes())) {
  // Parts split from a touched mapping share its anon_vma, which they need to merge again.
  if (!set_access(spare_page_, Access::write)) return;
  commit_pages(spare_page_);
  set_access(spare_page_, closed_);
  advise(spare_page_, MADV_DONTNEED);
}

bool Reservation::open(Bytes range) const {
  // The advice is refused after the host's mlockall(). mprotect() would then fill the range while
  // it holds mmap_lock, unless the lock is changed to one that waits for each page to be touched.
  if (advise(spare_page_, MADV_DONTNEED) == EINVAL) static_cast<void>(lock_pages(range));
  if (!set_access(range, Access::write)) return false;
  advise(range, MADV_DODUMP);
  return true;
}

// A new mapping, because strict overcommit refunds nothing for mprotect(). It frees the page tables
// too. Not mmap(), which TSan takes for a write.
void Reservation::close(Bytes range) const {
  const int users_errno = errno;
  syscall(SYS_mmap, range.data(), range.size(), long{protection_for(closed_)},
          long{kAnonymous | MAP_FIXED}, -1L, 0L);
  errno = users_errno;
  advise(range, MADV_NOHUGEPAGE);
  advise(range, MADV_DONTDUMP);
}

bool set_access(Bytes range, Access access) {
  const int users_errno = errno;
  const bool done = mprotect(range.data(), range.size(), protection_for(access)) == 0;
  errno = users_errno;
  return done;
}

// A write to each page, because MADV_POPULATE_WRITE blocks other threads' mmap for the whole call.
[[gnu::no_sanitize_address]] void commit_pages(Bytes range) {
  const std::size_t step = page_bytes();
  for (std::size_t offset = 0; offset < range.size(); offset += step) {
    *static_cast<volatile std::byte*>(range.data() + offset) = std::byte{0};
  }
}

Bytes ask_for_huge_pages(Bytes range) {
  const Bytes huge = aligned_part(range, kHugePageBytes);
  advise(huge, MADV_HUGEPAGE);
  return huge;
}

void refuse_huge_pages(Bytes range) { advise(range, MADV_NOHUGEPAGE); }

int lock_pages(Bytes range) {
  const int users_errno = errno;
  const bool done = mlock2(range.data(), range.size(), MLOCK_ONFAULT) == 0;
  const int error = std::exchange(errno, users_errno);
  return done ? 0 : error;
}

// Not munlock(), which sanitizers replace with a function that does nothing.
void unlock_pages(Bytes range) {
  const Bytes pages = aligned_part(range, page_bytes());
  const int users_errno = errno;
  syscall(SYS_munlock, pages.data(), pages.size());
  errno = users_errno;
}

void offer_pages(Bytes range) { advise(aligned_part(range, page_bytes()), MADV_DONTNEED); }

void release_pages(Bytes range) {
  const Bytes pages = aligned_part(range, page_bytes());
  if (advise(pages, MADV_DONTNEED) == 0 || advise(pages, kDontNeedLocked) == 0) return;
  // An older kernel keeps what the host has locked, and callers rely on the zeroes.
  sanitizer::allow(pages);
  std::memset(pages.data(), 0, pages.size());
}

}  // namespace tandem::detail::arch
