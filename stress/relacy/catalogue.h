#pragma once

// What there is to check. Both lists fill themselves before main().

#include <deque>
#include <memory>
#include <string_view>
#include <vector>

#include "stress/relacy/simulator.h"

namespace tandem::relacy {

// Every acquire, release and acq_rel that the compiled part of the library spells, whether or not
// a Scenario reaches it. To weaken one is to change it here.
inline std::deque<Order>& library_orders() {
  static std::deque<Order> orders;
  return orders;
}

// The instances of a template share one entry.
inline const Order& list_order(Order order) {
  for (const Order& listed : library_orders()) {
    if (std::string_view(listed.where.file_name()) == order.where.file_name() &&
        listed.where.line() == order.where.line() &&
        listed.where.column() == order.where.column()) {
      return listed;
    }
  }
  return library_orders().emplace_back(order);
}

struct NamedScenario {
  const char* name;
  MakeScenario make;
};

inline std::vector<NamedScenario>& scenarios() {
  static std::vector<NamedScenario> all;
  return all;
}

template <class T>
struct Listed {
  explicit Listed(const char* name) {
    scenarios().push_back(
        {name, []() -> std::unique_ptr<Scenario> { return std::make_unique<T>(); }});
  }
};

}  // namespace tandem::relacy
