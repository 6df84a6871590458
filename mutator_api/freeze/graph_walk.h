#pragma once

// What the writers of both formats share: the numbering of objects, breadth first, and the pauses
// in which the collector is answered and the stream is written.

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <vector>

#include "arch/cpu.h"
#include "mutator_api/freeze/blocks.h"
#include "mutator_api/freeze/object_index.h"
#include "mutator_api/freeze/object_parts.h"
#include "mutator_api/freeze/types.h"
#include "tandem/string.h"

namespace tandem::detail::frozen {

// Other threads may be writing `from`. Objects and bodies begin and end on whole words, and no word
// is torn.
inline void copy_racing_bytes(std::span<std::byte> to, const std::byte* from) {
  while (!to.empty()) {
    const std::size_t skipped = address_of(from) % sizeof(std::uint64_t);
    const std::uint64_t word = arch::load_racing_word(from - skipped) >> (8 * skipped);
    const std::size_t count = std::min(sizeof(word) - skipped, to.size());
    if (count == sizeof(word)) [[likely]] {
      std::memcpy(to.data(), &word, sizeof(word));  // one move
    } else {
      std::memcpy(to.data(), &word, count);
    }
    from += count;
    to = to.subspan(count);
  }
}

inline std::size_t length_of(const Type& type, const Object* object) {
  if (type.element == nullptr) return 0;
  return type.is_string ? reinterpret_cast<const String*>(object)->size() : element_count(object);
}

// Throws a FreezeError unless the `visit` of this value names what `layout` has.
void require_described(const Type& type, const ValueLayout& layout, const std::byte* value);

// It is used in the thread's only Scope.
class GraphWalk {
 public:
  explicit GraphWalk(BlockWriter& out);

  [[nodiscard]] std::size_t size() const { return types_.size(); }
  [[nodiscard]] std::uint32_t type_of(std::size_t number) const { return types_[number]; }

  // Throws a FreezeError unless the object is of the declared type, which the file has as
  // `type_number`.
  std::size_t number_of(const void* reference, const Type& declared, std::size_t type_number);

  // Says that the Members `slot_at(0)` to `slot_at(count - 1)` come next. At most kBatch.
  static constexpr std::size_t kBatch = ObjectIndex::kBatch;
  template <class SlotAt>
  void foresee(std::size_t count, SlotAt slot_at) {
    std::array<Object*, kBatch> objects;  // NOLINT(*-member-init): set before it is read
    std::size_t found = 0;
    for (std::size_t i = 0; i < count; ++i) {
      objects[found] = object_of(reinterpret_cast<const Slot*>(slot_at(i))->load());
      if (objects[found] != nullptr) ++found;
    }
    index_.prefetch({objects.data(), found});
  }

  // The object whose record comes next.
  [[nodiscard]] Object* begin_record(std::size_t number) const {
    constexpr std::size_t kAhead = 8;
    if (number + kAhead < size()) __builtin_prefetch(index_[number + kAhead]);
    return index_[number];
  }

  // Plain pointers may end here.
  void pause() {
    if (out_.has_full_block()) [[unlikely]] {
      write_blocks();
    } else if (!is_in_child_) {
      safepoint();
    }
  }

  // A pause only if plain pointers survive it.
  void pause_within_value() {
    if (is_in_child_ || may_poll()) pause();
  }

  // Calls `function(owner, first, count)` for an object's elements, with a pause after each piece.
  template <class Function>
  void for_each_piece(std::size_t number, const Type& type, std::size_t length, Function function) {
    for (std::size_t done = 0; done < length; pause()) {
      const std::size_t count = elements_in_piece(type.element->bytes, length - done);
      Object* owner = index_[number];
      std::byte* elements =
          type.is_string
              ? static_cast<std::byte*>(untyped(reinterpret_cast<String*>(owner)->data()))
              : elements_to_read(owner);
      function(owner, elements + (done * type.element->bytes), count);
      done += count;
    }
  }

 private:
  void write_blocks();

  BlockWriter& out_;
  const bool is_in_child_;  // of a fork: nothing waits for its Scope, so it keeps the one
  ObjectIndex index_;
  std::vector<std::uint32_t> types_;
};

}  // namespace tandem::detail::frozen
