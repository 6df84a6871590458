#pragma once

// Starting and naming Tandem's own threads, and hearing of a thread's exit or of a fork().

#include <sys/types.h>

#include <functional>
#include <string>
#include <thread>

#include "arch/linux/affinity.h"
#include "arch/linux/thread_policy.h"

namespace tandem::detail::arch {

using ThreadId = pid_t;

ThreadId this_thread_id();

// What `top` shows for a thread of this process; empty if it has gone.
std::string thread_name(ThreadId thread);

// Whether a thread of this process sleeps on a futex, as it does for a mutex or a condition
// variable.
bool is_asleep_on_lock(ThreadId thread);

// For the threads that start_thread() starts from now on. Nobody may be calling that meanwhile.
void set_policy_of_new_threads(ThreadPolicy policy);

// Starts a named thread that receives none of the host's signals. `name` has at most 15 characters.
// Throws std::system_error, and does not run `body`, if the kernel refuses the policy.
std::thread start_thread(const char* name, std::function<void()> body);

// The CPUs that the calling thread was given, for it to keep up to date as it narrows its own
// affinity. Null unless start_thread() started it.
CpuSet* allowed_cpus();
inline bool is_own_thread() { return allowed_cpus() != nullptr; }

// Calls `handler` in the child of every later fork().
void after_fork_in_child(void (*handler)());

// Calls a function as a thread exits, later than the destructors of its thread_local variables.
class ThreadExitHook {
 public:
  explicit ThreadExitHook(void (*function)(void* argument));

  // Arms the hook for the calling thread. It may be armed again after it has run.
  void arm(void* argument) const;

 private:
  pthread_key_t key_{};
};

}  // namespace tandem::detail::arch
