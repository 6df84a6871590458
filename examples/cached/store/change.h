// What a client can ask of the Store. The classic commands and the meta commands both come to
// these.

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tandem::cached {

// The protocol's "exptime": 0 is for ever, a negative one is over, up to 30 days counts seconds
// from now, and more is a Unix time.
using Lifetime = std::int64_t;

enum class Mode : std::uint8_t { set, add, replace, append, prepend, cas };
enum class Direction : std::uint8_t { up, down };

// A storage command, but for its value.
struct Change {
  Mode mode = Mode::set;
  std::string_view key;
  std::uint32_t flags = 0;
  Lifetime lifetime = 0;
  std::uint64_t cas = 0;       // For an append or a prepend, 0 means any.
  bool accepts_stale = false;  // With Mode::cas: an older number is stored too, marked as stale.
};

// One client at a time may "win" an item, which asks that client to compute its next value.
struct Lookup {
  std::string_view key;
  std::optional<Lifetime> touch = {};
  bool is_use = true;                    // Whether the item counts as read.
  bool may_win = false;                  // A stale item is won.
  std::optional<Lifetime> recache = {};  // So is one that expires before this.
  std::optional<Lifetime> create = {};   // A miss makes an empty item, and wins it.
};

struct Count {
  std::string_view key;
  Direction direction = Direction::up;
  std::uint64_t amount = 1;
  std::uint64_t cas = 0;  // 0 means any.
  std::optional<Lifetime> touch = {};
  std::optional<Lifetime> create = {};  // A miss makes an item that holds `initial`.
  std::uint64_t initial = 0;
};

struct Removal {
  std::string_view key;
  std::optional<std::uint64_t> cas = {};
  bool only_marks = false;  // The item stays, marked as stale, and perhaps touched.
  std::optional<Lifetime> touch = {};
};

enum class Outcome : std::uint8_t {
  stored,
  not_stored,
  exists,
  not_found,
  not_a_number,
  no_memory
};

}  // namespace tandem::cached
