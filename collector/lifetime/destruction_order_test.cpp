// The order of destructors, against what plain reachability says of the same graph.

#include <algorithm>
#include <array>
#include <bitset>
#include <cstddef>
#include <mutex>
#include <random>
#include <utility>
#include <vector>

#include "collector/testing/event_loop.h"
#include "collector/testing/heap_fixture.h"
#include "collector/testing/only_requested_cycles.h"

namespace tandem::test::destruction_order_test {
namespace {

constexpr std::size_t kVertices = 48;
constexpr std::size_t kDegree = 3;
constexpr std::size_t kNone = SIZE_MAX;

using Vertices = std::bitset<kVertices>;
using Order = std::vector<std::size_t>;

// A graph in ordinary memory.
struct Graph {
  explicit Graph(std::mt19937& random) {
    const std::size_t edges_in_100 = 15 + (random() % 50);
    for (std::size_t from = 0; from < kVertices; ++from) {
      has_destructor[from] = random() % 3 != 0;
      for (std::size_t& to : edges.at(from)) {
        to = random() % 100 < edges_in_100 ? random() % kVertices : kNone;
      }
    }
    for (std::size_t from = 0; from < kVertices; ++from) {
      walks.at(from) = walk(from);
      for (const std::size_t to : walks.at(from)) reaches.at(from).set(to);
    }
  }

  // Depth first, in the order of the edges.
  [[nodiscard]] Order walk(std::size_t start) const {
    Order met;
    for (Order next{start}; !next.empty();) {
      const std::size_t vertex = next.back();
      next.pop_back();
      if (vertex == kNone || std::ranges::count(met, vertex) != 0) continue;
      met.push_back(vertex);
      next.insert(next.end(), edges.at(vertex).rbegin(), edges.at(vertex).rend());
    }
    return met;
  }

  [[nodiscard]] bool share_a_cycle(std::size_t one, std::size_t other) const {
    return reaches.at(one)[other] && reaches.at(other)[one];
  }

  // Those of `order` that have destructors, and are in a cycle with `member`.
  [[nodiscard]] Order cycle_within(Order order, std::size_t member) const {
    std::erase_if(order, [&](std::size_t vertex) {
      return !has_destructor[vertex] || !share_a_cycle(vertex, member);
    });
    return order;
  }

  std::array<std::array<std::size_t, kDegree>, kVertices> edges{};
  std::array<Order, kVertices> walks;
  std::array<Vertices, kVertices> reaches;
  Vertices has_destructor;
};

// Its last edge is in an array, which is large in some.
struct Vertex {
  explicit Vertex(std::size_t its_number)
      : number(its_number), far(make_array<Member<Vertex>>(its_number % 8 == 0 ? 2000 : 1)) {}
  void visit(Visitor& visitor) const { visitor(near, far); }

  [[nodiscard]] Vertex* edge(std::size_t at) const {
    return at < near.size() ? near.at(at).get() : far->get(far->size() - 1);
  }
  void set_edge(std::size_t at, Vertex* to) {
    if (at < near.size()) {
      near.at(at) = to;
    } else {
      far->set(far->size() - 1, to);
    }
  }

  std::size_t number;
  std::array<Member<Vertex>, kDegree - 1> near;
  Member<Array<Member<Vertex>>> far;
};

struct Obituaries {
  std::mutex mutex;
  Order order;
};

struct MortalVertex : Vertex {
  MortalVertex(std::size_t its_number, const Graph& its_graph, Obituaries& its_obituaries)
      : Vertex(its_number), graph(its_graph), obituaries(its_obituaries) {}
  MortalVertex(const MortalVertex&) = delete;
  MortalVertex& operator=(const MortalVertex&) = delete;

  // All that it reaches must still be there, the destroyed members of its cycle included.
  ~MortalVertex() {
    Vertices seen;
    for (std::vector<const Vertex*> next{this}; !next.empty();) {
      const Vertex* vertex = next.back();
      next.pop_back();
      for (std::size_t at = 0; at < kDegree; ++at) {
        const Vertex* to = vertex->edge(at);
        EXPECT_EQ(to != nullptr ? to->number : kNone, graph.edges.at(vertex->number).at(at));
        if (to == nullptr || seen[to->number]) continue;
        seen.set(to->number);
        next.push_back(to);
      }
    }
    const std::lock_guard lock(obituaries.mutex);
    obituaries.order.push_back(number);
  }

