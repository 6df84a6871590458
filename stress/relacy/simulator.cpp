#include "stress/relacy/simulator.h"

#include <array>
#include <map>
#include <relacy/relacy.hpp>

#undef new
#undef delete

namespace tandem::relacy {
namespace {

// Relacy replaces these inline. Unless both are emitted, other files free what it has allocated.
[[gnu::used]] void* (*const replaced_new)(std::size_t) = &::operator new;
[[gnu::used]] void (*const replaced_delete)(void*) = &::operator delete;

// Relacy draws a thread at every step, so it seldom leaves one behind for long. These do.
constexpr unsigned kStepsBetweenStalls = 12;
constexpr unsigned kLongestStall = 48;

constexpr unsigned kStepsBeforeLivelock = 200'000;

rl::debug_info info(Where where) {
  return {where.function_name(), where.file_name(), where.line()};
}

rl::memory_order relacy_order(Order order) {
  if (order.acquires) return order.releases ? rl::mo_acq_rel : rl::mo_acquire;
  return order.releases ? rl::mo_release : rl::mo_relaxed;
}

MakeScenario make_scenario = nullptr;

struct Execution;
Execution* current = nullptr;

struct Execution : rl::test_suite<Execution, kMutators + 1> {
  void before() {
    current = this;
    scenario = make_scenario();
  }
  void thread(unsigned index) const {
    if (index < kMutators) {
      scenario->mutator(index);
    } else {
      scenario->collector();
    }
  }
  void after() const { scenario->after_all(); }

  std::map<const void*, rl::generic_atomic<std::uint64_t, true>> atomics;
  std::map<const void*, rl::var<std::uint64_t>> plain_words;
  std::array<rl::mutex, kMutators> scopes;
  std::unique_ptr<Scenario> scenario;
};

auto& atomic_at(const void* word) {
  if (choose(kStepsBetweenStalls) == 0) {
    for (unsigned steps = choose(kLongestStall); steps != 0; --steps) rl::ctx().sched();
  }
  return current->atomics[word];
}

}  // namespace

std::uint64_t find_failure(MakeScenario make, std::uint64_t executions, std::ostream& log) {
  make_scenario = make;
  std::ostream no_progress(nullptr);
  rl::test_params params;
  params.iteration_count = executions;
  params.execution_depth_limit = kStepsBeforeLivelock;
  params.output_stream = &log;
  params.progress_stream = &no_progress;
  return rl::simulate<Execution>(params) ? 0 : params.stop_iteration;
}

void expect(bool holds, Where where) {
  if (!holds) rl::ctx().fail_test("expect()", rl::test_result_user_assert_failed, info(where));
}

unsigned choose(unsigned choices) { return rl::rand(choices); }
void yield(Where where) { rl::yield(1, info(where)); }

// A Scope either ends before a grace period does, or begins after it has begun. A lock for each
// mutator, which the grace period takes in turn, gives just those two orderings.
void enter_scope(unsigned mutator) { current->scopes[mutator].lock(RL_INFO); }
void leave_scope(unsigned mutator) { current->scopes[mutator].unlock(RL_INFO); }

void grace_period() {
  for (unsigned mutator = 0; mutator < kMutators; ++mutator) {
    enter_scope(mutator);
    leave_scope(mutator);
  }
}

std::uint64_t load(const void* word, Order order) {
  return atomic_at(word).load(relacy_order(order), info(order.where));
}

void store(const void* word, std::uint64_t value, Order order) {
  atomic_at(word).store(value, relacy_order(order), info(order.where));
}

std::uint64_t change(const void* word, Change how, std::uint64_t operand, Order order) {
  auto& atomic = atomic_at(word);
  const rl::memory_order ordering = relacy_order(order);
  switch (how) {
    case Change::add: return atomic.fetch_add(operand, ordering, info(order.where));
    case Change::bit_and: return atomic.fetch_and(operand, ordering, info(order.where));
    case Change::bit_or: return atomic.fetch_or(operand, ordering, info(order.where));
    case Change::exchange: break;
  }
  return atomic.exchange(operand, ordering, info(order.where));
}

bool compare_exchange(const void* word, std::uint64_t& expected, std::uint64_t desired,
                      Order success, Order failure) {
  auto& atomic = atomic_at(word);
  // Relacy refuses a failure order that is the stronger one, so look first, and pass it only one.
  rl::ctx().sched();
  const rl::preemption_disabler undisturbed(rl::ctx());
  const Order order = atomic.debug_value() == expected ? success : failure;
  return atomic.compare_exchange_strong(expected, desired, relacy_order(order), info(order.where));
}

std::uint64_t read_plain(const void* word, Where where) {
  return current->plain_words[word](info(where)).load();
}

void write_plain(const void* word, std::uint64_t value, Where where) {
  current->plain_words[word](info(where)).store(value);
}

}  // namespace tandem::relacy
