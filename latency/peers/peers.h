#pragma once

#include <array>
#include <string_view>

#include "latency/run/row.h"

namespace tandem::latency {

// The managers that are programs in other languages: ZGC, Shenandoah, G1 and Go. Each is compiled
// when it is prepared, in a temporary directory that lasts until this process exits.
std::array<Manager, 5> peer_managers();

}  // namespace tandem::latency
