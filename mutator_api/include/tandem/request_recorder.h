#pragma once

// Times a program's own requests, and tells how much of each Tandem kept its thread waiting.

#include <chrono>
#include <optional>
#include <string>

#include "tandem/latency_histogram.h"  // IWYU pragma: export

namespace tandem {

// Any number of threads may use one at once, in a Scope or outside. Recording takes no lock and no
// memory.
class RequestRecorder {
 public:
  using Clock = std::chrono::steady_clock;

  // Records its own lifetime, which must begin and end on one thread. Make it before the request's
  // Scope, since most waits are at the entry. `due` is when the request arrived.
  class Request {
   public:
    explicit Request(RequestRecorder& recorder, Clock::time_point due = Clock::now()) noexcept
        : recorder_(recorder), due_(due), waited_before_(waited_by_this_thread()) {}
    Request(const Request&) = delete;
    Request& operator=(const Request&) = delete;
    ~Request() { recorder_.add(Clock::now() - due_, waited_by_this_thread() - waited_before_); }

   private:
    RequestRecorder& recorder_;
    Clock::time_point due_;
    std::chrono::nanoseconds waited_before_;
  };

  // Each has every request once.
  struct Times {
    LatencyHistogram total;
    LatencyHistogram waits;  // Tandem's
    LatencyHistogram rest;
  };

  RequestRecorder() = default;
  RequestRecorder(const RequestRecorder&) = delete;
  RequestRecorder& operator=(const RequestRecorder&) = delete;
  ~RequestRecorder() = default;

  // For a request that moves between threads, and adds up its waits itself.
  void add(std::chrono::nanoseconds total, std::chrono::nanoseconds waits) noexcept;
  // The sum of the calling thread's waits for Tandem, since the thread began.
  static std::chrono::nanoseconds waited_by_this_thread() noexcept;

  [[nodiscard]] Times times() const;

  // A gnuplot script, data included, that plots those by percentile: gnuplot <FILE >FILE.png
  [[nodiscard]] std::string plot_script() const;

  // Minimum mutator utilisation: the smallest share of any `window` since the recorder was made in
  // which Tandem let a thread run. It knows the process's last 4,096 waits. Empty until a window
  // has passed. Throws std::invalid_argument unless `window` is positive.
  [[nodiscard]] std::optional<double> minimum_utilisation(std::chrono::nanoseconds window) const;

 private:
  Clock::time_point start_ = Clock::now();
  mutable Times times_;
};

}  // namespace tandem
