#include "latency/run/child.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <exception>
#include <new>
#include <system_error>

#include "latency/run/shared_memory.h"

namespace tandem::latency {
namespace {

// Shared with the child. The parent reads it only after the child has ended.
struct Mailbox {
  std::optional<Measurement> measurement;
  std::array<char, 512> error{};
};

Mailbox* child_mailbox = nullptr;  // For the terminate handler, which takes no argument.

void check(bool succeeded, const char* call) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), call);
}

[[noreturn]] void report_exception() {
  // Several threads may fail at once. The first reports, and its exit ends the others.
  static std::atomic_flag reporting;
  while (reporting.test_and_set()) pause();
  auto& text = child_mailbox->error;
  try {
    if (const std::exception_ptr error = std::current_exception()) std::rethrow_exception(error);
  } catch (const std::bad_alloc&) {
    fmt::format_to_n(text.data(), text.size() - 1, "out of memory (std::bad_alloc)");
  } catch (const std::exception& error) {
    fmt::format_to_n(text.data(), text.size() - 1, "{}", error.what());
  }
  _exit(1);
}

[[noreturn]] void be_child(const std::function<Measurement()>& work, Mailbox& mailbox) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  child_mailbox = &mailbox;
  std::set_terminate(report_exception);
  try {
    mailbox.measurement = work();
  } catch (...) {
    report_exception();
  }
  _exit(0);
}

// Sleeps until the child's end of the pipe closes, which is when it ends. False on a time-out.
bool await_end(int pipe, Nanos time_limit, const std::function<void(Nanos)>& tick) {
  const Nanos start = monotonic_now();
  for (Nanos spent{}; spent < time_limit; spent = monotonic_now() - start) {
    tick(spent);
    const auto step = std::chrono::ceil<std::chrono::milliseconds>(
        std::min<Nanos>(time_limit - spent, std::chrono::seconds(1)));
    pollfd watched{.fd = pipe, .events = POLLIN, .revents = 0};
    if (poll(&watched, 1, static_cast<int>(step.count())) > 0) return true;
  }
  return false;
}

}  // namespace

Outcome run_in_child(const std::function<Measurement()>& work, Nanos time_limit,
                     const std::function<void(Nanos)>& tick) {
  const auto mailbox = map_shared<Mailbox>(1);
  std::array<int, 2> ends{};
  check(pipe(ends.data()) == 0, "pipe");
  (void)std::fflush(nullptr);
  const pid_t child = fork();
  check(child >= 0, "fork");
  if (child == 0) be_child(work, *mailbox);

  close(ends[1]);
  const bool ended = await_end(ends[0], time_limit, tick);
  close(ends[0]);
  if (!ended) kill(child, SIGKILL);
  int status = 0;
  check(waitpid(child, &status, 0) == child, "waitpid");

  if (!ended) {
    return Failure{fmt::format("timed out after {:g} s (--time-limit)", to_seconds(time_limit))};
  }
  if (mailbox->error.front() != '\0') return Failure{mailbox->error.data()};
  if (WIFSIGNALED(status)) {
    const int signal = WTERMSIG(status);
    return Failure{fmt::format("killed by signal {} ({})", signal, strsignal(signal))};
  }
  const std::optional<Measurement>& measurement = mailbox->measurement;
  if (WEXITSTATUS(status) != 0 || !measurement) {
    return Failure{fmt::format("exited with status {}", WEXITSTATUS(status))};
  }
  return *measurement;
}

}  // namespace tandem::latency
