#include "admission/decode.hpp"
#include "admission/response.hpp"
#include "base/json_document.hpp"
#include "command_line/setup.hpp"
#include "fuzz/target.hpp"

namespace portcullis::test {
namespace {

struct NoImages final : ImageSource {
  std::shared_ptr<const ImageFacts> cached(const ImageQuery& /*query*/) override {
    return std::make_shared<const ImageFacts>();
  }
  void request(const ImageQuery& query, Deadline /*deadline*/,
               std::function<void(std::shared_ptr<const ImageFacts>)> done) override {
    done(cached(query));
  }
};

cli::CommonOptions examples() {
  static const auto policies = built_in_policies();
  cli::CommonOptions options;
  options.policies = policies;
  options.config = "examples/config.yaml";
  options.state = {"examples/state"};
  return options;
}

}  // namespace

void fuzz(const std::string& input) {
  static const cli::Setup setup(examples(), cli::Setup::Reach::OnlyIfAsked);
  NoImages images;
  JsonDocument document;
  const DecodedReview decoded(input, document);
  const Verdict verdict = Evaluator{setup.configuration->engine, *setup.snapshot, images}.by(
      Clock::now() + std::chrono::minutes(1), decoded.review());
  require(!verdict.unjudged);

  JsonDocument answer;
  try {
    answer.parse(render_response(decoded.id(), verdict));
  } catch (const InputError&) {
    require(false);
  }
  require(answer.root().at("response.uid").text() == decoded.review().uid);
  require(std::ranges::none_of(answer.root().at("response.status.message").text(),
                               [](char c) { return c >= 0 && c < ' ' && c != '\n'; }));
}

}  // namespace portcullis::test
