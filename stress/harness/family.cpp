#include "stress/harness/family.h"

#include <algorithm>

namespace tandem::stress {
namespace {

constinit std::vector<FamilyEntry> families;

}  // namespace

const std::vector<FamilyEntry>& all_families() { return families; }

// Sorted, so that a seed means the same whatever the order of linking.
bool add_family(const FamilyEntry& entry) noexcept {
  families.insert(std::ranges::upper_bound(families, entry.name, {}, &FamilyEntry::name), entry);
  return true;
}

}  // namespace tandem::stress
