// The checks of what a type says about itself: its `visit`, and whether it may move.

#include "collector/inspect/checked/object_checks.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "collector/inspect/checked/named_slots.h"
#include "collector/inspect/checked/polls.h"
#include "collector/inspect/checked/report.h"
#include "collector/inspect/checked/words.h"
#include "tandem/abi/slot_sink.h"

namespace tandem::detail::checked {
namespace {

// Passes slots on to the collector's sink, unless they are outside the heap.
class ScreeningSink final : public SlotSink {
 public:
  ScreeningSink(SlotSink& next, const void* first, std::size_t bytes, std::string_view type)
      : next_(next), first_(first), bytes_(bytes), type_(type) {}

 private:
  void consume(std::span<const Slot* const> slots) override {
    for (const Slot* slot : slots) {
      if (address_of(slot) - address_of(first_) >= bytes_ && !is_in_heap(slot)) {
        report("the visit() of " + std::string(type_) +
               " names a Member that lives outside the heap: in a standard container, behind a "
               "plain pointer, or a copy. Keep Members in the object itself, or in an Array");
      }
      next_.add(*slot);
    }
  }

  SlotSink& next_;
  const void* first_;
  std::size_t bytes_;
  std::string_view type_;
};

void check_stores_are_named(std::vector<Place>& stores, std::span<const Extent> claimed) {
  std::ranges::sort(stores, {}, &Place::address);
  std::optional<NamedSlots> named;
  const void* named_value = nullptr;
  for (const Place& store : stores) {
    if (!is_built(store.object)) continue;
    if (std::exchange(named_value, store.value) != store.value) named.emplace(store);
    if (!named || named->accounts_for(store.address)) continue;
    // A `visit` may pass over a Member that holds no reference.
    const StoredWord word = static_cast<const Slot*>(store.address)->peek();
    if (!is_in_heap(pointer_at<void>(static_cast<std::uintptr_t>(word)))) continue;
    if (extent_around(claimed, static_cast<std::uintptr_t>(word)) != nullptr) continue;
    report("the Member at " + store.describe() + " is never traced: " +
           (store.type().visit == nullptr
                ? "the type has no public `void visit(tandem::Visitor&) const`"
                : "visit() omits it") +
           ", so its target would be freed");
  }
}

// Looks for a word that points from `lowest_offset` bytes into the object up to its end.
void check_for_self_pointer(const Ledger& ledger, Ledger::Movable movable,
                            std::size_t lowest_offset) {
  const auto* object = static_cast<const std::byte*>(movable.object);
  const Header header = header_of(object).peek();
  const TypeInfo& type = header.type();
  const std::size_t end = type.fixed_bytes + (header.length() * type.element_bytes);
  const auto points_inside = [&](std::uintptr_t word) {
    const std::uintptr_t offset = word - address_of(object);
    return offset >= lowest_offset && offset <= end;
  };

  std::vector<std::uintptr_t> words = Words::copy_of(address_of(object), type.fixed_bytes).values;
  if (std::ranges::none_of(words, points_inside) || is_pinned(object)) return;

  movable.clear_padding(words.data());
  for (std::size_t i = 0; i < words.size(); ++i) {
    const Place place{object, object, object + (i * sizeof(void*))};
    if (!points_inside(words[i]) || ledger.has_stored_to(place.address)) continue;
    if (NamedSlots(place).accounts_for(place.address)) continue;
    const std::string name(type.name);
    report("a movable object points into itself, from " + place.describe() +
           ", and a move would leave that pointer behind. Specialise tandem::is_movable<" + name +
           "> as false, or keep an offset");
  }
}

}  // namespace

void visit(decltype(TypeInfo::visit) visit, const void* first, std::size_t count, SlotSink& sink,
           std::size_t value_bytes, std::string_view type) {
  ScreeningSink screen(sink, first, std::max<std::size_t>(count, 1) * value_bytes, type);
  screen.parts = sink.parts;
  const Visiting visiting;
  visit(first, count, screen);
  screen.flush();
}

void visit_skips(const void* first, std::size_t bytes) noexcept {
  NamedSlots::note_unused(first, bytes);
}

void constructed_movable(const void* object, ClearPadding clear_padding) noexcept {
  Ledger* ledger = Ledger::current();
  if (ledger == nullptr) return;
  check_for_self_pointer(
      *ledger, ledger->new_movables().emplace_back(Ledger::Movable{object, clear_padding}), 0);
}

void last_store_to(const void* object) noexcept {
  Ledger* ledger = Ledger::current();
  if (ledger == nullptr) return;
  std::vector<Place> latest;
  for (auto& all = ledger->stores(); !all.empty() && all.back().object == object; all.pop_back()) {
    latest.push_back(all.back());
  }
  check_stores_are_named(latest, {});
}

void check_objects(Ledger& ledger, std::span<const Extent> claimed) {
  check_stores_are_named(ledger.stores(), claimed);
  // Not the object's own address, which programs note as a number to see whether it moves.
  for (const Ledger::Movable movable : ledger.new_movables()) {
    check_for_self_pointer(ledger, movable, 1);
  }
}

}  // namespace tandem::detail::checked
