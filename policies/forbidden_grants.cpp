// An organisation's own rules, judged by effect: wildcards, groups and aggregation all count.
#include <fmt/format.h>

#include "built_in.hpp"
#include "portcullis/danger.hpp"
#include "portcullis/people.hpp"
#include "rbac/shortfall.hpp"
#include "rbac/spelling.hpp"

namespace portcullis::policies {
namespace {

/// A misspelt grant would forbid nothing.
RuleList read_grants(const Settings& list) {
  RuleList grants;
  for (const Settings& item : list.items()) {
    const RuleList grant = item.rule();
    for (const auto& [index, misspelling] : find_misspellings(grant)) {
      if (misspelling.confidence != Misspelling::Confidence::DeadHere) {
        item.fail(fmt::format("{}. {}", misspelling.problem, misspelling.advice));
      }
    }
    grants.add(grant);
  }
  return grants;
}

/// A condition that is given but empty would be taken for one that is left out.
Settings condition(const Settings& rule, std::string_view key) {
  return rule[key] ? rule.require(key) : rule[key];
}

/// One configured rule. A grant falls under it if it meets every condition that is given.
struct Prohibition {
  explicit Prohibition(const Settings& settings)
      : name(settings.require("name").text()),
        location(settings.location()),
        grants(read_grants(condition(settings, "grants"))),
        roles(condition(settings, "roles").texts()),
        subjects(condition(settings, "subjects")),
        except_subjects(settings["exceptSubjects"]),
        except_requesters(settings["exceptRequesters"]),
        namespaces(settings["namespaces"].texts()),
        except_namespaces(settings["exceptNamespaces"].texts()),
        cluster_wide(settings["clusterWide"].boolean(true)),
        namespaced(settings["namespaced"].boolean(true)),
        advice(printable(trim(settings["message"].text("Remove that grant")), longest_advice)),
        severity(settings["severity"].severity(Severity::Deny)) {
    if (settings["subjects"] && subjects.empty()) {
      settings["subjects"].fail("selects nobody; give users or groups");
    }
    if (!cluster_wide && !namespaced) {
      settings.fail("with clusterWide and namespaced both false, it forbids nothing");
    }
    const bool is_narrowed = is_about_bindings() || !except_requesters.empty() ||
                             !namespaces.empty() || !except_namespaces.empty() || !cluster_wide ||
                             !namespaced;
    if (!is_narrowed && grants.empty()) {
      settings.fail("needs grants, roles, subjects or another condition");
    }
    if (!is_narrowed && Permissions(grants).covers(full_authority().front())) {
      settings.fail(
          "a grant of * on * in * matches any permission, so this would refuse every role; to "
          "forbid roles that hold everything, write roles: [cluster-admin]");
    }
  }

  /// Whether it takes a binding to break it, and a role alone cannot.
  [[nodiscard]] bool is_about_bindings() const { return !roles.empty() || is_about_subjects(); }
  [[nodiscard]] bool is_about_subjects() const {
    return !subjects.empty() || !except_subjects.empty();
  }

  /// Whether what `writer` grants in `ns`, or cluster-wide if that is empty, falls under it.
  [[nodiscard]] bool reaches(std::string_view ns, const User* writer) const {
    const bool is_covered =
        ns.empty() ? cluster_wide
                   : namespaced && (namespaces.empty() || any_glob_match(namespaces, ns)) &&
                         !any_glob_match(except_namespaces, ns);
    return is_covered && (writer == nullptr || !except_requesters.has(*writer, ns));
  }

  [[nodiscard]] bool selects(const Subject& subject, std::string_view ns) const {
    return (subjects.empty() || subjects.has_any_of(subject, ns)) &&
           !except_subjects.has_all_of(subject, ns);
  }

  [[nodiscard]] bool names(const ObjectRef& role) const {
    return roles.empty() || any_glob_match(roles, role.name);
  }

  /// A role offends by itself if every binding that it could have falls under the rule.
  [[nodiscard]] bool forbids_wherever_bound(const ObjectRef& role, const User* writer) const {
    return is_role(role.kind) && !grants.empty() && !is_about_bindings() &&
           reaches(role.ns, writer) &&
           (!role.ns.empty() || (namespaced && namespaces.empty() && except_namespaces.empty()));
  }

