#pragma once

// Virtual memory: reserving addresses, and committing, locking and releasing their pages.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace tandem::detail::arch {

using Bytes = std::span<std::byte>;

// The size of a transparent huge page where base pages are 4 KiB.
inline constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

std::size_t page_bytes();

enum class Access : std::uint8_t { none, read, write };

// Zeroed address space that costs no memory until it is touched.
class Mapping {
 public:
  // Throws std::bad_alloc if the kernel refuses. An `alignment` of 0 asks for a page's.
  explicit Mapping(std::size_t size, std::size_t alignment = 0, Access access = Access::write);

  [[nodiscard]] std::byte* data() const { return data_; }

  // Leaves the memory mapped for the rest of the process.
  void leak() { static_cast<void>(whole_.release()); }

 private:
  struct Unmap {
    std::size_t size;
    void operator()(std::byte* start) const;
  };

  std::unique_ptr<std::byte, Unmap> whole_;
  std::byte* data_;
};

// Address space that is writable only where it has been opened. The kernel counts writable
// addresses whether they are touched or not: mlockall() makes them resident, `ulimit -d` and strict
// overcommit charge for them, and a core dump covers them. It counts no closed ones.
//
// Opening and closing hold the process's mmap_lock briefly, and touch no page meanwhile. Each
// closed gap between open parts costs two of the process's mappings.
class Reservation {
 public:
  // Throws std::bad_alloc if the kernel refuses. `closed` is what the closed parts allow.
  Reservation(std::size_t size, std::size_t alignment, Access closed);

  [[nodiscard]] std::byte* data() const { return mapping_.data(); }

  // Both take whole pages. Opening again is harmless. It returns false if the kernel refuses.
  [[nodiscard]] bool open(Bytes range) const;
  // The pages read as zero afterwards.
  void close(Bytes range) const;

 private:
  Mapping mapping_;
  Access closed_;
  Bytes spare_page_;  // after the end, and never used
};

// Takes whole pages, and keeps what is in them. Returns false if the kernel refuses, which it does
// when a process has too many mappings or is at a limit.
bool set_access(Bytes range, Access access);

// Takes the page faults of `range` now. Nobody else may be using it, and it must hold zeroes.
void commit_pages(Bytes range);

// Later faults in the aligned part of `range` get huge pages, if the kernel has them. Returns that
// part, which is a mapping of its own until the advice is taken back.
[[nodiscard]] Bytes ask_for_huge_pages(Bytes range);
void refuse_huge_pages(Bytes range);

// Keeps the pages of `range` out of swap from when they are touched. Returns 0, or an errno.
[[nodiscard]] int lock_pages(Bytes range);

// Undoes that for the whole pages within `range`.
void unlock_pages(Bytes range);

// Gives the whole pages within `range` back to the OS. They read as zero afterwards.
void release_pages(Bytes range);

// The same for memory that may stay as it is, as it does if the host has locked it.
void offer_pages(Bytes range);

}  // namespace tandem::detail::arch
