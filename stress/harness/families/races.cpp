// Many writers on one word at once, with no Claim to keep them apart. Nothing may be lost.

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "stress/harness/family.h"

namespace tandem::stress {
namespace {

struct Token {
  std::uint64_t number;
  std::uint64_t seal;
};

Token* make_token(std::uint64_t number) { return make<Token>(number, scramble(number + 1)); }

std::uint64_t number_of(const Token* token) {
  expect(token != nullptr, "a token has vanished");
  expect_equal("the seal of a token", token->seal, scramble(token->number + 1));
  return token->number;
}

// Workers add to a few counters, and swap their tokens with a few elements.
class Races final : public Family {
 public:
  explicit Races(World& world) {
    for (std::size_t at = 0; at < kHot; ++at) table_->set(at * kStride, make_token(at));
    for (std::size_t at = 0; at < world.settings.most_threads; ++at) {
      own_.emplace_back(make_token(kHot + at));
    }
  }

 private:
  static constexpr std::size_t kHot = 8;
  static constexpr std::size_t kStride = 100;

  bool step(Worker& worker) override {
    const std::size_t hot = worker.random.below(kHot);
    if (worker.random.one_in(2)) {
      add(worker.random, hot);
    } else {
      swap(worker.random, own_[worker.index], hot * kStride);
    }
    return true;
  }

  void add(Random& random, std::size_t hot) {
    // Acquire and release: the shadow never counts what the array has not.
    const std::uint64_t at_least = added_[hot].load(std::memory_order_acquire);
    std::uint64_t old = 0;
    if (random.one_in(2)) {
      old = counters_->fetch_add(hot * kStride, 1);
    } else {
      counters_->update(hot * kStride, [&](std::uint64_t& count) { old = count++; });
    }
    expect(old >= at_least, "an element of an array has lost an increment");
    added_[hot].fetch_add(1, std::memory_order_release);
  }

  void swap(Random& random, Root<Token>& own, std::size_t index) {
    const std::uint64_t number = number_of(own.get());
    Token* given = random.one_in(16) ? make_token(number) : own.get();
    Token* taken = nullptr;
    if (random.one_in(2)) {
      taken = table_->exchange(index, given);
    } else {
      while (!table_->compare_exchange(index, taken, given)) number_of(taken);
    }
    own = taken;
  }

  void audit(Audit& /*audit*/) override {
    std::vector<std::uint64_t> copies(kHot + own_.size());
    for (const Root<Token>& own : own_) ++copies.at(number_of(own.get()));
    for (std::size_t hot = 0; hot < kHot; ++hot) {
      ++copies.at(number_of(table_->get(hot * kStride)));
      expect_equal("a counter", counters_->get(hot * kStride), added_[hot].load());
    }
    for (const std::uint64_t count : copies)
      expect_equal("the number of copies of a token", count, 1);
  }

  Root<Array<std::uint64_t>> counters_ = make_array<std::uint64_t>(kHot * kStride);
  std::array<std::atomic<std::uint64_t>, kHot> added_{};
  Root<Array<Member<Token>>> table_ = make_array<Member<Token>>(kHot * kStride);
  std::vector<Root<Token>> own_;
};

const bool kHasRaces = add_family<Races>("races", 60);

}  // namespace
}  // namespace tandem::stress
