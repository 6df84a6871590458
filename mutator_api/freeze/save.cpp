// A save has three actors. The caller forks. The child freezes its copy of the heap into the
// temporary file, and does nothing else. A thread of the parent waits for it, and then syncs and
// renames the file. So a child that outlives its parent can never replace a newer process's file.

#include "tandem/save.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <memory>
#include <new>
#include <ostream>
#include <streambuf>
#include <tuple>

#include "collector/runtime/runtime.h"
#include "mutator_api/freeze/own_scope.h"
#include "mutator_api/freeze/replacement_file.h"

namespace tandem::detail {
namespace {

// What the child leaves in shared memory. Its exit status would not do, because a host that reaps
// all children, or ignores SIGCHLD, takes that away. The parent reads it once the child has gone.
struct SaveVerdict {
  enum class End : std::uint8_t { killed, written, write_failed, out_of_memory, refused };

  End end = End::killed;
  int error = 0;
  std::array<char, 4000> message{};
};

// The host's handlers must run neither in the child nor on the thread that waits for it.
class AllSignalsBlocked {
 public:
  AllSignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  AllSignalsBlocked(const AllSignalsBlocked&) = delete;
  AllSignalsBlocked& operator=(const AllSignalsBlocked&) = delete;
  ~AllSignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

// The child's side. It is built before the fork, since a stream takes the lock of the locale.
class SavingChild final : std::streambuf {
 public:
  explicit SavingChild(SaveVerdict& verdict) : verdict_(verdict) {}

  [[noreturn]] void run(int file, const std::function<void(std::ostream&)>& write) noexcept {
    try {
      leave_host(file);
      // Nothing is collected here, so the garbage of the moment must not leave freeze() no room.
      RegionPool& pool = Runtime::current().parts.pool;
      pool.set_cap(pool.table().size() * kRegionBytes);
      write(out_);
      end(SaveVerdict::End::written);
    } catch (const std::bad_alloc&) {
      end(SaveVerdict::End::out_of_memory);
    } catch (const std::exception& error) {
      static_cast<void>(
          std::snprintf(verdict_.message.data(), verdict_.message.size(), "%s", error.what()));
      end(SaveVerdict::End::refused);
    }
  }

 private:
  static constexpr int kFile = STDIN_FILENO;

  // A socket that the parent closes must not stay open here. If memory runs out, the kernel should
  // kill this process and not the service.
  void leave_host(int file) {
    if (dup2(file, kFile) < 0) end(SaveVerdict::End::write_failed);
    close(STDOUT_FILENO);
    closefrom(STDERR_FILENO + 1);
    prctl(PR_SET_NAME, "tandem-save");
    const int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    std::ignore = ::write(score, "1000", 4);
    close(score);
  }

  // Not exit(), which would run the host's handlers and flush its buffers a second time.
  [[noreturn]] void end(SaveVerdict::End how) {
    verdict_.error = errno;
    verdict_.end = how;
    _exit(how == SaveVerdict::End::written ? 0 : 1);
  }

  // PR_SET_PDEATHSIG would not do: it also fires when just the thread that forked has ended.
  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    if (getppid() != parent_) end(SaveVerdict::End::killed);
    for (std::streamsize done = 0; done < count;) {
      const ssize_t written = ::write(kFile, bytes + done, static_cast<std::size_t>(count - done));
      if (written < 0) end(SaveVerdict::End::write_failed);
      done += written;
    }
    return count;
  }

  SaveVerdict& verdict_;
  const pid_t parent_ = getpid();
  std::ostream out_{this};
};

// The parent's side.
class RunningSave {
 public:
  explicit RunningSave(const std::filesystem::path& path) : file_(path) {
    void* memory = mmap(nullptr, sizeof(SaveVerdict), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) file_.fail(ENOMEM, "could not map a page");
    verdict_ = ::new (memory) SaveVerdict;
  }
  RunningSave(const RunningSave&) = delete;
  RunningSave& operator=(const RunningSave&) = delete;
  ~RunningSave() {
    if (child_ > 0) {  // no thread could be started to wait for it
      kill(child_, SIGKILL);
      waitpid(child_, nullptr, 0);
    }
    munmap(verdict_, sizeof(SaveVerdict));
  }

  // By fork(), and not clone(), so that malloc's locks are taken first and freed in the child.
  void start(const std::function<void(std::ostream&)>& write, const WhileQuiet& while_quiet) {
    SavingChild child(*verdict_);
    int error = 0;
    while_quiet([&] {
      const AllSignalsBlocked blocked;
      const auto before = std::chrono::steady_clock::now();
      child_ = fork();
      error = errno;
      if (child_ == 0) child.run(file_.descriptor(), write);
      stall_ = std::chrono::steady_clock::now() - before;
    });
    if (child_ < 0) file_.fail(error, "could not fork");
  }

  Saved finish() {
    // If the host has taken the status, this fails, but only once the child has gone.
    int status = 0;
    while (waitpid(child_, &status, 0) < 0 && errno == EINTR) {
    }
    child_ = 0;
    switch (verdict_->end) {
      case SaveVerdict::End::written: break;
      case SaveVerdict::End::write_failed:
        file_.fail(verdict_->error, "could not write the new file");
      case SaveVerdict::End::out_of_memory: file_.fail(ENOMEM, "ran out of memory in its child");
      case SaveVerdict::End::refused: throw FreezeError(verdict_->message.data());
      case SaveVerdict::End::killed:
        file_.fail(ECANCELED, WIFSIGNALED(status)
                                  ? "lost its child to signal " + std::to_string(WTERMSIG(status))
                                  : "lost its child");
    }
    return {file_.commit(), stall_};
  }

 private:
  ReplacementFile file_;
  SaveVerdict* verdict_ = nullptr;
  pid_t child_ = 0;
  std::chrono::nanoseconds stall_{};
};

}  // namespace

std::future<Saved> start_save(const std::filesystem::path& path,
                              const std::function<void(std::ostream&)>& write,
                              const WhileQuiet& while_quiet) {
  {
    // A thread's first Scope takes locks, so the child must not be the one to open it.
    const Scope scope(no_wait);
    require_own_scope("save()");
  }
  auto save = std::make_unique<RunningSave>(path);
  save->start(write, while_quiet);
  const AllSignalsBlocked inherited;
  return std::async(std::launch::async, [save = std::move(save)]() mutable {
    prctl(PR_SET_NAME, "tandem-save");
    // The file is unlocked by the time the future is ready, so that the next save may follow.
    return std::exchange(save, nullptr)->finish();
  });
}

}  // namespace tandem::detail
