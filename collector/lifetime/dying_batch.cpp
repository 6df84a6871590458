#include "collector/lifetime/dying_batch.h"

#include <algorithm>
#include <span>
#include <unordered_map>

namespace tandem::detail {
namespace {

class BatchFiller final : private SlotSink {
 public:
  void append(Object* object, DyingBatch& batch) {
    const TypeInfo& type = header_of(object).peek().type();
    batch_ = &batch;
    start_ = address_of(object);
    bytes_ = type.fixed_bytes;
    batch.objects.push_back({.object = object, .slot_count = 0});
    if (type.visit == nullptr) return;
    type.visit(object, 0, *this);
    flush();
  }

 private:
  void consume(std::span<const Slot* const> slots) override {
    for (const Slot* slot : slots) {
      if (address_of(slot) - start_ >= bytes_) continue;  // the destructor would free it
      batch_->slots.push_back(slot);
      ++batch_->objects.back().slot_count;
    }
  }

  DyingBatch* batch_ = nullptr;
  std::uintptr_t start_ = 0;
  std::size_t bytes_ = 0;
};

// For each family its one executor, or else a key of its own that is no executor's.
SideVector<std::size_t> batch_keys(const SideVector<DestructionOrder::Entry>& order) {
  constexpr std::size_t kUnseen = SIZE_MAX;
  const auto last = std::ranges::max(order, {}, &DestructionOrder::Entry::family).family;
  SideVector<std::size_t> keys(last + 1, kUnseen);
  for (const auto [object, family] : order) {
    const ExecutorIndex executor = executor_of(object);
    std::size_t& key = keys[family];
    key = key == kUnseen || key == executor ? executor : kMaxExecutors + family;
  }
  return keys;
}

}  // namespace

DyingBatches make_batches(const SideVector<DestructionOrder::Entry>& order) {
  DyingBatches batches;
  if (order.empty()) return batches;
  const SideVector<std::size_t> keys = batch_keys(order);
  std::unordered_map<std::size_t, DyingBatch*> by_key;
  BatchFiller filler;
  for (const auto [object, family] : order) {
    DyingBatch*& batch = by_key[keys[family]];
    if (batch == nullptr) batch = &batches.emplace_back();
    filler.append(object, *batch);
  }
  return batches;
}

}  // namespace tandem::detail
