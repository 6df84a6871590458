#include "latency/managers/managers.h"

#include <array>
#include <vector>

#include "latency/peers/peers.h"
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
bool has_checksum(const Workload& workload) { return workload.has_checksum(); }
bool shares_index(const Workload& workload) { return workload.shares_index(); }
bool shares_nothing(const Workload& workload) {
  return has_checksum(workload) && !shares_index(workload);
}
bool moves_array(const Workload& workload) { return workload.moves_array(); }
bool does_work(const Workload& workload) { return !is_control(workload); }

Measurement measure_plan(const RunSpec& spec, Plan plan) {
  return moves_array(*spec.workload) ? measure_concurrent_moves(spec, plan)
                                     : measure_tandem(spec, plan);
}

Measurement on_default_plan(const RunSpec& spec) { return measure_plan(spec, Options().plan); }

template <Plan kPlan>
Measurement on_plan(const RunSpec& spec) {
  return measure_plan(spec, kPlan);
}

Measurement measure_reference(const RunSpec& spec) {
  return shares_index(*spec.workload) ? measure_undisturbed_readers(spec) : measure_jemalloc(spec);
}

constexpr Manager kNoManager = {"none", true, is_control, measure_control};
constexpr Manager kReference = {"reference", false, has_checksum, measure_reference};

constexpr std::array kManagers = {
    Manager{kJemalloc, true, shares_nothing, measure_jemalloc},
    Manager{kJemallocHuge, false, shares_nothing, measure_jemalloc_huge},
    Manager{kMimalloc, false, shares_nothing, measure_mimalloc, prepare_mimalloc},
    Manager{kTcmalloc, false, shares_nothing, measure_tcmalloc, prepare_tcmalloc},
    Manager{"shared_ptr", false, shares_nothing, measure_shared_ptr},
    Manager{kAtomicSharedPtr, true, shares_index, measure_atomic_shared_ptr},
    Manager{kLiburcu, true, shares_index, measure_liburcu},
    Manager{kBoehm, true, has_checksum, measure_boehm},
    Manager{kTandem, true, does_work, on_default_plan},
    Manager{kTandemMoving, false, does_work, on_plan<Plan::moving>},
    Manager{"tandem-generational", false, does_work, on_plan<Plan::generational>},
    Manager{kTandemNonMoving, false, has_checksum, on_plan<Plan::non_moving>},
    Manager{"blocking-copy", true, moves_array, measure_blocking_moves},
};

}  // namespace

std::span<const Manager> all_managers() {
  static const std::vector<Manager> managers = [] {
    std::vector<Manager> all(kManagers.begin(), kManagers.end());
    for (const Manager& peer : peer_managers()) all.push_back(peer);
    return all;
  }();
  return managers;
}

const Manager& no_manager() { return kNoManager; }

const Manager& reference_manager() { return kReference; }

}  // namespace tandem::latency
