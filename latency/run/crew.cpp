#include "latency/run/crew.h"

#include <algorithm>
#include <deque>
#include <stdexcept>
#include <thread>
#include <vector>

namespace tandem::latency {
namespace {

// Starts a window and takes the readings that belong to the whole process.
Measurement supervise(Subject& subject, Rendezvous& rendezvous, const std::deque<Worker>& workers) {
  Measurement result;
  rendezvous.ready.wait();
  const Counters counters = subject.counters();
  const Nanos cpu = process_cpu_time();
  const Nanos start = monotonic_now();
  rendezvous.go.count_down();
  rendezvous.running.wait();
  subject.during_window(rendezvous.open);
  rendezvous.stopped.wait();
  result.cpu_cores = to_seconds(process_cpu_time() - cpu) / to_seconds(monotonic_now() - start);
  result.counters = subject.counters() - counters;
  result.resident = resident_bytes();
  for (const Worker& worker : workers) result.recording.merge(worker.recording);
  return result;
}

// Returns while the threads still hold their data.
std::vector<Measurement> supervise_all(const RunSpec& spec, Subject& subject,
                                       std::deque<Rendezvous>& windows,
                                       const std::deque<Worker>& workers) {
  std::vector<Measurement> results;
  results.reserve(windows.size());
  for (Rendezvous& rendezvous : windows) {
    results.push_back(supervise(subject, rendezvous, workers));
    if (&rendezvous != &windows.back()) rendezvous.dismissed.count_down();
  }
  if (spec.times_collector) {
    for (Measurement& result : results) subject.time_collector(result);
  }
  if (spec.workload->fragments()) {
    subject.release_memory();
    results.back().released_bytes = resident_bytes().current;
  }
  return results;
}

}  // namespace

Measurement run_crew(const RunSpec& spec, Subject& subject,
                     const std::function<void(unsigned, Worker&)>& body) {
  std::deque<Rendezvous> windows;
  while (windows.size() < spec.windows) windows.emplace_back(spec.threads);
  std::deque<Worker> workers;
  std::vector<std::thread> threads;
  std::vector<Measurement> results;
  // Unwinding past waiting threads would hang; terminating reports the exception.
  [&]() noexcept {
    for (unsigned index = 0; index < spec.threads; ++index) {
      threads.emplace_back(body, index, std::ref(workers.emplace_back(spec.window, windows)));
    }
    results = supervise_all(spec, subject, windows, workers);
    windows.back().dismissed.count_down();
    for (std::thread& thread : threads) thread.join();
  }();

  Measurement& last = results.back();
  last.checksum = workers.front().checksum;
  for (const Worker& worker : workers) {
    if (worker.checksum != last.checksum) throw std::runtime_error("the threads' checksums differ");
    if (worker.live_bytes) last.live_bytes = last.live_bytes.value_or(0) + *worker.live_bytes;
  }
  std::copy(results.begin(), results.end() - 1, spec.earlier_windows);
  return last;
}

}  // namespace tandem::latency
