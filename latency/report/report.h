#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "latency/measure/histogram.h"
#include "latency/run/row.h"

namespace tandem::latency {

// In all of these, the rows of one workload must be next to each other.

// Tables, goals and failures, for a terminal of 120 columns.
std::string summary_text(std::span<const Row> rows);

// Bar charts of latency and own stalls, as wide.
std::string histograms_text(std::span<const Row> rows);

std::string json_text(std::span<const Row> rows);

// HdrHistogram's percentile distribution, in microseconds.
std::string hgrm_text(const Histogram& histogram);

// A gnuplot script, data included, that writes the latency-by-percentile plot to stdout as a PNG.
std::string plot_script(std::span<const Row> rows);

// Writes results.json, the .hgrm files, latency.gp and last, through gnuplot, latency.png.
void write_files(std::span<const Row> rows, const std::filesystem::path& directory);

}  // namespace tandem::latency
