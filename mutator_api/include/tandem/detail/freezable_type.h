#pragma once

// What freeze() and thaw() need to know of a type. The headers describe each type on its own, and
// the library joins the descriptions and does the work.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/visitor.h"

namespace tandem::detail {

// The numbers are those of format 2.
enum class FrozenKind : std::uint8_t {
  boolean = 0,
  character = 1,
  signed_integer = 2,
  unsigned_integer = 3,
  floating = 4,
  raw = 5,   // what lies between the references of a type without kFields
  text = 6,  // a std::string
  member = 7,
  tagged = 8,
  weak = 9,
  fields = 10,  // a type with kFields
  bytes = 11,   // a type without
  tuple = 12,
  repeat = 13,      // a std::array
  collection = 14,  // a container, or a std::optional
  array = 15,       // an Array or a String, which is nothing but its elements
};

struct FreezableType;
using DescribeFreezable = FreezableType (*)();

// A field, a part of a tuple or of a collection's item, or the target of a reference.
struct FreezablePart {
  DescribeFreezable type;
  std::size_t offset = 0;
  std::string name{};
};

// A value, seen as memory that holds references and padding.
struct FreezableBytes {
  std::size_t bytes = 0;
  void (*visit)(const void* value, Visitor& visitor) = nullptr;
  checked::ClearPadding clear_padding = nullptr;
};

// Takes the items of a collection. An item has one part, or a key and a value.
class ItemSink {
 public:
  // So many more items follow.
  virtual void announce(std::size_t count) = 0;
  virtual void take(const void* first, const void* second) = 0;

 protected:
  ~ItemSink() = default;
};

// Gives them back.
class ItemSource {
 public:
  // Whether there is another item. Each of its parts must then be filled, in order.
  virtual bool next() = 0;
  virtual void fill(std::size_t part, void* value) = 0;

 protected:
  ~ItemSource() = default;
};

// A container is frozen as its contents, and filled again through its own interface. So no file can
// forge its insides, and its hashes are this program's.
struct FreezableCollection {
  void (*list)(const void* collection, ItemSink& sink) = nullptr;
  // Replaces the contents. Returns false, or throws std::logic_error, for an item that it cannot
  // take.
  bool (*refill)(void* collection, ItemSource& source) = nullptr;
  bool compares_items = false;
  bool lists_in_place = false;  // so an item's parts outlast the call of take()
};

// Inside a Scope, a container within `value`, which is `owner` or one of its elements.
struct ContainerPlace {
  void* owner;
  std::byte* value;
  std::size_t offset;
};

// Format 1 has the contents of a Vector or a HashMap as an Array.
struct FreezableContents {
  DescribeFreezable array = nullptr;
  // Null for an empty container.
  void* (*copy)(ContainerPlace place) = nullptr;
  // Throws std::logic_error for contents that it cannot hold.
  void (*refill)(ContainerPlace place, const void* contents) = nullptr;
};

struct FreezableType {
  FrozenKind kind = FrozenKind::bytes;
  std::string name;           // without a template's arguments
  std::string_view spelling;  // as a TypedSlotSink is told it
  std::size_t bytes = 0;
  std::vector<FreezablePart> described_parts;
  std::vector<DescribeFreezable> refers_to;
  bool (*is_valid)(const void* value) = nullptr;  // the user's
  bool is_checked = false;                        // its code was compiled with TANDEM_CHECKED

  // As an object. Both functions throw std::bad_alloc.
  const TypeInfo* info = nullptr;
  DescribeFreezable described_element = nullptr;
  std::size_t max_elements = SIZE_MAX;
  bool is_string = false;
  void* (*allocate)(std::size_t elements) = nullptr;  // with its default constructor, if it has one
  void* (*allocate_zeroed)(std::size_t elements) = nullptr;  // null unless it can be bytes

  // Empty unless it can be copied as bytes.
  FreezableBytes as_bytes;
  bool holds_lock = false;
  void (*renew_locks)(void* value) = nullptr;  // null if they cannot be found

  FreezableCollection collection;
  FreezableContents contents;

  // Of a weak or soft Member.
  void* (*lock)(const void* weak) = nullptr;
  void (*assign)(void* weak, void* object) = nullptr;
};

}  // namespace tandem::detail
