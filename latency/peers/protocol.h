#pragma once

// How tandem-latency talks to a peer: a program in another language that runs one workload. The
// peer prints records, one a line, in nanoseconds and bytes. Other lines are ignored.
//
//   bucket LATENCY COUNT             Of one thread. LATENCY is the bucket's longest.
//   stall START LENGTH OWN QUEUED    Likewise: see Stall.
//   thread ELAPSED UNSERVED          Ends a thread's records.
//   window WALL CPU COLLECTIONS REPLACEMENTS RSS PEAK_RSS      Follows all threads' records.
//   released RSS                     After the window of frag.
//   result CHECKSUM LIVE_BYTES       Last, from each thread. LIVE_BYTES is 0 if not counted.

#include <string>
#include <vector>

#include "latency/run/spec.h"

namespace tandem::latency {

bool peers_run(const Workload& workload);

std::vector<std::string> peer_arguments(const RunSpec& spec);

// As run_crew() gives it. Throws std::runtime_error if a record is malformed or missing.
Measurement parse_peer_output(const RunSpec& spec, const std::string& output);

}  // namespace tandem::latency
