// The census and the paths to objects, also while other threads change the heap.

#include <stdexcept>

#include "collector/mutators/phase.h"
#include "collector/testing/heap_fixture.h"
#include "collector/testing/only_requested_cycles.h"
#include "collector/testing/steered_thread.h"

namespace tandem::test::census_test {

const std::string kNode = "tandem::test::Node";

TypeCount count_in(const Census& census, std::string_view type) {
  const auto found = std::ranges::find(census, type, &TypeCount::type);
  return found != census.end() ? *found : TypeCount{};
}

// Runs a function of the test's when a walk or a trace scans it.
struct Tripwire {
  void visit(Visitor& visitor) const {
    if (const auto* action = armed->exchange(nullptr)) (*action)();
    visitor(next);
  }
  std::atomic<const std::function<void()>*>* armed;
  Member<std::byte> next;
};

// Its constructor publishes it, and ends only when a grace period waits for that.
template <std::size_t Bytes>
struct SlowlyBuilt {
  SlowlyBuilt(Tripwire& wire, std::atomic<bool>& is_published) {
    wire.next = reinterpret_cast<std::byte*>(this);
    is_published = true;
    wait_until_a_grace_period_waits();
    child = make<Node>();
    is_built = true;
  }
  void visit(Visitor& visitor) const {
    EXPECT_TRUE(is_built);
    visitor(child);
  }

