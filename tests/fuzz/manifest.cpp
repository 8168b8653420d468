#include "fuzz/target.hpp"
#include "sources/files/manifests.hpp"

void portcullis::test::fuzz(const std::string& input) {
  ManifestFile file({"input", input});
  std::size_t document = 0;
  file.each_document(
      [&](JsonDocument /*parsed*/) { require(file.locate(document++, "rules[0]").first >= 1); });
}
