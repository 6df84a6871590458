#include "latency/measure/mmu.h"

#include <algorithm>

namespace tandem::latency {

std::optional<double> minimum_utilisation(std::span<const Pause> pauses, Nanos run_length,
                                          Nanos window) {
  if (run_length < window) return std::nullopt;
  // Some worst window begins where a pause does. One that overhangs the end of the run holds no
  // more than the run's last window, so it needs no special case.
  Nanos worst{};
  Nanos begun{};  // The whole length of the pauses in [first, next).
  auto next = pauses.begin();
  for (const Pause& first : pauses) {
    const Nanos end = first.start + window;
    for (; next != pauses.end() && next->start < end; ++next) begun += next->length;
    const Pause& last = *(next - 1);
    const Nanos overhang = std::max(Nanos{}, last.start + last.length - end);
    worst = std::max(worst, begun - overhang);
    begun -= first.length;
  }
  return to_seconds(window - worst) / to_seconds(window);
}

}  // namespace tandem::latency
