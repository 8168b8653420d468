#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "admission/sources.hpp"
#include "sources/registry/expiring_cache.hpp"
#include "sources/registry/image_reader.hpp"

namespace portcullis {

/// Answers image queries from a cache, fetching on threads of its own. Reviews that ask the same
/// share one fetch, which outlives them so that a retry finds the result.
class ImageResolver final : public ImageSource {
 public:
  enum class Outcome : std::uint8_t { Cached, Resolved, Unresolved, TimedOut };
  struct Observer {
    std::function<void(Outcome)> on_lookup = [](Outcome) {};
    std::function<void(Clock::duration)> on_fetch = [](Clock::duration) {};
    Trace trace = [](std::string_view) {};
  };

  ImageResolver(ObjectSource& objects, const RegistrySettings& settings, Observer observer);
  ImageResolver(const ImageResolver&) = delete;
  ImageResolver& operator=(const ImageResolver&) = delete;
  ~ImageResolver() override;

  /// Forgets every answer if the settings differ.
  void configure(const RegistrySettings& settings);
  [[nodiscard]] std::size_t cache_size() const;

  std::shared_ptr<const ImageFacts> cached(const ImageQuery& query) override;
  /// Starts or joins the look-up, and returns. `done` is called at most once, on any thread,
  /// perhaps before this returns. If the answer comes after `deadline`, it is dropped instead.
  void request(const ImageQuery& query, Deadline deadline,
               std::function<void(std::shared_ptr<const ImageFacts>)> done) override;
  /// Waits for the answer. Never null; past the deadline it is a failure that says so.
  std::shared_ptr<const ImageFacts> fetch(const ImageQuery& query, Deadline deadline);

 private:
  using Answer = std::shared_ptr<const ImageFacts>;
  using Waiters = std::multimap<Deadline, std::function<void(Answer)>>;
  using SharedReading = std::shared_ptr<const Reading>;
  using SharedSettings = std::shared_ptr<const RegistrySettings>;

  /// A query on its way to an answer.
  struct Lookup {
    ImageQuery query;
    /// When the last review that asked gives up.
    Deadline wanted_until{};
    /// Why its pull secret could not be used.
    std::string secret_problem{};
    ObjectSource::Outcome secret = ObjectSource::Outcome::Found;
    Waiters waiters{};
    Answer answer{};
  };
  using SharedLookup = std::shared_ptr<Lookup>;

  Answer find_answer(const ImageQuery& query);
  /// Null if too many are waiting.
  Lookup* start_or_join(const ImageQuery& query);
  /// The caller destroys them, once it has given up the lock.
  Waiters take_expired_waiters();
  void start_worker();
  void work(const std::stop_token& stop);
  /// Gives up `lock` while it waits for the network. Returns the look-ups that it finished.
  std::vector<SharedLookup> resolve(const SharedLookup& lookup, std::unique_lock<std::mutex>& lock,
                                    const std::stop_token& stop);
  Keyring read_pull_secret(Lookup& lookup);
  SharedReading read(const ImageQuery& query, const Keyring& keyring,
                     const RegistrySettings& settings, const std::stop_token& stop);
  void finish(Lookup& lookup, const Reading& reading, bool remember);
  void deliver(Lookup& lookup) const;

  ObjectSource& objects_;
  Observer observer_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  bool stopping_ = false;
  SharedSettings settings_;
  /// By tenant, so that a repeat needs no Secret read.
  ExpiringCache<ImageQuery, Answer> answers_;
  /// By image and credentials, so that tenants share only what their own credentials can read.
  ExpiringCache<std::string, SharedReading> readings_;
  std::map<ImageQuery, SharedLookup> awaited_;
  /// Those who share a fetch wait here, and take no worker.
  std::map<std::string, std::vector<SharedLookup>> being_read_;
  std::deque<SharedLookup> queue_;
  std::multiset<std::string> busy_namespaces_;
  std::vector<std::jthread> workers_;
};

}  // namespace portcullis
