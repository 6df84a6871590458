// A host that uses liburcu's memb flavour itself. liburcu aborts if a thread is registered twice,
// or unregistered twice.

#include <tandem/rcu.h>
#include <urcu/urcu-memb.h>

#include <algorithm>
#include <csignal>
#include <latch>
#include <optional>

#include "collector/mutators/grace_periods.h"
#include "stress/scenarios/scenario.h"

namespace tandem::scenarios {
namespace {

TANDEM_SCENARIO_SUITE(HostRcu);

bool has_a_grace_period_waited() {
  return detail::grace_periods.waiting_since() <
         detail::arch::Clock::now() - std::chrono::milliseconds(1);
}

// A full cycle waits for it only if the thread is registered.
void use_read_section(Heap& heap) {
  std::atomic<bool> has_collected = false;
  urcu_memb_read_lock();
  const std::jthread requester([&] {
    heap.collect();
    has_collected = true;
  });
  EXPECT_TRUE(eventually([&] { return has_collected || has_a_grace_period_waited(); }));
  EXPECT_FALSE(has_collected);
  urcu_memb_read_unlock();
}

// Tandem waits for a Scope in any case, so it takes a read section to show the registration.
void use_scope(Heap& heap) {
  {
    const Scope scope;
    EXPECT_NE(urcu_memb_read_ongoing(), 0);
  }
  use_read_section(heap);
}

// Each letter is one step of a new thread:
//   r u  register_rcu_thread(), unregister_rcu_thread()
//   R U  liburcu's own calls
//   ( )  the life of a ForeignRcuRegistration
//   s    a Scope;  [ ]  the two ends of one
//   h    a read section of the host's
void run_steps(Heap& heap, std::string_view steps) {
  std::jthread([&] {
    SCOPED_TRACE(steps);
    std::optional<ForeignRcuRegistration> foreign;
    std::optional<Scope> scope;
    for (const char step : steps) {
      switch (step) {
        case 'r': register_rcu_thread(); break;
        case 'u': unregister_rcu_thread(); break;
        case 'R': urcu_memb_register_thread(); break;
        case 'U': urcu_memb_unregister_thread(); break;
        case '(': foreign.emplace(); break;
        case ')': foreign.reset(); break;
        case '[': scope.emplace(); break;
        case ']': scope.reset(); break;
        case 's': use_scope(heap); break;
        default: use_read_section(heap);
      }
    }
  }).join();
  heap.collect();  // it would walk the record of a thread that had stayed registered
}

TEST_P(HostRcu, TheSharedRegistrationWorksInEveryOrder) {
  Heap heap(options(16 * kMiB));
  for (const char* steps : {"rhu", "rshu", "rhus", "rshus", "srhu", "srhsus", "rrhuhsuhs", "rurhu",
                            "rsurhus", "[r]hu", "r[u]s"}) {
    run_steps(heap, steps);
  }
}

TEST_P(HostRcu, AForeignRegistrationWorksInEveryOrder) {
  Heap heap(options(16 * kMiB));
  for (const char* steps : {"R(s)hU", "R(s)(s)hUs", "(RshU)", "s(RshU)s", "s(Rs)hU", "R(sU)s",
                            "(RsURsU)", "()s", "rsu(RsU)rsu"}) {
    run_steps(heap, steps);
  }
}

TEST_P(HostRcu, ARegistrationLastsFromHeapToHeap) {
  std::jthread([] {
    register_rcu_thread();
    for (int round = 0; round < 2; ++round) {
      Heap heap(options(16 * kMiB));
      use_read_section(heap);
      use_scope(heap);
    }
    unregister_rcu_thread();
  }).join();
}

TEST_P(HostRcu, ADestructorWaitsForTheHostsReaders) {
  static std::atomic<bool> is_reading;
  static std::atomic<bool> was_destroyed_too_soon;
  struct Owner {
    Owner() = default;
    Owner(const Owner&) = delete;
    Owner& operator=(const Owner&) = delete;
    ~Owner() { was_destroyed_too_soon = is_reading.load(); }
  };
  was_destroyed_too_soon = true;
  Heap heap(options(16 * kMiB));
  Root<Owner> root;
  {
    const Scope scope;
    root = make<Owner>();
  }
  std::jthread([&] {
    urcu_memb_register_thread();  // it never touches Tandem's heap
    urcu_memb_read_lock();
    is_reading = true;
    std::jthread([&] { root.reset(); }).join();
    const std::jthread requester([&] { heap.collect(); });
    EXPECT_TRUE(eventually(has_a_grace_period_waited));
    is_reading = false;
    urcu_memb_read_unlock();
    urcu_memb_unregister_thread();
  }).join();
  EXPECT_TRUE(eventually([] { return !was_destroyed_too_soon; }));
}

TEST_P(HostRcu, TheHostsGracePeriodsAndCallbacksRunBesideCycles) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer cannot see the ordering of call_rcu()";
#endif
  struct Retired : rcu_head {
    Root<Link> chain;
  };
  // In a child, because liburcu's worker never ends.
  const Outcome outcome = run_forked([] {
    Heap heap(options(16 * kMiB));
    Traffic traffic(1);
    static std::atomic<std::size_t> intact;
    const std::size_t count = scaled(50, 20'000);
    register_rcu_thread();
    for (std::size_t i = 0; i < count; ++i) {
      urcu_memb_synchronize_rcu();
      const Scope scope;
      urcu_memb_call_rcu(new Retired{{}, make_chain(3, 10)}, [](rcu_head* head) {
        const std::unique_ptr<Retired> retired(static_cast<Retired*>(head));
        const ForeignRcuRegistration registration;
        const Scope inner;
        if (is_chain(retired->chain.get(), 3, 10)) ++intact;
      });
    }
    heap.compact();
    urcu_memb_barrier();
    unregister_rcu_thread();
    EXPECT_EQ(intact, count);
    EXPECT_EQ(traffic.stop(), 0U);
  });
  EXPECT_TRUE(ended_with(outcome, "exit 0"));
}

TEST_P(HostRcu, MisuseIsRefused) {
  const Outcome outcome = run_forked([] {
    Heap heap(options(16 * kMiB));
    EXPECT_THROW(unregister_rcu_thread(), std::logic_error);
    {
      const Scope scope;
      EXPECT_THROW(const ForeignRcuRegistration inside, std::logic_error);
    }
    register_rcu_thread();
    EXPECT_THROW(const ForeignRcuRegistration mixed, std::logic_error);
    urcu_memb_read_lock();
    EXPECT_THROW(heap.collect(), std::logic_error);
    urcu_memb_read_unlock();
    unregister_rcu_thread();

    std::optional<ForeignRcuRegistration> foreign(std::in_place);
    EXPECT_THROW(register_rcu_thread(), std::logic_error);
    if (HasFailure()) return;
    urcu_memb_register_thread();
    const Scope scope;
    foreign.reset();
  });
  EXPECT_TRUE(ended_with(outcome, "signal " + std::to_string(SIGABRT), "ended inside a Scope"));
}

}  // namespace
}  // namespace tandem::scenarios
