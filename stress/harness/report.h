#pragma once

// How a run fails: it prints the cause, the seed and the recent events, and exits with status 1.

#include <cstdint>
#include <string>

namespace tandem::stress {

// From now on a crash is reported too, and so is `stall_seconds` without note_progress().
void start_reporting(std::uint64_t seed, unsigned stall_seconds);
void note_progress();

// What the report says the run was doing. The detail is added to the circumstances.
void set_circumstances(const std::string& text);
void set_detail(const std::string& text);

// From any thread.
[[noreturn]] void fail(const char* cause);
[[noreturn]] void fail_on_mismatch(const char* what, std::uint64_t found, std::uint64_t expected);

inline void expect(bool holds, const char* otherwise) {
  if (!holds) [[unlikely]] {
    fail(otherwise);
  }
}

inline void expect_equal(const char* what, std::uint64_t found, std::uint64_t expected) {
  if (found != expected) [[unlikely]] {
    fail_on_mismatch(what, found, expected);
  }
}

template <class Exception, class Function>
void expect_throw(const char* otherwise, Function function) {
  try {
    function();
  } catch (const Exception&) {
    return;
  }
  fail(otherwise);
}

}  // namespace tandem::stress
