#pragma once

#include "tandem/executor.h"
#include "tandem/options.h"  // IWYU pragma: export
#include "tandem/stats.h"    // IWYU pragma: export

namespace tandem {

namespace detail {
class Runtime;
}

// The collector and its memory. A process has one at a time; another may follow.
class Heap {
 public:
  // Throws std::invalid_argument for a bad option, and std::logic_error if a Heap exists.
  explicit Heap(const Options& options = {});
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  // Runs the destructors of all objects that are left. Roots that outlive it hold null.
  ~Heap();

  // These three wait, so they throw std::logic_error inside a Scope.

  // Returns after a full cycle that began after the call. It waits for open Scopes.
  void collect();

  // As collect(); also moves all that can move, and returns free memory to the OS.
  void compact();

  // Returns when every destructor that is due has run.
  void drain_finalizers();

  // Outside a Scope. Names a place for destructors to run, for make_on(). The Heap keeps `post`.
  [[nodiscard]] Executor add_executor(Post post);

  // From any thread, without blocking.
  [[nodiscard]] Stats stats() const;

 private:
  detail::Runtime* runtime_;
};

}  // namespace tandem
