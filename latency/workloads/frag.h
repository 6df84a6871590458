#pragma once

#include "latency/workloads/common.h"

namespace tandem::latency {

// The objects that fragment the heap: all of 64 bytes.
struct UniformSizes {
  static constexpr Word kObjects = Word{1} << 24;
  static constexpr Word kMostKept = 1'700'000;

  static Word draw(Sequence& /*sequence*/) { return 8; }
};

// From 64 bytes to 64 KiB, the smaller ones more often.
struct MixedSizes {
  static constexpr Word kObjects = Word{1} << 19;
  static constexpr Word kMostKept = 60'000;

  static Word draw(Sequence& sequence) {
    const Word least = Word{8} << sequence.below(1 + sequence.below(10));
    return least + sequence.below(least + 1);
  }
};

// A heap left one tenth full, then a light load of 256-byte objects.
template <class M, class Sizes>
class Frag {
 public:
  Frag(Sequence& sequence, unsigned halvings) : sequence_(sequence), cursor_(kRing >> halvings) {
    const Word objects = Sizes::kObjects >> halvings;
    // In a small sample the share that is kept strays further from a tenth.
    const Word most_kept = halvings == 0 ? Sizes::kMostKept : objects / 4;
    ArrayRoot<M, Words> all;
    create_array<M, Words>(kept_, most_kept);
    create_array<M, Words>(ring_, cursor_.size());
    create_array<M, Words>(all, objects);
    live_words_ = most_kept + (cursor_.size() * (1 + kLoadWords));

    Sequence replay = sequence_;  // Gives the sizes again, without a table that would count in RSS.
    in_short_scopes<M>(objects, [&](Word j) {
      M::set(all.get(), j, make_blob<M>(sequence_, Sizes::draw(sequence_)));
    });
    in_short_scopes<M>(objects, [&](Word j) {
      const Word size = Sizes::draw(replay);
      replay.next();
      if (sequence_.below(10) == 0) {
        M::set(kept_.get(), count_++, M::take(all.get(), j));
        live_words_ += size;
      }
      M::set(all.get(), j, nullptr);
    });
  }

  void run(Word i) {
    sequence_.mix(M::word(M::get(kept_.get(), sequence_.below(count_)), i % 8));
    M::set(ring_.get(), cursor_.next(), make_blob<M>(sequence_, kLoadWords));
  }

  // After the warm-up: the objects and the two arrays, at 8 bytes a reference and with no headers.
  [[nodiscard]] Word live_bytes() const { return live_words_ * sizeof(Word); }

 private:
  using Words = typename M::Words;
  static constexpr Word kRing = Word{1} << 18;
  static constexpr Word kLoadWords = 32;

  Sequence& sequence_;
  Cursor cursor_;
  Word count_ = 0;
  Word live_words_ = 0;
  ArrayRoot<M, Words> kept_;
  ArrayRoot<M, Words> ring_;
};

}  // namespace tandem::latency
