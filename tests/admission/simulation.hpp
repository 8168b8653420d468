#pragma once

#include <array>
#include <deque>
#include <functional>

#include "admission/admission.hpp"
#include "policies/scenario.hpp"
#include "rbac/versions.hpp"

namespace portcullis::test {

/// An API server, a cache that trails it and a clock, around real Admissions.
class Simulation final : public Admission::Environment, public ImageSource {
 public:
  /// One request, from its review to its being stored.
  struct Write {
    StoredObject object;
    StoredObject old;
    std::unique_ptr<NamedUser> requester;
    User user;
    Review review;
    std::optional<Admission> admission;
    bool responded = false;

    [[nodiscard]] const Verdict& verdict() const { return admission->verdict(); }
    /// Such as "allowed", "denied" or "refused: conflict".
    [[nodiscard]] std::string outcome() const {
      const auto& unjudged = verdict().unjudged;
      if (!unjudged) {
        return verdict().allowed() ? "allowed" : "denied";
      }
      return (verdict().allowed() ? "allowed: " : "refused: ") +
             std::string(to_string(unjudged->cause));
    }
  };

  static constexpr std::chrono::seconds time_to_answer{4};

  explicit Simulation(const std::string& config = "",
                      std::vector<PolicyDefinition> definitions = built_in_policies())
      : policies_(std::move(definitions)), engine(engine_for(config, policies_)) {
    cache.freshness.as_of = now;
  }

  /// Stores an object without a review. The watch has yet to show it.
  void store(const StoredObject& object) {
    const StoredObject old = truth.find(object.ref());
    const std::size_t known = old ? old.meta().incarnation : object.meta().incarnation;
    ++counter_;
    const StoredObject stored =
        versioned(object, known == 0 ? counter_ : known, std::to_string(counter_));
    truth.put(stored);
    unseen_.at(static_cast<std::size_t>(object.ref().kind)).emplace_back(stored, false);
  }

  void remove(const ObjectRef& ref) {
    if (const StoredObject object = truth.find(ref)) {
      unseen_.at(static_cast<std::size_t>(ref.kind)).emplace_back(object, true);
      truth.erase(ref);
    }
  }

  /// Stores an admitted write, unless the object has changed since it was reviewed.
  void commit(const Write& write) {
    const StoredObject current = truth.find(write.review.target);
    if (current.role == write.old.role && current.binding == write.old.binding) {
      store(write.object);
    }
  }

  /// Shows the cache one kind's next event. False if there is none.
  bool deliver(Kind kind) {
    auto& events = unseen_.at(static_cast<std::size_t>(kind));
    if (events.empty()) {
      return false;
    }
    const auto [object, deleted] = events.front();
    events.pop_front();
    deleted ? cache.rbac.erase(object.ref()) : cache.rbac.put(object);
    pending.observe(object, deleted);
    return true;
  }

  void catch_up() {
    for (const KindInfo& kind : all_kinds().first(unseen_.size())) {
      while (deliver(kind.kind)) {
      }
    }
    cache.freshness.as_of = now;
    cache.freshness.interrupted = false;
    pending.expire(now);
  }

  /// Stores objects, and lets the cache see them.
  void install(const std::vector<std::string>& objects) {
    for (const std::string& object : objects) {
      store(stored(object));
    }
    catch_up();
  }

  /// An empty `user` is a member of system:masters.
  std::unique_ptr<Write> start(const std::string& object, const std::string& user = "",
                               Admission::Options options = {}, bool dry_run = false) {
    auto write = std::make_unique<Write>();
    const StoredObject written = stored(object);
    write->old = truth.find(written.ref());
    write->object = write->old ? versioned(written, write->old.meta().incarnation,
                                           write->old.meta().resource_version)
                               : versioned(written, ++counter_, "");
    write->requester = std::make_unique<NamedUser>(
        user.empty() ? "admin" : user,
        std::vector<std::string>(user.empty() ? 1 : 0, "system:masters"));
    write->user = write->requester->user();
    write->review = {.operation = write->old ? Operation::Update : Operation::Create,
                     .target = write->object.ref(),
                     .user = &write->user,
                     .authorized = true,
                     .dry_run = dry_run,
                     .object = write->object.view(),
                     .old = write->old.view()};
    options.received = now;
    options.deadline = now + time_to_answer;
    write->admission.emplace(write->review, engine, *this, options);
    return write;
  }

