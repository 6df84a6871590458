#include "collector/lifetime/finalization.h"

#include <new>
#include <utility>

#include "collector/threads/handle_pool.h"

namespace tandem::detail {
namespace {

class SlotCollector final : public SlotSink {
 public:
  explicit SlotCollector(SideVector<const Slot*>& slots) : slots_(slots) {}

 private:
  void consume(std::span<const Slot* const> slots) override {
    slots_.insert(slots_.end(), slots.begin(), slots.end());
  }

  SideVector<const Slot*>& slots_;
};

}  // namespace

void Finalization::shade_dying() {
  batches_.remove_if([](const DyingBatch& batch) {
    if (!batch.is_done.load(std::memory_order_acquire)) return false;
    // A destructor may have published its object, which must not keep references to freed memory.
    for (const Slot* slot : batch.slots) slot->heal(slot->peek(), nullptr);
    return true;
  });
  for (const DyingBatch& batch : batches_) shade(batch);
}

void Finalization::shade(const DyingBatch& batch) {
  for (Object* object : batch.objects) {
    table_.region_of(object).holds_dying_object = true;
    marker_.shade(object);
  }
  for (const Slot* slot : batch.slots) marker_.shade_from(*slot);
}

// Changes nothing, so that it may fail.
void Finalization::fill(DyingBatch& batch, SideVector<Slot*>& handles, Condemn which) {
  SlotCollector collector(batch.slots);
  handle_pool(HandleKind::finalizable).for_each([&](Slot& handle) {
    Object* object = marker_.heal(handle);
    if (which == Condemn::unreached && marker_.has_reached(object)) return;
    handles.push_back(&handle);
    batch.objects.push_back(object);
    const Header header = header_of(object).peek();
    if (header.type().visit != nullptr) header.type().visit(object, header.length(), collector);
  });
  collector.flush();
}

void Finalization::condemn(Condemn which) {
  std::list<DyingBatch> found;
  SideVector<Slot*> handles;
  try {
    fill(found.emplace_back(), handles, which);
  } catch (const std::bad_alloc&) {
    // They live for one more cycle.
    handle_pool(HandleKind::finalizable).for_each([this](Slot& slot) { marker_.shade_from(slot); });
    marker_.drain();
    return;
  }
  if (handles.empty()) return;

  for (Slot* handle : handles) delete_handle(handle);
  unstarted_ = &found.back();
  for (Object* object : unstarted_->objects) header_of(object).set(Header::kInert);
  shade(*unstarted_);
  marker_.drain();
  batches_.splice(batches_.end(), found);
}

void Finalization::start_destructors() {
  if (unstarted_ != nullptr) thread_.submit(*std::exchange(unstarted_, nullptr));
}

}  // namespace tandem::detail
