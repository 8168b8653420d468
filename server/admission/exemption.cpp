#include "admission/exemption.hpp"

namespace portcullis {
namespace {

/// An empty list would match everything, which nobody who writes one means.
Settings not_empty(const Settings& list) {
  if (list && list.items().empty()) {
    list.fail("the list is empty; leave it out to match anything");
  }
  return list;
}

std::vector<Kind> read_kinds(const Settings& list) {
  std::vector<std::string_view> names;
  for (const KindInfo& kind : all_kinds().first(all_kinds().size() - 1)) {
    names.push_back(kind.name);
  }
  std::vector<Kind> kinds;
  for (const Settings& item : list.items()) {
    kinds.push_back(static_cast<Kind>(item.choice(names, names.size())));
  }
  return kinds;
}

/// The rule must be among the `rules` of the policy's settings, or a slip would go unnoticed.
std::string read_rule(const Settings& exemption) {
  const Settings rule = exemption["rule"];
  if (!rule) {
    return {};
  }
  const std::string policy = exemption["policy"].text();
  std::vector<std::string> names;
  for (const Settings& each : exemption.root()["policies"][policy]["rules"].items()) {
    names.push_back(each["name"].text());
  }
  if (names.empty()) {
    rule.fail(policy + " has no named rules");
  }
  return names.at(rule.choice(std::vector<std::string_view>(names.begin(), names.end()), 0));
}

}  // namespace

Exemption::Exemption(const Settings& settings)
    : kinds(read_kinds(not_empty(settings["kinds"]))),
      namespaces(not_empty(settings["namespaces"]).texts()),
      names(not_empty(settings["names"]).texts()),
      users(not_empty(settings["users"]).texts()),
      groups(not_empty(settings["groups"]).texts()),
      rule(read_rule(settings)),
      reason(printable(settings.require("reason").text())),
      location(settings.location()),
      built_in(settings.is_built_in()) {
  if (const Settings date = settings["expires"]) {
    expires = parse_time(date.text());
    if (!expires) {
      date.fail("must be a date such as 2030-01-31");
    }
  }
  if (kinds.empty() && namespaces.empty() && names.empty() && !depends_on_requester()) {
    settings.fail(
        "needs kinds, namespaces, names, users or groups; to exempt everything, set the policy's "
        "mode");
  }
}

bool Exemption::selects(const Review& review) const {
  const ObjectRef& target = review.target;
  if (depends_on_requester() && review.user == nullptr) {
    return false;
  }
  const auto is_listed_group = [&](std::string_view g) { return any_glob_match(groups, g); };
  return (kinds.empty() || std::ranges::find(kinds, target.kind) != kinds.end()) &&
         (namespaces.empty() || (!target.ns.empty() && any_glob_match(namespaces, target.ns))) &&
         (names.empty() || any_glob_match(names, target.name)) &&
         (users.empty() || any_glob_match(users, review.user->name)) &&
         (groups.empty() || std::ranges::any_of(review.user->groups, is_listed_group));
}

}  // namespace portcullis
