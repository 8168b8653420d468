#include "sources/registry/image_resolver.hpp"

#include <fmt/format.h>

#include <future>
#include <utility>

#include "base/error.hpp"
#include "base/json_document.hpp"

namespace portcullis {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t cache_capacity = 1024;
constexpr std::size_t most_workers = 16;
/// So that one tenant's slow registry cannot take every worker, or fill the queue.
constexpr std::size_t most_workers_per_namespace = 4;
constexpr std::ptrdiff_t most_queued_per_namespace = 128;
constexpr std::size_t most_waiters = 1024;

constexpr auto fetch_time = 60s;
constexpr auto tag_lifetime = 30s;
constexpr auto failure_lifetime = 2s;
/// How long a changed or withdrawn pull secret can go unnoticed.
constexpr auto answer_lifetime = 30s;

std::shared_ptr<const ImageFacts> failed_for_now(std::string why) {
  return std::make_shared<const ImageFacts>(
      ImageFacts{.failure = std::move(why), .transient = true});
}

}  // namespace

ImageResolver::ImageResolver(ObjectSource& objects, const RegistrySettings& settings,
                             Observer observer)
    : objects_(objects),
      observer_(std::move(observer)),
      settings_(std::make_shared<const RegistrySettings>(settings)),
      answers_(cache_capacity),
      readings_(cache_capacity) {
  const std::scoped_lock lock(mutex_);
  start_worker();
}

ImageResolver::~ImageResolver() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  std::ranges::for_each(workers_, &std::jthread::request_stop);
  changed_.notify_all();
}

void ImageResolver::configure(const RegistrySettings& settings) {
  const std::scoped_lock lock(mutex_);
  if (settings != *settings_) {
    settings_ = std::make_shared<const RegistrySettings>(settings);
    answers_.clear();
    readings_.clear();
  }
}

std::size_t ImageResolver::cache_size() const {
  const std::scoped_lock lock(mutex_);
  return readings_.size();
}

ImageResolver::Answer ImageResolver::find_answer(const ImageQuery& query) {
  if (query.image.size() + query.ns.size() + query.pull_secret.size() > 4 * longest_name) {
    return std::make_shared<const ImageFacts>(
        ImageFacts{.failure = "the name is too long", .remedies = {"Correct the image's name"}});
  }
  if (const auto known = settings_->known_images.find(query.image);
      known != settings_->known_images.end()) {
    observer_.trace("registries.knownImages gives its labels");
    return std::make_shared<const ImageFacts>(ImageFacts{.labels = known->second});
  }
  return answers_.find(query, Clock::now()).value_or(nullptr);
}

std::shared_ptr<const ImageFacts> ImageResolver::cached(const ImageQuery& query) {
  const std::scoped_lock lock(mutex_);
  Answer answer = find_answer(query);
  if (answer) {
    observer_.on_lookup(Outcome::Cached);
  }
  return answer;
}

void ImageResolver::request(const ImageQuery& query, Deadline deadline,
                            std::function<void(std::shared_ptr<const ImageFacts>)> done) {
  Waiters expired;
  std::unique_lock lock(mutex_);
  expired = take_expired_waiters();
  Answer answer = find_answer(query);
  if (answer) {
    observer_.on_lookup(Outcome::Cached);
  } else if (Lookup* const lookup = start_or_join(query)) {
    lookup->wanted_until = std::max(lookup->wanted_until, deadline);
    lookup->waiters.emplace(deadline, std::move(done));
    return;
  } else {
    observer_.on_lookup(Outcome::Unresolved);
    answer = failed_for_now("too many look-ups are waiting");
  }
  lock.unlock();
  done(std::move(answer));
}

std::shared_ptr<const ImageFacts> ImageResolver::fetch(const ImageQuery& query, Deadline deadline) {
  const auto promise = std::make_shared<std::promise<Answer>>();
  std::future<Answer> future = promise->get_future();
  request(query, deadline, [promise](Answer answer) { promise->set_value(std::move(answer)); });
  if (future.wait_until(deadline) == std::future_status::ready) {
    return future.get();
  }
  return failed_for_now("the registry did not answer in time (timed out); the look-up goes on");
}

