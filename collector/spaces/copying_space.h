#pragma once

// Small objects that may move. A thread allocates by bumping a pointer through a new region, or
// through the holes between the survivors of an old one, as in Immix. Holes are exact to a granule,
// and a thread takes all those of several lines at once. Regions whose holes the program will not
// fill are left to the evacuator.

#include <array>
#include <cstddef>
#include <cstdint>

#include "collector/heap/buffer.h"
#include "collector/spaces/free_granules.h"
#include "collector/spaces/known_objects.h"
#include "collector/spaces/space.h"

namespace tandem::detail {

class CopyingSpace final : public Space {
 public:
  struct Request {
    std::size_t least_bytes;   // the footprint of the object that is waiting
    std::size_t wanted_bytes;  // in all
    Colour colour;
    Taker taker;
  };

  struct Carved {
    Buffer buffer;          // for that object; empty at the cap
    std::size_t bytes = 0;  // with the holes that came along
  };

  explicit CopyingSpace(RegionPool& pool);

  // Hands out about the wanted bytes: a buffer, and any other holes of its lines into `holes`.
  Carved carve(const Request& request, HoleCache& holes);

  // The part of free_bytes() that is in regions with a hole for an object of about this size.
  [[nodiscard]] std::size_t free_bytes_for(std::size_t least_bytes) const;

  // The rest are the collector's.

  // Straight after begin_trace(), if there is to be no trace after all: takes back its clearing.
  void restore_marks();

  // After a trace: about what its sweep will give back to the pool.
  [[nodiscard]] std::size_t dead_bytes() const;

  // Before a sweep: it is to open only holes that fit something asked for since the last call.
  void adapt_to_requests();

  // Before a choice: keeps from it regions whose holes are better filled again, up to `most_bytes`
  // of holes. Returns whether there were any.
  bool spare_churning_regions(std::size_t most_bytes);

  // For the region's owner, after a trace. Calls `function(Object*)` for each object that the trace
  // reached, and that has not moved since.
  template <class Function>
  void for_each_reached_object(const Region& region, Function function) const {
    for (std::size_t line = 0; line < kLinesPerRegion; ++line) {
      const std::uint64_t reached = reached_in(region, line);
      if (reached == 0) continue;
      table_.for_each_object(region, line, reached, function);
      give_way_after(kStepsOfLine);
    }
  }

  // The one of those that an ambiguous word points into or just past; null if there is none.
  [[nodiscard]] Object* reached_object_around(const Region& region, std::uintptr_t address) const;

  // One of those has moved away, and taken along the identity hash of this address.
  void note_hash_taken(const Region& region, const Object* object) const {
    state_in(region).lost_hashes.insert({line_of(address_of(object)), 1});
  }

 private:
  static constexpr std::size_t kStepsOfLine = 16;

  // A bit for each granule that the last sweep found free; in a new region, for all. It lies at the
  // start of the region. Only a sweep changes it: carving notes whole lines instead.
  using Holes = Granules;

  struct State {
    // The owner's.
    LineSet open;       // their holes have not been handed out
    LineSet born_live;  // their holes have been handed out as live since the last trace began

    // The collector's, but for what carving notes in `known`.
    LineSet lost_hashes;  // see note_hash_taken()
    bool is_walked;       // in this trace, so that each bit of `known` is the start of a cell
    KnownObjects known;
  };

  [[nodiscard]] State& state_in(const Region& region) const {
    return state_of<State>(table_, region);
  }
  [[nodiscard]] Holes& holes_in(const Region& region) const {
    return *reinterpret_cast<Holes*>(table_.memory(region).data());
  }
  [[nodiscard]] std::uintptr_t address_in(const Region& region, std::size_t granule) const {
    return address_of(table_.memory(region).data()) + (granule * kGranuleBytes);
  }
  [[nodiscard]] Bytes memory_of(const Region& region, BitRange granules) const {
    return {pointer_at<std::byte>(address_in(region, granules.first) - kHeaderBytes),
            granules.count * kGranuleBytes};
  }

  // Relaxed: the collector wrote the marks that it uses itself.
  [[nodiscard]] std::uint64_t marks_in(const Region& region, std::size_t line) const {
    return table_.bits(region).marks[line].load(std::memory_order_relaxed);
  }
  [[nodiscard]] std::uint64_t born_live_in(const Region& region, std::size_t line) const {
    return state_in(region).born_live.contains(line) ? holes_in(region)[line] : 0;
  }
  [[nodiscard]] std::uint64_t reached_in(const Region& region, std::size_t line) const {
    return marks_in(region, line) & ~born_live_in(region, line);
  }

  Carved carve_open(const Request& request, HoleCache& holes, std::size_t first_list,
                    std::size_t most_tries);
  Carved carve_from(Region& region, const Request& request, HoleCache& holes);
  void hand_out(Region& region, BitRange lines, Colour colour);

  [[nodiscard]] Granules free_granules(const Region& region, const LineSet& full) const;
  [[nodiscard]] bool has_settled(const Region& region) const;
  LineSet lines_to_pass_over(const Region& region);
  void walk_new_objects(const Region& region);

  void forget_trace(Region& region) override;
  Object* find_object(const Region& region, std::uintptr_t address) override;
  void finish_trace(const Region& region) override { state_in(region).known.end_trace(); }
  std::size_t find_room(Region& region) override;
  void poison_dead(const Region& region) const override;

  Counter smallest_request_;  // SIZE_MAX if there was none
  std::size_t smallest_hole_bytes_ = HoleCache::kSmallestBytes;
};

}  // namespace tandem::detail
