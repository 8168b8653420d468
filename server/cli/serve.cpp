#include <fmt/format.h>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/process.hpp"
#include "commands.hpp"
#include "report/policy_status.hpp"
#include "sources/files/file_cluster.hpp"
#include "sources/kube/live_cluster.hpp"
#include "webhook/periodic_audit.hpp"
#include "webhook/reloader.hpp"
#include "webhook/server.hpp"
#include "webhook/status_pages.hpp"
#include "webhook/stored_violations.hpp"
#include "webhook/webhook.hpp"

namespace portcullis::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto poll_interval = 500ms;
constexpr int polls_between_trims = 10;
constexpr std::size_t most_connections = 2048;
constexpr std::size_t most_status_connections = 64;
/// For watches, registries and files, which must work however many callers there are.
constexpr std::size_t reserved_descriptors = 256;

struct ServeOptions {
  std::string listen = "127.0.0.1:8443";
  std::string metrics_listen = "127.0.0.1:9090";
  std::string tls_cert;
  std::string tls_key;
  std::string client_ca;
  std::string token_file;
  std::string lease;
  std::string advertise;
  bool emergency = false;
  /// 0 for as many as there are CPUs to use.
  unsigned threads = 0;
  Clock::duration audit_interval = 1min;
  Clock::duration shutdown_delay = 3s;
};

std::vector<std::string> read_tokens(const TextFile& file) {
  std::vector<std::string> tokens;
  for (std::string_view lines = file.text; !lines.empty();) {
    if (const std::string_view token = trim(take_until(lines, '\n')); !token.empty()) {
      tokens.emplace_back(token);
    }
  }
  if (tokens.empty()) {
    throw InputError(fmt::format("{}: the file holds no token", printable(file.name)));
  }
  return tokens;
}

/// In an emergency nothing may stand in the way of the cap, not even a broken configuration.
std::shared_ptr<const Configuration> load_configuration(const CommonOptions& common,
                                                        const Reloader::Files& files,
                                                        bool emergency) {
  if (!emergency) {
    return Configuration::load(common, files);
  }
  std::shared_ptr<Configuration> configuration;
  try {
    configuration = Configuration::load(common, files);
  } catch (const InputError& error) {
    log::write(log::Level::Error, "configuration ignored", {{"error", error.what()}});
    configuration = Configuration::load(common, {});
  }
  configuration->engine.cap(Mode::Warn);
  return configuration;
}

/// The parts that change when their files do.
class Reloaded {
 public:
  Reloaded(const CommonOptions& common, const ServeOptions& options) {
    reloaders_.emplace_back(
        Reloadable::Certificate,
        [&options] {
          Reloader::Files files{read_text(options.tls_cert), read_text(options.tls_key)};
          if (!options.client_ca.empty()) {
            files.push_back(read_text(options.client_ca));
          }
          return files;
        },
        [this](const Reloader::Files& files) {
          tls.set(std::make_shared<const TlsContext>(
              files[0], files[1], files.size() > 2 ? std::optional(files[2]) : std::nullopt));
          return Reloader::Files();
        });
    if (!options.token_file.empty()) {
      reloaders_.emplace_back(
          Reloadable::Token, [&options] { return Reloader::Files{read_text(options.token_file)}; },
          [this](const Reloader::Files& files) {
            tokens.set(std::make_shared<const std::vector<std::string>>(read_tokens(files[0])));
            return Reloader::Files();
          });
    }
    reloaders_.emplace_back(
        Reloadable::Configuration, [&common] { return read_fragments(common); },
        [this, &common, &options](const Reloader::Files& files) {
          configuration = load_configuration(common, files, options.emergency);
          engine.set({configuration, &configuration->engine});
          const RegistrySettings& registries = configuration->registries;
          return registries.ca_file.empty() ? Reloader::Files()
                                            : Reloader::Files{{registries.ca_file, registries.ca}};
        });
  }

  void poll(Metrics& metrics) {
    for (Reloader& reloader : reloaders_) {
      reloader.poll(metrics);
    }
  }

  Published<TlsContext> tls;
  Published<std::vector<std::string>> tokens;
  Published<Engine> engine;
  std::shared_ptr<const Configuration> configuration;

 private:
  std::vector<Reloader> reloaders_;
};