  Member<Node> child;
  bool is_built = false;
  std::array<char, Bytes> padding{};
};

using HeapCensus = HeapFixture;
INSTANTIATE_TEST_SUITE_P(On, HeapCensus, every_mode(), mode_name);

TEST_P(HeapCensus, CountsEachKeptObjectOnceLargestTypeFirst) {
  const Root<Node> list = make_list(100);
  const Root<Nodes> table = make_rooted_array<Member<Node>>(5000);
  const Pin<Mortal> pin = pin_of(make_rooted<Mortal>(deaths));
  const Root<Array<char>> text = make_rooted_array<char>(100);
  in_scope([&] {
    table->set(0, list.get());
    table->set(4999, make<Node>(7U, list.get()));
  });
  make_list(500);
  heap.compact();

  const Census census = heap.census();
  ASSERT_EQ(census.size(), 4U);
  EXPECT_TRUE(census[0].type.starts_with("tandem::Array<tandem::Member<")) << census[0].type;
  EXPECT_EQ(census[1].type, kNode);
  EXPECT_EQ(census[1].objects, 101U);
  EXPECT_EQ(census[2].type, "tandem::Array<char>");
  EXPECT_EQ(census[3].type, "tandem::test::Mortal");
  if (is_stressed()) return;  // a cycle may be half counted
  EXPECT_EQ(census[0].bytes + census[1].bytes + census[2].bytes + census[3].bytes,
            heap.stats().live_bytes);
}

TEST(CensusTypes, BindAsTheyDidInTheFirstRelease) {
  auto [type, objects, bytes] = TypeCount{"Order", 2, 64};
  EXPECT_TRUE(type == "Order" && objects == 2 && bytes == 64);
  const PathStep step{"Book", 3};
  const auto& [name, count] = step;
  EXPECT_TRUE(name == "Book" && count == 3);
}

TEST_P(HeapCensus, FollowsOnlyTheReferencesThatKeepAlive) {
  const Scope scope;
  const Weak<Node> weak = make<Node>();
  const Soft<Node> soft = make<Node>(1U, make<Node>());
  const Root<Node> key = make<Node>();
  key->next = make<Node>();
  const Root<detail::WeakCell> kept =
      detail::WeakCell::make_ephemeron(key->next.get(), make<Node>());
  const Root<detail::WeakCell> lost = detail::WeakCell::make_ephemeron(make<Node>(), make<Node>());
  const Unscoped unscoped;
  EXPECT_EQ(count_in(heap.census(), kNode).objects, 5U);
}

TEST_P(HeapCensus, SeesAllOfAListThatAThreadKeepsPrependingTo) {
  Root<Node> list = make_list(20'000);
  std::atomic<std::size_t> length = 20'000;
  std::atomic<std::size_t> allowed = 0;
  const std::jthread leaker([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::yield()) {
      if (length >= allowed) continue;
      in_scope([&] { list = make<Node>(length + 1, list.get()); });
      ++length;
    }
  });
  for (int round = 0; round < 5; ++round) {
    const std::size_t before = length;
    allowed = before + 5000;
    const std::size_t counted = count_in(heap.census(), kNode).objects;
    EXPECT_GE(counted, before);
    EXPECT_LE(counted, length + 1);
  }
}

struct Tenant {
  void visit(Visitor& visitor) const { visitor(own, shared, next); }
  Member<Node> own;
  Member<Node> shared;
  Member<Tenant> next;
};

TEST_P(HeapCensus, ATypeRetainsWhatNoPathReachesWithoutIt) {
  const auto retained_nodes = [&] {
    const TypeCount tenants = count_in(heap.census(), "tandem::test::census_test::Tenant");
    return static_cast<double>(tenants.retained_bytes - tenants.bytes) / kNodeBytes;
  };
  Root<Node> shared = make_list(100);
  const Root<Tenant> tenants = in_scope([&] {
    Tenant* last = make<Tenant>(make_list(7).get(), shared.get());
    return Root(last->next = make<Tenant>(make_list(3).get(), shared.get(), last));
  });
  EXPECT_EQ(retained_nodes(), 10);
  shared.reset();  // no one Tenant holds it alone, but the type does
  EXPECT_EQ(retained_nodes(), 110);

  // The walk finds this way to the second half long after the first.
  const Root<Node> detour = make_list(500);
  in_scope([&] {
    Node* end = detour.get();
    while (end->next) end = end->next.get();
    Node* half = tenants->shared.get();
    while (half->value != 50) half = half->next.get();
    end->next = half;
  });
  EXPECT_EQ(retained_nodes(), 60);
  EXPECT_EQ(count_in(heap.census(), kNode).retained_bytes, 610 * kNodeBytes);
}

TEST_P(HeapCensus, IsRefusedInsideAScope) {
  const Scope scope;
  const Weak<Node> weak = make<Node>();
  EXPECT_TRUE(throws<std::logic_error>("census()", [&] { return heap.census(); }));
  EXPECT_TRUE(throws<std::logic_error>("path_to()", [&] { return heap.path_to(weak); }));
  EXPECT_TRUE(throws<std::logic_error>("path_to_any()", [&] { return heap.path_to_any("int"); }));
}

TEST_P(HeapCensus, APathIsAShortestOneAndEndsWithWhatKeptTheObject) {
  const Root<Node> list = make_list(50);
  const Weak<Mortal> mortal = in_scope([&] {
    Node* node = list.get();
    while (node->value != 10) node = node->next.get();
    node->mortal = make<Mortal>(deaths);
    return Weak<Mortal>(node->mortal.get());
  });
  heap.compact();
  EXPECT_EQ(to_string(heap.path_to(mortal)),
            "tandem::Root -> " + kNode + " x 41 -> tandem::test::Mortal");

  Pin<Node> shortcut = pin_of(make_rooted<Node>());
  in_scope([&] { shortcut->mortal = mortal.lock(); });
  const Path pinned{{"tandem::Pin"}, {kNode}, {"tandem::test::Mortal"}};
  EXPECT_TRUE(heap.path_to(mortal) == pinned);
  EXPECT_TRUE(heap.path_to_any("tandem::test::Mortal") == pinned);

  shortcut.reset();
  in_scope([&] { list->next = nullptr; });
  EXPECT_TRUE(heap.path_to(mortal).empty());
  EXPECT_EQ(deaths_after_a_cycle(), 1);
  EXPECT_TRUE(heap.path_to(mortal).empty());
}

// These steer the walk through a `visit`.
class SteeredCensus : public ModeFixture {
 protected:
  // Runs `meanwhile` as the walk scans `wire`.
  Census census_with(const std::function<void()>& meanwhile) {
    const std::function<void()> action = [&] {
      if (detail::current_phase.load().step() == detail::Phase::Step::idle) return meanwhile();
      armed_ = &action;  // a cycle has come first after all
    };
    armed_ = &action;
    Census census = heap.census();
    armed_ = nullptr;
    return census;
  }

  // From `meanwhile`: it runs again when a walk next scans `wire`.
  void arm_again(const std::function<void()>& meanwhile) { armed_ = &meanwhile; }

  template <std::size_t Bytes>
  void expect_to_wait_for_a_constructor() {
    std::atomic<bool> is_published = false;
    std::atomic<int> step = 0;
    const std::jthread builder([&] {
      in_scope([] { return make<std::array<char, sizeof(SlowlyBuilt<Bytes>)>>(); });
      step = 1;  // it has a buffer from before the walk
      wait_until([&] { return step == 2; });
      in_scope([&] { return make<SlowlyBuilt<Bytes>>(*wire, is_published); });
    });
    wait_until([&] { return step == 1; });
    const Census census = census_with([&] {
      step = 2;
      wait_until([&] { return is_published.load(); });
    });
    EXPECT_EQ(count_in(census, kNode).objects, 1U) << Bytes;
  }

