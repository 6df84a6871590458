// What tandem::Function needs of the runtime, to trace a lambda's captures or to refuse them.

#include "tandem/abi/store_watch.h"

#include <cstring>
#include <stdexcept>
#include <string>
#include <utility>

#include "collector/runtime/runtime.h"

namespace tandem::detail {

constinit thread_local StoreWatch* StoreWatch::innermost = nullptr;

StoreWatch::StoreWatch(const void* value, std::size_t bytes, std::span<std::uint64_t> slots)
    : first_(address_of(value)),
      bytes_(bytes),
      slots_(slots),
      outer_(std::exchange(innermost, this)),
      outer_filter_(std::exchange(this_thread.store_filter, {})),
      stores_were_usual_(std::exchange(this_thread.stores_are_usual, false)) {
  raise_floor();  // a store from one fresh object to another would skip the slow path
}

StoreWatch::~StoreWatch() {
  this_thread.store_filter = outer_filter_;
  this_thread.stores_are_usual = stores_were_usual_;
  innermost = outer_;
}

void refuse_captured_pointers(std::span<const std::byte> callable,
                              std::span<const std::uint64_t> slots, std::string_view type) {
  const RegionTable& table = Runtime::current().parts.pool.table();
  for (std::size_t index = 0; index < callable.size() / sizeof(Slot); ++index) {
    if (!slots.empty() && ((slots[index / 64] >> (index % 64)) & 1) != 0) continue;
    StoredWord word{};
    std::memcpy(&word, &callable[index * sizeof(Slot)], sizeof(word));
    if (!table.contains(word)) continue;
    throw std::invalid_argument("tandem: " + std::string(type) +
                                " holds a plain pointer or a reference to a managed " +
                                "object, at offset " + std::to_string(index * sizeof(Slot)) +
                                ", which would dangle in a Function. Capture a Member, as in "
                                "[self = tandem::Member(this)]");
  }
}

}  // namespace tandem::detail
