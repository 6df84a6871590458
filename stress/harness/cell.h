#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <utility>

namespace tandem::stress {

// What one word of the heap should hold. Nobody ever waits for a Cell: a thread that finds it
// claimed does something else, so a frozen thread stops no other.
class Cell {
 public:
  // The sole right to change the real word, and the Cell with it.
  class Claim {
   public:
    // Acquire, to see the real word as the last Claim left it.
    explicit Claim(Cell& cell) : word_(cell.word_.fetch_or(kClaimed, std::memory_order_acquire)) {
      if ((word_ & kClaimed) == 0) cell_ = &cell;
    }
    Claim(Claim&& other) noexcept
        : cell_(std::exchange(other.cell_, nullptr)), word_(other.word_) {}
    ~Claim() {
      // Release publishes the real word to the next Claim or observer.
      if (cell_ != nullptr) cell_->word_.store(word_ + kVersion, std::memory_order_release);
    }

    explicit operator bool() const { return cell_ != nullptr; }
    [[nodiscard]] std::uint32_t value() const { return static_cast<std::uint32_t>(word_); }
    void set(std::uint32_t value) { word_ = word_ - this->value() + value; }

   private:
    Cell* cell_ = nullptr;
    std::uint64_t word_;
  };

  // Calls `load()`, which reads the real word with acquire. Returns what it must have read, or
  // nothing if a Claim overlapped it.
  template <class Load>
  std::optional<std::uint32_t> observe(Load load) const {
    const std::uint64_t before = word_.load(std::memory_order_acquire);  // as in Claim
    load();
    // Relaxed: a load that saw a Claim's store has seen the Claim too.
    if ((before & kClaimed) != 0 || word_.load(std::memory_order_relaxed) != before) return {};
    return static_cast<std::uint32_t>(before);
  }

  // Relaxed, both: for a Cell that no other thread can be using.
  [[nodiscard]] std::uint32_t value() const {
    return static_cast<std::uint32_t>(word_.load(std::memory_order_relaxed));
  }
  void reset() { word_.store(0, std::memory_order_relaxed); }

 private:
  static constexpr std::uint64_t kClaimed = std::uint64_t{1} << 32;
  static constexpr std::uint64_t kVersion = kClaimed << 1;

  std::atomic<std::uint64_t> word_{0};
};

}  // namespace tandem::stress
