#include "latency/goals/table.h"

#include <utility>

namespace tandem::latency {
namespace {

using Table = std::vector<Comparison>;
using Rivals = std::vector<std::string_view>;

Rivals other_collectors() { return {kOtherCollectors.begin(), kOtherCollectors.end()}; }

Trial paced(std::string_view workload, std::string_view pace) {
  return {workload, Load::open, pace};
}

Rivals mallocs() { return {kJemallocHuge, kMimalloc, kTcmalloc}; }

// The workloads on which Tandem is set against the best malloc, and the least rate over that one's.
constexpr std::array<std::pair<std::string_view, double>, 5> kAgainstMalloc = {
    {{"ring", 1.2}, {"trees", 3.5}, {"cache", 1.1}, {"bigarray-64m", 1.2}, {"churn", 1}}};

void add_rate(Table& table, std::string_view row, std::string_view workload, const Rivals& rivals,
              double least) {
  table.push_back({row, Quantity::rate, {workload}, {workload}, rivals, Bound::at_least, least});
}

// malloc has neither a cap nor a thread of its own, so its plain closed loop serves every load.
void add_mallocs(Table& table) {
  const auto add = [&](std::string_view row, Quantity quantity, Load load, Bound bound,
                       double limit) {
    for (const auto& [workload, least_rate] : kAgainstMalloc) {
      table.push_back({row, quantity, {workload, load}, {workload}, mallocs(), bound, limit});
    }
  };
  for (const auto& [workload, least_rate] : kAgainstMalloc) {
    add_rate(table, "rate", workload, mallocs(), least_rate);
  }
  add_rate(table, "rate", "trees-kept", {kJemallocHuge}, 3);
  add_rate(table, "rate", "bigarray-1g", {kJemallocHuge}, 1.4);
  add("cpu", Quantity::cpu, Load::closed, Bound::at_most, 1);
  add("rss", Quantity::peak_rss, Load::closed, Bound::at_most, 2);
  add("uncapped", Quantity::cpu, Load::uncapped, Bound::at_most, 1);
  add("uncapped", Quantity::peak_rss, Load::uncapped, Bound::at_most, 2);
  add("one-core", Quantity::rate, Load::one_core, Bound::at_least, 0.9);
}

void add_shared_core(Table& table) {
  for (const auto& [workload, least_rate] : kAgainstMalloc) {
    const Trial trial = {workload, Load::one_core};
    table.push_back({"one-core", Quantity::slowest_operation, trial, trial, {}, Bound::at_most, 1});
    table.push_back({"one-core", Quantity::utilisation, trial, trial, {}, Bound::at_least, 0.5});
  }
}

void add_rates(Table& table) {
  constexpr std::array kMakeGarbage = {"ring",         "trees",       "trees-kept", "cache",
                                       "bigarray-64m", "bigarray-1g", "churn"};
  for (const char* workload : kMakeGarbage) {
    add_rate(table, "plans", workload, {kTandemMoving, kTandemNonMoving}, 0.9);
  }
  for (const char* workload : kMakeGarbage) {
    add_rate(table, "collectors", workload, other_collectors(), 1.1);
  }
  add_rate(table, "collectors", "shared-readers", other_collectors(), 1.1);
  add_rate(table, "collectors", "chase", other_collectors(), 1.1);
  add_rate(table, "readers", "shared-readers", {kAtomicSharedPtr}, 5);
  add_rate(table, "readers", "shared-readers", {kLiburcu}, 0.9);
  add_rate(table, "chase", "chase", {kJemallocHuge}, 0.97);
}

void add_open_loops(Table& table) {
  constexpr std::array kOpen = {"ring", "trees-kept", "cache", "bigarray-64m"};
  for (const char* workload : kOpen) {
    const Trial open = paced(workload, workload);
    table.push_back({"tail", Quantity::p99_99, open, open, {kJemallocHuge}, Bound::at_most, 1.25});
    table.push_back(
        {"tail", Quantity::own_stall, open, open, other_collectors(), Bound::at_most, 1});
  }
  for (const char* workload : kOpen) {
    const Trial open = paced(workload, workload);
    const Trial tight = {workload, Load::tight};
    table.push_back({"admission", Quantity::admission_waits, open, open, {}, Bound::at_most, 0});
    table.push_back({"admission", Quantity::rate, tight, {workload}, {}, Bound::at_least, 0.7});
  }
}

void add_sizes(Table& table) {
  const auto add = [&](std::string_view row, Quantity quantity, Trial large, Trial small,
                       double most) {
    table.push_back({row, quantity, large, small, {}, Bound::at_most, most});
  };
  const Trial ring = paced("ring", "ring");
  const Trial large_ring = paced("ring-10x", "ring");
  const Trial trees = paced("trees-kept", "trees-kept");
  const Trial large_trees = paced("trees-kept-10x", "trees-kept");
  const Trial moves = {"bigmove-1g"};
  add("scale", Quantity::own_stall, large_ring, ring, 2);
  add("scale", Quantity::own_stall, large_trees, trees, 2);
  add("scale", Quantity::own_stall, paced("bigarray-1g", "bigarray-1g"),
      paced("bigarray-1m", "bigarray-1g"), 2);
  add("scale", Quantity::own_stall, moves, {"bigmove-1m"}, 2);
  add("scale", Quantity::p99_99, moves, {"bigmove-1m"}, 2);
  table.push_back({"copy", Quantity::copy_rate, moves, moves, {}, Bound::at_least, 0.5});
  add("cycle", Quantity::cycle_time, large_ring, ring, 12);
  add("cycle", Quantity::cycle_time, large_trees, trees, 12);
}

void add_memory(Table& table) {
  const auto add = [&](Quantity quantity, Trial trial, double most) {
    table.push_back({"memory", quantity, trial, trial, {}, Bound::at_most, most});
  };
  add(Quantity::rss_unasked, {"frag"}, 1.5);
  add(Quantity::rss_compacted, {"frag"}, 1.25);
  add(Quantity::rss_compacted, {"frag-mixed"}, 1.25);
}

void add_guarantee(Table& table) {
  for (const char* workload : {"ring", "trees", "trees-kept", "cache", "churn", "bigarray-64m"}) {
    const Trial safe = {workload, Load::safe, workload};
    table.push_back({"guarantee", Quantity::admission_waits, safe, safe, {}, Bound::at_most, 0});
    table.push_back(
        {"guarantee", Quantity::sustainable_share, {workload}, {workload}, {}, Bound::at_most, 2});
  }
}

}  // namespace

std::vector<Comparison> goal_table() {
  Table table;
  add_mallocs(table);
  add_shared_core(table);
  add_rates(table);
  add_open_loops(table);
  add_sizes(table);
  add_memory(table);
  add_guarantee(table);
  return table;
}

Nanos goal_window(const Workload& workload) {
  using namespace std::chrono_literals;
  switch (workload.family) {
    case Family::shared_readers:
    case Family::chase: return 250ms;
    case Family::cache: return 1500ms;
    case Family::trees:
    case Family::trees_kept: return workload.multiple > 1 ? 1500ms : 500ms;
    case Family::ring: return workload.multiple > 1 ? 1500ms : 700ms;
    default: return workload.default_window;
  }
}

}  // namespace tandem::latency
