#include "fuzz/target.hpp"
#include "portcullis/coverage.hpp"
#include "portcullis/text.hpp"
#include "sources/logs/error_summary.hpp"

void portcullis::test::fuzz(const std::string& input) {
  ErrorSummary summary(Discovery::built_in(), "", "");
  ApiErrorFinder finder([&](ApiError error) { summary.add(std::move(error)); });
  for (std::string_view log = input; !log.empty();) {
    finder.add_line(take_until(log, '\n'));
  }
  finder.finish();
  for (const auto& [who, gap] : summary.gaps) {
    require(to_yaml(compact(gap.missing)).find('\x1b') == std::string::npos);
  }
}
