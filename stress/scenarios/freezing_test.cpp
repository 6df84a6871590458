// Graphs that are frozen in one process and thawed in another.

#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "stress/scenarios/scenario.h"
#include "tandem/freeze.h"
#include "tandem/reachable.h"

namespace tandem::scenarios::freezing_test {

thread_local std::size_t visits_by_this_thread = 0;

struct Bead {
  void visit(Visitor& visitor) const {
    ++visits_by_this_thread;
    visitor(next);
  }

  std::size_t index = 0;
  Member<Bead> next;
};

using Beads = Deque<Member<Bead>>;

}  // namespace tandem::scenarios::freezing_test

template <>
struct tandem::freezable<tandem::scenarios::freezing_test::Bead> {
  static constexpr const char* kName = "Bead";
};

namespace tandem::scenarios::freezing_test {

TANDEM_SCENARIO_SUITE(Freezing);

Root<Bead> make_ring(std::size_t length) {
  const Scope scope;
  const Local<Bead> last = make<Bead>(length - 1);
  Local<Bead> first = last;
  for (std::size_t index = length - 1; index-- > 0; safepoint()) {
    first = make<Bead>(index, first.get());
  }
  last->next = first.get();
  return first.get();
}

void expect_ring(const Root<Bead>& ring, std::size_t length) {
  const Scope scope;
  std::size_t index = 0;
  for (const Reached object : reachable(ring.get())) {
    const Bead* bead = object.as<Bead>();
    ASSERT_TRUE(bead->index == index && bead->next->index == (index + 1) % length) << index;
    ++index;
    safepoint();
  }
  EXPECT_EQ(index, length);
}

// Manishearth/rust-gc 161
TEST_P(Freezing, ALongRingGoesToAnotherProcessWithLinearWorkAndNoStack) {
  const std::size_t length = scaled(kIsPlainBuild ? 100'000 : 20'000, 10'000'000);
  const std::string path = testing::TempDir() + "tandem-ring-" + std::to_string(getpid());
  const auto on_a_small_stack = [&](const std::function<void(Heap&)>& work) {
    return run_forked([&] {
      const rlimit small{.rlim_cur = 256 * kKiB, .rlim_max = 256 * kKiB};
      ASSERT_EQ(setrlimit(RLIMIT_STACK, &small), 0);
      Heap heap(options(scaled(64 * kMiB, 2048 * kMiB)));
      work(heap);
      EXPECT_LE(visits_by_this_thread, 3 * length);
    });
  };

  const Outcome writer = on_a_small_stack([&](Heap& /*heap*/) {
    std::ofstream out(path, std::ios::binary);
    freeze(out, make_ring(length));
  });
  const Outcome reader = on_a_small_stack([&](Heap& heap) {
    std::ifstream in(path, std::ios::binary);
    const Root<Bead> ring = thaw<Bead>(in);
    heap.compact();
    expect_ring(ring, length);
  });
  std::filesystem::remove(path);
  EXPECT_TRUE(ended_with(writer, "exit 0"));
  EXPECT_TRUE(ended_with(reader, "exit 0"));
}

// A write to an object's header would make the kernel copy its page.
TEST_P(Freezing, AForkedChildFreezesWithNoRoomAndWritesToNoObject) {
  Heap heap(options(16 * kMiB));
  Root<Beads> beads;
  {
    const Scope scope;
    beads = make<Beads>();
    for (std::size_t index = 0; index < 20'000; ++index) beads->push_back(make<Bead>(index));
  }
  const Outcome child = run_forked([&] {
    {
      const Scope scope;
      Root<Bead> ballast;
      while (Bead* bead = try_make<Bead>(0U, ballast.get())) ballast = bead;
    }
    std::stringstream file;
    freeze(file, beads);
    EXPECT_GT(file.view().size(), 20'000 * sizeof(std::size_t));
    const Scope scope;
    EXPECT_FALSE(detail::header_of(beads->back().get()).peek().has(detail::Header::kHashed));
  });
  EXPECT_TRUE(ended_with(child, "exit 0"));
}

}  // namespace tandem::scenarios::freezing_test
