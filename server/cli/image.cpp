#include <fmt/format.h>

#include "commands.hpp"

namespace portcullis::cli {
namespace {

int image(const CommonOptions& common, ImageQuery query) {
  Reference::parse(query.image);
  const Setup setup(common, Setup::Reach::OnlyIfAsked);
  ImageResolver resolver(*setup.cluster, setup.configuration->registries,
                         {.trace = [](std::string_view line) {
                           fmt::print("{}\n", printable(line, std::string::npos));
                           static_cast<void>(std::fflush(stdout));
                         }});

  query.ns = common.default_ns();
  if (std::string_view secret = query.pull_secret; secret.find('/') != std::string_view::npos) {
    query.ns = take_until(secret, '/');
    query.pull_secret = std::string(secret);
  }
  const auto facts = resolver.fetch(query, Clock::now() + std::chrono::minutes(2));
  if (!facts->failure.empty()) {
    print(fmt::format("unresolved: {}\n", facts->failure));
    for (const std::string& remedy : facts->remedies) {
      print(fmt::format("  fix: {}\n", remedy));
    }
    return something_denied;
  }
  print(fmt::format("{} has {}\n",
                    facts->image.empty() ? "its control plane operator" : facts->image,
                    count_of(facts->labels.size(), "label")));
  for (const std::string& label : facts->labels) {
    print(fmt::format("  {}\n", printable(label)));
  }
  return nothing_denied;
}

class ImageCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.add("REFERENCE", reference_, "A release image").required();
    flags.add("--cpo", is_operator_image_, "It is the control plane operator's image itself");
    flags.add("--pull-secret", pull_secret_, "A Secret in the cluster or in --state")
        .takes("[NAMESPACE/]NAME");
    flags.add_common();
  }

  int run(const CommonOptions& common) override {
    return image(common, {reference_, !is_operator_image_, "", pull_secret_});
  }

 private:
  std::string reference_;
  bool is_operator_image_ = false;
  std::string pull_secret_;
};

}  // namespace

CommandDefinition image_command() {
  return {.name = "image",
          .summary = "Show how a release resolves to its control plane operator's labels",
          .example =
              "portcullis image registry.example.com/ocp/release:5.1.0 --state secret.yaml "
              "--pull-secret clusters/pull",
          .command = std::make_unique<ImageCommand>()};
}

}  // namespace portcullis::cli
