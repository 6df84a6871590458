#pragma once

// The word before every object, and the description of a type that it points to. Mutators and the
// collector settle in this word whether an object moves or stays.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <string_view>

#include "tandem/abi/layout.h"

namespace tandem::detail {

class SlotSink;
struct TypeListing;

// The start of a managed object.
struct Object;

// Anything but `strong` is a WeakCell.
enum class Strength : std::uint8_t { strong, weak, soft, ephemeron };

// How the collector learns that an object's destructor is due.
enum class DestructorKind : std::uint8_t {
  ordered,    // from a bit beside its cell; the destructor may read its Members
  unordered,  // the same, but it reads none
  movable,    // from a handle; the object has no Members
};

// All that the collector knows about a type. The alignment leaves a Header room for its flags.
struct alignas(256) TypeInfo {
  std::size_t fixed_bytes;    // 0 for an array
  std::size_t element_bytes;  // 0 for anything else
  std::size_t alignment;
  // Names the slots of `count` adjacent values. Null if the type has none.
  void (*visit)(const void* first, std::size_t count, SlotSink& sink);
  void (*destroy)(void* object);  // null if there is no destructor
  std::string_view name;
  // For the checked build: zeroes the words of a copy that cannot be plain pointers. Null if the
  // type has no others, and in unchecked code.
  void (*keep_possible_pointers)(void* copy, std::size_t length) = nullptr;
  bool may_have_inner_base = false;  // so a reference may point past its start
  Strength strength = Strength::strong;
  DestructorKind destructor_kind = DestructorKind::ordered;
  std::uint32_t record_words = 0;        // after an object that has a destructor
  bool is_internal = false;              // one of Tandem's own, such as a part of a map
  const TypeListing* listing = nullptr;  // never read: naming it makes the compiler emit it
};

// One value of an object's header: its length, type and flags, or else its new address.
class Header {
 public:
  // The length of an array that is a head and a body.
  static constexpr std::size_t kLargeArray = 0xffff;

  enum Flag : std::uint8_t {
    kForwarded = 1,   // the rest of the word is the new address
    kHeld = 2,        // a Scope or a Pin may hold a plain pointer: the object must not move
    kHashed = 4,      // identity_hash() has used this address
    kHashStored = 8,  // the object has moved since, and its hash follows its payload
    kInert = 16,      // never built, or dying: `visit` must not be called
    kSeen = 32,       // dead, and met by the ordering of destructors; the marker clears it
    kFolded = 64,     // that ordering's own, while kSeen is set
    kUnbuilt = 128,   // its constructor has left a Scope, and is still running
  };

  Header(const TypeInfo& type, std::size_t length)
      : bits_(address_of(&type) + (length << kLengthShift)) {}
  static Header forwarding_to(Object* copy) { return Header(address_of(copy) | kForwarded); }

  // The objects of a buffer can be walked from its start, because a filler, which has no type,
  // stands for each gap, and for the unused end. One of 0 bytes marks an unused fixed cell.
  static Header filler(std::size_t bytes) {
    return Header((bytes / kGranuleBytes) << kLengthShift);
  }
  [[nodiscard]] bool is_filler() const { return (bits_ & kTypeMask) == 0; }

  [[nodiscard]] bool has(Flag flag) const { return (bits_ & flag) != 0; }
  [[nodiscard]] Header with(Flag flag) const { return Header(bits_ | flag); }
  [[nodiscard]] Header without(Flag flag) const { return Header(bits_ & ~std::uint64_t{flag}); }
  [[nodiscard]] Object* forwardee() const { return pointer_at<Object>(bits_ - kForwarded); }

  // The rest are meaningless once the object is forwarded.
  [[nodiscard]] std::size_t length() const { return bits_ >> kLengthShift; }
  [[nodiscard]] bool is_large_array() const { return length() == kLargeArray; }
  [[nodiscard]] const TypeInfo& type() const {
    return *pointer_at<const TypeInfo>(bits_ & kTypeMask);
  }
  // These two do not apply to a large array.
  [[nodiscard]] std::size_t payload_bytes() const {
    return align_up(type().fixed_bytes + (length() * type().element_bytes), sizeof(std::uint64_t)) +
           (type().record_words * sizeof(std::uint64_t));
  }
  [[nodiscard]] std::size_t cell_bytes() const {
    return cell_bytes_for(payload_bytes() + (has(kHashStored) ? sizeof(std::size_t) : 0));
  }

 private:
  friend class HeaderWord;
  // Linux places code and data below 2^48 unless a program asks otherwise.
  static constexpr unsigned kLengthShift = 48;
  static constexpr std::uint64_t kTypeMask = (std::uint64_t{1} << kLengthShift) - alignof(TypeInfo);

  explicit Header(std::uint64_t bits) : bits_(bits) {}

  std::uint64_t bits_;
};

// The word before an object, which is also a small object's forwarding word:
//
//   untouched <-> held      mutators and pins hold; the collector clears
//   untouched  -> forwarded the collector; final
class HeaderWord {
 public:
  explicit HeaderWord(Header header) : bits_(header.bits_) {}

  // Relaxed, for the type and the length: they were published with the reference to the object.
  [[nodiscard]] Header peek() const { return Header(bits_.load(std::memory_order_relaxed)); }

  // Acquire, to see the copy that try_forward() published.
  [[nodiscard]] Header load() const { return Header(bits_.load(std::memory_order_acquire)); }

  // Keeps the object where it is, unless it has moved. Returns the header, held or forwarded.
  Header hold() {
    // Acquire, here and on failure, as in load(). The hold itself publishes nothing: the writes
    // made under it reach the collector through the grace period that follows clear_hold().
    std::uint64_t seen = bits_.load(std::memory_order_acquire);
    while ((seen & (Header::kForwarded | Header::kHeld)) == 0) {
      if (bits_.compare_exchange_weak(seen, seen | Header::kHeld, std::memory_order_acquire)) break;
    }
    return Header(seen);
  }

  // Relaxed: a grace period follows before the collector acts on it.
  void clear_hold() { bits_.fetch_and(~std::uint64_t{Header::kHeld}, std::memory_order_relaxed); }

  // Fails if a hold came after `untouched` was read. Release publishes the copy to mutators.
  bool try_forward(Header untouched, Object* copy) {
    return bits_.compare_exchange_strong(untouched.bits_, Header::forwarding_to(copy).bits_,
                                         std::memory_order_release, std::memory_order_relaxed);
  }

  // For an object that cannot move now. Relaxed: the collector reads it after a grace period.
  void set(Header::Flag flag) { bits_.fetch_or(flag, std::memory_order_relaxed); }

  // Release publishes what the constructor has built to whoever sees the flag clear.
  void declare_built() {
    bits_.fetch_and(~std::uint64_t{Header::kUnbuilt}, std::memory_order_release);
  }

  // A plain store, for a dead object, whose header no other thread writes. So it is relaxed too.
  void poke(Header header) { bits_.store(header.bits_, std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> bits_;
};

inline HeaderWord& header_of(const void* object) {
  return *pointer_at<HeaderWord>(address_of(object) - kHeaderBytes);
}

inline void write_header(void* object, Header header) {
  ::new (pointer_at<void>(address_of(object) - kHeaderBytes)) HeaderWord(header);
}

}  // namespace tandem::detail
