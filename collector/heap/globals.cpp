// The process-wide state of this layer. It is constant-initialised and has no destructors, so it is
// good before main() and after exit().

#include <array>

#include "collector/heap/points.h"
#include "collector/heap/side_memory.h"
#include "tandem/detail/slot.h"

namespace tandem::detail {
namespace {
constinit std::array<std::atomic<bool>, kMaxRegions> flag_table{};
}

constinit std::atomic<bool>* const evacuation_flags = flag_table.data();
constinit std::atomic<PointHook> point_hook{nullptr};
constinit Counter side_memory_bytes;

}  // namespace tandem::detail
