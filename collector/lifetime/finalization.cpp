#include "collector/lifetime/finalization.h"

#include <algorithm>
#include <new>
#include <span>

#include "collector/threads/handle_pool.h"

namespace tandem::detail {
namespace {

constexpr std::size_t kMostUnownedAtOnce = 1024;

// Shades what objects refer to, and not the objects themselves.
class MemberShader final : private SlotSink {
 public:
  explicit MemberShader(Marker& marker) : marker_(marker) {}

  void shade_members_of(const Object* object) {
    if (const auto visit = header_of(object).peek().type().visit) visit(object, 0, *this);
    flush();
  }

 private:
  void consume(std::span<const Slot* const> slots) override {
    for (const Slot* slot : slots) marker_.shade_from(*slot);
  }

  Marker& marker_;
};

}  // namespace

void Finalization::shade_dying() {
  for (auto batch = started_.begin(); batch != started_.end();) {
    if (!batch->is_done.load(std::memory_order_acquire)) {
      shade(*batch++);
      continue;
    }
    // What a destroyed object referred to must not live on through it.
    for (const Slot* slot : batch->slots) slot->heal(slot->peek(), nullptr);
    destroyed_.splice(destroyed_.end(), started_, batch++);
  }
}

void Finalization::shade(const DyingBatch& batch) {
  for (const auto& [object, slot_count] : batch.objects) {
    table_.region_of(object).holds_dying_object = true;
    marker_.shade(object);
  }
  for (const Slot* slot : batch.slots) marker_.shade_from(*slot);
}

void Finalization::shade_from_resurrected() {
  for (const DyingBatch& batch : destroyed_) {
    std::span slots(batch.slots);
    for (const auto& [object, slot_count] : batch.objects) {
      if (marker_.has_reached(object)) {
        table_.region_of(object).holds_dying_object = true;
        for (const Slot* member : slots.first(slot_count)) marker_.shade_from(*member);
      }
      slots = slots.subspan(slot_count);
    }
  }
}

void Finalization::forget_unreached_destroyed() {
  destroyed_.remove_if([this](DyingBatch& batch) {
    auto slot = batch.slots.begin();
    auto kept_slot = slot;
    auto kept = batch.objects.begin();
    for (const DyingBatch::Dying dying : batch.objects) {
      const bool is_reached = marker_.has_reached(dying.object);
      if (is_reached) *kept++ = dying;
      for (std::size_t i = 0; i < dying.slot_count; ++i, ++slot) {
        if (is_reached) *kept_slot++ = *slot;
      }
    }
    batch.objects.erase(kept, batch.objects.end());
    batch.slots.erase(kept_slot, batch.slots.end());
    return batch.objects.empty();
  });
}

template <class Function>
void Finalization::for_each_candidate(Dead dead, Function function) const {
  handle_pool(HandleKind::finalizable).for_each([&](Slot& handle) {
    Object* object = marker_.heal(handle);
    if (dead == Dead::all || !marker_.has_reached(object)) function(handle, object);
  });
}

bool Finalization::has_candidates(Dead dead) const {
  bool found = false;
  for_each_candidate(dead, [&](Slot& /*handle*/, Object* /*object*/) { found = true; });
  return found;
}

// Destructors may be what gives malloc its memory back, so some must run without the full order.
// Marking takes no memory, and leaves unmarked just the dead objects that have no dead owner.
void Finalization::condemn_some_unowned() {
  MemberShader shader(marker_);
  for_each_candidate(Dead::unreached,
                     [&](Slot& /*handle*/, Object* object) { shader.shade_members_of(object); });
  marker_.drain();
  try {
    SideVector<DestructionOrder::Entry> order;
    for_each_candidate(Dead::unreached, [&](Slot& /*handle*/, Object* object) {
      if (order.size() == kMostUnownedAtOnce) return;
      order.push_back({object, static_cast<DestructionOrder::Number>(order.size())});
    });
    unstarted_ = make_batches(order);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the next cycle tries again
  }
  for_each_candidate(Dead::unreached,
                     [this](Slot& /*handle*/, Object* object) { marker_.shade(object); });
}

void Finalization::condemn(Dead dead) {
  try {
    DestructionOrder order(marker_, dead);
    for_each_candidate(dead, [&](Slot& /*handle*/, Object* object) { order.add(object); });
    unstarted_ = make_batches(order.finish());
  } catch (const std::bad_alloc&) {
    condemn_some_unowned();
    dead = Dead::all;  // they are all marked now, and the condemned are known by their flag
  }

  if (!unstarted_.empty()) {
    for (const DyingBatch& batch : unstarted_) {
      for (const auto& dying : batch.objects) header_of(dying.object).set(Header::kInert);
    }
    for_each_candidate(dead, [](Slot& handle, const Object* object) {
      if (header_of(object).peek().has(Header::kInert)) delete_handle(&handle);
    });
    for (const DyingBatch& batch : unstarted_) shade(batch);
  }
  marker_.drain_with([this] { shade_from_resurrected(); });
  forget_unreached_destroyed();
}

void Finalization::start_destructors() {
  for (DyingBatch& batch : unstarted_) finalizers_.submit(batch);
  started_.splice(started_.end(), unstarted_);
}

}  // namespace tandem::detail
