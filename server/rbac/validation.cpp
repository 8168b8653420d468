#include "rbac/validation.hpp"

#include <fmt/format.h>

#include "portcullis/inventory.hpp"

namespace portcullis {
namespace {

constexpr int unprocessable = 422;

std::string shown(std::string_view text) { return fmt::format("\"{}\"", printable(text)); }

bool is_subdomain(std::string_view name) {
  const auto is_alphanumeric = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
  };
  if (name.ends_with('.')) {
    return false;
  }
  while (!name.empty()) {
    const std::string_view label = take_until(name, '.');
    if (label.empty() || !is_alphanumeric(label.front()) || !is_alphanumeric(label.back()) ||
        !std::ranges::all_of(label, [&](char c) { return c == '-' || is_alphanumeric(c); })) {
      return false;
    }
  }
  return true;
}

class Validator {
 public:
  Validator(const Review& review, const Inventory* inventory, Findings& findings)
      : review_(review), inventory_(inventory), findings_(findings) {}

  void check_name(const std::string& field, std::string_view name) {
    if (const std::size_t at = name.find_first_of("/%"); at != std::string_view::npos) {
      refuse(field, fmt::format("Invalid value: {}: may not contain '{}'", shown(name), name[at]),
             {"Choose another name"});
    } else if (name == "." || name == "..") {
      refuse(field, fmt::format("Invalid value: {}: may not be '{}'", shown(name), name),
             {"Choose another name"});
    }
  }

  void check_role(const Role& role, Json json) {
    for (std::size_t i = 0; i < role.rules.size(); ++i) {
      check_rule(role.rules[i], i);
    }
    if (role.meta.ns.empty() && json["aggregationRule"] && role.aggregates.empty()) {
      refuse(
          "aggregationRule.clusterRoleSelectors",
          "Required value: at least one clusterRoleSelector required if aggregationRule is non-nil",
          {"Add a selector, or remove the aggregationRule"});
    }
  }

  void check_binding(const Binding& binding, Json json) {
    const Json role = json["roleRef"];
    check_group("roleRef", role, rbac_group);
    check_kind("roleRef", role,
               binding.meta.ns.empty() ? std::vector<std::string_view>{"ClusterRole"}
                                       : std::vector<std::string_view>{"Role", "ClusterRole"});
    if (role["name"].text().empty()) {
      refuse("roleRef.name", "Required value", {"Name the role"});
    }
    check_name("roleRef.name", role["name"].text());
    if (const Binding* const old = review_.old.binding;
        old != nullptr && binding.role.kind != Kind::Other && old->role != binding.role) {
      refuse("roleRef",
             fmt::format("Invalid value: cannot change roleRef from {} to {}", describe(old->role),
                         describe(binding.role)),
             {"Give the binding a new name, or delete it and create it again"});
    }
    const auto subjects = json["subjects"].items();
    for (std::size_t i = 0; i < subjects.size(); ++i) {
      check_subject(indexed("subjects", i), subjects[i]);
    }
  }

 private:
  void refuse(std::string field, std::string message, Fix fix) {
    if (constexpr std::size_t most = 64; findings_.size() < most) {
      findings_.push_back({.field = std::move(field),
                           .message = std::move(message),
                           .fixes = {std::move(fix)},
                           .api_server_status = unprocessable});
    }
  }

  [[nodiscard]] Fix set(const std::string& field, std::string_view value, bool present,
                        bool certain) const {
    Fix fix{.advice = fmt::format("Set {} to {}", field, quote(value)), .certain = certain};
    fix.edits.push_back(
        (present ? Edit::replace : Edit::add)(review_.target, field, std::string(value)));
    return fix;
  }

