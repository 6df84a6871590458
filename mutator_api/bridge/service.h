#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

#include "mutator_api/bridge/claims.h"
#include "mutator_api/bridge/pairs.h"

namespace tandem::detail::bridge {

// A Bridge's state, and the thread that decides when to run rounds.
class Service {
 public:
  Service(Heap& heap, ForeignHeap& foreign, const BridgeOptions& options);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service() = default;

  // Ends the thread and releases every count. Foreign finalizers may use the Bridge meanwhile.
  void stop();

  void collect();

  Context context;
  Claims claims{context};
  Pairs pairs{context};

 private:
  void exclusively(const std::function<void()>& job);
  void run_round(bool is_requested);
  void await_destructors();
  void serve();

  Heap& heap_;
  std::mutex one_round_;
  std::atomic<std::thread::id> in_round_;
  std::thread thread_;
};

}  // namespace tandem::detail::bridge
