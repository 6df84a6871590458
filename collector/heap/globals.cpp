// The process-wide state of this layer. It is constant-initialised and has no destructors, so it is
// good before main() and after exit().

#include "collector/telemetry/points.h"
#include "tandem/abi/slot.h"

namespace tandem::detail {
namespace {

// All zero bytes. The union spares the compiler running sixteen million constructors.
union FlagTable {
  char unused = 0;
  std::atomic<bool> flags[kMaxRegions];  // NOLINT(modernize-avoid-c-arrays)
};
constinit FlagTable flag_table{.unused = 0};

}  // namespace

constinit std::atomic<bool>* const evacuation_flags = flag_table.flags;
constinit std::atomic<std::atomic<bool>*> evacuation_flags_in_use{nullptr};
constinit std::atomic<PointHook> point_hook{nullptr};

}  // namespace tandem::detail
