#include "examples/cached/server.h"

#include "examples/cached/connection.h"
// After connection.h, which includes what Asio forgets to.
#include <fmt/core.h>
#include <pthread.h>
#include <sys/stat.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/signal_set.hpp>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <list>
#include <stdexcept>
#include <thread>

#include "examples/cached/log.h"
#include "examples/cached/store/decimal.h"

namespace tandem::cached {
namespace {

using asio::ip::tcp;
using Acceptor = asio::basic_socket_acceptor<Protocol, Executor>;

std::string name_of(const Protocol::endpoint& endpoint) {
  if (endpoint.protocol().family() == AF_UNIX) return "a local client";
  tcp::endpoint internet;  // One of a client that has gone is empty, and leaves this as it is.
  std::memcpy(internet.data(), endpoint.data(), endpoint.size());
  return fmt::format("{}, port {}", internet.address().to_string(), internet.port());
}

// An address is a host, "host:port", "[IPv6]" or "[IPv6]:port".
std::pair<std::string, std::uint16_t> host_and_port(std::string address, std::uint16_t port) {
  const std::size_t colon = address.rfind(':');
  if (colon != std::string::npos && (address.find(':') == colon || address[colon - 1] == ']')) {
    const auto own = parse_decimal<std::uint16_t>(std::string_view(address).substr(colon + 1));
    if (!own) throw std::invalid_argument("-l " + address + ": a port is from 0 to 65535");
    port = *own;
    address.resize(colon);
  }
  if (address.starts_with('[') && address.ends_with(']')) {
    address = address.substr(1, address.size() - 2);
  }
  return {address, port};
}

// A thread, and the connections that it serves.
class Worker {
 public:
  ~Worker() { context_.stop(); }
  Executor executor() { return context_.get_executor(); }

 private:
  void work() {
    pthread_setname_np(pthread_self(), "cached-worker");
    const auto stay = asio::make_work_guard(context_);
    while (!context_.stopped()) {
      try {
        context_.run();
      } catch (const std::bad_alloc&) {
        log("closed a connection for lack of memory");
      }
    }
  }

  asio::io_context context_{1};
  std::jthread thread_{[this] { work(); }};
};

class Server {
 public:
  explicit Server(Service& service) : service_(service), workers_(service.settings.threads) {
    signals_.async_wait([this](ErrorCode, int) { context_.stop(); });
  }

  ~Server() {
    std::error_code ignored;
    if (!socket_file_.empty()) std::filesystem::remove(socket_file_, ignored);
  }

  void listen_on_tcp(const std::string& address) {
    const auto [host, port] = host_and_port(address, service_.settings.port);
    try {
      asio::ip::basic_resolver<tcp, Executor> resolver(context_);
      for (const auto& entry :
           resolver.resolve(host, std::to_string(port), tcp::resolver::numeric_service)) {
        Acceptor& acceptor =
            acceptors_.emplace_back(context_, Protocol(entry.endpoint().protocol()));
        acceptor.set_option(Acceptor::reuse_address(true));
        if (entry.endpoint().address().is_v6()) acceptor.set_option(asio::ip::v6_only(true));
        acceptor.bind(entry.endpoint());
        start(acceptor, name_of(acceptor.local_endpoint()));
      }
    } catch (const boost::system::system_error& error) {
      throw std::runtime_error(fmt::format("cannot listen on '{}', port {}: {}; check -l and -p",
                                           host, port, error.code().message()));
    }
  }

  void listen_on_file(const std::string& path) {
    try {
      // The bound only shows GCC that the address fits.
      const asio::local::stream_protocol::endpoint local(path);
      const Protocol::endpoint endpoint(local.data(), std::min(local.size(), local.capacity()));
      if (is_abandoned(path, endpoint)) std::filesystem::remove(path);
      Acceptor& acceptor = acceptors_.emplace_back(context_, endpoint.protocol());
      // The file takes this mode from the start, less the umask, and then all of it.
      fchmod(acceptor.native_handle(), service_.settings.socket_mode);
      acceptor.bind(endpoint);
      socket_file_ = std::filesystem::absolute(path);
      std::filesystem::permissions(path, std::filesystem::perms{service_.settings.socket_mode});
      start(acceptor, path);
    } catch (const boost::system::system_error& error) {
      throw std::runtime_error(
          fmt::format("cannot listen on '{}': {}; check -s", path, error.code().message()));
    }
  }

  void run(Process& process) {
    process.announce(announcement_);
    context_.run();
  }

 private:
  // Whether a server that was killed has left its socket there.
  bool is_abandoned(const std::string& path, const Protocol::endpoint& endpoint) {
    std::error_code ignored;
    if (!std::filesystem::is_socket(path, ignored)) return false;
    ErrorCode error;
    static_cast<void>(Socket(context_).connect(endpoint, error));
    return error == asio::error::connection_refused;
  }

  void start(Acceptor& acceptor, const std::string& name) {
    acceptor.listen();
    accept(acceptor);
    announcement_ += "listening on " + name + "\n";
  }

  void accept(Acceptor& acceptor) {
    Worker& worker = workers_[accepted_++ % workers_.size()];
    acceptor.async_accept(worker.executor(), [this, &acceptor](ErrorCode error, Socket socket) {
      if (error) {
        // The system is out of files or memory, and trying again at once would spin.
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      } else {
        admit(std::move(socket));
      }
      accept(acceptor);
    });
  }

  void admit(Socket socket) {
    ErrorCode ignored;  // The client has gone, which the next read will find.
    static_cast<void>(socket.non_blocking(true, ignored));
    const std::string client = name_of(socket.remote_endpoint(ignored));
    if (service_.connections >= service_.settings.max_connections) {
      service_.counters.add(Event::rejected_connections);
      if (service_.settings.verbosity > 0) log("turned away " + client + ": -c is reached");
      socket.send(asio::buffer(std::string_view("ERROR Too many open connections\r\n")), 0,
                  ignored);
      return;
    }
    service_.counters.add(Event::total_connections);
    static_cast<void>(socket.set_option(tcp::no_delay(true), ignored));
    Connection::schedule(std::make_unique<Connection>(std::move(socket), service_, client));
  }

  Service& service_;
  std::vector<Worker> workers_;  // They outlive the pending accepts, which hold their sockets.
  asio::io_context context_{1};
  asio::basic_signal_set<Executor> signals_{context_, SIGINT, SIGTERM};
  std::list<Acceptor> acceptors_;
  std::size_t accepted_ = 0;
  std::string announcement_;
  std::filesystem::path socket_file_;
};

}  // namespace

void serve(Service& service, Process& process) {
  const Settings& settings = service.settings;
  Server server(service);
  if (settings.socket_path.empty()) {
    for (const std::string& address : settings.addresses) server.listen_on_tcp(address);
  } else {
    server.listen_on_file(settings.socket_path);
  }
  server.run(process);
}

}  // namespace tandem::cached
