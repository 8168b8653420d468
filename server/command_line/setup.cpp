#include "command_line/setup.hpp"

#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "base/error.hpp"
#include "sources/files/file_cluster.hpp"
#include "sources/kube/live_cluster.hpp"

namespace portcullis::cli {
namespace {

std::unique_ptr<Cluster> read_cluster(const CommonOptions& options, Setup::Reach reach) {
  const bool asked = !options.kubeconfig.empty() || !options.context.empty();
  if (!options.state.empty() || (!asked && reach == Setup::Reach::OnlyIfAsked)) {
    return FileCluster::read(options.state, options.default_ns());
  }
  ApiAccess access = find_api_access(options);
  const std::string server = printable(access.server);
  auto cluster = std::make_unique<LiveCluster>(std::move(access));
  try {
    cluster->read_once();
  } catch (const NetworkError& error) {
    throw NetworkError("cannot read the cluster at " + server + ": " + error.what());
  }
  return cluster;
}

}  // namespace

std::shared_ptr<const Configuration> Configuration::load(const CommonOptions& options,
                                                         std::span<const TextFile> fragments) {
  SettingsTree tree;
  Engine::add_defaults(tree, options.policies);
  for (const TextFile& fragment : fragments) {
    tree.add(fragment, SettingsTree::Layer::File);
  }
  if (!options.platform.empty()) {
    tree.add({"--platform", "platform: " + quote(options.platform)}, SettingsTree::Layer::Flag);
  }
  const Settings root = tree.root();
  auto configuration = std::make_shared<const Configuration>(Configuration{
      Engine(root, options.policies), RegistrySettings(root["registries"]), Delegations(root)});
  tree.reject_unknown_keys();
  return configuration;
}

std::vector<TextFile> read_fragments(const CommonOptions& options) {
  std::vector<TextFile> fragments;
  if (!options.config.empty()) {
    std::ranges::transform(list_documents(options.config), std::back_inserter(fragments),
                           read_text);
  }
  return fragments;
}

ApiAccess find_api_access(const CommonOptions& options) {
  const char* const variable = secure_getenv("KUBECONFIG");
  const std::string paths =
      options.kubeconfig.empty() && variable != nullptr ? variable : options.kubeconfig;
  if (!paths.empty()) {
    return read_kubeconfig(paths, options.context);
  }
  if (auto access = in_cluster_access()) {
    return *std::move(access);
  }
  throw InputError("there is no cluster to read: pass --kubeconfig or --state, or set KUBECONFIG");
}

Setup::Setup(const CommonOptions& options, Reach reach)
    : configuration(Configuration::load(options, read_fragments(options))),
      cluster(read_cluster(options, reach)),
      snapshot(cluster->snapshot()),
      images(*cluster, configuration->registries, {}) {}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "writing the output");
  }
}

}  // namespace portcullis::cli
