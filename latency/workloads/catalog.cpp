#include "latency/workloads/catalog.h"

#include <array>

namespace tandem::latency {
namespace {

using namespace std::chrono_literals;

constexpr Workload bigmove(std::string_view name, Family family, std::uint64_t array_mib,
                           bool in_default_run = false) {
  return {.name = name,
          .family = family,
          .in_default_run = in_default_run,
          .array_bytes = array_mib * kMiB,
          .heap_bytes = ((3 * array_mib) + 64) * kMiB,
          .full_window = array_mib < 1024 ? 5s : 15s};
}

constexpr std::array kWorkloads = {
    Workload{.name = "control", .in_default_run = true, .default_window = 2s},
    Workload{.name = "ring",
             .family = Family::ring,
             .in_default_run = true,
             .heap_bytes = 500 * kMiB,
             .warm_up = 2'000'000,
             .checksum = 0xe02a1b2f37ed4dfc},
    Workload{.name = "trees",
             .family = Family::trees,
             .in_default_run = true,
             .heap_bytes = 400 * kMiB,
             .warm_up = 20'000,
             .stall_threshold = 200us,
             .checksum = 0x5785a6c9fb3b7bb0},
    Workload{.name = "cache",
             .family = Family::cache,
             .in_default_run = true,
             .heap_bytes = 1640 * kMiB,
             .warm_up = 4'000'000,
             .full_window = 10s,
             .checksum = 0x5b241d266cfe835d},
    Workload{.name = "bigarray-1m",
             .family = Family::bigarray,
             .array_bytes = kMiB,
             .heap_bytes = 64 * kMiB,
             .warm_up = 3'000'000,
             .checksum = 0xc41de185a04bfd73},
    Workload{.name = "bigarray-64m",
             .family = Family::bigarray,
             .in_default_run = true,
             .array_bytes = 64 * kMiB,
             .heap_bytes = 530 * kMiB,
             .warm_up = 3'000'000,
             .checksum = 0x1fac5d17e499107e},
    Workload{.name = "bigarray-1g",
             .family = Family::bigarray,
             .array_bytes = 1024 * kMiB,
             .heap_bytes = 2930 * kMiB,
             .warm_up = 3'000'000,
             .full_window = 15s,
             .checksum = 0x331beda09cbd2f9a},
    Workload{.name = "frag",
             .family = Family::frag,
             .heap_bytes = 3520 * kMiB,
             .warm_up = 262'144,
             .default_window = 5s,
             .rate = 100'000,
             .checksum = 0x409bfbc15b47dbc9},
    Workload{.name = "frag-mixed",
             .family = Family::frag_mixed,
             .heap_bytes = 3520 * kMiB,
             .warm_up = 262'144,
             .default_window = 5s,
             .rate = 100'000,
             .checksum = 0xa957c116c58aa599},
    bigmove("bigmove-1m", Family::bigmove, 1, true),
    bigmove("bigmove-64m", Family::bigmove, 64),
    bigmove("bigmove-1g", Family::bigmove, 1024, true),
    bigmove("bigmove-hot-1m", Family::bigmove_hot, 1),
    bigmove("bigmove-hot-64m", Family::bigmove_hot, 64),
    bigmove("bigmove-hot-1g", Family::bigmove_hot, 1024),
};

}  // namespace

std::span<const Workload> all_workloads() { return kWorkloads; }

}  // namespace tandem::latency
