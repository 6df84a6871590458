#pragma once

// Boost 1.74 uses std::exchange without including its header.
#include <utility>
// Asio is slow to compile, so only server.cpp includes this file.
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <memory>

#include "examples/cached/protocol/session.h"

namespace tandem::cached {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;
using Executor = asio::io_context::executor_type;
using Protocol = asio::generic::stream_protocol;  // TCP, or a Unix socket.
using Socket = asio::basic_stream_socket<Protocol, Executor>;

// Joins a Session to a socket. It has one operation pending at a time, which owns it. So it does
// not read while it writes, and a client that does not read is not read from.
class Connection {
 public:
  // The socket must be non-blocking.
  Connection(Socket socket, Service& service, std::string client)
      : socket_(std::move(socket)), service_(service), session_(service, std::move(client)) {
    ++service_.connections;
  }
  ~Connection() { --service_.connections; }

  // Serves the client on the socket's thread, after those that are waiting there.
  static void schedule(std::unique_ptr<Connection> self) {
    const Executor executor = self->socket_.get_executor();
    asio::post(executor, [self = std::move(self)]() mutable { run(std::move(self)); });
  }

 private:
  static void run(std::unique_ptr<Connection> self) {
    const Session::Next next = self->session_.run();
    send(std::move(self), next);
  }

  static void go_on(std::unique_ptr<Connection> self, Session::Next next) {
    if (next == Session::Next::receive) {
      receive(std::move(self));
    } else if (next == Session::Next::run) {
      schedule(std::move(self));
    }
  }

  static void receive(std::unique_ptr<Connection> self) {
    const std::span<char> space = self->session_.space();
    Socket& socket = self->socket_;
    socket.async_read_some(asio::buffer(space.data(), space.size()),
                           [self = std::move(self)](ErrorCode error, std::size_t count) mutable {
                             if (error) return;
                             self->session_.received(count);
                             run(std::move(self));
                           });
  }

  // An answer nearly always fits the socket's buffer. Writing it here spares the turn of the event
  // loop, and so the system call, that an asynchronous write takes even then.
  static void send(std::unique_ptr<Connection> self, Session::Next next) {
    Output& output = self->session_.output();
    Socket& socket = self->socket_;
    if (!output.empty()) {
      const auto [before, value, after] = output.pieces();
      const std::array buffers = {asio::buffer(before), asio::buffer(value), asio::buffer(after)};
      ErrorCode error;
      const std::size_t count = socket.write_some(buffers, error);
      if (error && error != asio::error::would_block) return;
      self->service_.counters.add(Event::bytes_written, count);
      output.consume(count);
    }
    if (output.empty()) {
      go_on(std::move(self), next);
      return;
    }
    socket.async_wait(Socket::wait_write, [self = std::move(self), next](ErrorCode error) mutable {
      if (!error) send(std::move(self), next);
    });
  }

  Socket socket_;
  Service& service_;
  Session session_;
};

}  // namespace tandem::cached
