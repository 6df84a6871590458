// The options for operators: their variables, and their ranges.

#include <cmath>
#include <stdexcept>
#include <utility>

#include "collector/runtime/resolve_options.h"
#include "collector/testing/heap_fixture.h"
#include "collector/testing/variable.h"

namespace tandem::test::environment_test {
namespace {

Options with(const char* name, const char* value, const Options& options = {}) {
  const Variable variable(name, value);
  return detail::resolve_options(options);
}

TEST(OperatorOptions, EachHasAVariable) {
  EXPECT_EQ(with("TANDEM_COLLECTOR_CPUS", "0,4-6,1023").collector_cpus,
            (std::vector{0, 4, 5, 6, 1023}));
  EXPECT_TRUE(with("TANDEM_COLLECTOR_NICE", "-20").collector_nice == -20);
  EXPECT_EQ(with("TANDEM_COLLECTOR_REALTIME_PRIORITY", "99").collector_realtime_priority, 99);
  EXPECT_EQ(with("TANDEM_COLLECTOR_CPU_BUDGET", "0.25").collector_cpu_budget, 0.25);
  EXPECT_EQ(with("TANDEM_PREFAULT_BYTES", "3M").prefault_bytes, 3 * kMiB);
  EXPECT_TRUE(with("TANDEM_KEEP_RESIDENT", "1").keep_resident);
  EXPECT_TRUE(with("TANDEM_LOCK_MEMORY", "1").lock_memory);
  EXPECT_TRUE(with("TANDEM_CYCLE_LOG", "1").cycle_log);
  EXPECT_FALSE(with("TANDEM_CYCLE_LOG", "0", {.cycle_log = [](std::string_view) {}}).cycle_log);
}

TEST(OperatorOptions, ABadVariableIsRefusedByName) {
  const auto expect_refused = [](const char* name, std::initializer_list<const char*> values) {
    for (const char* value : values) {
      EXPECT_TRUE(throws<std::invalid_argument>(name, [&] { with(name, value); })) << value;
    }
  };
  expect_refused("TANDEM_COLLECTOR_CPUS",
                 {"all", "1,", ",1", "-1", "1-", "3-2", "1-2-3", "1024", "0-2000000000", "1 2"});
  expect_refused("TANDEM_COLLECTOR_NICE", {"low", "1.5", "20", "-21"});
  expect_refused("TANDEM_COLLECTOR_REALTIME_PRIORITY", {"-1", "100"});
  expect_refused("TANDEM_COLLECTOR_CPU_BUDGET", {"25%", "-1", "0.001", "nan", "inf"});
  expect_refused("TANDEM_PREFAULT_BYTES", {"some", "2T"});
  expect_refused("TANDEM_KEEP_RESIDENT", {"2"});
  expect_refused("TANDEM_LOCK_MEMORY", {"yes please"});
  expect_refused("TANDEM_CYCLE_LOG", {"/tmp/log"});
}

TEST(OperatorOptions, ABadFieldIsRefusedByName) {
  const auto refuses = [](const char* name, const Options& options) {
    return throws<std::invalid_argument>(name, [&] { const Heap heap(options); });
  };
  EXPECT_TRUE(refuses("collector_cpus", {.collector_cpus = {0, -1}}));
  EXPECT_TRUE(refuses("collector_cpus", {.collector_cpus = {1024}}));
  EXPECT_TRUE(refuses("only one", {.collector_nice = 1, .collector_realtime_priority = 1}));
  EXPECT_TRUE(refuses("collector_cpu_budget", {.collector_cpu_budget = std::nan("")}));
  EXPECT_TRUE(refuses("prefault_bytes", {.max_heap_bytes = 8 * kMiB, .prefault_bytes = 9 * kMiB}));
}

}  // namespace
}  // namespace tandem::test::environment_test
