#pragma once

// Which objects of a region an ambiguous word may lead to during a trace. It must never lead to one
// that an earlier trace found dead, because that object's Members dangle. So there are two kinds:
// the survivors of the last trace, and what has been made since. A LongScope may begin at any time,
// so this is always kept.

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "collector/heap/line_set.h"
#include "collector/mutators/phase.h"

namespace tandem::detail {

// Part of a region's state. All zero knows of no object.
class KnownObjects {
 public:
  // For the region's owner: it has handed out the free memory of `lines`.
  void note_handed_out(BitRange lines, Colour colour) {
    (colour == Colour::live ? born_live_ : from_space_).insert(lines);
  }

  // The rest are the collector's. Nothing is born live as a trace begins, and nothing is added to
  // FromSpace from then until it ends, so no two threads use one of the sets at once.

  void begin_trace() { untraced_.add_all(std::exchange(born_live_, {})); }

  // The trace has judged all those objects, so its marks now say which of them are left.
  void end_trace() {
    from_space_ = untraced_ = {};
    if (std::exchange(has_starts_, false)) starts_ = {};
  }

  // A bit for each granule of `line` at which a known object starts.
  [[nodiscard]] std::uint64_t starts_in(std::size_t line) const { return starts_[line]; }
  void add_starts(std::size_t line, std::uint64_t starts) {
    starts_[line] |= starts;
    has_starts_ = true;
  }
  void remove_starts(BitRange granules) {
    for_each_word(granules, [&](std::size_t line, std::uint64_t mask) { starts_[line] &= ~mask; });
  }

  // The lines that were noted, and whose objects no trace has judged yet.
  LineSet& untraced() {
    untraced_.add_all(std::exchange(from_space_, {}));
    return untraced_;
  }

 private:
  LineSet born_live_;
  LineSet from_space_;
  LineSet untraced_;
  bool has_starts_;
  std::array<std::uint64_t, kLinesPerRegion> starts_;
};

}  // namespace tandem::detail