  const Graph& graph;
  Obituaries& obituaries;
};

void expect_documented_order(const Graph& graph, const Order& order, const Vertices& dead) {
  Vertices destroyed;
  for (const std::size_t vertex : order) {
    EXPECT_FALSE(destroyed[vertex]) << vertex << " was destroyed twice";
    for (std::size_t earlier = 0; earlier < kVertices; ++earlier) {
      const bool owns = graph.reaches.at(vertex)[earlier] && !graph.share_a_cycle(vertex, earlier);
      EXPECT_FALSE(owns && destroyed[earlier]) << earlier << " went before its owner " << vertex;
    }
    destroyed.set(vertex);

    bool is_a_walk = false;
    for (std::size_t start = 0; start < kVertices && !is_a_walk; ++start) {
      is_a_walk =
          graph.share_a_cycle(start, vertex) &&
          graph.cycle_within(graph.walks.at(start), vertex) == graph.cycle_within(order, vertex);
    }
    EXPECT_TRUE(is_a_walk) << "the cycle of " << vertex;
  }
  EXPECT_EQ(destroyed, dead & graph.has_destructor);
}

class DestructionOrder : public HeapFixture {
 public:
  // One Root keeps the whole graph, so that no cycle sees it half dropped. Then vertex 0 alone is
  // kept, and then none.
  void check_random_graph(unsigned seed, const std::vector<Executor>& executors) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Graph graph(random);
    Obituaries obituaries;
    Root<Array<Member<Vertex>>> all = make_rooted_array<Member<Vertex>>(kVertices);
    Root<Vertex> first = in_scope([&] {
      for (std::size_t at = 0; at < kVertices; ++at) {
        const Executor executor = executors[random() % executors.size()];
        all->set(at, graph.has_destructor[at]
                         ? make_on<MortalVertex>(executor, at, graph, obituaries)
                         : make<Vertex>(at));
      }
      for (std::size_t at = 0; at < kVertices * kDegree; ++at) {
        const std::size_t to = graph.edges.at(at / kDegree).at(at % kDegree);
        if (to != kNone) all->get(at / kDegree)->set_edge(at % kDegree, all->get(to));
      }
      return Root<Vertex>(all->get(0));
    });

    all.reset();
    deaths_after_a_cycle();
    expect_documented_order(graph, std::exchange(obituaries.order, {}), ~graph.reaches[0]);
    first.reset();
    deaths_after_a_cycle();
    expect_documented_order(graph, obituaries.order, graph.reaches[0]);
  }
};
INSTANTIATE_TEST_SUITE_P(On, DestructionOrder, every_mode(), mode_name);

TEST_P(DestructionOrder, OfRandomGraphsIsOwnersFirstAndCyclesInWalkingOrder) {
  for (unsigned seed = 0; seed < 12; ++seed) check_random_graph(seed, {Executor()});
}

TEST_P(DestructionOrder, HoldsAcrossExecutors) {
  const EventLoop one;
  const EventLoop other;
  const std::vector executors{Executor(), heap.add_executor(one.post()),
                              heap.add_executor(other.post())};
  for (unsigned seed = 100; seed < 106; ++seed) check_random_graph(seed, executors);
}

// Dead graphs that need more scratch than a full heap has. Each is a row of cycles, every one of
// which owns the next.
class OrderInAFullHeap : public ModeFixture {
 public:
  static constexpr std::size_t kLinks = 9000;  // the least scratch holds 4,096 open nodes

  enum class Start : std::uint8_t { at_first, at_last, anywhere };  // of the search
  struct Shape {
    std::size_t cycle_length;
    bool is_doubly_linked;
    bool has_plain_links;  // every other one
    Start start;
    bool has_weak_links = false;  // each to the one before
  };

  struct Link {
    void visit(Visitor& visitor) const { visitor(next, back, weak); }
    std::size_t number = 0;
    Member<Link> next;
    Member<Link> back;
    WeakMember<Link> weak;
  };
  struct MortalLink : Link {
    explicit MortalLink(Order& its_order) : order(its_order) {}
    MortalLink(const MortalLink&) = delete;
    MortalLink& operator=(const MortalLink&) = delete;
    ~MortalLink() {
      order.push_back(number);
      // Through a neighbour in its cycle, which may have been destroyed.
      EXPECT_TRUE(!back || !back->next || back->next->number == back->number + 1);
      EXPECT_TRUE(!back || back->number + 1 == kLinks || back->next);
      EXPECT_EQ(weak.lock(), nullptr);
    }
    Order& order;
  };

