#include "tandem/detail/hash_directory.h"

#include <algorithm>
#include <span>

namespace tandem::detail {

static_assert(kMostInline<Branch> == std::size_t{1} << HashDirectory::kForkBits);

Branch& HashDirectory::descend(HashRange& range) {
  Branch* branch = &root_;
  for (; range.depth > kForkBits; range = {range.first << kForkBits, range.depth - kForkBits}) {
    branch = &branch_for(branch->load(), range.first);
  }
  return *branch;
}

Branch* HashDirectory::prepare(HashRange range) {
  Branch& parent = descend(range);
  // A segment stands for a fork of one Branch.
  const std::span<Branch> old =
      is_fork(parent.load()) ? inline_array_at<Branch>(parent.get()) : std::span(&parent, 1);
  if (old.size() >= std::size_t{1} << range.depth) return old.data();
  auto* doubled = make_inline_array<Branch>(2 * old.size());
  for (std::size_t i = 0; i < 2 * old.size(); ++i) doubled[i] = old[i / 2];
  parent = fork_of(doubled);
  return doubled;
}

void HashDirectory::assign(HashRange range, void* segment) {
  Branch& parent = descend(range);
  if (range.depth == 0) {
    parent = BranchValue(segment);
    return;
  }
  const BranchValue fork = parent.load();
  std::fill_n(&branch_for(fork, range.first),
              inline_array_at<Branch>(fork.pointer()).size() >> range.depth, BranchValue(segment));
}

}  // namespace tandem::detail
