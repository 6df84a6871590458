#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "examples/cached/protocol/input.h"
#include "examples/cached/protocol/output.h"
#include "examples/cached/protocol/request.h"
#include "examples/cached/protocol/service.h"

namespace tandem::cached {

// One client's conversation: bytes in, bytes out. The answers do not depend on how the bytes are
// split, and no Scope is open between calls.
class Session {
 public:
  static constexpr std::size_t kMaxLineBytes = 16 << 10;
  static constexpr std::size_t kMaxGetLineBytes = 1 << 20;

  // What to do once the output has all been sent.
  enum class Next : std::uint8_t { receive, run, close };

  // `client` is its name in the log.
  explicit Session(Service& service, std::string client = "a client")
      : service_(service), client_(std::move(client)) {}

  // For after Next::receive: put bytes in the space, and say how many.
  std::span<char> space() { return input_.space(awaited_); }
  void received(std::size_t count);

  // Serves requests until the input runs out, the output is full, or others are due a turn.
  Next run();

  Output& output() { return output_; }

 private:
  bool step();  // False if it needs input.
  bool start_request();
  bool turn_binary_client_away();
  bool skip_value();
  bool end_value();  // Takes the "\r\n" after a value. Without one it hangs up, and returns false.
  void retrieve_next();

  void execute(const command::Answer& answer);
  void execute(const command::Retrieve& retrieve);
  void execute(const command::Write& write);
  void execute(const Lookup& lookup);
  void execute(const Count& count);
  void execute(const Removal& removal);
  void execute(const command::Inspect& inspect);
  void execute(const command::Flush& flush);
  void execute(command::Stats stats);
  void execute(command::ResetStats);
  void execute(command::Quit);
  void execute(const command::Skip& skip);
  void execute(const command::HangUp& hang_up);

  Outcome fetch(const Lookup& lookup, const Store::Reader& read);  // And counts it.

  // The first two answer in the request's encoding. `classic` is the line for a classic command.
  void succeed(std::string_view classic, const Found* found);
  void fail(Outcome outcome);
  void reply(std::string_view line);
  void tally(Event event) { service_.counters.add(event); }

  Service& service_;
  const std::string client_;
  Input input_;
  Output output_;
  std::size_t searched_ = 0;  // This much of the input has no end of line.
  std::size_t awaited_ = 0;   // The size of a line and its value, which has not all arrived.
  std::optional<std::size_t> skipping_;          // What is yet to come of a refused value.
  std::optional<command::Retrieve> retrieving_;  // The keys that are left; they view the input.
  std::string decoded_key_;
  std::optional<Meta> meta_;  // With `noreply_`, how the current request is answered.
  bool noreply_ = false;
  bool closed_ = false;
};

}  // namespace tandem::cached
