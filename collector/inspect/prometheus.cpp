#include "collector/inspect/prometheus.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "collector/telemetry/wait_histogram.h"
#include "tandem/census.h"

namespace tandem {
namespace detail {
namespace {

struct StatsMetric {
  std::string_view name;  // a counter's ends in _total
  std::uint64_t Stats::* field;
  std::string_view help;
};

constexpr auto kStatsMetrics = std::to_array<StatsMetric>({
    {"cycles_total", &Stats::cycles, "Cycles that have ended."},
    {"young_cycles_total", &Stats::young_cycles, "Those that traced only the nursery."},
    {"live_bytes", &Stats::live_bytes, "What the last full trace reached."},
    {"committed_bytes", &Stats::committed_bytes, "Memory held from the OS."},
    {"max_heap_bytes", &Stats::max_heap_bytes, "The cap on committed memory."},
    {"external_bytes", &Stats::external_bytes, "What Externals count."},
    {"allocated_bytes_total", &Stats::allocated_bytes, "Memory handed to threads."},
    {"objects_moved_total", &Stats::objects_moved, "Small objects moved."},
    {"large_objects_moved_total", &Stats::large_objects_moved, "Bodies of large arrays moved."},
    {"history_entries_total", &Stats::history_entries, "Writes replayed during large copies."},
    {"spoiled_copies_total", &Stats::spoiled_copies, "Large copies given up."},
    {"fromspace_stores_total", &Stats::fromspace_stores, "Objects recorded by the store barrier."},
    {"admission_waits_total", &Stats::admission_waits, "Scope entries that waited for memory."},
    {"brake_waits_total", &Stats::brake_waits, "Writes that waited for a large copy."},
    {"mutator_commits_total", &Stats::mutator_commits, "Allocations that had to commit memory."},
    {"finalizers_pending", &Stats::finalizers_pending, "Destructors that are due."},
    {"allocation_failures_total", &Stats::allocation_failures, "Allocations refused at the cap."},
    {"allocated_bytes_per_second", &Stats::allocated_bytes_per_second,
     "The recent rate of allocation."},
    {"sustainable_bytes_per_second", &Stats::sustainable_bytes_per_second,
     "The rate of allocation that needs no wait."},
});

// Not printf, whose decimal point depends on the host's locale.
std::string decimal_text(double number) {
  std::array<char, 32> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), number, std::chars_format::fixed).ptr};
}

std::string seconds_text(arch::Duration time) {
  return decimal_text(std::chrono::duration<double>(time).count());
}

// To three places.
double headroom_of(const Stats& stats) {
  const double load = static_cast<double>(stats.allocated_bytes_per_second) /
                      static_cast<double>(stats.sustainable_bytes_per_second + 1);
  return std::round(1000 * std::max(1 - load, 0.0)) / 1000;
}

std::string label(std::string_view name, std::string_view value) {
  std::string text = std::string(name) + "=\"";
  for (const char letter : value) {
    if (letter == '\\' || letter == '"' || letter == '\n') text += '\\';
    text += letter == '\n' ? 'n' : letter;
  }
  return text + '"';
}

class Exposition {
 public:
  void begin(std::string_view name, std::string_view type, std::string_view help) {
    name_ = "tandem_" + std::string(name);
    text_.append("# HELP " + name_ + " ").append(help);
    text_.append("\n# TYPE " + name_ + " ").append(type).append("\n");
  }

  void sample(const char* suffix, const std::string& labels, const std::string& value) {
    text_ += name_ + suffix + (labels.empty() ? " " : "{" + labels + "} ") + value + "\n";
  }

  // The count is the sum of the buckets as they were read, so the two always agree.
  void histogram(Wait wait, const std::string& labels = {}) {
    const WaitHistogram& waits = histogram_of(wait);
    std::size_t count = 0;
    for (std::size_t i = 0; i < WaitHistogram::kBuckets; ++i) {
      count += waits.count_in(i);
      const bool is_bounded = i < WaitHistogram::kBounds.size();
      const std::string bound = is_bounded ? seconds_text(WaitHistogram::kBounds[i]) : "+Inf";
      sample("_bucket", labels + (labels.empty() ? "" : ",") + label("le", bound),
             std::to_string(count));
    }
    sample("_sum", labels, seconds_text(waits.total()));
    sample("_count", labels, std::to_string(count));
  }

  template <class Tally>
  void tally(std::string_view name, std::string_view key, const Tally& counts,
             std::string_view help) {
    begin(name, "counter", help);
    Tally::for_each([&](auto value) {
      if (!Tally::name_of(value).empty()) {
        sample("", label(key, Tally::name_of(value)), std::to_string(counts.of(value)));
      }
    });
  }

  std::string take() { return std::move(text_); }

 private:
  std::string name_;
  std::string text_;
};

}  // namespace

std::string prometheus_text_of(const Stats& stats, const Counters& counters) {
  Exposition page;
  for (const auto& [name, field, help] : kStatsMetrics) {
    page.begin(name, name.ends_with("_total") ? "counter" : "gauge", help);
    page.sample("", {}, std::to_string(stats.*field));
  }
  page.begin("headroom_ratio", "gauge", "The share of the sustainable rate that is not in use.");
  page.sample("", {}, decimal_text(headroom_of(stats)));
  page.tally("cycle_causes_total", "cause", counters.cycle_causes, "Why cycles began.");
  page.tally("admission_causes_total", "cause", counters.wait_causes,
             "Why threads waited for memory.");
  page.tally("admission_ends_total", "end", counters.wait_ends, "What ended those waits.");
  page.begin("wait_seconds", "histogram", "How long Tandem kept the program's threads waiting.");
  for (const auto& [wait, kind] : {std::pair{Wait::admission, "admission"},
                                   {Wait::brake, "brake"},
                                   {Wait::commit, "commit"},
                                   {Wait::attach, "attach"},
                                   {Wait::collect, "collect"},
                                   {Wait::compact, "compact"},
                                   {Wait::drain, "drain"},
                                   {Wait::errand, "errand"}}) {
    page.histogram(wait, label("kind", kind));
  }
  page.begin("cycle_seconds", "histogram", "How long cycles took, while the program ran.");
  page.histogram(Wait::cycle);
  page.begin("grace_period_seconds", "histogram", "How long the collector waited for Scopes.");
  page.histogram(Wait::grace_period);
  page.begin("budget_sleep_seconds", "histogram", "How long it slept to keep to its CPU budget.");
  page.histogram(Wait::budget);
  return page.take();
}

}  // namespace detail

std::string prometheus_text(const Census& census) {
  detail::Exposition page;
  const auto add_gauges = [&](const char* name, std::uint64_t TypeCount::* field,
                              const char* help) {
    page.begin(name, "gauge", help);
    for (const TypeCount& count : census) {
      page.sample("", detail::label("type", count.type), std::to_string(count.*field));
    }
  };
  add_gauges("census_objects", &TypeCount::objects, "Objects that are kept alive.");
  add_gauges("census_bytes", &TypeCount::bytes, "The memory of objects that are kept alive.");
  add_gauges("census_retained_bytes", &TypeCount::retained_bytes,
             "The same, with all that only objects of the type keep alive.");
  return page.take();
}

}  // namespace tandem
