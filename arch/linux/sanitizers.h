#pragma once

// What Tandem tells the sanitizer of a host that has one. The symbols are weak, so one ordinary
// build of the library serves every host.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __asan_poison_memory_region(const volatile void* start, std::size_t size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* start, std::size_t size);
[[gnu::weak]] void* __asan_get_current_fake_stack();
[[gnu::weak]] void* __asan_addr_is_in_fake_stack(void* stack, void* address, void** start,
                                                 void** end);
[[gnu::weak]] void __lsan_register_root_region(const void* start, std::size_t size);
[[gnu::weak]] int __sanitizer_get_ownership(const volatile void* block);
[[gnu::weak]] std::size_t __sanitizer_get_allocated_size(const volatile void* block);
[[gnu::weak]] void __tsan_acquire(void* address);
[[gnu::weak]] void __tsan_release(void* address);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

namespace tandem::detail::sanitizer {

inline bool checks_addresses() { return __asan_poison_memory_region != nullptr; }
inline bool has_tsan() { return __tsan_release != nullptr; }

inline void forbid(std::span<std::byte> memory) {
  if (checks_addresses()) __asan_poison_memory_region(memory.data(), memory.size());
}
inline void allow(std::span<std::byte> memory) {
  if (checks_addresses()) __asan_unpoison_memory_region(memory.data(), memory.size());
}

// What a sanitizer's malloc was asked for, or 0 if no block starts there. Empty without a
// sanitizer.
inline std::optional<std::size_t> block_bytes(const void* block) {
  if (__sanitizer_get_ownership == nullptr) return std::nullopt;
  return __sanitizer_get_ownership(block) != 0 ? __sanitizer_get_allocated_size(block) : 0;
}

// To find uses after a return, ASan keeps local variables on a fake stack. Null if it does not.
inline void* fake_stack() { return checks_addresses() ? __asan_get_current_fake_stack() : nullptr; }

// Empty unless `word` points into a frame there that is in use.
inline std::span<const std::byte> fake_frame_at(void* stack, std::uintptr_t word) {
  void* start = nullptr;
  void* end = nullptr;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is only looked up
  if (__asan_addr_is_in_fake_stack(stack, reinterpret_cast<void*>(word), &start, &end) == nullptr)
    return {};
  return {static_cast<std::byte*>(start), static_cast<std::byte*>(end)};
}

// What `memory` points to is not leaked.
inline void add_leak_roots(std::span<std::byte> memory) {
  if (__lsan_register_root_region != nullptr) {
    __lsan_register_root_region(memory.data(), memory.size());
  }
}

// Each pair restates an ordering that TSan cannot see: a grace period, or an atomic operation in a
// library that was built without it. They order nothing themselves.
inline void release(const void* address) {
  if (__tsan_release != nullptr) __tsan_release(const_cast<void*>(address));  // NOLINT
}
inline void acquire(const void* address) {
  if (__tsan_acquire != nullptr) __tsan_acquire(const_cast<void*>(address));  // NOLINT
}

}  // namespace tandem::detail::sanitizer
