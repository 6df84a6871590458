#pragma once

#include <tandem/array.h>
#include <tandem/member.h>
#include <tandem/visitor.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "examples/cached/store/calendar.h"

namespace tandem::cached {

struct Label {
  std::uint64_t cas;
  std::uint32_t flags;
  UnixTime expires;
  std::uint32_t flushes;  // Of the Moment when it was stored.
  UnixTime last_used = 0;
  bool was_read = false;
  bool is_stale = false;
  bool is_won = false;  // See Lookup.
};

// A key and its value. They never change: a command puts a new Item in the old one's place, so a
// reader needs no lock. The key follows the object, and so does a small value. All needs a Scope.
class Item {
 public:
  using trailing_type = char;
  static constexpr std::size_t kLargestInlineValue = 4 << 10;

  // The value is `front` and then `back`. These two throw std::bad_alloc.
  static Item* make(std::string_view key, const Label& label, std::string_view front,
                    std::string_view back = {});
  // A copy that shares a large value.
  [[nodiscard]] Item* relabelled(const Label& label) const;

  // Use make().
  Item(const Label& label, std::size_t key_size, const Array<char>* large_value);

  [[nodiscard]] Label label() const {
    return {cas_,
            flags_,
            expires_,
            flushes_,
            last_used_.load(std::memory_order_relaxed),
            was_read_.load(std::memory_order_relaxed),
            is_stale_,
            is_won_};
  }
  [[nodiscard]] std::string_view key() const { return inline_bytes().substr(0, key_size_); }
  [[nodiscard]] std::size_t size() const;
  // Null for an inline value.
  [[nodiscard]] const Array<char>* large_value() const { return large_value_.get(); }
  // Its cost in the heap, with its share of the map.
  [[nodiscard]] std::size_t footprint() const;

  // Returns `function(std::string_view value)`.
  auto with_value(auto function) const {
    const Array<char>* array = large_value();
    if (array == nullptr) return function(inline_bytes().substr(key_size_));
    const ArrayView<const char> view = array->read();
    return function(std::string_view(view.data(), view.size()));
  }
  void append_value_to(std::string& text) const {
    with_value([&](std::string_view value) { text += value; });
  }

  [[nodiscard]] bool is_alive(Moment now) const;

  // Credit is the number of times that the CLOCK hand will pass it by. It is relaxed, and a change
  // may be lost: it is a hint, and publishes nothing.
  [[nodiscard]] int credit() const { return credit_.load(std::memory_order_relaxed); }
  void add_credit(int amount);
  // Sets the Label's `last_used` and `was_read`, which are hints of the same kind.
  void note_read(UnixTime now);

  // See Line::Entry. It is set before the Item is published.
  [[nodiscard]] std::uint8_t ticket() const { return ticket_; }
  void set_ticket(std::uint8_t ticket) { ticket_ = ticket; }

  void visit(Visitor& visitor) const { visitor(large_value_); }

 private:
  [[nodiscard]] std::string_view inline_bytes() const;

  Member<const Array<char>> large_value_;
  std::uint64_t cas_;
  std::uint32_t flags_;
  UnixTime expires_;
  std::uint32_t flushes_;
  std::atomic<UnixTime> last_used_;
  std::atomic<bool> was_read_;
  bool is_stale_;
  bool is_won_;
  std::uint8_t key_size_;
  std::uint8_t ticket_ = 0;
  std::atomic<std::uint8_t> credit_{0};
};

}  // namespace tandem::cached
