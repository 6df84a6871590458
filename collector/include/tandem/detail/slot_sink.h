#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "tandem/detail/slot.h"

namespace tandem::detail {

// Receives the slots that `visit` functions name. They come in batches, so that naming one is a
// store and not a call.
class SlotSink {
 public:
  SlotSink(const SlotSink&) = delete;
  SlotSink& operator=(const SlotSink&) = delete;

  void add(const Slot& slot) {
    batch_[count_] = &slot;
    if (++count_ == batch_.size()) [[unlikely]] {
      flush();
    }
  }

  void flush() {
    const std::size_t count = count_;
    count_ = 0;
    consume({batch_.data(), count});
  }

 protected:
  SlotSink() = default;
  ~SlotSink() = default;

  // It must not add to this sink.
  virtual void consume(std::span<const Slot* const> slots) = 0;

 private:
  std::size_t count_ = 0;
  std::array<const Slot*, 64> batch_{};
};

}  // namespace tandem::detail
