#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "admission/admission.hpp"
#include "admission/decode.hpp"
#include "base/json_document.hpp"
#include "webhook/webhook.hpp"

namespace portcullis {

/// Parses one review, drives its Admission, and does the I/O that that asks for. It runs on the
/// serving thread, unless the review is large or costly; then each step is a job for a pool.
class ReviewExchange final : public Exchange, public std::enable_shared_from_this<ReviewExchange> {
 public:
  ReviewExchange(Webhook& webhook, Request request, const Route& route);

  Step resume() override;
  void on_forwarded(Forwarded result) override;
  Waker& waker() override { return mailbox().waker; }
  [[nodiscard]] bool is_forwarded() const override { return options_.relayed; }

 private:
  /// Where other threads leave answers. It outlives the review, if they are late.
  struct Mailbox {
    std::mutex mutex;
    std::optional<Answers> answers;
    std::shared_ptr<const ImageFacts> image;
    Waker waker;
  };
  /// A parser's memory, and the largest body that it has grown for.
  struct Parser {
    JsonDocument document;
    std::size_t capacity = 0;
  };
  struct Parsed {
    Parsed(const std::string& body, JsonDocument& document, const Webhook& webhook,
           const Admission::Options& options)
        : decoded(body, document),
          engine(webhook.parts_.engine.get()),
          admission(decoded.review(), *engine, webhook, options) {}

    DecodedReview decoded;
    std::shared_ptr<const Engine> engine;
    Admission admission;
  };
  enum class Job : std::uint8_t { None, Queued, Running };

  Mailbox& mailbox();
  [[nodiscard]] bool has_mail() const;
  void submit();

  /// These run on whichever thread has the review.
  Step advance();
  std::optional<Step> parse();
  Step perform(const Admission::Step& step);
  Step start(const Admission::Relay& relay);
  Step start(const Admission::Ask& ask);
  Step start(const Admission::FetchImage& fetch);
  bool take_room_to_wait();
  Response respond();
  Response overloaded(std::string_view reason);

  static thread_local std::unique_ptr<Parser> spare_parser;

  Webhook& webhook_;
  std::string path_;
  std::string body_;
  Admission::Options options_;
  Budget::Share values_;
  Budget::Share awaiting_registry_;

  std::unique_ptr<Parser> parser_;
  std::unique_ptr<Parsed> parsed_;
  std::shared_ptr<Mailbox> mailbox_;
  /// The questions that are out; dropping it cancels them.
  std::shared_ptr<void> inquiry_;

  /// Null while the serving thread may do the work.
  WorkerPool* pool_ = nullptr;
  std::mutex job_mutex_;
  Job job_ = Job::None;
  Step step_ = Wait{Deadline::min()};
};

}  // namespace portcullis
