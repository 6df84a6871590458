#pragma once

#include <cstddef>
#include <cstdint>

#include "collector/spaces/move_choice.h"
#include "collector/spaces/space_base.h"
#include "collector/threads/phase.h"

namespace tandem::detail {

// A space that hands out runs of lines: from new regions, and from the holes in old ones.
class LineSpace : public SpaceBase {
 public:
  LineSpace(const LineSpace&) = delete;
  LineSpace& operator=(const LineSpace&) = delete;

  // After a trace. Frees the empty regions, marks those that `choice` takes as chosen to move, and
  // reopens the rest if they have holes.
  void sweep(MoveChoice& choice);

 protected:
  struct Request {
    std::size_t least_bytes;
    std::size_t most_bytes;
    std::uint8_t list;
    std::size_t run_length;  // of a new run, if one is needed and the pool can spare it
    Colour colour;
    Taker taker;
    bool is_young = false;  // of a new run
  };

  struct Carved {
    Bytes memory;  // empty at the cap
    bool is_zeroed = false;
  };

  using SpaceBase::SpaceBase;
  virtual ~LineSpace() = default;

  Carved carve(const Request& request);

  // The lines of a swept region that are worth handing out again.
  [[nodiscard]] virtual LineSet reusable_lines(const Region& region) const = 0;

  virtual void poison_dead(const Region& region) const = 0;
  void poison_lines(const Region& region, const LineSet& lines) const;

  // The runs of at least `least` lines that are neither live nor new.
  static LineSet holes(const Region& region, const LineSet& live, std::size_t least);

 private:
  Bytes carve_open(const Request& request);
  Bytes search_open(const Request& request);
  Bytes carve_from(Region& region, const Request& request);
  void reopen(Region& region);
};

}  // namespace tandem::detail
