// The command line. It is declared in one place because CLI11 is slow to compile.
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "cli/commands.hpp"

namespace portcullis {
namespace cli {
namespace {

class CommandLine {
 public:
  explicit CommandLine(std::span<const PolicyDefinition> policies) {
    common_.policies = policies;
    app_.set_version_flag("--version", "portcullis " PORTCULLIS_VERSION);
    app_.require_subcommand(0, 1);
    app_.get_formatter()->column_width(32);
    add_serve();
    add_check();
    add_audit();
    add_explain();
    add_review();
    add_image();
    add_policies();
    add_keeper();
    app_.footer("Examples:\n" + examples_ +
                "\nExit status: 0 nothing denied, 1 something denied, 2 could not run.");
  }

  int run(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : could_not_run;
    }
    if (app_.get_subcommands().empty()) {
      fmt::print(stderr, "{}", app_.help());
      return could_not_run;
    }
    return status_;
  }

 private:
  CLI::App& command(const std::string& name, const std::string& summary, std::string_view example,
                    const std::function<int()>& action) {
    const std::string line = fmt::format("  {}\n", example);
    examples_ += line;
    return *app_.add_subcommand(name, summary)
                ->footer("Example:\n" + line)
                ->callback([this, action] { status_ = action(); });
  }

  static CLI::Option* add_repeated(CLI::App& to, const std::string& name,
                                   std::vector<std::string>& values, const std::string& help) {
    return to.add_option(name, values, help)->allow_extra_args(false);
  }

  template <typename Duration>
  static void add_duration(CLI::App& to, const std::string& name, Duration& value,
                           const std::string& help) {
    to.add_option_function<std::string>(
          name,
          [&value, name](const std::string& text) {
            const auto duration = parse_duration(text == "0" ? "0s" : text);
            if (!duration) {
              throw CLI::ValidationError(name, "write a duration such as 30s, 5m or 24h");
            }
            value = std::chrono::duration_cast<Duration>(*duration);
          },
          help)
        ->type_name("DURATION");
  }

  void add_namespace(CLI::App& to) {
    to.add_option("-n,--namespace", common_.ns, "Namespace for objects that name none");
  }

  CLI::Option* add_kubeconfig(CLI::App& to) {
    auto* const option =
        to.add_option("--kubeconfig", common_.kubeconfig, "Read a live cluster")->type_name("FILE");
    to.add_option("--context", common_.context, "The kubeconfig's context to use");
    return option;
  }

  void add_common(CLI::App& to) {
    to.add_option("--config", common_.config, "Configuration file, or a folder of fragments")
        ->type_name("PATH");
    to.add_option("--platform", common_.platform,
                  "auto, kubernetes, openshift, microshift, gke, eks, aks or k3s")
        ->type_name("NAME");
    auto* const kubeconfig = add_kubeconfig(to);
    add_repeated(to, "--state", common_.state,
                 "Read cluster facts from this file or folder instead; may be repeated")
        ->type_name("PATH")
        ->excludes(kubeconfig);
    add_namespace(to);
  }

  void add_requester(CLI::App& to, const std::string& help) {
    auto* const user = to.add_option("--as", requester_.user, help)->type_name("USER");
    add_repeated(to, "--as-group", requester_.groups, "One of that user's groups; may be repeated")
        ->type_name("GROUP")
        ->needs(user);
  }

  void add_format(CLI::App& to, const std::vector<std::string>& formats) {
    to.add_option("--format", format_, "Output format")
        ->check(CLI::IsMember(formats))
        ->capture_default_str();
  }

  void add_serve() {
    CLI::App& to =
        command("serve", "Answer AdmissionReviews over TLS",
                "portcullis serve --tls-cert tls.crt --tls-key tls.key --state examples/state",
                [this] { return serve(common_, serve_); });
    to.add_option("--listen", serve_.listen, "For /validate and /preflight")
        ->type_name("HOST:PORT")
        ->capture_default_str();
    to.add_option("--metrics-listen", serve_.metrics_listen,
                  "For /metrics, /healthz, /readyz and /policies")
        ->type_name("HOST:PORT")
        ->capture_default_str();
    to.add_option("--tls-cert", serve_.tls_cert, "Serving certificate and its chain")
        ->type_name("FILE")
        ->required();
    to.add_option("--tls-key", serve_.tls_key, "Its private key")->type_name("FILE")->required();
    to.add_option("--client-ca", serve_.client_ca, "Require client certificates from this CA")
        ->type_name("FILE");
    to.add_option("--token-file", serve_.token_file,
                  "Require one of its lines in the path, as in /validate/TOKEN")
        ->type_name("FILE");
    constexpr unsigned most_threads = 256;
    to.add_option("--threads", serve_.threads,
                  "Serving threads (default: the CPUs that may be used)")
        ->check(CLI::Range(1U, most_threads).description(""));
    add_duration(to, "--audit-interval", serve_.audit_interval,
                 "Time between audits; 0 for none (default: 1m)");
    add_duration(to, "--shutdown-delay", serve_.shutdown_delay,
                 "Time to keep serving after SIGTERM (default: 3s)");
    add_common(to);
  }

