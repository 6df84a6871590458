#include "collector/checked/ledger.h"

#include <utility>

#include "arch/linux/thread.h"
#include "collector/runtime/runtime.h"
#include "collector/threads/handle_pool.h"

namespace tandem::detail::checked {
namespace {

// A pointer, because the destructors of thread_local variables and statics may open Scopes.
constinit thread_local Ledger* own_ledger = nullptr;
constinit thread_local const Slot* last_matching_pin = nullptr;

const RegionTable& table() { return Runtime::current().parts.pool.table(); }

// `object` may have moved if another thread has just ended its Pin.
bool covers(const void* object, const void* address) {
  if (object == address) return true;
  if (object == nullptr || address_of(address) < address_of(object)) return false;
  const Header header = header_of(object).peek();
  return !header.has(Header::kForwarded) && !header.is_large_array() &&
         address_of(address) - address_of(object) < header.payload_bytes();
}

Place place_in(const void* object, const void* first_value, const void* address) {
  const TypeInfo& type = header_of(object).peek().type();
  if (type.fixed_bytes != 0) return {object, object, address};
  const std::size_t offset = (address_of(address) - address_of(first_value)) % type.element_bytes;
  return {object, pointer_at<void>(address_of(address) - offset), address};
}

}  // namespace

std::string Place::describe() const {
  const std::string name(type().name);
  return "offset " + std::to_string(address_of(address) - address_of(value)) + " of " +
         (type().fixed_bytes != 0 ? name : "an element of an Array<" + name + ">");
}

Ledger* Ledger::current() {
  if (this_thread.scope_depth == 0 || Visiting::is_under_way()) return nullptr;
  if (own_ledger == nullptr) [[unlikely]] {
    static const arch::ThreadExitHook exit_hook(
        [](void* /*ledger*/) { delete std::exchange(own_ledger, nullptr); });
    own_ledger = new Ledger;
    exit_hook.arm(own_ledger);
  }
  // The library lowers the flag, so it does not matter whose code ended the last Scope.
  if (!std::exchange(this_thread.ledger_is_current, true)) own_ledger->clear();
  return own_ledger;
}

void Ledger::obtain(const void* pointer) {
  objects_.insert(table().object_at(stored_word(pointer)));
}

std::optional<Place> Ledger::locate(const void* address) {
  for (const View& view : views_) {
    if (address != view.array && address_of(address) - address_of(view.first) < view.bytes) {
      return place_in(view.array, view.first, address);
    }
  }
  const void* object = object_around(address);
  if (object == nullptr) return std::nullopt;
  return place_in(object, object, address);
}

const void* Ledger::object_around(const void* address) {
  const Space space = table().region_of(address).current_space();
  if (space != Space::copying && space != Space::mark_sweep) return nullptr;
  const void* object = space == Space::mark_sweep
                           ? table().object_at(stored_word(address))
                           : objects_.at_or_below(address, kMaxMovableObjectBytes);
  if (objects_.contains(object) && (space == Space::mark_sweep || covers(object, address))) {
    return object;
  }

  // A pointer from a Pin is good in every Scope.
  const void* pinned = nullptr;
  handle_pool(HandleKind::pin).for_each([&](const Slot& handle) {
    const StoredWord word = handle.peek();
    if (table().contains(word) && covers(table().object_at(word), address)) {
      pinned = table().object_at(word);
    }
  });
  if (pinned != nullptr) objects_.insert(pinned);
  return pinned;
}

void Ledger::clear() {
  objects_.clear();
  stored_slots_.clear();
  stores_.clear();
  views_.clear();
  new_movables_.clear();
}

bool is_in_heap(const void* address) { return table().contains(stored_word(address)); }

// Handles are never freed, so the last match is safe to read.
bool is_pinned(const void* pointer) {
  if (last_matching_pin != nullptr && last_matching_pin->peek() == stored_word(pointer))
    return true;
  bool found = false;
  handle_pool(HandleKind::pin).for_each([&](const Slot& handle) {
    if (handle.peek() != stored_word(pointer)) return;
    last_matching_pin = &handle;
    found = true;
  });
  return found;
}

}  // namespace tandem::detail::checked
