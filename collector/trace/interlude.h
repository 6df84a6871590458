#pragma once

// Other work of the collector's that cannot wait for the end of a long trace. The marker pauses for
// it, with all its grey objects on its own stack, deferred, or in the recollection.

#include <cstddef>

namespace tandem::detail {

class Interlude {
 public:
  Interlude(const Interlude&) = delete;
  Interlude& operator=(const Interlude&) = delete;
  virtual ~Interlude() = default;

  // Every worker asks this often. Once it is true, it stays so until run().
  [[nodiscard]] virtual bool is_due() const = 0;
  // On the collector's thread. It may shade more objects for the marker that has paused. Returns
  // how many objects it could have scanned in that time.
  virtual std::size_t run() = 0;

 protected:
  Interlude() = default;
};

}  // namespace tandem::detail
