#include "admission/evaluator.hpp"

#include <fmt/format.h>

#include <future>

namespace portcullis {
namespace {

/// Starts a call that takes a callback, and waits for its value until the deadline.
template <typename Value, typename Start>
std::optional<Value> wait_for(Deadline deadline, const Start& start) {
  const auto promise = std::make_shared<std::promise<Value>>();
  std::future<Value> future = promise->get_future();
  [[maybe_unused]] const auto call =
      start([promise](Value value) { promise->set_value(std::move(value)); });
  if (future.wait_until(deadline) != std::future_status::ready) {
    return std::nullopt;
  }
  return future.get();
}

class CachedImages final : public Images {
 public:
  explicit CachedImages(ImageSource& source) : source_(&source) {}

  [[nodiscard]] std::shared_ptr<const ImageFacts> find(const ImageQuery& query) const override {
    const auto facts = source_->cached(query);
    return facts
               ? facts
               : std::make_shared<const ImageFacts>(ImageFacts{.failure = "it was not looked up"});
  }

 private:
  ImageSource* source_;
};

}  // namespace

Verdict Evaluator::by(Deadline deadline, const Review& review) const {
  static const RbacStore nothing;
  const bool has_bundle = beneath_bundle != nullptr;
  Learnt learnt;
  const Premises premises{.engine = engine,
                          .snapshot = snapshot,
                          .images = images,
                          .learnt = learnt,
                          .before = has_bundle ? *beneath_bundle : nothing,
                          .after = snapshot.rbac,
                          .installed = has_bundle ? *beneath_bundle : snapshot.rbac,
                          .confirmable = confirmer != nullptr};
  for (Questions asked;;) {
    Evaluation evaluation = evaluate(review, premises);
    if (const auto& query = evaluation.awaited_image) {
      if (auto facts = wait_for<std::shared_ptr<const ImageFacts>>(deadline, [&](auto done) {
            images.request(*query, deadline, std::move(done));
            return query;
          })) {
        learnt.images.emplace(*query, *std::move(facts));
        continue;
      }
    }
    Questions questions{.access_reviews = std::move(evaluation.questions.access_reviews)};
    questions.keep_unasked(asked);
    if (questions.empty()) {
      return std::move(evaluation.verdict);
    }
    // Unanswered, RBAC alone decides, as it does for files.
    if (auto answers = wait_for<Answers>(
            deadline, [&](auto done) { return confirmer->ask(questions, "", std::move(done)); })) {
      learnt.allowed_access_reviews.merge(answers->allowed_access_reviews);
    }
  }
}

EnumSet<Need> Evaluator::met_needs(bool has_requester) const {
  const ClusterPlatform platform(engine.platforms(), *snapshot.discovery, snapshot.live);
  return needs_met(snapshot, platform, has_requester);
}

void Evaluator::with_facts(const std::function<void(const Facts&)>& use) const {
  const ClusterPlatform platform(engine.platforms(), *snapshot.discovery, snapshot.live);
  use({.change = Change(snapshot.rbac, snapshot.rbac, {}),
       .rbac = snapshot.rbac,
       .installed_rbac = snapshot.rbac,
       .discovery = *snapshot.discovery,
       .platform = platform,
       .images = CachedImages(images),
       .live = snapshot.live,
       .inventory = snapshot.inventory.get()});
}

std::vector<std::string> Evaluator::unused_settings() const {
  std::vector<std::string> lines;
  with_facts([&](const Facts& facts) {
    for (const ActivePolicy& policy : engine.policies()) {
      if (policy.mode != Mode::Off) {
        for (const std::string& line : policy.policy->unused_settings(facts)) {
          lines.push_back(fmt::format("[{}] {}", policy.definition.name, line));
        }
      }
    }
  });
  return lines;
}

}  // namespace portcullis
