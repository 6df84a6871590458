#include "latency/run/crew.h"

#include <deque>
#include <stdexcept>
#include <thread>
#include <vector>

namespace tandem::latency {
namespace {

// Starts the window and takes the readings that belong to the whole process. It returns while the
// threads still hold their data.
Measurement supervise(const RunSpec& spec, Subject& subject, Rendezvous& rendezvous,
                      const std::deque<Worker>& workers) {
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
  if (spec.times_collector) subject.time_collector(result);
  if (spec.workload->fragments()) {
    subject.release_memory();
    result.released_bytes = resident_bytes().current;
  }
  return result;
}

}  // namespace

Measurement run_crew(const RunSpec& spec, Subject& subject,
                     const std::function<void(unsigned, Worker&)>& body) {
  Rendezvous rendezvous(spec.threads);
  std::deque<Worker> workers;
  std::vector<std::thread> threads;
  Measurement run;
  // Unwinding past waiting threads would hang; terminating reports the exception.
  [&]() noexcept {
    for (unsigned index = 0; index < spec.threads; ++index) {
      threads.emplace_back(body, index, std::ref(workers.emplace_back(spec.window, rendezvous)));
    }
    run = supervise(spec, subject, rendezvous, workers);
    rendezvous.dismissed.count_down();
    for (std::thread& thread : threads) thread.join();
  }();

  run.checksum = workers.front().checksum;
  for (const Worker& worker : workers) {
    if (worker.checksum != run.checksum) throw std::runtime_error("the threads' checksums differ");
    if (worker.live_bytes) run.live_bytes = run.live_bytes.value_or(0) + *worker.live_bytes;
  }
  return run;
}

}  // namespace tandem::latency
