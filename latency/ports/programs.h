// Five ordinary C++ programs, each as it was written (original/) and as ported to Tandem (ported/).

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

// Each `run` does work in proportion to its argument, and gives a checksum of its results. A port
// needs a Heap, and must be called outside any Scope.
// clang-format off
namespace original::interpreter { std::uint64_t run(std::size_t rounds); }
namespace original::json { std::uint64_t run(std::size_t requests); }
namespace original::graph { std::uint64_t run(std::size_t queries); }
namespace original::observers { std::uint64_t run(std::size_t ticks); }
namespace original::order_book { std::uint64_t run(std::size_t messages); }
namespace ported::interpreter { std::uint64_t run(std::size_t rounds); }
namespace ported::json { std::uint64_t run(std::size_t requests); }
namespace ported::graph { std::uint64_t run(std::size_t queries); }
namespace ported::observers { std::uint64_t run(std::size_t ticks); }
namespace ported::order_book { std::uint64_t run(std::size_t messages); }
// clang-format on

namespace tandem::latency::ports {

struct Form {
  std::uint64_t (*run)(std::size_t size) = nullptr;
  std::string_view source{};
};

struct Program {
  std::string_view name;
  std::size_t full_size = 0;
  Form original;
  Form ported;
  // The most CPU that the port should take, over the original's. Without one, its goal is for RSS.
  std::optional<double> cpu_goal{};
};

std::span<const Program> all_programs();

}  // namespace tandem::latency::ports
