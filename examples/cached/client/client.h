#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "examples/cached/client/server_process.h"

namespace tandem::cached {

// Throws std::system_error, with errno, unless the call succeeded.
void check_call(bool succeeded, const char* call);

// A connection to a server that we started.
class Client {
 public:
  // A call that would block for longer throws.
  static constexpr std::chrono::seconds kPatience{60};

  explicit Client(const ServerProcess& server);
  explicit Client(const std::string& socket_file);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  [[nodiscard]] int descriptor() const { return socket_; }

  // These never block, and return how many bytes they moved. They throw if the server has hung up.
  [[nodiscard]] std::size_t try_send(std::string_view bytes) const;
  [[nodiscard]] std::size_t try_receive(std::span<char> space) const;

  // Stops early if the server hangs up.
  void send(std::string_view bytes) const;
  // Until what has come ends with `ending`, or the server hangs up; with no ending, the latter.
  [[nodiscard]] std::string receive(std::string_view ending = {}) const;
  [[nodiscard]] std::string ask(std::string_view request, std::string_view ending = "\r\n") const;
  // Sends these as its last bytes, and returns all that comes.
  [[nodiscard]] std::string finish(std::string_view bytes) const;

  // One figure of `stats`.
  [[nodiscard]] std::uint64_t stat(const std::string& name) const;

 private:
  void connect_to(const void* address, std::size_t size) const;

  int socket_;
};

}  // namespace tandem::cached
