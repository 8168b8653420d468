#include "portcullis/inventory.hpp"

#include <fmt/format.h>

#include "portcullis/text.hpp"

namespace portcullis {
namespace {

using Pair = std::pair<std::string, std::string>;

std::vector<std::string_view> paired_with(const std::set<Pair>& pairs, std::string_view first,
                                          std::size_t most) {
  std::vector<std::string_view> seconds;
  for (auto pair = pairs.lower_bound(Pair(first, ""));
       pair != pairs.end() && pair->first == first && seconds.size() < most; ++pair) {
    seconds.emplace_back(pair->second);
  }
  return seconds;
}

}  // namespace

std::string Inventory::Workload::described() const {
  return fmt::format("{} {}/{}", printable(kind), printable(ns), printable(name));
}

void Inventory::add(std::string_view kind, Json object, std::string_view default_ns) {
  const std::string name(object.at("metadata.name").text());
  const std::string_view own_ns = object.at("metadata.namespace").text();
  const std::string ns(own_ns.empty() ? default_ns : own_ns);
  if (kind == "Namespace") {
    namespaces.insert(name);
  } else if (kind == "ServiceAccount") {
    service_accounts.emplace(ns, name);
    accounts_by_name_.emplace(name, ns);
    if (own_ns.empty() && ns == "default") {
      accounts_without_namespace.insert(name);
    }
  }
  for (const auto* path : {"spec", "spec.template.spec", "spec.jobTemplate.spec.template.spec"}) {
    if (const Json pod = object.at(path); pod["containers"]) {
      const Json account = pod[pod["serviceAccountName"] ? "serviceAccountName" : "serviceAccount"];
      workloads_by_account_.emplace(Pair(ns, account.text().empty() ? "default" : account.text()),
                                    workloads.size());
      workloads.push_back({std::string(kind), ns, name, std::string(account.text())});
    }
  }
}

bool Inventory::has_account(std::string_view ns, std::string_view name) const {
  return service_accounts.contains(Pair(ns, name));
}

bool Inventory::is_in_use(std::string_view ns, std::string_view name) const {
  return workloads_by_account_.contains(Pair(ns, name));
}

std::vector<std::string_view> Inventory::accounts_in(std::string_view ns, std::size_t most) const {
  return paired_with(service_accounts, ns, most);
}

std::vector<std::string_view> Inventory::namespaces_with_account(std::string_view name,
                                                                 std::size_t most) const {
  return paired_with(accounts_by_name_, name, most);
}

std::vector<const Inventory::Workload*> Inventory::running_as_default(std::string_view ns,
                                                                      std::size_t most) const {
  std::vector<const Workload*> found;
  for (auto [each, end] = workloads_by_account_.equal_range(Pair(ns, "default"));
       each != end && found.size() < most; ++each) {
    found.push_back(&workloads[each->second]);
  }
  return found;
}

}  // namespace portcullis
