#pragma once

#include <cstddef>

#include "stress/scenarios/workload.h"

namespace tandem::scenarios {

// What the plug-in exports as `scenario_plugin`.
struct Plugin {
  // Inside a Scope. A document has `pages` objects with destructors, and keeps `attachment`.
  void* (*open)(Link* attachment, std::size_t pages);
  Link* (*attachment)(void* document);

  void (*drop_roots)();
  std::size_t (*undestroyed_objects)();
  bool (*could_start_a_heap)();
};

}  // namespace tandem::scenarios
