#include "sources/files/field_spans.hpp"

#include <catch2/catch.hpp>

namespace portcullis {
namespace {

TEST_CASE("the spans of an object's top fields agree with its tree, or leave the answer to it") {
  const std::string text =
      "metadata:\n  name: a\n  \"quoted\": b\n  0: c\n"
      "kind: Role\nrules: []\nrules:\n- verbs: [get]\n- {verbs: [list]}\n";
  yaml::Node tree;
  yaml::parse(text, "f", [&](yaml::Node read) { tree = std::move(read); });
  const FieldSpans fields(tree);
  for (const auto* path :
       {"kind", "metadata.name", "metadata.0", "rules", "rules[0]", ".rules[1]"}) {
    INFO(path);
    CHECK(fields.find(path, text) == tree.nearest_to(path).whole_span());
  }
  for (const auto* path : {"", "name", "metadata.quoted", "metadata.kind", "metadata[1]",
                           "kind.name", "rules[2]", "rules[0].verbs"}) {
    INFO(path);
    CHECK_FALSE(fields.find(path, text).has_value());
  }
}

}  // namespace
}  // namespace portcullis
