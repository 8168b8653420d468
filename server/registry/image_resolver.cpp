#include "registry/image_resolver.hpp"

#include <fmt/format.h>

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

constexpr auto fetch_time = 60s;
constexpr auto tag_lifetime = 30s;
constexpr auto failure_lifetime = 2s;
/// How long a changed or withdrawn pull secret can go unnoticed.
constexpr auto answer_lifetime = 30s;

struct PullSecret {
  Keyring keyring{};
  /// Why it could not be used.
  std::string problem{};
  bool missing = false;
};

PullSecret read_pull_secret(ObjectSource& objects, const ImageQuery& query) {
  if (query.pull_secret.empty()) {
    return {};
  }
  const std::string title =
      fmt::format("the pull secret {}/{}", printable(query.ns), printable(query.pull_secret));
  const auto fetched = objects.secret(query.ns, query.pull_secret);
  switch (fetched.outcome) {
    case ObjectSource::Outcome::Missing:
      return {.problem = title + " does not exist yet", .missing = true};
    case ObjectSource::Outcome::Forbidden:
      return {.problem =
                  fmt::format("Portcullis may not read {}: grant it get on secrets there, by "
                              "adding {} to the chart's pullSecretNamespaces",
                              title, printable(query.ns))};
    case ObjectSource::Outcome::Failed:
      return {.problem = fmt::format("{} could not be read: {}", title, fetched.text)};
    case ObjectSource::Outcome::Found:
      break;
  }
  try {
    return {.keyring = Keyring(JsonDocument(fetched.text).root())};
  } catch (const InputError& error) {
    return {.problem = fmt::format("{} is unusable: {}", title, error.what())};
  }
}

std::shared_ptr<const ImageFacts> failed(std::string why) {
  return std::make_shared<const ImageFacts>(ImageFacts{.failure = std::move(why)});
}

}  // namespace

ImageResolver::ImageResolver(ObjectSource& objects, const RegistrySettings& settings,
                             Observer observer)
    : objects_(objects),
      observer_(std::move(observer)),
      settings_(std::make_shared<const RegistrySettings>(settings)),
      answers_(cache_capacity),
      readings_(cache_capacity) {}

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
    return failed("the name is too long");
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

std::shared_ptr<const ImageFacts> ImageResolver::fetch(const ImageQuery& query, Deadline deadline) {
  std::unique_lock lock(mutex_);
  if (Answer answer = find_answer(query)) {
    observer_.on_lookup(Outcome::Cached);
    return answer;
  }
  if (!awaited_.contains(query)) {
    if (std::ranges::count(queue_, query.ns, &ImageQuery::ns) >= most_queued_per_namespace ||
        queue_.size() >= cache_capacity) {
      observer_.on_lookup(Outcome::Unresolved);
      return failed("too many look-ups are waiting");
    }
    if (workers_.size() < std::min(most_workers, awaited_.size() + 1)) {
      workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    }
    awaited_.emplace(query, std::make_shared<Answer>());
    queue_.push_back(query);
    changed_.notify_all();
  }
  const std::shared_ptr<Answer> slot = awaited_.at(query);
  if (!changed_.wait_until(lock, deadline, [&] { return *slot != nullptr; })) {
    observer_.on_lookup(Outcome::TimedOut);
    return failed("the registry did not answer in time (timed out); the look-up goes on");
  }
  observer_.on_lookup((*slot)->failure.empty() ? Outcome::Resolved : Outcome::Unresolved);
  return *slot;
}

void ImageResolver::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto next = [this] {
    return std::ranges::find_if(queue_, [this](const ImageQuery& query) {
      return busy_namespaces_.count(query.ns) < most_workers_per_namespace;
    });
  };
  for (;;) {
    changed_.wait(lock, [&] { return stopping_ || next() != queue_.end(); });
    if (stopping_) {
      return;
    }
    const ImageQuery query = *next();
    queue_.erase(next());
    const auto busy = busy_namespaces_.insert(query.ns);
    const SharedSettings settings = settings_;
    lock.unlock();
    const auto answer = std::make_shared<const ImageFacts>(resolve(query, settings, stop));
    lock.lock();
    busy_namespaces_.erase(busy);
    if (settings == settings_ && answer->failure.empty()) {
      answers_.put(query, answer, Clock::now() + answer_lifetime);
    }
    *awaited_.extract(query).mapped() = answer;
    changed_.notify_all();
  }
}

ImageFacts ImageResolver::resolve(const ImageQuery& query, const SharedSettings& settings,
                                  const std::stop_token& stop) {
  const PullSecret secret = read_pull_secret(objects_, query);
  if (!secret.problem.empty()) {
    observer_.trace(secret.problem);
  }
  const SharedReading reading = read_once(query, secret.keyring, settings, stop);
  ImageFacts facts = reading->facts;
  if (!facts.failure.empty() && !secret.problem.empty()) {
    facts.failure += "; " + secret.problem;
    facts.awaits_pull_secret = secret.missing && reading->refused;
  }
  return facts;
}

ImageResolver::SharedReading ImageResolver::read_once(const ImageQuery& query,
                                                      const Keyring& keyring,
                                                      const SharedSettings& settings,
                                                      const std::stop_token& stop) {
  const std::string key =
      fmt::format("{} {} {}", keyring.fingerprint(), query.is_release, query.image);
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !being_read_.contains(key); });
  if (auto reading = readings_.find(key, Clock::now())) {
    return *std::move(reading);
  }
  being_read_.insert(key);
  lock.unlock();

  const Clock::time_point start = Clock::now();
  auto reading = std::make_shared<Reading>();
  try {
    std::vector<Mirror> mirrors = settings->mirrors;
    if (const auto sets = objects_.mirror_sets(); sets.outcome == ObjectSource::Outcome::Found) {
      std::ranges::move(read_mirror_sets(JsonDocument(sets.text).root()),
                        std::back_inserter(mirrors));
    } else if (sets.outcome == ObjectSource::Outcome::Failed) {
      // Going on could contact a source that a mirror set says never to contact.
      throw NetworkError("the ImageDigestMirrorSets could not be read: " + sets.text);
    }
    HttpClient client(stop);
    *reading = read_image(query, keyring, mirrors, {client, *settings, stop, start + fetch_time},
                          observer_.trace);
  } catch (const std::exception& error) {
    reading->facts.failure = error.what();
  }
  const Clock::time_point now = Clock::now();
  observer_.on_fetch(now - start);

  lock.lock();
  if (settings == settings_) {
    const Deadline success_expiry = reading->immutable ? Deadline::max() : now + tag_lifetime;
    readings_.put(key, reading,
                  reading->facts.failure.empty() ? success_expiry : now + failure_lifetime);
  }
  being_read_.erase(key);
  changed_.notify_all();
  return reading;
}

}  // namespace portcullis
