#include "rbac/access_map.hpp"

#include <queue>

namespace portcullis {
namespace {

using Type = Target::Type;

constexpr std::size_t admin_node = 0;

using NodesByBinding = boost::unordered_flat_map<const Binding*, std::vector<std::size_t>>;

/// Lists `node` under each binding that a step rests on, once if nodes come one after another.
void note_bindings(const Route& route, std::size_t node, NodesByBinding& lists) {
  for (const RouteStep& step : route) {
    for (const Witness& witness : step.witnesses) {
      if (auto& nodes = lists[witness.binding]; nodes.empty() || nodes.back() != node) {
        nodes.push_back(node);
      }
    }
  }
}

}  // namespace

AccessMap::AccessMap(const Rbac& rbac, Steps steps)
    : reach_(rbac, {.possible = steps == Steps::Possible, .exhaustive = true}), steps_(steps) {
  // Roles and sets of accounts are nodes too, but fewer.
  nodes_.reserve(2 * reach_.subjects().size());
  positions_.reserve(reach_.subjects().size());
  add(cluster_admin);
  for (const Subject& subject : reach_.subjects()) {
    add(Target::of(subject));
  }
  subject_count_ = nodes_.size() - 1;
  std::vector<std::uint32_t> heads;
  // NOLINTNEXTLINE(modernize-loop-convert): the loop adds nodes.
  for (std::size_t from = 0; from < nodes_.size(); ++from) {
    auto edges = reach_.edges_from(nodes_[from].target);
    if (steps == Steps::None) {
      std::erase_if(edges, [](const Edge& edge) { return length(edge.steps) != 0; });
    }
    for (const Edge& edge : edges) {
      heads.push_back(static_cast<std::uint32_t>(add(edge.to)));
    }
    nodes_[from].edges = std::move(edges);
  }
  link_backwards(heads);
}

void AccessMap::link_backwards(std::span<const std::uint32_t> heads) {
  for (const std::uint32_t head : heads) {
    ++nodes_[head].link_count;
  }
  std::uint32_t start = 0;
  for (Node& node : nodes_) {
    node.first_link = start;
    start += std::exchange(node.link_count, 0);
  }
  links_.resize(heads.size());
  auto head = heads.begin();
  for (std::uint32_t from = 0; from < nodes_.size(); ++from) {
    for (std::uint32_t edge = 0; edge < nodes_[from].edges.size(); ++edge) {
      Node& to = nodes_[*head++];
      links_[to.first_link + to.link_count++] = {from, edge};
    }
  }
}

std::span<const AccessMap::Link> AccessMap::predecessors(std::size_t node) const {
  return std::span(links_).subspan(nodes_[node].first_link, nodes_[node].link_count);
}

std::size_t AccessMap::add(const Target& target) {
  const auto [known, is_new] = positions_.emplace(target, nodes_.size());
  if (is_new) {
    nodes_.push_back({target});
  }
  return known->second;
}

std::vector<AccessMap::Way> AccessMap::ways_to(const std::vector<std::size_t>& goals) const {
  struct Candidate {
    bool is_uncertain;
    std::size_t length;
    /// A subject's own grant is a better answer than its group's.
    bool joins_group;
    std::size_t node;
    /// A step straight to cluster-admin, whose node is the first, relies on nobody else.
    std::size_t next;
    std::size_t edge;

    auto operator<=>(const Candidate&) const = default;
  };
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue;
  std::vector<Way> ways(nodes_.size());
  const auto offer_predecessors = [&](std::size_t node, bool is_uncertain, std::size_t so_far) {
    for (const auto& [from, index] : predecessors(node)) {
      if (const Route& steps = nodes_[from].edges[index].steps; !ways[from].exists) {
        queue.push({is_uncertain || !is_certain(steps), so_far + length(steps), steps.empty(), from,
                    node, index});
      }
    }
  };
  for (const std::size_t goal : goals) {
    ways[goal].exists = true;
  }
  for (const std::size_t goal : goals) {
    offer_predecessors(goal, false, 0);
  }
  while (!queue.empty()) {
    const Candidate best = queue.top();
    queue.pop();
    if (!ways[best.node].exists) {
      ways[best.node] = {true, &nodes_[best.node].edges[best.edge], best.next};
      offer_predecessors(best.node, best.is_uncertain, best.length);
    }
  }
  return ways;
}

std::vector<Answer> AccessMap::answers(const std::vector<Way>& ways,
                                       const Holdings& holdings) const {
  std::vector<Answer> found;
  for (std::size_t start = 1; start <= subject_count_; ++start) {
    const Edge* const first = ways[start].edge;
    if (!ways[start].exists ||
        (first != nullptr && first->steps.empty() && is_crowd(first->to.subject()))) {
      continue;
    }
    Answer& answer = found.emplace_back(Answer{nodes_[start].target.subject()});
    std::size_t node = start;
    for (; ways[node].edge != nullptr; node = ways[node].next) {
      extend(answer.route, *ways[node].edge);
    }
    if (const auto held = holdings.find(node); held != holdings.end()) {
      answer.holder = nodes_[node].target.subject();
      answer.bindings = held->second;
    }
  }
  std::ranges::stable_sort(found, {}, [](const Answer& answer) {
    return std::pair(!is_certain(answer.route), length(answer.route));
  });
  return found;
}

std::vector<Answer> AccessMap::who_can(const Question& question) const {
  const Rbac& rbac = reach_.rbac();
  boost::unordered_flat_map<const Role*, bool> verdicts;
  const auto allows = [&](const Role* role) {
    const auto [known, is_new] = verdicts.emplace(role, false);
    return known->second =
               is_new ? role != nullptr && question.is_allowed_by(*role) : known->second;
  };
  auto bindings = rbac.bindings_in("");
  if (!question.ns.empty()) {
    std::ranges::copy(rbac.bindings_in(question.ns), std::back_inserter(bindings));
  }
  std::erase_if(bindings,
                [&](const Binding* binding) { return !allows(rbac.role(binding->role)); });
  std::ranges::sort(bindings, {}, &Binding::ref);

  Holdings holdings;
  for (const auto& [binding, subject] : holders_of(bindings)) {
    auto& held = holdings[positions_.at(Target::of(*subject))];
    if (held.empty() || held.back() != binding) {
      held.push_back(binding);
    }
  }
  std::vector<std::size_t> goals;
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    const Target& target = nodes_[node].target;
    const bool in_scope =
        target.ns.empty() ||
        (!question.ns.empty() && (target.ns == question.ns || target.ns == every_namespace));
    if (holdings.contains(node) || (in_scope && target.type == Type::Everything) ||
        (in_scope && target.type == Type::Role && allows(target.role))) {
      goals.push_back(node);
    }
  }
  auto found = answers(ways_to(goals), holdings);
  if (steps_ == Steps::None) {
    // Every verb on every resource is as good as cluster-admin, yet it includes no URL.
    std::erase_if(found, [](const Answer& answer) {
      return answer.bindings.empty() && answer.subject != masters_group;
    });
  }
  return found;
}

