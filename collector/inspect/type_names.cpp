#include "collector/inspect/type_names.h"

#include <algorithm>
#include <cctype>
#include <mutex>
#include <numeric>
#include <set>
#include <stdexcept>
#include <utility>
#include <vector>

#include "tandem/abi/type_listing.h"

namespace tandem::detail {
namespace {

constexpr std::string_view kSoftCellName = "soft reference";
constexpr std::string_view kEphemeronName = "weak-keyed entry";
constexpr std::size_t kMostTypos = 3;
constexpr std::size_t kMostNearNames = 5;

constinit std::mutex listed_names_mutex;

// It is never destroyed, since threads may ask during exit().
std::set<std::string, std::less<>>& listed_names() {
  static auto* const names = new std::set<std::string, std::less<>>{std::string(kSoftCellName),
                                                                    std::string(kEphemeronName)};
  return *names;
}

std::string name_of_shape(std::string_view name, bool is_array) {
  return is_array ? "tandem::Array<" + std::string(name) + ">" : std::string(name);
}

// In lower case, and without spaces or qualifiers: "ns::Box<ns::Item >" gives "box<item>".
std::string bare_name(std::string_view name) {
  std::string bare;
  for (const char letter : name) {
    if (letter == ':') {
      bare.erase(bare.find_last_of("<,") + 1);
    } else if (letter != ' ') {
      bare += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
  }
  return bare;
}

// Levenshtein's distance, or anything above kMostTypos if it is that large.
std::size_t typos_between(std::string_view one, std::string_view other) {
  if (std::max(one.size(), other.size()) - std::min(one.size(), other.size()) > kMostTypos) {
    return SIZE_MAX;
  }
  std::vector<std::size_t> row(other.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : one) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t replaced = diagonal + (letter == other[at - 1] ? 0 : 1);
      diagonal = row[at];
      row[at] = std::min({replaced, row[at] + 1, row[at - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

TypeListing::TypeListing(std::string_view name, bool is_array) {
  const std::lock_guard lock(listed_names_mutex);
  listed_names().insert(name_of_shape(name, is_array));
}

std::string display_name(const TypeInfo& type) {
  if (type.strength == Strength::soft) return std::string(kSoftCellName);
  if (type.strength == Strength::ephemeron) return std::string(kEphemeronName);
  return name_of_shape(type.name, type.fixed_bytes == 0);
}

void refuse_misspelt_type(std::string_view name) {
  const std::lock_guard lock(listed_names_mutex);
  if (listed_names().contains(name)) return;
  const std::string given = bare_name(name);
  std::vector<std::pair<std::size_t, std::string_view>> near;
  for (const std::string& listed : listed_names()) {
    const std::string bare = bare_name(listed);
    // The arguments of a template may have been left out.
    const std::size_t typos =
        std::min(typos_between(given, bare), typos_between(given, bare.substr(0, bare.find('<'))));
    if (typos <= std::min(kMostTypos, given.size() / 3)) near.emplace_back(typos, listed);
  }
  if (near.empty()) return;

  std::ranges::sort(near);
  near.resize(std::min(near.size(), kMostNearNames));
  std::string offers;
  for (const auto& [typos, listed] : near) {
    offers += (offers.empty() ? "\"" : " or \"") + std::string(listed) + "\"";
  }
  throw std::invalid_argument("tandem: path_to_any() was given \"" + std::string(name) +
                              "\", and this program makes no such type; did you mean " + offers +
                              "?");
}

}  // namespace tandem::detail
