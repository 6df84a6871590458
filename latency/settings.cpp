#include "latency/settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "latency/goals/table.h"
#include "latency/managers/managers.h"

namespace tandem::latency {
namespace {

bool is_chosen(const auto& item, const std::vector<std::string>& names, bool full) {
  if (names.empty()) return full || item.in_default_run;
  return std::ranges::find(names, item.name) != names.end();
}

// libgc seldom collects in so short a run of cache, which would flatter it and cost a quarter of
// the minute.
bool is_left_out(const Workload& workload, const Manager& manager, const Settings& settings) {
  const bool default_run =
      settings.workloads.empty() && settings.managers.empty() && !settings.full;
  return default_run && workload.family == Family::cache && manager.name == kBoehm;
}

RunSpec spec_for(const Workload& workload, const Settings& settings) {
  return settings.spec_for(workload,
                           settings.full ? workload.full_window : workload.default_window);
}

bool is_rival_in(const Comparison& goal, const Manager& manager) {
  return std::ranges::count(goal.rivals, manager.name) > 0;
}

bool is_rival(const Manager& manager) {
  return std::ranges::any_of(goal_table(),
                             [&](const Comparison& goal) { return is_rival_in(goal, manager); });
}

bool is_chosen_manager(const Manager& manager, const Settings& settings) {
  if (!settings.goals || !settings.managers.empty()) {
    return is_chosen(manager, settings.managers, settings.full);
  }
  // It is not Shenandoah's default mode, and would add an eighth to the time.
  if (manager.name == kGenerationalShenandoah && !settings.full) return false;
  return manager.name == kTandem || std::ranges::any_of(goal_table(), [&](const Comparison& goal) {
           if (!settings.chooses_row(goal.row)) return false;
           // Every peer has a say in the pace of an open loop.
           return goal.trial.load == Load::open ? is_rival(manager) && !manager.is_tandem()
                                                : is_rival_in(goal, manager);
         });
}

}  // namespace

std::vector<const Manager*> choose_managers(const Settings& settings,
                                            std::vector<std::string>& notes) {
  std::vector<const Manager*> managers;
  for (const Manager& manager : all_managers()) {
    if (!is_chosen_manager(manager, settings)) continue;
    if (manager.prepare != nullptr) {
      const auto [installed, note] = manager.prepare();
      notes.push_back(fmt::format("{}{}: {}", manager.name, installed ? "" : " is skipped", note));
      if (!installed) continue;
    }
    managers.push_back(&manager);
  }
  return managers;
}

std::vector<Row> choose_rows(const Settings& settings) {
  std::vector<Row> rows = {{spec_for(all_workloads().front(), settings), &no_manager()}};
  for (const Workload& workload : all_workloads()) {
    if (!is_chosen(workload, settings.workloads, settings.full)) continue;
    for (const Manager& manager : all_managers()) {
      if (manager.runs(workload) && is_chosen(manager, settings.managers, settings.full) &&
          !is_left_out(workload, manager, settings)) {
        rows.push_back({spec_for(workload, settings), &manager});
      }
    }
  }

  for (const std::string& name : settings.workloads) {
    if (std::ranges::none_of(rows, [&](const Row& row) { return row.workload().name == name; })) {
      throw std::invalid_argument(fmt::format("none of the chosen managers runs {}", name));
    }
  }
  for (const std::string& name : settings.managers) {
    if (std::ranges::none_of(rows, [&](const Row& row) { return row.manager->name == name; })) {
      throw std::invalid_argument(fmt::format("{} runs none of the chosen workloads", name));
    }
  }
  return rows;
}

}  // namespace tandem::latency
