#include "sources/kube/live_cluster.hpp"

#include <fmt/format.h>

#include "admission/decode.hpp"
#include "base/http_status.hpp"
#include "base/log.hpp"
#include "sources/http/url.hpp"

namespace portcullis {
namespace {

using namespace std::chrono_literals;

constexpr auto longest_list = 1h;

constexpr std::array rbac_kind_list{Kind::ClusterRole, Kind::ClusterRoleBinding, Kind::Role,
                                    Kind::RoleBinding};

}  // namespace

/// Decodes on the watch's thread, and holds the writers' lock only to apply the result.
class LiveCluster::RbacSink final : public Watch::Sink {
 public:
  RbacSink(LiveCluster& cluster, Kind kind) : cluster_(cluster), kind_(kind) {}

  void list_started() override {
    listed_ = {};
    changed_in_list_ = {};
    uncached_in_list_ = {};
  }

  void listed(Json object) override {
    // Reusing what has not changed keeps a second list from doubling the memory.
    const auto snapshot = cluster_.snapshot();
    const ObjectRef ref = identify(object, {.kind = kind_});
    const StoredObject known = snapshot->rbac.find(ref);
    const bool current =
        known && known.meta().resource_version == object.at("metadata.resourceVersion").text();
    const Event event = current ? Event{known, snapshot->uncached.find(ref)} : to_event(object);
    listed_.push_back(event.object);
    if (event.at_most) {
      uncached_in_list_.push_back(event.at_most);
    }
    if (!current && is_relist_) {
      changed_in_list_.push_back(event.object);
    }
  }

  void list_finished() override {
    StoredWrites writes = cluster_.edit([this](Snapshot& next) {
      next.rbac.replace(kind_, std::nullopt, listed_);
      next.uncached.replace(kind_, std::nullopt, std::exchange(uncached_in_list_, {}));
    });
    for (const StoredObject& object : std::exchange(listed_, {})) {
      cluster_.pending_writes_.observe(object, false);
    }
    report(std::move(writes), std::exchange(changed_in_list_, {}));
    is_relist_ = true;
  }

  void changed(Json object) override { events_.push_back(to_event(object)); }
  void deleted(Json object) override {
    events_.push_back(
        {Outline(decode_stored(object, {.kind = kind_})).at_least, StoredObject(), false});
  }

  void flush(const Reflector::Progress& progress) override {
    const bool progressed = std::exchange(progress_, progress) != progress;
    if (events_.empty() && !progressed) {
      return;
    }
    StoredWrites writes = cluster_.edit([&](Snapshot& next) {
      for (const Event& event : events_) {
        if (event.exists) {
          next.rbac.put(event.object);
        } else {
          next.rbac.erase(event.object.ref());
        }
        if (event.at_most) {
          next.uncached.put(event.at_most);
        } else {
          next.uncached.erase(event.object.ref());
        }
      }
      cluster_.progress_.at(static_cast<std::size_t>(kind_)) = progress;
    });
    std::vector<StoredObject> stored;
    for (const Event& event : std::exchange(events_, {})) {
      cluster_.pending_writes_.observe(event.object, !event.exists);
      if (event.exists) {
        stored.push_back(event.object);
      }
    }
    if (progressed) {
      cluster_.pending_writes_.expire(writes.after->freshness.as_of);
    }
    report(std::move(writes), std::move(stored));
  }

 private:
  struct Event {
    StoredObject object;
    /// Set if the object is too large to cache, and `object` is only its outline.
    StoredObject at_most{};
    bool exists = true;
  };

  Event to_event(Json object) {
    const StoredObject whole = decode_stored(object, {.kind = kind_});
    if (StoredObject kept = cluster_.large_objects_.keep(whole)) {
      return {std::move(kept)};
    }
    log::write(log::Level::Warn, "too large to cache", {{"object", describe(whole.ref())}});
    const Outline outline(whole);
    return {outline.at_least, outline.at_most};
  }

  void report(StoredWrites writes, std::vector<StoredObject> objects) {
    if (!objects.empty() && writes.before->freshness.synced) {
      writes.objects = std::move(objects);
      cluster_.on_stored_(std::move(writes));
    }
  }

  LiveCluster& cluster_;
  Kind kind_;
  bool is_relist_ = false;
  Reflector::Progress progress_;
  std::vector<StoredObject> listed_;
  std::vector<StoredObject> changed_in_list_;
  std::vector<StoredObject> uncached_in_list_;
  std::vector<Event> events_;
};

/// Any change to a CRD or an APIService may change discovery.
class LiveCluster::DiscoveryTrigger final : public Watch::Sink {
 public:
  explicit DiscoveryTrigger(LiveCluster& cluster) : cluster_(cluster) {}

  void list_started() override {}
  void listed(Json /*object*/) override {}
  void list_finished() override { trigger(); }
  void changed(Json /*object*/) override { trigger(); }
  void deleted(Json /*object*/) override { trigger(); }
  void flush(const Reflector::Progress& /*progress*/) override {}

 private:
  void trigger() {
    const std::scoped_lock lock(cluster_.discovery_mutex_);
    cluster_.discovery_outdated_ = true;
    cluster_.discovery_changed_.notify_one();
  }

