#pragma once

#include <sys/mman.h>

#include <cerrno>
#include <cstddef>
#include <memory>
#include <system_error>
#include <type_traits>

namespace tandem::latency {

// A smart pointer to `count` new objects that this process shares with those that it forks.
template <class T>
auto map_shared(std::size_t count) {
  static_assert(std::is_trivially_copyable_v<T>);
  const std::size_t bytes = count * sizeof(T);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  std::uninitialized_default_construct_n(static_cast<T*>(memory), count);
  const auto unmap = [bytes](T* objects) { munmap(objects, bytes); };
  return std::unique_ptr<T, decltype(unmap)>(static_cast<T*>(memory), unmap);
}

}  // namespace tandem::latency
