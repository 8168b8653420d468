#include "sources/kube/large_objects.hpp"

#include "rbac/versions.hpp"

namespace portcullis {
namespace {

std::size_t bytes_with_indexes(const StoredObject& object) {
  constexpr std::size_t per_subject = 256;
  const std::size_t size = size_of(object.view());
  return object.role ? 2 * size : size + (per_subject * object.binding->subjects.size());
}

StoredObject with_rules(const Role& role, Rules rules) {
  const Role changed{
      .meta = role.meta, .rules = rules, .labels = role.labels, .aggregates = role.aggregates};
  return copy_of({.role = &changed});
}

StoredObject with_subjects(Binding binding, std::span<const Subject> subjects) {
  binding.subjects = subjects;
  return copy_of({.binding = &binding});
}

std::vector<Subject> distinct(std::span<const Subject> all) {
  std::vector<Subject> subjects(all.begin(), all.end());
  std::ranges::sort(subjects, {},
                    [](const Subject& each) { return std::pair(each.is_group, each.name); });
  subjects.erase(std::ranges::unique(subjects).begin(), subjects.end());
  return subjects;
}

StoredObject without_repeats(const StoredObject& object) {
  return object.role ? with_rules(*object.role, compact(object.role->rules))
                     : with_subjects(*object.binding, distinct(object.binding->subjects));
}

}  // namespace

class LargeObjects::Counted {
 public:
  /// The caller holds the usage's lock.
  Counted(StoredObject counted, std::size_t bytes, std::shared_ptr<Usage> usage)
      : object(std::move(counted)), bytes_(bytes), usage_(std::move(usage)) {
    usage_->by_namespace[std::string(object.meta().ns)] += bytes_;
    usage_->total += bytes_;
  }
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;

  ~Counted() {
    const std::scoped_lock lock(usage_->mutex);
    usage_->total -= bytes_;
    const auto used = usage_->by_namespace.find(object.meta().ns);
    used->second -= bytes_;
    if (used->second == 0) {
      usage_->by_namespace.erase(used);
    }
  }

  StoredObject object;

 private:
  std::size_t bytes_;
  std::shared_ptr<Usage> usage_;
};

StoredObject LargeObjects::keep(const StoredObject& object) {
  // Aggregation needs every ClusterRole, and only a cluster's administrators write those.
  const std::string_view ns = object.meta().ns;
  if (ns.empty() || bytes_with_indexes(object) <= ordinary_bytes) {
    return object;
  }
  StoredObject reduced = without_repeats(object);
  const std::size_t bytes = bytes_with_indexes(reduced);
  if (bytes <= ordinary_bytes) {
    return reduced;
  }
  const std::scoped_lock lock(usage_->mutex);
  const std::size_t* const used = find_in(usage_->by_namespace, ns);
  if (usage_->total + bytes > limits_.total ||
      (used == nullptr ? 0 : *used) + bytes > limits_.per_namespace) {
    return {};
  }
  const auto counted = std::make_shared<Counted>(std::move(reduced), bytes, usage_);
  const Object view = counted->object.view();
  return object.role ? StoredObject{.role = {counted, view.role}}
                     : StoredObject{.binding = {counted, view.binding}};
}

std::size_t LargeObjects::bytes() const {
  const std::scoped_lock lock(usage_->mutex);
  return usage_->total;
}

Outline::Outline(const StoredObject& object) {
  if (object.role) {
    at_least = with_rules(*object.role, {});
    at_most = with_rules(*object.role, full_authority().first(1));
    return;
  }
  // Its crowds are kept as they are: were everyone to stand in for its subjects, no ClusterRole
  // that it names could ever be widened.
  constexpr std::size_t most_others = 32;
  std::vector<Subject> subjects = distinct(object.binding->subjects);
  std::erase_if(subjects, [](const Subject& each) { return each.name.size() > 2 * longest_name; });
  const auto others = std::ranges::stable_partition(subjects, is_crowd);
  subjects.resize(subjects.size() - (others.size() - std::min(others.size(), most_others)));
  at_least = with_subjects(*object.binding, subjects);
  at_most = at_least;
}

}  // namespace portcullis
