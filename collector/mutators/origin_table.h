#pragma once

// Numbers the origins of handles (tandem/abi/origin.h), so that a handle needs only two bytes for
// its own. It is a lock-free hash set, from which nothing is removed.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "tandem/abi/layout.h"
#include "tandem/abi/origin.h"

namespace tandem::detail {

// All is relaxed: an origin refers to constant data, and one that is seen late is only unknown.
class OriginTable {
 public:
  enum class Number : std::uint16_t { unknown };

  // Unknown too if the table has no room near the origin's hash.
  Number number_of(Origin origin) noexcept {
    const std::size_t hash = (address_of(origin.word) * kGoldenRatio) >> (64 - kHashBits);
    for (std::size_t at = hash + 1; at <= hash + kMostProbes; ++at) {
      const void* seen = words_[at].load(std::memory_order_relaxed);
      if (seen == origin.word) [[likely]] {
        return origin.word != nullptr ? static_cast<Number>(at) : Number::unknown;
      }
      if (seen == nullptr &&
          (words_[at].compare_exchange_strong(seen, origin.word, std::memory_order_relaxed) ||
           seen == origin.word)) {
        return static_cast<Number>(at);
      }
    }
    return Number::unknown;
  }

  [[nodiscard]] Origin operator[](Number number) const noexcept {
    return {words_[static_cast<std::size_t>(number)].load(std::memory_order_relaxed)};
  }

 private:
  static constexpr unsigned kHashBits = 13;
  static constexpr std::size_t kMostProbes = 32;

  std::array<std::atomic<const void*>, (1U << kHashBits) + kMostProbes> words_{};  // [0] stays null
};

}  // namespace tandem::detail
