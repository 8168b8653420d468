#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "portcullis/json.hpp"

namespace portcullis {

/// The Namespaces, ServiceAccounts and workloads that files declare. A live cluster's are not read,
/// so what is not here may still exist.
struct Inventory {
  struct Workload {
    std::string kind;
    std::string ns;
    std::string name;
    /// Empty if it names none, and so runs as `default`.
    std::string service_account;
  };

  /// Passes over an object of any other kind.
  void add(std::string_view kind, Json object, std::string_view default_ns);

  std::set<std::string, std::less<>> namespaces;
  /// Each as its namespace and its name.
  std::set<std::pair<std::string, std::string>> service_accounts;
  std::vector<Workload> workloads;
};

}  // namespace portcullis
