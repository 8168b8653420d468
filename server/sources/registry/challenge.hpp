#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace portcullis {

/// One way to authenticate that a server offers. The scheme and the keys are in lower case.
struct Challenge {
  std::string scheme;
  std::map<std::string, std::string> parameters{};
};

/// Reads a WWW-Authenticate header as far as it makes sense.
std::vector<Challenge> parse_challenges(std::string_view header);

}  // namespace portcullis
