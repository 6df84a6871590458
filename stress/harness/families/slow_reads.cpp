// Readers that lose their core in the middle of get(), which takes no gate.

#include <cstdint>

#include "stress/harness/delays.h"
#include "stress/harness/family.h"

namespace tandem::stress {
namespace {

struct SlowToCopy {
  SlowToCopy(const SlowToCopy& other) : word((maybe_linger(100), other.word)) {}
  SlowToCopy& operator=(const SlowToCopy&) = delete;

  std::uint64_t word;
};

class SlowReads final : public Family {
 public:
  SlowReads() {
    const auto view = array_->write();
    for (std::size_t at = 0; at < kLength; ++at) view[at].word = scramble(at + 1);
  }

 private:
  static constexpr std::size_t kLength = 1000;

  bool step(Worker& worker) override {
    const std::size_t at = worker.random.below(kLength);
    expect_equal("an element that was read slowly", array_->get(at).word, scramble(at + 1));
    return true;
  }

  Root<Array<SlowToCopy>> array_ = make_array<SlowToCopy>(kLength);
};

const bool kHasSlowReads = add_family<SlowReads>("slow_reads", 10);

}  // namespace
}  // namespace tandem::stress
