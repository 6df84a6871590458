#include "latency/cached/protocol/request.h"

#include <algorithm>
#include <array>
#include <limits>

#include "latency/cached/store/decimal.h"

namespace tandem::cached {
namespace {

using command::Answer;

constexpr Answer kUnknown{"ERROR"};
constexpr Answer kBadFormat{"CLIENT_ERROR bad command line format"};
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

template <Mode kMode>
Command parse_write(const Arguments& arguments) {
  const auto flags = parse_decimal<std::uint32_t>(arguments[1]);
  const auto lifetime = parse_decimal<Lifetime>(arguments[2]);
  const auto bytes = parse_decimal<std::uint32_t>(arguments[3]);
  const auto cas = parse_decimal<std::uint64_t>(kMode == Mode::cas ? arguments[4] : "0");
  if (!flags || !lifetime || !bytes || !cas) return kBadFormat;
  if (*bytes > std::numeric_limits<std::int32_t>::max() - 2) return kBadFormat;
  return command::Write{{kMode, arguments[0], *flags, *lifetime, *cas}, *bytes};
}

template <Direction kDirection>
Command parse_count(const Arguments& arguments) {
  const auto amount = parse_decimal<std::uint64_t>(arguments[1]);
  if (!amount) return kBadAmount;
  return command::Count{arguments[0], kDirection, *amount};
}

Command parse_touch(const Arguments& arguments) {
  const auto lifetime = parse_decimal<Lifetime>(arguments[1]);
  if (!lifetime) return kBadLifetime;
  return command::Touch{arguments[0], *lifetime};
}

// Old clients send a delay after the key, which must be 0.
Command parse_delete(const Arguments& arguments) {
  const std::size_t count = arguments.count - (arguments.noreply() ? 1 : 0);
  if (count > 2 || (count == 2 && arguments[1] != "0")) return kBadDelete;
  return command::Delete{arguments[0]};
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

// A command that may end in "noreply".
struct Syntax {
  std::string_view name;
  std::size_t fewest_arguments, most_arguments;
  bool starts_with_key;
  Command (*parse)(const Arguments&);
};

constexpr std::array kSyntaxes = {
    Syntax{"set", 4, 5, true, parse_write<Mode::set>},
    Syntax{"add", 4, 5, true, parse_write<Mode::add>},
    Syntax{"replace", 4, 5, true, parse_write<Mode::replace>},
    Syntax{"append", 4, 5, true, parse_write<Mode::append>},
    Syntax{"prepend", 4, 5, true, parse_write<Mode::prepend>},
    Syntax{"cas", 5, 6, true, parse_write<Mode::cas>},
    Syntax{"incr", 2, 3, true, parse_count<Direction::up>},
    Syntax{"decr", 2, 3, true, parse_count<Direction::down>},
    Syntax{"touch", 2, 3, true, parse_touch},
    Syntax{"delete", 1, 3, true, parse_delete},
    Syntax{"flush_all", 0, 2, false, parse_flush},
    Syntax{"verbosity", 1, 2, false, parse_verbosity},
};

Command parse_other(std::string_view name, const Arguments& arguments) {
  if (name == "version") return kVersion;
  if (name == "stats" && arguments.count == 0) return command::Stats{};
  if (name == "stats" && arguments[0] == "reset") return command::ResetStats{};
  // Hanging up on HTTP keeps a web page from running commands in the body of a request.
  if (name == "quit" || arguments.last().starts_with("HTTP/")) return command::Quit{};
  return kUnknown;
}

}  // namespace

std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(word.size());
  return word;
}

Request parse_request(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  line = line.substr(0, line.find('\0'));  // To memcached the line is a C string.
  const std::string_view name = take_word(line);
  if (name == "get" || name == "gets") return {parse_retrieve(line, name == "gets", false)};
  if (name == "gat" || name == "gats") return {parse_retrieve(line, name == "gats", true)};

  const Arguments arguments(line);
  const auto* syntax = std::ranges::find(kSyntaxes, name, &Syntax::name);
  if (syntax == kSyntaxes.end()) return {parse_other(name, arguments)};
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
