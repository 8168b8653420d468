#include "cluster/manifests.hpp"
#include "fuzz/target.hpp"

void portcullis::test::fuzz(const std::string& input) {
  ManifestFile file({"input", input});
  std::size_t document = 0;
  file.each_document([&](const std::string& text) {
    const JsonDocument parsed(text);
    require(file.locate(document++, "rules[0]").first >= 1);
  });
}