ImageResolver::Lookup* ImageResolver::start_or_join(const ImageQuery& query) {
  if (const auto begun = awaited_.find(query); begun != awaited_.end()) {
    return begun->second->waiters.size() < most_waiters ? begun->second.get() : nullptr;
  }
  const auto is_neighbour = [&](const auto& entry) { return entry.first.ns == query.ns; };
  if (std::ranges::count_if(awaited_, is_neighbour) >= most_queued_per_namespace ||
      awaited_.size() >= cache_capacity) {
    return nullptr;
  }
  queue_.push_back(awaited_[query] = std::make_shared<Lookup>(Lookup{query}));
  changed_.notify_all();
  return queue_.back().get();
}

ImageResolver::Waiters ImageResolver::take_expired_waiters() {
  const Clock::time_point now = Clock::now();
  Waiters expired;
  for (const auto& [query, lookup] : awaited_) {
    Waiters& waiters = lookup->waiters;
    while (!waiters.empty() && waiters.begin()->first <= now) {
      expired.insert(waiters.extract(waiters.begin()));
      observer_.on_lookup(Outcome::TimedOut);
    }
  }
  return expired;
}

/// The look-up has left `awaited_`, so no other thread touches it.
void ImageResolver::deliver(Lookup& lookup) const {
  for (const auto& [deadline, done] : std::exchange(lookup.waiters, {})) {
    if (deadline <= Clock::now()) {
      observer_.on_lookup(Outcome::TimedOut);
    } else {
      observer_.on_lookup(lookup.answer->failure.empty() ? Outcome::Resolved : Outcome::Unresolved);
      done(lookup.answer);
    }
  }
}

/// Workers start one another, since a thread that the audit started would get its low priority.
void ImageResolver::start_worker() {
  workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
}

void ImageResolver::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto next = [this] {
    return std::ranges::find_if(queue_, [this](const SharedLookup& lookup) {
      return busy_namespaces_.count(lookup->query.ns) < most_workers_per_namespace;
    });
  };
  for (;;) {
    changed_.wait(lock, [&] { return stopping_ || next() != queue_.end(); });
    if (stopping_) {
      return;
    }
    const SharedLookup lookup = *next();
    queue_.erase(next());
    std::vector<SharedLookup> finished{lookup};
    if (Clock::now() > lookup->wanted_until + fetch_time) {
      awaited_.erase(lookup->query);
    } else {
      const auto busy = busy_namespaces_.insert(lookup->query.ns);
      if (workers_.size() == busy_namespaces_.size() && workers_.size() < most_workers) {
        start_worker();
      }
      finished = resolve(lookup, lock, stop);
      busy_namespaces_.erase(busy);
      changed_.notify_all();
    }
    lock.unlock();
    for (const SharedLookup& each : finished) {
      deliver(*each);
    }
    lock.lock();
  }
}

std::vector<ImageResolver::SharedLookup> ImageResolver::resolve(const SharedLookup& lookup,
                                                                std::unique_lock<std::mutex>& lock,
                                                                const std::stop_token& stop) {
  const ImageQuery& query = lookup->query;
  lock.unlock();
  const Keyring keyring = read_pull_secret(*lookup);
  const std::string key =
      fmt::format("{} {} {}", keyring.fingerprint(), query.is_release, query.image);
  lock.lock();
  if (const auto known = readings_.find(key, Clock::now())) {
    finish(*lookup, **known, true);
    return {lookup};
  }
  std::vector<SharedLookup>& sharers = being_read_[key];
  sharers.push_back(lookup);
  if (sharers.size() > 1) {
    return {};
  }

  const SharedSettings settings = settings_;
  lock.unlock();
  const SharedReading reading = read(query, keyring, *settings, stop);
  lock.lock();
  const bool current = settings == settings_;
  if (current) {
    const Clock::time_point now = Clock::now();
    const Deadline success_expiry = reading->immutable ? Deadline::max() : now + tag_lifetime;
    readings_.put(key, reading,
                  reading->facts.failure.empty() ? success_expiry : now + failure_lifetime);
  }
  for (const SharedLookup& sharer : sharers) {
    finish(*sharer, *reading, current);
  }
  return std::move(being_read_.extract(key).mapped());
}

