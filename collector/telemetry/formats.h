#pragma once

// Writes the allocation profile and the flight recorder in other tools' formats. The libraries for
// those are slow to compile, so formats.cpp is a unit of its own, and it sees little of Tandem.

#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace tandem::detail {

struct ProfileRow {
  std::span<const std::uintptr_t> stack;  // innermost first; empty if it is not known
  std::uint64_t allocated_objects;
  std::uint64_t allocated_bytes;
  std::uint64_t live_objects;
  std::uint64_t live_bytes;
};

// pprof's profile.proto, in gzip. The functions' names come from the files that are loaded now.
void write_pprof(std::ostream& out, std::span<const ProfileRow> rows, const std::string& comment);

struct TraceRow {
  std::string category;
  std::string name;
  int thread;
  std::chrono::nanoseconds start;
  std::chrono::nanoseconds end;
  std::map<std::string, std::variant<std::string, std::uint64_t>> arguments;
};

// Chrome's Trace Event Format. A byte that is not part of valid UTF-8 becomes U+FFFD.
void write_chrome_trace(std::ostream& out, std::span<const TraceRow> rows,
                        const std::map<int, std::string>& thread_names);

}  // namespace tandem::detail
