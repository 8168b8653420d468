#pragma once

#include <map>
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

    /// "Deployment shop/web".
    [[nodiscard]] std::string described() const;
  };

  /// Passes over an object of any other kind.
  void add(std::string_view kind, Json object, std::string_view default_ns);

  [[nodiscard]] bool has_account(std::string_view ns, std::string_view name) const;
  /// Whether a workload runs as that account.
  [[nodiscard]] bool is_in_use(std::string_view ns, std::string_view name) const;
  /// Each of these gives the first `most`.
  [[nodiscard]] std::vector<std::string_view> accounts_in(std::string_view ns,
                                                          std::size_t most) const;
  [[nodiscard]] std::vector<std::string_view> namespaces_with_account(std::string_view name,
                                                                      std::size_t most) const;
  [[nodiscard]] std::vector<const Workload*> running_as_default(std::string_view ns,
                                                                std::size_t most) const;

  std::set<std::string, std::less<>> namespaces;
  /// Each as its namespace and its name.
  std::set<std::pair<std::string, std::string>> service_accounts;
  /// The names of accounts for which neither their file nor `-n` gives a namespace.
  std::set<std::string, std::less<>> accounts_without_namespace;
  std::vector<Workload> workloads;

 private:
  std::set<std::pair<std::string, std::string>> accounts_by_name_;
  /// From a namespace and an account's name to positions in `workloads`.
  std::multimap<std::pair<std::string, std::string>, std::size_t> workloads_by_account_;
};

}  // namespace portcullis
