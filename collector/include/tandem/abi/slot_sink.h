#pragma once

// How a type's `visit` tells the collector, or other code that walks objects, where its slots are.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "tandem/abi/part_sink.h"
#include "tandem/abi/slot.h"

namespace tandem::detail {

// Receives the slots that `visit` functions name. They come in batches, so that naming one is a
// store and not a call.
class SlotSink {
 public:
  SlotSink(const SlotSink&) = delete;
  SlotSink& operator=(const SlotSink&) = delete;

  void add(const Slot& slot) {
    __builtin_prefetch(&slot);  // it is read only with the rest of its batch
    batch_[count_] = &slot;
    if (++count_ == batch_.size()) [[unlikely]] {
      flush();
    }
  }

  // For the elements of an array. A sink that has no use for null slots is not given them, so its
  // batches are full even if the array is sparse.
  void add_adjacent(std::span<const Slot> slots) {
    if (wants_nulls_) {
      for (const Slot& slot : slots) add(slot);
      return;
    }
    std::size_t count = count_;
    for (const Slot& slot : slots) {
      batch_[count] = &slot;
      count += std::size_t{slot.peek() != StoredWord::null};  // a branch could not be predicted
      if (count == batch_.size()) [[unlikely]] {
        count = count_ = 0;
        consume(batch_);
      }
    }
    count_ = count;
  }

  void flush() {
    const std::size_t count = count_;
    count_ = 0;
    consume({batch_.data(), count});
  }

  PartSink* parts = nullptr;  // set by a sink that also wants to know what slots are called

 protected:
  static constexpr std::size_t kBatchSlots = 64;

  enum class Nulls : std::uint8_t { unwanted, wanted };

  SlotSink() = default;
  explicit SlotSink(Nulls nulls) : wants_nulls_(nulls == Nulls::wanted) {}
  ~SlotSink() = default;

  // It must not add to this sink.
  virtual void consume(std::span<const Slot* const> slots) = 0;

 private:
  bool wants_nulls_ = true;
  std::size_t count_ = 0;
  std::array<const Slot*, kBatchSlots> batch_{};
};

enum class SlotKind : std::uint8_t { member, tagged, container };

// Receives slots one by one, with what they are declared to refer to. The collector has no use for
// that; it is for code that must rebuild a type's references.
class TypedSlotSink {
 public:
  // `target` is the compiler's spelling, which even an incomplete type has. A container's own slots
  // are untyped, so it is named whole, and is its own target.
  virtual void add(const void* field, SlotKind kind, std::string_view target) = 0;

 protected:
  ~TypedSlotSink() = default;
};

}  // namespace tandem::detail