  LiveCluster& cluster_;
};

LiveCluster::LiveCluster(ApiAccess access) : server_(std::move(access)) {
  published_.set(
      std::make_shared<const Snapshot>(Snapshot{.rbac = {},
                                                .discovery = std::make_shared<const Discovery>(),
                                                .freshness = {.synced = false}}));
}

StoredWrites LiveCluster::edit(const std::function<void(Snapshot&)>& change) {
  const std::scoped_lock lock(edit_mutex_);
  auto before = published_.get();
  auto next = std::make_shared<Snapshot>(*before);
  next->has_rbac = true;
  change(*next);
  next->freshness = freshness(*next);
  published_.set(next);
  return {std::move(before), std::move(next)};
}

/// The worst of the four watches.
Freshness LiveCluster::freshness(const Snapshot& snapshot) const {
  Freshness worst{.regained = snapshot.freshness.regained};
  for (const Reflector::Progress& progress : progress_) {
    worst.interrupted = worst.interrupted || progress.interrupted;
    worst.forbidden = worst.forbidden || progress.forbidden;
    worst.as_of = std::min(worst.as_of, progress.as_of);
  }
  worst.synced = snapshot.live && worst.as_of != Clock::time_point::min();
  if (snapshot.freshness.interrupted && !worst.interrupted) {
    worst.regained = Clock::now();
  }
  return worst;
}

void LiveCluster::catch_up(Clock::time_point time) {
  for (Watch& watch : rbac_watches_) {
    watch.catch_up(time);
  }
}

void LiveCluster::read_once(const std::function<void(Kind, std::size_t)>& progress) {
  std::size_t count = 0;
  ApiClient client(server_, {});
  edit([&](Snapshot& next) {
    next.discovery = DiscoveryReader().read(client);
    next.live = true;
    for (const Kind kind : rbac_kind_list) {
      client.list({.path = api_path({.kind = kind}), .timeout = longest_list}, [&](Json object) {
        next.rbac.put(decode_stored(object, {.kind = kind}));
        if (progress) {
          progress(kind, ++count);
        }
      });
    }
    progress_.fill({.as_of = Clock::now(), .interrupted = false});
  });
}

void LiveCluster::follow(std::function<void(StoredWrites)> on_stored) {
  on_stored_ = std::move(on_stored);
  for (const Kind kind : rbac_kind_list) {
    rbac_watches_.emplace_back(server_, Watch::Collection{api_path({.kind = kind})},
                               std::make_unique<RbacSink>(*this, kind));
  }
  for (const std::string& path : {api_path({.kind = Kind::CustomResourceDefinition}),
                                  std::string("/apis/apiregistration.k8s.io/v1/apiservices")}) {
    discovery_watches_.emplace_back(server_, Watch::Collection{path, true},
                                    std::make_unique<DiscoveryTrigger>(*this));
  }
  discovery_thread_ = std::jthread([this](const std::stop_token& stop) { follow_discovery(stop); });
}

void LiveCluster::follow_discovery(const std::stop_token& stop) {
  // Discovery trails the object that changes it, so one change is followed by several looks.
  constexpr Clock::duration shortest_pause = 200ms;
  constexpr Clock::duration longest_pause = 30s;
  constexpr Clock::duration longest_pause_after_failure = 3s;
  ApiClient client(server_, stop);
  DiscoveryReader reader;
  for (Clock::duration pause = shortest_pause; !stop.stop_requested();) {
    try {
      const auto discovery = reader.read(client);
      if (discovery != snapshot()->discovery) {
        edit([&](Snapshot& next) {
          next.discovery = discovery;
          next.live = true;
        });
      }
    } catch (const std::exception& error) {
      log::write(log::Level::Warn, "discovery failed", {{"error", error.what()}});
      pause = std::min(pause, longest_pause_after_failure);
    }
    sleep_for(stop, shortest_pause);
    std::unique_lock lock(discovery_mutex_);
    const bool triggered = discovery_changed_.wait_for(
        lock, stop, pause, [this] { return std::exchange(discovery_outdated_, false); });
    pause = triggered ? shortest_pause : std::min(2 * pause, longest_pause);
  }
}

Clock::duration LiveCluster::staleness() const {
  Clock::duration worst{};
  for (const Watch& watch : rbac_watches_) {
    worst = std::max(worst, watch.staleness());
  }
  return worst;
}

void LiveCluster::each_hosted_cluster(const std::function<void(Json)>& visit) {
  if (snapshot()->discovery->group(info(Kind::HostedCluster).group) != nullptr) {
    ApiClient(server_, {})
        .list({.path = api_path({.kind = Kind::HostedCluster}), .timeout = longest_list}, visit);
  }
}

ObjectSource::Fetched LiveCluster::fetch(const std::string& path) {
  try {
    ApiReply reply = ApiClient(server_, {}).call({.path = path, .timeout = 5s});
    switch (reply.status) {
      case http_status::ok:
        return {Outcome::Found, std::move(reply.body)};
      case http_status::not_found:
        return {Outcome::Missing};
      case http_status::forbidden:
        return {Outcome::Forbidden};
      default:
        return {Outcome::Failed, reply.problem()};
    }
  } catch (const NetworkError& error) {
    return {Outcome::Failed, error.what()};
  }
}

ObjectSource::Fetched LiveCluster::secret(const std::string& ns, const std::string& name) {
  return fetch(
      fmt::format("/api/v1/namespaces/{}/secrets/{}", path_segment(ns), path_segment(name)));
}

ObjectSource::Fetched LiveCluster::mirror_sets() {
  const auto current = snapshot();
  const ApiGroup* const group = current->discovery->group("config.openshift.io");
  if (group == nullptr || find_in(group->resources, "imagedigestmirrorsets") == nullptr) {
    return {Outcome::Missing};
  }
  return fetch("/apis/config.openshift.io/v1/imagedigestmirrorsets");
}

}  // namespace portcullis
