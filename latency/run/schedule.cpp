#include "latency/run/schedule.h"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <map>
#include <system_error>

#include "latency/run/child.h"

namespace tandem::latency {
namespace {

// One line on stderr: rewritten every second on a terminal, and printed once elsewhere.
class Progress {
 public:
  explicit Progress(std::size_t runs) : runs_(runs) {}

  void begin(const Row& row) {
    title_ =
        fmt::format("[{}/{}] {} on {}", ++begun_, runs_, row.workload().name, row.manager->name);
    if (!terminal_) fmt::print(stderr, "{}\n", title_);
  }

  void tick(Nanos spent) const {
    if (terminal_) fmt::print(stderr, "{}{}: {:.0f} s ", kEraseLine, title_, to_seconds(spent));
  }

  void finish() const {
    if (terminal_) fmt::print(stderr, "{}", kEraseLine);
  }

 private:
  static constexpr std::string_view kEraseLine = "\r\033[K";

  bool terminal_ = isatty(STDERR_FILENO) != 0;
  std::size_t runs_;
  std::size_t begun_ = 0;
  std::string title_;
};

// Leaves the calling thread, and all that it starts, the last `count` of its CPUs. The first takes
// most of a machine's interrupts.
void confine_to_cores(unsigned count) {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof(cpus), &cpus) == 0) {
    for (std::size_t cpu = 0; CPU_COUNT(&cpus) > static_cast<int>(count); ++cpu)
      CPU_CLR(cpu, &cpus);
    if (sched_setaffinity(0, sizeof(cpus), &cpus) == 0) return;
  }
  throw std::system_error(errno, std::generic_category(), "cannot choose the run's CPUs");
}

class Runner {
 public:
  Runner(const Schedule& schedule, const Progress& progress)
      : schedule_(schedule), progress_(progress) {}

  void run(Row& row) {
    const Outcome outcome = launch(*row.manager, row.spec);
    if (const auto* failure = std::get_if<Failure>(&outcome)) {
      row.failure = failure->reason;
      return;
    }
    const auto& measurement = std::get<Measurement>(outcome);
    if (row.workload().has_checksum()) row.failure = check(row.spec, measurement);
    if (!row.failure) row.runs.push_back(measurement);
  }

 private:
  [[nodiscard]] Outcome launch(const Manager& manager, const RunSpec& spec) const {
    const auto measure = [&] {
      if (spec.one_core) confine_to_cores(spec.threads);
      return manager.measure(spec);
    };
    return run_in_child(measure, schedule_.time_limit + (2 * spec.window.length),
                        [&](Nanos spent) { progress_.tick(spent); });
  }

  // Says what is wrong with the checksum, if anything.
  std::optional<std::string> check(const RunSpec& spec, const Measurement& measurement) {
    if (spec.halvings > 0 && !references_.contains(spec.workload)) {
      const RunSpec brief{.workload = spec.workload,
                          .window = {.stall_threshold = spec.window.stall_threshold},
                          .halvings = spec.halvings};
      const Outcome outcome = launch(*schedule_.reference, brief);
      if (const auto* failure = std::get_if<Failure>(&outcome)) {
        return "the run that gives the expected checksum failed: " + failure->reason;
      }
      references_[spec.workload] = std::get<Measurement>(outcome).checksum.value_or(0);
    }
    const std::uint64_t expected =
        spec.halvings > 0 ? references_[spec.workload] : spec.workload->checksum;
    if (measurement.checksum == expected) return std::nullopt;
    return fmt::format("checksum {:016x}, expected {:016x}", measurement.checksum.value_or(0),
                       expected);
  }

  const Schedule& schedule_;
  const Progress& progress_;
  std::map<const Workload*, std::uint64_t> references_;
};

}  // namespace

void run_rows(std::span<Row> rows, const Schedule& schedule) {
  Progress progress(rows.size() * schedule.repeat);
  Runner runner(schedule, progress);
  for (unsigned round = 0; round < schedule.repeat; ++round) {
    for (Row& row : rows) {
      progress.begin(row);
      if (!row.failure) runner.run(row);
    }
  }
  progress.finish();
}

}  // namespace tandem::latency
