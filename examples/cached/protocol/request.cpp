// Parses a request's line. It also decides where the request ends, and is strict about that: a
// value that was mistaken for the next request would be run.

#include "examples/cached/protocol/request.h"

#include <algorithm>
#include <array>
#include <limits>

#include "examples/cached/store/decimal.h"

namespace tandem::cached {
namespace {

using command::Answer;
using command::HangUp;

constexpr Answer kUnknown{"ERROR"};
constexpr Answer kBadFormat{kBadLine};
constexpr Answer kBadLifetime{"CLIENT_ERROR invalid exptime argument"};
constexpr Answer kBadAmount{"CLIENT_ERROR invalid numeric delta argument"};
constexpr Answer kBadDelete{"CLIENT_ERROR bad command line format.  Usage: delete <key> [noreply]"};
constexpr Answer kVersion{"VERSION " TANDEM_CACHED_VERSION};

// The words after a command's name. One more is kept than any command takes.
struct Arguments {
  explicit Arguments(std::string_view text) {
    while (count < words.size() && !(words[count] = take_word(text)).empty()) ++count;
  }

  std::string_view operator[](std::size_t index) const { return words[index]; }
  [[nodiscard]] std::string_view last() const { return count == 0 ? "" : words[count - 1]; }
  [[nodiscard]] bool noreply() const { return last() == "noreply"; }

  std::array<std::string_view, 7> words;
  std::size_t count = 0;
};

Command parse_retrieve(std::string_view rest, bool with_cas, bool touches) {
  if (rest.find_first_not_of(' ') == std::string_view::npos) return kUnknown;
  std::optional<Lifetime> touch;
  if (touches) {
    touch = parse_decimal<Lifetime>(take_word(rest));
    if (!touch) return kBadLifetime;
  }
  for (std::string_view keys = rest; keys.size() > kMaxKeyBytes;) {
    if (take_word(keys).size() > kMaxKeyBytes) return kBadFormat;
  }
  return command::Retrieve{rest, with_cas, touch};
}

// A key with a space or a NUL in it, or an empty one, puts another number where the length should
// be. So the length is trusted only if every word of the line is as it should be.
Request parse_write(Mode mode, const Arguments& arguments, bool has_nul) {
  const std::size_t count = arguments.count - (arguments.noreply() ? 1 : 0);
  const auto flags = parse_decimal<std::uint32_t>(arguments[1]);
  const auto lifetime = parse_decimal<Lifetime>(arguments[2]);
  const auto bytes = parse_length(arguments[3]);
  const auto cas = parse_decimal<std::uint64_t>(mode == Mode::cas ? arguments[4] : "0");
  if (has_nul || count != (mode == Mode::cas ? 5 : 4) || !flags || !lifetime || !bytes || !cas) {
    return {HangUp{kBadFormat.line}};
  }
  if (arguments[0].size() > kMaxKeyBytes) {
    return {command::Skip{kBadFormat.line, *bytes}, arguments.noreply()};
  }
  return {command::Write{{mode, arguments[0], *flags, *lifetime, *cas}, *bytes},
          arguments.noreply()};
}

struct WriteName {
  std::string_view name;
  Mode mode;
};

constexpr std::array kWrites = {
    WriteName{"set", Mode::set},         WriteName{"add", Mode::add},
    WriteName{"replace", Mode::replace}, WriteName{"append", Mode::append},
    WriteName{"prepend", Mode::prepend}, WriteName{"cas", Mode::cas},
};

template <Direction kDirection>
Command parse_count(const Arguments& arguments) {
  const auto amount = parse_decimal<std::uint64_t>(arguments[1]);
  if (!amount) return kBadAmount;
  return Count{arguments[0], kDirection, *amount};
}

Command parse_touch(const Arguments& arguments) {
  const auto lifetime = parse_decimal<Lifetime>(arguments[1]);
  if (!lifetime) return kBadLifetime;
  return Lookup{arguments[0], lifetime};
}

// Old clients send a delay after the key, which must be 0.
Command parse_delete(const Arguments& arguments) {
  const std::size_t count = arguments.count - (arguments.noreply() ? 1 : 0);
  if (count > 2 || (count == 2 && arguments[1] != "0")) return kBadDelete;
  return Removal{arguments[0]};
}

Command parse_flush(const Arguments& arguments) {
  if (arguments.count == (arguments.noreply() ? 1 : 0)) return command::Flush{0};
  const auto delay = parse_decimal<Lifetime>(arguments[0]);
  if (!delay) return kBadLifetime;
  return command::Flush{*delay};
}

Command parse_verbosity(const Arguments& arguments) {
  return parse_decimal<std::uint32_t>(arguments[0]) ? Answer{"OK"} : kBadFormat;
}

// A command that has no value, and may end in "noreply".
struct Syntax {
  std::string_view name;
  std::size_t fewest_arguments, most_arguments;
  bool starts_with_key;
  Command (*parse)(const Arguments&);
};

constexpr std::array kSyntaxes = {
    Syntax{"incr", 2, 3, true, parse_count<Direction::up>},
    Syntax{"decr", 2, 3, true, parse_count<Direction::down>},
    Syntax{"touch", 2, 3, true, parse_touch},
    Syntax{"delete", 1, 3, true, parse_delete},
    Syntax{"flush_all", 0, 2, false, parse_flush},
    Syntax{"verbosity", 1, 2, false, parse_verbosity},
};

// Whether a command that we do not serve is sure to end with its line. Either memcached has it, and
// takes no value with it, or it cannot give the length of one. That leaves out a misspelt `set`,
// HTTP, and other servers' protocols.
bool has_no_value(std::string_view name, std::string_view line) {
  constexpr std::array<std::string_view, 8> kOneLine = {
      "stats", "slabs", "lru", "lru_crawler", "watch", "shutdown", "extstore", "cache_memlimit"};
  return std::ranges::find(kOneLine, name) != kOneLine.end() || has_only_letters(line);
}

Command parse_other(std::string_view name, const Arguments& arguments, std::string_view line) {
  if (name == "version") return kVersion;
  if (name == "mn") return Answer{"MN"};
  if (name == "stats") {
    if (arguments.count == 0) return command::Stats{StatsGroup::general};
    if (arguments[0] == "settings") return command::Stats{StatsGroup::settings};
    if (arguments[0] == "items") return command::Stats{StatsGroup::items};
    if (arguments[0] == "slabs") return command::Stats{StatsGroup::slabs};
    if (arguments[0] == "reset") return command::ResetStats{};
  }
  if (name == "quit") return command::Quit{};
  if (has_no_value(name, line)) return kUnknown;
  return HangUp{kUnknown.line};
}

}  // namespace

std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(word.size());
  return word;
}

