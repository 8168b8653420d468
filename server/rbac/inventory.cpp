#include "portcullis/inventory.hpp"

namespace portcullis {

void Inventory::add(std::string_view kind, Json object, std::string_view default_ns) {
  const std::string name(object.at("metadata.name").text());
  const std::string_view own_ns = object.at("metadata.namespace").text();
  const std::string ns(own_ns.empty() ? default_ns : own_ns);
  if (kind == "Namespace") {
    namespaces.insert(name);
  } else if (kind == "ServiceAccount") {
    service_accounts.emplace(ns, name);
  }
  for (const auto* path : {"spec", "spec.template.spec", "spec.jobTemplate.spec.template.spec"}) {
    if (const Json pod = object.at(path); pod["containers"]) {
      const Json account = pod[pod["serviceAccountName"] ? "serviceAccountName" : "serviceAccount"];
      workloads.push_back({std::string(kind), ns, name, std::string(account.text())});
    }
  }
}

}  // namespace portcullis
