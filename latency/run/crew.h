#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <latch>
#include <optional>

#include "latency/measure/probe.h"
#include "latency/measure/window.h"
#include "latency/run/spec.h"

namespace tandem::latency {

// A memory manager, as the main thread of a run sees it.
class Subject {
 public:
  Subject() = default;
  Subject(const Subject&) = delete;
  Subject& operator=(const Subject&) = delete;
  virtual ~Subject() = default;

  virtual Counters counters() { return {}; }

  // Work to do beside the measured threads. `open` turns false when the first of them stops.
  virtual void during_window(const std::atomic<bool>& /*open*/) {}

  // Gives all free memory back to the OS before it returns.
  virtual void release_memory() {}

  // Fills in the times that it knows. It is called after the window.
  virtual void time_collector(Measurement& /*window*/) {}
};

// What the threads of a run wait for, in order.
struct Rendezvous {
  explicit Rendezvous(unsigned threads) : ready(threads), running(threads), stopped(threads) {}

  std::latch ready;
  std::latch go{1};
  std::latch running;
  std::atomic<bool> open = true;
  std::latch stopped;
  std::latch dismissed{1};
};

// One measured thread.
class Worker {
 public:
  Worker(const Window& window, Rendezvous& rendezvous) : window_(window), rendezvous_(rendezvous) {}

  // Runs the window together with the other threads (see run_window), and returns once the process
  // has been measured. Call it once, outside a Scope.
  template <class Operation, class Unfinished>
  void measure(Operation operation, Unfinished unfinished) {
    KernelProbe probe;
    rendezvous_.ready.count_down();
    rendezvous_.go.wait();
    rendezvous_.running.count_down();
    recording = run_window(window_, probe, operation, unfinished);
    rendezvous_.open = false;
    rendezvous_.stopped.count_down();
    rendezvous_.dismissed.wait();
  }

  Recording recording;
  std::optional<std::uint64_t> checksum;
  std::optional<std::uint64_t> live_bytes;

 private:
  Window window_;
  Rendezvous& rendezvous_;
};

// Calls `body(index, worker)` on each of `spec.threads` new threads and merges what they measure.
// Throws if their checksums differ. An exception from `body` terminates the process.
Measurement run_crew(const RunSpec& spec, Subject& subject,
                     const std::function<void(unsigned, Worker&)>& body);

}  // namespace tandem::latency
