#include "latency/goals/campaign.h"

#include <algorithm>
#include <stdexcept>

#include "latency/goals/judge.h"
#include "latency/report/figures.h"

namespace tandem::latency {
namespace {

bool contains(const auto& items, const auto& item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

const Workload& workload_named(std::string_view name) {
  return *std::ranges::find(all_workloads(), name, &Workload::name);
}

}  // namespace

Campaign::Campaign(const Settings& settings, std::vector<const Manager*> managers)
    : settings_(settings), managers_(std::move(managers)) {
  // Unless they were named, the other plans are there only as the default plan's rivals.
  for (const Manager* manager : managers_) {
    if (!manager->is_tandem()) {
      peers_.push_back(manager);
    } else if (manager->name == kTandem || !settings.managers.empty()) {
      tandems_.push_back(manager);
    }
  }
  for (const Comparison& comparison : goal_table()) consider(comparison);
  if (comparisons_.empty() || tandems_.empty()) {
    throw std::invalid_argument(
        "--goals: no goal is left; --managers needs tandem and what the chosen rows compare it "
        "with, and the workloads must be in those rows");
  }
}

void Campaign::consider(const Comparison& comparison) {
  if (!settings_.chooses_row(comparison.row)) return;
  if (!settings_.workloads.empty() && !contains(settings_.workloads, comparison.trial.workload)) {
    return;
  }
  std::vector<const Manager*> rivals = managers_;
  std::erase_if(rivals, [&](auto* peer) { return !contains(comparison.rivals, peer->name); });
  if (rivals.empty() && !comparison.rivals.empty()) return;

  comparisons_.push_back(comparison);
  need(comparison.baseline, rivals.empty() ? tandems_ : rivals);
  need(comparison.trial, tandems_);
  if (comparison.trial.load == Load::open && !settings_.rate) need_pace(comparison.trial.pace);
  if (comparison.trial.load == Load::safe) need({comparison.trial.pace}, tandems_);
}

void Campaign::need(const Trial& trial, const std::vector<const Manager*>& managers) {
  auto entry = std::ranges::find(entries_, trial, &Entry::trial);
  if (entry == entries_.end()) {
    entries_.push_back({trial, name_of(trial), workload_named(trial.workload)});
    entry = entries_.end() - 1;
    entry->workload.name = entry->name;
    if (trial.load == Load::tight) entry->workload.heap_bytes = entry->workload.heap_bytes / 5 * 3;
  }
  for (const Manager* manager : managers) {
    if (manager->runs(entry->workload) && !contains(entry->managers, manager)) {
      entry->managers.push_back(manager);
    }
  }
}

void Campaign::need_pace(std::string_view workload) {
  const bool has_peer = std::ranges::any_of(
      peers_, [&](const Manager* peer) { return peer->runs(workload_named(workload)); });
  need({workload}, has_peer ? peers_ : tandems_);
}

void Campaign::add_rows(const Entry& entry) {
  const Nanos window = settings_.full ? entry.workload.full_window : goal_window(entry.workload);
  RunSpec spec = settings_.spec_for(entry.workload, window);
  spec.window.rate = entry.workload.rate;
  if (entry.trial.load == Load::open) {
    spec.window.rate = settings_.rate.value_or(half_of_best_rate(entry.trial.pace, rows_));
  }
  if (entry.workload.shares_index()) spec.threads = std::max(spec.threads, 2U);
  spec.caps_heap = entry.trial.load != Load::uncapped;
  spec.one_core |= entry.trial.load == Load::one_core;
  spec.times_collector = std::ranges::any_of(comparisons_, [&](const Comparison& comparison) {
    return (comparison.trial == entry.trial || comparison.baseline == entry.trial) &&
           (comparison.quantity == Quantity::cycle_time ||
            comparison.quantity == Quantity::copy_rate);
  });
  for (const Manager* manager : entry.managers) {
    if (entry.trial.load == Load::safe)
      spec.window.rate = safe_rate(entry.trial.pace, manager->name, rows_);
    rows_.push_back({spec, manager});
  }
}

void Campaign::run(const Schedule& schedule) {
  for (const bool open : {false, true}) {
    const std::size_t done = rows_.size();
    // The runs that are compared follow one another closely, and so meet the same machine.
    for (const Workload& workload : all_workloads()) {
      for (const Entry& entry : entries_) {
        if (entry.trial.workload == workload.name && entry.trial.pace.empty() != open)
          add_rows(entry);
      }
    }
    run_rows(std::span(rows_).subspan(done), schedule);
  }
}

std::vector<Goal> Campaign::goals() const {
  std::vector<Goal> goals;
  for (const Comparison& comparison : comparisons_) {
    for (const Manager* tandem : tandems_) {
      if (!tandem->runs(workload_named(comparison.trial.workload))) continue;
      if (contains(comparison.rivals, tandem->name)) continue;
      goals.push_back(judge(comparison, tandem->name, rows_));
    }
  }
  return goals;
}

std::vector<std::string> Campaign::caveats() const {
  if (settings_.shrink > 1) return {"The workloads are shrunk, so these figures decide nothing."};
  std::vector<std::string> caveats;
  for (const Entry& entry : entries_) {
    // These leave too little garbage for a collection to be expected.
    const Workload& workload = entry.workload;
    if (workload.shares_index() || workload.fragments() || workload.family == Family::chase)
      continue;
    std::string names;
    for (const Manager* manager : entry.managers) {
      const Row* row = find_row(rows_, entry.name, manager->name);
      const bool collects = manager->is_tandem() || contains(kOtherCollectors, manager->name);
      if (collects && row != nullptr && medians_of(*row).collections < 1) {
        (names += ' ') += manager->name;
      }
    }
    if (!names.empty())
      caveats.push_back(entry.name + ": most windows had no collection by" + names);
  }
  return caveats;
}

}  // namespace tandem::latency
