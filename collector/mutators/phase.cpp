#include "collector/mutators/phase.h"

#include "arch/linux/probes.h"
#include "collector/mutators/grace_periods.h"

namespace tandem::detail {

// Release pairs with load(). A Scope looks at the phase only if the sequence has changed. One that
// enters between the two steps keeps its thread's last phase, as a longer Scope would have.
void PhaseWord::set(Phase phase) {
  phase_.store(phase, std::memory_order_release);
  grace_periods.advance_sequence();
}

// Not inlined, so that each probe has one address.
[[gnu::noinline]] void PhaseWord::fire_probe(Phase::Step step) {
  switch (step) {
    case Phase::Step::closed: TANDEM_PROBE(phase_closed); return;
    case Phase::Step::idle: TANDEM_PROBE(phase_idle); return;
    case Phase::Step::recording: TANDEM_PROBE(phase_recording); return;
    case Phase::Step::tracing: TANDEM_PROBE(phase_tracing); return;
    case Phase::Step::sweeping: TANDEM_PROBE(phase_sweeping); return;
  }
}

}  // namespace tandem::detail
