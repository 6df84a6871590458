#pragma once

#include <cstddef>
#include <cstdint>

#include "tandem/detail/inline_array.h"

namespace tandem::detail {

// The hashes that start with the same `depth` bits.
struct HashRange {
  std::uint64_t first = 0;
  unsigned depth = 0;

  [[nodiscard]] std::uint64_t half_width() const { return (std::uint64_t{1} << 63) >> depth; }
  // The first hash of the next range, or 0 after the last.
  [[nodiscard]] std::uint64_t after() const { return first + (2 * half_width()); }
  // The first hash of the other half of the range of which this is a half.
  [[nodiscard]] std::uint64_t buddy() const { return first ^ (2 * half_width()); }
  [[nodiscard]] HashRange lower_half() const { return {first, depth + 1}; }
  [[nodiscard]] HashRange upper_half() const { return {first + half_width(), depth + 1}; }
};

// Finds the segment of a HashMap that has a hash. This is extendible hashing with its table cut
// into a tree of forks, so that doubling one copies 2 KiB at most. A fork has up to nine bits to
// itself, and uses as many as its deepest segment needs. A shallower segment fills several of its
// Branches.
class HashDirectory {
 public:
  static constexpr unsigned kForkBits = 9;
  static constexpr unsigned kMaxDepth = 5 * kForkBits;

  // Null if there are no segments.
  [[nodiscard, gnu::always_inline]] void* segment_for(std::uint64_t hash) const {
    require_scope("using a HashMap");
    BranchValue value = root_.load();
    for (; is_fork(value); hash <<= kForkBits) value = branch_for(value, hash).load();
    return leaf_of(value);
  }

  // Makes the range a run of whole Branches, and changes no answer. It or the range of which it is
  // a half is one segment's. Returns the fork that holds them. May throw.
  Branch* prepare(HashRange range);

  // The range is prepared, or is the whole of two segments.
  void assign(HashRange range, void* segment);

  void visit(Visitor& visitor) const { visitor(root_); }

 private:
  [[gnu::always_inline]] static Branch& branch_for(BranchValue fork, std::uint64_t hash) {
    const std::size_t width = header_of(branches_of(fork)).peek().length();
    return branches_of(fork)[((hash >> (64 - kForkBits)) * width) >> kForkBits];
  }

  // The Branch that leads to the fork in which the range's bits end, and what is left of the range.
  Branch& descend(HashRange& range);

  Branch root_;
};

}  // namespace tandem::detail
