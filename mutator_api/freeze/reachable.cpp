#include "tandem/reachable.h"

#include <stdexcept>
#include <vector>

#include "mutator_api/freeze/object_index.h"
#include "mutator_api/freeze/object_parts.h"
#include "tandem/scope.h"

namespace tandem {

bool detail::is_same_type(const TypeInfo& one, const TypeInfo& other) {
  if (&one == &other) return true;
  return !is_private_name(one.name) && one.name == other.name &&
         one.fixed_bytes == other.fixed_bytes && one.element_bytes == other.element_bytes;
}

std::size_t Reached::bytes() const {
  return type().fixed_bytes + (detail::element_count(object_) * type().element_bytes);
}

// Breadth first, with the index for a queue. It scans only when it has nothing left to give.
struct Reachable::Walk final : private detail::SlotSink {
  void require_usable() const {
    detail::require_scope("a traversal");
    if (index.has_outlived_its_heap()) {
      throw std::logic_error("tandem: a traversal has outlived its Heap; end it before ~Heap");
    }
  }

  void meet(detail::Object* object) {
    if (object == nullptr) return;
    if (detail::header_of(object).peek().type().strength != detail::Strength::strong) return;
    index.number_of(object);
  }

  // Scans a small object, or the next piece of a large array. If it throws, it may be run again.
  void scan_some() {
    // A poll does not see `slots_`, so their object could move while the index allocates.
    const Scope no_polls;
    const detail::Object* object = index[scanned];
    const detail::Header header = detail::header_of(object).peek();
    const detail::TypeInfo& type = header.type();
    if (type.visit == nullptr || header.has(detail::Header::kInert)) {
      ++scanned;
    } else if (!header.is_large_array()) {
      scan(type, object, header.length());
      ++scanned;
    } else {
      const std::size_t left = detail::element_count(object) - scanned_elements;
      const std::size_t count = detail::elements_in_piece(type.element_bytes, left);
      scan(type, detail::elements_of(object) + (scanned_elements * type.element_bytes), count);
      scanned_elements = count == left ? 0 : scanned_elements + count;
      if (count == left) ++scanned;
    }
  }

  detail::ObjectIndex index;
  std::size_t given = 0;
  std::size_t scanned = 0;
  std::size_t scanned_elements = 0;  // of the next object

 private:
  // The index allocates, which a `visit` is not to be interrupted by: it may be noexcept.
  void scan(const detail::TypeInfo& type, const void* first, std::size_t count) {
    slots_.clear();
    type.visit(first, count, *this);
    flush();
    for (const detail::Slot* slot : slots_) meet(detail::object_of(slot->load()));
  }

  void consume(std::span<const detail::Slot* const> slots) override {
    slots_.insert(slots_.end(), slots.begin(), slots.end());
  }

  std::vector<const detail::Slot*> slots_;
};

Reachable::Reachable(const void* start) : walk_(std::make_unique<Walk>()) {
  detail::require_scope("reachable()");
  detail::Object* object = detail::object_of(start);
  if (start != nullptr && object == nullptr) {
    throw std::invalid_argument(
        "tandem: reachable() was given a pointer outside the heap; give it one from make()");
  }
  walk_->meet(object);
}

Reachable::Reachable(Reachable&& other) noexcept = default;
Reachable& Reachable::operator=(Reachable&& other) noexcept = default;
Reachable::~Reachable() = default;

detail::Object* Reachable::current() const {
  walk_->require_usable();
  if (is_done()) {
    throw std::out_of_range("tandem: a traversal was read at its end; compare it with end() first");
  }
  return walk_->index[walk_->given];
}

bool Reachable::is_done() const { return walk_->given >= walk_->index.size(); }

void Reachable::advance() {
  walk_->require_usable();
  const detail::ObjectIndex& found = walk_->index;
  while (walk_->given + 1 == found.size() && walk_->scanned < found.size()) walk_->scan_some();
  ++walk_->given;
}

}  // namespace tandem
