#include <new>
#include <stdexcept>

#include "collector/testing/bridge_fixture.h"

namespace tandem::test::pairs_test {

class MirroredPairs : public BridgeFixture {
 public:
  MirroredPairs() {
    const ForeignLock lock(toys);
    foreign = toys.make();
    const Scope scope;
    managed = make_watched_node(8);
    bridge->pair(managed.get(), foreign);
  }

  void run_out_of_memory() {
    std::vector<Root<Words>> ballast;
    const Scope scope;
    EXPECT_THROW(for (;;) ballast.emplace_back(make_array_for_overwrite<std::size_t>(kMiB)),
                 std::bad_alloc);
  }

  Root<Node> managed_twin() {
    const ForeignLock lock(toys);
    const Scope scope;
    return bridge->managed_twin<Node>(foreign);
  }

  void* foreign_twin() {
    const ForeignLock lock(toys);
    const Scope scope;
    return bridge->foreign_twin(managed.get());
  }

  Toy* foreign;
  Root<Node> managed;
};
INSTANTIATE_TEST_SUITE_P(, MirroredPairs, every_mode(), mode_name);

TEST_P(MirroredPairs, ADroppedManagedSideIsKeptSoftly) {
  managed.reset();
  bridge->collect();
  heap.compact();
  EXPECT_EQ(value_in(managed_twin()), 8U);
  run_out_of_memory();
  bridge->collect();
  EXPECT_EQ(deaths, 1);
  EXPECT_FALSE(managed_twin());
  EXPECT_EQ(foreign->count, 1U);
}

TEST_P(MirroredPairs, ADroppedForeignSideIsKeptSoftly) {
  release(foreign);
  bridge->collect();
  heap.compact();
  ASSERT_EQ(foreign_twin(), foreign);
  release(foreign);
  run_out_of_memory();
  bridge->collect();
  EXPECT_EQ(live_toys(), 0U);
  EXPECT_EQ(foreign_twin(), nullptr);
  EXPECT_EQ(deaths, 0);
}

TEST_P(MirroredPairs, APairInUseOnBothSidesOutlastsAShortage) {
  run_out_of_memory();
  bridge->collect();
  EXPECT_EQ(foreign_twin(), foreign);
  EXPECT_EQ(value_in(managed_twin()), 8U);
}

TEST_P(MirroredPairs, APairThatBothSidesDropDies) {
  managed.reset();
  release(foreign);
  bridge->collect();
  EXPECT_EQ(deaths, 1);
  EXPECT_EQ(live_toys(), 0U);
  EXPECT_EQ(bridge->stats().pairs, 0U);
}

TEST_P(MirroredPairs, ASideCanBeReplacedOnlyOnceItHasGone) {
  const auto pair_again = [&] {
    const ForeignLock lock(toys);
    const Scope scope;
    bridge->pair(make<Node>(std::size_t{9}), foreign);
  };
  EXPECT_TRUE(throws<std::invalid_argument>("has a twin", pair_again));
  managed.reset();
  run_out_of_memory();
  heap.collect();
  pair_again();
  EXPECT_EQ(value_in(managed_twin()), 9U);
  EXPECT_EQ(foreign->count, 2U);
}

}  // namespace tandem::test::pairs_test
