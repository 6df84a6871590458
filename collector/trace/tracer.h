#pragma once

#include <functional>

#include "collector/heap/region_pool.h"
#include "collector/trace/marker.h"
#include "collector/trace/recollection.h"
#include "collector/trace/trace_ending.h"

namespace tandem::detail {

// The steps of a trace, in the order of their declarations.
class Tracer {
 public:
  Tracer(RegionPool& pool, Counters& counters, Crew& crew, bool stress);

  // Turns recording on, and makes new objects count as live. It may be called again, to start over.
  void begin();

  void shade_roots();

  // Marks until no mutator can hold an object that has not been reached.
  // `shade_more` is called whenever the marker has run dry. Its argument is true once lock() calls
  // have reopened the trace so often that weak references must count as strong for this cycle.
  void mark_to_end(const std::function<void(bool is_overdue)>& shade_more);

  // Turns recording off. When it returns, what was not reached may be freed, and no old address of
  // a moved object is left anywhere.
  void end_marking();

  // After the sweep: new objects are FromSpace for the next cycle.
  static void end_sweeping();

  [[nodiscard]] Marker& marker() { return marker_; }
  [[nodiscard]] Recollection& recollection() { return recollection_; }
  [[nodiscard]] TraceEnding& ending() { return ending_; }

 private:
  void forget_last_trace();

  RegionPool& pool_;
  Counters& counters_;
  Recollection recollection_;
  Marker marker_;
  TraceEnding ending_;
};

}  // namespace tandem::detail
