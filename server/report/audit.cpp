#include "report/audit.hpp"

#include "admission/decode.hpp"

namespace portcullis {

void audit(const Evaluator& evaluator, Cluster& cluster, const AuditVisitor& visit) {
  const RbacStore& rbac = evaluator.snapshot.rbac;
  std::vector<StoredObject> objects;
  for (const Kind kind :
       {Kind::ClusterRole, Kind::ClusterRoleBinding, Kind::Role, Kind::RoleBinding}) {
    std::ranges::move(rbac.list(kind), std::back_inserter(objects));
  }
  // In the order that they lie in memory, since a large cluster does not fit the CPU's caches.
  std::ranges::sort(objects, {}, [](const StoredObject& each) { return &each.meta(); });
  std::size_t done = 0;
  bool wanted = true;
  const auto submit = [&](const Review& review) {
    constexpr std::chrono::seconds time_for_each{10};
    wanted = wanted && visit(review, evaluator.by(Clock::now() + time_for_each, review), done,
                             objects.size());
  };

  for (const StoredObject& object : objects) {
    ++done;
    Review review{.target = object.ref(), .object = object.view()};
    // An aggregate's rules are reported at the roles that they come from, where they can be fixed.
    std::optional<Role> as_written;
    if (object.role && !object.role->aggregates.empty() &&
        !sources_of(*object.role, rbac).empty()) {
      as_written.emplace(*object.role).rules = {};
      review.object.role = &*as_written;
    }
    submit(review);
  }
  if (wanted) {
    cluster.each_hosted_cluster([&](Json object) {
      submit(
          {.target = identify(object, {.kind = Kind::HostedCluster}), .object = {.json = object}});
    });
  }
}

}  // namespace portcullis
