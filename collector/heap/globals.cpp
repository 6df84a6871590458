// The process-wide state of this layer. It is constant-initialised and has no destructors, so it is
// good before main() and after exit().

#include "collector/heap/points.h"
#include "collector/heap/side_memory.h"
#include "tandem/detail/slot.h"

namespace tandem::detail {

constinit std::array<std::atomic<bool>, kMaxRegions> evacuation_flags{};
constinit std::atomic<PointHook> point_hook{nullptr};
constinit Counter side_memory_bytes;

}  // namespace tandem::detail
