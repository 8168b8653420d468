#include "sources/kube/exec_plugin.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <optional>
#include <system_error>

#include "portcullis/text.hpp"
#include "sources/http/http_client.hpp"

namespace portcullis {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration patience = 1min;
constexpr Clock::duration patience_for_a_person = 15min;
/// How soon a stop is noticed.
constexpr int poll_milliseconds = 50;
constexpr std::size_t max_output_bytes = std::size_t{1024} * 1024;

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& each : strings) {
    pointers.push_back(each.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

/// The plugin's variables, and those of this process that they do not replace.
std::vector<std::string> environment_for(const ExecPlugin& plugin) {
  std::vector<std::string> variables = plugin.environment;
  for (char* const* inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string_view variable = *inherited;
    const std::string_view name = variable.substr(0, variable.find('=') + 1);
    if (std::ranges::none_of(plugin.environment,
                             [&](const auto& own) { return own.starts_with(name); })) {
      variables.emplace_back(variable);
    }
  }
  return variables;
}

/// Returns 0 or an errno.
int spawn(const ExecPlugin& plugin, int output, pid_t& child) {
  std::vector<std::string> command = plugin.command;
  std::vector<std::string> environment = environment_for(plugin);
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  if (!plugin.interactive) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  // The server blocks the signals that it waits for; its child must not inherit that.
  posix_spawnattr_t attributes{};
  sigset_t none{};
  posix_spawnattr_init(&attributes);
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  // In a group of its own it can be ended with its children, but cannot read the terminal.
  posix_spawnattr_setflags(&attributes, plugin.attended
                                            ? POSIX_SPAWN_SETSIGMASK
                                            : POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
  const int error = posix_spawnp(&child, command.front().c_str(), &actions, &attributes,
                                 pointers_to(command).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

/// False if it gave up before the end.
bool read_to_end(int input, std::string& output, Deadline deadline, const std::stop_token& stop) {
  std::array<char, 4096> block{};
  pollfd readable{.fd = input, .events = POLLIN, .revents = 0};
  while (output.size() <= max_output_bytes && Clock::now() < deadline && !stop.stop_requested()) {
    if (poll(&readable, 1, poll_milliseconds) == 1) {
      const ssize_t count = read(input, block.data(), block.size());
      if (count <= 0) {
        return true;
      }
      output.append(block.data(), static_cast<std::size_t>(count));
    }
  }
  return false;
}

/// Its status, as waitpid gives it, if it ends in time.
std::optional<int> await_exit(pid_t child, Deadline deadline, const std::stop_token& stop) {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (Clock::now() >= deadline || !sleep_for(stop, 2ms)) {
      return std::nullopt;
    }
  }
  return status;
}

}  // namespace

std::string run_plugin(const ExecPlugin& plugin, const std::stop_token& stop) {
  const auto failure = [&](std::string_view what) {
    return NetworkError(
        fmt::format("the exec plugin {} {}", printable(plugin.command.front()), what));
  };
  const auto cannot_start = [&](int error) {
    const bool has_hint = error == ENOENT && !plugin.install_hint.empty();
    return failure(fmt::format("could not be started: {}{}{}",
                               std::generic_category().message(error), has_hint ? ". " : "",
                               has_hint ? trim(plugin.install_hint) : ""));
  };
  std::array<int, 2> pipe_ends{};
  if (pipe2(pipe_ends.data(), O_CLOEXEC) != 0) {
    throw cannot_start(errno);
  }
  pid_t child = 0;
  const int error = spawn(plugin, pipe_ends[1], child);
  close(pipe_ends[1]);
  const Deadline deadline = Clock::now() + (plugin.attended ? patience_for_a_person : patience);
  std::string output;
  const bool complete = read_to_end(pipe_ends[0], output, deadline, stop);
  close(pipe_ends[0]);
  if (error != 0) {
    throw cannot_start(error);
  }
  const std::optional<int> status = complete ? await_exit(child, deadline, stop) : std::nullopt;
  if (!status) {
    kill(plugin.attended ? child : -child, SIGKILL);
    waitpid(child, nullptr, 0);
    throw failure(output.size() > max_output_bytes ? "printed more than 1 MiB" : "did not finish");
  }
  if (*status != 0) {
    throw failure(WIFEXITED(*status) ? fmt::format("failed with exit code {}", WEXITSTATUS(*status))
                                     : fmt::format("was ended by signal {}", WTERMSIG(*status)));
  }
  return output;
}

}  // namespace portcullis