std::optional<std::size_t> parse_length(std::string_view word) {
  const auto bytes = parse_decimal<std::uint32_t>(word);
  if (!bytes || *bytes > std::numeric_limits<std::int32_t>::max() - 2) return std::nullopt;
  return *bytes;
}

bool has_only_letters(std::string_view text) {
  return std::ranges::all_of(text, [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == ' ';
  });
}

Request parse_request(std::string_view line, std::string& decoded_key) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  const std::size_t nul = line.find('\0');
  std::string_view rest = line.substr(0, nul);  // To memcached the line is a C string.
  const std::string_view name = take_word(rest);
  if (name == "get" || name == "gets") return {parse_retrieve(rest, name == "gets", false)};
  if (name == "gat" || name == "gats") return {parse_retrieve(rest, name == "gats", true)};
  if (const auto kind = Meta::kind_of(name)) {
    return parse_meta(*kind, rest, nul != std::string_view::npos, decoded_key);
  }

  const Arguments arguments(rest);
  const auto* write = std::ranges::find(kWrites, name, &WriteName::name);
  if (write != kWrites.end()) {
    return parse_write(write->mode, arguments, nul != std::string_view::npos);
  }
  const auto* syntax = std::ranges::find(kSyntaxes, name, &Syntax::name);
  if (syntax == kSyntaxes.end()) return {parse_other(name, arguments, line)};
  if (arguments.count < syntax->fewest_arguments || arguments.count > syntax->most_arguments) {
    return {kUnknown};
  }
  // A key may be called "noreply".
  const bool has_only_a_key = syntax->starts_with_key && arguments.count == 1;
  const bool noreply = arguments.noreply() && !has_only_a_key;
  if (syntax->starts_with_key && arguments[0].size() > kMaxKeyBytes) return {kBadFormat, noreply};
  return {syntax->parse(arguments), noreply};
}

}  // namespace tandem::cached