  void check_rule(const Rule& rule, std::size_t index) {
    const auto refuse_field = [&](std::string_view field, std::string message, std::string advice) {
      refuse(fmt::format("{}.{}", indexed("rules", index), field), std::move(message),
             {std::move(advice)});
    };
    if (rule.verbs.empty()) {
      refuse_field("verbs", "Required value: verbs must contain at least one value",
                   "Add verbs, or drop the rule");
    }
    if (rule.non_resource_urls.empty()) {
      if (rule.api_groups.empty()) {
        refuse_field("apiGroups",
                     "Required value: resource rules must supply at least one api group",
                     "Add apiGroups; the core group is \"\"");
      }
      if (rule.resources.empty()) {
        refuse_field("resources",
                     "Required value: resource rules must supply at least one resource",
                     "Add resources, or drop the rule");
      }
    } else if (!review_.target.ns.empty()) {
      refuse_field("nonResourceURLs",
                   "Invalid value: namespaced rules cannot apply to non-resource URLs",
                   "Drop them; only a ClusterRole can grant URLs");
    } else if (!rule.api_groups.empty() || !rule.resources.empty() ||
               !rule.resource_names.empty()) {
      refuse_field(
          "nonResourceURLs",
          "Invalid value: rules cannot apply to both regular resources and non-resource URLs",
          "Give the URLs a rule of their own");
    }
  }

  /// An empty group is filled in by the API server.
  void check_group(const std::string& parent, Json reference, std::string_view supported) {
    const std::string_view group = reference["apiGroup"].text();
    if (!group.empty() && group != supported) {
      const std::string field = parent + ".apiGroup";
      refuse(
          field,
          fmt::format("Unsupported value: {}: supported values: \"{}\"", shown(group), supported),
          set(field, supported, true, true));
    }
  }

  void check_kind(const std::string& parent, Json reference, Names supported) {
    const std::string_view kind = reference["kind"].text();
    if (contains(supported, kind)) {
      return;
    }
    const std::string field = parent + ".kind";
    Fix fix{fmt::format("Write {}", fmt::join(supported, " or "))};
    if (const auto meant = nearest(kind, supported, 1)) {
      fix = set(field, *meant, true, true);
    } else if (kind == "Role") {
      fix.advice = "Make this a RoleBinding in the Role's namespace, or refer to a ClusterRole";
    }
    refuse(field,
           fmt::format("Unsupported value: {}: supported values: \"{}\"", shown(kind),
                       fmt::join(supported, "\", \"")),
           std::move(fix));
  }

  void check_subject(const std::string& field, Json subject) {
    const std::string_view kind = subject["kind"].text();
    const std::string_view name = subject["name"].text();
    if (name.empty()) {
      refuse(field + ".name", "Required value", {"Name the subject, or remove it"});
    }
    check_kind(field, subject, std::vector<std::string_view>{"ServiceAccount", "User", "Group"});
    if (kind == "User" || kind == "Group") {
      check_group(field, subject, rbac_group);
    }
    if (kind != "ServiceAccount") {
      return;
    }
    check_group(field, subject, "");
    if (name.size() > longest_name || !is_subdomain(name)) {
      refuse(field + ".name",
             fmt::format("Invalid value: {}: {}", shown(name),
                         name.size() > longest_name
                             ? "must be no more than 253 characters"
                             : "a lowercase RFC 1123 subdomain must consist of lower case "
                               "alphanumeric characters, '-' or '.', and must start and end with "
                               "an alphanumeric character"),
             {"Write the account's own name, with its namespace in the namespace field"});
    }
    if (review_.target.ns.empty() && subject["namespace"].text().empty()) {
      refuse(field + ".namespace", "Required value",
             supply_namespace(field + ".namespace", subject));
    }
  }

  [[nodiscard]] Fix supply_namespace(const std::string& field, Json subject) const {
    const std::string_view name = subject["name"].text();
    if (inventory_ != nullptr && !inventory_->accounts_without_namespace.contains(name)) {
      if (const auto homes = inventory_->namespaces_with_account(name, 2); homes.size() == 1) {
        return set(field, homes.front(), static_cast<bool>(subject["namespace"]), true);
      }
    }
    return {"Write the account's namespace: a ClusterRoleBinding has none to lend it"};
  }

  const Review& review_;
  const Inventory* inventory_;
  Findings& findings_;
};

}  // namespace

void validate(const Review& review, const Inventory* inventory, Findings& findings) {
  const Object& object = review.object;
  if (!object.json) {
    if (object.binding != nullptr && object.binding->problem != nullptr) {
      findings.push_back({.message = object.binding->problem, .api_server_status = unprocessable});
    }
    return;
  }
  Validator validator(review, inventory, findings);
  validator.check_name("metadata.name", review.target.name);
  if (object.role != nullptr) {
    validator.check_role(*object.role, object.json);
  } else {
    validator.check_binding(*object.binding, object.json);
  }
}

}  // namespace portcullis
