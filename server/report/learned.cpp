#include "report/learned.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace portcullis {
namespace {

std::string indented(std::string_view lines, std::size_t width) {
  std::string text;
  while (!lines.empty()) {
    text.append(width, ' ').append(take_until(lines, '\n')).append("\n");
  }
  return text;
}

std::string under_comment(std::string_view comment, Rules rules) {
  return rules.empty() ? "" : fmt::format("# {}\n{}\n", comment, to_yaml(rules));
}

std::string requested_rules(const LearnedNeeds& needs) {
  return (needs.used.empty() ? "" : to_yaml(needs.used) + "\n") +
         under_comment("It asked for these and was refused. Keep only what it should have.",
                       needs.refused);
}

/// "learned:shop:operator". It is a valid name for a role, and no two subjects share it.
std::string name_of(const LearnedNeeds& needs) {
  std::string_view subject = needs.subject;
  std::string name = "learned-user:";
  if (subject.starts_with(service_account_prefix)) {
    name = "learned:";
    subject =
        subject.substr(subject.find('{') == std::string_view::npos ? service_account_prefix.size()
                                                                   : subject.rfind(':') + 1);
  }
  for (const char letter : subject) {
    name += letter == '/' || letter == '%' || letter == '_' ? fmt::format("_{:x}", int{letter})
                                                            : std::string(1, letter);
  }
  return needs.ns.size() > 1 && needs.ns.find('*') != std::string::npos ? name + ":" + needs.ns
                                                                        : name;
}

std::string link_as_yaml(const LearnedLink& link) {
  return fmt::format("- grantor: {}\n  role: {{kind: {}, {}name: {}}}\n", quote(link.grantor),
                     info(link.kind).name,
                     link.kind == Kind::Role ? "namespace: " + quote(link.ns) + ", " : "",
                     quote(link.name));
}

std::string contract_as_yaml(const LearnedNeeds& needs) {
  const std::string rules = requested_rules(needs);
  if (rules.empty()) {
    return "";
  }
  std::string text =
      fmt::format("- name: {}\n  subject: {}\n", quote(name_of(needs)), quote(needs.subject));
  if (!needs.groups.empty()) {
    std::vector<std::string> groups;
    std::ranges::transform(needs.groups, std::back_inserter(groups), quote);
    text += fmt::format("  groups: [{}]\n", fmt::join(groups, ", "));
  }
  text += needs.ns.empty() ? "" : "  namespace: " + quote(needs.ns) + "\n";
  return text + "  needs:\n" + indented(rules, 4);
}

template <typename Range, typename Render>
void write_policy(std::string_view policy, std::string_view key, const Range& items, Render as_yaml,
                  const Write& write) {
  write(fmt::format("  {}:\n    {}:", policy, key));
  bool is_empty = true;
  for (const auto& item : items) {
    if (const std::string text = as_yaml(item); !text.empty()) {
      write(std::exchange(is_empty, false) ? "\n" : "");
      write(indented(text, 6));
    }
  }
  write(is_empty ? " []\n" : "");
}

std::string object_header(const ObjectRef& object) {
  return fmt::format("---\napiVersion: {}/v1\nkind: {}\nmetadata: {{{}name: {}}}\n", rbac_group,
                     info(object.kind).name,
                     object.ns.empty() ? "" : "namespace: " + quote(object.ns) + ", ",
                     quote(object.name));
}

std::string binding_as_yaml(const ObjectRef& role, std::string_view user) {
  const std::string_view home = service_account_namespace(user);
  const std::string subject =
      home.empty() ? fmt::format("apiGroup: {}, kind: User, name: {}", rbac_group, quote(user))
                   : fmt::format("kind: ServiceAccount, namespace: {}, name: {}", quote(home),
                                 quote(user.substr(user.rfind(':') + 1)));
  return fmt::format("{}roleRef: {{apiGroup: {}, kind: {}, name: {}}}\nsubjects: [{{{}}}]\n",
                     object_header({role.ns.empty() ? Kind::ClusterRoleBinding : Kind::RoleBinding,
                                    role.ns, role.name}),
                     rbac_group, info(role.kind).name, quote(role.name), subject);
}

std::string time_as_yaml(const std::string& utc) { return utc.empty() ? "null" : quote(utc + "Z"); }

}  // namespace

void write_configuration(const std::set<LearnedLink>& links, std::span<const LearnedNeeds> needs,
                         const Write& write) {
  write("# Written by portcullis learn.\npolicies:\n");
  write_policy("rbac-delegation", "links", links, link_as_yaml, write);
  write_policy("required-permissions", "contracts", needs, contract_as_yaml, write);
}

void write_roles(std::span<const LearnedNeeds> needs, const Write& write) {
  write("# Written by portcullis learn.\n");
  for (const LearnedNeeds& each : needs) {
    const std::string name = name_of(each);
    const ObjectRef role{each.ns.empty() ? Kind::ClusterRole : Kind::Role, each.ns, name};
    write(
        object_header(role) + "rules:\n" +
        indented(requested_rules(each) +
                     under_comment("It needs these to write the roles and bindings that it wrote.",
                                   each.granted),
                 2));
    write(binding_as_yaml(role, each.subject));
  }
}

void write_unused(std::span<const UnusedGrant> grants, const LogSummary& summary,
                  const Write& write) {
  write(fmt::format("from: {}\nto: {}\nunused:{}\n", time_as_yaml(summary.from),
                    time_as_yaml(summary.to), grants.empty() ? " []" : ""));
  for (const UnusedGrant& grant : grants) {
    write(fmt::format("  - user: {}\n    binding: {}\n    role: {}\n", quote(grant.user),
                      quote(describe(grant.binding->ref())), quote(describe(grant.binding->role))));
    for (const auto& [key, rules] :
         {std::pair("rules", &grant.rules), std::pair("partlyUsedWildcards", &grant.wildcards)}) {
      write(rules->empty() ? "" : fmt::format("    {}:\n{}", key, indented(to_yaml(*rules), 6)));
    }
  }
}

std::vector<std::string> describe_unseen(const Activity& activity) {
  std::vector<std::string> lines;
  for (const Activity::Account* account : activity.accounts()) {
    if (const std::size_t count = account->unseen.size(); count != 0) {
      lines.push_back(fmt::format(
          "{} wrote {}{}, whose content is not in the log, so what it needs for that is left out. "
          "Pass the cluster with --kubeconfig or --state, or log RBAC writes at the level "
          "RequestResponse.",
          printable(account->user), describe(account->unseen.begin()->first),
          count == 1 ? "" : " and " + count_of(count - 1, "other object")));
    }
  }
  return lines;
}

}  // namespace portcullis