  Heap heap{options()};

 private:
  std::atomic<const std::function<void()>*> armed_ = nullptr;

 protected:
  const Root<Tripwire> wire = make_rooted<Tripwire>(&armed_);
};
INSTANTIATE_TEST_SUITE_P(On, SteeredCensus, every_plan(), mode_name);

TEST_P(SteeredCensus, ScansAnObjectOnlyOnceItsConstructorHasEnded) {
  expect_to_wait_for_a_constructor<8>();
  expect_to_wait_for_a_constructor<kMiB>();
}

// Runs `action` in a Scope on a thread of its own, as the collector's thread may not.
void on_a_mutator(const std::function<void()>& action) {
  std::thread([&] {
    const Scope scope(no_wait);
    action();
  }).join();
}

TEST_P(SteeredCensus, CountsAllOfAListWhoseHolesAreRefilledAsItGoes) {
  // As the walk goes along the list, the holes just ahead are handed out, and their lines stamped.
  constexpr std::size_t kLinks = 4000;
  std::atomic<const std::function<void()>*> always = nullptr;
  const std::function<void()> refill = [&] {
    if (detail::current_phase.load().step() != detail::Phase::Step::idle) return;
    on_a_mutator([] { std::ignore = Root(make<Tripwire>()); });
  };
  std::size_t scans = 0;
  const std::function<void()> now_and_then = [&] {
    ++scans;
    if (scans <= kLinks && scans % 16 == 1) refill();
    always = &now_and_then;
  };
  Root<Nodes> gaps = make_rooted_array<Member<Node>>(kLinks);
  in_scope([&] {
    Tripwire* last = wire.get();
    for (std::size_t link = 0; link < kLinks; ++link) {
      gaps->set(link, make<Node>());
      auto* next = make<Tripwire>(&always);
      std::exchange(last, next)->next = reinterpret_cast<std::byte*>(next);
    }
  });
  const OnlyRequestedCycles no_others(heap);
  gaps.reset();
  heap.collect();
  always = &now_and_then;
  const Census census = heap.census();
  always = nullptr;
  in_scope([&] { wire->next = nullptr; });
  heap.collect();
  EXPECT_EQ(count_in(census, "tandem::test::census_test::Tripwire").objects, kLinks + 1);
}

TEST_P(SteeredCensus, FindsAListWhoseOnlyReferenceMovesBehindIt) {
  Root<Node> list = make_list(1000);
  in_scope([&] { wire->next = reinterpret_cast<std::byte*>(list.exchange(nullptr)); });
  const Census census = census_with(
      [&] { on_a_mutator([&] { list = reinterpret_cast<Node*>(wire->next.exchange(nullptr)); }); });
  EXPECT_EQ(count_in(census, kNode).objects, 1000U);
}

TEST_P(SteeredCensus, GivesWayToOneCycleWhenMemoryRunsShortAndThenHoldsOn) {
  const Root<Node> list = make_list(1000);
  std::vector<std::uint64_t> cycles;
  const std::function<void()> use_up_memory = [&] {
    if (detail::current_phase.load().step() != detail::Phase::Step::idle ||
        (!cycles.empty() && cycles.back() == heap.stats().cycles)) {
      return arm_again(use_up_memory);
    }
    cycles.push_back(heap.stats().cycles);
    on_a_mutator([] {
      while (try_make_array<char>(kMiB / 4) != nullptr) {
      }
    });
    if (cycles.size() == 1) arm_again(use_up_memory);
  };
  EXPECT_EQ(count_in(census_with(use_up_memory), kNode).objects, 1000U);
  EXPECT_EQ(cycles.size(), 2U);
}

TEST_P(SteeredCensus, IsTakenInAHeapThatIsFullOfLiveObjects) {
  using Link = std::pair<Member<void>, std::array<char, 1000>>;
  Root<void> leak = make_rooted<int>();
  std::size_t links = 0;
  const auto fill = [&] {
    for (; Link* link = try_make<Link>(); ++links) link->first = leak.exchange(link);
  };
  in_scope(fill);
  const Census census = census_with([&] { on_a_mutator(fill); });
  EXPECT_EQ(census.front().objects, links);
  EXPECT_GT(census.front().bytes, heap.stats().max_heap_bytes / 2);
  EXPECT_EQ(heap.path_to_any("int").at(1).objects, links);
}

}  // namespace tandem::test::census_test
