// One Worker now and then fills the heap to its cap, while the others go on.

#include <cstdint>
#include <new>

#include "stress/harness/family.h"

namespace tandem::stress {
namespace {

struct Ballast {
  void visit(Visitor& visitor) const { visitor(next, words); }

  Member<Ballast> next;
  Member<Array<std::uint64_t>> words;
};

class Cap final : public Family {
  static constexpr std::size_t kRoundsBetween = 16;

  bool step(Worker& worker) override {
    if (worker.index != 0 || !is_due_) return false;
    is_due_ = false;
    const std::size_t cap = worker.world.heap.stats().max_heap_bytes;
    expect(try_make_array<char>(cap) == nullptr, "an array as large as the cap was made");
    expect_throw<std::bad_alloc>("an array as large as the cap was made",
                                 [&] { make_array<char>(cap); });

    Ballast* list = nullptr;
    std::size_t bytes = 0;
    // Smaller and smaller pieces, down to small arrays.
    for (std::size_t length = std::size_t{1} << 18; length >= 64; length /= 8) {
      while (Ballast* longer = try_extend(list, length)) {
        list = longer;
        bytes += length * sizeof(std::uint64_t);
        expect(bytes <= cap, "more than the cap was allocated in one Scope");
      }
    }
    for (; list != nullptr; list = list->next.get()) {
      const std::size_t length = list->words->size();
      expect_equal("the last word of an array at the cap", list->words->get(length - 1), length);
    }
    return true;
  }

  static Ballast* try_extend(Ballast* list, std::size_t length) {
    Array<std::uint64_t>* words = try_make_array<std::uint64_t>(length);
    if (words == nullptr) return nullptr;
    words->set(length - 1, length);
    return try_make<Ballast>(list, words);
  }

  // The heap must be usable again once the ballast has gone.
  void between_rounds(World& world) override {
    ++rounds_;
    if (rounds_ % kRoundsBetween == 2) is_due_ = true;
    if (rounds_ % kRoundsBetween != 3) return;
    world.heap.collect();
    const Scope scope;
    expect(try_make_array<char>(1 << 20) != nullptr, "the heap stayed full after a collection");
  }

  std::size_t rounds_ = 0;
  bool is_due_ = false;
};

const bool kHasCap = add_family<Cap>("cap", 1);

}  // namespace
}  // namespace tandem::stress
