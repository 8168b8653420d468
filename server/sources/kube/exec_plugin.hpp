#pragma once

#include <stop_token>
#include <string>
#include <vector>

namespace portcullis {

/// A command that prints an ExecCredential.
struct ExecPlugin {
  std::vector<std::string> command{};
  /// Each as "NAME=value", added to this process's.
  std::vector<std::string> environment{};
  std::string install_hint{};
  /// It gets this process's standard input, which is a terminal.
  bool interactive = false;
  /// It runs for a person, who may need minutes to log in.
  bool attended = false;
};

/// Runs the plugin and returns what it printed. Throws NetworkError if it fails, and ends it if it
/// takes too long or a stop is requested.
std::string run_plugin(const ExecPlugin& plugin, const std::stop_token& stop);

}  // namespace portcullis
