#pragma once

// The object model: the one place that knows how large an object is and where its slots are. An
// object is a struct, an array whose elements follow its header, a large array's head, which points
// to a body, or a weak cell. All code that goes through objects of unknown type asks here.

#include <cstddef>
#include <exception>
#include <span>
#include <utility>

#include "collector/heap/dying_record.h"
#include "collector/heap/region_table.h"
#include "tandem/abi/large_array.h"
#include "tandem/abi/slot_sink.h"
#include "tandem/abi/weak_cell.h"

namespace tandem::detail {

// Passes each slot to a function. An exception from that is thrown by finish(), and not through the
// user's `visit`, which may be noexcept.
template <class Function>
class SlotFunction final : public SlotSink {  // NOLINT(*-virtual-class-destructor): it is final
 public:
  explicit SlotFunction(Function function) : function_(std::move(function)) {}

  void finish() {
    flush();
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  void consume(std::span<const Slot* const> slots) override {
    try {
      for (const Slot* slot : slots) function_(*slot);
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  Function function_;
  std::exception_ptr failure_;
};

// An object at its current address, with its header as it was at one moment.
class ObjectView {
 public:
  // Acquire, to see the Members of an object whose constructor has only just returned.
  explicit ObjectView(const Object* object) : object_(object), header_(header_of(object).load()) {}

  [[nodiscard]] Header header() const { return header_; }
  [[nodiscard]] const TypeInfo& type() const { return header_.type(); }

  // Whether it is built, alive, in one piece and no weak cell, so that `visit` is all its scan.
  [[nodiscard]] bool is_ordinary() const {
    constexpr auto kUnusual = Header::Flag{Header::kInert | Header::kSeen | Header::kUnbuilt};
    return !header_.has(kUnusual) && !header_.is_large_array() &&
           type().strength == Strength::strong;
  }

  // Each is null if the object is not of that kind.
  [[nodiscard]] LargeArray* large_array() const {
    return header_.is_large_array() ? pointer_at<LargeArray>(address_of(object_)) : nullptr;
  }
  [[nodiscard]] WeakCell* weak_cell() const {
    const bool is_cell = type().strength != Strength::strong;
    return is_cell ? pointer_at<WeakCell>(address_of(object_)) : nullptr;
  }

  // What it takes of `region`, which is its own, with its header and without a body.
  [[nodiscard]] std::size_t cell_bytes(const Region& region) const {
    return region.cells.bytes != 0 ? region.bytes_of_cell(object_) : header_.cell_bytes();
  }
  [[nodiscard]] std::size_t body_bytes() const {
    return header_.is_large_array() ? large_array()->body_bytes() : 0;
  }

  // Of an array, or of a struct with trailing elements; 0 for anything else.
  [[nodiscard]] std::size_t element_count() const {
    if (type().element_bytes == 0) return 0;
    return header_.is_large_array() ? large_array()->length : header_.length();
  }
  // A body is right for reading until the caller's Scope ends, even if it is being moved.
  [[nodiscard]] std::byte* elements() const {
    if (header_.is_large_array()) return large_array()->forwarding.load().body();
    return pointer_at<std::byte>(address_of(object_) + type().fixed_bytes);
  }
  // Long work on a large array goes in pieces of this many elements.
  [[nodiscard]] std::size_t elements_in_piece() const {
    constexpr std::size_t kPieceBytes = std::size_t{8} << 10;
    return divide_up(kPieceBytes, type().element_bytes);
  }

  // Whether it has a destructor, and is dying, destroyed or was never built.
  [[nodiscard]] bool has_dying_record() const {
    return header_.has(Header::kInert) && type().record_words != 0;
  }

  // Whether visit() may name any slot. A weak cell's two are not strong, so it never names those.
  [[nodiscard]] bool has_strong_slots() const {
    return type().visit != nullptr && !header_.has(Header::kUnbuilt) &&
           (!header_.has(Header::kInert) || has_dying_record());
  }

  // Adds the strong slots to `sink`, which the caller flushes.
  void visit(SlotSink& sink) const {
    if (!has_strong_slots()) return;
    if (header_.is_large_array()) [[unlikely]] {
      visit_elements({0, element_count()}, sink);
    } else if (header_.has(Header::kInert)) [[unlikely]] {
      DyingRecord(object_, type()).for_each_slot([&](const Slot& slot) { sink.add(slot); });
    } else {
      type().visit(object_, header_.length(), sink);
    }
  }

  // The same for a piece of a large array that has strong slots.
  void visit_elements(BitRange piece, SlotSink& sink) const {
    type().visit(elements() + (piece.first * type().element_bytes), piece.count, sink);
  }

  // The same, with a weak cell's slots too.
  void visit_strong_and_weak(SlotSink& sink) const {
    visit(sink);
    if (const WeakCell* cell = weak_cell()) {
      sink.add(cell->target);
      sink.add(cell->dependent);
    }
  }

 private:
  const Object* object_;
  Header header_;
};

// Where `object` is now, if it has moved and its old copy has not been freed.
inline const Object* follow_forwarding(const Object* object) {
  const Header header = header_of(object).load();
  return header.has(Header::kForwarded) ? header.forwardee() : object;
}

}  // namespace tandem::detail
