#pragma once

// Makes std::atomic and its memory orders mean Relacy's in every header that is included after this
// one. The library's sources are compiled unchanged.

// The standard headers that use atomics themselves must come before the macros.
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <thread>
#include <type_traits>

#include "stress/relacy/catalogue.h"
#include "stress/relacy/simulator.h"

namespace tandem::relacy {

// It has the size of a T, so objects keep their layout, but its value is in the simulator.
template <class T>
class ModelAtomic {
 public:
  constexpr ModelAtomic() = default;
  constexpr explicit ModelAtomic(T value) {
    if (!std::is_constant_evaluated() && to_bits(value) != 0) store(value, {});
  }

  [[nodiscard]] T load(Order order) const { return from_bits(relacy::load(this, order)); }
  void store(T value, Order order) { relacy::store(this, to_bits(value), order); }

  T exchange(T value, Order order) { return change(Change::exchange, value, order); }
  T fetch_add(T value, Order order) { return change(Change::add, value, order); }
  T fetch_sub(T value, Order order) { return change(Change::add, -value, order); }
  T fetch_and(T value, Order order) { return change(Change::bit_and, value, order); }
  T fetch_or(T value, Order order) { return change(Change::bit_or, value, order); }

  bool compare_exchange_strong(T& expected, T desired, Order success, Order failure) {
    std::uint64_t seen = to_bits(expected);
    const bool swapped = compare_exchange(this, seen, to_bits(desired), success, failure);
    expected = from_bits(seen);
    return swapped;
  }
  bool compare_exchange_strong(T& expected, T desired, Order order) {
    return compare_exchange_strong(expected, desired, order, {order.acquires, false, order.where});
  }
  template <class... Orders>
  bool compare_exchange_weak(T& expected, T desired, Orders... orders) {
    return choose(kSwapsForEachSpuriousFailure) != 0 &&
           compare_exchange_strong(expected, desired, orders...);
  }

 private:
  static constexpr unsigned kSwapsForEachSpuriousFailure = 8;
  static constexpr std::size_t kBytes = sizeof(T);  // NOLINT(bugprone-sizeof-expression)
  using Bytes = std::array<std::byte, kBytes>;

  static std::uint64_t to_bits(T value) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, std::bit_cast<Bytes>(value).data(), kBytes);
    return bits;
  }
  static T from_bits(std::uint64_t bits) {
    Bytes bytes;
    std::memcpy(bytes.data(), &bits, kBytes);
    return std::bit_cast<T>(bytes);
  }
  T change(Change how, T operand, Order order) {
    return from_bits(relacy::change(this, how, to_bits(operand), order));
  }

  [[maybe_unused]] T padding_{};
};

// A lambda has a type of its own, so each place that spells an order gets one of these.
template <class Describe>
inline const Order& listed_order = list_order(Describe{}());

inline Order relaxed(Where where = Where::current()) { return {false, false, where}; }

}  // namespace tandem::relacy

namespace std {

using tandem::relacy::ModelAtomic;
using tandem::relacy::relaxed;

template <class Describe>
tandem::relacy::Order listed_order(Describe /*describe*/) {
  return tandem::relacy::listed_order<Describe>;
}

}  // namespace std

#define TANDEM_LISTED_ORDER(acquires, releases) \
  listed_order(                                 \
      [] { return ::tandem::relacy::Order{acquires, releases, std::source_location::current()}; })

// NOLINTBEGIN(readability-identifier-naming): the standard's names
#define atomic ModelAtomic
#define memory_order_relaxed relaxed()
#define memory_order_acquire TANDEM_LISTED_ORDER(true, false)
#define memory_order_release TANDEM_LISTED_ORDER(false, true)
#define memory_order_acq_rel TANDEM_LISTED_ORDER(true, true)
// NOLINTEND(readability-identifier-naming)
