#pragma once

// The shadow model: what the graph should be. It lives in ordinary memory, and includes nothing of
// Tandem.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "stress/harness/cell.h"

namespace tandem::stress {

struct Node;

// Names a node and its Record. 0 stands for null.
using NodeId = std::uint32_t;

inline constexpr std::size_t kEdges = 2;

// A TaggedMember's value as its Cell holds it: a node and two marks, or a small integer.
struct TaggedValue {
  static constexpr std::uint32_t kInteger = 1U << 31;

  static std::uint32_t of(NodeId id, unsigned marks) { return (id << 2) | marks; }
  static NodeId node(std::uint32_t value) { return (value & kInteger) != 0 ? 0 : value >> 2; }
};

struct alignas(64) Record {
  enum class Destructor : std::uint8_t { none, pending, done };

  std::uint32_t serial = 0;  // tells apart the nodes that have this Record in turn
  std::atomic<Destructor> destructor{Destructor::none};
  void (*check_contents)(const Node&) = nullptr;
  std::array<Cell, kEdges> edges;
  Cell tagged;
  Cell plain;
  std::atomic<std::uint64_t> count{0};
  std::atomic<std::uint64_t> hash{0};  // 0 until it is first asked for
};

class Shadow {
 public:
  static constexpr std::size_t kRecords = std::size_t{1} << 16;

  Shadow() { recycle(std::vector<bool>(kRecords)); }

  Record& operator[](NodeId id) { return records_[id]; }

  // For any thread. Empty once the round has used up the Records.
  std::span<const NodeId> take_ids();

  // Between rounds: frees the Record of each node that is neither `reached` nor waiting for its
  // destructor. Returns the number that are waiting.
  std::size_t recycle(const std::vector<bool>& reached);

 private:
  std::vector<Record> records_{kRecords};
  std::vector<NodeId> free_;
  std::atomic<std::size_t> taken_{0};  // relaxed: `free_` changes only between rounds
};

}  // namespace tandem::stress
