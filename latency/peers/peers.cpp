#include "latency/peers/peers.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "latency/peers/program.h"
#include "latency/peers/protocol.h"
#include "latency/peers/sources.h"

namespace tandem::latency {
namespace {

// A temporary directory that holds the peers' sources and what is built from them.
class Workshop {
 public:
  static const Workshop& instance() {
    static const Workshop workshop;
    return workshop;
  }

  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  ~Workshop() {
    std::error_code ignored;
    std::filesystem::remove_all(directory_, ignored);
  }

  [[nodiscard]] std::string path(std::string_view name) const { return directory_ / name; }

  // Runs a compiler on the sources with that extension. Throws if it fails.
  void compile(Command compiler, std::string_view extension) const {
    for (const auto& [name, text] : peer_sources()) {
      if (!name.ends_with(extension)) continue;
      std::ofstream(path(name)) << text;
      compiler.words.push_back(path(name));
    }
    if (const ProgramResult result = run_program(compiler); !result.succeeded) {
      throw std::runtime_error(
          fmt::format("{} cannot build its peer; leave it out of --managers\n{}",
                      compiler.words.front(), result.output));
    }
  }

 private:
  Workshop() {
    std::string pattern = std::filesystem::temp_directory_path() / "tandem-latency-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) {
      throw std::system_error(errno, std::generic_category(), "cannot create " + pattern);
    }
    directory_ = std::filesystem::absolute(pattern);
  }

  std::filesystem::path directory_;
};

Measurement measure_peer(const RunSpec& spec, Command command) {
  for (std::string& word : peer_arguments(spec)) command.words.push_back(std::move(word));
  const ProgramResult result = run_program(std::move(command));
  if (!result.succeeded) throw std::runtime_error("the peer failed: " + result.first_line());
  return parse_peer_output(spec, result.output);
}

std::string java_tool(std::string_view name) {
  const char* home = std::getenv("JAVA_HOME");
  return home != nullptr && *home != '\0' ? fmt::format("{}/bin/{}", home, name)
                                          : std::string(name);
}

enum class JavaCollector : std::uint8_t { zgc, shenandoah, generational_shenandoah, g1 };

std::vector<std::string> java_with(JavaCollector collector) {
  constexpr std::array kOptions = {"-XX:+UseZGC", "-XX:+UseShenandoahGC", "-XX:+UseShenandoahGC",
                                   "-XX:+UseG1GC"};
  std::vector<std::string> words = {java_tool("java"),
                                    kOptions.at(static_cast<std::size_t>(collector))};
  if (collector == JavaCollector::generational_shenandoah) {
    words.emplace_back("-XX:ShenandoahGCMode=generational");
  }
  return words;
}

Readiness prepare_java(JavaCollector collector) {
  Command probe = {java_with(collector)};
  probe.words.emplace_back("--version");
  const ProgramResult java = run_program(probe);
  static const bool has_compiler =
      run_program({{java_tool("javac"), "--release", "17", "--version"}}).succeeded;
  if (!java.succeeded || !has_compiler) {
    return {false,
            "it needs a JDK, 17 or later, that has this collector, in JAVA_HOME or on the PATH"};
  }
  static bool built = false;
  if (!std::exchange(built, true)) {
    const Workshop& workshop = Workshop::instance();
    // The first option keeps javac from optimising itself for so short a job.
    workshop.compile({{java_tool("javac"), "-J-XX:TieredStopAtLevel=1", "--release", "17", "-d",
                       workshop.path("classes")}},
                     ".java");
  }
  return {true, java.first_line()};
}

// The heap starts at its limit, touched and on huge pages, except where RSS is the point.
Measurement measure_java(JavaCollector collector, const RunSpec& spec) {
  std::vector<std::string> words = java_with(collector);
  words.insert(words.end(),
               {"-XX:-UsePerfData", "-Xlog:disable", fmt::format("-Xmx{}", spec.heap_bytes())});
  if (spec.workload->fragments()) {
    words.insert(words.end(),
                 {"-XX:+UnlockExperimentalVMOptions", "-XX:ZUncommitDelay=1",
                  "-XX:ShenandoahUncommitDelay=1000", "-XX:+IgnoreUnrecognizedVMOptions"});
  } else {
    words.insert(words.end(), {fmt::format("-Xms{}", spec.heap_bytes()), "-XX:+AlwaysPreTouch",
                               "-XX:+UseTransparentHugePages"});
  }
  // Otherwise the array would be half the size that it is named for.
  if (spec.workload->family == Family::bigarray) words.emplace_back("-XX:-UseCompressedOops");
  words.insert(words.end(), {"-cp", Workshop::instance().path("classes"), "Main"});
  return measure_peer(spec, {words});
}

template <JavaCollector kCollector>
Manager java_manager(std::string_view name) {
  return {name, false, peers_run,
          [](const RunSpec& spec) { return measure_java(kCollector, spec); },
          [] { return prepare_java(kCollector); }};
}

Readiness prepare_go() {
  const ProgramResult go = run_program({{"go", "version"}});
  if (!go.succeeded) return {false, "it needs Go, 1.19 or later, on the PATH"};
  const Workshop& workshop = Workshop::instance();
  workshop.compile({{"go", "build", "-o", workshop.path("go-peer")}, {{"CGO_ENABLED", "0"}}},
                   ".go");
  return {true, go.first_line()};
}

// Go uses up the limit before it collects, except where RSS is the point.
Measurement measure_go(const RunSpec& spec) {
  return measure_peer(spec, {{Workshop::instance().path("go-peer")},
                             {{"GOGC", spec.workload->fragments() ? "100" : "off"},
                              {"GOMEMLIMIT", std::to_string(spec.heap_bytes())}}});
}

}  // namespace

std::array<Manager, 5> peer_managers() {
  return {java_manager<JavaCollector::zgc>("zgc"),
          java_manager<JavaCollector::shenandoah>("shenandoah"),
          java_manager<JavaCollector::generational_shenandoah>(kGenerationalShenandoah),
          java_manager<JavaCollector::g1>("g1"),
          Manager{"go", false, peers_run, measure_go, prepare_go}};
}

}  // namespace tandem::latency
