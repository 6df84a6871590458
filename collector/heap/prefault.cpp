#include "collector/heap/prefault.h"

#include <algorithm>
#include <utility>

#include "tandem/abi/layout.h"

namespace tandem::detail {
namespace {

// A slow host takes up to 0.1 ms to back this much.
constexpr std::size_t kSmallPieceBytes = std::size_t{16} << 10;

}  // namespace

Prefault::Prefault(arch::Bytes wants_huge, HugeFaultTime& huge_fault_time,
                   MayKeepCore may_keep_core)
    : huge_fault_time_(huge_fault_time), may_keep_core_(may_keep_core) {
  if (wants_huge.size() < arch::kHugePageBytes) return;
  if (!may_keep_core_(huge_fault_time_.expected())) {
    huge_fault_time_.note_avoided();
    return;
  }
  const RightOfWay right_of_way;
  advised_ = arch::ask_for_huge_pages(wants_huge);
}

// The huge pages stay, the mapping merges back into one, and khugepaged does not refill parts that
// are released later.
void Prefault::withdraw_advice() {
  if (advised_.empty()) return;
  const RightOfWay right_of_way;
  arch::refuse_huge_pages(std::exchange(advised_, {}));
}

void Prefault::touch(arch::Bytes memory) {
  while (!memory.empty()) {
    if (!may_keep_core_(huge_fault_time_.expected())) withdraw_advice();
    const std::uintptr_t start = address_of(memory.data());
    const bool is_huge = start - address_of(advised_.data()) < advised_.size();
    const std::size_t unit = is_huge ? arch::kHugePageBytes : kSmallPieceBytes;
    const arch::Bytes piece = memory.first(std::min(memory.size(), unit - (start % unit)));
    const arch::Duration before = is_huge ? arch::thread_cpu_time() : arch::Duration{};
    arch::commit_pages(piece);
    if (is_huge) huge_fault_time_.note(arch::thread_cpu_time() - before);
    memory = memory.subspan(piece.size());
    // Not after the last piece, which threads may be waiting for.
    if (!memory.empty()) give_way();
  }
}

}  // namespace tandem::detail
