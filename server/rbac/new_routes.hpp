#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "portcullis/change.hpp"
#include "rbac/reach.hpp"

namespace portcullis {

/// A route that a write opens.
struct NewRoute {
  Subject subject;
  /// The namespace of the RoleBinding that it starts from; empty if it starts cluster-wide.
  std::string_view ns;
  Route route;
};

struct Gain {
  RuleList rules;
  /// They come from a large role, and are only an example of what it gives.
  bool is_example = false;
};

/// What an outsider gains beyond a namespace by becoming one of its accounts.
struct Spill {
  NewRoute way_in;
  /// The account, and the binding that it has outside its namespace.
  Holder account{};
  Gain gain;
};

/// The routes that one write opens. The search starts at those who gain from the written object. It
/// goes forwards to see where they arrive, and only then backwards to whoever can become them.
///
/// Among several writes, as in a bundle or an audit, a route belongs to the binding that starts it
/// if that is one of them, so that it is not reported at every object that it passes.
class NewRoutes {
 public:
  using Filter = std::function<bool(const Subject&)>;

  /// Both must outlive this, and this its results.
  NewRoutes(const Review& review, const Change& change);

  /// Up to `most` of those who reach cluster-admin and did not before. Subjects that do not `count`
  /// are only passed through, and so are, with `only_from_namespaces`, those whose cluster-wide
  /// grants would do.
  std::vector<NewRoute> to_admin(const Filter& counts, bool only_from_namespaces, std::size_t most);
  std::optional<Spill> spill(const Filter& counts);

  /// A binding on the route, other than the written one, that the route's subject cannot do
  /// without.
  std::optional<Holder> cut(const NewRoute& opened);

 private:
  struct Start {
    Subject subject;
    std::string_view ns;
  };

  bool changes_steps();
  bool may_give_step(const Binding& binding);
  [[nodiscard]] bool existed(const Holder& holder) const;
  [[nodiscard]] bool is_judged_elsewhere(const Holder& holder) const;
  [[nodiscard]] bool passes_written_object(const Route& route) const;
  [[nodiscard]] std::vector<Holder> receivers() const;
  void add_starts(std::vector<Holder> holders, std::optional<std::string_view> ns,
                  std::vector<Start>& starts) const;
  void add_binders(const Role& role, std::vector<Start>& starts) const;
  void add_members(const Start& group, std::vector<Start>& starts);
  void add_predecessors(const Subject& subject, std::vector<Start>& starts);
  std::vector<Start> gainers();
  std::optional<Route> route_of(const Start& start);
  std::optional<Spill> spill_from(const Start& outsider, std::span<const Holder> accounts);

  const Review& review_;
  const Rbac& was_;
  const Rbac& is_;
  Reach before_;
  Reach after_;
  /// Whether the written role, or the bound one, gives what it did not of a certain step.
  bool changes_steps_;
};

}  // namespace portcullis
