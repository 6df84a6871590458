#include "latency/workloads/bigmove.h"

#include <fmt/core.h>

#include <stdexcept>

namespace tandem::latency {

Shadow::Shadow(WritePattern unused_pattern, Word writes) {
  words_.reserve(unused_pattern.size());
  for (Word index = 0; index < unused_pattern.size(); ++index) {
    words_.push_back(WritePattern::initial_value(index));
  }
  for (Word write = 0; write < writes; ++write) ++words_[unused_pattern.next()];
}

void Shadow::check(Word first, std::span<const Word> actual) const {
  for (Word index = first; const Word word : actual) {
    if (word != words_[index]) {
      throw std::runtime_error(fmt::format("lost write: word {} is {:#x}, its shadow {:#x}", index,
                                           word, words_[index]));
    }
    ++index;
  }
}

}  // namespace tandem::latency
