#include "collector/support/side_memory.h"

#include <thread>

namespace tandem::detail {

constinit SideMemory side_memory_bytes;

void SideMemory::charge(std::size_t bytes, SideUse use) {
  if (!try_charge(bytes, use)) throw NoRoomForSideMemory();
}

// A thread's first Scope charges for its record before it is in a read section, so no grace period
// keeps the keeper alive. Sequentially consistent, here and in set_keeper(): either the caller sees
// the new keeper, or it is counted and waited for.
bool SideMemory::try_charge(std::size_t bytes, SideUse use) {
  callers_.fetch_add(1);
  Keeper* keeper = keeper_.load();
  const bool is_held = keeper != nullptr && keeper->try_hold(bytes, use);
  callers_.fetch_sub(1);
  if (!is_held) {
    if (keeper != nullptr && use != SideUse::essential) return false;
    held_.add(bytes);
  }
  bytes_.add(bytes);
  return true;
}

void SideMemory::set_keeper(Keeper* keeper) {
  if (keeper_.exchange(keeper) == nullptr) return;
  while (callers_.load() != 0) std::this_thread::yield();
}

}  // namespace tandem::detail
