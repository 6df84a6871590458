// A whole large copy: the library's BodyCopy and writer, with the Gate, QueuedLines, HistoryStream
// and ForwardingWord under them. Only the clock, the spin hint and the copying of bytes stand in.

// clang-format off
#include "stress/relacy/redirect.h"
// clang-format on

#include <optional>

#include "arch/cpu.h"
#include "arch/linux/clock.h"
#include "collector/checkpoint/checkpoint.h"
#include "collector/telemetry/waits.h"

namespace tandem::detail::arch {

// A microsecond passes at each look, so a writer at the brake sometimes times out.
struct ModelClock {
  static Time now() {
    static Time time;
    return time += std::chrono::microseconds(1);
  }
};

// A line's first words, one for each mutator, stand for all of it.
inline void model_copy_block(std::byte* to, const std::byte* from) {
  if (address_of(from) % kCopyLineBytes != 0) return;
  for (std::size_t at = 0; at < relacy::kMutators * sizeof(std::uint64_t);
       at += sizeof(std::uint64_t)) {
    relacy::write_plain(to + at, relacy::load(from + at, relacy::relaxed()));
  }
}

inline void model_spin_hint() { relacy::yield(); }

}  // namespace tandem::detail::arch

// Statistics are no part of the protocol.
tandem::detail::TimedWait::TimedWait(Wait wait) noexcept : wait_(wait) {}
tandem::detail::TimedWait::~TimedWait() { static_cast<void>(wait_); }
tandem::detail::arch::Duration tandem::detail::TracedSpan::finish() noexcept {
  return event_.end - event_.start;
}

// NOLINTBEGIN(readability-identifier-naming)
#define Clock ModelClock
#define copy_racing_block model_copy_block
#define spin_hint model_spin_hint
#include "collector/checkpoint/body_copy.cpp"
#include "collector/checkpoint/writer.cpp"
#include "collector/heap/globals.cpp"
#undef Clock
#undef copy_racing_block
#undef spin_hint
// NOLINTEND(readability-identifier-naming)

namespace tandem::detail {

bool give_way() { return false; }

// There is no Heap here, and so no cap to keep.
constinit SideMemory side_memory_bytes;
void SideMemory::charge(std::size_t bytes, SideUse /*use*/) {
  held_.add(bytes);
  bytes_.add(bytes);
}

}  // namespace tandem::detail

namespace tandem::relacy {
namespace {

// Each mutator counts in a word of its own in each line. The old body races with the copy by
// design, so its words are relaxed atomics; the new body's are plain, and must not race.
class LargeCopy final : public Scenario {
 public:
  LargeCopy() {
    detail::write_header(&array_, detail::Header(kBytes, detail::Header::kLargeArray));
  }

  // As BodyMover::move_batch().
  void collector() override {
    checkpoint_.emplace(array_, new_body_.data(), counters_);
    array_.checkpoint = &*checkpoint_;
    write_plain(&checkpoint_, 1);
    array_.forwarding.tag();
    grace_period();
    std::size_t naps = 0;
    if (detail::BodyCopy(*checkpoint_, naps).run()) {
      checkpoint_->swap_bodies();
    } else {
      array_.forwarding.untag();
    }
  }

  void mutator(unsigned index) override {
    for (unsigned step = 0; step < kSteps; ++step) {
      enter_scope(index);
      use_array(index, choose(kLines));
      leave_scope(index);
    }
  }

  void after_all() override {
    for (unsigned index = 0; index < kMutators; ++index) {
      for (unsigned line = 0; line < kLines; ++line) {
        check(array_.forwarding.load().body(), index, line);
      }
    }
  }

 private:
  static constexpr unsigned kLines = 2;
  static constexpr unsigned kSteps = 4;
  static constexpr detail::TypeInfo kBytes = [] {
    detail::TypeInfo type{};
    type.element_bytes = 1;
    return type;
  }();
  using Body = std::array<std::byte, kLines * detail::kCopyLineBytes>;

  static std::byte* word_in(std::byte* body, unsigned index, unsigned line) {
    return body + (line * detail::kCopyLineBytes) + (index * sizeof(std::uint64_t));
  }

  void use_array(unsigned index, unsigned line) {
    const auto word = array_.forwarding.load();
    if (word.is_tagged()) expect(read_plain(&checkpoint_) == 1);
    const unsigned action = choose(8);
    if (action == 0) {
      check(word.body(), index, line);
    } else if (action == 1) {
      increment(detail::pin_body(array_), index, line);
    } else if (!word.is_tagged()) {
      increment(word.body(), index, line);
    } else {
      const detail::BodyPass pass = detail::enter_gate(array_);
      increment(pass.body, index, line);
      if (pass.checkpoint != nullptr) {
        detail::leave_gate(*pass.checkpoint, word_in(pass.body, index, line),
                           sizeof(std::uint64_t));
      }
    }
  }

  void check(std::byte* body, unsigned index, unsigned line) {
    const std::byte* word = word_in(body, index, line);
    expect((body == old_body_.data() ? load(word, relaxed()) : read_plain(word)) ==
           counts_[index][line]);
  }

  void increment(std::byte* body, unsigned index, unsigned line) {
    check(body, index, line);
    const std::uint64_t count = ++counts_[index][line];
    if (body == old_body_.data()) {
      store(word_in(body, index, line), count, relaxed());
    } else {
      write_plain(word_in(body, index, line), count);
    }
  }

  alignas(detail::kCopyLineBytes) Body old_body_;
  alignas(detail::kCopyLineBytes) Body new_body_;
  [[maybe_unused]] std::uint64_t header_ = 0;
  detail::LargeArray array_{old_body_.data(), old_body_.size()};
  detail::Counters counters_;
  std::optional<detail::Checkpoint> checkpoint_;
  std::array<std::array<std::uint64_t, kLines>, kMutators> counts_{};
};

// A snapshot's reads must come before the writes of each thread that enters after its end. Relacy
// never lets a load see a later store, so this looks for the ordering itself.
class SnapshotEnd final : public Scenario {
 public:
  void collector() override {
    write_plain(&has_copied_, 1);
    is_over_ = gate_.try_dismiss(gate_.read());
  }

  void mutator(unsigned /*index*/) override {
    const bool comes_after = is_over_;
    expect(gate_.enter());
    if (comes_after) expect(read_plain(&has_copied_) == 1);
    gate_.leave();
  }

 private:
  detail::Gate gate_;
  std::uint64_t has_copied_ = 0;
  bool is_over_ = false;  // Relacy does not see it, so it orders nothing
};

const Listed<LargeCopy> large_copy("large copy");
const Listed<SnapshotEnd> snapshot_end("end of a snapshot");

}  // namespace
}  // namespace tandem::relacy
