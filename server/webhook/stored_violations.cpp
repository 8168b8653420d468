#include "webhook/stored_violations.hpp"

#include "admission/evaluator.hpp"
#include "base/log.hpp"
#include "rbac/versions.hpp"

namespace portcullis {
namespace {

/// Roles and bindings name no image.
class NoImages final : public ImageSource {
 public:
  std::shared_ptr<const ImageFacts> cached(const ImageQuery& /*query*/) override {
    return std::make_shared<const ImageFacts>(ImageFacts{.failure = "it was not looked up"});
  }
  void request(const ImageQuery& query, Deadline /*deadline*/,
               std::function<void(std::shared_ptr<const ImageFacts>)> done) override {
    done(cached(query));
  }
};

/// What the aggregation controller copies was judged at the role that it comes from.
bool is_refill(const Review& review) {
  const Role* const role = review.object.role;
  return role != nullptr && review.old && !role->aggregates.empty() &&
         same_aggregation(*role, *review.old.role);
}

}  // namespace

void StoredViolations::check(StoredWrites writes) {
  // Each batch keeps two versions of the cache alive.
  if (constexpr std::size_t most_batches = 1024; worker_.queued() < most_batches) {
    worker_.submit("", [this, batch = std::move(writes)] {
      for (const StoredObject& object : batch.objects) {
        report(batch, object);
      }
    });
  } else {
    metrics_.count(Fault::Audit);
  }
}

void StoredViolations::report(const StoredWrites& writes, const StoredObject& object) {
  const StoredObject old = writes.before->rbac.find(object.ref());
  const Review review{.operation = old ? Operation::Update : Operation::Create,
                      .target = object.ref(),
                      .authorized = true,
                      .object = object.view(),
                      .old = old.view()};
  if (same_content(review.object, review.old) || is_refill(review)) {
    return;
  }
  const auto engine = engine_.get();
  NoImages images;
  const Evaluator evaluator{*engine, *writes.after, images, nullptr, &writes.before->rbac};
  for (const Decision& decision : evaluator.by(Clock::now(), review).decisions) {
    // Only a grant is a fact once its objects are seen; an absence may be another watch's delay.
    const Finding& finding = decision.finding;
    if (decision.action == Action::Deny && !finding.witnesses.objects.empty()) {
      metrics_.count_stored_violation(*decision.policy);
      log::write(log::Level::Error, "violation stored",
                 {{"policy", decision.policy->definition.name},
                  {"object", describe(review.target)},
                  {"message", finding.message},
                  {"detail", finding.privileged_detail}});
    }
  }
}

}  // namespace portcullis
