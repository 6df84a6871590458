#include "latency/managers/managers.h"

#include <array>

#include "latency/run/crew.h"

namespace tandem::latency {
namespace {

// Keeps one more core busy, as a collector would: a hypervisor takes more from a busy machine.
class BusyNeighbour final : public Subject {
 public:
  void during_window(const std::atomic<bool>& open) override {
    while (open) {
    }
  }
};

Measurement measure_control(const RunSpec& spec) {
  BusyNeighbour neighbour;
  return run_crew(spec, neighbour, [](unsigned /*index*/, Worker& worker) {
    worker.measure([](std::uint64_t) {}, [](std::uint64_t) { return false; });
  });
}

bool is_control(const Workload& workload) { return workload.family == Family::control; }
bool allocates(const Workload& workload) { return workload.has_checksum(); }
bool moves_array(const Workload& workload) { return workload.moves_array(); }
bool does_either(const Workload& workload) { return !is_control(workload); }

Measurement measure_either(const RunSpec& spec) {
  return moves_array(*spec.workload) ? measure_concurrent_moves(spec) : measure_tandem(spec);
}

constexpr Manager kNoManager = {"none", true, is_control, measure_control};

constexpr std::array kManagers = {
    Manager{kJemalloc, true, allocates, measure_jemalloc},
    Manager{"shared_ptr", false, allocates, measure_shared_ptr},
    Manager{kBoehm, true, allocates, measure_boehm},
    Manager{kTandem, true, does_either, measure_either},
    Manager{"tandem-non-moving", false, allocates, measure_tandem_non_moving},
    Manager{"blocking-copy", true, moves_array, measure_blocking_moves},
};

}  // namespace

std::span<const Manager> all_managers() { return kManagers; }

const Manager& no_manager() { return kNoManager; }

}  // namespace tandem::latency
