#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "latency/report/figures.h"

namespace tandem::latency {

// Three digits and a unit. Like the others, it gives "-" for an absent figure.
std::string duration_text(Figure micros);
std::string count_text(Figure count);
std::string decimal_text(Figure value, int decimals);

using Cells = std::vector<std::string>;

// Lines up the cells in columns: the first `left_columns` to the left, the rest to the right.
std::string table_text(const std::vector<Cells>& lines, std::size_t left_columns);

}  // namespace tandem::latency
