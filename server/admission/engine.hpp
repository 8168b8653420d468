#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "admission/exemption.hpp"
#include "base/settings_tree.hpp"
#include "portcullis/platform.hpp"
#include "portcullis/policy.hpp"

namespace portcullis {

/// From the strictest.
enum class Mode : std::uint8_t { Enforce, Warn, Audit, Off };
std::string_view to_string(Mode mode);

struct ActivePolicy {
  PolicyDefinition definition;
  /// Its place in the list of policies, which no reload changes.
  std::size_t index;
  Mode mode;
  std::unique_ptr<Policy> policy;
  std::vector<Exemption> exemptions{};

  [[nodiscard]] bool reads(const Review& review) const {
    return mode != Mode::Off && definition.kinds.has(review.target.kind) &&
           definition.operations.has(review.operation);
  }
};

/// The policies as one configuration sets them up. Immutable, and shared by all threads.
class Engine {
 public:
  /// Adds the tables and defaults that the constructor expects beneath the administrator's files.
  static void add_defaults(SettingsTree& tree, std::span<const PolicyDefinition> definitions);

  Engine(const Settings& root, std::span<const PolicyDefinition> definitions);

  /// Lowers every policy to `mode`, if it is stricter.
  void cap(Mode mode);

  [[nodiscard]] std::span<const ActivePolicy> policies() const { return policies_; }
  [[nodiscard]] const PlatformTable& platforms() const { return platforms_; }

 private:
  PlatformTable platforms_;
  std::vector<ActivePolicy> policies_;
};

}  // namespace portcullis
