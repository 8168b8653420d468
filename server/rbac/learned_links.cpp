#include "rbac/learned_links.hpp"

#include "rbac/chain.hpp"
#include "rbac/name_patterns.hpp"

namespace portcullis {
namespace {

/// The namespaces in which roles of each name were written.
using Sightings = std::map<std::string_view, std::set<std::string_view>>;

/// A grantor, which may hold "{namespace}", and the kind of role.
using Writer = std::pair<std::string, Kind>;

class LinkLearner {
 public:
  explicit LinkLearner(const Activity& activity) {
    for (const Activity::Account* account : activity.accounts()) {
      const std::string_view home = service_account_namespace(account->user);
      for (const ObjectRef& role : account->roles) {
        const bool at_home = !home.empty() && role.ns == home;
        add({at_home ? in_any_namespace(account->user) : std::string(account->user), role.kind},
            role);
      }
    }
    for (const ObjectRef& role : activity.other_roles()) {
      add({"", role.kind}, role);
    }
    for (const auto& [kind, names] : all_names_) {
      indexes_.emplace(kind, names);
    }
  }

  [[nodiscard]] std::set<LearnedLink> links() const {
    std::set<LearnedLink> links;
    for (const auto& [writer, sightings] : written_) {
      // A link cannot name a user with a star in its name.
      if (!writer.first.empty() && writer.first.find('*') == std::string::npos) {
        add_links(writer, sightings, links);
      }
    }
    return links;
  }

 private:
  void add(const Writer& writer, const ObjectRef& role) {
    // A link would take a star in a role's name for a glob.
    if (role.name.find('*') == std::string_view::npos) {
      written_[writer][role.name].insert(role.ns);
    }
    all_names_[role.kind].insert(role.name);
  }

  void add_links(const Writer& writer, const Sightings& sightings,
                 std::set<LearnedLink>& links) const {
    const auto add_link = [&](std::string_view name, const std::set<std::string_view>& seen_in) {
      const std::string ns(seen_in.size() == 1 ? *seen_in.begin() : "*");
      links.insert({seen_in.size() == 1 ? with_namespace(writer.first, ns) : writer.first,
                    writer.second, ns, std::string(name)});
    };
    // A name that recurs is no variable.
    std::set<std::string_view> seen_once;
    for (const auto& [name, seen_in] : sightings) {
      if (seen_in.size() == 1) {
        seen_once.insert(name);
      } else {
        add_link(name, seen_in);
      }
    }
    const NameIndex& index = indexes_.at(writer.second);
    const auto matches_anothers = [&](std::string_view glob) {
      return std::ranges::any_of(index.candidates(glob), [&](std::string_view name) {
        return glob_match(glob, name) && !sightings.contains(name);
      });
    };
    for (const std::string& pattern : name_patterns(seen_once, matches_anothers)) {
      if (const auto exact = sightings.find(pattern); exact != sightings.end()) {
        add_link(pattern, exact->second);
        continue;
      }
      std::set<std::string_view> seen_in;
      for (const std::string_view name : index.candidates(pattern)) {
        if (seen_once.contains(name) && glob_match(pattern, name)) {
          seen_in.insert(*sightings.at(name).begin());
        }
      }
      add_link(pattern, seen_in);
    }
  }

  std::map<Writer, Sightings> written_;
  std::map<Kind, std::set<std::string_view>> all_names_;
  std::map<Kind, NameIndex> indexes_;
};

}  // namespace

std::set<LearnedLink> learn_links(const Activity& activity) {
  return LinkLearner(activity).links();
}

}  // namespace portcullis
