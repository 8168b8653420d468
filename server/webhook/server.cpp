#include "webhook/server.hpp"

#include <fmt/format.h>

#include <boost/asio/ip/v6_only.hpp>
#include <deque>
#include <future>

#include "base/error.hpp"
#include "portcullis/text.hpp"
#include "webhook/connection.hpp"

namespace portcullis {
namespace {

using Acceptor = asio::basic_socket_acceptor<asio::ip::tcp, Executor>;

Acceptor listen_on(const std::string& address, const Executor& executor) {
  const auto parsed = SocketAddress::parse(address);
  if (!parsed) {
    throw InputError(fmt::format("cannot listen on \"{}\": write HOST:PORT", printable(address)));
  }
  const auto& [host, port] = *parsed;
  try {
    Acceptor acceptor(executor);
    asio::ip::tcp::endpoint endpoint(asio::ip::tcp::v6(), port);
    if (!host.empty()) {
      endpoint = *asio::ip::tcp::resolver(executor).resolve(host, std::to_string(port)).begin();
      acceptor.open(endpoint.protocol());
    } else if (boost::system::error_code no_ipv6; acceptor.open(endpoint.protocol(), no_ipv6)) {
      endpoint = {asio::ip::tcp::v4(), port};
      acceptor.open(endpoint.protocol());
    } else {
      acceptor.set_option(asio::ip::v6_only(false));
    }
    acceptor.set_option(Acceptor::reuse_address(true));
    acceptor.set_option(asio::ip::tcp::no_delay(true));  // Accepted sockets inherit it.
    acceptor.bind(endpoint);
    acceptor.listen();
    return acceptor;
  } catch (const boost::system::system_error& error) {
    throw InputError(
        fmt::format("cannot listen on {}: {}", printable(address), error.code().message()));
  }
}

std::deque<EventLoop> start_loops(const Server::Options& options, Service& service) {
  std::deque<EventLoop> loops;
  for (unsigned i = 0; i < options.threads; ++i) {
    loops.emplace_back(service, (options.max_connections + options.threads - 1) / options.threads);
  }
  return loops;
}

}  // namespace

class Server::Listener {
 public:
  Listener(const Options& options, Service& service)
      : state{service, options.tls},
        loops(start_loops(options, service)),
        acceptor_(listen_on(options.address, loops.front().executor())) {
    address = (std::ostringstream() << acceptor_.local_endpoint()).str();
    asio::co_spawn(acceptor_.get_executor(), accept(),
                   [this](const std::exception_ptr& /*error*/) { closed_.set_value(); });
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): as for EventLoop
  ~Listener() {
    state.draining = true;
    asio::post(acceptor_.get_executor(), [this] { acceptor_.close(); });
    closed_future_.wait();
    std::ranges::for_each(loops, &EventLoop::stop);
  }

  ServerState state;
  std::deque<EventLoop> loops;
  std::string address;

 private:
  Task<> accept() {
    Timer pause(acceptor_.get_executor());
    while (acceptor_.is_open()) {
      EventLoop& loop = loops[next_loop_ % loops.size()];
      auto [error, socket] = co_await acceptor_.async_accept(loop.executor(), awaited);
      if (!error) {
        hand_over(std::move(socket), loop);
        ++next_loop_;
      } else if (acceptor_.is_open()) {
        // Out of descriptors, most likely: free one, and let the backlog wait a moment. A loop
        // gives up only one for each that it gets, or it would soon lose its good connections too.
        co_await asio::co_spawn(loop.executor(), evict_from(loop), awaited);
        pause.expires_after(std::chrono::milliseconds(5));
        co_await pause.async_wait(awaited);
      }
    }
  }

  static Task<> evict_from(EventLoop& loop) {
    loop.evict();
    co_return;
  }

  void hand_over(Socket socket, EventLoop& loop) {
    try {
      const auto serve =
          state.tls == nullptr ? Connection<Socket>::serve : Connection<TlsStream>::serve;
      asio::co_spawn(loop.executor(), serve(std::move(socket), loop, state), asio::detached);
    } catch (const std::exception&) {
      state.service.note(Incident::Overloaded);
    }
  }

  Acceptor acceptor_;
  std::size_t next_loop_ = 0;
  std::promise<void> closed_;
  std::future<void> closed_future_ = closed_.get_future();
};

Server::Server(const Options& options, Service& service)
    : listener_(std::make_unique<Listener>(options, service)) {}

Server::~Server() = default;

const std::string& Server::address() const { return listener_->address; }

std::size_t Server::connections() const {
  std::size_t count = 0;
  for (const EventLoop& loop : listener_->loops) {
    count += loop.connections();
  }
  return count;
}

void Server::drain() { listener_->state.draining = true; }

}  // namespace portcullis
