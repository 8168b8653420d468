#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <vector>

#include "rbac/question.hpp"
#include "rbac/reach.hpp"

namespace portcullis {

/// One subject that can do what was asked, and how.
struct Answer {
  Subject subject;
  /// Empty if it holds the permission, unless the question is who is cluster-admin.
  Route route{};
  /// Who holds the permission at the end of the route, and by which bindings. There are none if the
  /// route's last step gives the permission.
  Subject holder{};
  std::vector<const Binding*> bindings{};
};

/// How many subjects would lose their last certain route to cluster-admin without a binding.
struct Cut {
  const Binding* binding;
  std::size_t subjects;
};

/// Every step that anyone can take, for questions about the whole cluster. Building it and each
/// question take time in proportion to the cluster. Answers refer to it.
class AccessMap {
 public:
  enum class Steps : std::uint8_t { None, Certain, Possible };

  AccessMap(const Rbac& rbac, Steps steps);

  /// Certain answers first, then the nearest. Those who can only as members of a crowd are left
  /// out.
  [[nodiscard]] std::vector<Answer> who_can(const Question& question) const;
  [[nodiscard]] std::vector<Answer> administrators() const;
  /// The best few among the bindings on the routes of the administrators that `count`.
  [[nodiscard]] std::vector<Cut> best_cuts(const std::function<bool(const Subject&)>& counts) const;

 private:
  struct Node {
    Target target;
    std::vector<Edge> edges{};
    /// Where its predecessors start in `links_`, and how many there are.
    std::uint32_t first_link = 0;
    std::uint32_t link_count = 0;
  };
  /// A node, and the position of its edge that leads to another.
  struct Link {
    std::uint32_t from;
    std::uint32_t edge;
  };
  /// A node's first edge on its shortest way to a goal.
  struct Way {
    bool exists = false;
    const Edge* edge = nullptr;
    std::size_t next = 0;
  };
  using Holdings = boost::unordered_flat_map<std::size_t, std::vector<const Binding*>>;

  std::size_t add(const Target& target);
  /// `heads` has the node that each edge leads to, in the order of the nodes and of their edges.
  void link_backwards(std::span<const std::uint32_t> heads);
  [[nodiscard]] std::span<const Link> predecessors(std::size_t node) const;
  [[nodiscard]] std::vector<Way> ways_to(const std::vector<std::size_t>& goals) const;
  [[nodiscard]] std::vector<Answer> answers(const std::vector<Way>& ways,
                                            const Holdings& holdings) const;
  [[nodiscard]] std::vector<bool> administrators_without(
      const Binding& binding, const std::vector<std::size_t>& users) const;

  Reach reach_;
  Steps steps_;
  /// Cluster-admin, then the subjects that bindings name, then the rest.
  std::vector<Node> nodes_;
  std::vector<Link> links_;
  std::size_t subject_count_ = 0;
  boost::unordered_flat_map<Target, std::size_t> positions_;
};

}  // namespace portcullis
