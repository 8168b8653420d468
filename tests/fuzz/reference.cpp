#include "sources/registry/reference.hpp"

#include "fuzz/target.hpp"

void portcullis::test::fuzz(const std::string& input) {
  const Reference image = Reference::parse(input);
  const std::string url = image.api_url() + "/manifests/" + image.version;
  require(url.find_first_of("@?#%\\ \r\n") == std::string::npos &&
          url.find("/..") == std::string::npos);
}
