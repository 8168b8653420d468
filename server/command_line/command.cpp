#include "command_line/command.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

namespace portcullis::cli {
namespace {

template <typename Duration>
Flag add_duration(CLI::App& command, const std::string& name, Duration& value,
                  const std::string& help) {
  const auto read = [&value, name](const std::string& text) {
    const auto duration = parse_duration(text == "0" ? "0s" : text);
    if (!duration) {
      throw CLI::ValidationError(name, "write a duration such as 30s, 5m or 24h");
    }
    value = std::chrono::duration_cast<Duration>(*duration);
  };
  return Flag(command.add_option_function<std::string>(name, read, help)).takes("DURATION");
}

}  // namespace

Flag& Flag::takes(const std::string& placeholder) {
  option_->type_name(placeholder);
  return *this;
}

Flag& Flag::required() {
  option_->required();
  return *this;
}

Flag& Flag::shows_default() {
  option_->capture_default_str();
  return *this;
}

Flag& Flag::one_of(const std::vector<std::string>& choices) {
  option_->check(CLI::IsMember(choices));
  return *this;
}

Flag& Flag::needs(Flag other) {
  option_->needs(other.option_);
  return *this;
}

Flag& Flag::excludes(Flag other) {
  option_->excludes(other.option_);
  return *this;
}

Flag Flags::add(const std::string& name, std::string& value, const std::string& help) {
  return Flag(command_->add_option(name, value, help));
}

Flag Flags::add(const std::string& name, std::vector<std::string>& values,
                const std::string& help) {
  // A flag takes one value each time, so that it does not swallow the arguments after it.
  return Flag(command_->add_option(name, values, help)->allow_extra_args(!name.starts_with('-')));
}

Flag Flags::add(const std::string& name, bool& value, const std::string& help) {
  return Flag(command_->add_flag(name, value, help));
}

Flag Flags::add(const std::string& name, Clock::duration& value, const std::string& help) {
  return add_duration(*command_, name, value, help);
}

Flag Flags::add(const std::string& name, std::chrono::seconds& value, const std::string& help) {
  return add_duration(*command_, name, value, help);
}

Flag Flags::add(const std::string& name, unsigned& value, unsigned most, const std::string& help) {
  return Flag(command_->add_option(name, value, help)->check(CLI::Range(1U, most).description("")));
}

void Flags::add_format(std::string& format, const std::vector<std::string>& formats) {
  format = formats.front();
  add("--format", format, "Output format").one_of(formats).shows_default();
}

void Flags::add_requester(Requester& requester, const std::string& help) {
  const Flag user = add("--as", requester.user, help).takes("USER");
  add("--as-group", requester.groups, "One of that user's groups; may be repeated")
      .takes("GROUP")
      .needs(user);
}

void Flags::add_namespace() {
  add("-n,--namespace", common_->ns, "Namespace for objects that name none");
}

Flag Flags::add_kubeconfig() {
  const Flag file = add("--kubeconfig", common_->kubeconfig, "Read a live cluster").takes("FILE");
  add("--context", common_->context, "The kubeconfig's context to use");
  return file;
}

void Flags::add_common() {
  add("--config", common_->config, "Configuration file, or a folder of fragments").takes("PATH");
  add("--platform", common_->platform,
      "auto, kubernetes, openshift, microshift, gke, eks, aks or k3s")
      .takes("NAME");
  const Flag kubeconfig = add_kubeconfig();
  add("--state", common_->state,
      "Read cluster facts from this file or folder instead; may be repeated")
      .takes("PATH")
      .excludes(kubeconfig);
  add_namespace();
}

int dispatch(std::span<const char* const> arguments, std::span<const CommandDefinition> commands,
             std::span<const PolicyDefinition> policies) {
  CLI::App app("Portcullis: an admission webhook for Kubernetes RBAC and HyperShift HostedClusters",
               "portcullis");
  app.set_version_flag("--version", "portcullis " PORTCULLIS_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(32);

  CommonOptions common;
  common.policies = policies;
  Command* chosen = nullptr;
  std::string examples;
  for (const CommandDefinition& each : commands) {
    const std::string example = fmt::format("  {}\n", each.example);
    examples += example;
    Flags flags(*app.add_subcommand(each.name, each.summary)
                     ->footer("Example:\n" + example)
                     ->callback([&chosen, &each] { chosen = each.command.get(); }),
                common);
    each.command->declare(flags);
  }
  app.footer("Examples:\n" + examples +
             "\nExit status: 0 nothing denied, 1 something denied, 2 could not run.");

  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : could_not_run;
  }
  if (chosen == nullptr) {
    fmt::print(stderr, "{}", app.help());
    return could_not_run;
  }
  return chosen->run(common);
}

}  // namespace portcullis::cli
