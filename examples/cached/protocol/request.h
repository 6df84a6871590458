// The requests of memcached's text protocol, and the parser of their lines. A classic command and
// a meta command are two encodings of one Command.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "examples/cached/protocol/meta.h"
#include "examples/cached/store/change.h"

namespace tandem::cached {

inline constexpr std::size_t kMaxKeyBytes = 250;
inline constexpr std::string_view kBadLine = "CLIENT_ERROR bad command line format";

enum class StatsGroup : std::uint8_t { general, settings, items, slabs };

// The commands of memcached's text protocol. Their views point into the parsed line.
namespace command {

struct Retrieve {
  std::string_view keys;  // Separated by spaces.
  bool with_cas = false;
  std::optional<Lifetime> touch;
};
struct Write {
  Change change;
  std::size_t value_bytes = 0;  // They follow the line, and "\r\n" follows them.
};
struct Inspect {
  std::string_view key;
};
struct Flush {
  Lifetime delay;
};
struct Stats {
  StatsGroup group;
};
struct ResetStats {};
struct Quit {};
// An error, or any other command whose whole effect is a fixed line.
struct Answer {
  std::string_view line;
};
// A refused request whose value has a known length, and is skipped.
struct Skip {
  std::string_view answer;
  std::size_t value_bytes = 0;
};
// A refused request whose end is unknown. What follows it may be a client's data, which must never
// be run, so the answer is the connection's last.
struct HangUp {
  std::string_view answer;
};

}  // namespace command

using Command = std::variant<command::Answer, command::Retrieve, Lookup, command::Write, Count,
                             Removal, command::Inspect, command::Flush, command::Stats,
                             command::ResetStats, command::Quit, command::Skip, command::HangUp>;

struct Request {
  Command command;
  bool noreply = false;
  std::optional<Meta> meta = {};  // Without it, the answer is the classic one.
};

// `line` lacks its "\n". Any bytes at all make a Request. A key in base 64 is decoded into
// `decoded_key`, which the Request then views.
Request parse_request(std::string_view line, std::string& decoded_key);

// The same for a meta command. `rest` follows its name, and `has_nul` says that a NUL cut it short.
Request parse_meta(Meta::Kind kind, std::string_view rest, bool has_nul, std::string& decoded_key);

// The length of a value. Empty if the word is none, or is more than the protocol allows.
std::optional<std::size_t> parse_length(std::string_view word);

// Whether the text has only letters, and so cannot give the length of a value.
bool has_only_letters(std::string_view text);

// Removes the first word from `text`, and returns it. Empty when there is none.
std::string_view take_word(std::string_view& text);

}  // namespace tandem::cached
