// The two ways of running bigmove: the collector's concurrent copy, and one blocking step.

#include <fmt/core.h>
#include <tandem/tandem.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <stdexcept>

#include "latency/managers/managers.h"
#include "latency/managers/tandem_heap.h"
#include "latency/measure/memcpy_time.h"
#include "latency/run/crew.h"
#include "latency/workloads/bigmove.h"

namespace tandem::latency {
namespace {

// How far the window is extended for the sake of a first move.
constexpr Nanos kLongestExtension = std::chrono::seconds(30);

// However far it is shrunk, the array must stay a large object.
std::size_t array_bytes(const RunSpec& spec) {
  return std::max(spec.workload->array_bytes >> spec.halvings, kMiB);
}

// One writer's array.
class Target {
 public:
  void create(Word size) {
    size_ = size;
    {
      const Scope scope;
      array_ = make_array_for_overwrite<Word>(size);
    }
    in_pieces([&](Word first, Word count) {
      auto view = array_->write(first, count);
      for (Word j = 0; j < count; ++j) view[j] = WritePattern::initial_value(first + j);
    });
  }

  void increment(Word index) {
    const Scope scope;
    Array<Word>* array = array_.get();
    array->set(index, array->get(index) + 1);
  }

  void check(const Shadow& shadow) {
    in_pieces([&](Word first, Word count) {
      const auto view = array_->read(first, count);
      shadow.check(first, {view.data(), count});
    });
  }

  // Copies the array as one step. The page faults are taken first, while the writer still runs.
  void replace(auto exclude_writer) {
    const Scope scope;
    Array<Word>* fresh = make_array_for_overwrite<Word>(size_);
    auto to = fresh->write(0, size_);
    std::fill_n(to.data(), size_, kGolden);
    exclude_writer([&] {
      const auto from = array_->read(0, size_);
      std::copy_n(from.data(), size_, to.data());
      array_ = fresh;
    });
  }

 private:
  void in_pieces(auto visit) {
    constexpr Word kPiece = Word{1} << 16;
    for (Word first = 0; first < size_; first += kPiece) {
      const Scope scope;
      visit(first, std::min(kPiece, size_ - first));
    }
  }

  Root<Array<Word>> array_;
  Word size_ = 0;
};

// Moves the writers' arrays again and again, from the main thread.
class Mover : public Subject {
 public:
  // Only rounds that ended while every writer was still writing count.
  void during_window(const std::atomic<bool>& open) final {
    const Counters before = total();
    const Nanos start = monotonic_now();
    while (open) {
      move_all();
      const Counters after = total();
      if (!open) break;
      counted_ = after - before;
      counted_time_ = monotonic_now() - start;
      moved_ = counted_.large_moves >= targets_.size();
    }
  }

  void time_collector(Measurement& window) final {
    if (moved_) window.move_time = counted_time_ / counted_.large_moves;
    window.memcpy_time = time_memcpy(array_bytes_);
  }

  Counters counters() final { return counted_; }
  [[nodiscard]] bool moved() const { return moved_; }
  Target& target(unsigned writer) { return targets_[writer]; }

 protected:
  Mover(const RunSpec& spec, Plan plan)
      : heap_(heap_options(spec, plan)), targets_(spec.threads), array_bytes_(array_bytes(spec)) {}

  Heap& heap() { return heap_; }
  virtual void move_all() = 0;
  virtual Counters total() { return counters_of(heap_); }

 private:
  Heap heap_;
  std::deque<Target> targets_;
  std::size_t array_bytes_;
  Counters counted_;
  Nanos counted_time_{};
  std::atomic<bool> moved_ = false;
};

class ConcurrentMover final : public Mover {
 public:
  ConcurrentMover(const RunSpec& spec, Plan plan) : Mover(spec, plan) {}

  void increment(unsigned /*writer*/, Target& array, Word index) { array.increment(index); }

 private:
  void move_all() override { heap().compact(); }
};

// The heap is a non-moving one, so that every move is one of these.
class BlockingMover final : public Mover {
 public:
  explicit BlockingMover(const RunSpec& spec)
      : Mover(spec, Plan::non_moving), turnstiles_(spec.threads) {}

  void increment(unsigned writer, Target& array, Word index) {
    Turnstile& turnstile = turnstiles_[writer];
    // A mutex is not fair: without giving way, the writer could keep the mover out for ever.
    if (turnstile.wanted) const std::scoped_lock give_way(turnstile.queue);
    const std::scoped_lock lock(turnstile.array);
    array.increment(index);
  }

 private:
  struct alignas(128) Turnstile {
    std::atomic<bool> wanted = false;
    std::mutex queue;
    std::mutex array;
  };

  void move_all() override {
    for (unsigned writer = 0; Turnstile & turnstile : turnstiles_) {
      target(writer++).replace([&](auto copy) {
        const std::scoped_lock first_in_line(turnstile.queue);
        turnstile.wanted = true;
        const std::scoped_lock lock(turnstile.array);
        copy();
        turnstile.wanted = false;
      });
      ++copies_;
    }
    heap().collect();
  }

  Counters total() override {
    Counters counters = Mover::total();
    counters.large_moves = copies_;
    return counters;
  }

  std::deque<Turnstile> turnstiles_;
  std::uint64_t copies_ = 0;
};

Measurement measure_moves(const RunSpec& spec, auto& mover) {
  const Word size = array_bytes(spec) / sizeof(Word);
  const WritePattern pattern = spec.workload->family == Family::bigmove_hot
                                   ? WritePattern::hot_line(size)
                                   : WritePattern::scattered(size);
  return run_crew(spec, mover, [&](unsigned writer, Worker& worker) {
    Target& array = mover.target(writer);
    array.create(size);
    WritePattern writes = pattern;
    std::optional<Nanos> give_up;
    worker.measure([&](Word) { mover.increment(writer, array, writes.next()); },
                   [&](Word) {
                     if (!give_up) give_up = monotonic_now() + kLongestExtension;
                     return !mover.moved() && monotonic_now() < give_up;
                   });
    array.check(Shadow(pattern, worker.recording.latency.count()));
    if (!mover.moved()) {
      throw std::runtime_error(fmt::format("the moves did not finish in {:.0f} s ({} spoiled)",
                                           to_seconds(worker.recording.elapsed),
                                           mover.counters().spoiled_copies));
    }
  });
}

}  // namespace

Measurement measure_concurrent_moves(const RunSpec& spec, Plan plan) {
  ConcurrentMover mover(spec, plan);
  return measure_moves(spec, mover);
}

Measurement measure_blocking_moves(const RunSpec& spec) {
  BlockingMover mover(spec);
  return measure_moves(spec, mover);
}

}  // namespace tandem::latency
