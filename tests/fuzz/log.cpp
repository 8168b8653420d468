#include "fuzz/target.hpp"
#include "portcullis/coverage.hpp"
#include "sources/logs/api_errors.hpp"

void portcullis::test::fuzz(const std::string& input) {
  for (const ApiError& error : find_api_errors(input)) {
    require(to_yaml(compact(error.missing)).find('\x1b') == std::string::npos);
  }
}
