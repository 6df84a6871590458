#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "latency/measure/histogram.h"
#include "latency/report/goal.h"
#include "latency/run/row.h"

namespace tandem::latency {

// What a report says beside its rows.
struct Findings {
  std::vector<Goal> goals;
  std::vector<std::string> notes;
};

// In all of these, the rows of one workload must be next to each other.

// Tables, goals and failures, for a terminal of 120 columns.
std::string summary_text(std::span<const Row> rows, const Findings& findings = {});

// Bar charts of latency and own stalls, as wide.
std::string histograms_text(std::span<const Row> rows);

std::string json_text(std::span<const Row> rows, const Findings& findings = {});

// A gnuplot script, data included, that writes the latency-by-percentile plot to stdout as a PNG.
std::string plot_script(std::span<const Row> rows);

// Likewise, a bar for each goal.
std::string goal_plot_script(std::span<const Goal> goals);

// Throws std::system_error if it cannot.
void write_file(const std::filesystem::path& path, const std::string& text);

// Writes results.json, the .hgrm files and last the plots, through gnuplot, with their scripts.
void write_files(std::span<const Row> rows, const std::filesystem::path& directory,
                 const Findings& findings = {});

}  // namespace tandem::latency