  static constexpr std::size_t longest_advice = 1024;

  std::string name;
  std::string location;
  RuleList grants;
  std::vector<std::string> roles;
  People subjects;
  People except_subjects;
  People except_requesters;
  std::vector<std::string> namespaces;
  std::vector<std::string> except_namespaces;
  bool cluster_wide;
  bool namespaced;
  std::string advice;
  Severity severity;
};

std::string describe_subject(const Subject& subject) {
  return (subject.is_group ? "the group " : "") + printable(subject.name);
}

/// One write, held against one rule.
class Check {
 public:
  Check(const Prohibition& rule, const Review& review, const Change& change, Findings& findings)
      : rule_(rule), review_(review), change_(change), findings_(findings) {}

  void run() {
    if (!rule_.grants.empty()) {
      check_permissions();
    } else if (review_.object.binding != nullptr) {
      check_binding(*review_.object.binding);
    } else {
      check_bound_role();
    }
  }

 private:
  [[nodiscard]] bool selects(const Binding& binding, const Subject& subject) const {
    return rule_.reaches(binding.meta.ns, review_.user) && rule_.selects(subject, binding.meta.ns);
  }

  /// Whether a role that amounts to cluster-admin, under any name, is one of the rule's roles.
  [[nodiscard]] bool names_cluster_admin() const {
    return std::ranges::find(rule_.roles, "cluster-admin") != rule_.roles.end();
  }

  /// Enough to name each subject of a binding that the writer has to remove.
  [[nodiscard]] std::size_t most_findings() const {
    constexpr std::size_t most_subjects = 8;
    return review_.object.binding != nullptr && rule_.is_about_subjects() ? most_subjects : 1;
  }

  void check_permissions() {
    const ObjectRef& target = review_.target;
    const bool is_admin =
        names_cluster_admin() && !cluster_admin_grants(change_, {.most = 1}).empty();
    const GrantQuery query{.rules = rule_.grants,
                           .selects =
                               [&](const Binding& binding, const Subject& subject) {
                                 return (is_admin || rule_.names(binding.role)) &&
                                        selects(binding, subject);
                               },
                           .most = most_findings()};
    const auto own = rule_.forbids_wherever_bound(target, review_.user)
                         ? change_.contribution(target, target.ns, query)
                         : std::nullopt;
    auto bound = own && own->is_new ? std::vector<Grant>() : change_.grants(query);
    if (own && (bound.empty() || !bound.front().is_new)) {
      report(*own, describe_plainly(own->rules) + (target.ns.empty() ? "" : in_scope(target.ns)));
      return;
    }
    for (Grant& grant : bound) {
      report_permissions(grant);
    }
  }

  /// Whatever its role holds, and even if that does not exist yet.
  void check_binding(const Binding& binding) {
    const std::string_view ns = binding.meta.ns;
    if (!rule_.reaches(ns, review_.user)) {
      return;
    }
    Grant through{.binding = &binding, .ns = ns, .field = "roleRef"};
    std::string role = describe(binding.role);
    if (!rule_.names(binding.role)) {
      const auto admins =
          names_cluster_admin() ? cluster_admin_grants(change_, {.most = 1}) : std::vector<Grant>();
      if (admins.empty()) {
        return;
      }
      through.roles = admins.front().roles;
      role += ", which amounts to cluster-admin,";
    }
    const Binding* const old = review_.old.binding;
    const SubjectSet bound_before(
        old != nullptr && old->role == binding.role ? old->subjects : std::span<const Subject>());
    std::vector<const Subject*> selected;
    for (const Subject& subject : binding.subjects) {
      if (rule_.selects(subject, ns)) {
        selected.push_back(&subject);
      }
    }
    std::ranges::stable_partition(selected, [&](auto* s) { return !bound_before.includes(*s); });
    selected.resize(std::min(selected.size(), most_findings()));
    for (const Subject* subject : selected) {
      Grant grant = through;
      grant.subject = subject;
      grant.is_new = !bound_before.includes(*subject);
      point_at_subject(grant);
      report(grant,
             fmt::format("binding {} to {}{}", role, describe_subject(*subject), in_scope(ns)));
    }
  }

