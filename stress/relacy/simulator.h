#pragma once

// All that the checks use of Relacy. Only simulator.cpp includes it, because it redefines `new`,
// `assert` and much else.

#include <cstdint>
#include <memory>
#include <ostream>
#include <source_location>

namespace tandem::relacy {

using Where = std::source_location;

// A memory order. No checked code uses seq_cst.
struct Order {
  bool acquires = false;
  bool releases = false;
  Where where;
};

inline constexpr unsigned kMutators = 2;

// A small concurrent program. It is made anew for each execution, and must be deterministic.
class Scenario {
 public:
  Scenario() = default;
  Scenario(const Scenario&) = delete;
  Scenario& operator=(const Scenario&) = delete;
  virtual ~Scenario() = default;

  virtual void collector() = 0;
  virtual void mutator(unsigned index) = 0;
  virtual void after_all() {}
};

using MakeScenario = std::unique_ptr<Scenario> (*)();

// Tries `executions` random schedules and stale reads, the same ones each time. Returns the number
// of the first that fails, and writes its history to `log`; 0 if none does.
std::uint64_t find_failure(MakeScenario make, std::uint64_t executions, std::ostream& log);

// The rest are for a running Scenario.

void expect(bool holds, Where where = Where::current());
unsigned choose(unsigned choices);

// For a loop that waits: lets others run, and their stores arrive.
void yield(Where where = Where::current());

// Scopes and grace periods, which order what they do in the library and no more.
void enter_scope(unsigned mutator);
void leave_scope(unsigned mutator);
void grace_period();

// Atomic words. Relacy keeps their values, by address, and each starts as zero.
enum class Change : std::uint8_t { exchange, add, bit_and, bit_or };
std::uint64_t load(const void* word, Order order);
void store(const void* word, std::uint64_t value, Order order);
std::uint64_t change(const void* word, Change how, std::uint64_t operand, Order order);
bool compare_exchange(const void* word, std::uint64_t& expected, std::uint64_t desired,
                      Order success, Order failure);

// Plain words, on which a data race fails the execution. Each must be written first.
std::uint64_t read_plain(const void* word, Where where = Where::current());
void write_plain(const void* word, std::uint64_t value, Where where = Where::current());

}  // namespace tandem::relacy
