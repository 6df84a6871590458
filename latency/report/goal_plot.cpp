#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "latency/report/report.h"

namespace tandem::latency {
namespace {

constexpr double kWidestMargin = 16;

// Labels are made of the built-in names alone, and are read as data.
constexpr std::string_view kGoalScript = R"(set terminal pngcairo noenhanced size 1100,{} font ',10'
set title 'Each figure against its goal. To the right of the line, the goal is met.'
set logscale x 2
set xrange [1.0/{}:{}]
set xtics ('1/16' 0.0625, '1/4' 0.25, '1/2' 0.5, 'goal' 1, '2' 2, '4' 4, '16' 16)
set yrange [{}:-1]
set ytics scale 0
set grid xtics linetype 1 linecolor rgb '#e4e4e4'
set arrow from 1, graph 0 to 1, graph 1 nohead front
plot '-' using 2:0:(1):2:($0-0.35):($0+0.35):3:yticlabels(1) \
  with boxxyerror fillstyle solid noborder linecolor rgb variable notitle
{}e
)";

// How many times better than its goal the figure is.
double margin_of(const Goal& goal) {
  if (std::isnan(goal.measured)) return 1 / kWidestMargin;
  if (goal.measured == goal.limit) return goal.limit == 0 ? kWidestMargin : 1;
  const bool more_wins = goal.bound == Bound::at_least;
  const double more = more_wins ? goal.measured : goal.limit;
  const double less = more_wins ? goal.limit : goal.measured;
  return less == 0 ? kWidestMargin : std::clamp(more / less, 1 / kWidestMargin, kWidestMargin);
}

}  // namespace

std::string goal_plot_script(std::span<const Goal> goals) {
  constexpr unsigned kBlue = 0x0072b2;
  constexpr unsigned kVermilion = 0xd55e00;
  std::string data;
  for (const Goal& goal : goals) {
    data += fmt::format("\"{}, {}\" {} {}\n", goal.workload, goal.figure, margin_of(goal),
                        goal.met() ? kBlue : kVermilion);
  }
  return fmt::format(kGoalScript, 120 + (20 * goals.size()), kWidestMargin, kWidestMargin,
                     goals.size(), data);
}

}  // namespace tandem::latency
