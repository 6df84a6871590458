#pragma once

// What a census of the heap returns, and the path that shows why an object is alive.

#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include "tandem/abi/version.h"

namespace tandem {

// The objects of one type that are kept alive.
struct TypeCount {
  std::string type;  // as the compiler spells it
  std::uint64_t objects = 0;
  std::uint64_t bytes = 0;  // with headers, and the elements of arrays
  // What would be freed if all of them went: their own bytes, and all that only they keep alive.
  // A value in a WeakMap counts for the map's owner, and not for its key.
  std::uint64_t retained_bytes = 0;

  // A structured binding takes the first three.
  template <std::size_t Index>
  auto& get() {
    return std::get<Index>(std::tie(type, objects, bytes));
  }
  template <std::size_t Index>
  [[nodiscard]] auto& get() const {
    return std::get<Index>(std::tie(type, objects, bytes));
  }
};

// Most bytes first.
using Census = std::vector<TypeCount>;

// A run of objects of one type, each of which refers to the next.
struct PathStep {
  std::string type;
  std::uint64_t objects = 1;
  // NOLINTBEGIN(readability-redundant-member-init): an initialiser list may leave these out
  // The field by which the last of them refers to the next step: ".orders[3].buyer", or "+16".
  std::string field{};
  // The fields by which the others do: the first four that differ.
  std::vector<std::string> links{};
  std::string origin{};  // of the Root or Pin: its name, or "file:line", if known
  // NOLINTEND(readability-redundant-member-init)

  // A structured binding takes the first two.
  template <std::size_t Index>
  auto& get() {
    return std::get<Index>(std::tie(type, objects));
  }
  template <std::size_t Index>
  [[nodiscard]] auto& get() const {
    return std::get<Index>(std::tie(type, objects));
  }

  // By the types and their counts alone.
  bool operator==(const PathStep& other) const {
    return type == other.type && objects == other.objects;
  }
};

// What keeps an object alive: "tandem::Root" or "tandem::Pin" first, and the object last. Empty if
// nothing does.
using Path = std::vector<PathStep>;

// "tandem::Root -> Book -> Order x 3".
[[nodiscard]] std::string to_string(const Path& path);

// The same with the Root's origin and each field, in a line for each step.
[[nodiscard]] std::string explain(const Path& path);

// Three gauges for each type, in Prometheus's text format.
[[nodiscard]] std::string prometheus_text(const Census& census);

}  // namespace tandem

template <>
struct std::tuple_size<tandem::TypeCount> : std::integral_constant<std::size_t, 3> {};
template <std::size_t Index>
struct std::tuple_element<Index, tandem::TypeCount>
    : std::conditional<Index == 0, std::string, std::uint64_t> {};

template <>
struct std::tuple_size<tandem::PathStep> : std::integral_constant<std::size_t, 2> {};
template <std::size_t Index>
struct std::tuple_element<Index, tandem::PathStep>
    : std::conditional<Index == 0, std::string, std::uint64_t> {};
