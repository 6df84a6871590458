#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>
#include <vector>

#include "stress/harness/audit.h"
#include "stress/harness/worker.h"

namespace tandem::stress {

// Some related operations, with the state that they share. One is made for each Heap, inside a
// Scope, from a World& if it takes one.
class Family {
 public:
  Family() = default;
  Family(const Family&) = delete;
  Family& operator=(const Family&) = delete;
  virtual ~Family() = default;

  // One operation and its check, on many threads at once, each inside its only Scope. Returns false
  // if it did nothing. It never waits for another Worker, and it may throw std::bad_alloc.
  virtual bool step(Worker& worker) = 0;

  // After each round, in a Scope: checks all its state, and names every Node that it keeps alive.
  virtual void audit(Audit& /*audit*/) {}

  // Then, outside any Scope.
  virtual void between_rounds(World& /*world*/) {}
};

struct FamilyEntry {
  std::string_view name;
  std::size_t weight;  // its share of the steps; all of them add up to about 1000
  std::unique_ptr<Family> (*make)(World&);
};

// In the order of their names.
const std::vector<FamilyEntry>& all_families();

bool add_family(const FamilyEntry& entry) noexcept;

// A family's file ends with `const bool kHasName = add_family<Name>("name", weight);`.
template <class T>
bool add_family(const char* name, std::size_t weight) noexcept {
  return add_family({name, weight, []([[maybe_unused]] World& world) -> std::unique_ptr<Family> {
                       if constexpr (std::is_constructible_v<T, World&>) {
                         return std::make_unique<T>(world);
                       } else {
                         return std::make_unique<T>();
                       }
                     }});
}

}  // namespace tandem::stress
