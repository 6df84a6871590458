#include "examples/cached/store/item.h"

#include <tandem/trailing.h>

#include <algorithm>

namespace tandem::cached {
namespace {

constexpr int kMostCredit = 3;

// Averages: a header and padding; a cell and a share of a leaf and a fork; an Array's head.
constexpr std::size_t kObjectOverhead = 16;
constexpr std::size_t kMapOverhead = 32;
constexpr std::size_t kArrayOverhead = 192;

// In GCC 12, std::ranges::copy would move one byte at a time.
char* copy_bytes(std::string_view bytes, char* to) {
  return std::copy(bytes.begin(), bytes.end(), to);
}

}  // namespace

Item::Item(const Label& label, std::size_t key_size, const Array<char>* large_value)
    : large_value_(large_value),
      cas_(label.cas),
      flags_(label.flags),
      expires_(label.expires),
      flushes_(label.flushes),
      last_used_(label.last_used),
      was_read_(label.was_read),
      is_stale_(label.is_stale),
      is_won_(label.is_won),
      key_size_(static_cast<std::uint8_t>(key_size)) {}

Item* Item::make(std::string_view key, const Label& label, std::string_view front,
                 std::string_view back) {
  const std::size_t size = front.size() + back.size();
  Array<char>* array = nullptr;
  if (size > kLargestInlineValue) {
    array = make_array_for_overwrite<char>(size);
    const ArrayView<char> view = array->write();
    copy_bytes(back, copy_bytes(front, view.data()));
  }
  Item* item = make_with_trailing<Item>(key.size() + (array != nullptr ? 0 : size), label,
                                        key.size(), array);
  char* after_key = copy_bytes(key, trailing(item).data());
  if (array == nullptr) copy_bytes(back, copy_bytes(front, after_key));
  return item;
}

Item* Item::relabelled(const Label& label) const {
  Item* item = make_with_trailing<Item>(inline_bytes().size(), label, key_size_, large_value());
  copy_bytes(inline_bytes(), trailing(item).data());
  return item;
}

std::string_view Item::inline_bytes() const {
  const std::span<const char> bytes = trailing(this);
  return {bytes.data(), bytes.size()};
}

std::size_t Item::size() const {
  return large_value_ ? large_value_->size() : inline_bytes().size() - key_size_;
}

std::size_t Item::footprint() const {
  return sizeof(Item) + kObjectOverhead + kMapOverhead + key_size_ + size() +
         (large_value_ ? kArrayOverhead : 0);
}

bool Item::is_alive(Moment now) const {
  // It may be from a later Moment than the caller's, and the count may wrap.
  const bool flushed = static_cast<std::int32_t>(now.flushes - flushes_) > 0;
  return now.time < expires_ && !flushed;
}

void Item::add_credit(int amount) {
  const int old = credit();
  const int wanted = std::clamp(old + amount, 0, kMostCredit);
  // A popular item is not written at all, so its cache line stays shared.
  if (wanted != old) credit_.store(static_cast<std::uint8_t>(wanted), std::memory_order_relaxed);
}

void Item::note_read(UnixTime now) {
  const Label old = label();
  if (old.last_used != now) last_used_.store(now, std::memory_order_relaxed);
  if (!old.was_read) was_read_.store(true, std::memory_order_relaxed);
}

}  // namespace tandem::cached
