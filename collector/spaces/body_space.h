#pragma once

// The bodies of large arrays. Up to 1 MiB they are packed, with others of about their size, into
// shared runs of regions. A larger one has a run to itself. A body has no header and no mark: it is
// alive if its head is.

#include <array>
#include <atomic>
#include <cstddef>

#include "collector/spaces/space.h"
#include "tandem/abi/allocation.h"

namespace tandem::detail {

class BodySpace final : public Space {
 public:
  explicit BodySpace(RegionPool& pool);

  // Null at the cap. The memory extends to a whole number of lines.
  std::byte* allocate(const void* head, std::size_t bytes, Contents contents, Colour colour,
                      Taker taker);

  // Room for bodies of this size, beyond what the pool has.
  [[nodiscard]] std::size_t free_bytes_for(std::size_t bytes) const;

  // The marker has reached the head of this body.
  static void mark(const RegionTable& table, const std::byte* body, std::size_t bytes);

  // No thread can use this body any more: it has moved out of a chosen run.
  void release_moved(std::byte* body, std::size_t bytes);

  // No thread ever used this body: the copy into it was spoiled.
  void release_unused(std::byte* body);

 private:
  struct State {
    LineSet free;       // the owner's
    LineSet born_live;  // the owner's: handed out as live since the last trace began
    LineSet reached;    // the collector's, by this cycle's trace
    std::array<std::atomic<const void*>, kLinesPerRegion> heads;  // of the last body in each line
  };

  [[nodiscard]] std::size_t shared_run_length(std::size_t bytes, Taker taker) const;
  RegionPool::Run new_run(std::size_t bytes, Taker taker);
  Bytes carve_open(std::size_t bytes, Colour colour, std::size_t most_tries);
  Bytes carve_from(Region& region, std::size_t bytes, Colour colour);
  [[nodiscard]] LineSet dead_lines(const Region& region) const;

  void forget_trace(Region& region) override;
  Object* find_object(const Region& region, std::uintptr_t address) override;
  std::size_t find_room(Region& region) override;
  void poison_dead(const Region& region) const override;
};

}  // namespace tandem::detail
