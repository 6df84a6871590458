// The meta commands: from their flags to a Command, and from its outcome to their answer.

#include "examples/cached/protocol/meta.h"

#include <algorithm>
#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include "examples/cached/protocol/request.h"
#include "examples/cached/store/decimal.h"

namespace tandem::cached {
namespace {

constexpr std::size_t kMaxOpaqueBytes = 32;

// P and L are hints for a proxy. As in memcached, a command ignores the flags of the others.
constexpr std::string_view kFlagLetters = "bcfhklqstuvCDFIJLMNOPRT";

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

// What the flags that have a token say.
struct Tokens {
  std::optional<Lifetime> create, recache, touch;
  std::optional<std::uint64_t> cas, amount, initial;
  std::optional<std::uint32_t> flags;
  std::optional<char> mode;

  // False if the flag cannot have this token.
  bool take(char letter, std::string_view token) {
    const auto number = [token]<class Number>(std::optional<Number>& field) {
      field = parse_decimal<Number>(token);
      return field.has_value();
    };
    switch (letter) {
      case 'C': return number(cas);
      case 'D': return number(amount);
      case 'F': return number(flags);
      case 'J': return number(initial);
      case 'N': return number(create);
      case 'R': return number(recache);
      case 'T': return number(touch);
      case 'O': return token.size() <= kMaxOpaqueBytes;
      case 'M':
        if (token.size() == 1) mode = token[0];
        return mode.has_value();
      default: return true;
    }
  }
};

bool decode_base64(std::string_view text, std::string& bytes) {
  namespace iterators = boost::archive::iterators;
  using Decoder =
      iterators::transform_width<iterators::binary_from_base64<std::string_view::iterator>, 8, 6>;
  const std::size_t padding = text.size() - std::min(text.find('='), text.size());
  if (text.size() % 4 != 0 || padding > 2 || (padding != 0 && text.back() != '=')) return false;
  try {
    bytes.assign(Decoder(text.begin()), Decoder(text.end()));
  } catch (const iterators::dataflow_exception&) {
    return false;
  }
  bytes.resize(bytes.size() - padding);
  return true;
}

// Returns the error, which is empty if there is none.
std::string_view read_flags(Meta& meta, Tokens& tokens, std::string& decoded_key) {
  if (meta.key.size() > kMaxKeyBytes) return kBadLine;
  std::string_view flags = meta.flags;
  for (std::string_view flag; !(flag = take_word(flags)).empty();) {
    if (!is_among(flag[0], kFlagLetters)) return "CLIENT_ERROR invalid flag";
    if (meta.has(flag[0])) return "CLIENT_ERROR duplicate flag";
    meta.letters |= Meta::bit_of(flag[0]);
    if (!tokens.take(flag[0], flag.substr(1))) {
      return "CLIENT_ERROR bad token in command line format";
    }
  }
  if (meta.has('b') && !decode_base64(meta.key, decoded_key)) {
    return "CLIENT_ERROR error decoding key";
  }
  return {};
}

Command write_of(const Meta& meta, std::string_view key, const Tokens& tokens, std::size_t bytes) {
  Change change{Mode::set, key, tokens.flags.value_or(0), tokens.touch.value_or(0),
                tokens.cas.value_or(0)};
  switch (tokens.mode.value_or('S')) {
    case 'S': change.mode = tokens.cas ? Mode::cas : Mode::set; break;
    case 'R': change.mode = tokens.cas ? Mode::cas : Mode::replace; break;
    case 'E': change.mode = Mode::add; break;
    case 'A': change.mode = Mode::append; break;
    case 'P': change.mode = Mode::prepend; break;
    default: return command::Skip{"CLIENT_ERROR invalid mode for ms M token", bytes};
  }
  change.accepts_stale = change.mode == Mode::cas && meta.has('I');
  return command::Write{change, bytes};
}

Command command_of(const Meta& meta, std::string_view key, const Tokens& tokens,
                   std::size_t bytes) {
  switch (meta.kind) {
    case Meta::Kind::get:
      return Lookup{key, tokens.touch, !meta.has('u'), true, tokens.recache, tokens.create};
    case Meta::Kind::set: return write_of(meta, key, tokens, bytes);
    case Meta::Kind::erase: return Removal{key, tokens.cas, meta.has('I'), tokens.touch};
    case Meta::Kind::inspect: return command::Inspect{key};
    case Meta::Kind::count: break;
  }
  const char mode = tokens.mode.value_or('I');
  if (!is_among(mode, "I+D-")) return command::Answer{"CLIENT_ERROR invalid mode for ma M token"};
  return Count{.key = key,
               .direction = is_among(mode, "I+") ? Direction::up : Direction::down,
               .amount = tokens.amount.value_or(1),
               .cas = tokens.cas.value_or(0),
               .touch = tokens.touch,
               .create = tokens.create,
               .initial = tokens.initial.value_or(0)};
}

// A key with a space in it can put another number where the length should be. The true length is
// then among the flags.
bool has_another_length(std::string_view flags) {
  while (!flags.empty()) {
    if (parse_length(take_word(flags))) return true;
  }
  return false;
}

std::string_view code_of(Meta::Kind kind, Outcome outcome) {
  switch (outcome) {
    case Outcome::stored: return "HD";
    case Outcome::not_stored: return "NS";
    case Outcome::exists: return "EX";
    default: return kind == Meta::Kind::get ? "EN" : "NF";
  }
}

// The figure that a flag asks for. Empty if it asks for none, or for none that this command gives.
std::optional<std::uint64_t> figure_of(Meta::Kind kind, char letter, const Found* found) {
  if (found == nullptr) {
    return kind == Meta::Kind::set && letter == 'c' ? std::optional(0U) : std::nullopt;
  }
  const Label label = found->item.label();
  if (letter == 'c') return label.cas;
  if (kind != Meta::Kind::get) return std::nullopt;
  switch (letter) {
    case 'f': return label.flags;
    case 'h': return label.was_read ? 1 : 0;
    case 'l': return found->idle_seconds();
    case 's': return found->item.size();
    default: return std::nullopt;
  }
}

void add_returned_flags(const Meta& meta, const Found* found, Output& output) {
  bool is_before_touch = meta.has('T');
  std::string_view flags = meta.flags;
  for (std::string_view flag; !(flag = take_word(flags)).empty();) {
    if (flag[0] == 'T') {
      is_before_touch = false;
    } else if (flag[0] == 'O') {
      output.add(" ");
      output.add(flag);
    } else if (flag[0] == 'k') {
      output.add(" k");
      output.add(meta.key);
      if (meta.has('b')) output.add(" b");
    } else if (flag[0] == 't' && found != nullptr && meta.kind != Meta::Kind::set) {
      const UnixTime expiry = is_before_touch ? found->former_expiry : found->item.label().expires;
      output.add(" t" + std::to_string(found->seconds_until(expiry)));
    } else if (const auto figure = figure_of(meta.kind, flag[0], found)) {
      output.add(" ");
      output.add(flag.substr(0, 1));
      output.add_number(*figure);
    }
  }
  if (found == nullptr || meta.kind != Meta::Kind::get) return;
  if (found->item.label().is_won && !found->has_won) output.add(" Z");
  if (found->item.label().is_stale) output.add(" X");
  if (found->has_won) output.add(" W");
}

}  // namespace

Request parse_meta(Meta::Kind kind, std::string_view rest, bool has_nul, std::string& decoded_key) {
  const bool has_value = kind == Meta::Kind::set;
  if (has_value && !has_nul && has_only_letters(rest)) return {command::Answer{kBadLine}};
  const std::string_view key = take_word(rest);
  const auto bytes = parse_length(has_value ? take_word(rest) : "0");
  if (has_value && (has_nul || !bytes || has_another_length(rest))) {
    return {command::HangUp{kBadLine}};
  }
  if (key.empty()) return {command::Answer{"ERROR"}};

  Meta meta{kind, key, rest};
  Tokens tokens;
  if (const std::string_view error = read_flags(meta, tokens, decoded_key); !error.empty()) {
    return {has_value ? Command(command::Skip{error, *bytes}) : command::Answer{error}};
  }
  return {command_of(meta, meta.has('b') ? decoded_key : key, tokens, *bytes), false, meta};
}

void Meta::answer(Outcome outcome, const Found* found, Output& output) const {
  // Even a quiet client learns that `ma` made its item.
  const bool is_news = kind == Kind::count && found != nullptr && found->is_new;
  const Outcome usual = kind == Kind::get ? Outcome::not_found : Outcome::stored;
  if (has('q') && outcome == usual && !is_news) return;

  const bool sends_value = has('v') && found != nullptr && kind != Kind::set;
  const std::string digits = sends_value && kind == Kind::count ? found->digits() : "";
  if (sends_value) {
    output.add("VA ");
    output.add_number(kind == Kind::count ? digits.size() : found->item.size());
  } else {
    output.add(code_of(kind, outcome));
  }
  add_returned_flags(*this, found, output);
  output.add("\r\n");
  if (!sends_value) return;
  if (kind == Kind::get) output.add_value(found->item);
  output.add_line(digits);
}

}  // namespace tandem::cached
