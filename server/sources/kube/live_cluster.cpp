#include "sources/kube/live_cluster.hpp"

#include <fmt/format.h>

#include "admission/decode.hpp"
#include "base/http_status.hpp"
#include "base/log.hpp"
#include "sources/http/url.hpp"

namespace portcullis {
namespace {

using namespace std::chrono_literals;

constexpr std::array rbac_kind_list{Kind::ClusterRole, Kind::ClusterRoleBinding, Kind::Role,
                                    Kind::RoleBinding};

}  // namespace

/// Decodes on the watch's thread, and holds the writers' lock only to apply the result.
class LiveCluster::RbacSink final : public Watch::Sink {
 public:
  RbacSink(LiveCluster& cluster, Kind kind) : cluster_(cluster), kind_(kind) {}

  void list_started() override { listed_ = {}; }

  void listed(Json object) override {
    // Reusing what has not changed keeps a second list from doubling the memory.
    StoredObject known = cluster_.snapshot()->rbac.find(identify(object, {.kind = kind_}));
    const bool current =
        known && known.meta().resource_version == object.at("metadata.resourceVersion").text();
    listed_.push_back(current ? std::move(known) : decode_stored(object, {.kind = kind_}));
  }

  void list_finished() override {
    cluster_.edit([this](Snapshot& next) { next.rbac.replace(kind_, std::nullopt, listed_); });
    listed_ = std::vector<StoredObject>();
    if (!std::exchange(synced_, true)) {
      --cluster_.unsynced_parts_;
    }
  }

  void changed(Json object) override {
    events_.push_back({decode_stored(object, {.kind = kind_}), true});
  }
  void deleted(Json object) override {
    events_.push_back({decode_stored(object, {.kind = kind_}), false});
  }

  void caught_up() override {
    if (events_.empty()) {
      return;
    }
    cluster_.edit([this](Snapshot& next) {
      for (const Event& event : events_) {
        if (event.exists) {
          next.rbac.put(event.object);
        } else {
          next.rbac.erase(event.object.ref());
        }
      }
    });
    events_.clear();
  }

 private:
  struct Event {
    StoredObject object;
    bool exists;
  };

  LiveCluster& cluster_;
  Kind kind_;
  bool synced_ = false;
  std::vector<StoredObject> listed_;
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
  void caught_up() override {}

 private:
  void trigger() {
    const std::scoped_lock lock(cluster_.discovery_mutex_);
    cluster_.discovery_outdated_ = true;
    cluster_.discovery_changed_.notify_one();
  }

  LiveCluster& cluster_;
};

LiveCluster::LiveCluster(ApiAccess access) : server_(std::move(access)) {
  published_.set(std::make_shared<const Snapshot>(
      Snapshot{.rbac = {}, .discovery = std::make_shared<const Discovery>()}));
}

void LiveCluster::edit(const std::function<void(Snapshot&)>& change) {
  const std::scoped_lock lock(edit_mutex_);
  auto next = std::make_shared<Snapshot>(*published_.get());
  next->has_rbac = true;
  change(*next);
  published_.set(std::move(next));
}

void LiveCluster::read_once(const std::function<void(Kind, std::size_t)>& progress) {
  std::size_t count = 0;
  ApiClient client(server_, {});
  edit([&](Snapshot& next) {
    next.discovery = DiscoveryReader().read(client);
    next.live = true;
    for (const Kind kind : rbac_kind_list) {
      client.list({.path = api_path({.kind = kind})}, [&](Json object) {
        next.rbac.put(decode_stored(object, {.kind = kind}));
        if (progress) {
          progress(kind, ++count);
        }
      });
    }
  });
  unsynced_parts_ = 0;
}

void LiveCluster::follow() {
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
      if (const auto before = snapshot(); discovery != before->discovery) {
        edit([&](Snapshot& next) {
          next.discovery = discovery;
          next.live = true;
        });
        unsynced_parts_ -= before->live ? 0 : 1;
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
    ApiClient(server_, {}).list({.path = api_path({.kind = Kind::HostedCluster})}, visit);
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
