#include "collector/runtime/environment.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "arch/linux/affinity.h"

namespace tandem::detail {
namespace {

using std::chrono::nanoseconds;

template <class T>
using Spellings = std::initializer_list<std::pair<std::string_view, T>>;

template <class T>
std::optional<T> look_up(std::string_view text, Spellings<T> spellings) {
  const auto same_letter = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  for (const auto& [spelling, value] : spellings) {
    if (std::ranges::equal(text, spelling, same_letter)) return value;
  }
  return std::nullopt;
}

std::optional<std::int64_t> parse_quantity(std::string_view text, Spellings<std::int64_t> units) {
  std::int64_t count = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), count);
  const auto unit = look_up({rest, text.end()}, units);
  if (error != std::errc() || count < 0 || !unit || __builtin_mul_overflow(count, *unit, &count)) {
    return std::nullopt;
  }
  return count;
}

std::optional<std::size_t> parse_bytes(std::string_view text) {
  return parse_quantity(text, {{"", 1},
                               {"K", 1L << 10},
                               {"KiB", 1L << 10},
                               {"M", 1L << 20},
                               {"MiB", 1L << 20},
                               {"G", 1L << 30},
                               {"GiB", 1L << 30},
                               {"T", 1L << 40},
                               {"TiB", 1L << 40}});
}

std::optional<nanoseconds> parse_duration(std::string_view text) {
  if (text == "0") return nanoseconds::zero();
  const auto count =
      parse_quantity(text, {{"ns", 1}, {"us", 1'000}, {"ms", 1'000'000}, {"s", 1'000'000'000}});
  return count ? std::optional(nanoseconds(*count)) : std::nullopt;
}

std::optional<bool> parse_switch(std::string_view text) {
  return look_up<bool>(text, {{"1", true}, {"true", true}, {"0", false}, {"false", false}});
}

std::optional<Plan> parse_plan(std::string_view text) {
  return look_up<Plan>(text, {{"moving", Plan::moving},
                              {"non_moving", Plan::non_moving},
                              {"non-moving", Plan::non_moving},
                              {"generational", Plan::generational}});
}

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && rest == text.end() ? std::optional(number) : std::nullopt;
}

// As taskset -c takes them: 0,4-7.
std::optional<std::vector<int>> parse_cpus(std::string_view text) {
  std::vector<int> cpus;
  for (std::size_t start = 0; start <= text.size();) {
    const std::string_view item = text.substr(start, text.find(',', start) - start);
    const auto first = parse_number<int>(item.substr(0, item.find('-')));
    const auto last = parse_number<int>(item.substr(item.find('-') + 1));
    if (!first || !last || *first > *last || *last >= static_cast<int>(arch::kMaxCpus)) {
      return std::nullopt;
    }
    for (int cpu = *first; cpu <= *last; ++cpu) cpus.push_back(cpu);
    start += item.size() + 1;
  }
  return cpus;
}

void log_to_standard_error(std::string_view line) {
  static_cast<void>(std::fprintf(stderr, "%s\n", std::string(line).c_str()));
}

template <class Option, class T>
void override_from(const char* variable, Option& option,
                   std::optional<T> (*parse)(std::string_view), const char* expected) {
  const char* text = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): we never call setenv
  if (text == nullptr || *text == '\0') return;
  const std::optional<T> value = parse(text);
  if (!value) {
    throw std::invalid_argument(std::string("tandem: ") + variable + " is \"" + text +
                                "\"; set it to " + expected + ", or unset it");
  }
  option = *value;  // NOLINT(bugprone-optional-value-conversion): most options are not optional
}

}  // namespace

void apply_environment(Options& options) {
  constexpr const char* kSwitch = "1 or 0";
  constexpr const char* kBytes = "a whole number of bytes, or one with K, M, G or T, such as 512M";
  constexpr const char* kDuration = "a whole number with ns, us, ms or s, such as 50ms";
  override_from("TANDEM_MAX_HEAP_BYTES", options.max_heap_bytes, parse_bytes, kBytes);
  override_from("TANDEM_STRESS", options.stress, parse_switch, kSwitch);
  override_from("TANDEM_PLAN", options.plan, parse_plan, "moving, non_moving or generational");
  override_from("TANDEM_WORKERS", options.workers, parse_number<std::size_t>,
                "a whole number from 0 to 256");
  override_from("TANDEM_MAX_ADMISSION_WAIT", options.max_admission_wait, parse_duration, kDuration);
  override_from("TANDEM_HUGE_PAGES", options.huge_pages, parse_switch, kSwitch);
  override_from("TANDEM_SLOW_SCOPE_THRESHOLD", options.slow_scope_threshold, parse_duration,
                kDuration);
  override_from("TANDEM_COLLECTOR_CPUS", options.collector_cpus, parse_cpus,
                "a list of CPUs below 1024, such as 0,4-7");
  override_from("TANDEM_COLLECTOR_NICE", options.collector_nice, parse_number<int>,
                "a whole number from -20 to 19");
  override_from("TANDEM_COLLECTOR_REALTIME_PRIORITY", options.collector_realtime_priority,
                parse_number<int>, "a whole number from 0 to 99");
  override_from("TANDEM_COLLECTOR_CPU_BUDGET", options.collector_cpu_budget, parse_number<double>,
                "a number of cores, such as 0.25");
  override_from("TANDEM_PREFAULT_BYTES", options.prefault_bytes, parse_bytes, kBytes);
  override_from("TANDEM_KEEP_RESIDENT", options.keep_resident, parse_switch, kSwitch);
  override_from("TANDEM_LOCK_MEMORY", options.lock_memory, parse_switch, kSwitch);

  bool logs_cycles = options.cycle_log != nullptr;
  override_from("TANDEM_CYCLE_LOG", logs_cycles, parse_switch, kSwitch);
  if (!logs_cycles) {
    options.cycle_log = nullptr;
  } else if (!options.cycle_log) {
    options.cycle_log = log_to_standard_error;
  }
}

}  // namespace tandem::detail
