#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "command_line/setup.hpp"

namespace CLI {
class App;
class Option;
}  // namespace CLI

// What a command is, and how it declares its flags. CLI11 is slow to compile, so only command.cpp
// sees it.
namespace portcullis::cli {

inline constexpr int nothing_denied = 0;
inline constexpr int something_denied = 1;
inline constexpr int could_not_run = 2;

/// A declared flag or positional argument, to say more about.
class Flag {
 public:
  explicit Flag(CLI::Option* option) : option_(option) {}

  /// The value's name in the help, such as "FILE".
  Flag& takes(const std::string& placeholder);
  Flag& required();
  Flag& shows_default();
  Flag& one_of(const std::vector<std::string>& choices);
  Flag& needs(Flag other);
  Flag& excludes(Flag other);

 private:
  CLI::Option* option_;
};

struct Requester {
  std::string user;
  std::vector<std::string> groups;
};

/// One command's flags. A name with no dash is a positional argument.
class Flags {
 public:
  Flags(CLI::App& command, CommonOptions& common) : command_(&command), common_(&common) {}

  Flag add(const std::string& name, std::string& value, const std::string& help);
  /// May be repeated.
  Flag add(const std::string& name, std::vector<std::string>& values, const std::string& help);
  Flag add(const std::string& name, bool& value, const std::string& help);
  Flag add(const std::string& name, Clock::duration& value, const std::string& help);
  Flag add(const std::string& name, std::chrono::seconds& value, const std::string& help);
  /// From 1 to `most`.
  Flag add(const std::string& name, unsigned& value, unsigned most, const std::string& help);

  /// `--format`, whose default is the first of `formats`.
  void add_format(std::string& format, const std::vector<std::string>& formats);
  /// `--as` and `--as-group`.
  void add_requester(Requester& requester, const std::string& help);

  /// Each of these fills in the CommonOptions; the last has all of them.
  void add_namespace();
  Flag add_kubeconfig();
  void add_common();

 private:
  CLI::App* command_;
  CommonOptions* common_;
};

class Command {
 public:
  virtual ~Command() = default;

  virtual void declare(Flags& flags) = 0;
  /// Returns the exit status, or throws if it cannot run.
  virtual int run(const CommonOptions& common) = 0;
};

struct CommandDefinition {
  std::string name;
  std::string summary;
  std::string example;
  std::unique_ptr<Command> command;
};

/// Runs the command that the arguments name, and returns its exit status.
int dispatch(std::span<const char* const> arguments, std::span<const CommandDefinition> commands,
             std::span<const PolicyDefinition> policies);

}  // namespace portcullis::cli
