#pragma once

#include <span>
#include <vector>

#include "latency/workloads/sequence.h"

namespace tandem::latency {

// Which word each operation of bigmove increments. An increment that is lost stays lost, where a
// plain store could be made good by the next one.
class WritePattern {
 public:
  static constexpr Word kLineWords = 8;

  static WritePattern scattered(Word size) { return {size, 0, size}; }
  static WritePattern hot_line(Word size) { return {size, size / 2, kLineWords}; }

  // Never zero, so that a part of the array that was not copied shows.
  static Word initial_value(Word index) { return (index + 1) * kGolden; }

  [[nodiscard]] Word size() const { return size_; }

  Word next() { return first_ + sequence_.below(span_); }

 private:
  WritePattern(Word size, Word first, Word span) : size_(size), first_(first), span_(span) {}

  Sequence sequence_;
  Word size_;
  Word first_;
  Word span_;
};

// What the array must hold. It is made after the window by replaying the pattern, so that it costs
// the writer nothing.
class Shadow {
 public:
  Shadow(WritePattern unused_pattern, Word writes);

  // Compares the words from `first` on. Throws std::runtime_error at the first that is wrong.
  void check(Word first, std::span<const Word> actual) const;

 private:
  std::vector<Word> words_;
};

}  // namespace tandem::latency
