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
#include <system_error>

#include "portcullis/text.hpp"

namespace portcullis {
namespace {

constexpr int patience_milliseconds = 60'000;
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
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  // The server blocks the signals that it waits for; its child must not inherit that.
  posix_spawnattr_t attributes{};
  sigset_t none{};
  posix_spawnattr_init(&attributes);
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawnp(&child, command.front().c_str(), &actions, &attributes,
                                 pointers_to(command).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

std::optional<std::string> read_to_end(int input) {
  std::string output;
  std::array<char, 4096> block{};
  pollfd readable{.fd = input, .events = POLLIN, .revents = 0};
  while (output.size() <= max_output_bytes && poll(&readable, 1, patience_milliseconds) == 1) {
    const ssize_t count = read(input, block.data(), block.size());
    if (count <= 0) {
      return output;
    }
    output.append(block.data(), static_cast<std::size_t>(count));
  }
  return std::nullopt;
}

}  // namespace

std::string run_plugin(const ExecPlugin& plugin) {
  const auto failure = [&](std::string_view why) {
    return NetworkError(
        fmt::format("the exec plugin {}: {}", printable(plugin.command.front()), why));
  };
  std::array<int, 2> pipe_ends{};
  if (pipe2(pipe_ends.data(), O_CLOEXEC) != 0) {
    throw failure(std::generic_category().message(errno));
  }
  pid_t child = 0;
  const int error = spawn(plugin, pipe_ends[1], child);
  close(pipe_ends[1]);
  std::optional<std::string> output = read_to_end(pipe_ends[0]);
  close(pipe_ends[0]);
  if (error != 0) {
    throw failure(std::generic_category().message(error));
  }
  if (!output) {
    kill(child, SIGKILL);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (!output || status != 0) {
    throw failure(output ? "it failed" : "it did not finish");
  }
  return *std::move(output);
}

}  // namespace portcullis
