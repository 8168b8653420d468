#include "rbac/activity.hpp"

#include <fmt/format.h>

#include <bit>

#include "base/error.hpp"
#include "rbac/name_patterns.hpp"
#include "rbac/rule_fields.hpp"
#include "rbac/shortfall.hpp"

namespace portcullis {
namespace {

struct UseKey {
  std::uint32_t ns;
  std::uint32_t rule : 29;
  std::uint32_t reason : 2;
  std::uint32_t by_role_binding : 1;
};

/// Without its names, such a rule would let its holder become anyone.
bool is_authority_by_name(const Rule& rule) {
  return std::ranges::any_of(rule.verbs, [](std::string_view verb) {
    return verb == "bind" || verb == "escalate" || verb == "impersonate";
  });
}

/// A role is refused before it is validated, so the log can hold any rule.
bool is_valid(const Rule& rule) {
  const bool on_urls = !rule.non_resource_urls.empty();
  return !rule.verbs.empty() && rule.api_groups.empty() == on_urls &&
         rule.resources.empty() == on_urls;
}

}  // namespace

void Activity::grow(std::size_t entries, std::size_t text_size) {
  constexpr std::size_t entry_size = 80;
  size_ += (entries * entry_size) + text_size;
  if (size_ > capacity_) {
    throw InputError(
        "the logs have too many different accounts, namespaces, permissions and role names to "
        "hold; choose fewer accounts with --user, or a shorter period");
  }
}

std::uint32_t Activity::intern(std::string_view text) {
  if (const std::uint32_t* known = find_in(text_positions_, text)) {
    return *known;
  }
  grow(1, text.size());
  return text_positions_.emplace(texts_.emplace_back(text), text_positions_.size()).first->second;
}

std::uint32_t Activity::intern(const Rule& rule) {
  scratch_key_.clear();
  for (const RuleField& field : rule_fields) {
    for (const std::string_view term : rule.*field.names) {
      scratch_key_.append(term).push_back('\1');
    }
    scratch_key_.push_back('\0');
  }
  if (const std::uint32_t* known = find_in(rule_positions_, scratch_key_)) {
    return *known;
  }
  grow(4, 2 * scratch_key_.size());
  rules_.add(rule);
  return rule_positions_.emplace(rule_keys_.emplace_back(scratch_key_), rule_positions_.size())
      .first->second;
}

ObjectRef Activity::kept(const ObjectRef& object) {
  return {object.kind, kept(object.ns), kept(object.name)};
}

Activity::Account& Activity::account(std::string_view user) {
  if (Account* const* known = find_in(accounts_by_user_, user)) {
    return **known;
  }
  grow(4);
  Account& added = accounts_.emplace_back(Account(kept(user)));
  accounts_by_user_.emplace(added.user, &added);
  return added;
}

std::vector<const Activity::Account*> Activity::accounts() const {
  std::vector<const Account*> sorted;
  sorted.reserve(accounts_.size());
  for (const Account& each : accounts_) {
    sorted.push_back(&each);
  }
  std::ranges::sort(sorted, {}, &Account::user);
  return sorted;
}

std::vector<Activity::Use> Activity::uses(const Account& account) const {
  std::vector<Use> found;
  for (const auto& [packed, names] : account.uses_) {
    const auto key = std::bit_cast<UseKey>(packed);
    Use& use = found.emplace_back(Use{static_cast<Reason>(key.reason),
                                      {texts_[key.ns], key.by_role_binding != 0},
                                      Rules(rules_)[key.rule],
                                      rule_keys_[key.rule],
                                      {}});
    for (const std::uint32_t name : names) {
      if (name != 0) {
        use.names.emplace_back(texts_[name]);
      }
    }
    std::ranges::sort(use.names);
  }
  return found;
}

void Activity::add_use(Account& account, Reason reason, Place place, const Rule& rule,
                       std::string_view name) {
  const UseKey key{intern(place.ns), intern(rule) & 0x1fffffffU,
                   static_cast<std::uint32_t>(reason) & 3U, place.by_role_binding ? 1U : 0U};
  const auto [entry, is_first] = account.uses_.try_emplace(std::bit_cast<std::uint64_t>(key));
  grow(is_first ? 1 : 0);
  Account::FewNames& names = entry->second;
  if (!is_first && names.front() == 0) {
    return;
  }
  auto* const slot = std::ranges::find_if(
      names, [&](std::uint32_t known) { return known == 0 || texts_[known] == name; });
  if (slot != names.end() && *slot != 0) {
    return;
  }
  if (slot == names.end() || name.empty() || looks_generated(name, place.ns)) {
    names = {};
  } else {
    *slot = intern(name);
  }
}

void Activity::add_group(Account& account, std::string_view group) {
  if (!account.groups.contains(group)) {
    grow(1, group.size());
    account.groups.emplace(group);
  }
}

void Activity::add_role(Account* writer, const ObjectRef& role) {
  std::set<ObjectRef>& roles = writer == nullptr ? other_roles_ : writer->roles;
  grow(roles.insert(kept(role)).second ? 1 : 0);
}

void Activity::add_bind(Account& writer, Reason reason, Place place, const ObjectRef& role) {
  constexpr std::string_view bind = "bind";
  add_use(writer, reason, place,
          {.api_groups = {&rbac_group, 1},
           .resources = {&info(role.kind).resource, 1},
           .resource_names = {&role.name, 1},
           .verbs = {&bind, 1}});
}

void Activity::add_content(Account& writer, Reason reason, Place place, const ObjectRef& object,
                           const Object& content) {
  place.ns = kept(place.ns);
  const auto by_any_binding = [&](auto& places, const auto& key) {
    const auto [entry, is_first] = places.emplace(key, place);
    grow(is_first ? 1 : 0);
    entry->second.by_role_binding &= place.by_role_binding;
  };
  if (content.binding != nullptr && reason == Reason::Refused) {
    add_bind(writer, reason, place, content.binding->role);
  } else if (content.binding != nullptr) {
    by_any_binding(writer.bound, std::pair(place.ns, kept(content.binding->role)));
  } else if (content.role == nullptr) {
    by_any_binding(writer.unseen, kept(object));
  } else {
    const auto varies = [&](std::string_view name) { return looks_generated(name, object.ns); };
    for (Rule rule :
         content.role->aggregates.empty() ? content.role->rules : escalate_on_cluster_roles()) {
      if (std::ranges::any_of(rule.resource_names, varies) && !is_authority_by_name(rule)) {
        rule.resource_names = {};
      }
      if (is_valid(rule)) {
        add_use(writer, reason, place, rule);
      }
    }
  }
}

void Activity::complete(const RbacStore& cluster) {
  for (Account& writer : accounts_) {
    for (const auto& [object, place] : std::exchange(writer.unseen, {})) {
      add_content(writer, Reason::Granted, place, object, cluster.find(object).view());
    }
    // It holds the rules of a role that it wrote. For any other, `bind` is the narrower need.
    for (const auto& [binding, place] : writer.bound) {
      if (const ObjectRef& role = binding.second; !writer.roles.contains(role)) {
        add_bind(writer, Reason::Granted, place, role);
      }
    }
  }
}

std::string in_any_namespace(std::string_view user) {
  return service_account_namespace(user).empty()
             ? ""
             : fmt::format("{}{{namespace}}{}", service_account_prefix,
                           user.substr(user.rfind(':')));
}

}  // namespace portcullis
