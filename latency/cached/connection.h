#pragma once

// Boost 1.74 uses std::exchange without including its header.
#include <utility>
// Asio is slow to compile, so only server.cpp includes this file.
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>
#include <memory>

#include "latency/cached/protocol/session.h"

namespace tandem::cached {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;

// Joins a Session to a socket. It has one operation pending at a time, which owns it. So it does
// not read while it writes, and a client that does not read is not read from.
class Connection {
 public:
  Connection(Socket socket, Service& service)
      : socket_(std::move(socket)), service_(service), session_(service) {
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
    if (!self->session_.output().empty()) {
      send(std::move(self), next);
    } else if (next == Session::Next::receive) {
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

  static void send(std::unique_ptr<Connection> self, Session::Next next) {
    const auto [before, value, after] = self->session_.output().pieces();
    const std::array buffers = {asio::buffer(before), asio::buffer(value), asio::buffer(after)};
    // Asio's own condition would write 64 KiB at a time.
    const auto all_at_once = [](ErrorCode error, std::size_t) { return error ? 0 : SIZE_MAX; };
    Socket& socket = self->socket_;
    asio::async_write(socket, buffers, all_at_once,
                      [self = std::move(self), next](ErrorCode error, std::size_t count) mutable {
                        self->service_.counters.add(Event::bytes_written, count);
                        self->session_.output().clear();
                        if (!error && next != Session::Next::close) run(std::move(self));
                      });
  }

  Socket socket_;
  Service& service_;
  Session session_;
};

}  // namespace tandem::cached
