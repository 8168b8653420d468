#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "admission/evaluator.hpp"
#include "rbac/chain.hpp"
#include "report/write.hpp"
#include "sources/cluster.hpp"
#include "sources/kube/kubeconfig.hpp"
#include "sources/registry/image_resolver.hpp"

// What the commands share: the configuration, the cluster and the image look-ups.
namespace portcullis::cli {

struct CommonOptions {
  std::span<const PolicyDefinition> policies;
  std::string config;
  std::string platform;
  std::string kubeconfig;
  std::string context;
  std::vector<std::string> state;
  /// For objects that name no namespace; empty if `-n` was not given.
  std::string ns;
  /// The namespace of the kubeconfig's context, known once that has been read.
  mutable std::string context_ns{};

  [[nodiscard]] std::string default_ns() const {
    const std::string& chosen = ns.empty() ? context_ns : ns;
    return chosen.empty() ? "default" : chosen;
  }
};

struct Configuration {
  /// Throws InputError with the file and line.
  static std::shared_ptr<Configuration> load(const CommonOptions& options,
                                             std::span<const TextFile> fragments);

  Engine engine;
  RegistrySettings registries;
  Delegations delegations;
};

/// The files that `--config` names.
std::vector<TextFile> read_fragments(const CommonOptions& options);

/// The cluster that kubectl would use, for a command that runs unattended. Throws InputError.
ApiAccess find_api_access(const CommonOptions& options);

/// Everything that a command which runs once needs.
struct Setup {
  enum class Reach : std::uint8_t {
    /// Without `--state` or `--kubeconfig` there is no cluster.
    OnlyIfAsked,
    /// Without `--state`, the environment's cluster is read.
    Always,
  };

  Setup(const CommonOptions& options, Reach reach);

  std::shared_ptr<const Configuration> configuration;
  std::unique_ptr<Cluster> cluster;
  std::shared_ptr<const Snapshot> snapshot;
  ImageResolver images;

  Evaluator evaluator() { return {configuration->engine, *snapshot, images}; }
};

/// Keeps `object` until the process ends. Freeing a large cluster object by object would take up to
/// a fifth of a command's time.
void leave_to_exit(std::shared_ptr<const void> object);

/// Writes to standard output, and throws if that fails.
void print(std::string_view text);
/// The same for all that `render` writes, a block at a time.
void print_parts(const std::function<void(const Write&)>& render);

}  // namespace portcullis::cli
