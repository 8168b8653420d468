#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "portcullis/change.hpp"
#include "portcullis/finding.hpp"
#include "portcullis/images.hpp"
#include "portcullis/rbac.hpp"
#include "portcullis/review.hpp"
#include "portcullis/settings.hpp"
#include "portcullis/text.hpp"

namespace portcullis {

class ClusterPlatform;
class Discovery;
struct Inventory;

/// What is known of the cluster while one review is judged.
struct Facts {
  /// What the write does to RBAC.
  const Change& change;
  /// With files, this includes the whole bundle being checked.
  const Rbac& rbac;
  /// As it was before the bundle: what the requester can count on holding.
  const Rbac& installed_rbac;
  /// The cluster's groups, or the built-in ones and the CRDs that were given.
  const Discovery& discovery;
  const ClusterPlatform& platform;
  const Images& images;
  /// The facts come from a running cluster, so what they lack does not exist.
  bool live = false;
  /// Null unless the facts include files.
  const Inventory* inventory = nullptr;
};

class Policy {
 public:
  virtual ~Policy() = default;

  /// A pure function: it is called from many threads, and may be called again for one review.
  /// If it throws, the write is refused in the policy's name.
  virtual void evaluate(const Review& review, const Facts& facts, Findings& findings) const = 0;

  /// One line for each configured entry that matches nothing in the cluster.
  [[nodiscard]] virtual std::vector<std::string> unused_settings(const Facts& /*facts*/) const {
    return {};
  }
};

template <typename Enum>
class EnumSet {
 public:
  constexpr EnumSet() = default;
  constexpr EnumSet(std::initializer_list<Enum> values) {
    for (const Enum value : values) {
      add(value);
    }
  }

  constexpr void add(Enum value) { bits_ |= bit(value); }
  [[nodiscard]] constexpr bool has(Enum value) const { return (bits_ & bit(value)) != 0; }
  [[nodiscard]] constexpr bool has_all(EnumSet other) const { return (other.bits_ & ~bits_) == 0; }

 private:
  static constexpr std::uint32_t bit(Enum value) { return 1U << static_cast<unsigned>(value); }

  std::uint32_t bits_ = 0;
};

/// A precondition. A policy is reported as not run, and is not run, while one of its own is unmet.
enum class Need : std::uint8_t { Requester, ClusterRbac, Platform };

inline constexpr EnumSet<Kind> role_kinds{Kind::Role, Kind::ClusterRole};
inline constexpr EnumSet<Kind> rbac_kinds{Kind::Role, Kind::ClusterRole, Kind::RoleBinding,
                                          Kind::ClusterRoleBinding};

struct PolicyDefinition {
  std::string_view name;
  /// What it denies and what it warns about, in a sentence or two.
  std::string_view summary;
  EnumSet<Kind> kinds;
  EnumSet<Operation> operations{Operation::Create, Operation::Update};
  EnumSet<Need> needs{};
  /// Some of its findings carry an `api_server_status`, so `/preflight` runs it.
  bool predicts_api_server = false;
  /// YAML that the administrator's configuration is laid over, such as a table or exemptions.
  std::string_view defaults{};
  /// Receives `policies.<name>`, each time that the configuration is loaded.
  std::unique_ptr<Policy> (*make)(const Settings& settings);
};

template <typename ConcretePolicy>
std::unique_ptr<Policy> make_policy([[maybe_unused]] const Settings& settings) {
  if constexpr (std::is_constructible_v<ConcretePolicy, const Settings&>) {
    return std::make_unique<ConcretePolicy>(settings);
  } else {
    return std::make_unique<ConcretePolicy>();
  }
}

std::vector<PolicyDefinition> built_in_policies();

/// The whole command line, for a `main` that chooses its own policies.
int run(int argc, const char* const* argv, const std::vector<PolicyDefinition>& policies);

}  // namespace portcullis
