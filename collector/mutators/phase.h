#pragma once

// The phase is the one word by which the collector steers all mutators: it says what their store
// barrier does, and whether their new objects count as live. plans/cycle.cpp advances it.

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "collector/support/invariant.h"

namespace tandem::detail {

// Whether the objects of an allocation buffer must be reached to survive the cycle.
enum class Colour : std::uint8_t { from_space, live };

// Where the collector is in its cycle. A Scope latches the phase at its entry, and keeps it.
//
//   closed <-> idle -> recording -> tracing -> sweeping -> idle
//                   recording <- tracing                 a young trace starts over as a full one
class Phase {
 public:
  enum class Step : std::uint8_t {
    closed,     // there is no Heap
    idle,       // objects may be moving
    recording,  // FromSpace stores are recorded
    tracing,    // and new objects count as live
    sweeping,   // new objects still count as live
  };

  [[nodiscard]] Step step() const { return step_; }
  [[nodiscard]] bool records() const { return step_ == Step::recording || step_ == Step::tracing; }
  [[nodiscard]] Colour colour() const {
    return step_ == Step::tracing || step_ == Step::sweeping ? Colour::live : Colour::from_space;
  }
  // Whether an old slot is logged when a young object is stored in it.
  [[nodiscard]] bool remembers() const { return remembers_; }
  // It changes with each trace, so that a plan can take turns at two logs.
  [[nodiscard]] std::size_t trace_parity() const { return trace_parity_; }
  // Whether the Heap is ending, and opens Scopes only for destructors.
  [[nodiscard]] bool is_closing() const { return is_closing_; }
  // Allocation buffers last for one era (invariant one-colour-buffers).
  [[nodiscard]] std::uint64_t era() const { return era_; }
  // A plan may divide an era into turns, so that threads drop their buffers and slot streams.
  [[nodiscard]] std::uint64_t turn() const { return turn_; }
  [[nodiscard]] bool has_turns_left() const { return turn() + 2 < (1U << kTurnBits); }

  [[nodiscard]] Phase then(Step next) const {
    check_invariant(may_become(next), "phase-order");
    Phase phase = *this;
    phase.step_ = next;
    if (phase.colour() != colour() || next == Step::closed) phase = phase.in_next_era();
    if (next == Step::tracing) phase.trace_parity_ = !trace_parity_;
    if (next == Step::closed) phase.remembers_ = phase.is_closing_ = false;
    return phase;
  }

  [[nodiscard]] Phase remembering(bool remembers) const {
    Phase phase = *this;
    phase.remembers_ = remembers;
    return phase;
  }

  [[nodiscard]] Phase closing() const {
    Phase phase = *this;
    phase.is_closing_ = true;
    return phase;
  }

  [[nodiscard]] Phase in_next_era() const {
    Phase phase = *this;
    ++phase.era_;
    phase.turn_ = 0;
    return phase;
  }

  [[nodiscard]] Phase in_next_turn(bool has_other_parity) const {
    Phase phase = *this;
    ++phase.turn_;
    phase.trace_parity_ = trace_parity_ != has_other_parity;
    return phase;
  }

  // As whole words, which GCC does not see for itself.
  bool operator==(const Phase& other) const {
    return std::bit_cast<std::uint64_t>(*this) == std::bit_cast<std::uint64_t>(other);
  }

 private:
  [[nodiscard]] bool may_become(Step next) const {
    switch (step_) {
      case Step::idle: return next == Step::recording || next == Step::closed;
      case Step::recording: return next == Step::tracing;
      case Step::tracing: return next == Step::sweeping || next == Step::recording;
      case Step::sweeping:
      case Step::closed: return next == Step::idle;
    }
    return false;
  }

  static constexpr int kTurnBits = 13;

  std::uint64_t era_ : 40 = 0;
  std::uint64_t turn_ : kTurnBits = 0;
  bool is_closing_ : 1 = false;
  bool remembers_ : 1 = false;
  bool trace_parity_ : 1 = false;
  Step step_ : 8 = Step::closed;
};

// The collector writes it, or the Heap's owner while there is no collector.
class PhaseWord {
 public:
  // Acquire, to see the Heap behind `idle` and the cleared marks behind `tracing`.
  [[nodiscard]] Phase load() const { return phase_.load(std::memory_order_acquire); }

  void advance(Phase::Step next) {
    set(load().then(next));
    fire_probe(next);
  }

  void set_remembering(bool remembers) { set(load().remembering(remembers)); }
  void start_closing() { set(load().closing()); }

  // Makes later Scopes drop their threads' buffers.
  void start_era() { set(load().in_next_era()); }

  void start_turn() { set(load().in_next_turn(false)); }
  void start_turn_with_other_log() { set(load().in_next_turn(true)); }

 private:
  void set(Phase phase);
  static void fire_probe(Phase::Step step);

  std::atomic<Phase> phase_{Phase{}};
};

extern constinit PhaseWord current_phase;

}  // namespace tandem::detail
