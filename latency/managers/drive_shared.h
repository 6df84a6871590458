#pragma once

#include <atomic>
#include <chrono>
#include <stop_token>
#include <thread>

#include "latency/managers/drive.h"
#include "latency/workloads/shared_index.h"

namespace tandem::latency {

// The thread that replaces the nodes of a SharedIndex. Its pace is fixed, so that every manager has
// the same to reclaim, and it sleeps between batches, so that it needs no core of its own.
template <class M>
class IndexWriter final : public Subject {
 public:
  IndexWriter(M& manager, SharedIndex<M>& index)
      : manager_(manager), thread_([&](const std::stop_token& stop) { write(index, stop); }) {}

  Counters counters() override {
    Counters counters = manager_.counters();
    counters.replacements = replacements_;
    return counters;
  }

 private:
  static constexpr Word kBatch = 200;
  static constexpr Nanos kBatchPeriod = std::chrono::milliseconds(2);

  void write(SharedIndex<M>& index, const std::stop_token& stop) {
    [[maybe_unused]] const typename M::Attachment attachment;
    Sequence sequence;
    for (auto due = std::chrono::steady_clock::now(); !stop.stop_requested(); due += kBatchPeriod) {
      std::this_thread::sleep_until(due);
      for (Word j = 0; j < kBatch; ++j) {
        [[maybe_unused]] const typename M::Scope scope;
        index.replace(SharedIndex<M>::draw_key(sequence));
      }
      replacements_ += kBatch;
    }
  }

  M& manager_;
  std::atomic<Word> replacements_ = 0;
  std::jthread thread_;
};

template <class M>
Measurement drive_readers(const RunSpec& spec, Subject& subject, const SharedIndex<M>& index) {
  return run_crew(spec, subject, [&](unsigned /*index*/, Worker& worker) {
    [[maybe_unused]] const typename M::Attachment attachment;
    drive_instance<M, SharedReader<M>>(spec, worker, &index);
  });
}

// Measures the readers of shared-readers on M, which the calling thread must be able to use.
template <class M>
Measurement drive_shared(const RunSpec& spec, M& manager) {
  SharedIndex<M> index;
  IndexWriter<M> writer(manager, index);
  return drive_readers(spec, writer, index);
}

}  // namespace tandem::latency
