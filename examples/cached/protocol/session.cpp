// How a Session cuts its input into requests. commands.cpp carries them out.

#include "examples/cached/protocol/session.h"

#include <fmt/core.h>

#include <algorithm>

#include "examples/cached/log.h"

namespace tandem::cached {
namespace {

// Requests and keys that one client may have served before the next client's turn.
constexpr int kStepsPerTurn = 128;

// The first byte of a request in memcached's binary protocol.
constexpr char kBinaryMagic = '\x80';

std::size_t line_limit(std::string_view start) {
  start = start.substr(0, 128);
  const std::string_view name = take_word(start);
  const bool has_many_keys = name == "get" || name == "gets" || name == "gat" || name == "gats";
  return has_many_keys ? Session::kMaxGetLineBytes : Session::kMaxLineBytes;
}

}  // namespace

void Session::received(std::size_t count) {
  input_.commit(count);
  service_.counters.add(Event::bytes_read, count);
}

Session::Next Session::run() {
  for (int steps = 0; steps < kStepsPerTurn && !output_.is_full() && !closed_; ++steps) {
    if (!step()) return Next::receive;
  }
  return closed_ ? Next::close : Next::run;
}

bool Session::step() {
  if (retrieving_) {
    retrieve_next();
    return true;
  }
  if (skipping_) return skip_value();
  return input_.bytes().size() >= std::max<std::size_t>(awaited_, 1) && start_request();
}

bool Session::skip_value() {
  const std::size_t skipped = std::min(*skipping_, input_.bytes().size());
  input_.consume(skipped);
  *skipping_ -= skipped;
  if (input_.bytes().size() < 2) return false;
  skipping_.reset();
  end_value();
  return true;
}

// A value that does not end where its line said may go on, so the rest cannot be run.
bool Session::end_value() {
  const bool ends_here = input_.bytes().starts_with("\r\n");
  input_.consume(2);
  if (!ends_here) execute(command::HangUp{"CLIENT_ERROR bad data chunk"});
  return ends_here;
}

// It is answered in its own protocol. Some clients would take text for the start of a long answer,
// and wait for the rest.
bool Session::turn_binary_client_away() {
  constexpr std::size_t kHeaderBytes = 24;
  constexpr std::string_view kReason = "the binary protocol is not supported";
  const std::string_view request = input_.bytes();
  if (request.size() < kHeaderBytes) return false;
  std::string header(kHeaderBytes, '\0');
  header[0] = '\x81';                              // An answer,
  header[1] = request[1];                          // to this command,
  header[7] = '\x83';                              // with the status "not supported",
  header[11] = static_cast<char>(kReason.size());  // a body of this length,
  header.replace(12, 4, request.substr(12, 4));    // and the request's own mark.
  output_.add(header);
  output_.add(kReason);
  if (service_.may_complain()) {
    log(
        fmt::format("turned away {}, which speaks the binary protocol; set that client to the "
                    "text or the meta protocol",
                    client_));
  }
  closed_ = true;
  return true;
}

bool Session::start_request() {
  const std::string_view bytes = input_.bytes();
  if (bytes.front() == kBinaryMagic) return turn_binary_client_away();
  searched_ = std::min(bytes.find('\n', searched_), bytes.size());
  if (searched_ >= kMaxLineBytes && searched_ >= line_limit(bytes)) {
    if (service_.settings.verbosity > 0) log(fmt::format("hung up on {}: endless line", client_));
    closed_ = true;
    return true;
  }
  if (searched_ == bytes.size()) return false;

  const Request request = parse_request(bytes.substr(0, searched_), decoded_key_);
  const std::size_t line_bytes = searched_ + 1;
  const auto* write = std::get_if<command::Write>(&request.command);
  if (write != nullptr && write->value_bytes <= service_.settings.max_value_bytes) {
    // The line is parsed again when the value is here, for by then it may have moved.
    awaited_ = line_bytes + write->value_bytes + 2;
    if (bytes.size() < awaited_) return false;
  }
  if (service_.settings.verbosity > 1) {
    log(fmt::format("{} sent {:?}", client_, bytes.substr(0, line_bytes)));
  }
  input_.consume(line_bytes);
  searched_ = awaited_ = 0;
  noreply_ = request.noreply;
  meta_ = request.meta;
  std::visit([this](const auto& command) { execute(command); }, request.command);
  return true;
}

void Session::reply(std::string_view line) {
  if (!noreply_) output_.add_line(line);
}

}  // namespace tandem::cached