int serve(const CommonOptions& common, const ServeOptions& options) {
  tune_allocator();
  const Signals signals;
  const log::Session logging;
  const std::size_t descriptors = raise_descriptor_limit();

  Metrics metrics(common.policies);
  Reloaded files(common, options);
  StoredViolations stored_violations(files.engine, metrics);
  std::unique_ptr<Cluster> cluster;
  std::optional<Lease> lease;
  if (common.state.empty()) {
    auto live = std::make_unique<LiveCluster>(find_api_access(common));
    live->follow([&](StoredWrites writes) { stored_violations.check(std::move(writes)); });
    if (!options.lease.empty()) {
      lease.emplace(live->api_server(),
                    Lease::Options{.name = options.lease,
                                   .address = options.advertise,
                                   .key_digest = [&] { return files.tls.get()->key_digest(); },
                                   .can_judge =
                                       [followed = live.get()] {
                                         const Freshness freshness =
                                             followed->snapshot()->freshness;
                                         return freshness.synced && !freshness.interrupted;
                                       },
                                   .on_acquired = std::bind_front(&Cluster::catch_up, live.get())});
    }
    cluster = std::move(live);
  } else if (options.lease.empty()) {
    cluster = FileCluster::read(common.state, common.default_ns());
  } else {
    throw InputError("--lease needs a live cluster, and --state reads files");
  }
  ImageResolver images(*cluster, files.configuration->registries, metrics.image_observer());
  const Webhook::Parts parts{files.engine, files.tokens, *cluster,
                             images,       metrics,      lease ? &*lease : nullptr};
  release_free_memory();

  Webhook webhook(parts);
  Server server(
      {.address = options.listen,
       .threads = options.threads == 0 ? usable_cpus() : options.threads,
       .max_connections = std::min(most_connections,
                                   descriptors - std::min(reserved_descriptors, descriptors / 2)),
       .tls = &files.tls},
      webhook);

  std::atomic<bool> stopping = false;
  const auto unready_reason = [&]() -> std::string_view {
    if (stopping) {
      return "shutting down";
    }
    return cluster->snapshot()->freshness.synced ? "" : "the cluster's RBAC has not been read yet";
  };
  const auto scrape = [&] {
    const PendingWrites* const pending = cluster->pending_writes();
    const auto leadership = webhook.leadership();
    return metrics.scrape({.engine = *files.engine.get(),
                           .ready = unready_reason().empty(),
                           .cache_age = cluster->staleness(),
                           .certificate_expiry = files.tls.get()->expiry(),
                           .connections = server.connections(),
                           .cached_images = images.cache_size(),
                           .pending_writes = pending == nullptr ? 0 : pending->size(),
                           .cache_bytes = cluster->large_object_bytes(),
                           .holds_lease = leadership->holder == Leadership::Holder::Self &&
                                          Clock::now() <= leadership->valid_until,
                           .emergency = options.emergency});
  };
  const auto policies = [&] {
    const auto engine = files.engine.get();
    return policies_as_json(*engine,
                            Evaluator{*engine, *cluster->snapshot(), images}.met_needs(true));
  };
  StatusPages pages({scrape, policies, unready_reason});
  const Server status_server(
      {.address = options.metrics_listen, .max_connections = most_status_connections}, pages);

  std::jthread auditor;
  if (options.audit_interval > 0s) {
    auditor = std::jthread(audit_periodically, parts, options.audit_interval);
  }
  log::write(log::Level::Info, "serving",
             {{"version", PORTCULLIS_VERSION},
              {"listen", server.address()},
              {"metricsListen", status_server.address()}});

  int signal = 0;
  for (int polls = 1; (signal = signals.wait_for(poll_interval)) == 0; ++polls) {
    files.poll(metrics);
    images.configure(files.configuration->registries);
    if (polls % polls_between_trims == 0) {
      release_free_memory();
    }
  }

  // Endpoints take a moment to drop an unready pod, and callers keep coming until they have.
  stopping = true;
  server.drain();
  if (lease) {
    lease->resign();
  }
  auditor.request_stop();
  log::write(log::Level::Info, "shutting down");
  if (signal == SIGTERM) {
    static_cast<void>(signals.wait_for(options.shutdown_delay));
  }
  return nothing_denied;
}

class ServeCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.add("--listen", options_.listen, "For /validate and /preflight")
        .takes("HOST:PORT")
        .shows_default();
    flags
        .add("--metrics-listen", options_.metrics_listen,
             "For /metrics, /healthz, /readyz and /policies")
        .takes("HOST:PORT")
        .shows_default();
    flags.add("--tls-cert", options_.tls_cert, "Serving certificate and its chain")
        .takes("FILE")
        .required();
    flags.add("--tls-key", options_.tls_key, "Its private key").takes("FILE").required();
    flags.add("--client-ca", options_.client_ca, "Require client certificates from this CA")
        .takes("FILE");
    flags
        .add("--token-file", options_.token_file,
             "Require one of its lines in the path, as in /validate/TOKEN")
        .takes("FILE");
    Flag lease = flags.add("--lease", options_.lease,
                           "With other replicas, judge writes in one order through this Lease");
    Flag advertise =
        flags.add("--advertise", options_.advertise, "Where the other replicas reach --listen");
    lease.takes("NAMESPACE/NAME").needs(advertise);
    advertise.takes("HOST:PORT").needs(lease);
    flags.add("--emergency", options_.emergency,
              "Cap every policy at warn, and start even if the configuration does not load");
    constexpr unsigned most_threads = 256;
    flags.add("--threads", options_.threads, most_threads,
              "Serving threads (default: the CPUs that may be used)");
    flags.add("--audit-interval", options_.audit_interval,
              "Time between audits; 0 for none (default: 1m)");
    flags.add("--shutdown-delay", options_.shutdown_delay,
              "Time to keep serving after SIGTERM (default: 3s)");
    flags.add_common();
  }

  int run(const CommonOptions& common) override { return serve(common, options_); }

 private:
  ServeOptions options_;
};

}  // namespace

CommandDefinition serve_command() {
  return {.name = "serve",
          .summary = "Answer AdmissionReviews over TLS",
          .example = "portcullis serve --tls-cert tls.crt --tls-key tls.key --state examples/state",
          .command = std::make_unique<ServeCommand>()};
}

}  // namespace portcullis::cli
