#pragma once

#include <deque>
#include <string>
#include <vector>

#include "latency/goals/table.h"
#include "latency/run/schedule.h"
#include "latency/settings.h"

namespace tandem::latency {

// The runs of --goals: those that the chosen comparisons need, each once.
class Campaign {
 public:
  // Throws std::invalid_argument if the settings leave no comparison to make with these managers.
  Campaign(const Settings& settings, std::vector<const Manager*> managers);

  // The closed loops go first, since they set the pace of the open ones.
  void run(const Schedule& schedule);

  // They point into this object.
  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  [[nodiscard]] std::vector<Goal> goals() const;
  [[nodiscard]] std::vector<std::string> caveats() const;

 private:
  struct Entry {
    Trial trial;
    std::string name;
    Workload workload;
    std::vector<const Manager*> managers{};
  };

  void consider(const Comparison& comparison);
  void need(const Trial& trial, const std::vector<const Manager*>& managers);
  void need_pace(std::string_view workload);
  void add_rows(const Entry& entry);

  const Settings& settings_;
  std::vector<const Manager*> managers_;
  std::vector<const Manager*> tandems_;  // Those that are judged.
  std::vector<const Manager*> peers_;
  std::vector<Comparison> comparisons_;
  std::deque<Entry> entries_;
  std::vector<Row> rows_;
};

}  // namespace tandem::latency