Keyring ImageResolver::read_pull_secret(Lookup& lookup) {
  const ImageQuery& query = lookup.query;
  if (query.pull_secret.empty()) {
    return {};
  }
  const std::string title =
      fmt::format("the pull secret {}/{}", printable(query.ns), printable(query.pull_secret));
  std::string& problem = lookup.secret_problem;
  const auto fetched = objects_.secret(query.ns, query.pull_secret);
  lookup.secret = fetched.outcome;
  switch (fetched.outcome) {
    case ObjectSource::Outcome::Missing:
      problem = title + " does not exist yet";
      break;
    case ObjectSource::Outcome::Forbidden:
      problem = fmt::format(
          "Portcullis may not read {}: grant it get on secrets there, by adding {} to the chart's "
          "pullSecretNamespaces",
          title, printable(query.ns));
      break;
    case ObjectSource::Outcome::Failed:
      problem = fmt::format("{} could not be read: {}", title, fetched.text);
      break;
    case ObjectSource::Outcome::Found:
      try {
        return Keyring(JsonDocument(fetched.text).root());
      } catch (const InputError& error) {
        problem = fmt::format("{} is unusable: {}", title, error.what());
      }
  }
  observer_.trace(problem);
  return {};
}

ImageResolver::SharedReading ImageResolver::read(const ImageQuery& query, const Keyring& keyring,
                                                 const RegistrySettings& settings,
                                                 const std::stop_token& stop) {
  const Clock::time_point start = Clock::now();
  auto reading = std::make_shared<Reading>();
  try {
    std::vector<Mirror> mirrors = settings.mirrors;
    const auto sets = objects_.mirror_sets();
    if (sets.outcome == ObjectSource::Outcome::Found) {
      std::ranges::move(read_mirror_sets(JsonDocument(sets.text).root()),
                        std::back_inserter(mirrors));
    } else if (sets.outcome == ObjectSource::Outcome::Failed) {
      // Going on could contact a source that a mirror set says never to contact.
      throw TransientError("the ImageDigestMirrorSets could not be read: " + sets.text);
    }
    HttpClient client(stop);
    *reading = read_image(query, keyring, mirrors, {client, settings, stop, start + fetch_time},
                          observer_.trace);
    if (sets.outcome == ObjectSource::Outcome::Forbidden && !reading->facts.failure.empty()) {
      reading->facts.failure +=
          "; Portcullis may not list ImageDigestMirrorSets, so it tried none of their mirrors: set "
          "the chart's config.platform to openshift";
    }
  } catch (const std::exception& error) {
    reading->facts.failure = error.what();
    reading->facts.transient = dynamic_cast<const TransientError*>(&error) != nullptr;
  }
  observer_.on_fetch(Clock::now() - start);
  return reading;
}

void ImageResolver::finish(Lookup& lookup, const Reading& reading, bool remember) {
  ImageFacts facts = reading.facts;
  if (!facts.failure.empty() && !lookup.secret_problem.empty()) {
    facts.failure += "; " + lookup.secret_problem;
    facts.awaits_pull_secret = lookup.secret == ObjectSource::Outcome::Missing && reading.refused;
    facts.transient = facts.transient || lookup.secret == ObjectSource::Outcome::Failed;
  }
  lookup.answer = std::make_shared<const ImageFacts>(std::move(facts));
  if (remember && lookup.answer->failure.empty()) {
    answers_.put(lookup.query, lookup.answer, Clock::now() + answer_lifetime);
  }
  awaited_.erase(lookup.query);
}

}  // namespace portcullis
