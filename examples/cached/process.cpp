#include "examples/cached/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <stdexcept>
#include <system_error>

#include "examples/cached/log.h"

namespace tandem::cached {
namespace {

void require(bool succeeded, const char* what) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), what);
}

// Raises a limit towards `wanted`, as far as this user may, and returns it.
rlim_t raise_limit(int resource, rlim_t wanted) {
  rlimit limit{};
  getrlimit(resource, &limit);
  if (limit.rlim_cur >= wanted) return limit.rlim_cur;
  const rlimit in_full{wanted, std::max(wanted, limit.rlim_max)};
  if (setrlimit(resource, &in_full) == 0) return wanted;
  limit.rlim_cur = limit.rlim_max;
  require(setrlimit(resource, &limit) == 0, "cannot raise a limit");
  return limit.rlim_cur;
}

void raise_limits(const Settings& settings) {
  // Each event loop has three of its own.
  const rlim_t needed = settings.max_connections + (3 * settings.threads) + 64;
  if (const rlim_t allowed = raise_limit(RLIMIT_NOFILE, needed); allowed < needed) {
    throw std::invalid_argument(
        fmt::format("-c needs {} open files, and {} are allowed; lower it, or raise ulimit -n",
                    needed, allowed));
  }
  if (settings.locks_memory) raise_limit(RLIMIT_MEMLOCK, RLIM_INFINITY);
  if (settings.dumps_core) raise_limit(RLIMIT_CORE, RLIM_INFINITY);
}

// As in memcached, only root heeds -u.
void become_user(const std::string& name) {
  if (name.empty() || (getuid() != 0 && geteuid() != 0)) return;
  const passwd* user = getpwnam(name.c_str());
  if (user == nullptr) throw std::invalid_argument("-u: there is no user '" + name + "'");
  const uid_t id = user->pw_uid;
  const gid_t group = user->pw_gid;
  require(initgroups(name.c_str(), group) == 0 && setgid(group) == 0 && setuid(id) == 0,
          "cannot become the user of -u");
}

}  // namespace

Process::Process(const Settings& settings) : settings_(settings) {
  (void)std::signal(SIGPIPE, SIG_IGN);  // The log's reader may go.
  raise_limits(settings);
  become_user(settings.user);
  if (settings.dumps_core) prctl(PR_SET_DUMPABLE, 1);  // A change of user turns it off.
  if (settings.is_daemon) fork_daemon();
}

Process::~Process() {
  if (!pid_file_.empty()) unlink(pid_file_.c_str());
}

void Process::fork_daemon() {
  std::array<int, 2> ends{};
  require(pipe2(ends.data(), O_CLOEXEC) == 0, "cannot start a daemon");
  const pid_t child = fork();
  require(child >= 0, "cannot start a daemon");
  if (child == 0) {
    close(ends[0]);
    parent_ = ends[1];
    setsid();
    return;
  }
  close(ends[1]);
  if (char ready = 0; read(ends[0], &ready, 1) == 1) _exit(0);
  int status = 0;
  _exit(waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

// As in memcached, the server goes on without one.
void Process::write_pid_file() {
  const std::string& path = settings_.pid_file;
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644);
  if (file < 0 || dprintf(file, "%d\n", getpid()) < 0) {
    log(fmt::format("cannot write the pid file '{}': {}", path, std::strerror(errno)));
  } else if (std::filesystem::is_regular_file(path)) {
    pid_file_ = std::filesystem::absolute(path);
  }
  if (file >= 0) close(file);
}

void Process::announce(const std::string& text) {
  if (!settings_.pid_file.empty()) write_pid_file();
  (void)std::fputs(text.c_str(), stdout);
  (void)std::fflush(stdout);
  if (!settings_.is_daemon) return;
  // A core file goes to the working directory, so -r keeps it.
  require(settings_.dumps_core || chdir("/") == 0, "cannot leave the working directory");
  const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
  require(null >= 0, "cannot open /dev/null");
  dup2(null, STDIN_FILENO);
  dup2(null, STDOUT_FILENO);
  if (settings_.verbosity == 0) dup2(null, STDERR_FILENO);
  close(null);
  require(write(parent_, "", 1) == 1, "the daemon's parent has gone");
  close(parent_);
}

}  // namespace tandem::cached
