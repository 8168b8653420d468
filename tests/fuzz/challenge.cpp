#include "sources/registry/challenge.hpp"

#include "fuzz/target.hpp"

void portcullis::test::fuzz(const std::string& input) {
  require(parse_challenges(input).size() <= input.size());
}