  Root<Link> make_graph(const Shape& shape) {
    const Scope scope;
    const std::size_t step = shape.has_plain_links ? 2 : 1;
    std::vector<Link*> mortals;
    for (std::size_t at = 0; at < kLinks; at += step) mortals.push_back(make<MortalLink>(order));
    std::ranges::sort(mortals);  // searches start from the objects in the order of their addresses
    if (shape.start == Start::at_last) std::ranges::reverse(mortals);
    if (shape.start == Start::anywhere) std::ranges::shuffle(mortals, std::mt19937(1));
    std::vector<Link*> links;
    for (std::size_t at = 0; at < kLinks; ++at) {
      links.push_back(at % step == 0 ? mortals[at / step] : make<Link>());
      links.back()->number = at;
    }
    for (std::size_t at = 0; at < kLinks; ++at) {
      const std::size_t place = at % shape.cycle_length;
      if (at + 1 < kLinks) links[at]->next = links[at + 1];
      if (place + 1 == shape.cycle_length) links[at]->back = links[at - place];
      if (place != 0 && shape.is_doubly_linked) links[at]->back = links[at - 1];
      if (place != 0 && shape.has_weak_links) links[at]->weak = links[at - 1];
    }
    return links[0];
  }

  // Returns how many collections it took; 0 if it leaves the graph to the end of the Heap.
  std::size_t destroy(const Shape& shape, bool at_the_end = false) {
    order.clear();
    const std::size_t expected = shape.has_plain_links ? kLinks / 2 : kLinks;
    std::size_t collections = 0;
    std::vector<Root<Words>> ballast;
    Root<Link> first;
    {
      Heap heap(options(8 * kMiB));
      const OnlyRequestedCycles only_requested(heap);
      first = make_graph(shape);
      for (const Scope scope(no_wait); Words* words = try_make_array<std::size_t>(500);) {
        ballast.emplace_back(words);
      }
      heap.collect();
      if (!at_the_end) first.reset();
      for (std::size_t before = 0; !at_the_end && before < expected; ++collections) {
        heap.collect();
        heap.drain_finalizers();
        const std::size_t now = order.size();
        EXPECT_GT(now, before);
        if (std::exchange(before, now) == now) break;
      }
    }
    EXPECT_TRUE(
        std::ranges::is_sorted(order, {}, [&](std::size_t at) { return at / shape.cycle_length; }));
    std::ranges::sort(order);
    EXPECT_TRUE(std::ranges::adjacent_find(order) == order.end());
    EXPECT_EQ(order.size(), expected);
    return collections;
  }

  Order order;
};
INSTANTIATE_TEST_SUITE_P(On, OrderInAFullHeap, ::testing::Values(Mode::moving), mode_name);

TEST_P(OrderInAFullHeap, OfAChainOrARingTakesSeveralCollectionsAndIsStillOwnersFirst) {
  for (const std::size_t cycle_length : {std::size_t{1}, kLinks / 2, kLinks}) {
    for (const bool has_plain_links : {false, true}) {
      EXPECT_GT(destroy({cycle_length, false, has_plain_links, Start::at_first}), 1U);
    }
    destroy({cycle_length, false, true, Start::anywhere});
  }
}

TEST_P(OrderInAFullHeap, OfManySmallCyclesOrADoublyLinkedOneTakesOneCollection) {
  EXPECT_EQ(destroy({10, false, true, Start::at_last}), 1U);
  for (const Start start : {Start::at_first, Start::anywhere}) {
    EXPECT_EQ(destroy({kLinks, true, true, start}), 1U);
  }
}

// The search stops short of the cells, so nothing clears them.
TEST_P(OrderInAFullHeap, LetsNoWeakReferenceGiveOutADyingObject) {
  EXPECT_GT(destroy({kLinks, false, false, Start::at_first, true}), 1U);
}

TEST_P(OrderInAFullHeap, HoldsAtTheEndOfTheHeap) {
  destroy({kLinks / 2, false, true, Start::at_first}, true);
}

}  // namespace
}  // namespace tandem::test::destruction_order_test