std::vector<Answer> AccessMap::administrators() const { return answers(ways_to({admin_node}), {}); }

/// `users` are the nodes with an edge that rests on the binding. Theirs are worked out again, since
/// another binding may give the same step.
std::vector<bool> AccessMap::administrators_without(const Binding& binding,
                                                    const std::vector<std::size_t>& users) const {
  const RbacWith without(reach_.rbac(), binding.ref(), {});
  Reach reach(without, {.exhaustive = true});
  std::vector<bool> is_user(nodes_.size());
  boost::unordered_flat_map<std::size_t, std::vector<std::size_t>> new_predecessors;
  for (const std::size_t user : users) {
    is_user[user] = true;
    for (const Edge& edge : reach.edges_from(nodes_[user].target)) {
      // A step that a wider one had hidden leads to a target that the map lacks.
      const auto known = positions_.find(edge.to);
      if (known != positions_.end()) {
        new_predecessors[known->second].push_back(user);
      } else if (Reach(without).route_to_admin(nodes_[user].target.subject())) {
        new_predecessors[admin_node].push_back(user);
      }
    }
  }
  std::vector<bool> reaches(nodes_.size());
  std::vector<std::size_t> queue;
  const auto arrive = [&](std::size_t node) {
    if (!reaches[node]) {
      reaches[node] = true;
      queue.push_back(node);
    }
  };
  for (arrive(admin_node); !queue.empty();) {
    const std::size_t node = queue.back();
    queue.pop_back();
    for (const auto& [from, index] : predecessors(node)) {
      if (!is_user[from] &&
          (steps_ != Steps::Possible || is_certain(nodes_[from].edges[index].steps))) {
        arrive(from);
      }
    }
    if (const auto more = new_predecessors.find(node); more != new_predecessors.end()) {
      std::ranges::for_each(more->second, arrive);
    }
  }
  return reaches;
}

std::vector<Cut> AccessMap::best_cuts(const std::function<bool(const Subject&)>& counts) const {
  // A binding can cut off only those whose shortest route it is on.
  NodesByBinding at_stake;
  for (const Answer& answer : administrators()) {
    if (is_certain(answer.route) && counts(answer.subject)) {
      note_bindings(answer.route, positions_.at(Target::of(answer.subject)), at_stake);
    }
  }
  std::vector<Cut> cuts;
  for (const auto& [binding, nodes] : at_stake) {
    if (binding != nullptr && std::ranges::any_of(binding->subjects, counts)) {
      cuts.push_back({binding, nodes.size()});
    }
  }
  const auto keep_best = [&](std::size_t count) {
    std::ranges::sort(cuts, {},
                      [](const Cut& cut) { return std::pair(~cut.subjects, cut.binding->ref()); });
    cuts.resize(std::min(count, cuts.size()));
  };
  constexpr std::size_t most_tried = 50;
  constexpr std::size_t most_shown = 10;
  keep_best(most_tried);

  NodesByBinding users;
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    for (const Edge& edge : nodes_[node].edges) {
      note_bindings(edge.steps, node, users);
    }
  }
  for (Cut& cut : cuts) {
    const auto remaining = administrators_without(*cut.binding, users.at(cut.binding));
    cut.subjects = static_cast<std::size_t>(std::ranges::count_if(
        at_stake.at(cut.binding), [&](std::size_t node) { return !remaining[node]; }));
  }
  std::erase_if(cuts, [](const Cut& cut) { return cut.subjects == 0; });
  keep_best(most_shown);
  return cuts;
}

}  // namespace portcullis
