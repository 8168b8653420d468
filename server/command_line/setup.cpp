#include "command_line/setup.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <system_error>

#include "base/error.hpp"
#include "command_line/progress.hpp"
#include "sources/files/file_cluster.hpp"
#include "sources/kube/live_cluster.hpp"

namespace portcullis::cli {
namespace {

ApiAccess find_access(const CommonOptions& options, bool attended) {
  auto access = load_api_access({options.kubeconfig, options.context, attended});
  if (!access) {
    throw InputError(
        "there is no cluster to read: pass --kubeconfig or --state, set KUBECONFIG, or create "
        "~/.kube/config");
  }
  options.context_ns = access->ns;
  return *std::move(access);
}

std::unique_ptr<Cluster> read_cluster(const CommonOptions& options, Setup::Reach reach) {
  const bool asked = !options.kubeconfig.empty() || !options.context.empty();
  if (!options.state.empty() || (!asked && reach == Setup::Reach::OnlyIfAsked)) {
    return FileCluster::read(options.state, options.default_ns());
  }
  ApiAccess access = find_access(options, true);
  const std::string server = printable(access.server);
  try {
    Progress progress;
    auto cluster = std::make_unique<LiveCluster>(std::move(access));
    cluster->read_once([&](Kind kind, std::size_t objects) {
      if (progress.is_due()) {
        progress.show(
            fmt::format("Reading {}s: {} so far", info(kind).name, count_of(objects, "object")));
      }
    });
    return cluster;
  } catch (const NetworkError& error) {
    throw NetworkError("cannot read the cluster at " + server + ": " + error.what());
  }
}

}  // namespace

std::shared_ptr<Configuration> Configuration::load(const CommonOptions& options,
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
  auto configuration = std::make_shared<Configuration>(Configuration{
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

ApiAccess find_api_access(const CommonOptions& options) { return find_access(options, false); }

Setup::Setup(const CommonOptions& options, Reach reach)
    : configuration(Configuration::load(options, read_fragments(options))),
      cluster(read_cluster(options, reach)),
      snapshot(cluster->snapshot()),
      images(*cluster, configuration->registries, {}) {}

void leave_to_exit(std::shared_ptr<const void> object) {
  static auto* const never_freed = new std::vector<std::shared_ptr<const void>>;
  never_freed->push_back(std::move(object));
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "writing the output");
  }
}

void print_parts(const std::function<void(const Write&)>& render) {
  std::string pending;
  render([&](std::string_view text) {
    if (constexpr std::size_t block = std::size_t{64} * 1024; pending.append(text).size() > block) {
      print(pending);
      pending.clear();
    }
  });
  print(pending);
}

}  // namespace portcullis::cli
