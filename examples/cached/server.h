#pragma once

#include "examples/cached/process.h"
#include "examples/cached/protocol/service.h"

namespace tandem::cached {

// Listens, has the process announce each address, and serves until SIGINT or SIGTERM.
void serve(Service& service, Process& process);

}  // namespace tandem::cached
