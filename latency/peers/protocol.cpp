#include "latency/peers/protocol.h"

#include <algorithm>
#include <deque>
#include <sstream>
#include <stdexcept>
#include <string_view>

namespace tandem::latency {
namespace {

// Empty if the peers do not have it.
std::string_view name_among_peers(Family family) {
  switch (family) {
    case Family::ring: return "ring";
    case Family::trees: return "trees";
    case Family::trees_kept: return "trees-kept";
    case Family::cache: return "cache";
    case Family::bigarray: return "bigarray";
    case Family::churn: return "churn";
    case Family::shared_readers: return "shared-readers";
    case Family::chase: return "chase";
    case Family::frag: return "frag";
    default: return "";
  }
}

class RecordReader {
 public:
  explicit RecordReader(const RunSpec& spec) : spec_(spec) {}

  void read(const std::string& line) {
    words_ = std::istringstream(line);
    std::string tag;
    if (!(words_ >> tag)) return;
    if (tag == "bucket") {
      const Nanos latency = time();
      thread_.latency.add(latency, number());
    } else if (tag == "stall") {
      stalls_.push_back({.start = time(), .length = time(), .own = time(), .queued = time()});
    } else if (tag == "thread") {
      end_thread();
    } else if (tag == "window") {
      end_window();
    } else if (tag == "released") {
      run_.released_bytes = number();
    } else if (tag == "result") {
      checksums_.push_back(number());
      live_bytes_ += number();
    }
  }

  Measurement finish() {
    if (!has_window_ || checksums_.size() != spec_.threads) {
      throw std::runtime_error("the peer's report is incomplete");
    }
    if (std::ranges::min(checksums_) != std::ranges::max(checksums_)) {
      throw std::runtime_error("the threads' checksums differ");
    }
    run_.checksum = checksums_.front();
    if (live_bytes_ != 0) run_.live_bytes = live_bytes_;
    return run_;
  }

 private:
  std::uint64_t number() {
    std::uint64_t value = 0;
    if (!(words_ >> value)) throw std::runtime_error("a malformed record: " + words_.str());
    return value;
  }

  Nanos time() {
    const Nanos value(number());
    if (value < Nanos{}) throw std::runtime_error("a negative time: " + words_.str());
    return value;
  }

  void end_thread() {
    thread_.conclude(stalls_, spec_.window.stall_threshold, time());
    thread_.unserved = number();
    run_.recording.merge(thread_);
    thread_ = {};
    stalls_.clear();
  }

  void end_window() {
    const Nanos wall = time();
    run_.cpu_cores = to_seconds(time()) / to_seconds(wall);
    run_.counters.collections = number();
    run_.counters.replacements = number();
    run_.resident = {.current = number(), .peak = number()};
    has_window_ = true;
  }

  const RunSpec& spec_;
  std::istringstream words_;
  Recording thread_;
  std::deque<Stall> stalls_;
  Measurement run_;
  bool has_window_ = false;
  std::vector<std::uint64_t> checksums_;
  std::uint64_t live_bytes_ = 0;
};

}  // namespace

bool peers_run(const Workload& workload) { return !name_among_peers(workload.family).empty(); }

std::vector<std::string> peer_arguments(const RunSpec& spec) {
  using std::to_string;
  return {std::string(name_among_peers(spec.workload->family)),
          to_string(spec.workload->array_bytes),
          to_string(spec.workload->multiple),
          to_string(spec.halvings),
          to_string(spec.warm_up()),
          to_string(spec.threads),
          to_string(spec.window.length.count()),
          to_string(spec.window.rate),
          to_string(spec.window.stall_threshold.count())};
}

Measurement parse_peer_output(const RunSpec& spec, const std::string& output) {
  RecordReader reader(spec);
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) reader.read(line);
  return reader.finish();
}

}  // namespace tandem::latency
