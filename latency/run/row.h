#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "latency/run/spec.h"

namespace tandem::latency {

inline constexpr std::string_view kJemalloc = "jemalloc";
inline constexpr std::string_view kJemallocHuge = "jemalloc-huge";
inline constexpr std::string_view kMimalloc = "mimalloc";
inline constexpr std::string_view kTcmalloc = "tcmalloc";
inline constexpr std::string_view kAtomicSharedPtr = "atomic-shared_ptr";
inline constexpr std::string_view kLiburcu = "liburcu";
inline constexpr std::string_view kBoehm = "boehm";
inline constexpr std::string_view kGenerationalShenandoah = "shenandoah-gen";
inline constexpr std::string_view kTandem = "tandem";
inline constexpr std::string_view kTandemMoving = "tandem-moving";
inline constexpr std::string_view kTandemNonMoving = "tandem-non-moving";

// Whether a manager that needs other software can run.
struct Readiness {
  bool installed = false;
  std::string note;  // Its version, or what is missing.
};

// A memory manager, by name.
struct Manager {
  std::string_view name;
  bool in_default_run = false;
  bool (*runs)(const Workload&) = nullptr;
  Measurement (*measure)(const RunSpec&) = nullptr;  // Once in a process.
  Readiness (*prepare)() = nullptr;                  // If there is one: once, before any run.

  [[nodiscard]] bool is_tandem() const { return name.starts_with(kTandem); }
};

// The runs of one workload on one manager.
struct Row {
  RunSpec spec;
  const Manager* manager = nullptr;
  std::vector<Measurement> runs{};
  std::optional<std::string> failure{};  // Repetition stops at the first.

  [[nodiscard]] const Workload& workload() const { return *spec.workload; }
};

}  // namespace tandem::latency