  void add_check() {
    CLI::App& to = command("check", "Judge manifests before they reach a cluster",
                           "helm template ./chart | portcullis check --platform kubernetes -",
                           [this] { return check(common_, paths_, requester_, format_); });
    to.add_option("PATH", paths_, "Files, folders, or - for standard input")->required();
    add_requester(to, "Ask whether this user could install them");
    add_format(to, {"text", "json", "sarif"});
    add_common(to);
  }

  void add_audit() {
    CLI::App& to = command("audit", "Judge everything that is in a cluster",
                           "portcullis audit --kubeconfig ~/.kube/config",
                           [this] { return audit(common_, format_); });
    add_format(to, {"text", "json", "sarif", "policyreport"});
    add_common(to);
  }

  void add_explain() {
    CLI::App& to =
        command("explain", "Turn forbidden errors in logs into the rules to add",
                "kubectl logs deploy/my-operator | portcullis explain", [this] {
                  return explain(common_, paths_.empty() ? std::vector<std::string>{"-"} : paths_);
                });
    to.add_option("LOG", paths_, "Files, or - for standard input (the default)");
    add_common(to);
  }

  void add_review() {
    CLI::App& to = command("review", "Wrap a manifest in an AdmissionReview, for curl",
                           "portcullis review role.yaml --as alice > review.json",
                           [this] { return review(common_, name_, old_file_, requester_); });
    to.add_option("FILE", name_, "The manifest, or - for standard input")->required();
    to.add_option("--old", old_file_, "The object as it was, which makes this an UPDATE")
        ->type_name("FILE");
    add_requester(to, "The requester (default: an administrator)");
    add_namespace(to);
  }

  void add_image() {
    CLI::App& to =
        command("image", "Show how a release resolves to its control plane operator's labels",
                "portcullis image registry.example.com/ocp/release:5.1.0 --state secret.yaml "
                "--pull-secret clusters/pull",
                [this] { return image(common_, {name_, !is_operator_image_, "", pull_secret_}); });
    to.add_option("REFERENCE", name_, "A release image")->required();
    to.add_flag("--cpo", is_operator_image_, "It is the control plane operator's image itself");
    to.add_option("--pull-secret", pull_secret_, "A Secret in the cluster or in --state")
        ->type_name("[NAMESPACE/]NAME");
    add_common(to);
  }

  void add_policies() {
    CLI::App& to = command("policies", "List the policies, their modes and preconditions",
                           "portcullis policies platform-rules",
                           [this] { return list_policies(common_, name_); });
    to.add_option("NAME", name_, "Show this one in full");
    add_common(to);
  }

  void add_keeper() {
    CLI::App& to = command(
        "keeper", "Issue and renew the webhook's certificate and path token (run by the chart)",
        "portcullis keeper -n portcullis --secret portcullis --registration portcullis --dns-name "
        "portcullis.portcullis.svc",
        [this] { return keeper(common_, keeper_, keeper_interval_); });
    to.add_option("-n,--namespace", keeper_.ns, "The Secret's namespace")->required();
    to.add_option("--secret", keeper_.secret, "The Secret to keep")->required();
    to.add_option("--owner", keeper_.owner, "The Deployment whose removal deletes the Secret");
    to.add_option("--registration", keeper_.validating_registration,
                  "The ValidatingWebhookConfiguration")
        ->required();
    to.add_option("--preflight-registration", keeper_.preflight_registration,
                  "The MutatingWebhookConfiguration");
    to.add_option("--dns-name", keeper_.rotation.dns_name,
                  "Issue a certificate for this name (default: only the token)");
    to.add_flag("--no-token", keeper_.rotation.without_token, "Keep only the certificate");
    to.add_option("--token-generation", keeper_.rotation.token_generation,
                  "Change this to replace the token");
    add_duration(to, "--lifetime", keeper_.rotation.lifetime,
                 "Of each certificate (default: 8760h)");
    add_duration(to, "--settle", keeper_.rotation.settle,
                 "Time for each step to reach every replica (default: 5m)");
    add_duration(to, "--interval", keeper_interval_, "Time between looks (default: 5s)");
    add_kubeconfig(to);
  }

  CLI::App app_{
      "Portcullis: an admission webhook for Kubernetes RBAC and HyperShift HostedClusters",
      "portcullis"};
  std::string examples_;
  int status_ = could_not_run;

  CommonOptions common_;
  ServeOptions serve_;
  KeeperOptions keeper_;
  Clock::duration keeper_interval_ = std::chrono::seconds(5);
  Requester requester_;
  std::vector<std::string> paths_;
  std::string format_ = "text";
  std::string name_;
  std::string old_file_;
  std::string pull_secret_;
  bool is_operator_image_ = false;
};

}  // namespace
}  // namespace cli

int run(int argc, const char* const* argv, const std::vector<PolicyDefinition>& policies) {
  try {
    return cli::CommandLine(policies).run(argc, argv);
  } catch (const std::exception& error) {
    fmt::print(stderr, "portcullis: {}\n", printable(error.what(), std::string::npos));
    return cli::could_not_run;
  }
}

}  // namespace portcullis
