#include "admission/pending_writes.hpp"

#include "rbac/versions.hpp"

namespace portcullis {
namespace {

constexpr auto never = Clock::time_point::min();

/// With its entries in the indexes.
std::size_t cost_of(const Object& object) {
  constexpr std::size_t per_object = 1024;
  constexpr std::size_t per_index_entry = 384;
  const std::size_t entries =
      object.role != nullptr ? object.role->labels.size() : object.binding->subjects.size();
  return size_of(object) + per_object + (per_index_entry * entries);
}

}  // namespace

std::string_view tenant_of(const User& user) {
  const std::string_view ns = service_account_namespace(user.name);
  return ns.empty() ? user.name : user.name.substr(0, service_account_prefix.size() + ns.size());
}

PendingWrites::Turn::Turn(PendingWrites& pending, const Review& review, bool writes)
    : pending_(pending) {
  // An update that changes nothing sends no event, and needs none.
  const bool changes = writes && !same_content(review.object, review.old);
  const std::scoped_lock lock(pending.mutex_);
  earlier_ = pending.versions_;
  if (changes) {
    write_ = pending.enter(review);
    found_no_room_ = write_ == nullptr;
  }
}

PendingWrites::Turn::~Turn() {
  if (write_ == nullptr) {
    return;
  }
  const std::scoped_lock lock(pending_.mutex_);
  write_->admitted = std::max(write_->admitted, admitted_);
  --write_->turns;
  if (write_->admitted == never) {
    pending_.forget(ObjectName(write_->object.ref()).ref(), [](const Write&) { return false; });
  }
}

PendingWrites::Write* PendingWrites::enter(const Review& review) {
  const Metadata& meta = meta_of(review.object);
  const std::string_view requester = tenant_of(*review.user);
  auto same_name = writes_.find(review.target);
  std::size_t own_versions = 0;
  if (same_name != writes_.end()) {
    for (Write& write : same_name->second) {
      if (same_content(write.object.view(), review.object)) {
        const Metadata& first = write.object.meta();
        write.is_recognisable = write.is_recognisable && first.incarnation == meta.incarnation &&
                                first.resource_version == meta.resource_version;
        ++write.turns;
        return &write;
      }
      own_versions += write.requester == requester ? 1U : 0U;
    }
  }

  // Nobody may hold more than is left, so there is always room for someone else.
  const std::size_t bytes = cost_of(review.object);
  const std::size_t* const held = find_in(bytes_by_requester_, requester);
  if ((held == nullptr ? 0 : *held) + (2 * bytes) > free_bytes_ ||
      own_versions >= most_versions_per_requester) {
    return nullptr;
  }
  Write write{.object = copy_of(review.object),
              .requester = std::string(requester),
              .bytes = bytes,
              .is_update = static_cast<bool>(review.old),
              .turns = 1};
  Versions& versions = edit_versions();
  while (write.store < versions.size() && versions[write.store].contains(review.target)) {
    ++write.store;
  }
  versions.resize(std::max(versions.size(), write.store + 1));
  versions[write.store].put(write.object);
  free_bytes_ -= bytes;
  bytes_by_requester_[write.requester] += bytes;
  ++count_;
  if (same_name == writes_.end()) {
    same_name = writes_.emplace(ObjectName(review.target), Writes()).first;
  }
  return &same_name->second.emplace_back(std::move(write));
}

PendingWrites::Versions& PendingWrites::edit_versions() {
  const auto next = std::make_shared<Versions>(*versions_);
  versions_ = next;
  return *next;
}

template <typename Predicate>
void PendingWrites::forget(const ObjectRef& object, const Predicate& is_over) {
  const auto same_name = writes_.find(object);
  if (same_name == writes_.end()) {
    return;
  }
  Writes& writes = same_name->second;
  for (auto write = writes.begin(); write != writes.end();) {
    write->admitted = is_over(*write) ? never : write->admitted;
    if (write->admitted != never || write->turns != 0) {
      ++write;
      continue;
    }
    Versions& versions = edit_versions();
    versions[write->store].erase(object);
    while (!versions.empty() && versions.back().empty()) {
      versions.pop_back();
    }
    free_bytes_ += write->bytes;
    std::size_t& held = bytes_by_requester_[write->requester];
    held -= write->bytes;
    if (held == 0) {
      bytes_by_requester_.erase(write->requester);
    }
    --count_;
    write = writes.erase(write);
  }
  if (writes.empty()) {
    writes_.erase(same_name);
  }
}

void PendingWrites::observe(const StoredObject& object, bool deleted) {
  const Metadata& seen = object.meta();
  const std::scoped_lock lock(mutex_);
  forget(object.ref(), [&](const Write& write) {
    const Metadata& written = write.object.meta();
    return write.is_recognisable && written.incarnation == seen.incarnation &&
           (deleted || !write.is_update || is_later(seen, written));
  });
}

void PendingWrites::expire(Clock::time_point as_of) {
  const auto is_old = [&](const Write& write) { return write.admitted + longest_write <= as_of; };
  const std::scoped_lock lock(mutex_);
  std::vector<ObjectName> names;
  for (const auto& [name, writes] : writes_) {
    if (std::ranges::any_of(writes, is_old)) {
      names.push_back(name);
    }
  }
  for (const ObjectName& name : names) {
    forget(name.ref(), is_old);
  }
}

std::size_t PendingWrites::size() const {
  const std::scoped_lock lock(mutex_);
  return count_;
}

}  // namespace portcullis
