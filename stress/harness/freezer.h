#pragma once

// Shows that no thread inside a Scope needs another thread to move: it stops the collector or one
// Worker at a named point until every other Worker has done many more operations.

#include <bitset>
#include <chrono>

#include "stress/harness/events.h"

namespace tandem::stress {

using PointSet = std::bitset<kPointCount>;

// For the thread that runs a round. Freezes the first thread to reach one of `points` within
// `patience`, if any does, and returns with it thawed. Returns the point, or an empty set.
PointSet freeze_once(const PointSet& points, std::chrono::milliseconds patience);

// For the collector or a Worker, at `point`.
void freeze_if_wanted(Point point);

bool is_anyone_frozen();

}  // namespace tandem::stress
