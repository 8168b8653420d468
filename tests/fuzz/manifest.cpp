#include "fuzz/target.hpp"
#include "sources/files/manifest_file.hpp"

void portcullis::test::fuzz(const std::string& input) {
  ManifestFile file({"input", input});
  std::size_t document = 0;
  file.each_document([&](JsonDocument /*parsed*/) {
    const yaml::Span span = file.locate(document++, "items[0].rules[0]");
    require(span.begin <= span.end && span.end <= input.size());
    require(file.column_at(span.begin) >= 1);
  });
}
