#include "latency/report/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace tandem::latency {
namespace {

// Each unit is a thousand of the one before. Values in the first are whole numbers.
std::string scaled(double value, std::initializer_list<std::string_view> units) {
  const auto* unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  int decimals = 0;
  if (unit != units.begin() && value < 99.95) decimals = value < 9.995 ? 2 : 1;
  return fmt::format("{:.{}f}{}", value, decimals, *unit);
}

}  // namespace

std::string duration_text(Figure micros) {
  return micros ? scaled(*micros * 1000, {"ns", "us", "ms", "s"}) : "-";
}

std::string count_text(Figure count) { return count ? scaled(*count, {"", "k", "M", "G"}) : "-"; }

std::string decimal_text(Figure value, int decimals) {
  return value ? fmt::format("{:.{}f}", *value, decimals) : "-";
}

std::string table_text(const std::vector<Cells>& lines, std::size_t left_columns) {
  std::vector<std::size_t> widths;
  for (const Cells& cells : lines) {
    widths.resize(std::max(widths.size(), cells.size()));
    for (std::size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  std::string text;
  for (const Cells& cells : lines) {
    std::string line;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::string padding(widths[i] - cells[i].size(), ' ');
      line += (i < left_columns ? cells[i] + padding : padding + cells[i]) + "  ";
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

}  // namespace tandem::latency
