// Arrays of plain words, of every size class, written while they move.

#include <cstdint>
#include <stdexcept>
#include <utility>
#include <vector>

#include "stress/harness/delays.h"
#include "stress/harness/family.h"

namespace tandem::stress {
namespace {

// What an element holds when its Cell holds `value`.
constexpr std::uint64_t word_for(std::uint32_t value) { return value * kSpread; }

void expect_word(std::uint64_t found, std::uint32_t value) {
  expect_equal("an element of an array", found, word_for(value));
}

bool is_moving(const Array<std::uint64_t>& array) {
  return detail::header_of(&array).peek().is_large_array() &&
         detail::head_of(&array).forwarding.load().is_tagged();
}

class Words final : public Family {
 public:
  Words() {
    for (const std::size_t length : {100U, 513U, 3000U, 12'000U, 40'000U, 132'000U}) {
      arrays_.emplace_back(length);
    }
  }

 private:
  using Shared = SharedArray<std::uint64_t>;

  bool step(Worker& worker) override {
    if (worker.random.one_in(8)) flood_moving_arrays(worker);
    Shared& shared = worker.random.among(arrays_);
    const std::size_t index = worker.random.below(shared.cells.size());
    if (worker.random.one_in(24)) return use_view(worker, shared, index);
    return write_one(worker, shared, index);
  }

  // A copy is short, so single writes would seldom fill its history stream.
  void flood_moving_arrays(Worker& worker) {
    for (Shared& shared : arrays_) {
      if (!is_moving(*shared.root)) continue;
      for (std::size_t left = worker.random.below(128); left != 0; --left) {
        write_one(worker, shared, worker.random.below(shared.cells.size()));
      }
    }
  }

  static bool write_one(Worker& worker, Shared& shared, std::size_t index) {
    Cell::Claim claim(shared.cells[index]);
    if (!claim) return false;
    const std::uint32_t value = worker.random.next32();
    const std::uint64_t old =
        replace(worker.random, *shared.root, index, word_for(claim.value()), word_for(value));
    expect_word(old, claim.value());
    expect_word(shared.root->get(index), value);
    claim.set(value);
    return true;
  }

  // Returns what was there.
  static std::uint64_t replace(Random& random, Array<std::uint64_t>& array, std::size_t index,
                               std::uint64_t old, std::uint64_t word) {
    switch (random.below(5)) {
      case 0: return array.exchange(index, word);
      case 1: return array.fetch_add(index, word - old);
      case 2: array.compare_exchange(index, old, word); return old;
      case 3:
        array.update(index, [&](std::uint64_t& element) { old = std::exchange(element, word); });
        return old;
      default:
        old = array.get(index);
        array.set(index, word);
        return old;
    }
  }

  static bool use_view(Worker& worker, Shared& shared, std::size_t first) {
    const std::size_t wanted = worker.random.magnitude(worker.random.one_in(32) ? 10 : 5);
    std::vector<Cell::Claim> claims;
    claims.reserve(wanted);
    for (std::size_t at = first; at < shared.cells.size() && claims.size() < wanted; ++at) {
      Cell::Claim claim(shared.cells[at]);
      if (!claim) break;
      claims.push_back(std::move(claim));
    }

    if (worker.random.one_in(3)) {
      const auto view = shared.root->read(first, claims.size());
      maybe_linger(30);
      for (std::size_t at = 0; at < view.size(); ++at) expect_word(view[at], claims[at].value());
    } else {
      const auto view = shared.root->write(first, claims.size());
      maybe_linger(30);
      for (std::size_t at = 0; at < view.size(); ++at) {
        expect_word(view[at], claims[at].value());
        claims[at].set(worker.random.next32());
        view[at] = word_for(claims[at].value());
      }
    }
    return !claims.empty();
  }

  void audit(Audit& /*audit*/) override {
    for (const Shared& shared : arrays_) {
      const auto view = shared.root->read();
      expect_equal("the size of an array", view.size(), shared.cells.size());
      for (std::size_t at = 0; at < view.size(); ++at)
        expect_word(view[at], shared.cells[at].value());
      expect_throw<std::out_of_range>("an array was written past its end",
                                      [&] { shared.root->set(view.size(), 0); });
    }
  }

  std::vector<Shared> arrays_;
};

const bool kHasWords = add_family<Words>("words", 170);

}  // namespace
}  // namespace tandem::stress
