#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "latency/report/figures.h"
#include "latency/report/report.h"

namespace tandem::latency {
namespace {

using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json figures_json(const Figures& figures) {
  Json json;
  for (const FigureDefinition& figure : figure_definitions()) {
    json[std::string(figure.name)] = or_null(figures.*figure.field);
  }
  return json;
}

Json row_json(std::span<const Row> rows, const Row& row) {
  Json checksum;
  Json runs = Json::array();
  for (const Measurement& run : row.runs) {
    runs.push_back(figures_json(figures_of(run)));
    if (run.checksum) checksum = fmt::format("{:016x}", *run.checksum);
  }
  return {{"workload", row.workload().name},
          {"manager", row.manager->name},
          {"threads", row.spec.threads},
          {"shrink", 1U << row.spec.halvings},
          {"one_core", row.spec.one_core},
          {"heap_limit_mib", row.spec.caps_heap ? Json(row.spec.heap_bytes() / kMiB) : Json()},
          {"rate", row.spec.window.rate},
          {"stall_threshold_us", to_micros(row.spec.window.stall_threshold)},
          {"failure", or_null(row.failure)},
          {"checksum", checksum},
          {"rate_against_jemalloc", or_null(rate_against_jemalloc(rows, row))},
          {"median", figures_json(medians_of(row))},
          {"runs", runs}};
}

}  // namespace

std::string json_text(std::span<const Row> rows, const Findings& findings) {
  Json json = {{"cpus", std::thread::hardware_concurrency()},
               {"notes", findings.notes},
               {"rows", Json::array()},
               {"goals", Json::array()}};
  for (const Row& row : rows) json["rows"].push_back(row_json(rows, row));
  for (const Goal& goal : findings.goals) {
    json["goals"].push_back({{"workload", goal.workload},
                             {"figure", goal.figure},
                             {"measured", goal.measured},
                             {goal.bound == Bound::at_least ? "at_least" : "at_most", goal.limit},
                             {"met", goal.met()}});
  }
  // A failure may quote an environment value, which need not be UTF-8.
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace tandem::latency
