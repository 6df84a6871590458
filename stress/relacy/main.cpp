// Every Scenario must pass with the library's memory orders, and with any one acquire or release
// taken away some Scenario must fail.

#include <algorithm>
#include <array>
#include <filesystem>
#include <iostream>
#include <string>
#include <string_view>

#include "stress/relacy/catalogue.h"

namespace tandem::relacy {
namespace {

constexpr std::uint64_t kExecutions = 20'000;

// A half of an order whose loss no Scenario can see. It is named by its function, not by its line.
struct Unseen {
  std::string_view function;
  std::string_view half;
  std::string_view reason;
};

constexpr std::array kUnseen{
    Unseen{"::reach(", "acquire", "it orders only the hooks of tests"},
};

bool orders_suffice() {
  return std::ranges::all_of(scenarios(), [](const NamedScenario& scenario) {
    std::cout << scenario.name << ": ";
    return find_failure(scenario.make, kExecutions, std::cout) == 0;
  });
}

// Says which Scenario fails; empty if none does. Most faults show early, so all get a short turn.
std::string first_failure() {
  std::ostream no_log(nullptr);
  for (const std::uint64_t executions : {kExecutions / 100, kExecutions / 10, kExecutions}) {
    for (const NamedScenario& scenario : scenarios()) {
      if (const std::uint64_t failure = find_failure(scenario.make, executions, no_log)) {
        return std::string(scenario.name) + ", execution " + std::to_string(failure);
      }
    }
  }
  return {};
}

bool loss_is_caught(Where where, std::string_view half, bool& is_present) {
  const std::string_view function = where.function_name();
  std::cout << std::filesystem::path(where.file_name()).filename().string() << ':' << where.line()
            << ' ' << half << ": ";
  for (const Unseen& unseen : kUnseen) {
    if (unseen.half == half && function.find(unseen.function) != std::string_view::npos) {
      std::cout << "not checked: " << unseen.reason << '\n';
      return true;
    }
  }
  is_present = false;
  const std::string failure = first_failure();
  is_present = true;
  if (failure.empty()) {
    std::cout << "NOT CAUGHT, in " << function
              << ". Add a Scenario that needs it, or make it relaxed, or list it in kUnseen\n";
    return false;
  }
  std::cout << "caught by " << failure << '\n';
  return true;
}

bool each_weakened_order_is_caught() {
  bool all_caught = !library_orders().empty();
  for (Order& order : library_orders()) {
    if (order.acquires) all_caught &= loss_is_caught(order.where, "acquire", order.acquires);
    if (order.releases) all_caught &= loss_is_caught(order.where, "release", order.releases);
  }
  return all_caught;
}

}  // namespace
}  // namespace tandem::relacy

int main() {
  // If a Scenario failed as it stands, it would seem to catch everything.
  return tandem::relacy::orders_suffice() && tandem::relacy::each_weakened_order_is_caught() ? 0
                                                                                             : 1;
}
