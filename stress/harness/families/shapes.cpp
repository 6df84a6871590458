// Nodes of awkward types: over-aligned, huge, behind another base class, or with a new array.

#include <algorithm>
#include <array>
#include <cstdint>

#include "stress/harness/family.h"

namespace tandem::stress {
namespace {

template <class Words>
void fill(Words& words, std::uint64_t seal) {
  for (std::uint64_t& word : words) word = seal++;
}

template <class Words>
void expect_filled(const Words& words, std::uint64_t seal) {
  for (const std::uint64_t word : words) expect_equal("a word that never changes", word, seal++);
}

template <std::size_t Words, std::size_t Alignment = alignof(Node)>
struct alignas(Alignment) Padded : Node {
  explicit Padded(Identity who) : Node(who) { fill(words, seal); }
  void check_contents() const {
    expect_equal("the misalignment of a node", reinterpret_cast<std::uintptr_t>(this) % Alignment,
                 0);
    expect_filled(words, seal);
  }

  std::array<std::uint64_t, Words> words{};
};

struct FirstBase {
  std::array<std::uint64_t, 5> words{};
};

// A Node* points into the middle of it.
struct Displaced : FirstBase, Node {
  explicit Displaced(Identity who) : Node(who) { fill(words, seal); }
  void check_contents() const { expect_filled(words, seal); }
};

struct WithArray : Node {
  WithArray(Identity who, std::size_t length, bool is_zeroed)
      : Node(who),
        array(is_zeroed ? make_array<std::uint64_t>(length)
                        : make_array_for_overwrite<std::uint64_t>(length)) {
    const auto view = array->write();
    expect(!is_zeroed || std::ranges::all_of(view, [](std::uint64_t word) { return word == 0; }),
           "a new array is not zeroed");
    fill(view, seal + length);
  }
  void visit(Visitor& visitor) const {
    Node::visit(visitor);
    visitor(array);
  }
  void check_contents() const {
    const auto view = array->read();
    expect_filled(view, seal + view.size());
  }

  Member<Array<std::uint64_t>> array;
};

class Shapes final : public Family {
  bool step(Worker& worker) override {
    if (worker.random.one_in(2)) return worker.publish(make_some_shape(worker));
    const Node* node = worker.pick();
    if (node != nullptr) worker.world.record_of(*node).check_contents(*node);
    return node != nullptr;
  }

  static Node* make_some_shape(Worker& worker) {
    Random& random = worker.random;
    if (random.one_in(512)) {
      switch (random.below(4)) {
        case 0: return worker.make<Padded<1, 4096>>();
        case 1: return worker.make<Padded<4000>>();     // nearly the largest that moves
        case 2: return worker.make<Padded<5000>>();     // in a size class
        default: return worker.make<Padded<34'000>>();  // in two regions of its own
      }
    }
    switch (random.below(5)) {
      case 0: return worker.make<Padded<2>>();
      case 1: return worker.make<Padded<3, 128>>();
      case 2: return worker.make<Displaced>();
      default:
        return worker.make<WithArray>(random.magnitude(random.one_in(8) ? 13 : 7) - 1,
                                      random.one_in(2));
    }
  }
};

const bool kHasShapes = add_family<Shapes>("shapes", 20);

}  // namespace
}  // namespace tandem::stress
