#include "keeper/keeper.hpp"

#include "base/log.hpp"
#include "base/process.hpp"
#include "commands.hpp"

namespace portcullis::cli {
namespace {

/// Only an install or an upgrade brings new dependents, so they are looked at less often.
constexpr int looks_between_adoptions = 12;

void attempt(const std::function<void()>& step) {
  try {
    step();
  } catch (const std::exception& error) {
    log::write(log::Level::Error, "keeping failed", {{"error", error.what()}});
  }
}

int keep(const CommonOptions& common, const KeeperOptions& options, Clock::duration interval) {
  const Signals signals;
  const log::Session logging;
  ApiServer server(find_api_access(common));
  ApiClient client(server, {});
  log::write(log::Level::Info, "keeping",
             {{"version", PORTCULLIS_VERSION}, {"secret", options.secret}});
  Keeper keeper(client, options);
  int look = 0;
  do {
    attempt([&] { keeper.keep(); });
    if (look == 0) {
      attempt([&] { keeper.adopt_dependents(); });
    }
    look = (look + 1) % looks_between_adoptions;
  } while (signals.wait_for(interval) == 0);
  return nothing_denied;
}

class KeeperCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    RotationOptions& rotation = options_.rotation;
    flags.add("-n,--namespace", options_.ns, "The Secret's namespace").required();
    flags.add("--secret", options_.secret, "The Secret to keep").required();
    flags.add("--owner", options_.owner,
              "The server's Deployment, whose removal deletes the Secret");
    flags.add("--service-account", options_.service_account,
              "The keeper's own, which it patches in a dry run to probe the server");
    flags
        .add("--dependent", options_.dependents,
             "An object that goes, like the registrations, when the namespace does")
        .takes("API_PATH");
    flags
        .add("--registration", options_.validating_registration,
             "The ValidatingWebhookConfiguration")
        .required();
    flags.add("--preflight-registration", options_.preflight_registration,
              "The MutatingWebhookConfiguration");
    flags.add("--dns-name", rotation.dns_name,
              "Issue a certificate for this name (default: only the token)");
    flags.add("--no-token", rotation.without_token, "Keep only the certificate");
    flags.add("--token-generation", rotation.token_generation, "Change this to replace the token");
    flags.add("--token-lifetime", rotation.token_lifetime, "Time between tokens (default: 1h)");
    flags.add("--lifetime", rotation.lifetime, "Of each certificate (default: 8760h)");
    flags.add("--settle", rotation.settle,
              "Time for each step to reach every replica (default: 5m)");
    flags.add("--interval", interval_, "Time between looks (default: 5s)");
    flags.add_kubeconfig();
  }

  int run(const CommonOptions& common) override { return keep(common, options_, interval_); }

 private:
  KeeperOptions options_;
  Clock::duration interval_ = std::chrono::seconds(5);
};

}  // namespace

CommandDefinition keeper_command() {
  return {
      .name = "keeper",
      .summary = "Renew the certificate and path token, and arm the webhooks (run by the chart)",
      .example =
          "portcullis keeper -n portcullis --secret portcullis --registration portcullis "
          "--dns-name portcullis.portcullis.svc",
      .command = std::make_unique<KeeperCommand>()};
}

}  // namespace portcullis::cli
