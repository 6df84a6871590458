// How a meta command wants to be answered.

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "examples/cached/protocol/output.h"
#include "examples/cached/store/store.h"

namespace tandem::cached {

// Its views point into the parsed line.
struct Meta {
  // Each is the second letter of its command.
  enum class Kind : char { get = 'g', set = 's', erase = 'd', count = 'a', inspect = 'e' };

  static std::optional<Kind> kind_of(std::string_view name) {
    const bool is_meta = name.size() == 2 && name[0] == 'm' &&
                         std::string_view("gsdae").find(name[1]) != std::string_view::npos;
    return is_meta ? std::optional(static_cast<Kind>(name[1])) : std::nullopt;
  }

  static std::uint64_t bit_of(char letter) { return std::uint64_t{1} << (letter - 'A'); }
  [[nodiscard]] bool has(char letter) const { return (letters & bit_of(letter)) != 0; }

  // For any Outcome but an error. `found` is null if there is no item to describe.
  void answer(Outcome outcome, const Found* found, Output& output) const;

  Kind kind;
  std::string_view key;    // As it was written.
  std::string_view flags;  // Separated by spaces. The answer follows their order.
  std::uint64_t letters = 0;
};

}  // namespace tandem::cached
