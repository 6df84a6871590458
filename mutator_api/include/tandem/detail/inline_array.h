#pragma once

// The small Arrays that containers are built of. One of at most kMaxInlineArrayBytes has its
// elements at its own address, so plain pointers to them are good for the Scope.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "tandem/array.h"
#include "tandem/tagged_member.h"

namespace tandem::detail {

template <class T>
inline constexpr std::size_t kMostInline = kMaxInlineArrayBytes / sizeof(T);

// `length` is at most kMostInline<T>.
template <class T>
T* make_inline_array(std::size_t length) {
  return reinterpret_cast<T*>(make_array<T>(length));
}

// Null has no elements.
template <class T>
std::span<T> inline_array_at(void* array) {
  return {static_cast<T*>(array), array == nullptr ? 0 : header_of(array).peek().length()};
}

// An edge of a map's tree: to an inline array of more Branches if it is marked, and else to a leaf.
using Branch = TaggedMember<void>;
using BranchValue = Tagged<void>;

// An edge is never an integer. Knowing that takes three instructions off each step of a look-up.
inline std::uintptr_t edge_bits(BranchValue edge) { return std::bit_cast<std::uintptr_t>(edge); }

inline BranchValue fork_of(Branch* branches) { return {branches, 1}; }
inline bool is_fork(BranchValue edge) { return (edge_bits(edge) & 1) != 0; }
inline Branch* branches_of(BranchValue fork) { return pointer_at<Branch>(edge_bits(fork) - 1); }
inline void* leaf_of(BranchValue edge) { return pointer_at<void>(edge_bits(edge)); }

}  // namespace tandem::detail
