#include "sources/files/file_cluster.hpp"

#include <fmt/format.h>

#include "admission/decode.hpp"
#include "portcullis/text.hpp"

namespace portcullis {

StoredObject decode_rbac(const Manifest& manifest) {
  StoredObject object = decode_stored(manifest.json, manifest.fallback());
  if (object.meta().name.empty()) {
    throw FieldError("metadata.name", "is missing");
  }
  return object;
}

void reject_invalid(const StoredObject& object) {
  if (object.binding && object.binding->problem != nullptr) {
    throw InputError(object.binding->problem);
  }
}

std::unique_ptr<FileCluster> FileCluster::read(std::span<const std::string> paths,
                                               const std::string& default_ns) {
  auto cluster = std::make_unique<FileCluster>(nullptr);
  for (const std::string& path : paths) {
    const auto add = [&](const Manifest& manifest) { reject_invalid(cluster->add(manifest)); };
    // As a failed export leaves it. Taken for a cluster, it would pass any audit and deny everyone.
    if (read_manifests({&path, 1}, default_ns, add) == 0) {
      throw InputError(
          fmt::format("{}: it holds no YAML or JSON document to take the cluster's state from",
                      printable(path)));
    }
  }
  cluster->snapshot_->has_rbac = !paths.empty();
  cluster->settle();
  return cluster;
}

FileCluster::FileCluster(Cluster* beneath)
    : beneath_(beneath),
      snapshot_(std::make_shared<Snapshot>(beneath == nullptr ? Snapshot() : *beneath->snapshot())),
      discovery_(std::make_shared<Discovery>(beneath == nullptr ? Discovery::built_in()
                                                                : *snapshot_->discovery)) {
  snapshot_->discovery = discovery_;
  if (snapshot_->inventory) {
    *inventory_ = *snapshot_->inventory;
  }
  snapshot_->inventory = inventory_;
}

StoredObject FileCluster::add(const Manifest& manifest) {
  const Json json = manifest.json;
  if (is_role(manifest.kind) || is_binding(manifest.kind)) {
    StoredObject object = decode_rbac(manifest);
    if (!object.binding || object.binding->problem == nullptr) {
      snapshot_->rbac.put(object);
    }
    return object;
  }
  if (manifest.kind == Kind::CustomResourceDefinition) {
    discovery_->add_definition(json);
  } else if (manifest.kind == Kind::HostedCluster) {
    hosted_clusters_.push_back(json.serialize());
  } else if (manifest.type == "ImageDigestMirrorSet") {
    mirror_sets_.push_back(json.serialize());
  } else if (manifest.type == "Secret") {
    const std::string_view ns = json.at("metadata.namespace").text();
    secrets_[{ns.empty() ? manifest.fallback_ns : std::string(ns),
              std::string(json.at("metadata.name").text())}] = json.serialize();
  } else {
    inventory_->add(manifest.type, json, manifest.fallback_ns);
  }
  return {};
}

void FileCluster::settle() { snapshot_->rbac.settle(); }

void FileCluster::each_hosted_cluster(const std::function<void(Json)>& visit) {
  for (const std::string& text : hosted_clusters_) {
    visit(JsonDocument(text).root());
  }
}

ObjectSource::Fetched FileCluster::secret(const std::string& ns, const std::string& name) {
  if (const auto found = secrets_.find({ns, name}); found != secrets_.end()) {
    return {Outcome::Found, found->second};
  }
  return beneath_ == nullptr ? Fetched{Outcome::Missing} : beneath_->secret(ns, name);
}

ObjectSource::Fetched FileCluster::mirror_sets() {
  if (mirror_sets_.empty() && beneath_ != nullptr) {
    return beneath_->mirror_sets();
  }
  return {Outcome::Found, fmt::format(R"({{"items":[{}]}})", fmt::join(mirror_sets_, ","))};
}

}  // namespace portcullis
