#include "collector/telemetry/waits.h"

#include "arch/linux/probes.h"
#include "collector/support/invariant.h"
#include "collector/telemetry/wait_histogram.h"
#include "tandem/abi/thread_state.h"

namespace tandem::detail {
namespace {

constinit std::array<WaitHistogram, kWaitKinds> wait_histograms;
constinit thread_local arch::Duration waited_so_far{};

TraceEvent trace_event_for(Wait wait) {
  using enum TraceEvent::Kind;
  switch (wait) {
    case Wait::admission: return {imposed_wait, "admission wait"};
    case Wait::brake: return {imposed_wait, "brake wait"};
    case Wait::commit: return {imposed_wait, "commit wait"};
    case Wait::attach: return {imposed_wait, "attach wait"};
    case Wait::collect: return {requested_wait, "collect wait"};
    case Wait::compact: return {requested_wait, "compact wait"};
    case Wait::drain: return {requested_wait, "drain wait"};
    case Wait::errand: return {requested_wait, "errand wait"};
    case Wait::cycle: return {cycle, "cycle"};
    case Wait::grace_period: return {grace_period, "grace period"};
    case Wait::budget: break;
  }
  return {step, "budget sleep"};
}

// A probe's name is a token, so each wait needs a site of its own.
#define TANDEM_PROBES_OF(name)                  \
  case Wait::name:                              \
    if (is_over) {                              \
      TANDEM_PROBE_WITH(name##_end, length_ns); \
    } else {                                    \
      TANDEM_PROBE(name##_begin);               \
    }                                           \
    return

// Not inlined, so that each probe has one address.
// NOLINTNEXTLINE(readability-function-cognitive-complexity,readability-function-size): a table
[[gnu::noinline]] void fire_wait_probe(Wait wait, bool is_over, std::int64_t length_ns) {
  switch (wait) {
    TANDEM_PROBES_OF(admission);
    TANDEM_PROBES_OF(brake);
    TANDEM_PROBES_OF(commit);
    TANDEM_PROBES_OF(attach);
    TANDEM_PROBES_OF(collect);
    TANDEM_PROBES_OF(compact);
    TANDEM_PROBES_OF(drain);
    TANDEM_PROBES_OF(errand);
    TANDEM_PROBES_OF(cycle);
    TANDEM_PROBES_OF(grace_period);
    TANDEM_PROBES_OF(budget);
  }
}

#undef TANDEM_PROBES_OF

}  // namespace

WaitHistogram& histogram_of(Wait wait) { return wait_histograms[static_cast<std::size_t>(wait)]; }

void clear_wait_histograms() {
  for (WaitHistogram& histogram : wait_histograms) histogram.clear();
}

TimedWait::TimedWait(Wait wait) noexcept
    : wait_(wait), total_before_(waited_so_far), span_(trace_event_for(wait)) {
  // Committing memory waits for the kernel, and not for another thread.
  check_invariant(this_thread.scope_depth == 0 || wait == Wait::brake || wait == Wait::commit,
                  "bounded-brake");
  fire_wait_probe(wait_, false, 0);
}

TimedWait::~TimedWait() {
  const arch::Duration length = span_.finish();
  waited_so_far = total_before_ + length;
  histogram_of(wait_).add(length);
  fire_wait_probe(wait_, true, length.count());
}

arch::Duration TimedWait::total_of_this_thread() { return waited_so_far; }

}  // namespace tandem::detail
