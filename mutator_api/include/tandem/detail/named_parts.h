#pragma once

// Tells a PartSink of the fields that kFields names, and of the entries of maps. It reads neither.

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "tandem/abi/part_sink.h"
#include "tandem/freezable.h"

namespace tandem::detail {

template <class T>
inline constexpr bool kIsMapEntry = false;
template <class K, class V>
inline constexpr bool kIsMapEntry<std::pair<const K, V>> = true;

template <class T>
concept HasNamedParts = HasFields<T> || kIsMapEntry<T>;

// 0 for anything but a fixed array.
template <class T>
inline constexpr std::size_t kFixedElementBytes =
    std::is_array_v<T> ? sizeof(std::remove_extent_t<T>) : 0;
template <class T, std::size_t N>
inline constexpr std::size_t kFixedElementBytes<std::array<T, N>> = sizeof(T);

template <class T>
PartSink::Part part_at(const T& value) {
  return {__builtin_addressof(value), sizeof(T)};  // NOLINT(bugprone-sizeof-expression)
}

template <HasNamedParts T>
[[gnu::cold, gnu::noinline]] void name_parts(const T& value, PartSink& sink) {
  if constexpr (kIsMapEntry<T>) {
    using K = typename T::first_type;
    using Kind = PartSink::KeyKind;
    constexpr Kind kInteger = std::is_signed_v<K> ? Kind::signed_integer : Kind::unsigned_integer;
    constexpr bool kIsInteger = std::is_integral_v<K> && sizeof(K) <= sizeof(std::size_t);
    sink.add_entry(part_at(value.first), kIsInteger ? kInteger : Kind::other,
                   part_at(value.second));
  } else {
    for_each_field(value, [&]<class Field>(const char* name, const Field& field) {
      sink.add_field(name, part_at(field), kFixedElementBytes<Field>);
    });
  }
}

}  // namespace tandem::detail
