#pragma once

// Sizes that inline code and the library must agree on.

#include <cstddef>
#include <cstdint>

#include "tandem/abi/version.h"

namespace tandem::detail {

// Objects start on a granule, with their header in the word before.
inline constexpr std::size_t kGranuleBytes = 16;
inline constexpr std::size_t kHeaderBytes = 8;

inline constexpr unsigned kRegionShift = 18;
inline constexpr std::size_t kRegionBytes = std::size_t{1} << kRegionShift;

// No heap spans more regions than this.
inline constexpr std::size_t kMaxRegions = std::size_t{1} << 24;

// A larger struct does not move, and a larger array is a head and a body.
inline constexpr std::size_t kMaxMovableObjectBytes = std::size_t{32} << 10;
inline constexpr std::size_t kMaxInlineArrayBytes = std::size_t{4} << 10;

inline constexpr std::size_t kMaxObjectAlignment = 4096;
inline constexpr std::size_t kMaxElementAlignment = 1024;

// 2^64 over that ratio. Hash functions multiply by it, which spreads any keys that go up in steps.
inline constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

// `alignment` is a power of two.
constexpr std::size_t align_up(std::size_t size, std::size_t alignment) {
  return (size + alignment - 1) & ~(alignment - 1);
}

// What an object of `payload_bytes` takes from the heap.
constexpr std::size_t cell_bytes_for(std::size_t payload_bytes) {
  return align_up(payload_bytes + kHeaderBytes, kGranuleBytes);
}

// An object that has a destructor is followed by the collector's record of its death: a link, and
// then one bit for each word that may be a Member.
inline constexpr std::size_t kRecordLinkBits = 48;
constexpr std::uint32_t record_words_for(std::size_t bytes_with_members) {
  return static_cast<std::uint32_t>(align_up(kRecordLinkBits + (bytes_with_members / 8), 64) / 64);
}

inline std::uintptr_t address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

template <class T>
T* pointer_at(std::uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr): a collector's trade
}

}  // namespace tandem::detail
