// A program with under 1 MiB alive, which shows the least memory that a busy Heap takes.

#pragma once

#include <span>

#include "latency/ports/programs.h"

namespace tandem::latency::ports {

// The program with a Scope for each request, and with one LongScope. They carry no sources.
std::span<const Program> small_programs();

}  // namespace tandem::latency::ports