  /// A binding that predates the rule may stay, but must not come to give more. One that arrives
  /// with the role answers for itself.
  void check_bound_role() {
    const GrantQuery query{.selects =
                               [&](const Binding& binding, const Subject& subject) {
                                 return selects(binding, subject) &&
                                        (rule_.roles.empty() || !rule_.names(binding.role)) &&
                                        existed_before(binding, subject);
                               },
                           .most = 1};
    std::vector<Grant> grants;
    if (rule_.roles.empty()) {
      grants = change_.gained(query);
    } else if (names_cluster_admin()) {
      grants = cluster_admin_grants(change_, query);
    }
    if (!grants.empty() && grants.front().is_new) {
      report_permissions(grants.front());
    }
  }

  [[nodiscard]] bool existed_before(const Binding& binding, const Subject& subject) const {
    // The API server sends one write at a time, so any binding was admitted without this role.
    if (review_.authorized) {
      return true;
    }
    // The binding may have reached the subject through a wider group until now.
    const std::string name(subject.name);
    const NamedUser member = subject.is_group
                                 ? NamedUser("", {name, std::string(service_accounts_group.name)})
                                 : NamedUser(name);
    const auto bindings = change_.before().bindings_of(member.user(), binding.meta.ns);
    WorkBudget::spend(bindings.size());
    return std::ranges::find(bindings, binding.ref(), &Binding::ref) != bindings.end();
  }

  void point_at_subject(Grant& grant) const {
    if (rule_.is_about_subjects()) {
      grant.field = indexed(
          "subjects", static_cast<std::size_t>(grant.subject - grant.binding->subjects.data()));
    }
  }

  void report_permissions(Grant& grant) {
    const std::string rules = describe_plainly(grant.rules);
    const std::string receiver =
        rule_.is_about_subjects() ? " to " + describe_subject(*grant.subject) : "";
    if (review_.object.binding != nullptr) {
      point_at_subject(grant);
      report(grant, fmt::format("{}, which {} would grant{}{}", rules,
                                describe(grant.binding->role), receiver, in_scope(grant.ns)));
      return;
    }
    // A role's writer may have no right to read its bindings, or to know where they are.
    report(grant,
           fmt::format("{}, which a binding of this role would grant{}", rules,
                       grant.ns == review_.target.ns ? in_scope(grant.ns) : " in a namespace"));
    findings_.back().privileged_detail =
        fmt::format("{} would grant it{}.", describe(grant.binding->ref()), receiver);
  }

  void report(const Grant& grant, std::string_view what) {
    const bool depends_on_writer = review_.user == nullptr && !rule_.except_requesters.empty();
    Finding& finding = findings_.emplace_back(finding_about(
        grant, rule_.severity,
        fmt::format("{} forbids {}{}", printable(rule_.name), what,
                    depends_on_writer ? ", unless one of its exceptRequesters writes it" : ""),
        {{rule_.advice}}));
    finding.rule = rule_.name;
  }

  const Prohibition& rule_;
  const Review& review_;
  const Change& change_;
  Findings& findings_;
};

class ForbiddenGrants final : public Policy {
 public:
  explicit ForbiddenGrants(const Settings& settings) {
    for (const Settings& rule : settings["rules"].items()) {
      prohibitions_.emplace_back(rule);
    }
  }

  void evaluate(const Review& review, const Facts& facts, Findings& findings) const override {
    for (const Prohibition& rule : prohibitions_) {
      Check(rule, review, facts.change, findings).run();
    }
  }

  /// What loading could not tell, for want of a cluster.
  [[nodiscard]] std::vector<std::string> unused_settings(const Facts& facts) const override {
    std::vector<std::string> lines;
    for (const Prohibition& rule : prohibitions_) {
      for (const auto& [index, misspelling] : find_misspellings(rule.grants, facts, false)) {
        lines.push_back(fmt::format("{}: in {}, {}. {}", rule.location, printable(rule.name),
                                    misspelling.problem, misspelling.advice));
      }
    }
    return lines;
  }

 private:
  std::vector<Prohibition> prohibitions_;
};

}  // namespace

PolicyDefinition forbidden_grants() {
  return {.name = "forbidden-grants",
          .summary =
              "Denies, or warns about, the grants that the administrator's own rules forbid. "
              "There are none by default.",
          .kinds = rbac_kinds,
          .make = make_policy<ForbiddenGrants>};
}

}  // namespace portcullis::policies
