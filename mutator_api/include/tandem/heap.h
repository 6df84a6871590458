#pragma once

#include <cstddef>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>

#include "tandem/census.h"  // IWYU pragma: export
#include "tandem/executor.h"
#include "tandem/options.h"  // IWYU pragma: export
#include "tandem/scope.h"
#include "tandem/stats.h"  // IWYU pragma: export

namespace tandem {

namespace detail {
class Runtime;
}

template <class T>
class Weak;

// The collector and its memory. A process has one at a time; another may follow.
class Heap {
 public:
  // Throws std::invalid_argument for a bad option, and std::logic_error if a Heap exists.
  // Throws std::system_error if the kernel refuses what an option asks for.
  [[TANDEM_NOT_IN_ABI_0]] explicit Heap(const Options& options = {});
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

  // Changes the cap, from any thread. Free memory above it goes back to the OS before this returns.
  // If more than that is in use, the heap is full until collections have brought it down. Throws
  // std::invalid_argument, and changes nothing, for a cap that is too small or is above
  // Options::max_heap_ceiling_bytes.
  void set_max_heap_bytes(std::size_t bytes);

  // From any thread, without blocking.
  [[nodiscard]] Stats stats() const;

  // The statistics, and a histogram of each kind of wait, in Prometheus's text format. From any
  // thread.
  [[nodiscard]] std::string prometheus_text() const;

  // These two work on any thread, and wait for no cycle. A failure to write shows in `out`.

  // A sample of the stacks that have allocated, with what is still alive, for `go tool pprof`.
  void write_allocation_profile(std::ostream& out) const;

  // The latest cycles, waits and TraceSpans, in Chrome's JSON trace format, for Perfetto.
  void write_trace(std::ostream& out) const;

  // These three walk the heap while the program runs. They wait, so they throw std::logic_error
  // inside a Scope. No cycle runs meanwhile, so in a full heap other threads may wait for them.

  // What Roots and Pins keep alive, by type.
  [[nodiscard]] Census census();

  // Why the object is alive.
  template <class T>
  [[nodiscard]] Path path_to(const Weak<T>& object) {
    return path_to_result_of([&object]() -> const void* {
      const Scope scope(no_wait);
      return object.lock();
    });
  }

  // Why the nearest object of a type, spelt as in a census, is alive. Throws
  // std::invalid_argument for a name that is nearly, but not quite, that of one of the program's.
  [[nodiscard]] Path path_to_any(std::string_view type);

 private:
  static Path path_to_result_of(const std::function<const void*()>& find);

  detail::Runtime* runtime_;
};

}  // namespace tandem