  /// Resumes the write once and does what it asks, but for a relay.
  Admission::Step step(Write& write) {
    Admission& admission = *write.admission;
    Admission::Step next = admission.resume(now);
    write.responded = std::holds_alternative<Admission::Respond>(next);
    if (const auto* const sleep = std::get_if<Admission::Sleep>(&next)) {
      now = std::max(now, sleep->until);
      if (sleep->catch_up_to && watch_works) {
        catch_up();
      }
    } else if (const auto* const ask = std::get_if<Admission::Ask>(&next)) {
      asked.push_back(ask->questions);
      if (api_server_answers) {
        admission.on_answers(answer(ask->questions));
      } else {
        now = std::max(now, admission.deadline());
      }
    }
    return next;
  }

  std::string finish(Write& write) {
    while (!write.responded) {
      if (std::holds_alternative<Admission::Relay>(step(write))) {
        write.admission->on_relay_failed(now, false);
      }
    }
    return write.outcome();
  }

  /// Reviews a write, and stores it if it is admitted.
  std::string write(const std::string& object, const std::string& user = "") {
    const auto request = start(object, user);
    std::string outcome = finish(*request);
    if (request->verdict().allowed()) {
      commit(*request);
    }
    return outcome;
  }

  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const override {
    return std::make_shared<const Snapshot>(cache);
  }
  [[nodiscard]] PendingWrites* pending_writes() const override { return &self_->pending; }
  [[nodiscard]] std::shared_ptr<const Leadership> leadership() const override {
    return std::make_shared<const Leadership>(leader);
  }
  [[nodiscard]] ImageSource& images() const override { return *self_; }
  std::shared_ptr<const ImageFacts> cached(const ImageQuery& /*query*/) override { return nullptr; }
  void request(const ImageQuery& /*query*/, Deadline /*deadline*/,
               std::function<void(std::shared_ptr<const ImageFacts>)> /*done*/) override {}

 private:
  std::vector<PolicyDefinition> policies_;

 public:
  Engine engine;
  Clock::time_point now{std::chrono::hours(1)};
  RbacStore truth;
  Snapshot cache{.rbac = {},
                 .discovery = std::shared_ptr<const Discovery>(std::shared_ptr<void>(),
                                                               &Discovery::built_in()),
                 .has_rbac = true,
                 .live = true};
  PendingWrites pending;
  Leadership leader;
  bool api_server_answers = true;
  bool watch_works = true;
  /// Says which SubjectAccessReviews are allowed.
  std::function<bool(const std::string&)> authorizer = [](const std::string&) { return false; };
  std::vector<Questions> asked;

 private:
  static StoredObject versioned(const StoredObject& object, std::size_t incarnation,
                                std::string_view version) {
    const Metadata meta{object.meta().ns, object.meta().name, version, incarnation};
    if (object.role) {
      Role role = *object.role;
      role.meta = meta;
      return copy_of({.role = &role});
    }
    Binding binding = *object.binding;
    binding.meta = meta;
    return copy_of({.binding = &binding});
  }

  [[nodiscard]] Answers answer(const Questions& questions) const {
    Answers answers;
    for (const ObjectName& name : questions.reads) {
      auto found =
          name.name.empty() ? truth.list(name.kind, name.ns) : std::vector{truth.find(name.ref())};
      std::erase_if(found, [](const StoredObject& object) { return !object; });
      answers.reads.push_back({name, std::move(found)});
    }
    std::ranges::copy_if(
        questions.access_reviews,
        std::inserter(answers.allowed_access_reviews, answers.allowed_access_reviews.end()),
        authorizer);
    return answers;
  }

  std::array<std::deque<std::pair<StoredObject, bool>>, 4> unseen_;
  std::size_t counter_ = 0;
  Simulation* self_ = this;
};

}  // namespace portcullis::test
