// tandem-cached's command line, which is memcached's: see docs/cached.md.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <locale>
#include <stdexcept>

#include "examples/cached/log.h"
#include "examples/cached/server.h"

namespace {

using tandem::cached::Settings;

constexpr int kUsageError = 2;

// Turns a size such as 64M, 1.5g or 2GiB into a count of `unit`s, which is what a bare number is.
CLI::Validator size_in(double unit, double least, double most, const std::string& advice) {
  const auto convert = [=](std::string& text) {
    double number = 0;
    const char* end = text.c_str() + text.size();
    const auto read = std::from_chars(text.c_str(), end, number, std::chars_format::fixed);
    std::string suffix;
    for (const char letter : std::string_view(read.ptr, end)) {
      if (letter != ' ') suffix += std::tolower(letter, std::locale::classic());
    }
    double bytes = suffix.empty() ? number * unit : suffix == "b" ? number : 0;
    for (double scale = 1024; const std::string prefix : {"k", "m", "g", "t"}) {
      for (const char* ending : {"", "b", "i", "ib"}) {
        if (suffix == prefix + ending) bytes = number * scale;
      }
      scale *= 1024;
    }
    if (bytes >= least && bytes <= most) {
      text = std::to_string(std::llround(bytes / unit));
      return std::string();
    }
    return "'" + text + "' is not a size " + advice;
  };
  return {convert, ""};
}

std::string from_octal(std::string& text) {
  unsigned mode = 0;
  const char* end = text.c_str() + text.size();
  const auto read = std::from_chars(text.c_str(), end, mode, 8);
  if (read.ec != std::errc() || read.ptr != end || mode > 0777) {
    return "'" + text + "' is not a mode in octal, such as 660";
  }
  text = std::to_string(mode);
  return {};
}

void add_flags(CLI::App& app, Settings& settings) {
  app.set_version_flag("-V,--version", "tandem-cached " TANDEM_CACHED_VERSION);
  app.add_option("-l,--listen", settings.addresses, "HOST or HOST:PORT, comma-separated")
      ->delimiter(',')
      ->capture_default_str();
  app.add_flag("-v,--verbose", settings.verbosity, "Log hang-ups; -vv logs each request too");
  app.option_defaults()->always_capture_default()->take_last();
  app.add_option("-p,--port", settings.port, "TCP port; 0 takes a free one")
      ->check(CLI::Range(0, 65535));
  app.add_option("-s,--unix-socket", settings.socket_path, "Listen on this file, and not on TCP");
  app.add_option("-a,--unix-mask", settings.socket_mode, "That file's mode, in octal")
      ->transform(CLI::Validator(from_octal, ""))
      ->default_str("700");
  app.add_option("-m,--memory-limit", settings.megabytes, "The heap's cap: MiB, or such as 2G")
      ->transform(size_in(0x1p20, 0x1p23, 0x1p40,
                          "from 8M to 1T, such as 64M or 1.5G; a bare number counts MiB"));
  app.add_option("-t,--threads", settings.threads, "Threads that serve clients")
      ->check(CLI::Range(1, 1024));
  app.add_option("-c,--conn-limit", settings.max_connections, "Most clients at once")
      ->check(CLI::Range(1, 1 << 20));
  app.add_option("-I,--max-item-size", settings.max_value_bytes, "Largest value, such as 2m")
      ->transform(size_in(1, 0x1p10, 0x1p30,
                          "from 1k to 1G, such as 512k or 2m; a bare number counts bytes"));
  app.add_option("--fill", settings.fill_percent, "Percentage of the heap that items may fill")
      ->check(CLI::Range(10, 95));
  app.add_flag_callback(
      "-M,--disable-evictions", [&] { settings.evicts = false; },
      "Refuse what does not fit, and evict nothing");
  app.add_flag("-k,--lock-memory", settings.locks_memory, "Lock the heap's objects in memory");
  app.add_flag("-d,--daemon", settings.is_daemon, "Go into the background once listening");
  app.add_option("-u,--user", settings.user, "The user to become, if started by root");
  app.add_option("-P,--pidfile", settings.pid_file, "Write the process id to this file");
  app.add_flag("-r,--enable-coredumps", settings.dumps_core, "Allow core files of any size");
}

// Flags that memcached's users have in their scripts, and that change nothing here. Those that a
// user may rely on for safety, such as -S and -Z, stay errors.
void add_idle_flags(CLI::App& app) {
  app.option_defaults()->group("Accepted, to start in memcached's place");
  const auto only = [](std::vector<std::string> values, std::string reason) {
    return [values = std::move(values), reason = std::move(reason)](const std::string& value) {
      return std::ranges::find(values, value) != values.end() ? "" : reason;
    };
  };
  app.add_option("-U,--udp-port")->check(only({"0"}, "there is no UDP, so it must be 0"));
  app.add_option("-B,--protocol")
      ->check(only({"ascii", "auto"}, "there is no binary protocol, so it must be ascii or auto"));
  const auto ignore = [](CLI::Option* option) {
    option->each([option](const std::string&) {
      tandem::cached::log("ignoring --" + option->get_single_name() + ", which tunes memcached");
    });
  };
  for (const char* names : {"-f,--slab-growth-factor", "-n,--slab-min-size", "-o,--extended",
                            "-R,--max-reqs-per-event", "-b,--listen-backlog"}) {
    ignore(app.add_option(names));
  }
  ignore(app.add_flag("-L,--enable-largepages"));
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  CLI::App app("A memcached-compatible cache whose items live in a Tandem heap.\n",
               "tandem-cached");
  add_flags(app, settings);
  add_idle_flags(app);
  try {
    app.parse(argc, argv);
    tandem::cached::Process process(settings);
    tandem::cached::Service service(settings);
    tandem::cached::serve(service, process);
    return 0;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  } catch (const std::exception& error) {
    tandem::cached::log(error.what());
    return dynamic_cast<const std::invalid_argument*>(&error) != nullptr ? kUsageError : 1;
  }
}
