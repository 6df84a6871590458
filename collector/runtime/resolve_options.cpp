#include "collector/runtime/resolve_options.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "arch/linux/memory_limit.h"

namespace tandem::detail {
namespace {

using std::chrono::nanoseconds;

constexpr nanoseconds kLongestDuration = std::chrono::hours(24);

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
                              {"non-moving", Plan::non_moving}});
}

template <class T>
void override_from(const char* variable, T& option, std::optional<T> (*parse)(std::string_view),
                   const char* expected) {
  const char* text = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): we never call setenv
  if (text == nullptr || *text == '\0') return;
  const std::optional<T> value = parse(text);
  if (!value) {
    throw std::invalid_argument(std::string("tandem: ") + variable + " is \"" + text +
                                "\"; set it to " + expected + ", or unset it");
  }
  option = *value;
}

void require(bool holds, const std::string& complaint) {
  if (!holds) throw std::invalid_argument("tandem: " + complaint);
}

// The rest of the process needs memory and addresses too.
std::size_t default_cap() {
  const std::size_t memory = std::min(arch::cgroup_memory_limit(), arch::physical_memory());
  return std::clamp(std::min(memory / 4 * 3, arch::address_space_limit() / 8), kSmallestHeapBytes,
                    kLargestHeapBytes);
}

}  // namespace

Options resolve_options(Options options) {
  constexpr const char* kSwitch = "1 or 0";
  constexpr const char* kDuration = "a whole number with ns, us, ms or s, such as 50ms";
  override_from("TANDEM_MAX_HEAP_BYTES", options.max_heap_bytes, parse_bytes,
                "a whole number of bytes, or one with K, M, G or T, such as 512M");
  override_from("TANDEM_STRESS", options.stress, parse_switch, kSwitch);
  override_from("TANDEM_PLAN", options.plan, parse_plan, "moving or non_moving");
  override_from("TANDEM_MAX_ADMISSION_WAIT", options.max_admission_wait, parse_duration, kDuration);
  override_from("TANDEM_HUGE_PAGES", options.huge_pages, parse_switch, kSwitch);
  override_from("TANDEM_SLOW_SCOPE_THRESHOLD", options.slow_scope_threshold, parse_duration,
                kDuration);

  if (options.max_heap_bytes == 0) options.max_heap_bytes = default_cap();
  require(
      options.max_heap_bytes >= kSmallestHeapBytes && options.max_heap_bytes <= kLargestHeapBytes,
      "max_heap_bytes (TANDEM_MAX_HEAP_BYTES) is " + std::to_string(options.max_heap_bytes) +
          "; give from 4 MiB to 1 TiB, or 0 for the default");
  require(options.plan == Plan::moving || options.plan == Plan::non_moving,
          "plan is not a tandem::Plan; give Plan::moving or Plan::non_moving");
  require(
      options.max_admission_wait >= nanoseconds::zero() &&
          options.max_admission_wait <= kLongestDuration,
      "max_admission_wait (TANDEM_MAX_ADMISSION_WAIT) is out of range; give from 0 to 24 hours");
  require(
      options.slow_scope_threshold > nanoseconds::zero(),
      "slow_scope_threshold (TANDEM_SLOW_SCOPE_THRESHOLD) is not above zero; give a longer time");
  return options;
}

}  // namespace tandem::detail
