#include <fmt/format.h>

#include "cli/commands.hpp"

namespace portcullis::cli {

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

}  // namespace portcullis::cli
