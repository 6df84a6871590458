#include "examples/cached/client/client.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace tandem::cached {

void check_call(bool succeeded, const char* call) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), call);
}

Client::Client(const ServerProcess& server)
    : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(server.port());
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  connect_to(&address, sizeof address);
  const int on = 1;
  setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Client::Client(const std::string& socket_file)
    : socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  socket_file.copy(address.sun_path, sizeof address.sun_path - 1);
  connect_to(&address, sizeof address);
}

void Client::connect_to(const void* address, std::size_t size) const {
  check_call(socket_ >= 0, "socket");
  const timeval patience{.tv_sec = kPatience.count(), .tv_usec = 0};
  setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  setsockopt(socket_, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  if (connect(socket_, static_cast<const sockaddr*>(address), static_cast<socklen_t>(size)) != 0) {
    close(socket_);
    check_call(false, "connect");
  }
}

Client::~Client() { close(socket_); }

std::size_t Client::try_send(std::string_view bytes) const {
  const ssize_t count = ::send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  check_call(count >= 0 || errno == EAGAIN, "send");
  return count < 0 ? 0 : static_cast<std::size_t>(count);
}

std::size_t Client::try_receive(std::span<char> space) const {
  const ssize_t count = recv(socket_, space.data(), space.size(), MSG_DONTWAIT);
  if (count == 0) throw std::runtime_error("the server hung up");
  check_call(count > 0 || errno == EAGAIN, "recv");
  return count < 0 ? 0 : static_cast<std::size_t>(count);
}

void Client::send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && (errno == EPIPE || errno == ECONNRESET)) return;
    check_call(count >= 0, "send");
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

std::string Client::receive(std::string_view ending) const {
  std::string bytes;
  std::array<char, 16 << 10> piece{};
  while (ending.empty() || !bytes.ends_with(ending)) {
    const ssize_t count = recv(socket_, piece.data(), piece.size(), 0);
    if (count == 0 || (count < 0 && errno == ECONNRESET)) break;
    check_call(count > 0, "recv");
    bytes.append(piece.data(), static_cast<std::size_t>(count));
  }
  return bytes;
}

std::string Client::ask(std::string_view request, std::string_view ending) const {
  send(request);
  return receive(ending);
}

std::string Client::finish(std::string_view bytes) const {
  send(bytes);
  shutdown(socket_, SHUT_WR);
  return receive();
}

std::uint64_t Client::stat(const std::string& name) const {
  const std::string stats = ask("stats\r\n", "END\r\n");
  const std::string label = "STAT " + name + " ";
  const std::size_t at = stats.find(label);
  if (at == std::string::npos) throw std::runtime_error("the server's stats lack " + name);
  return std::stoull(stats.substr(at + label.size()));
}

}  // namespace tandem::cached
