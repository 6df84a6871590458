// TraceEnding, whose orders are all relaxed: lock() against the end of a trace.

// clang-format off
#include "stress/relacy/redirect.h"
// clang-format on

#include "collector/trace/trace_ending.h"

namespace tandem::relacy {
namespace {

// One object that only a weak cell names. Whoever locks it must find it kept, and once a lock() has
// failed it must not be kept. One relaxed word stands for the execution streams.
class EndOfTrace final : public Scenario {
 public:
  EndOfTrace() { ending_.open(); }

  // As Tracer::mark_to_end().
  void collector() override {
    for (;; ending_.open()) {
      drain();
      ending_.declare();
      grace_period();
      if (!drain() && ending_.try_finish()) return;
    }
  }

  // As WeakReferences::lock().
  void mutator(unsigned index) override {
    for (unsigned turn = 0; turn < 2; ++turn) {
      enter_scope(index);
      if (choose(2) == 0) {
        if (load(&mark_, relaxed()) != 0) {
          was_locked_ = true;
        } else if (ending_.try_reopen()) {
          store(&recorded_, 1, relaxed());
          was_locked_ = true;
        } else {
          was_refused_ = true;
        }
      }
      leave_scope(index);
    }
  }

  void after_all() override {
    expect(is_kept_ == was_locked_);
    expect(!(is_kept_ && was_refused_));
  }

 private:
  bool drain() {
    if (is_kept_ || load(&recorded_, relaxed()) == 0) return false;
    store(&mark_, 1, relaxed());
    is_kept_ = true;
    return true;
  }

  detail::TraceEnding ending_;
  std::uint64_t mark_ = 0;
  std::uint64_t recorded_ = 0;
  // Outside the simulation.
  bool is_kept_ = false;
  bool was_locked_ = false;
  bool was_refused_ = false;
};

const Listed<EndOfTrace> end_of_trace("end of a trace");

}  // namespace
}  // namespace tandem::relacy
