// Slot and HeaderWord: publishing an object, and moving one.

// clang-format off
#include "stress/relacy/redirect.h"
// clang-format on

#include "tandem/abi/header.h"
#include "tandem/abi/slot.h"

namespace tandem::detail {

// All fibers share it: every Scope here began outside a trace, and nothing is fresh.
constexpr RegionAge kAgelessRegion{};
constinit thread_local ThreadState this_thread{.store_filter = {.ages = &kAgelessRegion}};

void record_store(const Slot& /*slot*/, const void* /*pointer*/) { relacy::expect(false); }
void record_and_store(Slot& /*slot*/, const void* /*pointer*/) { relacy::expect(false); }

// The library's, less its look-ups in the region table.
void* hold_or_forward(StoredWord word, const Slot* slot) noexcept {
  void* const unmoved = pointer_at<void>(static_cast<std::uintptr_t>(word));
  const Header header = header_of(unmoved).hold();
  if (!header.has(Header::kForwarded)) return unmoved;
  if (slot != nullptr) slot->heal(word, header.forwardee());
  return header.forwardee();
}

}  // namespace tandem::detail

namespace tandem::relacy {
namespace {

// However an object is stored, and however it is found, the finder sees it finished.
class Publication final : public Scenario {
 public:
  void collector() override { use(slot_.load()); }

  void mutator(unsigned index) override {
    for (std::uint64_t& object : objects_[index]) {
      write_plain(&object, 1);
      void* seen = nullptr;
      switch (choose(3)) {
        case 0: slot_.store(&object); break;
        case 1: use(slot_.exchange(&object)); break;
        default:
          while (!slot_.compare_exchange(seen, &object)) use(seen);
      }
    }
  }

 private:
  static void use(const void* object) { expect(object == nullptr || read_plain(object) == 1); }

  detail::Slot slot_;
  std::array<std::array<std::uint64_t, 2>, kMutators> objects_{};
};

// Each mutator counts in a field of its own while the object moves. The old copy races with the
// copying by design, so its fields are relaxed atomics; the new copy's are plain.
class SmallMove final : public Scenario {
 public:
  SmallMove() {
    detail::write_header(old_copy(), detail::Header(kType, 0));
    slot_.store(old_copy());
  }

  // As Evacuator::evacuate().
  void collector() override {
    detail::evacuation_flag(detail::stored_word(old_copy())).store(true, relaxed());
    detail::evacuation_flags_in_use.store(detail::evacuation_flags, relaxed());
    grace_period();
    for (unsigned round = 0; round < kRounds && !try_move(); ++round) {
      detail::header_of(old_copy()).clear_hold();
      grace_period();
    }
  }

  void mutator(unsigned index) override {
    for (unsigned step = 0; step < kSteps; ++step) {
      enter_scope(index);
      if (choose(4) == 0) look_without_holding(index, step);
      auto* fields = static_cast<std::uint64_t*>(slot_.load());
      expect(count_in(fields, index) == step);
      if (fields == old_copy()) {
        store(&fields[index], step + 1, relaxed());
      } else {
        write_plain(&fields[index], step + 1);
      }
      leave_scope(index);
    }
  }

  void after_all() override {
    for (unsigned index = 0; index < kMutators; ++index) {
      expect(count_in(static_cast<std::uint64_t*>(slot_.load()), index) == kSteps);
    }
  }

 private:
  static constexpr unsigned kRounds = 3;
  static constexpr unsigned kSteps = 3;
  static constexpr detail::TypeInfo kType{};

  // Only the addresses are used. The copies lie a region apart, so only the old one is flagged.
  static std::uint64_t* old_copy() { return detail::pointer_at<std::uint64_t>(address(1)); }
  static std::uint64_t* new_copy() { return detail::pointer_at<std::uint64_t>(address(2)); }
  static std::uintptr_t address(std::size_t region) {
    static std::array<std::byte, 3 * detail::kRegionBytes> memory;
    return detail::align_up(detail::address_of(&memory[region * detail::kRegionBytes]),
                            detail::kGranuleBytes);
  }

  static std::uint64_t count_in(const std::uint64_t* fields, unsigned index) {
    return fields == old_copy() ? load(&fields[index], relaxed()) : read_plain(&fields[index]);
  }

  // As the heap verifier does.
  static void look_without_holding(unsigned index, std::uint64_t count) {
    if (detail::header_of(old_copy()).load().has(detail::Header::kForwarded)) {
      expect(count_in(new_copy(), index) == count);
    }
  }

  static bool try_move() {
    detail::HeaderWord& word = detail::header_of(old_copy());
    const detail::Header header = word.peek();
    if (header.has(detail::Header::kHeld)) return false;
    for (unsigned index = 0; index < kMutators; ++index) {
      write_plain(&new_copy()[index], count_in(old_copy(), index));
    }
    return word.try_forward(header, reinterpret_cast<detail::Object*>(new_copy()));
  }

  detail::Slot slot_;
};

// A constructor has left a Scope, and returns while a trace runs. No grace period comes between its
// last write and the marker's visit.
class LateConstruction final : public Scenario {
 public:
  LateConstruction() {
    detail::write_header(object(), detail::Header(kType, 0).with(detail::Header::kUnbuilt));
    write_plain(object(), 0);
  }

  void collector() override {
    if (detail::header_of(object()).load().has(detail::Header::kUnbuilt)) return;
    expect(read_plain(object()) == 1);
  }

  void mutator(unsigned index) override {
    if (index != 0) return;
    write_plain(object(), 1);
    detail::header_of(object()).declare_built();
  }

 private:
  static constexpr detail::TypeInfo kType{};

  std::uint64_t* object() { return &cell_[1]; }

  std::array<std::uint64_t, 2> cell_{};
};

const Listed<LateConstruction> late_construction("late construction");
const Listed<Publication> publication("publication");
const Listed<SmallMove> small_move("small move");

}  // namespace
}  // namespace tandem::relacy
