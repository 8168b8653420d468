#include "rbac/stock_grants.hpp"

#include "portcullis/subjects.hpp"

namespace portcullis {
namespace {

RuleList read_rules(const Settings& list) {
  RuleList rules;
  for (const Settings& item : list.items()) {
    rules.add(item.rule());
  }
  return rules;
}

}  // namespace

StockGrants::StockGrants(const Settings& table) {
  for (const auto& [name, settings] : table.entries()) {
    Entry& entry =
        entries_.emplace_back(Entry{.api_group = settings["apiGroup"].text(),
                                    .administrators = People(settings["administrators"]),
                                    .anonymous = read_rules(settings["anonymous"]),
                                    .authenticated = read_rules(settings["authenticated"]),
                                    .logged_in = read_rules(settings["loggedIn"])});
    for (const Settings& role : settings["roles"].items()) {
      for (const std::string& role_name : role.require("names").texts()) {
        entry.roles[role_name].add(read_rules(role.require("rules")));
      }
    }
  }
}

bool StockGrants::Entry::applies_on(const ClusterPlatform& platform) const {
  return api_group.empty() || !platform.known() || platform.foreign_owner(api_group) == nullptr;
}

RuleList StockGrants::of_crowd(const Subject& crowd, const ClusterPlatform& platform) const {
  RuleList rules;
  for (const Entry& entry : entries_) {
    if (entry.applies_on(platform)) {
      rules.add(is_anonymous(crowd) ? entry.anonymous : entry.authenticated);
      rules.add(crowd == openshift_logins_group ? Rules(entry.logged_in) : Rules());
    }
  }
  return rules;
}

RuleList StockGrants::of_role(std::string_view name, const ClusterPlatform& platform) const {
  RuleList rules;
  for (const Entry& entry : entries_) {
    if (const RuleList* own = find_in(entry.roles, name);
        own != nullptr && entry.applies_on(platform)) {
      rules.add(*own);
    }
  }
  return rules;
}

bool StockGrants::is_administrator(const Subject& subject, const ClusterPlatform& platform) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return entry.administrators.has_all_of(subject) && entry.applies_on(platform);
  });
}

}  // namespace portcullis
