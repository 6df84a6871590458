#include "arch/linux/thread.h"

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <system_error>
#include <utility>

namespace tandem::detail::arch {
namespace {

void require_success(int error, const char* call) {
  if (error != 0) throw std::system_error(error, std::generic_category(), call);
}

// A new thread inherits its creator's mask, so there is no moment at which it can take a signal.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t blocked;
    sigfillset(&blocked);
    // A fault must still reach the host's crash handler, and a profiler must still see us.
    for (const int kept : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF}) {
      sigdelset(&blocked, kept);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

ThreadId this_thread_id() { return gettid(); }

std::string thread_name(ThreadId thread) {
  std::string name;
  std::getline(std::ifstream("/proc/self/task/" + std::to_string(thread) + "/comm"), name);
  return name;
}

std::thread start_thread(const char* name, std::function<void()> body) {
  const SignalsBlocked blocked;
  std::thread thread(std::move(body));
  pthread_setname_np(thread.native_handle(), name);
  return thread;
}

void after_fork_in_child(void (*handler)()) {
  require_success(pthread_atfork(nullptr, nullptr, handler), "tandem: pthread_atfork");
}

ThreadExitHook::ThreadExitHook(void (*function)(void*)) {
  require_success(pthread_key_create(&key_, function), "tandem: pthread_key_create");
}

void ThreadExitHook::arm(void* argument) const {
  require_success(pthread_setspecific(key_, argument), "tandem: pthread_setspecific");
}

}  // namespace tandem::detail::arch
