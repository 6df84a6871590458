// tandem-saves: how long save() stalls a writer, and how much memory it takes.

#include <fmt/core.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "latency/report/text.h"
#include "tandem/save.h"
#include "tandem/tandem.h"

namespace tandem::latency::saves {

// It takes 1 KiB with its header.
using Record = Array<std::uint64_t>;
using Table = Array<Member<Record>>;

namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr std::size_t kRecordWords = 127;
constexpr std::size_t kRecordsInMebibyte = 1024;

struct Settings {
  std::size_t mebibytes = 1024;
  unsigned writes_per_second = 10'000;
  unsigned saves = 2;
  std::filesystem::path file = "tandem-saves.frozen";
};

// In shared memory, where each child notes its id as it starts.
std::atomic<pid_t>* last_child = nullptr;

void watch_children() {
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) throw std::bad_alloc();
  last_child = ::new (page) std::atomic<pid_t>(0);
  pthread_atfork(nullptr, nullptr, [] { *last_child = getpid(); });
}

// A figure that /proc gives in KiB; 0 if the process has gone.
double mebibytes_in(pid_t process, const char* file, const std::string& key) {
  std::ifstream in(fmt::format("/proc/{}/{}", process, file));
  for (std::string line; std::getline(in, line);) {
    if (line.starts_with(key)) return std::stod(line.substr(key.size())) / 1024;
  }
  return 0;
}

// The child alone has the pages that it wrote, and the originals of those that its parent wrote.
double extra_mebibytes(pid_t child) {
  return mebibytes_in(child, "smaps_rollup", "Private_Dirty:") +
         mebibytes_in(child, "status", "VmPTE:");
}

std::string text_of(std::chrono::duration<double, std::micro> time) {
  return duration_text(time.count());
}

class Service {
 public:
  explicit Service(const Settings& settings) : settings_(settings) {
    const LongScope scope;
    table_ = make_array<Member<Record>>(records_);
    for (std::size_t at = 0; at < records_; ++at) {
      table_->set(at, make_array<std::uint64_t>(kRecordWords));
    }
  }

  Cells measure_a_save(unsigned number) {
    const double huge = mebibytes_in(getpid(), "smaps_rollup", "AnonHugePages:");
    Clock::duration longest_write{};
    std::jthread writer([&](const std::stop_token& stop) { longest_write = write_until(stop); });
    std::this_thread::sleep_for(20ms);

    const Clock::time_point start = Clock::now();
    std::future<Saved> saving = save(settings_.file, table_, lock_);
    double extra = 0;
    // A look at a large child takes long, so the looks are kept to a third of the time.
    for (Clock::duration rest = 1ms; saving.wait_for(rest) != std::future_status::ready;) {
      const Clock::time_point before = Clock::now();
      extra = std::max(extra, extra_mebibytes(*last_child));
      rest = std::max<Clock::duration>(2 * (Clock::now() - before), 1ms);
    }
    const Saved saved = saving.get();
    const Clock::duration whole = Clock::now() - start;
    writer = {};

    std::filesystem::remove(settings_.file);
    if (saved.bytes < records_ * kRecordWords * sizeof(std::uint64_t)) {
      throw std::runtime_error("the file is smaller than the records");
    }
    return {std::to_string(number), decimal_text(huge, 0),  text_of(saved.stall),
            text_of(longest_write), decimal_text(extra, 0), text_of(whole)};
  }

 private:
  // Changes records at random. Returns the longest that one change took, with its wait for the
  // lock.
  Clock::duration write_until(const std::stop_token& stop) {
    const Clock::duration interval = Clock::duration(1s) / settings_.writes_per_second;
    Clock::duration longest{};
    for (Clock::time_point due = Clock::now(); !stop.stop_requested(); due += interval) {
      std::this_thread::sleep_until(due);
      const Clock::time_point start = Clock::now();
      {
        const std::lock_guard guard(lock_);
        const Scope scope(no_wait);
        table_->get(random_() % records_)->set(0, random_());
      }
      longest = std::max(longest, Clock::now() - start);
    }
    return longest;
  }

  const Settings& settings_;
  const std::size_t records_ = settings_.mebibytes * kRecordsInMebibyte;
  std::mutex lock_;
  Root<Table> table_;
  std::mt19937_64 random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): runs must be alike
};

void run(const Settings& settings) {
  watch_children();
  // Memory that is committed ahead has huge pages, however fast the records are made.
  Heap heap({.max_heap_bytes = (64 + (settings.mebibytes * 3 / 2)) << 20,
             .prefault_bytes = (settings.mebibytes * 33 / 32) << 20});
  Service service(settings);
  heap.collect();
  std::vector<Cells> lines{
      {"save", "MiB in huge pages", "fork", "longest write", "extra MiB", "until on disk"}};
  for (unsigned number = 1; number <= settings.saves; ++number) {
    lines.push_back(service.measure_a_save(number));
  }
  fmt::print("{}", table_text(lines, 0));
}

}  // namespace
}  // namespace tandem::latency::saves

int main(int argc, char** argv) {
  tandem::latency::saves::Settings settings;
  CLI::App app("Saves a heap of 1 KiB records while a thread changes them.");
  app.option_defaults()->always_capture_default();
  app.add_option("--mebibytes", settings.mebibytes, "Of records")->check(CLI::Range(1, 1 << 19));
  app.add_option("--writes-per-second", settings.writes_per_second, "To records, at random")
      ->check(CLI::Range(1, 10'000'000));
  app.add_option("--saves", settings.saves, "How many, one after another")
      ->check(CLI::Range(1, 1000));
  app.add_option("--file", settings.file, "Where to save; it is removed afterwards");
  CLI11_PARSE(app, argc, argv);
  try {
    if (std::filesystem::exists(settings.file)) {
      throw std::runtime_error(settings.file.string() + " exists; remove it, or give --file");
    }
    tandem::latency::saves::run(settings);
  } catch (const std::exception& error) {
    fmt::print(stderr, "tandem-saves: {}\n", error.what());
    return 1;
  }
}
